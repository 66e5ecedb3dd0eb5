// Plans how a group finds a barrier that only some of its work-items reach, without running that barrier.
//
// Before each decision that leads to or past a barrier, and that may differ between work-items, the group
// votes:
//
//     for (int i = get_global_id(0); i < n; i += step) {    // a vote on `i < n`
//         barrier(CLK_LOCAL_MEM_FENCE);
//
// The whole group reaches the first vote, and reaches the next if that one was unanimous. So the barrier
// inside a vote is safe. If the votes differ and one side is sure to reach a barrier, that is the fault, and
// all go on as if the condition were false. If it is not sure, the group is split: each work-item goes its
// own way, and within the vote's region every barrier is skipped, and is a fault only if a work-item does
// arrive at it.
//
// A `return`, `break` or `continue` may be deep inside a statement that has no barrier. It is put off to the
// end of that statement, where the group is together again, and is voted on there.
#pragma once

#include "../analysis/uniformity.hpp"
#include "shared_memory.hpp"

namespace clsafe::detail::inspection {

/// The nodes of the accesses to private memory, and to memory that the kernel may write.
inline id_set unsteady_reads(const shared_memory& memory) {
    const kernel_summary& summary = memory.summary;
    id_set nodes;
    for (access_id id = 0; id < summary.accesses.size(); ++id) {
        const memory_access& access = summary.accesses[id];
        for (const object_id target : memory.targets[id].members()) {
            if (memory.objects[target].is_written) nodes.add(access.node);
        }
        for (const object_id target : access.targets.members()) {
            if (summary.objects[target].space == address_space::private_memory) nodes.add(access.node);
        }
    }
    return nodes;
}

struct vote {
    function_id function = no_id;
    node_id statement = no_id;  ///< An `if` or a loop, or the statement at whose end escapes are voted on.
    node_kind escape = node_kind::empty;  ///< The kind of those escapes. `empty` for a vote on a condition.
    node_id decision = no_id;             ///< The condition, or the first of the escapes.
    /// The barrier that the work-items which vote `reaching_side` are sure to reach. None if there is none.
    node_id sure_barrier = no_id;
    bool reaching_side = true;
    /// The nodes `[first, last]` in which a split lasts. It is forgotten each time that `renewed_at` starts.
    node_id first = 0;
    node_id last = 0;
    node_id renewed_at = no_id;

    bool may_split_at(node_id id) const { return sure_barrier == no_id && id >= first && id <= last; }
};

/// A barrier, or any other built-in function that a whole group must reach.
inline bool is_collective(const parsed_source& source, node_id id) {
    return (builtin_features(source, id) & uses::barrier) != 0 &&
           !called_name(source, id).starts_with("sub_group");
}

class barrier_plan {
public:
    std::vector<vote> votes;
    std::unordered_map<std::uint32_t, std::uint32_t>
        put_off;                ///< The vote of each escape that waits for one.
    id_set called_while_split;  ///< Functions.
    id_set varying_copies;      ///< Asynchronous copies whose arguments may differ between work-items.
    const char* uninspected_because = nullptr;

    explicit barrier_plan(const shared_memory& memory)
        : summary_{memory.summary}, tree_{memory.summary.tree()} {
        if (!summary_.has(uses::barrier)) return;
        const uniformity values{memory.summary, unsteady_reads(memory)};
        for (const function_id owner : summary_.functions) {
            const node_id body = tree_.functions[owner].body;
            for_each_evaluated(tree_, body, [&](node_id id) { note_waiting(id); });
            if (waits(body)) plan_function(owner, values);
        }
        if (uninspected_because != nullptr) {
            votes.clear();
            put_off.clear();
            varying_copies = {};
        }
        for (auto owner = summary_.functions.rbegin(); owner != summary_.functions.rend(); ++owner)
            follow_calls(*owner);
    }

    /// Whether a node holds a barrier, itself or in a function that it calls.
    bool waits(node_id id) const { return waiting_.contains(id); }

    bool is_waiting_call(node_id id) const {
        return is_source_call(tree_[id]) && waits(tree_.functions[tree_[id].symbol].body);
    }

private:
    void note_waiting(node_id id) {
        if (!waits(id) && !is_collective(*summary_.source, id) && !is_waiting_call(id)) return;
        waiting_.add(id);
        if (tree_[id].parent != no_id) waiting_.add(tree_[id].parent);
    }

    /// Backwards, because an escape needs a vote also if it only passes a later vote.
    void plan_function(function_id owner, const uniformity& values) {
        const node_id body = tree_.functions[owner].body;
        for (node_id id = body; id-- > tree_[body].first_descendant;) {
            const node& examined = tree_[id];
            if (!examined.is_evaluated) continue;
            if (examined.kind == node_kind::go_to)
                uninspected_because = "a function with barriers has a goto";
            if (is_escape(examined)) plan_escape(owner, id, values);
            if (is_collective(*summary_.source, id)) note_if_varying_copy(id, values);
            const node_id condition = waits(id) ? condition_over(tree_, id) : no_id;
            if (condition != no_id && values.varies(condition))
                plan_condition(owner, examined.parent, condition);
        }
    }

    void note_if_varying_copy(node_id call, const uniformity& values) {
        if (!called_name(*summary_.source, call).starts_with("async_")) return;
        const std::span<const node_id> arguments = tree_.children(call);
        for (std::size_t i = 0; i + 1 < arguments.size(); ++i) {
            if (values.varies(arguments[i])) varying_copies.add(call);
        }
    }

    void plan_condition(function_id owner, node_id statement, node_id condition) {
        if (tree_[statement].kind != node_kind::if_else && !tree_.is_loop(statement)) {
            uninspected_because =
                "a barrier depends on a switch, ?:, && or || that may differ between work-items";
            return;
        }
        if (vote_at(statement, node_kind::empty) != no_id) return;
        vote& added = votes.emplace_back(vote{owner, statement, node_kind::empty, condition});
        added.first = tree_.is_loop(statement) ? tree_[statement].first_descendant : condition + 1;
        added.last = tree_.is_loop(statement) ? statement : statement - 1;
        added.renewed_at = statement;
        added.sure_barrier =
            sure_barrier(tree_.is_loop(statement) ? tree_.body_of(statement) : tree_.child(statement, 1));
        if (added.sure_barrier != no_id || tree_.is_loop(statement) || tree_[statement].child_count < 3)
            return;
        added.sure_barrier = sure_barrier(tree_.child(statement, 2));
        added.reaching_side = false;
    }

    void plan_escape(function_id owner, node_id escape, const uniformity& values) {
        if (!waits(target_of_escape(tree_, escape)) || waits(escape) || put_off.contains(escape)) return;
        node_id statement = escape;
        while (!waits(tree_[statement].parent)) statement = tree_[statement].parent;
        if (!values.is_divided(escape, statement) || !is_anything_passed(vote_on(owner, statement, escape)))
            return;

        // No other escape may pass the vote either.
        const std::size_t earlier_votes = votes.size();
        const node_kind kind = tree_[statement].kind;
        for (const node_id other : escapes_from(statement)) {
            if (tree_[other].child_count != 0 || kind < node_kind::empty || kind == node_kind::declaration ||
                kind == node_kind::declarator)
                uninspected_because =
                    "some work-items may return a value, or leave an expression, before a barrier";
            if (vote_at(statement, tree_[other].kind) == no_id)
                votes.push_back(vote_on(owner, statement, other));
            put_off[other] = vote_at(statement, tree_[other].kind);
        }
        if (votes.size() == earlier_votes + 1)
            votes.back().sure_barrier = sure_barrier_after(statement, target_of_escape(tree_, escape));
    }

    /// The region is all that the work-items which stay may run before they meet the others again.
    vote vote_on(function_id owner, node_id statement, node_id escape) const {
        vote planned{owner, statement, tree_[escape].kind, escape, no_id, false};
        const node_id target = target_of_escape(tree_, escape);
        planned.first = statement + 1;
        planned.last = planned.escape == node_kind::continue_loop ? tree_.body_of(target) : target;
        if (planned.escape != node_kind::return_from) planned.renewed_at = planned.last;
        for (node_id around = tree_[statement].parent; around <= planned.last;
             around = tree_[around].parent) {
            if (tree_.is_loop(around)) planned.first = tree_[around].first_descendant;
        }
        return planned;
    }

    bool is_anything_passed(const vote& planned) const {
        for (node_id id = planned.first; id <= planned.last; ++id) {
            if (tree_[id].kind == node_kind::call && waits(id)) return true;
        }
        return std::ranges::any_of(votes, [&](const vote& other) {
            return other.statement > planned.statement && other.statement <= planned.last;
        });
    }

    std::uint32_t vote_at(node_id statement, node_kind escape) const {
        for (std::uint32_t id = 0; id < votes.size(); ++id) {
            if (votes[id].statement == statement && votes[id].escape == escape) return id;
        }
        return no_id;
    }

    std::vector<node_id> escapes_from(node_id statement) const {
        std::vector<node_id> found;
        for_each_evaluated(tree_, statement, [&](node_id id) {
            if (!is_escape(tree_[id])) return;
            if (tree_[id].kind == node_kind::return_from ||
                !tree_.is_within(target_of_escape(tree_, id), statement))
                found.push_back(id);
        });
        return found;
    }

    bool may_leave(node_id statement) const { return !escapes_from(statement).empty(); }

    /// A barrier that every work-item which starts a statement reaches. None if there may be none.
    node_id sure_barrier(node_id id) const {
        if (!waits(id)) return no_id;
        const node& examined = tree_[id];
        if (examined.kind == node_kind::block) return first_sure_barrier(tree_.children(id));
        if (tree_.is_loop(id)) {
            const bool is_entered = examined.kind == node_kind::do_loop || is_endless(id);
            return is_entered ? sure_barrier(tree_.body_of(id)) : no_id;
        }
        if (is_collective(*summary_.source, id)) return id;
        if (is_waiting_call(id)) return sure_barrier(tree_.functions[examined.symbol].body);
        const bool is_plain =
            examined.kind == node_kind::expression || examined.kind == node_kind::assignment ||
            examined.kind == node_kind::declaration || examined.kind == node_kind::declarator;
        return is_plain ? first_sure_barrier(tree_.children(id)) : no_id;
    }

    node_id first_sure_barrier(std::span<const node_id> statements) const {
        for (const node_id statement : statements) {
            const node_id found = sure_barrier(statement);
            if (found != no_id || may_leave(statement)) return found;
        }
        return no_id;
    }

    bool is_endless(node_id loop) const {
        const node& condition = tree_[tree_.condition_of(loop)];
        return condition.kind == node_kind::empty || condition.value.value_or(0) != 0;
    }

    /// One that a work-item reaches inside `target`, if it goes on after the statement.
    node_id sure_barrier_after(node_id statement, node_id target) const {
        for (; statement != target; statement = tree_[statement].parent) {
            const node_id around = tree_[statement].parent;
            if (tree_[around].kind == node_kind::if_else) continue;
            if (tree_[around].kind != node_kind::block) return no_id;
            const std::span<const node_id> all = tree_.children(around);
            const std::span<const node_id> rest{std::find(all.begin(), all.end(), statement) + 1, all.end()};
            const node_id found = first_sure_barrier(rest);
            if (found != no_id || std::ranges::any_of(rest, [&](node_id next) { return may_leave(next); }))
                return found;
        }
        return no_id;
    }

    /// Callers come first.
    void follow_calls(function_id owner) {
        for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) {
            if (!is_waiting_call(id)) return;
            const auto splits_here = [&](const vote& planned) { return planned.may_split_at(id); };
            if (called_while_split.contains(owner) || std::ranges::any_of(votes, splits_here))
                called_while_split.add(tree_[id].symbol);
        });
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    id_set waiting_;
};

}  // namespace clsafe::detail::inspection
