// What must hold before a command may use memory, and what readies the memory for it.
//
// The `require_` functions throw for a misuse: memory that is mapped, closed to the host, or of another
// context. `use` orders the command after other queues' commands on that memory, and zeroes memory that is
// new.
#pragma once

#include "allocation.hpp"
#include "fills.hpp"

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
    const char* flag = to_write ? "CL_MEM_HOST_READ_ONLY" : "CL_MEM_HOST_WRITE_ONLY";
    if ((a.flags & CL_MEM_HOST_NO_ACCESS) != 0) flag = "CL_MEM_HOST_NO_ACCESS";
    throw error{what,
                where,
                {"needs the host to ", to_write ? "write" : "read", " the memory adopted at ", a.where.text(),
                 ", which was made with ", flag, "; make it without that flag",
                 a.is_image() ? "" : ", or use write(host) or read()"}};
}

inline void require_context(const allocation& a, const queue_state& q, std::string_view what,
                            call_site where) {
    if (a.context != q.context)
        throw error{what,
                    where,
                    {"uses memory made at ", a.where.text(), " on ", a.context->device.name,
                     ", but its own queue is on another context or device; copy the data through the host"}};
}

CLSAFE_OUT_OF_LINE inline cl_int order_and_zero(queue_state& q, allocation& a, bool overwrites_all) {
    // A launch of this queue may write the buffer without telling its map.
    if (q.options.inspect_mode == inspect::off) a.unwritten_version = 0;
    cl_int status = q.follow(a.root().memory);
    if (status != CL_SUCCESS || !a.untouched) return status;
    if (a.zeroed && !overwrites_all) {
        status = a.is_image() ? zero_pixels(q, a.native(), a.image_size)
                              : enqueue_fill(q, a.native(), "", 1, 0, a.bytes);
        if (status == CL_SUCCESS && q.out_of_order)
            status = clEnqueueBarrierWithWaitList(q.native(), 0, nullptr, nullptr);
    }
    a.untouched = status != CL_SUCCESS;
    return status;
}

/// Readies memory for a command on `q`. The caller holds the context's lock.
inline cl_int use(queue_state& q, allocation& a, bool overwrites_all = false) {
    return !a.untouched && a.root().memory.last_queue == q.own ? CL_SUCCESS
                                                               : order_and_zero(q, a, overwrites_all);
}

}  // namespace clsafe::detail
