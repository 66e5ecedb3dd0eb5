// The parser's rules for expressions, from the loosest operator to the tightest.
#pragma once

#include "parse_types.hpp"

namespace clsafe::detail {

struct binary_operator {
    std::string_view spelling;
    operation op = operation::none;
    int precedence = 0;  ///< 0 if the token is no binary operator.
};

inline binary_operator binary_operator_spelled(std::string_view spelling) {
    static constexpr binary_operator operators[] = {
        {"*", operation::multiply, 10},      {"/", operation::divide, 10},
        {"%", operation::remainder, 10},     {"+", operation::add, 9},
        {"-", operation::subtract, 9},       {"<<", operation::shift_left, 8},
        {">>", operation::shift_right, 8},   {"<", operation::less, 7},
        {">", operation::greater, 7},        {"<=", operation::less_equal, 7},
        {">=", operation::greater_equal, 7}, {"==", operation::equal, 6},
        {"!=", operation::not_equal, 6},     {"&", operation::bit_and, 5},
        {"^", operation::bit_xor, 4},        {"|", operation::bit_or, 3},
        {"&&", operation::logical_and, 2},   {"||", operation::logical_or, 1},
    };
    for (const binary_operator& candidate : operators) {
        if (candidate.spelling == spelling) return candidate;
    }
    return {};
}

inline node_id parser::add_node(node_kind kind, node_start start, std::span<const node_id> children) {
    const auto id = static_cast<node_id>(tree_.nodes.size());
    node added;
    added.kind = kind;
    added.tokens = {start.token, std::max(start.token, in_.end_of_taken())};
    added.first_descendant = start.node;
    added.first_child = static_cast<std::uint32_t>(tree_.child_ids.size());
    added.child_count = static_cast<std::uint32_t>(children.size());
    for (const node_id child : children) {
        tree_.child_ids.push_back(child);
        tree_.nodes[child].parent = id;
        added.has_effects |= tree_[child].has_effects;
    }
    tree_.nodes.push_back(added);
    return id;
}

inline node_id parser::add_node(node_kind kind, node_start start, std::initializer_list<node_id> children) {
    return add_node(kind, start, std::span<const node_id>{children.begin(), children.size()});
}

inline node_id parser::add_operator(node_kind kind, operation op, token_id symbol, node_start start,
                                    std::initializer_list<node_id> operands) {
    const node_id id = add_node(kind, start, operands);
    tree_.nodes[id].op = op;
    tree_.nodes[id].name = symbol;
    expression_typer::give_type(tree_, id);
    return id;
}

inline node_id parser::add_constant(node_start start, type_id of_type, std::optional<std::uint64_t> value) {
    const node_id id = add_node(node_kind::constant, start);
    tree_.nodes[id].type = of_type;
    tree_.nodes[id].value = converted(types_, value, of_type);
    return id;
}

inline void parser::mark_unevaluated(node_id first, node_id end) {
    for (node_id id = first; id < end; ++id) tree_.nodes[id].is_evaluated = false;
}

/// Reads an expression that the compiler evaluates, such as an array's length.
inline std::optional<std::uint64_t> parser::read_constant() {
    const node_id first = here().node;
    const node_id constant = read_conditional();
    mark_unevaluated(first, here().node);
    return tree_[constant].value;
}

// expression = assignment ("," assignment)*
inline node_id parser::read_expression() {
    const node_start start = here();
    node_id left = read_assignment();
    while (in_.peek().is(',')) {
        const token_id symbol = in_.take();
        const node_id right = read_assignment();
        left = add_operator(node_kind::comma, operation::none, symbol, start, {left, right});
    }
    return left;
}

// assignment = conditional (("=" | "+=" | ...) assignment)?
inline node_id parser::read_assignment() {
    const node_start start = here();
    const node_id place = read_conditional();
    if (!in_.peek().is_assignment()) return place;
    const nesting level{depth_};
    const token_id symbol = in_.take();
    const std::string_view spelling = in_[symbol].text;
    const operation op = binary_operator_spelled(spelling.substr(0, spelling.size() - 1)).op;
    const node_id value = read_assignment();
    return add_operator(node_kind::assignment, op, symbol, start, {place, value});
}

// conditional = binary ("?" expression? ":" conditional)?
//
// A chain is read in a loop, and its nodes are then made from the last to the first.
inline node_id parser::read_conditional() {
    std::vector<branch> branches;
    node_start start = here();
    node_id otherwise = read_binary(1);
    while (in_.accept('?')) {
        const nesting level{depth_};
        branches.push_back({start, otherwise, in_.peek().is(':') ? no_id : read_expression()});
        in_.expect(':');
        start = here();
        otherwise = read_binary(1);
    }
    for (; !branches.empty(); branches.pop_back()) {
        const branch& last = branches.back();
        otherwise =
            last.then == no_id
                ? add_node(node_kind::conditional, last.start, {last.condition, otherwise})
                : add_node(node_kind::conditional, last.start, {last.condition, last.then, otherwise});
        expression_typer::give_type(tree_, otherwise);
    }
    return otherwise;
}

// binary = cast (operator cast)*, grouped by precedence
inline node_id parser::read_binary(int least_precedence) {
    const node_start start = here();
    node_id left = read_cast();
    for (;;) {
        const binary_operator next = binary_operator_spelled(in_.peek().text);
        if (next.precedence < least_precedence) return left;
        const token_id symbol = in_.take();
        const node_id right = read_binary(next.precedence + 1);
        const node_kind kind = next.op >= operation::logical_and ? node_kind::logical : node_kind::binary;
        left = add_operator(kind, next.op, symbol, start, {left, right});
    }
}

// cast = "(" type-name ")" cast
//      | "(" type-name ")" "{" ... "}" postfix
//      | "(" vector-type ")" arguments postfix
//      | unary
inline node_id parser::read_cast() {
    const nesting level{depth_};
    if (!in_.peek().is('(') || !(starts_type(1) || looks_like_unknown_type(1))) return read_unary();
    const node_start start = here();
    in_.take();
    type_id named = read_type_name();
    in_.expect(')');
    node_id made = no_id;
    if (in_.peek().is('{')) {
        const node_id list = read_initialiser();
        if (types_[named].is_flexible) named = completed_array(named, list);
        made = add_node(node_kind::compound, start, {list});
    } else if (types_.is_vector(named) && in_.peek().is('(') && !starts_type(1) && !in_.peek(1).is('{')) {
        made = read_vector_literal(start, named);
    } else {
        const node_id operand = read_cast();
        made = add_node(node_kind::cast, start, {operand});
        tree_.nodes[made].value = converted(types_, tree_[operand].value, named);
    }
    tree_.nodes[made].type = named;
    return tree_[made].kind == node_kind::cast ? made : read_postfix(made, start);
}

/// `(float4)(a, b)` is a literal. Clang reads `(float4)(p)[i]` as a cast of `p[i]`, because `p` is no number.
inline node_id parser::read_vector_literal(node_start start, type_id vector) {
    const node_start inner_start = here();
    const std::vector<node_id> parts = read_arguments();
    const bool is_cast = parts.size() == 1 &&
                         (!types_.is_number(tree_[parts[0]].type) || types_.is_vector(tree_[parts[0]].type));
    const node_id made = is_cast ? add_node(node_kind::cast, start, {read_postfix(parts[0], inner_start)})
                                 : add_node(node_kind::vector, start, parts);
    tree_.nodes[made].type = vector;
    return made;
}

// unary = ("+" | "-" | "~" | "!" | "*" | "&" | "++" | "--" | "__extension__") cast
//       | size-query
//       | primary postfix
inline node_id parser::read_unary() {
    const node_start start = here();
    const token& next = in_.peek();
    if (in_.accept("__extension__")) return read_cast();
    if (one_of(next.text, "sizeof __alignof__ __alignof _Alignof vec_step")) return read_size_query();
    if (next.kind != token_kind::symbol || !one_of(next.text, "+ - ~ ! * & ++ --")) {
        const node_id operand = read_primary();
        return read_postfix(operand, start);
    }
    node_kind kind = next.is_increment() ? node_kind::increment : node_kind::unary;
    if (next.is('*')) kind = node_kind::dereference;
    if (next.is('&')) kind = node_kind::address_of;
    operation op = operation::none;
    if (next.text[0] == '+') op = operation::add;
    if (next.text[0] == '-') op = operation::subtract;
    if (next.is('~')) op = operation::bit_not;
    if (next.is('!')) op = operation::logical_not;
    const token_id symbol = in_.take();
    const node_id operand = read_cast();
    return add_operator(kind, op, symbol, start, {operand});
}

// size-query = ("sizeof" | "__alignof__" | "vec_step") ("(" type-name ")" | unary)
inline node_id parser::read_size_query() {
    const nesting level{depth_};
    const node_start start = here();
    const std::string_view query = in_[in_.take()].text;
    const bool names_type = in_.peek().is('(') && starts_type(1);
    type_id asked = names_type ? read_type_or_expression() : tree_[read_unary()].type;
    if (names_type && in_.peek().is('{')) {
        in_.skip_brackets();
        asked = unknown_type;
    }
    mark_unevaluated(start.node, here().node);
    std::uint64_t answer = names_type ? types_.alignment_of(asked) : 0;
    if (query == "sizeof") answer = types_.size_of(asked);
    if (query == "vec_step")
        answer = types_.is_number(asked) ? types_.size_of(asked) / size_of(types_[asked].number.element) : 0;
    return add_constant(start, types_.number(types_.size_type()),
                        answer == 0 ? std::nullopt : std::optional{answer});
}

// postfix = ("[" expression "]" | "." name | "->" name | "++" | "--")*
inline node_id parser::read_postfix(node_id operand, node_start start) {
    for (int count = 0;; require_nesting(++count)) {
        const token& next = in_.peek();
        if (next.is('[')) {
            const token_id symbol = in_.take();
            const node_id index = read_expression();
            in_.expect(']');
            operand = add_operator(node_kind::subscript, operation::none, symbol, start, {operand, index});
        } else if (in_.accept('.') || in_.accept("->")) {
            const token_id name = in_.expect_word();
            operand = add_node(node_kind::member, start, {operand});
            tree_.nodes[operand].name = name;
            tree_.nodes[operand].is_arrow = next.is("->");
            expression_typer::give_type(tree_, operand, in_[name].text);
        } else if (next.is_increment()) {
            const token_id symbol = in_.take();
            const operation op = next.is("++") ? operation::add : operation::subtract;
            operand = add_operator(node_kind::increment, op, symbol, start, {operand});
            tree_.nodes[operand].is_postfix = true;
        } else {
            return operand;
        }
    }
}

}  // namespace clsafe::detail
