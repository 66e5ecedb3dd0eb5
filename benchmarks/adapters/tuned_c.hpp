// The ceiling: the C API with padded ranges, the best group of a sweep, and host data that
// already lies in pinned memory. Neither the sweep nor the pinning is timed.
#pragma once

#include <algorithm>
#include <limits>

#include "../harness.hpp"
#include "c_api.hpp"

namespace bench {

class tuned_c : public c_api {
public:
    static constexpr const char* name = "tuned C";
    using c_api::c_api;

    class tuned_kernel {
    public:
        tuned_kernel(tuned_c& api, c_kernel plain) : api_(&api), plain_(std::move(plain)) {}

        template <std::size_t Dims, class... Args>
        void operator()(const extent<Dims>& items, const Args&... args) {
            plain_.set(args...);
            if (best_[0] == 0) [[unlikely]]
                sweep(items);
            check(enqueue_padded(items, best_), "clEnqueueNDRangeKernel");
        }

        template <class... Args>
        void operator()(const grouped& range, const Args&... args) {
            plain_(range, args...);
        }

    private:
        static std::vector<extent<3>> candidates(std::size_t dims) {
            if (dims == 1) return {{32}, {64}, {128}, {256}, {512}, {1024}};
            if (dims == 2)
                return {{8, 8},  {4, 64},  {8, 32},  {16, 16}, {32, 4},  {32, 8},
                        {64, 4}, {128, 2}, {256, 1}, {32, 16}, {32, 32}, {128, 4}};
            return {{4, 4, 4},  {8, 8, 4},   {32, 4, 2}, {32, 8, 1}, {64, 2, 2},
                    {64, 4, 1}, {128, 2, 1}, {32, 4, 4}, {256, 1, 1}};
        }

        template <std::size_t Dims>
        cl_int enqueue_padded(extent<Dims> items, const extent<3>& group) {
            for (std::size_t d = 0; d < Dims; ++d) items[d] = (items[d] + group[d] - 1) / group[d] * group[d];
            return plain_.enqueue(Dims, items.data(), group.data());
        }

        /// Repeats the launch, so the results of the run that it happens in are void.
        template <std::size_t Dims>
        void sweep(const extent<Dims>& items) {
            double best_time = std::numeric_limits<double>::infinity();
            for (const extent<3>& group : candidates(Dims)) {
                // Untimed, since a driver may compile for this group now. Drivers accept groups
                // above the limit that they report, so only a refusal rules one out.
                if (enqueue_padded(items, group) != CL_SUCCESS) continue;
                api_->finish();
                const auto time_of = [&](int launches) {
                    return seconds_for([&] {
                               for (int i = 0; i < launches; ++i)
                                   check(enqueue_padded(items, group), "clEnqueueNDRangeKernel");
                               api_->finish();
                           }) /
                           launches;
                };
                double time = time_of(1);
                // A short launch is timed in batches, or the wait would outweigh it.
                if (time < 2e-3) {
                    const int batch = static_cast<int>(std::min(2e-3 / time, 50.0));
                    time = std::min({time_of(batch), time_of(batch), time_of(batch)});
                }
                if (time < best_time) {
                    best_time = time;
                    best_ = group;
                }
            }
            if (best_[0] == 0) throw std::runtime_error("the driver refused every group size");
        }

        tuned_c* api_;
        c_kernel plain_;
        extent<3> best_{};
    };

    template <class Spec>
    tuned_kernel kernel() {
        return {*this, c_api::kernel<Spec>()};
    }

    /// Lets every kernel of the trial sweep, in a run whose result is not used.
    static void tune(trial& work) {
        work.before(false);
        work.run();
    }

    template <class T>
    std::shared_ptr<std::span<T>> host(const std::vector<T>& data) {
        auto block = share(create<T>(data.size(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR));
        auto* first = static_cast<T*>(created("clEnqueueMapBuffer", clEnqueueMapBuffer, queue(), block->get(),
                                              cl_bool{CL_TRUE}, cl_map_flags{CL_MAP_READ | CL_MAP_WRITE},
                                              std::size_t{0}, data.size() * sizeof(T), 0u, nullptr, nullptr));
        std::ranges::copy(data, first);
        return {new std::span<T>{first, data.size()}, [block, q = queue()](std::span<T>* mapped) {
                    clEnqueueUnmapMemObject(q, block->get(), mapped->data(), 0, nullptr, nullptr);
                    clFinish(q);
                    delete mapped;
                }};
    }
};

}  // namespace bench
