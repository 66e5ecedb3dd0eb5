// Threads that run one function together. They start when first needed.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace clsafe::detail {

class thread_team {
public:
    thread_team() = default;
    thread_team(const thread_team&) = delete;
    thread_team& operator=(const thread_team&) = delete;
    ~thread_team() {
        {
            const std::lock_guard lock{mutex_};
            closing_ = true;
        }
        wake_.notify_all();
        for (std::thread& t : threads_) t.join();
    }

    /// Calls `work(0)` on this thread and `work(1)` to `work(size - 1)` on others, then throws what one
    /// threw. One caller at a time.
    void run(std::size_t size, const std::function<void(std::size_t)>& work) {
        while (threads_.size() + 1 < size) threads_.emplace_back([this] { serve(); });
        std::unique_lock lock{mutex_};
        work_ = &work, next_ = 1, size_ = size, unfinished_ = size, failure_ = nullptr;
        if (size > 1) wake_.notify_all();
        perform(0, lock);
        done_.wait(lock, [&] { return unfinished_ == 0; });
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    void serve() {
        for (std::unique_lock lock{mutex_};; perform(next_++, lock)) {
            wake_.wait(lock, [&] { return closing_ || next_ < size_; });
            if (closing_) return;
        }
    }

    void perform(std::size_t index, std::unique_lock<std::mutex>& lock) {
        std::exception_ptr thrown;
        lock.unlock();
        try {
            (*work_)(index);
        } catch (...) {
            thrown = std::current_exception();
        }
        lock.lock();
        if (!failure_) failure_ = thrown;
        if (--unfinished_ == 0) done_.notify_one();
    }

    std::mutex mutex_;
    std::condition_variable wake_, done_;
    std::vector<std::thread> threads_;
    const std::function<void(std::size_t)>* work_ = nullptr;
    std::size_t next_ = 0, size_ = 0, unfinished_ = 0;
    std::exception_ptr failure_;
    bool closing_ = false;
};

}  // namespace clsafe::detail
