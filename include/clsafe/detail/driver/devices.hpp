// Finding devices, reading their limits, and choosing one.
#pragma once

#include <algorithm>
#include <mutex>

#include "calls.hpp"

namespace clsafe::detail {

/// PoCL's major version, or 0 for another driver.
inline long pocl_version(const device_info& d) {
    return d.driver == known_driver::pocl ? std::strtol(d.driver_version.c_str(), nullptr, 10) : 0;
}

inline device_limits read_limits(const device_info& d, call_site where) {
    const auto number = [&]<class Value>(Value, cl_device_info key) {
        return query<Value>(where, clGetDeviceInfo, d.id, key);
    };
    device_limits l;
    l.compute_units = std::max<cl_uint>(number(cl_uint{}, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    l.group = std::max<std::size_t>(number(std::size_t{}, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1);
    const auto items =
        query_list<std::size_t>(where, clGetDeviceInfo, d.id, cl_device_info{CL_DEVICE_MAX_WORK_ITEM_SIZES});
    for (std::size_t i = 0; i < 3 && i < items.size(); ++i) l.items[i] = std::max<std::size_t>(items[i], 1);
    l.global_memory = number(cl_ulong{}, CL_DEVICE_GLOBAL_MEM_SIZE);
    l.allocation = number(cl_ulong{}, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    l.local_memory = number(cl_ulong{}, CL_DEVICE_LOCAL_MEM_SIZE);
    l.constant_memory = number(cl_ulong{}, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    l.constant_arguments = number(cl_uint{}, CL_DEVICE_MAX_CONSTANT_ARGS);
    l.alignment = std::max<cl_uint>(number(cl_uint{}, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);
    l.address_bits = number(cl_uint{}, CL_DEVICE_ADDRESS_BITS);
    // OpenCL 2.0 deprecates this query, so a driver need not know it.
    cl_bool unified = d.type == device_type::gpu ? CL_FALSE : CL_TRUE;
    clGetDeviceInfo(d.id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, nullptr);
    l.shares_host_memory = unified != 0;
    l.has_double = contains(d.extensions, "_fp64");
    if (number(cl_bool{}, CL_DEVICE_IMAGE_SUPPORT) != 0) {
        const auto size = [&](cl_device_info key) { return number(std::size_t{}, key); };
        l.image2d = {size(CL_DEVICE_IMAGE2D_MAX_WIDTH), size(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 1};
        l.image3d = {size(CL_DEVICE_IMAGE3D_MAX_WIDTH), size(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                     size(CL_DEVICE_IMAGE3D_MAX_DEPTH)};
    }
    constexpr cl_device_info nvidia_kernel_timeout = 0x4005;
    if (contains(d.extensions, "cl_nv_device_attribute_query"))
        l.watchdog = number(cl_bool{}, nvidia_kernel_timeout) != 0 ? watchdog::present : watchdog::absent;
    return l;
}

inline device_info describe_device(cl_device_id id, call_site where) {
    const auto text = [&](cl_device_info key) { return query_text(where, clGetDeviceInfo, id, key); };
    device_info d;
    d.id = id;
    d.platform = query<cl_platform_id>(where, clGetDeviceInfo, id, cl_device_info{CL_DEVICE_PLATFORM});
    d.platform_name = query_text(where, clGetPlatformInfo, d.platform, cl_platform_info{CL_PLATFORM_NAME});
    d.driver = d.platform_name == "Portable Computing Language" ? known_driver::pocl
               : d.platform_name == "NVIDIA CUDA"               ? known_driver::nvidia
               : d.platform_name == "Oclgrind"                  ? known_driver::oclgrind
               : d.platform_name == "rusticl"                   ? known_driver::rusticl
               : d.platform_name == "Clover"                    ? known_driver::clover
                                                                : known_driver::other;
    d.name = text(CL_DEVICE_NAME);
    d.version = text(CL_DEVICE_VERSION);
    d.driver_version = text(CL_DRIVER_VERSION);
    d.extensions = text(CL_DEVICE_EXTENSIONS);
    const auto type = query<cl_device_type>(where, clGetDeviceInfo, id, cl_device_info{CL_DEVICE_TYPE});
    const std::string name = lower_case(d.name);
    d.type = (type & CL_DEVICE_TYPE_GPU) != 0   ? device_type::gpu
             : (type & CL_DEVICE_TYPE_CPU) != 0 ? device_type::cpu
                                                : device_type::accelerator;
    for (const char* mark : {"oclgrind", "llvmpipe", "simulat", "emulat", "basic render"})
        if (contains(name, mark)) d.type = device_type::simulator;
    if (d.version.starts_with("OpenCL 1.0") || d.version.starts_with("OpenCL 1.1"))
        d.unusable = join({"its driver has ", d.version, ", and OpenCL 1.2 is needed"});
    else if (query<cl_bool>(where, clGetDeviceInfo, id, cl_device_info{CL_DEVICE_AVAILABLE}) == 0)
        d.unusable = "its driver reports it as not available";
    d.limits = read_limits(d, where);
    cl_device_id parent = nullptr;
    clGetDeviceInfo(id, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent,
                    nullptr);  // OpenCL 1.1 has no such query.
    if (parent != nullptr && clRetainDevice(id) == CL_SUCCESS)
        d.reference = {id, [](cl_device_id held) { clReleaseDevice(held); }};
    return d;
}

/// One broken driver must not hide the others' devices, nor change their indices.
inline device_info describe_even_if_broken(cl_device_id id, call_site where) {
    try {
        return describe_device(id, where);
    } catch (const device_error&) {
        device_info d;
        d.id = id;
        d.name = "an unknown device", d.platform_name = "an unknown platform";
        d.unusable = "its driver fails to describe it";
        return d;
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

inline const device_info& choose_device(const std::vector<device_info>& devices, std::string_view request,
                                        call_site where) {
    if (devices.empty())
        throw device_error{
            "a queue",
            where,
            {"found no OpenCL device. Install your GPU vendor's OpenCL driver, or PoCL to run on the "
             "CPU (Debian and Ubuntu: pocl-opencl-icd; elsewhere: pocl)"}};
    const std::string wanted = lower_case(request);
    const bool by_index =
        !wanted.empty() && wanted.size() < 3 && wanted.find_first_not_of("0123456789") == std::string::npos;
    const auto rank = [](const device_info& d) {
        return (d.unusable.empty() ? 0 : 100) + 2 * static_cast<int>(d.type) +
               (d.limits.shares_host_memory ? 1 : 0);
    };
    const device_info* best = nullptr;
    std::string listing;
    for (std::size_t i = 0; i < devices.size(); ++i) {
        const device_info& d = devices[i];
        const bool matches =
            wanted == "gpu"   ? d.type == device_type::gpu
            : wanted == "cpu" ? d.type == device_type::cpu || contains(d.name, "llvmpipe")
            : by_index        ? wanted == join({i})
                       : contains(lower_case(join({d.name, "\n", d.platform_name, "\n", d.version})), wanted);
        if (matches && (best == nullptr || rank(d) < rank(*best))) best = &d;
        listing += join({"\n  ", i, ": ", d.name, " (", d.platform_name, ")", d.unusable.empty() ? "" : ": ",
                         d.unusable});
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
