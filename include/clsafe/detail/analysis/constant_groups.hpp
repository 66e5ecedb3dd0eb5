// Finds which `__constant` keywords must change together when an argument moves to `__global` memory.
//
// In `__constant float* row = weights + 4;` the keyword of `row` must stay the same as that of `weights`.
// Each such meeting of two pointers joins their keywords into one group. A group may also meet a string, or a
// variable that really is in `__constant` memory. Those are then copied (emit/constant_copies.hpp). A group
// cannot move if it meets what an initialiser points to, as in a `__constant` table of pointers.
#pragma once

#include <unordered_map>
#include <utility>

#include "pointer_sources.hpp"
#include "pointer_types.hpp"

namespace clsafe::detail {

/// The type itself if a typedef names it, or else the first such type among its elements. None if there is
/// none.
inline type_id typedef_in(const type_table& types, type_id id) {
    while (types[id].name.empty() && types.is_array(id)) id = types[id].target;
    return types[id].name.empty() ? no_id : id;
}

class constant_groups {
public:
    static void find(kernel_summary& summary) {
        const auto is_constant = [](const kernel_parameter& each) {
            return each.declared.kind == binding::constant;
        };
        if (std::none_of(summary.parameters.begin(), summary.parameters.end(), is_constant)) return;
        constant_groups groups{summary};
        for (const function_id owner : summary.functions) {
            for_each_evaluated(summary.tree(), summary.tree().functions[owner].body,
                               [&](node_id id) { groups.follow(owner, id); });
        }
        for (variable_id id = 0; id < summary.tree().variables.size(); ++id) groups.add_variable(id);
        groups.publish();
    }

private:
    static constexpr token_id strings = no_id;    ///< They have this in place of a keyword.
    static constexpr token_id fixed = no_id - 1;  ///< Joins all that cannot move.
    /// Joins all pointers that pass through integers or unions.
    static constexpr token_id stored = no_id - 2;

    explicit constant_groups(kernel_summary& summary)
        : summary_{summary}, tree_{summary.tree()}, types_{tree_.types} {}

    token_id leader_of(token_id keyword) {
        parents_.emplace(keyword, keyword);
        while (parents_[keyword] != keyword) {
            parents_[keyword] = parents_[parents_[keyword]];
            keyword = parents_[keyword];
        }
        return keyword;
    }

    void unite(token_id left, token_id right) {
        const token_id leader = leader_of(right);
        parents_[leader_of(left)] = leader;
    }

    /// The keyword of the `__constant` memory that a type leads to, through any pointers and arrays.
    std::optional<token_id> keyword_of(type_id id) const {
        for (; types_.is_pointer_or_array(id); id = types_[id].target) {
            const type& pointee = types_[types_[id].target];
            if (pointee.space == address_space::constant) return pointee.space_token;
        }
        return std::nullopt;
    }

    void meet(type_id left, type_id right) {
        const std::optional<token_id> left_keyword = keyword_of(left);
        const std::optional<token_id> right_keyword = keyword_of(right);
        if (left_keyword && right_keyword) unite(*left_keyword, *right_keyword);
    }

    void store(type_id id) {
        if (const std::optional<token_id> keyword = keyword_of(id)) unite(*keyword, stored);
    }

    void follow(function_id owner, node_id id) {
        const node& user = tree_[id];
        const std::span<const node_id> operands = tree_.children(id);
        for (const handover& handed : handovers_at(*summary_.source, owner, id)) {
            const bool is_printed =
                user.kind == node_kind::call && tree_[handed.value].kind == node_kind::string;
            if (handed.to_type == unknown_type && !is_printed &&
                !with_pointers_.fills_array(tree_, handed.value))
                store(tree_[handed.value].type);
            if (tree_[handed.value].kind == node_kind::list) store(handed.to_type);
            if (!types_.is_array(handed.to_type)) meet(tree_[handed.value].type, handed.to_type);
        }
        if (user.kind == node_kind::variable && tree_.use_of(tree_.innermost_part(id)) == place_use::address)
            pointed_to_.add(user.symbol);
        if (user.kind == node_kind::string) add_string(id);
        if (user.kind == node_kind::cast) {
            const type_id from = tree_[operands[0]].type;
            meet(from, user.type);
            if (!keyword_of(from) && !tree_[operands[0]].value) store(user.type);
        }
        if (user.kind == node_kind::binary || user.kind == node_kind::conditional) {
            meet(tree_[operands[operands.size() - 2]].type, tree_[operands.back()].type);
        }
        if (user.kind == node_kind::list) store_members();
        if (user.kind == node_kind::member && types_.is_pointer(types_.innermost(user.type)))
            store(user.type);
    }

    /// The driver's functions, such as `printf`, go on taking the string itself.
    void add_string(node_id id) {
        const node& user = tree_[tree_[id].parent];
        const bool is_for_driver = user.kind == node_kind::call && !is_source_call(user);
        if (is_for_driver || with_pointers_.fills_array(tree_, id)) return;
        if (tree_.use_of(tree_.innermost_part(id)) != place_use::address) return;
        const bool is_quoted = (*summary_.source)[tree_[id].tokens.begin].text.ends_with('"');
        const bool is_in_initialiser = summary_.escaped_at_start.contains(summary_.object_of_literal(id));
        if (!is_quoted || is_in_initialiser || types_.size_of(tree_[id].type) == 0) unite(strings, fixed);
        summary_.pointed_strings.push_back(id);
    }

    /// An initialiser in braces may set any pointer in any struct.
    void store_members() {
        if (std::exchange(has_stored_members_, true)) return;
        for (const record_type& record : types_.records) {
            for (const record_member& member : record.members) store(member.type);
        }
    }

    /// Whether the word `typedef` stands in the same declaration as a keyword, with no brace between them.
    bool is_in_typedef(token_id keyword) const {
        const parsed_source& source = *summary_.source;
        const auto is_border = [&](token_id id) {
            return id >= source.text.tokens.size() || one_of(source[id].text, "; { }");
        };
        token_id id = keyword;
        while (!is_border(id - 1)) --id;
        while (!is_border(id) && !source[id].is("typedef")) ++id;
        return !is_border(id);
    }

    /// The typedef's name among the specifiers of a variable's declaration. None if it is not found.
    token_id typedef_name_of(const variable& declared) const {
        const parsed_source& source = *summary_.source;
        const type_id named = typedef_in(types_, declared.type);
        int depth = 0;
        for (token_id id = declared.name_token; named != no_id && id-- > 0 && !source[id].is(';');) {
            if (one_of(source[id].text, ") ] }")) ++depth;
            if (one_of(source[id].text, "( [ {")) --depth;
            if (depth <= 0 && source[id].text == types_[named].name) return id;
        }
        return no_id;
    }

    void add_variable(variable_id id) {
        const variable& declared = tree_.variables[id];
        const type& own = types_[declared.type];
        if (own.space != address_space::constant || own.space_token == no_id) return;
        own_constant added{id, no_id, no_id, pointed_to_.contains(id)};
        const bool is_visible = declared.function == no_id || declared.function == summary_.entry;
        bool is_fixed = added.is_pointed_to && (!is_visible || types_.size_of(declared.type) == 0);
        is_fixed |= summary_.escaped_at_start.contains(summary_.object_of_variable(id));
        if (is_in_typedef(own.space_token)) {
            added.typedef_name = typedef_name_of(declared);
            is_fixed |= added.typedef_name == no_id;
        } else {
            kept_keywords_.add(own.space_token);
        }
        if (with_pointers_.includes(declared.type)) {
            is_fixed = true;
            fix_pointers_in(types_.innermost(declared.type));
        }
        if (is_fixed) unite(own.space_token, fixed);
        own_constants_.push_back(added);
    }

    /// An initialiser sets the pointers in a `__constant` variable, so they cannot lead to a copy.
    void fix_pointers_in(type_id element) {
        if (!types_.is_pointer(element)) {
            store_members();
            unite(stored, fixed);
        } else if (const std::optional<token_id> keyword = keyword_of(element)) {
            unite(*keyword, fixed);
        }
    }

    void publish() {
        // In `__constant int own[2] = {...}, *p = ...;` one keyword would have to both stay and move.
        for (const variable& declared : tree_.variables) {
            const std::optional<token_id> keyword = keyword_of(types_.innermost(declared.type));
            if (keyword && kept_keywords_.contains(*keyword)) unite(*keyword, fixed);
        }
        const std::vector<variable_id>& variables = tree_.functions[summary_.entry].parameters;
        std::unordered_map<std::uint32_t, std::uint32_t> group_of_leader;
        for (std::uint32_t place = 0; place < variables.size(); ++place) {
            const std::optional<token_id> keyword = keyword_of(tree_.variables[variables[place]].type);
            if (!keyword || leader_of(*keyword) == leader_of(fixed)) continue;
            summary_.parameters[place].constant_group =
                group_of_leader.emplace(leader_of(*keyword), place).first->second;
        }
        for (const auto& entry : parents_) {
            const auto group = group_of_leader.find(leader_of(entry.first));
            if (entry.first < stored && !kept_keywords_.contains(entry.first) &&
                group != group_of_leader.end())
                summary_.constant_keywords.emplace_back(entry.first, group->second);
        }
        if (group_of_leader.contains(leader_of(strings)))
            summary_.string_group = group_of_leader[leader_of(strings)];
        for (own_constant own : own_constants_) {
            const token_id keyword = types_[tree_.variables[own.variable].type].space_token;
            const auto group = group_of_leader.find(leader_of(keyword));
            if (group == group_of_leader.end()) continue;
            own.group = group->second;
            summary_.own_constants.push_back(own);
        }
    }

    kernel_summary& summary_;
    const syntax_tree& tree_;
    const type_table& types_;
    std::unordered_map<std::uint32_t, std::uint32_t> parents_;
    const pointer_types with_pointers_{types_};
    std::vector<own_constant> own_constants_;
    id_set pointed_to_;     ///< The variables from which the kernel makes pointers.
    id_set kept_keywords_;  ///< Those in the declarations of `__constant` variables.
    bool has_stored_members_ = false;
};

}  // namespace clsafe::detail
