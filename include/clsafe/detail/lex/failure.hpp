// The limits on source text, and how reading it fails at run time.
#pragma once

#include <cstddef>
#include <string>

namespace clsafe::detail {

/// With each include counted each time.
inline constexpr std::size_t max_source_bytes = std::size_t{32} << 20;
/// With every step of macro expansion. A long token counts once for every 32 bytes.
inline constexpr std::size_t max_tokens = std::size_t{8} << 20;
inline constexpr std::size_t max_include_depth = 64;
inline constexpr std::size_t max_includes = 16384;
inline constexpr int max_nesting = 256;
inline constexpr std::size_t max_overloads = 1024;

/// Thrown inside this folder and caught at its entry points, which return it as data.
struct source_failure {
    std::string reason;
    bool past_limit = false;
    bool is_broken = false;  ///< The driver must not be given the text, as it would misread it.

    /// Otherwise the text still goes to the driver, which may build it or explain the mistake.
    bool refuses() const { return past_limit || is_broken; }
};

inline void require_nesting(int depth) {
    if (depth <= max_nesting) return;
    throw source_failure{"it nests more than " + std::to_string(max_nesting) + " levels deep", true};
}

/// Counts one level of recursion for as long as it lives.
class nesting {
public:
    explicit nesting(int& depth) : depth_{depth} {
        require_nesting(depth_ + 1);
        ++depth_;
    }
    nesting(const nesting&) = delete;
    nesting& operator=(const nesting&) = delete;
    ~nesting() { --depth_; }

private:
    int& depth_;
};

}  // namespace clsafe::detail
