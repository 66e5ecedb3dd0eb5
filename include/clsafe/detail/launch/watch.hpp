// Progress, stop requests and deadlines.
#pragma once

#include "../driver/calls.hpp"

namespace clsafe::detail {

/// Why the work should end now, or null.
inline const char* reason_to_stop(const launch_control* control) {
    if (control == nullptr) return nullptr;
    if (control->stop) return "a stop request";
    return control->deadline && std::chrono::steady_clock::now() >= *control->deadline ? "its deadline"
                                                                                       : nullptr;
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
        const double time = now(), speed = (fraction - base_fraction_) / std::max(time - base_time_, 1e-9);
        if (base_fraction_ == 0) {
            base_fraction_ = fraction;
            base_time_ = time;
        }
        control_->on_progress({fraction, total_ * speed, seconds{time - start_},
                               seconds{speed > 0 ? (1 - fraction) / speed : 0}});
    }

private:
    const launch_control* control_;
    double total_, start_ = now(), base_time_ = start_, base_fraction_ = 0;
};

}  // namespace clsafe::detail
