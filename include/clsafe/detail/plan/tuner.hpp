// Finds the fastest edits and group shape for one kind of launch, from launches that the program makes
// anyway.
//
// The search is greedy. Each set of edits (tuning_candidates.hpp) meets the best so far in a duel, and then
// each shape does, with the best edits. Edits have to be built first. While that goes on in the background,
// shapes are tried. The tuner makes no OpenCL call: it asks a function whether the code for a challenger is
// ready.
//
// Two accounts bound what tuning costs. Every launch pays a share of its time into each. Trials draw on one
// for the time that they lose. Builds draw on the other, which also gets the time that tuning has saved.
#pragma once

#include <optional>

#include "tuning_candidates.hpp"
#include "tuning_duel.hpp"

namespace clsafe::detail {

/// What tuning has to say about one launch.
struct tuning_advice {
    extent local{};  ///< Zeros if the launch is not tuned.
    specialisation special{};
    double gain = 1;        ///< How much faster than untuned it is known to run.
    bool is_trial = false;  ///< The launch is to be timed, and the time given to `tuner::record`.
    bool settled = true;    ///< Later launches like it will get the same advice.
    bool by_range = false;  ///< Some ranges of the kernel have advice of their own.
};

/// What stays the same in the launches of one tuner.
struct tuning_problem {
    range items{0};
    group_limits limits{};
    extent fixed_local{};  ///< Zeros if any shape will do.
    edit_room room{};
    bool is_eager = false;            ///< Every launch is a trial, whatever that costs.
    bool compiles_at_launch = false;  ///< The first launch in a new shape stalls the device.
};

enum class code_state : std::uint8_t { pending, ready, unusable };

class tuner {
public:
    /// The share of the untuned launches' time that trials may add. Builds get as much again.
    static constexpr double allowance = 0.04;

    /// Shorter launches cost what the host spends on them, however they run.
    static constexpr double worth_tuning(bool cpu) { return cpu ? 100e-6 : 20e-6; }

    explicit tuner(tuning_problem problem) : problem_{std::move(problem)} { restart(); }

    const tuning_problem& problem() const { return problem_; }
    const tuning_choice& best() const { return best_; }
    double gain() const { return gain_; }
    bool settled() const { return !challenger_ && edits_.empty() && shapes_.empty(); }

    specialisation edits_of(const tuning_choice& choice) const {
        if (!choice.specialises) return {};
        const edit_room& room = problem_.room;
        return {room.can_restrict, room.integers, choice.loops.tile, room.can_align, choice.loops.unrolled};
    }

    /// Starts with what an earlier run found. With `was_settled`, nothing else is tried if that still wins.
    void recall(tuning_choice earlier, bool was_settled) {
        if (earlier == best_ && was_settled) return stop();
        if (earlier == best_ || !is_candidate(earlier)) return;
        edits_.insert(edits_.begin(), earlier);
        recalled_ = earlier;
        recalled_was_settled_ = was_settled;
    }

    /// Call for each launch. An integer that has another value than before is never fixed again.
    template <class ValueOf>
    void observe_integers(ValueOf value_of) {
        const auto differs = [&](const fixed_integer& known) {
            return value_of(known.parameter) != known.bits;
        };
        if (std::erase_if(problem_.room.integers, differs) == 0) return;
        const tuning_choice earlier = best_;
        const bool was_settled = settled();
        if (challenger_ && challenger_->specialises) {
            edits_.insert(edits_.begin(), *challenger_);
            challenger_.reset();
        }
        if (!earlier.specialises) return;
        restart();
        recall(earlier, was_settled);
    }

    /// Call once for each launch. `seconds` is its time without tuning, or 0 if that is unknown, and no group
    /// may stand for more than `most_in_group` of the user's work-items. `state_of(edits, local, may_build)`
    /// gives a `code_state`.
    template <class StateOf>
    tuning_advice advise(double seconds, double most_in_group, StateOf state_of) {
        const bool is_worth_it =
            problem_.is_eager ? seconds > 0 : seconds >= worth_tuning(problem_.limits.cpu);
        if (!is_worth_it || settled()) return advice_for(best_, false, true);
        if (holder_seconds_ > 0) seconds = holder_seconds_ * gain_;
        trial_credit_ += allowance * seconds;
        build_credit_ += allowance * seconds + (seconds - seconds / gain_);
        if (!challenger_) choose_challenger(most_in_group, state_of);
        // A new challenger is likely to lose.
        const double stake = duel_.has_started() ? 0 : seconds / gain_ / 4;
        if (!challenger_ || (!problem_.is_eager && trial_credit_ < stake))
            return advice_for(best_, false, false);
        return advice_for(duel_.is_challengers_turn() ? *challenger_ : best_, true, false);
    }

    /// Takes the device's time of a trial, and how long the program waited for it. Returns whether the best
    /// has changed or the search has ended.
    bool record(double seconds, double waited) {
        constexpr double idle_around_wait = 15e-6;
        if (!challenger_) return false;
        duel_.record(seconds);
        holder_seconds_ = duel_.holder_seconds();
        (problem_.compiles_at_launch ? build_credit_ : trial_credit_) -= waited - seconds;
        trial_credit_ -= std::max(seconds - holder_seconds_, 0.0) + idle_around_wait;
        if (!problem_.is_eager && holder_seconds_ * gain_ < worth_tuning(problem_.limits.cpu)) {
            // The time that it was expected to take was too long.
            challenger_.reset();
            stop();
            return false;
        }
        if (!duel_.is_over()) return false;
        const bool wins = duel_.challenger_wins();
        if (wins) crown_challenger();
        if (challenger_ == recalled_) recalled_.reset();
        challenger_.reset();
        return wins || settled();
    }

    /// On a CPU device a build takes time from the kernel.
    void record_build(double seconds) {
        if (problem_.limits.cpu)
            build_credit_ -= seconds / static_cast<double>(problem_.limits.compute_units);
    }

    /// The driver has refused a launch with the advice. From now on the kernel runs untuned.
    void give_up() {
        restart();
        stop();
    }

private:
    bool has_free_shape() const { return problem_.fixed_local[0] == 0; }

    std::vector<extent> shapes_for(const coarsening& tile) const {
        if (!has_free_shape()) return {problem_.fixed_local};
        const extent stated = tile.copies() == 1 ? problem_.items.stated_local() : extent{};
        return shape_candidates(tile.items_for(problem_.items.size()), stated, problem_.limits);
    }

    std::vector<tuning_choice> all_edits() const {
        std::vector<tuning_choice> all;
        for (const loop_edits& loops : edit_candidates(problem_.items, problem_.limits, problem_.room,
                                                       has_free_shape(), problem_.is_eager)) {
            const tuning_choice choice{true, loops, shapes_for(loops.tile).front()};
            if (!edits_of(choice).empty()) all.push_back(choice);
        }
        return all;
    }

    bool is_candidate(const tuning_choice& choice) const {
        const auto has_its_edits = [&](const tuning_choice& listed) { return listed.loops == choice.loops; };
        const bool has_edits = choice.specialises ? std::ranges::any_of(all_edits(), has_its_edits)
                                                  : choice.loops == loop_edits{};
        return has_edits && std::ranges::count(shapes_for(choice.loops.tile), choice.local) != 0;
    }

    void restart() {
        best_ = {false, {}, shapes_for({}).front()};
        gain_ = 1;
        holder_seconds_ = 0;
        challenger_.reset();
        recalled_.reset();
        edits_ = all_edits();
        list_shapes();
    }

    void stop() {
        edits_.clear();
        shapes_.clear();
    }

    void list_shapes() {
        shapes_ = shapes_for(best_.loops.tile);
        std::erase(shapes_, best_.local);
    }

    /// What the build account must hold before more code is compiled. On a GPU, which loses nothing by a
    /// build, it only shows that the kernel runs for long enough to repay one.
    bool can_afford_code(const tuning_choice& choice) const {
        if (problem_.is_eager || choice == recalled_) return true;
        if (!problem_.limits.cpu) return build_credit_ > allowance * 0.05;
        const bool is_likely = choice.loops.tile.copies() > 1 && problem_.room.fuses_loops && gain_ == 1;
        return build_credit_ > (is_likely ? allowance * 0.25 : 0.25);
    }

    /// A shape that has won says how the kernel walks its memory, and a GPU's tiles gain from it as well.
    bool takes_best_shape(const coarsening& tile) const {
        if (tile == best_.loops.tile) return true;
        const bool has_won = best_.local != shapes_for(best_.loops.tile).front();
        return has_won && !problem_.limits.cpu && std::ranges::count(shapes_for(tile), best_.local) != 0;
    }

    template <class StateOf>
    void choose_challenger(double most_in_group, StateOf state_of) {
        const auto examine = [&](const tuning_choice& choice, bool may_build) {
            const auto items = static_cast<double>(volume(choice.local) * choice.loops.tile.copies());
            if (has_free_shape() && items > most_in_group) return code_state::unusable;
            if (choice.specialises && edits_of(choice).empty()) return code_state::unusable;
            const code_state state =
                choice.specialises ? state_of(edits_of(choice), choice.local, may_build) : code_state::ready;
            if (state == code_state::ready) {
                challenger_ = choice;
                duel_ = {};
            }
            return state;
        };
        while (!challenger_ && !edits_.empty()) {
            tuning_choice next = edits_.front();
            if (next != recalled_ && takes_best_shape(next.loops.tile)) next.local = best_.local;
            if (next != best_ && examine(next, can_afford_code(next)) == code_state::pending) break;
            if (!challenger_) recalled_.reset();
            edits_.erase(edits_.begin());
        }
        // A host with a GPU has cores to spare, so it builds ahead.
        for (std::size_t i = 0; i < edits_.size() && !problem_.limits.cpu && !recalled_; ++i)
            state_of(edits_of(edits_[i]), edits_[i].local, can_afford_code(edits_[i]));
        if (!edits_.empty() && (problem_.compiles_at_launch || recalled_)) return;
        while (!challenger_ && !shapes_.empty()) {
            const tuning_choice next{best_.specialises, best_.loops, shapes_.front()};
            if (problem_.compiles_at_launch && !can_afford_code(next)) return;
            if (examine(next, true) == code_state::pending) return;
            shapes_.erase(shapes_.begin());
        }
    }

    void crown_challenger() {
        const bool has_new_edits =
            challenger_->specialises != best_.specialises || challenger_->loops != best_.loops;
        best_ = *challenger_;
        gain_ *= duel_.gain();
        holder_seconds_ /= duel_.gain();
        if (has_new_edits) list_shapes();
        if (best_ == recalled_ && recalled_was_settled_) stop();
    }

    tuning_advice advice_for(const tuning_choice& choice, bool is_trial, bool is_final) const {
        return {choice.local, edits_of(choice), choice == best_ ? gain_ : 1, is_trial, is_final, true};
    }

    tuning_problem problem_;
    tuning_choice best_;
    double gain_ = 1;            ///< Of `best_` over the untuned launch.
    double holder_seconds_ = 0;  ///< Of `best_`. 0 before the first trial.
    std::optional<tuning_choice> challenger_;
    tuning_duel duel_;
    std::vector<tuning_choice> edits_;  ///< Those that are still to be tried.
    std::vector<extent> shapes_;        ///< Likewise, with the edits of `best_`.
    std::optional<tuning_choice> recalled_;
    bool recalled_was_settled_ = false;
    double trial_credit_ = 500e-6;
    double build_credit_ = 0;
};

}  // namespace clsafe::detail
