// Integer arithmetic as the device does it.
//
// A value is 64 bits, sign-extended if its type is signed and zero-extended if not. Results wrap around.
#pragma once

#include "tree.hpp"

namespace clsafe::detail {

/// Converts any value to an integer type.
constexpr std::uint64_t wrapped(std::uint64_t bits, scalar to) {
    const std::size_t dropped = 64 - 8 * size_of(to);
    const std::uint64_t high = bits << dropped;
    return is_signed(to) ? static_cast<std::uint64_t>(static_cast<std::int64_t>(high) >> dropped)
                         : high >> dropped;
}

/// The type in which C computes with a scalar.
constexpr scalar promoted(scalar from) { return is_integer(from) && size_of(from) < 4 ? scalar::i32 : from; }

/// The usual arithmetic conversions. `scalar` lists the types by rank.
constexpr scalar common_scalar(scalar left, scalar right) {
    return std::max(promoted(left), promoted(right));
}

/// A binary operation on two values of the type `in`. Empty where the result is undefined.
constexpr std::optional<std::uint64_t> compute(operation op, scalar in, std::uint64_t left,
                                               std::uint64_t right) {
    const auto signed_left = static_cast<std::int64_t>(left);
    const auto signed_right = static_cast<std::int64_t>(right);
    const bool is_less = is_signed(in) ? signed_left < signed_right : left < right;
    // OpenCL C takes the count of a shift modulo the width.
    const std::uint64_t count = right & (8 * size_of(in) - 1);
    if (op == operation::divide || op == operation::remainder) {
        const bool overflows =
            is_signed(in) && signed_right == -1 && left != 0 && wrapped(0 - left, in) == left;
        if (right == 0 || overflows) return std::nullopt;
    }
    // clang-format off
    switch (op) {
        case operation::add: return wrapped(left + right, in);
        case operation::subtract: return wrapped(left - right, in);
        case operation::multiply: return wrapped(left * right, in);
        case operation::divide: return is_signed(in) ? static_cast<std::uint64_t>(signed_left / signed_right) : left / right;
        case operation::remainder: return is_signed(in) ? static_cast<std::uint64_t>(signed_left % signed_right) : left % right;
        case operation::shift_left: return wrapped(left << count, in);
        case operation::shift_right: return is_signed(in) ? static_cast<std::uint64_t>(signed_left >> count) : left >> count;
        case operation::bit_and: return left & right;
        case operation::bit_or: return left | right;
        case operation::bit_xor: return left ^ right;
        case operation::less: return is_less;
        case operation::greater: return !is_less && left != right;
        case operation::less_equal: return is_less || left == right;
        case operation::greater_equal: return !is_less;
        case operation::equal: return left == right;
        case operation::not_equal: return left != right;
        case operation::logical_and: return left != 0 && right != 0;
        case operation::logical_or: return left != 0 || right != 0;
        default: return std::nullopt;
    }
    // clang-format on
}

}  // namespace clsafe::detail
