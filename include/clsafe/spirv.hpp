// Programs from SPIR-V. This header needs the headers and the loader of OpenCL 2.1.
//
// The core calls only OpenCL 1.2, so this header creates the program itself and hands it to the core to
// build.
#pragma once
#include "detail/hide_macros.hpp"

#include "program.hpp"

#ifndef CL_VERSION_2_1
#error "clsafe: spirv.hpp needs CL_TARGET_OPENCL_VERSION 210 or more"
#endif

namespace clsafe {

inline bool has_spirv(const queue& queue) {
    char versions[1024] = {};
    // A driver older than 2.1 may have the extension, but not the call.
    if (queue.device().version() < "OpenCL 2.1") return false;
    const cl_int status =
        clGetDeviceInfo(queue.native_device(), CL_DEVICE_IL_VERSION, sizeof versions - 1, versions, nullptr);
    return status == CL_SUCCESS && detail::contains(versions, "SPIR-V");
}

/// Builds a program from a SPIR-V module. Its kernels are sealed.
inline program from_spirv(const queue& queue, std::span<const unsigned char> module, const char* options = "",
                          call_site where = call_site::here()) {
    if (!has_spirv(queue))
        throw limit_error{
            "a SPIR-V program", where, {"cannot be built: ", queue.device().name(), " does not take SPIR-V"}};
    // Some drivers abort on what is not a module at all.
    const std::string_view bytes{reinterpret_cast<const char*>(module.data()), module.size()};
    constexpr std::size_t word_bytes = 4;
    constexpr std::size_t header_bytes = 5 * word_bytes;
    // The magic number may be in either byte order.
    const bool has_magic_number =
        bytes.starts_with("\x03\x02\x23\x07") || bytes.starts_with("\x07\x23\x02\x03");
    if (bytes.size() < header_bytes || bytes.size() % word_bytes != 0 || !has_magic_number)
        throw build_error{"a SPIR-V program", where, {"of ", bytes.size(), " bytes is not a SPIR-V module"}};
    queue.flush(where);  // It throws if the device is lost.
    cl_int status = CL_SUCCESS;
    cl_program native = clCreateProgramWithIL(queue.native_context(), module.data(), module.size(), &status);
    if (status != CL_SUCCESS)
        throw build_error{
            "a SPIR-V program", where, {"is not a module that the driver accepts (error ", status, ")"}};
    return {queue, detail::core::build_native(*state_of(queue), native, options, where)};
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
