// Proves a requirement one iteration at a time, where that fails for a loop as a whole.
//
//     for (int d = 64, stride = 1; d > 0; d /= 2, stride *= 2)
//         if (id < d) sums[2 * stride * (id + 1) - 1] += ...;
//
// No linear fact ties `d` to `stride`, but in each of the seven iterations both are plain numbers. So a short
// loop is pinned to each of its iterations in turn, and its variables are followed from its start up to that
// one.
#pragma once

#include "proof_loops.hpp"

namespace clsafe::detail::symbolic {

struct pinned_loop {
    loop_id loop = no_id;
    std::int64_t iteration = 0;
};

inline constexpr std::int64_t most_pinned_iterations = 32;

/// Considers only the executions in which some nested loops are in given iterations.
class pinned_evaluator final : public loop_evaluator {
public:
    /// The outermost loop comes first, and there is at least one.
    pinned_evaluator(const index_model& model, std::span<const interval> inputs,
                     std::span<const pinned_loop> pins)
        : loop_evaluator{model, inputs}, pins_{pins} {}

private:
    void bind_loop(const loop_model& loop) override {
        const loop_bounds general = bound_loop(loop);
        const auto id = static_cast<loop_id>(&loop - model_.loops.data());
        const auto pin = std::find_if(pins_.begin(), pins_.end(),
                                      [&](const pinned_loop& other) { return other.loop == id; });
        // A pin says nothing about the other iterations of an outer loop, which an open round stands for.
        if (open_rounds_ == 0 && pin != pins_.end()) return bind_iteration(loop, general, pin->iteration);
        if (open_rounds_ == 0 && has_ended(id) && bind_end(loop, general)) return;
        assume_hypotheses(loop, general.variables, {0, general.repeats});
    }

    /// Whether a loop comes before the pinned ones, and can only have ended by its condition.
    bool has_ended(loop_id id) const {
        const loop_id outermost = pins_.front().loop;
        for (loop_id around = outermost; around != no_id; around = model_.loops[around].parent) {
            if (around == id) return false;
        }
        return id < outermost && model_.loops[id].ends_by_condition;
    }

    /// A variable that may overflow in some iteration is still defined in the first.
    hypotheses at_start(const loop_model& loop, hypotheses general) {
        for (std::size_t i = 0; i < general.size(); ++i) {
            if (!general[i].start.is_defined()) general[i] = first_hypothesis(loop.variables[i]);
            general[i].values = general[i].starts;
        }
        return general;
    }

    /// Sets the range of each variable to that of its next value.
    void advance(const loop_model& loop, hypotheses& all) {
        for (std::size_t i = 0; i < all.size(); ++i) {
            const quantity next = value(loop.variables[i].next);
            if (!next.is_defined()) all[i].start = next;
            all[i].values = range(next.form).within(all[i].type_limits);
        }
    }

    void bind_iteration(const loop_model& loop, const loop_bounds& general, std::int64_t wanted) {
        hypotheses current = at_start(loop, general.variables);
        bool is_reached = wanted <= general.repeats;
        for (std::int64_t iteration = 0; iteration < wanted && is_reached; ++iteration) {
            const round_mark mark = open_round();
            assume_hypotheses(loop, current, interval::only(iteration));
            assume_repeat(loop);
            advance(loop, current);
            is_reached = !is_impossible();
            close_round(mark);
        }
        is_impossible_ |= !is_reached;
        assume_hypotheses(loop, current, interval::only(wanted));
    }

    /// Binds the variables to their values at the end. False if not all work-items leave at the same
    /// iteration.
    bool bind_end(const loop_model& loop, const loop_bounds& general) {
        hypotheses current = at_start(loop, general.variables);
        for (std::int64_t iteration = 0; iteration <= most_pinned_iterations; ++iteration) {
            const round_mark mark = open_round();
            assume_hypotheses(loop, current, interval::only(iteration));
            const std::optional<bool> goes_on = decide(loop.condition);
            if (goes_on == true) advance(loop, current);
            close_round(mark);
            if (goes_on == true) continue;
            if (goes_on) assume_hypotheses(loop, current, interval::only(iteration));
            return goes_on.has_value();
        }
        return false;
    }

    std::span<const pinned_loop> pins_;
};

/// Whether a requirement with these doubts failed because of the launch's values alone.
constexpr bool is_near_miss(std::uint8_t doubts) {
    return (doubts & (doubts_of_origin | doubt::exhausted)) == 0;
}

/// Proves the requirements of one model for one box of inputs.
class requirement_prover {
public:
    requirement_prover(const index_model& model, std::span<const interval> inputs)
        : model_{model}, inputs_{inputs}, whole_{model, inputs} {}

    /// Empty if it is proved. Otherwise the doubts of its terms.
    std::optional<std::uint8_t> doubts_about(const requirement& needed) {
        whole_.renew_steps();
        const std::optional<std::uint8_t> doubts = test(whole_, needed);
        return doubts && is_near_miss(*doubts) && holds_in_each_iteration(whole_, needed) ? std::nullopt
                                                                                          : doubts;
    }

    id_set inputs_read() const {
        id_set all = read_when_pinned_;
        all.add_all(whole_.inputs_read());
        return all;
    }

private:
    static std::optional<std::uint8_t> test(loop_evaluator& evaluator, const requirement& needed) {
        if (!evaluator.move_to(needed.guard)) return std::nullopt;
        const quantity lower = evaluator.value(needed.lower);
        const quantity upper = evaluator.value(needed.upper);
        if (evaluator.is_impossible() || evaluator.proves_at_most(lower.form, upper.form))
            return std::nullopt;
        return lower.doubts | upper.doubts;
    }

    /// The outermost short loop around a requirement that is inside all pinned ones, with its last iteration.
    pinned_loop loop_to_pin(loop_evaluator& evaluator, const requirement& needed) const {
        pinned_loop found;
        const loop_id innermost_pinned = pins_.empty() ? no_id : pins_.back().loop;
        for (loop_id id = needed.loop; id != innermost_pinned; id = model_.loops[id].parent) {
            const std::int64_t last = evaluator.range(evaluator.value(model_.loops[id].counter).form).high;
            if (last <= most_pinned_iterations && !model_.loops[id].variables.empty()) found = {id, last};
        }
        return found;
    }

    /// `evaluator` has just failed to prove the requirement.
    bool holds_in_each_iteration(loop_evaluator& evaluator, const requirement& needed) {
        const pinned_loop last = loop_to_pin(evaluator, needed);
        if (last.loop == no_id) return false;
        bool holds = true;
        pins_.push_back(last);
        // An access that really strays usually does so in the last iteration or in the first.
        for (std::int64_t tried = 0; tried <= last.iteration && holds; ++tried) {
            pins_.back().iteration = tried == 0 ? last.iteration : tried - 1;
            holds = holds_when_pinned(needed);
        }
        pins_.pop_back();
        return holds;
    }

    bool holds_when_pinned(const requirement& needed) {
        constexpr std::size_t most_pins = 4;
        if (steps_left_ < 0) return false;
        const std::vector<pinned_loop> pins = pins_;
        pinned_evaluator evaluator{model_, inputs_, pins};
        const bool holds = !test(evaluator, needed) ||
                           (pins.size() < most_pins && holds_in_each_iteration(evaluator, needed));
        steps_left_ -= evaluator.steps_taken() + static_cast<std::int64_t>(model_.terms.size() / 32);
        read_when_pinned_.add_all(evaluator.inputs_read());
        return holds;
    }

    const index_model& model_;
    std::span<const interval> inputs_;
    model_evaluator whole_;
    std::vector<pinned_loop> pins_;
    id_set read_when_pinned_;
    std::int64_t steps_left_ = 200'000;  ///< For all pinned evaluators together.
};

}  // namespace clsafe::detail::symbolic
