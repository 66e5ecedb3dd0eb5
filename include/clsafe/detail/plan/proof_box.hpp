// Boxes of inputs: an interval for each value of a launch that a result depends on.
//
// A result that was found for a box holds for every launch inside it, and testing that takes a few
// comparisons. When a launch falls outside, the box is widened in the direction in which its values moved. So
// a counter that runs from 0 to a million leaves its box only a few times.
#pragma once

#include <cstring>

#include "../analysis/index/model.hpp"
#include "launch_values.hpp"
#include "proof_forms.hpp"

namespace clsafe::detail::symbolic {

/// An interval for each of a model's inputs.
using input_ranges = std::vector<interval>;

constexpr interval exactly(std::uint64_t number) { return interval::of_bits(number, scalar::u64); }

inline interval read_range_input(const input& wanted, const launch_values& launch) {
    constexpr std::uint64_t largest_unknown_group = 1 << 16;
    const std::uint64_t size = launch.size[wanted.index];
    const std::uint64_t local = launch.local[wanted.index];
    switch (wanted.kind) {
        case input_kind::global_offset:
            return exactly(launch.offset[wanted.index]);
        case input_kind::global_size:
            return exactly(size);
        case input_kind::items_before:
            return exactly(launch.part ? launch.part->first[wanted.index] : 0);
        case input_kind::items_after: {
            const std::uint64_t end =
                launch.part ? launch.part->first[wanted.index] + launch.part->size[wanted.index] : size;
            return exactly(size - std::min(size, end));
        }
        case input_kind::local_size:
            return local != 0 ? exactly(local)
                              : interval{1, exactly(std::max(size, largest_unknown_group)).high};
        case input_kind::is_uniform:
            if (local == 0) return {0, 1};
            return exactly((std::has_single_bit(local) ? size & (local - 1) : size % local) == 0);
        default:
            return exactly(launch.dimensions);
    }
}

inline interval read_input(const input& wanted, const launch_values& launch) {
    constexpr std::uint64_t largest_alignment = 128;
    if (wanted.kind >= input_kind::dimensions) return read_range_input(wanted, launch);
    if (wanted.index >= launch.arguments.size()) return interval::of_type(wanted.type);
    const argument_value& argument = launch.arguments[wanted.index];
    switch (wanted.kind) {
        case input_kind::integer: {
            const interval first = interval::of_bits(argument.bits, wanted.type);
            return argument.highest ? first.hull(interval::of_bits(*argument.highest, wanted.type)) : first;
        }
        case input_kind::member: {
            if (wanted.offset + size_of(wanted.type) > argument.contents.size())
                return interval::of_type(wanted.type);
            std::uint64_t bits = 0;
            std::memcpy(&bits, &argument.contents[wanted.offset], size_of(wanted.type));
            return interval::of_bits(bits, wanted.type);
        }
        case input_kind::window_start:
            return interval::only(argument.window_start);
        case input_kind::window_end: {
            const std::uint64_t bytes = std::min<std::uint64_t>(argument.window_bytes, infinite);
            return interval::only(interval::only(argument.window_start).low +
                                  static_cast<std::int64_t>(bytes));
        }
        case input_kind::alignment:
            return exactly(std::min(argument.alignment, largest_alignment));
        default:
            return exactly(argument.extent[wanted.offset]);
    }
}

inline input_ranges read_inputs(const index_model& model, const launch_values& launch) {
    input_ranges ranges;
    ranges.reserve(model.inputs.size());
    for (const input& wanted : model.inputs) ranges.push_back(read_input(wanted, launch));
    return ranges;
}

class input_box {
public:
    struct side {
        input source;
        std::uint32_t id = 0;
        interval allowed;
    };

    /// It contains every launch.
    input_box() = default;

    /// The inputs that are not in `read` may have any value.
    input_box(const index_model& model, const input_ranges& ranges, const id_set& read) {
        for (const std::uint32_t id : read.members()) {
            const input& source = model.inputs[id];
            if (!ranges[id].contains(interval::of_type(source.type)))
                sides_.push_back({source, id, ranges[id]});
        }
    }

    bool contains(const launch_values& launch) const {
        for (const side& tested : sides_) {
            if (!tested.allowed.contains(read_input(tested.source, launch))) return false;
        }
        return true;
    }

    const std::vector<side>& sides() const { return sides_; }

private:
    std::vector<side> sides_;
};

/// Searches for a wide box in which a result still holds.
///
/// Some launches have no common box, such as those whose range shrinks as an offset grows. Each trial is
/// therefore paid from a credit that only further misses refill, so that widening adds at most a quarter to
/// their cost.
class box_widener {
public:
    /// `launch` is outside `previous`. `accepts(ranges)` evaluates a box, and returns whether its result is
    /// good enough. The last box that it accepts is the widest. If `is_cautious`, a side grows to at most
    /// twice its length, and the corner that it grows towards must be accepted too.
    template <class Accepts>
    void widen(const input_ranges& launch, const input_box& previous, bool is_cautious, Accepts accepts) {
        credit_ = std::min(credit_ + 1, most_credit);
        if (credit_ < 0) return;
        const auto attempt = [&](const input_ranges& tried) {
            credit_ -= credit_per_trial;
            return accepts(tried);
        };
        input_ranges box = hull_with(launch, previous, false);
        if (!attempt(box)) {
            box = hull_with(launch, previous, true);
            if (!attempt(box)) return;
        }
        for (const input_box::side& side : previous.sides()) {
            if (!has_moved(side, launch) || side.source.kind == input_kind::is_uniform) continue;
            const bool rises = launch[side.id].high > side.allowed.high;
            const interval before = box[side.id];
            const interval limits = limits_of(side.source).hull(before);
            const auto accepts_growth = [&](std::int64_t growth) {
                const interval grown =
                    interval::between(rises ? before.low : -upper_sum(-before.low, growth),
                                      rises ? upper_sum(before.high, growth) : before.high);
                input_ranges tried = box;
                tried[side.id] = grown.within(limits);
                input_ranges corner = launch;
                corner[side.id] = interval::only(rises ? tried[side.id].high : tried[side.id].low);
                if (is_cautious && !attempt(corner)) return false;
                if (!attempt(tried)) return false;
                box = std::move(tried);
                return true;
            };
            if (is_cautious) {
                accepts_growth(upper_sum(before.high, -before.low));
            } else if (!accepts_growth(infinite)) {
                bisect(rises ? upper_sum(limits.high, -before.high) : upper_sum(before.low, -limits.low),
                       accepts_growth);
            }
        }
    }

private:
    static constexpr int credit_per_trial = 4;
    static constexpr int most_credit = 256 * credit_per_trial;

    static interval limits_of(const input& source) {
        const bool is_count = source.kind > input_kind::window_end;
        return is_count ? interval{0, infinite} : interval::of_type(source.type);
    }

    /// Indices are linear only for one group size, so each size has a box of its own.
    static bool has_moved(const input_box::side& side, const input_ranges& launch) {
        return side.source.kind != input_kind::local_size && !side.allowed.contains(launch[side.id]);
    }

    static input_ranges hull_with(input_ranges launch, const input_box& previous, bool only_moved) {
        for (const input_box::side& side : previous.sides()) {
            if (side.source.kind == input_kind::local_size || (only_moved && !has_moved(side, launch)))
                continue;
            launch[side.id] = launch[side.id].hull(side.allowed);
        }
        return launch;
    }

    /// Ends with the largest power of two up to `room` that is accepted.
    template <class AcceptsGrowth>
    static void bisect(std::int64_t room, AcceptsGrowth accepts_growth) {
        std::int64_t good = -1;
        std::int64_t bad = std::min<std::int64_t>(bits_in(room), 62);
        while (bad - good > 1) {
            const std::int64_t middle = (good + bad) / 2;
            (accepts_growth(power_of_two(middle)) ? good : bad) = middle;
        }
    }

    int credit_ = most_credit;
};

}  // namespace clsafe::detail::symbolic
