// What is known at one point of a kernel, and the bounds that follow from it.
//
// Each atom has an interval, and each fact says that a linear form is at most 0. A form is bounded by
// eliminating its atoms one at a time, each with a fact or with its interval, as in Fourier-Motzkin
// elimination:
//
//     the fact 64 * group + id <= 999 turns 256 * group + 4 * id + 4 into 4000
//
// The search has a budget, so a bound is always true but not always the best. Facts are added on the way into
// a branch and undone on the way out.
#pragma once

#include "proof_forms.hpp"

namespace clsafe::detail::symbolic {

class fact_base {
public:
    /// The facts contradict each other, so this point of the kernel is never reached.
    bool is_impossible() const { return is_impossible_; }

    /// From the intervals of the atoms alone.
    interval rough_range(const linear_form& form) const {
        return {-rough_upper(form, -1), rough_upper(form, 1)};
    }

    interval range(const linear_form& form) {
        if (!has_facts(form)) return rough_range(form);
        const interval found{-upper(form * -1, -infinite, range_steps), upper(form, -infinite, range_steps)};
        if (found.low <= found.high) return found;
        is_impossible_ = true;
        return interval::only(found.low);
    }

    bool proves_at_most(const linear_form& lower, const linear_form& higher) {
        return upper(lower - higher, 0, proof_steps) <= 0;
    }

    /// An infinite limit still needs a finite bound.
    bool proves_inside(const linear_form& form, interval limits) {
        const std::int64_t high = std::min(limits.high, infinite - 1);
        const std::int64_t low = std::max(limits.low, 1 - infinite);
        if (interval{low, high}.contains(rough_range(form))) return true;
        return upper(form, high, proof_steps) <= high && upper(form * -1, -low, proof_steps) <= -low;
    }

    void assume_at_most(const linear_form& lower, const linear_form& higher) { add_fact(lower - higher); }

    void assume_equal(const linear_form& left, const linear_form& right) {
        assume_at_most(left, right);
        assume_at_most(right, left);
    }

    void assume_inside(const linear_form& form, interval limits) {
        assume_at_most(limits.low, form);
        assume_at_most(form, limits.high);
    }

protected:
    struct fact_mark {
        std::size_t atoms = 0;
        std::size_t facts = 0;
        std::size_t mentions = 0;
        std::size_t changes = 0;
        bool is_impossible = false;
    };

    /// When `steps` are spent, no more searches are made.
    explicit fact_base(std::int64_t steps) : steps_left_{steps} {}

    linear_form new_atom(interval limits) {
        if (limits.is_point()) return limits.low;
        atoms_.push_back({limits});
        return linear_form::of_atom(static_cast<atom_id>(atoms_.size() - 1));
    }

    fact_mark mark_facts() const {
        return {atoms_.size(), facts_.size(), mentions_.size(), changes_.size(), is_impossible_};
    }

    void undo_facts(const fact_mark& mark) {
        for (; changes_.size() > mark.changes; changes_.pop_back())
            atoms_[changes_.back().atom].limits = changes_.back().limits;
        for (; mentions_.size() > mark.mentions; mentions_.pop_back()) {
            atoms_[mentions_.back().atom].latest_mention = mentions_.back().previous;
        }
        atoms_.resize(mark.atoms);
        facts_.resize(mark.facts);
        is_impossible_ = mark.is_impossible;
    }

    std::int64_t steps_left_;
    bool is_impossible_ = false;

private:
    static constexpr int range_steps = 24;
    static constexpr int proof_steps = 200;
    static constexpr int most_facts_in_a_row = 6;
    static constexpr int most_facts_per_atom = 12;  ///< A search sees only the latest.

    struct atom_state {
        interval limits;
        std::uint32_t latest_mention = no_id;
        bool is_eliminated = false;  ///< In the search that is running.
    };

    /// The facts that have an atom form a list.
    struct mention {
        atom_id atom = no_id;
        std::uint32_t fact = no_id;
        std::uint32_t previous = no_id;
    };

    struct change {
        atom_id atom = no_id;
        interval limits;  ///< Those that it had before.
    };

    std::int64_t upper_of_multiple(atom_id atom, std::int64_t coefficient) const {
        const interval limits = atoms_[atom].limits;
        return std::max(times(coefficient, coefficient > 0 ? limits.high : limits.low), 1 - infinite);
    }

    /// Of `sign * form`, leaving out the atom at the place `skipped`.
    CLSAFE_OUT_OF_LINE std::int64_t rough_upper(const linear_form& form, int sign,
                                                std::uint32_t skipped = no_id) const {
        if (!form.is_valid) return infinite;
        std::int64_t total = sign * form.constant;
        for (std::uint32_t i = 0; i < form.count; ++i) {
            if (i != skipped)
                total = upper_sum(total, upper_of_multiple(form.atoms[i], sign * form.coefficients[i]));
        }
        return total;
    }

    bool has_facts(const linear_form& form) const {
        for (std::uint32_t i = 0; i < form.count; ++i) {
            if (atoms_[form.atoms[i]].latest_mention != no_id) return true;
        }
        return false;
    }

    void add_fact(linear_form fact) {
        if (!fact.is_valid || rough_upper(fact, 1) <= 0) return;
        is_impossible_ |= rough_upper(fact, -1) < 0;
        if (is_impossible_) return;
        // The atoms are integers, so `4 * x - 7 <= 0` is `x - 1 <= 0`.
        if (const std::int64_t factor = fact.common_factor(); factor > 1) {
            for (std::uint32_t i = 0; i < fact.count; ++i) fact.coefficients[i] /= factor;
            fact.constant = -divide_down(-fact.constant, factor);
        }
        for (std::uint32_t i = 0; i < fact.count; ++i)
            narrow(fact.atoms[i], fact.coefficients[i], rough_upper(fact, -1, i));
        if (fact.count < 2 || is_latest_fact(fact)) return;
        for (std::uint32_t i = 0; i < fact.count; ++i) {
            std::uint32_t& latest = atoms_[fact.atoms[i]].latest_mention;
            mentions_.push_back({fact.atoms[i], static_cast<std::uint32_t>(facts_.size()), latest});
            latest = static_cast<std::uint32_t>(mentions_.size() - 1);
        }
        facts_.push_back(fact);
    }

    /// Whether it is among the facts that a search sees of its last atom.
    bool is_latest_fact(const linear_form& fact) const {
        std::uint32_t next = atoms_[fact.atoms[fact.count - 1]].latest_mention;
        for (int seen = 0; next != no_id && seen < most_facts_per_atom; ++seen) {
            if (facts_[mentions_[next].fact] == fact) return true;
            next = mentions_[next].previous;
        }
        return false;
    }

    /// Applies `coefficient * atom <= most` to the atom's interval.
    void narrow(atom_id atom, std::int64_t coefficient, std::int64_t most) {
        const interval before = atoms_[atom].limits;
        const std::int64_t limit = divide_down(most, magnitude(coefficient));
        interval after = before;
        if (coefficient > 0) after.high = std::min(after.high, limit);
        if (coefficient < 0) after.low = std::max(after.low, -limit);
        is_impossible_ |= after.low > after.high;
        if (after.contains(before) || is_impossible_) return;
        changes_.push_back({atom, before});
        atoms_[atom].limits = after;
    }

    /// An upper bound. The search stops at one that is at most `enough`.
    std::int64_t upper(const linear_form& form, std::int64_t enough, int steps) {
        search_steps_ = steps_left_ > 0 ? steps : 0;
        return search(form, enough, most_facts_in_a_row);
    }

    std::int64_t search(linear_form form, std::int64_t enough, int depth) {
        std::int64_t best = rough_upper(form, 1);
        if (best <= enough || depth == 0 || !form.is_valid) return best;
        const std::uint32_t count = form.count;
        // The last atom is tried with each fact. Then its interval takes its place, and the next atom is
        // tried.
        while (form.count > 0 && best > enough && search_steps_ > 0 && form.is_valid) {
            const std::uint32_t last = form.count - 1;
            atoms_[form.atoms[last]].is_eliminated = true;
            best = std::min(best, search_with_facts(form, enough, depth));
            form.constant =
                upper_sum(form.constant, upper_of_multiple(form.atoms[last], form.coefficients[last]));
            form.is_valid = is_finite(form.constant);
            form.count = last;
        }
        for (std::uint32_t i = form.count; i < count; ++i) atoms_[form.atoms[i]].is_eliminated = false;
        return best;
    }

    /// Eliminates the last atom of a form with each fact that bounds it on the right side.
    std::int64_t search_with_facts(const linear_form& form, std::int64_t enough, int depth) {
        const atom_id atom = form.atoms[form.count - 1];
        const std::int64_t in_form = form.coefficients[form.count - 1];
        std::int64_t best = infinite;
        std::uint32_t next = atoms_[atom].latest_mention;
        for (int seen = 0; next != no_id && seen < most_facts_per_atom && best > enough && search_steps_ > 0;
             ++seen) {
            const linear_form& fact = facts_[mentions_[next].fact];
            next = mentions_[next].previous;
            const std::int64_t in_fact = fact.coefficient_of(atom);
            if ((in_fact > 0) != (in_form > 0)) continue;
            --search_steps_;
            --steps_left_;
            const std::int64_t shared = common_divisor(in_form, in_fact);
            const std::int64_t scale = divide_down(magnitude(in_fact), shared);
            const linear_form rest =
                linear_form::combine(form, scale, fact, -divide_down(magnitude(in_form), shared));
            const std::int64_t scaled_enough =
                std::min(upper_sum(times(enough, scale), scale - 1), infinite - 1);
            const std::int64_t found = search(without_eliminated(rest), scaled_enough, depth - 1);
            best = std::min(best, divide_down(found, scale));
        }
        return best;
    }

    /// A fact can bring back an atom that is eliminated. Its interval then takes its place.
    linear_form without_eliminated(const linear_form& form) const {
        if (!form.is_valid) return form;
        linear_form kept;
        std::int64_t constant = form.constant;
        for (std::uint32_t i = 0; i < form.count; ++i) {
            if (atoms_[form.atoms[i]].is_eliminated) {
                constant = upper_sum(constant, upper_of_multiple(form.atoms[i], form.coefficients[i]));
            } else {
                kept.append(form.atoms[i], form.coefficients[i]);
            }
        }
        kept.constant = constant;
        kept.is_valid = is_finite(constant);
        return kept;
    }

    std::vector<atom_state> atoms_;
    std::vector<linear_form> facts_;
    std::vector<mention> mentions_;
    std::vector<change> changes_;
    int search_steps_ = 0;
};

}  // namespace clsafe::detail::symbolic
