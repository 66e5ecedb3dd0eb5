// Reads scalars of any type, and stores them as a parameter's.
//
// A number need not have its parameter's exact type: an `int` may be passed for a `uchar` or a `float`. An
// integer arrives as 64 bits and a sign. It is stored as the parameter's type, and the caller is told if that
// changed its value.
#pragma once

#include <limits>

#include "arguments.hpp"

namespace clsafe::detail {

/// The value of any scalar, as far as a double holds it.
inline double value_at(const void* bytes, scalar type) {
    switch (type) {
        case scalar::i8:
            return load<std::int8_t>(bytes);
        case scalar::u8:
            return load<std::uint8_t>(bytes);
        case scalar::i16:
            return load<std::int16_t>(bytes);
        case scalar::u16:
            return load<std::uint16_t>(bytes);
        case scalar::i32:
            return load<std::int32_t>(bytes);
        case scalar::u32:
            return load<std::uint32_t>(bytes);
        case scalar::i64:
            return static_cast<double>(load<std::int64_t>(bytes));
        case scalar::u64:
            return static_cast<double>(load<std::uint64_t>(bytes));
        case scalar::f16:
            return half_to_double(load<std::uint16_t>(bytes));
        case scalar::f32:
            return load<float>(bytes);
        default:
            return load<double>(bytes);
    }
}

/// Stores an integer as a floating-point number. False if that rounds it.
inline bool store_as_floating(bound_argument& slot, std::uint64_t magnitude, bool negative) {
    const double value = negative ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
    // Trailing zeros go into the exponent, so only the bits above them must fit.
    const std::uint64_t significand = magnitude == 0 ? 0 : magnitude >> std::countr_zero(magnitude);
    constexpr int half_digits = 11;
    constexpr std::uint64_t half_overflow = 65536;
    switch (slot.number_type.element) {
        case scalar::f64:
            slot.store(value);
            return significand >> std::numeric_limits<double>::digits == 0;
        case scalar::f32:
            slot.store(static_cast<float>(value));
            return significand >> std::numeric_limits<float>::digits == 0;
        default:
            slot.store(double_to_half(value));
            return significand >> half_digits == 0 && magnitude < half_overflow;
    }
}

/// Stores an integer as the parameter's type. False if that type cannot hold it exactly.
/// With `any_sign`, as for an enum, the sign bit may hold a part of a positive value.
inline bool store_integer(bound_argument& slot, std::uint64_t bits, bool negative, bool any_sign = false) {
    const scalar type = slot.number_type.element;
    const std::uint64_t magnitude = negative ? 0 - bits : bits;
    if (is_floating(type)) return store_as_floating(slot, magnitude, negative);
    const std::size_t bytes = size_of(type);
    if (bytes == 4)
        slot.store(static_cast<std::uint32_t>(bits));
    else if (bytes == 8)
        slot.store(bits);
    else if (bytes == 2)
        slot.store(static_cast<std::uint16_t>(bits));
    else
        slot.store(static_cast<std::uint8_t>(bits));
    const std::uint64_t all_ones = UINT64_MAX >> (64 - 8 * bytes);
    if (negative) return is_signed(type) && magnitude - 1 <= all_ones / 2;
    return magnitude <= (is_signed(type) && !any_sign ? all_ones / 2 : all_ones);
}

/// Gives the two parameters of `steps` an interval, counted from the first step.
inline void store_steps(bound_arguments& arguments, std::uint64_t skipped, std::uint64_t count) {
    if (arguments.steps.parameter == SIZE_MAX) return;
    const std::uint64_t begin = static_cast<std::uint64_t>(arguments.steps.first) + skipped;
    const std::uint64_t end = begin + count;
    store_integer(arguments.slots[arguments.steps.parameter], begin, static_cast<std::int64_t>(begin) < 0);
    store_integer(arguments.slots[arguments.steps.parameter + 1], end, static_cast<std::int64_t>(end) < 0);
}

}  // namespace clsafe::detail
