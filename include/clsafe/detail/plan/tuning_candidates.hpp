// The edits and the group shapes that are worth timing for a kernel, the likeliest first.
#pragma once

#include "../emit/specialisation.hpp"
#include "group.hpp"

namespace clsafe::detail {

/// The edits that a kernel's code allows.
struct edit_room {
    bool can_restrict = false;
    bool can_coarsen_across = false;
    bool can_coarsen_down = false;
    bool fuses_loops = false;  ///< Coarsening would leave the copies in one loop.
    std::size_t most_copies = 1;
    std::vector<fixed_integer> integers{};  ///< Those that can be fixed, with their values.
};

/// One way to run a launch.
struct tuning_choice {
    bool specialises = false;  ///< With `restrict` and constants, as far as the kernel allows them.
    coarsening tile{};
    extent local{};
    bool operator==(const tuning_choice&) const = default;
};

/// The work-items of a GPU that issue their accesses together.
inline constexpr unsigned gpu_spacing = 32;

inline std::vector<coarsening> likely_tiles(bool cpu, bool is_plane, bool fuses_loops) {
    using tiles = std::vector<coarsening>;
    if (cpu && fuses_loops) return is_plane ? tiles{{8, 1}, {8, 4}, {16, 1}} : tiles{{8, 1}, {16, 1}};
    if (cpu) return {{8, 1}, {1, 4}};
    if (!is_plane) return {{4, 1, gpu_spacing}, {2, 1, gpu_spacing}, {4, 1}, {8, 1, gpu_spacing}};
    if (!fuses_loops) return {{1, 4}, {4, 1, gpu_spacing}, {1, 8}, {4, 1}};
    return {{4, 4, gpu_spacing}, {1, 4}, {2, 8, gpu_spacing}, {4, 4}, {1, 8}};
}

/// With `any_size`, also the tiles that leave too few work-items to fill the device.
inline std::vector<coarsening> tile_candidates(const range& items, const group_limits& limits,
                                               const edit_room& room, bool any_size) {
    const extent& size = items.size();
    std::vector<coarsening> found;
    if (std::max(items.first()[0] + size[0], items.first()[1] + size[1]) > most_coarsened_ids) return found;
    const std::size_t fewest_items = any_size ? 1 : limits.compute_units * (limits.cpu ? 8 : 64);
    for (const coarsening& tile : likely_tiles(limits.cpu, size[1] > 1, room.fuses_loops)) {
        const bool is_allowed = (tile.across == 1 || room.can_coarsen_across) &&
                                (tile.down == 1 || room.can_coarsen_down) &&
                                tile.copies() <= room.most_copies;
        const bool fits = size[0] >= std::size_t{tile.across} * tile.spacing && size[1] >= tile.down;
        if (is_allowed && fits && volume(tile.items_for(size)) >= fewest_items) found.push_back(tile);
    }
    return found;
}

/// The shapes for an independent kernel over `size` work-items. The first is the one to start with.
inline std::vector<extent> shape_candidates(const extent& size, const extent& stated,
                                            const group_limits& limits) {
    std::vector<extent> shapes{fitted_group(size, limits)};
    const auto add = [&](std::size_t items, std::size_t width) {
        const extent shape = padded_shape(size, limits, items, width);
        if (std::find(shapes.begin(), shapes.end(), shape) == shapes.end()) shapes.push_back(shape);
    };
    if (stated[0] != 0) add(std::bit_floor(stated[0] * stated[1] * stated[2]), std::bit_floor(stated[0]));
    // A CPU driver compiles for each shape, so there only one with short rows is added.
    if (limits.cpu) {
        add(64, 8);
        return shapes;
    }
    // Tiny groups spread a short range over more of a GPU's schedulers and caches.
    if (volume(size) < limits.compute_units * 256)
        for (const std::size_t items : {8U, 16U, 32U, 4U}) add(items, 32);
    for (const std::size_t width : {16U, 64U, 128U, 8U, 256U, 4U}) add(256, width);
    for (const std::size_t items : {128U, 512U, 1024U, 64U}) add(items, 32);
    return shapes;
}

}  // namespace clsafe::detail
