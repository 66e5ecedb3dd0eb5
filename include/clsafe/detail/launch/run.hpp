// Runs a bound launch: fast if earlier launches vouch for it, and otherwise carefully.
#pragma once

#include "careful.hpp"

namespace clsafe::detail {

inline bool is_known_short(const launch_job& job) {
    return job.k.predicted.known() && job.k.predicted.seconds <= job.budget() &&
           (job.control == nullptr || !job.control->on_progress);
}

inline bool is_vouched_for(const launch_job& job) {
    return !job.check && job.mode != bounds::always && is_known_short(job);
}

/// The `launch_route::largest` of a launch. A group that is chosen freely suits sizes up to the next power of
/// two.
inline extent largest_alike(const launch_job& job) {
    const bool fixed = same(job.local, job.items.stated_local()) || same(job.local, job.k.limits.required);
    if (job.plan().group.free ? !job.k.tuners.empty() : !fixed) return {};
    extent largest{};
    for (std::size_t d = 0; d < 3; ++d)
        largest[d] = std::min(std::bit_ceil(job.part.size[d]), most_items(job.q().device(), job.local[d]));
    return largest;
}

/// False if the launch must be planned again, and nothing has run.
CLSAFE_OUT_OF_LINE inline bool run_fast(launch_job& job, compiled_kernel* c, bool settled) {
    if (c == nullptr) return false;
    kernel_state& k = job.k;
    queue_state& q = job.q();
    k.last.slices = 0;
    q.make_room(k.predicted.seconds, job.where);
    const double start = q.observed() ? now() : 0;
    cl_event event = nullptr;
    const cl_int status = enqueue_part(job, q, *c, job.part, false, q.observed() ? &event : nullptr);
    if (status != CL_SUCCESS) return q.context->own(event), adapt_to_refusal(job, status, *c), false;
    k.last.slices = 1;
    // A sealed kernel's views are replaced for each launch, so its slots do not keep what was passed.
    if (k.rewritable() || !job.shifted)
        k.route = {c, shape_for(job, *c, job.part), settled, largest_alike(job)};
    if (q.observed()) q.watch({q.context->own(event), {k.name, job.where, true}, start, {}, 0});
    return true;
}

/// False if the launch must be planned again, and nothing has run.
inline bool run_as_planned(launch_job& job) {
    kernel_state& k = job.k;
    k.last = {};
    group_tuner* const tuner = job.plan().group.free ? tuner_for(k, job.items) : nullptr;
    job.local = k.last.local = tuner != nullptr ? tuner->best() : job.plan().group.local;
    const bool too_wide = is_too_wide(job);
    if ((has_far_ids(job.items) && !k.rewritable()) || (too_wide && !job.can_slice()))
        throw limit_error{k.subject(),
                          job.where,
                          {"is launched over ", extent_text(job.items.size(), job.items.dimensions()),
                           ", with ids or group counts beyond what drivers number correctly, and cannot "
                           "be sliced because ",
                           !k.rewritable()        ? k.sealed_because
                           : job.items.is_whole() ? "of .whole()"
                                                  : "it has no stated group size",
                           "; launch it in parts"}};
    // Checked times can be compared only where every launch is checked.
    const bool comparable = job.mode == bounds::always
                                ? is_known_short(job) && !job.is_doubted() && !job.streamed
                                : is_vouched_for(job);
    if (comparable && !too_wide && tuner != nullptr && tuner->wants_trial(k.predicted.seconds))
        return careful_launch{job}.run_trial(*tuner);
    if (!is_vouched_for(job) || too_wide) return careful_launch{job}.run();
    const bool tuned = !job.plan().group.free || k.predicted.seconds < group_tuner::worth_tuning ||
                       (tuner != nullptr && tuner->settled());
    return run_fast(job, compiled_for(job, job.part, false), tuned);
}

CLSAFE_OUT_OF_LINE inline void plan_and_run(launch_job& job) {
    // Each round that fails has changed the kernel's limits or dropped a variant.
    do plan_launch(job);
    while (!run_as_planned(job));
}

/// False if the new range may need another group size or variant.
CLSAFE_OUT_OF_LINE inline bool resize_route(launch_job& job, const compiled_kernel& c) {
    kernel_state& k = job.k;
    for (std::size_t d = 0; d < 3; ++d)
        if (job.part.size[d] > k.route.largest[d] || job.part.size[d] <= k.route.largest[d] / 2) return false;
    if ((c.original && has_far_ids(job.items)) || (!masks(k, c) && !job.fills_groups())) return false;
    k.plan->request.items = job.items, k.plan_repeats = 0;
    k.route.shape = shape_for(job, c, job.part), k.route.settled = false;
    return true;
}

CLSAFE_OUT_OF_LINE inline void set_changed_arguments(launch_job& job, compiled_kernel& c) {
    set_arguments(job, c, job.changed);
    if (c.original || !(job.resized || job.displaced)) return;
    if (job.resized) write_range_words(job, job.part);
    if (job.displaced) write_memory_words(job.k, c.form);
    set_words(job, c);
}

/// Runs like the last launch, and tells the driver only what has changed. False if nothing has run.
inline bool follow_route(launch_job& job, compiled_kernel& c) {
    kernel_state& k = job.k;
    queue_state& q = job.q();
    job.local = k.route.shape.local;
    if (job.resized ? !resize_route(job, c) : !k.route.settled) return false;
    if (c.shared || q.observed()) return run_fast(job, &c, k.route.settled);
    if (job.changed || job.resized) set_changed_arguments(job, c);
    q.make_room(k.predicted.seconds, job.where);
    const cl_int status = submit_kernel(job, q, c, k.route.shape, false, nullptr);
    if (status != CL_SUCCESS) return k.last.slices = 0, adapt_to_refusal(job, status, c), false;
    k.route.kernel = &c;
    return true;
}

CLSAFE_OUT_OF_LINE inline void predict_time(kernel_state& k) {
    k.predicted = k.times.predict(k.scale), k.scale_changed = false;
}

inline void run_launch(launch_job& job) {
    kernel_state& k = job.k;
    job.mode = job.streamed             ? bounds::always
               : job.control != nullptr ? job.control->bounds_mode.value_or(job.q().options.bounds_mode)
                                        : job.q().options.bounds_mode;
    job.check =
        job.mode != bounds::off && k.rewritable() && k.has_accesses &&
        (job.mode == bounds::always || k.checks.needs_check(k.fields, std::exchange(k.fields_changed, {})));
    if (k.scale_changed) predict_time(k);
    if (job.route == nullptr || !is_vouched_for(job) || !follow_route(job, *job.route)) plan_and_run(job);
}

}  // namespace clsafe::detail
