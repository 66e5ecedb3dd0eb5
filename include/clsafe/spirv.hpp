// Programs from SPIR-V. This header needs the headers and the loader of OpenCL 2.1.
#pragma once
#include "detail/hide_macros.hpp"

#include "program.hpp"

#ifndef CL_VERSION_2_1
#error "clsafe: spirv.hpp needs CL_TARGET_OPENCL_VERSION 210 or more"
#endif

namespace clsafe {

inline bool has_spirv(const queue& q) {
    char versions[1024] = {};
    // A driver older than 2.1 may have the extension, but not the call.
    return q.device().version() >= "OpenCL 2.1" &&
           clGetDeviceInfo(q.native_device(), CL_DEVICE_IL_VERSION, sizeof versions - 1, versions, nullptr) ==
               CL_SUCCESS &&
           detail::contains(versions, "SPIR-V");
}

/// Its kernels are sealed.
inline program from_spirv(const queue& q, std::span<const unsigned char> module, const char* options = "",
                          call_site where = call_site::here()) {
    if (!has_spirv(q))
        throw limit_error{
            "a SPIR-V program", where, {"cannot be built: ", q.device().name(), " does not take SPIR-V"}};
    // Some drivers abort on what is not a module at all.
    const std::string_view bytes{reinterpret_cast<const char*>(module.data()), module.size()};
    if (bytes.size() < 20 || bytes.size() % 4 != 0 ||
        !(bytes.starts_with("\x03\x02\x23\x07") || bytes.starts_with("\x07\x23\x02\x03")))
        throw build_error{"a SPIR-V program", where, {"of ", bytes.size(), " bytes is not a SPIR-V module"}};
    q.flush(where);  // It throws if the device is lost.
    cl_int status = CL_SUCCESS;
    cl_program native = clCreateProgramWithIL(q.native_context(), module.data(), module.size(), &status);
    if (status != CL_SUCCESS)
        throw build_error{
            "a SPIR-V program", where, {"is not a module that the driver accepts (error ", status, ")"}};
    return {q, detail::core::build_native(*state_of(q), native, options, where)};
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
