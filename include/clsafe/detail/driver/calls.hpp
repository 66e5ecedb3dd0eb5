// The small helpers through which the core uses OpenCL's C API.
//
// A `handle` owns one reference to an OpenCL object. `query`, `query_list` and `query_text` call a clGet*Info
// function and return its answer. `require` turns a failed status into an exception, in which `status_text`
// names the code.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "../plain_types.hpp"
#include "files.hpp"

namespace clsafe::detail {

inline void release(cl_context object) { clReleaseContext(object); }
inline void release(cl_command_queue object) { clReleaseCommandQueue(object); }
inline void release(cl_mem object) { clReleaseMemObject(object); }
inline void release(cl_program object) { clReleaseProgram(object); }
inline void release(cl_kernel object) { clReleaseKernel(object); }
inline void release(cl_event object) { clReleaseEvent(object); }
inline void release(cl_sampler object) { clReleaseSampler(object); }

/// The status of a wait for a command that failed.
inline constexpr cl_int an_event_failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

/// Set when this thread is ending and the driver can no longer be called on it. Destructors then skip it.
inline bool& driver_has_left_thread() {
    static thread_local bool left = false;
    return left;
}

/// After a device is lost even a release can hang, so its objects are left to the end of the process.
struct releaser {
    const std::atomic<bool>* lost = nullptr;
    template <class Object>
    void operator()(Object* object) const {
        if (!lost->load(std::memory_order_relaxed) && !driver_has_left_thread()) release(object);
    }
};

template <class Native>
using handle = std::unique_ptr<std::remove_pointer_t<Native>, releaser>;

using shared_event = std::shared_ptr<std::remove_pointer_t<cl_event>>;

// OpenCL 1.2 has only these calls, and the user may have included the headers with them deprecated.
#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif
inline cl_command_queue create_queue(cl_context context, cl_device_id device, bool timed, cl_int& status) {
    return clCreateCommandQueue(context, device, timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
}
inline cl_sampler create_sampler(cl_context context, bool normalized, cl_addressing_mode addressing,
                                 cl_filter_mode filter, cl_int& status) {
    return clCreateSampler(context, normalized ? CL_TRUE : CL_FALSE, addressing, filter, &status);
}
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

inline std::string status_text(cl_int status) {
    // The codes of OpenCL 1.2, in order from -1 to -19 and then from -30.
    std::string_view names =
        "DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE "
        "OUT_OF_RESOURCES OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP "
        "IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED BUILD_PROGRAM_FAILURE MAP_FAILURE "
        "MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST COMPILE_PROGRAM_FAILURE "
        "LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED KERNEL_ARG_INFO_NOT_AVAILABLE "
        "VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR MEM_OBJECT "
        "IMAGE_FORMAT_DESCRIPTOR IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM PROGRAM_EXECUTABLE "
        "KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX ARG_VALUE ARG_SIZE KERNEL_ARGS WORK_DIMENSION "
        "WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT OPERATION GL_OBJECT BUFFER_SIZE "
        "MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY IMAGE_DESCRIPTOR COMPILER_OPTIONS LINKER_OPTIONS "
        "DEVICE_PARTITION_COUNT";
    const bool invalid = status <= CL_INVALID_VALUE && status >= CL_INVALID_DEVICE_PARTITION_COUNT;
    const bool is_in_first_run = status <= CL_DEVICE_NOT_FOUND && status >= CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    if (!invalid && !is_in_first_run) return join({"error ", status});
    constexpr cl_int names_in_first_run = -CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    const cl_int index =
        invalid ? names_in_first_run + (CL_INVALID_VALUE - status) : CL_DEVICE_NOT_FOUND - status;
    for (cl_int i = 0; i < index; ++i) names.remove_prefix(names.find(' ') + 1);
    return join({invalid ? "CL_INVALID_" : "CL_", names.substr(0, names.find(' ')), " (", status, ")"});
}

[[noreturn]] CLSAFE_OUT_OF_LINE inline void throw_status(cl_int status, std::string_view what,
                                                         call_site where) {
    const bool exhausted = status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
    throw device_error{
        what,
        where,
        {"failed in the driver with ", status_text(status),
         exhausted ? ": the driver is short of memory, or the device was lost earlier in this process" : ""}};
}

/// Throws unless `status` is success. Use it only for a call that involves no queue, and so cannot be a sign
/// of a lost device.
inline void require(cl_int status, std::string_view what, call_site where) {
    if (status != CL_SUCCESS) throw_status(status, what, where);
}

/// `get` is one of the clGet*Info functions, and `keys` are its leading arguments.
template <class Value, class Get, class... Keys>
Value query(call_site where, Get get, Keys... keys) {
    Value value{};
    require(get(keys..., sizeof value, &value, nullptr), "a query", where);
    return value;
}

template <class Value, class Get, class... Keys>
std::vector<Value> query_list(call_site where, Get get, Keys... keys) {
    std::size_t bytes = 0;
    require(get(keys..., 0, nullptr, &bytes), "a query", where);
    std::vector<Value> values(bytes / sizeof(Value));
    if (bytes != 0) require(get(keys..., bytes, values.data(), nullptr), "a query", where);
    return values;
}

template <class Get, class... Keys>
std::string query_text(call_site where, Get get, Keys... keys) {
    std::vector<char> text = query_list<char>(where, get, keys...);
    text.push_back('\0');
    return text.data();
}

/// Whether a command has ended, with success or not.
inline bool has_ended(cl_event event) {
    cl_int state = CL_COMPLETE;
    if (clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr) != CL_SUCCESS)
        clWaitForEvents(1, &event);  // The answer may be a reason to free memory, so it must be true.
    return state <= CL_COMPLETE;
}

/// Never frees `memory`. This is for memory that a lost device may still use, or that only its driver can
/// free.
inline void keep_forever(std::shared_ptr<void> memory) {
    static std::mutex mutex;
    static auto* const kept = new std::vector<std::shared_ptr<void>>;
    const std::lock_guard lock{mutex};
    kept->push_back(std::move(memory));
}

inline double now() { return seconds{std::chrono::steady_clock::now().time_since_epoch()}.count(); }

/// A number that no other call in this process returns.
inline std::uint64_t unique_number() {
    static std::atomic<std::uint64_t> last{0};
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace clsafe::detail
