// Decides which loops of a resumable variant spend fuel, and how much for each round.
//
// Fuel is counted in nodes of the tree, which stand for operations. A short loop with a constant number of
// rounds, such as `for (int i = 0; i < 16; ++i)`, spends none itself, so that the compiler can still unroll
// it and keep its arrays in registers. Its rounds are added to the cost of the loop around it.
#pragma once

#include <unordered_map>

#include "reach.hpp"

namespace clsafe::detail {

class metering {
public:
    static constexpr std::uint64_t least_cost = 8;
    static constexpr std::uint64_t most_cost = 1 << 20;

    metering(const kernel_summary& summary, bool meters_every_loop)
        : tree_{summary.tree()}, meters_every_loop_{meters_every_loop} {
        for (const kernel_loop& loop : summary.loops) {
            if (loop.is_counted && tree_[loop.node].kind == node_kind::for_loop) counted_.add(loop.node);
        }
        for (const function_id id : summary.functions) weigh_function(id);
    }

    /// Whether the node is a loop or a backward `goto` that spends fuel.
    bool is_metered(node_id id) const { return costs_.contains(id); }
    std::uint64_t cost_of(node_id loop) const { return costs_.at(loop); }

    /// Whether a work-item may run out of fuel inside the node, or in a function that it calls.
    bool may_pause(node_id id) const { return pausing_.contains(id); }
    bool may_pause_in(function_id id) const { return may_pause(tree_.functions[id].body); }

private:
    static constexpr std::uint64_t most_free_rounds = 256;
    static constexpr std::uint64_t most_free_cost = 1 << 16;

    void weigh_function(function_id owner) {
        const node_id body = tree_.functions[owner].body;
        const node_id first = tree_[body].first_descendant;
        // The weight of a node is what it costs apart from the rounds of the metered loops in it.
        std::vector<std::uint64_t> weights(body - first + 1);
        for_each_evaluated(tree_, body, [&](node_id id) {
            std::uint64_t weight = std::min(weights[id - first] + 1, most_cost);
            if (is_source_call(tree_[id])) {
                weight += function_weights_[tree_[id].symbol];
                if (may_pause_in(tree_[id].symbol)) pausing_.add(id);
            }
            if (repeats(tree_, id)) weight = weigh_loop(id, weight);
            if (id == body) function_weights_[owner] = weight;
            if (tree_[id].parent == no_id) return;
            weights[tree_[id].parent - first] += weight;
            if (may_pause(id)) pausing_.add(tree_[id].parent);
        });
    }

    std::uint64_t weigh_loop(node_id loop, std::uint64_t round) {
        const bool may_be_free = counted_.contains(loop) && !may_pause(loop) && !meters_every_loop_;
        const std::optional<std::uint64_t> rounds = may_be_free ? constant_rounds(loop) : std::nullopt;
        if (rounds && *rounds * round <= most_free_cost) return *rounds * round;
        // Between a label and its `goto` there are about as many nodes as their ids differ.
        if (tree_[loop].kind == node_kind::go_to) round = loop - tree_[loop].symbol;
        costs_[loop] = std::clamp(round, least_cost, most_cost);
        pausing_.add(loop);
        return 1;
    }

    /// The value that the start of a `for` gives a variable.
    std::optional<std::uint64_t> starting_value(node_id loop, variable_id counter) const {
        std::optional<std::uint64_t> value;
        for_each_evaluated(tree_, tree_.child(loop, 0), [&](node_id id) {
            const node& setter = tree_[id];
            const bool declares =
                setter.kind == node_kind::declarator && setter.symbol == counter && setter.child_count == 1;
            const bool assigns = setter.kind == node_kind::assignment && setter.op == operation::none &&
                                 names(tree_.child(id, 0), counter);
            if (declares || assigns) value = tree_[tree_.children(id).back()].value;
        });
        return converted(tree_.types, value, tree_.variables[counter].type);
    }

    bool names(node_id id, variable_id counter) const {
        return tree_[id].kind == node_kind::variable && tree_[id].symbol == counter;
    }

    /// Runs a loop of the form `for (i = 0; i < 8; i += 2)`. Empty for any other, and for one with many
    /// rounds.
    std::optional<std::uint64_t> constant_rounds(node_id loop) const {
        const node_id test = tree_.condition_of(loop);
        if (tree_[test].kind != node_kind::binary || tree_[tree_.child(test, 0)].kind != node_kind::variable)
            return {};
        const variable_id counter = tree_[tree_.child(test, 0)].symbol;
        node_id step = no_id;
        for_each_evaluated(tree_, tree_.child(loop, 2), [&](node_id id) {
            const bool changes =
                tree_[id].kind == node_kind::increment || tree_[id].kind == node_kind::assignment;
            if (changes && names(tree_.child(id, 0), counter)) step = id;
        });
        if (step == no_id) return {};
        const std::optional<std::uint64_t> limit = tree_[tree_.child(test, 1)].value;
        const std::optional<std::uint64_t> stride =
            tree_[step].kind == node_kind::increment ? 1 : tree_[tree_.child(step, 1)].value;
        std::optional<std::uint64_t> value = starting_value(loop, counter);
        for (std::uint64_t rounds = 0; rounds <= most_free_rounds; ++rounds) {
            const std::optional<std::uint64_t> goes_on = apply(test, value, limit);
            if (!goes_on) break;
            if (*goes_on == 0) return rounds;
            value = converted(tree_.types, apply(step, value, stride), tree_.variables[counter].type);
        }
        return {};
    }

    std::optional<std::uint64_t> apply(node_id id, std::optional<std::uint64_t> left,
                                       std::optional<std::uint64_t> right) const {
        const type_id in = tree_[id].computation;
        left = converted(tree_.types, left, in);
        right = converted(tree_.types, right, in);
        return left && right ? compute(tree_[id].op, tree_.types[in].number.element, *left, *right)
                             : std::nullopt;
    }

    const syntax_tree& tree_;
    bool meters_every_loop_;
    id_set counted_;
    id_set pausing_;
    std::unordered_map<node_id, std::uint64_t> costs_;
    std::unordered_map<function_id, std::uint64_t> function_weights_;
};

}  // namespace clsafe::detail
