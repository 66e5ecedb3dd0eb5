// Runs a bound launch that has no warm route: gathers what `decide` needs, asks it, and carries the answer
// out.
#pragma once

#include "carry_out.hpp"

namespace clsafe::detail {

inline constant_argument constant_argument_of(const bound_launch& launch, std::size_t index,
                                              bool can_rewrite) {
    const bound_argument& slot = launch.arguments.slots[index];
    constant_argument constant{index, slot.bytes, slot.memory != nullptr ? slot.memory->memory.capacity : 0};
    constant.must_move = slot.memory == nullptr && launch.kernel.parameters[index].used;
    const std::uint32_t group =
        can_rewrite ? launch.kernel.code->summary->parameters[index].constant_group : no_id;
    constant.movable = group != no_id;
    constant.family = constant.movable ? group : SIZE_MAX - index;
    return constant;
}

inline launch_request request_of(const bound_launch& launch) {
    const bound_arguments& arguments = launch.arguments;
    launch_request request{arguments.items, arguments.part, arguments.steps.count};
    const bool can_rewrite = !launch.kernel.is_sealed();
    for (std::size_t i = 0; i < arguments.slots.size(); ++i) {
        add_local(request.local, arguments.slots[i].accepted, arguments.slots[i].measure);
        if (launch.kernel.parameters[i].kind() == binding::constant)
            request.constants.push_back(constant_argument_of(launch, i, can_rewrite));
    }
    request.shifted = arguments.shifted();
    request.splittable = launch.call.control != nullptr && launch.call.control->splittable;
    request.any_group_is_legal = launch.call.foreign() != nullptr;
    request.reports_progress = launch.call.reports_progress();
    request.can_be_held = can_be_held(launch);
    request.budget = launch.call.budget();
    return request;
}

/// Once the process has begun to exit, a driver that compiles at a launch may have lost its compiler. So the
/// launch is made like the one before it: in one piece, in the same groups, and with a variant if that had
/// one.
inline void keep_compiled_code(const variant_set& variants, launch_outlook& outlook) {
    outlook.time.seconds = 0;
    outlook.time.doubted = false;
    outlook.wants_gate = variants.latest->form.is_gated;
    outlook.may_pause = outlook.wants_gate;
    outlook.advice = {variants.latest_local};
    outlook.prefers_variant = !variants.latest->original;
}

/// Tuning starts from what the launch would be without it.
inline void add_tuning(const bound_launch& launch, kernel_state& kernel, const launch_request& request,
                       launch_outlook& outlook) {
    kernel_history& history = kernel.history;
    const launch_decision untuned = decide(launch.kernel.traits, history.limits, request, outlook);
    const bool is_known =
        untuned.kind == kernel_kind::independent || untuned.kind == kernel_kind::cooperative;
    if (untuned.refusal != launch_refusal::none || !is_known || untuned.group.local[0] == 0) return;
    const variant_form form = form_for(kernel, launch, untuned, untuned.group.local);
    outlook.advice = history.tuning.advise(launch, history.values, untuned.group, form, history.limits.group,
                                           outlook.time);
    if (!outlook.time.known()) return;
    outlook.time.seconds /= outlook.advice.gain;
    outlook.time.peak /= outlook.advice.gain;
}

inline launch_outlook outlook_of(const bound_launch& launch, kernel_state& kernel,
                                 const launch_request& request) {
    kernel_history& history = kernel.history;
    launch_outlook outlook{history.timing.predicted(), history.bounds.choice().any(),
                           history.bounds.needs_verdict()};
    outlook.last_paused = *history.has_paused;
    outlook.wants_gate = history.wants_gate();
    const bool may_compile =
        !launch.queue().device().quirks.compiles_at_launch || !context_registry::exit_has_begun();
    if (kernel.variants.inspection != 0) {
        outlook.may_pause = false;
        outlook.prefers_variant = true;
    } else if (!may_compile && kernel.variants.latest != nullptr) {
        keep_compiled_code(kernel.variants, outlook);
    } else {
        add_tuning(launch, kernel, request, outlook);
    }
    return outlook;
}

/// Throws if the launch cannot be made to fit.
inline launch_decision decide_launch(const bound_launch& launch, const kernel_history& history,
                                     launch_request request, launch_outlook outlook) {
    foreign_launch* const foreign = launch.call.foreign();
    if (foreign != nullptr) foreign->wants_verdict |= std::exchange(outlook.needs_verdict, false);
    launch_decision decision = decide(launch.kernel.traits, history.limits, request, outlook);
    if (foreign != nullptr && decision.waits && !foreign->may_wait()) {
        request.may_wait = false;
        decision = decide(launch.kernel.traits, history.limits, request, outlook);
    }
    if (decision.refusal != launch_refusal::none) refuse_launch(launch, history, decision);
    return decision;
}

/// The group size that a proof may rely on. Zeros if the launch may run in groups of any size.
inline std::array<std::uint64_t, 3> certain_group(const bound_launch& launch, const launch_limits& limits,
                                                  const launch_request& request) {
    if (launch.kernel.traits.kind == kernel_kind::independent) return {};
    const group_choice group =
        choose_group(group_request_for(launch.kernel.traits, request.items, request.local), limits.group);
    return {group.local[0], group.local[1], group.local[2]};
}

CLSAFE_OUT_OF_LINE inline void run_launch(kernel_state& kernel, const launch_call& call) {
    const bound_launch launch{kernel.definition, kernel.arguments, call};
    kernel_history& history = kernel.history;
    const launch_request request = request_of(launch);
    history.values.local = certain_group(launch, history.limits, request);
    history.look_at(launch, argument_changes::all());
    const inspected_launch inspected{kernel, launch};
    if (call.queue->own->gate.is_closed()) history.note_closed_gate();
    launch_adapter adapter{launch, history};
    for (;;) {
        const launch_outlook outlook = outlook_of(launch, kernel, request);
        history.last = {};
        history.last.advice = outlook.advice;
        history.last.decision = decide_launch(launch, history, request, outlook);
        launch_run run{kernel, launch, history.last.decision, outlook.advice, adapter};
        if (run.run() == run_outcome::done) break;
    }
    // Other code that was asked for a verdict will look for it.
    if (call.foreign() != nullptr) {
        history.bounds.passed();
        call.foreign()->was_decided_anew = true;
    }
    inspected.finish();
}

}  // namespace clsafe::detail
