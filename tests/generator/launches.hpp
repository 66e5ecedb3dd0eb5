// Launches one generated kernel on fixed inputs: with plain OpenCL for the reference, and through clsafe's
// public interface in any mix of the circumstances that call for a variant.
#pragma once

#include <clsafe/clsafe.hpp>
#include <optional>
#include <vector>

#include "generator.hpp"
#include "support/plain.hpp"

namespace generator {

using words = std::vector<std::uint32_t>;

/// All that a kernel writes.
struct results {
    words out;
    std::vector<record> records;
    words totals;
    words marks;
    bool operator==(const results&) const = default;
};

/// The circumstances of a launch. None of them may change the results.
struct mix {
    std::optional<clsafe::bounds> bounds{};  ///< Empty for the default.
    bool sliced = false;                     ///< With the shortest slices.
    bool on_views = false;                   ///< Each buffer lies at an odd offset, between fences.
    bool long_constants = false;             ///< `c` is too long for `__constant` memory.

    std::string text() const;
};

/// The arguments that steer the planted access.
struct push {
    int victim = -1;
    int stray = 0;
};

struct outcome {
    generator::results results;
    clsafe::launch_report report;
    std::optional<clsafe::bounds_error> error;
    std::string damage;  ///< Names what changed although the kernel may not write it.
};

/// The range for a kernel. It is larger on a device with many compute units, which would not slice a small
/// one.
clsafe::range range_for(const kernel& drawn, const clsafe::device& device);

int count_items(const clsafe::range& items);

/// The push that keeps the planted access inside, though as close to the end as it can be.
push harmless_push(const kernel& drawn);

/// `fence_length` adds that many words after `out`, where a stray write can land.
results launch_plainly(const test::plain& plain, const kernel& drawn, const clsafe::range& items,
                       push steering, std::size_t fence_length = 0);

outcome launch_safely(const clsafe::queue& queue, const clsafe::any_kernel& compiled, const kernel& drawn,
                      const mix& circumstances, push steering);

}  // namespace generator
