// Decides which `__constant` arguments become `__global const`, so that the rest fit the device.
//
// A device limits both the bytes and the number of a launch's `__constant` arguments, and the program's own
// `__constant` variables count too. The largest arguments are moved first.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace clsafe::detail {

struct constant_argument {
    std::size_t parameter = 0;
    std::uint64_t passed_bytes = 0;
    /// A driver counts the whole allocation, which for a view or a recycled buffer is more than was passed.
    std::uint64_t allocated_bytes = 0;
    bool movable = false;
    std::size_t family = 0;  ///< Arguments that share a pointer variable have one family, and move together.
    /// It is null and the kernel uses it. A failed check has nowhere harmless to go in this address space.
    bool must_move = false;
};

struct constant_limits {
    std::uint64_t bytes = UINT64_MAX;
    std::size_t arguments = SIZE_MAX;
};

struct constant_choice {
    std::vector<std::size_t> moved;  ///< Parameters, in order.
    bool fits = true;
};

/// `own_bytes` is the size of the program's own `__constant` variables, which count as one more argument.
inline constant_choice choose_constants(std::span<const constant_argument> arguments, std::uint64_t own_bytes,
                                        const constant_limits& limits) {
    std::vector<bool> moved(arguments.size());
    const auto move_family = [&](const constant_argument& member) {
        for (std::size_t i = 0; i < arguments.size(); ++i)
            if (arguments[i].family == member.family) moved[i] = true;
    };
    for (const constant_argument& argument : arguments)
        if (argument.must_move && argument.movable) move_family(argument);

    constant_choice choice;
    for (;;) {
        std::uint64_t allocated = 0;
        std::uint64_t passed = 0;
        std::size_t count = 0;
        const constant_argument* largest = nullptr;
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (moved[i]) continue;
            const constant_argument& argument = arguments[i];
            allocated += argument.allocated_bytes;
            passed += argument.passed_bytes;
            ++count;
            if (argument.movable &&
                (largest == nullptr || argument.allocated_bytes > largest->allocated_bytes))
                largest = &argument;
        }
        const std::size_t own_count = own_bytes != 0 ? 1 : 0;
        if (allocated + own_bytes <= limits.bytes && count + own_count <= limits.arguments) break;
        if (largest == nullptr) {
            // Nothing more can move. Only what every driver counts is a reason to refuse.
            choice.fits = passed <= limits.bytes && count <= limits.arguments;
            break;
        }
        move_family(*largest);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i)
        if (moved[i]) choice.moved.push_back(arguments[i].parameter);
    return choice;
}

}  // namespace clsafe::detail
