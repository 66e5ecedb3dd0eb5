// A progress callback that draws a bar on a terminal.
#pragma once
#include "detail/hide_macros.hpp"

#include <cstdio>

#include "settings.hpp"

namespace clsafe {

class progress_bar {
public:
    explicit progress_bar(std::string label = {}, std::FILE* out = stderr)
        : label_{std::move(label)}, out_{out} {}

    /// Redraws when the percentage or the seconds change, and ends the line when the work does.
    void operator()(const progress& p) {
        constexpr std::size_t width = 30;
        const bool done = p.fraction >= 1;
        const auto filled = static_cast<std::size_t>(p.fraction * width);
        const std::string time =
            done ? detail::duration_text(p.elapsed.count())
            : p.fraction < 0.01 && p.elapsed.count() < 2
                ? ""  // The first slices say little.
                : detail::join({static_cast<long long>(p.remaining.count()) + 1, " s left"});
        const std::string line =
            detail::join({"\r", label_, label_.empty() ? "[" : " [", std::string(filled, '#'),
                          std::string(width - filled, '.'), "] ", static_cast<int>(p.fraction * 100), "% ",
                          time, done ? "      \n" : "   "});
        if (line == shown_ && !done) return;
        std::fputs((shown_ = line).c_str(), out_);
        std::fflush(out_);
    }

private:
    std::string label_, shown_;
    std::FILE* out_;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
