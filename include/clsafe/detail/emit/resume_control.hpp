// The two buffers through which the host and a resumable variant work together.
//
// The control buffer tells who has paused. It is all zeros while nobody has. The frames buffer holds what
// each paused work-item keeps, one frame for each, and after those the `__local` memory of each group.
#pragma once

#include <span>

#include "variant.hpp"

namespace clsafe::detail {

/// Indices of 32-bit words.
namespace resume_control {
inline constexpr std::size_t ticket = 0;  ///< Of the launch that has paused. Gated launches test it.
inline constexpr std::size_t paused_items =
    1;  ///< The host zeroes this and `ticket` before it continues a launch.
/// Not 0 if the driver moved a buffer between two slices. The kept pointers are then wrong, and nothing has
/// run.
inline constexpr std::size_t buffer_moved = 2;
inline constexpr std::size_t first_item = 4;  ///< One word for each work-item of the enqueued range.

constexpr std::uint64_t bytes(std::uint64_t work_items) { return 4 * (first_item + work_items); }
}  // namespace resume_control

inline constexpr std::uint32_t most_fuel = 1 << 30;

/// The size of the frames buffer. `local_argument_bytes` is the sum over the `__local` arguments.
inline std::uint64_t frames_bytes(const emitted_variant& variant, std::uint64_t work_items,
                                  std::uint64_t groups, std::uint64_t local_argument_bytes) {
    return work_items * variant.frame_bytes + groups * (variant.own_local_bytes + local_argument_bytes);
}

}  // namespace clsafe::detail
