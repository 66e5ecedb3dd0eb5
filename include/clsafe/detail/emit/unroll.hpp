// The edit that unrolls a kernel's innermost loops further than a GPU's compiler would.
//
// A GPU hides the wait for memory behind other work-items. Where there are too few of those, a work-item must
// have the loads of many rounds under way at once. That takes unrolled code, and the registers to hold it:
//
//     for (int k = 0; k < n; ++k)   becomes   #pragma unroll 32
//                                             for (int k = 0; k < n; ++k)
//
// The rounds keep their order. A loop that has a pragma of its author's is left alone, and so are
// those of helpers. `fixable_integers::can_unroll` says whether the bits stay the same.
#pragma once

#include "draft.hpp"

namespace clsafe::detail {

struct unrollable_loops {
    std::vector<node_id> loops;
    std::size_t nodes = 0;  ///< Of all of them together, as a measure of their code.
};

inline bool calls_loop(const kernel_summary& summary, node_id loop) {
    bool found = false;
    for_each_evaluated(summary.tree(), loop, [&](node_id id) {
        const node& call = summary.tree()[id];
        found |= is_source_call(call) && (summary.features_of[call.symbol] & uses::loop) != 0;
    });
    return found;
}

inline unrollable_loops find_unrollable_loops(const kernel_summary& summary) {
    const syntax_tree& tree = summary.tree();
    unrollable_loops found;
    // A function's loops are listed from the inside out, so one that has another inside follows it directly.
    node_id previous = no_id;
    for (const kernel_loop& loop : summary.loops) {
        const node_id inner = std::exchange(previous, loop.node);
        if (loop.function != summary.entry || (inner != no_id && tree.is_within(inner, loop.node))) continue;
        if (calls_loop(summary, loop.node)) continue;
        const token_id first = tree[loop.node].tokens.begin;
        const bool has_no_pragma = one_of((*summary.source)[first].text, "for while") &&
                                   (*summary.source)[first - 1].kind != token_kind::pragma;
        if (!has_no_pragma || (loop.features & (uses::barrier | uses::atomic)) != 0) continue;
        found.loops.push_back(loop.node);
        found.nodes += tree.nodes_in(loop.node);
    }
    return found;
}

inline void unroll_loops(variant_draft& draft) {
    const std::string pragma = join({"\n#pragma unroll ", draft.form.special.unrolled, "\n"});
    for (const node_id loop : find_unrollable_loops(draft.summary).loops) {
        const token_id keyword = draft.tree[loop].tokens.begin;
        draft.edits.respell(keyword, join({pragma, draft.source[keyword].text}));
    }
    draft.result.options = draft.quirks.option_for_many_registers;
}

}  // namespace clsafe::detail
