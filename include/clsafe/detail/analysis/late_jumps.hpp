// Finds the jumps that leave a conditional piece of code after its last barrier.
//
//     if (n > 3) { barrier(CLK_LOCAL_MEM_FENCE); if (me > 2) return; step(); }
//
// Such a piece is a region: a branch of an `if`, a case of a `switch`, a loop's body, or the body of a
// function that may return before a barrier. Work-items can leave this region in two ways, by the `return`
// and at its end. emit/late_jumps.hpp joins them, and says why.
#pragma once

#include "barrier_places.hpp"

namespace clsafe::detail {

class late_jumps {
public:
    struct region {
        node_id owner = no_id;  ///< The `if`, `switch` or loop, or the function's body.
        node_id last = no_id;   ///< Its last statement.
    };

    late_jumps(const kernel_summary& summary, function_id function)
        : tree_{summary.tree()}, body_{tree_.functions[function].body}, barriers_{summary, body_} {
        for_each_evaluated(tree_, body_, [&](node_id id) {
            can_skip_barrier_ |= tree_[id].kind == node_kind::return_from && barriers_.any_between(id, body_);
        });
    }

    /// The innermost region that `jump` would leave late if it stood at `place`. Without one, it has no
    /// owner.
    region region_left(node_id jump, node_id place) const {
        if (!barriers_.any_between(0, place)) return {};
        const node_id target =
            tree_[jump].kind == node_kind::go_to ? tree_[jump].symbol : target_of_escape(tree_, jump);
        for (node_id inner = place; inner != body_; inner = tree_[inner].parent) {
            const node_id outer = tree_[inner].parent;
            if (tree_[jump].kind == node_kind::go_to ? tree_.is_within(target, outer) : target <= inner)
                return {};
            const piece around = piece_around(inner);
            if (around.whole.owner == no_id) continue;
            if (barriers_.any_between(place + 1, around.whole.last)) return {};
            if (barriers_.any_between(around.first, place)) return around.whole;
        }
        return {};
    }

private:
    /// A region if it has a barrier.
    struct piece {
        region whole;
        node_id first = no_id;  ///< Its first node.
    };

    /// The piece that is `inner`, or of whose statements `inner` is one.
    piece piece_around(node_id inner) const {
        const node_id outer = tree_[inner].parent;
        const bool is_branch = tree_[outer].kind == node_kind::if_else && inner != tree_.child(outer, 0);
        if (is_branch || (tree_.is_loop(outer) && inner == tree_.body_of(outer)))
            return {{outer, inner}, tree_[inner].first_descendant};
        if (outer == body_) {
            if (!can_skip_barrier_) return {};
            return {{body_, tree_.children(body_).back()}, tree_[body_].first_descendant};
        }
        const node_id owner = tree_[outer].parent;
        const bool is_in_case =
            tree_[outer].kind == node_kind::block && tree_[owner].kind == node_kind::switch_on;
        return is_in_case ? case_around(inner, owner) : piece{};
    }

    /// The statements between two `case` labels.
    piece case_around(node_id statement, node_id owner) const {
        const std::span<const node_id> statements = tree_.children(tree_[statement].parent);
        auto first = std::lower_bound(statements.begin(), statements.end(), statement);
        auto last = first;
        while (first != statements.begin() && tree_[*first].kind != node_kind::case_label) --first;
        while (last + 1 != statements.end() && tree_[*(last + 1)].kind != node_kind::case_label) ++last;
        return {{owner, *last}, tree_[*first].first_descendant};
    }

    const syntax_tree& tree_;
    node_id body_;
    barrier_places barriers_;
    bool can_skip_barrier_ = false;
};

}  // namespace clsafe::detail
