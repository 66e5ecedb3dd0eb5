// The second layer of the walk over a function: it evaluates an expression to terms, and notes its accesses.
//
// Operands are visited with a stack of its own, because a chain of operators may be of any length. The right
// side of `&&`, `||` and `?:` is evaluated on a branch of the path, so in `i < n && a[i]` the access has its
// guard.
#pragma once

#include "builtin_terms.hpp"
#include "places.hpp"

namespace clsafe::detail::symbolic {

/// What the walks of all functions share.
class kernel_walk {
public:
    draft made;
    builtin_terms builtins{made};
    requirement_list requirements{made};
    std::vector<access_id> next_access;  ///< For each access, another one at the same node.
    int depth = 0;                       ///< How deeply statements nest here, through all calls.

    explicit kernel_walk(const kernel_summary& summary) : made{summary} {}
    virtual ~kernel_walk() = default;

    /// The result of a call of the source's own function. The arguments have the types of the parameters.
    virtual value call(function_id called, std::span<const value> arguments, const path& caller) = 0;
};

/// Rough costs in simple operations.
inline constexpr double access_weight = 4;
inline constexpr double builtin_weight = 4;

inline double weight_of(const node& counted) {
    if (counted.value || !counted.is_evaluated) return 0;
    if (counted.op == operation::divide || counted.op == operation::remainder) return builtin_weight;
    if (counted.kind == node_kind::call) return counted.symbol == no_id ? builtin_weight : 0;
    return counted.op == operation::none ? 0 : 1;
}

class expression_walker : protected place_walker {
protected:
    expression_walker(kernel_walk& kernel, call_frame frame)
        : place_walker{kernel.made, std::move(frame)}, kernel_{kernel} {}
    ~expression_walker() = default;

    virtual void walk(node_id statement) = 0;

    void evaluate(node_id root) {
        const std::size_t bottom = stack_.size();
        stack_.push_back({root});
        while (stack_.size() > bottom && draft_.has_steps_left()) {
            const node_id id = stack_.back().node;
            const std::uint32_t place = stack_.back().next_child++;
            if (place < tree_[id].child_count && tree_[id].kind != node_kind::block_value) {
                if (place > 0 && is_branching(id)) enter_branch(id, place);
                stack_.push_back({tree_.child(id, place)});
            } else {
                finish(id);
                stack_.pop_back();
            }
        }
        if (draft_.has_steps_left()) return;
        stack_.resize(bottom);
        results_[root].computed = values_.undefined(tree_[root].type);
    }

    kernel_walk& kernel_;

private:
    struct visit {
        node_id node = no_id;
        std::uint32_t next_child = 0;
        term_id condition =
            no_id;  ///< The truth of the first operand, if it decides which others are evaluated.
    };

    bool is_branching(node_id id) const {
        return tree_[id].kind == node_kind::logical || tree_[id].kind == node_kind::conditional;
    }

    bool is_scalar(node_id id) const {
        const type_id type = tree_[id].type;
        return types_.is_pointer_or_array(type) || (types_.is_number(type) && !types_.is_vector(type));
    }

    /// With vectors all operands are evaluated. A type that is not known may be a vector or not.
    bool short_circuits(node_id id) const {
        return is_scalar(tree_.child(id, 0)) &&
               (tree_[id].kind == node_kind::conditional || is_scalar(tree_.child(id, 1)));
    }

    void enter_branch(node_id id, std::uint32_t place) {
        if (!short_circuits(id)) {
            if (place == 2) leave_branch();
            waiting_.push_back(draft_.split(path_, terms_.unknown_condition()));
        } else if (place == 2) {
            std::swap(path_, waiting_.back());
        } else {
            const term_id condition = truth_of(tree_.child(id, 0));
            stack_.back().condition = condition;
            const bool runs_if_true = tree_[id].op == operation::logical_and || tree_[id].child_count == 3;
            waiting_.push_back(draft_.split(path_, runs_if_true ? condition : terms_.negation(condition)));
        }
    }

    void leave_branch() {
        draft_.merge(path_, std::move(waiting_.back()));
        waiting_.pop_back();
    }

    void finish(node_id id) {
        const node& finished = tree_[id];
        ++draft_.steps;
        value made = compute(id);
        if (finished.value && types_.is_scalar_integer(finished.type)) {
            made = integer_value(terms_.constant(*finished.value, values_.lane_type(finished.type)));
        }
        results_[id].computed = made;
        if (!path_.is_reachable) return;
        draft_.add_weight(weight_of(finished));
        for (access_id access = results_[id].first_access; access != no_id;
             access = kernel_.next_access[access]) {
            kernel_.requirements.note(access, path_.guard, results_);
            draft_.add_weight(access_weight);
        }
    }

    /// The value of a node whose operands have been evaluated. Its lanes always suit the node's type.
    value compute(node_id id) {
        const node& computed = tree_[id];
        // clang-format off
        switch (computed.kind) {
            case node_kind::constant: return computed.value ? values_.undefined(computed.type) : unknown_at(id);
            case node_kind::string:
            case node_kind::variable:
            case node_kind::dereference:
            case node_kind::subscript:
            case node_kind::member:
            case node_kind::swizzle:
            case node_kind::compound: return read_place(id);
            case node_kind::address_of: return take_address(tree_.child(id, 0));
            case node_kind::unary: return unary(id);
            case node_kind::binary: return binary(id);
            case node_kind::increment:
            case node_kind::assignment: return assign(id);
            case node_kind::logical:
            case node_kind::conditional: return join_branches(id);
            case node_kind::cast: return cast(id);
            case node_kind::comma:
            case node_kind::selection: return value_as(tree_.children(id).back(), computed.type);
            case node_kind::call: return call(id);
            case node_kind::vector: return vector_literal(id);
            case node_kind::block_value: return block_value(id);
            default: return unknown_at(id);
        }
        // clang-format on
    }

    value unknown_at(node_id id) { return values_.unknown(tree_[id].type, doubt::untracked); }

    value cast(node_id id) {
        const value made = value_as(tree_.child(id, 0), tree_[id].type);
        return leaves_member(tree_, id) ? values_.out_of_member(made) : made;
    }

    value take_address(node_id place) {
        if (tree_[place].kind == node_kind::swizzle) return unknown_address;
        return results_[place].address;
    }

    value unary(node_id id) {
        const node& computed = tree_[id];
        const node_id operand = tree_.child(id, 0);
        if (computed.op != operation::logical_not)
            return values_.unary(computed.op, computed.type, value_as(operand, computed.type));
        return is_scalar(operand) ? integer_value(terms_.negation(truth_of(operand))) : unknown_at(id);
    }

    value binary(node_id id) {
        const node& computed = tree_[id];
        const node_id left = tree_.child(id, 0);
        const node_id right = tree_.child(id, 1);
        const bool left_points = types_.is_pointer_or_array(tree_[left].type);
        const bool right_points = types_.is_pointer_or_array(tree_[right].type);
        if (left_points && right_points) {
            if (!is_comparison(computed.op)) return unknown_at(id);
            return integer_value(values_.compare_pointers(computed.op, value_of(left), value_of(right)));
        }
        if (types_.is_pointer(computed.type)) {
            const node_id index = left_points ? right : left;
            const term_id elements = values_.as_index(value_of(index), tree_[index].type);
            return values_.stepped(computed.op, value_of(left_points ? left : right), computed.type,
                                   elements);
        }
        const value first = value_as(left, computed.computation);
        const value second = value_as(right, computed.computation);
        if (!is_comparison(computed.op)) return values_.arithmetic(computed.op, computed.type, first, second);
        if (types_.is_scalar_integer(computed.computation))
            return integer_value(terms_.compare(computed.op, first[0], second[0]));
        const std::uint8_t why =
            values_.is_floating_type(computed.computation) ? doubt::floating : doubt::untracked;
        const bool is_condition = is_scalar(left) && is_scalar(right);
        return is_condition ? integer_value(terms_.unknown_condition(why))
                            : values_.unknown(computed.type, why);
    }

    value assign(node_id id) {
        const node& computed = tree_[id];
        const node_id place = tree_.child(id, 0);
        const value written =
            computed.op == operation::none ? value_as(tree_.child(id, 1), computed.type) : updated(id);
        write_place(place, written);
        return computed.is_postfix ? value_of(place) : written;
    }

    /// The new value of `place += operand`, `++place` or the like.
    value updated(node_id id) {
        const node& computed = tree_[id];
        const node_id place = tree_.child(id, 0);
        const node_id last = tree_.children(id).back();
        const bool is_increment = computed.kind == node_kind::increment;
        const term_id one = terms_.constant(1);
        if (types_.is_pointer(computed.type)) {
            const term_id elements = is_increment ? one : values_.as_index(value_of(last), tree_[last].type);
            return values_.stepped(computed.op, value_of(place), computed.type, elements);
        }
        const value operand = is_increment ? value{one, one, one, one} : value_as(last, computed.computation);
        const value result = values_.arithmetic(computed.op, computed.computation,
                                                value_as(place, computed.computation), operand);
        return values_.converted(result, computed.computation, computed.type);
    }

    value join_branches(node_id id) {
        leave_branch();
        const node& joined = tree_[id];
        const term_id condition = stack_.back().condition;
        if (condition == no_id) return unknown_at(id);
        const node_id last = tree_.children(id).back();
        if (joined.op == operation::logical_and) return integer_value(terms_.both(condition, truth_of(last)));
        if (joined.op == operation::logical_or)
            return integer_value(terms_.either(condition, truth_of(last)));
        const value if_true = value_as(tree_.child(id, joined.child_count - 2), joined.type);
        return values_.select(joined.type, condition, if_true, value_as(last, joined.type));
    }

    value call(node_id id) {
        const node& computed = tree_[id];
        if (computed.symbol == no_id) {
            std::vector<typed_value> arguments;
            for (const node_id argument : tree_.children(id))
                arguments.push_back({value_of(argument), tree_[argument].type});
            return kernel_.builtins.call((*draft_.summary.source)[computed.name].text, arguments,
                                         computed.type);
        }
        std::vector<value> arguments;
        for (const variable_id parameter : tree_.functions[computed.symbol].parameters) {
            const type_id type = tree_.variables[parameter].type;
            const bool is_given = arguments.size() < computed.child_count;
            arguments.push_back(is_given ? value_as(tree_.child(id, arguments.size()), type)
                                         : values_.undefined(type));
        }
        const value result = kernel_.call(computed.symbol, arguments, path_);
        return values_.converted(result, tree_.functions[computed.symbol].result, computed.type);
    }

    value vector_literal(node_id id) {
        const type_id type = tree_[id].type;
        if (tree_[id].child_count == 1) return value_as(tree_.child(id, 0), type);
        value made = no_value;
        std::size_t filled = 0;
        for (const node_id part : tree_.children(id)) {
            const type_id part_type = tree_[part].type;
            if (!types_.is_number(part_type) ||
                filled + types_[part_type].number.lanes > values_.integer_lanes(type)) {
                return unknown_at(id);
            }
            const bool is_floating_part = values_.is_floating_type(part_type);
            const value lanes = is_floating_part ? values_.from_floating(type) : value_of(part);
            for (std::size_t lane = 0; lane < types_[part_type].number.lanes; ++lane) {
                made[filled++] = terms_.convert(lanes[lane], values_.lane_type(type));
            }
        }
        return filled == values_.integer_lanes(type) ? made : unknown_at(id);
    }

    value block_value(node_id id) {
        walk(tree_.child(id, 0));
        const node_id result = tree_.result_of_block(id);
        if (result == no_id || !draft_.has_steps_left()) return unknown_at(id);
        return value_as(result, tree_[id].type);
    }

    std::vector<visit> stack_;
    std::vector<path> waiting_;  ///< The paths that skip the operands which are being evaluated.
};

}  // namespace clsafe::detail::symbolic
