// Keeps the `launch_values` that the prover and the count of work read in step with the bound arguments.
#pragma once

#include "../plan/launch_values.hpp"
#include "arguments.hpp"

namespace clsafe::detail {

/// The largest power of two that divides `bytes`, up to `most`.
constexpr std::uint64_t alignment_of(std::uint64_t bytes, std::uint64_t most) {
    const std::uint64_t bits = bytes | std::bit_floor(std::max<std::uint64_t>(most, 1));
    return bits & (0 - bits);
}

inline bool lies_over_host_memory(const bound_argument& slot) {
    return slot.memory != nullptr && (slot.memory->root().flags & CL_MEM_USE_HOST_PTR) != 0;
}

inline void describe_memory(argument_value& value, const bound_argument& slot) {
    const allocation& memory = *slot.memory;
    value.window_start = slot.start;
    value.window_bytes = slot.bytes;
    // Memory that lies over the user's own may start anywhere.
    const std::uint64_t base = lies_over_host_memory(slot) ? 1 : memory.context->device.limits.alignment;
    value.alignment = alignment_of(static_cast<std::uint64_t>(slot.shift), base);
    if (memory.image_size[0] == 0) return;
    for (std::size_t d = 0; d < 3; ++d) value.extent[d] = std::max<std::size_t>(memory.image_size[d], 1);
}

inline void describe_argument(argument_value& value, const bound_argument& slot, const parameter_info& target,
                              const std::array<std::uint64_t, 3>& local) {
    if (slot.memory != nullptr) return describe_memory(value, slot);
    if (slot.data == nullptr) {
        const bool per_item = slot.accepted.kind == argument_kind::per_item;
        value.window_bytes =
            per_item ? slot.accepted.type->size * local[0] * local[1] * local[2] : slot.bytes;
        value.alignment = std::max<std::uint64_t>(target.layout.alignment, 1);
        return;
    }
    value.window_start = 0;
    value.window_bytes = 0;
    value.contents = {static_cast<const std::byte*>(slot.data), slot.size};
    value.bits = slot.value;
    // Other code passes its integers as plain bytes.
    if (slot.accepted.kind == argument_kind::bytes)
        std::memcpy(&value.bits, slot.data, std::min(slot.size, sizeof value.bits));
}

/// Overwrites what has changed. The group size stays as it is.
CLSAFE_OUT_OF_LINE inline void update_values(launch_values& values, const kernel_definition& kernel,
                                             const bound_arguments& arguments,
                                             const argument_changes& changes) {
    if (changes.items) {
        const range& items = arguments.items;
        values.dimensions = items.dimensions();
        values.part.reset();
        if (!same(arguments.part.size, items.size())) values.part.emplace();
        for (std::size_t d = 0; d < 3; ++d) {
            values.offset[d] = items.first()[d];
            values.size[d] = items.size()[d];
            if (!values.part) continue;
            values.part->first[d] = arguments.part.first[d];
            values.part->size[d] = arguments.part.size[d];
        }
    }
    changes.parameters.for_each(arguments.slots.size(), [&](std::size_t i) {
        describe_argument(values.arguments[i], arguments.slots[i], kernel.parameters[i], values.local);
    });
}

/// While it lives, the two parameters of `steps` stand for every interval that a slice may be given.
class any_steps {
public:
    any_steps(launch_values& values, const bound_steps& steps) {
        if (steps.parameter == SIZE_MAX) return;
        pair_ = &values.arguments[steps.parameter];
        const auto first = static_cast<std::uint64_t>(steps.first);
        end_ = pair_[1].bits;
        pair_[0].highest = first + steps.count - 1;
        pair_[1].bits = first + 1;
        pair_[1].highest = first + steps.count;
    }
    any_steps(const any_steps&) = delete;
    any_steps& operator=(const any_steps&) = delete;
    ~any_steps() {
        if (pair_ == nullptr) return;
        pair_[0].highest.reset();
        pair_[1].highest.reset();
        pair_[1].bits = end_;
    }

private:
    argument_value* pair_ = nullptr;
    std::uint64_t end_ = 0;
};

}  // namespace clsafe::detail
