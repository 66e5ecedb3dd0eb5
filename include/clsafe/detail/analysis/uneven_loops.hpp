// Finds the loops without barriers that the work-items of a group may not all run in the same way.
//
//     if (is_clipped) { if (x >= width) return; }
//     for (int k = 0; k < n; ++k) ...                  // Only some work-items come to this loop,
//     do { ... } while (error > limit);                // and they leave this one at different times.
//
// Only the outermost such loops of each function are listed. In a function with a `goto`, every loop counts.
// emit/uneven_loops.hpp says why PoCL needs to know.
#pragma once

#include "barrier_places.hpp"
#include "uniformity.hpp"

namespace clsafe::detail {

class uneven_loops {
public:
    /// A loop statement, or the neighbouring statements from a label to its backward `goto`.
    struct statements {
        node_id first = no_id;
        node_id last = no_id;
    };

    /// With `takes_all`, every loop counts, as it must where each work-item has its own fuel.
    static std::vector<statements> find(const kernel_summary& summary, bool takes_all) {
        if (summary.loops.empty()) return {};
        uneven_loops search{summary};
        // Callers come first, so that it is known how a function is called.
        for (std::size_t place = summary.functions.size(); place-- > 0;)
            search.search_function(summary.functions[place], takes_all);
        return std::move(search.found_);
    }

private:
    explicit uneven_loops(const kernel_summary& summary)
        : summary_{summary}, tree_{summary.tree()}, values_{summary, all_accesses(summary)} {}

    static id_set all_accesses(const kernel_summary& summary) {
        id_set nodes;
        for (const memory_access& access : summary.accesses) nodes.add(access.node);
        return nodes;
    }

    void search_function(function_id owner, bool takes_all) {
        const node_id body = tree_.functions[owner].body;
        bool is_all_uneven = takes_all || called_unevenly_.contains(owner);
        node_id first_exit = no_id;  // From here on, some work-items may have returned.
        for_each_evaluated(tree_, body, [&](node_id id) {
            is_all_uneven |= tree_[id].kind == node_kind::go_to;
            if (tree_[id].kind == node_kind::return_from && values_.is_divided(id, body))
                first_exit = std::min(first_exit, start_of_loops_around(id));
        });
        const barrier_places barriers{summary_, body};
        first_of_function_ = found_.size();
        for_each_evaluated(tree_, body, [&](node_id id) {
            if (!repeats(tree_, id) && !is_source_call(tree_[id])) return;
            // A loop's condition runs as often as its body, so it also tells whether the rounds differ.
            const node_id part = tree_.is_loop(id) ? tree_.condition_of(id) : id;
            if (!is_all_uneven && id < first_exit && !values_.is_divided(part, body)) return;
            if (is_source_call(tree_[id])) return called_unevenly_.add(tree_[id].symbol);
            const statements loop =
                tree_.is_loop(id) ? statements{id, id} : statements_holding(tree_[id].symbol, id);
            if (!barriers.any_between(start_of(loop), loop.last)) add(loop);
        });
    }

    /// The first node that can run after `id`, or after a later round has been left at `id`.
    node_id start_of_loops_around(node_id id) const {
        node_id start = id;
        for (node_id outer = id; outer != no_id; outer = tree_[outer].parent) {
            if (tree_.is_loop(outer)) start = tree_[outer].first_descendant;
        }
        return start;
    }

    /// Whether it stands in a block, and does not give a statement expression its value.
    bool is_plain_statement(node_id id) const {
        const node_id block = tree_[id].parent;
        if (tree_[block].kind != node_kind::block) return false;
        const node_id user = tree_[block].parent;
        const bool is_value = user != no_id && tree_[user].kind == node_kind::block_value;
        return !is_value || tree_[id].kind != node_kind::expression || id != tree_.children(block).back();
    }

    /// The fewest statements of one block that hold both nodes.
    statements statements_holding(node_id earlier, node_id later) const {
        node_id last = later;
        while (!is_plain_statement(last) || !tree_.is_within(earlier, tree_[last].parent))
            last = tree_[last].parent;
        node_id first = earlier;
        while (tree_[first].parent != tree_[last].parent) first = tree_[first].parent;
        return {first, last};
    }

    node_id start_of(const statements& loop) const { return tree_[loop.first].first_descendant; }

    /// Loops that overlap become one.
    void add(statements loop) {
        while (found_.size() > first_of_function_ && found_.back().last >= start_of(loop)) {
            const statements inner = found_.back();
            found_.pop_back();
            const node_id first = start_of(inner) < start_of(loop) ? inner.first : loop.first;
            const node_id last = std::max(inner.last, loop.last);
            if (first != loop.first || last != loop.last) loop = statements_holding(first, last);
        }
        found_.push_back(loop);
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    uniformity values_;
    id_set called_unevenly_;  ///< Functions.
    std::vector<statements> found_;
    std::size_t first_of_function_ = 0;  ///< In `found_`.
};

}  // namespace clsafe::detail
