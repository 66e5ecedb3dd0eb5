// Whether a context still works. After a failed command OpenCL leaves the whole context undefined, and even a
// release can hang. So the first loss is diagnosed once, and every later call repeats that without calling
// the driver.
#pragma once

#include <mutex>

#include "diagnosis.hpp"

namespace clsafe::detail {

class device_health {
public:
    std::atomic<bool> lost{false};

    /// Repeats the cause of an earlier loss.
    void require_alive(std::string_view what, call_site where) const {
        if (is_lost()) repeat_cause(what, where);
    }
    bool is_lost() const { return lost.load(std::memory_order_relaxed); }

    [[noreturn]] void declare_lost(std::string_view what, call_site where, loss_evidence evidence) {
        const std::lock_guard lock{mutex_};
        evidence.driver_says = driver_says_;
        if (failed_command_ != CL_SUCCESS) evidence.status = failed_command_;
        if (!lost)
            cause_ = join({"the device was lost, with ", status_text(evidence.status), " at ", where.text(),
                           diagnose(evidence)});
        lost = true;
        throw device_error{what, where, {"failed, because ", cause_}};
    }

    /// Keeps the error code of the first command whose event was seen to have one.
    void note_failed_command(cl_int status) {
        cl_int none = CL_SUCCESS;
        failed_command_.compare_exchange_strong(none, status);
    }

    /// The child of a fork has none of the driver's threads, so a wait would never end. This takes no lock.
    void declare_forked() {
        forked_ = true;
        lost = true;
    }

    void note_driver_message(const char* text) {
        const std::lock_guard lock{mutex_};
        driver_says_ = text;
        driver_says_.erase(driver_says_.find_last_not_of(" \n") + 1);
        has_message_ = true;
    }

    /// Work has succeeded since, so the message is no evidence about a later failure.
    void forget_driver_message() {
        if (has_message_.load(std::memory_order_relaxed)) take_driver_message();
    }

    /// What the driver last said through the context's callback, as the end of a sentence.
    std::string take_driver_message() {
        const std::lock_guard lock{mutex_};
        const std::string text = std::move(driver_says_);
        driver_says_.clear();
        has_message_ = false;
        return text.empty() ? text : "; the driver says: " + text;
    }

private:
    [[noreturn]] CLSAFE_OUT_OF_LINE void repeat_cause(std::string_view what, call_site where) const {
        if (forked_)
            throw device_error{what,
                               where,
                               {"cannot run in the child of a fork, which has none of the driver's "
                                "threads. Fork before the first queue is made"}};
        const std::lock_guard lock{mutex_};
        throw device_error{what, where, {"cannot run, because ", cause_}};
    }

    mutable std::mutex mutex_;
    std::string cause_;
    std::string driver_says_;
    std::atomic<bool> has_message_{false};
    std::atomic<bool> forked_{false};
    std::atomic<cl_int> failed_command_{CL_SUCCESS};
};

}  // namespace clsafe::detail
