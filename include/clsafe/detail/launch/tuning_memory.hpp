// Keeps what a tuner has found in the disk cache, for the program's next run.
//
// An entry is only a hint. The next run tries it first, takes it only if it is among its own candidates, and
// times it like any other.
#pragma once

#include "../driver/background.hpp"
#include "variants.hpp"

namespace clsafe::detail {

class tuning_memory {
public:
    tuning_memory(const bound_launch& launch, const variant_form& untuned, const tuning_problem& problem)
        : cache_{launch.queue().options.cache_dir} {
        const device_info& device = launch.queue().device();
        const program_state& program = *launch.kernel.program;
        key_ = join({"tuning 2\n",
                     device.platform_name,
                     "\n",
                     device.name,
                     "\n",
                     device.driver_version,
                     "\n",
                     device.limits.compute_units,
                     "\n",
                     program.driver_options,
                     "\n",
                     hash_text(program.source->text.flat),
                     "\n",
                     launch.kernel.name,
                     "\n",
                     extent_text(problem.items.size(), 3),
                     " ",
                     extent_text(problem.items.stated_local(), 3),
                     " ",
                     problem.room.can_restrict ? "apart" : "",
                     problem.room.can_align ? " aligned" : "",
                     untuned.is_shifted ? " shifted" : "",
                     " checks"});
        for (const std::uint32_t access : untuned.checked.members()) key_ += join({" ", access});
    }

    void recall_into(tuner& search) const {
        const std::string entry = cache_.load(key_);
        record saved{};
        if (entry.size() != sizeof saved) return;
        std::memcpy(saved.data(), entry.data(), sizeof saved);
        const auto [settled, specialises, across, down, spacing, unrolled, x, y, z] = saved;
        search.recall({specialises != 0, {{across, down, spacing}, unrolled}, {x, y, z}}, settled != 0);
    }

    /// Returns false if there is no room in the background just now.
    bool save(const tuner& search) const {
        if (!cache_.is_on()) return true;
        if (!background::has_room()) return false;
        const tuning_choice& best = search.best();
        const auto side = [&](std::size_t d) { return static_cast<unsigned>(best.local[d]); };
        const record saved{search.settled() ? 1U : 0U,
                           best.specialises ? 1U : 0U,
                           best.loops.tile.across,
                           best.loops.tile.down,
                           best.loops.tile.spacing,
                           best.loops.unrolled,
                           side(0),
                           side(1),
                           side(2)};
        return background::start([*this, saved] {
            cache_.store(key_, {reinterpret_cast<const char*>(saved.data()), sizeof saved});
        });
    }

private:
    using record = std::array<unsigned, 9>;

    build_cache cache_;
    std::string key_;
};

}  // namespace clsafe::detail
