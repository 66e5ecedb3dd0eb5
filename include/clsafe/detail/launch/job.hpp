// What is known of one launch while it is bound, planned and run.
#pragma once

#include "../plan/slices.hpp"
#include "kernel_state.hpp"

namespace clsafe::detail {

/// One launch.
struct launch_job {
    kernel_state& k;
    const queue_ptr& queue;
    const launch_control* control;
    const range& items;
    call_site where;
    box part{{}, items.size()};  ///< The work-items to run, counted from the range's first.

    // What binding finds.
    std::size_t step_slot = SIZE_MAX;  ///< The first of the two parameters that `steps` fills.
    std::int64_t first_step = 0;
    std::uint64_t steps = 1;
    /// The kernel of the last launch's route, if this one differs in nothing that chooses a variant or a
    /// group size, but perhaps in the size or offset of its range.
    compiled_kernel* route = std::exchange(k.route.kernel, nullptr);
    index_set changed;       ///< The slots that differ from that launch's.
    bool resized = false;    ///< So does the size or the offset of the range.
    bool displaced = false;  ///< So does the start of a view.
    bool shifted = false;    ///< Some buffer does not start at its element 0.
    bool streamed = false;   ///< It has `chunked` arguments.

    // How it runs.
    bounds mode = bounds::when_new;
    bool check = false;
    bool pool_emptied = false, check_refused = false;  ///< After a refusal by the driver.
    extent local{};

    launch_job(kernel_state& kernel, const queue_ptr& on, const launch_control* options, const range& over,
               call_site site)
        : k{kernel}, queue{on}, control{options}, items{over}, where{site} {}

    queue_state& q() const { return *queue; }
    const launch_plan& plan() const { return *k.plan; }
    double budget() const {
        return control != nullptr && control->slice ? control->slice->count() : queue->options.slice;
    }

    bool fills_groups() const { return local[0] == 0 || divides(local, part.size); }
    bool can_slice() const {
        return !items.is_whole() &&
               (k.rewritable() ? local[0] != 0 : control != nullptr && control->splittable);
    }
    /// Whether new contents of a buffer may have changed the cost.
    bool is_doubted() const { return check && k.has_loops && k.code->flow.steering != 0; }
};

}  // namespace clsafe::detail
