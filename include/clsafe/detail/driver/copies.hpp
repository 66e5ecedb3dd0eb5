// Copies and fills of a buffer's elements, also where OpenCL has no single call for them: a copy that
// overlaps or crosses contexts, and a fill with an element of any size.
#pragma once

#include <bit>

#include "transfers.hpp"

namespace clsafe::detail {

inline void copy_through_host(const memory_span& to, const memory_span& from, call_site where) {
    std::vector<char> host(std::min(to.bytes, copy_step));
    for (std::size_t done = 0; done < to.bytes;) {
        const std::size_t bytes = std::min(copy_step, to.bytes - done);
        transfer_now(part_of(from, done, bytes), host.data(), false, where);
        transfer_now(part_of(to, done, bytes), host.data(), true, where);
        done += bytes;
    }
}

inline memory_span in_root(const memory_span& view) {
    return {view.queue, view.memory->whole ? view.memory->whole : view.memory,
            view.memory->origin + view.offset, view.bytes};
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
    for (std::size_t done = 0; done < to.bytes;) {
        const std::size_t bytes = std::min(spare.memory ? spare.bytes : distance, to.bytes - done);
        const std::size_t at = to.offset < from.offset ? done : to.bytes - done - bytes;
        if (spare.memory) {
            copy_apart(part_of(spare, 0, bytes), part_of(from, at, bytes), where);
            copy_apart(part_of(to, at, bytes), spare, where);
        } else {
            copy_apart(part_of(to, at, bytes), part_of(from, at, bytes), where);
        }
        done += bytes;
    }
}

inline void fill_elements(const memory_span& view, const char* value, std::size_t size, call_site where) {
    if (view.bytes == 0) return;
    if (std::has_single_bit(size) && size <= widest_fill_pattern && view.offset % size == 0) {
        memory_command command{view, "a fill", true, where};
        command.make_room();
        return command.submit(true, [&] {
            return enqueue_fill(*view.queue, view.memory->native(), value, size, view.offset, view.bytes);
        });
    }
    // OpenCL has no pattern of this size: write a run of elements, then double it.
    constexpr std::size_t first_run_bytes = 64 << 10;
    std::string run;
    while (run.size() < view.bytes && run.size() < first_run_bytes) run.append(value, size);
    transfer_now(part_of(view, 0, run.size()), run.data(), true, where);
    for (std::size_t done = run.size(); done < view.bytes;) {
        const std::size_t bytes = std::min(done, view.bytes - done);
        copy_apart(part_of(view, done, bytes), part_of(view, 0, bytes), where);
        done += bytes;
    }
}

}  // namespace clsafe::detail
