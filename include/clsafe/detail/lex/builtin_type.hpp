// OpenCL C's scalar and vector types: their names, their sizes, and the conversions of `half`. A vector is a
// scalar and a number of lanes, so `float4` is `{f32, 4}`.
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

constexpr bool is_floating(scalar type) { return type >= scalar::f16; }
constexpr bool is_integer(scalar type) { return type != scalar::none && !is_floating(type); }
/// In `scalar`, the signed integers have the odd values.
constexpr bool is_signed(scalar type) { return is_integer(type) && static_cast<int>(type) % 2 == 1; }
constexpr std::size_t size_of(scalar type) {
    constexpr std::size_t sizes[] = {0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return sizes[static_cast<int>(type)];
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

/// The type with a name such as "float4". It is empty for any other word.
constexpr builtin_type builtin_named(std::string_view word) {
    const char* const first = word.data();
    const char* const end = first + word.size();
    const char* digits = end;
    while (digits != first && digits[-1] >= '0' && digits[-1] <= '9') --digits;
    if (digits - first < 3 || digits - first > 6) return {};  // From "int" to "double".
    const std::uint8_t lanes =
        digits == end ? 1 : lanes_of_suffix({digits, static_cast<std::size_t>(end - digits)});
    const auto with_lanes = [lanes](scalar element) {
        return lanes == 0 ? builtin_type{} : builtin_type{element, lanes};
    };
    // clang-format off
    switch (hash_text({first, static_cast<std::size_t>(digits - first)})) {
        case hash_text("float"): return with_lanes(scalar::f32);
        case hash_text("int"): return with_lanes(scalar::i32);
        case hash_text("uint"): return with_lanes(scalar::u32);
        case hash_text("double"): return with_lanes(scalar::f64);
        case hash_text("char"): return with_lanes(scalar::i8);
        case hash_text("uchar"): return with_lanes(scalar::u8);
        case hash_text("short"): return with_lanes(scalar::i16);
        case hash_text("ushort"): return with_lanes(scalar::u16);
        case hash_text("long"): return with_lanes(scalar::i64);
        case hash_text("ulong"): return with_lanes(scalar::u64);
        case hash_text("half"): return with_lanes(scalar::f16);
        default: return {};
    }
    // clang-format on
}

/// A half has a sign bit, 5 bits of exponent and 10 bits of fraction. Its smallest step is 2^-24, and the
/// largest exponent, 31, stands for infinity or NaN.
constexpr double half_to_double(std::uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double smallest_steps = exponent == 0 ? fraction : (fraction + 1024.0) * (1 << (exponent - 1));
    double size = smallest_steps / (1 << 24);
    if (exponent == 31)
        size = fraction == 0 ? std::numeric_limits<double>::infinity()
                             : std::numeric_limits<double>::quiet_NaN();
    return (bits & 0x8000) != 0 ? -size : size;
}

/// Rounds to the nearest half, and a tie to the even one. A double has a sign bit, 11 bits of exponent and 52
/// bits of fraction.
constexpr std::uint16_t double_to_half(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto sign = static_cast<unsigned>(bits >> 48 & 0x8000);
    constexpr int fraction_bits = 52;
    constexpr int half_fraction_bits = 10;
    constexpr int exponent_bias = 1023;
    constexpr int least_normal_exponent = -14;
    constexpr int largest_exponent = 15;
    const int exponent = static_cast<int>(bits >> fraction_bits & 2047) - exponent_bias;
    const std::uint64_t fraction = bits & ((std::uint64_t{1} << fraction_bits) - 1);
    constexpr unsigned infinity = 0x7c00;
    constexpr unsigned not_a_number = 0x7e00;
    if (exponent == exponent_bias + 1 && fraction != 0)
        return static_cast<std::uint16_t>(sign | not_a_number);
    if (exponent > largest_exponent) return static_cast<std::uint16_t>(sign | infinity);
    // Less than half of the smallest step rounds to zero.
    if (exponent < least_normal_exponent - half_fraction_bits - 1) return static_cast<std::uint16_t>(sign);

    const bool subnormal = exponent < least_normal_exponent;
    const std::uint64_t significand = fraction | std::uint64_t{1} << fraction_bits;
    const int dropped_bits =
        fraction_bits - half_fraction_bits + (subnormal ? least_normal_exponent - exponent : 0);
    const std::uint64_t just_under_half = (std::uint64_t{1} << (dropped_bits - 1)) - 1;
    const std::uint64_t is_odd = significand >> dropped_bits & 1;
    const std::uint64_t rounded = (significand + just_under_half + is_odd) >> dropped_bits;
    // The leading one of `rounded` adds the last 1 to the exponent, and so does a carry from the rounding.
    const std::uint64_t exponent_bits =
        subnormal ? 0 : static_cast<std::uint64_t>(exponent - least_normal_exponent) << half_fraction_bits;
    return static_cast<std::uint16_t>(sign | (rounded + exponent_bits));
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
