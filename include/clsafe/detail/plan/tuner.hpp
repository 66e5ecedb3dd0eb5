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
        if (trying_ == 0 || fastest_ < 0.98 * best_seconds_) best_ = trying_, best_seconds_ = fastest_;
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

}  // namespace clsafe::detail
