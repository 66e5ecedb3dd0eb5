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
    constant.family = SIZE_MAX - index;
    const origin_set origin = can_rewrite ? launch.kernel.code->origin_of(index) : 0;
    const origin_set family = origin != 0 ? launch.kernel.code->moving_with(origin) : elsewhere;
    constant.movable = (family & elsewhere) == 0;
    if (constant.movable) constant.family = static_cast<std::size_t>(std::countr_zero(family));
    return constant;
}

inline launch_request request_of(const bound_launch& launch, const launch_limits& limits) {
    const bound_arguments& arguments = launch.arguments;
    launch_request request{arguments.items, arguments.part, arguments.steps.count};
    const bool can_rewrite = !launch.kernel.is_sealed() && limits.plain_variants_build;
    for (std::size_t i = 0; i < arguments.slots.size(); ++i) {
        add_local(request.local, arguments.slots[i].accepted, arguments.slots[i].measure);
        if (launch.kernel.parameters[i].kind() == binding::constant)
            request.constants.push_back(constant_argument_of(launch, i, can_rewrite));
    }
    request.shifted = arguments.shifted();
    request.splittable = launch.call.control != nullptr && launch.call.control->splittable;
    request.any_group_is_legal = launch.call.foreign() != nullptr;
    request.reports_progress = launch.call.reports_progress();
    request.budget = launch.call.budget();
    return request;
}

inline launch_outlook outlook_of(const bound_launch& launch, kernel_history& history) {
    launch_outlook outlook{history.timing.predicted(), history.bounds.checked(), history.bounds.checked()};
    const group_limits& limits = history.limits.group;
    if (launch.kernel.traits.kind != kernel_kind::independent || limits.required[0] != 0) return outlook;
    // The times of trials can be compared only if the launches are alike.
    const bool comparable =
        is_known_short(outlook.time, launch.call.budget(), launch.call.reports_progress()) &&
        !launch.arguments.streamed && (!outlook.checked || launch.call.bounds_mode() == bounds::always);
    outlook.advice =
        history.tuners.advise(launch.arguments.items, limits, comparable ? outlook.time.seconds : -1);
    return outlook;
}

/// Throws if the launch cannot be made to fit.
inline launch_decision decide_launch(const bound_launch& launch, const kernel_history& history,
                                     launch_outlook& outlook) {
    launch_request request = request_of(launch, history.limits);
    foreign_launch* const foreign = launch.call.foreign();
    launch_decision decision = decide(launch.kernel.traits, history.limits, request, outlook);
    if (foreign != nullptr && decision.waits && !foreign->may_wait()) {
        request.may_wait = false;
        decision = decide(launch.kernel.traits, history.limits, request, outlook);
    }
    if (decision.refusal != launch_refusal::none) refuse_launch(launch, history, decision);
    return decision;
}

CLSAFE_OUT_OF_LINE inline void run_launch(kernel_state& kernel, const launch_call& call) {
    const bound_launch launch{kernel.definition, kernel.arguments, call};
    kernel_history& history = kernel.history;
    history.timing.update(kernel.definition, kernel.arguments, argument_changes::all());
    history.bounds.update(kernel.definition, kernel.arguments, argument_changes::all(), call.bounds_mode());
    launch_adapter adapter{launch, history};
    for (;;) {
        launch_outlook outlook = outlook_of(launch, history);
        history.last = {};
        history.last.decision = decide_launch(launch, history, outlook);
        launch_run run{kernel, launch, history.last.decision, outlook.advice, adapter};
        if (run.run() == run_outcome::done) return;
    }
}

}  // namespace clsafe::detail
