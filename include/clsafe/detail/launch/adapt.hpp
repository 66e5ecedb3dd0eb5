// Chooses the variant that runs a part of a launch, and changes the plan when the driver will not have it.
#pragma once

#include "fault.hpp"
#include "fit.hpp"

namespace clsafe::detail {

inline bool has_far_ids(const range& items) {
    for (std::size_t d = 0; d < 3; ++d)
        if (items.first()[d] + items.size()[d] > most_ids) return true;
    return false;
}

inline bool is_too_wide(const launch_job& job) {
    for (std::size_t d = 0; d < 3; ++d)
        if (job.part.size[d] > fewest_groups && job.part.size[d] > most_items(job.q().device(), job.local[d]))
            return true;
    return false;
}

/// Slicing by an offset spares a build, but not on a CPU, whose driver compiles anew for an offset.
inline bool runs_as_written(const launch_job& job, const box& part) {
    return !job.shifted && job.plan().moved == 0 && !job.plan().group.recompile && !has_far_ids(job.items) &&
           job.fills_groups() &&
           (same(part.size, job.items.size()) || (!job.k.limits.cpu && job.k.code->reached.runs_at_offset()));
}

inline void lower_limit(kernel_state& k, std::size_t limit) {
    k.limits.kernel = limit;
    k.plan.reset();
    k.tuners.clear();
}

/// The kernel to run a part with. Null if the launch must be planned again.
inline compiled_kernel* compiled_for(launch_job& job, const box& part, bool checked) {
    kernel_state& k = job.k;
    if (!k.rewritable() || (!checked && runs_as_written(job, part))) return &k.compiled.front();
    variant form{checked,
                 job.plan().moved,
                 job.plan().group.recompile ? job.local : extent{},
                 job.local[2] > 1 ? 3U : std::max(job.items.dimensions(), job.local[1] > 1 ? 2U : 1U),
                 checked ? indexable_arguments(k) : 0,
                 job.shifted};
    form.copy = k.copy;
    compiled_kernel* c = &k.variant_for(form, job.q(), job.where);
    if (c->native && volume(job.local) > c->group_limit && form.required[0] == 0 &&
        k.limits.required[0] == 0) {
        if (job.plan().group.free && k.last.slices == 0) return lower_limit(k, c->group_limit), nullptr;
        form.required = job.local;
        c = &k.variant_for(form, job.q(), job.where);
    }
    if (c->native) return c;
    if (checked) {
        if (job.streamed)
            throw limit_error{k.subject(),
                              job.where,
                              {"cannot take chunked data: its checked variant is needed, and ", c->why_not}};
        k.last.unchecked_because = c->why_not.c_str();
        return compiled_for(job, part, false);
    }
    if (job.plan().moved != 0) refuse_constants(job, "with them moved " + c->why_not);
    if (job.plan().group.recompile)
        refuse_group(k, job.plan().request, {job.local, false, false, group_refusal::above_kernel},
                     job.where);
    if (k.last.slices > 0 || job.shifted)
        throw limit_error{
            k.subject(), job.where, {"needs a variant for its slices or views, and ", c->why_not}};
    k.sealed_because = "its variant is unusable: " + c->why_not;
    k.kind = kernel_kind::sealed;
    job.check = false;
    return nullptr;
}

/// The driver did not take a launch. Returns if something was changed that may help.
CLSAFE_OUT_OF_LINE inline void adapt_to_refusal(launch_job& job, cl_int status, compiled_kernel& c) {
    kernel_state& k = job.k;
    queue_state& q = job.q();
    q.confirm_alive(status, k.subject(), job.where, now());
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE && k.last.slices == 0 &&
        !std::exchange(job.pool_emptied, true)) {
        const std::lock_guard lock{q.context->mutex};
        return q.context->trim_pool(0);
    }
    const bool resources = status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE ||
                           status == CL_INVALID_WORK_ITEM_SIZE;
    if (!resources || k.last.slices > 0) q.fail(status, k.subject(), job.where, now());
    if (job.plan().group.free && volume(job.local) > 16)
        return lower_limit(k, static_cast<std::size_t>(volume(job.local)) / 2);
    if (c.form.checked && std::exchange(job.check_refused, true)) {
        c.native.reset();
        c.why_not = "the driver refuses to launch it, with " + status_text(status);
    }
    if (c.form.checked) return;
    if (job.plan().group.recompile)
        refuse_group(k, job.plan().request, {job.local, false, false, group_refusal::above_kernel},
                     job.where);
    throw limit_error{k.subject(),
                      job.where,
                      {"was refused by the driver with ", status_text(status), " in groups of ",
                       extent_text(job.local, job.items.dimensions()), " with ",
                       job.plan().request.local_fixed + job.plan().request.local_per_item * volume(job.local),
                       " bytes of __local memory", q.context->health->take_driver_message(),
                       ". It needs more registers, private or __local memory than the device has; use "
                       "smaller groups or arrays"}};
}

}  // namespace clsafe::detail
