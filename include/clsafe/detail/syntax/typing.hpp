// Gives each new expression node its type and, if it is an integer constant, its value.
//
// The parser calls `give_type` once the children are typed. Nothing here refuses a program: what makes no
// sense gets `unknown_type`, and the device's compiler explains it to the user.
#pragma once

#include "arithmetic.hpp"
#include "records.hpp"

namespace clsafe::detail {

/// The type that two operands are converted to. A scalar that meets a vector takes its type.
inline type_id common_type(type_table& types, type_id left, type_id right) {
    if (types.is_vector(left)) return types.number(types[left].number);
    if (types.is_vector(right)) return types.number(types[right].number);
    if (!types.is_number(left) || !types.is_number(right)) return unknown_type;
    return types.number(common_scalar(types[left].number.element, types[right].number.element));
}

/// What a comparison gives: `int`, or for a vector one of signed integers as wide as its elements.
inline type_id truth_type(type_table& types, type_id compared) {
    if (!types.is_vector(compared)) return types.number(scalar::i32);
    const builtin_type vector = types[compared].number;
    constexpr scalar by_size[] = {scalar::i8, scalar::i16, scalar::i32, scalar::i64};
    return types.number({by_size[std::countr_zero(size_of(vector.element))], vector.lanes});
}

/// A constant after a conversion. Empty if the type is no scalar integer.
inline std::optional<std::uint64_t> converted(const type_table& types, std::optional<std::uint64_t> value,
                                              type_id to) {
    if (!value || !types.is_scalar_integer(to)) return std::nullopt;
    if (types[to].is_bool) return *value != 0;
    return wrapped(*value, types[to].number.element);
}

class expression_typer {
public:
    /// `name` is that of a member or a swizzle.
    static void give_type(syntax_tree& tree, node_id id, std::string_view name = {}) {
        expression_typer typer{tree, id};
        // clang-format off
        switch (typer.node_.kind) {
            case node_kind::unary: return typer.unary();
            case node_kind::dereference: return typer.dereference();
            case node_kind::address_of: return typer.address_of();
            case node_kind::increment:
            case node_kind::assignment: return typer.assignment();
            case node_kind::binary: return typer.binary();
            case node_kind::logical: return typer.logical();
            case node_kind::conditional: return typer.conditional();
            case node_kind::comma: return typer.comma();
            case node_kind::subscript: return typer.subscript();
            case node_kind::member: return typer.member(name);
            default: return;
        }
        // clang-format on
    }

private:
    expression_typer(syntax_tree& tree, node_id id)
        : tree_{tree},
          types_{tree.types},
          id_{id},
          node_{tree.nodes[id]},
          first_{tree[tree.children(id).front()]},
          last_{tree[tree.children(id).back()]} {
        node_.type = unknown_type;
    }

    void unary() {
        const bool negates = node_.op == operation::logical_not;
        node_.type =
            negates ? truth_type(types_, first_.type) : common_type(types_, first_.type, first_.type);
        if (!first_.value) return;
        std::uint64_t value = *first_.value;
        if (negates) value = value == 0;
        if (node_.op == operation::subtract) value = 0 - value;
        if (node_.op == operation::bit_not) value = ~value;
        node_.value = converted(types_, value, node_.type);
    }

    void dereference() {
        if (types_.is_pointer_or_array(first_.type)) node_.type = types_[first_.type].target;
    }

    void address_of() { node_.type = types_.pointer_to(first_.type); }
    void comma() { node_.type = types_.decayed(last_.type); }

    type_id computation_type() {
        const bool shifts = node_.op == operation::shift_left || node_.op == operation::shift_right;
        return common_type(types_, first_.type, shifts ? first_.type : last_.type);
    }

    void assignment() {
        node_.type = first_.type;
        node_.computation = computation_type();
        node_.has_effects = true;
    }

    void binary() {
        node_.computation = computation_type();
        node_.type = is_comparison(node_.op) ? truth_type(types_, node_.computation) : node_.computation;
        const bool left_points = types_.is_pointer_or_array(first_.type);
        const bool right_points = types_.is_pointer_or_array(last_.type);
        if (!is_comparison(node_.op) && left_points && right_points) {
            node_.type = types_.number(types_.difference_type());
        } else if (!is_comparison(node_.op) && (left_points || right_points)) {
            node_.type = types_.decayed(left_points ? first_.type : last_.type);
        }
        const std::optional<std::uint64_t> left = converted(types_, first_.value, node_.computation);
        const std::optional<std::uint64_t> right = converted(types_, last_.value, node_.computation);
        if (left && right)
            node_.value = compute(node_.op, types_[node_.computation].number.element, *left, *right);
    }

    void logical() {
        node_.type = truth_type(types_, common_type(types_, first_.type, last_.type));
        if (first_.value && last_.value)
            node_.value = compute(node_.op, scalar::u64, *first_.value, *last_.value);
    }

    void conditional() {
        const node& if_true = tree_[tree_.child(id_, node_.child_count - 2)];
        const bool true_points = types_.is_pointer_or_array(if_true.type);
        if (true_points || types_.is_pointer_or_array(last_.type)) {
            // The other side may be a null pointer, whose type says nothing.
            const bool takes_true = true_points && (types_[if_true.type].target != void_type ||
                                                    !types_.is_pointer_or_array(last_.type));
            node_.type = types_.decayed(takes_true ? if_true.type : last_.type);
            return;
        }
        if (!types_.is_number(if_true.type)) {
            node_.type = if_true.type;
            return;
        }
        node_.type = common_type(types_, if_true.type, last_.type);
        if (types_.is_vector(first_.type) && types_.is_number(node_.type)) {
            node_.type = types_.number({types_[node_.type].number.element, types_[first_.type].number.lanes});
        }
        if (first_.value && if_true.value && last_.value) {
            node_.value = converted(types_, *first_.value != 0 ? if_true.value : last_.value, node_.type);
        }
    }

    void subscript() {
        const type_id base = tree_[tree_.base_of(id_)].type;
        if (types_.is_pointer_or_array(base)) node_.type = types_[base].target;
        if (types_.is_vector(base)) {
            node_.type = types_.qualified(types_.number(types_[base].number.element), types_[base]);
        }
    }

    void member(std::string_view name) {
        if (node_.is_arrow && !types_.is_pointer_or_array(first_.type)) return;
        const type& whole = types_[node_.is_arrow ? types_[first_.type].target : first_.type];
        if (whole.kind == type_kind::number) {
            node_.kind = node_kind::swizzle;
            const builtin_type part{whole.number.element, swizzled_lanes(whole.number.lanes, name)};
            node_.type = types_.qualified(types_.number(part), whole);
        }
        if (whole.kind != type_kind::record) return;
        const std::optional<record_member> found = find_member(types_, types_.records[whole.record], name);
        if (!found) return;
        node_.type = types_.qualified(found->type, whole);
        node_.offset = found->offset;
        node_.is_packed = found->is_packed;
    }

    static std::uint8_t swizzled_lanes(std::uint8_t lanes, std::string_view name) {
        if (one_of(name, "lo hi even odd")) return static_cast<std::uint8_t>((lanes + 1) / 2);
        const bool is_numbered = name.front() == 's' || name.front() == 'S';
        return static_cast<std::uint8_t>(std::clamp<std::size_t>(name.size() - (is_numbered ? 1 : 0), 1, 16));
    }

    syntax_tree& tree_;
    type_table& types_;
    node_id id_;
    node& node_;
    const node& first_;
    const node& last_;
};

}  // namespace clsafe::detail
