// The strict driver: an OpenCL layer that gives any device a watchdog, small limits and the failures of real
// drivers. A test program links this library and names the same file in OPENCL_LAYERS.
// Any other program can run under a profile, which is named in STRICT_PROFILE. Everything here is
// thread-safe.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif
#include <CL/cl.h>

#include <array>
#include <cstddef>
#include <string_view>

namespace strict {

/// What the device reports and enforces. Zero and false mean "as the real driver".
struct limits {
    /// The device time that the launches of a queue may take between two flushes or waits. The launch that
    /// passes it loses its context, which shows at the first wait or blocking call that covers it.
    double watchdog_ms = 0;
    std::size_t global_memory = 0;  ///< For each context. An object claims its share at its first use.
    std::size_t max_allocation = 0;
    std::size_t local_memory = 0;     ///< A kernel's own variables plus its arguments.
    std::size_t constant_memory = 0;  ///< The sum over a launch's arguments.
    std::size_t constant_arguments = 0;
    std::size_t device_group = 0;
    std::size_t kernel_group = 0;  ///< Does not bind a kernel with `reqd_work_group_size`.
    std::array<std::size_t, 3> item_limits{};
    std::size_t image_extent = 0;
    bool no_double = false;
    bool no_images = false;
    bool only_rgba = false;   ///< CL_RGBA is the only channel order.
    bool narrow_ids = false;  ///< Offsets wrap silently to 32 signed bits; sizes past 2^32-1 are refused.
    bool discrete = false;    ///< A GPU with memory of its own.
    bool empty_first_platform = false;
    bool no_platforms = false;
    const char* device_version = nullptr;  ///< Only reported.
    const char* platform_name = nullptr;   ///< Only reported.
    const char* device_name = nullptr;     ///< Only reported.
    unsigned address_bits = 0;             ///< Only reported.
    bool integrated = false;               ///< A GPU that shares the host's memory, unless it is `discrete`.
    bool embedded = false;                 ///< The embedded profile, without 64-bit integers.
    std::size_t parameter_bytes = 0;       ///< The sum over a launch's arguments.
    std::size_t most_groups = 0;           ///< In one dimension of a launch.
    std::size_t required_group = 0;  ///< Replaces `device_group` for a `reqd_work_group_size`, unreported.
    double timer_divisor = 0;        ///< Profiling times are reported too low by this factor.
    bool fill_needs_event = false;   ///< A fill that returns no event does nothing.
    bool launch_blocks = false;      ///< A launch's enqueue returns when the kernel has ended.
    /// A kernel's first enqueue returns once it runs, so that PoCL compiles where a GPU driver loads code.
    bool first_launch_loads = false;
    cl_channel_order read_only_order = 0;  ///< Images of this order must be CL_MEM_READ_ONLY.
    bool vendor_group_id = false;          ///< Kernels may call AMD's `__ockl_get_group_id`.
    /// Destructor callbacks never come, which is the worst case of NVIDIA's late ones.
    bool withholds_destructor_callbacks = false;
    /// Of a kernel without argument info, the address qualifiers are told all the same.
    bool qualifiers_without_names = false;
};

/// The limits that imitate a driver: "amd", "apple", "intel-gpu", "rusticl-gpu" or "embedded".
limits profile(std::string_view name);

/// Applies the limits and clears the counters and injected faults; the layer passes calls through again
/// afterwards. Scopes do not nest. In any scope new buffers hold 0xCD bytes, and whatever OpenCL 1.2 forbids
/// in a size (zero, a group that does not divide the range) is an error.
class scope {
public:
    explicit scope(const limits&);
    ~scope();
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
};

namespace detail {
bool loaded();
}

/// Whether the loader really loaded the layer.
inline bool active() {
    // The loader reads OPENCL_LAYERS at its first call. Being inline, this one is made by the test program.
    cl_uint platforms = 0;
    if (!detail::loaded()) clGetPlatformIDs(0, nullptr, &platforms);
    return detail::loaded();
}

/// Makes the nth OpenCL call from now (1 is the next) fail once with `code`, and do nothing.
/// Retains and releases neither count nor fail.
void fail_call(long nth, cl_int code);

/// The function that `fail_call` failed, or null if it has not been reached.
const char* failed_call();

/// Makes the nth launch from now lose its context, as a wild write would.
///
/// In a lost context enqueues, builds and creations give -5, clFinish and clFlush -36 and clGetEventInfo
/// -9999. clWaitForEvents gives -14 from the faulty command on. The context's callback is called once.
void lose_after_launches(long n);

/// The same, counting the launches of one context alone.
void lose_after_launches(long n, cl_context only);

/// Which other events show the failure of a command: none on AMD, and on clvk those that wait for it.
enum class spread { nowhere, to_later_events };

/// Makes the nth launch from now do nothing, and end with CL_OUT_OF_RESOURCES in its event. Its enqueue,
/// clFinish and blocking transfers all report success.
void fail_launch_quietly(long n, spread how_far);

/// What happened since the latest scope began.
struct counters {
    long calls = 0;  ///< Retains and releases included.
    long launches = 0;
    long launches_with_event = 0;
    long builds = 0;
    long source_builds = 0;
    long flushes = 0;           ///< Calls of clFlush.
    long buffers_created = 0;   ///< Neither sub-buffers nor images.
    long live_objects = 0;      ///< Created in the scope, and still referenced by the program.
    long calls_after_loss = 0;  ///< On objects of a lost context, after it first returned a failure.
    /// The most launches of one context that no wait, blocking call or status query had shown complete.
    long deepest_backlog = 0;
    std::size_t live_bytes = 0;  ///< Of buffers and images in device memory, used yet or not.
    std::size_t peak_bytes = 0;
    double longest_launch_ms = 0;
    double longest_batch_ms = 0;  ///< What the watchdog compares with its limit.
};

counters count();

}  // namespace strict
