// Decides which function a call means, and the type of its result.
//
// A name may have several overloads in the source, and the driver's built-in ones beside them. Each argument
// is ranked against each overload as Clang does, and the overload with the closest arguments wins.
#pragma once

#include "builtins.hpp"
#include "predefined.hpp"
#include "typing.hpp"

namespace clsafe::detail {

/// How well an argument fits a parameter, best first.
enum class argument_fit : std::uint8_t {
    exact,
    qualified,
    promoted,
    converted,
    tested,  ///< A pointer that becomes a `bool`.
    spread,
    mismatched,
    impossible
};

inline argument_fit pointer_fit(const type_table& types, type_id from, type_id to) {
    const type& given = types[from];
    const type& wanted = types[to];
    const bool same_space = type_table::same_space(given, wanted);
    const bool to_generic = wanted.space == address_space::unstated && given.space != address_space::constant;
    if (!same_space && !to_generic) return argument_fit::impossible;
    if (!types.same(from, to)) {
        const bool through_void = given.kind == type_kind::void_type || wanted.kind == type_kind::void_type;
        return through_void ? argument_fit::converted : argument_fit::mismatched;
    }
    if ((given.is_const && !wanted.is_const) || (given.is_volatile && !wanted.is_volatile)) {
        return argument_fit::mismatched;
    }
    if (!same_space) return argument_fit::promoted;
    const bool same_qualifiers = given.is_const == wanted.is_const && given.is_volatile == wanted.is_volatile;
    return same_qualifiers ? argument_fit::exact : argument_fit::qualified;
}

inline argument_fit fit_of(const type_table& types, type_id from, type_id to) {
    if (types[from].kind == type_kind::unknown || types[to].kind == type_kind::unknown)
        return argument_fit::converted;
    if (types.is_pointer(to) && types.is_pointer_or_array(from)) {
        return pointer_fit(types, types[from].target, types[to].target);
    }
    if (types.same(from, to)) return argument_fit::exact;
    if (types.is_pointer_or_array(from) && types[to].is_bool) return argument_fit::tested;
    if (!types.is_number(from) || types.is_vector(from)) return argument_fit::impossible;
    if (types.is_vector(to)) return argument_fit::spread;
    if (types[to].kind == type_kind::record) return argument_fit::impossible;
    const scalar given = types[from].number.element;
    const scalar wanted = types[to].number.element;
    const bool promotes = wanted == promoted(given) || (given == scalar::f32 && wanted == scalar::f64);
    return promotes ? argument_fit::promoted : argument_fit::converted;
}

struct overload_choice {
    function_id chosen = no_id;  ///< None if the call means the driver's function.
    bool is_certain = true;
};

/// Whether the driver's function of the same name fits better than one of the source's that needs a
/// conversion.
inline bool builtin_fits_better(const syntax_tree& tree, node_id call, argument_fit worst) {
    if (worst >= argument_fit::mismatched) return true;
    const type_id first = tree[tree.child(call, 0)].type;
    for (const node_id argument : tree.children(call)) {
        if (!tree.types.is_number(tree[argument].type) || !tree.types.same(tree[argument].type, first))
            return false;
    }
    return true;
}

inline overload_choice choose_overload(const syntax_tree& tree, node_id call,
                                       std::span<const function_id> overloads, bool has_builtin) {
    if (overloads.size() == 1 && !has_builtin) return {overloads.front()};
    overload_choice choice;
    unsigned least_distance = no_id;
    argument_fit worst_of_chosen = argument_fit::impossible;
    for (const function_id candidate : overloads) {
        const std::vector<variable_id>& parameters = tree.functions[candidate].parameters;
        if (parameters.size() != tree[call].child_count) continue;
        unsigned distance = 0;
        argument_fit worst = argument_fit::exact;
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            const argument_fit fit =
                fit_of(tree.types, tree[tree.child(call, i)].type, tree.variables[parameters[i]].type);
            distance += static_cast<unsigned>(fit);
            worst = std::max(worst, fit);
        }
        if (worst == argument_fit::impossible || distance > least_distance) continue;
        choice = {candidate, distance < least_distance};
        least_distance = distance;
        worst_of_chosen = worst;
    }
    if (choice.chosen == no_id) return {no_id, has_builtin || overloads.empty()};
    if (has_builtin && least_distance != 0 && builtin_fits_better(tree, call, worst_of_chosen)) return {};
    return choice;
}

/// The type of the numbers that a built-in function is overloaded on.
inline builtin_type overloaded_type(const syntax_tree& tree, node_id call, result_rule rule) {
    builtin_type found;
    bool is_ambiguous = false;
    for (const node_id argument : tree.children(call)) {
        const type& given = tree.type_of(argument);
        if (given.kind == type_kind::unknown) return {};
        builtin_type number = given.number;
        if (number.lanes > 1) return number;
        if (rule == result_rule::narrow_integer) number.element = promoted(number.element);
        if (rule == result_rule::narrow_integer && size_of(number.element) != 4) continue;
        if (rule == result_rule::floating && !is_floating(number.element)) continue;
        is_ambiguous |= found && number != found;
        found = number;
    }
    return is_ambiguous ? builtin_type{} : found;
}

inline type_id builtin_result(syntax_tree& tree, node_id call, const builtin_function& called) {
    type_table& types = tree.types;
    if (called.rule == result_rule::nothing) return void_type;
    if (called.rule == result_rule::named) return types.number(called.result);
    if (called.rule == result_rule::size) return types.number(types.size_type());
    if (tree[call].child_count == 0) return unknown_type;
    const type_id first = tree[tree.children(call).front()].type;
    const type& last = tree.type_of(tree.children(call).back());
    const builtin_type number = types[first].number;
    // `scalar` lists each unsigned type after its signed one, and the wider types later.
    const auto later_type = [&](int steps) {
        if (!is_integer(number.element)) return unknown_type;
        return types.number({static_cast<scalar>(static_cast<int>(number.element) + steps), number.lanes});
    };
    // clang-format off
    switch (called.rule) {
        case result_rule::first: return types.number(number);
        case result_rule::floating:
        case result_rule::common:
        case result_rule::narrow_integer: return types.number(overloaded_type(tree, call, called.rule));
        case result_rule::made_unsigned: return later_type(is_signed(number.element) ? 1 : 0);
        case result_rule::made_integer: return types.number({scalar::i32, number.lanes});
        case result_rule::element: return types.number(number.element);
        case result_rule::relation: return truth_type(types, first);
        case result_rule::pointee: return types.number(types[types[first].target].number);
        case result_rule::loaded: return types.number({types[last.target].number.element, called.result.lanes});
        case result_rule::widened: return later_type(2);
        case result_rule::shuffled: return types.number({number.element, last.number.lanes});
        case result_rule::same_pointer: return types.decayed(first);
        case result_rule::event: return predefined_type(types, "event_t").value_or(unknown_type);
        case result_rule::image_size: return types.number(builtin_named(types[first].name == "image3d_t" ? "int4" : "int2"));
        default: return unknown_type;
    }
    // clang-format on
}

}  // namespace clsafe::detail
