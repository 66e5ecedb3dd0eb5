// Says when a launch's loops carry fuel, and how much.
//
// A work-item of a resumable variant pauses when it has spent its fuel, and goes on in a later slice. One
// unit of fuel is about one operation. The first amount is safe on a slow device. After that, the work-items
// that paused show how fast fuel is really spent.
#pragma once

#include "time_history.hpp"

namespace clsafe::detail {

struct fuel_limits {
    std::uint64_t loop_cap = 0;  ///< If not 0, the driver silently ends loops after this many rounds.
    std::uint32_t forced = 0;    ///< If not 0, every loop is metered and gets this much. Tests use it.
    bool can_pause = true;       ///< False once the kernel's resumable variant has turned out to be unusable.
};

/// Pausing a loop costs too much to be done more often than this, however short the slices are meant to be.
constexpr double fuel_budget(double slice_budget) { return std::max(slice_budget, 0.01); }

/// Whether slices of the range alone might be too long. `serial_items` run one after another in the least
/// slice.
constexpr bool wants_fuel(const prediction& time, const fuel_limits& limits, const slowest_device& device,
                          std::uint64_t serial_items, double slice_budget) {
    if (limits.forced != 0 || time.at_most == HUGE_VAL) return true;
    if (limits.loop_cap != 0 && time.most_trips >= static_cast<double>(limits.loop_cap)) return true;
    const double budget = fuel_budget(slice_budget);
    // Data may make such a launch as long as its bound, whatever earlier ones took.
    if (!time.is_exact) return time.at_most > tolerated_slices * budget;
    if (time.known() && time.seconds <= budget) return false;
    return time.item_work * static_cast<double>(serial_items) * device.serial() > 4 * budget;
}

class fuel_gauge {
public:
    /// With `is_timed`, like launches have been timed, and the device is not assumed to be the slowest there
    /// is.
    constexpr fuel_gauge(const fuel_limits& limits, const slowest_device& device, double slice_budget,
                         bool is_timed)
        : limits_{limits},
          budget_{fuel_budget(slice_budget)},
          safe_each_{budget_ / device.serial() * (is_timed && device.cpu ? 8 : 1)},
          safe_in_all_{budget_ / device.shared() *
                       (!is_timed    ? 1
                        : device.cpu ? 32
                                     : 4)} {}

    /// For each of `items` work-items that start a part of the range. Most of them are expected to end before
    /// they have spent it.
    constexpr std::uint32_t to_start(std::uint64_t items) const { return amount(items, 2); }
    /// For each of `items` work-items that have paused.
    constexpr std::uint32_t to_continue(std::uint64_t items) const { return amount(items, 1); }

    /// Takes a slice that continued work-items, after which `paused` of them had spent all their `fuel`. In a
    /// slice that starts them, they may pause with fuel left (emit/loop_meters.hpp).
    constexpr void record(std::uint32_t fuel, std::uint64_t paused, double seconds) {
        if (paused == 0) return;
        const double factor = std::min(budget_ / std::max(seconds, 1e-9), 8.0);
        measured_each_ = fuel * factor;
        measured_in_all_ = measured_each_ * static_cast<double>(paused);
        if (factor > 0.7) return;
        // The device is slower than was assumed.
        safe_each_ *= factor;
        safe_in_all_ *= factor;
    }

private:
    constexpr std::uint32_t amount(std::uint64_t items, double budgets) const {
        if (limits_.forced != 0) return limits_.forced;
        const auto count = static_cast<double>(std::max<std::uint64_t>(items, 1));
        const double safe = std::min(safe_each_, safe_in_all_ / count);
        const double measured = std::min(measured_each_, budgets * measured_in_all_ / count);
        // A round of a loop costs at least 8, which leaves room for rounds that are not metered.
        const double most = limits_.loop_cap != 0 ? static_cast<double>(limits_.loop_cap) : 1 << 30;
        return static_cast<std::uint32_t>(std::min(std::max({safe, measured, 64.0}), most));
    }

    fuel_limits limits_;
    double budget_;
    // The fuel that one work-item, and all together, can spend within the budget.
    double safe_each_, safe_in_all_;
    double measured_each_ = 0, measured_in_all_ = 0;
};

}  // namespace clsafe::detail
