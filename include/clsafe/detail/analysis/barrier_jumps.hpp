// Says which `goto` statements a function with barriers may have, if it is to be paused.
//
// Work-items vote between barriers (pauses.hpp), and none may miss a vote. A jump that stays between two
// barriers is harmless. One that crosses a barrier is allowed where the whole group must take it together:
//
//     again:                                   // Each jump stands in the block of its label,
//         barrier(CLK_LOCAL_MEM_FENCE);
//         if (done) goto out;                  // alone or under an `if` that has no long loop.
//         barrier(CLK_LOCAL_MEM_FENCE);
//         goto again;
//     out:
//
// Such a jump and its label count as barriers do. A backward one closes a loop whose head is the label.
#pragma once

#include "metering.hpp"

namespace clsafe::detail {

class barrier_jumps {
public:
    id_set closing;     ///< The backward jumps of the whole group.
    id_set statements;  ///< Those that hold a jump of the whole group.
    bool are_allowed = true;

    /// `waiting` has the nodes with a barrier in them. The group's jumps and their labels are added to it.
    barrier_jumps(const kernel_summary& summary, const metering& meters, node_id body, id_set& waiting)
        : summary_{summary}, tree_{summary.tree()}, meters_{meters}, waiting_{waiting} {
        if (!waiting.contains(body)) return;
        std::vector<node_id> near;
        std::vector<node_id> crossing;
        for_each_evaluated(tree_, body, [&](node_id id) {
            if (tree_[id].kind == node_kind::go_to) (crosses_barrier(id) ? crossing : near).push_back(id);
        });
        for (const node_id jump : crossing) are_allowed &= add_group_jump(jump);
        for (const node_id jump : near) are_allowed &= !crosses_barrier(jump);
    }

private:
    /// The statement or expression directly inside `outer` that holds `inner`.
    node_id part_holding(node_id outer, node_id inner) const {
        while (tree_[inner].parent != outer) inner = tree_[inner].parent;
        return inner;
    }

    bool crosses_barrier(node_id jump) const {
        const node_id label = tree_[jump].symbol;
        node_id common = tree_[jump].parent;
        while (!tree_.is_within(label, common)) common = tree_[common].parent;
        if (!waiting_.contains(common)) return false;
        if (tree_[common].kind != node_kind::block) return true;
        const node_id first = part_holding(common, std::min(jump, label));
        const node_id last = part_holding(common, std::max(jump, label));
        return std::ranges::any_of(tree_.children(common), [&](node_id statement) {
            return statement >= first && statement <= last && waiting_.contains(statement);
        });
    }

    bool add_group_jump(node_id jump) {
        const node_id label = tree_[jump].symbol;
        const node_id block = tree_[label].parent;
        if (!tree_.is_within(jump, block)) return false;
        const node_id statement = part_holding(block, jump);
        if (!is_all_that_takes_long(jump, statement)) return false;
        if (label > jump && !is_taken_by_all(statement, label)) return false;
        if (label < jump) {
            if (loop_heads_.contains(label)) return false;
            loop_heads_.add(label);
            closing.add(jump);
        }
        statements.add(statement);
        waiting_.add(label);
        for (node_id outer = jump; outer != block; outer = tree_[outer].parent) waiting_.add(outer);
        return true;
    }

    /// Whether the statement leads to the jump by `if` and braces alone, and pauses nowhere else.
    bool is_all_that_takes_long(node_id jump, node_id statement) const {
        for (node_id id = tree_[statement].first_descendant; id <= statement; ++id) {
            if (id == jump) continue;
            const bool is_branch = tree_[id].kind == node_kind::if_else || tree_[id].kind == node_kind::block;
            if (tree_.is_within(jump, id) ? !is_branch : meters_.may_pause(id)) return false;
        }
        return true;
    }

    /// A work-item that does not jump must come to a barrier before the label, so none can jump alone.
    bool is_taken_by_all(node_id statement, node_id label) const {
        for (const node_id next : tree_.children(tree_[label].parent)) {
            if (next <= statement || next >= label) continue;
            if (is_barrier(next)) return true;
            if (tree_[next].kind == node_kind::go_to && tree_[next].symbol < statement)
                return crosses_barrier(next);
        }
        return false;
    }

    bool is_barrier(node_id statement) const {
        if (tree_[statement].kind != node_kind::expression) return false;
        return (reach::features_of_node(summary_, tree_.child(statement, 0)) & uses::barrier) != 0;
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    const metering& meters_;
    id_set& waiting_;
    id_set loop_heads_;  ///< The labels that the jumps in `closing` lead to.
};

}  // namespace clsafe::detail
