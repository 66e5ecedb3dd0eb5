// What can be told of a source at compile time, when its options and includes are not yet known.
// Every answer is either certain or "cannot tell".
#pragma once

#include <cstddef>
#include <string_view>

#include "../lex/signature.hpp"

namespace clsafe::detail {

/// More than this would take a compiler too long. Tokens are counted outside function bodies and parameter
/// lists.
inline constexpr std::size_t max_outlined_bytes = 48 * 1024, max_outlined_tokens = 3000;

template <class T, std::size_t Capacity>
struct small_list {
    T items[Capacity] = {};
    std::size_t size = 0;

    constexpr bool push(const T& item) { return size < Capacity && (items[size++] = item, true); }
    constexpr const T* begin() const { return items; }
    constexpr const T* end() const { return items + size; }
};

/// Unlike a string_view it is trivial, so a long array of them costs constant evaluation nothing.
struct text_range {
    const char *first, *last;
    constexpr std::string_view view() const { return text_between(first, last); }
};

struct function_head {
    text_range name, parameters, body;
    std::uint64_t hash;
    bool kernel, conditional;
};

/// The functions, macros and typedefs at the top level of a source.
class outline : public definitions {
public:
    small_list<function_head, 128> heads;  ///< Of functions that return nothing.
    bool complete = true;                  ///< False if nothing at all can be told.
    bool hides_kernels = false;            ///< An include or a macro may define kernels.

    constexpr outline() : complete{false} {}
    constexpr explicit outline(std::string_view text) : end_{text.data() + text.size()} {
        complete = text.size() <= max_outlined_bytes;
        if (!complete) return;
        scan s{lexer{text}};
        for (token t = take(s); t.kind != token_kind::end;) {
            if (t.single == '#' && t.starts_line) {
                t = directive(s);
                continue;
            }
            complete &= t.single != '#' || s.skipped_from != 0;
            if (s.skipped_from == 0) code(t, s);
            if (s.depth > 0 || s.skipped_from != 0) s.in.skip_code('{', '}');
            t = take(s);
        }
        complete &= s.depth == 0 && s.branches.size == 0 && !s.in.met_split_token();
    }

    constexpr definition meaning_of(std::string_view, std::uint64_t hash, const char* use) const override {
        for (std::size_t i = newest_[hash % buckets]; i != 0; i = names_.items[i - 1].older) {
            const named_definition& d = names_.items[i - 1];
            if (d.hash != hash || d.at > use) continue;
            // An include may have defined it anew.
            for (std::size_t n = 0; d.is == definition::form::macro && n != includes_.size; ++n)
                if (includes_.items[n] > d.at && includes_.items[n] < use)
                    return {definition::form::uncertain, {}};
            return {d.is, d.text.view()};
        }
        return {};
    }

    /// Whether any macro or typedef has this name.
    constexpr bool defines(std::uint64_t hash) const {
        return meaning_of({}, hash, end_).is != definition::form::none;
    }

private:
    static constexpr std::size_t buckets = 61;

    struct named_definition {
        std::uint64_t hash;
        const char* at;  ///< It holds from here on.
        text_range text;
        definition::form is;
        std::size_t older;  ///< The previous entry of its bucket, from 1.
    };
    struct branch {
        int depth;
        bool constant;  ///< So far decided by a plain 0 or 1.
        bool taken;
    };
    struct scan {
        lexer in;
        small_list<branch, 32> branches{};
        std::size_t skipped_from = 0;  ///< The nesting at which a branch is known to be left out.
        std::size_t tokens = 0;
        int depth = 0;
        bool kernel = false, returns_void = false, in_head = false, conditional = false;
        const char* body = nullptr;
    };

    constexpr token take(scan& s) {
        complete &= ++s.tokens <= max_outlined_tokens;
        return complete ? s.in.next() : token{};
    }

    /// Reads on past the bracket that closes one already read, and returns where it is.
    constexpr const char* skip_group(scan& s, char open, char close) {
        // Branches need not pair their brackets up, nor lie wholly inside.
        for (int depth = 1, branches = 0;;) {
            s.in.skip_code(open, close);
            const token t = take(s);
            if (t.single == '#') {
                const std::string_view name = take(s).text;
                branches += name.starts_with("if") ? 1 : name == "endif" ? -1 : 0;
                complete &=
                    branches > 0 ? !one_of(name, "define undef include") : branches == 0 && name == "endif";
            }
            depth += t.single == open ? 1 : t.single == close ? -1 : 0;
            complete &= t.kind != token_kind::end && (depth != 0 || branches == 0);
            if (!complete || depth == 0) return t.text.data();
        }
    }

    constexpr void define(const token& name, const char* at, definition::form is, text_range text) {
        const std::uint64_t hash = hash_text(name.text);
        complete &= names_.push({hash, at, text, is, newest_[hash % buckets]});
        if (complete) newest_[hash % buckets] = names_.size;
    }

    /// Returns the first token after it.
    constexpr token directive(scan& s) {
        token words[3];  // the name, and what follows
        std::size_t count = 0;
        const char* end = s.in.position();
        bool makes_kernels = false;
        token t = take(s);
        for (; t.kind != token_kind::end && !t.starts_line; end = s.in.position(), t = take(s)) {
            if (count < 3) words[count] = t;
            makes_kernels |= ++count > 2 && t.single == 0 && (t.is("##") || t.is_keyword("kernel"));
        }
        const token& name = words[0];
        if (name.text.starts_with("if") || name.text.starts_with("el") || name.is("endif")) {
            conditional(name, count == 2 ? words[1].text : std::string_view{}, s);
        } else if (s.skipped_from == 0 && name.text.starts_with("include")) {
            hides_kernels = true;
            complete &= includes_.push(end);
        } else if (s.skipped_from == 0 && count > 1 && (name.is("define") || name.is("undef"))) {
            hides_kernels |= makes_kernels;
            using enum definition::form;
            const bool takes_arguments = words[2].is('(') && !words[2].after_space;
            define(words[1], end,
                   name.is("undef") || s.conditional ? uncertain
                   : takes_arguments                 ? macro_with_parameters
                                                     : macro,
                   {words[1].text.data() + words[1].text.size(), end});
        }
        return t;
    }

    constexpr void conditional(const token& name, std::string_view only_operand, scan& s) {
        complete &=
            name.text.starts_with("if") ? s.branches.push({s.depth, true, false}) : s.branches.size > 0;
        if (!complete) return;
        if (s.skipped_from == s.branches.size) s.skipped_from = 0;
        if (name.is("endif")) {
            --s.branches.size;
        } else if (s.skipped_from == 0) {
            branch& b = s.branches.items[s.branches.size - 1];
            const bool plain = name.is("if") || name.is("elif");
            if (b.taken || (plain && only_operand == "0")) return void(s.skipped_from = s.branches.size);
            b.taken = name.is("else") || (plain && only_operand == "1");
            b.constant &= b.taken;
            s.depth = b.depth;
        }
        s.conditional = false;
        for (const branch& b : s.branches) s.conditional |= !b.constant;
    }

    constexpr void code(const token& t, scan& s) {
        if (t.single == '{') {
            if (s.depth++ != 0) return;
            s.body = s.in.position();
            hides_kernels |= s.kernel && !s.in_head;
        } else if (t.single == '}') {
            complete &= --s.depth >= 0;
            if (s.depth != 0 || !complete) return;
            if (s.in_head) heads.items[heads.size - 1].body = {s.body, t.text.data()};
            s.kernel = s.returns_void = s.in_head = false;
        } else if (s.depth > 0) {
            return;
        } else if (t.single == ';') {
            // A prototype. It may be all that says `kernel`.
            if (s.in_head && !s.kernel && !s.conditional && !heads.items[heads.size - 1].conditional)
                --heads.size;
            s.kernel = s.returns_void = s.in_head = false;
        } else if (t.kind == token_kind::word) {
            top_level_word(t, s);
        }
    }

    constexpr void top_level_word(const token& t, scan& s) {
        const std::uint64_t hash = hash_text(t.text);
        switch (hash) {
            case hash_text("__kernel"):
            case hash_text("kernel"):
                return void(s.kernel = true);
            case hash_text("void"):
                return void(s.returns_void = true);
            case hash_text("typedef"):
                return type_definition(s);
            default:
                if (!s.in.comes('(')) return;
        }
        take(s);
        const text_range inside{s.in.position(), skip_group(s, '(', ')')};
        if (!complete) return;
        if (!s.returns_void) {
            // A macro's call, unless it is a helper's head.
            hides_kernels |= !t.is_attribute() && (s.kernel || defines(hash));
        } else if (!t.is_attribute()) {
            const text_range name{t.text.data(), t.text.data() + t.text.size()};
            complete = s.in_head = heads.push({name, inside, {}, hash, s.kernel, s.conditional});
        }
    }

    constexpr void type_definition(scan& s) {
        const char* const start = s.in.position();
        token name, t = take(s);
        bool simple = true, plain = true, has_body = false;
        for (; t.kind != token_kind::end && !t.is(';'); t = take(s)) {
            complete &= !t.is('#');
            if (t.is_attribute() && take(s).is('(')) {
                skip_group(s, '(', ')');
            } else if (t.is('{')) {
                has_body = true, skip_group(s, '{', '}');
            } else if (t.is('[')) {
                plain = false, skip_brackets(s.in);
            } else if (t.is_word()) {
                plain &= !has_body || !defines(hash_text(t.text));
                name = t;
            } else {
                plain = false, simple &= t.is('*');
            }
        }
        const bool certain = simple && !s.conditional && (plain || !has_body);
        define(name, s.in.position(),
               !certain   ? definition::form::uncertain
               : has_body ? definition::form::record
                          : definition::form::type,
               {start, t.text.data()});
    }

    const char* end_ = nullptr;
    small_list<named_definition, 256> names_;
    small_list<const char*, 16> includes_;
    std::size_t newest_[buckets] = {};
};

}  // namespace clsafe::detail
