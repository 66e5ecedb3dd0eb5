// The OpenCL C functions that a resumable variant calls, and the gate that holds a launch back behind a
// paused one.
#pragma once

#include "draft.hpp"
#include "resume_control.hpp"

namespace clsafe::detail {

static_assert(resume_control::ticket == 0 && resume_control::paused_items == 1 &&
                  resume_control::buffer_moved == 2 && resume_control::first_item == 4,
              "as in the text below");

/// A move says where one object of private or `__local` memory was when the work-item paused, and how far it
/// has moved.
inline constexpr const char* resume_types =
    "typedef struct { size_t start, bytes, distance; int space; } clsafe_move;\n";

inline constexpr const char* resume_state_members = R"(    __global uint* control;
    __global uint* frames;
    int fuel, group_fuel, has_paused, is_resuming;
    uint votes, move_count;
    volatile __local uint* ballot;
    clsafe_move* moves;
)";

inline constexpr const char* frame_functions = R"(clsafe_inline size_t clsafe_item_number(void) {
    return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}
clsafe_inline __global uint* clsafe_frame(clsafe_item* state) { return state->frames + clsafe_item_number() * clsafe_frame_words; }
clsafe_inline int clsafe_was_paused(clsafe_item* state) { return state->control[4 + clsafe_item_number()] != 0; }
clsafe_inline void clsafe_sign_off(clsafe_item* state, uint ticket, size_t buffers, int was_paused) {
    if (was_paused | state->has_paused) state->control[4 + clsafe_item_number()] = state->has_paused;
    if (!state->has_paused) return;
    clsafe_frame(state)[0] = (uint)buffers ^ (uint)(buffers >> 16 >> 16);
    state->control[0] = ticket;
    atomic_inc(state->control + 1);
}
clsafe_inline int clsafe_can_resume(clsafe_item* state, size_t buffers) {
    if (!clsafe_was_paused(state)) return 0;
    if (clsafe_frame(state)[0] == ((uint)buffers ^ (uint)(buffers >> 16 >> 16))) return 1;
    state->control[2] = 1;
    return 0;
}
#define clsafe_save(place, value) __builtin_memcpy(clsafe_frame(clsafe_state) + place, (const __private void*)&value, sizeof value)
#define clsafe_load(place, value) __builtin_memcpy((__private void*)&value, clsafe_frame(clsafe_state) + place, sizeof value)
)";

/// A pointer moves with the object that holds it, or else with the nearest. One that may be generic may lead
/// to
/// `__global` memory, so it moves only with an object that is close.
/// A space is 0 for private memory, 1 for `__local` memory and 2 for constants.
inline constexpr const char* move_functions =
    R"(clsafe_inline void clsafe_keep_start(clsafe_item* state, uint place, size_t start) {
    __builtin_memcpy(clsafe_frame(state) + place, (__private void*)&start, sizeof start);
}
clsafe_inline void clsafe_note_move(clsafe_item* state, uint place, size_t start, size_t bytes, int space) {
    clsafe_move* move = state->moves + state->move_count++;
    size_t before;
    __builtin_memcpy((__private void*)&before, clsafe_frame(state) + place, sizeof before);
    move->start = before, move->bytes = bytes, move->distance = start - before, move->space = space;
}
clsafe_inline size_t clsafe_moved(clsafe_item* state, size_t address, int space, int may_be_generic) {
    size_t least_gap = may_be_generic ? 65536 : ~(size_t)0;
    size_t distance = 0;
    for (uint i = 0; i < state->move_count ; ++i) {
        clsafe_move move = state->moves[i];
        size_t offset = address - move.start;
        size_t gap = offset < move.bytes ? 0 : (ptrdiff_t)offset < 0 ? 1 - offset : offset - move.bytes + 1;
        if ((may_be_generic ? move.space == 2 : move.space != space) || gap >= least_gap) continue;
        least_gap = gap;
        distance = move.distance;
    }
    return distance;
}
)";

/// A ballot holds the number of the latest vote at which a work-item said yes. Two take turns, because a fast
/// work-item may cast its next vote while a slow one still reads this one.
inline constexpr const char* group_functions =
    R"(clsafe_inline void clsafe_open_ballot(clsafe_item* state, __local uint* ballot) {
    state->ballot = ballot;
    ballot[0] = ballot[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}
clsafe_inline int clsafe_vote(clsafe_item* state, int says_yes) {
    ++state->votes;
    if (says_yes) state->ballot[state->votes % 2] = state->votes;
    clsafe_join
    barrier(CLK_LOCAL_MEM_FENCE);
    return state->ballot[state->votes % 2] == state->votes;
}
clsafe_inline __global uchar* clsafe_group_frame(clsafe_item* state, size_t bytes) {
    size_t group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    size_t items = get_global_size(0) * get_global_size(1) * get_global_size(2);
    return (__global uchar*)(state->frames + items * clsafe_frame_words) + group * bytes;
}
clsafe_inline __global uchar* clsafe_copy_local(__global uchar* frame, __local uchar* data, size_t bytes, int saves) {
    size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    size_t item = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
    for (size_t i = item; i < bytes; i += items) {
        if (saves) frame[i] = data[i];
        else data[i] = frame[i];
    }
    return frame + bytes;
}
)";

/// Adds the control buffer to the kernel's parameters. A gated launch that follows a paused one returns at
/// once.
inline void add_control(variant_draft& draft) {
    function_additions& kernel = draft.additions[draft.summary.entry];
    draft.result.has_control = true;
    kernel.parameters += ", __global clsafe_uint* clsafe_control";
    if (!draft.form.is_gated || draft.form.resumes == resumption::continues) return;
    kernel.prologue.insert(0, join({"const clsafe_uint clsafe_gate = clsafe_control[0];\n",
                                    "if ((clsafe_gate != 0) & (clsafe_gate != (clsafe_uint)",
                                    draft.word(word_meaning::ticket), ")) return;\n"}));
}

}  // namespace clsafe::detail
