// What a kernel's launches have taught, and the record of the latest one.
#pragma once

#include "../plan/pieces.hpp"
#include "bounds.hpp"
#include "overlaps.hpp"
#include "timing.hpp"
#include "tuning.hpp"

namespace clsafe::detail {

/// What a launch with `chunked` arguments adds to its record.
struct stream_record {
    std::vector<std::string> notes;
    std::vector<std::size_t> pieces;  ///< How many each device finished.
    std::uint64_t rows = 0;           ///< Each argument has an equal share of its elements for each row.
    std::vector<piece> done;          ///< The rows whose results are in host memory, in order.
    std::optional<proof> last_proof;  ///< Of the piece that finished last.
};

/// How the latest launch ran. explain.hpp words it.
struct launch_record {
    std::size_t slices = 0;  ///< That were enqueued.
    launch_decision decision;
    tuning_advice advice;
    extent local{};                   ///< Of the last slice.
    double seconds = 0, longest = 0;  ///< If it was waited for.
    bool inspected = false;
    std::vector<std::string> uninspected;
    std::size_t continued = 0;  ///< The slices that went on with paused work-items.
    stream_record stream;

    void add_slice(const extent& group) {
        ++slices;
        local = group;
    }
};

struct kernel_history {
    launch_values values;  ///< Of the current launch.
    launch_timing timing;
    launch_bounds bounds;
    overlap_check overlaps;
    launch_limits limits;
    std::string no_variants_because;  ///< If not `limits.plain_variants_build`.
    std::string no_fuel_because;      ///< If not `limits.fuel.can_pause`.
    bool has_resume_plan = false;     ///< Whether it can be paused has been looked into.
    double fuel_for_operation = 1;
    bool has_long_loops = true;  ///< False if no loop is worth pausing.
    /// Whether the latest launch with fuel ran out of it. The queue may set this later, from any thread.
    std::shared_ptr<std::atomic<bool>> has_paused = std::make_shared<std::atomic<bool>>(false);
    unsigned waits_at_gate = 0;  ///< How often a launch has had to wait for a queue to be settled.
    kernel_tuning tuning;
    launch_record last;

    kernel_history(const kernel_definition& kernel, const launch_limits& reported)
        : timing{kernel, reported.group}, bounds{kernel}, limits{reported} {
        values.arguments.resize(kernel.parameters.size());
    }

    /// Brings the prediction and the proof up to date with a launch that has just been bound.
    void look_at(const bound_launch& launch, const argument_changes& changes) {
        const launch_call& call = launch.call;
        if (changes) {
            update_values(values, launch.kernel, launch.arguments, changes);
            timing.update(launch, values, changes);
        }
        if (launch.kernel.traits.has_loops) timing.update_doubt(launch, changes);
        const bool was_off = bounds.is_off();
        bounds.update(launch.kernel, values, launch.arguments.steps, static_cast<bool>(changes),
                      call.bounds_mode(), call.stray_reads_mode());
        const bool may_collide = was_off || changes.memory || (changes && overlaps.has_found_any());
        if (may_collide && launch.is_guarded()) overlaps.update(launch, values);
    }

    /// With `has_timed_slice`, a part of the current launch has been timed.
    fuel_gauge new_gauge(double budget, bool has_timed_slice = false) const {
        return {limits.fuel, limits.slowest(), budget, has_timed_slice || timing.predicted().known()};
    }

    void rule_out_fuel(std::string because) {
        limits.fuel.can_pause = false;
        no_fuel_because = std::move(because);
    }

    /// Call for a launch that finds its queue unsettled. A gated variant costs a build, and a little in each
    /// launch, so it is for short launches that would wait again and again.
    void note_closed_gate() { waits_at_gate += waits_at_gate < 4 ? 1 : 0; }
    bool wants_gate() const {
        return waits_at_gate == 4 && timing.predicted().seconds < 300e-6 && limits.fuel.can_pause;
    }

    /// For a kernel that turns out not to run in groups as large as the driver reported.
    void lower_group_limit(std::size_t items) {
        limits.group.kernel = items;
        tuning = {};
    }
};

}  // namespace clsafe::detail
