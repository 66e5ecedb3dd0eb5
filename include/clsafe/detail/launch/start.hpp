// The start of every launch: it takes the kernel, binds the arguments, and chooses how to run.
#pragma once

#include "stream.hpp"
#include "whole_buffers.hpp"

namespace clsafe::detail {

/// Throws if the kernel, the queue or the device rules the launch out.
CLSAFE_OUT_OF_LINE inline void require_launchable(const kernel_state& k, const queue_state& q,
                                                  call_site where) {
    if (k.launching) throw error{k.subject(), where, {"is launched from its own progress callback"}};
    if (q.context != k.home->context)
        throw error{
            k.subject(), where, {"is launched on a queue of another context; make a kernel from that queue"}};
    q.context->health->require_alive(k.subject(), where);
}

CLSAFE_OUT_OF_LINE inline void obey_control(const launch_job& job) {
    kernel_state& k = job.k;
    if (!(job.budget() > 0)) throw error{k.subject(), job.where, {"needs a positive slice time"}};
    if (!job.control->also_on.empty() && !job.streamed)
        throw error{k.subject(), job.where, {"can run on several devices only with chunked arguments"}};
    if (const char* reason = reason_to_stop(job.control))
        k.last = {}, throw_cancelled(k.subject(), job.where, reason, 0);
}

CLSAFE_OUT_OF_LINE inline void forget_last_launch(kernel_state& k) {
    k.last = {};
    k.notes.clear();
    k.pieces.clear();
}

CLSAFE_OUT_OF_LINE inline void run_with_other_memory(launch_job& job, std::span<const argument> arguments) {
    job.streamed ? stream{job, arguments}.run() : run_with_whole_buffers(job, arguments);
}

CLSAFE_OUT_OF_LINE inline void start_launch(kernel_state& k, const queue_ptr& q,
                                            const launch_control* control, const launch_range& items,
                                            std::span<const argument> arguments) {
    const std::lock_guard lock{k.mutex};
    if (k.launching || q->context != k.home->context || q->context->health->is_lost())
        require_launchable(k, *q, items.where);
    k.launching = true;
    const auto reset = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(reset)> guard{&k.launching, reset};

    launch_job job{k, q, control, items.value, items.where};
    binder::bind(job, arguments);
    const bool empty = job.items.empty() || job.steps == 0;
    if (job.route == nullptr || empty) forget_last_launch(k);
    if (empty) return;
    if (control != nullptr) obey_control(job);
    if (job.streamed || (job.shifted && !k.rewritable())) return run_with_other_memory(job, arguments);
    run_launch(job);
}

}  // namespace clsafe::detail
