// Boxes of inputs: an interval for each value of a launch that a result depends on.
//
// A result that was found for a box holds for every launch inside it, and testing that takes a few
// comparisons.
#pragma once

#include <cstring>

#include "../analysis/index/model.hpp"
#include "launch_values.hpp"
#include "proof_forms.hpp"

namespace clsafe::detail::symbolic {

/// An interval for each of a model's inputs.
using input_ranges = std::vector<interval>;

/// The values of an input in one launch. Unlike in an `interval`, no number here stands for infinity.
struct input_reading {
    std::int64_t low = INT64_MIN;
    std::int64_t high = INT64_MAX;

    static constexpr input_reading of(std::int64_t number) { return {number, number}; }

    static constexpr input_reading of_count(std::uint64_t count) {
        return of(static_cast<std::int64_t>(std::min<std::uint64_t>(count, infinite)));
    }

    static constexpr input_reading of_bits(std::uint64_t bits, scalar type) {
        if (type == scalar::i32) return of(static_cast<std::int32_t>(bits));
        return type == scalar::u64 ? of_count(bits) : of(static_cast<std::int64_t>(wrapped(bits, type)));
    }
};

inline input_reading read_integer(scalar type, const argument_value& argument) {
    const input_reading first = input_reading::of_bits(argument.bits, type);
    if (!argument.highest) return first;
    const input_reading last = input_reading::of_bits(*argument.highest, type);
    return {std::min(first.low, last.low), std::max(first.high, last.high)};
}

inline input_reading read_member(const input& wanted, const argument_value& argument) {
    if (wanted.offset + size_of(wanted.type) > argument.contents.size()) return {};
    std::uint64_t bits = 0;
    std::memcpy(&bits, &argument.contents[wanted.offset], size_of(wanted.type));
    return input_reading::of_bits(bits, wanted.type);
}

inline input_reading read_group_input(const input& wanted, const launch_values& launch) {
    constexpr std::uint64_t largest_unknown_group = 1 << 16;
    const std::uint64_t size = launch.size[wanted.index];
    const std::uint64_t local = launch.local[wanted.index];
    if (wanted.kind == input_kind::local_size) {
        if (local != 0) return input_reading::of_count(local);
        return {1, input_reading::of_count(std::max(size, largest_unknown_group)).high};
    }
    if (local == 0) return {0, 1};
    return input_reading::of((std::has_single_bit(local) ? size & (local - 1) : size % local) == 0);
}

inline input_reading read_part_input(const input& wanted, const launch_values& launch) {
    if (!launch.part) return input_reading::of(0);
    const std::uint64_t first = launch.part->first[wanted.index];
    if (wanted.kind == input_kind::items_before) return input_reading::of_count(first);
    const std::uint64_t size = launch.size[wanted.index];
    return input_reading::of_count(size - std::min(size, first + launch.part->size[wanted.index]));
}

/// Every warm launch calls this for each side of a box.
inline input_reading read_input(const input& wanted, const launch_values& launch) {
    constexpr std::uint64_t largest_alignment = 128;
    const auto argument = [&]() -> const argument_value& { return launch.arguments[wanted.index]; };
    switch (wanted.kind) {
        case input_kind::integer:
            return read_integer(wanted.type, argument());
        case input_kind::member:
            return read_member(wanted, argument());
        case input_kind::window_start:
            return input_reading::of(argument().window_start);
        case input_kind::window_end:
            return input_reading::of(std::min(argument().window_start, infinite - 1) +
                                     input_reading::of_count(argument().window_bytes).low);
        case input_kind::alignment:
            return input_reading::of_count(std::min(argument().alignment, largest_alignment));
        case input_kind::extent:
            return input_reading::of_count(argument().extent[wanted.offset]);
        case input_kind::dimensions:
            return input_reading::of(launch.dimensions);
        case input_kind::global_offset:
            return input_reading::of_count(launch.offset[wanted.index]);
        case input_kind::global_size:
            return input_reading::of_count(launch.size[wanted.index]);
        case input_kind::local_size:
        case input_kind::is_uniform:
            return read_group_input(wanted, launch);
        default:
            return read_part_input(wanted, launch);
    }
}

inline interval interval_of(const input& wanted, const launch_values& launch) {
    const input_reading found = read_input(wanted, launch);
    return interval::between(found.low, found.high).within(interval::of_type(wanted.type));
}

inline input_ranges read_inputs(const index_model& model, const launch_values& launch) {
    input_ranges ranges;
    ranges.reserve(model.inputs.size());
    for (const input& wanted : model.inputs) ranges.push_back(interval_of(wanted, launch));
    return ranges;
}

class input_box {
public:
    struct side {
        input source;
        std::uint32_t id = 0;
        interval allowed;
        input_reading limits;  ///< The same, for comparing with a launch.
    };

    /// It contains every launch.
    input_box() = default;

    /// The inputs that are not in `read` may have any value.
    input_box(const index_model& model, const input_ranges& ranges, const id_set& read) {
        const std::vector<std::uint32_t> ids = read.members();
        sides_.reserve(ids.size());
        for (const std::uint32_t id : ids) {
            const interval allowed = ranges[id];
            if (allowed.contains(interval::of_type(model.inputs[id].type))) continue;
            input_reading limits;
            if (is_finite(allowed.low)) limits.low = allowed.low;
            if (is_finite(allowed.high)) limits.high = allowed.high;
            sides_.push_back({model.inputs[id], id, allowed, limits});
        }
        // Scalars then come first, since they are the likeliest to differ, and the limits of a part come
        // last.
        std::sort(sides_.begin(), sides_.end(), [](const side& left, const side& right) {
            return std::pair{left.source.kind, left.id} < std::pair{right.source.kind, right.id};
        });
        sides_without_part_ = sides_.size();
        while (sides_without_part_ > 0 && holds_without_part(sides_[sides_without_part_ - 1]))
            --sides_without_part_;
    }

    bool contains(const launch_values& launch) const {
        for (const side& tested :
             std::span{sides_}.first(launch.part ? sides_.size() : sides_without_part_)) {
            const input_reading found = read_input(tested.source, launch);
            if (found.low < tested.limits.low || found.high > tested.limits.high) return false;
        }
        return true;
    }

    const std::vector<side>& sides() const { return sides_; }

private:
    static bool holds_without_part(const side& tested) {
        return tested.source.kind >= input_kind::items_before && tested.allowed.low == 0;
    }

    std::vector<side> sides_;
    std::size_t sides_without_part_ = 0;  ///< How many must be tested if the whole range runs.
};

}  // namespace clsafe::detail::symbolic
