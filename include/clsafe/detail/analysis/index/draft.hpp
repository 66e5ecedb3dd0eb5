// An index model while it is being made, and the paths of execution that the walk over the kernel follows.
//
// A `path` is the state at one point of a function: its guard, and the value of each tracked variable. A
// branch copies the path, and where paths meet, a variable that differs becomes a `choice`:
//
//     if (x < 0) x = 0;        x is now choice(x < 0, 0, !(x < 0), x)
#pragma once

#include <utility>

#include "values.hpp"

namespace clsafe::detail::symbolic {

struct tracked_value {
    value lanes = no_value;
    scalar lane_type = whole_number;
};

struct path {
    bool is_reachable = false;
    guard_id guard = root_guard;
    std::vector<tracked_value> variables;
};

class draft {
public:
    const kernel_summary& summary;
    const syntax_tree& tree;
    index_model model;
    term_table terms;
    value_maker values;
    /// The nodes, variables and guards that have been visited. It limits the time that a huge kernel takes.
    std::size_t steps = 0;

    explicit draft(const kernel_summary& kernel)
        : summary{kernel}, tree{kernel.tree()}, values{tree.types, terms} {
        model.summary = &kernel;
        for (const kernel_loop& loop : kernel.loops) {
            summary_loops_.emplace_back(loop.node, static_cast<std::uint32_t>(summary_loops_.size()));
        }
        std::sort(summary_loops_.begin(), summary_loops_.end());
    }
    draft(const draft&) = delete;
    draft& operator=(const draft&) = delete;

    /// If not, the walk stops and the model is incomplete.
    bool has_steps_left() const { return steps < most_steps && !terms.is_full(); }

    /// The index in the summary of the loop at a node. None if it is not listed.
    std::uint32_t summary_loop_at(node_id id) const {
        const auto found =
            std::lower_bound(summary_loops_.begin(), summary_loops_.end(), std::pair{id, std::uint32_t{0}});
        return found != summary_loops_.end() && found->first == id ? found->second : no_id;
    }

    term_id input_term(const input& wanted) {
        std::vector<input>& inputs = model.inputs;
        const auto index =
            static_cast<std::size_t>(std::find(inputs.begin(), inputs.end(), wanted) - inputs.begin());
        steps += index / 16;
        if (index == inputs.size()) inputs.push_back(wanted);
        return terms.input(index, wanted.type);
    }

    /// A value whose bytes the host passes at an offset in a parameter.
    value member_inputs(type_id type, std::uint32_t parameter, std::uint32_t offset) {
        value made = values.undefined(type);
        const scalar element = values.lane_type(type);
        for (std::uint32_t lane = 0; lane < values.integer_lanes(type); ++lane) {
            const std::uint32_t place = offset + lane * static_cast<std::uint32_t>(size_of(element));
            made[lane] = input_term({input_kind::member, element, parameter, place});
        }
        return made;
    }

    /// Adds to the work of the innermost loop.
    void add_weight(double weight) {
        double& total = terms.current_loop == no_id ? model.weight : model.loops[terms.current_loop].weight;
        total += weight;
    }

    guard_id guard_under(guard_id parent, term_id condition) {
        model.guards.push_back({parent, condition, model.guards[parent].depth + 1});
        return static_cast<guard_id>(model.guards.size() - 1);
    }

    /// Narrows a path to the executions in which a condition holds.
    void restrict_to(path& narrowed, term_id condition) {
        if (const auto known = terms.constant_value(condition)) {
            narrowed.is_reachable &= *known != 0;
        } else if (narrowed.is_reachable) {
            narrowed.guard = guard_under(narrowed.guard, condition);
        }
    }

    /// A copy of a path for the executions in which a condition holds.
    path branch(const path& from, term_id condition) {
        steps += from.variables.size() / 4;
        path taken = from;
        restrict_to(taken, condition);
        return taken;
    }

    /// Narrows `current` to a condition, and returns the path on which it does not hold.
    path split(path& current, term_id condition) {
        path other = branch(current, terms.negation(condition));
        restrict_to(current, condition);
        return other;
    }

    /// Joins `other` into `joined`.
    void merge(path& joined, path other) {
        if (!other.is_reachable) return;
        if (!joined.is_reachable) {
            joined = std::move(other);
            return;
        }
        const guard_id common = common_ancestor(joined.guard, other.guard);
        const term_id if_joined = conditions_between(common, joined.guard);
        const term_id if_other = conditions_between(common, other.guard);
        for (std::size_t slot = 0; slot < joined.variables.size(); ++slot) {
            tracked_value& variable = joined.variables[slot];
            const value& others = other.variables[slot].lanes;
            for (std::size_t lane = 0; lane < others.size(); ++lane) {
                term_id& own = variable.lanes[lane];
                if (own != others[lane])
                    own = terms.choice(variable.lane_type, if_joined, own, if_other, others[lane]);
            }
        }
        joined.guard = common;
        if (!terms.are_opposite(if_joined, if_other)) restrict_to(joined, terms.either(if_joined, if_other));
    }

private:
    static constexpr std::size_t most_steps = 1 << 22;

    guard_id common_ancestor(guard_id first, guard_id second) {
        // A guard has a higher id than its parent.
        while (first != second) {
            guard_id& later = first > second ? first : second;
            later = model.guards[later].parent;
            ++steps;
        }
        return first;
    }

    /// All the conditions below `ancestor` as one. Those past the first few are replaced by an unknown one.
    term_id conditions_between(guard_id ancestor, guard_id descendant) {
        constexpr int most_conditions = 12;
        term_id all = terms.constant(1);
        for (int count = 0; descendant != ancestor; ++count) {
            if (count == most_conditions) return terms.both(terms.unknown_condition(), all);
            all = terms.both(model.guards[descendant].condition, all);
            descendant = model.guards[descendant].parent;
        }
        return all;
    }

    std::vector<std::pair<node_id, std::uint32_t>> summary_loops_;  ///< Sorted.
};

}  // namespace clsafe::detail::symbolic
