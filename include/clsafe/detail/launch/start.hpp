// The start of every launch: it takes the kernel, tries the warm route, and otherwise binds and runs afresh.
#pragma once

#include "run.hpp"
#include "whole_buffers.hpp"

namespace clsafe::detail {

/// Throws if the kernel, the queue or the device rules the launch out.
CLSAFE_OUT_OF_LINE inline void require_launchable(const kernel_state& kernel, const launch_call& call) {
    const std::string subject = kernel.definition.subject();
    if (kernel.launching) throw error{subject, call.where, {"is launched from its own progress callback"}};
    if (call.queue->context != kernel.home->context)
        throw error{subject,
                    call.where,
                    {"is launched on a queue of another context; make a kernel from that queue"}};
    call.queue->context->health->require_alive(subject, call.where);
}

/// Whether a launch's options need a look before it runs.
inline bool may_forbid(const launch_control& control) {
    return (control.slice && !(control.slice->count() > 0)) || !control.also_on.empty() ||
           reason_to_stop(&control) != nullptr;
}

inline void obey_control(const kernel_state& kernel, const launch_call& call) {
    const kernel_definition& definition = kernel.definition;
    if (!(call.budget() > 0)) throw error{definition.subject(), call.where, {"needs a positive slice time"}};
    if (!call.control->also_on.empty() && !kernel.arguments.streamed)
        throw error{
            definition.subject(), call.where, {"can run on several devices only with chunked arguments"}};
    if (const char* reason = reason_to_stop(call.control))
        throw_cancelled(definition.subject(), call.where, reason, 0);
}

/// The launch has such an argument.
inline const chunked_data& first_chunked(const launch_call& call) {
    const argument& found = *std::ranges::find(call.arguments, argument_kind::chunked, &argument::kind);
    return *static_cast<const chunked_data*>(found.data);
}

CLSAFE_OUT_OF_LINE inline void launch_afresh(kernel_state& kernel, const launch_call& call) {
    kernel.route.forget();
    kernel.history.last = {};
    const bound_arguments& arguments = kernel.arguments;
    binder{kernel.definition, kernel.arguments, call}.bind_all();
    if (call.items.empty() || arguments.steps.count == 0) return;
    if (call.control != nullptr) obey_control(kernel, call);
    if (arguments.streamed) return first_chunked(call).launch(kernel, call);

    if (kernel.definition.is_sealed() && arguments.shifted()) return run_with_whole_buffers(kernel, call);
    run_launch(kernel, call);
}

CLSAFE_OUT_OF_LINE inline void start_launch(kernel_state& kernel, const launch_call& call) {
    const std::lock_guard lock{kernel.mutex};
    const context_state& context = *call.queue->context;
    if (kernel.launching || &context != kernel.home->context.get() || context.health->is_lost())
        require_launchable(kernel, call);
    kernel.launching = true;
    ++kernel.arguments.launches;
    const auto clear = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(clear)> guard{&kernel.launching, clear};

    const bool is_free_to_run =
        call.control == nullptr || !kernel.route.exists() || !may_forbid(*call.control);
    const bool is_inspected = call.queue->options.inspect_mode != inspect::off;
    if (is_free_to_run && !is_inspected &&
        kernel.route.follow(kernel.definition, kernel.arguments, kernel.history, call))
        return;
    launch_afresh(kernel, call);
}

}  // namespace clsafe::detail
