// Hands out the rows of streamed data to devices, by their measured speed.
//
// A piece is a run of rows. A device takes a piece, runs it, and reports how long that took. A lone device
// takes as many rows as it can hold. Several devices share what is left in proportion to their speeds.
#pragma once

#include <algorithm>
#include <vector>

#include "slices.hpp"

namespace clsafe::detail {

struct piece {
    std::uint64_t first = 0;
    std::uint64_t rows = 0;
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
    piece_dealer(std::uint64_t rows, double budget)
        : undealt_{{0, rows}}, remaining_{rows}, budget_{budget} {}

    /// Adds a device that runs `pieces_at_once` pieces together, each of at most `most` rows, starting with
    /// `first`. Shared work is dealt in multiples of `first`, which should fill the device once.
    void add_device(std::uint64_t first, std::uint64_t most, std::size_t pieces_at_once) {
        devices_.push_back(
            {pacer{budget_, static_cast<double>(first)}, first, most, static_cast<double>(pieces_at_once)});
        devices_.back().measured = pieces_at_once == 0;
    }

    /// Deals the next piece to the device at `index`. The piece has no rows if none are left.
    piece take(std::size_t index) {
        if (undealt_.empty()) return {};
        const device& worker = devices_[index];
        std::uint64_t rows = worker.most;
        if (devices_.size() > 1) {
            // Each takes half its share of what is left, so that all finish together. Until every speed is
            // known, that share may be far too large, and the pacer holds it back.
            double total_rate = 0;
            for (const device& other : devices_) total_rate += other.rate * other.pieces_at_once;
            const bool all_measured = std::ranges::all_of(devices_, &device::measured);
            const double share =
                total_rate > 0 ? static_cast<double>(remaining_) * worker.rate / total_rate / 2 : 0;
            const double limit = std::min({all_measured ? worker.growth_limit : worker.pace.work(), share,
                                           static_cast<double>(worker.most)});
            rows =
                std::max<std::uint64_t>(static_cast<std::uint64_t>(limit) / worker.least, 1) * worker.least;
        }
        const piece dealt{undealt_.back().first, std::min(undealt_.back().rows, rows)};
        undealt_.back().first += dealt.rows;
        undealt_.back().rows -= dealt.rows;
        if (undealt_.back().rows == 0) undealt_.pop_back();
        remaining_ -= dealt.rows;
        return dealt;
    }

    void finished(std::size_t index, const piece& dealt, double seconds) {
        device& worker = devices_[index];
        const auto rows = static_cast<double>(dealt.rows);
        worker.pace.record(rows, seconds);
        worker.rate = rows / std::max(seconds, pacer::least_seconds);
        worker.growth_limit = pacer::max_growth * rows;
        worker.measured = true;
    }

    /// Takes back the piece of a device that was lost.
    void abandoned(std::size_t index, const piece& dealt) {
        devices_[index].rate = 0;
        devices_[index].measured = true;
        undealt_.push_back(dealt);
        remaining_ += dealt.rows;
    }

    std::uint64_t remaining() const { return remaining_; }

private:
    struct device {
        pacer pace;
        std::uint64_t least;
        std::uint64_t most;
        double pieces_at_once;
        double rate = 0;          ///< Rows a second, in its latest piece.
        double growth_limit = 0;  ///< The most rows that may follow its latest piece.
        bool measured = false;
    };
    std::vector<device> devices_;
    std::vector<piece> undealt_;
    std::uint64_t remaining_;
    double budget_;
};

}  // namespace clsafe::detail
