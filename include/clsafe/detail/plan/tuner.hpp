// Refines an independent kernel's group shape from the times of launches that the program makes anyway.
#pragma once

#include "group.hpp"

namespace clsafe::detail {

class group_tuner {
public:
    /// Shorter launches cost what the host spends on them, whatever their shape.
    static constexpr double worth_tuning = 25e-6;
    /// Trials may add this share to the time of the launches.
    static constexpr double allowance = 0.02;

    /// A CPU driver compiles for each shape, so there the first trial has to be earned too.
    group_tuner(const range& items, const group_limits& limits)
        : items_{items}, shapes_{group_candidates(items, limits)}, credit_{limits.cpu ? -0.2 : 500e-6} {}

    const range& items() const { return items_; }
    bool settled() const { return trying_ == shapes_.size(); }
    const extent& best() const { return shapes_[best_]; }
    const extent& trial() const { return shapes_[trying_]; }

    /// Call once for each launch that could be a trial, with the time expected of it. If true, it is one.
    bool wants_trial(double seconds) {
        if (settled() || seconds < worth_tuning) return false;
        if (trying_ > 0) seconds = best_seconds_;
        credit_ += allowance * seconds;
        return credit_ > (trying_ > 0 && samples_ == 0 ? seconds / 4 : 0);  // A new shape is likely to lose.
    }

    /// Takes the device's time of a launch with `trial()`, and how long the program waited for it.
    /// A shape gets three launches, or fewer if it is clearly no better.
    void record(double seconds, double waited) {
        fastest_ = samples_++ == 0 ? seconds : std::min(fastest_, seconds);
        credit_ -= waited - (trying_ == 0 ? seconds : best_seconds_);
        if (samples_ < 3 && (trying_ == 0 || fastest_ < (samples_ == 1 ? 1.2 : 1.02) * best_seconds_)) return;
        if (trying_ == 0 || fastest_ < 0.98 * best_seconds_) {
            best_ = trying_;
            best_seconds_ = fastest_;
        }
        samples_ = 0;
        trying_ = best_seconds_ < worth_tuning ? shapes_.size() : trying_ + 1;
    }

private:
    range items_;
    std::vector<extent> shapes_;
    std::size_t best_ = 0, trying_ = 0;
    int samples_ = 0;
    double credit_, best_seconds_ = 0, fastest_ = 0;
};

/// What tuning has to say about one launch of an independent kernel.
struct group_advice {
    extent local{};         ///< Zeros if the range is not tuned.
    bool is_trial = false;  ///< The launch is to be timed, and the time given to `tuner_set::record_trial`.
    bool settled = true;    ///< Later launches over this range will get the same advice.
    bool by_range = false;  ///< Some ranges have a shape of their own.
};

/// A kernel's tuners, one for each range that is worth it.
class tuner_set {
public:
    /// Call once for each launch that is decided anew. `seconds` is negative unless it is known to be short.
    group_advice advise(const range& items, const group_limits& limits, double seconds) {
        repeats_ = items == latest_ ? repeats_ + 1 : 0;
        latest_ = items;
        const bool worth_it = seconds >= group_tuner::worth_tuning;
        group_tuner* const tuner = find(items, limits, worth_it && repeats_ >= 2);
        if (tuner == nullptr) return {{}, false, !worth_it, !tuners_.empty()};
        const bool is_trial = tuner->wants_trial(seconds);
        return {is_trial ? tuner->trial() : tuner->best(), is_trial, !worth_it || tuner->settled(), true};
    }

    /// For the launch that was advised last; see `group_tuner::record`.
    void record_trial(double seconds, double waited) { tuners_[in_use_].record(seconds, waited); }

    /// Zeros if the range is not tuned.
    extent best(const range& items, const group_limits& limits) {
        const group_tuner* const tuner = find(items, limits, false);
        return tuner != nullptr ? tuner->best() : extent{};
    }

private:
    /// A CPU driver compiles for each shape, so there a kernel's first few ranges get a tuner at once, and no
    /// others do.
    group_tuner* find(const range& items, const group_limits& limits, bool deserves_one) {
        for (std::size_t i = 0; i < tuners_.size(); ++i) {
            if (tuners_[i].items() != items) continue;
            if (items == latest_) in_use_ = i;
            return &tuners_[i];
        }
        const bool has_room = tuners_.size() < (limits.cpu ? 4U : 32U);
        if (!has_room || !(limits.cpu || deserves_one)) return nullptr;
        if (items == latest_) in_use_ = tuners_.size();
        return &tuners_.emplace_back(items, limits);
    }

    std::vector<group_tuner> tuners_;
    std::size_t in_use_ = 0;  ///< The tuner of `latest_`.
    range latest_{0};
    std::uint64_t repeats_ = 0;
};

}  // namespace clsafe::detail
