// The edit that keeps PoCL from running a loop in step which only some work-items run, or for longer.
//
// To vectorise, PoCL puts barriers into a loop if it believes that the whole group runs it alike. It believes
// that too readily, and then all work-items follow the first. It also keeps one copy of a loop's counter for
// the whole group, even if they leave the loop at different times. Both stop when the loop stands under a
// condition on the work-item's id. The one that is added here always holds:
//
//     if (get_local_id(0) != (size_t)-1) do { ... } while (error > limit);
#pragma once

#include "../analysis/uneven_loops.hpp"
#include "draft.hpp"

namespace clsafe::detail {

/// Whether such a driver may miscompile a loop of the kernel as it is written.
inline bool has_loop_to_shield(const kernel_summary& summary, const driver_quirks& quirks) {
    const bool is_at_risk = summary.has(uses::barrier) ? quirks.miscompiles_uneven_loops
                                                       : quirks.miscompiles_uneven_loops_without_barriers;
    return is_at_risk && !uneven_loops::find(summary, false).empty();
}

class uneven_loop_edit {
public:
    explicit uneven_loop_edit(variant_draft& draft) : draft_{draft} {
        const driver_quirks& quirks = draft.quirks;
        // The mask of an independent kernel is such a condition already.
        if (!quirks.miscompiles_uneven_loops || draft.summary.kind == kernel_kind::independent) return;
        if (!resumes_as_group(draft.summary) && !quirks.miscompiles_uneven_loops_without_barriers) return;
        const bool has_fuel = draft.form.resumes != resumption::none;
        for (const uneven_loops::statements& loop : uneven_loops::find(draft.summary, has_fuel))
            first_by_last_[loop.last] = loop.first;
        if (first_by_last_.empty()) return;
        draft.library +=
            "clsafe_inline int clsafe_has_id(void) { return get_local_id(0) != (clsafe_size)-1; }\n";
    }

    void visit(node_id id) {
        const auto found = first_by_last_.find(id);
        if (found == first_by_last_.end()) return;
        const node_id first = found->second;
        if (first == id && draft_.tree.is_loop(id)) return draft_.wrap(id, "{ if (clsafe_has_id()) ", "}");
        // Braces would end the scope of a declaration among the statements.
        const std::string label = join({"clsafe_past", id});
        draft_.edits.wrap({draft_.tokens_of(first).begin, draft_.tree[id].tokens.end},
                          join({"if (!clsafe_has_id()) goto ", label, "; "}), join({label, ": ; "}));
    }

private:
    variant_draft& draft_;
    std::unordered_map<node_id, node_id> first_by_last_;  ///< The statements of each loop.
};

}  // namespace clsafe::detail
