// Cuts a launch into slices whose length follows from the time that earlier slices took.
//
// The range is a box of cells, and a `steps` argument adds a second axis. `slice_schedule` hands out one
// slice at a time and is told how long it took. Slices start small and grow to the time budget. All cells
// finish one interval of steps before any cell starts the next.
#pragma once

#include <algorithm>

#include "../../range.hpp"

namespace clsafe::detail {

/// Sizes the next piece of work from the last one: at most four times as much, and within the budget.
class pacer {
public:
    static constexpr double max_growth = 4;
    /// A time counts as at least this, so that it can be divided by.
    static constexpr double least_seconds = 1e-9;

    pacer(double budget, double first) : budget_{budget}, work_{first} {}

    double work() const { return work_; }

    void record(double done, double seconds) {
        // A remnant, such as the end of a row, is all overhead and says nothing.
        if (done < work_ / 2 && seconds < budget_ / 2) return;
        work_ = done * std::min(max_growth, budget_ / std::max(seconds, least_seconds));
    }
    void raise_to(double work) { work_ = std::max(work_, work); }

private:
    double budget_;
    double work_;
};

struct box {
    extent first{};
    extent size{};
};

/// The largest box of at most `cells` (at least 1), with sides up to `largest`, that follows the first `done`
/// cells of a box of `size` in row order.
constexpr box box_after(std::uint64_t done, const extent& size, std::uint64_t cells, const extent& largest) {
    const std::uint64_t rows = done / size[0];
    box next{{static_cast<std::size_t>(done % size[0]), static_cast<std::size_t>(rows % size[1]),
              static_cast<std::size_t>(rows / size[1])},
             {1, 1, 1}};
    for (std::size_t axis = 0; axis < 3 && cells > 0; ++axis) {
        const std::uint64_t side =
            std::min<std::uint64_t>({cells, size[axis] - next.first[axis], largest[axis]});
        next.size[axis] = static_cast<std::size_t>(side);
        if (side != size[axis]) break;
        cells /= size[axis];
    }
    return next;
}

/// A cell is the least that can be launched alone: a work-group, or one work-item of a masked kernel on a
/// CPU.
struct slice_rules {
    extent cells{1, 1, 1};
    extent largest{SIZE_MAX, SIZE_MAX, SIZE_MAX};  ///< The cells that the driver takes in one launch.
    std::uint64_t steps = 1;
    bool split_steps = true;
    double budget = 0.05;         ///< The seconds that a slice should take.
    std::uint64_t least = 1;      ///< Fewer cells would take no less time, or would not be safe.
    std::uint64_t wave = 1;       ///< The cells that fill the device.
    std::uint64_t round_to = 1;   ///< A slice of more cells than this is a multiple of it.
    bool hides_latency = false;   ///< Up to a wave, more cells may take no longer.
    bool may_have_cliff = false;  ///< Cells may differ without bound in cost.
    double known_peak = 0;        ///< The most seconds that a cell takes for a step; 0 if that is unknown.
    bool doubted = false;         ///< New data may make it thousands of times more expensive than that.
    double safe_work = 0;  ///< The cells times steps that fit the budget on any device, whatever the data.
};

struct slice {
    box cells;
    std::uint64_t first_step = 0;
    std::uint64_t steps = 1;
    double work() const { return static_cast<double>(volume(cells.size)) * static_cast<double>(steps); }
};

class slice_schedule {
public:
    explicit slice_schedule(const slice_rules& rules)
        : rules_{rules},
          total_cells_{volume(rules.cells)},
          pace_{rules.budget, std::max(first_work(rules), rules.safe_work)} {
        begin_interval();
    }

    bool done() const { return step_ >= rules_.steps; }
    double fraction() const {
        return done() ? 1
                      : work_done_ / (static_cast<double>(total_cells_) * static_cast<double>(rules_.steps));
    }
    double seconds() const { return seconds_; }
    /// The most seconds that a cell took for a step, where a slice was long enough to tell.
    double peak() const { return peak_ > 0 ? peak_ : seconds_ / work_done_; }
    /// The cells that fit the budget over the current interval. There is no limit until a long slice has
    /// been timed.
    double cells_in_budget() const {
        const double peak = std::max(peak_, rules_.known_peak);
        return peak > 0 ? rules_.budget / peak / static_cast<double>(interval_) : unlimited;
    }

    /// The slice to run now. It stays the same until it is recorded or a limit is set.
    slice next() const {
        return {box_after(cells_done_, rules_.cells, std::min(next_cells(), most_cells_), rules_.largest),
                step_, interval_};
    }

    /// For a driver that turns out to take fewer cells in one launch than the rules say.
    void limit_sides(const extent& largest) { rules_.largest = largest; }

    /// For a variant that needs memory for each cell that it runs at once.
    void limit_cells(std::uint64_t most) { most_cells_ = most; }

    /// The share of the whole launch that a slice is.
    double share_of(const slice& part) const {
        return part.work() / (static_cast<double>(total_cells_) * static_cast<double>(rules_.steps));
    }

    /// Notes that the slice from `next` has run.
    void record(const slice& finished, double seconds) {
        const std::uint64_t cells = volume(finished.cells.size);
        seconds_ += seconds;
        work_done_ += finished.work();
        earlier_cost_ = cost_;
        cost_ = seconds / finished.work();
        shortest_seconds_ = std::min(shortest_seconds_, seconds);
        if (seconds >= rules_.budget * long_slice_share && (cells >= rules_.wave || cells == total_cells_))
            peak_ = std::max(peak_, cost_);
        pace_.record(finished.work(), seconds);
        // While more cells take no longer, the device is not yet full, so the next slice may double.
        if (rules_.hides_latency && rules_.steps == 1 && seconds < same_time_factor * shortest_seconds_)
            pace_.raise_to(static_cast<double>(std::min(2 * cells, rules_.wave)));
        cells_done_ += cells;
        if (cells_done_ < total_cells_) return;
        step_ += interval_;
        cells_done_ = 0;
        begin_interval();
    }

private:
    static constexpr double unlimited = 1e300;
    /// A slice is long, and so says something about the cost of its cells, from this share of the budget.
    static constexpr double long_slice_share = 1.0 / 8;
    /// A slice within this factor of the shortest one took no longer for having more cells.
    static constexpr double same_time_factor = 1.25;
    /// How much more expensive than `known_peak` a cell is assumed to be, when that is `doubted`.
    static constexpr double doubt_factor = 4096;
    /// A range that was never timed is cut into about this many slices while they stay short.
    static constexpr double untimed_slices = 512;
    /// A slice of this many waves keeps the device busy.
    static constexpr std::uint64_t busy_waves = 8;

    std::uint64_t next_cells() const {
        const std::uint64_t remaining = total_cells_ - cells_done_;
        const double wanted =
            std::min(pace_.work(), std::max(work_limit(), rules_.safe_work)) / static_cast<double>(interval_);
        std::uint64_t cells = std::max(clamped_count(wanted, total_cells_), rules_.least);
        if (cells >= remaining) return remaining;
        // One more slice would cost more than making this one somewhat too long.
        const bool is_timed = peak_ > 0 || rules_.known_peak > 0;
        if (is_timed && remaining - cells <= cells / 2) return remaining;
        if (cells > rules_.round_to) cells -= cells % rules_.round_to;
        return remaining < cells + rules_.least ? remaining : cells;
    }

    static double first_work(const slice_rules& rules) {
        if (rules.known_peak <= 0) return static_cast<double>(std::min(rules.least, volume(rules.cells)));
        return rules.budget / rules.known_peak / (rules.doubted ? doubt_factor : 1);
    }

    /// `value` as an integer from 1 to `most`.
    static std::uint64_t clamped_count(double value, std::uint64_t most) {
        if (value >= static_cast<double>(most)) return most;
        return std::max<std::uint64_t>(static_cast<std::uint64_t>(value), 1);
    }

    // Cheap cells say nothing of the next ones, so a slice is a small share of a range that was never timed.
    // Once such a share takes long by itself, the limit would only cost time. It takes two slices to tell,
    // since one may be partly cheap.
    double work_limit() const {
        if (!rules_.may_have_cliff) return unlimited;
        if (rules_.known_peak > 0) return rules_.budget / rules_.known_peak;
        if (step_ > 0) return unlimited;
        const double share =
            std::max(static_cast<double>(total_cells_) / untimed_slices, static_cast<double>(rules_.wave));
        return share * std::min(cost_, earlier_cost_) < rules_.budget * long_slice_share ? share : unlimited;
    }

    /// Takes as many steps at once as still let a slice keep the device busy.
    void begin_interval() {
        if (done()) return;
        const std::uint64_t busy = std::min(total_cells_, std::max(busy_waves * rules_.wave, rules_.least));
        const std::uint64_t left = rules_.steps - step_;
        interval_ = rules_.split_steps ? clamped_count(pace_.work() / static_cast<double>(busy), left) : left;
    }

    slice_rules rules_;
    std::uint64_t total_cells_;
    std::uint64_t cells_done_ = 0;
    std::uint64_t most_cells_ = UINT64_MAX;
    std::uint64_t step_ = 0;      ///< The first step of the current interval.
    std::uint64_t interval_ = 1;  ///< The steps in that interval.
    pacer pace_;
    double seconds_ = 0;
    double work_done_ = 0;
    // These three are in seconds for each cell and step.
    double cost_ = 0;
    double earlier_cost_ = 0;
    double peak_ = 0;
    double shortest_seconds_ = unlimited;
};

}  // namespace clsafe::detail
