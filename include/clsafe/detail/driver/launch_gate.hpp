// Keeps other commands out of a queue while launches in it may have paused.
//
// A launch that carries fuel, which is a limit on its loop iterations, pauses by itself when that runs out.
// So the host need not wait for it. The launches behind it are gated: they test one word in device memory,
// and do nothing if it says that a launch has paused.
//
// Until the host has looked at that word, the queue is unsettled, and only gated launches may enter it.
// Before any other command, the queue is settled: the host waits, finishes a paused launch, and enqueues
// again those that did nothing. launch/held_launches.hpp does that.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "calls.hpp"

namespace clsafe::detail {

/// A status of the library's own, which no driver returns. It means that a command needs the results of
/// another queue, which must be settled first.
inline constexpr cl_int other_queue_is_unsettled = -90001;

class unsettled_work {
public:
    virtual ~unsettled_work() = default;
    /// Returns when every gated launch has run to its end.
    virtual void settle() = 0;
};

class launch_gate {
public:
    /// Set under both the gate and the context's lock, and cleared under the gate.
    std::atomic<bool> unsettled{false};
    /// Under the gate. Null until the queue's first gated launch.
    std::unique_ptr<unsettled_work> work;

    // A thread holds the gate while it enqueues a gated launch or settles the queue. It takes it before the
    // context's lock, and never holds two.
    void lock() {
        mutex_.lock();
        holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    }
    void unlock() {
        holder_.store({}, std::memory_order_relaxed);
        mutex_.unlock();
    }

    bool is_held_here() const {
        return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id();
    }

    /// Whether this thread must settle the queue before it enqueues or waits.
    bool is_closed() const { return unsettled.load(std::memory_order_relaxed) && !is_held_here(); }

    CLSAFE_OUT_OF_LINE void settle() {
        const std::lock_guard held{*this};
        if (unsettled) work->settle();
    }

    /// Frees the memory that is kept for pauses, unless it is in use.
    void release_idle() {
        const std::lock_guard held{*this};
        if (!unsettled) work.reset();
    }

    /// Drops any unsettled work, when the queue is destroyed.
    void abandon() {
        const std::lock_guard held{*this};
        unsettled = false;
        work.reset();
    }

private:
    std::mutex mutex_;
    std::atomic<std::thread::id> holder_{};
};

}  // namespace clsafe::detail
