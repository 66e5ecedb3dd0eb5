// Counts the rounds of a short loop whose start, limit and step are all constants, by running its counter.
//
//     for (int width = 128; width > 0; width /= 2)     // 8 rounds
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

class constant_rounds {
public:
    /// Empty for a loop of any other form, and for one with many rounds. A jump may end the loop sooner.
    static std::optional<std::uint64_t> of(const syntax_tree& tree, const kernel_loop& loop) {
        if (!loop.is_counted || tree[loop.node].kind != node_kind::for_loop) return {};
        return constant_rounds{tree}.count(loop.node);
    }

private:
    static constexpr std::uint64_t most_rounds = 256;

    explicit constant_rounds(const syntax_tree& tree) : tree_{tree} {}

    std::optional<std::uint64_t> count(node_id loop) const {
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
        for (std::uint64_t rounds = 0; rounds <= most_rounds; ++rounds) {
            const std::optional<std::uint64_t> goes_on = apply(test, value, limit);
            if (!goes_on) break;
            if (*goes_on == 0) return rounds;
            value = converted(tree_.types, apply(step, value, stride), tree_.variables[counter].type);
        }
        return {};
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

    std::optional<std::uint64_t> apply(node_id id, std::optional<std::uint64_t> left,
                                       std::optional<std::uint64_t> right) const {
        const type_id in = tree_[id].computation;
        left = converted(tree_.types, left, in);
        right = converted(tree_.types, right, in);
        return left && right ? compute(tree_[id].op, tree_.types[in].number.element, *left, *right)
                             : std::nullopt;
    }

    const syntax_tree& tree_;
};

}  // namespace clsafe::detail
