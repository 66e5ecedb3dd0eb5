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
// To NVIDIA's compiler a quotient is a product too, and so is the result of a few built-in functions.
//
// The search follows products through variables, memory and calls. Of the order of statements it knows only
// that in the kernel's own body a later one cannot reach an earlier one, unless a loop is around both.
#pragma once

#include <cstdlib>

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
    /// For each variable or object, the first node of the kernel's body at which it may hold a product.
    using holders = std::unordered_map<std::uint32_t, node_id>;

    explicit loose_products(const kernel_summary& summary) : summary_{summary}, tree_{summary.tree()} {
        for (access_id id = 0; id < summary.accesses.size(); ++id)
            access_at_.emplace(summary.accesses[id].node, id);
        for (const kernel_loop& loop : summary.loops) jumps_back_ |= !tree_.is_loop(loop.node);
    }

    void follow(function_id owner) {
        knows_order_ = owner == summary_.entry && !jumps_back_;
        for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) {
            const node& examined = tree_[id];
            const std::span<const node_id> operands = tree_.children(id);
            if (ends_in_product(id) || passes_product_on(id)) add_to(nodes_, id);
            const bool has_product =
                std::ranges::any_of(operands, [&](node_id each) { return nodes_.contains(each); });
            if (is_sum(id)) found_ |= has_product && !is_always_fused_alike(id);
            if (examined.kind == node_kind::assignment && nodes_.contains(id)) store(operands[0], id);
            if (!has_product) return;
            if (examined.kind == node_kind::declarator) store_in_variable(examined.symbol, reached_from(id));
            if (examined.kind == node_kind::return_from) add_to(functions_, owner);
            if (examined.kind == node_kind::call) pass_to_call(id);
        });
    }

    bool is_arithmetic(node_id id, operation op) const {
        const node_kind kind = tree_[id].kind;
        if ((kind != node_kind::binary && kind != node_kind::assignment) || tree_[id].op != op) return false;
        return may_be_floating(tree_.types, tree_[id].type);
    }
    bool is_sum(node_id id) const {
        return is_arithmetic(id, operation::add) || is_arithmetic(id, operation::subtract);
    }

    /// Empty unless the node calls a built-in function.
    std::string_view builtin_name(node_id id) const {
        const bool is_builtin = tree_[id].kind == node_kind::call && tree_[id].symbol == no_id;
        return is_builtin ? (*summary_.source)[tree_[id].name].text : "";
    }

    /// The front end fuses only a product that is written as one. This one is left to the back end.
    bool ends_in_hidden_product(node_id id) const {
        const std::string_view name = builtin_name(id);
        return is_arithmetic(id, operation::divide) || one_of(name, "dot exp exp10") ||
               name.starts_with("native_") || name.starts_with("half_");
    }

    bool ends_in_product(node_id id) const {
        return is_arithmetic(id, operation::multiply) || ends_in_hidden_product(id);
    }

    /// A product that the front end fuses leaves no room for another, unless a factor is 1 and it goes away.
    /// Any other is fused if it stays beside the sum, and so if no compiler can move it out of a loop.
    bool is_always_fused_alike(node_id sum) const {
        bool is_loose = false;
        for (const node_id operand : tree_.children(sum)) {
            if (is_fused_as_written(operand, sum)) {
                if (!may_be_one(tree_.child(operand, 0)) && !may_be_one(tree_.child(operand, 1))) return true;
            } else if (nodes_.contains(operand)) {
                const bool stays_beside = ends_in_product(operand) && changes_in_its_loop(operand);
                is_loose |= !stays_beside;
            }
        }
        return !is_loose;
    }

    /// It is not if it must be converted first.
    bool is_fused_as_written(node_id operand, node_id sum) const {
        return tree_[operand].kind == node_kind::binary && is_arithmetic(operand, operation::multiply) &&
               tree_.type_of(operand).number == tree_.types[tree_[sum].computation].number;
    }

    /// Whether a compiler may know the factor to be 1 or -1.
    bool may_be_one(node_id factor, int depth = 0) const {
        if (tree_[factor].kind == node_kind::constant && !tree_[factor].value)
            return std::strtod(summary_.source->spelling(tree_[factor].tokens).c_str(), nullptr) == 1;
        constexpr int most_depth = 4;
        for (node_id id = tree_[factor].first_descendant; id <= factor && depth < most_depth; ++id) {
            if (builtin_name(id).starts_with("get_")) return false;
            if (tree_[id].kind != node_kind::variable) continue;
            const variable& named = tree_.variables[tree_[id].symbol];
            if (named.is_assigned || named.initialiser == no_id || !may_be_one(named.initialiser, depth + 1))
                return false;
        }
        return true;
    }

    /// Also true if no loop is around the node. A helper may be called in one.
    bool changes_in_its_loop(node_id value) const {
        node_id loop = value;
        while (loop != no_id && !tree_.is_loop(loop)) loop = tree_[loop].parent;
        if (loop == no_id) return knows_order_ || summary_.loops.empty();
        id_set changed;
        for (node_id id = tree_[loop].first_descendant; id < loop; ++id) {
            const bool is_variable = tree_[id].kind == node_kind::variable;
            if (is_variable && tree_.use_of(id) == place_use::update) changed.add(tree_[id].symbol);
            if (tree_[id].kind == node_kind::declarator && names_any(tree_, id, changed))
                changed.add(tree_[id].symbol);
        }
        return names_any(tree_, value, changed);
    }

    bool holds_product(const holders& known, std::uint32_t holder, node_id at) const {
        const auto found = known.find(holder);
        return found != known.end() && (!knows_order_ || found->second <= at);
    }

    /// Whether a node's value may be a product that was made elsewhere.
    bool passes_product_on(node_id id) const {
        const node& examined = tree_[id];
        if (examined.kind >= node_kind::empty || !may_be_floating(tree_.types, examined.type)) return false;
        if (const auto access = access_at_.find(id); access != access_at_.end()) {
            for (const object_id target : summary_.accesses[access->second].targets.members())
                if (holds_product(objects_, target, id)) return true;
        }
        if (examined.kind == node_kind::variable)
            return holds_product(variables_, examined.symbol, id) ||
                   holds_product(objects_, summary_.object_of_variable(examined.symbol), id);
        if (examined.kind == node_kind::call && !builtin_name(id).starts_with("convert_"))
            return is_source_call(examined) && functions_.contains(examined.symbol);
        if (examined.kind == node_kind::assignment)
            return examined.op == operation::none && nodes_.contains(tree_.child(id, 1));
        if (examined.kind == node_kind::binary) return false;
        return std::ranges::any_of(tree_.children(id),
                                   [&](node_id operand) { return nodes_.contains(operand); });
    }

    /// The first node that may run after this one. Operands have no fixed order, so that is at least the
    /// start of its statement.
    node_id reached_from(node_id id) const {
        if (!knows_order_) return 0;
        node_id first = id;
        for (; id != no_id; id = tree_[id].parent)
            if (tree_.is_loop(id) || tree_[id].kind < node_kind::empty) first = tree_[id].first_descendant;
        return first;
    }

    void add_holder(holders& known, std::uint32_t holder, node_id from) {
        const auto [entry, is_new] = known.emplace(holder, from);
        grew_ |= is_new || from < entry->second;
        entry->second = std::min(entry->second, from);
    }

    void store_in_variable(variable_id id, node_id from) {
        add_holder(variables_, id, from);
        if (summary_.object_of_variable(id) != no_id)
            add_holder(objects_, summary_.object_of_variable(id), from);
    }

    void store(node_id place, node_id writer) {
        const node_id from = reached_from(writer);
        const node& whole = tree_[tree_.outermost_whole(place)];
        if (whole.kind == node_kind::variable) store_in_variable(whole.symbol, from);
        const auto access = access_at_.find(place);
        if (access == access_at_.end()) return;
        for (const object_id target : summary_.accesses[access->second].targets.members())
            add_holder(objects_, target, from);
    }

    void pass_to_call(node_id call) {
        if (!is_source_call(tree_[call])) return store(call, call);
        const std::vector<variable_id>& parameters = tree_.functions[tree_[call].symbol].parameters;
        for (std::size_t i = 0; i < parameters.size() && i < tree_[call].child_count; ++i)
            if (nodes_.contains(tree_.child(call, i))) store_in_variable(parameters[i], 0);
    }

    void add_to(id_set& set, std::uint32_t id) {
        grew_ |= !set.contains(id);
        set.add(id);
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    std::unordered_map<node_id, access_id> access_at_;
    // What may hold a product, or return one.
    id_set nodes_, functions_;
    holders variables_, objects_;
    bool jumps_back_ = false;
    bool knows_order_ = false;  ///< Of the function that is being followed.
    bool grew_ = false;
    bool found_ = false;
};

}  // namespace clsafe::detail
