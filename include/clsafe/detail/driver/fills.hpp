// Enqueues fills, in the forms that every driver gets right and runs fast.
//
// `enqueue_fill` repeats the value into a wider pattern, which drivers fill faster, and cuts a long fill into
// windows. These functions return the driver's status, and leave locking and ordering to the caller.
#pragma once

#include "queue_state.hpp"

namespace clsafe::detail {

/// NVIDIA's fill counts bytes in 32 bits: a far offset strays and a huge size never ends. So a fill goes a
/// window at a time, and on a GPU a far window is a buffer of its own.
inline constexpr std::size_t fill_window = std::size_t{1} << 30;

/// The size of OpenCL's widest type, which is the longest pattern that `clEnqueueFillBuffer` takes.
inline constexpr std::size_t widest_fill_pattern = 128;

/// Calls `enqueue(event)`, with an event only where a fill needs one to work.
template <class Enqueue>
cl_int with_fill_event(const queue_state& queue, Enqueue enqueue) {
    cl_event event = nullptr;
    const cl_int status = enqueue(queue.device().quirks.fill_needs_event ? &event : nullptr);
    if (event != nullptr) release(event);
    return status;
}

inline cl_int fill_in_window(const queue_state& queue, cl_mem memory, const void* pattern, std::size_t width,
                             std::size_t offset, std::size_t bytes) {
    handle<cl_mem> window;
    if (offset >= fill_window && queue.device().type == device_type::gpu) {
        // Adopted memory may be a sub-buffer itself.
        cl_mem whole = nullptr;
        cl_buffer_region region{0, offset % fill_window + bytes};
        cl_int status =
            clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, nullptr);
        if (status == CL_SUCCESS)
            status = clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof region.origin, &region.origin, nullptr);
        region.origin += offset - offset % fill_window;
        if (status == CL_SUCCESS)
            window = queue.context->own(
                clCreateSubBuffer(whole ? whole : memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
        if (status != CL_SUCCESS) return status;
        memory = window.get();
        offset %= fill_window;
    }
    return with_fill_event(queue, [&](cl_event* event) {
        return clEnqueueFillBuffer(queue.native(), memory, pattern, width, offset, bytes, 0, nullptr, event);
    });
}

/// Fills with a pattern whose size is a power of two, up to 128, that divides `offset` and `bytes`.
inline cl_int enqueue_fill(const queue_state& queue, cl_mem memory, const void* value, std::size_t size,
                           std::size_t offset, std::size_t bytes) {
    // Drivers fill a pattern at a time: GPUs have a fast path for words, and CPUs gain up to the widest.
    unsigned char pattern[widest_fill_pattern];
    std::size_t width = queue.device().type == device_type::gpu ? std::max<std::size_t>(size, sizeof(cl_uint))
                                                                : sizeof pattern;
    while (offset % width != 0 && width > size) width /= 2;
    for (std::size_t i = 0; i < width; ++i) pattern[i] = static_cast<const unsigned char*>(value)[i % size];
    cl_int status = CL_SUCCESS;
    while (bytes > 0 && status == CL_SUCCESS) {
        if (bytes < width) width = size;
        const std::size_t part = std::min(bytes - bytes % width, fill_window - offset % fill_window);
        status = fill_in_window(queue, memory, pattern, width, offset, part);
        offset += part;
        bytes -= part;
    }
    return status;
}

/// Sets the first `bytes` of a buffer to zero.
inline cl_int enqueue_zeros(const queue_state& queue, cl_mem memory, std::size_t bytes) {
    return enqueue_fill(queue, memory, "", 1, 0, bytes);
}

inline cl_int zero_pixels(const queue_state& queue, cl_mem image, const extent& size) {
    const cl_uint zeros[4] = {};
    return with_fill_event(queue, [&](cl_event* event) {
        return clEnqueueFillImage(queue.native(), image, zeros, extent{}.data(), size.data(), 0, nullptr,
                                  event);
    });
}

}  // namespace clsafe::detail
