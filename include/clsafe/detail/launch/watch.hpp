// Progress, stop requests and deadlines.
//
// A long launch comes here between its slices. `reason_to_stop` says whether it should end early, and
// `progress_reporter` turns the fraction that is done into a rate and a remaining time for the user's
// callback.
#pragma once

#include "../driver/calls.hpp"

namespace clsafe::detail {

/// Why the work should end now, or null.
inline const char* reason_to_stop(const launch_control* control) {
    if (control == nullptr) return nullptr;
    if (control->stop) return "a stop request";
    if (control->deadline && std::chrono::steady_clock::now() >= *control->deadline) return "its deadline";
    return nullptr;
}

[[noreturn]] inline void throw_cancelled(std::string_view subject, call_site where, const char* reason,
                                         double fraction) {
    throw cancelled{subject, where, {"was ended by ", reason, ", ", one_decimal(100 * fraction), "% done"}};
}

class progress_reporter {
public:
    progress_reporter(const launch_control* control, double total) : control_{control}, total_{total} {}

    /// The rate is taken from the first report on, since a build may come before it.
    void report(double fraction) {
        if (control_ == nullptr || !control_->on_progress) return;
        constexpr double least_seconds = 1e-9;
        const double time = now();
        const double speed = (fraction - base_fraction_) / std::max(time - base_time_, least_seconds);
        if (base_fraction_ == 0) {
            base_fraction_ = fraction;
            base_time_ = time;
        }
        control_->on_progress({fraction, total_ * speed, seconds{time - start_},
                               seconds{speed > 0 ? (1 - fraction) / speed : 0}});
    }

private:
    const launch_control* control_;
    double total_;
    double start_ = now();
    double base_time_ = start_;
    double base_fraction_ = 0;
};

}  // namespace clsafe::detail
