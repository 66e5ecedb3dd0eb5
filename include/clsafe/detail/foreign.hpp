// The entry points of the core for launches that other code makes through the C API.
//
// `clsafe::KernelFunctor` and the loader layer both have what `clEnqueueNDRangeKernel` has: a queue, a
// kernel's name and source, arguments as raw bytes, and a wait list. `launch_raw` makes a protected launch of
// those, or says why it cannot, and the caller then launches the plain way. It builds its own copy of the
// program, and keeps no reference to the caller's programs, kernels or memory.
//
// These are separate from core.hpp so that other programs do not compile them.
#pragma once

#include "foreign/raw_launch.hpp"

namespace clsafe::detail {

struct foreign_queue;
struct foreign_source;
struct foreign_object;

namespace core {

using foreign_queue_ptr = std::shared_ptr<foreign_queue>;
using foreign_source_ptr = std::shared_ptr<foreign_source>;
using foreign_object_ptr = std::shared_ptr<const foreign_object>;

/// Retains `native`. The result is for one thread at a time, and its destructor waits for the queue.
CLSAFE_API foreign_queue_ptr open_foreign_queue(cl_command_queue native, call_site where);

/// When a thread ends, the core lets a CPU device's work end, except in contexts for which `test` is true.
CLSAFE_API void skip_last_wait_if(bool (*test)(cl_context));

/// A source and what it was built with. Nothing is read or built until a kernel of it is launched.
CLSAFE_API foreign_source_ptr make_foreign_source(const source& code, std::string_view options);
/// Reads the included files now, as they may change before the first launch.
CLSAFE_API void read_includes(foreign_source& code, cl_context context, cl_device_id device, call_site where);
/// Reads a source that was compiled for a device and is yet to be linked. The result holds no OpenCL object.
CLSAFE_API foreign_object_ptr read_object(const source& code, std::string_view options, cl_context context,
                                          cl_device_id device, call_site where);
/// The source of a program that is linked from `objects`, in which null stands for a binary.
CLSAFE_API foreign_source_ptr make_linked_source(std::span<const foreign_object_ptr> objects,
                                                 std::string_view options);
/// Lets go of every OpenCL object. They are made again when they are needed.
CLSAFE_API void release_builds(foreign_source& code);
/// Notes on disk which source a binary came from, and finds it again. The result is null if it is not known.
CLSAFE_API void remember_binary(foreign_source& code, std::string_view binary);
CLSAFE_API foreign_source_ptr source_of_binary(std::string_view binary);

/// Forgets what is known of an earlier memory object that had this handle.
CLSAFE_API void note_new_memory(cl_mem native);

/// If it throws, the launch was refused and nothing has run, or else the device is lost.
CLSAFE_API raw_outcome launch_raw(foreign_queue& foreign, foreign_source& code, const raw_launch& launch);
/// "'a' (parameter 2), which takes float, of 4 bytes", or less if the source does not tell.
CLSAFE_API std::string describe_parameter(foreign_source& code, cl_context context, cl_device_id device,
                                          std::string_view kernel, std::size_t index, call_site where);

/// Waits until every launch that may have paused has run to its end (driver/launch_gate.hpp).
CLSAFE_API void settle(foreign_queue& foreign);
/// Throws the fault of an earlier launch, if it can learn of one without more waiting than `how` allows.
CLSAFE_API void collect_faults(foreign_queue& foreign, waiting how, call_site where);
/// With `must_be_tried`, this waits for the queue for up to a second.
CLSAFE_API bool can_wait(foreign_queue& foreign, waiting how, call_site where);
/// Tells the queue of a launch that bypassed it, so that the report of a lost device can name it.
CLSAFE_API void note_plain_launch(foreign_queue& foreign, std::string_view kernel, call_site where);
/// Tells it of a blocking call that has just succeeded after `length` seconds, for the trace and for the list
/// of commands in flight.
CLSAFE_API void note_wait(foreign_queue& foreign, std::string_view what, double length, call_site where);
/// Throws the error that explains why a call on the queue, begun `waited` seconds ago, failed. It may wait.
[[noreturn]] CLSAFE_API void explain_failure(foreign_queue& foreign, cl_int status, std::string_view what,
                                             double waited, call_site where);

/// A kernel of a C++ caller, who shows neither its releases nor its waits. So the state of each queue is kept
/// for all such kernels, and faults that nobody has been told of are printed when the process ends.
struct unwatched_kernel {
    cl_kernel native = nullptr;  ///< Not retained.
    std::string name;
    cl_device_id device = nullptr;  ///< For which `code` was read.
    foreign_source_ptr code;
};
/// Fills in `launch.kernel`.
CLSAFE_API raw_outcome launch_unwatched(unwatched_kernel& kernel, cl_command_queue native,
                                        raw_launch& launch);
/// Waits for the queue, and throws the fault of any such launch.
CLSAFE_API void finish_unwatched(cl_command_queue native, call_site where);

/// As `launch`, but an untyped argument that is memory or a sampler points to its raw handle.
CLSAFE_API void launch_with_handles(kernel_state& kernel, const queue_ptr& queue,
                                    const launch_control* control, const launch_range& items,
                                    std::span<const argument> arguments);

}  // namespace core
}  // namespace clsafe::detail

#ifndef CLSAFE_SEPARATE_COMPILATION
#include "foreign/entry_foreign.ipp"
#endif
