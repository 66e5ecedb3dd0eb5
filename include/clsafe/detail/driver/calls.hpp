// Ownership of OpenCL objects, queries, and the names of error codes.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "../plain_types.hpp"

namespace clsafe::detail {

inline void release(cl_context object) { clReleaseContext(object); }
inline void release(cl_command_queue object) { clReleaseCommandQueue(object); }
inline void release(cl_mem object) { clReleaseMemObject(object); }
inline void release(cl_program object) { clReleaseProgram(object); }
inline void release(cl_kernel object) { clReleaseKernel(object); }
inline void release(cl_event object) { clReleaseEvent(object); }
inline void release(cl_sampler object) { clReleaseSampler(object); }

/// After a device is lost even a release can hang, so its objects are left to the end of the process.
struct releaser {
    const std::atomic<bool>* lost = nullptr;
    template <class Object>
    void operator()(Object* object) const {
        if (!lost->load(std::memory_order_relaxed)) release(object);
    }
};

template <class Native>
using handle = std::unique_ptr<std::remove_pointer_t<Native>, releaser>;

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
    constexpr std::pair<cl_int, const char*> names[] = {{-1, "DEVICE_NOT_FOUND"},
                                                        {-2, "DEVICE_NOT_AVAILABLE"},
                                                        {-3, "COMPILER_NOT_AVAILABLE"},
                                                        {-4, "MEM_OBJECT_ALLOCATION_FAILURE"},
                                                        {-5, "OUT_OF_RESOURCES"},
                                                        {-6, "OUT_OF_HOST_MEMORY"},
                                                        {-11, "BUILD_PROGRAM_FAILURE"},
                                                        {-12, "MAP_FAILURE"},
                                                        {-14, "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"},
                                                        {-30, "INVALID_VALUE"},
                                                        {-33, "INVALID_DEVICE"},
                                                        {-34, "INVALID_CONTEXT"},
                                                        {-36, "INVALID_COMMAND_QUEUE"},
                                                        {-38, "INVALID_MEM_OBJECT"},
                                                        {-42, "INVALID_BINARY"},
                                                        {-43, "INVALID_BUILD_OPTIONS"},
                                                        {-44, "INVALID_PROGRAM"},
                                                        {-45, "INVALID_PROGRAM_EXECUTABLE"},
                                                        {-48, "INVALID_KERNEL"},
                                                        {-50, "INVALID_ARG_VALUE"},
                                                        {-51, "INVALID_ARG_SIZE"},
                                                        {-52, "INVALID_KERNEL_ARGS"},
                                                        {-54, "INVALID_WORK_GROUP_SIZE"},
                                                        {-55, "INVALID_WORK_ITEM_SIZE"},
                                                        {-58, "INVALID_EVENT"},
                                                        {-59, "INVALID_OPERATION"},
                                                        {-61, "INVALID_BUFFER_SIZE"},
                                                        {-63, "INVALID_GLOBAL_WORK_SIZE"}};
    for (const auto& [code, name] : names)
        if (code == status) return join({"CL_", name, " (", status, ")"});
    return join({"error ", status});
}

/// For a call that involves no queue, and so cannot be a sign of a lost device.
inline void require(cl_int status, std::string_view what, call_site where) {
    if (status == CL_SUCCESS) return;
    const bool exhausted = status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
    throw device_error{
        what,
        where,
        {"failed in the driver with ", status_text(status),
         exhausted ? ": the driver is short of memory, or the device was lost earlier in this process" : ""}};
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

inline double now() { return seconds{std::chrono::steady_clock::now().time_since_epoch()}.count(); }

/// A number that no other call in this process returns.
inline std::uint64_t unique_number() {
    static std::atomic<std::uint64_t> last{0};
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

inline std::optional<std::string> environment(const char* name) {
    const char* const value = std::getenv(name);
    return value == nullptr ? std::nullopt : std::optional<std::string>{value};
}

}  // namespace clsafe::detail
