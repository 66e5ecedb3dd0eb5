// Test cases that find, once they run, that the device or the machine lacks what they need.
#pragma once

#include <string>
#include <utility>

namespace test {

inline std::string& skip_reason() {
    static std::string reason;
    return reason;
}

/// If `skipped`, has the running case reported as skipped for that reason. Returns `skipped`.
inline bool skip(bool skipped, const std::string& reason) {
    if (skipped) skip_reason() = reason;
    return skipped;
}

/// Empty unless the case that has just ended was skipped.
inline std::string take_skip_reason() { return std::exchange(skip_reason(), {}); }

}  // namespace test
