// OpenCL C's vector types and `half`, with the device's size and alignment on every compiler.
// Unlike the `cl_*` types, which are accepted too, `float3` is not `float4` and `half` is not `ushort`.
#pragma once
#include "detail/hide_macros.hpp"

#include <cstddef>
#include <cstdint>

#include "detail/lex/builtin_type.hpp"

namespace clsafe {

/// A 16-bit floating-point number. It only stores a value, and converts to `float` for arithmetic.
///
///     half weight{0.5};
///     float doubled = 2 * weight;
struct half {
    std::uint16_t bits = 0;

    constexpr half() = default;
    constexpr explicit half(double value) : bits{detail::double_to_half(value)} {}
    constexpr operator float() const { return static_cast<float>(detail::half_to_double(bits)); }
};

/// A vector. Up to four lanes are named `x`, `y`, `z` and `w`, and more are in the array `s`.
///
///     float4 colour{1.0f, 0.5f, 0.0f, 1.0f};
template <class T, int Lanes>
struct alignas(Lanes * sizeof(T)) vec {
    T s[static_cast<std::size_t>(Lanes)];
    constexpr bool operator==(const vec&) const = default;
};

template <class T>
struct alignas(2 * sizeof(T)) vec<T, 2> {
    T x, y;
    constexpr bool operator==(const vec&) const = default;
};

template <class T>
struct alignas(4 * sizeof(T)) vec<T, 3> {
    T x, y, z;
    constexpr bool operator==(const vec&) const = default;
};

template <class T>
struct alignas(4 * sizeof(T)) vec<T, 4> {
    T x, y, z, w;
    constexpr bool operator==(const vec&) const = default;
};

#define CLSAFE_VECTORS(name, type) \
    using name##2 = vec<type, 2>;  \
    using name##3 = vec<type, 3>;  \
    using name##4 = vec<type, 4>;  \
    using name##8 = vec<type, 8>;  \
    using name##16 = vec<type, 16>
CLSAFE_VECTORS(char, std::int8_t);
CLSAFE_VECTORS(uchar, std::uint8_t);
CLSAFE_VECTORS(short, std::int16_t);
CLSAFE_VECTORS(ushort, std::uint16_t);
CLSAFE_VECTORS(int, std::int32_t);
CLSAFE_VECTORS(uint, std::uint32_t);
CLSAFE_VECTORS(long, std::int64_t);
CLSAFE_VECTORS(ulong, std::uint64_t);
CLSAFE_VECTORS(half, half);
CLSAFE_VECTORS(float, float);
CLSAFE_VECTORS(double, double);
#undef CLSAFE_VECTORS

}  // namespace clsafe

#include "detail/restore_macros.hpp"
