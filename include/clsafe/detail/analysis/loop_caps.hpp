// Finds the cap of a loop: a test `i < limit` in its condition, where `i` grows by one in every round. It may
// also be `i > limit`, where `i` falls by one.
//
// A resumable variant lowers that limit to what the fuel pays for. The loop then has no test of its own for
// fuel, which in a tight loop such as Mandelbrot's would cost a quarter of the time. If nothing else can end
// the loop, then its rounds are known before it starts, and so are the indices of every `p[i]` in it.
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

struct loop_cap {
    node_id test = no_id;  ///< None if the loop has no cap.
    bool is_only_exit = false;
    bool grows_in_step = false;  ///< The counter rises, and has one value throughout the body.
};

class cap_finder {
public:
    /// With `has_separate_buffers`, no buffer that the kernel may write overlaps another.
    static loop_cap find(const kernel_summary& summary, node_id loop, bool has_separate_buffers) {
        const syntax_tree& tree = summary.tree();
        const node_id condition = tree.condition_of(loop);
        if (tree[loop].kind == node_kind::do_loop || tree[condition].has_effects) return {};
        const cap_finder finder{summary, loop};
        // The tests of `a && b && c` are the right operands down the left side, and the last left one.
        for (node_id rest = condition;; rest = tree.child(rest, 0)) {
            const bool has_more =
                tree[rest].kind == node_kind::logical && tree[rest].op == operation::logical_and;
            const node_id test = has_more ? tree.child(rest, 1) : rest;
            // Only the first test is sure to be evaluated, so only its limit may be read ahead of time.
            if (finder.is_cap(test, has_separate_buffers && !has_more)) return finder.describe(test);
            if (!has_more) return {};
        }
    }

private:
    cap_finder(const kernel_summary& summary, node_id loop)
        : summary_{summary}, tree_{summary.tree()}, loop_{loop} {
        const node_id first = tree_[tree_.condition_of(loop)].first_descendant;
        for (node_id id = first; id < loop; ++id) {
            const node_kind kind = tree_[id].kind;
            has_jump_ |= kind == node_kind::break_out || kind == node_kind::continue_loop;
            has_return_ |= kind == node_kind::return_from;
            has_label_ |=
                kind == node_kind::label || kind == node_kind::go_to || kind == node_kind::case_label;
            if (kind != node_kind::variable || tree_.use_of(tree_.innermost_part(id)) == place_use::read)
                continue;
            changes_.push_back(id);
        }
    }

    loop_cap describe(node_id test) const {
        const variable_id counter = tree_[tree_.child(test, 0)].symbol;
        const auto changes_counter = [&](node_id id) { return tree_[id].symbol == counter; };
        const node_id change = *std::find_if(changes_.begin(), changes_.end(), changes_counter);
        loop_cap cap{test};
        cap.is_only_exit = test == tree_.condition_of(loop_) && !has_jump_ && !has_return_;
        cap.grows_in_step =
            tree_[test].op == operation::less && !tree_.is_within(change, tree_.body_of(loop_));
        return cap;
    }

    bool is_cap(node_id test, bool may_read_inputs) const {
        const bool rises = tree_[test].op == operation::less;
        if (has_label_ || tree_[test].kind != node_kind::binary) return false;
        if (!rises && tree_[test].op != operation::greater) return false;
        const operation step = rises ? operation::add : operation::subtract;
        const node& counter = tree_[tree_.child(test, 0)];
        if (counter.kind != node_kind::variable || !tree_.types.is_scalar_integer(counter.type)) return false;
        const bool is_compared_as_is =
            tree_.types[tree_[test].computation].number == tree_.types[counter.type].number;
        return is_compared_as_is && is_own(counter.symbol) && moves_by_one(counter.symbol, step) &&
               is_fixed(tree_.child(test, 1), may_read_inputs);
    }

    bool is_own(variable_id id) const {
        const variable& declared = tree_.variables[id];
        const type& own = tree_.types[declared.type];
        return !declared.is_address_taken && !own.is_volatile && own.space != address_space::local;
    }

    /// Its one change is in the loop's step, or in a statement that every round comes to.
    bool moves_by_one(variable_id counter, operation step) const {
        const auto changes_counter = [&](node_id id) { return tree_[id].symbol == counter; };
        if (std::count_if(changes_.begin(), changes_.end(), changes_counter) != 1) return false;
        node_id change = tree_[*std::find_if(changes_.begin(), changes_.end(), changes_counter)].parent;
        const bool is_by_one =
            tree_[change].kind == node_kind::increment || tree_[tree_.children(change).back()].value == 1U;
        if (tree_[change].op != step || !is_by_one) return false;
        while (tree_[tree_[change].parent].kind == node_kind::comma) change = tree_[change].parent;
        const node_id user = tree_[change].parent;
        if (user == loop_) return true;
        const node_id body = tree_.body_of(loop_);
        return !has_jump_ && tree_[user].kind == node_kind::expression &&
               (user == body || tree_[user].parent == body);
    }

    /// Whether an expression has the same value before the loop as in each round, and is safe to evaluate
    /// there.
    bool is_fixed(node_id limit, bool may_read_inputs) const {
        bool is_safe = true;
        for_each_evaluated(tree_, limit, [&](node_id id) {
            const node& part = tree_[id];
            const auto changes_it = [&](node_id change) { return tree_[change].symbol == part.symbol; };
            if (part.kind == node_kind::variable)
                is_safe &= is_own(part.symbol) && std::none_of(changes_.begin(), changes_.end(), changes_it);
            if (part.kind == node_kind::call)
                is_safe &= summary_.source->builtin_of(id).role == memory_role::none;
            if (part.op == operation::divide || part.op == operation::remainder)
                is_safe &= tree_[tree_.child(id, 1)].value.has_value();
            if (tree_.pointer_of(id) != no_id || part.kind == node_kind::subscript)
                is_safe &= may_read_inputs && reads_input(id);
        });
        return is_safe;
    }

    /// Whether the node reads from a buffer that the kernel never writes.
    bool reads_input(node_id place) const {
        const auto access = std::ranges::find(summary_.accesses, place, &memory_access::node);
        if (access == summary_.accesses.end() || access->has_unknown_origin) return false;
        if (access->targets.empty() || tree_.type_of(place).is_volatile) return false;
        return std::ranges::all_of(access->targets.members(), [&](object_id target) {
            const memory_object& object = summary_.objects[target];
            return object.kind == object_kind::argument && object.space != address_space::local &&
                   !summary_.parameters[object.parameter].may_be_written;
        });
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    node_id loop_;
    std::vector<node_id> changes_;  ///< The variables in the loop that are not just read.
    bool has_jump_ = false;
    bool has_return_ = false;
    bool has_label_ = false;
};

}  // namespace clsafe::detail
