// The layout of the buffer that the host and an inspected variant share. It is an array of 64-bit words:
//
//     findings    one record for each kind, filled by the first work-item that finds one
//     settings    the group size, and a word that the device sets if it runs out of barrier numbers
//     table       one row for each object: where its cells are
//     marks       for groups that synchronise through atomics: who has released, and who has acquired
//     cells       the latest write of each cell, then two of its readers, then in __local memory why it is
//     unset
//
// All but the settings and the table start as zeros. A write or a reader is a stamp. From its low end it has
// 32 bits for the work-item, 7 for a hash of the value, 1 for "atomic", the site, and the number of barriers
// passed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clsafe::detail::inspection {

/// In the order in which they are reported, since one kind often causes the later ones.
enum class finding_kind : std::uint8_t {
    divergent_barrier,
    divergent_copy,
    unawaited_copy,
    race,
    unset_value
};

struct finding {
    std::uint64_t is_claimed;
    std::uint64_t site;
    std::uint64_t other_site;  ///< The other access, the vote, or the use.
    std::uint64_t item;
    std::uint64_t other_item;
    std::uint64_t object;      ///< `no_id` if it is not known.
    std::uint64_t offset;      ///< In bytes, or in elements of a private array.
    std::uint64_t group_size;  ///< 16 bits for each dimension.
};

struct table_row {
    std::uint64_t first_word = 0;
    std::uint64_t skipped_bytes = 0;  ///< Arguments that overlap share cells, and this one starts later.
    std::uint64_t cells = 0;          ///< For each group, in `__local` memory.
    std::uint64_t cell_shift = 0;
    std::uint64_t cell_words = 0;  ///< 1 if nothing reads it, 3 if something does, 4 in `__local` memory.
    std::uint64_t groups = 0;      ///< Those from this one on are not inspected.
    std::uint64_t map_start = 0;   ///< Where the argument starts in its allocation, for unwritten_map.hpp.
};

struct shadow_header {
    finding findings[5];
    std::uint64_t group_size[3];  ///< Zeros if the driver chooses.
    std::uint64_t ran_out_of_barriers;
};

inline constexpr std::size_t header_words = sizeof(shadow_header) / 8;
inline constexpr std::size_t row_words = sizeof(table_row) / 8;
inline constexpr std::size_t mark_count =
    16384;  ///< Of 32 bits. Groups share them by their number's low bits.
inline constexpr std::size_t local_cell_words = 4;
inline constexpr std::uint32_t most_sites = 0xffff;
/// In the shadow of a variable, 0 means that it is set and 1 that it is only declared. Sites come after
/// those.
inline constexpr std::uint32_t first_site = 2;

}  // namespace clsafe::detail::inspection
