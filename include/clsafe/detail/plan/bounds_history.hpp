// Decides which launches need their accesses checked.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "index_set.hpp"
#include "time_history.hpp"

namespace clsafe::detail {

/// A launch is described by fields: its range, lengths, integers, and the versions of its integer buffers.
class bounds_history {
public:
    static constexpr std::uint32_t checked_values = 16;  ///< Of a field that keeps changing.
    static constexpr std::uint64_t steady_after =
        64;  ///< Launches without a change; fewer if that is unusual.
    static constexpr std::uint64_t widest_gap =
        4093;  ///< Between samples. Prime, so that no cycle hides in it.

    /// Call once for each launch, and then `passed` if it was checked and had no fault.
    /// `changed` has at least the fields that differ from those of the last call.
    bool needs_check(std::span<const std::uint64_t> now, index_set changed = index_set::all()) {
        ++launches_;
        if (changed) note_changes(now, changed);
        if (!is_clean_ && launches_ - changed_at_ == patience_)
            owed_ = true, patience_ = std::min(2 * patience_, steady_after);
        // Samples of what was never checked thin out step by step; those of a clean launch start thin.
        if (launches_ - checked_at_ >= (is_clean_ ? widest_gap : gap_) && !(owed_ && !is_clean_)) {
            gap_ = std::min(2 * gap_ + 1, widest_gap);
            return asked_ = owed_ = true;
        }
        return asked_ = owed_ && !is_clean_;
    }

    /// Until a checked launch passes, every launch that was not already clean is checked.
    void passed() {
        if (!asked_) return;
        clean_[key_ % clean_.size()] = key_;
        is_clean_ = true;
        checked_at_ = launches_;
        asked_ = owed_ = false;
    }

    void failed() { *this = {}; }

private:
    struct field {
        std::uint64_t term = 0, changed_at = 0, lasted = 0;
        std::uint32_t values = 0;
    };

    /// The key is a sum of these, so a field that is unchanged costs a launch nothing.
    static std::uint64_t term(std::size_t index, std::uint64_t value) {
        return mix(mix((index + 1) * 0xbf58476d1ce4e5b9, value), 0);
    }

    void note_changes(std::span<const std::uint64_t> now, index_set changed) {
        const bool first = fields_.size() != now.size();
        if (first) fields_.assign(now.size(), {}), key_ = 1, changed = index_set::all();
        const std::uint64_t before = key_;
        bool young = false;
        changed.for_each(now.size(), [&](std::size_t i) {
            field& f = fields_[i];
            const std::uint64_t fresh = term(i, now[i]), lasted = launches_ - f.changed_at;
            if (fresh == f.term && !first) return;
            key_ += fresh - f.term;
            if (lasted >= std::min(8 + 2 * f.lasted, steady_after)) f.values = 0;
            f = {fresh, launches_, std::max(lasted, f.lasted - f.lasted / 8), f.values};
            young |= f.values < checked_values;
        });
        if (!first && key_ == before) return;
        changed_at_ = launches_;
        is_clean_ = clean_[key_ % clean_.size()] == key_;
        if (!young || is_clean_) return;
        owed_ = true;
        for (field& f : fields_) f.values += f.changed_at == launches_ && f.values < checked_values ? 1 : 0;
    }

    std::uint64_t launches_ = 0, changed_at_ = 0, checked_at_ = 0, gap_ = 3, key_ = 1;
    /// The repeats after which a launch that went unchecked is checked after all.
    std::uint64_t patience_ = 8;
    bool is_clean_ = false, owed_ = true, asked_ = false;
    std::vector<field> fields_;
    std::array<std::uint64_t, 509> clean_{};
};

}  // namespace clsafe::detail
