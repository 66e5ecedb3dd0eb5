// The times of a queue's commands, for its profile and its track of the trace.
//
// A `recorder` is the base of a queue's state. It reads a command's time from its event, adds it to the
// kernel's totals, and writes it to the trace file if there is one. `traced` does the same for time that the
// host spends, as in a build, but only for the trace.
#pragma once

#include <algorithm>

#include "health.hpp"
#include "queue_options.hpp"

namespace clsafe::detail {

struct device_interval {
    double delay = 0;    ///< From being enqueued to starting.
    double length = -1;  ///< Negative if the driver does not tell.
};

class recorder {
public:
    queue_options options;
    bool has_timer = true;
    /// Under the context's lock. Queues that work for another share its profile.
    std::shared_ptr<std::vector<kernel_profile>> profile = std::make_shared<std::vector<kernel_profile>>();

    recorder(queue_options chosen_options, const device_info& device)
        : options{std::move(chosen_options)}, timer_unit_{1e-9 * device.quirks.timer_scale} {
        if (options.trace != nullptr) options.trace->name_track(track_, device.name);
    }

    bool observed() const { return options.profile || options.trace != nullptr; }

    device_interval interval_of(cl_event event) const {
        cl_ulong times[3] = {};
        const cl_profiling_info keys[3] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
                                           CL_PROFILING_COMMAND_END};
        // Only a trace needs the time of the enqueue.
        const int first_needed = options.trace != nullptr ? 0 : 1;
        for (int i = first_needed; i < 3 && has_timer; ++i)
            if (clGetEventProfilingInfo(event, keys[i], sizeof times[i], &times[i], nullptr) != CL_SUCCESS)
                return {};
        const auto [queued, start, end] = times;
        const double length = end > start ? timer_unit_ * static_cast<double>(end - start) : 0;
        if (length < shortest_real_seconds) return {};  // Some drivers answer with placeholders.
        const double delay =
            queued != 0 && queued < start ? timer_unit_ * static_cast<double>(start - queued) : 0;
        return {delay, length};
    }

    /// Adds a transfer, a launch or a later slice of one. The caller holds the context's lock.
    void account(const command& description, double start, double length, bool first_slice,
                 std::string_view detail) {
        if (options.trace != nullptr) {
            // A start is an estimate on the host's clock, and viewers drop a span that overlaps another.
            start = std::max(start, track_end_ + span_gap_seconds);
            track_end_ = start + length;
            options.trace->span(track_, description.is_kernel ? "kernel" : "transfer", description.what,
                                start, length, description.where, detail);
        }
        if (!description.is_kernel) return;
        const auto found = std::find_if(profile->begin(), profile->end(), [&](const kernel_profile& totals) {
            return totals.kernel == description.what;
        });
        kernel_profile& totals =
            found != profile->end() ? *found : profile->emplace_back(kernel_profile{description.what});
        totals.launches += first_slice ? 1 : 0;
        ++totals.slices;
        totals.device_time += seconds{length};
        totals.longest_slice = std::max(totals.longest_slice, seconds{length});
    }

private:
    static constexpr double shortest_real_seconds = 1e-7;
    static constexpr double span_gap_seconds = 1e-8;

    double timer_unit_;  ///< In seconds.
    std::uint64_t track_ = unique_number();
    double track_end_ = 0;
};

/// Adds the time until its end to the host's track of the trace.
class traced {
public:
    traced(const recorder& queue, const char* category, std::string_view name, call_site where,
           std::uint64_t bytes = 0)
        : file_{queue.options.trace},
          category_{category},
          name_{name},
          where_{where},
          bytes_{bytes},
          start_{file_ ? now() : 0} {}
    traced(const traced&) = delete;
    traced& operator=(const traced&) = delete;
    ~traced() {
        if (file_ != nullptr)
            file_->span(0, category_, name_, start_, now() - start_, where_,
                        bytes_ != 0 ? bytes_text(bytes_) : "");
    }

private:
    trace_file* file_;
    const char* category_;
    std::string_view name_;
    call_site where_;
    std::uint64_t bytes_;
    double start_;
};

}  // namespace clsafe::detail
