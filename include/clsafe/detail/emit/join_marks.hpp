// The edit that keeps PoCL from miscompiling branches near barriers.
//
// PoCL copies the code that follows a conditional barrier once for each way into it, and then sends a whole
// group the way that its first work-item went. In
//
//     if (n == 64) { barrier(CLK_LOCAL_MEM_FENCE); if (me == 63) out[0] = sum; }
//
// the inner `if` gives two ways out of the outer one, so work-item 63 writes nothing. An empty assembly
// statement at the end of the outer branch makes the ways meet first, and so does one at any other such exit
// (analysis/barrier_exits.hpp). Each has its own comment, so that none are merged. Where the compiler cannot
// take assembly, a volatile store serves. Another mark follows the whole `if`. Without it, the optimiser may
// move a later branch into the first one.
//
// PoCL also mistakes a branch for the group's if it directly follows one that decides on a barrier. In
//
//     while (goes_on) { if (me == 0) flag = 0; barrier(CLK_LOCAL_MEM_FENCE); }
//
// the flag may never be written. A mark between the two branches keeps them apart.
#pragma once

#include "../analysis/barrier_exits.hpp"
#include "../analysis/constant_rounds.hpp"
#include "draft.hpp"

namespace clsafe::detail {

/// The bodies of the loops that are certain to start, and whose first test the compiler therefore drops.
inline id_set bodies_certain_to_run(const kernel_summary& summary) {
    id_set bodies;
    for (const kernel_loop& loop : summary.loops) {
        const std::uint64_t rounds = constant_rounds::of(summary.tree(), loop).value_or(0);
        if (rounds > 0) bodies.add(summary.tree().body_of(loop.node));
    }
    return bodies;
}

/// Whether the kernel as it is written needs marks inside its branches and loops. It does not if every run
/// passes every barrier, as in a reduction over a group of constant size.
inline bool needs_inner_marks(const kernel_summary& summary) {
    const id_set certain = bodies_certain_to_run(summary);
    const auto is_certain = [&](node_id body) { return certain.contains(body); };
    for (const function_id owner : summary.functions) {
        const barrier_exits found{summary, owner};
        if (found.exits.empty()) continue;
        if (owner != summary.entry) return true;
        if (!std::ranges::all_of(found.exits, is_certain)) return true;
        if (!std::ranges::all_of(found.entered, is_certain)) return true;
    }
    return false;
}

/// Whether such a driver may miscompile the kernel as it is written, so that even a plain launch needs a
/// variant.
inline bool has_branch_past_barrier(const kernel_summary& summary) {
    for (const function_id owner : summary.functions) {
        if (!barrier_exits{summary, owner}.choices.empty()) return true;
    }
    return needs_inner_marks(summary);
}

class join_mark_edit {
public:
    /// `adds_branches` is whether other edits do. Marks in a loop keep PoCL from vectorising it.
    join_mark_edit(variant_draft& draft, bool adds_branches) : draft_{draft} {
        if (!draft.quirks.miscompiles_branches_near_barriers) return;
        const bool marks_inside = adds_branches || needs_inner_marks(draft.summary);
        for (const function_id owner : draft.summary.functions) {
            const barrier_exits found{draft.summary, owner};
            for (const node_id choice : found.choices) marked_.add(choice);
            if (!marks_inside) continue;
            for (const node_id exit : found.exits) marked_.add(exit);
            for (const node_id guard : found.guards) marked_.add(guard);
            for (const node_id branch : found.entered) entered_.add(branch);
        }
    }

    void visit(node_id id) {
        if (marked_.contains(id)) mark_exit(id);
        if (entered_.contains(id)) draft_.wrap(id, "{" + draft_.join_mark(), "}");
    }

private:
    void mark_exit(node_id id) {
        const syntax_tree& tree = draft_.tree;
        const node_kind kind = tree[id].kind;
        if (kind < node_kind::empty) return mark_value(id);
        if (kind == node_kind::label || kind == node_kind::case_label) return mark_label(id);
        if (tree[id].parent == no_id)
            return draft_.edits.insert_before(tree[id].tokens.end - 1, draft_.join_mark());
        const bool is_jump = kind == node_kind::go_to || kind >= node_kind::break_out;
        if (is_jump) return draft_.wrap(id, "{" + draft_.join_mark(), "}");
        draft_.wrap(id, "{", draft_.join_mark() + "}");
    }

    void mark_value(node_id id) {
        if (draft_.tree.type_of(id).kind == type_kind::void_type)
            return draft_.wrap(id, "({ ", join({"; ", draft_.join_mark(), "(void)0; })"}));
        const std::string copy = join({"clsafe_joined", id});
        draft_.wrap(id, "({ " + variant_draft::start_of_copy(copy),
                    join({")); ", draft_.join_mark(), copy, "; })"}));
    }

    /// Only the statement before a label can run into it.
    void mark_label(node_id label) {
        const syntax_tree& tree = draft_.tree;
        const std::span<const node_id> statements = tree.children(tree[label].parent);
        const auto place = std::ranges::lower_bound(statements, label);
        if (place == statements.begin()) return;
        const node_kind before = tree[*(place - 1)].kind;
        if (before != node_kind::label && before != node_kind::case_label)
            draft_.edits.insert_before(tree[label].tokens.begin, draft_.join_mark());
    }

    variant_draft& draft_;
    id_set marked_;
    id_set entered_;
};

}  // namespace clsafe::detail
