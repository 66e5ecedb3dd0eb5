// The edits that tell the device's compiler what the host knows of a launch: that its buffers do not overlap,
// and the values of its integers.
//
//     (int n, __global float* y) { ... y[i * n] ... }
//     (int n, __global float* __restrict y) { ... y[i * ((__typeof__(n))1024U)] ... }
//
// The parameters stay, so a specialised variant takes the same arguments as any other. No `const` is added:
// compilers see for themselves that a `restrict` pointer is only read.
#pragma once

#include "../analysis/fixable_integers.hpp"
#include "draft.hpp"

namespace clsafe::detail {

/// Whether a work-item may rely on seeing what another has written.
inline bool may_share_writes(const kernel_summary& summary) {
    bool found = summary.has(uses::barrier | uses::atomic | uses::volatile_global);
    const syntax_tree& tree = summary.tree();
    for (const function_id owner : summary.functions) {
        for_each_evaluated(tree, tree.functions[owner].body, [&](node_id id) {
            if (tree[id].kind == node_kind::call)
                found |= contains((*summary.source)[tree[id].name].text, "fence");
        });
    }
    return found;
}

/// The parameters that can be `restrict` when no buffers overlap. A compiler takes that word to mean that not
/// even a barrier changes the memory, so where work-items share writes only the inputs get it.
inline id_set restrictable_parameters(const kernel_summary& summary) {
    if (summary.has(uses::unknown)) return {};
    if (std::ranges::any_of(summary.accesses, &memory_access::has_unknown_origin)) return {};
    const bool shares = may_share_writes(summary);
    const syntax_tree& tree = summary.tree();
    id_set found;
    for (std::size_t place = 0; place < summary.parameters.size(); ++place) {
        const kernel_parameter& examined = summary.parameters[place];
        if (examined.declared.kind != binding::global || !examined.is_used) continue;
        const token_id name = tree.variables[tree.functions[summary.entry].parameters[place]].name_token;
        const token& before = (*summary.source)[name - 1];
        const bool has_room = (before.is('*') || before.is("const")) && !(*summary.source)[name + 1].is('[');
        if (has_room && !(shares && examined.may_be_written)) found.add(place);
    }
    return found;
}

class specialise_edit {
public:
    explicit specialise_edit(variant_draft& draft)
        : draft_{draft}, parameters_{draft.tree.functions[draft.summary.entry].parameters} {
        if (!draft.form.special.integers.empty()) fixable_ = integer_flow::find(draft.summary);
        if (!draft.form.special.restricts) return;
        for (const std::uint32_t place : restrictable_parameters(draft.summary).members())
            draft.edits.insert_before(draft.tree.variables[parameters_[place]].name_token, " __restrict ");
    }

    void visit(node_id id) {
        const node& named = draft_.tree[id];
        if (named.kind != node_kind::variable || fixable_.kept_uses.contains(id)) return;
        for (const fixed_integer& fixed : draft_.form.special.integers) {
            if (parameters_[fixed.parameter] != named.symbol ||
                !fixable_.parameters.contains(fixed.parameter))
                continue;
            const char* const suffix = fixed.bits > UINT32_MAX ? "UL" : "U";
            draft_.replace(id, join({"((__typeof__(", draft_.text(id), "))", fixed.bits, suffix, ")"}));
        }
    }

private:
    variant_draft& draft_;
    const std::vector<variable_id>& parameters_;
    fixable_integers fixable_;
};

}  // namespace clsafe::detail
