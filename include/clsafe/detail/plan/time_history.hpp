// Predicts a launch's time from like launches that were timed.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace clsafe::detail {

/// What a launch's cost may depend on. The lengths are the same for every launch of a kernel.
struct magnitudes {
    std::vector<double> counts;  ///< The range and the integers, with their signs and never within (-1, 1).
    std::vector<double> reals;   ///< The absolute values of floating-point scalars.
};

/// Writes a launch's magnitudes over those of the launch before it, and tells whether they differ.
class magnitude_writer {
public:
    explicit magnitude_writer(magnitudes& target) : target_{target} {}

    void add_count(double value) { add(target_.counts, counts_++, value < 0 ? value : std::max(value, 1.0)); }
    void add_real(double value) { add(target_.reals, reals_++, value); }

    bool finish() {
        changed_ |= counts_ != target_.counts.size() || reals_ != target_.reals.size();
        target_.counts.resize(counts_);
        target_.reals.resize(reals_);
        return changed_;
    }

private:
    /// A prediction is only good to a factor of two, so a slight drift is not worth a new one.
    void add(std::vector<double>& list, std::size_t index, double value) {
        if (index == list.size())
            list.push_back(value);
        else if (std::fabs(value - list[index]) > std::fabs(list[index]) / 32)
            list[index] = value;
        else
            return;
        changed_ = true;
    }

    magnitudes& target_;
    std::size_t counts_ = 0, reals_ = 0;
    bool changed_ = false;
};

struct prediction {
    double seconds = -1;   ///< Negative if no launch was like this one.
    double peak = 0;       ///< The most seconds that one work-item took for one step.
    bool doubted = false;  ///< New contents of a buffer may have changed the cost.
    bool is_even = false;  ///< All work-items are known to cost about the same.
    constexpr bool known() const { return seconds >= 0; }
};

class time_history {
public:
    /// The cost of a kernel with no loop is bounded by its range, which is then its only magnitude.
    void assume_no_loops() { straight_ = true; }

    prediction predict(const magnitudes& now) const {
        const match m = closest(now);
        return m.found == nullptr
                   ? prediction{}
                   : prediction{m.found->seconds * m.growth, m.found->peak * (straight_ ? 1 : m.growth)};
    }

    void record(const magnitudes& now, double seconds, double peak, double budget) {
        for (entry& e : entries_) {
            const bool negligible = std::max(e.seconds, seconds) < budget / 64;
            const bool alike = negligible || (seconds < 4 * e.seconds && e.seconds < 4 * seconds);
            const bool within = covers(e, now, 1);
            if (e.counts != now.counts || !(alike || within)) continue;
            // One set of reals does not speak for the rest of an entry's span, so that keeps its dearest
            // time.
            const bool point = within && e.lowest == e.highest;
            e.seconds = point ? seconds : std::max(e.seconds, seconds);
            e.peak = point ? peak : std::max(e.peak, peak);
            for (std::size_t i = 0; i < now.reals.size(); ++i) {
                e.lowest[i] = std::min(e.lowest[i], now.reals[i]);
                e.highest[i] = std::max(e.highest[i], now.reals[i]);
            }
            return;
        }
        if (const prediction p = predict(now); p.known() && p.seconds <= budget && seconds <= 2 * p.seconds)
            return;
        if (entries_.size() < capacity) entries_.emplace_back();
        entries_[recorded_++ % capacity] = {now.counts, now.reals, now.reals, seconds, peak};
    }

private:
    static constexpr std::size_t capacity = 128;
    struct entry {
        std::vector<double> counts, lowest, highest;
        double seconds = 0, peak = 0;
    };
    struct match {
        const entry* found = nullptr;
        double growth = 1, distance = 1;
    };

    static bool covers(const entry& e, const magnitudes& now, double factor) {
        for (std::size_t i = 0; i < now.reals.size(); ++i)
            if (now.reals[i] * factor < e.lowest[i] || now.reals[i] > e.highest[i] * factor) return false;
        return true;
    }

    match compare(const entry& e, const magnitudes& now) const {
        match m{&e};
        if (e.counts.size() != now.counts.size() || e.lowest.size() != now.reals.size()) return {};
        for (std::size_t i = 0; i < now.counts.size(); ++i) {
            if (now.counts[i] == e.counts[i]) continue;
            const double ratio = now.counts[i] / e.counts[i];
            if (ratio > 2 || (ratio < 0.5 && !straight_)) return {};
            m.growth *= std::max(ratio, 1.0);
            m.distance *= std::max(ratio, 1 / ratio);
        }
        return covers(e, now, 2) ? m : match{};
    }

    match closest(const magnitudes& now) const {
        match best;
        for (const entry& e : entries_) {
            match m = compare(e, now);
            if (m.found == nullptr) continue;
            if (!covers(e, now, 1)) m.distance *= 2;
            if (best.found == nullptr || m.distance < best.distance ||
                (m.distance == best.distance && e.seconds > best.found->seconds))
                best = m;
        }
        return best;
    }

    std::vector<entry> entries_;
    std::size_t recorded_ = 0;
    bool straight_ = false;
};

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

/// Remembers which contents of its buffers a kernel was timed with. A key stands for one set of contents.
class contents_history {
public:
    /// Whether a launch with these contents is to be timed before its prediction is trusted.
    bool doubts(std::uint64_t key) {
        if (std::find(timed_.begin(), timed_.end(), key) != timed_.end()) return false;
        if (trusted_ == 0) return true;
        --trusted_;
        return false;
    }

    /// A program that writes new contents for every launch cannot wait for each. So once many in a row have
    /// taken their predicted time, ever more are trusted between two that are timed.
    void record(std::uint64_t key, bool as_predicted) {
        if (!as_predicted) streak_ = trusted_ = 0;
        if (std::find(timed_.begin(), timed_.end(), key) != timed_.end()) return;
        timed_[recorded_++ % timed_.size()] = key;
        if (as_predicted) ++streak_;
        if (streak_ > 16) trusted_ = 1U << std::min(streak_ - 16, 12U);
    }

private:
    std::array<std::uint64_t, 16> timed_{};
    std::size_t recorded_ = 0;
    unsigned streak_ = 0, trusted_ = 0;
};

}  // namespace clsafe::detail
