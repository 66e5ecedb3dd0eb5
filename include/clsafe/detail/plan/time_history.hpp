// Predicts a launch's time from its work and from launches that were timed.
//
// plan/cost.hpp counts a launch's work from its trip counts. If that count is exact, the time of any timed
// launch is scaled by the ratio of the two counts. If data can end a loop or prolong it, the count does not
// tell enough, and only a launch whose scalars were within a factor of two is taken as a guide.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace clsafe::detail {

/// What a launch's cost may depend on.
struct magnitudes {
    double work = 1, item_work = 1;  ///< Operations of the whole launch, and of its busiest work-item.
    // These two are empty if the work alone tells enough.
    std::vector<double> counts{};  ///< The range and the integers, with their signs and never within (-1, 1).
    std::vector<double> reals{};   ///< The absolute values of floating-point scalars.
};

/// Writes a launch's magnitudes over those of the launch before it, and tells whether they differ.
class magnitude_writer {
public:
    magnitude_writer(magnitudes& target, double work, double item_work) : target_{target} {
        update(target.work, std::max(work, 1.0));
        update(target.item_work, std::max(item_work, 1.0));
    }

    void add_count(double value) { add(target_.counts, counts_++, value < 0 ? value : std::max(value, 1.0)); }
    void add_real(double value) { add(target_.reals, reals_++, value); }

    bool finish() {
        changed_ |= counts_ != target_.counts.size() || reals_ != target_.reals.size();
        target_.counts.resize(counts_);
        target_.reals.resize(reals_);
        return changed_;
    }

private:
    /// A prediction is only good to a factor of two, so a slight drift is not worth a new one.
    void update(double& kept, double value) {
        if (std::fabs(value - kept) <= std::fabs(kept) / 32) return;
        kept = value;
        changed_ = true;
    }

    void add(std::vector<double>& list, std::size_t index, double value) {
        if (index < list.size()) return update(list[index], value);
        list.push_back(value);
        changed_ = true;
    }

    magnitudes& target_;
    std::size_t counts_ = 0, reals_ = 0;
    bool changed_ = false;
};

/// The most seconds that a slow device of its kind takes for some work, if every access misses the caches.
struct slowest_device {
    bool cpu = false;
    std::size_t compute_units = 1;

    /// For each operation, while the device is full.
    constexpr double shared() const { return (cpu ? 4e-9 : 0.5e-9) / static_cast<double>(compute_units); }
    /// For each operation of one work-item.
    constexpr double serial() const { return cpu ? 4e-9 : 100e-9; }
    constexpr double seconds(double work, double item_work) const {
        return std::max(work * shared(), item_work * serial());
    }
};

/// A launch counts as bounded if even that device would end it in the time of this many slices.
inline constexpr double tolerated_slices = 8;

struct prediction {
    double seconds = -1;   ///< Negative if no timed launch is a guide to this one.
    double peak = 0;       ///< The most seconds that one work-item adds to a slice, for each step.
    bool doubted = false;  ///< New contents of a buffer may have changed the cost.
    /// Bounds that follow from the work alone, on the slowest device. Endless if the work has no bound.
    double at_most = HUGE_VAL, peak_at_most = HUGE_VAL;
    bool is_exact = false;                 ///< The work does not depend on data.
    double item_work = 0, most_trips = 0;  ///< Of the busiest work-item, for each step.

    constexpr bool known() const { return seconds >= 0; }
};

class time_history {
public:
    /// Sets `seconds` and `peak`. An estimate from a much smaller launch must be far within the `budget`,
    /// because larger data may no longer fit the caches.
    prediction predict(const magnitudes& now, double budget) const {
        match best;
        double scaled_down = 0;  // The longest estimate from a larger launch.
        for (const entry& timed : entries_) {
            const double share = now.work / timed.lowest.work;
            if (share < 1) scaled_down = std::max(scaled_down, timed.seconds * share);
            const match candidate = compare(timed, now);
            if (candidate.found == nullptr) continue;
            if (candidate.growth > 4 && candidate.seconds() > budget / 16) continue;

            const bool is_tie = best.found != nullptr && candidate.distance == best.distance;
            if (is_tie ? candidate.seconds() > best.seconds() : candidate.distance < best.distance)
                best = candidate;
        }
        if (best.found == nullptr) return {};
        // A smaller launch may spend its time on other things than the loops that have grown.
        const double seconds = best.growth > 2 ? std::max(best.seconds(), scaled_down) : best.seconds();
        // A much smaller launch does not keep the device busy, and its peak would be too low.
        return {seconds, best.found->peak * std::max(best.item_growth, 1.0)};
    }

    /// Work up to this takes so little time that nothing is gained by counting it exactly.
    double negligible_work() const { return negligible_work_; }

    void record(const magnitudes& now, double seconds, double peak, double budget) {
        if (seconds < 100e-6) negligible_work_ = std::max(negligible_work_, 2 * now.work);
        for (entry& timed : entries_)
            if (merge(timed, now, seconds, peak, budget)) return;
        if (entries_.size() < capacity) entries_.emplace_back();
        entries_[recorded_++ % capacity] = {now, now.reals, seconds, peak};
    }

private:
    static constexpr std::size_t capacity = 64;

    /// It spans the reals from those of `lowest` to `highest`.
    struct entry {
        magnitudes lowest;
        std::vector<double> highest;
        double seconds = 0, peak = 0;
    };

    struct match {
        const entry* found = nullptr;
        double growth = 1, item_growth = 1;
        double distance = HUGE_VAL;  ///< 1 for the very same launch.
        double seconds() const { return found->seconds * growth; }
    };

    static bool covers(const entry& timed, const magnitudes& now, double factor) {
        for (std::size_t i = 0; i < now.reals.size(); ++i)
            if (now.reals[i] * factor < timed.lowest.reals[i] || now.reals[i] > timed.highest[i] * factor)
                return false;
        return true;
    }

    static double distance_of(double ratio) { return std::max(ratio, 1 / ratio); }

    static match compare(const entry& timed, const magnitudes& now) {
        const magnitudes& then = timed.lowest;
        if (then.counts.size() != now.counts.size() || then.reals.size() != now.reals.size()) return {};
        if (!covers(timed, now, 2)) return {};
        double scalar_growth = 1;
        double distance = covers(timed, now, 1) ? 1 : 2;
        for (std::size_t i = 0; i < now.counts.size(); ++i) {
            const double ratio = now.counts[i] / then.counts[i];
            if (ratio > 2 || ratio < 0.5) return {};
            scalar_growth *= std::max(ratio, 1.0);
            distance *= distance_of(ratio);
        }
        // Time follows the total while the device is full, and the busiest work-item while it is not.
        const double total = now.work / then.work;
        const double item = now.item_work / then.item_work;
        const double growth = std::max({total, item, now.counts.empty() ? 0 : scalar_growth});
        return {&timed, growth, std::max(item, scalar_growth),
                distance * distance_of(total) * distance_of(item)};
    }

    /// Adds a launch to an entry that differs at most in its reals. False if it needs one of its own.
    static bool merge(entry& timed, const magnitudes& now, double seconds, double peak, double budget) {
        const magnitudes& then = timed.lowest;
        if (then.work != now.work || then.item_work != now.item_work || then.counts != now.counts ||
            then.reals.size() != now.reals.size())
            return false;
        const bool negligible = std::max(timed.seconds, seconds) < budget / 64;
        const bool alike = negligible || (seconds < 4 * timed.seconds && timed.seconds < 4 * seconds);
        const bool within = covers(timed, now, 1);
        if (!alike && !within) return false;
        // One set of reals does not speak for the rest of an entry's span, so that keeps its longest time.
        const bool is_point = within && then.reals == timed.highest;
        timed.seconds = is_point ? seconds : std::max(timed.seconds, seconds);
        timed.peak = is_point ? peak : std::max(timed.peak, peak);
        for (std::size_t i = 0; i < now.reals.size(); ++i) {
            timed.lowest.reals[i] = std::min(timed.lowest.reals[i], now.reals[i]);
            timed.highest[i] = std::max(timed.highest[i], now.reals[i]);
        }
        return true;
    }

    std::vector<entry> entries_;
    std::size_t recorded_ = 0;
    double negligible_work_ = 0;
};

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

/// Remembers which contents of its buffers a kernel was timed with. A key stands for one set of contents.
class contents_history {
public:
    /// Whether a launch with these contents is to be timed before its prediction is trusted.
    bool doubts(std::uint64_t key) {
        if (std::find(timed_.begin(), timed_.end(), key) != timed_.end()) return false;
        if (trusted_ == 0) return true;
        --trusted_;
        return false;
    }

    /// A program that writes new contents for every launch cannot wait for each. So once many in a row have
    /// taken their predicted time, ever more are trusted between two that are timed.
    void record(std::uint64_t key, bool as_predicted) {
        if (!as_predicted) streak_ = trusted_ = 0;
        if (std::find(timed_.begin(), timed_.end(), key) != timed_.end()) return;
        timed_[recorded_++ % timed_.size()] = key;
        if (as_predicted) ++streak_;
        if (streak_ > 16) trusted_ = 1U << std::min(streak_ - 16, 12U);
    }

private:
    std::array<std::uint64_t, 16> timed_{};
    std::size_t recorded_ = 0;
    unsigned streak_ = 0, trusted_ = 0;
};

}  // namespace clsafe::detail
