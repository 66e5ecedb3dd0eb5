// Finds a buffer that is bound as both an input and an output, where different work-items collide in it.
//
//     dst[i] = src[i - 1] + src[i + 1];    // With one buffer for both, the result depends on timing.
//     dst[i] = 2 * src[i];                 // This is right in place.
//
// Overlapping arguments are cheap to spot. Only for those is plan/proof_collision.hpp asked, and it reports
// only collisions that are certain.
#pragma once

#include "../plan/proof_collision.hpp"
#include "fault.hpp"
#include "values.hpp"

namespace clsafe::detail {

/// Paces a costly check ever more rarely: it is due in the first 16 launches, and then at each power of two.
inline bool is_check_due(std::uint64_t launch_number) {
    return launch_number <= 16 || std::has_single_bit(launch_number);
}

class overlap_check {
public:
    /// Call when a launch differs from the one before it. Throws a `kernel_error` for a collision.
    CLSAFE_OUT_OF_LINE void update(const bound_launch& launch, const launch_values& values) {
        std::uint64_t key = 0;
        for_each_overlap(launch, [&](std::uint32_t first, std::uint32_t second, std::int64_t distance) {
            key = mix(mix(mix(key + 1, first), second), static_cast<std::uint64_t>(distance));
        });
        has_found_any_ = key != 0;
        if (key == 0) return;
        // A search takes as long as ten launches. So a program that keeps changing a counter or the range
        // while it works in place is searched ever more rarely, for each way in which its arguments overlap.
        overlap& known = recent_[key % recent_.size()];
        if (known.key != key) known = {key, 0};
        const std::uint64_t number = known.launches + 1;
        if (is_check_due(number)) search(launch, values);
        known.launches = number;
    }

    /// In the latest update. If not, only other buffers call for a new one.
    bool has_found_any() const { return has_found_any_; }

    /// Whether a buffer that the kernel may write shares memory with another argument.
    static bool has_overlap(const bound_launch& launch) {
        bool found = false;
        for_each_overlap(launch, [&](std::uint32_t, std::uint32_t, std::int64_t) { found = true; });
        return found;
    }

private:
    struct overlap {
        std::uint64_t key = 0, launches = 0;
    };

    /// Where element 0 of an argument is in the allocation that it is a part of.
    static std::int64_t position_of(const bound_argument& slot) {
        return static_cast<std::int64_t>(slot.memory->origin) + slot.shift;
    }

    template <class Each>
    static void for_each_overlap(const bound_launch& launch, Each each) {
        const std::vector<bound_argument>& slots = launch.arguments.slots;
        for (std::uint32_t second = 1; second < slots.size(); ++second) {
            if (slots[second].memory == nullptr) continue;
            const allocation& root = slots[second].memory->root();
            for (std::uint32_t first = 0; first < second; ++first) {
                if (slots[first].memory == nullptr || &slots[first].memory->root() != &root) continue;
                if (!launch.kernel.parameters[first].may_write && !launch.kernel.parameters[second].may_write)
                    continue;
                const std::int64_t distance = position_of(slots[second]) - position_of(slots[first]);
                const bool apart = distance >= static_cast<std::int64_t>(slots[first].bytes) ||
                                   -distance >= static_cast<std::int64_t>(slots[second].bytes);
                if (!apart && root.image_size[0] == 0) each(first, second, distance);
            }
        }
    }

    static void search(const bound_launch& launch, const launch_values& values) {
        for_each_overlap(launch, [&](std::uint32_t first, std::uint32_t second, std::int64_t distance) {
            const std::optional<collision> found =
                find_collision(launch.kernel.code->model, values, first, second, distance);
            if (found) refuse(launch, *found);
        });
    }

    [[noreturn]] static void refuse(const bound_launch& launch, const collision& found) {
        const kernel_summary& summary = *launch.kernel.code->summary;
        const unsigned dimensions = launch.arguments.items.dimensions();
        const std::string& written = launch.kernel.parameters[found.written_parameter].name;
        const std::string& other = launch.kernel.parameters[found.other_parameter].name;
        const auto side = [&](access_id id, const std::array<std::uint64_t, 3>& item, const char* verb) {
            const memory_access& access = summary.accesses[id];
            return join({"\n  work-item ", item_text(item, dimensions), verb, access_text(summary, access),
                         " at ", place_text(summary, access)});
        };
        const bool both_write = summary.accesses[found.other].writes;
        kernel_error error{
            launch.kernel.subject(),
            launch.call.where,
            {"is passed the same memory for '", other, "' and '", written,
             "', and different work-items collide in it, so the result would depend on their timing",
             side(found.write, found.writer, " writes "),
             side(found.other, found.toucher, both_write ? " writes it as " : " reads it as "),
             "\n  Use a second buffer. If any order will do, bounds::off lets it run"}};
        error.kind = fault_kind::race;
        throw kernel_error{error};
    }

    std::array<overlap, 7> recent_{};
    bool has_found_any_ = false;
};

}  // namespace clsafe::detail
