// The size of a work-group, solved against all limits together.
//
// `choose_group` takes what a launch asks for and what the device and the kernel allow. An independent kernel
// gets whatever suits the device, since surplus work-items are masked. Any other kernel keeps the size that
// the user stated, or is refused with the limit that it passes.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "../../range.hpp"
#include "../../report.hpp"

namespace clsafe::detail {

struct group_limits {
    std::size_t kernel = 1, device = 1;  ///< Work-items in a group.
    extent item{1, 1, 1};
    extent required{};  ///< `reqd_work_group_size`, or zeros.
    std::size_t compute_units = 1;
    std::uint64_t local_memory = 0;
    bool cpu = false;
    bool has_loops = true;  ///< So its work-items may be long, and differ in length.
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
    return (stack_bytes - stack_bytes / 16) / private_bytes;
}

/// The most work-items in a group that the library chooses. The driver's own use of the stack is unknown, so
/// most of it is left free.
constexpr std::size_t largest_chosen_group(const group_limits& limits) {
    const std::uint64_t on_stack = std::max<std::uint64_t>(limits.stack_items / 4, 1);
    return static_cast<std::size_t>(std::min<std::uint64_t>({limits.kernel, limits.device, on_stack}));
}

struct group_request {
    range items{0};
    kernel_kind kind = kernel_kind::sealed;
    bool reads_its_size = false;  ///< It calls `get_local_size` and declares no local array.
    std::uint64_t local_fixed = 0, local_per_item = 0;  ///< Bytes of `__local` memory.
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

constexpr bool divides(const extent& local, const extent& global) {
    for (std::size_t d = 0; d < 3; ++d)
        if (local[d] != 1 && global[d] % local[d] != 0) return false;
    return true;
}

constexpr extent groups_covering(const extent& global, const extent& local) {
    extent out{};
    for (std::size_t d = 0; d < 3; ++d) out[d] = static_cast<std::size_t>(divide_up(global[d], local[d]));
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
    for (std::size_t d = 0; d < 3; ++d)
        caps[d] =
            std::min(std::bit_ceil(std::min<std::size_t>(global[d], 4096)), std::bit_floor(limits.item[d]));
    return shape_within(caps, std::min(items, std::bit_floor(largest_chosen_group(limits))), width);
}

/// A CPU runs a group as one vectorised loop over x: long rows, and enough of them to keep each core busy.
/// Starting a group takes as long as hundreds of work-items that have no loop, so those get fewer.
constexpr std::size_t cpu_group_items(const extent& global, const group_limits& limits) {
    std::size_t items = 4096;
    while (items > 1 &&
           volume(global) / items < (items > 256 && limits.has_loops ? 32 : 4) * limits.compute_units)
        items /= items > 16 ? 2 : 16;
    return items;
}

constexpr bool prefers_squares(const extent& global, const group_limits& limits) {
    return limits.walks_columns && global[1] >= 16;
}

/// A choice for an independent kernel that is one of a few, whatever the range.
constexpr extent default_group(const extent& global, const group_limits& limits) {
    if (!limits.cpu) {
        std::size_t items = 256;
        while (items > 32 && volume(global) / items < limits.compute_units) items /= 2;
        return padded_shape(global, limits, items, 32);
    }
    const std::size_t items = cpu_group_items(global, limits);
    if (prefers_squares(global, limits))
        return padded_shape(global, limits, std::min<std::size_t>(items, 256), 16);
    const std::size_t divisor = global[0] & (0 - global[0]);
    std::size_t width = divisor >= 64 || divisor >= global[0] ? std::min(items, divisor) : items;
    while (width > 8 && divide_up(global[0], width) * width > global[0] + global[0] / 8) width /= 2;
    return padded_shape(global, limits, width < 64 ? std::min<std::size_t>(items, 64) : width, width);
}

/// On a CPU, long rows that divide the range, since a mask can keep a row's loop from being vectorised.
constexpr extent fitted_group(const extent& global, const group_limits& limits) {
    const extent usual = default_group(global, limits);
    if (!limits.cpu || prefers_squares(global, limits)) return usual;
    if (limits.has_loops && divides(usual, global)) return usual;
    const std::size_t most = std::min(4 * cpu_group_items(global, limits), largest_chosen_group(limits));
    const auto fits = [&](const extent& local) {
        return divides(local, global) && volume(global) / volume(local) >= 4 * limits.compute_units;
    };
    extent local{std::min({global[0], most, limits.item[0]}), 1, 1};
    while (local[0] >= 32 && !fits(local)) --local[0];
    if (local[0] < 32) return usual;
    if (limits.has_loops) return local;
    for (local[1] = std::min(most / local[0], limits.item[1]); !fits(local);) --local[1];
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
    while (volume(local) > 1 && static_cast<double>(volume(local) * limits.compute_units) > slice_items) {
        const std::size_t items = std::bit_floor(static_cast<std::size_t>(volume(local))) / 16;
        local = padded_shape(global, limits, std::max<std::size_t>(items, 1), 4096);
    }
    return local;
}

/// The bytes of `__local` memory that a group of this size needs.
constexpr std::uint64_t local_bytes(const group_request& request, const extent& local) {
    return saturating_sum(request.local_fixed, saturating_product(request.local_per_item, volume(local)));
}

/// The first limit of the device that a group passes.
constexpr group_refusal refusal_of(const extent& local, const group_request& request,
                                   const group_limits& limits) {
    // Only a size that is compiled into the kernel can pass the reported limits.
    const bool can_be_required =
        limits.required[0] != 0 || (request.kind != kernel_kind::sealed && !request.items.allows_any_local());
    const std::size_t beyond = can_be_required ? limits.largest_required : 0;
    if (volume(local) > std::max(limits.device, beyond)) return group_refusal::above_device;
    for (std::size_t d = 0; d < 3; ++d)
        if (local[d] > std::max(limits.item[d], beyond)) return group_refusal::above_item_limit;
    const bool must_divide =
        request.kind != kernel_kind::independent && (!limits.non_uniform || request.items.allows_any_local());
    if (must_divide && !divides(local, request.items.size())) return group_refusal::does_not_divide;
    if (local_bytes(request, local) > limits.local_memory) return group_refusal::local_memory;
    if (volume(local) > limits.stack_items) return group_refusal::private_memory;
    return group_refusal::none;
}

/// The largest power of two up to 256 that fits and divides the range. It depends on nothing else.
constexpr extent dividing_group(const group_request& request, const group_limits& limits) {
    std::uint64_t items = std::min<std::size_t>(256, largest_chosen_group(limits));
    if (request.local_per_item != 0 && request.local_fixed <= limits.local_memory)
        items = std::min(items, (limits.local_memory - request.local_fixed) / request.local_per_item);
    extent caps{};
    for (std::size_t d = 0; d < 3; ++d) {
        const std::size_t size = std::max<std::size_t>(request.items.size()[d], 1);
        caps[d] = std::min(size & (0 - size), std::bit_floor(limits.item[d]));
    }
    return shape_within(caps, std::bit_floor(static_cast<std::size_t>(std::max<std::uint64_t>(items, 1))),
                        16);
}

constexpr group_choice choose_group(const group_request& request, const group_limits& limits) {
    const extent& stated = request.items.stated_local();
    const bool any = request.items.allows_any_local();
    const auto judged = [&](const extent& local) {
        return group_choice{local, false, false, refusal_of(local, request, limits)};
    };
    if (limits.required[0] != 0) {
        const bool conflict =
            stated[0] != 0 && stated != limits.required && request.kind != kernel_kind::independent && !any;
        return conflict ? group_choice{stated, false, false, group_refusal::not_as_required}
                        : judged(limits.required);
    }
    if (limits.stack_items == 0) return {{1, 1, 1}, false, false, group_refusal::private_memory};
    if (request.kind == kernel_kind::independent) {
        const extent& size = request.items.size();
        return {keeps_stated_shape(size, stated, limits) ? stated : default_group(size, limits), false, true};
    }
    if (stated[0] != 0) {
        group_choice choice = judged(stated);
        if (choice.refusal == group_refusal::none &&
            volume(stated) > std::min(limits.kernel, limits.device)) {
            choice.recompile = request.kind != kernel_kind::sealed && !any;
            if (!choice.recompile) choice.refusal = group_refusal::above_kernel;
        }
        if (choice.refusal == group_refusal::none || !any) return choice;
    }
    if (any || (request.reads_its_size && !request.has_fixed_local_argument &&
                (request.kind == kernel_kind::cooperative || request.local_per_item != 0)))
        return judged(dividing_group(request, limits));
    if (request.kind == kernel_kind::cooperative || request.local_per_item != 0)
        return {{}, false, false, group_refusal::missing};
    // Any size will do now. A driver would choose one without regard to the stack.
    if (limits.stack_items / 4 < limits.kernel) return judged(dividing_group(request, limits));
    group_choice left_to_driver;
    if (request.local_fixed > limits.local_memory) left_to_driver.refusal = group_refusal::local_memory;
    return left_to_driver;
}

}  // namespace clsafe::detail
