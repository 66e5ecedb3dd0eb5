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
    range items;
    call_site where;
    box part{{}, items.size()};  ///< The work-items to run, counted from the range's first.

    std::size_t step_slot = SIZE_MAX;  ///< The first of the two parameters that `steps` fills.
    std::int64_t first_step = 0;
    std::uint64_t steps = 1;
    bool shifted = false;   ///< Some buffer does not start at its element 0.
    bool streamed = false;  ///< It has `chunked` arguments.
    group_request request{items};
    /// The last launch's `route`, if this one has its range and differs in nothing that chooses a variant.
    compiled_kernel* route = std::exchange(k.route, nullptr);

    queue_state& q() const { return *queue; }
    double budget() const {
        return control != nullptr && control->slice ? control->slice->count() : queue->options.slice;
    }
};

}  // namespace clsafe::detail
