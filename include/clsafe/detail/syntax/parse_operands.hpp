// The parser's rules for the operands of expressions: literals, names, calls and the compiler's special
// forms.
#pragma once

#include "parse_expressions.hpp"

namespace clsafe::detail {

// primary = number | character | string | name | call | special-form | "(" block ")" | "(" expression ")"
inline node_id parser::read_primary() {
    const node_start start = here();
    const token& next = in_.peek();
    if (next.kind == token_kind::number && next.text.starts_with(deferred_prefix)) {
        in_.take();
        return add_constant(start, unknown_type, {});
    }
    if (next.kind == token_kind::number || (next.kind == token_kind::literal && next.text[0] == '\'')) {
        in_.take();
        const literal_value read =
            next.kind == token_kind::number ? read_number(next.text) : read_character(next.text);
        const bool is_narrowed = has_single_constants_ && read.element == scalar::f64;
        return add_constant(start, types_.number(is_narrowed ? scalar::f32 : read.element), read.value);
    }
    if (next.kind == token_kind::literal) return read_string();
    if (const std::optional<node_id> special = read_special_form()) return *special;
    // The name of a function may stand in parentheses, as in `(min)(a, b)`.
    token_id brackets = 0;
    while (brackets < 4 && in_.peek(brackets).is('(')) ++brackets;
    bool is_call = in_.peek(brackets).is_word() && in_.peek(2 * brackets + 1).is('(');
    for (token_id i = 1; i <= brackets; ++i) is_call &= in_.peek(brackets + i).is(')');
    if (is_call && (brackets == 0 || !starts_type(brackets))) return read_call(brackets);
    if (next.is_word()) return read_name();

    in_.expect('(');
    if (!in_.peek().is('{')) {
        const node_id inner = read_expression();
        in_.expect(')');
        return inner;
    }
    const node_id block = read_block();
    in_.expect(')');
    const node_id made = add_node(node_kind::block_value, start, {block});
    tree_.nodes[made].has_effects = true;
    const node_id result = tree_.result_of_block(made);
    if (result != no_id) tree_.nodes[made].type = types_.decayed(tree_[result].type);
    return made;
}

// string = string-literal+
inline node_id parser::read_string() {
    const node_start start = here();
    std::uint64_t length = 1;
    bool is_known = true;
    while (in_.peek().kind == token_kind::literal) {
        const std::string_view part = in_[in_.take()].text;
        const std::optional<std::string> bytes = part.starts_with('"') ? read_quoted(part) : std::nullopt;
        is_known &= bytes.has_value();
        length += bytes ? bytes->size() : 0;
    }
    return add_string(start, is_known ? length : 0);
}

inline node_id parser::add_string(node_start start, std::uint64_t length) {
    type in_constant_memory;
    in_constant_memory.space = address_space::constant;
    const node_id made = add_node(node_kind::string, start);
    tree_.nodes[made].type =
        types_.array_of(types_.qualified(types_.number(scalar::i8), in_constant_memory), length);
    return made;
}

inline node_id parser::read_name() {
    const node_start start = here();
    const std::string_view name = in_[in_.take()].text;
    const name_meaning meaning = names_.find(name);
    if (meaning.is == name_meaning::form::variable) {
        const node_id made = add_node(node_kind::variable, start);
        tree_.nodes[made].symbol = meaning.id;
        tree_.nodes[made].type = tree_.variables[meaning.id].type;
        tree_.nodes[made].value = tree_.variables[meaning.id].value;
        return made;
    }
    if (meaning.is == name_meaning::form::enumerator) return add_constant(start, meaning.id, meaning.value);
    if (name == "NULL") return add_constant(start, types_.pointer_to(void_type), {});
    if (one_of(name, "__func__ __FUNCTION__") && function_ != no_id) {
        return add_string(start, tree_.functions[function_].name.size() + 1);
    }
    if (one_of(name, "__PRETTY_FUNCTION__ __FILE__ __DATE__ __TIME__")) return add_string(start, 0);
    if (one_of(name, "true false"))
        return add_constant(start, add_special_integer(types_, scalar::u8, "bool"), name == "true" ? 1 : 0);
    const predefined_constant known = predefined_value(name);
    // These names are macros for literals, all but one.
    const bool is_narrowed = has_single_constants_ && known.element == scalar::f64 && name != "HUGE_VAL";
    const type_id of_type = types_.number(is_narrowed ? scalar::f32 : known.element);
    if (!known.value) return add_constant(start, of_type, {});
    return add_constant(start, of_type, static_cast<std::uint64_t>(*known.value));
}

// arguments = "(" (assignment ("," assignment)*)? ")"
inline std::vector<node_id> parser::read_arguments() {
    std::vector<node_id> arguments;
    in_.expect('(');
    while (!in_.accept(')')) {
        if (!arguments.empty()) in_.expect(',');
        arguments.push_back(read_assignment());
    }
    return arguments;
}

// call = name arguments
inline node_id parser::read_call(token_id brackets_around_name) {
    const node_start start = here();
    const token_id name = start.token + brackets_around_name;
    for (token_id i = 0; i < 2 * brackets_around_name + 1; ++i) in_.take();
    const std::vector<node_id> arguments = read_arguments();
    const node_id id = add_node(node_kind::call, start, arguments);

    const builtin_function builtin = builtin_called(in_[name].text);
    const overload_choice choice =
        choose_overload(tree_, id, overloads_[in_[name].text], builtin.is_standard);
    if (!choice.is_certain)
        mark_unreadable("it has a call whose overload depends on a type of the driver's own");
    const type_id result =
        choice.chosen == no_id ? builtin_result(tree_, id, builtin) : tree_.functions[choice.chosen].result;
    node& call = tree_.nodes[id];
    call.name = name;
    call.symbol = choice.chosen;
    call.type = result;
    call.may_drop_operands = in_[name].text.starts_with("__builtin_");
    const bool only_reads = builtin.role == memory_role::none || builtin.role == memory_role::load ||
                            builtin.role == memory_role::reads_image;
    call.has_effects |= choice.chosen != no_id || !only_reads || (builtin.features & uses::barrier) != 0 ||
                        in_[name].is("printf");
    return id;
}

/// What looks like a call, but takes types or leaves operands unevaluated. Also the blocks of OpenCL C 2.0.
inline std::optional<node_id> parser::read_special_form() {
    const node_start start = here();
    const std::string_view name = in_.peek().text;
    if (in_.accept('^')) {
        mark_unreadable("it has a block");
        while (!in_.peek().is('{')) in_.take();
        in_.skip_brackets();
        return add_constant(start, unknown_type, {});
    }
    if (in_.accept("_Generic")) return read_generic_selection(start);
    if (!name.starts_with("__builtin_")) return std::nullopt;
    if (name == "__builtin_offsetof" || name == "__builtin_types_compatible_p") {
        in_.take();
        in_.skip_brackets();
        return add_constant(start, types_.number(name.ends_with("_p") ? scalar::i32 : types_.size_type()),
                            {});
    }
    if (in_.accept("__builtin_choose_expr")) {
        const std::vector<node_id> operands = read_arguments();
        if (operands.size() != 3) in_.fail("three operands");
        const std::optional<std::uint64_t> condition = tree_[operands[0]].value;
        return add_selection(start, condition ? operands[*condition != 0 ? 1 : 2] : no_id);
    }
    if (!in_.accept("__builtin_astype") && !in_.accept("__builtin_convertvector")) return std::nullopt;
    in_.expect('(');
    const node_id operand = read_assignment();
    in_.expect(',');
    const type_id result = read_type_name();
    in_.expect(')');
    const node_id made = add_node(node_kind::call, start, {operand});
    tree_.nodes[made].name = start.token;
    tree_.nodes[made].type = result;
    return made;
}

// generic-selection = "_Generic" "(" assignment ("," (type-name | "default") ":" assignment)+ ")"
inline node_id parser::read_generic_selection(node_start start) {
    in_.expect('(');
    const type_id given = types_.decayed(tree_[read_assignment()].type);
    node_id chosen = no_id;
    node_id otherwise = no_id;
    while (in_.accept(',')) {
        const type_id offered = in_.accept("default") ? no_id : read_type_name();
        in_.expect(':');
        const node_id operand = read_assignment();
        if (offered == no_id) otherwise = operand;
        if (offered != no_id && types_.same(given, offered)) chosen = operand;
    }
    in_.expect(')');
    if (types_[given].kind == type_kind::unknown) return add_selection(start, no_id);
    return add_selection(start, chosen == no_id ? otherwise : chosen);
}

/// Only the chosen operand is evaluated. It is none if only the device's compiler can tell which that is.
inline node_id parser::add_selection(node_start start, node_id chosen) {
    if (chosen == no_id) {
        mark_unreadable("it selects an expression by a type or a constant of the driver's own");
        mark_unevaluated(start.node, here().node);
        return add_constant(start, unknown_type, {});
    }
    mark_unevaluated(start.node, tree_[chosen].first_descendant);
    mark_unevaluated(chosen + 1, here().node);
    const node_id made = add_node(node_kind::selection, start, {chosen});
    tree_.nodes[made].type = tree_[chosen].type;
    tree_.nodes[made].value = tree_[chosen].value;
    return made;
}

}  // namespace clsafe::detail
