// The operations that are not linear, on linear forms.
//
// Each gives a form where it can, such as for a product with a number. Otherwise its result is an atom, with
// the facts that tie it to the operands: `q = x / 4` has `4 * q <= x <= 4 * q + 3`. The same operation on the
// same forms gives the same atom. All of this is arithmetic on whole numbers, and an invalid result is any
// number.
#pragma once

#include "proof_facts.hpp"

namespace clsafe::detail::symbolic {

class form_arithmetic : public fact_base {
protected:
    using fact_base::fact_base;

    enum class derivation_kind : std::uint8_t {
        term,
        wrapping,
        product,
        quotient,
        remainder,
        truncated_quotient,
        truncated_remainder,
        power,
        shift,
        masked_multiple,  ///< `x & mask`, divided by the lowest bit of the mask.
        bit_and,
        bit_or,
        bit_xor,
        times_true,  ///< In how many earlier iterations of a loop a condition held.
    };

    /// The atom for the result of an operation, which is known to be inside `limits`.
    linear_form derived(derivation_kind kind, const linear_form& left, const linear_form& right,
                        interval limits) {
        constexpr std::size_t most_compared = 256;
        const std::size_t oldest = derivations_.size() - std::min(derivations_.size(), most_compared);
        for (std::size_t i = derivations_.size(); i-- > oldest;) {
            const derivation& earlier = derivations_[i];
            if (earlier.kind != kind || !(earlier.left == left) || !(earlier.right == right)) continue;
            const linear_form found = linear_form::of_atom(earlier.atom);
            assume_inside(found, limits);
            return limits.is_point() ? limits.low : found;
        }
        const linear_form made = new_atom(limits);
        if (made.count == 1) derivations_.push_back({kind, made.atoms[0], left, right});
        return made;
    }

    std::size_t mark_derivations() const { return derivations_.size(); }
    void undo_derivations(std::size_t mark) { derivations_.resize(mark); }

    std::optional<std::int64_t> number_in(const linear_form& form) const {
        const interval limits = rough_range(form);
        return limits.is_point() ? std::optional{limits.low} : std::nullopt;
    }

    /// The value of an integer type that has the same low bits as `form`, if that is a linear form.
    std::optional<linear_form> wrap_exactly(const linear_form& form, scalar type) {
        const interval limits = interval::of_type(type);
        if (proves_inside(form, limits)) return form;
        const interval found = range(form);
        if (size_of(type) == 8 || !found.is_bounded()) return std::nullopt;
        const std::int64_t period = limits.high - limits.low + 1;
        const std::int64_t turns = divide_down(found.low - limits.low, period);
        const linear_form moved = form - times(turns, period);
        if (!moved.is_valid || found.high - turns * period > limits.high) return std::nullopt;
        return moved;
    }

    linear_form product(const linear_form& left, const linear_form& right) {
        if (const auto factor = number_in(right)) return left * *factor;
        if (const auto factor = number_in(left)) return right * *factor;
        const interval first = range(left);
        const interval second = range(right);
        interval limits = first * second;
        if (left == right) limits.low = std::max<std::int64_t>(limits.low, 0);
        const linear_form made = derived(derivation_kind::product, left, right, limits);
        if (first.low >= 0 && second.low > 0) assume_at_most(left * second.low, made);
        if (second.low >= 0 && first.low > 0) assume_at_most(right * first.low, made);
        return made;
    }

    /// Rounds down, like `>>`. The divisor is positive.
    linear_form quotient(const linear_form& dividend, std::int64_t divisor) {
        if (!dividend.is_valid) return dividend;
        const split_dividend split = split_by(dividend, divisor);
        return split.multiples + quotient_of_rest(split.rest, divisor);
    }

    /// From 0 to `divisor - 1`, like a mask.
    linear_form remainder(const linear_form& dividend, std::int64_t divisor) {
        const linear_form rest = dividend.is_valid ? split_by(dividend, divisor).rest : dividend;
        const linear_form rounds = quotient_of_rest(rest, divisor);
        const linear_form exact = rest - rounds * divisor;
        if (rounds.is_constant() && exact.is_valid) return exact;
        const linear_form made = derived(derivation_kind::remainder, rest, divisor, {0, divisor - 1});
        assume_equal(made, exact);
        return made;
    }

    /// `/` or `%` of C, which round towards 0. The divisor is inside `divisors`, which is positive.
    linear_form divide(operation op, const linear_form& dividend, const linear_form& divisor,
                       interval divisors) {
        const bool wants_quotient = op == operation::divide;
        const interval dividends = range(dividend);
        if (dividends.high <= 0 && dividends.low < 0) {
            return divide_positive(wants_quotient, dividend * -1, {-dividends.high, -dividends.low}, divisor,
                                   divisors) *
                   -1;
        }
        if (dividends.low >= 0)
            return divide_positive(wants_quotient, dividend, dividends, divisor, divisors);
        const std::int64_t most_rest = upper_sum(divisors.high, -1);
        if (!wants_quotient) {
            return derived(derivation_kind::truncated_remainder, dividend, divisor,
                           dividends.within({-most_rest, most_rest}));
        }
        const interval limits{-divide_down(-dividends.low, divisors.low),
                              divide_down(dividends.high, divisors.low)};
        const linear_form made = derived(derivation_kind::truncated_quotient, dividend, divisor, limits);
        if (divisors.is_point()) assume_inside(dividend - made * divisors.low, {-most_rest, most_rest});
        return made;
    }

    /// `1 << count`, for a count from 0 to 63.
    linear_form power(const linear_form& count) {
        const interval counts = range(count).within({0, 63});
        return derived(derivation_kind::power, count, 0,
                       interval::between(power_of_two(counts.low), power_of_two(counts.high)));
    }

    linear_form shift_right(const linear_form& shifted, const linear_form& count) {
        const interval counts = range(count).within({0, 63});
        if (counts.is_point() && counts.low < 62) return quotient(shifted, power_of_two(counts.low));
        const interval given = range(shifted);
        if (given.low < 0) return derived(derivation_kind::shift, shifted, count, given.hull({0, 0}));
        const interval limits{given.low >> counts.high,
                              is_finite(given.high) ? given.high >> counts.low : infinite};
        const linear_form made = derived(derivation_kind::shift, shifted, count, limits);
        assume_at_most(made, shifted);
        return made;
    }

    linear_form bit_and(const linear_form& left, const linear_form& right) {
        const auto mask = number_in(right);
        if (!mask && number_in(left)) return bit_and(right, left);
        if (mask) return masked(left, *mask);
        const interval first = range(left);
        const interval second = range(right);
        if (first.low < 0 && second.low < 0) return linear_form::invalid();
        const linear_form made = derived(derivation_kind::bit_and, left, right, {0, infinite});
        if (first.low >= 0) assume_at_most(made, left);
        if (second.low >= 0) assume_at_most(made, right);
        assume_at_most(
            made, std::min(first.low < 0 ? infinite : first.high, second.low < 0 ? infinite : second.high));
        return made;
    }

    /// `|` or `^`.
    linear_form bit_or(operation op, const linear_form& left, const linear_form& right) {
        const interval first = range(left);
        const interval second = range(right);
        const bool is_or = op == operation::bit_or;
        if (first.is_point() && second.is_point())
            return is_or ? first.low | second.low : first.low ^ second.low;
        if (fits_in_low_zeros(first, right) || fits_in_low_zeros(second, left)) return left + right;
        if (first.low < 0 || second.low < 0) return linear_form::invalid();
        const std::int64_t all_ones = upper_sum(power_of_two(bits_in(std::max(first.high, second.high))), -1);
        const linear_form made =
            derived(is_or ? derivation_kind::bit_or : derivation_kind::bit_xor, left, right, {0, all_ones});
        assume_at_most(made, left + right);
        assume_at_most(is_or ? left : left - right, made);
        assume_at_most(is_or ? right : right - left, made);
        return made;
    }

private:
    struct derivation {
        derivation_kind kind = derivation_kind::term;
        atom_id atom = no_id;
        linear_form left;
        linear_form right;
    };

    /// The dividend is `multiples * divisor + rest`.
    struct split_dividend {
        linear_form multiples;
        linear_form rest;
    };

    static split_dividend split_by(const linear_form& dividend, std::int64_t divisor) {
        const std::int64_t rounds = divide_down(dividend.constant, divisor);
        split_dividend split{rounds, dividend.constant - rounds * divisor};
        for (std::uint32_t i = 0; i < dividend.count; ++i) {
            const std::int64_t coefficient = dividend.coefficients[i];
            if (coefficient % divisor == 0) {
                split.multiples.append(dividend.atoms[i], coefficient / divisor);
            } else {
                split.rest.append(dividend.atoms[i], coefficient);
            }
        }
        return split;
    }

    linear_form quotient_of_rest(const linear_form& rest, std::int64_t divisor) {
        const interval given = range(rest);
        const interval limits{divide_down(given.low, divisor), divide_down(given.high, divisor)};
        if (limits.is_point()) return limits.low;
        const linear_form made = derived(derivation_kind::quotient, rest, divisor, limits);
        assume_inside(rest - made * divisor, {0, divisor - 1});
        return made;
    }

    linear_form divide_positive(bool wants_quotient, const linear_form& dividend, interval dividends,
                                const linear_form& divisor, interval divisors) {
        if (divisors.is_point())
            return wants_quotient ? quotient(dividend, divisors.low) : remainder(dividend, divisors.low);
        const interval quotients{dividends.low / divisors.high, divide_down(dividends.high, divisors.low)};
        const interval remainders{0, std::min(dividends.high, upper_sum(divisors.high, -1))};
        const linear_form made =
            wants_quotient ? derived(derivation_kind::truncated_quotient, dividend, divisor, quotients)
                           : derived(derivation_kind::truncated_remainder, dividend, divisor, remainders);
        assume_at_most(wants_quotient ? made * divisors.low : made, dividend);
        if (!wants_quotient) assume_at_most(made, divisor - 1);
        return made;
    }

    linear_form masked(const linear_form& given, std::int64_t mask) {
        if (const auto number = number_in(given)) return *number & mask;
        if (mask == 0) return 0;
        const std::int64_t lowest_bit = mask & -mask;
        // Adding its lowest bit clears a run of ones.
        const std::int64_t above = mask + lowest_bit;
        const bool is_one_run = (above & mask) == 0;
        if (is_one_run && mask < 0) return quotient(given, lowest_bit) * lowest_bit;
        if (is_one_run && is_finite(above)) return quotient(remainder(given, above), lowest_bit) * lowest_bit;
        const interval limits = range(given);
        if (mask < 0 && limits.low < 0) return linear_form::invalid();
        const interval multiples{0, mask < 0 ? infinite : mask / lowest_bit};
        const linear_form made =
            derived(derivation_kind::masked_multiple, given, mask, multiples) * lowest_bit;
        if (limits.low >= 0) assume_at_most(made, given);
        return made;
    }

    /// Whether all of `values` fit in low bits that are always 0 in `form`.
    static bool fits_in_low_zeros(interval values, const linear_form& form) {
        const std::int64_t factor = std::gcd(form.common_factor(), form.constant);
        return form.is_valid && values.low >= 0 && (factor == 0 || values.high < (factor & -factor));
    }

    std::vector<derivation> derivations_;
};

}  // namespace clsafe::detail::symbolic
