// Widens the box of a result when a launch falls outside it, in the direction in which the launch's values
// moved.
//
// A counter that runs from 0 to a million then leaves its box only a few times: [0, 0], [0, 65], [0, 2179],
// ...
#pragma once

#include <functional>

#include "proof_box.hpp"

namespace clsafe::detail::symbolic {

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
