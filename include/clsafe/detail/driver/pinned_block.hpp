// Page-locked host memory, which the bus reads and writes at its full rate.
//
// OpenCL has no call for it. Drivers pin a buffer that is made with CL_MEM_ALLOC_HOST_PTR, so a block is such
// a buffer, mapped for as long as it lives.
#pragma once

#include "queue_state.hpp"

namespace clsafe::detail {

class pinned_block {
public:
    pinned_block(queue_state& queue, std::size_t bytes, call_site where) : health_{queue.context->health} {
        cl_int status = find_queue(*queue.context);
        if (status == CL_SUCCESS)
            memory_ = queue.context->own(clCreateBuffer(queue.context->native.get(),
                                                        CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes,
                                                        nullptr, &status));
        if (status == CL_SUCCESS)
            data_ = clEnqueueMapBuffer(queue_->native.get(), memory_.get(), CL_TRUE,
                                       CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, &status);
        if (status == CL_SUCCESS) return;
        queue.confirm_alive(status, "pinned host memory", where, now());
        throw limit_error{
            "pinned host memory",
            where,
            {"of ", bytes_text(bytes), " was refused with ", status_text(status), "; use a std::vector"}};
    }

    pinned_block(const pinned_block&) = delete;
    pinned_block& operator=(const pinned_block&) = delete;
    ~pinned_block() {
        if (health_->lost || driver_has_left_thread()) return;
        clEnqueueUnmapMemObject(queue_->native.get(), memory_.get(), data_, 0, nullptr, nullptr);
        clFinish(queue_->native.get());
    }

    char* data() const { return static_cast<char*>(data_); }

private:
    /// Pinning and unpinning wait, so they have a queue on which no other work is queued.
    cl_int find_queue(context_state& context) {
        const std::lock_guard lock{context.mutex};
        cl_int status = CL_SUCCESS;
        queue_ = context.pinning_queue.lock();
        if (queue_) return status;
        queue_ = context.own_queue(create_queue(context.native.get(), context.device.id, false, status));
        if (status == CL_SUCCESS) context.pinning_queue = queue_;
        return status;
    }

    std::shared_ptr<device_health> health_;
    std::shared_ptr<driver_queue> queue_;
    handle<cl_mem> memory_;
    void* data_ = nullptr;
};

}  // namespace clsafe::detail
