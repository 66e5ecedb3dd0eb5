// Finds which `__constant` keywords must change together when an argument moves to `__global` memory.
//
// In `__constant float* row = weights + 4;` the keyword of `row` must stay the same as that of `weights`.
// Each such meeting of two pointers joins their keywords into one group. A group can move unless it also
// holds the keyword of a variable that really is in `__constant` memory, or meets a string.
#pragma once

#include <unordered_map>

#include "pointer_sources.hpp"

namespace clsafe::detail {

class constant_groups {
public:
    static void find(kernel_summary& summary) {
        const auto is_constant = [](const kernel_parameter& each) {
            return each.declared.kind == binding::constant;
        };
        if (std::none_of(summary.parameters.begin(), summary.parameters.end(), is_constant)) return;
        constant_groups groups{summary};
        for (const variable& declared : summary.tree().variables) {
            const type& own = summary.tree().types[declared.type];
            if (own.space == address_space::constant) groups.unite(own.space_token, fixed);
        }
        for (const function_id owner : summary.functions) {
            for_each_evaluated(summary.tree(), summary.tree().functions[owner].body,
                               [&](node_id id) { groups.follow(owner, id); });
        }
        groups.publish();
    }

private:
    static constexpr token_id fixed = no_id;  ///< Strings have this in place of a keyword.
    static constexpr token_id stored =
        no_id - 1;  ///< Joins all pointers that pass through integers or unions.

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
            const bool fills_array =
                tree_[handed.value].kind == node_kind::string && !types_.is_pointer(handed.to_type);
            if (handed.to_type == unknown_type && !fills_array) store(tree_[handed.value].type);
            if (tree_[handed.value].kind == node_kind::list) store(handed.to_type);
            meet(tree_[handed.value].type, handed.to_type);
        }
        if (user.kind == node_kind::cast) {
            const type_id from = tree_[operands[0]].type;
            meet(from, user.type);
            if (!keyword_of(from) && !tree_[operands[0]].value) store(user.type);
        }
        if (user.kind == node_kind::binary || user.kind == node_kind::conditional) {
            meet(tree_[operands[operands.size() - 2]].type, tree_[operands.back()].type);
        }
        if (user.kind == node_kind::list && !has_stored_members_) {
            has_stored_members_ = true;
            store_members();
        }
        if (user.kind == node_kind::member && types_.is_pointer(types_.innermost(user.type)))
            store(user.type);
    }

    /// An initialiser in braces may set any pointer in any struct.
    void store_members() {
        for (const record_type& record : types_.records) {
            for (const record_member& member : record.members) store(member.type);
        }
    }

    void publish() {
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
            if (entry.first < stored && group != group_of_leader.end()) {
                summary_.constant_keywords.emplace_back(entry.first, group->second);
            }
        }
    }

    kernel_summary& summary_;
    const syntax_tree& tree_;
    const type_table& types_;
    std::unordered_map<std::uint32_t, std::uint32_t> parents_;
    bool has_stored_members_ = false;
};

}  // namespace clsafe::detail
