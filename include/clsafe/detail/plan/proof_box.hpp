// Boxes of inputs: an interval for each value of a launch that a result depends on.
//
// A result that was found for a box holds for every launch inside it, and testing that takes a few
// comparisons. When a launch falls outside, the box is widened in the direction in which its values moved. So
// a counter that runs from 0 to a million leaves its box only a few times.
#pragma once

#include <cstring>
#include <functional>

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
    /// Evaluates a box, and returns whether its result is good enough. The last box that it accepts is the
    /// widest.
    using box_test = std::function<bool(const input_ranges&)>;

    /// `launch` is outside `previous`. If `is_cautious`, a side grows to at most twice its length, and the
    /// corner that it grows towards must be accepted too.
    void widen(const input_ranges& launch, const input_box& previous, bool is_cautious,
               const box_test& accepts) {
        credit_ = std::min(credit_ + 1, most_credit);
        if (credit_ < 0) return;
        search current{launch, launch, is_cautious, accepts};
        if (!find_common_box(current, previous)) return;
        for (const input_box::side& side : previous.sides()) {
            if (has_moved(side, launch) && side.source.kind != input_kind::is_uniform) extend(current, side);
        }
    }

private:
    static constexpr int credit_per_trial = 4;
    static constexpr int most_credit = 256 * credit_per_trial;

    struct search {
        const input_ranges& launch;
        input_ranges box;  ///< The widest so far.
        bool is_cautious;
        const box_test& accepts;
    };

    static interval limits_of(const input& source) {
        const bool is_count = source.kind > input_kind::window_end;
        return is_count ? interval{0, infinite} : interval::of_type(source.type);
    }

    /// Indices are linear only for one group size, so each size has a box of its own.
    static bool can_widen(const input_box::side& side) { return side.source.kind != input_kind::local_size; }

    static bool has_moved(const input_box::side& side, const input_ranges& launch) {
        return can_widen(side) && !side.allowed.contains(launch[side.id]);
    }

    bool is_accepted(const search& current, const input_ranges& tried) {
        credit_ -= credit_per_trial;
        return current.accepts(tried);
    }

    bool try_box(search& current, const input_ranges& tried) {
        if (!is_accepted(current, tried)) return false;
        current.box = tried;
        return true;
    }

    /// Tries to join the launch to the whole previous box. That may have been extended too far, so the next
    /// try is only the values that launches really had, and the last is only the sides that moved.
    bool find_common_box(search& current, const input_box& previous) {
        const input_ranges& launch = current.launch;
        if (seen_.empty()) seen_ = launch;
        input_ranges with_previous = launch;
        input_ranges with_seen = launch;
        input_ranges with_moved = launch;
        for (const input_box::side& side : previous.sides()) {
            if (!can_widen(side)) continue;
            with_previous[side.id] = launch[side.id].hull(side.allowed);
            with_seen[side.id] = launch[side.id].hull(seen_[side.id]);
            if (has_moved(side, launch)) with_moved[side.id] = with_previous[side.id];
        }
        seen_ = with_seen;
        if (try_box(current, with_previous) || try_box(current, with_seen)) return true;
        seen_ = launch;
        return try_box(current, with_moved);
    }

    /// Moves one side further in the direction in which the launch left it.
    void extend(search& current, const input_box::side& side) {
        const bool rises = current.launch[side.id].high > side.allowed.high;
        const interval before = current.box[side.id];
        const interval limits = limits_of(side.source).hull(before);
        const auto try_growth = [&](std::int64_t growth) {
            const std::int64_t reach = upper_sum(rises ? before.high : -before.low, growth);
            const interval grown = before.hull(interval::only(rises ? reach : -reach)).within(limits);
            input_ranges tried = current.launch;
            tried[side.id] = interval::only(rises ? grown.high : grown.low);
            if (current.is_cautious && !is_accepted(current, tried)) return false;
            tried = current.box;
            tried[side.id] = grown;
            return try_box(current, tried);
        };
        const std::int64_t length = upper_sum(upper_sum(before.high, -before.low), 1);
        if (current.is_cautious) {
            try_growth(length);
            return;
        }
        // Short of any limit, taking all the room that there is would leave none for the other inputs.
        const std::int64_t generous = times(length, 32);
        if (try_growth(infinite) || try_growth(generous)) return;
        std::int64_t good_exponent = -1;
        std::int64_t bad_exponent = std::min<std::int64_t>(bits_in(generous), 62);
        while (bad_exponent - good_exponent > 1) {
            const std::int64_t middle = (good_exponent + bad_exponent) / 2;
            (try_growth(power_of_two(middle)) ? good_exponent : bad_exponent) = middle;
        }
    }

    input_ranges seen_;  ///< A box around the launches that missed, since they last had no common box.
    int credit_ = most_credit;
};

}  // namespace clsafe::detail::symbolic
