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
    stream_record stream;
};

struct kernel_history {
    launch_values values;  ///< Of the current launch.
    launch_timing timing;
    launch_bounds bounds;
    overlap_check overlaps;
    launch_limits limits;
    std::string no_variants_because;  ///< If not `limits.plain_variants_build`.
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
        const bool was_off = bounds.is_off();
        bounds.update(launch.kernel, values, launch.arguments.steps, static_cast<bool>(changes),
                      call.bounds_mode(), call.stray_reads_mode());
        if ((changes || was_off) && launch.is_guarded()) overlaps.update(launch, values);
    }

    /// For a kernel that turns out not to run in groups as large as the driver reported.
    void lower_group_limit(std::size_t items) {
        limits.group.kernel = items;
        tuning = {};
    }
};

}  // namespace clsafe::detail
