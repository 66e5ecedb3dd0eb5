// The size of a work-group, solved against all limits together.
//
// `choose_group` takes what a launch asks for and what the device and the kernel allow. An independent kernel
// gets whatever suits the device, since surplus work-items are masked. Any other kernel keeps the size that
// the user stated, or is refused with the limit that it exceeds.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "../../range.hpp"
#include "../../report.hpp"

namespace clsafe::detail {

struct group_limits {
    std::size_t kernel = 1;  ///< The work-items in a group that the kernel allows.
    std::size_t device = 1;  ///< The same for the device.
    extent item{1, 1, 1};
    extent required{};  ///< `reqd_work_group_size`, or zeros.
    std::size_t compute_units = 1;
    std::uint64_t local_memory = 0;
    bool cpu = false;
    bool has_loops = true;  ///< With loops, work-items may take long, and differ in how long.
    /// The work-items whose private memory fits on the one stack that a CPU driver runs a group on.
    std::uint64_t stack_items = UINT64_MAX;
    std::size_t largest_required = 0;  ///< A required size up to this runs even above `device`.
    bool non_uniform = false;          ///< The last group of a range may be smaller than the others.
    bool walks_columns = false;        ///< See analysis/index/strides.hpp.
};

/// The `stack_items` of a kernel. The driver's own frames lie on the stack too. `stack_bytes` is 0 if private
/// memory is not on a stack.
constexpr std::uint64_t items_on_stack(std::uint64_t stack_bytes, std::uint64_t private_bytes) {
    if (stack_bytes == 0 || private_bytes == 0) return UINT64_MAX;
    const std::uint64_t drivers_share = stack_bytes / 16;
    return (stack_bytes - drivers_share) / private_bytes;
}

/// A group that the library chooses fills at most one part in this many of the stack.
inline constexpr std::uint64_t group_stack_margin = 4;
/// No side of a padded group is longer than this. On a CPU, the search for a group starts with such a row.
inline constexpr std::size_t longest_group_side = 4096;
/// The work-items in a group when nothing speaks for another size, and the side of a square of that many.
inline constexpr std::size_t usual_group_items = 256;
inline constexpr std::size_t square_group_side = 16;
/// The groups that each core of a CPU should get, at least.
inline constexpr std::size_t least_groups_per_core = 4;

/// The most work-items in a group that the library chooses. The driver's own use of the stack is unknown, so
/// most of it is left free.
constexpr std::size_t largest_chosen_group(const group_limits& limits) {
    const std::uint64_t on_stack = std::max<std::uint64_t>(limits.stack_items / group_stack_margin, 1);
    return static_cast<std::size_t>(std::min<std::uint64_t>({limits.kernel, limits.device, on_stack}));
}

struct group_request {
    range items{0};
    kernel_kind kind = kernel_kind::sealed;
    bool reads_its_size = false;       ///< It calls `get_local_size` and declares no local array.
    std::uint64_t local_fixed = 0;     ///< Bytes of `__local` memory for each group.
    std::uint64_t local_per_item = 0;  ///< Further bytes for each work-item.
    bool has_fixed_local_argument = false;
    bool operator==(const group_request&) const = default;
};

enum class group_refusal : std::uint8_t {
    none,
    missing,
    not_as_required,
    above_device,
    above_kernel,
    above_item_limit,
    does_not_divide,
    local_memory,
    private_memory
};

struct group_choice {
    extent local{};          ///< Zeros if the driver chooses. With a refusal: the size refused.
    bool recompile = false;  ///< It is above the kernel's limit, so the kernel must be compiled for it.
    bool free = false;       ///< Any other size would do as well.
    group_refusal refusal = group_refusal::none;
};

/// The largest power of two that divides `size`, which is its lowest set bit.
constexpr std::size_t power_of_two_in(std::size_t size) { return size & (0 - size); }

constexpr bool divides(const extent& local, const extent& global) {
    for (std::size_t axis = 0; axis < 3; ++axis)
        if (local[axis] != 1 && global[axis] % local[axis] != 0) return false;
    return true;
}

constexpr extent groups_covering(const extent& global, const extent& local) {
    extent out{};
    for (std::size_t axis = 0; axis < 3; ++axis)
        out[axis] = static_cast<std::size_t>(divide_up(global[axis], local[axis]));
    return out;
}

constexpr extent padded(const extent& global, const extent& local) {
    const extent groups = groups_covering(global, local);
    return {groups[0] * local[0], groups[1] * local[1], groups[2] * local[2]};
}

/// A group of at most `items`, within `caps`, in powers of two: `width` wide if it can be, then tall, then
/// deep.
constexpr extent shape_within(const extent& caps, std::size_t items, std::size_t width) {
    extent local{std::min({caps[0], items, width}), 1, 1};
    local[1] = std::min(caps[1], items / local[0]);
    local[2] = std::min(caps[2], items / local[0] / local[1]);
    local[0] = std::min(caps[0], items / local[1] / local[2]);
    return local;
}

constexpr extent padded_shape(const extent& global, const group_limits& limits, std::size_t items,
                              std::size_t width) {
    extent caps{};
    for (std::size_t axis = 0; axis < 3; ++axis)
        caps[axis] = std::min(std::bit_ceil(std::min<std::size_t>(global[axis], longest_group_side)),
                              std::bit_floor(limits.item[axis]));
    return shape_within(caps, std::min(items, std::bit_floor(largest_chosen_group(limits))), width);
}

/// A CPU runs a group as one vectorised loop over x: long rows, and enough of them to keep each core busy.
/// Starting a group takes as long as hundreds of work-items that have no loop, so a kernel without loops gets
/// fewer groups.
constexpr std::size_t cpu_group_items(const extent& global, const group_limits& limits) {
    constexpr std::size_t groups_per_core_with_loops = 32;
    constexpr std::size_t smallest_halved = 16;  // The next size below this is one work-item.
    std::size_t items = longest_group_side;
    while (items > 1) {
        const bool wants_many = items > usual_group_items && limits.has_loops;
        const std::size_t groups_per_core = wants_many ? groups_per_core_with_loops : least_groups_per_core;
        if (volume(global) / items >= groups_per_core * limits.compute_units) break;
        items = items > smallest_halved ? items / 2 : 1;
    }
    return items;
}

constexpr bool prefers_squares(const extent& global, const group_limits& limits) {
    return limits.walks_columns && global[1] >= square_group_side;
}

/// The group for an independent kernel. It is one of only a few shapes, whatever the range.
constexpr extent default_group(const extent& global, const group_limits& limits) {
    if (!limits.cpu) {
        constexpr std::size_t warp_items = 32;
        std::size_t items = usual_group_items;
        while (items > warp_items && volume(global) / items < limits.compute_units) items /= 2;
        return padded_shape(global, limits, items, warp_items);
    }
    const std::size_t items = cpu_group_items(global, limits);
    if (prefers_squares(global, limits))
        return padded_shape(global, limits, std::min(items, usual_group_items), square_group_side);

    constexpr std::size_t long_row = 64;
    constexpr std::size_t shortest_row = 8;
    const std::size_t divisor = power_of_two_in(global[0]);
    std::size_t width = divisor >= long_row || divisor >= global[0] ? std::min(items, divisor) : items;
    // Rows are halved until the padding adds no more than an eighth to the range.
    const std::size_t widest_padded = global[0] + global[0] / 8;
    while (width > shortest_row && divide_up(global[0], width) * width > widest_padded) width /= 2;
    const std::size_t group_items = width < long_row ? std::min(items, long_row) : width;
    return padded_shape(global, limits, group_items, width);
}

/// On a CPU, long rows that divide the range, since a mask can keep a row's loop from being vectorised.
constexpr extent fitted_group(const extent& global, const group_limits& limits) {
    const extent usual = default_group(global, limits);
    if (!limits.cpu || prefers_squares(global, limits)) return usual;
    if (limits.has_loops && divides(usual, global)) return usual;
    const std::size_t most = std::min(4 * cpu_group_items(global, limits), largest_chosen_group(limits));
    const auto fits = [&](const extent& local) {
        return divides(local, global) &&
               volume(global) / volume(local) >= least_groups_per_core * limits.compute_units;
    };
    extent local{std::min({global[0], most, limits.item[0]}), 1, 1};
    constexpr std::size_t shortest_row = 32;
    while (local[0] >= shortest_row && !fits(local)) --local[0];
    if (local[0] < shortest_row) return usual;
    if (limits.has_loops) return local;
    local[1] = std::min(most / local[0], limits.item[1]);
    while (!fits(local)) --local[1];
    return local;
}

/// A launch on a GPU may be too short to be tuned, and its author may know which shape suits its accesses.
constexpr bool keeps_stated_shape(const extent& global, const extent& stated, const group_limits& limits) {
    const bool fits =
        stated[0] <= limits.item[0] && stated[1] <= limits.item[1] && stated[2] <= limits.item[2];
    return !limits.cpu && fits && volume(stated) == volume(default_group(global, limits));
}

/// A group so small that each core of a CPU gets one in a slice of `slice_items`. A new size costs a compile,
/// so the steps are wide.
constexpr extent shrunk_group(extent local, const extent& global, const group_limits& limits,
                              double slice_items) {
    constexpr std::size_t shrink_factor = 16;
    while (volume(local) > 1 && static_cast<double>(volume(local) * limits.compute_units) > slice_items) {
        const std::size_t items = std::bit_floor(static_cast<std::size_t>(volume(local))) / shrink_factor;
        local = padded_shape(global, limits, std::max<std::size_t>(items, 1), longest_group_side);
    }
    return local;
}

/// The bytes of `__local` memory that a group of this size needs.
constexpr std::uint64_t local_bytes(const group_request& request, const extent& local) {
    return saturating_sum(request.local_fixed, saturating_product(request.local_per_item, volume(local)));
}

/// The first limit of the device that a group exceeds.
constexpr group_refusal refusal_of(const extent& local, const group_request& request,
                                   const group_limits& limits) {
    // Only a size that is compiled into the kernel can exceed the reported limits.
    const bool can_be_required =
        limits.required[0] != 0 || (request.kind != kernel_kind::sealed && !request.items.allows_any_local());
    const std::size_t largest_required = can_be_required ? limits.largest_required : 0;
    if (volume(local) > std::max(limits.device, largest_required)) return group_refusal::above_device;
    for (std::size_t axis = 0; axis < 3; ++axis)
        if (local[axis] > std::max(limits.item[axis], largest_required))
            return group_refusal::above_item_limit;
    const bool must_divide =
        request.kind != kernel_kind::independent && (!limits.non_uniform || request.items.allows_any_local());
    if (must_divide && !divides(local, request.items.size())) return group_refusal::does_not_divide;
    if (local_bytes(request, local) > limits.local_memory) return group_refusal::local_memory;
    if (volume(local) > limits.stack_items) return group_refusal::private_memory;
    return group_refusal::none;
}

/// The largest power of two up to 256 that fits and divides the range. It depends on nothing else.
constexpr extent dividing_group(const group_request& request, const group_limits& limits) {
    std::uint64_t items = std::min(usual_group_items, largest_chosen_group(limits));
    if (request.local_per_item != 0 && request.local_fixed <= limits.local_memory)
        items = std::min(items, (limits.local_memory - request.local_fixed) / request.local_per_item);
    extent caps{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t size = std::max<std::size_t>(request.items.size()[axis], 1);
        caps[axis] = std::min(power_of_two_in(size), std::bit_floor(limits.item[axis]));
    }
    const auto most_items = static_cast<std::size_t>(std::max<std::uint64_t>(items, 1));
    return shape_within(caps, std::bit_floor(most_items), square_group_side);
}

constexpr group_choice choose_group(const group_request& request, const group_limits& limits) {
    const extent& stated = request.items.stated_local();
    const bool any_size_works = request.items.allows_any_local();
    const auto checked_choice = [&](const extent& local) {
        return group_choice{local, false, false, refusal_of(local, request, limits)};
    };
    if (limits.required[0] != 0) {
        const bool conflict = stated[0] != 0 && stated != limits.required &&
                              request.kind != kernel_kind::independent && !any_size_works;
        if (conflict) return {stated, false, false, group_refusal::not_as_required};
        return checked_choice(limits.required);
    }
    if (limits.stack_items == 0) return {{1, 1, 1}, false, false, group_refusal::private_memory};
    if (request.kind == kernel_kind::independent) {
        const extent& size = request.items.size();
        return {keeps_stated_shape(size, stated, limits) ? stated : default_group(size, limits), false, true};
    }
    if (stated[0] != 0) {
        group_choice choice = checked_choice(stated);
        if (choice.refusal == group_refusal::none &&
            volume(stated) > std::min(limits.kernel, limits.device)) {
            choice.recompile = request.kind != kernel_kind::sealed && !any_size_works;
            if (!choice.recompile) choice.refusal = group_refusal::above_kernel;
        }
        if (choice.refusal == group_refusal::none || !any_size_works) return choice;
    }
    const bool needs_a_size = request.kind == kernel_kind::cooperative || request.local_per_item != 0;
    const bool adapts_to_its_size = request.reads_its_size && !request.has_fixed_local_argument;
    if (any_size_works || (needs_a_size && adapts_to_its_size))
        return checked_choice(dividing_group(request, limits));
    if (needs_a_size) return {{}, false, false, group_refusal::missing};
    // Any size will do now. A driver would choose one without regard to the stack.
    if (limits.stack_items / group_stack_margin < limits.kernel)
        return checked_choice(dividing_group(request, limits));
    group_choice left_to_driver;
    if (request.local_fixed > limits.local_memory) left_to_driver.refusal = group_refusal::local_memory;
    return left_to_driver;
}

}  // namespace clsafe::detail
