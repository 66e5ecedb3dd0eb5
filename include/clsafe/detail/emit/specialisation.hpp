// What a specialised variant assumes of its launches, so that the device's compiler can make it faster.
// specialise.hpp, align.hpp, unroll.hpp and coarsen.hpp make the edits, and plan/tuner.hpp finds out whether
// they pay.
#pragma once

#include <algorithm>
#include <vector>

#include "../../range.hpp"

namespace clsafe::detail {

struct fixed_integer {
    std::uint32_t parameter = 0;
    std::uint64_t bits = 0;  ///< Not sign-extended.
    bool operator==(const fixed_integer&) const = default;
};

/// A coarsened variant runs only ids below this, so that the compiler knows that its sums do not wrap.
inline constexpr std::size_t most_coarsened_ids = std::size_t{1} << 30;

/// In bytes for a buffer, and in work-items for a range's offset. It is a multiple of every tile's sides.
inline constexpr std::size_t assumed_alignment = 16;

/// How many of the user's work-items one work-item of a variant stands for.
struct coarsening {
    unsigned across = 1;  ///< In dimension 0.
    unsigned down = 1;    ///< In dimension 1. These are always neighbours.
    /// The distance between the ids in dimension 0. A CPU wants neighbours, which fill a vector register. A
    /// GPU wants the neighbours to stay in neighbouring work-items, whose accesses it joins.
    unsigned spacing = 1;

    constexpr unsigned copies() const { return across * down; }

    /// The variant's work-items that cover `size` of the user's.
    constexpr extent items_for(const extent& size) const {
        const auto runs = static_cast<std::size_t>(divide_up(size[0], std::uint64_t{across} * spacing));
        return {runs * spacing, static_cast<std::size_t>(divide_up(size[1], down)), size[2]};
    }

    /// The user's work-items that a group of the variant's stands for, in whole tiles.
    constexpr extent covered_by(const extent& local) const {
        return {std::max<std::size_t>(local[0], spacing) * across, local[1] * down, local[2]};
    }

    bool operator==(const coarsening&) const = default;
};

struct specialisation {
    bool restricts = false;  ///< No buffer that the kernel may write overlaps another.
    std::vector<fixed_integer> integers{};
    coarsening tile{};
    bool aligns = false;    ///< The buffers and the range start at multiples of `assumed_alignment`.
    unsigned unrolled = 0;  ///< The rounds of an innermost loop that run as one. 0 leaves it to the compiler.

    bool empty() const {
        return !restricts && integers.empty() && tile.copies() == 1 && !aligns && unrolled == 0;
    }
    bool operator==(const specialisation&) const = default;
};

}  // namespace clsafe::detail
