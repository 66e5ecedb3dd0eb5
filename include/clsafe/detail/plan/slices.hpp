// Cuts a launch into slices whose length follows from the time that earlier slices took.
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
    /// For a time that may be too short.
    void limit_by(double done, double seconds) {
        work_ = std::min(work_, done * budget_ / std::max(seconds, 1e-9));
    }
    void raise_to(double work) { work_ = std::max(work_, work); }

private:
    double budget_, work_;
};

struct box {
    extent first{}, size{};
};

/// Walks a box in row order, handing out boxes.
class box_cursor {
public:
    box_cursor(const extent& size, const extent& largest) : size_{size}, largest_{largest} {}

    std::uint64_t remaining() const { return volume(size_) - done_; }
    void rewind() { done_ = 0; }

    /// The largest box of at most `cells` (at least 1) that starts at the cursor.
    box take(std::uint64_t cells) {
        const std::uint64_t rows = done_ / size_[0];
        box b{{static_cast<std::size_t>(done_ % size_[0]), static_cast<std::size_t>(rows % size_[1]),
               static_cast<std::size_t>(rows / size_[1])},
              {1, 1, 1}};
        for (std::size_t d = 0; d < 3 && cells > 0; ++d) {
            b.size[d] = static_cast<std::size_t>(
                std::min<std::uint64_t>({cells, size_[d] - b.first[d], largest_[d]}));
            if (b.size[d] != size_[d]) break;
            cells /= size_[d];
        }
        done_ += volume(b.size);
        return b;
    }

private:
    extent size_, largest_;
    std::uint64_t done_ = 0;
};

/// A cell is the least that can be launched alone: a work-group, or one work-item of a masked kernel on a
/// CPU.
struct slice_rules {
    extent cells{1, 1, 1};
    extent largest{SIZE_MAX, SIZE_MAX, SIZE_MAX};  ///< The cells that the driver takes in one launch.
    std::uint64_t steps = 1;
    double budget = 0.05;
    std::uint64_t least = 1;      ///< Fewer cells would take no less time, or would not be safe.
    std::uint64_t wave = 1;       ///< The cells that fill the device.
    std::uint64_t round_to = 1;   ///< A slice of more cells than this is a multiple of it.
    bool hides_latency = false;   ///< Up to a wave, more cells may take no longer.
    bool may_have_cliff = false;  ///< Cells may differ without bound in cost.
    bool may_overlap = false;     ///< A slice can start while the one before it drains.
    double known_peak = 0;  ///< The most seconds a cell-step took in a like launch; 0 if there was none.
    bool doubted = false;   ///< New data may make it thousands of times dearer than that.
    double check_for =
        0;  ///< The seconds of slices to check from the start. If not 0, the last is checked too.
};

struct slice {
    box cells;
    std::uint64_t first_step = 0, steps = 1;
    bool checked = false;
    bool overlaps = false;  ///< It starts before the one before it has been seen to end.
    double work() const { return static_cast<double>(volume(cells.size)) * static_cast<double>(steps); }
};

class slice_schedule {
public:
    explicit slice_schedule(const slice_rules& rules)
        : rules_{rules},
          cursor_{rules.cells, rules.largest},
          total_{volume(rules.cells)},
          pace_{rules.budget, first_work(rules)} {
        begin_interval();
    }

    bool done() const { return step_ >= rules_.steps; }
    double fraction() const {
        return work_done_ / (static_cast<double>(total_) * static_cast<double>(rules_.steps));
    }
    double seconds() const { return seconds_; }
    /// The most seconds that a cell-step took, where a slice was long enough to tell.
    double peak() const { return peak_ > 0 ? peak_ : seconds_ / work_done_; }
    /// The cells that fit the budget over the current interval; endless until a long slice has told.
    double cells_in_budget() const {
        const double peak = std::max(peak_, rules_.known_peak);
        return peak > 0 ? rules_.budget / peak / static_cast<double>(interval_) : unlimited;
    }

    /// Whether a slice may start now. A slice's last groups leave most of the device idle, so once slices
    /// have stopped growing the next starts early, unless either is checked: after a fault nothing more may
    /// run.
    bool has_next() const {
        if (in_flight_ == 0) return !done();
        if (!rules_.may_overlap || in_flight_ > 1 || cursor_.remaining() == 0) return false;
        const bool grown = latest_seconds_ >= rules_.budget / (pace_.work() >= cap() ? 50 : 3);
        return grown && !latest_checked_ && !next_wish().checked;
    }

    slice next() {
        const wish w = next_wish();
        latest_checked_ = w.checked;
        return {cursor_.take(w.cells), step_, interval_, w.checked, in_flight_++ > 0};
    }

    /// Takes the slices in order. The time of one that overlaps counts from the end of the one before it.
    void record(const slice& s, double seconds) {
        const std::uint64_t cells = volume(s.cells.size);
        seconds_ += latest_seconds_ = seconds;
        work_done_ += s.work();
        earlier_rate_ = rate_, rate_ = seconds / s.work();
        shortest_ = std::min(shortest_, seconds);
        if (seconds >= rules_.budget / 8 && (cells >= rules_.wave || cells == total_))
            peak_ = std::max(peak_, rate_);
        // If the host saw the end of the one before late, this one seems shorter than it was.
        s.overlaps ? pace_.limit_by(s.work(), seconds) : pace_.record(s.work(), seconds);
        if (rules_.hides_latency && rules_.steps == 1 && seconds < 1.25 * shortest_)
            pace_.raise_to(static_cast<double>(std::min(2 * cells, rules_.wave)));
        if (--in_flight_ > 0 || cursor_.remaining() > 0) return;
        step_ += interval_;
        cursor_.rewind();
        begin_interval();
    }

private:
    static constexpr double unlimited = 1e300;

    struct wish {
        std::uint64_t cells;
        bool checked;
    };

    wish next_wish() const {
        const double wanted = std::min(pace_.work(), cap()) / static_cast<double>(interval_);
        std::uint64_t cells = std::max(whole(wanted, total_), rules_.least);
        // A slice too many costs more than one that is somewhat long.
        if (cells < cursor_.remaining() && cursor_.remaining() - cells <= cells / 2 && is_timed())
            cells = cursor_.remaining();
        if (cells > rules_.round_to && cells < cursor_.remaining()) cells -= cells % rules_.round_to;
        bool checked = seconds_ < rules_.check_for;
        if (!checked && rules_.check_for > 0 && step_ + interval_ == rules_.steps) {
            // Checks slow a slice, so the last one is short.
            const std::uint64_t tail = std::max(cells / 8, rules_.least);
            checked = cursor_.remaining() < 2 * tail;
            if (!checked) cells = std::min(cells, cursor_.remaining() - tail);
        }
        if (cursor_.remaining() < cells + rules_.least) cells = cursor_.remaining();
        return {cells, checked};
    }

    bool is_timed() const { return peak_ > 0 || rules_.known_peak > 0; }

    static double first_work(const slice_rules& r) {
        return r.known_peak > 0 ? r.budget / r.known_peak /
                                      (r.doubted         ? 4096
                                       : r.check_for > 0 ? 3
                                                         : 1)
                                : static_cast<double>(std::min(r.least, volume(r.cells)));
    }

    static std::uint64_t whole(double value, std::uint64_t most) {
        return value >= static_cast<double>(most)
                   ? most
                   : std::max<std::uint64_t>(static_cast<std::uint64_t>(value), 1);
    }

    // Cheap cells say nothing of the next ones, so a slice is a small share of a range that was never timed.
    // Once such a share takes long by itself, the cap would only cost time. It takes two slices to tell,
    // since one may be partly cheap.
    double cap() const {
        if (rules_.known_peak > 0 && rules_.may_have_cliff) return rules_.budget / rules_.known_peak;
        if (!rules_.may_have_cliff || step_ > 0) return unlimited;
        const double share = std::max(static_cast<double>(total_) / 512, static_cast<double>(rules_.wave));
        return share * std::min(rate_, earlier_rate_) < rules_.budget / 8 ? share : unlimited;
    }

    void begin_interval() {
        const std::uint64_t busy = std::min(total_, std::max(8 * rules_.wave, rules_.least));
        if (!done()) interval_ = whole(pace_.work() / static_cast<double>(busy), rules_.steps - step_);
    }

    slice_rules rules_;
    box_cursor cursor_;
    std::uint64_t total_, step_ = 0, interval_ = 1;
    pacer pace_;
    int in_flight_ = 0;
    bool latest_checked_ = false;
    double latest_seconds_ = 0;
    double seconds_ = 0, work_done_ = 0, rate_ = 0, earlier_rate_ = 0, peak_ = 0, shortest_ = 1e300;
};

}  // namespace clsafe::detail
