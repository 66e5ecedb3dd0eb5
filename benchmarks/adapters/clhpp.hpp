// OpenCL-CLHPP with KernelFunctor. Its exceptions stay off, as in the compiled core of clsafe:
// its inline functions differ with them on, under the same symbols.
#pragma once

#include <clsafe/clhpp.hpp>

#include "c_api.hpp"

namespace bench {

template <template <class...> class Functor>
class clhpp_with {
    template <class Param>
    using argument = std::conditional_t<
        std::is_same_v<Param, kernels::mem>, const cl::Buffer&,
        std::conditional_t<std::is_same_v<Param, kernels::image>, const cl::Image2D&, Param>>;

public:
    static constexpr const char* name =
        std::is_same_v<Functor<int>, cl::KernelFunctor<int>> ? "CLHPP" : "clsafe::KernelFunctor";

    template <class T>
    struct buffer : cl::Buffer {
        std::size_t count;
    };

    template <class Signature>
    struct functor;

    template <class... Params>
    struct functor<void(Params*...)> {
        cl::CommandQueue& queue;
        Functor<argument<Params>...> call;

        template <std::size_t Dims>
        void operator()(const extent<Dims>& items, argument<Params>... args) {
            launch({queue, std::make_from_tuple<cl::NDRange>(items)}, args...);
        }

        void operator()(const grouped& range, argument<Params>... args) {
            launch({queue, cl::NDRange(range.items), cl::NDRange(range.group)}, args...);
        }

        void launch(const cl::EnqueueArgs& where, argument<Params>... args) {
            cl_int status = CL_SUCCESS;
            call(where, args..., status);
            check(status, "KernelFunctor");
        }
    };

    explicit clhpp_with(const clsafe::queue& q)
        : device_(q.native_device(), true), context_(device_), queue_(context_, device_) {}

    template <class T>
    std::vector<T>* host(std::vector<T>& data) {
        return &data;
    }

    template <class Spec>
    functor<typename Spec::signature> kernel() {
        cl::Program program(context_, std::string(Spec::source.text));
        check(program.build(), "Program::build");
        return {queue_, {program, Spec::name.text}};
    }

    template <class T>
    buffer<T> create(std::size_t count) {
        return {cl::Buffer(context_, CL_MEM_READ_WRITE, count * sizeof(T)), count};
    }

    template <class Range>
    auto upload(const Range& from) {
        auto made = create<std::ranges::range_value_t<Range>>(from.size());
        write(made, from);
        return made;
    }

    cl::Image2D upload_image(std::size_t w, std::size_t h, std::span<const float> from) {
        cl::Image2D image(context_, CL_MEM_READ_ONLY, cl::ImageFormat(CL_R, CL_FLOAT), w, h);
        check(queue_.enqueueWriteImage(image, CL_TRUE, extent<3>{}, extent<3>{w, h, 1}, 0, 0, from.data()),
              "enqueueWriteImage");
        return image;
    }

    template <class T, class Range>
    void write(buffer<T>& to, const Range& from) {
        check(queue_.enqueueWriteBuffer(to, CL_TRUE, 0, from.size() * sizeof(T), from.data()),
              "enqueueWriteBuffer");
    }

    template <class T, class Range>
    void read(const buffer<T>& from, Range&& to) {
        read_at(from, 0, std::span<T>{to});
    }

    template <class T>
    void read_at(const buffer<T>& from, std::size_t first, std::span<T> to) {
        check(queue_.enqueueReadBuffer(from, CL_TRUE, first * sizeof(T), to.size_bytes(), to.data()),
              "enqueueReadBuffer");
    }

    template <class T>
    void fill(buffer<T>& to, T value) {
        check(queue_.enqueueFillBuffer(to, value, 0, to.count * sizeof(T)), "enqueueFillBuffer");
    }

    void finish() { check(queue_.finish(), "finish"); }

private:
    cl::Device device_;
    cl::Context context_;
    cl::CommandQueue queue_;
};

using clhpp = clhpp_with<cl::KernelFunctor>;
/// The same program with one word changed.
using safe_clhpp = clhpp_with<clsafe::KernelFunctor>;

}  // namespace bench
