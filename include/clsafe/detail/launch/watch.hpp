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

    void report(double fraction) const {
        if (control_ == nullptr || !control_->on_progress) return;
        const double elapsed = std::max(now() - start_, 1e-9);
        control_->on_progress({fraction, total_ * fraction / elapsed, seconds{elapsed},
                               seconds{fraction > 0 ? elapsed * (1 - fraction) / fraction : 0}});
    }

private:
    const launch_control* control_;
    double total_, start_ = now();
};

}  // namespace clsafe::detail
