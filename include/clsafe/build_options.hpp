// Compiler options, and defines that keep their type and their exact value in any locale.
//
// Flags are kept as text. Each define becomes a `#define` line, in which a number is written as an OpenCL C
// literal: `define("COUNT", 3u)` defines COUNT as `3u`.
#pragma once
#include "detail/hide_macros.hpp"

#include <cmath>

#include "detail/shell/host_type.hpp"

namespace clsafe {

/// What a program is built with.
///
///     build_options options{"-cl-std=CL2.0"};
///     options.define("RADIUS", 3).define_type<float4>("PIXEL");
///     program blur{q, load("blur.cl"), options};
class build_options {
public:
    build_options() = default;
    /// As for clBuildProgram. Quotes keep spaces inside a -D value or an -I folder.
    build_options(const char* text) : flags_{text != nullptr ? text : ""} {}
    build_options(std::string text) : flags_{std::move(text)} {}
    build_options(std::string_view text) : flags_{text} {}

    /// Defines a number with its type, or a string as a string literal.
    template <class Value>
    build_options& define(std::string_view name, const Value& value, call_site where = call_site::here()) {
        constexpr bool is_text = std::is_convertible_v<Value, std::string_view>;
        constexpr detail::scalar type = detail::scalar_of<std::conditional_t<is_text, int, Value>>();
        static_assert(type != detail::scalar::none, "clsafe: a define's value is a number or a string");
        if constexpr (is_text)
            return define_code(name, detail::c_literal(value), where);
        else if constexpr (detail::is_floating(type))
            return define_code(name, real_literal(static_cast<double>(value), type), where);
        else if constexpr (type != detail::scalar::none)
            return define_code(name, integer_literal(static_cast<std::uint64_t>(value), type), where);
        else
            return *this;
    }

    /// Defines the OpenCL C name of a scalar or vector type.
    template <class Type>
    build_options& define_type(std::string_view name, call_site where = call_site::here()) {
        static_assert(static_cast<bool>(detail::builtin_of<Type>),
                      "clsafe: only a scalar or vector type has a name on the device");
        return define_code(name, detail::builtin_of<Type>.name(), where);
    }

    /// Defines a piece of code, which may span lines.
    build_options& define_code(std::string_view name, std::string_view code = "1",
                               call_site where = call_site::here()) {
        const detail::token word = detail::lexer{name}.next();
        if (!word.is_word() || word.text != name)
            throw build_error{"a define", where, {"is named '", name, "', which is not an identifier"}};
        defines_ += detail::join({"#define ", name, " "});
        detail::lexer tokens{code};
        while (const detail::token next = tokens.next()) {
            if (next.after_space) defines_ += ' ';
            defines_ += next.text;
        }
        defines_ += " /**/\n";  // The comment keeps a final backslash from splicing the next line on.
        return *this;
    }

    const std::string& flags() const { return flags_; }
    const std::string& defines() const { return defines_; }

private:
    static std::string integer_literal(std::uint64_t bits, detail::scalar type) {
        using enum detail::scalar;
        const char* suffix = "";
        if (type == u32) suffix = "u";
        if (type == i64) suffix = "l";
        if (type == u64) suffix = "ul";
        const bool is_negative = detail::is_signed(type) && static_cast<std::int64_t>(bits) < 0;
        if (!is_negative) return detail::join({bits, suffix});
        const std::uint64_t magnitude = 0 - bits;
        // The magnitude of a type's least value does not fit that type.
        const int sign_bit = type == i64 ? 63 : 31;
        const bool is_least = magnitude == std::uint64_t{1} << sign_bit;
        if (is_least) return detail::join({"(-", magnitude - 1, suffix, " - 1)"});
        return detail::join({"(-", magnitude, suffix, ")"});
    }

    /// Writes the number in hexadecimal, which is exact.
    static std::string real_literal(double value, detail::scalar type) {
        const char* cast = "";
        if (type == detail::scalar::f64) cast = "(double)";
        if (type == detail::scalar::f16) cast = "(half)";
        const char* const sign = std::signbit(value) ? "-" : "";
        if (!std::isfinite(value))
            return detail::join({"(", cast, sign, std::isnan(value) ? "NAN" : "INFINITY", ")"});
        constexpr int fraction_bits = 56;  // Whole hexadecimal digits, and enough for a double's 53 bits.
        int exponent = 0;
        const double fraction = std::frexp(std::fabs(value), &exponent);
        const auto digits = static_cast<std::uint64_t>(std::ldexp(fraction, fraction_bits));
        std::string hex;
        for (int shift = fraction_bits - 4; shift >= 0; shift -= 4)
            hex += "0123456789abcdef"[digits >> shift & 15];
        return detail::join(
            {"(", cast, sign, "0x0.", hex, "p", exponent, type == detail::scalar::f64 ? ")" : "f)"});
    }

    std::string flags_;
    std::string defines_;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
