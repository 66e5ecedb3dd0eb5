// Which types have a pointer in them: as the type itself, as an element or as a member, at any depth.
#pragma once

#include "../syntax/tree.hpp"
#include "id_set.hpp"

namespace clsafe::detail {

class pointer_types {
public:
    explicit pointer_types(const type_table& types) : types_{types} {
        for (bool has_grown = true; has_grown;) {
            has_grown = false;
            for (std::size_t id = 0; id < types.records.size(); ++id) {
                if (records_.contains(id) || !has_pointer_member(types.records[id])) continue;
                records_.add(id);
                has_grown = true;
            }
        }
    }

    bool includes(type_id id) const {
        const type& element = types_[types_.innermost(id)];
        return element.kind == type_kind::pointer ||
               (element.kind == type_kind::record && records_.contains(element.record));
    }

    /// Whether a node is a string that surely gives an array its characters, as in `char names[][4] = {"x"}`.
    bool fills_array(const syntax_tree& tree, node_id string) const {
        if (tree[string].kind != node_kind::string) return false;
        node_id user = tree[string].parent;
        while (user != no_id && tree[user].kind == node_kind::list) user = tree[user].parent;
        if (user == no_id) return false;
        if (tree[user].kind == node_kind::compound) return !includes(tree[user].type);
        return tree[user].kind == node_kind::declarator && !includes(tree.variables[tree[user].symbol].type);
    }

private:
    bool has_pointer_member(const record_type& record) const {
        return std::ranges::any_of(record.members,
                                   [&](const record_member& member) { return includes(member.type); });
    }

    const type_table& types_;
    id_set records_;
};

}  // namespace clsafe::detail
