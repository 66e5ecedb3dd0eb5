// Boost.Compute with its own vector, copy and kernel. Slow to compile: include it sparingly.
#pragma once

#include "../kernels.hpp"

// After clsafe, which sets the OpenCL version.
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/fill.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <boost/compute/image/image2d.hpp>
#include <ranges>
#include <span>
#include <string>
#include <vector>

namespace bench {

namespace compute = boost::compute;

class boost_compute {
public:
    static constexpr const char* name = "Compute";

    struct launcher {
        compute::command_queue& queue;
        compute::kernel kernel;

        template <std::size_t Dims, class... Args>
        void operator()(const extent<Dims>& items, const Args&... args) {
            kernel.set_args(args...);
            queue.enqueue_nd_range_kernel(kernel, Dims, nullptr, items.data(), nullptr);
        }

        template <class... Args>
        void operator()(const grouped& range, const Args&... args) {
            kernel.set_args(args...);
            queue.enqueue_1d_range_kernel(kernel, 0, range.items, range.group);
        }
    };

    explicit boost_compute(const clsafe::queue& q)
        : device_(q.native_device()), context_(device_), queue_(context_, device_) {}

    template <class T>
    std::vector<T>* host(std::vector<T>& data) {
        return &data;
    }

    template <class Spec>
    launcher kernel() {
        auto program = compute::program::build_with_source(std::string(Spec::source.text), context_);
        return {queue_, program.create_kernel(Spec::name.text)};
    }

    template <class T>
    compute::vector<T> create(std::size_t count) {
        return compute::vector<T>(count, context_);
    }

    template <class Range>
    auto upload(const Range& from) {
        auto made = create<std::ranges::range_value_t<Range>>(from.size());
        write(made, from);
        return made;
    }

    compute::image2d upload_image(std::size_t w, std::size_t h, std::span<const float> from) {
        compute::image2d image(context_, w, h, compute::image_format(CL_R, CL_FLOAT),
                               compute::image2d::read_only);
        queue_.enqueue_write_image(image, image.origin(), image.size(), from.data());
        return image;
    }

    // Transfers take pointers: Boost.Compute copies through a temporary for host iterators that
    // it does not know to be contiguous, such as those of std::span.
    template <class T, class Range>
    void write(compute::vector<T>& to, const Range& from) {
        compute::copy(from.data(), from.data() + from.size(), to.begin(), queue_);
    }

    template <class T, class Range>
    void read(const compute::vector<T>& from, Range&& to) {
        compute::copy(from.begin(), from.end(), to.data(), queue_);
    }

    template <class T>
    void read_at(const compute::vector<T>& from, std::size_t first, std::span<T> to) {
        const auto begin = from.begin() + static_cast<std::ptrdiff_t>(first);
        compute::copy(begin, begin + std::ssize(to), to.data(), queue_);
    }

    template <class T>
    void fill(compute::vector<T>& to, T value) {
        compute::fill(to.begin(), to.end(), value, queue_);
    }

    void finish() { queue_.finish(); }

private:
    compute::device device_;
    compute::context context_;
    compute::command_queue queue_;
};

}  // namespace bench
