// Carries out a decision: enqueues its slices one after another, and waits for each if the decision says so.
//
// The decision is only read. What the run finds out goes into the kernel's history: the times of its slices,
// and any limit that the driver turns out to have.
#pragma once

#include "copy_claim.hpp"
#include "fault.hpp"
#include "kernel_state.hpp"
#include "watch.hpp"

namespace clsafe::detail {

enum class run_outcome : std::uint8_t {
    done,
    decide_again,  ///< Nothing has run, and a limit in the kernel's history has been lowered.
};

class launch_run {
public:
    launch_run(kernel_state& kernel, const bound_launch& launch, const launch_decision& decision,
               const group_advice& advice, launch_adapter& adapter)
        : kernel_{kernel},
          launch_{launch},
          decision_{decision},
          advice_{advice},
          adapter_{adapter},
          record_{kernel.history.last},
          schedule_{decision.slices},
          local_{decision.group.local} {}

    run_outcome run() {
        const launch_call& call = launch_.call;
        // Earlier work must not count as this launch's time.
        if (decision_.waits) launch_.queue().finish(launch_.kernel.subject(), call.where);
        const double start = decision_.waits ? now() : 0;
        const double work = static_cast<double>(volume(decision_.part.size));
        progress_reporter reporter{call.control, work * static_cast<double>(decision_.slices.steps)};
        while (!schedule_.done()) {
            if (const char* reason = decision_.waits ? reason_to_stop(call.control) : nullptr)
                throw_cancelled(launch_.kernel.subject(), call.where, reason, schedule_.fraction());
            if (run_next_slice()) {
                reporter.report(schedule_.fraction());
            } else if (record_.slices == 0) {
                return run_outcome::decide_again;
            } else {
                schedule_.limit_sides(largest_slice(decision_, kernel_.history.limits));
            }
        }
        if (decision_.waits) learn_time(now() - start);
        return run_outcome::done;
    }

private:
    /// False if it did not run, and a limit has been lowered.
    bool run_next_slice() {
        if (decision_.shrinks_group)
            local_ = shrunk_group(local_, launch_.arguments.items.size(), kernel_.history.limits.group,
                                  schedule_.cells_in_budget());
        const slice next = schedule_.next();
        const launch_part part{decision_.items_of(next.cells), local_};
        store_steps(kernel_.arguments, next.first_step, next.steps);

        std::optional<copy_claim> claim;
        if (decision_.waits)
            claim.emplace(launch_.queue().device(), launch_.kernel.name, kernel_.variants.copy);
        compiled_kernel* const code = code_for(part);
        if (code == nullptr) return false;
        const launch_shape shape = shape_for(launch_.arguments.items, *code, part);
        const cl_int status =
            decision_.waits ? run_timed(*code, part, shape, next) : enqueue(*code, part, shape, next);
        if (status != CL_SUCCESS) adapter_.after_refusal(decision_, shape, status);
        return status == CL_SUCCESS;
    }

    /// Null if the launch must be decided again.
    compiled_kernel* code_for(const launch_part& part) {
        if (decision_.runs_as_written(part.items.size, part.local)) return &kernel_.variants.original();
        variant form = form_for(launch_, decision_, part);
        form.copy = kernel_.variants.copy;
        compiled_kernel* code =
            &kernel_.variants.get(launch_.kernel, form, launch_.queue(), launch_.call.where);

        // A variant may need more registers than the original, and so have a lower limit.
        const bool has_fixed_size = form.required[0] != 0 || kernel_.history.limits.group.required[0] != 0;
        if (code->native && volume(part.local) > code->group_limit && !has_fixed_size) {
            if (decision_.group.free && record_.slices == 0) {
                kernel_.history.lower_group_limit(code->group_limit);
                return nullptr;
            }
            form.required = part.local;
            code = &kernel_.variants.get(launch_.kernel, form, launch_.queue(), launch_.call.where);
        }
        if (code->native) return code;
        adapter_.after_failed_build(decision_, *code);
        return nullptr;
    }

    void set_all_arguments(compiled_kernel& code, const launch_part& part) {
        set_arguments(launch_, code, index_set::all(), part.local);
        if (!code.original) set_hidden_words(launch_, code, part);
        if (code.form.checked) set_fault_log(launch_, code, kernel_.history.bounds);
    }

    /// Enqueues a slice that nothing waits for.
    cl_int enqueue(compiled_kernel& code, const launch_part& part, const launch_shape& shape,
                   const slice& next) {
        launch_.queue().make_room(kernel_.history.timing.predicted().seconds, launch_.call.where);
        const std::unique_lock lock = lock_if_shared(code);
        set_all_arguments(code, part);
        const cl_int status = submit_unwaited(launch_, code, shape);
        if (status != CL_SUCCESS) return status;
        note_slice(next, 0);
        // A sealed kernel's views are replaced for each launch, so its slots do not keep what was passed.
        const bool keeps_arguments = !decision_.shifted || decision_.kind != kernel_kind::sealed;
        if (schedule_.done() && record_.slices == 1 && keeps_arguments && !launch_.arguments.streamed)
            kernel_.route.remember(code, shape, decision_, advice_.settled);
        return status;
    }

    cl_int run_timed(compiled_kernel& code, const launch_part& part, const launch_shape& shape,
                     const slice& next) {
        queue_state& queue = launch_.queue();
        const bool cpu = kernel_.history.limits.group.cpu;
        const bool smallest = volume(next.cells.size) <= decision_.slices.least && next.steps == 1;
        std::unique_lock lock = lock_if_shared(code);
        set_all_arguments(code, part);
        double start = now();
        cl_event raw = nullptr;
        const bool needs_event = queue.has_timer || wants_events(launch_.call);
        const cl_int status = submit_kernel(launch_, code, shape, needs_event ? &raw : nullptr, smallest);
        const handle<cl_event> event = queue.context->own(raw);
        lock = {};
        if (status != CL_SUCCESS) return status;
        hand_out_event(launch_.call, raw);
        // A GPU driver loads a kernel's code in the first call that launches it.
        if (!std::exchange(code.launched, true) && !cpu) start = now();

        std::optional<fault_record> faults;
        handle<cl_mem> log = code.form.checked ? std::move(kernel_.history.bounds.log) : handle<cl_mem>{};
        queue.drain(launch_.kernel.subject(), launch_.call.where, [&] {
            const cl_int read =
                log ? clEnqueueReadBuffer(queue.native(), log.get(), CL_TRUE, 0, sizeof *faults,
                                          faults.emplace().data(), 0, nullptr, nullptr)
                    : CL_SUCCESS;
            if (read != CL_SUCCESS) return read;
            return raw != nullptr ? clWaitForEvents(1, &raw) : clFinish(queue.native());
        });
        // The host's clock would also count a CPU driver's compile before a first launch. A GPU is paced by
        // the host's clock alone, so that a trace cannot change its slices.
        const double wall = now() - start;
        const device_interval interval = queue.interval_of(raw);
        const double on_device = interval.length < 0 ? wall : std::min(interval.length, wall);
        note_slice(next, cpu ? on_device : wall);
        if (queue.observed()) trace_slice(part, start + interval.delay, on_device);
        if (faults && (*faults)[fault_log::claimed] != 0) {
            kernel_.history.bounds.failed();
            throw_fault(launch_, part, *faults);
        }
        if (log) kernel_.history.bounds.log = std::move(log);
        return status;
    }

    void note_slice(const slice& finished, double seconds) {
        schedule_.record(finished, seconds);
        ++record_.slices;
        record_.local = local_;
        record_.seconds += seconds;
        record_.longest = std::max(record_.longest, seconds);
    }

    void trace_slice(const launch_part& part, double start, double seconds) {
        queue_state& queue = launch_.queue();
        const std::string detail =
            join({decision_.checked ? "checked " : "", "slice ", record_.slices, ": ",
                  extent_text(part.items.size, launch_.arguments.items.dimensions()), " work-items"});
        const std::lock_guard lock{queue.context->mutex};
        queue.account({launch_.kernel.name, launch_.call.where, true}, start, seconds, record_.slices == 1,
                      detail);
    }

    void learn_time(double waited) {
        kernel_history& history = kernel_.history;
        history.bounds.passed();
        if (advice_.is_trial) return history.tuners.record_trial(schedule_.seconds(), waited);
        const double peak = schedule_.peak() / static_cast<double>(volume(decision_.cell));
        history.timing.record(schedule_.seconds(), peak, decision_.slices.budget);
    }

    kernel_state& kernel_;
    const bound_launch& launch_;
    const launch_decision& decision_;
    const group_advice& advice_;
    launch_adapter& adapter_;
    launch_record& record_;
    slice_schedule schedule_;
    extent local_;
};

}  // namespace clsafe::detail
