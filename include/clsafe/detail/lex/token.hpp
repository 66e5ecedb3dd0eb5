// The tokenizer of OpenCL C. It serves compile time and run time, and accepts any bytes.
//
// In constant evaluation every call and every member access is dear, so the common paths are plain loops over
// a local pointer.
#pragma once

#include <cstdint>
#include <string_view>

#include "../text.hpp"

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
        return text.size() == bare.size() ? text == bare
                                          : text.size() == bare.size() + 2 && text[0] == '_' &&
                                                text[1] == '_' && text.substr(2) == bare;
    }
    constexpr bool is_attribute() const { return is("__attribute__") || is("__attribute"); }
    constexpr bool is_assignment() const {
        return single == '=' ||
               (kind == token_kind::symbol && one_of(text, "+= -= *= /= %= &= |= ^= <<= >>="));
    }
    constexpr bool is_increment() const { return is("++") || is("--"); }
};

constexpr bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') ||
           c == '$' || (c & 0x80) != 0;
}

/// The length of the UTF-8 space at `p`, such as the no-break space of text from a web page, or 0.
constexpr std::size_t wide_space_length(const char* p, const char* end) {
    const auto byte = [&](int i) { return end - p > i ? static_cast<unsigned char>(p[i]) : 0U; };
    if (byte(0) == 0xC2) return byte(1) == 0xA0 || byte(1) == 0x85 ? 2 : 0;
    if (byte(0) >> 4 != 0xE || byte(1) >> 6 != 2 || byte(2) >> 6 != 2) return 0;
    const unsigned code = (byte(0) & 15) << 12 | (byte(1) & 63) << 6 | (byte(2) & 63);
    const bool space = (code >= 0x2000 && code <= 0x200A) || code == 0x1680 || code == 0x180E ||
                       code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
    return space ? 3 : 0;
}

/// The length of the backslash and line break at `p`, or 0 if there is none.
constexpr std::size_t splice_length(const char* p, const char* end) {
    if (p == end || *p != '\\') return 0;
    const char* q = p + 1;
    while (q != end && (*q == ' ' || *q == '\t')) ++q;
    if (q == end || (*q != '\n' && *q != '\r')) return 0;
    if (*q == '\r' && q + 1 != end && q[1] == '\n') ++q;
    return static_cast<std::size_t>(q + 1 - p);
}

/// Whether a line splice between these characters may lie inside a token.
constexpr bool may_share_token(char before, char after) {
    const auto in_operator = [](char c) { return contains("+-*/%<>=!&|^#.:", {&c, 1}); };
    const auto word = [](char c) { return is_word_character(c) || c == '.'; };
    const auto sign = [](char c) { return c == '+' || c == '-'; };
    return after == '\\' || (word(before) && word(after)) ||
           (((before | 0x20) == 'e' || (before | 0x20) == 'p') && sign(after)) ||
           (sign(before) && after >= '0' && after <= '9') || (in_operator(before) && in_operator(after));
}

class lexer {
public:
    constexpr explicit lexer(std::string_view text) : p_{text.data()}, end_{p_ + text.size()}, begin_{p_} {
        if (end_ - p_ >= 3 && p_[0] == '\xEF' && p_[1] == '\xBB' && p_[2] == '\xBF') p_ += 3;
    }

    constexpr token next() {
        const bool spaced = skip_space(), first = fresh_line_;
        const std::uint32_t line = line_;
        const char *const start = p_, *const end = end_, *p = start;
        token_kind kind = token_kind::end;
        char single = 0;
        fresh_line_ = false;
        if (p != end) {
            const char c = *p++;
            if (c >= 'a' ? c <= 'z' : c == '_' || (c >= 'A' && c <= 'Z')) {
                kind = token_kind::word;
                while (p != end && (*p >= 'a' ? *p <= 'z' : *p == '_')) ++p;
                p_ = p;
                if (p != end && *p != ' ' && *p != ',') skip_word();
            } else {
                p_ = p;
                kind = c == ',' || c == '(' || c == ')' || c == ';' || c == '{' || c == '}'
                           ? (single = c, token_kind::symbol)
                           : other_token(c, single);
            }
        }
        return {{start, static_cast<std::size_t>(p_ - start)}, line, 0, kind, single, first, spaced, false};
    }

    /// A lower-case word, as its `hash_text`; or a star or a comma, as itself.
    struct plain_token {
        const char* start;
        std::uint64_t hash;
    };

    /// Nearly every token of a parameter list is plain, and this reads one in half the steps of `next`.
    /// The hash is 0 if nothing was read.
    constexpr plain_token next_plain() {
        const char* const start = p_ + (p_ != end_ && *p_ == ' ');
        std::uint64_t hash = hash_start;
        char c = 0;
        int length = 0;
        for (const auto most = end_ - start;
             length != most && ((c = start[length]) >= 'a' ? c <= 'z' : c == '_'); ++length)
            hash = (hash ^ static_cast<unsigned>(c)) * hash_factor;
        if (length != 0 && (c == ' ' || c == '*' || c == ',' || start + length == end_))
            return p_ = start + length, plain_token{start, hash};
        if (length != 0 || (c != ',' && c != '*')) return {start, 0};
        return p_ = start + 1, plain_token{start, static_cast<std::uint64_t>(c)};
    }

    constexpr token peek() const { return lexer{*this}.next(); }

    /// Whether the next token starts with this character.
    constexpr bool comes(char c) const {
        const char* p = p_;
        while (p != end_ && *p == ' ') ++p;
        if (p == end_ || (*p > ' ' && *p < 127 && *p != '/' && *p != '\\')) return p != end_ && *p == c;
        return peek().text.starts_with(c);
    }

    /// Skips to the next `open`, `close` or directive without making tokens, and without counting lines.
    constexpr void skip_code(char open, char close) {
        const char *p = p_, *const end = end_;
        const char highest_stop = close == ')' ? ')' : '\'';
        for (;;) {
            // It stops at quotes, '#', slashes and the brackets, and at a few of their neighbours.
            std::ptrdiff_t i = -1;
            char c = 0;
            for (const auto size = end - p;
                 ++i != size && ((c = p[i]) > highest_stop ? c < '{' && c != '/' : c < '"');) {
            }
            if ((p += i) == end) break;
            if (c == open || c == close || c == '#') break;
            ++p;
            if (c == '"' || c == '\'') p_ = p, skip_literal(c), p = p_;
            if (c != '/' || p == end) continue;
            if (*p == '/' || *p == '*' || *p == '\\') p_ = p - 1, skip_comment(), p = p_ < p ? p : p_;
        }
        // The line break before a directive is left for `next` to see.
        if (p != end && *p == '#')
            while (p != p_ && (p[-1] == ' ' || p[-1] == '\t' || p[-1] == '\n' || p[-1] == '\r')) --p;
        p_ = p;
    }

    /// Whether a splice was met that may have cut a token in two. The halves are not joined here.
    constexpr bool met_split_token() const { return split_; }
    constexpr bool met_endless_comment() const { return endless_comment_; }
    constexpr const char* position() const { return p_; }
    constexpr std::uint32_t line() const { return line_; }
    constexpr void set_line(std::uint32_t line) { line_ = line; }

private:
    constexpr bool skip_splice() {
        const std::size_t length = splice_length(p_, end_);
        p_ += length;
        line_ += length != 0;
        return length != 0;
    }

    /// True if there was any.
    constexpr bool skip_space() {
        const char* const end = end_;
        for (bool spaced = false;;) {
            const char* p = p_;
            while (p != end && *p == ' ') ++p;
            if (p != p_) spaced = true, p_ = p;
            if (p == end) return spaced;
            const char c = *p;
            if (c > ' ' && c < 127 && c != '/' && c != '\\') return spaced;
            if (c == '\n' || c == '\r') {
                line_ += c == '\n', fresh_line_ = spaced = true, ++p_;
            } else if (c == '\t' || c == '\f' || c == '\v') {
                spaced = true, ++p_;
            } else if (c == '\\') {
                if (!skip_splice()) return spaced;
                split_ |= p != begin_ && p_ != end && may_share_token(p[-1], *p_);
            } else {
                c == '/' ? skip_comment() : void(p_ += wide_space_length(p, end));
                if (p_ == p) return spaced;
                spaced = true;
            }
        }
    }

    /// From a slash. Does nothing if no comment starts there.
    constexpr void skip_comment() {
        const char *p = p_ + 1, *const end = end_;
        split_ |= splice_length(p, end) != 0;
        if (p != end && *p == '/') {
            for (;; p = skip_splice() ? p_ : p_ + 1) {
                std::ptrdiff_t i = -1;
                char c = 0;
                for (const auto size = end - p;
                     ++i != size && ((c = p[i]) > '\r' ? c != '\\' : c != '\n' && c != '\r');) {
                }
                p_ = p += i;
                if (p == end || *p != '\\') return;
            }
        }
        if (p == end || *p != '*') return;
        for (++p;;) {
            std::ptrdiff_t i = -1;
            char c = 0;
            for (const auto size = end - p; ++i != size && (c = p[i]) != '*' && c != '\n';) {
            }
            if ((p += i) == end) return endless_comment_ = true, void(p_ = end);
            if (*p++ == '\n') {
                ++line_;
            } else if (p != end && (*p == '/' || *p == '\\')) {
                if (*p == '/') return void(p_ = p + 1);
                const char* const after = p + splice_length(p, end);
                split_ |= after != p && after != end && (*after == '/' || *after == '\\');
            }
        }
    }

    constexpr void skip_word() {
        while (p_ != end_ && is_word_character(*p_) &&
               ((*p_ & 0x80) == 0 || wide_space_length(p_, end_) == 0))
            ++p_;
    }

    constexpr token_kind other_token(char c, char& single) {
        if ((c >= '0' && c <= '9') || (c == '.' && p_ != end_ && *p_ >= '0' && *p_ <= '9')) {
            for (skip_word(); p_ != end_ && continues_number(); skip_word()) ++p_;
            return token_kind::number;
        }
        if (c == '"' || c == '\'') return skip_literal(c), token_kind::literal;
        if (c == '$' || (c & 0x80) != 0) return skip_word(), token_kind::word;
        single = p_ == end_ || *p_ == ' ' ? c : skip_operator(c, *p_);
        return token_kind::symbol;
    }

    constexpr bool continues_number() const {
        return *p_ == '.' ||
               ((*p_ == '+' || *p_ == '-') && ((p_[-1] | 0x20) == 'e' || (p_[-1] | 0x20) == 'p'));
    }

    // A quote with no partner on its line, as in prose under `#if 0`, takes the rest of the line.
    constexpr void skip_literal(char quote) {
        for (bool escaped = false; p_ != end_ && *p_ != '\n' && *p_ != '\r';) {
            if (*p_ == '\\' && skip_splice()) continue;
            const char c = *p_++;
            if (c == quote && !escaped) return;
            escaped = c == '\\' && !escaped;
        }
    }

    /// Returns the token's `single`.
    constexpr char skip_operator(char c, char d) {
        if (c == '<' && (d == ':' || d == '%')) return ++p_, d == ':' ? '[' : '{';
        if (d == '>' && (c == ':' || c == '%')) return ++p_, c == ':' ? ']' : '}';
        if (c == '%' && d == ':') return ++p_, '#';
        const char* const second = p_;
        if (d == c && (c == '<' || c == '>')) {
            if (++p_ != end_ && *p_ == '=') ++p_;
        } else if (d == c && c == '.') {
            if (p_ + 1 != end_ && p_[1] == '.') p_ += 2;
        } else if (d == c) {
            p_ += c == '+' || c == '-' || c == '&' || c == '|' || c == '#' || c == '=';
        } else if (d == '=') {
            p_ += contains("+-*/%<>!&|^", {&c, 1});
        } else {
            p_ += c == '-' && d == '>';
        }
        return p_ == second ? c : '\0';
    }

    const char* p_;
    const char* end_;
    const char* begin_;
    std::uint32_t line_ = 1;
    bool fresh_line_ = true;
    bool split_ = false;
    bool endless_comment_ = false;
};

/// Reads on past the bracket that closes one already read, and returns it (or the end).
constexpr token skip_brackets(lexer& in) {
    for (int depth = 1;;) {
        const token t = in.next();
        depth += t.opens() ? 1 : t.closes() ? -1 : 0;
        if (!t || depth == 0) return t;
    }
}

constexpr std::string_view text_between(const char* first, const char* last) {
    return {first, static_cast<std::size_t>(last - first)};
}

}  // namespace clsafe::detail
