// A `cl_command_queue`, and the events through which a command that failed is noticed.
//
// OpenCL reports a failure after the enqueue only in that command's event, and `clFinish` may still succeed.
// An event for every launch would slow warm launches down, so two events are looked at for each wait:
//   - the closing event, of the command that is waited for or of a marker. Most drivers fail it if an earlier
//     command failed.
//   - the event of the first launch since the previous wait, for drivers that do not (AMD). That covers every
//     launch of a program that waits after each, and every slice.
#pragma once

#include "health.hpp"
#include "launch_gate.hpp"

namespace clsafe::detail {

class expected_reads;

/// Memory remembers the queue that used it last, and keeps it alive to be ordered after it.
struct driver_queue {
    handle<cl_command_queue> native;
    std::shared_ptr<device_health> health;
    bool finish_returns_early = false;  ///< A copy of `driver_quirks::finish_returns_early`.

    launch_gate gate;

    // These are under the context's lock.
    command_log log;
    expected_reads* fault_reads = nullptr;  ///< Null once the `queue_state` is gone.
    handle<cl_event> first_launch;          ///< Null once it has been seen to succeed.
    std::uint64_t first_launch_serial = 0;
    /// It runs pieces of `chunked` data. Each piece's fault must be thrown by its own worker, and by no
    /// other.
    bool is_stream_worker = false;
    bool has_launched = false;          ///< There was a launch since the last wait that left it idle.
    bool next_launch_is_first = false;  ///< Treat the next launch as a first, despite `has_launched`.
    double launching_since = 0;         ///< When the first of those launches was enqueued.
    double enqueue_seconds = 0;         ///< How long its enqueue took. Some drivers run the kernel inside it.

    /// Enqueues a marker and flushes. The caller releases `marker` if it is set.
    cl_int mark(cl_event& marker) const {
        const cl_int status = clEnqueueMarkerWithWaitList(native.get(), 0, nullptr, &marker);
        return status == CL_SUCCESS ? clFlush(native.get()) : status;
    }

    /// Waits for a command. If it failed, the result is the status that `clWaitForEvents` should give.
    cl_int wait_for(cl_event event) const {
        const cl_int waited = clWaitForEvents(1, &event);
        if (waited != CL_SUCCESS && waited != an_event_failed) return waited;
        const cl_int outcome = outcome_of(event);
        return waited != CL_SUCCESS ? waited : std::min(outcome, CL_SUCCESS);
    }

    /// Asks without waiting. The result is positive if the command has not ended, and otherwise like that of
    /// `wait_for`. A failed command's own error code is kept for the diagnosis.
    cl_int outcome_of(cl_event event) const {
        cl_int state = CL_COMPLETE;
        const cl_int asked =
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
        if (asked != CL_SUCCESS) return asked;
        if (state >= CL_COMPLETE) return state;
        health->note_failed_command(state);
        return an_event_failed;
    }

    /// Waits for all earlier commands through a marker.
    cl_int wait_for_marker() const {
        cl_event marker = nullptr;
        cl_int status = mark(marker);
        if (status == CL_SUCCESS) status = wait_for(marker);
        if (marker != nullptr) release(marker);
        return status;
    }

    cl_int finish() const {
        const cl_int status = clFinish(native.get());
        return status == CL_SUCCESS && finish_returns_early ? wait_for_marker() : status;
    }

    /// Looks at `first_launch` without waiting for it. The caller holds the context's lock.
    cl_int check_first_launch() {
        if (!first_launch) return CL_SUCCESS;
        const cl_int outcome = outcome_of(first_launch.get());
        if (outcome == CL_COMPLETE) {
            first_launch.reset();
            // The next launch needs an event, even if this look came from a wait on another queue or from a
            // blocking write.
            next_launch_is_first = true;
        }
        return std::min(outcome, CL_SUCCESS);
    }
};

}  // namespace clsafe::detail
