// Finds the expressions that may have different values in the work-items of one group.
//
// A value varies if it comes from a work-item's id, from memory that may differ, or from a variable
// that varies. A variable varies if it is ever given such a value, or is assigned under a condition that
// varies:
//
//     int first = 0;                        // varies, through the branch
//     if (get_local_id(0) == 0) first = 1;
//
// The order of statements plays no part, and the rules are applied until nothing changes. The answer may say
// that a value varies when it does not, which costs a needless edit.
#pragma once

#include <unordered_map>

#include "reach.hpp"

namespace clsafe::detail {

/// The condition by which the parent of a node decides whether, or how often, the node runs. None if there is
/// none.
inline node_id condition_over(const syntax_tree& tree, node_id id) {
    const node_id user = tree[id].parent;
    if (tree.is_loop(user)) {
        const bool is_start = tree[user].kind == node_kind::for_loop && tree.child(user, 0) == id;
        return is_start ? no_id : tree.condition_of(user);
    }
    const node_kind kind = tree[user].kind;
    const bool chooses = kind == node_kind::if_else || kind == node_kind::switch_on ||
                         kind == node_kind::conditional || kind == node_kind::logical;
    return chooses && tree.child(user, 0) != id ? tree.child(user, 0) : no_id;
}

class uniformity {
public:
    /// `unsteady_reads` has the nodes of the accesses that may give two work-items different values.
    uniformity(const kernel_summary& summary, id_set unsteady_reads)
        : summary_{summary}, tree_{summary.tree()}, varying_{std::move(unsteady_reads)} {
        constexpr int most_passes = 64;
        for (int pass = 0; pass < most_passes && has_changed_; ++pass) {
            has_changed_ = false;
            for (const function_id owner : summary_.functions) {
                for_each_evaluated(tree_, tree_.functions[owner].body,
                                   [&](node_id id) { examine(owner, id); });
            }
        }
        if (!has_changed_) return;
        // No real kernel needs more passes. In one that does, everything varies.
        for (node_id id = 0; id < tree_.nodes.size(); ++id) varying_.add(id);
    }

    bool varies(node_id expression) const { return varying_.contains(expression); }

    /// Whether the work-items that run `outer` together may disagree on whether, or how often, `inner` runs.
    bool is_divided(node_id inner, node_id outer) const {
        // Only a chain of operators or of `else if` is deeper. To walk it for each link would take too long.
        int steps_left = 1024;
        for (; inner != outer && tree_[inner].parent != no_id; inner = tree_[inner].parent) {
            if (--steps_left == 0) return true;
            const node_id condition = condition_over(tree_, inner);
            if (condition != no_id && (varies(condition) || left_unevenly_.contains(tree_[inner].parent)))
                return true;
        }
        return false;
    }

private:
    void mark(id_set& set, std::uint32_t id) {
        has_changed_ |= !set.contains(id);
        set.add(id);
    }

    void examine(function_id owner, node_id id) {
        const node& examined = tree_[id];
        if (examined.kind < node_kind::empty && value_varies(id)) mark(varying_, id);
        if (examined.kind == node_kind::declarator) {
            scopes_[examined.symbol] = tree_[examined.parent].parent;
            if (examined.child_count != 0 && varies(tree_.child(id, 0))) mark(variables_, examined.symbol);
        }
        if (examined.kind == node_kind::assignment || examined.kind == node_kind::increment) note_change(id);
        if (is_escape(examined)) note_escape(owner, id);
        if (!is_source_call(examined)) return;
        const std::vector<variable_id>& parameters = tree_.functions[examined.symbol].parameters;
        for (std::size_t i = 0; i < std::min<std::size_t>(parameters.size(), examined.child_count); ++i) {
            if (varies(tree_.child(id, i))) mark(variables_, parameters[i]);
        }
    }

    bool value_varies(node_id id) const {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::variable) {
            const variable& named = tree_.variables[examined.symbol];
            const address_space space = tree_.types[named.type].space;
            const bool is_own = space <= address_space::private_memory && named.stored != storage::lasting;
            return variables_.contains(examined.symbol) || (is_own && named.is_address_taken);
        }
        if (examined.kind == node_kind::block_value) return true;
        if (is_source_call(examined) && results_.contains(examined.symbol)) return true;
        if (examined.kind == node_kind::call && !is_source_call(examined) && builtin_varies(id)) return true;
        return std::ranges::any_of(tree_.children(id), [&](node_id operand) { return varies(operand); });
    }

    bool builtin_varies(node_id call) const {
        const std::string_view name = called_name(*summary_.source, call);
        return one_of(name, "get_global_id get_local_id get_global_linear_id get_local_linear_id") ||
               contains(name, "sub_group") || contains(name, "_scan_") ||
               (builtin_features(*summary_.source, call) & (uses::atomic | uses::unknown)) != 0;
    }

    /// A branch around the variable's whole life does not count: `for (int k = 0; k < 4; ++k)` is even
    /// anywhere.
    void note_change(node_id change) {
        const node& whole = tree_[tree_.outermost_whole(tree_.child(change, 0))];
        if (whole.kind != node_kind::variable) return;
        // What a __local variable holds varies by its accesses. Its address does not.
        if (tree_.types[tree_.variables[whole.symbol].type].space == address_space::local) return;
        const auto scope = scopes_.find(whole.symbol);
        node_id outer = scope == scopes_.end() ? no_id : scope->second;
        if (outer != no_id && tree_.is_loop(outer)) outer = tree_[outer].parent;
        if (varies(change) || is_divided(change, outer)) mark(variables_, whole.symbol);
    }

    void note_escape(function_id owner, node_id escape) {
        const node_id target = target_of_escape(tree_, escape);
        const bool is_uneven = is_divided(escape, target);
        if (tree_[escape].kind != node_kind::return_from) {
            if (is_uneven) mark(left_unevenly_, target);
        } else if (is_uneven || (tree_[escape].child_count != 0 && varies(tree_.child(escape, 0)))) {
            mark(results_, owner);
        }
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    id_set varying_;  ///< Nodes.
    id_set variables_;
    id_set results_;  ///< Functions.
    /// Loops and switches that only some work-items may leave by `break` or `continue`.
    id_set left_unevenly_;
    std::unordered_map<variable_id, node_id> scopes_;  ///< The block or `for` that declares each variable.
    bool has_changed_ = true;
};

}  // namespace clsafe::detail
