// Finds the elements in memory that a loop uses as variables:
//
//     for (int k = 0; k < n; ++k) c[i] += a[k] * b[k];
//
// Given `restrict`, a compiler keeps `c[i]` in a register by itself. But in a coarsened kernel it cannot tell
// that the copies' elements differ, and goes back to memory in every round. So emit/coarsen.hpp loads such an
// element before the loop and stores it after. That is right if nothing else in the loop can reach the
// element, and if the first round is sure to write it.
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

/// All the expressions in a loop that name one element. They are spelled alike.
using running_total = std::vector<node_id>;

class running_total_finder {
public:
    /// It assumes that no buffer which the kernel writes overlaps another.
    static std::vector<running_total> find(const kernel_summary& summary, node_id loop) {
        const syntax_tree& tree = summary.tree();
        if (tree[loop].kind != node_kind::for_loop) return {};
        const running_total_finder finder{summary, loop};
        if (!finder.runs_whole_rounds_ || finder.declares_type_) return {};
        const node_id body = tree.body_of(loop);
        const bool is_block = tree[body].kind == node_kind::block;
        std::vector<running_total> totals;
        for (const node_id statement : is_block ? tree.children(body) : std::span{&body, 1}) {
            const running_total total = finder.total_assigned_by(statement);
            if (!total.empty() && std::ranges::find(totals, total) == totals.end()) totals.push_back(total);
        }
        return totals;
    }

private:
    running_total_finder(const kernel_summary& summary, node_id loop)
        : summary_{summary}, tree_{summary.tree()}, loop_{loop} {
        const node& condition = tree_[tree_.condition_of(loop)];
        runs_whole_rounds_ = condition.kind != node_kind::empty && !condition.has_effects;
        for (node_id id = tree_[loop].first_descendant; id < loop; ++id) {
            const node_kind kind = tree_[id].kind;
            const bool jumps = kind == node_kind::break_out || kind == node_kind::continue_loop ||
                               kind == node_kind::return_from || kind == node_kind::go_to;
            if (jumps || is_source_call(tree_[id])) runs_whole_rounds_ = false;
            const bool is_changed =
                kind == node_kind::variable && tree_.use_of(tree_.innermost_part(id)) != place_use::read;
            if (is_changed || kind == node_kind::declarator) changing_.add(tree_[id].symbol);
        }
        // Elements are compared by their spelling, so only variables may get new meanings.
        for (token_id id = tree_[loop].tokens.begin; id < tree_[loop].tokens.end; ++id)
            declares_type_ |= one_of((*summary.source)[id].text, "enum typedef struct union");
    }

    /// Empty unless the statement assigns to a running total.
    running_total total_assigned_by(node_id statement) const {
        if (tree_[statement].kind != node_kind::expression) return {};
        const node_id assignment = tree_.child(statement, 0);
        if (tree_[assignment].kind != node_kind::assignment) return {};
        const node_id element = tree_.child(assignment, 0);
        const object_id buffer = buffer_of(element);
        if (buffer == no_id) return {};

        const std::string spelled = summary_.source->spelling(tree_[element].tokens);
        running_total total;
        for (const memory_access& access : summary_.accesses) {
            if (!tree_.is_within(access.node, loop_)) continue;
            if (access.has_unknown_origin) return {};
            if (!access.targets.contains(buffer)) continue;
            const bool is_alike = access.kind == access_kind::place && buffer_of(access.node) == buffer &&
                                  summary_.source->spelling(tree_[access.node].tokens) == spelled;
            if (!is_alike || !tree_.is_within(access.node, tree_.body_of(loop_))) return {};
            total.push_back(access.node);
        }
        return total;
    }

    /// The argument `c`, if the node is a number `c[i]` that is the same element in every round.
    object_id buffer_of(node_id element) const {
        if (tree_[element].kind != node_kind::subscript || !tree_.types.is_number(tree_[element].type))
            return no_id;
        const node& pointer = tree_[tree_.child(element, 0)];
        if (pointer.kind != node_kind::variable || !is_steady(tree_.child(element, 1))) return no_id;
        const variable& named = tree_.variables[pointer.symbol];
        if (named.is_assigned || named.is_address_taken) return no_id;
        const std::vector<variable_id>& parameters = tree_.functions[summary_.entry].parameters;
        for (std::size_t place = 0; place < parameters.size(); ++place) {
            const kernel_parameter& argument = summary_.parameters[place];
            if (parameters[place] == pointer.symbol && argument.declared.kind == binding::global)
                return argument.object;
        }
        return no_id;
    }

    bool is_steady(node_id index) const {
        if (tree_[index].has_effects) return false;
        for (node_id id = tree_[index].first_descendant; id <= index; ++id) {
            if (tree_[id].kind == node_kind::call || tree_.pointer_of(id) != no_id) return false;
            if (tree_[id].kind != node_kind::variable) continue;
            if (changing_.contains(tree_[id].symbol) || tree_.variables[tree_[id].symbol].is_address_taken)
                return false;
        }
        return true;
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    node_id loop_;
    bool runs_whole_rounds_ = false;  ///< A round that starts reaches each of the body's own statements.
    bool declares_type_ = false;
    id_set changing_;  ///< The variables that the loop declares or changes.
};

}  // namespace clsafe::detail
