// Plans how values that nothing wrote are followed from where they are read to where they are used.
//
// To compute with such a value is no fault, because many correct kernels do and then drop the result:
//
//     float x;
//     if (i < n) x = in[i];
//     float y = 2 * x;            // y is unset wherever x is
//     if (i < n) out[i] = y;      // a use
//
// A source is an expression that may give an unset value. Following its parents through operators leads to
// its one consumer: a use, or a variable, a parameter, a result or `__local` memory, which is then a source
// in its turn. Where the operator may hide the value, as `&`, a shift and `select` do, the value is taken to
// be set from then on.
#pragma once

#include "shared_memory.hpp"

namespace clsafe::detail::inspection {

enum class consumer_kind : std::uint8_t {
    none,
    // Uses
    branch,
    address,
    output,  ///< It is stored in `__global` memory or an image.
    // What carries it on
    change,     ///< `node` declares or assigns a private variable, or stores in `__local` memory.
    parameter,  ///< `symbol` is the variable.
    result,     ///< `symbol` is the function.
};

struct consumer {
    consumer_kind kind = consumer_kind::none;
    node_id node = no_id;
    std::uint32_t symbol = no_id;

    bool is_use() const { return kind >= consumer_kind::branch && kind <= consumer_kind::output; }
};

/// Its result may be well defined although an operand is unset, as when a word is filled byte by byte.
constexpr bool may_hide_bits(operation op) {
    return op == operation::bit_and || op == operation::shift_left || op == operation::shift_right;
}

class unset_plan {
public:
    /// The most elements of one private array that are followed.
    static constexpr std::uint64_t most_elements = 256;

    id_set variables;   ///< The private ones that may be unset.
    id_set results;     ///< The functions that may return an unset value.
    id_set fed;         ///< The `change` nodes that an unset value may reach.
    id_set passed;      ///< Likewise the parameters.
    id_set unfollowed;  ///< The variables that are declared without a value and cannot be followed.
    bool has_uses = false;

    /// `unwritten` are the objects of which some part may not have been written.
    unset_plan(const shared_memory& memory, const id_set& unwritten)
        : summary_{memory.summary}, tree_{memory.summary.tree()} {
        for_each_node([&](function_id, node_id id) { note_if_unfollowable(id); });
        for_each_node([&](function_id, node_id id) { note_if_declared_unset(id); });
        id_set reads;
        for (access_id id = 0; id < summary_.accesses.size(); ++id) {
            for (const object_id target : memory.targets[id].members()) {
                if (summary_.accesses[id].reads && unwritten.contains(target))
                    reads.add(summary_.accesses[id].node);
            }
        }
        do {
            has_changed_ = false;
            for_each_node([&](function_id owner, node_id id) {
                if (reads.contains(id) || (is_source_call(tree_[id]) && results.contains(tree_[id].symbol)))
                    spread(owner, id);
                if (tree_[id].kind == node_kind::variable && variables.contains(tree_[id].symbol) &&
                    tree_.use_of(tree_.innermost_part(id)) != place_use::write)
                    spread(owner, tree_.innermost_part(id));
            });
        } while (has_changed_);
    }

    /// The variable of which a place is a part, if it may be unset. Otherwise none.
    variable_id variable_of(node_id place) const {
        const node& whole = tree_[tree_.outermost_whole(place)];
        return whole.kind == node_kind::variable && variables.contains(whole.symbol) ? whole.symbol : no_id;
    }

    /// An array is followed element by element, and a struct or a vector as one value.
    std::uint64_t elements_of(type_id id) const {
        return tree_.types.is_array(id) ? tree_.types[id].length * elements_of(tree_.types[id].target) : 1;
    }

    /// Whether a place is a whole variable or element, and not a member or a lane.
    bool is_whole_element(node_id place) const {
        while (tree_[place].kind == node_kind::subscript &&
               tree_.types.is_array(tree_[tree_.base_of(place)].type))
            place = tree_.base_of(place);
        return tree_[place].kind == node_kind::variable;
    }

    /// Where the value of an expression in the function `owner` ends up.
    consumer consumer_of(function_id owner, node_id value) const {
        while (passes_on(tree_[value].parent, value)) value = tree_[value].parent;
        const node_id id = tree_[value].parent;
        const node& user = tree_[id];
        if (tree_.is_loop(id))
            return {tree_.condition_of(id) == value ? consumer_kind::branch : consumer_kind::none, value};
        switch (user.kind) {
            case node_kind::if_else:
            case node_kind::switch_on:
                return {consumer_kind::branch, value};
            case node_kind::subscript:
            case node_kind::dereference:
            case node_kind::member:
            case node_kind::swizzle:
                return {consumer_kind::address, id};
            case node_kind::declarator:
                return {can_follow(user.symbol) ? consumer_kind::change : consumer_kind::none, id,
                        user.symbol};
            case node_kind::assignment:
                return tree_.child(id, 1) == value ? consumer_of_change(id) : consumer{};
            case node_kind::return_from:
                return {consumer_kind::result, id, owner};
            case node_kind::call:
                return user.symbol == no_id ? consumer_of_builtin(id, value) : consumer_of_call(id, value);
            default:
                return {};
        }
    }

    /// What an assignment or an increment does with the value that it stores.
    consumer consumer_of_change(node_id change) const {
        const node_id place = tree_.child(change, 0);
        if (may_hide_bits(tree_[change].op)) return {};
        const node& whole = tree_[tree_.outermost_whole(place)];
        if (whole.kind == node_kind::variable && can_follow(whole.symbol))
            return {is_whole_element(place) ? consumer_kind::change : consumer_kind::none, change,
                    whole.symbol};
        return consumer_of_store(change, tree_.types[whole.type].space);
    }

private:
    template <class Visitor>
    void for_each_node(Visitor visit) const {
        for (const function_id owner : summary_.functions) {
            for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) { visit(owner, id); });
        }
    }

    bool is_private(variable_id id) const {
        const variable& declared = tree_.variables[id];
        const type_kind kind = tree_.types[tree_.types.innermost(declared.type)].kind;
        return declared.stored != storage::lasting &&
               tree_.types[declared.type].space <= address_space::private_memory &&
               (kind == type_kind::number || kind == type_kind::pointer || kind == type_kind::record);
    }

    bool can_follow(variable_id id) const {
        const std::uint64_t elements = elements_of(tree_.variables[id].type);
        return is_private(id) && !tree_.variables[id].is_address_taken && !hidden_.contains(id) &&
               elements != 0 && elements <= most_elements;
    }

    void note_if_unfollowable(node_id id) {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::declarator) {
            const token_id first = tree_[examined.parent].tokens.begin;
            const token_range head{first, tree_.variables[examined.symbol].name_token};
            if (tree_[examined.parent].child_count == 1 &&
                contains(summary_.source->spelling(head), "__auto_type"))
                hidden_.add(examined.symbol);
        }
        if (examined.kind != node_kind::variable) return;
        const node_kind user = tree_[tree_[tree_.innermost_part(id)].parent].kind;
        if (user == node_kind::assembly || user == node_kind::selection) hidden_.add(examined.symbol);
    }

    void note_if_declared_unset(node_id id) {
        const node& declared = tree_[id];
        if (declared.kind != node_kind::declarator || declared.child_count != 0 ||
            !is_private(declared.symbol))
            return;
        (can_follow(declared.symbol) ? variables : unfollowed).add(declared.symbol);
    }

    /// Whether the value of `user` is unset if that of its operand is.
    bool passes_on(node_id id, node_id operand) const {
        const node& user = tree_[id];
        switch (user.kind) {
            case node_kind::unary:
            case node_kind::logical:
            case node_kind::cast:
                return user.type != void_type;
            case node_kind::conditional:
                // On vectors it evaluates both sides, like `select`.
                return user.type != void_type && !tree_.types.is_vector(tree_[tree_.child(id, 0)].type);
            case node_kind::binary:
                return !may_hide_bits(user.op);
            case node_kind::comma:
                return tree_.child(id, 1) == operand;
            case node_kind::member:
            case node_kind::swizzle:
            case node_kind::subscript:
                return tree_.whole_of(id) == operand;
            case node_kind::call:
                return user.symbol == no_id && is_arithmetic(id);
            default:
                return false;
        }
    }

    bool is_arithmetic(node_id call) const {
        const builtin_function called = summary_.source->builtin_of(call);
        return called.role == memory_role::none && called.features == 0 &&
               called.rule != result_rule::nothing &&
               !one_of(called_name(*summary_.source, call),
                       "select bitselect shuffle shuffle2 upsample printf "
                       "__builtin_shufflevector __builtin_constant_p");
    }

    static consumer consumer_of_store(node_id store, address_space space) {
        if (space == address_space::global) return {consumer_kind::output, store};
        return {space == address_space::local ? consumer_kind::change : consumer_kind::none, store};
    }

    consumer consumer_of_builtin(node_id call, node_id argument) const {
        const memory_role role = summary_.source->builtin_of(call).role;
        const std::span<const node_id> arguments = tree_.children(call);
        const auto space_of = [&](node_id pointer) {
            return tree_.types[tree_.type_of(pointer).target].space;
        };
        if (role == memory_role::store && argument == arguments.front())
            return consumer_of_store(call, space_of(arguments.back()));
        if (role == memory_role::updates_first && argument != arguments.front())
            return consumer_of_store(call, space_of(arguments.front()));
        if (role == memory_role::writes_image) return {consumer_kind::output, call};
        const bool is_address =
            role == memory_role::load || role == memory_role::store || role == memory_role::updates_first;
        return {is_address ? consumer_kind::address : consumer_kind::none, call};
    }

    /// In `f(x, f(y))` the inner call would take what is meant for the outer one, so such calls pass nothing
    /// on.
    consumer consumer_of_call(node_id call, node_id argument) const {
        for (node_id id = tree_[call].first_descendant; id < call; ++id) {
            if (is_source_call(tree_[id])) return {};
        }
        const std::span<const node_id> arguments = tree_.children(call);
        const auto place = static_cast<std::size_t>(std::find(arguments.begin(), arguments.end(), argument) -
                                                    arguments.begin());
        const std::vector<variable_id>& parameters = tree_.functions[tree_[call].symbol].parameters;
        if (place >= parameters.size() || !can_follow(parameters[place])) return {};
        return {consumer_kind::parameter, call, parameters[place]};
    }

    void mark(id_set& set, std::uint32_t id) {
        has_changed_ |= !set.contains(id);
        set.add(id);
    }

    void spread(function_id owner, node_id source) {
        const bool is_updated =
            tree_[source].kind != node_kind::call && tree_.use_of(source) == place_use::update;
        if (is_updated) {
            source = tree_[source].parent;
            if (tree_[source].kind == node_kind::assembly) return;
            has_uses |= consumer_of_change(source).is_use();
        }
        const consumer next = consumer_of(owner, source);
        has_uses |= next.is_use();
        if (next.kind == consumer_kind::result) mark(results, next.symbol);
        if (next.kind == consumer_kind::change) mark(fed, next.node);
        if (next.kind == consumer_kind::parameter) mark(passed, next.symbol);
        const bool is_held = next.kind == consumer_kind::change || next.kind == consumer_kind::parameter;
        if (is_held && next.symbol != no_id) mark(variables, next.symbol);
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    id_set hidden_;  ///< Variables whose uses or declarations an edit cannot reach.
    bool has_changed_ = false;
};

}  // namespace clsafe::detail::inspection
