// The types and values of numbers, characters and strings as they are written in a source.
#pragma once

#include <charconv>

#include "arithmetic.hpp"

namespace clsafe::detail {

struct literal_value {
    scalar element = scalar::none;  ///< None for a form that drivers read differently, such as `1LL`.
    std::optional<std::uint64_t> value;
};

/// The first type that holds an integer, as C chooses it.
inline scalar integer_literal_type(std::uint64_t value, bool is_decimal, bool is_unsigned, bool is_long) {
    if (!is_long && !is_unsigned && value <= INT32_MAX) return scalar::i32;
    if (!is_long && (is_unsigned || !is_decimal) && value <= UINT32_MAX) return scalar::u32;
    return !is_unsigned && value <= INT64_MAX ? scalar::i64 : scalar::u64;
}

inline literal_value read_number(std::string_view written) {
    const std::string text = lower_case(written);
    const bool is_hexadecimal = text.starts_with("0x");
    if (contains(text, ".") || contains(text, is_hexadecimal ? "p" : "e")) {
        if (text.ends_with('f')) return {scalar::f32, {}};
        if (text.ends_with('h')) return {scalar::f16, {}};
        return {text.ends_with('l') ? scalar::none : scalar::f64, {}};
    }
    int base = text.starts_with('0') ? 8 : 10;
    if (is_hexadecimal) base = 16;
    if (text.starts_with("0b")) base = 2;
    const char* const digits = text.data() + (base == 16 || base == 2 ? 2 : 0);
    std::uint64_t value = 0;
    const std::from_chars_result read = std::from_chars(digits, text.data() + text.size(), value, base);
    const std::string_view suffix = read.ptr;
    if (read.ec != std::errc{} || !(suffix.empty() || one_of(suffix, "u l ul lu"))) return {};
    return {integer_literal_type(value, base == 10, contains(suffix, "u"), contains(suffix, "l")), value};
}

/// The bytes between the quotes of a literal, with its escapes replaced. Empty if it has a `\u` escape.
inline std::optional<std::string> read_quoted(std::string_view literal) {
    std::string bytes;
    const char* const end = literal.data() + literal.size() - 1;
    for (const char* at = literal.data() + 1; at < end;) {
        const char first = *at++;
        if (first != '\\') {
            bytes += first;
            continue;
        }
        if (*at == 'u' || *at == 'U') return std::nullopt;
        unsigned code = 0;
        if (*at == 'x') {
            at = std::from_chars(at + 1, end, code, 16).ptr;
        } else if (*at >= '0' && *at <= '7') {
            at = std::from_chars(at, at + std::min<std::ptrdiff_t>(3, end - at), code, 8).ptr;
        } else {
            const std::size_t place = std::string_view{"abtnvfre"}.find(*at);
            code = static_cast<unsigned char>(place == std::string_view::npos ? *at
                                                                              : "\a\b\t\n\v\f\r\x1b"[place]);
            ++at;
        }
        bytes += static_cast<char>(code);
    }
    return bytes;
}

inline literal_value read_character(std::string_view literal) {
    const std::optional<std::string> bytes = read_quoted(literal);
    if (!bytes || bytes->size() != 1) return {scalar::i32, {}};
    return {scalar::i32, wrapped(static_cast<unsigned char>(bytes->front()), scalar::i8)};
}

}  // namespace clsafe::detail
