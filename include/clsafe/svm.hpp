// Buffers in shared virtual memory. This header needs the headers and the loader of OpenCL 2.0.
//
// The core calls only OpenCL 1.2, so this header gives it a function that allocates the shared memory. The
// core then makes an ordinary buffer over that memory.
#pragma once
#include "detail/hide_macros.hpp"

#include "buffer.hpp"

#ifndef CL_VERSION_2_0
#error "clsafe: svm.hpp needs CL_TARGET_OPENCL_VERSION 200 or more"
#endif

namespace clsafe {

inline bool has_svm(const queue& queue) {
    if (queue.device().version() < "OpenCL 2.0") return false;
    cl_device_svm_capabilities capabilities = 0;
    const cl_int status = clGetDeviceInfo(queue.native_device(), CL_DEVICE_SVM_CAPABILITIES,
                                          sizeof capabilities, &capabilities, nullptr);
    return status == CL_SUCCESS && (capabilities & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) != 0;
}

/// A zeroed buffer whose elements have the same addresses in a kernel as in `map()`, so they may point to
/// one another. A kernel may follow pointers only into buffers that it is passed.
template <class T>
buffer<T> shared_buffer(const queue& queue, count length, call_site where = call_site::here()) {
    if (!has_svm(queue))
        throw limit_error{"a shared buffer",
                          where,
                          {"cannot be made: ", queue.device().name(), " has no shared virtual memory"}};
    cl_context context = queue.native_context();
    const auto allocate = [context](std::size_t bytes) {
        return std::shared_ptr<void>{clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 0),
                                     [context](void* memory) {
                                         if (memory != nullptr) clSVMFree(context, memory);
                                     }};
    };
    return buffer<T>{detail::core::allocate_over(state_of(queue), length, sizeof(T), allocate, where)};
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
