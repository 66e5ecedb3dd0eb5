// The log in which checked variants record their faults, and how the host reads it.
//
// It is a buffer of 32-bit words that starts as zeros, and one serves a whole queue. The first launch with a
// fault claims it by writing its serial number to word 0. Each of that launch's work-items adds its first
// fault unless a lower work-item already has, so the fault that is named does not depend on timing.
#pragma once

#include <optional>
#include <span>
#include <tuple>

#include "../analysis/summary.hpp"

namespace clsafe::detail {

namespace fault_log {
inline constexpr std::size_t first_serial = 0;   ///< Not 0 exactly if a fault is recorded.
inline constexpr std::size_t latest_serial = 1;  ///< Tells a launch's waiting loops that it has a fault.
inline constexpr std::size_t lowest_rank = 2;
inline constexpr std::size_t record_count = 3;
inline constexpr std::size_t first_record = 4;
inline constexpr std::size_t records = 100;
/// A record: the site, the object, and then the value and the three global ids, each as a low and a high
/// word.
inline constexpr std::size_t record_words = 10;
inline constexpr std::size_t words = first_record + records * record_words;
inline constexpr std::size_t bytes = words * 4;
}  // namespace fault_log

/// Which of an access's checks failed, and so what the recorded value is.
enum class failed_check : std::uint8_t {
    address,    ///< The value is in bytes from the first that the object has on the device.
    alignment,  ///< The same.
    index,      ///< The value is an index into an argument.
    image_x,    ///< The value is a coordinate.
    image_y,
    image_z,
    bound,  ///< The value is an index into an array. The access's later `bounds` follow this one.
};

/// How many bits of the value were recorded.
enum class value_width : std::uint8_t { whole, signed_32, unsigned_32 };

inline constexpr std::size_t most_bounds_named = 64 - static_cast<std::size_t>(failed_check::bound);

/// The number by which a variant names one check. It is never 0.
inline std::uint32_t site_code(access_id access, failed_check kind, value_width width,
                               std::size_t bound = 0) {
    const std::size_t check = static_cast<std::size_t>(kind) + std::min(bound, most_bounds_named - 1);
    return (access + 1) << 8 | static_cast<std::uint32_t>(check) << 2 | static_cast<std::uint32_t>(width);
}

struct kernel_fault {
    access_id access = 0;
    failed_check kind = failed_check::address;
    object_id object = no_id;  ///< None if the pointer was null, or led to nothing in its address space.
    std::int64_t value = 0;
    std::array<std::uint64_t, 3> work_item{};  ///< Its global ids.
};

/// The fault of the lowest work-item. `summary` is that of the launch whose serial number is in the log.
/// Empty if the log makes no sense, as after a stray write that no check could cover.
inline std::optional<kernel_fault> read_fault(const kernel_summary& summary,
                                              std::span<const std::uint32_t> log) {
    const auto wide = [](std::span<const std::uint32_t> record, std::size_t place) {
        return std::uint64_t{record[2 * place + 1]} << 32 | record[2 * place];
    };
    const auto rank = [&](std::span<const std::uint32_t> record) {
        return std::array{wide(record, 4), wide(record, 3), wide(record, 2)};
    };
    std::span<const std::uint32_t> lowest = log.subspan(fault_log::first_record, fault_log::record_words);
    for (std::size_t i = 1; i < std::min<std::size_t>(log[fault_log::record_count], fault_log::records);
         ++i) {
        const auto record =
            log.subspan(fault_log::first_record + i * fault_log::record_words, fault_log::record_words);
        if (rank(record) < rank(lowest)) lowest = record;
    }

    const std::uint32_t site = lowest[0];
    const std::uint32_t check = site >> 2 & 63;
    kernel_fault fault;
    fault.access = (site >> 8) - 1;
    if (fault.access >= summary.accesses.size()) return std::nullopt;
    fault.kind = std::min(static_cast<failed_check>(check), failed_check::bound);
    fault.work_item = {wide(lowest, 2), wide(lowest, 3), wide(lowest, 4)};
    if (lowest[1] < summary.objects.size()) fault.object = lowest[1];
    const memory_access& access = summary.accesses[fault.access];
    if (fault.kind == failed_check::index) fault.object = access.targets.members().at(0);
    if (fault.kind == failed_check::bound) {
        fault.object = access.bounds.at(check - static_cast<std::uint32_t>(failed_check::bound)).object;
    }

    auto width = static_cast<value_width>(site & 3);
    // Some devices compute the addresses of private and __local memory in 32 bits.
    const bool is_global =
        fault.object != no_id && summary.objects[fault.object].space == address_space::global;
    if (fault.kind == failed_check::address && !is_global && lowest[3] == 0) width = value_width::signed_32;
    fault.value = static_cast<std::int64_t>(wide(lowest, 1));
    if (width == value_width::signed_32) fault.value = static_cast<std::int32_t>(lowest[2]);
    if (width == value_width::unsigned_32) fault.value = lowest[2];
    return fault;
}

/// The first element outside its object that a faulty access touched. For the kernel's own objects the window
/// is
/// `{0, bytes}`.
inline std::int64_t faulty_index(const kernel_fault& fault, std::uint64_t element_size,
                                 std::int64_t window_start, std::uint64_t window_bytes) {
    if (fault.kind != failed_check::address && fault.kind != failed_check::alignment) return fault.value;
    auto offset = static_cast<std::uint64_t>(fault.value);
    // An access that starts inside runs over the end.
    if (fault.kind == failed_check::address) offset = std::max(offset, window_bytes);
    const auto bytes = static_cast<std::int64_t>(offset + static_cast<std::uint64_t>(window_start));
    const auto element = static_cast<std::int64_t>(std::max<std::uint64_t>(element_size, 1));
    return bytes / element - (bytes % element < 0 ? 1 : 0);
}

}  // namespace clsafe::detail
