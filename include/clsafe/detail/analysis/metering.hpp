// Decides which loops of a resumable variant spend fuel, and how much for each round.
//
// Fuel is counted in nodes of the tree, which stand for operations. A short loop with a constant number of
// rounds, such as `for (int i = 0; i < 16; ++i)`, spends none itself, so that the compiler can still unroll
// it and keep its arrays in registers. Its rounds are added to the cost of the loop around it.
#pragma once

#include <unordered_map>

#include "constant_rounds.hpp"

namespace clsafe::detail {

class metering {
public:
    static constexpr std::uint64_t least_cost = 8;
    static constexpr std::uint64_t most_cost = 1 << 20;

    metering(const kernel_summary& summary, bool meters_every_loop) : tree_{summary.tree()} {
        for (const kernel_loop& loop : summary.loops) {
            const std::optional<std::uint64_t> rounds = constant_rounds::of(tree_, loop);
            if (rounds && !meters_every_loop) constant_rounds_[loop.node] = capped(*rounds);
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
    static constexpr std::uint64_t most_free_cost = 1 << 16;

    static std::uint32_t capped(std::uint64_t cost) {
        return static_cast<std::uint32_t>(std::min(cost, most_cost));
    }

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
            if (id == body) function_weights_[owner] = capped(weight);
            if (tree_[id].parent == no_id) return;
            weights[tree_[id].parent - first] += weight;
            if (may_pause(id)) pausing_.add(tree_[id].parent);
        });
    }

    std::uint64_t weigh_loop(node_id loop, std::uint64_t round) {
        if (constant_rounds_.contains(loop) && !may_pause(loop)) {
            const std::uint64_t whole = constant_rounds_[loop] * round;
            if (whole <= most_free_cost) return whole;
        }
        // Between a label and its `goto` there are about as many nodes as their ids differ.
        if (tree_[loop].kind == node_kind::go_to) round = loop - tree_[loop].symbol;
        costs_[loop] = capped(std::max(round, least_cost));
        pausing_.add(loop);
        return 1;
    }

    const syntax_tree& tree_;
    std::unordered_map<node_id, std::uint32_t> constant_rounds_;  ///< Of the loops that may spend no fuel.
    id_set pausing_;
    std::unordered_map<node_id, std::uint32_t> costs_;
    std::unordered_map<function_id, std::uint32_t> function_weights_;
};

}  // namespace clsafe::detail
