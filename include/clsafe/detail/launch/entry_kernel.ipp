// Entry points: kernels and launches.
#pragma once

#include "explain.hpp"
#include "stream.hpp"
#include "whole_buffers.hpp"

namespace clsafe::detail::core {

CLSAFE_API kernel_ptr make_kernel(const queue_ptr& q, const program_ptr& p, std::string_view name,
                                  const declared_signature* declared, call_site where) {
    return kernel_maker::from_program(q, p, name, declared, where);
}

CLSAFE_API kernel_ptr adopt_kernel(const queue_ptr& q, cl_kernel native, const declared_signature* declared,
                                   call_site where) {
    return kernel_maker::adopt(q, native, declared, where);
}

CLSAFE_API cl_kernel native_kernel(kernel_state& k) {
    const std::lock_guard lock{k.mutex};
    k.compiled.front().shared = true;
    return k.compiled.front().native.get();
}

CLSAFE_API void launch(kernel_state& k, const queue_ptr& q, const launch_control* control,
                       const launch_range& items, std::span<const argument> arguments) {
    const call_site where = items.where;
    const std::lock_guard lock{k.mutex};
    if (k.launching) throw error{k.subject(), where, {"is launched from its own progress callback"}};
    k.launching = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset{&k.launching, [](bool* flag) { *flag = false; }};
    if (q->context != k.home->context)
        throw error{
            k.subject(), where, {"is launched on a queue of another context; make a kernel from that queue"}};
    if (q->context->health->lost.load(std::memory_order_relaxed))
        q->context->health->require_alive(k.subject(), where);

    launch_job job{k, q, control, items.value, where};
    binder{job}.bind(arguments);
    k.last = {};
    k.notes.clear();
    k.pieces.clear();
    if (job.items.empty() || job.steps == 0) return;
    if (control != nullptr) {
        if (!(job.budget() > 0)) throw error{k.subject(), where, {"needs a positive slice time"}};
        if (!control->also_on.empty() && !job.streamed)
            throw error{k.subject(), where, {"can run on several devices only with chunked arguments"}};
        if (const char* reason = reason_to_stop(control)) throw_cancelled(k.subject(), where, reason, 0);
    }
    if (job.streamed)
        stream{job, arguments}.run();
    else if (job.shifted && !k.rewritable())
        run_with_whole_buffers(job, arguments);
    else
        launch_runner{job}.run();
}

CLSAFE_API extent local_size(kernel_state& k, const launch_range& items,
                             std::span<const argument> local_arguments) {
    const std::lock_guard lock{k.mutex};
    group_request request{items.value};
    for (const argument& a : local_arguments) binder::add_local(request, a);
    for (const parameter_slot& s : k.slots)
        if (local_arguments.empty() && s.kind() == binding::local) request.local_per_item += s.element_size();
    complete_request(k, request);
    const group_choice choice = solve_group(k, request, items.where);
    const group_tuner* const tuner = choice.free ? tuner_for(k, items.value) : nullptr;
    return tuner != nullptr ? tuner->best() : choice.local;
}

CLSAFE_API launch_report report_of(kernel_state& k) {
    const std::lock_guard lock{k.mutex};
    return explain(k);
}

}  // namespace clsafe::detail::core
