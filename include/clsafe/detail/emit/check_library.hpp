// The OpenCL C functions that a checked variant calls.
//
// Every check gives 1 or 0, and the access runs only on 1. A failed check is handed to `clsafe_note`, and the
// work-item then runs on, so that it skips no barrier. Only its first fault is kept.
#pragma once

#include "draft.hpp"
#include "fault_log.hpp"

namespace clsafe::detail {

/// A span is the object that a pointer was derived from, and the member array in it that holds the pointer.
/// If there is none, the member has no bytes.
inline constexpr const char* span_types =
    R"(typedef struct { size_t offset; uint bytes, object; } clsafe_member;
typedef struct { size_t start, bytes; uint object; clsafe_member member; } clsafe_span;
#define clsafe_no_object 0xffffffffu
#define clsafe_unknown_object 0xfffffffeu
)";

inline constexpr const char* check_state_members = R"(    __global uint* log;
    __global uint* stray_count;
    int has_failed;
    uint site, object, low, high, strays;
    clsafe_span returned;
)";

static_assert(fault_log::first_serial == 0 && fault_log::latest_serial == 1 && fault_log::lowest_rank == 2 &&
                  fault_log::record_count == 3 && fault_log::first_record == 4 && fault_log::records == 100 &&
                  fault_log::record_words == 10,
              "as in the text below");

/// A lower work-item has a higher rank.
inline constexpr const char* record_functions = R"(clsafe_inline uint clsafe_high(size_t value) {
    return sizeof(size_t) > 4 ? (uint)(value >> 16 >> 16) : 0;
}
clsafe_inline void clsafe_record(__global uint* log, uint serial, uint site, uint object, uint low, uint high,
                               size_t place, size_t x, size_t y, size_t z) {
    volatile __global uint* shared = log;
    if (shared[1] != serial) atomic_xchg(shared + 1, serial);
    uint owner = shared[0] != 0 ? shared[0] : atomic_cmpxchg(shared, 0u, serial);
    if (owner != 0 && owner != serial) return;
    uint rank = place < 0xffffffffu ? ~(uint)place : 1u;
    if (shared[2] >= rank || atomic_max(shared + 2, rank) >= rank) return;
    uint count = atomic_inc(shared + 3);
    if (count >= 100) return;
    __global uint* record = log + 4 + count * 10;
    record[0] = site, record[1] = object, record[2] = low, record[3] = high;
    record[4] = x, record[5] = clsafe_high(x), record[6] = y, record[7] = clsafe_high(y);
    record[8] = z, record[9] = clsafe_high(z);
}
clsafe_inline void clsafe_record_fault(clsafe_item* state, uint site, uint object, uint low, uint high) {
    size_t place = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    clsafe_record(state->log, clsafe_serial(state), site, object, low, high, place, clsafe_get_global_id(state, 0),
                  clsafe_get_global_id(state, 1), clsafe_get_global_id(state, 2));
}
)";

/// The site is a constant, so the compiler drops the words that its kind of check does not need. Nothing is
/// written to memory before the work-item ends, so a check keeps no value of a loop out of its register.
inline constexpr const char* note_functions =
    R"(clsafe_inline int clsafe_note(clsafe_item* state, int ok, uint site, uint object, size_t value) {
    if (clsafe_notes_in_branch && __builtin_expect(ok, 1)) return 1;
    state->site = state->has_failed ? state->site : site;
    state->low = state->has_failed ? state->low : (uint)value;
    if ((site & 3) == 0) state->high = state->has_failed ? state->high : clsafe_high(value);
    if (object != clsafe_unknown_object) state->object = state->has_failed ? state->object : object;
    state->has_failed |= !ok;
    return ok;
}
clsafe_inline int clsafe_count_stray(clsafe_item* state, int ok) {
    state->strays += !ok;
    return ok;
}
clsafe_inline void clsafe_report(clsafe_item* state) {
    if (__builtin_expect(state->has_failed && state->site != 0, 0)) {
        clsafe_record_fault(state, state->site, state->object, state->low, state->high);
    }
    if (state->strays != 0) atomic_add(state->stray_count, state->strays);
    state->strays = 0;
}
)";

/// A site of 0 stands for a read that may stray.
inline constexpr const char* check_functions =
    R"(clsafe_inline int clsafe_verdict(clsafe_item* state, int ok, uint site, uint object, size_t value) {
    return site == 0 ? clsafe_count_stray(state, ok) : clsafe_note(state, ok, site, object, value);
}
clsafe_inline int clsafe_index32(clsafe_item* state, uint site, uint object, uint index, uint length) {
    return clsafe_verdict(state, index < length, site, object, index);
}
clsafe_inline int clsafe_index(clsafe_item* state, uint site, uint object, size_t index, size_t length) {
    return clsafe_verdict(state, index < length, site, object, index);
}
clsafe_inline int clsafe_holds(clsafe_span span, size_t offset, size_t size) {
    return (size <= span.bytes) & (offset <= span.bytes - size);
}
clsafe_inline int clsafe_within(clsafe_item* state, uint site, clsafe_span span, size_t address, size_t size) {
    size_t offset = address - span.start;
    return clsafe_verdict(state, clsafe_holds(span, offset, size) | (size == 0), site, span.object, offset);
}
clsafe_inline int clsafe_aligned(clsafe_item* state, uint site, clsafe_span span, size_t address, size_t alignment) {
    return clsafe_note(state, (address & (alignment - 1)) == 0, site, span.object, address - span.start);
}
clsafe_inline size_t clsafe_copied_bytes(size_t count, size_t spacing, size_t size) {
    size_t most = ~(size_t)0 / 2 / size;
    if (count == 0) return 0;
    if (spacing != 0 && count - 1 > most / spacing) return most;
    return ((count - 1) * spacing + 1) * size;
}
clsafe_static clsafe_span clsafe_span_of(size_t start, size_t bytes, uint object) {
    clsafe_span span = {start, bytes, object};
    return span;
}
)";

/// The condition that is added to a loop in which a work-item may wait for another. A fault is made known
/// halfway between two looks at the log, so the work-items of a loop with barriers all see it at the same
/// look.
inline constexpr const char* poll_function =
    R"(clsafe_inline int clsafe_poll(clsafe_item* state, uint round) {
    int stops = 0;
    if (round % 512 == 0) {
        clsafe_report(state);
        stops = round % 1024 == 0 && ((volatile __global uint*)state->log)[1] == clsafe_serial(state);
        state->site = state->has_failed ? state->site : 0;
        state->has_failed |= stops;
    }
    clsafe_poll_join
    return !stops;
}
)";

/// Adds all that any checked variant needs. `clsafe_get_global_id` must be there already.
inline void add_check_library(variant_draft& draft) {
    draft.result.has_fault_log = true;
    draft.result.has_stray_count = draft.form.stray_reads_give_zero;
    draft.types += span_types;
    draft.state_members += check_state_members;
    draft.library +=
        join({"clsafe_inline uint clsafe_serial(clsafe_item* clsafe_state) { return ",
              draft.word(word_meaning::serial), "; }\n", "#define clsafe_notes_in_branch ",
              draft.form.is_for_cpu ? 1 : 0, "\n", record_functions, note_functions, check_functions});
    function_additions& kernel = draft.additions[draft.summary.entry];
    kernel.parameters += ", __global clsafe_uint* clsafe_log";
    kernel.prologue += "clsafe_state->log = clsafe_log;\n";
    if (draft.result.has_stray_count) {
        kernel.parameters += ", __global clsafe_uint* clsafe_stray_count";
        kernel.prologue += "clsafe_state->stray_count = clsafe_stray_count;\n";
    }
    kernel.epilogue += "clsafe_report(clsafe_state);\n";
}

}  // namespace clsafe::detail
