// Which pointers are held to an array inside a struct, and not only to the buffer or variable around it.
//
// With `struct { int a[4]; int b; } s`, the pointers `s.a`, `s.a + n`, `&s.a[i]` and `&s.a[i].x` may touch
// only `a`, wherever they are passed, returned or stored. An array of arrays counts as one, so `&s.m[0][0]`
// may walk all of `m`. C programs have a few ways to say that they mean more, and those pointers are held
// only to what is around the member:
//
//     &s.a, &s.b          the address of a whole member, which may start a walk over the struct
//     (char*)s.a          a struct's first member, if it is cast or passed as `void*` there and then
//     p->rest             a last member that is declared with `[]`, `[0]` or `[1]`
//     u.words             a member of a union
//     (struct outer*)q    a pointer that is cast to a struct with an array in it, as `container_of` does
//     (int*)(size_t)q     a pointer that is made from an integer
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

struct member_position {
    bool is_found = false;
    bool is_in_union = false;
    bool is_last = false;
};

/// Looks into anonymous structs and unions too.
inline member_position position_in(const type_table& types, const type& whole, std::string_view name) {
    if (whole.kind != type_kind::record) return {};
    const record_type& record = types.records[whole.record];
    for (const record_member& member : record.members) {
        member_position found{member.name == name, record.is_union, true};
        if (member.name.empty()) found = position_in(types, types[member.type], name);
        found.is_last &= record.is_union || &member == &record.members.back();
        if (found.is_found) return found;
    }
    return {};
}

inline member_position position_of(const parsed_source& source, node_id member) {
    const syntax_tree& tree = source.tree;
    const type& operand = tree.type_of(tree.child(member, 0));
    const type& whole = tree[member].is_arrow ? tree.types[operand.target] : operand;
    return position_in(tree.types, whole, source[tree[member].name].text);
}

/// `int data[]`, `data[0]` or `data[1]` at the end of a struct, which stands for all that follows it.
inline bool is_open_ended(const parsed_source& source, node_id member) {
    const type& array = source.tree.type_of(member);
    return array.is_flexible || (array.length == 1 && position_of(source, member).is_last);
}

/// Whether a place is part of a value that has no address of its own, as in `make().a`.
inline bool is_temporary(const syntax_tree& tree, node_id place) {
    const node_id whole = tree.outermost_whole(place);
    const node_kind kind = tree[whole].kind;
    return tree.pointer_of(whole) == no_id && kind != node_kind::variable && kind != node_kind::string &&
           kind != node_kind::compound && kind != node_kind::selection;
}

/// Whether a pointer is the operand of a cast, or is passed as `void*`.
inline bool is_reinterpreted(const parsed_source& source, node_id pointer) {
    const syntax_tree& tree = source.tree;
    const node_id user = tree[pointer].parent;
    if (tree[user].kind != node_kind::call) return tree[user].kind == node_kind::cast;
    if (!is_source_call(tree[user])) {
        const memory_role role = source.builtin_of(user).role;
        return role == memory_role::byte_copy || role == memory_role::byte_fill;
    }
    const std::vector<variable_id>& parameters = tree.functions[tree[user].symbol].parameters;
    for (std::size_t i = 0; i < std::min<std::size_t>(parameters.size(), tree[user].child_count); ++i) {
        const type& parameter = tree.types[tree.variables[parameters[i]].type];
        if (tree.child(user, i) == pointer) return tree.types[parameter.target].kind == type_kind::void_type;
    }
    return false;
}

/// Whether a node names a member array from which a pointer is made that is held to it.
inline bool holds_its_pointer(const parsed_source& source, node_id member) {
    const syntax_tree& tree = source.tree;
    const node& named = tree[member];
    if (named.kind != node_kind::member || !tree.types.is_array(named.type)) return false;
    const std::uint64_t bytes = tree.types.size_of(named.type);
    const node_id path = tree.innermost_part(member);
    if (bytes == 0 || bytes > INT32_MAX || tree.use_of(path) != place_use::address) return false;
    if (is_open_ended(source, member) || position_of(source, member).is_in_union) return false;
    if (is_temporary(tree, member)) return false;

    const bool takes_address = tree[tree[path].parent].kind == node_kind::address_of;
    if (takes_address && path == member) return false;
    bool is_start_of_struct = named.offset == 0;
    for (node_id part = path; part != member; part = tree.whole_of(part)) {
        is_start_of_struct &=
            tree[part].kind == node_kind::subscript && tree[tree.index_of(part)].value == 0U;
    }
    return !is_start_of_struct || !is_reinterpreted(source, takes_address ? tree[path].parent : path);
}

/// Whether a node casts a pointer so that it may lead from a member array to the struct around it.
inline bool leaves_member(const syntax_tree& tree, node_id cast) {
    if (tree[cast].kind != node_kind::cast || !tree.types.is_pointer(tree[cast].type)) return false;
    const type& pointee = tree.types[tree.type_of(cast).target];
    const type& before = tree.types[tree.type_of(tree.child(cast, 0)).target];
    if (pointee.kind != type_kind::record || pointee.record == before.record) return false;
    const auto may_hold_array = [&](const record_member& member) {
        return tree.types.is_array(member.type) || tree.types[member.type].kind == type_kind::record;
    };
    return std::ranges::any_of(tree.types.records[pointee.record].members, may_hold_array);
}

}  // namespace clsafe::detail
