// What a queue or a launch can be told. An option set in code overrides the environment.
//
// Most settings are optional. When a queue is opened, the core fills the empty ones from environment
// variables or with defaults.
#pragma once
#include "detail/hide_macros.hpp"

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "report.hpp"

namespace clsafe {

/// How a launch's memory accesses are checked. An access that the host proves to be in bounds needs no check.
enum class bounds : std::uint8_t {
    /// Every access that is not proved is checked. The host waits for the result only when a check is new to
    /// the kernel. Otherwise a fault is thrown by the next wait.
    when_new,
    always,  ///< The same checks, and every checked launch waits and throws its own fault.
    off,
};

/// What a read outside its array does.
enum class stray_reads : std::uint8_t {
    error,
    /// It yields zero, and is counted in `launch_report::stray_reads`. A stray write is still an error.
    zero,
};

/// Whether launches are searched for races, divergent barriers and uninitialised values. See inspect.hpp.
enum class inspect : std::uint8_t {
    off,
    on,
    strict,  ///< Writes of one value to one place count as a race too.
};

/// Whether a kernel is rebuilt for what stays the same in its launches. Its results keep their bits.
enum class specialise : std::uint8_t {
    gradually,  ///< Builds run in the background, and trials take a small share of the kernel's time.
    eagerly,    ///< Launches wait for builds, and each is a trial until the best is known.
    off,        ///< Only the size of the groups is tuned.
};

/// What a queue is made with. A member that is left empty comes from the variable that is named beside it.
///
///     queue q{settings{.device = "gpu", .bounds = bounds::always}};
struct settings {
    std::optional<std::string> device{};     ///< CLSAFE_DEVICE
    std::optional<seconds> slice{};          ///< CLSAFE_SLICE_MS
    std::optional<clsafe::bounds> bounds{};  ///< CLSAFE_BOUNDS
    std::optional<std::string> cache_dir{};  ///< CLSAFE_CACHE_DIR; empty turns the cache off
    std::optional<std::string> trace{};      ///< CLSAFE_TRACE; empty turns it off
    bool profile = false;                    ///< Time every launch, for `queue::profile`.
    std::uint64_t max_allocation = 0;        ///< In bytes, in place of the limit that the device reports.
    std::optional<clsafe::stray_reads> stray_reads{};  ///< CLSAFE_STRAY_READS
    std::optional<clsafe::inspect> inspect{};          ///< CLSAFE_INSPECT
    std::optional<clsafe::specialise> specialise{};    ///< CLSAFE_SPECIALISE
};

/// What a progress callback is told.
struct progress {
    double fraction = 0;  ///< From 0 to 1.
    double rate = 0;      ///< Work-items (times steps), or rounds, a second.
    seconds elapsed{};
    seconds remaining{};
};

/// A `std::stop_token`, or anything else with `stop_requested()`.
///
///     std::stop_source source;
///     render.with({.stop = source.get_token()})(size, pixels);
class stop_condition {
public:
    stop_condition() = default;
    template <class Token>
    requires requires(const Token& token) { token.stop_requested(); }
    stop_condition(Token token) : requested_{[token = std::move(token)] { return token.stop_requested(); }} {}

    explicit operator bool() const { return requested_ && requested_(); }
    bool exists() const { return static_cast<bool>(requested_); }

private:
    std::function<bool()> requested_;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
