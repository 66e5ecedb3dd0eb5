// The parser's rules for statements.
#pragma once

#include "parse_declarations.hpp"
#include "parse_operands.hpp"

namespace clsafe::detail {

inline bool parser::starts_declaration() {
    if (starts_type(0) || looks_like_unknown_type(0)) return true;
    if (in_.peek().is("__extension__")) return starts_type(1);
    // As a statement, `a * b = c;` makes sense only if `a` is a type.
    const bool is_undeclared =
        in_.peek().is_word() && names_.find(in_.peek().text).is == name_meaning::form::none;
    return is_undeclared && in_.peek(1).is('*') && (in_.peek(3).is('=') || in_.peek(3).is(';'));
}

inline void parser::enter_scope() {
    names_.enter();
    tags_.enter();
}

inline void parser::leave_scope() {
    tags_.leave();
    names_.leave();
}

// block = "{" local-labels (label | unlabelled-statement)* "}"
inline node_id parser::read_block() {
    const node_start start = here();
    in_.expect('{');
    const label_table local_labels = read_local_labels();
    enter_scope();
    std::vector<node_id> statements;
    while (!in_.accept('}')) {
        const std::optional<node_id> label = read_label();
        statements.push_back(label ? *label : read_unlabelled_statement());
    }
    leave_scope();
    const node_id block = add_node(node_kind::block, start, statements);
    if (!local_labels.empty()) resolve_labels(block, &local_labels);
    return block;
}

// statement = label* unlabelled-statement
//
// A statement with labels becomes a block that has no braces. As a part of another, it is a scope of its own.
inline node_id parser::read_statement() {
    const node_start start = here();
    std::vector<node_id> parts;
    while (const std::optional<node_id> label = read_label()) parts.push_back(*label);
    enter_scope();
    parts.push_back(read_unlabelled_statement());
    leave_scope();
    return parts.size() == 1 ? parts.front() : add_node(node_kind::block, start, parts);
}

// label = ("case" constant ("..." constant)? | "default" | name) ":"
inline std::optional<node_id> parser::read_label() {
    const node_start start = here();
    const bool is_case = in_.peek().is("case");
    if (!is_case && !(in_.peek().is_word() && in_.peek(1).is(':'))) return std::nullopt;
    const token_id name = in_.take();
    std::optional<std::uint64_t> value = is_case ? read_constant() : std::nullopt;
    if (in_.accept("...")) {
        read_constant();
        value.reset();
    }
    in_.expect(':');
    const node_id made =
        add_node(is_case || in_[name].is("default") ? node_kind::case_label : node_kind::label, start);
    tree_.nodes[made].name = name;
    tree_.nodes[made].value = value;
    return made;
}

// unlabelled-statement = block | control-statement | jump | assembly | declaration | expression? ";"
//
// The tokens of a loop start at the pragmas and attributes before it, which must stay next to it.
inline node_id parser::read_unlabelled_statement() {
    const nesting level{depth_};
    const node_start with_hints{in_.end_of_taken(), here().node};
    token_id hints = 0;
    while (in_.peek(hints).is_attribute()) hints = in_.after_brackets(hints + 1);
    if (hints != 0 && one_of(in_.peek(hints).text, "for while do ;")) {
        declared_attributes ignored;
        read_attributes(ignored);
    }
    const node_start start = here();
    const token& first = in_.peek();
    if (first.is('{')) return read_block();
    if (one_of(first.text, "if for while switch do")) {
        enter_scope();
        const node_id statement = read_control_statement(with_hints);
        leave_scope();
        return statement;
    }
    if (one_of(first.text, "return break continue goto")) return read_jump(start);
    if (bare_keyword(first.text) == "asm" && names_.find(first.text).is == name_meaning::form::none) {
        return read_assembly(start);
    }
    if (in_.accept(';') || skip_static_assertion()) return add_node(node_kind::empty, with_hints);
    if (starts_declaration()) return read_declaration();
    const node_id expression = read_expression();
    in_.expect(';');
    return add_node(node_kind::expression, start, {expression});
}

// control-statement = if | for | ("while" | "switch") condition statement
//                   | "do" statement "while" condition ";"
inline node_id parser::read_control_statement(node_start with_hints) {
    const node_start start = here();
    if (in_.peek().is("if")) return read_if();
    if (in_.peek().is("for")) return read_for(with_hints);
    if (in_.accept("do")) {
        const node_id body = read_statement();
        if (!in_.accept("while")) in_.fail("'while'");
        const node_id condition = read_condition();
        in_.expect(';');
        return add_node(node_kind::do_loop, with_hints, {body, condition});
    }
    const bool is_switch = in_[in_.take()].is("switch");
    const node_id condition = read_condition();
    const node_id body = read_statement();
    if (is_switch) return add_node(node_kind::switch_on, start, {condition, body});
    return add_node(node_kind::while_loop, with_hints, {condition, body});
}

// condition = "(" expression ")"
inline node_id parser::read_condition() {
    in_.expect('(');
    const node_id condition = read_expression();
    in_.expect(')');
    return condition;
}

// if = "if" condition statement ("else" statement)?
//
// A chain of `else if` is read in a loop, and its nodes are then made from the last to the first.
inline node_id parser::read_if() {
    std::vector<branch> branches;
    node_id otherwise = no_id;
    do {
        const node_start start = here();
        if (!in_.accept("if")) {
            otherwise = read_statement();
            break;
        }
        const node_id condition = read_condition();
        branches.push_back({start, condition, read_statement()});
    } while (in_.accept("else"));
    for (; !branches.empty(); branches.pop_back()) {
        const branch& last = branches.back();
        otherwise = otherwise == no_id
                        ? add_node(node_kind::if_else, last.start, {last.condition, last.then})
                        : add_node(node_kind::if_else, last.start, {last.condition, last.then, otherwise});
    }
    return otherwise;
}

// for = "for" "(" (declaration | expression? ";") expression? ";" expression? ")" statement
inline node_id parser::read_for(node_start start) {
    in_.take();
    in_.expect('(');
    const node_id first = read_unlabelled_statement();
    const node_id condition = in_.peek().is(';') ? add_node(node_kind::empty, here()) : read_expression();
    in_.expect(';');
    const node_id step = in_.peek().is(')') ? add_node(node_kind::empty, here()) : read_expression();
    in_.expect(')');
    const node_id body = read_statement();
    return add_node(node_kind::for_loop, start, {first, condition, step, body});
}

// jump = ("return" expression? | "break" | "continue" | "goto" name) ";"
inline node_id parser::read_jump(node_start start) {
    const token& keyword = in_[in_.take()];
    if (keyword.is("return") && !in_.peek().is(';')) {
        const node_id value = read_expression();
        in_.expect(';');
        return add_node(node_kind::return_from, start, {value});
    }
    node_kind kind = node_kind::return_from;
    if (keyword.is("break")) kind = node_kind::break_out;
    if (keyword.is("continue")) kind = node_kind::continue_loop;
    if (keyword.is("goto")) kind = node_kind::go_to;
    const token_id label = kind == node_kind::go_to ? in_.expect_word() : no_id;
    in_.expect(';');
    const node_id made = add_node(kind, start);
    tree_.nodes[made].name = label;
    return made;
}

// assembly = "asm" qualifier* "(" (string | ":" | "," | "[" name "]" | "(" expression ")")* ")" ";"
inline node_id parser::read_assembly(node_start start) {
    while (in_.peek().is_word()) in_.take();
    in_.expect('(');
    std::vector<node_id> operands;
    while (!in_.accept(')')) {
        if (in_.peek().is('(')) {
            operands.push_back(read_condition());
        } else {
            in_.take();
        }
    }
    in_.expect(';');
    const node_id made = add_node(node_kind::assembly, start, operands);
    tree_.nodes[made].has_effects = true;
    return made;
}

// local-labels = ("__label__" name ("," name)* ";")*
inline parser::label_table parser::read_local_labels() {
    label_table declared;
    while (in_.accept("__label__")) {
        do {
            declared.emplace(in_[in_.expect_word()].text, no_id);
        } while (in_.accept(','));
        in_.expect(';');
    }
    return declared;
}

/// Points each `goto` in a block to its label, if that is one of the block's `local` ones. Without `local`,
/// the block is a function's body, which has all other labels. A label's `symbol` becomes its block.
inline void parser::resolve_labels(node_id block, const label_table* local) {
    const auto is_ours = [&](node_id id, node_kind kind) {
        if (tree_[id].kind != kind || tree_[id].symbol != no_id) return false;
        return local == nullptr || local->contains(in_[tree_[id].name].text);
    };
    label_table labels;
    for (node_id id = tree_[block].first_descendant; id < block; ++id) {
        if (!is_ours(id, node_kind::label)) continue;
        labels.emplace(in_[tree_[id].name].text, id);
        tree_.nodes[id].symbol = block;
    }
    for (node_id id = tree_[block].first_descendant; id < block; ++id) {
        if (!is_ours(id, node_kind::go_to)) continue;
        const auto label = labels.find(in_[tree_[id].name].text);
        if (label == labels.end()) throw source_failure{"it has a goto without a label"};
        tree_.nodes[id].symbol = label->second;
    }
}

}  // namespace clsafe::detail
