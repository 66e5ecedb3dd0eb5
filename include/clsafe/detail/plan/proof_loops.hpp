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

class model_evaluator final : public condition_evaluator {
public:
    model_evaluator(const index_model& model, std::span<const interval> inputs)
        : condition_evaluator{model, inputs} {}

private:
    struct hypothesis {
        quantity start;  ///< Undefined once the variable is found to be. Its doubts grow to the variable's.
        interval type_limits;
        interval starts;
        interval step;
        interval values;
        bool has_step_failed = false;
        bool has_range_failed = false;
        interval nexts;  ///< Its values after the first iteration, as last found.
    };

    using hypotheses = std::vector<hypothesis>;
    enum class round_kind : std::uint8_t { guess_steps, guess_ranges, verify };

    struct round_result {
        bool holds = true;
        std::int64_t repeats = 0;  ///< The highest value of the counter.
        std::uint8_t doubts = 0;   ///< Of the loop's condition.
    };

    void bind_loop(const loop_model& loop) override {
        constexpr int most_rounds = 12;
        hypotheses all;
        for (const carried_variable& variable : loop.variables) all.push_back(first_hypothesis(variable));
        round_result last;
        if (loop.repeat != no_id) {
            run_round(loop, all, round_kind::guess_steps);
            last = run_round(loop, all, round_kind::guess_ranges);
            for (int round = 0; !is_guessing_ && (round == 0 || !last.holds); ++round) {
                if (round == most_rounds) {
                    for (hypothesis& given_up : all)
                        given_up.start = quantity::undefined(given_up.start.doubts);
                }
                last = run_round(loop, all, round_kind::verify);
            }
        }
        for (hypothesis& settled : all) {
            settled.values = settled.starts.hull(settled.nexts).within(settled.values);
            settled.start.doubts |= last.doubts;
            if (last.repeats == 0) settled.step = {0, 0};
        }
        assume_hypotheses(loop, all, last.repeats);
    }

    hypothesis first_hypothesis(const carried_variable& variable) {
        hypothesis made;
        made.start = value(variable.start);
        made.type_limits = interval::of_type(model_.terms[variable.value].type);
        made.starts = range(made.start.form).within(made.type_limits);
        made.values = made.type_limits;
        made.nexts = made.starts;
        if (made.starts.low >= 0) made.values.low = 0;
        return made;
    }

    /// Returns the counter.
    linear_form assume_hypotheses(const loop_model& loop, const hypotheses& all, std::int64_t repeats) {
        const linear_form counter = new_atom({0, repeats});
        remember(loop.counter, {counter});
        for (std::size_t i = 0; i < all.size(); ++i) {
            const hypothesis& assumed = all[i];
            if (!assumed.start.is_defined()) {
                remember(loop.variables[i].value, assumed.start);
                continue;
            }
            const linear_form least = is_finite(assumed.step.low)
                                          ? assumed.start.form + counter * assumed.step.low
                                          : linear_form::invalid();
            const linear_form most = is_finite(assumed.step.high)
                                         ? assumed.start.form + counter * assumed.step.high
                                         : linear_form::invalid();
            const linear_form current = least == most ? least : new_atom(assumed.values);
            assume_inside(current, assumed.values);
            assume_at_most(least, current);
            assume_at_most(current, most);
            remember(loop.variables[i].value,
                     {current, static_cast<std::uint8_t>(assumed.start.doubts & doubts_of_origin)});
        }
        return counter;
    }

    /// Assumes the hypotheses for an iteration that is followed by another, and adapts them to that one.
    round_result run_round(const loop_model& loop, hypotheses& all, round_kind kind) {
        const scope_mark mark = open_scope();
        const bool was_guessing = std::exchange(is_guessing_, is_guessing_ || kind != round_kind::verify);
        const int outer_choices = std::exchange(open_choices_, 0);
        const linear_form counter = assume_hypotheses(loop, all, infinite);
        const atom_id outer_counter = std::exchange(guessed_counter_, counter.atoms[0]);
        round_result result;
        if (kind == round_kind::verify) result.doubts = value(loop.condition).doubts & doubts_of_origin;
        assume_repeat(loop);
        if (!is_impossible()) result.repeats = upper_sum(range(counter).high, 1);
        for (std::size_t i = 0; i < all.size() && !is_impossible(); ++i) {
            if (!all[i].start.is_defined()) continue;
            const linear_form current = value(loop.variables[i].value).form;
            const quantity next = value(loop.variables[i].next);
            if (kind == round_kind::guess_steps) {
                guess_step(all[i], next.form - current);
            } else if (kind == round_kind::guess_ranges) {
                all[i].nexts = range(next.form).within(all[i].type_limits);
                all[i].values = all[i].starts.hull(all[i].nexts);
            } else {
                result.holds &= verify(all[i], current, next);
                if (next.is_defined())
                    result.repeats = std::min(result.repeats, geometric_repeats(all[i], current, next.form));
            }
        }
        if (is_impossible()) result = {true, 0, result.doubts};
        guessed_counter_ = outer_counter;
        open_choices_ = outer_choices;
        is_guessing_ = was_guessing;
        close_scope(mark);
        return result;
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
        if (tested.step.is_point() || !proves_at_most(1, current)) return infinite;
        const bool halves_upwards = proves_at_most(2, current) && proves_at_most(next * 2, current + 1);
        if (halves_upwards || proves_at_most(next * 2, current))
            return bits_in(std::max<std::int64_t>(tested.starts.high, 0));
        if (!proves_at_most(current * 2, next) || !is_finite(tested.nexts.high)) return infinite;
        const std::int64_t growth =
            std::max<std::int64_t>(tested.nexts.high / std::max<std::int64_t>(tested.starts.low, 1), 1);
        return bits_in(growth) - 1;
    }
};

}  // namespace clsafe::detail::symbolic
