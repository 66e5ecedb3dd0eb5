// The queues on which `clsafe::KernelFunctor`s have launched.
//
// A functor is often a temporary, and CLHPP does not tell when a queue is released or waited for. So the
// process keeps the state of the queues that were used last. A fault that is still unread when its queue is
// dropped, or when the process ends, has no caller to be thrown to. It is printed, since silence would hide a
// wrong result.
#pragma once

#include <cstdio>

#include "queue.hpp"

namespace clsafe::detail {

struct unwatched_queue {
    unwatched_queue(cl_command_queue native, call_site where) : foreign{native, where} {}

    std::mutex mutex;  ///< For the members below.
    foreign_queue foreign;
    double next_poll = 0;
};

class unwatched_queues {
public:
    static std::shared_ptr<unwatched_queue> get(cl_command_queue native, call_site where) {
        unwatched_queues& self = instance();
        std::unique_lock lock{self.mutex_};
        if (std::shared_ptr<unwatched_queue> known = self.use(native)) return known;
        auto added = std::make_shared<unwatched_queue>(native, where);
        self.recent_.push_back(added);
        // Handlers run in reverse order, so this one runs before those of the driver.
        if (!std::exchange(self.has_exit_handler_, true)) std::atexit(report_at_exit);
        if (self.recent_.size() <= most_queues) return added;
        std::shared_ptr<unwatched_queue> oldest = std::move(self.recent_.front());
        self.recent_.erase(self.recent_.begin());
        lock.unlock();
        // Its destructor would wait for it.
        if (!print_last_fault(*oldest)) keep_forever(std::move(oldest));
        return added;
    }

private:
    static constexpr std::size_t most_queues = 32;

    // Never destroyed: the driver may be gone by then.
    static unwatched_queues& instance() {
        static auto* const queues = new unwatched_queues;
        return *queues;
    }

    std::shared_ptr<unwatched_queue> use(cl_command_queue native) {
        for (auto known = recent_.end(); known != recent_.begin();) {
            --known;
            if ((*known)->foreign.queue->native() != native) continue;
            std::rotate(known, known + 1, recent_.end());
            return recent_.back();
        }
        return nullptr;
    }

    /// False if the queue is still busy.
    static bool print_last_fault(unwatched_queue& unwatched) {
        const std::unique_lock lock{unwatched.mutex, std::try_to_lock};
        try {
            if (!lock || !unwatched.foreign.can_wait(waiting::must_be_tried, {})) return false;
            unwatched.foreign.collect_faults(waiting::is_safe, call_site::here());
        } catch (const device_error&) {
            // The program's own calls tell it of a lost device.
        } catch (const error& fault) {
            std::fprintf(stderr, "%s\n", fault.what());
        }
        return true;
    }

    static void report_at_exit() {
        unwatched_queues& self = instance();
        const std::unique_lock lock{self.mutex_, std::try_to_lock};
        if (!lock || driver_has_left_thread()) return;
        for (const std::shared_ptr<unwatched_queue>& unwatched : self.recent_)
            if (core::has_unread_checks(*unwatched->foreign.queue)) print_last_fault(*unwatched);
    }

    std::mutex mutex_;
    std::vector<std::shared_ptr<unwatched_queue>> recent_;  ///< The one used last is last.
    bool has_exit_handler_ = false;
};

}  // namespace clsafe::detail
