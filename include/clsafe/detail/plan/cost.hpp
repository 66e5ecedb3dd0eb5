// The work of a launch, from the trip counts of its loops.
//
// Work is in rough operations, so only a timed launch of the same kernel turns it into seconds. A loop's trip
// count is the prover's bound on its counter: `for (j = first; j < last; ++j)` runs `last - first` times, and
// `while (k < limit && !escaped)` at most `limit` times. A loop that memory alone ends is unbounded.
#pragma once

#include "proof_loops.hpp"
#include "proof_widening.hpp"

namespace clsafe::detail {

/// An unbounded loop counts as one trip.
struct work {
    double total = 0;
    double per_item = 0;    ///< Of the busiest work-item.
    double most_trips = 0;  ///< The iterations of all its loops together.
    /// False if data may end a loop sooner, or a loop is unbounded.
    bool is_exact = true;
    bool is_ceiling = false;  ///< The figures are the highest for a whole box of launches. See `work_cache`.
    id_set unbounded;         ///< Indices into `kernel_summary::loops`.
};

namespace symbolic {

class work_counter {
public:
    work_counter(const index_model& model, const input_ranges& ranges)
        : model_{model}, ranges_{ranges}, from_launch_{model, ranges}, from_types_{model, ranges} {
        from_launch_.ignores_unknowns = true;
        from_types_.ignores_signed_overflow = true;
    }

    work count() {
        const double items = item_count();
        work made{.total = items * model_.weight,
                  .per_item = model_.weight,
                  .is_exact = model_.has_every_call,
                  .unbounded = {}};
        from_launch_.move_to(root_guard);
        const double all_ids = id_count();
        // How often each loop's body runs in one work-item, and how often its condition is tested.
        std::vector<double> runs;
        std::vector<double> tests;
        for (const loop_model& loop : model_.loops) {
            from_launch_.renew_steps();
            from_types_.renew_steps();
            const double entries =
                loop.parent == no_id ? 1 : (loop.is_in_condition ? tests : runs)[loop.parent];
            std::int64_t trips = trips_of(from_launch_, loop);
            const double share = trips == 0 ? 0 : std::min(id_count() / all_ids, 1.0);
            if (trips != 0 && loop.repeat != no_id && from_launch_.move_to(loop.repeat)) {
                made.is_exact &= from_launch_.doubts_of_guard() == 0;
            }
            if (!is_finite(trips)) trips = trips_from_types(loop);
            if (!is_finite(trips)) {
                made.unbounded.add(loop.summary_loop);
                made.is_exact = false;
                trips = 1;
            }
            runs.push_back(std::min(entries * static_cast<double>(trips), most_runs));
            tests.push_back(std::min(runs.back() + entries, most_runs));
            made.most_trips += runs.back();
            made.per_item += runs.back() * loop.weight;
            made.total += items * share * runs.back() * loop.weight;
        }
        return made;
    }

    /// The launches for which the count holds.
    input_box box() {
        read_.add_all(from_launch_.inputs_read());
        read_.add_all(from_types_.inputs_read());
        return {model_, ranges_, read_};
    }

private:
    static constexpr double most_runs = 1e100;

    double item_count() {
        std::array<double, 3> sizes{0, 0, 0};
        for (std::size_t id = 0; id < model_.inputs.size(); ++id) {
            const input& source = model_.inputs[id];
            const bool is_size = source.kind == input_kind::global_size;
            if (!is_size && source.kind < input_kind::items_before) continue;
            sizes[source.index] += static_cast<double>(is_size ? ranges_[id].high : -ranges_[id].low);
            read_.add(id);
        }
        return std::max(sizes[0], 0.0) * std::max(sizes[1], 0.0) * std::max(sizes[2], 0.0);
    }

    /// How many combinations of ids the current guard allows. `if (id < 10)` leaves few.
    double id_count() {
        double count = 1;
        for (const dimension_ids& ids : model_.ids) {
            for (const term_id id : {ids.item, ids.group, ids.local}) {
                if (id == undefined_term) continue;
                const interval allowed = from_launch_.range(from_launch_.value(id).form);
                count *= static_cast<double>(allowed.high) - static_cast<double>(allowed.low) + 1;
            }
        }
        return count;
    }

    /// The most trips for one entry into the loop. It leaves the evaluator in the loop's body.
    static std::int64_t trips_of(model_evaluator& evaluator, const loop_model& loop) {
        if (!evaluator.move_to(loop.body)) return 0;
        if (loop.repeat == no_id) return 1;
        const interval counter = evaluator.range(evaluator.value(loop.counter).form);
        return evaluator.is_impossible() ? 0 : upper_sum(counter.high, 1);
    }

    /// A bound that needs values from memory, as in `j < min(length[i], 64)`. A high one is only that of a
    /// type.
    std::int64_t trips_from_types(const loop_model& loop) {
        constexpr std::int64_t most_trips = 1 << 16;
        const std::int64_t trips = trips_of(from_types_, loop);
        return trips <= most_trips ? trips : infinite;
    }

    const index_model& model_;
    const input_ranges& ranges_;
    model_evaluator from_launch_;
    model_evaluator from_types_;
    id_set read_;
};

/// For a model that has no loops, or is incomplete.
inline work work_without_counting(const index_model& model, const launch_values& launch) {
    const std::array<std::uint64_t, 3>& size = launch.part ? launch.part->size : launch.size;
    work made;
    made.per_item = model.weight;
    made.total = model.weight * static_cast<double>(size[0]) * static_cast<double>(size[1]) *
                 static_cast<double>(size[2]);
    if (model.is_complete) return made;
    for (std::size_t loop = 0; loop < model.summary->loops.size(); ++loop) made.unbounded.add(loop);
    made.is_exact = made.unbounded.empty();
    return made;
}

}  // namespace symbolic

inline work work_of(const index_model& model, const launch_values& launch) {
    if (model.loops.empty()) return symbolic::work_without_counting(model, launch);
    const symbolic::input_ranges ranges = symbolic::read_inputs(model, launch);
    return symbolic::work_counter{model, ranges}.count();
}

/// The work of one kernel's latest launch. It is counted again only when a value changes that it depends on.
class work_cache {
public:
    /// While the total is at most `negligible`, the result may be a ceiling for many launches, so that a
    /// changing counter or range costs nothing. The reference is valid until the next call.
    const work& work_for(const index_model& model, const launch_values& launch, double negligible) {
        if (model.loops.empty()) {
            latest_ = symbolic::work_without_counting(model, launch);
        } else if (misses_ == 0 || !box_.contains(launch) ||
                   (latest_.is_ceiling && latest_.total > negligible)) {
            count(model, launch, negligible);
        }
        return latest_;
    }

    /// How many launches had to be counted.
    std::size_t misses() const { return misses_; }

private:
    void count(const index_model& model, const launch_values& launch, double negligible) {
        // A ceiling must not make a launch look as if it reached a driver's cap on iterations.
        constexpr double few_trips = 1 << 15;
        const symbolic::input_ranges ranges = symbolic::read_inputs(model, launch);
        symbolic::work_counter counter{model, ranges};
        const work exact = counter.count();
        latest_ = exact;
        const symbolic::input_box previous = std::exchange(box_, counter.box());
        if (misses_++ == 0 || exact.total > negligible) return;
        widener_.widen(ranges, previous, false, [&](const symbolic::input_ranges& tried) {
            symbolic::work_counter wider{model, tried};
            work ceiling = wider.count();
            const bool has_few_trips = ceiling.most_trips <= std::max(exact.most_trips, few_trips);
            if (ceiling.total > negligible || !has_few_trips || ceiling.unbounded != exact.unbounded)
                return false;
            ceiling.is_ceiling = true;
            latest_ = std::move(ceiling);
            box_ = wider.box();
            return true;
        });
    }

    work latest_;
    symbolic::input_box box_;
    std::size_t misses_ = 0;
    symbolic::box_widener widener_;
};

}  // namespace clsafe::detail
