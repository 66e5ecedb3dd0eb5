// What the layer tells the user: each fault once, and a summary when the process ends.
#pragma once

#include "caller.hpp"

namespace clsafe::layer {

/// Whether a fault also fails the call that meets it, and the exit status of `clsafe-run`.
bool is_strict();

/// Tells `clsafe-run` that some process has loaded the layer.
void announce_loaded();

/// Prints a fault unless the same was printed before. Returns the status with which a strict run fails the
/// call, and otherwise `CL_SUCCESS`.
cl_int report(const error& fault);

/// Calls `action`, and reports what it throws.
template <class Action>
cl_int report_faults_of(Action action) {
    try {
        action();
    } catch (const error& fault) {
        return report(fault);
    } catch (const std::exception& trouble) {
        return report(device_error{"the layer", {"clsafe-run", 0}, {"failed: ", trouble.what()}});
    }
    return CL_SUCCESS;
}

void count_protected_launch(bool was_timed);
void count_unprotected_launch(std::string_view kernel, std::string_view reason);
void note_uninspected(std::string_view kernel, std::string_view part);
void note_unpausable(std::string_view kernel, std::string_view reason);

/// `objects` is the part about memory and what was never released.
void print_summary(const std::string& objects);

}  // namespace clsafe::layer
