// Connects a kernel's launches with its tuners (plan/tuner.hpp).
//
// Launches share a tuner if they have the same range, would need the same variant without tuning, and agree
// on whether their buffers overlap and are aligned. A launch that differs in any of these goes to another
// tuner, or runs untuned. So the only assumption of a specialised variant that a launch can break is the
// value of an integer, and its tuner then drops that constant before it gives advice.
#pragma once

#include "../analysis/loose_products.hpp"
#include "overlaps.hpp"
#include "tuning_builds.hpp"
#include "tuning_memory.hpp"

namespace clsafe::detail {

inline std::uint64_t integer_bits(const bound_launch& launch, const launch_values& values,
                                  std::uint32_t parameter) {
    const std::uint64_t bytes = launch.kernel.parameters[parameter].type_size();
    const std::uint64_t bits = values.arguments[parameter].bits;
    return bytes >= sizeof bits ? bits : bits & ((std::uint64_t{1} << 8 * bytes) - 1);
}

/// Nothing tells whether two buffers that lie over the user's own memory overlap.
inline bool may_alias(const bound_launch& launch) {
    return overlap_check::has_overlap(launch) ||
           std::ranges::count_if(launch.arguments.slots, lies_over_host_memory) > 1;
}

/// Memory that lies over the user's own may start anywhere.
inline bool is_aligned(const bound_launch& launch) {
    const bound_arguments& arguments = launch.arguments;
    if (arguments.streamed || arguments.shifted() ||
        std::ranges::any_of(arguments.slots, lies_over_host_memory))
        return false;
    const extent& first = arguments.items.first();
    return (launch.queue().device().limits.alignment | first[0] | first[1]) % assumed_alignment == 0;
}

/// Whether the specialised variant of the latest launch is right for this one, which has the same range.
inline bool admits(const specialisation& special, const bound_launch& launch, const launch_values& values,
                   const argument_changes& changes) {
    if (launch.queue().options.specialise_mode == specialise::off) return false;
    if (!changes) return true;
    for (const fixed_integer& fixed : special.integers)
        if (integer_bits(launch, values, fixed.parameter) != fixed.bits) return false;
    if (special.aligns && !is_aligned(launch)) return false;
    return !special.restricts || !may_alias(launch);
}

class kernel_tuning {
public:
    /// Call once for each launch that is decided anew. `group` and `untuned` are what it would be without
    /// tuning.
    tuning_advice advise(const bound_launch& launch, const launch_values& values, const group_choice& group,
                         const variant_form& untuned, const group_limits& limits, const prediction& time) {
        current_ = find(launch, untuned);
        const range& items = launch.arguments.items;
        const bool is_eager = launch.queue().options.specialise_mode == specialise::eagerly;
        const bool is_timed = time.known() && !time.doubted && !launch.arguments.streamed;
        const double seconds = is_timed ? std::max(time.seconds, 1e-9) : 0;
        const bool is_worth_it = seconds >= tuner::worth_tuning(limits.cpu);
        const bool is_repeated = note_range(items) >= 2;
        // A CPU driver compiles for each shape, so there a kernel's first few ranges get their own at once.
        const bool deserves_tuner = is_eager || limits.cpu || (is_worth_it && is_repeated);
        if (current_ == nullptr && deserves_tuner && cases_.size() < (limits.cpu ? 8U : 32U))
            current_ = add(launch, values, group, untuned, limits);
        if (current_ == nullptr) {
            tuning_advice none;
            none.settled = is_timed && (!is_worth_it || deserves_tuner);
            none.by_range = !cases_.empty();
            return none;
        }
        tuner& search = current_->search;
        search.observe_integers(
            [&](std::uint32_t parameter) { return integer_bits(launch, values, parameter); });
        if (is_worth_it && current_->mode == specialise::gradually && !current_->memory) {
            current_->memory.emplace(launch, untuned, search.problem()).recall_into(search);
        }
        // A slice cannot be shorter than one group on each compute unit.
        const double budgets = seconds / launch.call.budget() * static_cast<double>(limits.compute_units);
        const double most_in_group =
            seconds > launch.call.budget() ? static_cast<double>(volume(items.size())) / budgets : 1e300;
        tuning_advice advice = search.advise(
            seconds, most_in_group, [&](const specialisation& special, const extent& local, bool may_build) {
                return state_of(launch, special, local, may_build);
            });
        save();
        advice.settled &= !current_->is_unsaved && (is_timed || search.settled());
        return advice;
    }

    /// For the launch that was advised last; see `tuner::record`.
    void record_trial(double seconds, double waited) {
        current_->is_unsaved |= current_->search.record(seconds, waited);
        save();
    }

    /// The driver has refused the launch that was advised last.
    void give_up() { current_->search.give_up(); }

    /// Zeros if the range is not tuned.
    extent best_local(const range& items) const {
        if (current_ != nullptr && current_->search.problem().items == items)
            return current_->search.best().local;
        for (const std::unique_ptr<tuning_case>& known : cases_)
            if (known->search.problem().items == items) return known->search.best().local;
        return {};
    }

private:
    struct tuning_case {
        tuner search;
        variant_form untuned;
        bool may_alias;
        bool is_aligned;
        specialise mode;
        std::optional<tuning_memory> memory{};
        bool is_unsaved = false;
    };

    /// Returns how many launches in a row had this range before.
    std::uint64_t note_range(const range& items) {
        repeats_ = items == latest_ ? repeats_ + 1 : 0;
        latest_ = items;
        return repeats_;
    }

    tuning_case* find(const bound_launch& launch, const variant_form& untuned) const {
        for (const std::unique_ptr<tuning_case>& known : cases_) {
            const bool is_alike = known->search.problem().items == launch.arguments.items &&
                                  known->untuned == untuned &&
                                  known->mode == launch.queue().options.specialise_mode;
            if (is_alike && known->may_alias == may_alias(launch) && known->is_aligned == is_aligned(launch))
                return known.get();
        }
        return nullptr;
    }

    tuning_case* add(const bound_launch& launch, const launch_values& values, const group_choice& group,
                     const variant_form& untuned, const group_limits& limits) {
        const queue_state& queue = launch.queue();
        tuning_problem problem{launch.arguments.items, limits};
        if (!group.free) problem.fixed_local = group.local;
        problem.room = room_for(launch, values, untuned, limits);
        problem.is_eager = queue.options.specialise_mode == specialise::eagerly;
        problem.compiles_at_launch = queue.device().quirks.compiles_at_launch;
        cases_.push_back(
            std::make_unique<tuning_case>(tuning_case{tuner{std::move(problem)}, untuned, may_alias(launch),
                                                      is_aligned(launch), queue.options.specialise_mode}));
        return cases_.back().get();
    }

    /// With these options, or on some drivers, a compiler may reorder arithmetic, and any edit could change
    /// how it does.
    static bool has_loose_arithmetic(const bound_launch& launch) {
        const std::string options = launch.kernel.program->driver_options + options_in_environment();
        const bool is_allowed = contains(options, "-math") || contains(options, "-cl-mad-enable") ||
                                contains(options, "-cl-no-signed-zeros");
        if (!is_allowed && !launch.queue().device().quirks.has_loose_arithmetic) return false;
        const kernel_summary& summary = *launch.kernel.code->summary;
        return std::ranges::any_of(summary.functions,
                                   [&](function_id id) { return has_floating_point(summary, id); });
    }

    static edit_room room_for(const bound_launch& launch, const launch_values& values,
                              const variant_form& untuned, const group_limits& limits) {
        edit_room room;
        if (launch.queue().options.specialise_mode == specialise::off || has_loose_arithmetic(launch))
            return room;
        const kernel_summary& summary = *launch.kernel.code->summary;
        if (loose_products::may_be_fused(summary)) return room;
        room.can_restrict = !may_alias(launch) && !restrictable_parameters(summary).empty();
        // A CPU's vectors need no alignment.
        room.can_align = !limits.cpu && is_aligned(launch) && !alignable_parameters(summary).empty();
        const std::size_t looped_nodes = find_unrollable_loops(summary).nodes;
        const fixable_integers fixable = integer_flow::find(summary);
        if (looped_nodes != 0 && fixable.can_unroll)
            room.most_unrolled = fusion_planner::most_nodes / looped_nodes;
        const std::size_t first_step = launch.arguments.steps.parameter;
        for (const std::uint32_t parameter : fixable.parameters.members()) {
            const bool is_step =
                first_step != SIZE_MAX && (parameter == first_step || parameter == first_step + 1);
            if (!is_step) room.integers.push_back({parameter, integer_bits(launch, values, parameter)});
        }
        if (!can_coarsen(untuned)) return room;
        const std::optional<fusion_plan> across = fusion_planner::plan(summary, true, false);
        const std::optional<fusion_plan> down = fusion_planner::plan(summary, false, true);
        room.can_coarsen_across = across.has_value();
        room.can_coarsen_down =
            down && untuned.dimensions > 1 && (!across || fusion_planner::plan(summary, true, true));
        room.fuses_loops =
            (across && across->has_fused_loop) || (room.can_coarsen_down && down->has_fused_loop);
        const node_id body = summary.tree().functions[summary.entry].body;
        room.most_copies = fusion_planner::most_nodes / summary.tree().nodes_in(body);
        return room;
    }

    code_state state_of(const bound_launch& launch, const specialisation& special, const extent& local,
                        bool may_build) {
        variant_form form = current_->untuned;
        form.special = special;
        const tuning_problem& problem = current_->search.problem();
        background_build* const build = builds_.find(launch, form, may_build, problem.is_eager);
        if (build == nullptr) return code_state::pending;
        current_->search.record_build(std::exchange(build->seconds, 0));
        const bool has_fixed_size = form.required[0] != 0 || problem.limits.required[0] != 0;
        const bool fits = has_fixed_size ? build->group_limit != 0 : volume(local) <= build->group_limit;
        return fits ? code_state::ready : code_state::unusable;
    }

    void save() {
        if (current_->is_unsaved)
            current_->is_unsaved = current_->memory && !current_->memory->save(current_->search);
    }

    std::vector<std::unique_ptr<tuning_case>> cases_;
    tuning_case* current_ = nullptr;  ///< Of the launch that was advised last.
    build_list builds_;
    range latest_{0};
    std::uint64_t repeats_ = 0;
};

}  // namespace clsafe::detail
