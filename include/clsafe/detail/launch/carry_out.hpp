// Carries out a decision: enqueues its slices one after another, and waits for each if the decision says so.
//
// The decision is only read. What the run finds out goes into the kernel's history: the times of its slices,
// and any limit that the driver turns out to have.
#pragma once

#include "copy_claim.hpp"

#include "inspected_launch.hpp"
#include "timed_slices.hpp"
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
    form.is_gated = decision.gated;
    if (decision.fuel == fuelling::carried) {
        form.resumes = resumption::starts;
        form.meters_every_loop = kernel.history.limits.fuel.forced != 0;
        form.has_separate_buffers = !may_alias(launch);
    }
    if (!decision.checked && form.inspection == 0) return form;
    const auto is_small = [](const bound_argument& slot) { return slot.bytes < large_buffer; };
    form.has_small_arguments =
        !launch.arguments.streamed && std::ranges::all_of(launch.arguments.slots, is_small);
    form.is_for_cpu = kernel.history.limits.group.cpu;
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
          local_{decision.group.local},
          timer_{launch, record_, kernel.history.limits.group.cpu},
          gauge_{kernel.history.new_gauge(decision.slices.budget)},
          reporter_{launch.call.control, static_cast<double>(volume(decision.part.size)) *
                                             static_cast<double>(decision.slices.steps)} {}

    run_outcome run() {
        if (has_fuel() && !can_resume()) return run_outcome::decide_again;
        if (decision_.waits) timer_.wait_for_earlier_work();
        const double start = decision_.waits ? now() : 0;
        while (!schedule_.done()) {
            if (decision_.waits) obey_stop(schedule_.fraction());
            const attempt outcome = run_next_slice();
            if (outcome == attempt::ran) reporter_.report(schedule_.fraction());
            if (outcome != attempt::refused) continue;
            if (record_.slices == 0) return run_outcome::decide_again;
            schedule_.limit_sides(largest_slice(decision_, kernel_.history.limits));
        }
        if (decision_.waits) learn(now() - start);
        return run_outcome::done;
    }

private:
    enum class attempt : std::uint8_t {
        ran,
        too_large,  ///< For the memory that its work-items would pause in. The schedule now has smaller
                    ///< slices.
        refused,    ///< A limit in the kernel's history has been lowered.
    };

    bool has_fuel() const { return decision_.fuel == fuelling::carried; }

    /// Finding this out takes an analysis of the kernel, so it waits until fuel is first needed.
    bool can_resume() {
        kernel_history& history = kernel_.history;
        if (std::exchange(history.has_resume_plan, true)) return true;
        const kernel_summary& summary = *launch_.kernel.code->summary;
        const driver_quirks& quirks = launch_.queue().device().quirks;
        resume_plan plan{summary, history.limits.fuel.forced != 0, quirks.miscompiles_branches_near_barriers};
        if (quirks.miscompiles_group_pauses && !plan.functions.empty() && resumes_as_group(summary))
            plan.obstacle =
                "it has barriers or __local memory, and this driver miscompiles the pausing of a group";
        history.has_long_loops = plan.obstacle != nullptr || !plan.functions.empty();
        history.fuel_for_operation = fuel_for_operation(plan.meters);
        if (plan.obstacle == nullptr && history.has_long_loops) return true;
        history.rule_out_fuel(plan.obstacle != nullptr ? plan.obstacle : "");
        return false;
    }

    /// The count of work and the variant weigh a round of a loop differently.
    double fuel_for_operation(const metering& meters) const {
        const kernel_code& code = *launch_.kernel.code;
        double fuel = 0, operations = 0;
        for (const symbolic::loop_model& loop : code.model.loops) {
            if (loop.summary_loop == no_id || !meters.is_metered(code.summary->loops[loop.summary_loop].node))
                continue;
            fuel += static_cast<double>(meters.cost_of(code.summary->loops[loop.summary_loop].node));
            operations += loop.weight;
        }
        return operations > 0 ? fuel / operations : 1;
    }

    void obey_stop(double fraction) const {
        if (const char* reason = reason_to_stop(launch_.call.control))
            throw_cancelled(launch_.kernel.subject(), launch_.call.where, reason, fraction);
    }

    attempt run_next_slice() {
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
        if (code == nullptr) return attempt::refused;
        if (code->form.inspection != 0)
            set_inspection_arguments(launch_, kernel_.variants, *code, next.first_step);
        if (has_fuel() && record_.slices == 0) {
            const std::uint64_t most = most_pausing_groups(launch_, *code, local_);
            if (most == 0) {
                kernel_.history.rule_out_fuel("the device has no room for the state of one group");
                return attempt::refused;
            }
            schedule_.limit_cells(most);
            if (volume(next.cells.size) > most) return attempt::too_large;
        }
        if (code->form.special.empty()) {
            kernel_.variants.latest = code;
            kernel_.variants.latest_local = part.local;
        }
        const launch_shape shape = shape_for(launch_.arguments.items, *code, part);
        const cl_int status =
            decision_.waits ? run_timed(*code, part, shape, next) : enqueue(*code, part, shape, next);
        if (status == CL_SUCCESS) return attempt::ran;
        if (!decision_.special.empty() && record_.slices == 0) {
            require_adaptable(launch_, status);
            kernel_.history.tuning.give_up();
        } else {
            adapter_.after_refusal(decision_, shape, status);
        }
        return attempt::refused;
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

    /// Enqueues a slice that nothing waits for.
    cl_int enqueue(compiled_kernel& code, const launch_part& part, const launch_shape& shape,
                   const slice& next) {
        launch_.queue().make_room(kernel_.history.timing.predicted().seconds, launch_.call.where,
                                  launch_.call.foreign());
        const argument_changes all = argument_changes::all();
        const cl_int status = decision_.gated ? submit_gated(launch_, code, part, shape, all, kernel_.history)
                                              : submit_changed(launch_, code, part, shape, all);
        if (status != CL_SUCCESS) return status;
        record_.add_slice(local_);
        schedule_.record(next, 0);
        // A sealed kernel's views are replaced for each launch, so its slots do not keep what was passed.
        const bool keeps_arguments = !decision_.shifted || decision_.kind != kernel_kind::sealed;
        if (schedule_.done() && record_.slices == 1 && keeps_arguments && !launch_.arguments.streamed)
            kernel_.route.remember(code, shape, decision_, kernel_.history.bounds.choice(), advice_.settled);
        return status;
    }

    /// Runs a slice of the range and waits for it, with as many more slices as its paused work-items need.
    cl_int run_timed(compiled_kernel& code, const launch_part& part, const launch_shape& shape,
                     const slice& next) {
        const bool smallest =
            volume(next.cells.size) <= decision_.slices.least && next.steps == 1 && !has_fuel();
        const std::uint64_t items = volume(shape.global);
        std::uint32_t fuel = gauge_.to_start(items);
        slice_result result = timer_.run(code, part, fuel, smallest);
        if (result.status != CL_SUCCESS) return result.status;
        double seconds = result.seconds;
        double spent = fuel;
        while (result.paused_items != 0) {
            const double share = share_done(next, spent / kernel_.history.fuel_for_operation,
                                            result.paused_items, volume(part.items.size));
            const double fraction = schedule_.fraction() + share * schedule_.share_of(next);
            reporter_.report(fraction);
            obey_stop(fraction);
            fuel = gauge_.to_continue(result.paused_items);
            result = timer_.run(continuation_of(code, kernel_.variants, launch_, local_), part, fuel, false);
            launch_.queue().check(result.status, launch_.kernel.subject(), launch_.call.where);
            gauge_.record(fuel, result.paused_items, result.seconds);
            ++record_.continued;
            seconds += result.seconds;
            spent += fuel;
        }
        // Later slices are larger. On the first amount of fuel, even their short loops would pause.
        if (record_.continued == 0) gauge_ = kernel_.history.new_gauge(decision_.slices.budget, true);
        schedule_.record(next, seconds);
        return CL_SUCCESS;
    }

    /// How far a paused slice has come: by the work-items that have ended, and the operations of the others.
    double share_done(const slice& paused, double spent, std::uint64_t paused_items,
                      std::uint64_t items) const {
        const prediction& time = kernel_.history.timing.predicted();
        const double ended =
            1 - std::min(static_cast<double>(paused_items) / static_cast<double>(items), 1.0);
        const double work =
            time.at_most == HUGE_VAL ? HUGE_VAL : time.item_work * static_cast<double>(paused.steps);
        return std::min(ended + (1 - ended) * spent / std::max(work, spent), 0.999);
    }

    void learn(double waited) {
        kernel_history& history = kernel_.history;
        history.bounds.passed();
        if (has_fuel()) *history.has_paused = record_.continued != 0;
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
    slice_timer timer_;
    fuel_gauge gauge_;
    progress_reporter reporter_;
};

}  // namespace clsafe::detail
