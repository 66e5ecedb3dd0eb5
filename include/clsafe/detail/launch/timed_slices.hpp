// Runs one enqueue of a launch at a time, waits for it, and measures it.
#pragma once

#include "kernel_state.hpp"

namespace clsafe::detail {

struct slice_result {
    cl_int status = CL_SUCCESS;  ///< Of the enqueue. If it failed, nothing has run.
    double seconds = 0;
    std::uint32_t paused_items = 0;
};

class slice_timer {
public:
    slice_timer(const bound_launch& launch, launch_record& record, bool cpu)
        : launch_{launch}, record_{record}, cpu_{cpu} {}

    /// Earlier work must not count as this launch's time.
    void wait_for_earlier_work() const {
        launch_.queue().finish(launch_.kernel.subject(), launch_.call.where, on_fault::leave_it);
        throw_any_fault();
    }

    /// Sets all arguments. `fuel` is for a resumable variant. With `smallest`, the slice could not have been
    /// shorter.
    slice_result run(compiled_kernel& code, const launch_part& part, std::uint32_t fuel, bool smallest) {
        queue_state& queue = launch_.queue();
        const launch_shape shape = shape_for(launch_.arguments.items, code, part);
        std::unique_lock lock = lock_if_shared(code);
        set_all_arguments(code, part, shape, fuel);
        double start = now();
        cl_event raw = nullptr;
        const bool needs_event = queue.has_timer || wants_events(launch_.call);
        slice_result result;
        result.status =
            submit_kernel(launch_, code, shape, {needs_event ? &raw : nullptr, throws_faults(), smallest});
        const handle<cl_event> event = queue.context->own(raw);
        lock = {};
        if (result.status != CL_SUCCESS) return result;
        share_event(launch_.call, raw);
        record_.add_slice(part.local);
        // A GPU driver loads a kernel's code in the first call that launches it.
        if (!std::exchange(code.launched, true) && !cpu_) start = now();

        if (code.hidden.frame_bytes != 0)
            result.paused_items =
                pauses_.wait_and_look(queue, launch_.kernel.subject(), launch_.call.where).paused_items;
        else
            queue.finish(launch_.kernel.subject(), launch_.call.where, on_fault::leave_it);
        // The host's clock would also count a CPU driver's compile before a first launch. A GPU is paced by
        // the host's clock alone, so that a trace cannot change its slices.
        const double wall = now() - start;
        const device_interval interval = queue.interval_of(raw);
        const double on_device = interval.length < 0 ? wall : std::min(interval.length, wall);
        result.seconds = cpu_ ? on_device : wall;
        record_.seconds += result.seconds;
        record_.longest = std::max(record_.longest, result.seconds);
        if (queue.observed()) trace(code, part, start + interval.delay, on_device);
        throw_any_fault();
        return result;
    }

private:
    /// Other code that orders a launch looks for its fault itself.
    bool throws_faults() const { return launch_.call.foreign() == nullptr; }

    void throw_any_fault() const {
        if (throws_faults()) launch_.queue().throw_seen_fault(launch_.kernel.name, launch_.call.where);
    }

    void set_all_arguments(compiled_kernel& code, const launch_part& part, const launch_shape& shape,
                           std::uint32_t fuel) {
        set_arguments(launch_, code, index_set::all(), part.local);
        if (code.original) return;
        if (code.hidden.has_control) pauses_.attach(launch_, code, shape);
        if (code.form.resumes == resumption::continues) pauses_.reopen(launch_);
        code.hidden.fuel = fuel;
        code.hidden.ticket = 1;
        code.hidden.saved.reset();
        set_hidden_arguments(launch_, code, part, argument_changes::all());
    }

    void trace(const compiled_kernel& code, const launch_part& part, double start, double seconds) const {
        queue_state& queue = launch_.queue();
        const std::string detail =
            join({code.checks ? "checked " : "", "slice ", record_.slices, ": ",
                  extent_text(part.items.size, launch_.arguments.items.dimensions()), " work-items",
                  code.form.resumes == resumption::continues ? ", continued" : ""});
        const std::lock_guard lock{queue.context->mutex};
        queue.account({launch_.kernel.name, launch_.call.where, true}, start, seconds, record_.slices == 1,
                      detail);
    }

    const bound_launch& launch_;
    launch_record& record_;
    bool cpu_;
    pause_buffers pauses_;  ///< They are this launch's own, so a cancellation leaves nothing to clear.
};

}  // namespace clsafe::detail
