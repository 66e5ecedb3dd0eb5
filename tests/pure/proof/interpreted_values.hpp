// The values and the operators of the interpreter that tests the prover. They share no code with the prover.
//
// Only integers, vectors of up to four of them and pointers have values. The result of an undefined operation
// is `wild`: an access with it counts as stray, and a comparison sees other bits than it has, as happens when
// a compiler assumes that there is no overflow.
#pragma once

#include <clsafe/detail/syntax/tree.hpp>

namespace test {

using namespace clsafe::detail;

__extension__ using wide = __int128;

struct integer {
    wide number = 0;
    bool is_wild = false;
};

/// A pointer has its offset in bytes in the first lane.
struct datum {
    std::array<integer, 4> lanes{};
    std::uint32_t object = no_id;
};

inline constexpr integer wild{0, true};

inline integer as_type(integer given, scalar type) {
    const wide period = wide{1} << (8 * size_of(type));
    given.number &= period - 1;
    if (is_signed(type) && given.number >= period / 2) given.number -= period;
    return given;
}

inline wide as_compared(integer given) {
    return given.is_wild ? (given.number * 40503 + 7) % 19 - 3 : given.number;
}

inline bool compare(operation op, integer first, integer second) {
    const wide left = as_compared(first);
    const wide right = as_compared(second);
    // clang-format off
    switch (op) {
        case operation::less: return left < right;
        case operation::greater: return left > right;
        case operation::less_equal: return left <= right;
        case operation::greater_equal: return left >= right;
        case operation::equal: return left == right;
        default: return left != right;
    }
    // clang-format on
}

/// The operands are values of `type`.
inline integer calculate(operation op, scalar type, integer first, integer second) {
    const wide left = first.number;
    const wide right = second.number;
    const auto count = static_cast<int>(right & static_cast<wide>(8 * size_of(type) - 1));
    const bool divides = op == operation::divide || op == operation::remainder;
    if (divides && (right == 0 || as_type({left / right}, type).number != left / right)) return wild;
    wide exact = 0;
    // clang-format off
    switch (op) {
        case operation::add: exact = left + right; break;
        case operation::subtract: exact = left - right; break;
        case operation::multiply: (void)__builtin_mul_overflow(left, right, &exact); break;
        case operation::divide: exact = left / right; break;
        case operation::remainder: exact = left % right; break;
        case operation::shift_left: exact = left * (wide{1} << count); break;
        case operation::shift_right: exact = left >> count; break;
        case operation::bit_and: exact = left & right; break;
        case operation::bit_or: exact = left | right; break;
        default: exact = left ^ right;
    }
    // clang-format on
    integer made = as_type({exact}, type);
    made.is_wild = first.is_wild || second.is_wild || (is_signed(type) && made.number != exact);
    return made;
}

/// One lane of a built-in function whose arguments have been converted to `type`. Empty for any other
/// function.
inline std::optional<integer> integer_builtin(std::string_view name, scalar type,
                                              std::span<const integer> given) {
    const auto pick = [](bool takes_first, integer first, integer second) {
        return integer{takes_first ? first.number : second.number, first.is_wild || second.is_wild};
    };
    if (name == "min") return pick(given[0].number < given[1].number, given[0], given[1]);
    if (name == "max") return pick(given[0].number > given[1].number, given[0], given[1]);
    if (name == "clamp") {
        const integer raised = pick(given[0].number > given[1].number, given[0], given[1]);
        return given[1].number > given[2].number ? wild
                                                 : pick(raised.number < given[2].number, raised, given[2]);
    }
    if (name != "mul24" && name != "mad24") return std::nullopt;
    const wide lowest = is_signed(type) ? -(1 << 23) : 0;
    for (const integer factor : given.first(2)) {
        if (factor.number < lowest || factor.number >= lowest + (1 << 24)) return wild;
    }
    const integer product = calculate(operation::multiply, type, given[0], given[1]);
    return name == "mul24" ? product : calculate(operation::add, type, product, given[2]);
}

}  // namespace test
