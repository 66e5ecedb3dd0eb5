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
    pacer(double budget, double first) : budget_{budget}, work_{first} {}

    double work() const { return work_; }

    void record(double done, double seconds) {
        // A remnant, such as the end of a row, is all overhead and says nothing.
        if (done < work_ / 2 && seconds < budget_ / 2) return;
        work_ = done * std::min(4.0, budget_ / std::max(seconds, 1e-9));
    }
    void raise_to(double work) { work_ = std::max(work_, work); }

private:
    double budget_, work_;
};

struct box {
    extent first{}, size{};
};

/// The largest box of at most `cells` (at least 1), with sides up to `largest`, that follows the first `done`
/// cells of a box of `size` in row order.
constexpr box box_after(std::uint64_t done, const extent& size, std::uint64_t cells, const extent& largest) {
    const std::uint64_t rows = done / size[0];
    box next{{static_cast<std::size_t>(done % size[0]), static_cast<std::size_t>(rows % size[1]),
              static_cast<std::size_t>(rows / size[1])},
             {1, 1, 1}};
    for (std::size_t d = 0; d < 3 && cells > 0; ++d) {
        const std::uint64_t side = std::min<std::uint64_t>({cells, size[d] - next.first[d], largest[d]});
        next.size[d] = static_cast<std::size_t>(side);
        if (side != size[d]) break;
        cells /= size[d];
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
    double budget = 0.05;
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
    std::uint64_t first_step = 0, steps = 1;
    double work() const { return static_cast<double>(volume(cells.size)) * static_cast<double>(steps); }
};

class slice_schedule {
public:
    explicit slice_schedule(const slice_rules& rules)
        : rules_{rules},
          total_{volume(rules.cells)},
          pace_{rules.budget, std::max(first_work(rules), rules.safe_work)} {
        begin_interval();
    }

    bool done() const { return step_ >= rules_.steps; }
    double fraction() const {
        return done() ? 1 : work_done_ / (static_cast<double>(total_) * static_cast<double>(rules_.steps));
    }
    double seconds() const { return seconds_; }
    /// The most seconds that a cell took for a step, where a slice was long enough to tell.
    double peak() const { return peak_ > 0 ? peak_ : seconds_ / work_done_; }
    /// The cells that fit the budget over the current interval; endless until a long slice has told.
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
        return part.work() / (static_cast<double>(total_) * static_cast<double>(rules_.steps));
    }

    /// Notes that the slice from `next` has run.
    void record(const slice& finished, double seconds) {
        const std::uint64_t cells = volume(finished.cells.size);
        seconds_ += seconds;
        work_done_ += finished.work();
        earlier_rate_ = rate_;
        rate_ = seconds / finished.work();
        shortest_ = std::min(shortest_, seconds);
        if (seconds >= rules_.budget / 8 && (cells >= rules_.wave || cells == total_))
            peak_ = std::max(peak_, rate_);
        pace_.record(finished.work(), seconds);
        if (rules_.hides_latency && rules_.steps == 1 && seconds < 1.25 * shortest_)
            pace_.raise_to(static_cast<double>(std::min(2 * cells, rules_.wave)));
        cells_done_ += cells;
        if (cells_done_ < total_) return;
        step_ += interval_;
        cells_done_ = 0;
        begin_interval();
    }

private:
    static constexpr double unlimited = 1e300;

    std::uint64_t next_cells() const {
        const std::uint64_t remaining = total_ - cells_done_;
        const double wanted =
            std::min(pace_.work(), std::max(cap(), rules_.safe_work)) / static_cast<double>(interval_);
        std::uint64_t cells = std::max(whole(wanted, total_), rules_.least);
        if (cells >= remaining) return remaining;
        // A slice too many costs more than one that is somewhat long.
        const bool is_timed = peak_ > 0 || rules_.known_peak > 0;
        if (is_timed && remaining - cells <= cells / 2) return remaining;
        if (cells > rules_.round_to) cells -= cells % rules_.round_to;
        return remaining < cells + rules_.least ? remaining : cells;
    }

    static double first_work(const slice_rules& rules) {
        if (rules.known_peak <= 0) return static_cast<double>(std::min(rules.least, volume(rules.cells)));
        return rules.budget / rules.known_peak / (rules.doubted ? 4096 : 1);
    }

    /// `value` as an integer from 1 to `most`.
    static std::uint64_t whole(double value, std::uint64_t most) {
        if (value >= static_cast<double>(most)) return most;
        return std::max<std::uint64_t>(static_cast<std::uint64_t>(value), 1);
    }

    // Cheap cells say nothing of the next ones, so a slice is a small share of a range that was never timed.
    // Once such a share takes long by itself, the cap would only cost time. It takes two slices to tell,
    // since one may be partly cheap.
    double cap() const {
        if (!rules_.may_have_cliff) return unlimited;
        if (rules_.known_peak > 0) return rules_.budget / rules_.known_peak;
        if (step_ > 0) return unlimited;
        const double share = std::max(static_cast<double>(total_) / 512, static_cast<double>(rules_.wave));
        return share * std::min(rate_, earlier_rate_) < rules_.budget / 8 ? share : unlimited;
    }

    /// Takes as many steps at once as still let a slice keep the device busy.
    void begin_interval() {
        if (done()) return;
        const std::uint64_t busy = std::min(total_, std::max(8 * rules_.wave, rules_.least));
        const std::uint64_t left = rules_.steps - step_;
        interval_ = rules_.split_steps ? whole(pace_.work() / static_cast<double>(busy), left) : left;
    }

    slice_rules rules_;
    std::uint64_t total_, cells_done_ = 0;
    std::uint64_t most_cells_ = UINT64_MAX;
    std::uint64_t step_ = 0, interval_ = 1;  ///< The first step of the current interval, and its length.
    pacer pace_;
    double seconds_ = 0, work_done_ = 0;
    double rate_ = 0, earlier_rate_ = 0, peak_ = 0;  ///< In seconds for each cell and step.
    double shortest_ = unlimited;
};

}  // namespace clsafe::detail
