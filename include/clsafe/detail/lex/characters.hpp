// Tests of single characters, for the lexer and for the cleaning of a text.
//
// A splice is a backslash at the end of a line, which joins that line to the next. A wide space is a space
// outside ASCII, such as the no-break space of text that was copied from a web page.
#pragma once

#include <cstddef>
#include <string_view>

#include "../text.hpp"

namespace clsafe::detail {

constexpr bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_plus_or_minus(char c) { return c == '+' || c == '-'; }

/// Whether a sign after this letter belongs to a number, as in `1e-3` and `0x1p+4`.
constexpr bool is_exponent_letter(char c) { return c == 'e' || c == 'E' || c == 'p' || c == 'P'; }

/// Every byte outside ASCII counts, so that a name may be in any script.
constexpr bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') ||
           c == '$' || (c & 0x80) != 0;
}

/// The length in bytes of the wide space at `at`, or 0 if there is none.
constexpr std::size_t wide_space_length(const char* at, const char* end) {
    const auto byte = [&](int i) { return end - at > i ? static_cast<unsigned char>(at[i]) : 0U; };
    if (byte(0) == 0xC2) return byte(1) == 0xA0 || byte(1) == 0x85 ? 2 : 0;
    const bool has_three_bytes = byte(0) >> 4 == 0xE && byte(1) >> 6 == 2 && byte(2) >> 6 == 2;
    if (!has_three_bytes) return 0;
    const unsigned code = (byte(0) & 15) << 12 | (byte(1) & 63) << 6 | (byte(2) & 63);
    const bool space = (code >= 0x2000 && code <= 0x200A) || code == 0x1680 || code == 0x180E ||
                       code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
    return space ? 3 : 0;
}

/// The length of the splice at `at`, with its line break, or 0 if there is none.
constexpr std::size_t splice_length(const char* at, const char* end) {
    if (at == end || *at != '\\') return 0;
    const char* last = at + 1;
    while (last != end && (*last == ' ' || *last == '\t')) ++last;
    if (last == end || (*last != '\n' && *last != '\r')) return 0;
    if (*last == '\r' && last + 1 != end && last[1] == '\n') ++last;
    return static_cast<std::size_t>(last + 1 - at);
}

/// Whether a splice between these characters may lie inside a token.
constexpr bool may_share_token(char before, char after) {
    const auto in_operator = [](char c) { return contains("+-*/%<>=!&|^#.:", {&c, 1}); };
    const auto in_word_or_number = [](char c) { return is_word_character(c) || c == '.'; };
    if (after == '\\') return true;
    if (in_word_or_number(before) && in_word_or_number(after)) return true;
    if (is_exponent_letter(before) && is_plus_or_minus(after)) return true;
    if (is_plus_or_minus(before) && is_decimal_digit(after)) return true;
    return in_operator(before) && in_operator(after);
}

constexpr std::string_view text_between(const char* first, const char* last) {
    return {first, static_cast<std::size_t>(last - first)};
}

}  // namespace clsafe::detail
