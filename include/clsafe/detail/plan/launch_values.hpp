// The values of one launch on which a proof or a count of work can depend.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace clsafe::detail {

/// What is bound to one parameter. Only the members that suit the parameter are read.
struct argument_value {
    /// Of an integer. The bits above its width are ignored.
    std::uint64_t bits = 0;
    /// If set, the integer takes any value from `bits` to this one.
    std::optional<std::uint64_t> highest;
    /// Of a vector or a struct that is passed by value. If it is empty, the members are not known.
    std::span<const std::byte> contents;

    /// A pointer may touch `window_bytes` bytes, from `window_start` bytes after the address that it holds.
    std::int64_t window_start = 0;
    std::uint64_t window_bytes = 0;
    /// A power of two that divides that address.
    std::uint64_t alignment = 1;

    /// An image's width, height and depth.
    std::array<std::uint64_t, 3> extent{1, 1, 1};
};

/// Some of the work-items of a range. `first` counts from the range's offset.
struct range_part {
    std::array<std::uint64_t, 3> first{0, 0, 0};
    std::array<std::uint64_t, 3> size{1, 1, 1};
};

/// The range is the one that the kernel sees, without padding. An unused dimension has one work-item.
struct launch_values {
    unsigned dimensions = 1;
    std::array<std::uint64_t, 3> offset{0, 0, 0};
    std::array<std::uint64_t, 3> size{1, 1, 1};
    /// 0 if it is not known. It need not divide `size`: the last group is then smaller.
    std::array<std::uint64_t, 3> local{0, 0, 0};
    /// If set, only these work-items run.
    std::optional<range_part> part;
    /// One for each parameter.
    std::vector<argument_value> arguments;
};

}  // namespace clsafe::detail
