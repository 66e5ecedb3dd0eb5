// Moving, copying and filling the elements of buffers and images. Lengths have been checked by the shell.
#pragma once

#include <bit>

#include "relay.hpp"

namespace clsafe::detail {

[[noreturn]] inline void refuse_mapped(const allocation& a, std::string_view what, call_site where) {
    throw error{
        what,
        where,
        {"uses the buffer made at ", a.where.text(), " while it is mapped; let the mapping end first"}};
}

/// While any part of a buffer is mapped, OpenCL allows only reading it, and only beside read-only mappings.
inline void require_unmapped(const allocation& a, std::string_view what, call_site where,
                             bool writes = true) {
    if (!a.is_mapped()) return;
    const std::lock_guard lock{a.context->mutex};
    for (const mapped_region& region : a.root().mapped)
        if ((writes || region.writable) && (!a.whole || region.overlaps(a.origin, a.bytes)))
            refuse_mapped(a, what, where);
}

inline void require_host_access(const allocation& a, bool to_write, std::string_view what, call_site where) {
    if (a.allows_host(to_write)) return;
    throw error{
        what,
        where,
        {"needs the host to ", to_write ? "write" : "read", " the memory adopted at ", a.where.text(),
         ", which was made with CL_MEM_HOST_",
         (a.flags & CL_MEM_HOST_NO_ACCESS) != 0 ? "NO_ACCESS"
         : to_write                             ? "READ_ONLY"
                                                : "WRITE_ONLY",
         "; make it without that flag", a.image_size[0] != 0 ? "" : ", or use write(host) or read()"}};
}

inline void require_context(const allocation& a, const queue_state& q, std::string_view what,
                            call_site where) {
    if (a.context != q.context)
        throw error{what,
                    where,
                    {"uses memory made at ", a.where.text(), " on ", a.context->device.name,
                     ", but its own queue is on another context or device; copy the data through the host"}};
}

inline bool is_pinned(context_state& c, const char* host) {
    const std::lock_guard lock{c.mutex};
    for (const auto& [start, bytes] : c.pinned)
        if (!std::less{}(host, start) && std::less{}(host, start + bytes)) return true;
    return false;
}

/// One command on a span of memory.
class memory_command {
public:
    memory_command(const memory_span& m, const char* what, bool writes, call_site where)
        : m_{m},
          q_{*m.queue},
          command_{what, where},
          writes_{writes},
          trace_{q_, "transfer", what, where, m.bytes} {
        require_unmapped(*m.memory, what, where, writes);
        if (writes) m.memory->version = unique_number();
    }

    /// Enqueues without waiting. With `all`, the command writes the whole span.
    template <class Enqueue>
    void submit(bool all, Enqueue enqueue) {
        allocation& a = *m_.memory;
        const cl_int status = q_.try_submit(command_, [&] {
            const bool overwrites = all && writes_ && m_.bytes == a.bytes;
            skipped_zeroing_ = overwrites && a.untouched;
            cl_int s = use(q_, a, overwrites);
            if (s == CL_SUCCESS) s = enqueue();
            a.untouched |= s != CL_SUCCESS && skipped_zeroing_;
            return s;
        });
        q_.check(status, command_.what, command_.where);
    }

    void order(bool all) {
        submit(all, [] { return CL_SUCCESS; });
    }

    /// Runs a transfer that ends when the host memory is free, outside the context's lock. It can be cut at
    /// multiples of `unit`, and `enqueue(at, size, host, blocking, event)` enqueues such a part.
    template <class Enqueue>
    void transfer(bool all, void* host, std::size_t bytes, std::size_t unit, Enqueue enqueue) {
        const auto blocking = [&](cl_event* event) { return enqueue(0, bytes, host, CL_TRUE, event); };
        const auto staged = [&] {
            return try_staging({static_cast<char*>(host), bytes, unit, writes_, std::ref(enqueue)});
        };
        require_host_access(*m_.memory, writes_, command_.what, command_.where);
        order(all);
        if (!writes_) return staged() ? void() : q_.drain(command_.what, command_.where, blocking);
        try {
            const double start = now();
            if (const cl_int status = staged() ? CL_SUCCESS : q_.block_and_confirm(blocking);
                status != CL_SUCCESS)
                q_.fail(status, command_.what, command_.where, start);
        } catch (...) {
            const std::lock_guard lock{q_.context->mutex};
            m_.memory->untouched |= skipped_zeroing_;
            throw;
        }
        // The data may still be on its way, and another queue may have used the memory in the meantime.
        order(false);
    }

    void make_room() {
        q_.make_room(static_cast<double>(m_.bytes) * (q_.device().type == device_type::gpu ? 1e-11 : 2e-10),
                     command_.where);
    }
    const command& description() const { return command_; }

private:
    bool try_staging(const staged_transfer& t) const {
        if (q_.device().type != device_type::gpu || q_.device().limits.shares_host_memory ||
            is_pinned(*q_.context, t.host))
            return false;
        auto& s = q_.context->part<staging>(q_.context->staging);
        const bool done =
            (t.bytes >= staging_ring::least_bytes && (writes_ ? s.up : s.down).transfer(q_, t, command_)) ||
            (writes_ ? s.small_up : s.small_down).transfer(m_.queue, t, command_);
        if (!done || !writes_) return done;
        // Other code may use the memory on a queue of its own, now or once it has the handle.
        m_.memory->staged = true;
        if (m_.memory->exposed && m_.memory->staged.exchange(false)) q_.finish(command_.what, command_.where);
        return true;
    }

    const memory_span& m_;
    queue_state& q_;
    command command_;
    bool writes_, skipped_zeroing_ = false;
    traced trace_;
};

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
            const cl_int status = span_transfer(m, to_device)(0, m.bytes, host, CL_FALSE, &raw);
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

/// Transfers a box of `bytes`, which is cut only between its planes, or between the rows of a flat one.
/// `enqueue(first, size, host, blocking, event)` enqueues a smaller box.
template <class Enqueue>
void transfer_layers(const memory_span& m, const extent& first, const extent& size, void* host,
                     std::size_t bytes, bool to_device, call_site where, Enqueue enqueue) {
    const std::size_t outer = size[2] > 1 ? 2 : 1, layer = bytes / size[outer];
    memory_command{m, to_device ? "a write" : "a read", to_device, where}.transfer(
        bytes == m.bytes, host, bytes, layer,
        [&](std::size_t at, std::size_t length, void* data, cl_bool blocking, cl_event* event) {
            extent from = first, part = size;
            from[outer] += at / layer, part[outer] = length / layer;
            return enqueue(from.data(), part.data(), data, blocking, event);
        });
}

inline void transfer_pixels(const memory_span& m, std::size_t pixel, const range& part, void* host,
                            bool to_device, call_site where) {
    transfer_layers(m, part.first(), part.size(), host, static_cast<std::size_t>(volume(part.size())) * pixel,
                    to_device, where,
                    [&](const std::size_t* first, const std::size_t* size, void* data, cl_bool blocking,
                        cl_event* event) {
                        return to_device
                                   ? clEnqueueWriteImage(m.queue->native(), m.memory->native(), blocking,
                                                         first, size, 0, 0, data, 0, nullptr, event)
                                   : clEnqueueReadImage(m.queue->native(), m.memory->native(), blocking,
                                                        first, size, 0, 0, data, 0, nullptr, event);
                    });
}

inline void transfer_part(const memory_span& m, std::size_t element, const range& part, const extent& shape,
                          void* host, bool to_device, call_site where) {
    const extent &first = part.first(), &size = part.size();
    const std::size_t row = shape[0] * element, plane = row * shape[1];
    const extent region{size[0] * element, size[1], size[2]};
    const memory_span covered = part_of(m, first[2] * plane + first[1] * row + first[0] * element,
                                        (size[2] - 1) * plane + (size[1] - 1) * row + region[0]);
    const auto bytes = static_cast<std::size_t>(volume(region));
    if (covered.bytes == bytes) return transfer_now(covered, host, to_device, where);
    // NVIDIA wants every plane of a box whole within the buffer, so a view's offset is counted in rows.
    const std::size_t pitch = size[2] == 1 ? 0 : plane, start = covered.offset - first[2] * pitch;
    const extent corner{start % row, start / row, pitch == 0 ? 0 : first[2]}, host_origin{};
    transfer_layers(covered, corner, region, host, bytes, to_device, where,
                    [&](const std::size_t* origin, const std::size_t* box, void* data, cl_bool blocking,
                        cl_event* event) {
                        return to_device ? clEnqueueWriteBufferRect(m.queue->native(), m.memory->native(),
                                                                    blocking, origin, host_origin.data(), box,
                                                                    row, pitch, 0, 0, data, 0, nullptr, event)
                                         : clEnqueueReadBufferRect(m.queue->native(), m.memory->native(),
                                                                   blocking, origin, host_origin.data(), box,
                                                                   row, pitch, 0, 0, data, 0, nullptr, event);
                    });
}

inline void copy_through_host(const memory_span& to, const memory_span& from, call_site where) {
    std::vector<char> host(std::min(to.bytes, copy_step));
    for (std::size_t done = 0, bytes = 0; done < to.bytes; done += bytes) {
        bytes = std::min(copy_step, to.bytes - done);
        transfer_now(part_of(from, done, bytes), host.data(), false, where);
        transfer_now(part_of(to, done, bytes), host.data(), true, where);
    }
}

inline memory_span in_root(const memory_span& m) {
    return {m.queue, m.memory->whole ? m.memory->whole : m.memory, m.memory->origin + m.offset, m.bytes};
}

/// Like `memmove`. An overlap is copied in pieces, from the end that is overwritten last; they go through a
/// spare buffer if pieces as short as the distance would be many.
inline void copy_elements(const memory_span& to, const memory_span& from, call_site where) {
    if (to.bytes == 0) return;
    if (to.memory->context != from.memory->context) return copy_through_host(to, from, where);
    if (to.memory != from.memory && &to.memory->root() == &from.memory->root())
        return copy_elements(in_root(to), in_root(from), where);
    require_unmapped(*from.memory, "a copy", where, false);
    const std::size_t distance = std::max(to.offset, from.offset) - std::min(to.offset, from.offset);
    if (to.memory->native() != from.memory->native() || distance >= to.bytes)
        return copy_apart(to, from, where);
    if (distance == 0) return;
    const memory_span spare =
        distance >= spare_bytes(to) / 4 ? memory_span{} : spare_for(to, "an overlapping copy", where);
    for (std::size_t done = 0, bytes = 0; done < to.bytes; done += bytes) {
        bytes = std::min(spare.memory ? spare.bytes : distance, to.bytes - done);
        const std::size_t at = to.offset < from.offset ? done : to.bytes - done - bytes;
        if (spare.memory) copy_apart(part_of(spare, 0, bytes), part_of(from, at, bytes), where);
        copy_apart(part_of(to, at, bytes), spare.memory ? spare : part_of(from, at, bytes), where);
    }
}

inline void fill_elements(const memory_span& m, const char* value, std::size_t size, call_site where) {
    if (m.bytes == 0) return;
    if (std::has_single_bit(size) && size <= 128 && m.offset % size == 0) {
        memory_command c{m, "a fill", true, where};
        c.make_room();
        return c.submit(
            true, [&] { return enqueue_fill(*m.queue, m.memory->native(), value, size, m.offset, m.bytes); });
    }
    // OpenCL has no pattern of this size: write a run of elements, then double it.
    std::string run;
    while (run.size() < m.bytes && run.size() < 65536) run.append(value, size);
    transfer_now(part_of(m, 0, run.size()), run.data(), true, where);
    for (std::size_t done = run.size(), bytes = 0; done < m.bytes; done += bytes) {
        bytes = std::min(done, m.bytes - done);
        copy_apart(part_of(m, done, bytes), part_of(m, 0, bytes), where);
    }
}

}  // namespace clsafe::detail
