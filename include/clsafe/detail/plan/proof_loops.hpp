// Bounds the variables of a loop, by induction over its iterations.
//
// The hypothesis for a variable is a range, and an interval for the step from one iteration to the next. In
//
//     for (int i = id; i < 1000; i += 64)
//
// the step is exactly 64, so `i` is `id + 64 * counter`, and its range is 0 to 1063. Hypotheses are first
// guessed as if nothing could overflow. Then all are assumed for one iteration and tested on the next, with
// exact arithmetic. One that fails is widened, until all hold together.
#pragma once

#include "proof_conditions.hpp"

namespace clsafe::detail::symbolic {

class loop_evaluator : public condition_evaluator {
protected:
    using condition_evaluator::condition_evaluator;
    ~loop_evaluator() = default;

    struct hypothesis {
        quantity start;  ///< Undefined once the variable is found to be. Its doubts grow to the variable's.
        interval type_limits;
        interval starts;
        interval nexts;  ///< Its values after the first iteration, as last found.
        interval values;
        interval step;
        /// Set if the step is exactly one of `steps`, by this condition. Variables that share a condition
        /// stay in step, as do the two in `if (row < rows) { ++row; at += pitch; }`.
        term_id switched_by = no_id;
        std::array<std::int64_t, 2> steps{0, 0};
        bool has_step_failed = false;
        bool has_range_failed = false;
    };

    using hypotheses = std::vector<hypothesis>;

    struct loop_bounds {
        hypotheses variables;
        std::int64_t repeats = 0;  ///< The highest value of the counter.
    };

    /// Finds hypotheses that hold in every iteration.
    loop_bounds bound_loop(const loop_model& loop) {
        constexpr int most_rounds = 12;
        hypotheses all;
        for (const carried_variable& variable : loop.variables) all.push_back(first_hypothesis(variable));
        round_result last;
        if (loop.repeat != no_id) {
            run_round(loop, all, round_kind::guess_steps);
            last = run_round(loop, all, round_kind::guess_ranges);
            for (int round = 0; !is_guessing_ && (round == 0 || !last.holds); ++round) {
                if (round == most_rounds) give_up(all);
                last = run_round(loop, all, round_kind::verify);
            }
        }
        for (hypothesis& settled : all) {
            settled.values = settled.starts.hull(settled.nexts).within(settled.values);
            settled.start.doubts |= last.doubts;
            if (last.repeats == 0) settled.step = {0, 0};
        }
        return {std::move(all), last.repeats};
    }

    hypothesis first_hypothesis(const carried_variable& variable) {
        hypothesis made;
        made.start = value(variable.start);
        made.type_limits = limits_of_result(model_.terms[variable.value].type);
        made.starts = range(made.start.form).within(made.type_limits);
        made.values = made.type_limits;
        made.nexts = made.starts;
        if (made.starts.low >= 0) made.values.low = 0;
        return made;
    }

    /// Gives the variables their values in some iteration among `iterations`. Returns the counter.
    linear_form assume_hypotheses(const loop_model& loop, const hypotheses& all, interval iterations) {
        const linear_form counter = new_atom(iterations);
        remember(loop.counter, {counter});
        for (std::size_t i = 0; i < all.size(); ++i) {
            const hypothesis& assumed = all[i];
            if (!assumed.start.is_defined()) {
                remember(loop.variables[i].value, assumed.start);
                continue;
            }
            const linear_form least = assumed.start.form + distance(loop, assumed, assumed.step.low);
            const linear_form most = assumed.start.form + distance(loop, assumed, assumed.step.high);
            const linear_form current =
                least == most && !assumed.values.is_point() ? least : new_atom(assumed.values);
            assume_inside(current, assumed.values);
            assume_at_most(least, current);
            assume_at_most(current, most);
            const auto doubts = static_cast<std::uint8_t>(assumed.start.doubts & doubts_of_origin);
            remember(loop.variables[i].value, {current, doubts});
        }
        return counter;
    }

    struct round_mark {
        scope_mark scope;
        bool was_guessing = false;
        int open_choices = 0;
        atom_id guessed_counter = no_id;
    };

    /// A round is a scope in which one iteration is examined.
    round_mark open_round() {
        ++open_rounds_;
        return {open_scope(), is_guessing_, std::exchange(open_choices_, 0), guessed_counter_};
    }

    void close_round(const round_mark& mark) {
        --open_rounds_;
        close_scope(mark.scope);
        is_guessing_ = mark.was_guessing;
        open_choices_ = mark.open_choices;
        guessed_counter_ = mark.guessed_counter;
    }

    void assume_repeat(const loop_model& loop) {
        std::vector<term_id> conditions;
        const std::uint32_t outside = model_.guards[loop.entry].depth;
        for (guard_id id = loop.repeat; model_.guards[id].depth > outside && --steps_left_ > 0;
             id = model_.guards[id].parent) {
            conditions.push_back(model_.guards[id].condition);
        }
        for (; !conditions.empty(); conditions.pop_back()) assume(conditions.back(), true);
    }

    int open_rounds_ = 0;

private:
    enum class round_kind : std::uint8_t { guess_steps, guess_ranges, verify };

    struct round_result {
        bool holds = true;
        std::int64_t repeats = 0;
        std::uint8_t doubts = 0;  ///< Of the loop's condition.
    };

    static void give_up(hypotheses& all) {
        for (hypothesis& failed : all) failed.start = quantity::undefined(failed.start.doubts);
    }

    /// How far a variable has come by the current iteration, with steps of `step` unless they are switched.
    linear_form distance(const loop_model& loop, const hypothesis& assumed, std::int64_t step) {
        const linear_form counter = value(loop.counter).form;
        if (assumed.switched_by == no_id || counter == 0)
            return is_finite(step) ? counter * step : linear_form::invalid();
        const linear_form times_true =
            derived(derivation_kind::times_true, assumed.switched_by, loop.counter, {0, infinite});
        assume_at_most(times_true, counter);
        return times_true * assumed.steps[0] + (counter - times_true) * assumed.steps[1];
    }

    /// Assumes the hypotheses for an iteration that is followed by another, and adapts them to that one.
    round_result run_round(const loop_model& loop, hypotheses& all, round_kind kind) {
        const round_mark mark = open_round();
        is_guessing_ |= kind != round_kind::verify;
        const linear_form counter = assume_hypotheses(loop, all, {0, infinite});
        guessed_counter_ = counter.atoms[0];
        round_result result;
        if (kind == round_kind::verify) result.doubts = value(loop.condition).doubts & doubts_of_origin;
        assume_repeat(loop);
        if (!is_impossible()) result.repeats = upper_sum(range(counter).high, 1);
        for (std::size_t i = 0; i < all.size() && !is_impossible(); ++i) {
            hypothesis& examined = all[i];
            if (!examined.start.is_defined()) continue;
            const linear_form current = value(loop.variables[i].value).form;
            const quantity next = value(loop.variables[i].next);
            if (kind == round_kind::guess_steps) {
                guess_step(examined, next.form - current);
                if (!examined.step.is_point()) find_switched_steps(examined, loop.variables[i].next, current);
            } else if (kind == round_kind::guess_ranges) {
                examined.nexts = range(next.form).within(examined.type_limits);
                examined.values = examined.starts.hull(examined.nexts);
            } else {
                result.holds &= verify(examined, current, next);
                result.holds &= verify_switched_steps(examined, loop.variables[i].next, current);
                result.repeats = std::min(result.repeats, geometric_repeats(examined, current, next.form));
            }
        }
        if (is_impossible()) result = {true, 0, result.doubts};
        close_round(mark);
        return result;
    }

    void find_switched_steps(hypothesis& found, term_id next, const linear_form& current) {
        found.switched_by = no_id;
        const term& choice = model_.terms[next];
        if (choice.kind != term_kind::choice || choice.value != 0) return;
        const linear_form if_true = value(choice.operands[1]).form - current;
        const linear_form if_false = value(choice.operands[3]).form - current;
        const bool is_reliable =
            (value(choice.operands[0]).doubts & (doubt::overflow | doubt::undefined)) == 0;
        if (!if_true.is_constant() || !if_false.is_constant() || !is_reliable) return;
        found.switched_by = choice.operands[0];
        found.steps = {if_true.constant, if_false.constant};
    }

    bool verify_switched_steps(hypothesis& tested, term_id next, const linear_form& current) {
        if (tested.switched_by == no_id) return true;
        const std::array<std::int64_t, 2> assumed = tested.steps;
        find_switched_steps(tested, next, current);
        if (tested.steps != assumed) tested.switched_by = no_id;
        return tested.switched_by != no_id;
    }

    /// A huge limit on a step says nothing, and only slows the search for bounds.
    static interval useful_step(interval step) {
        constexpr std::int64_t huge = 1 << 29;
        if (step.is_point()) return step;
        return {step.low < -huge ? -infinite : step.low, step.high > huge ? infinite : step.high};
    }

    void guess_step(hypothesis& guessed, const linear_form& step) {
        guessed.step = useful_step(range(step));
        const bool has_direction = guessed.step.low >= 0 || guessed.step.high <= 0;
        guessed.values = has_direction ? guessed.type_limits : guessed.starts;
    }

    /// Returns whether the hypothesis holds in the next iteration. If not, widens it.
    bool verify(hypothesis& tested, const linear_form& current, const quantity& next) {
        tested.start.doubts |= next.doubts;
        if (!next.is_defined()) {
            tested.start = quantity::undefined(tested.start.doubts);
            return false;
        }
        const interval step = range(next.form - current);
        tested.nexts = range(next.form).within(tested.type_limits);
        const bool keeps_step = tested.step.contains(step);
        const bool keeps_range = tested.values.contains(tested.starts.hull(tested.nexts));
        if (!keeps_step) tested.step = useful_step(widened(tested.step, step, {}, tested.has_step_failed));
        if (!keeps_range) {
            tested.values = widened(tested.values, tested.starts.hull(tested.nexts), tested.type_limits,
                                    tested.has_range_failed);
        }
        return keeps_step && keeps_range;
    }

    /// The first time, just enough. After that a side goes to 0, to half of its limit, or to its limit.
    static interval widened(interval before, interval needed, interval limits, bool& has_failed) {
        if (!std::exchange(has_failed, true)) return before.hull(needed);
        const auto next_stop = [](std::int64_t reached, std::int64_t limit) {
            if (reached <= 0) return std::int64_t{0};
            return reached <= limit / 2 ? limit / 2 : limit;
        };
        if (needed.low < before.low) before.low = -next_stop(-needed.low, -limits.low);
        if (needed.high > before.high) before.high = next_stop(needed.high, limits.high);
        return before;
    }

    /// How often a loop can repeat if it halves or doubles a positive variable each time. Otherwise infinite.
    std::int64_t geometric_repeats(const hypothesis& tested, const linear_form& current,
                                   const linear_form& next) {
        if (tested.step.is_point() || !next.is_valid || !proves_at_most(1, current)) return infinite;
        const bool halves_upwards = proves_at_most(2, current) && proves_at_most(next * 2, current + 1);
        if (halves_upwards || proves_at_most(next * 2, current))
            return bits_in(std::max<std::int64_t>(tested.starts.high, 0));
        if (!proves_at_most(current * 2, next) || !is_finite(tested.nexts.high)) return infinite;
        const std::int64_t growth =
            std::max<std::int64_t>(tested.nexts.high / std::max<std::int64_t>(tested.starts.low, 1), 1);
        return bits_in(growth) - 1;
    }
};

/// Considers every execution.
class model_evaluator final : public loop_evaluator {
public:
    model_evaluator(const index_model& model, std::span<const interval> inputs)
        : loop_evaluator{model, inputs} {}

private:
    void bind_loop(const loop_model& loop) override {
        const loop_bounds found = bound_loop(loop);
        assume_hypotheses(loop, found.variables, {0, found.repeats});
    }
};

}  // namespace clsafe::detail::symbolic
