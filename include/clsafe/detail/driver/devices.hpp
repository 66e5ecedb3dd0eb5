// Lists the devices of all platforms, reads their limits and quirks, and chooses one for a queue.
//
// `describe_device` asks the driver once for all that the library needs to know, and returns it as a
// `device_info`. `choose_device` takes the devices that match the user's request, and picks the one that
// `rank_of` puts first.
#pragma once

#include <algorithm>
#include <mutex>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "calls.hpp"

namespace clsafe::detail {

inline device_limits read_limits(const device_info& device, call_site where) {
    const auto number = [&]<class Value>(Value, cl_device_info key) {
        return query<Value>(where, clGetDeviceInfo, device.id, key);
    };
    device_limits limits;
    limits.compute_units = std::max<cl_uint>(number(cl_uint{}, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    limits.group = std::max<std::size_t>(number(std::size_t{}, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1);
    const auto items = query_list<std::size_t>(where, clGetDeviceInfo, device.id,
                                               cl_device_info{CL_DEVICE_MAX_WORK_ITEM_SIZES});
    for (std::size_t i = 0; i < 3 && i < items.size(); ++i)
        limits.items[i] = std::max<std::size_t>(items[i], 1);
    limits.global_memory = number(cl_ulong{}, CL_DEVICE_GLOBAL_MEM_SIZE);
    limits.allocation = number(cl_ulong{}, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    limits.local_memory = number(cl_ulong{}, CL_DEVICE_LOCAL_MEM_SIZE);
    limits.constant_memory = number(cl_ulong{}, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    limits.constant_arguments = number(cl_uint{}, CL_DEVICE_MAX_CONSTANT_ARGS);
    limits.alignment = std::max<cl_uint>(number(cl_uint{}, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);
    limits.address_bits = number(cl_uint{}, CL_DEVICE_ADDRESS_BITS);
    // OpenCL 2.0 deprecates this query, so a driver need not know it.
    cl_bool unified = device.type == device_type::gpu ? CL_FALSE : CL_TRUE;
    clGetDeviceInfo(device.id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, nullptr);
    limits.shares_host_memory = unified != 0;
    limits.has_double = contains(device.extensions, "_fp64");
    if (number(cl_bool{}, CL_DEVICE_IMAGE_SUPPORT) != 0) {
        const auto size = [&](cl_device_info key) { return number(std::size_t{}, key); };
        limits.image_layers = size(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
        limits.image2d = {size(CL_DEVICE_IMAGE2D_MAX_WIDTH), size(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 1};
        limits.image3d = {size(CL_DEVICE_IMAGE3D_MAX_WIDTH), size(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                          size(CL_DEVICE_IMAGE3D_MAX_DEPTH)};
    }
    constexpr cl_device_info nvidia_kernel_timeout = 0x4005;
    if (contains(device.extensions, "cl_nv_device_attribute_query"))
        limits.watchdog =
            number(cl_bool{}, nvidia_kernel_timeout) != 0 ? watchdog::present : watchdog::absent;
    return limits;
}

/// The stack that a driver's thread gets unless it asks for another.
inline std::uint64_t default_thread_stack() {
    std::size_t bytes = std::size_t{1} << 20;  // The default on Windows.
#ifndef _WIN32
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &bytes);
        pthread_attr_destroy(&attributes);
    }
#endif
    return bytes;
}

/// Work-groups of unequal size are part of OpenCL 2 and optional in OpenCL 3.
inline bool has_non_uniform_groups(const device_info& device) {
    if (device.version.starts_with("OpenCL 1.")) return false;
    if (device.version.starts_with("OpenCL 2.")) return true;
    constexpr cl_device_info non_uniform_work_group_support = 0x1065;
    cl_bool supported = CL_FALSE;
    clGetDeviceInfo(device.id, non_uniform_work_group_support, sizeof supported, &supported, nullptr);
    return supported != 0;
}

inline driver_quirks read_quirks(const device_info& device, call_site where) {
    const std::string profile =
        query_text(where, clGetDeviceInfo, device.id, cl_device_info{CL_DEVICE_PROFILE});
    driver_identity identity;
    identity.platform = device.platform_name;
    identity.device = device.name;
    identity.version = device.version;
    identity.driver_version = device.driver_version;
    identity.profile = profile;
    identity.extensions = device.extensions;
    identity.is_cpu = device.type == device_type::cpu;
    identity.is_gpu = device.type == device_type::gpu;
    identity.parameter_bytes =
        query<std::size_t>(where, clGetDeviceInfo, device.id, cl_device_info{CL_DEVICE_MAX_PARAMETER_SIZE});
    identity.address_bits = device.limits.address_bits;
    identity.has_non_uniform_groups = has_non_uniform_groups(device);
    identity.thread_stack_bytes = default_thread_stack();
    return quirks_of(identity);
}

inline device_info describe_device(cl_device_id id, call_site where) {
    const auto text = [&](cl_device_info key) { return query_text(where, clGetDeviceInfo, id, key); };
    device_info device;
    device.id = id;
    device.platform = query<cl_platform_id>(where, clGetDeviceInfo, id, cl_device_info{CL_DEVICE_PLATFORM});
    device.platform_name =
        query_text(where, clGetPlatformInfo, device.platform, cl_platform_info{CL_PLATFORM_NAME});
    device.name = text(CL_DEVICE_NAME);
    device.version = text(CL_DEVICE_VERSION);
    device.driver_version = text(CL_DRIVER_VERSION);
    device.extensions = text(CL_DEVICE_EXTENSIONS);
    const auto type = query<cl_device_type>(where, clGetDeviceInfo, id, cl_device_info{CL_DEVICE_TYPE});
    const std::string name = lower_case(device.name);
    if ((type & CL_DEVICE_TYPE_GPU) != 0)
        device.type = device_type::gpu;
    else if ((type & CL_DEVICE_TYPE_CPU) != 0)
        device.type = device_type::cpu;
    else
        device.type = device_type::accelerator;
    for (const char* mark : {"oclgrind", "llvmpipe", "simulat", "emulat", "basic render"})
        if (contains(name, mark)) device.type = device_type::simulator;
    if (device.version.starts_with("OpenCL 1.0") || device.version.starts_with("OpenCL 1.1"))
        device.unusable = join({"its driver has ", device.version, ", and OpenCL 1.2 is needed"});
    else if (query<cl_bool>(where, clGetDeviceInfo, id, cl_device_info{CL_DEVICE_AVAILABLE}) == 0)
        device.unusable = "its driver reports it as not available";
    device.limits = read_limits(device, where);
    device.quirks = read_quirks(device, where);
    cl_device_id parent = nullptr;
    // The status is ignored, because OpenCL 1.1 has no such query.
    clGetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, nullptr);
    if (parent != nullptr && clRetainDevice(id) == CL_SUCCESS)
        device.reference = {id, [](cl_device_id held) { clReleaseDevice(held); }};
    return device;
}

/// One broken driver must not hide the others' devices, nor change their indices.
inline device_info describe_even_if_broken(cl_device_id id, call_site where) {
    try {
        return describe_device(id, where);
    } catch (const device_error&) {
        device_info device;
        device.id = id;
        device.name = "an unknown device";
        device.platform_name = "an unknown platform";
        device.unusable = "its driver fails to describe it";
        return device;
    }
}

/// The devices of all platforms, in the loader's order. A platform with none, or a broken one, is skipped.
inline std::vector<device_info> all_devices(call_site where) {
    // While one thread is starting PoCL up, it tells the others that it has no device.
    static std::mutex starting;
    const std::lock_guard lock{starting};
    cl_uint count = 0;
    if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
    std::vector<cl_platform_id> platforms(count);
    require(clGetPlatformIDs(count, platforms.data(), nullptr), "listing the platforms", where);
    std::vector<device_info> devices;
    for (cl_platform_id platform : platforms) {
        if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0)
            continue;
        std::vector<cl_device_id> ids(count);
        if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr) != CL_SUCCESS) continue;
        for (cl_device_id id : ids) devices.push_back(describe_even_if_broken(id, where));
    }
    return devices;
}

/// `wanted` is a value of CLSAFE_DEVICE in lower case. An empty one matches every device.
inline bool matches_request(const device_info& device, std::size_t index, const std::string& wanted) {
    if (wanted == "gpu") return device.type == device_type::gpu;
    if (wanted == "cpu") return device.type == device_type::cpu || contains(device.name, "llvmpipe");
    const bool is_index =
        !wanted.empty() && wanted.size() < 3 && wanted.find_first_not_of("0123456789") == std::string::npos;
    if (is_index) return wanted == join({index});
    return contains(lower_case(join({device.name, "\n", device.platform_name, "\n", device.version})),
                    wanted);
}

/// Lower is better: a usable device, then by type, then one with memory of its own.
inline int rank_of(const device_info& device) {
    constexpr int unusable_penalty = 100;
    constexpr int type_weight = 2;
    return (device.unusable.empty() ? 0 : unusable_penalty) + type_weight * static_cast<int>(device.type) +
           (device.limits.shares_host_memory ? 1 : 0);
}

inline const device_info& choose_device(const std::vector<device_info>& devices, std::string_view request,
                                        call_site where) {
    if (devices.empty())
        throw device_error{
            "a queue",
            where,
            {"found no OpenCL device. Install your GPU vendor's OpenCL driver, or PoCL to run on the "
             "CPU (Debian and Ubuntu: pocl-opencl-icd; elsewhere: pocl)"}};
    const std::string wanted = lower_case(request);
    const device_info* best = nullptr;
    std::string listing;
    for (std::size_t i = 0; i < devices.size(); ++i) {
        const device_info& device = devices[i];
        if (matches_request(device, i, wanted) && (best == nullptr || rank_of(device) < rank_of(*best)))
            best = &device;
        listing += join({"\n  ", i, ": ", device.name, " (", device.platform_name, ")",
                         device.unusable.empty() ? "" : ": ", device.unusable});
    }
    if (best == nullptr)
        throw device_error{
            "a queue",
            where,
            {"found no device that matches '", request,
             "'. CLSAFE_DEVICE takes cpu, gpu, an index or part of a name. The devices are:", listing}};
    return *best;
}

}  // namespace clsafe::detail
