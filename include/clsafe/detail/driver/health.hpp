// The commands in flight on a context, and the diagnosis when its device is lost.
#pragma once

#include <algorithm>
#include <mutex>

#include "calls.hpp"

namespace clsafe::detail {

struct command {
    const char* what = "";  ///< "a read", or a kernel's name. It outlives the context's queues.
    call_site where;
    bool is_kernel = false;
    bool checked = false;
    bool smallest = false;  ///< A slice that could not have been made shorter.
};

/// The latest distinct commands that a queue has not been seen to finish.
class command_log {
public:
    void add(const command& c) {
        std::uint8_t& place = last_place_[static_cast<unsigned>(c.where.line) % std::size(last_place_)];
        if (!entries_[place].is(c)) place = place_for(c);
        entries_[place] = {c, ++serial_};
    }

    std::uint64_t serial() const { return serial_; }
    bool is_idle() const { return finished_ == serial_; }
    void finished_up_to(std::uint64_t serial) { finished_ = std::max(finished_, serial); }

    void append_in_flight(std::vector<command>& out) const {
        for (std::uint64_t after = finished_;;) {
            const entry* next = nullptr;
            for (const entry& e : entries_)
                if (e.serial > after && (next == nullptr || e.serial < next->serial)) next = &e;
            if (next == nullptr) return;
            out.push_back(next->what);
            after = next->serial;
        }
    }

private:
    struct entry {
        command what;
        std::uint64_t serial = 0;

        bool is(const command& c) const {
            return what.what == c.what && what.where.line == c.where.line && what.where.file == c.where.file;
        }
    };

    /// Its own entry, or else the oldest.
    CLSAFE_OUT_OF_LINE std::uint8_t place_for(const command& c) const {
        std::uint8_t oldest = 0;
        for (std::uint8_t i = 0; i < capacity; ++i) {
            if (entries_[i].is(c)) return i;
            if (entries_[i].serial < entries_[oldest].serial) oldest = i;
        }
        return oldest;
    }

    static constexpr std::uint8_t capacity = 16;
    std::uint64_t serial_ = 0, finished_ = 0;
    std::uint8_t last_place_[32] = {};  ///< By the line of the call.
    entry entries_[capacity];
};

struct loss_evidence {
    cl_int status = 0;
    std::vector<command> in_flight;
    double waited = 0;  ///< Seconds that the driver's calls are known to have blocked.
    double budget = 0;
    std::string driver_says;
    watchdog has_watchdog = watchdog::unknown;
    double since_launch = 0;  ///< Seconds since the earliest launch in flight was enqueued.
};

inline std::string diagnose(const loss_evidence& e) {
    std::string out = "\n  in flight:";
    bool smallest = false, all_checked = true, any_kernel = false;
    for (const command& c : e.in_flight) {
        out += c.is_kernel ? join({"\n    kernel '", c.what, "' (", c.where.text(), ")"})
                           : join({"\n    ", c.what, " (", c.where.text(), ")"});
        smallest |= c.smallest;
        any_kernel |= c.is_kernel;
        all_checked &= c.checked || !c.is_kernel;
    }
    if (e.in_flight.empty()) out += " nothing of this library's";
    if (!e.driver_says.empty()) out += "\n  the driver says: " + e.driver_says;
    const std::string said = lower_case(e.driver_says);
    const char* const find_stray = "run with CLSAFE_BOUNDS=always to have the access named";
    if (e.status == CL_MEM_OBJECT_ALLOCATION_FAILURE || e.status == CL_OUT_OF_HOST_MEMORY ||
        contains(said, "allocation_failure") || contains(said, "out of memory"))
        return out +
               "\n  The evidence points to exhausted memory: see queue::memory(), and pass large data as "
               "clsafe::chunked.";
    if (!any_kernel)
        return out + "\n  The evidence points to a reset of the device from outside this library.";
    const auto suits_watchdog = [&](double time) {
        return e.has_watchdog != watchdog::absent && time > std::max(2 * e.budget, 0.1);
    };
    if (contains(said, "timeout") || suits_watchdog(e.waited))
        return out + join({"\n  The evidence points to a watchdog: it ran for ", duration_text(e.waited),
                           smallest ? ", in a slice that could not be made smaller. Split the loop inside "
                                      "the work-item with clsafe::steps"
                                    : ". Lower CLSAFE_SLICE_MS, or split the loop inside the work-item with "
                                      "clsafe::steps",
                           all_checked ? "." : join({"; if it should have been short, ", find_stray, "."})});
    // The time may have passed in the program's own code, or in an enqueue that was not timed.
    if (suits_watchdog(e.since_launch))
        return out + join({"\n  The evidence allows a watchdog or a stray access: it ran for at most ",
                           duration_text(e.since_launch), ". Lower CLSAFE_SLICE_MS, or ", find_stray, "."});
    return out +
           join({"\n  The evidence points to a stray access: it failed after ", duration_text(e.waited), ". ",
                 all_checked ? "Its arguments were checked, so look at private and __local arrays, and at "
                               "casts of pointers."
                             : join({"Next, ", find_stray, "."})});
}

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
    std::string cause_, driver_says_;
    std::atomic<bool> has_message_{false}, forked_{false};
    std::atomic<cl_int> failed_command_{CL_SUCCESS};
};

}  // namespace clsafe::detail
