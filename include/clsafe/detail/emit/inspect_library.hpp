// The OpenCL C functions that an inspected variant calls. inspect/shadow.hpp has the layout of their buffer.
//
// A work-item is known by one number, `who`: its group's number times `stride`, plus its place in the group.
// The stride leaves room for one more, which stands for the group's asynchronous copies. Two accesses are
// concurrent if they are of different groups, or of different work-items that have passed as many barriers.
//
// A write exchanges the cell's write stamp, and then looks at the readers. A read leaves its stamp, and then
// looks at the write. So of two that happen at the same moment at least one sees the other.
#pragma once

#include "../inspect/shadow.hpp"

namespace clsafe::detail::inspection {

static_assert(header_words == 44 && row_words == 7 && sizeof(finding) == 64 && mark_count == 16384,
              "as in the text below");

/// The bits of the argument `how` of `clsafe_touch`.
namespace touch {
enum : unsigned {
    reads = 1,
    writes = 2,
    atomic = 4,
    by_copy = 8,
    unlike_any = 16,  ///< The write counts as one of another value, whatever it stores.
};
}

inline constexpr const char* inspector_type = R"(typedef struct {
    __global ulong* words;
    volatile __local uint* boxes;
    uint who, first, stride, shape[3];
    ulong group;
    uint barriers[2];  // Passed, with a fence for __global and for __local memory.
    uint round, split, has_fenced, marks, copies, copy_site;
    uint unset_site, unset_object;  // The latest read of something that nothing wrote.
    ulong unset_offset;
} clsafe_inspector;
typedef ushort clsafe_origin;
#define clsafe_global_fence CLK_GLOBAL_MEM_FENCE
)";

inline constexpr const char* finding_functions = R"(
clsafe_inline void clsafe_start_inspection(clsafe_inspector* in, __global ulong* words, ulong group, uint has_groups) {
    in->words = words;
    in->shape[0] = !has_groups ? 1 : words[40] != 0 ? words[40] : get_local_size(0);
    in->shape[1] = !has_groups ? 1 : words[40] != 0 ? words[41] : get_local_size(1);
    in->shape[2] = !has_groups ? 1 : words[40] != 0 ? words[42] : get_local_size(2);
    in->stride = in->shape[0] * in->shape[1] * in->shape[2] + has_groups;
    in->group = group;
    in->first = (uint)group * in->stride;
    in->who = in->first + has_groups * ((get_local_id(2) * in->shape[1] + get_local_id(1)) * in->shape[0] + get_local_id(0));
}
clsafe_cold void clsafe_find(clsafe_inspector* in, uint kind, uint site, uint other_site, uint item, uint other_item,
                             uint object, ulong offset) {
    __global ulong* record = in->words + kind * 8;
    volatile __global uint* claim = (volatile __global uint*)record;
    if (site == 0 || *claim != 0 || atomic_cmpxchg(claim, 0u, 1u) != 0) return;
    record[1] = site, record[2] = other_site, record[3] = item, record[4] = other_item;
    record[5] = object, record[6] = offset;
    record[7] = in->shape[0] | (ulong)in->shape[1] << 16 | (ulong)in->shape[2] << 32;
}
)";

/// An origin is the site that read an unset value, or 0.
inline constexpr const char* value_functions = R"(
clsafe_inline uint clsafe_found_unset(clsafe_inspector* in, int is_unset, uint site, uint object, ulong offset) {
    in->unset_site = is_unset ? site : in->unset_site;
    in->unset_object = is_unset ? object : in->unset_object;
    in->unset_offset = is_unset ? offset : in->unset_offset;
    return is_unset ? site : 0;
}
clsafe_inline uint clsafe_origin_of(clsafe_inspector* in, uint shadow, uint site, size_t element) {
    return clsafe_found_unset(in, shadow == 1, site, 0, element) | (shadow == 1 ? 0 : shadow);
}
clsafe_inline uint clsafe_either(uint origin, uint other) { return origin != 0 ? origin : other; }
clsafe_inline uint clsafe_both(uint origin, uint other) { return origin != 0 ? other : 0; }
clsafe_inline size_t clsafe_below(size_t index, size_t length) { return index < length ? index : 0; }
clsafe_inline void clsafe_feed(clsafe_origin* into, uint origin) { *into = clsafe_either(*into, origin); }
clsafe_inline uint clsafe_take(clsafe_origin* from) {
    uint origin = *from;
    *from = 0;
    return origin;
}
clsafe_inline void clsafe_fill(clsafe_origin* shadow, uint length, uint origin) {
    for (uint i = 0; i < length; ++i) shadow[i] = origin;
}
clsafe_inline void clsafe_use(clsafe_inspector* in, uint origin, uint use) {
    if (__builtin_expect(origin != 0, 0)) {
        clsafe_find(in, 4, origin, use, in->who, in->who, in->unset_site == origin ? in->unset_object : clsafe_no_object,
                    in->unset_offset);
    }
}
// A map has a byte for each four bytes of a buffer. A value is unset only if none of it was written.
clsafe_inline uint clsafe_map(clsafe_inspector* in, __global uchar* map, uint site, uint how, uint object, size_t offset,
                              size_t size, size_t bytes) {
    if (offset >= bytes || size > bytes - offset || size == 0) return 0;
    size_t start = offset + in->words[44 + object * 7 + 6];
    uint written = 0;
    for (size_t i = start / 4; i <= (start + size - 1) / 4; ++i) {
        if (how & 1) written |= ((volatile __global uchar*)map)[i];
        if (how & 2) map[i] = 1;
    }
    return clsafe_found_unset(in, (how & 1) && !written, site, object, offset);
}
)";

/// A vote uses two of six words. Those of the next vote are cleared before this one's barrier, when all
/// work-items have finished with them. It gives 0 if all agree, and otherwise its site and a work-item of the
/// other side.
inline constexpr const char* barrier_functions = R"(
clsafe_inline void clsafe_pass_barrier(clsafe_inspector* in, uint flags) {
    in->barriers[0] += (flags & CLK_GLOBAL_MEM_FENCE) != 0 & in->barriers[0] < clsafe_most_barriers;
    in->barriers[1] += (flags & CLK_LOCAL_MEM_FENCE) != 0 & in->barriers[1] < clsafe_most_barriers;
}
clsafe_inline void clsafe_pass_collective(clsafe_inspector* in) {
    clsafe_pass_barrier(in, CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
}
clsafe_inline void clsafe_full_barrier(void) { barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE); }
clsafe_inline void clsafe_open_votes(clsafe_inspector* in, volatile __local uint* boxes) {
    in->boxes = boxes;
    boxes[0] = boxes[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}
clsafe_inline volatile __local uint* clsafe_next_boxes(clsafe_inspector* in) {
    volatile __local uint* boxes = in->boxes + in->round;
    in->round = (in->round + 2) % 6;
    in->boxes[in->round] = in->boxes[in->round + 1] = 0;
    return boxes;
}
clsafe_inline uint clsafe_vote(clsafe_inspector* in, uint site, uint side) {
    volatile __local uint* boxes = clsafe_next_boxes(in);
    boxes[side] = site << 16 | (in->who - in->first);
    barrier(CLK_LOCAL_MEM_FENCE);
    return boxes[1 - side];
}
// The word of the fault log makes the loops that may now never end leave.
clsafe_cold void clsafe_arrive_alone(clsafe_inspector* in, uint site, uint split, __global uint* log, uint serial) {
    if (split == 0) return;
    clsafe_find(in, 0, site, split >> 16, in->who, in->first + (split & 0xffff), clsafe_no_object, 0);
    atomic_xchg(log + 1, serial);
}
clsafe_inline void clsafe_compare_copies(clsafe_inspector* in, uint site, ulong to, ulong from, ulong count, ulong stride) {
    ulong mixed = (((to * 0x9e3779b97f4a7c15ul + from) * 0x9e3779b97f4a7c15ul + count) * 0x9e3779b97f4a7c15ul + stride);
    uint hash = mixed ^ mixed >> 32;
    volatile __local uint* boxes = clsafe_next_boxes(in);
    atomic_max(boxes, hash);
    barrier(CLK_LOCAL_MEM_FENCE);
    clsafe_find(in, 1, boxes[0] != hash ? site : 0, 0, in->who, in->who, clsafe_no_object, 0);
}
clsafe_inline void clsafe_start_copy(clsafe_inspector* in, uint site, uint has_new_event) {
    in->copy_site = in->copies == 0 ? site : in->copy_site;
    in->copies += has_new_event | in->copies == 0;
}
clsafe_inline void clsafe_await_copies(clsafe_inspector* in, uint events) { in->copies -= min(in->copies, events); }
clsafe_inline void clsafe_end_copies(clsafe_inspector* in) {
    clsafe_find(in, 2, in->copies != 0 ? in->copy_site : 0, 0, in->who, in->who, clsafe_no_object, 0);
}
)";

/// A group's mark has bit 1 once it has released, by a fence and then an atomic write, and bit 2 once it has
/// acquired, by using an atomic read. An access of a group that acquired may be ordered after one of a group
/// that released, so that pair is not reported. The loop makes sure that the mark is there before the atomic
/// access is.
inline constexpr const char* race_functions = R"(
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define clsafe_exchange atom_xchg
#define clsafe_replace atom_cmpxchg
#else
clsafe_inline ulong clsafe_exchange(volatile __global ulong* word, ulong stamp) {
    ulong before = *word;
    *word = stamp;
    ulong after = *word;  // Of work-items that run in step, all but one find another's stamp.
    return after != stamp ? after : before;
}
#define clsafe_replace(word, expected, stamp) clsafe_exchange(word, stamp)
#endif
#define clsafe_barriers_of(stamp) ((uint)((stamp) >> (40 + clsafe_site_bits)))
#define clsafe_site_of(stamp) ((uint)((stamp) >> 40) & ((1u << clsafe_site_bits) - 1))
#define clsafe_hash_of(stamp) ((uint)((stamp) >> 32) & 127)
clsafe_inline volatile __global uint* clsafe_mark_of(clsafe_inspector* in, uint who) {
    return (volatile __global uint*)(in->words + 44 + clsafe_objects * 7) + who / in->stride % 16384;
}
clsafe_cold void clsafe_mark(clsafe_inspector* in, uint bits) {
    bits &= (in->has_fenced | 2) & ~in->marks;
    in->marks |= bits;
    while (bits != 0 && (atomic_or(clsafe_mark_of(in, in->who), bits) & bits) != bits) {}
}
clsafe_inline int clsafe_is_of_group(clsafe_inspector* in, ulong stamp) { return (uint)stamp - in->first < in->stride; }
clsafe_inline void clsafe_compare(clsafe_inspector* in, ulong stamp, ulong other, uint object, ulong offset) {
    if (other == 0 || (uint)other == (uint)stamp || (other & stamp) >> 39 & 1) return;
    if (clsafe_is_of_group(in, other)) {
        if (clsafe_has_unknown_order || clsafe_barriers_of(other) != clsafe_barriers_of(stamp)) return;
        if (clsafe_barriers_of(stamp) == clsafe_most_barriers) {
            in->words[43] = 1;
            return;
        }
    }
    if (clsafe_synchronises && (atomic_or(clsafe_mark_of(in, other), 0u) & 1) && (atomic_or(clsafe_mark_of(in, stamp), 0u) & 2))
        return;
    clsafe_find(in, 3, clsafe_site_of(stamp), clsafe_site_of(other), stamp, other, object, offset);
}
// Two readers are enough for any later writer to find one that is concurrent with it, if there was one.
clsafe_inline void clsafe_add_reader(clsafe_inspector* in, volatile __global ulong* cell, ulong stamp) {
    ulong first = cell[1];
    if (first == 0 || (clsafe_is_of_group(in, first) && clsafe_barriers_of(first) != clsafe_barriers_of(stamp))) {
        ulong found = clsafe_replace(cell + 1, first, stamp);
        if (found == first) return;
        first = found;
    }
    if ((uint)first == (uint)stamp) return;
    ulong second = cell[2];
    if (second != 0) {
        if ((uint)second / in->stride != (uint)first / in->stride) return;
        if (clsafe_is_of_group(in, second) && clsafe_barriers_of(second) == clsafe_barriers_of(stamp)) return;
    }
    clsafe_exchange(cell + 2, stamp);
}
// From 1 to 126. 0 stands for a value that is not known, which is taken to equal any, and 127 equals none.
clsafe_inline uint clsafe_hash(__private const uchar* value, size_t first, size_t end) {
    uint hash = 0;
    for (size_t i = first; i < end; ++i) hash = (hash + value[i]) * 0x9e3779b1u;
    return first < end ? (hash >> 8) % 126 + 1 : 0;
}
// Gives the origin of what was read. `value` has the first `known` bytes of what is written, and `origin` is theirs.
clsafe_cold uint clsafe_touch(clsafe_inspector* in, uint site, uint how, uint object, size_t offset, size_t size,
                              __private const uchar* value, uint known, uint origin) {
    if (object >= clsafe_objects) return 0;
    __global const ulong* row = in->words + 44 + object * 7;
    uint shift = row[3], words = row[4], is_local = words == 4;
    ulong first = (offset + row[1]) >> shift, end = min(first + ((size + (1u << shift) - 1) >> shift), row[2]);
    if (in->group >= row[5] || first >= end) return 0;
    volatile __global ulong* cell = in->words + row[0] + ((is_local ? in->group * row[2] : 0) + first) * words;
    ulong barriers = is_local ? in->barriers[1] : in->barriers[0];
    ulong stamp = ((barriers << clsafe_site_bits | site) << 1 | (how >> 2 & 1)) << 39 |
                  (how & 8 ? in->first + in->stride - 1 : in->who);
    uint read = is_local && (how & 1), is_unwritten = 1;
    for (size_t done = 0; first < end; ++first, done += 1u << shift, cell += words) {
        ulong before;
        if (how & 2) {
            uint hash = how & 16 ? 127 : clsafe_hash(value, done, min(done + (1u << shift), (size_t)known));
            before = clsafe_exchange(cell, stamp | (ulong)hash << 32);
            uint other = clsafe_hash_of(before);
            if (hash == 127 || other == 127 || (hash != other && hash != 0 && other != 0))
                clsafe_compare(in, stamp, before, object, offset + done);
            for (uint i = 1; i < min(words, 3u); ++i) clsafe_compare(in, stamp, cell[i], object, offset + done);
            // Atomic updates do not race with each other, so the one before is kept for a later plain read.
            if (words > 1 && ((before & stamp) >> 39 & 1) && (uint)before != (uint)stamp) cell[2] = before;
        } else {
            ulong kept = words > 1 ? cell[2] : 0;
            if (clsafe_hash_of(kept) == 127) clsafe_compare(in, stamp, kept, object, offset + done);
            if (words > 1) clsafe_add_reader(in, cell, stamp);
            before = cell[0];
            clsafe_compare(in, stamp, before, object, offset + done);
        }
        if (!is_local) continue;
        uint held = !(how & 1) ? 0 : before == 0 ? site : cell[3];
        is_unwritten &= before == 0;
        read = clsafe_both(read, held);
        if ((how & 2) && !((how & 5) == 5 && (held | origin) == 0)) cell[3] = clsafe_either(held, origin);
    }
    clsafe_found_unset(in, read != 0 && is_unwritten, site, object, offset);
    return read;
}
clsafe_inline size_t clsafe_place_in_group(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}
clsafe_inline size_t clsafe_group_items(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }
)";

}  // namespace clsafe::detail::inspection
