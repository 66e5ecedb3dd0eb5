// Keeps track of which parts of a `no_init` buffer have been written, from one inspected launch to the next.
//
// The buffer's map has a byte for each four bytes, which the kernels set. Whatever else may write to the
// buffer ends the tracking, and all of it then counts as written: the host, a copy, a launch that is not
// inspected, or other code that has its handle.
#pragma once

#include "../driver/transfers.hpp"

namespace clsafe::detail::inspection {

inline bool may_be_unwritten(const allocation& buffer) {
    return buffer.unwritten_version == buffer.version && !buffer.exposed;
}

inline void count_as_written(allocation& buffer) {
    buffer.unwritten_version = 0;
    std::shared_ptr<allocation> map;
    const std::lock_guard lock{buffer.context->mutex};
    map.swap(buffer.written_map);
}

/// Null if the device has no room for it.
inline std::shared_ptr<allocation> map_of(allocation& buffer, const queue_ptr& queue, call_site where) {
    std::unique_lock lock{buffer.context->mutex};
    if (buffer.written_map) return buffer.written_map;
    lock.unlock();
    std::shared_ptr<allocation> made;
    try {
        made = new_span(queue, "a map for inspection", (buffer.bytes + 3) / 4, 1, where).memory;
    } catch (const limit_error&) {
        return nullptr;
    }
    made->zeroed = true;
    lock.lock();
    if (!buffer.written_map) buffer.written_map = made;
    std::shared_ptr<allocation> map = buffer.written_map;
    lock.unlock();
    return map;
}

/// Call it after a launch has written to the buffer. A full map only costs time, so it is looked at after the
/// first such launch, the second, the fourth and so on.
inline void drop_map_if_full(allocation& buffer, const memory_span& map, call_site where) {
    if (!std::has_single_bit(++buffer.inspected_writes)) return;
    constexpr std::size_t step = std::size_t{1} << 22;
    std::vector<char> part;
    for (std::size_t done = 0; done < map.bytes; done += step) {
        part.resize(std::min(step, map.bytes - done));
        transfer_now(part_of(map, done, part.size()), part.data(), false, where);
        if (std::memchr(part.data(), 0, part.size()) != nullptr) return;
    }
    count_as_written(buffer);
}

}  // namespace clsafe::detail::inspection
