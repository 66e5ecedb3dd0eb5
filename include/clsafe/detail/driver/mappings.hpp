// Maps parts of buffers into host memory.
//
// A `mapped_span` records its region in the allocation, so that a command or another mapping that conflicts
// with it is refused. `map_elements` returns a pointer that owns the mapping, and the region is unmapped when
// the last copy of that pointer is destroyed.
#pragma once

#include "transfers.hpp"

namespace clsafe::detail {

/// Several may exist for one buffer, unless they overlap and one is writable.
class mapped_span {
public:
    mapped_span(const memory_span& view, bool writable, call_site where)
        : view_{view}, region_{view.memory->origin + view.offset, view.bytes, writable}, where_{where} {
        require_host_access(*view.memory, writable, "a mapping", where);
        allocation& memory = view.memory->root();
        const std::lock_guard lock{memory.context->mutex};
        for (const mapped_region& other : memory.mapped)
            if ((writable || other.writable) && other.overlaps(region_.offset, region_.bytes))
                refuse_mapped(memory, "a mapping", where);
        memory.mapped.push_back(region_);
        ++memory.mapped_count;
    }

    mapped_span(const mapped_span&) = delete;
    mapped_span& operator=(const mapped_span&) = delete;
    ~mapped_span() {
        allocation& memory = view_.memory->root();
        if (host_ != nullptr && !driver_has_left_thread()) {
            bool unmapped = unmap();
            if (!unmapped) unmapped = unmap();
            // A buffer that the driver twice refuses to unmap stays marked as mapped, so its next use reports
            // that. It is also kept out of the pool.
            if (!unmapped) {
                memory.exposed = true;
                return;
            }
        }
        const std::lock_guard lock{memory.context->mutex};
        memory.mapped.erase(std::find(memory.mapped.begin(), memory.mapped.end(), region_));
        --memory.mapped_count;
    }

    void* map() {
        queue_state& queue = *view_.queue;
        const command description{"a mapping", where_};
        const traced span{queue, "transfer", description.what, where_, view_.bytes};
        if (region_.writable) view_.memory->version = unique_number();
        const cl_int ordered = queue.try_submit(description, [&] { return use(queue, *view_.memory); });
        queue.check(ordered, description.what, where_);
        queue.drain(description.what, where_, [&](cl_event* event) {
            const cl_map_flags also_read = view_.memory->allows_host(false) ? CL_MAP_READ : 0;
            cl_int status = CL_SUCCESS;
            host_ = clEnqueueMapBuffer(queue.native(), view_.memory->native(), CL_TRUE,
                                       region_.writable ? CL_MAP_WRITE | also_read : CL_MAP_READ,
                                       view_.offset, view_.bytes, 0, nullptr, event, &status);
            return status;
        });
        return host_;
    }

private:
    /// False if it is still mapped, on a device that works.
    bool unmap() {
        queue_state& queue = *view_.queue;
        const command description{"the end of a mapping", where_};
        try {
            cl_int unmapped = CL_INVALID_OPERATION;
            const cl_int status = queue.try_submit(description, [&] {
                const cl_int ordered = use(queue, *view_.memory);
                if (ordered != CL_SUCCESS) return ordered;
                unmapped = clEnqueueUnmapMemObject(queue.native(), view_.memory->native(), host_, 0, nullptr,
                                                   nullptr);
                return unmapped;
            });
            if (status != CL_SUCCESS) queue.confirm_alive(status, description.what, where_, now());
            return unmapped == CL_SUCCESS;
        } catch (const device_error&) {  // The next use reports the loss.
            return true;
        }
    }

    memory_span view_;
    mapped_region region_;
    call_site where_;
    void* host_ = nullptr;
};

inline std::shared_ptr<void> map_elements(const memory_span& view, bool writable, call_site where) {
    if (view.bytes == 0) return {};
    const auto owner = std::make_shared<mapped_span>(view, writable, where);
    return {owner, owner->map()};
}

}  // namespace clsafe::detail
