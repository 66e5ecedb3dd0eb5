// Reads scalars of any type, and stores them as a parameter's.
#pragma once

#include <bit>
#include <cstring>

#include "kernel_state.hpp"

namespace clsafe::detail {

template <class Value>
Value load(const void* bytes) {
    Value value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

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

template <class Value>
void store(parameter_slot& s, Value value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    s.identity = s.value = bits;
    s.data = &s.value;
    s.size = sizeof value;
}

/// Stores an integer as the parameter's type. False if that type cannot hold it exactly.
inline bool store_integer(parameter_slot& s, std::uint64_t bits, bool negative) {
    const scalar type = s.number_type.element;
    const std::uint64_t size = negative ? 0 - bits : bits;
    if (is_floating(type)) {
        const double value = negative ? -static_cast<double>(size) : static_cast<double>(size);
        type == scalar::f64   ? store(s, value)
        : type == scalar::f32 ? store(s, static_cast<float>(value))
                              : store(s, double_to_half(value));
        const std::uint64_t significant = size == 0 ? 0 : size >> std::countr_zero(size);
        return significant >> (type == scalar::f64   ? 53
                               : type == scalar::f32 ? 24
                                                     : 11) ==
                   0 &&
               (type != scalar::f16 || size < 65536);
    }
    const std::size_t bytes = size_of(type);
    bytes == 4   ? store(s, static_cast<std::uint32_t>(bits))
    : bytes == 8 ? store(s, bits)
    : bytes == 2 ? store(s, static_cast<std::uint16_t>(bits))
                 : store(s, static_cast<std::uint8_t>(bits));
    const std::uint64_t most =
        UINT64_MAX >> (64 - 8 * bytes + (is_signed(type) && (negative || !s.layout.is_integer) ? 1 : 0));
    return negative ? is_signed(type) && size - 1 <= most : size <= most;
}

}  // namespace clsafe::detail
