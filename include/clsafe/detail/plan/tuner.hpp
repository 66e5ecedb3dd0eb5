// Refines an independent kernel's group shape from the times of launches that the program makes anyway.
#pragma once

#include "group.hpp"

namespace clsafe::detail {

class group_tuner {
public:
    /// Shorter launches cost what the host spends on them, whatever their shape.
    static constexpr double worth_tuning = 15e-6;

    group_tuner(const range& items, const group_limits& limits)
        : items_{items}, shapes_{group_candidates(items, limits)} {}

    const range& items() const { return items_; }
    bool settled() const { return trying_ == shapes_.size(); }
    const extent& best() const { return shapes_[best_]; }
    const extent& trial() const { return shapes_[trying_]; }

    /// Takes the time of a launch with `trial()`. A shape gets three, or one if it is clearly no better.
    void record(double seconds) {
        fastest_ = samples_++ == 0 ? seconds : std::min(fastest_, seconds);
        if (samples_ < 3 && (trying_ == 0 || fastest_ < 1.15 * best_seconds_)) return;
        if (trying_ == 0 || fastest_ < 0.98 * best_seconds_) best_ = trying_, best_seconds_ = fastest_;
        samples_ = 0;
        trying_ = best_seconds_ < worth_tuning ? shapes_.size() : trying_ + 1;
    }

private:
    range items_;
    std::vector<extent> shapes_;
    std::size_t best_ = 0, trying_ = 0;
    int samples_ = 0;
    double best_seconds_ = 0, fastest_ = 0;
};

}  // namespace clsafe::detail
