// Platforms, devices and contexts: what the program is told about the hardware.
#include <algorithm>
#include <sstream>

#include "entry.hpp"

namespace strict::detail {
namespace {

// Loaders read a dispatch table from the start of any handle.
struct {
    const cl_icd_dispatch* dispatch = nullptr;
} empty_platform_object;
const auto empty_platform = reinterpret_cast<cl_platform_id>(&empty_platform_object);

cl_int platform_ids(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
    const settings now = current();
    if (now.no_platforms) {
        if (count) *count = 0;
        return CL_PLATFORM_NOT_FOUND_KHR;
    }
    if (!now.empty_first_platform) return next.clGetPlatformIDs(capacity, platforms, count);
    if (platforms ? capacity == 0 : !count) return CL_INVALID_VALUE;
    cl_uint real = 0;
    const bool room = platforms && capacity > 1;
    next.clGetPlatformIDs(room ? capacity - 1 : 0, room ? platforms + 1 : nullptr, &real);
    if (platforms) platforms[0] = empty_platform;
    if (count) *count = real + 1;
    return CL_SUCCESS;
}

cl_int platform_info(cl_platform_id platform, cl_platform_info name, size_t capacity, void* value,
                     size_t* size) {
    const reply out{capacity, value, size};
    if (const char* const wanted = current().platform_name;
        wanted && name == CL_PLATFORM_NAME && platform != empty_platform)
        return out.text(wanted);
    if (platform != empty_platform) return next.clGetPlatformInfo(platform, name, capacity, value, size);
    switch (name) {
        case CL_PLATFORM_PROFILE:
            return out.text("FULL_PROFILE");
        case CL_PLATFORM_VERSION:
            return out.text("OpenCL 1.2 strict");
        case CL_PLATFORM_NAME:
            return out.text("Empty Platform");
        case CL_PLATFORM_VENDOR:
            return out.text("strict");
        case CL_PLATFORM_EXTENSIONS:
            return out.text("cl_khr_icd");
        case CL_PLATFORM_ICD_SUFFIX_KHR:
            return out.text("STRICT");
        default:
            return CL_INVALID_VALUE;
    }
}

cl_int unload_compiler(cl_platform_id platform) {
    return platform == empty_platform ? CL_SUCCESS : next.clUnloadPlatformCompiler(platform);
}

void* CL_API_CALL extension_function(cl_platform_id platform, const char* name) {
    return platform == empty_platform ? nullptr
                                      : next.clGetExtensionFunctionAddressForPlatform(platform, name);
}

/// The type to ask the driver for, or nothing if no device may answer to `wanted`.
std::optional<cl_device_type> real_type(cl_device_type wanted) {
    const settings now = current();
    if (!(now.discrete || now.integrated) || wanted == CL_DEVICE_TYPE_DEFAULT) return wanted;
    if (wanted & CL_DEVICE_TYPE_GPU) return CL_DEVICE_TYPE_ALL;
    return std::nullopt;
}

cl_int device_ids(cl_platform_id platform, cl_device_type wanted, cl_uint capacity, cl_device_id* devices,
                  cl_uint* count) {
    const auto type = real_type(wanted);
    if (type && platform != empty_platform)
        return next.clGetDeviceIDs(platform, *type, capacity, devices, count);
    if (count) *count = 0;
    return CL_DEVICE_NOT_FOUND;
}

bool names_double(const std::string& name) { return name.ends_with("_fp64"); }

std::optional<cl_int> without_double(cl_device_id device, cl_device_info name, const reply& out) {
    switch (name) {
        case CL_DEVICE_DOUBLE_FP_CONFIG:
            return out.with<cl_device_fp_config>(0);
        case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
        case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE:
            return out.with<cl_uint>(0);
        case CL_DEVICE_EXTENSIONS: {
            const auto all = ask_list<char>(next.clGetDeviceInfo, device, name);
            std::istringstream words{all.empty() ? "" : all.data()};
            std::string kept;
            for (std::string word; words >> word;) {
                if (!names_double(word)) kept += (kept.empty() ? "" : " ") + word;
            }
            return out.text(kept);
        }
        case CL_DEVICE_EXTENSIONS_WITH_VERSION:
        case CL_DEVICE_OPENCL_C_FEATURES: {
            auto items = ask_list<cl_name_version>(next.clGetDeviceInfo, device, name);
            std::erase_if(items, [](const cl_name_version& item) { return names_double(item.name); });
            return out.bytes(items.data(), items.size() * sizeof(cl_name_version));
        }
        default:
            return std::nullopt;
    }
}

template <class T>
std::optional<cl_int> if_limited(size_t limit, const reply& out) {
    if (limit == 0) return std::nullopt;
    return out.with(static_cast<T>(limit));
}

/// Answers a query that the limits change.
std::optional<cl_int> limited_info(cl_device_id device, cl_device_info name, const reply& out) {
    const settings now = current();
    switch (name) {
        case CL_DEVICE_GLOBAL_MEM_SIZE:
            return if_limited<cl_ulong>(now.global_memory, out);
        case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
            return if_limited<cl_ulong>(now.max_allocation, out);
        case CL_DEVICE_LOCAL_MEM_SIZE:
            return if_limited<cl_ulong>(now.local_memory, out);
        case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
            return if_limited<cl_ulong>(now.constant_memory, out);
        case CL_DEVICE_MAX_CONSTANT_ARGS:
            return if_limited<cl_uint>(now.constant_arguments, out);
        case CL_DEVICE_MAX_WORK_GROUP_SIZE:
            return if_limited<size_t>(now.device_group, out);
        case CL_DEVICE_MAX_WORK_ITEM_SIZES: {
            auto sizes = ask_list<size_t>(next.clGetDeviceInfo, device, name);
            if (sizes.size() < 3) return std::nullopt;
            for (size_t i = 0; i < 3; ++i) {
                if (now.item_limits[i] != 0) sizes[i] = now.item_limits[i];
            }
            return out.bytes(sizes.data(), sizes.size() * sizeof(size_t));
        }
        case CL_DEVICE_IMAGE2D_MAX_WIDTH:
        case CL_DEVICE_IMAGE2D_MAX_HEIGHT:
        case CL_DEVICE_IMAGE3D_MAX_WIDTH:
        case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
        case CL_DEVICE_IMAGE3D_MAX_DEPTH:
            return now.no_images ? out.with<size_t>(0) : if_limited<size_t>(now.image_extent, out);
        case CL_DEVICE_IMAGE_SUPPORT:
            if (now.no_images) return out.with<cl_bool>(CL_FALSE);
            return std::nullopt;
        case CL_DEVICE_VERSION:
            if (now.device_version) return out.text(now.device_version);
            return std::nullopt;
        case CL_DEVICE_NAME:
            if (now.device_name) return out.text(now.device_name);
            return std::nullopt;
        case CL_DEVICE_PROFILE:
            if (now.embedded) return out.text("EMBEDDED_PROFILE");
            return std::nullopt;
        case CL_DEVICE_ADDRESS_BITS:
            return if_limited<cl_uint>(now.address_bits, out);
        case CL_DEVICE_MAX_PARAMETER_SIZE:
            return if_limited<size_t>(now.parameter_bytes, out);
        case CL_DEVICE_TYPE:
            if (now.discrete || now.integrated) return out.with<cl_device_type>(CL_DEVICE_TYPE_GPU);
            return std::nullopt;
        case CL_DEVICE_HOST_UNIFIED_MEMORY:
            if (now.discrete) return out.with<cl_bool>(CL_FALSE);
            return std::nullopt;
        default:
            return now.no_double ? without_double(device, name, out) : std::nullopt;
    }
}

cl_int device_info(cl_device_id device, cl_device_info name, size_t capacity, void* value, size_t* size) {
    if (!device) return CL_INVALID_DEVICE;
    if (const auto status = limited_info(device, name, {capacity, value, size})) return *status;
    return next.clGetDeviceInfo(device, name, capacity, value, size);
}

bool names_empty_platform(const cl_context_properties* list) {
    for (; list && list[0] != 0; list += 2) {
        if (list[0] == CL_CONTEXT_PLATFORM)
            return reinterpret_cast<cl_platform_id>(list[1]) == empty_platform;
    }
    return false;
}

using notify_function = decltype(context::notify);

cl_context adopt_context(cl_context handle, notify_function notify, void* data) {
    if (!handle) return nullptr;
    const auto record = std::make_shared<context>();
    record->notify = notify;
    record->notify_data = data;
    const auto devices = ask_list<cl_device_id>(next.clGetContextInfo, handle, CL_CONTEXT_DEVICES);
    if (!devices.empty()) record->device = devices.front();
    adopt(handle, record, nullptr);
    return handle;
}

cl_context create_context(const cl_context_properties* list, cl_uint count, const cl_device_id* devices,
                          notify_function notify, void* data, cl_int* status) {
    if (names_empty_platform(list)) return fail(status, CL_INVALID_DEVICE);
    return adopt_context(next.clCreateContext(list, count, devices, notify, data, status), notify, data);
}

cl_context create_context_from_type(const cl_context_properties* list, cl_device_type wanted,
                                    notify_function notify, void* data, cl_int* status) {
    if (current().no_platforms) return fail(status, CL_INVALID_PLATFORM);
    const auto type = real_type(wanted);
    if (!type || names_empty_platform(list)) return fail(status, CL_DEVICE_NOT_FOUND);
    return adopt_context(next.clCreateContextFromType(list, *type, notify, data, status), notify, data);
}

}  // namespace

void hook_devices(cl_icd_dispatch& table) {
    empty_platform_object.dispatch = &table;
    table.clGetExtensionFunctionAddressForPlatform = extension_function;
    STRICT_HOOK(clGetPlatformIDs, still_works, platform_ids);
    STRICT_HOOK(clGetPlatformInfo, still_works, platform_info);
    STRICT_HOOK(clUnloadPlatformCompiler, still_works, unload_compiler);
    STRICT_HOOK(clGetDeviceIDs, still_works, device_ids);
    STRICT_HOOK(clGetDeviceInfo, still_works, device_info);
    STRICT_PASS(clCreateSubDevices, still_works);
    STRICT_HOOK(clCreateContext, still_works, create_context);
    STRICT_HOOK(clCreateContextFromType, still_works, create_context_from_type);
    STRICT_PASS(clGetContextInfo, still_works);
}

}  // namespace strict::detail
