// OpenCL C's scalar and vector types, and the layout of anything made of them.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "../text.hpp"

namespace clsafe::detail {

enum class scalar : std::uint8_t { none, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

inline constexpr std::string_view scalar_names[] = {"",     "char", "uchar", "short", "ushort", "int",
                                                    "uint", "long", "ulong", "half",  "float",  "double"};

constexpr bool is_floating(scalar s) { return s >= scalar::f16; }
constexpr bool is_integer(scalar s) { return s != scalar::none && !is_floating(s); }
constexpr bool is_signed(scalar s) { return is_integer(s) && static_cast<int>(s) % 2 == 1; }
constexpr std::size_t size_of(scalar s) {
    constexpr std::size_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return sizes[static_cast<int>(s)];
}

struct builtin_type {
    scalar element = scalar::none;
    std::uint8_t lanes = 1;

    constexpr explicit operator bool() const { return element != scalar::none; }
    constexpr std::size_t size() const { return size_of(element) * (lanes == 3 ? 4U : lanes); }
    constexpr bool operator==(const builtin_type&) const = default;

    std::string name() const {
        const std::string_view base = scalar_names[static_cast<int>(element)];
        return lanes == 1 ? std::string{base} : join({base, lanes});
    }
};

/// The lanes that a suffix such as the "4" of "float4" stands for, or 0.
constexpr std::uint8_t lanes_of_suffix(std::string_view suffix) {
    if (suffix.empty()) return 1;
    if (suffix == "16") return 16;
    return one_of(suffix, "2 3 4 8") ? static_cast<std::uint8_t>(suffix[0] - '0') : std::uint8_t{0};
}

constexpr builtin_type builtin_named(std::string_view word) {
    const char *const first = word.data(), *const end = first + word.size(), *digits = end;
    while (digits != first && digits[-1] >= '0' && digits[-1] <= '9') --digits;
    if (digits - first < 3 || digits - first > 6) return {};
    const std::uint8_t lanes =
        digits == end ? 1 : lanes_of_suffix({digits, static_cast<std::size_t>(end - digits)});
    const auto of = [lanes](scalar element) {
        return lanes == 0 ? builtin_type{} : builtin_type{element, lanes};
    };
    // clang-format off
    switch (hash_text({first, static_cast<std::size_t>(digits - first)})) {
        case hash_text("float"): return of(scalar::f32);
        case hash_text("int"): return of(scalar::i32);
        case hash_text("uint"): return of(scalar::u32);
        case hash_text("double"): return of(scalar::f64);
        case hash_text("char"): return of(scalar::i8);
        case hash_text("uchar"): return of(scalar::u8);
        case hash_text("short"): return of(scalar::i16);
        case hash_text("ushort"): return of(scalar::u16);
        case hash_text("long"): return of(scalar::i64);
        case hash_text("ulong"): return of(scalar::u64);
        case hash_text("half"): return of(scalar::f16);
        default: return {};
    }
    // clang-format on
}

constexpr double half_to_double(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = (exponent == 0 ? fraction : (fraction + 1024.0) * (1 << (exponent - 1))) / (1 << 24);
    if (exponent == 31)
        size = fraction == 0 ? std::numeric_limits<double>::infinity()
                             : std::numeric_limits<double>::quiet_NaN();
    return (bits & 0x8000) != 0 ? -size : size;
}

/// Rounds to the nearest, ties to even.
constexpr std::uint16_t double_to_half(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto sign = static_cast<unsigned>(bits >> 48 & 0x8000);
    const int exponent = static_cast<int>(bits >> 52 & 2047) - 1023;
    const std::uint64_t fraction = bits & ((std::uint64_t{1} << 52) - 1),
                        full = fraction | std::uint64_t{1} << 52;
    if (exponent > 15)
        return static_cast<std::uint16_t>(sign | (exponent == 1024 && fraction != 0 ? 0x7e00U : 0x7c00U));
    if (exponent < -25) return static_cast<std::uint16_t>(sign);
    const int dropped = exponent < -14 ? 28 - exponent : 42;
    const std::uint64_t rounded =
        (full + (std::uint64_t{1} << (dropped - 1)) - 1 + (full >> dropped & 1)) >> dropped;
    return static_cast<std::uint16_t>(
        sign | (rounded + (exponent < -14 ? 0 : static_cast<std::uint64_t>(exponent + 14) << 10)));
}

/// A scalar or vector somewhere inside a struct.
struct member_layout {
    std::uint32_t offset = 0;
    builtin_type type;
    bool any_sign = false;
};

/// `any_sign` is for `char`, `bool` and enums. `cl_half` is an `unsigned short`, so that stands for `half`.
constexpr bool same_scalar(scalar host, bool any_sign, scalar device) {
    return host == device || (host == scalar::u16 && device == scalar::f16) ||
           (any_sign && is_integer(device) && size_of(host) == size_of(device));
}

/// Structs with more scalar and vector members than this are compared by size and alignment alone.
inline constexpr std::size_t max_compared_members = 128;

}  // namespace clsafe::detail
