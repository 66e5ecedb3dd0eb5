// Shows each stage of the front end as text: the tree, the summary and a variant.
//
// It is for contributors and tests, so the core does not include it. docs/front-end.md shows its output.
#pragma once

#include "emit.hpp"

namespace clsafe::detail {

inline std::string type_text(const type_table& types, type_id id) {
    constexpr const char* spaces[] = {"", "__private ", "__global ", "__constant ", "__local "};
    const type& shown = types[id];
    if (shown.kind == type_kind::pointer) return type_text(types, shown.target) + "*";
    if (shown.kind == type_kind::array) return join({type_text(types, shown.target), "[", shown.length, "]"});
    std::string name{shown.name};
    if (shown.kind == type_kind::number) name = shown.number.name();
    if (shown.kind == type_kind::void_type) name = "void";
    if (shown.kind == type_kind::record && name.empty())
        name = join({"struct ", types.records[shown.record].tag});
    return join({spaces[static_cast<int>(shown.space)], shown.is_const ? "const " : "",
                 name.empty() ? "unknown" : name});
}

/// The tokens of a node, with the spaces of the source.
inline std::string source_text(const parsed_source& source, node_id id) {
    std::string text;
    for (token_id token = source.tree[id].tokens.begin; token < source.tree[id].tokens.end; ++token) {
        if (source[token].after_space && !text.empty()) text += ' ';
        text += source[token].text;
    }
    return text;
}

/// One line for each node, with its children indented below it. An expression is followed by its type.
inline std::string dump_tree(const parsed_source& source, node_id root, std::size_t depth = 0) {
    constexpr const char* kinds[] = {
        "constant",      "string",      "variable",    "unary",      "dereference", "address_of",
        "increment",     "binary",      "logical",     "assignment", "conditional", "comma",
        "cast",          "subscript",   "member",      "swizzle",    "call",        "vector",
        "list",          "compound",    "block_value", "selection",  "empty",       "expression",
        "declaration",   "declarator",  "block",       "if_else",    "switch_on",   "case_label",
        "label",         "go_to",       "while_loop",  "do_loop",    "for_loop",    "break_out",
        "continue_loop", "return_from", "assembly"};
    static_assert(std::size(kinds) == static_cast<std::size_t>(node_kind::assembly) + 1);
    const node& shown = source.tree[root];
    std::string text = std::string(2 * depth, ' ') + kinds[static_cast<int>(shown.kind)];
    if (shown.kind == node_kind::declarator) text += join({" ", source.tree.variables[shown.symbol].name});
    if (shown.kind < node_kind::empty)
        text += join({" ", source_text(source, root), " : ", type_text(source.tree.types, shown.type)});
    text += '\n';
    for (const node_id child : source.tree.children(root)) text += dump_tree(source, child, depth + 1);
    return text;
}

inline std::string dump_access(const kernel_summary& summary, const memory_access& access) {
    std::string objects;
    for (const object_id id : access.targets.members()) list_item(objects, summary.objects[id].name);
    for (const subscript_bound& bound : access.bounds) list_item(objects, summary.objects[bound.object].name);
    const char* const reading = access.writes ? "updates " : "reads ";
    return join({"line ", summary.place_of(access).line, " ", access.reads ? reading : "writes ",
                 source_text(*summary.source, access.node), "; object ", objects,
                 access.has_unknown_origin ? ", of unknown origin" : ""});
}

inline std::string dump_summary(const kernel_summary& summary) {
    constexpr const char* kinds[] = {"independent", "cooperative", "unclear", "sealed"};
    constexpr const char* object_kinds[] = {"an argument", "a variable", "a literal", "a part"};
    std::string text = join({"kernel ", summary.tree().functions[summary.entry].name, ": ",
                             kinds[static_cast<int>(summary.kind)], "\n"});
    for (std::size_t id = 0; id < summary.objects.size(); ++id) {
        const memory_object& object = summary.objects[id];
        text += join({"object ", id, ": ", object.name, ", ", object_kinds[static_cast<int>(object.kind)],
                      object.bytes == 0 ? "" : join({" of ", object.bytes, " bytes"}), "\n"});
    }
    for (std::size_t id = 0; id < summary.accesses.size(); ++id) {
        text += join({"access ", id, ": ", dump_access(summary, summary.accesses[id]), "\n"});
    }
    for (const kernel_loop& loop : summary.loops) {
        const token& start = (*summary.source)[summary.tree()[loop.node].tokens.begin];
        text += join({"loop at line ", start.line, loop.is_counted ? ": counted\n" : ": not counted\n"});
    }
    return text;
}

/// The kernel's own function in a variant, one statement a line, and without the prefix `clsafe_` on added
/// names.
inline std::string dump_variant(const emitted_variant& variant) {
    lexer tokens{std::string_view{variant.text}.substr(variant.text.rfind(variant.entry))};
    std::string text;
    std::size_t depth = 0;
    token previous;
    for (token next = tokens.next(); next; previous = next, next = tokens.next()) {
        if (next.is('}')) --depth;
        const bool starts_line = previous.is(';') || previous.is('{');
        const bool clings = one_of(next.text, ", ; ) [ ] . -> ++") ||
                            one_of(previous.text, "( [ . -> ++ !") ||
                            (next.is('(') && previous.is_word() && !one_of(previous.text, "if for while"));
        if (starts_line) text += '\n' + std::string(4 * depth, ' ');
        if (!starts_line && !clings && !text.empty()) text += ' ';
        text += next.text.starts_with("clsafe_") ? next.text.substr(7) : next.text;
        if (next.is('{')) ++depth;
    }
    return text + '\n';
}

}  // namespace clsafe::detail
