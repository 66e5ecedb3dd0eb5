// Counts the work that a queue has been given and that nothing has waited for.
//
// Commands are grouped in batches of at most one slice's time. Each command adds its share of a batch, which
// comes from a guess at its time. When a batch is full, `queue_state::make_room` closes it with a marker and
// waits for the marker of the batch before it. So at most two batches are unfinished.
#pragma once

#include "calls.hpp"

namespace clsafe::detail {

/// A batch that has been closed.
struct closed_batch {
    shared_event marker;       ///< Null if there is no such batch.
    std::uint64_t serial = 0;  ///< The serial of its last command.
};

class queue_backlog {
public:
    explicit queue_backlog(double slice_seconds) : shares_per_second_{full_batch / slice_seconds} {}

    /// The part of a batch that a command of this length takes.
    std::uint64_t share_of(double command_seconds) const {
        const double scaled = command_seconds * shares_per_second_;
        if (scaled >= full_batch) return full_batch;
        if (scaled > least_share) return static_cast<std::uint64_t>(scaled);
        return least_share;
    }

    /// Counts a command, and returns whether it still fits in the open batch. It needs no lock.
    [[nodiscard]] bool add(std::uint64_t share) {
        const std::uint64_t earlier = filled_.fetch_add(share, std::memory_order_relaxed);
        return earlier + share <= full_batch;
    }

    // The functions below need the context's lock.

    /// Opens a new batch, with the share of the command that did not fit in the last one.
    void open_batch(std::uint64_t first_share) { filled_.store(first_share, std::memory_order_relaxed); }

    /// Remembers a batch that has just been closed, and returns the one before it.
    closed_batch replace_previous(closed_batch latest) { return std::exchange(previous_, std::move(latest)); }

    /// Forgets both batches, before a wait for the whole queue. It returns the marker that it held, so that
    /// the caller can release it outside the lock.
    shared_event clear() {
        open_batch(0);
        return std::move(previous_.marker);
    }

private:
    static constexpr std::uint32_t full_batch = 1 << 24;
    static constexpr std::uint32_t most_commands_in_batch = 4096;
    static constexpr std::uint32_t least_share = full_batch / most_commands_in_batch;

    double shares_per_second_;
    std::atomic<std::uint64_t> filled_{0};  ///< The sum of the shares in the open batch.
    closed_batch previous_;
};

}  // namespace clsafe::detail
