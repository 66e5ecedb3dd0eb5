// Gives the objects of one launch their cells, within a limit on the size of the shadow buffer.
//
// Arguments that overlap in memory share their cells, so a race is found also between two names for one
// buffer. If the limit is too low, every object loses the same share: a buffer its end, and `__local` memory
// its last groups.
#pragma once

#include "plan.hpp"

namespace clsafe::detail::inspection {

/// Where an object is in one launch.
struct placed_object {
    const void* storage = nullptr;  ///< Equal for buffers that are parts of one. Null for `__local` memory.
    std::uint64_t start = 0;        ///< In bytes, from the start of the storage.
    std::uint64_t bytes = 0;        ///< 0 if the launch does not touch it.

    std::uint64_t end() const { return start + bytes; }
    bool overlaps(const placed_object& other) const {
        return storage != nullptr && storage == other.storage && start < other.end() && other.start < end();
    }
};

/// The objects that `first` overlaps, directly or through others, and itself.
inline std::vector<object_id> family_of(const std::vector<placed_object>& objects, object_id first) {
    std::vector<object_id> family{first};
    for (std::size_t done = 0; done < family.size(); ++done) {
        for (object_id id = 0; id < objects.size(); ++id) {
            if (objects[id].overlaps(objects[family[done]]) && std::ranges::find(family, id) == family.end())
                family.push_back(id);
        }
    }
    return family;
}

class shadow_layout {
public:
    std::vector<table_row> table;
    std::uint64_t first_mark = 0;  ///< In words, like all below.
    std::uint64_t words = 0;
    double share = 1;  ///< Of the cells that are wanted, those that there is room for.

    /// `groups` is how many groups are to be inspected.
    shadow_layout(const kernel_study& study, const id_set& shadowed,
                  const std::vector<placed_object>& objects, std::uint64_t groups, std::uint64_t most_bytes)
        : table(objects.size()), first_mark{header_words + objects.size() * row_words} {
        words = first_mark + (study.synchronises ? mark_count / 2 : 0);
        std::vector<std::vector<object_id>> families;
        double wanted = 0;
        for (const object_id id : shadowed.members()) {
            if (table[id].cell_words != 0) continue;
            families.push_back(family_of(objects, id));
            describe(study.memory, objects, families.back(), groups);
            wanted += static_cast<double>(table[id].cells * table[id].cell_words) *
                      static_cast<double>(copies_of(table[id]));
        }
        const double room = static_cast<double>(most_bytes) / 8 - static_cast<double>(words);
        if (wanted > 0 && wanted > room) share = std::max(room, 0.0) / wanted;
        for (const std::vector<object_id>& family : families) place(family);
    }

private:
    static std::uint64_t copies_of(const table_row& row) {
        return row.cell_words == local_cell_words ? row.groups : 1;
    }

    void describe(const shared_memory& memory, const std::vector<placed_object>& objects,
                  const std::vector<object_id>& family, std::uint64_t groups) {
        std::uint64_t start = UINT64_MAX;
        std::uint64_t end = 0;
        for (const object_id id : family) {
            start = std::min(start, objects[id].start);
            end = std::max(end, objects[id].end());
        }
        std::uint64_t grain = 0;
        bool is_read = false;
        for (const object_id id : family) {
            grain |= (objects[id].start - start) | std::uint64_t{1} << memory.objects[id].cell_shift;
            is_read |= memory.objects[id].is_read;
        }
        table_row shared;
        shared.cell_shift = static_cast<std::uint64_t>(std::countr_zero(grain));
        shared.cells = (end - start + (std::uint64_t{1} << shared.cell_shift) - 1) >> shared.cell_shift;
        shared.cell_words = memory.is_local(family.front()) ? local_cell_words : is_read ? 3 : 1;
        shared.groups = groups;
        for (const object_id id : family) {
            table[id] = shared;
            table[id].skipped_bytes = objects[id].start - start;
        }
    }

    void place(const std::vector<object_id>& family) {
        for (const object_id id : family) {
            std::uint64_t& cut =
                table[id].cell_words == local_cell_words ? table[id].groups : table[id].cells;
            cut = static_cast<std::uint64_t>(static_cast<double>(cut) * share);
            table[id].first_word = words;
        }
        const table_row& row = table[family.front()];
        words += row.cells * row.cell_words * copies_of(row);
    }
};

}  // namespace clsafe::detail::inspection
