// What an outline tells of one kernel: whether it exists, what its parameters are, and whether its body
// certainly writes through one of them.
//
// A name may have several heads, such as a prototype and a definition, or one for each branch of an `#if`.
// All are read, and only what they agree on is kept. Each search has a budget, past which it gives no answer.
#pragma once

#include <utility>

#include "../lex/outline.hpp"

namespace clsafe::detail {

enum class lookup : std::uint8_t { cannot_tell, missing, found };

inline constexpr std::size_t max_outlined_parameters = 48;
/// The bytes of parameter lists, macros and typedefs that are read for one kernel.
inline constexpr std::ptrdiff_t max_head_bytes = 4096;
/// The longest body that is searched for an assignment, and the bytes that the search may look ahead in all.
inline constexpr std::size_t max_searched_body_bytes = 4096;
inline constexpr std::ptrdiff_t max_lookahead_bytes = 2048;

struct outlined_kernel {
    lookup verdict = lookup::cannot_tell;
    small_list<parameter, max_outlined_parameters> parameters;
    std::string_view body;  ///< Empty unless it is certain.
};

/// Drops from `kept` whatever `other` disagrees with. It takes the later name, because a prototype may have
/// none.
constexpr void keep_common(parameter& kept, const parameter& other) {
    if (kept.kind != other.kind) kept.kind = binding::unknown;
    if (kept.type != other.type || kept.untyped != other.untyped || kept.rows != other.rows) kept.type = {};
    kept.read_only &= other.read_only;
    kept.write_only &= other.write_only;
    if (!other.name.empty()) kept.name = other.name;
}

/// Reads one head into `kernel`, or merges it with those already read. `budget` is in bytes of text.
constexpr bool read_head(const outline& source, const function_head& head, outlined_kernel& kernel,
                         std::ptrdiff_t& budget) {
    const bool first = kernel.verdict != lookup::found;
    budget -= head.parameters.last - head.parameters.first;
    if (budget < 0) return false;
    lexer tokens{head.parameters.view()};
    bool more = true;
    if (!tokens.comes('_')) {
        lexer ahead = tokens;
        const token start = ahead.next();
        more = start && (!start.is("void") || ahead.next());  // Neither `()` nor `(void)` has parameters.
    }
    std::size_t count = 0;
    for (; more; ++count) {
        declaration_reader reader{source};
        parameter declared;
        if (!reader.read(tokens, declared)) return false;
        budget -= static_cast<std::ptrdiff_t>(reader.followed());
        if (budget < 0) return false;
        if (first) {
            if (!kernel.parameters.push(declared)) return false;
        } else {
            if (count == kernel.parameters.size) return false;
            keep_common(kernel.parameters.items[count], declared);
        }
        more = reader.more();
    }
    return count == kernel.parameters.size && !tokens.met_split_token();
}

constexpr outlined_kernel find_kernel(const outline& source, std::string_view name) {
    outlined_kernel kernel;
    const std::uint64_t hash = hash_text(name);
    bool readable = source.complete && !source.defines(hash);
    bool certain = true;
    std::ptrdiff_t budget = max_head_bytes;
    for (const function_head *head = source.heads.items, *end = source.heads.end(); head != end; ++head) {
        if (head->hash != hash) continue;
        readable = readable && !(head->conditional && source.hides_kernels) &&
                   read_head(source, *head, kernel, budget);
        certain &= !head->conditional && kernel.body.empty();
        kernel.verdict = lookup::found;
        kernel.body = certain ? head->body.view() : std::string_view{};
    }
    if (!readable) {
        kernel.verdict = lookup::cannot_tell;
        kernel.parameters.size = 0;
    } else if (kernel.verdict != lookup::found) {
        bool any_kernel = false;
        bool hidden = source.hides_kernels;
        for (const function_head& head : source.heads) {
            any_kernel |= head.kernel;
            hidden |= source.defines(head.hash);
        }
        if (any_kernel && !hidden) kernel.verdict = lookup::missing;
    }
    return kernel;
}

/// Looks quickly through the characters for `name[...]` before an assignment, so that most bodies need not be
/// split into tokens.
constexpr bool seems_to_assign(std::string_view body, std::string_view name) {
    const char* const begin = body.data();
    const char* const end = begin + body.size();
    std::ptrdiff_t budget = end - begin;
    for (const char* cursor = begin;;) {
        while (cursor != end && *cursor != ']') ++cursor;
        if (cursor == end) return false;
        const char* open = cursor++;
        while (cursor != end && *cursor == ' ') ++cursor;
        // It looks for `=`, a member, or an operator such as `+=` or `++`.
        if (end - cursor < 2 ||
            !(*cursor == '=' ? cursor[1] != '=' : *cursor == '.' || cursor[1] == '=' || cursor[1] == *cursor))
            continue;
        for (int depth = 1; depth != 0 && open != begin && --budget > 0;) {
            --open;
            if (*open == ']') ++depth;
            if (*open == '[') --depth;
        }
        if (text_between(begin, open).ends_with(name)) return true;
    }
}

/// Whether `name[...]` between these tokens may declare an array, as in `float name[4];`.
constexpr bool may_declare_array(const token& before, const token& after) {
    if (before.is_word()) return true;
    if (before.is('*')) return after.is('=');
    return before.is(',') && (after.is('=') || after.is(';') || after.is(',') || after.is('['));
}

/// Whether the body certainly holds a statement that assigns to `name[...]`.
constexpr bool assigns_through(const outline& source, std::string_view body, std::string_view name) {
    if (name.empty() || body.size() > max_searched_body_bytes || !seems_to_assign(body, name) ||
        contains(body, "#"))
        return false;
    lexer tokens{body};
    bool assigned = false;
    token before;
    std::ptrdiff_t budget = max_lookahead_bytes;
    for (token current = tokens.next(); current; before = std::exchange(current, tokens.next())) {
        // A macro may drop its operand, or declare the name anew.
        if (current.is_word() && tokens.comes('(') && source.defines(hash_text(current.text))) return false;
        if (!current.is(name) || before.is('.')) continue;
        lexer ahead = tokens;
        if (!ahead.next().is('[')) return false;  // The pointer may be moved, or its name declared anew.
        skip_brackets(ahead);
        token after = ahead.next();
        const bool starts_statement = !before || one_of(before.text, "; { } ) else");
        if (!starts_statement && may_declare_array(before, after)) return false;
        while (after.is('.')) {
            ahead.next();  // the member
            after = ahead.next();
        }
        assigned |= starts_statement && (after.is_assignment() || after.is_increment());
        budget -= ahead.position() - tokens.position();
        if (budget < 0) return false;
    }
    return assigned && !tokens.met_split_token();
}

}  // namespace clsafe::detail
