// A launch as the C API states it, and what became of it.
//
// The caller fills in a `raw_launch` from the arguments of `clSetKernelArg` and `clEnqueueNDRangeKernel`, and
// passes it to `core::launch_raw`. The `raw_outcome` says whether the library has launched it. If not, the
// caller launches it the plain way.
#pragma once

#include <exception>

#include "../core.hpp"

namespace clsafe::detail {

/// What `clSetKernelArg` is given, and what the caller knows of it besides.
struct raw_argument {
    /// With `is_memory`, the handle may be new. Other callers tell of new handles with `note_new_memory`.
    enum class known : std::uint8_t { nothing, is_memory, is_integer, is_real };

    const void* data = nullptr;
    std::size_t size = 0;
    known type = known::nothing;
};

/// Whether the host can wait for a queue without a deadlock. A command may be waiting for something that the
/// program will do only after the launch has returned, such as setting a user event.
enum class waiting : std::uint8_t { is_safe, must_be_tried, is_unsafe };

struct raw_launch {
    std::string_view kernel;
    std::span<const raw_argument> arguments;
    cl_uint dimensions = 0;
    const std::size_t* offset = nullptr;
    const std::size_t* global = nullptr;
    const std::size_t* local = nullptr;
    std::span<const cl_event> wait_list;
    bool wants_events = false;
    call_site where;
    waiting host_waits = waiting::must_be_tried;
    /// The caller promises to call `core::settle` before any other command enters the queue, and before a
    /// memory object is released. A launch that may pause then need not be waited for.
    bool settles_queue = false;
    /// Called before the host waits, to flush other queues that this one may depend on. It may be null.
    void (*before_waiting)() = nullptr;
    /// Whether a handle is a memory object that may be queried. If this is null, all are.
    bool (*is_memory)(cl_mem) = nullptr;
};

struct raw_outcome {
    bool launched = false;
    /// If it was not launched, the reason. It is empty for a call that is simply invalid, or has no
    /// work-items.
    std::string unprotected;
    bool wait_forgone = false;  ///< It should have been timed, but the host could not wait.
    bool is_held = false;       ///< The queue needs settling.
    /// The caller releases these. `first` is null unless the launch ran as several commands.
    cl_event first = nullptr;
    cl_event last = nullptr;
    std::vector<std::string> uninspected;  ///< What inspection left out, each with its reason.
    /// The kernel's accesses. Empty unless this is its first launch, or one is open that never was before.
    std::vector<access_report> accesses;
    std::string unpausable;    ///< Why its loops, which may be long, cannot be paused. Empty if they can.
    std::exception_ptr fault;  ///< What the device found in this launch or an earlier one.
};

/// Releases an event, unless it is null.
inline void release_if_set(cl_event event) {
    if (event != nullptr) clReleaseEvent(event);
}

}  // namespace clsafe::detail
