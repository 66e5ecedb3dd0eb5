// The OpenCL C that a checked variant calls, and the layout of the log in which it reports.
//
// No check branches. A failed one is noted in the work-item's own variables, the access goes to a harmless
// place, and the work-item runs on to its end, where it reports.
#pragma once

#include "prelude.hpp"

namespace clsafe::detail {

/// A checked variant's second extra parameter is a buffer of 64-bit words. A work-item that ends with a fault
/// adds a record unless a lower one has, so that the fault which is named does not depend on timing.
namespace fault_log {
inline constexpr std::size_t claimed = 0, lowest = 1, first_record = 2, records = 32;
inline constexpr std::size_t site = 0, value = 1, item = 2,
                             record_words = 5;  // within a record; the item is of the slice
inline constexpr std::size_t words = first_record + records * record_words;
/// Failed reads get zeros from one area and failed writes go to another.
inline constexpr std::size_t area_bytes = 16384, zeros = 4096, sink = zeros + area_bytes,
                             bytes = sink + area_bytes;
}  // namespace fault_log

/// A record's site: the access, from 1; above that the argument's slot; above that what the value is.
namespace site_bits {
inline constexpr unsigned slot = 24, form = 30;
enum value_form : unsigned { byte_offset, index64, index32, unsigned_index32 };
}  // namespace site_bits

/// A tally keeps the worst 32-bit index of one access, to be looked at later. That costs one instruction
/// where noting costs three, but also a register, so only this many are kept at a time.
inline constexpr std::size_t max_tallies = 12;
enum class tally_mode : std::uint8_t { none, once, repeated };

static_assert(site_bits::slot == 24 && site_bits::form == 30, "as in the text below");

/// `members` are what the checks keep of single arguments.
inline std::string check_state_type(const std::string& members) {
    std::string out = R"(typedef struct { uint key, is_unsigned; } clsafe_tally;
typedef struct {
    clsafe_launch h; __global ulong* log; volatile __local uint* stop;
    int failed; uint site, low, high, spins, waits, late, polls;
    clsafe_tally t0)";
    for (std::size_t i = 1; i < max_tallies; ++i) out += join({", t", i});
    return out + ";\n" + members + "} clsafe_state;\n";
}

/// A repeated access tallies how far past the end it gets, modulo 2^32: any index inside is farther than
/// any outside.
inline std::string check_functions() {
    return join({"#define clsafe_sink ", fault_log::sink, "\n#define clsafe_area ", fault_log::area_bytes, R"(
#define clsafe_form(i) (sizeof(i + 0) > 4 ? 1u : (__typeof__(i + 0))-1 < 0 ? 2u : 3u)
clsafe_inline int clsafe_note(clsafe_state* s, uint site, uint form, ulong value, int ok) {
    s->site = s->failed ? s->site : site | form << 30;
    s->low = s->failed ? s->low : (uint)value;
    if (form < 2) s->high = s->failed ? s->high : (uint)(value >> 32);
    s->failed |= !ok;
    return ok;
}
#define clsafe_site clsafe_state* s, clsafe_tally* t, uint mode, uint site, uint last
clsafe_inline int clsafe_has(clsafe_site, uint form, long i) {
    if (form == 1) return clsafe_note(s, site, form, i, (ulong)i <= last);
    if (mode == 0) return clsafe_note(s, site, form, (uint)i, (uint)i <= last);
    uint past = (uint)i + ~last;
    t->key = mode == 2 ? (t->key < past ? t->key : past) : (uint)i;
    t->is_unsigned = form == 3;
    return (uint)i <= last;
}
clsafe_inline uint clsafe_index(clsafe_site, uint form, long i) {
    int ok = clsafe_has(s, t, mode, site, last, form, i);
    return form != 1 ? min((uint)i, last) : ok ? (uint)i : last;
}
clsafe_inline __global char* clsafe_target(clsafe_site, uint form, size_t size, __global char* p, long i) {
    __global char* asked = p + (uint)i * size;
    __global char* harmless = size <= clsafe_area ? (__global char*)s->log + clsafe_sink : p;
    return clsafe_has(s, t, mode, site, last, form, i) ? asked : harmless;
}
clsafe_inline void clsafe_reset(clsafe_site) { t->key = mode == 2 ? ~0u : 0; t->is_unsigned = 0; }
clsafe_inline int clsafe_is_bad(clsafe_site) { return mode == 2 ? t->key < ~last : t->key > last; }
clsafe_inline void clsafe_settle(clsafe_site) {
    int bad = clsafe_is_bad(s, t, mode, site, last);
    clsafe_note(s, site, 2 + t->is_unsigned, mode == 2 ? t->key - ~last : t->key, !bad);
}
clsafe_inline int clsafe_within(ulong offset, ulong size, ulong bytes) {
    return (size <= bytes) & (offset <= bytes - size);
}
typedef struct { ulong distance, offset; uint slot; int ok; } clsafe_nearest;
clsafe_inline void clsafe_try(clsafe_nearest* n, uint slot, int possible, ulong offset, ulong size, ulong bytes) {
    ulong distance = (long)offset < 0 ? ~offset : (long)(offset - bytes) < 0 ? 0 : offset - bytes;
    int nearer = possible & (distance < n->distance);
    n->distance = nearer ? distance : n->distance;
    n->offset = nearer ? offset : n->offset;
    n->slot = nearer ? slot : n->slot;
    n->ok |= possible & clsafe_within(offset, size, bytes);
}
)"});
}

/// `clsafe_report` ends a work-item, behind `clsafe_if(a fault is likely)`.
///
/// Where paths that passed different barriers meet at a branch, PoCL sends the whole group the way that its
/// first work-item went. So there, in a kernel with barriers, a branch that is added at the end or before a
/// barrier stays inside a `clsafe_branching` function, which is not inlined.
inline std::string report_functions(bool has_barriers) {
    return join({"#if defined(POCL_DEVICE_ADDRESS_BITS) && ", has_barriers ? 1 : 0, R"(
#define clsafe_if(condition)
#define clsafe_branching __attribute__((noinline))
#else
#define clsafe_if(condition) if (condition)
#define clsafe_branching clsafe_inline
#endif
clsafe_branching void clsafe_record(__global ulong* log, uint site, ulong value, ulong place, uint x, uint y, uint z) {
    if (site == 0) return;
    uint rank = place < 0xffffffffu ? ~(uint)place : 1u;
    volatile __global uint* best = (volatile __global uint*)(log + )",
                 fault_log::lowest, R"();
    if (*best >= rank || atomic_max(best, rank) >= rank) return;
    uint n = atomic_inc((volatile __global uint*)log);
    if (n >= )",
                 fault_log::records, ") return;\n    __global ulong* record = log + ",
                 fault_log::first_record, " + n * ", fault_log::record_words, R"(;
    record[0] = site, record[1] = value, record[2] = x, record[3] = y, record[4] = z;
}
clsafe_inline void clsafe_report(clsafe_state* s) {
    uint x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    clsafe_record(s->log, s->failed ? s->site : 0, (ulong)s->high << 32 | s->low,
                  ((ulong)z * get_global_size(1) + y) * get_global_size(0) + x, x, y, z);
}
)"});
}

/// `clsafe_fits_N` tells whether an access lies within one of the arguments in the set N: if `base` is not 0,
/// within the one that it is. `clsafe_at_N` gives the pointer to use for the `size` bytes that are `lead`
/// past `p`. Outside `__global` memory the only harmless place is the argument's own start.
inline std::string address_functions(origin_set origins, binding space) {
    const std::size_t first = first_slot(origins);
    std::string body = join({"    ulong offset = at - s->start", first, ";\n"});
    if (std::has_single_bit(origins)) {
        body += join({"    return clsafe_note(s, site | ", first,
                      "u << 24, 0, offset, clsafe_within(offset, size, s->h.w", word::bytes(first), "));\n"});
    } else {
        body += join({"    clsafe_nearest n = {~0ul, offset, ", first, ", 0};\n"});
        for (origin_set rest = origins; rest != 0; rest &= rest - 1) {
            const std::size_t slot = first_slot(rest);
            body += join({"    clsafe_try(&n, ", slot, ", (base == 0) | (base == s->zero", slot,
                          "), at - s->start", slot, ", size, s->h.w", word::bytes(slot), ");\n"});
        }
        body += "    return clsafe_note(s, site | n.slot << 24, 0, n.offset, n.ok);\n";
    }
    const std::string pointer = join({space_keyword(space), " char*"});
    return join(
        {"clsafe_inline int clsafe_fits_", origins,
         "(clsafe_state* s, uint site, ulong base, ulong at, ulong size) {\n", body, "}\nclsafe_inline ",
         pointer, " clsafe_at_", origins,
         "(clsafe_state* s, uint site, ulong base, uint area, size_t lead, size_t size, ", pointer,
         " p) {\n    ", pointer, " harmless = ",
         space == binding::global
             ? "lead % 128 + size <= clsafe_area ? (__global char*)s->log + area - lead / 128 * 128 : "
             : "",
         "s->memory", first, ";\n    return clsafe_fits_", origins,
         "(s, site, base, (ulong)(p + lead), size) ? p : harmless;\n}\n"});
}

/// The conditions that are added to loops whose end depends on memory.
///
/// A work-item that shares nothing leaves them at its first fault; one that waits for others also at theirs.
/// In a group with barriers, a fault is made known before the next barrier, and from there on all the group
/// leave any loop that has one, together. Their other loops run on for a while, so that an ordinary one gives
/// each work-item the result that the rest of the group gets.
inline constexpr const char* guard_functions = R"(clsafe_inline void clsafe_poll(clsafe_state* s) {
    if (++s->polls % 64 == 0 && !s->failed && *(volatile __global uint*)s->log != 0) s->failed = 1, s->site = 0;
}
clsafe_inline int clsafe_go(clsafe_state* s) { return !s->failed; }
clsafe_inline void clsafe_open_group(clsafe_state* s, __local uint* stop) {
    s->stop = stop;
    if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0) *stop = 0;
}
clsafe_branching void clsafe_stop_at(volatile __local uint* stop, int failed, uint wait) {
    if (failed && *stop == 0) *stop = wait;
}
clsafe_inline void clsafe_tell_group(clsafe_state* s) { clsafe_stop_at(s->stop, s->failed, s->waits + 1); }
clsafe_inline int clsafe_go_in_group(clsafe_state* s) {
    return (!s->failed && *(__local uint*)s->stop == 0) || (s->spins < 4096 && ++s->spins);
}
clsafe_inline int clsafe_go_together(clsafe_state* s) {
    uint stop = *s->stop;
    ++s->waits;
    return stop != 0 ? s->waits < stop : !s->failed || ++s->late < 4096;
}
)";

}  // namespace clsafe::detail
