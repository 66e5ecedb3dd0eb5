// Carries out a decision: enqueues its slices one after another, and waits for each if the decision says so.
//
// The decision is only read. What the run finds out goes into the kernel's history: the times of its slices,
// and any limit that the driver turns out to have.
#pragma once

#include "copy_claim.hpp"

#include "inspected_launch.hpp"
#include "watch.hpp"

namespace clsafe::detail {

enum class run_outcome : std::uint8_t {
    done,
    decide_again,  ///< Nothing has run, and a limit in the kernel's history has been lowered.
};

/// The variant that a decision needs, in groups of `local`.
inline variant_form form_for(const kernel_state& kernel, const bound_launch& launch,
                             const launch_decision& decision, const extent& local) {
    variant_form form;
    kernel.history.bounds.add_checks(form);
    for (const std::size_t index : decision.moved) form.moved.add(index);
    if (decision.group.recompile) form.required = local;
    form.dimensions = dimensions_with(launch.arguments.items, local);
    form.is_shifted = decision.shifted;
    form.special = decision.special;
    form.copy = kernel.variants.copy;
    form.inspection = kernel.variants.inspection;
    if (!decision.checked && form.inspection == 0) return form;
    const auto is_small = [](const bound_argument& slot) { return slot.bytes < large_buffer; };
    form.has_small_arguments =
        !launch.arguments.streamed && std::ranges::all_of(launch.arguments.slots, is_small);
    form.records_at_once = kernel.history.limits.group.cpu;
    return form;
}

class launch_run {
public:
    launch_run(kernel_state& kernel, const bound_launch& launch, const launch_decision& decision,
               const tuning_advice& advice, launch_adapter& adapter)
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
        if (decision_.waits) {
            wait();
            throw_any_fault();
        }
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
        if (decision_.waits) learn(now() - start);
        return run_outcome::done;
    }

private:
    /// Other code that orders a launch looks for its fault itself.
    bool throws_faults() const { return launch_.call.foreign() == nullptr; }

    void wait() const {
        launch_.queue().finish(launch_.kernel.subject(), launch_.call.where, on_fault::leave_it);
    }

    void throw_any_fault() const {
        if (throws_faults()) launch_.queue().throw_seen_fault(launch_.kernel.name, launch_.call.where);
    }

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
        if (code->form.inspection != 0)
            set_inspection_arguments(launch_, kernel_.variants, *code, next.first_step);
        const launch_shape shape = shape_for(launch_.arguments.items, *code, part);
        const cl_int status =
            decision_.waits ? run_timed(*code, part, shape, next) : enqueue(*code, part, shape, next);
        if (status == CL_SUCCESS) return true;
        if (!decision_.special.empty() && record_.slices == 0) {
            require_adaptable(launch_, status);
            kernel_.history.tuning.give_up();
        } else {
            adapter_.after_refusal(decision_, shape, status);
        }
        return false;
    }

    /// Null if the launch must be decided again.
    compiled_kernel* code_for(const launch_part& part) {
        if (decision_.runs_as_written(part.items.size, part.local)) return &kernel_.variants.original();
        variant_form form = form_for(kernel_, launch_, decision_, part.local);
        compiled_kernel* code =
            &kernel_.variants.get(launch_.kernel, form, launch_.call.queue, launch_.call.where);

        // A variant may need more registers than the original, and so have a lower limit.
        const bool has_fixed_size = form.required[0] != 0 || kernel_.history.limits.group.required[0] != 0;
        if (code->native && volume(part.local) > code->group_limit && !has_fixed_size) {
            if (decision_.group.free && record_.slices == 0) {
                kernel_.history.lower_group_limit(code->group_limit);
                return nullptr;
            }
            form.required = part.local;
            code = &kernel_.variants.get(launch_.kernel, form, launch_.call.queue, launch_.call.where);
        }
        if (code->native) return code;
        adapter_.after_failed_build(decision_, *code);
        return nullptr;
    }

    void set_all_arguments(compiled_kernel& code, const launch_part& part) {
        set_arguments(launch_, code, index_set::all(), part.local);
        if (!code.original) set_hidden_arguments(launch_, code, part, argument_changes::all());
        if (!code.form.special.empty()) return;
        kernel_.variants.latest = &code;
        kernel_.variants.latest_local = part.local;
    }

    /// Enqueues a slice that nothing waits for.
    cl_int enqueue(compiled_kernel& code, const launch_part& part, const launch_shape& shape,
                   const slice& next) {
        launch_.queue().make_room(kernel_.history.timing.predicted().seconds, launch_.call.where,
                                  launch_.call.foreign());
        const std::unique_lock lock = lock_if_shared(code);
        set_all_arguments(code, part);
        const cl_int status = submit_unwaited(launch_, code, shape);
        if (status != CL_SUCCESS) return status;
        note_enqueued();
        note_time(next, 0);
        // A sealed kernel's views are replaced for each launch, so its slots do not keep what was passed.
        const bool keeps_arguments = !decision_.shifted || decision_.kind != kernel_kind::sealed;
        if (schedule_.done() && record_.slices == 1 && keeps_arguments && !launch_.arguments.streamed)
            kernel_.route.remember(code, shape, decision_, kernel_.history.bounds.choice(), advice_.settled);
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
        const cl_int status =
            submit_kernel(launch_, code, shape, {needs_event ? &raw : nullptr, throws_faults(), smallest});
        const handle<cl_event> event = queue.context->own(raw);
        lock = {};
        if (status != CL_SUCCESS) return status;
        hand_out_event(launch_.call, raw);
        note_enqueued();
        // A GPU driver loads a kernel's code in the first call that launches it.
        if (!std::exchange(code.launched, true) && !cpu) start = now();

        wait();
        // The host's clock would also count a CPU driver's compile before a first launch. A GPU is paced by
        // the host's clock alone, so that a trace cannot change its slices.
        const double wall = now() - start;
        const device_interval interval = queue.interval_of(raw);
        const double on_device = interval.length < 0 ? wall : std::min(interval.length, wall);
        note_time(next, cpu ? on_device : wall);
        if (queue.observed()) trace_slice(part, start + interval.delay, on_device);
        throw_any_fault();
        return status;
    }

    void note_enqueued() {
        ++record_.slices;
        record_.local = local_;
    }

    void note_time(const slice& finished, double seconds) {
        schedule_.record(finished, seconds);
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

    void learn(double waited) {
        kernel_history& history = kernel_.history;
        history.bounds.passed();
        if (advice_.is_trial) return history.tuning.record_trial(schedule_.seconds(), waited);
        const double peak = schedule_.peak() / static_cast<double>(volume(decision_.cell));
        // The history holds untuned times, because any launch may have to fall back.
        history.timing.record(launch_, history.values, schedule_.seconds() * advice_.gain,
                              peak * advice_.gain);
    }

    kernel_state& kernel_;
    const bound_launch& launch_;
    const launch_decision& decision_;
    const tuning_advice& advice_;
    launch_adapter& adapter_;
    launch_record& record_;
    slice_schedule schedule_;
    extent local_;
};

}  // namespace clsafe::detail
