// Chooses how each loop of a resumable variant spends its fuel. fuel.hpp writes the code.
//
// Most launches never pause, so the variant that starts is made for that. If a loop is sure to run to its
// cap, one test before it stands for all that its rounds would need:
//
//     for (int k = begin; k < end; ++k) sum += values[k] * x[columns[k]];
//
// If the fuel pays for `end - begin` rounds, and `values` and `columns` have `end` elements, the loop runs
// with only the check of `x`. Otherwise the work-item pauses before it. The variant that continues then runs
// as many rounds as it can pay for and checks each access, so a fault is named as it would be anywhere else.
#pragma once

#include "fuel.hpp"
#include "indexed_arguments.hpp"

namespace clsafe::detail {

class loop_meters {
public:
    loop_meters(variant_draft& draft, const metering& costs)
        : draft_{draft}, tree_{draft.tree}, costs_{costs} {}

    /// Call it for each metered loop, before any node is visited.
    void add(node_id loop) {
        const loop_cap cap = metering_cap(draft_, costs_, loop);
        if (cap.test == no_id) return;
        capped_loop& added = by_test_[cap.test];
        added.loop = loop;
        if (!cap.is_only_exit || draft_.form.resumes != resumption::starts) return;
        draft_.prepaid_loops.add(loop);
        if (cap.grows_in_step && !draft_.form.stray_reads_give_zero)
            added.lengths = take_over_checks(loop, tree_[tree_.child(cap.test, 0)].symbol);
    }

    void visit(node_id id) {
        const auto found = by_test_.find(id);
        if (found == by_test_.end()) return;
        const capped_loop& capped = found->second;
        cap_meter meter{draft_, id, costs_.cost_of(capped.loop)};
        const bool is_prepaid = draft_.prepaid_loops.contains(capped.loop);
        written_[capped.loop] = is_prepaid ? meter.all_or_nothing(capped.lengths) : meter.move_cap();
    }

    /// Call it when the loop itself is visited.
    loop_meter finish(node_id loop) {
        if (const auto found = written_.find(loop); found != written_.end()) return found->second;
        meter_each_round(draft_, loop, costs_.cost_of(loop));
        return {};
    }

private:
    struct capped_loop {
        node_id loop = no_id;
        std::vector<std::string> lengths;  ///< Of the arguments that are checked before the loop.
    };

    /// Finds the checked accesses `p[counter]` in the body, and returns the lengths of their arguments. An
    /// argument counts only if every round indexes it so. Otherwise a correct launch might pause each time.
    std::vector<std::string> take_over_checks(node_id loop, variable_id counter) {
        std::vector<access_id> candidates;
        for (const access_id id : draft_.form.checked.members()) {
            if (is_indexed_by(id, counter) && tree_.is_within(node_of(id), tree_.body_of(loop)))
                candidates.push_back(id);
        }
        id_set arguments;
        std::vector<std::string> lengths;
        for (const access_id id : candidates) {
            const std::uint32_t argument = indexed_argument(draft_, id);
            if (arguments.contains(argument) || !runs_in_every_round(node_of(id), loop)) continue;
            arguments.add(argument);
            lengths.push_back(length_of_argument(draft_, argument, join({element_size(id)})));
        }
        for (const access_id id : candidates) {
            if (arguments.contains(indexed_argument(draft_, id))) draft_.checked_before_loop.add(id);
        }
        return lengths;
    }

    node_id node_of(access_id id) const { return draft_.summary.accesses[id].node; }

    /// 0 if only the device's compiler knows it.
    std::uint64_t element_size(access_id id) const {
        return tree_.types.size_of(tree_[draft_.summary.accesses[id].addressed].type);
    }

    bool is_indexed_by(access_id id, variable_id counter) const {
        const memory_access& access = draft_.summary.accesses[id];
        if (indexed_argument(draft_, id) == no_id || !access.bounds.empty() || element_size(id) == 0)
            return false;
        const node& index = tree_[tree_.index_of(access.addressed)];
        return index.kind == node_kind::variable && index.symbol == counter;
    }

    /// The loop has no jump in it, so only a condition can keep the node from running.
    bool runs_in_every_round(node_id id, node_id loop) const {
        for (; tree_[id].parent != loop; id = tree_[id].parent) {
            const node_id around = tree_[id].parent;
            const node_kind kind = tree_[around].kind;
            const bool chooses = kind == node_kind::if_else || kind == node_kind::conditional ||
                                 kind == node_kind::logical || kind == node_kind::switch_on;
            if (tree_.is_loop(around) || (chooses && id != tree_.child(around, 0))) return false;
        }
        return true;
    }

    variant_draft& draft_;
    const syntax_tree& tree_;
    const metering& costs_;
    std::unordered_map<node_id, capped_loop> by_test_;
    std::unordered_map<node_id, loop_meter> written_;  ///< By their loops.
};

}  // namespace clsafe::detail
