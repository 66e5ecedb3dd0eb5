// Hands out the rows of streamed data to devices, by their measured speed.
#pragma once

#include <vector>

#include "slices.hpp"

namespace clsafe::detail {

struct piece {
    std::uint64_t first = 0, rows = 0;
};

class piece_dealer {
public:
    piece_dealer(std::uint64_t rows, double budget) : left_{{0, rows}}, remaining_{rows}, budget_{budget} {}

    /// Adds a device that runs `lanes` pieces at once, each of at most `most` rows, starting with `first`.
    void add_device(std::uint64_t first, std::uint64_t most, std::size_t lanes) {
        devices_.push_back(
            {pacer{budget_, static_cast<double>(first)}, first, most, static_cast<double>(lanes)});
    }

    /// No rows if none are left.
    piece take(std::size_t index) {
        if (left_.empty()) return {};
        const device& d = devices_[index];
        double wanted = static_cast<double>(d.most);
        if (devices_.size() > 1) {
            // Near the end each takes half its share of what is left, so that all finish together.
            double all = 0;
            for (const device& other : devices_) all += other.rate * other.lanes;
            const double share = all > 0 ? static_cast<double>(remaining_) * d.rate / all / 2 : 0;
            wanted = std::min(std::max(std::min(d.pace.work(), share), static_cast<double>(d.least)), wanted);
        }
        const piece p{left_.back().first, std::min(left_.back().rows, static_cast<std::uint64_t>(wanted))};
        left_.back().first += p.rows;
        if ((left_.back().rows -= p.rows) == 0) left_.pop_back();
        remaining_ -= p.rows;
        return p;
    }

    void finished(std::size_t index, const piece& p, double seconds) {
        devices_[index].pace.record(static_cast<double>(p.rows), seconds);
        devices_[index].rate = static_cast<double>(p.rows) / std::max(seconds, 1e-9);
    }

    /// Takes back the piece of a device that was lost.
    void abandoned(std::size_t index, const piece& p) {
        devices_[index].rate = 0;
        left_.push_back(p);
        remaining_ += p.rows;
    }

    std::uint64_t remaining() const { return remaining_; }

private:
    struct device {
        pacer pace;
        std::uint64_t least, most;
        double lanes, rate = 0;
    };
    std::vector<device> devices_;
    std::vector<piece> left_;
    std::uint64_t remaining_;
    double budget_;
};

}  // namespace clsafe::detail
