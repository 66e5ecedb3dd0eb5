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
    static constexpr std::uint64_t steady_after =
        64;  ///< Launches without a change; fewer if that is unusual.
    static constexpr std::uint64_t widest_gap =
        4093;  ///< Between samples. Prime, so that no cycle hides in it.

    /// Call once for each launch, and then `passed` if it was checked and had no fault.
    /// `changed` may be false if the fields are those of the last call.
    bool needs_check(std::span<const std::uint64_t> now, bool changed = true) {
        ++launches_;
        const bool first = fields_.size() != now.size();
        if (first) fields_.assign(now.size(), {}), key_ = 1;
        const std::uint64_t before = key_;
        for (std::size_t i = 0; (changed || first) && i < now.size(); ++i)
            if (fields_[i].value != now[i]) key_ += term(i, now[i]) - term(i, fields_[i].value);
        if (first || key_ != before) note_change(now, first);
        if (!is_clean() && launches_ - changed_at_ == patience_)
            owed_ = true, patience_ = std::min(2 * patience_, steady_after);
        // Samples of what was never checked thin out step by step; those of a clean launch start thin.
        if (launches_ - checked_at_ >= (is_clean() ? widest_gap : gap_) && !(owed_ && !is_clean())) {
            gap_ = std::min(2 * gap_ + 1, widest_gap);
            return asked_ = owed_ = true;
        }
        return asked_ = owed_ && !is_clean();
    }

    /// Until a checked launch passes, every launch that was not already clean is checked.
    void passed() {
        if (!asked_) return;
        clean_[key_ % clean_.size()] = key_;
        checked_at_ = launches_;
        asked_ = owed_ = false;
    }

    void failed() { *this = {}; }

private:
    struct field {
        std::uint64_t value = 0, changed_at = 0, lasted = 0;
        std::uint32_t values = 0;
    };

    bool is_clean() const { return clean_[key_ % clean_.size()] == key_; }

    /// The key is a sum of these, so a field that is unchanged costs a launch one comparison.
    static std::uint64_t term(std::size_t index, std::uint64_t value) {
        return mix(mix(mix(1, index), value), 0);
    }

    void note_change(std::span<const std::uint64_t> now, bool first) {
        changed_at_ = launches_;
        const bool clean = is_clean();
        for (std::size_t i = 0; i < now.size(); ++i) {
            field& f = fields_[i];
            if (f.value == now[i] && !first) continue;
            const std::uint64_t lasted = launches_ - f.changed_at;
            if (lasted >= std::min(8 + 2 * f.lasted, steady_after)) f.values = 0;
            f = {now[i], launches_, std::max(lasted, f.lasted - f.lasted / 8), f.values};
            if (!clean && f.values < checked_values) ++f.values, owed_ = true;
        }
    }

    std::vector<field> fields_;
    std::array<std::uint64_t, 509> clean_{};
    std::uint64_t key_ = 1, launches_ = 0, changed_at_ = 0, checked_at_ = 0, gap_ = 3;
    std::uint64_t patience_ =
        8;  ///< The repeats after which a launch that went unchecked is checked after all.
    bool owed_ = true, asked_ = false;
};

}  // namespace clsafe::detail
