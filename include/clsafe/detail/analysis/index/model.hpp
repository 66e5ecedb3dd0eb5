// The index model of a kernel: what must hold for its accesses to be safe, and how its loops run, as terms
// over the values of a launch.
//
// `model_of` (build_model.hpp) makes it once for each kernel, with every call inlined. For
//
//     if (i < n) out[i] = 0;
//
// it has one guard, `i < n`, and under it two requirements: `start of out <= 4 * i` and `4 * i + 4 <= end of
// out`. plan/proof.hpp and plan/cost.hpp evaluate the model for each launch.
#pragma once

#include "../summary.hpp"
#include "terms.hpp"

namespace clsafe::detail::symbolic {

using guard_id = std::uint32_t;

enum class input_kind : std::uint8_t {
    // Of the parameter `index`
    integer,
    member,  ///< An integer at `offset` in a vector or a struct.
    window_start,
    window_end,
    alignment,
    extent,  ///< Of an image, in the dimension `offset`.
    // Of the range, in the dimension `index`
    dimensions,
    global_offset,
    global_size,
    local_size,
    is_uniform,    ///< 1 if the local size divides the global size.
    items_before,  ///< How many work-items come before the part that runs.
    items_after,
};

/// A value of the launch that some term uses.
struct input {
    input_kind kind = input_kind::integer;
    scalar type = whole_number;
    std::uint32_t index = 0;
    std::uint32_t offset = 0;

    bool operator==(const input&) const = default;
};

/// Guards form a tree. Code under a guard runs exactly when its condition and those of its ancestors hold.
struct guard {
    guard_id parent = no_id;
    term_id condition = undefined_term;
    std::uint32_t depth = 0;
};

inline constexpr guard_id root_guard = 0;

/// Under `guard`, an access needs `lower <= upper`.
struct requirement {
    access_id access = no_id;
    guard_id guard = root_guard;
    loop_id loop = no_id;  ///< The innermost one around it.
    term_id lower = undefined_term;
    term_id upper = undefined_term;
    bool is_for_alignment = false;
};

/// A plain read or write of `size` bytes of a buffer. An access has touches only if each of its executions
/// goes to one known object.
struct touch {
    access_id access = no_id;
    guard_id guard = root_guard;
    loop_id loop = no_id;
    std::uint32_t parameter = no_id;
    term_id offset = undefined_term;
    std::uint64_t size = 0;
};

/// A variable that a loop changes. `value` is `start` in the first iteration, and the last `next` after that.
struct carried_variable {
    term_id value = undefined_term;
    term_id start = undefined_term;
    term_id next = undefined_term;
};

/// One loop in one context of calls.
struct loop_model {
    std::uint32_t summary_loop = no_id;
    loop_id parent = no_id;        ///< A lower id than the loop's own.
    bool is_in_condition = false;  ///< Of its parent, which is tested once more than its body runs.
    guard_id entry = root_guard;
    guard_id body = root_guard;
    guard_id repeat = no_id;  ///< Holds when another iteration follows. None if that never happens.
    term_id condition = undefined_term;
    term_id counter = undefined_term;  ///< The number of the iteration, from 0.
    /// It is counted, so no variant leaves it early, and nothing jumps out of it.
    bool ends_by_condition = false;
    std::vector<carried_variable> variables;
    double weight = 0;  ///< The rough number of operations in one iteration, without inner loops.
};

/// The `id` terms of one dimension. Each is undefined if nothing uses it.
struct dimension_ids {
    term_id item =
        undefined_term;  ///< Counts from the part's first item. Only a kernel without groups has it.
    term_id group = undefined_term;
    term_id local = undefined_term;
    term_id premise =
        undefined_term;  ///< The condition that the group and the local id are inside the range.
};

}  // namespace clsafe::detail::symbolic

namespace clsafe::detail {

struct index_model {
    const kernel_summary* summary = nullptr;
    /// False if the kernel was too large to follow. Then no access is proved and no loop is bounded.
    bool is_complete = true;
    std::vector<symbolic::term> terms;
    std::vector<symbolic::input> inputs;
    std::array<symbolic::dimension_ids, 3> ids;
    std::vector<symbolic::guard> guards{symbolic::guard{}};
    std::vector<symbolic::requirement> requirements;  ///< In the order of execution.
    std::vector<symbolic::touch> touches;
    std::vector<symbolic::loop_model> loops;
    double weight = 0;  ///< The rough number of operations outside all loops.
    /// False if a call was not inlined, so that the loops of the function count only once.
    bool has_every_call = true;
};

}  // namespace clsafe::detail
