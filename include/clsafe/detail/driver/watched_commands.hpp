// The commands of one queue that must be looked at again when they have ended: to record their time, or to
// let go of the host memory that they use.
//
// They are kept in the order in which they were enqueued. The queue calls `collect` after each wait and after
// each addition, and that takes those that have ended off the front of the list.
#pragma once

#include <deque>

#include "driver_queue.hpp"
#include "recorder.hpp"

namespace clsafe::detail {

struct watched_command {
    shared_event event;
    command what;
    double enqueued = 0;          ///< When it was enqueued, on the clock of `now()`.
    std::shared_ptr<void> owner;  ///< Keeps its host memory alive. It may be null.
    std::size_t bytes = 0;
};

/// While other threads can use the queue, every member function needs the context's lock.
class watched_commands {
public:
    bool empty() const { return commands_.empty(); }
    shared_event oldest_event() const { return commands_.front().event; }

    void add(watched_command&& watched) {
        held_bytes_ += watched.bytes;
        commands_.push_back(std::move(watched));
    }

    /// Whether so much host memory is held that the queue should wait for the oldest command.
    bool holds_too_much() const { return held_bytes_ > most_held_bytes && commands_.size() > always_allowed; }

    /// Takes the commands that have ended off the list. One that failed stays, and its status is returned.
    /// It gives up `lock` for a moment.
    cl_int collect(const driver_queue& queue, recorder& times, std::unique_lock<std::mutex>& lock) {
        cl_int outcome = CL_COMPLETE;
        std::vector<std::shared_ptr<void>> owners;
        while (!commands_.empty()) {
            watched_command& watched = commands_.front();
            outcome = queue.outcome_of(watched.event.get());
            if (outcome != CL_COMPLETE) break;
            if (times.observed()) {
                const device_interval time = times.interval_of(watched.event.get());
                times.account(watched.what, watched.enqueued + time.delay, std::max(time.length, 0.0), true,
                              watched.what.is_kernel ? "fast launch" : "");
            }
            held_bytes_ -= watched.bytes;
            if (watched.owner) owners.push_back(std::move(watched.owner));
            commands_.pop_front();
        }
        lock.unlock();  // An owner may be a pinned array, whose release takes the lock.
        owners.clear();
        lock.lock();
        return std::min(outcome, CL_SUCCESS);
    }

    /// Never frees the commands' host memory, because a lost device may still use it.
    void keep_memory_forever() {
        for (watched_command& watched : commands_)
            if (watched.owner) keep_forever(std::move(watched.owner));
    }

private:
    static constexpr std::size_t most_held_bytes = std::size_t{256} << 20;
    static constexpr std::size_t always_allowed = 2;  ///< This many commands may be pending, however large.

    std::deque<watched_command> commands_;
    std::size_t held_bytes_ = 0;
};

}  // namespace clsafe::detail
