// What an outline tells of one kernel.
#pragma once

#include "../lex/outline.hpp"

namespace clsafe::detail {

enum class lookup : std::uint8_t { cannot_tell, missing, found };

struct outlined_kernel {
    lookup verdict = lookup::cannot_tell;
    small_list<parameter, 48> parameters;
    std::string_view body;  ///< Empty unless it is certain.
};

/// Keeps of `a` only what `b` agrees with, and takes the later name, as a prototype need have none.
constexpr void keep_common(parameter& a, const parameter& b) {
    if (a.kind != b.kind) a.kind = binding::unknown;
    if (a.type != b.type || a.untyped != b.untyped || a.rows != b.rows) a.type = {};
    a.read_only &= b.read_only;
    a.write_only &= b.write_only;
    if (!b.name.empty()) a.name = b.name;
}

/// Reads one head into `kernel`, or merges it with those already read. `budget` is in bytes of text.
constexpr bool read_head(const outline& source, const function_head& head, outlined_kernel& kernel,
                         std::ptrdiff_t& budget) {
    const bool first = kernel.verdict != lookup::found;
    budget -= head.parameters.last - head.parameters.first;
    if (budget < 0) return false;
    lexer in{head.parameters.view()};
    bool more = true;
    if (!in.comes('_')) {
        lexer ahead = in;
        const token t = ahead.next();
        more = t && (!t.is("void") || ahead.next());
    }
    std::size_t count = 0;
    for (; more; ++count) {
        declaration_reader reader{source};
        parameter p;
        if (!reader.read(in, p) || (budget -= static_cast<std::ptrdiff_t>(reader.followed())) < 0)
            return false;
        if (first ? !kernel.parameters.push(p) : count == kernel.parameters.size) return false;
        if (!first) keep_common(kernel.parameters.items[count], p);
        more = reader.more();
    }
    return count == kernel.parameters.size && !in.met_split_token();
}

constexpr outlined_kernel find_kernel(const outline& source, std::string_view name) {
    outlined_kernel kernel;
    const std::uint64_t hash = hash_text(name);
    bool readable = source.complete && !source.defines(hash), certain = true;
    std::ptrdiff_t budget = 4096;
    for (const function_head *head = source.heads.items, *end = source.heads.end(); head != end; ++head) {
        if (head->hash != hash) continue;
        readable = readable && !(head->conditional && source.hides_kernels) &&
                   read_head(source, *head, kernel, budget);
        certain &= !head->conditional && kernel.body.empty();
        kernel.verdict = lookup::found;
        kernel.body = certain ? head->body.view() : std::string_view{};
    }
    if (!readable) {
        kernel.verdict = lookup::cannot_tell, kernel.parameters.size = 0;
    } else if (kernel.verdict != lookup::found) {
        bool any_kernel = false, hidden = source.hides_kernels;
        for (const function_head& head : source.heads)
            any_kernel |= head.kernel, hidden |= source.defines(head.hash);
        if (any_kernel && !hidden) kernel.verdict = lookup::missing;
    }
    return kernel;
}

/// A quick look at the characters for `name[...]` before an assignment, which spares most bodies their
/// tokens.
constexpr bool seems_to_assign(std::string_view body, std::string_view name) {
    const char *const begin = body.data(), *const end = begin + body.size();
    std::ptrdiff_t budget = end - begin;
    for (const char* p = begin;;) {
        while (p != end && *p != ']') ++p;
        if (p == end) return false;
        const char* open = p++;
        while (p != end && *p == ' ') ++p;
        if (end - p < 2 || !(*p == '=' ? p[1] != '=' : *p == '.' || p[1] == '=' || p[1] == *p)) continue;
        for (int depth = 1; depth != 0 && open != begin && --budget > 0;)
            --open, depth += *open == ']' ? 1 : *open == '[' ? -1 : 0;
        if (text_between(begin, open).ends_with(name)) return true;
    }
}

/// Whether the body certainly holds a statement that assigns to `name[...]`.
constexpr bool assigns_through(const outline& source, std::string_view body, std::string_view name) {
    if (name.empty() || body.size() > 4096 || !seems_to_assign(body, name) || contains(body, "#"))
        return false;
    lexer in{body};
    bool assigned = false;
    token before;
    std::ptrdiff_t budget = 2048;
    for (token t = in.next(); t; before = t, t = in.next()) {
        // A macro may drop its operand, or declare the name anew.
        if (t.is_word() && in.comes('(') && source.defines(hash_text(t.text))) return false;
        if (!t.is(name) || before.is('.')) continue;
        lexer ahead = in;
        if (!ahead.next().is('[')) return false;  // perhaps moved or shadowed
        skip_brackets(ahead);
        token after = ahead.next();
        const bool statement = !before || one_of(before.text, "; { } ) else");
        if (!statement && (before.is_word() || ((before.is('*') || before.is(',')) && after.is('='))))
            return false;
        if (before.is(',') && (after.is(';') || after.is(',') || after.is('['))) return false;
        while (after.is('.')) ahead.next(), after = ahead.next();
        assigned |= statement && (after.is_assignment() || after.is_increment());
        if ((budget -= ahead.position() - in.position()) < 0) return false;
    }
    return assigned && !in.met_split_token();
}

}  // namespace clsafe::detail
