// Finds the integer parameters that can become constants without changing a bit of the results.
//
// Integer arithmetic gives the same at compile time as on the device, but floating-point arithmetic need not.
// A compiler works out `sqrt((float)n)` exactly where the device approximates, and it fuses a product with a
// sum once the branch between them is gone. So a parameter's value must reach no floating-point operation,
// and must not decide a branch. It may size loops and addresses, which is where the gain is. In
//
//     for (int k = 0; k < n; ++k) sum += x[k * stride];
//     out[0] = sum / n;
//
// both parameters can be fixed, but the last `n` must stay a variable. With `x[k] / k` in the loop, no `n`
// could be fixed, because unrolling would make `k` a constant.
//
// Each expression and variable of the kernel's own body gets the set of parameters that it depends on. The
// sets grow until nothing changes. The order of statements is ignored.
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

struct fixable_integers {
    id_set parameters;
    id_set kept_uses;  ///< The nodes that name one of them, and must still read the variable.
    /// No bit would change if the counters of the kernel's loops became constants too.
    bool can_unroll = false;
};

/// Whether a value of this type is, or may hold, a floating-point number.
inline bool may_be_floating(const type_table& types, type_id id) {
    const type& held = types[types.innermost(id)];
    if (held.kind == type_kind::number) return !is_integer(held.number.element);
    return held.kind == type_kind::record || held.kind == type_kind::unknown;
}

inline bool has_floating_point(const kernel_summary& summary, function_id owner) {
    const syntax_tree& tree = summary.tree();
    bool found = false;
    for_each_evaluated(tree, tree.functions[owner].body, [&](node_id id) {
        found |= tree[id].kind != node_kind::list && may_be_floating(tree.types, tree[id].type);
    });
    return found;
}

class integer_flow {
public:
    static fixable_integers find(const kernel_summary& summary) {
        integer_flow flow{summary};
        constexpr int most_passes = 64;
        for (int pass = 0; flow.propagate(); ++pass)
            if (pass == most_passes) return {};
        if (flow.helpers_have_floats_ || has_floating_point(summary, summary.entry)) flow.find_hazards();
        return flow.result();
    }

private:
    /// A bit for each of the first 62 parameters, one for what unrolling may make known, and one for anything
    /// that no compiler can know.
    using sources = std::uint64_t;
    static constexpr std::size_t most_parameters = 62;
    static constexpr sources unrolling = sources{1} << most_parameters;
    static constexpr sources run_time = unrolling << 1;

    explicit integer_flow(const kernel_summary& summary)
        : summary_{summary},
          tree_{summary.tree()},
          parameters_{tree_.functions[summary.entry].parameters},
          body_{tree_.functions[summary.entry].body},
          of_node_(body_ + 1),
          of_variable_(tree_.variables.size()) {
        for (std::size_t place = 0; place < parameters_.size(); ++place) {
            const variable& declared = tree_.variables[parameters_[place]];
            const bool is_candidate = place < most_parameters &&
                                      tree_.types.is_scalar_integer(declared.type) && !declared.is_assigned &&
                                      !declared.is_address_taken;
            of_variable_[parameters_[place]] = is_candidate ? sources{1} << place : run_time;
            if (is_candidate) fixable_ |= sources{1} << place;
        }
        for (const function_id owner : summary.functions)
            helpers_have_floats_ |= owner != summary.entry && has_floating_point(summary, owner);
    }

    /// Whether a pointer leads to memory whose contents the compiler cannot know.
    bool is_opaque_pointer(node_id pointer) const {
        const address_space space = tree_.types[tree_.type_of(pointer).target].space;
        if (space == address_space::global || space == address_space::local) return true;
        return tree_[pointer].kind == node_kind::variable && is_parameter(tree_[pointer].symbol);
    }

    bool is_parameter(variable_id id) const { return tree_.variables[id].stored == storage::parameter; }

    /// Whether a node names or reads such memory. Its value then does not depend on its address.
    bool is_opaque(node_id id) const {
        if (tree_[id].kind == node_kind::call && tree_[id].symbol == no_id) {
            const memory_role role = summary_.source->builtin_of(id).role;
            const bool has_pointer = tree_[id].child_count == 2 && role == memory_role::load;
            return has_pointer && is_opaque_pointer(tree_.child(id, 1));
        }
        const node_id pointer = tree_.pointer_of(tree_.outermost_whole(id));
        if (pointer != no_id) return is_opaque_pointer(pointer);
        return tree_[id].kind == node_kind::subscript && tree_.type_of(id).space == address_space::local;
    }

    /// The variable that a node declares, or assigns to in whole or in part. None for any other node.
    variable_id assigned_by(node_id id) const {
        if (tree_[id].kind == node_kind::declarator) return tree_[id].symbol;
        if (tree_[id].kind != node_kind::assignment && tree_[id].kind != node_kind::increment) return no_id;
        const node& whole = tree_[tree_.outermost_whole(tree_.child(id, 0))];
        return whole.kind == node_kind::variable ? whole.symbol : no_id;
    }

    /// The parameters in the conditions of the loops around a node, and `unrolling` if there is a loop.
    sources loops_around(node_id id) const {
        sources found = 0;
        for (; id != body_ && id != no_id; id = tree_[id].parent)
            if (tree_.is_loop(id)) found |= of_node_[tree_.condition_of(id)] | unrolling;
        return found & ~run_time;
    }

    sources own_sources(node_id id) const {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::variable) return of_variable_[examined.symbol];
        const bool is_builtin = examined.kind == node_kind::call && examined.symbol == no_id;
        if (is_builtin && (summary_.source->builtin_of(id).features & (uses::position | uses::group)) != 0)
            return run_time;
        sources found = 0;
        for (const node_id child : tree_.children(id)) found |= of_node_[child];
        if (is_opaque(id) && tree_.use_of(id) != place_use::address) return run_time;
        return found;
    }

    /// Returns whether a variable's set grew.
    bool propagate() {
        bool grew = false;
        for_each_evaluated(tree_, body_, [&](node_id id) {
            of_node_[id] = own_sources(id);
            const variable_id assigned = assigned_by(id);
            if (assigned == no_id) return;
            // Unrolling a loop makes its counters known.
            const bool counts =
                tree_[id].kind != node_kind::declarator && !may_be_floating(tree_.types, tree_[id].type);
            const sources added = of_node_[id] | (counts ? loops_around(id) : 0);
            grew |= (added & ~of_variable_[assigned]) != 0;
            of_variable_[assigned] |= added;
        });
        return grew;
    }

    /// Whether a node may turn its integer operands into floating-point numbers, or hand them to code that
    /// does.
    bool may_convert(node_id id) const {
        const node& user = tree_[id];
        if (user.kind == node_kind::declarator)
            return may_be_floating(tree_.types, tree_.variables[user.symbol].type);
        if (user.kind == node_kind::assembly) return true;
        if (user.kind >= node_kind::empty || is_opaque(id)) return false;
        if (is_source_call(user) && helpers_have_floats_) return true;
        if (user.kind == node_kind::assignment && assigned_by(id) == no_id && !is_opaque(tree_.child(id, 0)))
            return true;
        return may_be_floating(tree_.types, user.type);
    }

    void find_hazards() {
        for_each_evaluated(tree_, body_, [&](node_id id) {
            const node& user = tree_[id];
            for (const node_id operand : tree_.children(id)) {
                if (!may_be_floating(tree_.types, tree_[operand].type) && may_convert(id)) hide(operand);
            }
            const bool is_branch = user.kind == node_kind::if_else || user.kind == node_kind::switch_on ||
                                   user.kind == node_kind::conditional;
            if (is_branch && (of_node_[tree_.child(id, 0)] & run_time) == 0) hide(tree_.child(id, 0));
            // Unrolling would also work out a number that changes in each round, such as `weight *= 0.9f`.
            const bool is_known_number = user.kind != node_kind::declarator && assigned_by(id) != no_id &&
                                         may_be_floating(tree_.types, user.type) &&
                                         (value_sources(id) & run_time) == 0;
            if (is_known_number) fixable_ &= ~loops_around(id);
        });
    }

    /// The sources of what an assignment adds to its variable.
    sources value_sources(node_id assignment) const { return of_node_[tree_.children(assignment).back()]; }

    /// Keeps an expression's value from the compiler.
    void hide(node_id id) {
        for (node_id inner = id + 1; inner-- > tree_[id].first_descendant;) {
            if (tree_[inner].is_evaluated && is_opaque(inner)) {
                inner = tree_[inner].first_descendant;
                continue;
            }
            if (tree_[inner].kind != node_kind::variable) continue;
            if (is_parameter(tree_[inner].symbol) && !tree_.variables[tree_[inner].symbol].is_assigned) {
                kept_uses_.add(inner);
            } else {
                fixable_ &= ~of_variable_[tree_[inner].symbol];
            }
        }
    }

    fixable_integers result() {
        fixable_integers found{{}, std::move(kept_uses_), (fixable_ & unrolling) != 0};
        for_each_evaluated(tree_, body_, [&](node_id id) {
            const bool is_use = tree_[id].kind == node_kind::variable && is_parameter(tree_[id].symbol) &&
                                !tree_.variables[tree_[id].symbol].is_assigned;
            if (!is_use || found.kept_uses.contains(id)) return;
            const sources own = of_variable_[tree_[id].symbol] & fixable_;
            if (own != 0) found.parameters.add(static_cast<std::size_t>(std::countr_zero(own)));
        });
        return found;
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    const std::vector<variable_id>& parameters_;
    node_id body_;
    std::vector<sources> of_node_;
    std::vector<sources> of_variable_;
    sources fixable_ = unrolling;
    id_set kept_uses_;
    bool helpers_have_floats_ = false;
};

}  // namespace clsafe::detail
