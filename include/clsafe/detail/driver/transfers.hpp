// Moves a span of a buffer to or from the host, at once or in the background. The caller has checked its
// length.
#pragma once

#include "memory_command.hpp"

namespace clsafe::detail {

/// Enqueues a part of a span's transfer.
inline auto span_transfer(const memory_span& m, bool to_device) {
    return [&m, to_device](std::size_t at, std::size_t size, void* host, cl_bool blocking, cl_event* event) {
        return to_device ? clEnqueueWriteBuffer(m.queue->native(), m.memory->native(), blocking,
                                                m.offset + at, size, host, 0, nullptr, event)
                         : clEnqueueReadBuffer(m.queue->native(), m.memory->native(), blocking, m.offset + at,
                                               size, host, 0, nullptr, event);
    };
}

inline memory_span part_of(const memory_span& m, std::size_t offset, std::size_t bytes) {
    return {m.queue, m.memory, m.offset + offset, bytes};
}

inline constexpr std::size_t copy_step = std::size_t{32} << 20;

inline void copy_apart(const memory_span& to, const memory_span& from, call_site where) {
    memory_command c{to, "a copy", true, where};
    c.make_room();
    c.submit(to.memory != from.memory, [&] {
        const cl_int status = use(*to.queue, *from.memory);
        return status != CL_SUCCESS
                   ? status
                   : clEnqueueCopyBuffer(to.queue->native(), from.memory->native(), to.memory->native(),
                                         from.offset, to.offset, to.bytes, 0, nullptr, nullptr);
    });
}

/// The bytes that a copy of `m` may set aside on its device.
inline std::size_t spare_bytes(const memory_span& m) {
    return static_cast<std::size_t>(std::min<std::uint64_t>(
        {m.bytes, copy_step, allocator::limit(*m.queue), m.queue->device().limits.global_memory / 64}));
}

inline memory_span spare_for(const memory_span& m, const char* what, call_site where) {
    return new_span(m.queue, what, spare_bytes(m), 1, where);
}

/// Memory whose flags keep the host out is reached through a spare buffer.
inline void transfer_now(const memory_span& m, void* host, bool to_device, call_site where) {
    if (m.bytes == 0) return;
    const char* const what = to_device ? "a write" : "a read";
    if (m.memory->allows_host(to_device))
        return memory_command{m, what, to_device, where}.transfer(true, host, m.bytes, 1,
                                                                  span_transfer(m, to_device));
    require_unmapped(*m.memory, what, where, to_device);
    const memory_span spare = spare_for(m, what, where);
    for (std::size_t done = 0, bytes = 0; done < m.bytes; done += bytes) {
        bytes = std::min(spare.bytes, m.bytes - done);
        if (!to_device) copy_apart(part_of(spare, 0, bytes), part_of(m, done, bytes), where);
        transfer_now(part_of(spare, 0, bytes), static_cast<char*>(host) + done, to_device, where);
        if (to_device) copy_apart(part_of(m, done, bytes), part_of(spare, 0, bytes), where);
    }
}

inline shared_event transfer_later(const memory_span& m, void* host, bool to_device,
                                   std::shared_ptr<void> owner, call_site where) {
    queue_state& q = *m.queue;
    memory_command c{m, to_device ? "a write" : "a read", to_device, where};
    require_host_access(*m.memory, to_device, c.description().what, where);
    c.make_room();
    const double start = q.observed() ? now() : 0;
    shared_event event;
    try {
        c.submit(true, [&] {
            cl_event raw = nullptr;
            cl_int status = q.request_faults();
            if (status == CL_SUCCESS) status = span_transfer(m, to_device)(0, m.bytes, host, CL_FALSE, &raw);
            if (raw != nullptr) event = q.context->own(raw);
            return status;
        });
        q.check(clFlush(q.native()), "a flush", where);
    } catch (const device_error&) {
        // After any other failure the queue is idle.
        if (event && q.context->health->lost) keep_forever(std::move(owner));
        throw;
    }
    q.watch({event, c.description(), start, std::move(owner), m.bytes});
    return event;
}

}  // namespace clsafe::detail
