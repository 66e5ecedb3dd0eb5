// Threads that run one function together. They start when they are first needed.
//
// `run` publishes a number of tasks, and each thread, the caller included, claims them by counting that
// number down. Between runs a thread spins for a moment and then sleeps.
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "calls.hpp"

namespace clsafe::detail {

/// Waits for a condition without sleeping, because waking a thread takes as long as moving megabytes. Returns
/// false if the condition does not hold soon.
template <class Condition>
bool spin_until(Condition holds) {
    constexpr double short_wait_seconds = 1e-3;
    const double end = now() + short_wait_seconds;
    while (!holds()) {
        if (now() > end) return false;
        std::this_thread::yield();
    }
    return true;
}

template <class Condition>
void poll_until(Condition holds) {
    if (spin_until(holds)) return;
    while (!holds()) std::this_thread::sleep_for(std::chrono::microseconds{200});
}

class thread_team {
public:
    thread_team() = default;
    thread_team(const thread_team&) = delete;
    thread_team& operator=(const thread_team&) = delete;
    ~thread_team() {
        announce([&] { closing_ = true; });
        for (std::thread& thread : threads_) thread.join();
    }

    /// Calls `work(0)` on this thread, and `work(1)` to `work(size - 1)` on whichever thread is free first.
    /// Then throws what one of them threw. One caller at a time.
    void run(std::size_t size, const std::function<void(std::size_t)>& work) {
        while (threads_.size() + 1 < size) threads_.emplace_back([this] { serve(); });
        work_ = &work;
        unfinished_ = size;
        failure_ = nullptr;
        announce([&] { unclaimed_ = size - 1; });
        perform(0);
        perform_unclaimed();
        poll_until([&] { return unfinished_ == 0; });
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    template <class Change>
    void announce(Change change) {
        {
            const std::lock_guard lock{mutex_};
            change();
        }
        wake_.notify_all();
    }

    void serve() {
        const auto called = [&] { return closing_ || unclaimed_ > 0; };
        while (!closing_) {
            if (!spin_until(called)) {
                std::unique_lock lock{mutex_};
                wake_.wait(lock, called);
            }
            perform_unclaimed();
        }
    }

    void perform_unclaimed() {
        for (std::size_t index = unclaimed_; index > 0; index = unclaimed_)
            if (unclaimed_.compare_exchange_strong(index, index - 1)) perform(index);
    }

    void perform(std::size_t index) {
        try {
            (*work_)(index);
        } catch (...) {
            const std::lock_guard lock{mutex_};
            if (!failure_) failure_ = std::current_exception();
        }
        --unfinished_;
    }

    std::mutex mutex_;
    std::condition_variable wake_;
    std::vector<std::thread> threads_;
    const std::function<void(std::size_t)>* work_ = nullptr;
    std::atomic<std::size_t> unclaimed_{0};
    std::atomic<std::size_t> unfinished_{0};
    std::atomic<bool> closing_{false};
    std::exception_ptr failure_;
};

}  // namespace clsafe::detail
