// Predicts the time of a kernel's current launch from the launches that were timed.
//
// It is told which arguments have changed, and counts the launch's work again only if that can depend on
// them. Where data can change the work, a launch is also described by the magnitudes of its range and
// scalars, and by which contents the host has given its integer buffers.
#pragma once

#include <cmath>

#include "../plan/cost.hpp"
#include "bind.hpp"
#include "values.hpp"

namespace clsafe::detail {

class launch_timing {
public:
    launch_timing(const kernel_definition& kernel, const group_limits& limits)
        : device_{limits.cpu, limits.compute_units} {
        if (!kernel.traits.has_loops || kernel.is_sealed()) return;
        for (std::size_t i = 0; i < kernel.parameters.size(); ++i)
            if (is_buffer(kernel.parameters[i].kind()) && kernel.parameters[i].may_read) steering_.add(i);
    }

    const prediction& predicted() const { return predicted_; }

    void update(const bound_launch& launch, const launch_values& values, const argument_changes& changes) {
        const std::uint64_t items = volume(launch.arguments.part.size);
        if (!launch.kernel.traits.has_loops &&
            (!changes.items || (!changes.form && stays_negligible(launch, items))))
            return;
        counted_items_ = items;
        count_work(launch, values);
    }

    /// Call it after `update`, and also for a launch in which nothing has changed.
    void update_doubt(const bound_launch& launch, const argument_changes& changes) {
        if (predicted_.is_exact) {
            predicted_.doubted = false;
        } else if (steering_.meets(changes.contents ? index_set::all() : changes.parameters)) {
            look_at_contents(launch.arguments);
        }
    }

    /// Takes the time of the current launch. `peak` is the most that one work-item took for one step.
    void record(const bound_launch& launch, const launch_values& values, double seconds, double peak) {
        const double budget = launch.call.budget();
        contents_.record(contents_key_,
                         predicted_.known() && seconds <= 2 * predicted_.seconds + budget / 64);
        if (is_ceiling_) describe(launch, work_of(launch.kernel.code->model, values));
        history_.record(scale_, seconds, peak, budget);
        was_timed_ = true;
        predicted_.doubted = false;
        predict(budget);
    }

private:
    /// Whether a kernel without loops can keep its prediction for another range.
    bool stays_negligible(const bound_launch& launch, std::uint64_t items) const {
        return items / 2 <= counted_items_ && predicted_.at_most * 4 <= launch.call.budget();
    }

    CLSAFE_OUT_OF_LINE void count_work(const bound_launch& launch, const launch_values& values) {
        if (launch.kernel.is_sealed()) {
            // Each work-item counts as one operation, and nothing bounds it.
            magnitude_writer out{scale_, static_cast<double>(volume(launch.arguments.part.size)), 1};
            if (launch.kernel.traits.has_loops) describe_loops(launch.kernel, launch.arguments, out);
            if (out.finish()) predict(launch.call.budget());
            return;
        }
        const work& counted = work_.work_for(launch.kernel.code->model, values, history_.negligible_work());
        if (describe(launch, counted)) predict(launch.call.budget());
    }

    /// Returns whether the launch differs enough from the one before it to need a new prediction.
    bool describe(const bound_launch& launch, const work& counted) {
        is_ceiling_ = counted.is_ceiling;
        const auto steps = static_cast<double>(launch.arguments.steps.count);
        const bool is_bounded = counted.unbounded.empty() && launch.kernel.code->model.has_every_call &&
                                launch.kernel.traits.kind != kernel_kind::unclear;
        predicted_.is_exact = counted.is_exact;
        predicted_.item_work = counted.per_item / steps;
        predicted_.most_trips = counted.most_trips / steps;
        predicted_.at_most = is_bounded ? device_.seconds(counted.total, counted.per_item) : HUGE_VAL;
        predicted_.peak_at_most = is_bounded ? device_.shared() * counted.per_item / steps : HUGE_VAL;

        // The count gives every work-item the trips of the busiest. So where the bound is long, the scalars
        // must be alike too, because they may decide how many work-items are that busy.
        const bool may_be_long =
            launch.kernel.traits.has_loops && predicted_.at_most > tolerated_slices * launch.call.budget();
        magnitude_writer out{scale_, counted.total, counted.per_item};
        if (!counted.is_exact || may_be_long) describe_loops(launch.kernel, launch.arguments, out);
        return out.finish();
    }

    void predict(double budget) {
        const prediction measured = history_.predict(scale_, budget);
        predicted_.seconds = measured.seconds;
        predicted_.peak = measured.peak;
        // Timing a launch this short shows only the cost of a cold start. The first is waited for all the
        // same.
        if (!was_timed_ || predicted_.at_most > budget / 1000) return;
        if (!measured.known() || measured.seconds > predicted_.at_most)
            predicted_.seconds = predicted_.at_most;
    }

    /// A loop's length may come from a size or an id as well as from an argument.
    static void describe_loops(const kernel_definition& kernel, const bound_arguments& arguments,
                               magnitude_writer& out) {
        const range& items = arguments.items;
        for (std::size_t d = 0; d < 3; ++d)
            out.add_count(static_cast<double>(items.size()[d] + items.first()[d]));
        if (kernel.traits.kind != kernel_kind::independent)
            out.add_count(static_cast<double>(volume(items.stated_local())));
        for (std::size_t i = 0; i < arguments.slots.size(); ++i) {
            const bound_argument& slot = arguments.slots[i];
            if (slot.accepted.kind == argument_kind::number)
                add_scalar(out, &slot.value, slot.number_type.element);
            if (slot.accepted.kind == argument_kind::bytes) add_members(out, kernel.parameters[i], slot);
            if (slot.accepted.kind == argument_kind::step_end)
                out.add_count(static_cast<double>(arguments.steps.count));
        }
    }

    CLSAFE_OUT_OF_LINE static void add_scalar(magnitude_writer& out, const void* bytes, scalar type) {
        const double value = value_at(bytes, type);
        if (is_integer(type)) return out.add_count(value);
        out.add_real(std::fabs(value) < 1e300 ? std::fabs(value) : 1e300);
    }

    /// The lanes of a vector, or the members of a struct. Bytes of an unknown type count as integers.
    static void add_members(magnitude_writer& out, const parameter_info& target, const bound_argument& slot) {
        const auto add_lane = [&](std::uint64_t offset, scalar type) {
            add_scalar(out, static_cast<const char*>(slot.data) + offset, type);
        };
        const builtin_type given = slot.accepted.type->builtin;
        if (const builtin_type type = given ? given : target.from_source.type)
            return for_each_lane(0, type, add_lane);
        for (const device_member& member : target.layout.members) {
            const builtin_type unknown{member.size < 4 ? scalar::u8 : scalar::u32};
            for_each_lane(member.offset, member.type ? member.type : unknown, add_lane);
        }
        if (!target.layout.members.empty()) return;
        for (std::size_t offset = 0; offset + 4 <= slot.size; offset += 4) add_lane(offset, scalar::u32);
    }

    /// Integers in a buffer may be trip counts. Those that other code can write may be new at any launch.
    CLSAFE_OUT_OF_LINE void look_at_contents(const bound_arguments& arguments) {
        std::uint64_t key = 0;
        steering_.for_each(arguments.slots.size(), [&](std::size_t i) {
            const bound_argument& slot = arguments.slots[i];
            if (slot.accepted.kind != argument_kind::buffer ||
                is_floating(slot.accepted.type->builtin.element))
                return;
            const std::uint64_t version = slot.memory->exposed ? unique_number() : slot.version;
            key = mix(mix(key, version), static_cast<std::uint64_t>(slot.shift));
        });
        contents_key_ = key;
        predicted_.doubted = contents_.doubts(key);
    }

    prediction predicted_;
    slowest_device device_;
    std::uint64_t counted_items_ = 0;  ///< Of the launch that `predicted_` was made for.
    bool is_ceiling_ = false, was_timed_ = false;
    index_set steering_;  ///< The buffers whose contents may decide a trip count.
    work_cache work_;
    magnitudes scale_;
    time_history history_;
    std::uint64_t contents_key_ = 0;
    contents_history contents_;
};

}  // namespace clsafe::detail
