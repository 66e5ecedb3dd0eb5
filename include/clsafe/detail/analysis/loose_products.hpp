// Finds whether a compiler could fuse a product with a sum that is written in another expression.
//
// A product and a sum in one expression are fused, or not, whatever surrounds them. But in
//
//     float t = a * b;
//     for (int k = 0; k < n; ++k) t += x[k];
//
// a GPU's compiler fuses the first addition once it has unrolled the loop, and that changes the rounding. The
// same can happen through memory once `restrict` lets it forward a store. Such a kernel is not specialised.
//
// The search follows products through variables, memory and calls, and ignores the order of statements.
#pragma once

#include "fixable_integers.hpp"

namespace clsafe::detail {

class loose_products {
public:
    static bool may_be_fused(const kernel_summary& summary) {
        loose_products search{summary};
        constexpr int most_passes = 64;
        for (int pass = 0; pass < most_passes; ++pass) {
            search.grew_ = false;
            for (const function_id owner : summary.functions) search.follow(owner);
            if (search.found_ || !search.grew_) return search.found_;
        }
        return true;
    }

private:
    explicit loose_products(const kernel_summary& summary) : summary_{summary}, tree_{summary.tree()} {
        for (access_id id = 0; id < summary.accesses.size(); ++id)
            access_at_.emplace(summary.accesses[id].node, id);
    }

    void follow(function_id owner) {
        for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) {
            const node& examined = tree_[id];
            const std::span<const node_id> operands = tree_.children(id);
            if (is_product(id) || passes_product_on(id)) add_to(nodes_, id);
            const bool has_product =
                std::ranges::any_of(operands, [&](node_id each) { return nodes_.contains(each); });
            if (is_sum(id)) found_ |= has_product && !has_own_product(id);
            if (examined.kind == node_kind::assignment && nodes_.contains(id)) store(operands[0]);
            if (!has_product) return;
            if (examined.kind == node_kind::declarator) store_in_variable(examined.symbol);
            if (examined.kind == node_kind::return_from) add_to(functions_, owner);
            if (examined.kind == node_kind::call) pass_to_call(id);
        });
    }

    bool is_arithmetic(node_id id) const {
        const node_kind kind = tree_[id].kind;
        return (kind == node_kind::binary || kind == node_kind::assignment) &&
               may_be_floating(tree_.types, tree_[id].type);
    }
    bool is_product(node_id id) const { return is_arithmetic(id) && tree_[id].op == operation::multiply; }
    bool is_sum(node_id id) const {
        return is_arithmetic(id) && (tree_[id].op == operation::add || tree_[id].op == operation::subtract);
    }

    /// That one is fused by the front end, which leaves no room for another.
    bool has_own_product(node_id sum) const {
        return std::ranges::any_of(tree_.children(sum), [&](node_id operand) {
            return tree_[operand].kind == node_kind::binary && is_product(operand);
        });
    }

    /// Whether a node's value may be a product that was made elsewhere.
    bool passes_product_on(node_id id) const {
        const node& examined = tree_[id];
        if (examined.kind >= node_kind::empty || !may_be_floating(tree_.types, examined.type)) return false;
        if (const auto access = access_at_.find(id); access != access_at_.end()) {
            for (const object_id target : summary_.accesses[access->second].targets.members())
                if (objects_.contains(target)) return true;
        }
        if (examined.kind == node_kind::variable)
            return variables_.contains(examined.symbol) ||
                   objects_.contains(summary_.object_of_variable(examined.symbol));
        if (examined.kind == node_kind::call)
            return is_source_call(examined) && functions_.contains(examined.symbol);
        if (examined.kind == node_kind::assignment)
            return examined.op == operation::none && nodes_.contains(tree_.child(id, 1));
        if (examined.kind == node_kind::binary) return false;
        return std::ranges::any_of(tree_.children(id),
                                   [&](node_id operand) { return nodes_.contains(operand); });
    }

    void store_in_variable(variable_id id) {
        add_to(variables_, id);
        if (summary_.object_of_variable(id) != no_id) add_to(objects_, summary_.object_of_variable(id));
    }

    void store(node_id place) {
        const node& whole = tree_[tree_.outermost_whole(place)];
        if (whole.kind == node_kind::variable) store_in_variable(whole.symbol);
        if (const auto access = access_at_.find(place); access != access_at_.end())
            grew_ |= objects_.add_all(summary_.accesses[access->second].targets);
    }

    void pass_to_call(node_id call) {
        if (!is_source_call(tree_[call])) return store(call);
        const std::vector<variable_id>& parameters = tree_.functions[tree_[call].symbol].parameters;
        for (std::size_t i = 0; i < parameters.size() && i < tree_[call].child_count; ++i)
            if (nodes_.contains(tree_.child(call, i))) store_in_variable(parameters[i]);
    }

    void add_to(id_set& set, std::uint32_t id) {
        grew_ |= !set.contains(id);
        set.add(id);
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    std::unordered_map<node_id, access_id> access_at_;
    // What may hold a product, or return one.
    id_set nodes_, variables_, objects_, functions_;
    bool grew_ = false;
    bool found_ = false;
};

}  // namespace clsafe::detail
