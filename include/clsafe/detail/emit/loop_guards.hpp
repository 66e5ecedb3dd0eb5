// The edit that keeps a failed check from making a loop spin.
//
// A read that fails gives zero, so `while (x[i] != 5) ++i;` would never end once `i` is past the end of `x`.
// Every loop that is not counted (analysis/loops.hpp) therefore gets a second condition. A work-item that
// shares nothing leaves at its own first fault. One that may wait for others, at a barrier or on an atomic,
// must not leave alone and may be stuck through another's fault, so it looks at the fault log now and then.
#pragma once

#include "check_library.hpp"

namespace clsafe::detail {

class loop_guard_edit {
public:
    explicit loop_guard_edit(variant_draft& draft) : draft_{draft}, tree_{draft.tree} {
        for (const kernel_loop& loop : draft.summary.loops) {
            if (loop.is_counted) continue;
            guarded_.add(loop.node);
            const bool may_wait = (loop.features & (uses::atomic | uses::volatile_global)) != 0;
            if (may_wait || draft.summary.may_wait()) polling_.add(loop.node);
        }
        if (!polling_.empty())
            draft.library += join({"#define clsafe_poll_join ", draft.join_mark(), "\n", poll_function});
    }

    void visit(node_id id) {
        // A work-item that stops at a barrier tells of its fault first, since others may never arrive without
        // that.
        const bool is_builtin = tree_[id].kind == node_kind::call && tree_[id].symbol == no_id;
        if (is_builtin && !polling_.empty() && (draft_.source.builtin_of(id).features & uses::barrier) != 0) {
            draft_.wrap(id, join({"({ clsafe_report(", draft_.state(), "); ", draft_.join_mark()}), "; })");
        }
        if (!guarded_.contains(id)) return;
        // A loop that has paid for all its rounds cannot spin.
        if (draft_.prepaid_loops.contains(id) && !polling_.contains(id)) return;
        const std::string goes_on = condition_for(id);
        if (tree_[id].kind == node_kind::go_to) return draft_.wrap(id, join({"{ if (", goes_on, ") "}), "}");
        // On a GPU, `&&` would cost a second branch in every round.
        draft_.wrap_condition(id, "!!(", ") & " + goes_on);
    }

private:
    std::string condition_for(node_id loop) {
        if (!polling_.contains(loop)) return join({"!", draft_.state(), "->has_failed"});
        const std::string rounds = join({"clsafe_rounds", loop});
        draft_.additions[draft_.current].prologue += join({"clsafe_uint ", rounds, " = 0;\n"});
        return join({"clsafe_poll(", draft_.state(), ", ++", rounds, ")"});
    }

    variant_draft& draft_;
    const syntax_tree& tree_;
    id_set guarded_;
    id_set polling_;
};

}  // namespace clsafe::detail
