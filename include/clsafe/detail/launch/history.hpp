// What a kernel's launches have taught, and the record of the latest one.
#pragma once

#include "../plan/pieces.hpp"
#include "bounds.hpp"
#include "timing.hpp"

namespace clsafe::detail {

/// What a launch with `chunked` arguments adds to its record.
struct stream_record {
    std::vector<std::string> notes;
    std::vector<std::size_t> pieces;  ///< How many each device finished.
    std::uint64_t rows = 0;           ///< Each argument has an equal share of its elements for each row.
    std::vector<piece> done;          ///< The rows whose results are in host memory, in order.
};

/// How the latest launch ran. explain.hpp words it.
struct launch_record {
    std::size_t slices = 0;  ///< That were enqueued.
    launch_decision decision;
    extent local{};                   ///< Of the last slice.
    double seconds = 0, longest = 0;  ///< If it was waited for.
    stream_record stream;
};

struct kernel_history {
    launch_timing timing;
    launch_bounds bounds;
    launch_limits limits;
    std::string no_variants_because;  ///< If not `limits.plain_variants_build`.
    tuner_set tuners;
    launch_record last;

    kernel_history(const kernel_definition& kernel, const launch_limits& reported)
        : timing{kernel}, limits{reported} {}

    /// For a kernel that turns out not to run in groups as large as the driver reported.
    void lower_group_limit(std::size_t items) {
        limits.group.kernel = items;
        tuners = {};
    }
};

}  // namespace clsafe::detail
