// What the tests of inspection share. Their kernels are called `k`, and the first line of a source is its
// line 1.
#pragma once

#include <clsafe/inspect.hpp>

#include "support/test.hpp"

namespace test {

inline clsafe::queue inspecting_queue() {
    return clsafe::queue{clsafe::settings{.inspect = clsafe::inspect::on}};
}

inline clsafe::any_kernel kernel_of(const clsafe::queue& q, const std::string& text) {
    const char* const options = unoptimised_on_oclgrind(q);
    return clsafe::any_kernel{clsafe::program{q, text, options}, "k"};
}

/// The error of a launch that must have one.
template <class... Arguments>
clsafe::kernel_error fault_of(const clsafe::any_kernel& kernel, const clsafe::launch_range& items,
                              Arguments&&... arguments) {
    return thrown<clsafe::kernel_error>([&] { kernel(items, arguments...); });
}

/// The two lines of an error, the lower first.
inline std::array<std::uint32_t, 2> lines_of(const clsafe::kernel_error& error) {
    return {std::min(error.place.line, error.other_place.line),
            std::max(error.place.line, error.other_place.line)};
}

/// What the latest launch left out, apart from what is left out of every launch on some devices.
inline std::string uninspected_of(const clsafe::any_kernel& kernel) {
    std::string all;
    for (const std::string& part : kernel.report().uninspected) {
        if (part.find("no 64-bit atomics") == std::string::npos) all += part + "\n";
    }
    return all;
}

}  // namespace test
