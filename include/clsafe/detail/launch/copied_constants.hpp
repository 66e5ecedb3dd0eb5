// Gives a variant its buffer with copies of the program's own constants, see emit/constant_copies.hpp.
#pragma once

#include "../driver/queue_state.hpp"
#include "../emit/variant.hpp"

namespace clsafe::detail {

/// Fills the buffer and sets it as the variant's last argument. That runs on a queue of its own, so it waits
/// for none of the user's commands.
inline handle<cl_mem> copy_constants(queue_state& queue, cl_program program, cl_kernel variant,
                                     std::uint64_t bytes, const std::string& subject, call_site where) {
    const context_state& context = *queue.context;
    const auto size = static_cast<std::size_t>(bytes);
    cl_int status = CL_SUCCESS;
    handle<cl_mem> copies =
        context.own(clCreateBuffer(context.native.get(), CL_MEM_READ_WRITE, size, nullptr, &status));
    require(status, subject, where);
    const handle<cl_kernel> filler = context.own(clCreateKernel(program, constant_copy_kernel, &status));
    require(status, subject, where);
    const handle<cl_command_queue> aside =
        context.own(create_queue(context.native.get(), queue.device().id, false, status));
    require(status, subject, where);

    cl_mem native = copies.get();
    require(clSetKernelArg(filler.get(), 0, sizeof(cl_mem), &native), subject, where);
    status =
        clEnqueueNDRangeKernel(aside.get(), filler.get(), 1, nullptr, &size, nullptr, 0, nullptr, nullptr);
    require(status, subject, where);
    // A blocking read ends after the kernel even where `clFinish` returns early.
    char first_byte = 0;
    status = clEnqueueReadBuffer(aside.get(), native, CL_TRUE, 0, 1, &first_byte, 0, nullptr, nullptr);
    require(status, subject, where);

    const auto count = query<cl_uint>(where, clGetKernelInfo, variant, cl_kernel_info{CL_KERNEL_NUM_ARGS});
    require(clSetKernelArg(variant, count - 1, sizeof(cl_mem), &native), subject, where);
    return copies;
}

}  // namespace clsafe::detail
