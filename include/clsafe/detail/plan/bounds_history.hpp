// Decides which launches need their accesses checked.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace clsafe::detail {

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

/// A launch is described by fields: its range, lengths, integers, and the versions of its integer buffers.
class bounds_history {
public:
    static constexpr std::uint32_t checked_values = 16;  ///< Of a field that keeps changing.
    static constexpr std::uint64_t steady_after = 64;    ///< Launches without a change.
    static constexpr std::uint64_t widest_gap = 4096;    ///< Launches between samples.

    /// Call once for each launch, and then `passed` if it was checked and had no fault.
    bool needs_check(std::span<const std::uint64_t> now) {
        ++launches_;
        if (fields_.size() != now.size()) fields_.assign(now.size(), {}), key_ = 1;
        for (std::size_t i = 0; i < now.size(); ++i)
            if (fields_[i].value != now[i]) key_ += term(i, now[i]) - term(i, fields_[i].value);
        const bool clean = clean_[key_ % clean_.size()] == key_;
        bool changed = false;
        for (std::size_t i = 0; i < now.size(); ++i) {
            field& f = fields_[i];
            if (f.value == now[i] && launches_ > 1) continue;
            if (launches_ - f.changed_at > steady_after) f.values = 0;
            f.value = now[i];
            f.changed_at = launches_;
            changed = true;
            if (!clean && f.values < checked_values) ++f.values, owed_ = true;
        }
        repeats_ = changed ? 0 : repeats_ + 1;
        if (!clean && (owed_ || repeats_ >= 8)) return true;
        // Samples of what was never checked thin out step by step; those of a clean launch start thin.
        if (launches_ - checked_at_ < (clean ? widest_gap : gap_)) return false;
        gap_ = std::min(2 * gap_, widest_gap);
        return owed_ = true;
    }

    /// Until a checked launch passes, every launch that was not already clean is checked.
    void passed() {
        clean_[key_ % clean_.size()] = key_;
        checked_at_ = launches_;
        owed_ = false;
    }

    void failed() {
        *this = {};
        owed_ = true;
    }

private:
    /// The key is a sum of these, so a field that is unchanged costs a launch one comparison.
    static std::uint64_t term(std::size_t index, std::uint64_t value) {
        return mix(mix(mix(1, index), value), 0);
    }

    struct field {
        std::uint64_t value = 0, changed_at = 0;
        std::uint32_t values = 0;
    };
    std::vector<field> fields_;
    std::array<std::uint64_t, 509> clean_{};
    std::uint64_t key_ = 0, launches_ = 0, checked_at_ = 0, gap_ = 4, repeats_ = 0;
    bool owed_ = false;
};

}  // namespace clsafe::detail
