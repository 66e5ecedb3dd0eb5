// The edit that keeps PoCL from miscompiling branches near barriers.
//
// PoCL copies the code that follows a conditional barrier once for each way into it, and then sends a whole
// group the way that its first work-item went. In
//
//     if (n == 64) { barrier(CLK_LOCAL_MEM_FENCE); if (me == 63) out[0] = sum; }
//
// the inner `if` gives two ways out of the outer one, so work-item 63 writes nothing. An empty assembly
// statement at the end of the outer branch makes the ways meet first. Each has its own comment, so that none
// are merged. Where the compiler cannot take assembly, a volatile store serves.
#pragma once

#include "draft.hpp"

namespace clsafe::detail {

/// The branches and loop bodies in a function that hold a barrier and do not end with one.
inline std::vector<node_id> branches_past_barriers(const kernel_summary& summary, function_id owner) {
    const syntax_tree& tree = summary.tree();
    std::vector<node_id> found;
    if ((summary.features_of[owner] & uses::barrier) == 0) return found;
    node_id latest_wait = no_id;
    for_each_evaluated(tree, tree.functions[owner].body, [&](node_id id) {
        if ((reach::features_of_node(summary, id) & uses::barrier) != 0) latest_wait = id;
        if (tree[id].kind < node_kind::expression || tree[id].parent == no_id ||
            !tree.is_within(latest_wait, id))
            return;
        const node_id user = tree[id].parent;
        const bool is_branch =
            tree[user].kind == node_kind::if_else || tree[user].kind == node_kind::switch_on;
        if (!is_branch && !(tree.is_loop(user) && tree.body_of(user) == id)) return;
        const node_id last = tree[id].kind == node_kind::block ? tree.children(id).back() : id;
        const bool ends_with_barrier = tree[last].kind == node_kind::expression &&
                                       tree.child(last, 0) == latest_wait &&
                                       !is_source_call(tree[latest_wait]);
        if (!ends_with_barrier) found.push_back(id);
    });
    return found;
}

/// Whether such a driver may miscompile the kernel as it is written, so that even a plain launch needs a
/// variant.
inline bool has_branch_past_barrier(const kernel_summary& summary) {
    for (const function_id owner : summary.functions) {
        if (!branches_past_barriers(summary, owner).empty()) return true;
    }
    return false;
}

class join_mark_edit {
public:
    explicit join_mark_edit(variant_draft& draft) : draft_{draft} {
        if (!draft.quirks.miscompiles_branches_near_barriers) return;
        for (const function_id owner : draft.summary.functions) {
            for (const node_id branch : branches_past_barriers(draft.summary, owner)) marked_.add(branch);
        }
    }

    void visit(node_id id) {
        if (!marked_.contains(id)) return;
        const std::string label = join({"clsafe_join", id});
        const bool is_continued = send_late_continues(id, label);
        draft_.wrap(id, "{", join({is_continued ? label + ": " : "", draft_.join_mark(), "}"}));
    }

private:
    /// A `continue` after a loop's last barrier is one more way out of its body, so it goes through the mark
    /// too.
    bool send_late_continues(node_id body, const std::string& label) {
        const syntax_tree& tree = draft_.tree;
        if (!tree.is_loop(tree[body].parent)) return false;
        bool has_any = false;
        for (node_id id = body; id-- > tree[body].first_descendant;) {
            if ((reach::features_of_node(draft_.summary, id) & uses::barrier) != 0) break;
            if (tree[id].kind != node_kind::continue_loop) continue;
            node_id loop = id;
            while (!tree.is_loop(loop)) loop = tree[loop].parent;
            if (loop < body) continue;
            draft_.edits.respell(tree[id].tokens.begin, "goto " + label);
            has_any = true;
        }
        return has_any;
    }

    variant_draft& draft_;
    id_set marked_;
};

}  // namespace clsafe::detail
