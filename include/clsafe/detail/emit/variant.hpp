// What the host asks of a variant of a kernel, and what it gets back.
//
// A variant is the user's kernel with a few edits (emit.hpp). Every variant can run any part of a range with
// the built-in functions of the whole, and that of an independent kernel also masks surplus work-items. After
// the user's own parameters it takes, in this order:
//
//     the hidden words, as one struct, or as a buffer that holds it if `has_words_in_buffer`
//     the queue's fault log (fault_log.hpp), if `has_fault_log`
//     a buffer whose first `uint` counts stray reads, if `has_stray_count`
//     the control buffer (resume_control.hpp), if `has_control`
//     the frames buffer, if `frame_bytes` is not 0
//     a buffer with copies of the program's own constants, if `constant_copy_bytes` is not 0
#pragma once

#include <array>
#include <string>

#include "../analysis/id_set.hpp"
#include "specialisation.hpp"

namespace clsafe::detail {

/// Whether loops spend fuel, see resume.hpp. The two forms of one launch differ in nothing else.
enum class resumption : std::uint8_t {
    none,
    starts,     ///< Runs the kernel from its top. Work-items may pause.
    continues,  ///< Runs the work-items that have paused, in the same part of the range and the same groups.
};

struct variant_form {
    id_set checked;    ///< The accesses whose bounds are checked.
    id_set realigned;  ///< Those that get no more than their `element_alignment`, which is checked.
    id_set moved;      ///< The `__constant` parameters that become `__global const`, in whole groups.
    std::array<std::size_t, 3> required{};  ///< A group size to compile for, if not 0.
    unsigned dimensions = 3;                ///< Those of the range, or of the group if it has more.
    bool is_shifted = false;                ///< Some buffer's element 0 is not at the start of its `cl_mem`.
    /// Every pointer argument starts at element 0 and has fewer than 2^31 bytes, so 32 bits can check an
    /// index.
    bool has_small_arguments = false;
    /// No buffer that the kernel may write overlaps another, so a loop's limit in an input cannot change.
    bool has_separate_buffers = false;
    bool stray_reads_give_zero = false;  ///< They are counted, and are no fault.
    /// A CPU is fastest if rare cases are branches and calls. A GPU is faster without either.
    bool is_for_cpu = false;
    resumption resumes = resumption::none;
    bool is_gated = false;  ///< It does nothing if an earlier launch has paused, see resume_control.hpp.
    bool meters_every_loop = false;  ///< Even short ones with a constant number of rounds. Tests use it.
    std::uint32_t inspection = 0;    ///< If not 0, which of its plans the kernel's inspector writes it from.
    specialisation special{};        ///< It may coarsen only if `can_coarsen`.
    unsigned copy = 0;               ///< Makes the same code into a program that a driver takes for another.
    bool operator==(const variant_form&) const = default;
};

/// A fault or a pause belongs to one work-item, so a variant that may have either is not coarsened.
inline bool can_coarsen(const variant_form& form) {
    return form.checked.empty() && form.realigned.empty() && form.resumes == resumption::none;
}

enum class word_meaning : std::uint8_t {
    // For the dimension `index`.
    first_id,    ///< The global id of the part's first work-item. The variant itself is launched from id 0.
    item_count,  ///< Of the part, without surplus work-items.
    global_size,
    global_offset,
    first_group,
    group_count,  ///< Of the whole range. 0 if the driver chooses the group.
    // For the parameter `index`.
    shift,         ///< Bytes from the start of the `cl_mem` to element 0. It may be negative.
    window_start,  ///< Bytes from element 0 to the first that may be touched.
    window_bytes,  ///< How many may be touched.
    serial,        ///< The launch's number in the fault log: 32 bits, and not 0.
    fuel,          ///< What each work-item may spend in this slice: from 1 to `most_fuel` rough operations.
    ticket,        ///< Tells this enqueue from all others in the control buffer: 32 bits, and not 0.
};

struct hidden_word {
    word_meaning meaning = word_meaning::first_id;
    std::uint32_t index = 0;
};

/// The kernel in a variant's text that fills the copies of constants. It takes only their buffer.
inline constexpr const char* constant_copy_kernel = "clsafe_copy_constants";

struct emitted_variant {
    std::string text;
    std::string_view options;        ///< For the driver, besides the program's own. The text determines them.
    std::string entry;               ///< The kernel's name in `text`.
    std::vector<hidden_word> words;  ///< Only those that the variant uses, and at least one.
    std::size_t word_bytes = 8;      ///< 4 on a device with 32-bit addresses.
    bool has_words_in_buffer = false;  ///< The device's limit on parameters leaves no room for them.
    bool has_fault_log = false;
    bool has_stray_count = false;
    bool has_control = false;
    std::uint64_t frame_bytes = 0;      ///< For each work-item. 0 if none can pause.
    std::uint64_t own_local_bytes = 0;  ///< Room in the frames buffer for the kernel's own `__local` arrays.
    std::uint64_t constant_copy_bytes = 0;
};

}  // namespace clsafe::detail
