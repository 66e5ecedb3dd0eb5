// Where the pointer that an expression gives comes from, without looking beyond that expression.
//
// Arithmetic, casts and `&` keep a pointer in its object, so the search passes through them. For
//
//     flip ? (__global int*)(a + i) : &table[2].count
//
// the sources are the pointer variable `a` and the object `table`. The analysis joins sources into a flow
// between variables (pointer_flow.hpp), and the emitter uses the same sources to carry bounds along
// (emit/spans.hpp).
#pragma once

#include "member_arrays.hpp"

namespace clsafe::detail {

/// Whether a variable holds a pointer or an image, and every change to it is an assignment that names it.
inline bool is_tracked(const syntax_tree& tree, variable_id id) {
    const variable& declared = tree.variables[id];
    const type& own = tree.types[declared.type];
    const bool is_private = own.space <= address_space::private_memory && declared.stored != storage::lasting;
    return own.kind == type_kind::image ||
           (own.kind == type_kind::pointer && is_private && !declared.is_address_taken);
}

/// The tracked variable that an expression names, or none.
inline variable_id tracked_variable(const syntax_tree& tree, node_id id) {
    return tree[id].kind == node_kind::variable && is_tracked(tree, tree[id].symbol) ? tree[id].symbol
                                                                                     : no_id;
}

enum class source_kind : std::uint8_t {
    null,
    variable,  ///< The value of the tracked variable `symbol`.
    result,    ///< What the function `symbol` returns.
    object,    ///< The address of `node`, which is a variable, a literal or an array in a temporary.
    member,    ///< The member array `node`, which holds its pointer. Only `source_search::nearest` gives it.
    memory,    ///< A pointer that was stored.
    integer,   ///< An integer that is cast, or what a vendor's function gives.
};

struct pointer_source {
    source_kind kind = source_kind::null;
    node_id node = no_id;
    std::uint32_t symbol = no_id;
    /// The least alignment among the types that the pointer passes through. It keeps no more than that.
    std::uint64_t alignment = 1;
    bool enters_member = false;  ///< On its way the pointer becomes held to a member array.
    bool leaves_member = false;  ///< On its way it stops being held to any.
};

class source_search {
public:
    static std::vector<pointer_source> of(const parsed_source& source, node_id pointer) {
        return source_search{source, false}.run(pointer);
    }

    /// Stops at a member array that holds the pointer. The search goes on from that member's operand, which
    /// may be a struct: it then stands for its own address.
    static std::vector<pointer_source> nearest(const parsed_source& source, node_id pointer) {
        return source_search{source, true}.run(pointer);
    }

private:
    source_search(const parsed_source& source, bool stops_at_members)
        : source_{source}, tree_{source.tree}, stops_at_members_{stops_at_members} {}

    std::vector<pointer_source> run(node_id pointer) {
        open_.push_back({.node = pointer, .alignment = UINT64_MAX});
        while (!open_.empty()) {
            way_ = open_.back();
            open_.pop_back();
            follow_value(way_.node);
        }
        return std::move(found_);
    }

    void follow_later(node_id id) { open_.emplace_back(way_).node = id; }

    void add(source_kind kind, node_id id, std::uint32_t symbol = no_id) {
        pointer_source& added = found_.emplace_back(way_);
        added.kind = kind;
        added.node = id;
        added.symbol = symbol;
    }

    void pass_through(type_id pointee) {
        const std::uint64_t alignment = tree_.types.alignment_of(pointee);
        if (alignment != 0 || tree_.types[pointee].kind == type_kind::void_type) {
            way_.alignment = std::min(way_.alignment, std::max<std::uint64_t>(alignment, 1));
        }
    }

    void follow_value(node_id id) {
        const node& value = tree_[id];
        const bool is_pointer = tree_.types.is_pointer_or_array(value.type);
        if (value.value == 0U || (value.kind == node_kind::constant && is_pointer))
            return add(source_kind::null, id);
        if (tree_.type_of(id).kind == type_kind::record) return follow_address(id);
        way_.leaves_member |= leaves_member(tree_, id);
        if (!is_pointer && tree_.type_of(id).kind != type_kind::image) return add(source_kind::integer, id);
        if (is_pointer) pass_through(tree_.type_of(id).target);
        if (tree_.types.is_array(value.type)) return follow_address(id);
        const std::span<const node_id> operands = tree_.children(id);
        switch (value.kind) {
            case node_kind::address_of:
                return follow_address(operands.front());
            case node_kind::cast:
            case node_kind::comma:
            case node_kind::selection:
                return follow_later(operands.back());
            case node_kind::list:
                return operands.empty() ? add(source_kind::null, id) : follow_later(operands.front());
            case node_kind::block_value:
                return follow_later(tree_.result_of_block(id));
            case node_kind::binary:
                return follow_later(tree_.types.is_pointer_or_array(tree_[operands[0]].type) ? operands[0]
                                                                                             : operands[1]);
            case node_kind::conditional:
                follow_later(operands[operands.size() - 2]);
                return follow_later(operands.back());
            case node_kind::call:
                if (value.symbol != no_id) return add(source_kind::result, id, value.symbol);
                if (source_.builtin_of(id).rule == result_rule::same_pointer)
                    return follow_later(operands.front());
                return add(source_kind::integer, id);
            default:
                return add_stored(id);
        }
    }

    void add_stored(node_id id) {
        const bool changes =
            tree_[id].kind == node_kind::assignment || tree_[id].kind == node_kind::increment;
        const variable_id tracked = tracked_variable(tree_, changes ? tree_.child(id, 0) : id);
        add(tracked == no_id ? source_kind::memory : source_kind::variable, id, tracked);
    }

    void follow_address(node_id place) {
        node_id outermost_array = no_id;
        for (;;) {
            if (tree_[place].kind == node_kind::member && tree_.types.is_array(tree_[place].type))
                outermost_array = place;
            if (tree_[place].is_packed) way_.alignment = 1;
            if (!way_.leaves_member && holds_its_pointer(source_, place)) {
                if (stops_at_members_) return add(source_kind::member, place);
                way_.enters_member = true;
            }
            const node_id whole =
                tree_[place].kind == node_kind::selection ? tree_.child(place, 0) : tree_.whole_of(place);
            if (whole == no_id) break;
            place = whole;
        }
        if (tree_.pointer_of(place) != no_id) return follow_later(tree_.pointer_of(place));
        if (!is_temporary(tree_, place)) return add(source_kind::object, place);
        if (outermost_array != no_id) return add(source_kind::object, outermost_array);
        add(source_kind::integer, place);
    }

    const parsed_source& source_;
    const syntax_tree& tree_;
    bool stops_at_members_;
    std::vector<pointer_source> open_;
    std::vector<pointer_source> found_;
    pointer_source way_;  ///< What the pointer in hand has passed through.
};

/// A place where a value is handed on: to a variable, to a parameter, or as a function's result.
struct handover {
    node_id value = no_id;
    variable_id to_variable = no_id;  ///< If it is tracked.
    function_id to_result = no_id;    ///< If neither is set, the value goes to memory or to the driver.
    type_id to_type = unknown_type;
};

/// Whether a handover puts a pointer where no variable's name leads to it.
inline bool stores_pointer(const syntax_tree& tree, const handover& handed) {
    const bool is_returned = handed.to_result != no_id && tree.types.is_pointer(handed.to_type);
    return tree.types.is_pointer_or_array(tree[handed.value].type) && handed.to_variable == no_id &&
           !is_returned && !tree.types.is_array(handed.to_type);
}

/// The handovers that one node of the function `owner` makes, of values of any type.
inline std::vector<handover> handovers_at(const parsed_source& source, function_id owner, node_id id) {
    const syntax_tree& tree = source.tree;
    const node& user = tree[id];
    const std::span<const node_id> operands = tree.children(id);
    const auto to_variable = [&](node_id value, variable_id target) {
        // `int* p = {q};`
        const bool tracked = is_tracked(tree, target);
        if (tracked && tree[value].kind == node_kind::list && tree[value].child_count == 1)
            value = tree.child(value, 0);
        return handover{value, tracked ? target : no_id, no_id, tree.variables[target].type};
    };
    std::vector<handover> found;
    if (operands.empty()) return found;
    if (user.kind == node_kind::declarator) {
        found.push_back(to_variable(operands[0], user.symbol));
    } else if (user.kind == node_kind::assignment && user.op == operation::none) {
        found.push_back({operands[1], tracked_variable(tree, operands[0]), no_id, user.type});
    } else if (user.kind == node_kind::return_from) {
        found.push_back({operands[0], no_id, owner, tree.functions[owner].result});
    } else if (is_source_call(user)) {
        const std::vector<variable_id>& parameters = tree.functions[user.symbol].parameters;
        for (std::size_t i = 0; i < std::min(operands.size(), parameters.size()); ++i) {
            found.push_back(to_variable(operands[i], parameters[i]));
        }
    } else if (user.kind == node_kind::list || user.kind == node_kind::assembly ||
               (user.kind == node_kind::cast && !tree.types.is_pointer(user.type)) ||
               (user.kind == node_kind::call && source.builtin_of(id).rule == result_rule::unknown)) {
        for (const node_id operand : operands) found.push_back({operand});
    }
    return found;
}

}  // namespace clsafe::detail
