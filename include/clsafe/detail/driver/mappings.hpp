// Parts of buffers that are mapped into host memory.
#pragma once

#include "transfers.hpp"

namespace clsafe::detail {

/// Several may exist for one buffer, unless they overlap and one is writable.
class mapped_span {
public:
    mapped_span(const memory_span& m, bool writable, call_site where)
        : span_{m}, region_{m.memory->origin + m.offset, m.bytes, writable}, where_{where} {
        require_host_access(*m.memory, writable, "a mapping", where);
        allocation& a = m.memory->root();
        const std::lock_guard lock{a.context->mutex};
        for (const mapped_region& other : a.mapped)
            if ((writable || other.writable) && other.overlaps(region_.offset, region_.bytes))
                refuse_mapped(a, "a mapping", where);
        a.mapped.push_back(region_);
        ++a.mapped_count;
    }

    mapped_span(const mapped_span&) = delete;
    mapped_span& operator=(const mapped_span&) = delete;
    ~mapped_span() {
        allocation& a = span_.memory->root();
        // A buffer that the driver will not unmap stays marked: its next use says so, and it is not pooled.
        if (host_ != nullptr && !driver_has_left_thread() && !unmap() && !unmap()) {
            a.exposed = true;
            return;
        }
        const std::lock_guard lock{a.context->mutex};
        a.mapped.erase(std::find(a.mapped.begin(), a.mapped.end(), region_));
        --a.mapped_count;
    }

    void* map() {
        queue_state& q = *span_.queue;
        const command c{"a mapping", where_};
        const traced span{q, "transfer", c.what, where_, span_.bytes};
        if (region_.writable) span_.memory->version = unique_number();
        q.check(q.try_submit(c, [&] { return use(q, *span_.memory); }), c.what, where_);
        q.drain(c.what, where_, [&](cl_event* event) {
            const cl_map_flags also_read = span_.memory->allows_host(false) ? CL_MAP_READ : 0;
            cl_int status = CL_SUCCESS;
            host_ = clEnqueueMapBuffer(q.native(), span_.memory->native(), CL_TRUE,
                                       region_.writable ? CL_MAP_WRITE | also_read : CL_MAP_READ,
                                       span_.offset, span_.bytes, 0, nullptr, event, &status);
            return status;
        });
        return host_;
    }

private:
    /// False if it is still mapped, on a device that works.
    bool unmap() {
        queue_state& q = *span_.queue;
        const command c{"the end of a mapping", where_};
        try {
            cl_int unmapped = CL_INVALID_OPERATION;
            const cl_int status = q.try_submit(c, [&] {
                const cl_int ordered = use(q, *span_.memory);
                if (ordered != CL_SUCCESS) return ordered;
                return unmapped = clEnqueueUnmapMemObject(q.native(), span_.memory->native(), host_, 0,
                                                          nullptr, nullptr);
            });
            if (status != CL_SUCCESS) q.confirm_alive(status, c.what, where_, now());
            return unmapped == CL_SUCCESS;
        } catch (const device_error&) {  // The next use reports the loss.
            return true;
        }
    }

    memory_span span_;
    mapped_region region_;
    call_site where_;
    void* host_ = nullptr;
};

inline std::shared_ptr<void> map_elements(const memory_span& m, bool writable, call_site where) {
    if (m.bytes == 0) return {};
    const auto owner = std::make_shared<mapped_span>(m, writable, where);
    return {owner, owner->map()};
}

}  // namespace clsafe::detail
