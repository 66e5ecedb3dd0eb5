// Evaluates the terms of an index model to linear forms, for inputs that lie in given intervals.
//
// Unsigned arithmetic and conversions are followed in their low bits, and wrapped only where the value itself
// is needed. So `i + offset` is exact for a `uint` i and an offset of -1, as long as the sum is in range. A
// signed operation that may overflow is undefined, and so is all that is computed from it: the device's
// compiler assumes that it does not overflow, and may drop a test of its result.
#pragma once

#include "proof_scopes.hpp"

namespace clsafe::detail::symbolic {

class term_evaluator : public scoped_values {
public:
    /// Signed operations are taken not to overflow. That is no basis for a proof.
    bool ignores_signed_overflow = false;
    /// Every unknown value is undefined, so that all bounds come from the launch alone.
    bool ignores_unknowns = false;

    term_evaluator(const term_evaluator&) = delete;
    term_evaluator& operator=(const term_evaluator&) = delete;

    quantity value(term_id id) { return evaluate(id, false); }

    /// The results depend on the intervals of these inputs only.
    const id_set& inputs_read() const { return inputs_read_; }

protected:
    /// `inputs` has an interval for each of the model's inputs.
    term_evaluator(const index_model& model, std::span<const interval> inputs)
        : scoped_values{model}, inputs_{inputs} {}
    ~term_evaluator() = default;

    /// Gives values to the counter of a loop and to its variables.
    virtual void bind_loop(const loop_model& loop) = 0;
    /// The value of a condition or a choice.
    virtual quantity logic_value(term_id id) = 0;

    static bool wraps_around(const term& tested) {
        if (tested.kind != term_kind::binary) return tested.kind == term_kind::convert;
        const bool keeps_low_bits = tested.op <= operation::multiply || tested.op == operation::shift_left;
        return keeps_low_bits && is_unsigned(tested.type);
    }

    /// A form that equals the term in the bits of `type`.
    quantity low_bits(term_id id, scalar type) {
        const term& given = model_.terms[id];
        if (type == whole_number) return value(id);
        if (given.kind == term_kind::constant) return {signed_bits(given.value, type)};
        quantity found = evaluate(id, wraps_around(given) && size_of(given.type) >= size_of(type));
        if (found.form.is_constant())
            found.form = signed_bits(static_cast<std::uint64_t>(found.form.constant), type);
        return found;
    }

    /// An atom that stands for this term alone.
    linear_form atom_for(term_id id, interval limits) {
        return derived(derivation_kind::term, id, 0, limits);
    }

    bool is_guessing_ = false;  ///< Nothing overflows or wraps around. What is found is verified later.
    int open_choices_ = 0;

    /// What a computed value is known to lie in. One that is taken not to overflow can lie anywhere. To hold
    /// it to its type would rule out real executions, which skip the branch that computes it.
    interval limits_of_result(scalar type) const {
        const bool is_unlimited = ignores_signed_overflow && type == scalar::i32;
        return is_unlimited ? interval{} : interval::of_type(type);
    }

private:
    static constexpr int most_depth = 128;

    /// The bits of `type` as a signed number, so that adding 0xffffffff is subtracting 1.
    static std::int64_t signed_bits(std::uint64_t bits, scalar type) {
        const scalar signed_type = is_signed(type) ? type : static_cast<scalar>(static_cast<int>(type) - 1);
        return static_cast<std::int64_t>(wrapped(bits, signed_type));
    }

    /// A work-item may meet neither condition of a choice, and the choice's facts then give it some value. A
    /// second evaluation could give it another, and the two sets of facts together would rule it out.
    bool is_settled(term_id id) const {
        const term& choice = model_.terms[id];
        if (choice.kind != term_kind::choice || choice.value == 0) return false;
        const quantity* const known = recall(id, false, false);
        return known != nullptr && (known->doubts & doubt::exhausted) == 0;
    }

    quantity evaluate(term_id id, bool is_low_bits) {
        const term& evaluated = model_.terms[id];
        if (evaluated.kind == term_kind::constant && evaluated.type == whole_number) {
            const linear_form number{static_cast<std::int64_t>(evaluated.value)};
            if (number.is_valid) return {number};
        }
        // Evaluating again inside every nested choice would take exponential time.
        const bool may_improve = evaluated.kind >= term_kind::binary && open_choices_ < 2 && !is_settled(id);
        if (const quantity* known = recall(id, is_low_bits, may_improve)) return *known;
        if (--steps_left_ < 0 || depth_ >= most_depth) return quantity::undefined(doubt::exhausted);
        ++depth_;
        enter_loop(evaluated.loop);
        const quantity* const bound = recall(id, is_low_bits, may_improve);
        quantity found = bound != nullptr ? *bound : is_low_bits ? compute_low_bits(id) : compute(id);
        --depth_;
        remember(id, found, is_low_bits);
        return found;
    }

    /// A loop is bounded before anything is assumed about one iteration of it, which would not hold in the
    /// others.
    void enter_loop(loop_id id) {
        if (id == no_id || recall(model_.loops[id].counter, false, false) != nullptr) return;
        enter_loop(model_.loops[id].parent);
        bind_loop(model_.loops[id]);
    }

    quantity compute(term_id id) {
        const term& computed = model_.terms[id];
        if (wraps_around(computed)) return wrap(evaluate(id, true), computed.type);
        switch (computed.kind) {
            case term_kind::undefined:
                return quantity::undefined(static_cast<int>(computed.value));
            case term_kind::carried:
                return quantity::undefined(doubt::untracked);
            case term_kind::constant:
                return {new_atom(interval::of_bits(
                    computed.value, computed.type == whole_number ? scalar::i64 : scalar::u64))};
            case term_kind::input:
                inputs_read_.add(computed.value);
                return {new_atom(inputs_[computed.value])};
            case term_kind::id:
                return id_value(computed);
            case term_kind::unknown:
                return unknown_value(computed);
            case term_kind::within:
                return limited(computed);
            default:
                return computed.kind == term_kind::binary && !computed.is_condition ? arithmetic(id)
                                                                                    : logic_value(id);
        }
    }

    quantity id_value(const term& computed) {
        const linear_form last = value(computed.operands[0]).form - 1;
        const linear_form made = new_atom({0, std::max<std::int64_t>(rough_range(last).high, 0)});
        assume_at_most(made, last);
        return {made};
    }

    quantity unknown_value(const term& computed) {
        const auto why = static_cast<std::uint8_t>(computed.value);
        if (ignores_unknowns && why != 0 && !computed.is_condition) return quantity::undefined(why);
        return {new_atom(computed.is_condition ? interval{0, 1} : interval::of_type(computed.type)), why};
    }

    quantity limited(const term& computed) {
        quantity found = value(computed.operands[0]);
        const interval limits{value(computed.operands[1]).form.constant,
                              value(computed.operands[2]).form.constant};
        if (!found.is_defined() || is_guessing_ || proves_inside(found.form, limits)) return found;
        return quantity::undefined(found.doubts | doubt::overflow);
    }

    quantity wrap(const quantity& bits, scalar type) {
        if (!bits.is_defined() || is_guessing_) return bits;
        if (const std::optional<linear_form> exact = wrap_exactly(bits.form, type))
            return {*exact, bits.doubts};
        const linear_form made =
            derived(derivation_kind::wrapping, bits.form, static_cast<int>(type), interval::of_type(type));
        return {made, static_cast<std::uint8_t>(bits.doubts | doubt::wrapped)};
    }

    quantity compute_low_bits(term_id id) {
        const term& computed = model_.terms[id];
        quantity found = low_bits(computed.operands[0], computed.type);
        if (computed.kind == term_kind::binary) {
            const term_id second = computed.operands[1];
            const quantity right =
                computed.op == operation::shift_left ? value(second) : low_bits(second, computed.type);
            found.doubts |= right.doubts;
            if (found.is_defined()) found.form = ring_operation(computed.op, found.form, right.form);
        }
        if (!found.is_defined()) return quantity::undefined(found.doubts);
        if (found.form.is_valid) return found;
        return {atom_for(id, interval::of_type(computed.type)),
                static_cast<std::uint8_t>(found.doubts | doubt::wrapped)};
    }

    /// `+`, `-`, `*` or `<<`.
    linear_form ring_operation(operation op, const linear_form& left, const linear_form& right) {
        if (op == operation::add) return left + right;
        if (op == operation::subtract) return left - right;
        return product(left, op == operation::multiply ? right : power(right));
    }

    quantity arithmetic(term_id id) {
        const term& computed = model_.terms[id];
        const quantity left = value(computed.operands[0]);
        const quantity right = value(computed.operands[1]);
        const auto doubts = static_cast<std::uint8_t>(left.doubts | right.doubts);
        if (!left.is_defined() || !right.is_defined()) return quantity::undefined(doubts);
        const interval limits = limits_of_result(computed.type);
        linear_form made;
        switch (computed.op) {
            case operation::divide:
            case operation::remainder: {
                const interval divisors = range(right.form);
                if (divisors.low <= 0 && divisors.high >= -1)
                    return quantity::undefined(doubts | doubt::overflow);
                made = divisors.low > 0 ? divide(computed.op, left.form, right.form, divisors)
                                        : linear_form::invalid();
                break;
            }
            case operation::shift_right:
                made = shift_right(left.form, right.form);
                // An interval cannot hold the upper limit of a `ulong`, but it can hold that of its high
                // bits.
                if (computed.type == scalar::u64)
                    assume_at_most(made, upper_sum(power_of_two(64 - std::clamp<std::int64_t>(
                                                                         rough_range(right.form).low, 0, 63)),
                                                   -1));
                break;
            case operation::bit_and:
                made = bit_and(left.form, mask_in(computed, right));
                break;
            case operation::bit_or:
            case operation::bit_xor:
                made = bit_or(computed.op, left.form, right.form);
                break;
            default: {
                made = ring_operation(computed.op, left.form, right.form);
                const bool is_unchecked =
                    computed.type == whole_number || is_guessing_ || ignores_signed_overflow;
                const bool fits = made.is_valid && (is_unchecked || proves_inside(made, limits));
                return fits ? quantity{made, doubts} : quantity::undefined(doubts | doubt::overflow);
            }
        }
        if (!made.is_valid) return {atom_for(id, limits), doubts};
        if (!is_guessing_ && made.count == 1) assume_inside(made, limits);
        return {made, doubts};
    }

    /// The right side of `&`. A number is taken as signed, so that `~3u` is a run of ones without an end.
    linear_form mask_in(const term& computed, const quantity& right) {
        const linear_form bits = low_bits(computed.operands[1], computed.type).form;
        return bits.is_constant() ? bits : right.form;
    }

    std::span<const interval> inputs_;
    id_set inputs_read_;
    int depth_ = 0;
};

}  // namespace clsafe::detail::symbolic
