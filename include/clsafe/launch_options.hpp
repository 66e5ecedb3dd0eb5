// Options of a launch, and the loop that repeats launches under them.
//
// `control_of` copies the public options into a `launch_control`, which is the form that the core reads.
#pragma once
#include "detail/hide_macros.hpp"

#include "queue.hpp"

namespace clsafe {

/// What a kernel's `with` and `repeat` take.
///
///     render.with({.progress = progress_bar{}, .stop = token})(range{width, height}, pixels);
struct launch_options {
    /// Called on the launching thread, after each slice.
    std::function<void(const clsafe::progress&)> progress{};
    stop_condition stop{};
    std::optional<std::chrono::steady_clock::time_point> deadline{};
    std::optional<clsafe::bounds> bounds{};
    std::vector<queue> also_on{};  ///< More devices for a launch with `chunked` arguments.
    std::optional<seconds> slice{};
    /// Promises that a sealed kernel knows its position only from `get_global_id` and the local ids, so it
    /// may be sliced.
    bool splittable = false;
    std::optional<clsafe::stray_reads> stray_reads{};
};

namespace detail {

inline launch_control control_of(const launch_options& options) {
    launch_control control{options.progress, options.stop,      options.deadline, options.bounds, {},
                           options.slice,    options.splittable};
    control.stray_reads_mode = options.stray_reads;
    for (const queue& other : options.also_on) control.also_on.push_back(state_of(other));
    return control;
}

}  // namespace detail

/// Calls `body()` or `body(round)` that many times, then finishes the queue. The launches inside never run
/// more than two slices ahead of the device, so `progress`, `stop` and `deadline` follow the real work.
///
///     repeat(q, 1000, [&] { diffuse(grid.size(), grid); }, {.progress = progress_bar{}});
template <class Body>
void repeat(const queue& queue, count rounds, Body&& body, const launch_options& options = {},
            call_site where = call_site::here()) {
    const auto one_round = [&]([[maybe_unused]] std::size_t round) {
        if constexpr (std::is_invocable_v<Body&>)
            body();
        else
            body(round);
    };
    detail::core::repeat(*state_of(queue), rounds, one_round, detail::control_of(options), where);
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
