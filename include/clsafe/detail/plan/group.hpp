// The size of a work-group, solved against all limits together.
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
};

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
    local_memory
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
    return shape_within(caps, std::min(items, std::bit_floor(std::min(limits.kernel, limits.device))), width);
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

/// A choice for an independent kernel that is one of a few, whatever the range.
constexpr extent default_group(const extent& global, const group_limits& limits) {
    if (!limits.cpu) {
        std::size_t items = 256;
        while (items > 32 && volume(global) / items < limits.compute_units) items /= 2;
        return padded_shape(global, limits, items, 32);
    }
    const std::size_t items = cpu_group_items(global, limits), divisor = global[0] & (0 - global[0]);
    std::size_t width = divisor >= 64 || divisor >= global[0] ? std::min(items, divisor) : items;
    while (width > 8 && divide_up(global[0], width) * width > global[0] + global[0] / 8) width /= 2;
    return padded_shape(global, limits, width < 64 ? std::min<std::size_t>(items, 64) : width, width);
}

/// On a CPU, long rows that divide the range, since a mask can keep a row's loop from being vectorised.
constexpr extent fitted_group(const extent& global, const group_limits& limits) {
    const extent usual = default_group(global, limits);
    if (!limits.cpu || (limits.has_loops && divides(usual, global))) return usual;
    const std::size_t most = std::min({4 * cpu_group_items(global, limits), limits.kernel, limits.device});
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

/// The shapes worth timing for an independent kernel, the likeliest first.
inline std::vector<extent> group_candidates(const range& items, const group_limits& limits) {
    std::vector<extent> shapes{fitted_group(items.size(), limits)};
    const auto add = [&](std::size_t size, std::size_t width) {
        const extent shape = padded_shape(items.size(), limits, size, width);
        if (std::find(shapes.begin(), shapes.end(), shape) == shapes.end()) shapes.push_back(shape);
    };
    if (const extent& stated = items.stated_local(); stated[0] != 0)
        add(std::bit_floor(stated[0] * stated[1] * stated[2]), std::bit_floor(stated[0]));
    for (const std::size_t width : {16U, 64U, 128U, 8U, 256U, 4U}) add(256, width);
    for (const std::size_t size : {128U, 512U, 1024U, 64U}) add(size, 32);
    return shapes;
}

constexpr group_refusal refusal_of(const extent& local, const group_request& request,
                                   const group_limits& limits) {
    if (volume(local) > limits.device) return group_refusal::above_device;
    for (std::size_t d = 0; d < 3; ++d)
        if (local[d] > limits.item[d]) return group_refusal::above_item_limit;
    if (request.kind != kernel_kind::independent && !divides(local, request.items.size()))
        return group_refusal::does_not_divide;
    if (saturating_sum(request.local_fixed, saturating_product(request.local_per_item, volume(local))) >
        limits.local_memory)
        return group_refusal::local_memory;
    return group_refusal::none;
}

/// The largest power of two up to 256 that fits and divides the range. It depends on nothing else.
constexpr extent dividing_group(const group_request& request, const group_limits& limits) {
    std::uint64_t items = std::min<std::size_t>({256, limits.kernel, limits.device});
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
    if (request.kind == kernel_kind::independent)
        return {default_group(request.items.size(), limits), false, true};
    if (stated[0] != 0) {
        group_choice choice = judged(stated);
        if (choice.refusal == group_refusal::none && volume(stated) > limits.kernel) {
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
    return {{},
            false,
            false,
            request.local_fixed > limits.local_memory ? group_refusal::local_memory : group_refusal::none};
}

}  // namespace clsafe::detail
