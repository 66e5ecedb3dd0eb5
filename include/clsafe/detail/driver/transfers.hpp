// Moving, copying and filling the elements of buffers and images. Lengths have been checked by the shell.
#pragma once

#include <bit>

#include "staging.hpp"

namespace clsafe::detail {

inline void require_unmapped(const allocation& a, std::string_view what, call_site where) {
    if (a.maps.load(std::memory_order_relaxed) != 0)
        throw error{
            what,
            where,
            {"uses the buffer made at ", a.where.text(), " while it is mapped; let the mapping end first"}};
}

inline void require_context(const allocation& a, const queue_state& q, std::string_view what,
                            call_site where) {
    if (a.context != q.context)
        throw error{what,
                    where,
                    {"uses memory made at ", a.where.text(), " on ", a.context->device.name,
                     ", but its own queue is on another context or device; copy the data through the host"}};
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
        require_unmapped(*m.memory, what, where);
        if (writes) m.memory->version = unique_number();
    }

    /// Enqueues without waiting. With `all`, the command writes the whole span.
    template <class Enqueue>
    void submit(bool all, Enqueue enqueue) {
        allocation& a = *m_.memory;
        const cl_int status = q_.try_submit(command_, [&] {
            const bool was_due = a.needs_zeroing, overwrites = all && writes_ && m_.bytes == a.bytes;
            cl_int s = use(q_, a, overwrites);
            if (s == CL_SUCCESS) s = enqueue();
            if (s != CL_SUCCESS && overwrites) a.needs_zeroing = was_due;
            return s;
        });
        q_.check(status, command_.what, command_.where);
    }

    void order(bool all) {
        submit(all, [] { return CL_SUCCESS; });
    }

    /// Runs a blocking call outside the context's lock.
    template <class Call>
    void block(Call call) {
        q_.drain(command_.what, command_.where, call);
    }

    void make_room() {
        q_.make_room(static_cast<double>(m_.bytes) * (q_.device().type == device_type::gpu ? 1e-11 : 2e-10),
                     command_.where);
    }
    const command& description() const { return command_; }

private:
    const memory_span& m_;
    queue_state& q_;
    command command_;
    bool writes_;
    traced trace_;
};

inline bool is_pinned(context_state& c, const char* host) {
    const std::lock_guard lock{c.mutex};
    for (const auto& [start, bytes] : c.pinned)
        if (!std::less{}(host, start) && std::less{}(host, start + bytes)) return true;
    return false;
}

inline cl_int enqueue_transfer(const memory_span& m, void* host, bool to_device, cl_bool blocking,
                               cl_event* event) {
    return to_device ? clEnqueueWriteBuffer(m.queue->native(), m.memory->native(), blocking, m.offset,
                                            m.bytes, host, 0, nullptr, event)
                     : clEnqueueReadBuffer(m.queue->native(), m.memory->native(), blocking, m.offset, m.bytes,
                                           host, 0, nullptr, event);
}

inline void transfer_now(const memory_span& m, void* host, bool to_device, call_site where) {
    if (m.bytes == 0) return;
    queue_state& q = *m.queue;
    memory_command c{m, to_device ? "a write" : "a read", to_device, where};
    c.order(true);
    if (m.bytes >= (256 << 10) && q.device().type == device_type::gpu &&
        !q.device().limits.shares_host_memory && !is_pinned(*q.context, static_cast<char*>(host))) {
        auto& rings = q.context->part<staging>(q.context->staging);
        if ((to_device ? rings.up : rings.down)
                .transfer(q, m.memory->native(), m.offset, static_cast<char*>(host), m.bytes, to_device,
                          c.description()))
            return;
    }
    if (!to_device) return c.block([&] { return enqueue_transfer(m, host, false, CL_TRUE, nullptr); });
    // A blocking write frees the host memory, but need not wait for earlier commands.
    const double start = now();
    if (const cl_int status = enqueue_transfer(m, host, true, CL_TRUE, nullptr); status != CL_SUCCESS)
        q.fail(status, "a write", where, start);
    if (q.out_of_order) c.order(false);
}

inline shared_event transfer_later(const memory_span& m, void* host, bool to_device,
                                   std::shared_ptr<void> owner, call_site where) {
    queue_state& q = *m.queue;
    memory_command c{m, to_device ? "a write" : "a read", to_device, where};
    c.make_room();
    const double start = q.observed() ? now() : 0;
    shared_event event;
    c.submit(true, [&] {
        cl_event raw = nullptr;
        const cl_int status = enqueue_transfer(m, host, to_device, CL_FALSE, &raw);
        if (raw != nullptr) event = q.context->own(raw);
        return status;
    });
    q.check(clFlush(q.native()), "a flush", where);
    q.watch({event, c.description(), start, std::move(owner), m.bytes});
    return event;
}

inline void transfer_part(const memory_span& m, std::size_t element, const range& part, const extent& shape,
                          void* host, bool to_device, call_site where) {
    queue_state& q = *m.queue;
    cl_mem memory = m.memory->native();
    memory_command c{m, to_device ? "a write" : "a read", to_device, where};
    c.order(false);
    const extent &first = part.first(), &size = part.size();
    const std::size_t row = shape[0] * element, plane = row * shape[1];
    const std::size_t start = m.offset + first[2] * plane + first[1] * row + first[0] * element;
    const std::size_t origin[3] = {start % row, start % plane / row, start / plane}, host_origin[3] = {};
    const std::size_t region[3] = {size[0] * element, size[1], size[2]};
    c.block([&] {
        const cl_int status =
            m.memory->image_size[0] != 0
                ? to_device ? clEnqueueWriteImage(q.native(), memory, CL_TRUE, first.data(), size.data(), 0,
                                                  0, host, 0, nullptr, nullptr)
                            : clEnqueueReadImage(q.native(), memory, CL_TRUE, first.data(), size.data(), 0, 0,
                                                 host, 0, nullptr, nullptr)
            : to_device ? clEnqueueWriteBufferRect(q.native(), memory, CL_TRUE, origin, host_origin, region,
                                                   row, plane, 0, 0, host, 0, nullptr, nullptr)
                        : clEnqueueReadBufferRect(q.native(), memory, CL_TRUE, origin, host_origin, region,
                                                  row, plane, 0, 0, host, 0, nullptr, nullptr);
        return status == CL_SUCCESS && to_device ? clFinish(q.native()) : status;
    });
}

inline memory_span part_of(const memory_span& m, std::size_t offset, std::size_t bytes) {
    return {m.queue, m.memory, m.offset + offset, bytes};
}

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

/// Like `memmove`: an overlap goes through a spare buffer, starting at the end that is overwritten last.
inline void copy_elements(const memory_span& to, const memory_span& from, call_site where) {
    if (to.bytes == 0) return;
    require_context(*from.memory, *to.queue, "a copy", where);
    require_unmapped(*from.memory, "a copy", where);
    const std::size_t distance = std::max(to.offset, from.offset) - std::min(to.offset, from.offset);
    if (to.memory->native() != from.memory->native() || distance >= to.bytes)
        return copy_apart(to, from, where);
    if (distance == 0) return;
    const auto step = static_cast<std::size_t>(
        std::min<std::uint64_t>({to.bytes, 32 << 20, to.queue->device().limits.global_memory / 64}));
    const memory_span spare{to.queue, allocator{*to.queue, "an overlapping copy", step, 1, where}.buffer(), 0,
                            step};
    for (std::size_t done = 0; done < to.bytes; done += step) {
        const std::size_t bytes = std::min(step, to.bytes - done),
                          at = to.offset < from.offset ? done : to.bytes - done - bytes;
        copy_apart(part_of(spare, 0, bytes), part_of(from, at, bytes), where);
        copy_apart(part_of(to, at, bytes), spare, where);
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
    for (std::size_t done = run.size(); done < m.bytes; done *= 2) {
        const std::size_t bytes = std::min(done, m.bytes - done);
        copy_apart(part_of(m, done, bytes), part_of(m, 0, bytes), where);
    }
}

inline std::shared_ptr<void> map_elements(const memory_span& m, bool writable, call_site where) {
    if (m.bytes == 0) return {};
    memory_command c{m, "a mapping", writable, where};
    c.order(false);
    void* host = nullptr;
    c.block([&] {
        cl_int status = CL_SUCCESS;
        host = clEnqueueMapBuffer(m.queue->native(), m.memory->native(), CL_TRUE,
                                  CL_MAP_READ | (writable ? CL_MAP_WRITE : 0), m.offset, m.bytes, 0, nullptr,
                                  nullptr, &status);
        return status;
    });
    ++m.memory->maps;
    return {host, [m, where](void* mapped) {
                try {
                    const auto unmap = [&] {
                        return clEnqueueUnmapMemObject(m.queue->native(), m.memory->native(), mapped, 0,
                                                       nullptr, nullptr);
                    };
                    // If it fails, the buffer stays marked as mapped, and its next use says so.
                    if (m.queue->try_submit({"the end of a mapping", where}, unmap) == CL_SUCCESS)
                        --m.memory->maps;
                    else
                        m.memory->exposed = true;
                } catch (const device_error&) {
                    --m.memory->maps;
                }
            }};
}

}  // namespace clsafe::detail
