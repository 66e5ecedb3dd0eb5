// The tokens of OpenCL C, and the lexer that cuts a text into them. `x[i] += 2.0f` gives the word `x`, the
// symbol `[`, and so on to the number `2.0f`. A token points into the text, and comments count as space. The
// lexer accepts any bytes, and knows nothing of keywords or directives.
//
// It serves both run time and compile time. A compiler allows constant evaluation only so many steps, and
// each call and each access to a member is one. So the common paths are loops over local variables, with
// their tests of characters written out.
#pragma once

#include <cstdint>
#include <string_view>

#include "characters.hpp"

namespace clsafe::detail {

enum class token_kind : std::uint8_t { end, word, number, literal, symbol, pragma };

struct token {
    std::string_view text;
    std::uint32_t line = 0;
    std::uint32_t file = 0;
    token_kind kind = token_kind::end;
    char single = 0;  ///< The character of a one-character symbol or a digraph, else 0.
    bool starts_line = false;
    bool after_space = false;
    bool no_expand = false;  ///< A macro's name met inside its own expansion.

    constexpr bool is(char symbol) const { return single == symbol; }
    constexpr bool is(std::string_view spelling) const { return text == spelling; }
    constexpr bool is_word() const { return kind == token_kind::word; }
    constexpr bool opens() const { return single == '(' || single == '[' || single == '{'; }
    constexpr bool closes() const { return single == ')' || single == ']' || single == '}'; }
    constexpr explicit operator bool() const { return kind != token_kind::end; }

    /// Whether this is the keyword, with or without its two leading underscores.
    constexpr bool is_keyword(std::string_view bare) const {
        if (text.size() == bare.size()) return text == bare;
        return text.size() == bare.size() + 2 && text[0] == '_' && text[1] == '_' && text.substr(2) == bare;
    }
    constexpr bool is_attribute() const { return is("__attribute__") || is("__attribute"); }
    constexpr bool is_assignment() const {
        return single == '=' ||
               (kind == token_kind::symbol && one_of(text, "+= -= *= /= %= &= |= ^= <<= >>="));
    }
    constexpr bool is_increment() const { return is("++") || is("--"); }
};

class lexer {
public:
    constexpr explicit lexer(std::string_view text) : at_{text.data()}, end_{at_ + text.size()}, begin_{at_} {
        const bool has_byte_order_mark =
            end_ - at_ >= 3 && at_[0] == '\xEF' && at_[1] == '\xBB' && at_[2] == '\xBF';
        if (has_byte_order_mark) at_ += 3;
    }

    /// At the end of the text, the token is false.
    constexpr token next() {
        const bool after_space = skip_space(), starts_line = at_line_start_;
        const std::uint32_t line = line_;
        const char *const start = at_, *const end = end_, *at = start;
        token_kind kind = token_kind::end;
        char single = 0;
        at_line_start_ = false;
        if (at != end) {
            const char c = *at++;
            if (c >= 'a' ? c <= 'z' : c == '_' || (c >= 'A' && c <= 'Z')) {
                kind = token_kind::word;
                while (at != end && (*at >= 'a' ? *at <= 'z' : *at == '_')) ++at;
                at_ = at;
                if (at != end && *at != ' ' && *at != ',') skip_word();
            } else if (c == ',' || c == '(' || c == ')' || c == ';' || c == '{' || c == '}') {
                at_ = at;
                kind = token_kind::symbol;
                single = c;
            } else {
                at_ = at;
                kind = finish_other_token(c, single);
            }
        }
        return {{start, static_cast<std::size_t>(at_ - start)},
                line,
                0,
                kind,
                single,
                starts_line,
                after_space,
                false};
    }

    /// A lower-case word, as its `hash_text`; or a star or a comma, as itself.
    struct plain_token {
        const char* start;
        std::uint64_t hash;
    };

    /// Nearly every token of a parameter list is plain, and this reads one in half the steps of `next`.
    /// The hash is 0 if nothing was read.
    constexpr plain_token next_plain() {
        const char* const start = at_ + (at_ != end_ && *at_ == ' ');
        std::uint64_t hash = hash_start;
        char c = 0;
        int length = 0;
        for (const auto most = end_ - start;
             length != most && ((c = start[length]) >= 'a' ? c <= 'z' : c == '_'); ++length)
            hash = (hash ^ static_cast<unsigned>(c)) * hash_factor;
        if (length != 0 && (c == ' ' || c == '*' || c == ',' || start + length == end_)) {
            at_ = start + length;
            return {start, hash};
        }
        if (length != 0 || (c != ',' && c != '*')) return {start, 0};
        at_ = start + 1;
        return {start, static_cast<std::uint64_t>(c)};
    }

    constexpr token peek() const { return lexer{*this}.next(); }

    /// Whether the next token starts with this character.
    constexpr bool comes(char c) const {
        const char* at = at_;
        while (at != end_ && *at == ' ') ++at;
        if (at == end_) return false;
        if (*at > ' ' && *at < 127 && *at != '/' && *at != '\\') return *at == c;
        return peek().text.starts_with(c);
    }

    /// Skips to the next `open`, `close` or directive without making tokens, and without counting lines.
    /// The brackets are either parentheses or braces.
    constexpr void skip_code(char open, char close) {
        const char *at = at_, *const end = end_;
        const char highest_stop = close == ')' ? ')' : '\'';
        while (at != end) {
            // This stops at quotes, '#', slashes and the brackets, and at a few of their neighbours in ASCII.
            std::ptrdiff_t skipped = 0;
            char c = 0;
            for (const auto size = end - at;
                 skipped != size && ((c = at[skipped]) > highest_stop ? c < '{' && c != '/' : c < '"');)
                ++skipped;
            at += skipped;
            if (at == end || c == open || c == close || c == '#') break;
            ++at;
            if (c == '"' || c == '\'') {
                at_ = at;
                skip_literal(c);
                at = at_;
            } else if (c == '/' && at != end && (*at == '/' || *at == '*' || *at == '\\')) {
                at_ = at - 1;
                skip_comment();
                if (at_ > at) at = at_;
            }
        }
        // The line break before a directive is left for `next` to see.
        if (at != end && *at == '#')
            while (at != at_ && (at[-1] == ' ' || at[-1] == '\t' || at[-1] == '\n' || at[-1] == '\r')) --at;
        at_ = at;
    }

    /// Whether a splice was met that may have cut a token in two. The halves are not joined here.
    constexpr bool met_split_token() const { return met_split_token_; }
    constexpr bool met_endless_comment() const { return met_endless_comment_; }
    constexpr const char* position() const { return at_; }
    constexpr std::uint32_t line() const { return line_; }
    constexpr void set_line(std::uint32_t line) { line_ = line; }

private:
    /// Returns whether there was one.
    constexpr bool skip_splice() {
        const std::size_t length = splice_length(at_, end_);
        at_ += length;
        line_ += length != 0;
        return length != 0;
    }

    /// Skips spaces, comments and splices. Returns whether there was a space or a comment.
    constexpr bool skip_space() {
        const char* const end = end_;
        for (bool spaced = false;;) {
            const char* at = at_;
            while (at != end && *at == ' ') ++at;
            spaced |= at != at_;
            at_ = at;
            if (at == end || (*at > ' ' && *at < 127 && *at != '/' && *at != '\\')) return spaced;
            if (*at == '\\') {
                if (!skip_splice()) return spaced;
                met_split_token_ |= at != begin_ && at_ != end && may_share_token(at[-1], *at_);
            } else if (*at == '\n' || *at == '\r') {
                ++at_;
                line_ += *at == '\n';
                spaced = at_line_start_ = true;
            } else if (*at == '\t' || *at == '\f' || *at == '\v') {
                ++at_;
                spaced = true;
            } else {
                if (*at == '/')
                    skip_comment();
                else
                    at_ += wide_space_length(at, end);
                if (at_ == at) return spaced;
                spaced = true;
            }
        }
    }

    /// From a slash. Does nothing if no comment starts there.
    constexpr void skip_comment() {
        const char* const second = at_ + 1;
        if (second == end_) return;
        if (*second == '/')
            skip_line_comment();
        else if (*second == '*')
            skip_block_comment();
        else
            met_split_token_ |= splice_length(second, end_) != 0;
    }

    /// A splice continues the comment on the next line.
    constexpr void skip_line_comment() {
        for (;;) {
            const char* const at = at_;
            std::ptrdiff_t skipped = 0;
            char c = 0;
            for (const auto size = end_ - at;
                 skipped != size && ((c = at[skipped]) > '\r' ? c != '\\' : c != '\n' && c != '\r');)
                ++skipped;
            at_ += skipped;
            if (at_ == end_ || c != '\\') return;
            if (!skip_splice()) ++at_;
        }
    }

    constexpr void skip_block_comment() {
        const char *at = at_ + 2, *const end = end_;
        for (;;) {
            std::ptrdiff_t skipped = 0;
            char c = 0;
            for (const auto size = end - at; skipped != size && (c = at[skipped]) != '*' && c != '\n';)
                ++skipped;
            at += skipped;
            if (at == end) break;
            ++at;
            if (c == '\n') {
                ++line_;
            } else if (at != end && *at == '/') {
                at_ = at + 1;
                return;
            } else if (at != end && *at == '\\') {
                // A splice may stand between the star and the slash.
                const char* const after = at + splice_length(at, end);
                met_split_token_ |= after != at && after != end && (*after == '/' || *after == '\\');
            }
        }
        met_endless_comment_ = true;
        at_ = end;
    }

    constexpr void skip_word() {
        while (at_ != end_ && is_word_character(*at_) &&
               ((*at_ & 0x80) == 0 || wide_space_length(at_, end_) == 0))
            ++at_;
    }

    /// As in C's preprocessor, a number takes all the letters, digits and points that follow it.
    constexpr void skip_number() {
        skip_word();
        while (at_ != end_ && (*at_ == '.' || (is_plus_or_minus(*at_) && is_exponent_letter(at_[-1])))) {
            ++at_;
            skip_word();
        }
    }

    /// A quote with no partner on its line, as in prose under `#if 0`, takes the rest of the line.
    constexpr void skip_literal(char quote) {
        for (bool escaped = false; at_ != end_ && *at_ != '\n' && *at_ != '\r';) {
            if (*at_ == '\\' && skip_splice()) continue;
            const char c = *at_++;
            if (c == quote && !escaped) return;
            escaped = c == '\\' && !escaped;
        }
    }

    /// Reads the rest of a token that starts with `first`. For a symbol, it sets `single`.
    constexpr token_kind finish_other_token(char first, char& single) {
        if ((first >= '0' && first <= '9') || (first == '.' && at_ != end_ && is_decimal_digit(*at_))) {
            skip_number();
            return token_kind::number;
        }
        if (first == '"' || first == '\'') {
            skip_literal(first);
            return token_kind::literal;
        }
        if (first == '$' || (first & 0x80) != 0) {
            skip_word();
            return token_kind::word;
        }
        single = at_ == end_ || *at_ == ' ' ? first : finish_symbol(first, *at_);
        return token_kind::symbol;
    }

    /// Reads the rest of a symbol, and returns the token's `single`.
    constexpr char finish_symbol(char first, char second) {
        if (const char meaning = digraph(first, second)) {
            ++at_;
            return meaning;
        }
        const int rest = rest_of_operator(first, second);
        at_ += rest;
        return rest == 0 ? first : '\0';
    }

    /// The character that two others stand for, as `<:` does for `[`, or 0.
    static constexpr char digraph(char first, char second) {
        if (first == '<' && second == ':') return '[';
        if (first == '<' && second == '%') return '{';
        if (first == ':' && second == '>') return ']';
        if (first == '%' && second == '>') return '}';
        return first == '%' && second == ':' ? '#' : '\0';
    }

    /// How many characters an operator has after its first. The lexer is at the second.
    constexpr int rest_of_operator(char first, char second) const {
        if (second == first) {
            const char third = at_ + 1 != end_ ? at_[1] : '\0';
            if (first == '<' || first == '>') return third == '=' ? 2 : 1;
            if (first == '.') return third == '.' ? 2 : 0;
            return contains("+-&|#=", {&first, 1}) ? 1 : 0;
        }
        if (second == '=') return contains("+-*/%<>!&|^", {&first, 1}) ? 1 : 0;
        return first == '-' && second == '>' ? 1 : 0;
    }

    const char* at_;
    const char* end_;
    const char* begin_;
    std::uint32_t line_ = 1;
    bool at_line_start_ = true;
    bool met_split_token_ = false;
    bool met_endless_comment_ = false;
};

/// Reads on past the bracket that closes one already read, and returns it (or the end).
constexpr token skip_brackets(lexer& in) {
    for (int depth = 1;;) {
        const token next = in.next();
        if (next.opens()) ++depth;
        if (next.closes()) --depth;
        if (!next || depth == 0) return next;
    }
}

}  // namespace clsafe::detail
