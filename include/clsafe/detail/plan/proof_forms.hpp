// The numbers of the prover: intervals, and linear forms such as `4 * x + 256 * y + 8`.
//
// Neither ever overflows. A bound that passes 2^62 becomes infinite, which means that no bound is known, and
// a form that grows too large becomes invalid.
#pragma once

#include <numeric>
#include <utility>

#include "../analysis/index/terms.hpp"

namespace clsafe::detail::symbolic {

inline constexpr std::int64_t infinite = std::int64_t{1} << 62;

constexpr std::int64_t magnitude(std::int64_t number) { return number < 0 ? -number : number; }
constexpr bool is_finite(std::int64_t number) { return number > -infinite && number < infinite; }
constexpr std::int64_t power_of_two(std::int64_t exponent) {
    return exponent < 62 ? std::int64_t{1} << exponent : infinite;
}

/// The number of bits of a number that is not negative.
constexpr std::int64_t bits_in(std::int64_t number) {
    return is_finite(number) ? static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(number)))
                             : 64;
}

/// It saturates at the infinities.
constexpr std::int64_t times(std::int64_t left, std::int64_t right) {
    constexpr double surely_finite = 4e18;
    const double estimate = static_cast<double>(left) * static_cast<double>(right);
    if (estimate < surely_finite && estimate > -surely_finite) return left * right;
    if (!is_finite(left) || !is_finite(right)) return estimate > 0 ? infinite : -infinite;
    if (magnitude(left) <= (infinite - 1) / magnitude(right)) return left * right;
    return (left < 0) == (right < 0) ? infinite : -infinite;
}

/// Rounds down, and keeps an infinity. The divisor is positive.
constexpr std::int64_t divide_down(std::int64_t number, std::int64_t divisor) {
    if (divisor == 1 || !is_finite(number)) return number;
    return number / divisor - (number % divisor < 0 ? 1 : 0);
}

/// `std::gcd` is slow for a large number and 1, which is the usual case.
constexpr std::int64_t common_divisor(std::int64_t left, std::int64_t right) {
    return magnitude(left) == 1 || magnitude(right) == 1 ? 1 : std::gcd(left, right);
}

/// The sum of two upper bounds.
constexpr std::int64_t upper_sum(std::int64_t left, std::int64_t right) {
    if (left >= infinite || right >= infinite) return infinite;
    return std::clamp(left + right, 1 - infinite, infinite);
}

/// `low` is never `infinite`, and `high` is never `-infinite`.
struct interval {
    std::int64_t low = -infinite;
    std::int64_t high = infinite;

    static constexpr interval between(std::int64_t low, std::int64_t high) {
        return {std::clamp(low, -infinite, infinite - 1), std::clamp(high, 1 - infinite, infinite)};
    }
    static constexpr interval only(std::int64_t number) { return between(number, number); }

    static constexpr interval of_type(scalar type) {
        if (type == whole_number) return {};
        const auto width = static_cast<std::int64_t>(8 * size_of(type));
        if (width == 64) return {is_signed(type) ? -infinite : 0, infinite};
        return is_signed(type) ? interval{-power_of_two(width - 1), power_of_two(width - 1) - 1}
                               : interval{0, power_of_two(width) - 1};
    }

    /// The value that some bits have in an integer type.
    static constexpr interval of_bits(std::uint64_t bits, scalar type) {
        const auto number = static_cast<std::int64_t>(wrapped(bits, type));
        return only(type == scalar::u64 && number < 0 ? infinite : number);
    }

    constexpr bool is_point() const { return low == high; }
    constexpr bool is_bounded() const { return is_finite(low) && is_finite(high); }
    constexpr bool contains(interval inner) const { return low <= inner.low && inner.high <= high; }
    constexpr interval hull(interval other) const {
        return {std::min(low, other.low), std::max(high, other.high)};
    }
    constexpr interval within(interval limits) const {
        return {std::clamp(low, limits.low, limits.high), std::clamp(high, limits.low, limits.high)};
    }

    constexpr interval operator*(interval other) const {
        const auto [least, most] = std::minmax(
            {times(low, other.low), times(low, other.high), times(high, other.low), times(high, other.high)});
        return between(least, most);
    }
};

/// A variable of the prover: an id, an input that is not one number, or the result of something that is not
/// linear.
using atom_id = std::uint32_t;

/// `constant` plus each of `atoms` times its coefficient. The atoms rise, and no coefficient is 0.
struct linear_form {
    static constexpr std::size_t most_atoms = 12;

    std::int64_t constant = 0;
    std::uint32_t count = 0;
    bool is_valid = true;  ///< If not, it stands for any number.
    // Only the first `count` are set or copied. Most forms are short, and a proof makes thousands.
    std::array<atom_id, most_atoms> atoms;
    std::array<std::int64_t, most_atoms> coefficients;

    linear_form() : linear_form{0} {}
    linear_form(const linear_form& other) { *this = other; }
    ~linear_form() = default;
    linear_form(std::int64_t number)
        : constant{is_finite(number) ? number : 0}, is_valid{is_finite(number)} {}

    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): each member is copied onto itself.
    linear_form& operator=(const linear_form& other) {
        constant = other.constant;
        count = other.count;
        is_valid = other.is_valid;
        for (std::uint32_t i = 0; i < count; ++i) {
            atoms[i] = other.atoms[i];
            coefficients[i] = other.coefficients[i];
        }
        return *this;
    }

    static linear_form invalid() { return infinite; }
    static linear_form of_atom(atom_id atom) {
        linear_form made;
        made.append(atom, 1);
        return made;
    }

    bool is_constant() const { return is_valid && count == 0; }

    std::int64_t coefficient_of(atom_id atom) const {
        for (std::uint32_t i = 0; i < count; ++i) {
            if (atoms[i] == atom) return coefficients[i];
        }
        return 0;
    }

    /// The greatest common divisor of the coefficients. 0 if there are none.
    std::int64_t common_factor() const {
        std::int64_t factor = 0;
        for (std::uint32_t i = 0; i < count && factor != 1; ++i)
            factor = common_divisor(factor, coefficients[i]);
        return factor;
    }

    /// The atom must be above all that the form has.
    void append(atom_id atom, std::int64_t coefficient) {
        if (coefficient == 0) return;
        is_valid &= count < most_atoms && is_finite(coefficient);
        if (!is_valid) return;
        atoms[count] = atom;
        coefficients[count++] = coefficient;
    }

    /// `left * left_factor + right * right_factor`
    static linear_form combine(const linear_form& left, std::int64_t left_factor, const linear_form& right,
                               std::int64_t right_factor) {
        if (!left.is_valid || !right.is_valid) return invalid();
        const auto weighted = [&](std::int64_t from_left, std::int64_t from_right) {
            const std::int64_t first = times(from_left, left_factor);
            const std::int64_t second = times(from_right, right_factor);
            return is_finite(first) && is_finite(second) ? first + second : infinite;
        };
        linear_form made{weighted(left.constant, right.constant)};
        std::uint32_t next_left = 0;
        std::uint32_t next_right = 0;
        while (next_left < left.count || next_right < right.count) {
            const atom_id left_atom = next_left < left.count ? left.atoms[next_left] : no_id;
            const atom_id right_atom = next_right < right.count ? right.atoms[next_right] : no_id;
            const atom_id atom = std::min(left_atom, right_atom);
            const std::int64_t from_left = atom == left_atom ? left.coefficients[next_left++] : 0;
            const std::int64_t from_right = atom == right_atom ? right.coefficients[next_right++] : 0;
            made.append(atom, weighted(from_left, from_right));
        }
        return made;
    }

    friend linear_form operator+(const linear_form& left, const linear_form& right) {
        return combine(left, 1, right, 1);
    }
    friend linear_form operator-(const linear_form& left, const linear_form& right) {
        return combine(left, 1, right, -1);
    }
    linear_form operator*(std::int64_t factor) const { return combine(*this, factor, {}, 0); }

    /// An invalid form equals nothing.
    bool operator==(const linear_form& other) const {
        if (!is_valid || !other.is_valid || constant != other.constant || count != other.count) return false;
        return std::equal(atoms.begin(), atoms.begin() + count, other.atoms.begin()) &&
               std::equal(coefficients.begin(), coefficients.begin() + count, other.coefficients.begin());
    }
};

}  // namespace clsafe::detail::symbolic
