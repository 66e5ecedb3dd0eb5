// A queue of other code, on which only the launches pass through the core.
//
// The core sometimes waits inside a launch: to time it, to slice it, or to learn of a fault. Plain OpenCL
// never does, so a correct program may enqueue behind a user event that it sets later. `can_wait` decides
// whether a wait is safe. If it is not, the launch keeps its checks and gives up its timing.
#pragma once

#include <thread>

#include "../launch/explain.hpp"
#include "../launch/overlaps.hpp"
#include "kernels.hpp"

namespace clsafe::detail {

struct foreign_queue {
    foreign_queue(cl_command_queue native, call_site where) : queue{core::adopt_queue(native, {}, where)} {
        control_.foreign = &terms_;
        terms_.may_wait = [this] { return may_wait_in_launch(); };
    }
    foreign_queue(const foreign_queue&) = delete;
    foreign_queue& operator=(const foreign_queue&) = delete;

    const queue_ptr queue;

    raw_outcome launch(foreign_source& code, const raw_launch& launch) {
        raw_outcome outcome;
        if (!is_latest_range(launch)) latest_range_ = range_of(launch);
        if (!latest_range_) return outcome;
        foreign_kernel& kernel = kernels_.get(queue, code, launch.kernel, launch.where);
        if (!kernel.unprotected.empty()) {
            outcome.unprotected = kernel.unprotected;
            return outcome;
        }
        host_waits_ = launch.host_waits;
        if (!launch.wait_list.empty() && waits_for_user_event(launch.wait_list))
            host_waits_ = waiting::is_unsafe;
        // On an out-of-order queue the core puts barriers around a launch, and they would hold up commands
        // that need not wait.
        if (queue->out_of_order && host_waits_ == waiting::is_unsafe) {
            outcome.unprotected = "its queue is out of order, and a user event was pending";
            return outcome;
        }
        memory_.tidy();
        if (!kernel.arguments->convert(queue, memory_, launch)) {
            outcome.unprotected = "an argument is no buffer or image that clsafe knows";
            return outcome;
        }
        if (!launch.wait_list.empty() && !follow_wait_list(launch)) return outcome;
        run(kernel, *latest_range_, launch, outcome);
        return outcome;
    }

    void collect_faults(waiting how, call_site where) {
        if (queue->out_of_order && how == waiting::is_unsafe) return;  // A read there comes with barriers.
        try {
            if (core::has_unread_checks(*queue) && can_wait(how, where)) return core::finish(*queue, where);
            core::poll_faults(*queue, where);
        } catch (const bounds_error& fault) {
            faulty_kernels_.emplace(fault.kernel, 0);
            throw;
        }
    }

    bool can_wait(waiting how, call_site where) {
        return how == waiting::is_safe || (how == waiting::must_be_tried && becomes_idle(where));
    }

private:
    bool is_latest_range(const raw_launch& launch) const {
        if (!latest_range_ || latest_range_->dimensions() != launch.dimensions || launch.global == nullptr)
            return false;
        const extent& stated = latest_range_->stated_local();
        bool is_same = (launch.local != nullptr) == (stated[0] != 0);
        for (cl_uint dimension = 0; dimension < launch.dimensions; ++dimension) {
            is_same &= launch.global[dimension] == latest_range_->size()[dimension];
            is_same &= launch.local == nullptr || launch.local[dimension] == stated[dimension];
            is_same &= (launch.offset != nullptr ? launch.offset[dimension] : 0) ==
                       latest_range_->first()[dimension];
        }
        return is_same;
    }

    /// Returns nothing if the sizes are invalid or empty, so that the driver judges them.
    CLSAFE_OUT_OF_LINE static std::optional<range> range_of(const raw_launch& launch) {
        if (launch.dimensions < 1 || launch.dimensions > 3 || launch.global == nullptr) return std::nullopt;
        extent size{1, 1, 1};
        extent local{1, 1, 1};
        extent offset{};
        for (cl_uint dimension = 0; dimension < launch.dimensions; ++dimension) {
            size[dimension] = launch.global[dimension];
            if (launch.local != nullptr) local[dimension] = launch.local[dimension];
            if (launch.offset != nullptr) offset[dimension] = launch.offset[dimension];
            if (size[dimension] == 0 || local[dimension] == 0) return std::nullopt;
        }
        const range items =
            range_over(size.data(), launch.dimensions).offset(offset[0], offset[1], offset[2]);
        return launch.local != nullptr ? items.local(local[0], local[1], local[2]) : items;
    }

    CLSAFE_OUT_OF_LINE static bool waits_for_user_event(std::span<const cl_event> wait_list) {
        return std::any_of(wait_list.begin(), wait_list.end(), [](cl_event event) {
            cl_command_type type = 0;
            clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, nullptr);
            return type == CL_COMMAND_USER && !has_ended(event);
        });
    }

    /// False if the driver refuses the list. It will tell the caller so again.
    CLSAFE_OUT_OF_LINE bool follow_wait_list(const raw_launch& launch) {
        queue->settle();
        const auto count = static_cast<cl_uint>(launch.wait_list.size());
        // PoCL aborts if a command fails whose event nobody holds, and a user event may be made to fail.
        const bool may_fail = host_waits_ == waiting::is_unsafe;
        cl_event barrier = nullptr;
        const cl_int status = clEnqueueBarrierWithWaitList(queue->native(), count, launch.wait_list.data(),
                                                           may_fail ? &barrier : nullptr);
        while (!barriers_.empty() && has_ended(barriers_.front().get())) barriers_.pop_front();
        if (barrier != nullptr) barriers_.push_back(queue->context->own(barrier));
        return status == CL_SUCCESS;
    }

    void run(foreign_kernel& kernel, const range& items, const raw_launch& launch, raw_outcome& outcome) {
        current_ = &launch;
        wait_allowed_.reset();
        terms_.wants_events = launch.wants_events;
        terms_.can_be_held = launch.settles_queue && !launch.wants_events && !queue->out_of_order &&
                             host_waits_ == waiting::is_safe;
        const bool was_held = queue->own->gate.is_closed();
        terms_.wants_verdict = false;
        terms_.first = nullptr;
        terms_.last = nullptr;
        try {
            core::launch(*kernel.state, queue, &control_, {items, launch.where}, kernel.arguments->all());
        } catch (...) {
            release_if_set(terms_.first);
            release_if_set(terms_.last);
            throw;
        }
        outcome.launched = true;
        outcome.is_held = queue->own->gate.is_closed();
        outcome.fault = std::exchange(terms_.finding, nullptr);  // A stray index, found below, explains more.
        if (terms_.was_decided_anew) {
            terms_.was_decided_anew = false;
            tell_of_gaps(kernel, outcome);
        }
        outcome.first = terms_.first;
        outcome.last = terms_.last;
        outcome.wait_forgone = wait_allowed_ == false;
        try {
            // Settling is a wait that the program has not prepared for.
            if (outcome.is_held && (!was_held || !launch.wait_list.empty())) flush_sources(launch);
            if (!faulty_kernels_.empty()) terms_.wants_verdict |= may_hide_faults(kernel);
            if (terms_.wants_verdict && may_wait_in_launch()) core::finish(*queue, launch.where);
        } catch (const error&) {
            outcome.fault = std::current_exception();
        }
    }

    /// A wait reports only the earliest fault, so a kernel that keeps going out of bounds would hide the
    /// faults behind it. Launches of such a kernel are therefore waited for by themselves, at growing
    /// intervals.
    CLSAFE_OUT_OF_LINE bool may_hide_faults(const foreign_kernel& kernel) {
        const auto found = faulty_kernels_.find(kernel.name);
        if (found == faulty_kernels_.end()) return false;
        std::uint64_t& launches_since_fault = found->second;
        ++launches_since_fault;
        return is_check_due(launches_since_fault);
    }

    CLSAFE_OUT_OF_LINE void tell_of_gaps(foreign_kernel& kernel, raw_outcome& outcome) const {
        if (queue->options.inspect_mode != inspect::off)
            outcome.uninspected = core::report_of(*kernel.state).uninspected;
        const kernel_history& history = kernel.state->history;
        outcome.unpausable = why_loops_cannot_pause(history);
        const proof* const proved = history.bounds.is_off() ? nullptr : history.bounds.latest_proof();
        const bool is_first = !kernel.told_open;
        if (is_first) kernel.told_open.emplace();
        const bool has_grown = proved != nullptr && kernel.told_open->add_all(proved->open);
        if (!is_first && !has_grown) return;
        launch_report report = describe_kernel(kernel.state->definition);
        add_accesses(kernel.state->definition, proved, report);
        outcome.accesses = std::move(report.accesses);
    }

    bool may_wait_in_launch() {
        if (wait_allowed_) return *wait_allowed_;
        if (host_waits_ != waiting::is_unsafe) flush_sources(*current_);
        wait_allowed_ = can_wait(host_waits_, current_->where);
        return *wait_allowed_;
    }

    /// A wait for a command of another queue may never end unless that queue has been flushed.
    CLSAFE_OUT_OF_LINE void flush_sources(const raw_launch& launch) const {
        for (cl_event event : launch.wait_list) core::adopt_event(queue, event, launch.where);
        if (launch.before_waiting != nullptr) launch.before_waiting();
    }

    /// Waits for the queue for a limited time. While a marker that it gave up on is pending, it does not try
    /// again.
    bool becomes_idle(call_site where) {
        constexpr double longest_wait_seconds = 1;
        constexpr double spin_seconds = 0.001;
        if (stuck_marker_ && !has_ended(stuck_marker_.get())) return false;
        stuck_marker_ = queue->marker(where);
        const double start = now();
        while (!has_ended(stuck_marker_.get())) {
            const double waited = now() - start;
            if (waited > longest_wait_seconds) return false;
            if (waited < spin_seconds)
                std::this_thread::yield();
            else
                std::this_thread::sleep_for(std::chrono::microseconds{200});
        }
        stuck_marker_.reset();
        return true;
    }

    borrowed_memory memory_;
    foreign_kernels kernels_;
    shared_event stuck_marker_;
    std::optional<range> latest_range_;
    std::deque<shared_event> barriers_;
    /// The kernels that have had a fault, with their launches since the first.
    std::map<std::string, std::uint64_t> faulty_kernels_;

    // These describe the launch that is under way.
    foreign_launch terms_;
    launch_control control_;
    const raw_launch* current_ = nullptr;
    waiting host_waits_ = waiting::must_be_tried;
    std::optional<bool> wait_allowed_;  ///< Empty until it is asked.
};

}  // namespace clsafe::detail
