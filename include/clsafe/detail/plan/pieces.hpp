// Hands out the rows of streamed data to devices, by their measured speed.
#pragma once

#include <algorithm>
#include <vector>

#include "slices.hpp"

namespace clsafe::detail {

struct piece {
    std::uint64_t first = 0, rows = 0;
};

/// Adds a piece to a list that is in order, and joins those that touch.
inline void add_piece(std::vector<piece>& list, piece added) {
    const auto is_later = [&](const piece& other) { return other.first > added.first; };
    auto place = std::find_if(list.begin(), list.end(), is_later);
    if (place != list.end() && place->first == added.first + added.rows) {
        added.rows += place->rows;
        place = list.erase(place);
    }
    if (place != list.begin() && (place - 1)->first + (place - 1)->rows == added.first)
        (place - 1)->rows += added.rows;
    else
        list.insert(place, added);
}

class piece_dealer {
public:
    piece_dealer(std::uint64_t rows, double budget) : left_{{0, rows}}, remaining_{rows}, budget_{budget} {}

    /// Adds a device that runs `lanes` pieces at once, each of at most `most` rows, starting with `first`.
    /// Shared work is dealt in multiples of `first`, which should fill the device once.
    void add_device(std::uint64_t first, std::uint64_t most, std::size_t lanes) {
        devices_.push_back(
            {pacer{budget_, static_cast<double>(first)}, first, most, static_cast<double>(lanes)});
        devices_.back().measured = lanes == 0;
    }

    /// No rows if none are left.
    piece take(std::size_t index) {
        if (left_.empty()) return {};
        const device& d = devices_[index];
        std::uint64_t rows = d.most;
        if (devices_.size() > 1) {
            // Each takes half its share of what is left, so that all finish together. Until every speed is
            // known, that share may be far too large, and the pacer holds it back.
            double all = 0;
            for (const device& other : devices_) all += other.rate * other.lanes;
            const bool known = std::ranges::all_of(devices_, &device::measured);
            const double share = all > 0 ? static_cast<double>(remaining_) * d.rate / all / 2 : 0;
            const double limit =
                std::min({known ? d.grown : d.pace.work(), share, static_cast<double>(d.most)});
            rows = std::max<std::uint64_t>(static_cast<std::uint64_t>(limit) / d.least, 1) * d.least;
        }
        const piece p{left_.back().first, std::min(left_.back().rows, rows)};
        left_.back().first += p.rows;
        left_.back().rows -= p.rows;
        if (left_.back().rows == 0) left_.pop_back();
        remaining_ -= p.rows;
        return p;
    }

    void finished(std::size_t index, const piece& p, double seconds) {
        device& d = devices_[index];
        const auto rows = static_cast<double>(p.rows);
        d.pace.record(rows, seconds);
        d.rate = rows / std::max(seconds, 1e-9);
        d.grown = 4 * rows;
        d.measured = true;
    }

    /// Takes back the piece of a device that was lost.
    void abandoned(std::size_t index, const piece& p) {
        devices_[index].rate = 0;
        devices_[index].measured = true;
        left_.push_back(p);
        remaining_ += p.rows;
    }

    std::uint64_t remaining() const { return remaining_; }

private:
    struct device {
        pacer pace;
        std::uint64_t least, most;
        double lanes, rate = 0, grown = 0;
        bool measured = false;
    };
    std::vector<device> devices_;
    std::vector<piece> left_;
    std::uint64_t remaining_;
    double budget_;
};

}  // namespace clsafe::detail
