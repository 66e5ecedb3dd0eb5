// The tokenizer of OpenCL C. It serves compile time and run time, and accepts any bytes.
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
    char single = 0;  ///< The character of a one-character symbol, else 0.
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
    constexpr std::string_view operators = "+-*/%<>=!&|^#.";
    const auto word = [](char c) { return is_word_character(c) || c == '.'; };
    const auto sign = [](char c) { return c == '+' || c == '-'; };
    return after == '\\' || (word(before) && word(after)) ||
           (((before | 0x20) == 'e' || (before | 0x20) == 'p') && sign(after)) ||
           (sign(before) && after >= '0' && after <= '9') ||
           (operators.find(before) != operators.npos && operators.find(after) != operators.npos);
}

class lexer {
public:
    constexpr explicit lexer(std::string_view text)
        : p_{text.data()}, end_{text.data() + text.size()}, begin_{p_} {
        if (text.starts_with("\xEF\xBB\xBF")) p_ += 3;
    }

    constexpr token next() {
        token t;
        skip_space(t);
        t.line = line_;
        const char* const start = p_;
        if (p_ != end_) {
            const char c = *p_++;
            if ((c >= '0' && c <= '9') || (c == '.' && p_ != end_ && *p_ >= '0' && *p_ <= '9')) {
                t.kind = token_kind::number;
                skip_number();
            } else if (is_word_character(c)) {
                t.kind = token_kind::word;
                while (p_ != end_ && is_word_character(*p_)) ++p_;
            } else if (c == '"' || c == '\'') {
                t.kind = token_kind::literal;
                skip_literal(c);
            } else {
                t.kind = token_kind::symbol;
                skip_operator(c);
                if (p_ == start + 1) t.single = c;
            }
        }
        t.text = {start, static_cast<std::size_t>(p_ - start)};
        return t;
    }

    constexpr token peek() const { return lexer{*this}.next(); }

    /// Skips what holds no brace, literal, comment or directive, much faster than token by token.
    constexpr void skip_plain_code() {
        const char* p = p_;
        while (p != end_ && *p != '{' && *p != '}' && *p != '/' && *p != '#' && *p != '"' && *p != '\'') ++p;
        while (p != p_ && (p[-1] == ' ' || p[-1] == '\t' || p[-1] == '\n' || p[-1] == '\r')) --p;
        if (p != p_) fresh_line_ = false;
        p_ = p;
    }

    /// Whether a splice was met that may have cut a token in two. The halves are not joined here.
    constexpr bool met_split_token() const { return split_; }
    constexpr const char* position() const { return p_; }
    constexpr std::uint32_t line() const { return line_; }
    constexpr void set_line(std::uint32_t line) { line_ = line; }

private:
    constexpr bool skip_splice() {
        const std::size_t length = splice_length(p_, end_);
        if (length == 0) return false;
        p_ += length;
        ++line_;
        return true;
    }

    constexpr void skip_space(token& t) {
        while (p_ != end_) {
            const char c = *p_;
            if (c == ' ' || c == '\t' || c == '\f' || c == '\v') {
                ++p_;
            } else if (c == '\n' || c == '\r') {
                line_ += c == '\n';
                fresh_line_ = true;
                ++p_;
            } else if (c == '/' && p_ + 1 != end_ && p_[1] == '/') {
                while (p_ != end_ && *p_ != '\n' && *p_ != '\r')
                    if (*p_ != '\\' || !skip_splice()) ++p_;
            } else if (c == '/' && p_ + 1 != end_ && p_[1] == '*') {
                for (p_ += 2; p_ != end_ && (*p_ != '*' || p_ + 1 == end_ || p_[1] != '/'); ++p_)
                    line_ += *p_ == '\n';
                if (p_ != end_) p_ += 2;
            } else if (const char* const at = p_; c == '\\' && skip_splice()) {
                split_ |= at != begin_ && p_ != end_ && may_share_token(at[-1], *p_);
                continue;
            } else {
                break;
            }
            t.after_space = true;
        }
        t.starts_line = fresh_line_;
        fresh_line_ = false;
    }

    constexpr void skip_number() {
        while (p_ != end_ &&
               (is_word_character(*p_) || *p_ == '.' ||
                ((*p_ == '+' || *p_ == '-') && ((p_[-1] | 0x20) == 'e' || (p_[-1] | 0x20) == 'p'))))
            ++p_;
    }

    // A quote with no partner on its line, as in prose under `#if 0`, takes the rest of the line.
    constexpr void skip_literal(char quote) {
        while (p_ != end_ && *p_ != '\n' && *p_ != '\r') {
            if (*p_ == '\\' && skip_splice()) continue;
            const char c = *p_++;
            if (c == quote) return;
            if (c == '\\' && p_ != end_) ++p_;
        }
    }

    constexpr void skip_operator(char c) {
        if (p_ == end_) return;
        const char d = *p_;
        if (d == c && (c == '<' || c == '>')) {
            if (++p_ != end_ && *p_ == '=') ++p_;
        } else if (d == c && c == '.') {
            if (p_ + 1 != end_ && p_[1] == '.') p_ += 2;
        } else if (d == c) {
            p_ += c == '+' || c == '-' || c == '&' || c == '|' || c == '#' || c == '=';
        } else if (d == '=') {
            p_ += std::string_view{"+-*/%<>!&|^"}.find(c) != std::string_view::npos;
        } else {
            p_ += c == '-' && d == '>';
        }
    }

    const char* p_;
    const char* end_;
    const char* begin_;
    std::uint32_t line_ = 1;
    bool fresh_line_ = true;
    bool split_ = false;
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
