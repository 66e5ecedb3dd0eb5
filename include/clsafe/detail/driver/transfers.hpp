// Moves a span of a buffer to or from the host, at once or in the background. The caller has checked its
// length.
#pragma once

#include "memory_command.hpp"

namespace clsafe::detail {

/// Returns a function that enqueues a part of the transfer of `view`. It refers to `view`.
inline auto span_transfer(const memory_span& view, bool to_device) {
    return
        [&view, to_device](std::size_t at, std::size_t size, void* host, cl_bool blocking, cl_event* event) {
            if (to_device)
                return clEnqueueWriteBuffer(view.queue->native(), view.memory->native(), blocking,
                                            view.offset + at, size, host, 0, nullptr, event);
            return clEnqueueReadBuffer(view.queue->native(), view.memory->native(), blocking,
                                       view.offset + at, size, host, 0, nullptr, event);
        };
}

inline memory_span part_of(const memory_span& view, std::size_t offset, std::size_t bytes) {
    return {view.queue, view.memory, view.offset + offset, bytes};
}

inline constexpr std::size_t copy_step = std::size_t{32} << 20;

/// Copies between two views of one context that do not overlap.
inline void copy_apart(const memory_span& to, const memory_span& from, call_site where) {
    memory_command command{to, "a copy", true, where};
    command.make_room();
    command.submit(to.memory != from.memory, [&] {
        const cl_int status = use(*to.queue, *from.memory);
        if (status != CL_SUCCESS) return status;
        return clEnqueueCopyBuffer(to.queue->native(), from.memory->native(), to.memory->native(),
                                   from.offset, to.offset, to.bytes, 0, nullptr, nullptr);
    });
}

/// The bytes that a copy of `view` may set aside on its device.
inline std::size_t spare_bytes(const memory_span& view) {
    return static_cast<std::size_t>(
        std::min<std::uint64_t>({view.bytes, copy_step, allocator::limit(*view.queue),
                                 view.queue->device().limits.global_memory / 64}));
}

inline memory_span spare_for(const memory_span& view, const char* what, call_site where) {
    return new_span(view.queue, what, spare_bytes(view), 1, where);
}

/// Returns when the host memory is no longer needed. Memory whose flags forbid access by the host is reached
/// through a spare buffer.
inline void transfer_now(const memory_span& view, void* host, bool to_device, call_site where) {
    if (view.bytes == 0) return;
    const char* const what = to_device ? "a write" : "a read";
    if (view.memory->allows_host(to_device)) {
        memory_command command{view, what, to_device, where};
        command.transfer(true, host, view.bytes, 1, span_transfer(view, to_device));
        return;
    }
    require_unmapped(*view.memory, what, where, to_device);
    const memory_span spare = spare_for(view, what, where);
    for (std::size_t done = 0; done < view.bytes;) {
        const std::size_t bytes = std::min(spare.bytes, view.bytes - done);
        if (!to_device) copy_apart(part_of(spare, 0, bytes), part_of(view, done, bytes), where);
        transfer_now(part_of(spare, 0, bytes), static_cast<char*>(host) + done, to_device, where);
        if (to_device) copy_apart(part_of(view, done, bytes), part_of(spare, 0, bytes), where);
        done += bytes;
    }
}

inline shared_event transfer_later(const memory_span& view, void* host, bool to_device,
                                   std::shared_ptr<void> owner, call_site where) {
    queue_state& queue = *view.queue;
    memory_command command{view, to_device ? "a write" : "a read", to_device, where};
    require_host_access(*view.memory, to_device, command.description().what, where);
    command.make_room();
    const double start = queue.observed() ? now() : 0;
    shared_event event;
    try {
        command.submit(true, [&] {
            cl_event raw = nullptr;
            cl_int status = queue.request_faults();
            if (status == CL_SUCCESS)
                status = span_transfer(view, to_device)(0, view.bytes, host, CL_FALSE, &raw);
            if (raw != nullptr) event = queue.context->own(raw);
            return status;
        });
        queue.check(clFlush(queue.native()), "a flush", where);
    } catch (const device_error&) {
        // After any other failure the queue is idle.
        if (event && queue.context->health->lost) keep_forever(std::move(owner));
        throw;
    }
    queue.watch({event, command.description(), start, std::move(owner), view.bytes});
    return event;
}

}  // namespace clsafe::detail
