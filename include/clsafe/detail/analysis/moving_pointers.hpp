// Finds the pointers in a value that may lead into private or `__local` memory, or into the program's own
// constants.
//
// That memory may be at other addresses in the launch that continues a paused work-item, so such pointers
// must be adjusted (emit/frames.hpp). Constants move because that launch runs another program.
#pragma once

#include "summary.hpp"

namespace clsafe::detail {

/// Whether a pointer of this type may lead into memory that moves between launches.
inline bool is_moving_pointer(const kernel_summary& summary, type_id id) {
    const type_table& types = summary.tree().types;
    const address_space space = types[types[id].target].space;
    if (!types.is_pointer(id) || space == address_space::global) return false;
    return space != address_space::constant || !summary.pointed_constants.empty();
}

/// Whether a value of this type is or holds such a pointer.
inline bool holds_moving_pointer(const kernel_summary& summary, type_id id, int& budget) {
    const type_table& types = summary.tree().types;
    const type& held = types[types.innermost(id)];
    if (held.kind != type_kind::record) return is_moving_pointer(summary, types.innermost(id));
    const std::vector<record_member>& members = types.records[held.record].members;
    return --budget < 0 || std::any_of(members.begin(), members.end(), [&](const record_member& member) {
        return holds_moving_pointer(summary, member.type, budget);
    });
}

inline bool holds_moving_pointer(const kernel_summary& summary, type_id id) {
    int budget = 4096;
    return holds_moving_pointer(summary, id, budget);
}

struct moving_pointer {
    std::string path;  ///< Such as `rays[1].next`.
    address_space space;
};

/// Lists the moving pointers in a value. Returns false if one is in a union, or if there are too many.
inline bool list_moving_pointers(const kernel_summary& summary, type_id id, const std::string& path,
                                 std::vector<moving_pointer>& found) {
    constexpr std::size_t most_pointers = 256;
    if (!holds_moving_pointer(summary, id)) return true;
    const type_table& types = summary.tree().types;
    const type& held = types[id];
    if (held.kind == type_kind::pointer) found.push_back({path, types[held.target].space});
    for (std::uint64_t i = 0; held.kind == type_kind::array && i < held.length; ++i) {
        if (!list_moving_pointers(summary, held.target, join({path, "[", i, "]"}), found)) return false;
    }
    if (held.kind != type_kind::record) return found.size() <= most_pointers;
    const record_type& record = types.records[held.record];
    return !record.is_union &&
           std::all_of(record.members.begin(), record.members.end(), [&](const record_member& member) {
               return list_moving_pointers(
                   summary, member.type, member.name.empty() ? path : join({path, ".", member.name}), found);
           });
}

}  // namespace clsafe::detail
