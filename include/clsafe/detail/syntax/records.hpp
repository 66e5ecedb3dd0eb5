// The layout of structs and unions, and the search for a member by name.
#pragma once

#include <optional>

#include "types.hpp"

namespace clsafe::detail {

struct layout_rules {
    bool is_packed = false;
    std::uint64_t stated_alignment = 0;
    std::uint64_t most_alignment = 0;  ///< From `#pragma pack`. 0 if there is no limit.
};

constexpr std::uint64_t rounded_up(std::uint64_t value, std::uint64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

/// Places the members. The size and the alignment stay 0 if those of a member are not known.
inline void lay_out(const type_table& types, record_type& record, const layout_rules& rules) {
    std::uint64_t end = 0;
    std::uint64_t record_alignment = std::max<std::uint64_t>(rules.stated_alignment, 1);
    for (record_member& member : record.members) {
        const std::uint64_t natural = types.alignment_of(member.type);
        const std::uint64_t size = types.size_of(member.type);
        const bool is_flexible = &member == &record.members.back() && types[member.type].is_flexible;
        if (natural == 0 || (size == 0 && !is_flexible)) return;
        std::uint64_t alignment = rules.is_packed || member.is_packed ? 1 : natural;
        alignment = std::max(alignment, member.stated_alignment);
        if (rules.most_alignment != 0) alignment = std::min(alignment, rules.most_alignment);
        member.is_packed = alignment < natural;
        member.offset = record.is_union ? 0 : rounded_up(end, alignment);
        end = std::max(end, member.offset + size);
        record_alignment = std::max(record_alignment, alignment);
    }
    record.alignment = record_alignment;
    record.size = rounded_up(end, record_alignment);
}

/// Also looks inside anonymous members. The offset is from the start of `record`.
inline std::optional<record_member> find_member(const type_table& types, const record_type& record,
                                                std::string_view name) {
    for (const record_member& member : record.members) {
        if (member.name == name) return member;
        if (!member.name.empty() || types[member.type].kind != type_kind::record) continue;
        std::optional<record_member> inner =
            find_member(types, types.records[types[member.type].record], name);
        if (!inner) continue;
        inner->offset += member.offset;
        inner->is_packed |= member.is_packed;
        return inner;
    }
    return std::nullopt;
}

}  // namespace clsafe::detail
