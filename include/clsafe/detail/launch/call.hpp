// One call of a kernel, as the shell hands it over, and the options that apply to it.
#pragma once

#include "../driver/queue_state.hpp"

namespace clsafe::detail {

/// It refers to the caller's objects, and lasts only as long as the call.
struct launch_call {
    const queue_ptr& queue;
    const launch_control* control;  ///< Null if the kernel was given no options.
    const range& items;
    call_site where;
    std::span<const argument> arguments;

    /// The seconds that a slice should take.
    double budget() const {
        return control != nullptr && control->slice ? control->slice->count() : queue->options.slice;
    }
    bounds bounds_mode() const {
        return control != nullptr && control->bounds_mode ? *control->bounds_mode
                                                          : queue->options.bounds_mode;
    }
    stray_reads stray_reads_mode() const {
        return control != nullptr && control->stray_reads_mode ? *control->stray_reads_mode
                                                               : queue->options.stray_reads_mode;
    }
    bool reports_progress() const { return control != nullptr && control->on_progress; }
    foreign_launch* foreign() const { return control != nullptr ? control->foreign : nullptr; }
};

}  // namespace clsafe::detail
