// The table in which a checked variant finds the span of a pointer that has been in memory or in an integer.
//
// It has an entry for each object that escaped, and each work-item has its own. When the work-item stores a
// pointer, the entry of that pointer's object remembers the value. When it loads one, it recalls the entry
// that has seen that value. So after
//
//     __global int* rows[2] = {a, b};
//
// `rows[0][n]` is held to `a` even where `b` lies right behind it. An entry keeps only the lowest and the
// highest value, and the member array if all were held to the same one.
//
// If no entry has seen the value, or several have, the span stays unknown. That is also so for a pointer that
// is made from an integer. Each access is then held to whichever object it is in.
#pragma once

#include "../analysis/pointer_types.hpp"
#include "check_library.hpp"

namespace clsafe::detail {

/// A pointer as a number. `space` is that of its pointee.
inline std::string address_text(address_space space, std::string_view pointer) {
    return join(
        {space == address_space::constant ? "clsafe_constant_address(" : "clsafe_address(", pointer, ")"});
}

/// The stored values are offsets in the object, from `first` up to `end`, so they stay true if it moves.
inline constexpr const char* stored_type =
    "typedef struct { ptrdiff_t first, end; clsafe_member member; } clsafe_stored;\n";

/// Each function searches the entries from `first` up to `end`.
///
/// The loops' limit adds a 0 that seems to differ between work-items. In a kernel with a barrier, PoCL 3.1
/// gives wrong results if the same loop is uniform and stands in a divergent one.
///
/// A stray address that is much nearer to 0 than to any object is taken for a null pointer.
///
/// Private variables that overlap cannot both be alive, so a store into one clears the entry of the other.
inline constexpr const char* table_functions =
    R"(#define clsafe_each_entry(i) for (uint i = first, limit = end + (get_local_id(0) == ~(size_t)0); i < limit; ++i)
clsafe_static clsafe_span clsafe_locate(clsafe_item* state, clsafe_span span, size_t address, size_t size, uint first, uint end) {
    if (span.object != clsafe_unknown_object) return span;
    span.object = clsafe_no_object;
    size_t least_distance = ~(size_t)0;
    clsafe_each_entry(i) {
        clsafe_span candidate = state->escaped[i];
        size_t offset = address - candidate.start;
        size_t distance = (ptrdiff_t)offset < 0 ? size - offset : offset + size - candidate.bytes;
        if (clsafe_holds(candidate, offset, size)) distance = 0;
        if (candidate.bytes == 0 || distance >= least_distance) continue;
        least_distance = distance;
        span = candidate;
    }
    if (address < least_distance / 65536) span = clsafe_span_of(0, 0, clsafe_no_object);
    return span;
}
clsafe_static void clsafe_remember(clsafe_item* state, clsafe_span span, size_t address, uint first, uint end) {
    clsafe_each_entry(i) {
        int is_other = span.object != clsafe_unknown_object && span.object != state->escaped[i].object;
        if (is_other && i >= clsafe_private_entries) continue;
        clsafe_span candidate = state->escaped[i];
        clsafe_stored* stored = state->stored + i;
        ptrdiff_t offset = address - candidate.start;
        int is_owner = span.object == clsafe_unknown_object ? (size_t)offset <= candidate.bytes : !is_other;
        int overlaps = (span.start < candidate.start + candidate.bytes) & (candidate.start < span.start + span.bytes);
        int is_first = stored->first == stored->end;
        if (is_owner) {
            if (is_first) stored->member = span.member;
            if ((stored->member.offset != span.member.offset) | (stored->member.bytes != span.member.bytes)) stored->member.bytes = 0;
            if (is_first | (offset < stored->first)) stored->first = offset;
            if (is_first | (offset >= stored->end)) stored->end = (size_t)offset + 1;
        } else if (overlaps & (i < clsafe_private_entries)) {
            stored->end = stored->first;
        }
    }
}
clsafe_static clsafe_span clsafe_recall(clsafe_item* state, size_t address, uint first, uint end) {
    clsafe_span span = clsafe_span_of(0, 0, clsafe_unknown_object);
    uint owners = 0;
    clsafe_each_entry(i) {
        clsafe_stored stored = state->stored[i];
        if (!clsafe_has_foreign_pointers && stored.first == stored.end) continue;
        clsafe_span candidate = state->escaped[i];
        ptrdiff_t offset = address - candidate.start;
        int may_be_foreign = clsafe_has_foreign_pointers & (candidate.bytes != 0) & ((size_t)offset <= candidate.bytes);
        if (!(may_be_foreign | ((offset >= stored.first) & (offset < stored.end)))) continue;
        span = candidate;
        if (!clsafe_has_foreign_pointers) span.member = stored.member;
        ++owners;
    }
    if (owners > 1) span = clsafe_span_of(0, 0, clsafe_unknown_object);
    return span;
}
)";

class escaped_table {
public:
    explicit escaped_table(variant_draft& draft) : summary_{draft.summary} {
        for (int place = 0; place <= place_of(address_space::constant); ++place) {
            for (const object_id id : summary_.escaped.members())
                if (place_of(id) == place) objects_.push_back(id);
        }
        draft.types += stored_type;
        draft.state_members += "    clsafe_span* escaped;\n    clsafe_stored* stored;\n";
        draft.library +=
            join({"#define clsafe_private_entries ", start_of(1), "u\n#define clsafe_has_foreign_pointers ",
                  has_foreign_pointers() ? 1 : 0, "\n", table_functions});
    }

    /// For the top of the kernel.
    std::string declarations() const {
        const std::size_t length = objects_.size() + 1;
        return join({"clsafe_span clsafe_escaped[", length, "] = {{0}};\n",
                     "clsafe_state->escaped = clsafe_escaped;\n", "clsafe_stored clsafe_stores[", length,
                     "] = {{0}};\n", "clsafe_state->stored = clsafe_stores;\n"});
    }

    /// The place that holds the span of an escaped object.
    std::string entry(object_id id) const {
        const auto place = std::find(objects_.begin(), objects_.end(), id) - objects_.begin();
        return join({"clsafe_state->escaped[", place, "]"});
    }

    /// All of the table that a resumed work-item cannot compute anew. No part is larger than a span.
    std::vector<std::string> changing_parts() const {
        std::vector<std::string> parts;
        for (std::size_t place = 0; place < objects_.size(); ++place) {
            parts.push_back(join({"clsafe_state->stored[", place, "]"}));
            if (summary_.objects[objects_[place]].kind != object_kind::argument)
                parts.push_back(entry(objects_[place]));
        }
        return parts;
    }

    /// `span`, or if that is unknown, the object that holds `size` bytes at `pointer`, or else the nearest
    /// one.
    std::string located(std::string_view span, address_space space, std::string_view pointer,
                        std::string_view size) const {
        return join({"clsafe_locate(clsafe_state, ", span, ", ", address_text(space, pointer), ", ", size,
                     ", ", entries_for(space), ")"});
    }

    /// The call that notes a pointer which is about to be stored.
    std::string remember(std::string_view span, address_space space, std::string_view pointer) const {
        return join({"clsafe_remember(clsafe_state, ", span, ", ", address_text(space, pointer), ", ",
                     entries_for(space), ")"});
    }

    /// The span of a pointer that has been loaded.
    std::string recalled(address_space space, std::string_view pointer) const {
        return join(
            {"clsafe_recall(clsafe_state, ", address_text(space, pointer), ", ", entries_for(space), ")"});
    }

private:
    /// The table is sorted so that all that a generic pointer may lead to comes first.
    static int place_of(address_space space) {
        if (space == address_space::constant) return 3;
        if (space == address_space::local) return 2;
        return space == address_space::global ? 1 : 0;
    }
    int place_of(object_id id) const { return place_of(summary_.objects[id].space); }

    std::ptrdiff_t start_of(int place) const {
        return std::ranges::count_if(objects_, [&](object_id id) { return place_of(id) < place; });
    }

    /// The first and the end of the entries that a pointer into `space` may lead to.
    std::string entries_for(address_space space) const {
        const int place = place_of(space);
        if (space != address_space::unstated) return join({start_of(place), ", ", start_of(place + 1)});
        return join({"0, clsafe_has_generic ? ", start_of(place_of(address_space::constant)), " : ",
                     start_of(place + 1)});
    }

    /// Whether a work-item may load a pointer that it has not stored: one from another work-item, from the
    /// host or from a `__constant` table. Every object that the value is in, or at the end of, may then own
    /// it.
    bool has_foreign_pointers() const {
        const syntax_tree& tree = summary_.tree();
        const pointer_types with_pointers{tree.types};
        const auto is_shared = [&](type_id id) {
            return tree.types[id].space > address_space::private_memory && with_pointers.includes(id);
        };
        bool found = !summary_.escaped_at_start.empty();
        for (const variable_id id : tree.functions[summary_.entry].parameters) {
            const type_id declared = tree.variables[id].type;
            found |= !tree.types.is_pointer(declared) && with_pointers.includes(declared);
        }
        for (const function_id owner : summary_.functions) {
            for_each_evaluated(tree, tree.functions[owner].body, [&](node_id id) {
                found |= is_shared(tree[id].type) || is_shared(tree.type_of(id).target);
            });
        }
        return found;
    }

    const kernel_summary& summary_;
    std::vector<object_id> objects_;
};

}  // namespace clsafe::detail
