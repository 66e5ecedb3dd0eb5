// A progress callback that draws a bar on a terminal.
//
// Each call writes the whole line after a carriage return, so that it replaces the line before it.
#pragma once
#include "detail/hide_macros.hpp"

#include <cstdio>

#include "settings.hpp"

namespace clsafe {

/// Shows a line such as "rendering [#######.......] 50% 3 s left".
///
///     render.with({.progress = progress_bar{"rendering"}})(range{width, height}, pixels);
class progress_bar {
public:
    explicit progress_bar(std::string label = {}, std::FILE* out = stderr)
        : label_{std::move(label)}, out_{out} {}

    /// Redraws when the percentage or the seconds change, and ends the line when the work does.
    void operator()(const progress& now) {
        constexpr std::size_t width = 30;
        const bool done = now.fraction >= 1;
        const auto filled = static_cast<std::size_t>(now.fraction * width);
        const std::string time = time_text(now);
        const std::string line =
            detail::join({"\r", label_, label_.empty() ? "[" : " [", std::string(filled, '#'),
                          std::string(width - filled, '.'), "] ", static_cast<int>(now.fraction * 100), "% ",
                          time, done ? "      \n" : "   "});
        if (line == shown_ && !done) return;
        shown_ = line;
        std::fputs(line.c_str(), out_);
        std::fflush(out_);
    }

private:
    static std::string time_text(const progress& now) {
        if (now.fraction >= 1) return detail::duration_text(now.elapsed.count());
        // The first slices say little about the time that is left.
        constexpr double early_fraction = 0.01;
        constexpr double early_seconds = 2;
        if (now.fraction < early_fraction && now.elapsed.count() < early_seconds) return "";
        return detail::join({static_cast<long long>(now.remaining.count()) + 1, " s left"});
    }

    std::string label_;
    std::string shown_;
    std::FILE* out_;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
