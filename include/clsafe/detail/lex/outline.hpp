// What can be told of a source at compile time, when its options and includes are not yet known.
//
// An outline is made in one pass over the top level of the text, which skips the bodies of functions. It
// notes where each `void` function has its name, its parameters and its body, and what each macro and typedef
// stands for. No macro is expanded, and only `#if 0` and `#if 1` are decided. Whatever stands under another
// condition is marked as conditional or uncertain, so every answer is either certain or "cannot tell".
#pragma once

#include <cstddef>
#include <string_view>

#include "../lex/signature.hpp"

namespace clsafe::detail {

/// A larger source would take a compiler too long to outline. Tokens are counted outside function bodies and
/// parameter lists.
inline constexpr std::size_t max_outlined_bytes = 48 * 1024;
inline constexpr std::size_t max_outlined_tokens = 3000;

/// A list that a constant can hold, which a `std::vector` is not.
template <class T, std::size_t Capacity>
struct small_list {
    T items[Capacity] = {};
    std::size_t size = 0;

    /// Returns false if the list is full.
    constexpr bool push(const T& item) {
        if (size == Capacity) return false;
        items[size++] = item;
        return true;
    }
    constexpr const T* begin() const { return items; }
    constexpr const T* end() const { return items + size; }
};

/// Unlike a string_view it is trivial, so a long array of them costs constant evaluation nothing.
struct text_range {
    const char* first;
    const char* last;
    constexpr std::string_view view() const { return text_between(first, last); }
};

struct function_head {
    text_range name;
    text_range parameters;
    text_range body;
    std::uint64_t hash;  ///< Of the name.
    bool kernel;
    bool conditional;  ///< It stands under an `#if` that cannot be decided.
};

/// The functions, macros and typedefs at the top level of a source.
class outline : public definitions {
public:
    static constexpr std::size_t max_heads = 128;

    small_list<function_head, max_heads> heads;  ///< Of functions that return nothing.
    bool complete = true;                        ///< False if nothing at all can be told.
    bool hides_kernels = false;                  ///< An include or a macro may define kernels.

    constexpr outline() : complete{false} {}
    constexpr explicit outline(std::string_view text) : end_{text.data() + text.size()} {
        complete = text.size() <= max_outlined_bytes;
        if (!complete) return;
        scan state{lexer{text}};
        for (token next = take_token(state); next.kind != token_kind::end;) {
            if (next.single == '#' && next.starts_line) {
                next = read_directive(state);
                continue;
            }
            complete &= next.single != '#' || state.skipped_from != 0;
            if (state.skipped_from == 0) read_code(next, state);
            if (state.depth > 0 || state.skipped_from != 0) state.reader.skip_code('{', '}');
            next = take_token(state);
        }
        complete &= state.depth == 0 && state.branches.size == 0 && !state.reader.met_split_token();
    }

    constexpr definition meaning_of(std::string_view, std::uint64_t hash, const char* use) const override {
        for (std::size_t i = newest_[hash % buckets]; i != 0; i = names_.items[i - 1].older) {
            const named_definition& entry = names_.items[i - 1];
            if (entry.hash != hash || entry.start > use) continue;
            // An include may have defined it anew.
            for (std::size_t include = 0; entry.is == definition::form::macro && include != includes_.size;
                 ++include)
                if (includes_.items[include] > entry.start && includes_.items[include] < use)
                    return {definition::form::uncertain, {}};
            return {entry.is, entry.text.view()};
        }
        return {};
    }

    /// Whether any macro or typedef has this name.
    constexpr bool defines(std::uint64_t hash) const {
        return meaning_of({}, hash, end_).is != definition::form::none;
    }

private:
    static constexpr std::size_t buckets = 61;
    static constexpr std::size_t max_names = 256;
    static constexpr std::size_t max_includes = 16;
    static constexpr std::size_t max_open_branches = 32;

    struct named_definition {
        std::uint64_t hash;
        const char* start;  ///< The definition holds from this place in the text on.
        text_range text;
        definition::form is;
        std::size_t older;  ///< The previous entry of its bucket, from 1.
    };
    struct branch {
        int depth;      ///< Of braces, at the `#if`.
        bool constant;  ///< So far decided by a plain 0 or 1.
        bool taken;
    };
    /// The state of the pass over the text.
    struct scan {
        lexer reader;
        small_list<branch, max_open_branches> branches{};
        std::size_t skipped_from = 0;  ///< The nesting at which a branch is known to be left out.
        std::size_t tokens = 0;
        int depth = 0;             ///< Of braces.
        bool conditional = false;  ///< Some open branch is not constant.
        // The rest is about the current declaration at the top level.
        bool kernel = false;
        bool returns_void = false;
        bool in_head = false;  ///< It is the last of `heads`.
        const char* body = nullptr;
    };

    constexpr token take_token(scan& state) {
        complete &= ++state.tokens <= max_outlined_tokens;
        return complete ? state.reader.next() : token{};
    }

    /// Skips to the bracket that closes one already read, takes it too, and returns its position.
    constexpr const char* skip_group(scan& state, char open, char close) {
        // The branches of an `#if` need not balance their brackets, or lie wholly inside the group.
        for (int depth = 1, branches = 0;;) {
            state.reader.skip_code(open, close);
            const token next = take_token(state);
            if (next.single == '#') {
                const std::string_view name = take_token(state).text;
                if (name.starts_with("if")) ++branches;
                if (name == "endif") --branches;
                complete &=
                    branches > 0 ? !one_of(name, "define undef include") : branches == 0 && name == "endif";
            }
            if (next.single == open) ++depth;
            if (next.single == close) --depth;
            complete &= next.kind != token_kind::end && (depth != 0 || branches == 0);
            if (!complete || depth == 0) return next.text.data();
        }
    }

    constexpr void define(const token& name, const char* start, definition::form is, text_range text) {
        const std::uint64_t hash = hash_text(name.text);
        complete &= names_.push({hash, start, text, is, newest_[hash % buckets]});
        if (complete) newest_[hash % buckets] = names_.size;
    }

    /// Reads a directive whose `#` was just taken, and returns the first token after its line.
    constexpr token read_directive(scan& state) {
        token words[3];  // the name, and what follows
        std::size_t count = 0;
        const char* end = state.reader.position();
        bool makes_kernels = false;
        token next = take_token(state);
        for (; next.kind != token_kind::end && !next.starts_line; next = take_token(state)) {
            if (count < 3) words[count] = next;
            ++count;
            makes_kernels |= count > 2 && next.single == 0 && (next.is("##") || next.is_keyword("kernel"));
            end = state.reader.position();
        }
        const token& name = words[0];
        if (name.text.starts_with("if") || name.text.starts_with("el") || name.is("endif")) {
            read_conditional(name, count == 2 ? words[1].text : std::string_view{}, state);
        } else if (state.skipped_from == 0 && name.text.starts_with("include")) {
            hides_kernels = true;
            complete &= includes_.push(end);
        } else if (state.skipped_from == 0 && count > 1 && (name.is("define") || name.is("undef"))) {
            hides_kernels |= makes_kernels;
            const bool takes_arguments = words[2].is('(') && !words[2].after_space;
            definition::form form =
                takes_arguments ? definition::form::macro_with_parameters : definition::form::macro;
            if (name.is("undef") || state.conditional) form = definition::form::uncertain;
            const text_range replacement{words[1].text.data() + words[1].text.size(), end};
            define(words[1], end, form, replacement);
        }
        return next;
    }

    /// Follows an `#if`, `#else`, `#endif` or the like. `only_operand` is empty if there are several.
    constexpr void read_conditional(const token& name, std::string_view only_operand, scan& state) {
        complete &= name.text.starts_with("if") ? state.branches.push({state.depth, true, false})
                                                : state.branches.size > 0;
        if (!complete) return;
        if (state.skipped_from == state.branches.size) state.skipped_from = 0;
        if (name.is("endif")) {
            --state.branches.size;
        } else if (state.skipped_from == 0) {
            branch& open = state.branches.items[state.branches.size - 1];
            const bool plain = name.is("if") || name.is("elif");
            if (open.taken || (plain && only_operand == "0")) {
                state.skipped_from = state.branches.size;
                return;
            }
            open.taken = name.is("else") || (plain && only_operand == "1");
            open.constant &= open.taken;
            state.depth = open.depth;
        }
        state.conditional = false;
        for (const branch& open : state.branches) state.conditional |= !open.constant;
    }

    /// Takes a token that is not part of a directive.
    constexpr void read_code(const token& next, scan& state) {
        if (next.single == '{') {
            if (state.depth++ != 0) return;
            state.body = state.reader.position();
            hides_kernels |= state.kernel && !state.in_head;
        } else if (next.single == '}') {
            complete &= --state.depth >= 0;
            if (state.depth != 0 || !complete) return;
            if (state.in_head) heads.items[heads.size - 1].body = {state.body, next.text.data()};
            state.kernel = state.returns_void = state.in_head = false;
        } else if (state.depth > 0) {
            return;
        } else if (next.single == ';') {
            // This ends a prototype. One that says `kernel` is kept, because the definition may not repeat
            // the word.
            if (state.in_head && !state.kernel && !state.conditional &&
                !heads.items[heads.size - 1].conditional)
                --heads.size;
            state.kernel = state.returns_void = state.in_head = false;
        } else if (next.kind == token_kind::word) {
            read_top_level_word(next, state);
        }
    }

    constexpr void read_top_level_word(const token& next, scan& state) {
        const std::uint64_t hash = hash_text(next.text);
        switch (hash) {
            case hash_text("__kernel"):
            case hash_text("kernel"):
                state.kernel = true;
                return;
            case hash_text("void"):
                state.returns_void = true;
                return;
            case hash_text("typedef"):
                return read_typedef(state);
            default:
                if (!state.reader.comes('(')) return;
        }
        take_token(state);
        const text_range inside{state.reader.position(), skip_group(state, '(', ')')};
        if (!complete) return;
        if (!state.returns_void) {
            // This is a call of a macro, which may define kernels, unless it is the head of a helper
            // function.
            hides_kernels |= !next.is_attribute() && (state.kernel || defines(hash));
        } else if (!next.is_attribute()) {
            const text_range name{next.text.data(), next.text.data() + next.text.size()};
            complete = heads.push({name, inside, {}, hash, state.kernel, state.conditional});
            state.in_head = complete;
        }
    }

    constexpr void read_typedef(scan& state) {
        const char* const start = state.reader.position();
        token name;
        bool simple = true;  // There is no symbol but stars, brackets and braces.
        bool plain = true;   // There is no symbol but braces, and no macro after them.
        bool has_body = false;
        token next = take_token(state);
        for (; next.kind != token_kind::end && !next.is(';'); next = take_token(state)) {
            complete &= !next.is('#');
            if (next.is_attribute() && take_token(state).is('(')) {
                skip_group(state, '(', ')');
            } else if (next.is('{')) {
                has_body = true;
                skip_group(state, '{', '}');
            } else if (next.is('[')) {
                plain = false;
                skip_brackets(state.reader);
            } else if (next.is_word()) {
                plain &= !has_body || !defines(hash_text(next.text));
                name = next;
            } else {
                plain = false;
                simple &= next.is('*');
            }
        }
        const bool certain = simple && !state.conditional && (plain || !has_body);
        definition::form form = has_body ? definition::form::record : definition::form::type;
        if (!certain) form = definition::form::uncertain;
        define(name, state.reader.position(), form, {start, next.text.data()});
    }

    const char* end_ = nullptr;
    small_list<named_definition, max_names> names_;
    small_list<const char*, max_includes> includes_;  ///< Where each `#include` ends.
    std::size_t newest_[buckets] = {};  ///< A hash table: the last entry of `names_` in each bucket, from 1.
};

}  // namespace clsafe::detail
