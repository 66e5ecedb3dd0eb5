// Compares two ways to run a launch, by timing them in turn.
//
// A device's speed drifts, and so may the work in a launch. So the holder, which is the best way so far, is
// timed again beside each challenger. Each side counts with its shortest time, since noise only ever adds.
#pragma once

#include <algorithm>
#include <limits>

namespace clsafe::detail {

class tuning_duel {
public:
    /// A challenger must be this much faster to win.
    static constexpr double margin = 1.02;

    bool has_started() const { return launches_ > 0; }
    bool is_challengers_turn() const { return launches_ % 2 == 1; }
    double holder_seconds() const { return holder_; }
    double gain() const { return holder_ / challenger_; }

    void record(double seconds) {
        double& shortest = is_challengers_turn() ? challenger_ : holder_;
        shortest = std::min(shortest, std::max(seconds, 1e-9));
        ++launches_;
    }

    /// A close duel takes four rounds, and one that is clearly lost a single round.
    bool is_over() const {
        if (launches_ == 0 || is_challengers_turn()) return false;
        if (launches_ == 2) return gain() < 0.7;
        return gain() < 0.97 || (launches_ == 6 && gain() > 1.2) || launches_ == 8;
    }

    bool challenger_wins() const { return gain() > margin; }

private:
    int launches_ = 0;
    double holder_ = std::numeric_limits<double>::infinity();
    double challenger_ = std::numeric_limits<double>::infinity();
};

}  // namespace clsafe::detail
