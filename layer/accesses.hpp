// Counts, for the summary, which accesses of the program's kernels were proved and which were checked.
#pragma once

#include "caller.hpp"

namespace clsafe::layer {

/// Takes the state of each of a kernel's accesses in one launch.
void note_accesses(std::string_view kernel, const std::vector<access_report>& accesses);

/// Lines of the summary. Empty if no kernel had an access.
std::string accesses_text();

}  // namespace clsafe::layer
