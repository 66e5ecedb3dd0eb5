// What can be told of a source at compile time, when its options and includes are not yet known.
// Every answer is either certain or "cannot tell".
#pragma once

#include <cstddef>
#include <string_view>

#include "signature.hpp"

namespace clsafe::detail {

/// Sources above this size would exhaust a compiler's budget for constant evaluation.
inline constexpr std::size_t max_outlined_bytes = 48 * 1024;

template <class T, std::size_t Capacity>
struct small_list {
    T items[Capacity] = {};
    std::size_t size = 0;

    constexpr bool push(const T& item) { return size < Capacity && (items[size++] = item, true); }
    constexpr const T* begin() const { return items; }
    constexpr const T* end() const { return items + size; }
};

struct function_head {
    std::string_view name, parameters, body;
    bool kernel = false;
    bool conditional = false;
};

/// The functions, macros and typedefs at the top level of a source.
class outline : public definitions {
public:
    small_list<function_head, 128> heads;
    bool complete = true;        ///< False if nothing at all can be told.
    bool hides_kernels = false;  ///< An include or a macro may define kernels.

    constexpr explicit outline(std::string_view text) {
        complete = text.size() <= max_outlined_bytes;
        if (!complete) return;
        lexer in{text};
        scan_state state;
        for (token t = in.next(); t && complete; t = in.next()) {
            if (t.is('#') && t.starts_line)
                directive(in, state);
            else if (state.skipped_from == 0)
                code(t, in, state);
            if (state.depth > 0) in.skip_plain_code();
        }
        complete &= state.depth == 0 && state.branches.size == 0 && !in.met_split_token();
    }

    constexpr definition find(std::string_view name) const override {
        definition found;
        for (const named_definition& d : names_) {
            if (d.size != name.size() || d.name != name) continue;
            if (found.is != definition::form::none) return {definition::form::uncertain, {}};
            found = d.meaning;
        }
        return found;
    }

private:
    struct named_definition {
        std::string_view name;
        std::size_t size = 0;
        definition meaning;
    };
    struct branch {
        int depth = 0;
        bool constant = false;  ///< So far decided by a plain 0 or 1.
        bool taken = false;
    };
    struct scan_state {
        small_list<branch, 64> branches;
        std::size_t skipped_from = 0;  ///< The nesting at which a branch is known to be left out.
        int depth = 0;
        bool kernel = false, returns_void = false, in_head = false;
        const char* body = nullptr;

        constexpr bool conditional() const {
            for (const branch& b : branches)
                if (!b.constant) return true;
            return false;
        }
    };

    constexpr void define(std::string_view name, definition meaning, bool certain) {
        complete &=
            names_.push({name, name.size(), certain ? meaning : definition{definition::form::uncertain, {}}});
    }

    static constexpr std::string_view rest_of_line(lexer& in) {
        const char* const start = in.position();
        for (lexer ahead = in;; in = ahead)
            if (const token t = ahead.next(); !t || t.starts_line) return text_between(start, in.position());
    }

    constexpr void directive(lexer& in, scan_state& state) {
        lexer line{rest_of_line(in)};
        const token name = line.next();
        if (one_of(name.text, "if ifdef ifndef elif else endif elifdef elifndef"))
            return conditional(name, line, state);
        if (state.skipped_from != 0) return;
        if (name.is("include")) {
            hides_kernels = true;
            for (std::size_t i = 0; i < names_.size; ++i)
                if (names_.items[i].meaning.is == definition::form::macro)
                    names_.items[i].meaning.is = definition::form::uncertain;
        } else if (name.is("define") || name.is("undef")) {
            const token macro = line.next();
            const token first = line.peek();
            const std::string_view body = rest_of_line(line);
            hides_kernels |= contains(body, "kernel") || contains(body, "##");
            // A macro defined after a head does not apply to it.
            define(macro.text, {definition::form::macro, body},
                   name.is("define") && !state.conditional() && (!first.is('(') || first.after_space) &&
                       !used_by_a_head(macro.text));
        }
    }

    constexpr bool used_by_a_head(std::string_view name) const {
        for (const function_head& head : heads)
            if (contains(head.parameters, name)) return true;
        for (const named_definition& d : names_)
            if (d.meaning.is == definition::form::type ? contains(d.meaning.text, name)
                                                       : heads.size > 0 && contains(d.meaning.text, name))
                return true;
        return false;
    }

    constexpr void conditional(const token& name, lexer& line, scan_state& state) {
        const bool opening = name.text.starts_with("if");
        complete &= opening ? state.branches.push({state.depth, true, false}) : state.branches.size > 0;
        if (!complete) return;
        if (state.skipped_from == state.branches.size) state.skipped_from = 0;
        if (name.is("endif")) return void(--state.branches.size);
        if (state.skipped_from != 0) return;
        branch& b = state.branches.items[state.branches.size - 1];
        const token value = line.next();
        const bool plain = (name.is("if") || name.is("elif")) && !line.next();
        if (b.taken || (plain && value.is("0"))) return void(state.skipped_from = state.branches.size);
        b.taken = name.is("else") || (plain && value.is("1"));
        b.constant &= b.taken;
        state.depth = b.depth;
    }

    constexpr void code(const token& t, lexer& in, scan_state& state) {
        if (t.is('{')) {
            if (state.depth++ == 0) state.body = in.position();
        } else if (t.is('}')) {
            complete &= --state.depth >= 0;
            if (state.depth != 0) return;
            if (state.in_head) heads.items[heads.size - 1].body = text_between(state.body, t.text.data());
            state.kernel = state.returns_void = state.in_head = false;
        } else if (state.depth > 0) {
            return;
        } else if (t.is(';')) {
            if (state.in_head && !state.conditional() && !heads.items[heads.size - 1].conditional)
                --heads.size;
            state.kernel = state.returns_void = state.in_head = false;
        } else if (t.is_word()) {
            top_level_word(t, in, state);
        }
    }

    constexpr void top_level_word(const token& t, lexer& in, scan_state& state) {
        if (t.is_keyword("kernel")) return void(state.kernel = true);
        if (t.is("void")) return void(state.returns_void = true);
        if (t.is("typedef")) return type_definition(in, state);
        if (!in.peek().is('(')) return;
        in.next();
        const char* const start = in.position();
        const std::string_view inside = text_between(start, skip_brackets(in).text.data());
        if (t.is_attribute()) return;
        if (!state.returns_void) return void(hides_kernels |= state.kernel);
        // Brackets under #if need not pair up in the text.
        complete &= heads.push({t.text, inside, {}, state.kernel, state.conditional()}) &&
                    (!contains(inside, "#") || (contains(inside, "#if") && contains(inside, "endif")));
        state.in_head = complete;
    }

    constexpr void type_definition(lexer& in, const scan_state& state) {
        const char* const start = in.position();
        std::string_view name;
        bool simple = true;
        token t = in.next();
        for (; t && !t.is(';'); t = in.next()) {
            if (t.is_attribute())
                t = in.next();
            else
                simple &= !t.is(',') && !t.is('(');
            if (t.opens()) skip_brackets(in);
            if (t.is_word()) name = t.text;
        }
        const std::string_view text = text_between(start, t.text.data());
        complete &= !contains(text, "#") || (contains(text, "#if") && contains(text, "endif"));
        if (simple) define(name, {definition::form::type, text}, !state.conditional());
    }

    small_list<named_definition, 192> names_;
};

enum class lookup : std::uint8_t { cannot_tell, missing, found };

struct outlined_kernel {
    lookup verdict = lookup::cannot_tell;
    small_list<parameter, 48> parameters;
    std::string_view body;  ///< Empty unless it is certain.
};

/// Keeps of `a` only what `b` agrees with.
constexpr void keep_common(parameter& a, const parameter& b) {
    if (a.kind != b.kind) a.kind = binding::unknown;
    if (a.type != b.type || a.untyped != b.untyped) a.type = {};
    a.read_only &= b.read_only;
    a.write_only &= b.write_only;
}

constexpr outlined_kernel find_kernel(const outline& source, std::string_view name) {
    outlined_kernel kernel;
    if (!source.complete || source.find(name).is != definition::form::none) return kernel;
    bool hidden = source.hides_kernels;
    for (const function_head& head : source.heads) {
        if (head.name != name) continue;
        if (head.conditional && source.hides_kernels) return outlined_kernel();
        const bool first = kernel.verdict != lookup::found;
        std::size_t count = 0;
        const bool read = for_each_declaration(head.parameters, [&](std::string_view text) {
            parameter p;
            if (!declaration_reader{source}.read(text, p)) return false;
            if (first) return ++count, kernel.parameters.push(p);
            return count < kernel.parameters.size && (keep_common(kernel.parameters.items[count++], p), true);
        });
        if (!read || count != kernel.parameters.size) return outlined_kernel();
        kernel.verdict = lookup::found;
        kernel.body = first && !head.conditional ? head.body : std::string_view{};
    }
    if (kernel.verdict == lookup::found) return kernel;
    bool any_kernel = false;
    for (const function_head& head : source.heads) {
        any_kernel |= head.kernel;
        hidden |= source.find(head.name).is != definition::form::none;
    }
    if (any_kernel && !hidden) kernel.verdict = lookup::missing;
    return kernel;
}

/// Whether the body certainly holds a statement that assigns to `name[...]`.
constexpr bool assigns_through(const outline& source, std::string_view body, std::string_view name) {
    if (name.empty() || contains(body, "#")) return false;
    lexer in{body};
    bool assigned = false;
    token before;
    for (token t = in.next(); t; before = t, t = in.next()) {
        // A macro may drop its operand, or declare the name anew.
        if (t.is_word() && in.peek().is('(') && source.find(t.text).is != definition::form::none)
            return false;
        if (!t.is(name) || before.is('.')) continue;
        lexer ahead = in;
        if (!ahead.next().is('[')) return false;  // perhaps moved or shadowed
        skip_brackets(ahead);
        token after = ahead.next();
        const bool statement = !before || one_of(before.text, "; { } ) else");
        if (!statement && (before.is_word() || ((before.is('*') || before.is(',')) && after.is('='))))
            return false;
        if (before.is(',') && (after.is(';') || after.is(','))) return false;
        while (after.is('.')) ahead.next(), after = ahead.next();
        assigned |= statement && (after.is_assignment() || after.is_increment());
    }
    return assigned;
}

}  // namespace clsafe::detail
