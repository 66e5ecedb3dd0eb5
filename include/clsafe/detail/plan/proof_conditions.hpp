// Conditions: assuming them, deciding them, and the choices between values that depend on them.
//
// `move_to` assumes the conditions of a guard. Each is a scope, so a move to a nearby guard only undoes and
// assumes the few that differ.
#pragma once

#include "proof_terms.hpp"

namespace clsafe::detail::symbolic {

class condition_evaluator : public term_evaluator {
public:
    /// Returns false if no work-item gets there. Scopes that were opened after the last move must be closed.
    bool move_to(guard_id target) {
        if (levels_.empty()) {
            for (const dimension_ids& ids : model_.ids) assume(ids.premise, true);
            levels_.push_back({root_guard, open_scope(), 0});
        }
        std::vector<guard_id> entered;
        for (; !is_entered(target); target = model_.guards[target].parent) entered.push_back(target);
        const std::size_t kept = model_.guards[target].depth + 1;
        if (levels_.size() > kept) close_scope(levels_[kept].before);
        levels_.resize(kept);
        for (; !entered.empty(); entered.pop_back()) {
            level added{entered.back(), open_scope(), levels_.back().doubts};
            added.doubts |= assume(model_.guards[added.guard].condition, true);
            levels_.push_back(added);
        }
        return !is_impossible();
    }

    /// Those of the conditions that the last move assumed.
    std::uint8_t doubts_of_guard() const { return levels_.back().doubts; }

    /// Empty if the facts allow both.
    std::optional<bool> decide(term_id condition) {
        const quantity found = value(condition);
        const std::optional<std::int64_t> number = number_in(found.form);
        return number ? std::optional{*number != 0} : std::nullopt;
    }

protected:
    using term_evaluator::term_evaluator;
    ~condition_evaluator() = default;

    /// Returns the doubts of the condition.
    std::uint8_t assume(term_id id, bool truth) {
        const term& condition = model_.terms[id];
        if (is_impossible() || id == undefined_term || --steps_left_ < 0) return 0;
        if (condition.kind == term_kind::negation) return assume(condition.operands[0], !truth);
        std::uint8_t doubts = 0;
        if (condition.kind == term_kind::both && truth) {
            doubts = assume(condition.operands[0], true);
            return doubts | assume(condition.operands[1], true);
        }
        if (const quantity* known = recall(id, false, false)) {
            if (known->form.is_constant()) {
                is_impossible_ |= (known->form.constant != 0) != truth;
                return known->doubts;
            }
        }
        if (condition.kind == term_kind::both) {
            doubts = assume_not_both(condition);
        } else if (condition.kind == term_kind::binary) {
            doubts = assume_comparison(condition, truth);
        } else {
            const quantity found = value(id);
            assume_equal(found.form, truth ? 1 : 0);
            doubts = found.doubts;
        }
        note_new_facts();
        const auto origin = static_cast<std::uint8_t>(doubts & doubts_of_origin);
        if ((doubts & (doubt::undefined | doubt::overflow)) == 0) remember(id, {truth ? 1 : 0, origin});
        return doubts;
    }

    /// While a loop's bounds are guessed, its counter. A test with `!=` is taken to be one that it runs up
    /// to.
    atom_id guessed_counter_ = no_id;

private:
    struct level {
        guard_id guard = root_guard;
        scope_mark before;
        std::uint8_t doubts = 0;
    };

    bool is_entered(guard_id id) const {
        const std::size_t depth = model_.guards[id].depth;
        return depth < levels_.size() && levels_[depth].guard == id;
    }

    std::uint8_t assume_not_both(const term& condition) {
        const term_id left = condition.operands[0];
        const term_id right = condition.operands[1];
        const auto doubts = static_cast<std::uint8_t>(value(left).doubts | value(right).doubts);
        if (decide(left) == true) return doubts | assume(right, false);
        if (decide(right) == true) return doubts | assume(left, false);
        return doubts;
    }

    std::uint8_t assume_comparison(const term& condition, bool truth) {
        const bool is_reversed = condition.op == operation::less && !truth;
        const term_id lower_term = condition.operands[is_reversed ? 1 : 0];
        const quantity higher = value(condition.operands[is_reversed ? 0 : 1]);
        if (condition.op == operation::less && higher.is_defined())
            rule_out_wrapping(lower_term, higher.form);
        const quantity lower = value(lower_term);
        const auto doubts = static_cast<std::uint8_t>(lower.doubts | higher.doubts);
        if (!lower.is_defined() || !higher.is_defined()) return doubts;
        if (condition.op == operation::less) {
            assume_at_most(lower.form, truth ? higher.form - 1 : higher.form);
        } else if (truth) {
            assume_equal(lower.form, higher.form);
        } else {
            assume_not_zero(lower.form - higher.form);
        }
        return doubts;
    }

    /// `(uint)i < n` also says that `i` is not negative, if every negative `i` wraps around to more than `n`.
    void rule_out_wrapping(term_id lower, const linear_form& higher) {
        const term& tested = model_.terms[lower];
        if (!wraps_around(tested) || !is_unsigned(tested.type)) return;
        const quantity before = value(lower);
        if (!before.is_defined() || (before.doubts & doubt::wrapped) == 0) return;
        const linear_form bits = low_bits(lower, tested.type).form;
        const std::int64_t most = range(higher).high;
        const std::int64_t type_limit = interval::of_type(tested.type).high;
        const std::int64_t least = is_finite(type_limit) ? most - type_limit : -infinite;
        if (!is_finite(most) || !proves_inside(bits, {least, type_limit})) return;
        assume_at_most(0, bits);
        assume_equal(before.form, bits);
        note_new_facts();
    }

    void assume_not_zero(const linear_form& form) {
        const std::int64_t pace = is_guessing_ ? form.coefficient_of(guessed_counter_) : 0;
        if (pace < 0 || (pace == 0 && proves_at_most(0, form))) {
            assume_at_most(1, form);
        } else if (pace > 0 || proves_at_most(form, 0)) {
            assume_at_most(form, -1);
        }
    }

    quantity logic_value(term_id id) override {
        const term& computed = model_.terms[id];
        if (computed.kind == term_kind::choice) return choose(id);
        const quantity left = value(computed.operands[0]);
        if (computed.kind == term_kind::negation) return {1 - left.form, left.doubts};
        const bool is_both = computed.kind == term_kind::both;
        if (is_both && number_in(left.form) == 0) return {0, left.doubts};
        quantity right = value(computed.operands[1]);
        if (is_both && (number_in(left.form) == 1 || number_in(right.form) == 0)) return right;

        int doubts = left.doubts | right.doubts;
        if ((doubts & doubt::exhausted) != 0) return quantity::undefined(doubts);
        if (!is_both && left.is_defined() && right.is_defined()) {
            const std::optional<bool> truth = compare(computed.op, left.form, right.form);
            if (truth) return {*truth ? 1 : 0, static_cast<std::uint8_t>(doubts & doubts_of_origin)};
        }
        // A comparison of undefined values is still 0 or 1. `overflow` tells that it is no fact to rely on.
        if ((doubts & doubt::undefined) != 0) doubts = (doubts & ~doubt::undefined) | doubt::overflow;
        return {atom_for(id, {0, 1}), static_cast<std::uint8_t>(doubts | doubt::undecided)};
    }

    std::optional<bool> compare(operation op, const linear_form& left, const linear_form& right) {
        if (proves_at_most(left + 1, right)) return op == operation::less;
        if (op == operation::less) return proves_at_most(right, left) ? std::optional{false} : std::nullopt;
        if (proves_at_most(right + 1, left)) return false;
        return number_in(left - right) == 0 ? std::optional{true} : std::nullopt;
    }

    /// What one side of a choice is when it is chosen.
    struct side_bounds {
        bool is_possible = false;
        std::uint8_t doubts = 0;
        interval values;
        std::array<interval, 2> distances;  ///< From what each side is whether it is chosen or not.

        void add(const side_bounds& other) {
            doubts |= other.doubts;
            values = values.hull(other.values);
            distances = {distances[0].hull(other.distances[0]), distances[1].hull(other.distances[1])};
        }
    };

    side_bounds bounds_of(const quantity& found, const std::array<quantity, 2>& sides) {
        side_bounds bounds{true, found.doubts, range(found.form), {}};
        for (std::size_t side = 0; side < 2; ++side) {
            if (sides[side].form.count != 0) bounds.distances[side] = range(found.form - sides[side].form);
        }
        return bounds;
    }

    side_bounds bound_side(term_id condition, term_id chosen, const std::array<quantity, 2>& sides) {
        const scope_mark mark = open_scope();
        ++open_choices_;
        assume(condition, true);
        side_bounds bounds;
        if (!is_impossible()) bounds = bounds_of(value(chosen), sides);
        bounds.is_possible = !is_impossible();
        --open_choices_;
        close_scope(mark);
        return bounds;
    }

    /// The distances keep relations: `i < n ? i : n` is at most `i`, and at most `n`.
    quantity choose(term_id id) {
        const term& chosen = model_.terms[id];
        const auto [if_first, first, if_second, second] = chosen.operands;
        if (decide(if_second) == false) return value(first);
        if (decide(if_first) == false) return value(second);
        const int of_conditions = value(if_first).doubts | value(if_second).doubts;
        if ((of_conditions & doubt::exhausted) != 0) return quantity::undefined(of_conditions);

        const std::array<quantity, 2> sides{value(first), value(second)};
        side_bounds all = bound_side(if_first, first, sides);
        const side_bounds other = bound_side(if_second, second, sides);
        if (!all.is_possible || !other.is_possible) return sides[all.is_possible ? 0 : 1];
        all.add(other);
        all.doubts |= static_cast<std::uint8_t>(of_conditions & doubts_of_origin);
        if ((all.doubts & doubt::undefined) != 0) return quantity::undefined(all.doubts);
        const linear_form made = atom_for(id, all.values);
        if (chosen.value == 0 || allow_for_neither(all, sides)) {
            assume_inside(made - sides[0].form, all.distances[0]);
            assume_inside(made - sides[1].form, all.distances[1]);
        }
        return {made, all.doubts};
    }

    /// A work-item that never reaches a choice may meet neither of its conditions. The facts about the choice
    /// must not rule that work-item out, so they have to allow one of the sides unconditionally. False if
    /// none fits.
    bool allow_for_neither(side_bounds& all, const std::array<quantity, 2>& sides) {
        for (const quantity& side : sides) {
            const side_bounds unconditional = bounds_of(side, sides);
            if (!side.is_defined() || !all.values.contains(unconditional.values)) continue;
            all.distances[0] = all.distances[0].hull(unconditional.distances[0]);
            all.distances[1] = all.distances[1].hull(unconditional.distances[1]);
            return true;
        }
        return false;
    }

    std::vector<level> levels_;  ///< The guards that are assumed, by depth.
};

}  // namespace clsafe::detail::symbolic
