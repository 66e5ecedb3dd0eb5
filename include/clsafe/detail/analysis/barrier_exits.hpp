// Finds the places where code that follows a conditional barrier meets code that did not pass it.
//
//     if (n == 64) { barrier(CLK_LOCAL_MEM_FENCE); if (me == 63) out[0] = sum; }
//
// Here that is the end of the outer branch. It can also be a jump, a label, the end of a function, or the end
// of an operand of `&&`, `||` or `?:`. emit/join_marks.hpp says why PoCL needs them marked.
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

class barrier_exits {
public:
    /// Branches, loop bodies and operands that are left at their end, jumps, labels, and the function's body.
    std::vector<node_id> exits;
    std::vector<node_id> entered;  ///< The branches and loop bodies that hold a barrier.
    std::vector<node_id> choices;  ///< The `if`, `switch` and operators that decide on one at run time.
    std::vector<node_id> guards;   ///< The `if` statements that may jump past one.

    barrier_exits(const kernel_summary& summary, function_id owner)
        : summary_{summary}, tree_{summary.tree()} {
        if ((summary.features_of[owner] & uses::barrier) == 0) return;
        const node_id body = tree_.functions[owner].body;
        for_each_evaluated(tree_, body, [&](node_id id) { visit(id); });
        if (!can_skip_wait_ && !has_nested_wait_) return;
        if (can_skip_wait_) exits.push_back(body);
        exits.insert(exits.end(), jumps_.begin(), jumps_.end());
        for (const node_id jump : jumps_) note_guard(jump);
        for (const node_id jump : early_jumps_) note_guard(jump);
    }

private:
    void note_guard(node_id jump) {
        node_id around = tree_[jump].parent;
        if (tree_[around].kind == node_kind::block) around = tree_[around].parent;
        if (around != no_id && tree_[around].kind == node_kind::if_else) guards.push_back(around);
    }

    void visit(node_id id) {
        const node_kind kind = tree_[id].kind;
        if ((reach::features_of_node(summary_, id) & uses::barrier) != 0) {
            latest_wait_ = id;
            can_skip_wait_ |= has_left_;
        }
        has_left_ |= kind == node_kind::return_from || kind == node_kind::go_to;
        if (is_jump_or_label(kind)) note_jump(id);
        if (tree_[id].parent == no_id || !tree_.is_within(latest_wait_, id) || !is_conditional(id)) return;
        has_nested_wait_ = true;
        const node_id user = tree_[id].parent;
        if (!tree_.is_loop(user) && !tree_[tree_.child(user, 0)].value) choices.push_back(user);
        if (!ends_with_barrier(id)) exits.push_back(id);
        if (kind >= node_kind::empty && tree_[tree_[id].parent].kind != node_kind::switch_on)
            entered.push_back(id);
        // In a loop, a jump above the barrier follows it too.
        while (tree_.is_loop(tree_[id].parent) && !early_jumps_.empty() &&
               tree_.is_within(early_jumps_.back(), id)) {
            jumps_.push_back(early_jumps_.back());
            early_jumps_.pop_back();
        }
    }

    static bool is_jump_or_label(node_kind kind) {
        return kind == node_kind::break_out || kind == node_kind::continue_loop ||
               kind == node_kind::return_from || kind == node_kind::go_to || kind == node_kind::label ||
               kind == node_kind::case_label;
    }

    void note_jump(node_id id) { (latest_wait_ == no_id ? early_jumps_ : jumps_).push_back(id); }

    /// Whether its parent decides if it runs.
    bool is_conditional(node_id id) const {
        const node_id user = tree_[id].parent;
        if (tree_.is_loop(user)) return tree_.body_of(user) == id;
        const node_kind kind = tree_[user].kind;
        const bool chooses = kind == node_kind::if_else || kind == node_kind::switch_on ||
                             kind == node_kind::logical || kind == node_kind::conditional;
        return chooses && id != tree_.child(user, 0);
    }

    bool ends_with_barrier(node_id id) const {
        const node_id last = tree_[id].kind == node_kind::block ? tree_.children(id).back() : id;
        return tree_[last].kind == node_kind::expression && tree_.child(last, 0) == latest_wait_ &&
               !is_source_call(tree_[latest_wait_]);
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    std::vector<node_id> jumps_;        ///< With labels, that may follow a barrier.
    std::vector<node_id> early_jumps_;  ///< The same above the first barrier.
    node_id latest_wait_ = no_id;
    bool has_left_ = false;       ///< A `return` or a `goto` has been passed.
    bool can_skip_wait_ = false;  ///< A barrier stands below one of those.
    bool has_nested_wait_ = false;
};

}  // namespace clsafe::detail
