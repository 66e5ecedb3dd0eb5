// What must hold before a command may use memory, and what readies the memory for it.
//
// The `require_` functions throw for a misuse: memory that is mapped, closed to the host, or of another
// context. `use` orders the command after other queues' commands on that memory, and zeroes memory that is
// new.
#pragma once

#include "allocation.hpp"
#include "fills.hpp"

namespace clsafe::detail {

[[noreturn]] inline void refuse_mapped(const allocation& memory, std::string_view what, call_site where) {
    throw error{
        what,
        where,
        {"uses the buffer made at ", memory.where.text(), " while it is mapped; let the mapping end first"}};
}

/// While any part of a buffer is mapped, OpenCL allows only reading it, and only beside read-only mappings.
inline void require_unmapped(const allocation& memory, std::string_view what, call_site where,
                             bool writes = true) {
    if (!memory.is_mapped()) return;
    const std::lock_guard lock{memory.context->mutex};
    for (const mapped_region& region : memory.root().mapped)
        if ((writes || region.writable) && (!memory.whole || region.overlaps(memory.origin, memory.bytes)))
            refuse_mapped(memory, what, where);
}

inline void require_host_access(const allocation& memory, bool to_write, std::string_view what,
                                call_site where) {
    if (memory.allows_host(to_write)) return;
    const char* flag = to_write ? "CL_MEM_HOST_READ_ONLY" : "CL_MEM_HOST_WRITE_ONLY";
    if ((memory.flags & CL_MEM_HOST_NO_ACCESS) != 0) flag = "CL_MEM_HOST_NO_ACCESS";
    throw error{what,
                where,
                {"needs the host to ", to_write ? "write" : "read", " the memory adopted at ",
                 memory.where.text(), ", which was made with ", flag, "; make it without that flag",
                 memory.is_image() ? "" : ", or use write(host) or read()"}};
}

inline void require_context(const allocation& memory, const queue_state& queue, std::string_view what,
                            call_site where) {
    if (memory.context != queue.context)
        throw error{what,
                    where,
                    {"uses memory made at ", memory.where.text(), " on ", memory.context->device.name,
                     ", but its own queue is on another context or device; copy the data through the host"}};
}

CLSAFE_OUT_OF_LINE inline cl_int order_and_zero(queue_state& queue, allocation& memory, bool overwrites_all) {
    // A launch of this queue may write the buffer without telling its map.
    if (queue.options.inspect_mode == inspect::off) memory.unwritten_version = 0;
    cl_int status = queue.follow(memory.root().memory);
    if (status != CL_SUCCESS || !memory.untouched) return status;
    if (memory.zeroed && !overwrites_all) {
        status = memory.is_image() ? zero_pixels(queue, memory.native(), memory.image_size)
                                   : enqueue_zeros(queue, memory.native(), memory.bytes);
        if (status == CL_SUCCESS && queue.out_of_order)
            status = clEnqueueBarrierWithWaitList(queue.native(), 0, nullptr, nullptr);
    }
    memory.untouched = status != CL_SUCCESS;
    return status;
}

/// Readies memory for a command on `queue`. The caller holds the context's lock.
inline cl_int use(queue_state& queue, allocation& memory, bool overwrites_all = false) {
    if (!memory.untouched && memory.root().memory.last_queue == queue.own) return CL_SUCCESS;
    return order_and_zero(queue, memory, overwrites_all);
}

}  // namespace clsafe::detail
