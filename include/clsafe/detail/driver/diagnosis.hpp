// Explains the loss of a device. Drivers give one error code for exhausted memory, a watchdog and a stray
// access alike, so the cause is inferred from what was in flight, how long it ran and what the driver said.
#pragma once

#include "command_log.hpp"

namespace clsafe::detail {

struct loss_evidence {
    cl_int status = 0;
    std::vector<command> in_flight;
    double waited = 0;  ///< Seconds that the driver's calls are known to have blocked.
    double budget = 0;
    std::string driver_says;
    watchdog has_watchdog = watchdog::unknown;
    double since_launch = 0;  ///< Seconds since the earliest launch in flight was enqueued.
};

inline std::string list_in_flight(const std::vector<command>& commands) {
    std::string text = "\n  in flight:";
    for (const command& description : commands)
        text += join({"\n    ",
                      description.is_kernel ? join({"kernel '", description.what, "'"}) : description.what,
                      " (", description.where.text(), ")"});
    return commands.empty() ? text + " nothing of this library's" : text;
}

inline std::string likely_cause(const loss_evidence& evidence) {
    bool any_kernel = false;
    bool all_checked = true;
    bool any_smallest = false;
    for (const command& description : evidence.in_flight) {
        any_kernel |= description.is_kernel;
        all_checked &= description.checked || !description.is_kernel;
        any_smallest |= description.smallest;
    }
    const std::string said = lower_case(evidence.driver_says);
    const char* const find_stray = "run with CLSAFE_BOUNDS=always to have the access named";
    constexpr double shortest_watchdog_seconds = 0.1;
    const auto suits_watchdog = [&](double time) {
        return evidence.has_watchdog != watchdog::absent &&
               time > std::max(2 * evidence.budget, shortest_watchdog_seconds);
    };

    if (evidence.status == CL_MEM_OBJECT_ALLOCATION_FAILURE || evidence.status == CL_OUT_OF_HOST_MEMORY ||
        contains(said, "allocation_failure") || contains(said, "out of memory"))
        return "The evidence points to exhausted memory: see queue::memory(), and pass large data as "
               "clsafe::chunked.";
    if (!any_kernel) return "The evidence points to a reset of the device from outside this library.";
    if (contains(said, "timeout") || suits_watchdog(evidence.waited)) {
        const char* const remedy = any_smallest ? ", in a slice that could not be made smaller. Split"
                                                : ". Lower CLSAFE_SLICE_MS, or split";
        return join(
            {"The evidence points to a watchdog: it ran for ", duration_text(evidence.waited), remedy,
             " the loop inside the work-item with clsafe::steps, if the report says that it cannot pause",
             all_checked ? "." : join({"; if it should have been short, ", find_stray, "."})});
    }
    // The time may have passed in the program's own code, or in an enqueue that was not timed.
    if (suits_watchdog(evidence.since_launch))
        return join({"The evidence allows a watchdog or a stray access: it ran for at most ",
                     duration_text(evidence.since_launch), ". Lower CLSAFE_SLICE_MS, or ", find_stray, "."});
    return join(
        {"The evidence points to a stray access: it failed after ", duration_text(evidence.waited), ". ",
         all_checked
             ? "Its accesses were proved or checked, so look at any that its report lists as not checked, "
               "and at other code that uses the device."
             : join({"Next, ", find_stray, "."})});
}

inline std::string diagnose(const loss_evidence& evidence) {
    std::string text = list_in_flight(evidence.in_flight);
    if (!evidence.driver_says.empty()) text += "\n  the driver says: " + evidence.driver_says;
    return join({text, "\n  ", likely_cause(evidence)});
}

}  // namespace clsafe::detail
