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
    bool can_align = false;
    std::size_t most_unrolled = 0;  ///< Rounds times copies.
};

/// The edits that trade registers and code for speed, and so have no best setting for all kernels.
struct loop_edits {
    coarsening tile{};
    unsigned unrolled = 0;
    bool operator==(const loop_edits&) const = default;
};

/// One way to run a launch.
struct tuning_choice {
    bool specialises = false;  ///< With `restrict`, alignment and constants, as far as the launch allows.
    loop_edits loops{};
    extent local{};
    bool operator==(const tuning_choice&) const = default;
};

/// The work-items of a GPU that issue their accesses together.
inline constexpr unsigned gpu_spacing = 32;

/// Whether a range leaves most of a GPU idle.
inline bool is_short_range(const extent& size, const group_limits& limits) {
    return volume(size) < limits.compute_units * 256;
}

/// On a CPU it is vectors that gain most.
inline std::vector<loop_edits> likely_on_cpu(bool is_plane, const edit_room& room) {
    if (!room.fuses_loops) return {{}, {{8, 1}}, {{1, 4}}};
    if (is_plane) return {{{8, 1}}, {}, {{8, 4}}, {{16, 1}}};
    return {{{8, 1}}, {}, {{16, 1}}};
}

/// Neighbours share one wide access if the buffers are aligned. Otherwise they stay in separate work-items.
inline std::vector<loop_edits> likely_on_gpu(const extent& size, const group_limits& limits,
                                             const edit_room& room) {
    const unsigned spacing = room.can_align ? 1 : gpu_spacing;
    if (is_short_range(size, limits)) return {{{}, 64}, {}, {{}, 16}, {{2, 1, spacing}}, {{1, 4}}};
    if (size[1] == 1)
        return {{},      {{4, 1, spacing}}, {{4, 1, gpu_spacing}}, {{8, 1, spacing}}, {{8, 1, gpu_spacing}},
                {{}, 8}, {{}, 32}};
    if (!room.fuses_loops) return {{}, {{1, 4}}, {{4, 2, spacing}}, {{1, 8}}, {{4, 1, spacing}}, {{}, 16}};
    return {{{4, 4, spacing}, 8}, {}, {{1, 4}}, {{4, 8, spacing}, 4}, {{1, 8}}, {{4, 1, spacing}}, {{}, 16}};
}

/// With `any_size`, also the tiles that leave too few work-items to fill the device.
inline bool suits_tile(const coarsening& tile, const range& items, const group_limits& limits,
                       const edit_room& room, bool any_size) {
    const extent& size = items.size();
    if (std::max(items.first()[0] + size[0], items.first()[1] + size[1]) > most_coarsened_ids) return false;
    const bool is_allowed = (tile.across == 1 || room.can_coarsen_across) &&
                            (tile.down == 1 || room.can_coarsen_down) && tile.copies() <= room.most_copies;
    const bool fits = size[0] >= std::size_t{tile.across} * tile.spacing && size[1] >= tile.down;
    const std::size_t fewest_items = any_size ? 1 : limits.compute_units * (limits.cpu ? 8 : 64);
    return is_allowed && fits && volume(tile.items_for(size)) >= fewest_items;
}

/// Only a kernel whose group is free can be coarsened.
inline std::vector<loop_edits> edit_candidates(const range& items, const group_limits& limits,
                                               const edit_room& room, bool has_free_shape, bool any_size) {
    const extent& size = items.size();
    std::vector<loop_edits> found;
    for (loop_edits edits :
         limits.cpu ? likely_on_cpu(size[1] > 1, room) : likely_on_gpu(size, limits, room)) {
        const bool coarsens = edits.tile.copies() > 1;
        if (coarsens && !(has_free_shape && suits_tile(edits.tile, items, limits, room, any_size))) continue;
        while (std::size_t{edits.unrolled} * edits.tile.copies() > room.most_unrolled) edits.unrolled /= 2;
        if (edits.unrolled == 1) edits.unrolled = 0;
        if (std::ranges::find(found, edits) == found.end()) found.push_back(edits);
    }
    return found;
}

/// The shapes for an independent kernel over `size` work-items. The first is the one to start with.
inline std::vector<extent> shape_candidates(const extent& size, const extent& stated,
                                            const group_limits& limits) {
    std::vector<extent> shapes{fitted_group(size, limits)};
    if (keeps_stated_shape(size, stated, limits) && stated != shapes.front())
        shapes.insert(shapes.begin(), stated);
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
    if (is_short_range(size, limits))
        for (const std::size_t items : {8U, 16U, 32U, 4U}) add(items, 32);
    for (const std::size_t width : {16U, 64U, 128U, 8U, 256U, 4U}) add(256, width);
    for (const std::size_t items : {128U, 512U, 1024U, 64U}) add(items, 32);
    return shapes;
}

}  // namespace clsafe::detail
