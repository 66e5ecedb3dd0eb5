// The state behind a `clsafe::queue`. It enqueues commands in order, waits for them, and explains failures.
//
// A command goes in through `try_submit` or `try_launch`. They take the context's lock, let paused launches
// finish first (launch_gate.hpp), keep the order even on an out-of-order queue, and log the command. Each
// logged command gets the next number, which is called its serial.
//
// A wait goes through `drain`, `finish` or `wait`. Afterwards `finished_up_to` lets go of what the finished
// commands held (watched_commands.hpp), and throws any fault that a checked launch has recorded
// (fault_watch.hpp). `make_room` waits by itself when too much work is pending (backlog.hpp).
//
// A status other than success ends in `fail`, which finds out whether the driver only refused one call or the
// device is lost, and throws an error that says so.
#pragma once

#include <cstdio>

#include "backlog.hpp"
#include "context_registry.hpp"
#include "fault_watch.hpp"
#include "recorder.hpp"
#include "watched_commands.hpp"

namespace clsafe::detail {

/// What a wait does with a fault that a checked launch has recorded.
enum class on_fault : std::uint8_t { throw_it, leave_it };

struct queue_state : recorder {
    std::shared_ptr<context_state> context;
    std::shared_ptr<driver_queue> own;
    bool out_of_order = false;
    // These are under the context's lock.
    expected_reads fault_reads;
    shared_event poll_marker;  ///< Follows a read of the fault log that nothing waits for.
    std::uint64_t poll_serial = 0;

    /// Retains the queue `adopted`, or creates a new one if that is null.
    queue_state(std::shared_ptr<context_state> owner, cl_command_queue adopted, queue_options chosen_options,
                call_site where)
        : recorder{std::move(chosen_options), owner->device}, context{std::move(owner)}, made_at_{where} {
        context->health->require_alive("a queue", where);
        cl_int status = CL_SUCCESS;
        // On a GPU, a queue's timer doubles the cost of a small transfer, and the host's clock is as good a
        // measure.
        has_timer = observed() || device().type != device_type::gpu;
        if (adopted != nullptr) {
            const auto properties = query<cl_command_queue_properties>(where, clGetCommandQueueInfo, adopted,
                                                                       cl_uint{CL_QUEUE_PROPERTIES});
            out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
            has_timer = (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
            require(clRetainCommandQueue(adopted), "adopting a queue", where);
        }
        const std::lock_guard lock{context->mutex};
        own = context->own_queue(
            adopted ? adopted : create_queue(context->native.get(), device().id, has_timer, status));
        require(status, "creating a queue", where);
        std::erase_if(context->queues,
                      [](const std::weak_ptr<driver_queue>& queue) { return queue.expired(); });
        context->queues.push_back(own);
        own->fault_reads = &fault_reads;
    }

    queue_state(const queue_state&) = delete;
    queue_state& operator=(const queue_state&) = delete;
    ~queue_state() {
        try {
            if (!driver_has_left_thread()) finish("closing a queue", made_at_);
        } catch (const bounds_error& fault) {
            print_last_fault(fault);
        } catch (const kernel_error& fault) {
            print_last_fault(fault);
        } catch (const std::exception&) {  // Other queues of the context will report the loss.
            if (context->health->lost) watched_.keep_memory_forever();
        }
        own->gate.abandon();
        const std::lock_guard lock{context->mutex};
        own->fault_reads = nullptr;
    }

    cl_command_queue native() const { return own->native.get(); }
    const device_info& device() const { return context->device; }

    /// Calls `enqueue()`, which returns a status, in order and under the context's lock.
    template <class Enqueue>
    [[nodiscard]] cl_int try_submit(const command& description, Enqueue enqueue) {
        if (context->health->is_lost()) context->health->require_alive(description.what, description.where);
        for (;;) {
            std::unique_lock lock = lock_settled();
            cl_int status = fence();
            if (status == CL_SUCCESS) status = enqueue();
            if (status == CL_SUCCESS) {
                own->log.add(description);
                // The command is in, so a failure now must not look like a refusal that may be tried again.
                return fence() == CL_SUCCESS ? CL_SUCCESS : CL_INVALID_OPERATION;
            }
            if (status != other_queue_is_unsettled || own->gate.is_held_here()) return status;
            lock.unlock();
            settle_all_queues();
        }
    }

    /// Like `try_submit`, for a launch. `enqueue(event)` must pass `event` on to the driver. It is `wanted`,
    /// or the queue's own event if `wanted` is null and the queue needs one.
    template <class Enqueue>
    [[nodiscard]] cl_int try_launch(const command& description, cl_event* wanted, Enqueue enqueue) {
        return try_submit(description, [&] {
            if (own->has_launched && !own->next_launch_is_first) return enqueue(wanted);
            return launch_first(description, wanted, enqueue);
        });
    }

    /// Orders this queue after the last use of `memory` on another. The caller holds the context's lock.
    cl_int follow(block& memory) {
        if (memory.last_queue == own) return CL_SUCCESS;
        if (memory.last_queue) {
            if (memory.last_queue->gate.unsettled) return other_queue_is_unsettled;
            cl_event raw = nullptr;
            cl_int status = expect_faults_of(*memory.last_queue);
            if (status == CL_SUCCESS) status = memory.last_queue->mark(raw);
            const handle<cl_event> marker = context->own(raw);
            if (status == CL_SUCCESS) status = clEnqueueBarrierWithWaitList(native(), 1, &raw, nullptr);
            if (status != CL_SUCCESS) return status;
        }
        memory.last_queue = own;
        return CL_SUCCESS;
    }

    /// Has the next wait also report the faults of the launches in another queue. The caller holds the
    /// context's lock, and makes its next command follow that queue.
    cl_int expect_faults_of(const driver_queue& other) {
        if (other.fault_reads == nullptr || other.is_stream_worker) return CL_SUCCESS;
        // The read follows that queue's latest command, so a wait for just that command does not cover it.
        const cl_int status = other.fault_reads->request(other.log.serial() + 1);
        fault_reads.inherit(*other.fault_reads, own->log.serial() + 1);
        return status;
    }

    /// Call before enqueuing what the host will wait for. The caller holds the context's lock.
    cl_int request_faults() { return fault_reads.request(own->log.serial()); }

    /// Runs a blocking call, after which everything enqueued before it has finished. `block_until_done`
    /// returns a status. If it takes a `cl_event*` and passes it to its last command, no marker is needed.
    template <class Block>
    void drain(std::string_view what, call_site where, Block block_until_done,
               on_fault policy = on_fault::throw_it) {
        context->health->require_alive(what, where);
        std::unique_lock lock = lock_settled();
        const std::uint64_t serial = own->log.serial();
        const shared_event batch_marker = backlog_.clear();
        cl_int status = request_faults();
        lock.unlock();
        const double start = now();
        if (status == CL_SUCCESS) status = block_and_confirm(block_until_done);
        if (status != CL_SUCCESS) fail(status, what, where, start);
        context->health->forget_driver_message();
        finished_up_to(serial, what, where, policy);
    }

    void finish(std::string_view what, call_site where, on_fault policy = on_fault::throw_it) {
        drain(what, where, finish_call{this}, policy);
    }

    /// Runs a call like those of `drain`, and returns its status or that of a command that has failed.
    template <class Block>
    [[nodiscard]] cl_int block_and_confirm(Block block_until_done) {
        const driver_quirks& quirks = device().quirks;
        bool needs_marker = quirks.failure_shows_only_in_event;
        cl_event closing = nullptr;
        cl_int status = CL_SUCCESS;
        if constexpr (std::is_invocable_v<Block, cl_event*>) {
            status = block_until_done(needs_marker ? &closing : nullptr);
            needs_marker = false;  // The command's own event stands in for the marker.
        } else {
            if constexpr (std::is_same_v<Block, finish_call>)
                needs_marker = needs_marker && !has_closing_event();
            status = block_until_done();
        }
        const handle<cl_event> owned = context->own(closing);
        if (status == CL_SUCCESS && (needs_marker || quirks.finish_returns_early))
            status = own->wait_for_marker();
        if (status == CL_SUCCESS && closing != nullptr)
            status = std::min(own->outcome_of(closing), CL_SUCCESS);
        if (status != CL_SUCCESS && status != an_event_failed) return status;
        const cl_int launches = check_first_launches();
        return status != CL_SUCCESS ? status : launches;
    }

    void wait(cl_event event, std::string_view what, call_site where) {
        context->health->require_alive(what, where);
        const double start = now();
        cl_int status = own->wait_for(event);
        if (status == CL_SUCCESS) status = check_first_launches();
        if (status != CL_SUCCESS) fail(status, what, where, start);
    }

    void check(cl_int status, std::string_view what, call_site where) {
        if (status != CL_SUCCESS) fail(status, what, where, now());
    }

    /// Throws if the failure of a call means that the device is lost. Otherwise the queue is idle on return.
    void confirm_alive(cl_int status, std::string_view what, call_site where, double start) {
        context->health->require_alive(what, where);
        if (status != an_event_failed && own->finish() == CL_SUCCESS &&
            check_first_launches() != an_event_failed)
            return;
        const double failed_at = now();
        loss_evidence evidence{status, {}, failed_at - start, options.slice, {}, device().limits.watchdog};
        for (const std::shared_ptr<driver_queue>& queue : context->all_queues()) {
            const std::lock_guard lock{context->mutex};
            queue->log.append_in_flight(evidence.in_flight);
            if (!queue->has_launched) continue;
            evidence.waited += queue->enqueue_seconds;
            evidence.since_launch = std::max(evidence.since_launch, failed_at - queue->launching_since);
        }
        context->health->declare_lost(what, where, std::move(evidence));
    }

    [[noreturn]] void fail(cl_int status, std::string_view what, call_site where, double start) {
        confirm_alive(status, what, where, start);
        const std::string said = context->health->take_driver_message();
        if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
            throw limit_error{what,
                              where,
                              {"ran out of memory in the driver, with ", status_text(status), said,
                               ". See queue::memory()"}};
        throw device_error{
            what,
            where,
            {"was refused by the driver with ", status_text(status), said, ". The device still works"}};
    }

    shared_event marker(call_site where) {
        context->health->require_alive("a marker", where);
        std::unique_lock lock = lock_settled();
        cl_int status = request_faults();
        lock.unlock();
        cl_event raw = nullptr;
        if (status == CL_SUCCESS) status = own->mark(raw);
        shared_event event = context->own(raw);
        check(status, "a marker", where);
        return event;
    }

    /// Call before a command that nothing will wait for. Commands are flushed in batches of at most a
    /// slice's time, since a batch may share one watchdog period, and at most two batches are unfinished.
    void make_room(double seconds, call_site where, const foreign_launch* foreign = nullptr) {
        const std::uint64_t share = backlog_.share_of(seconds);
        const bool fits = backlog_.add(share);
        if (!fits) end_batch(share, where, foreign);
    }

    /// Has a command looked at again when it has ended. It waits if pending commands hold too much host
    /// memory.
    void watch(watched_command watched) {
        std::unique_lock lock{context->mutex};
        const call_site where = watched.what.where;
        watched_.add(std::move(watched));
        watched_.collect(*own, *this, lock);
        while (watched_.holds_too_much()) {
            const shared_event oldest = watched_.oldest_event();
            lock.unlock();
            wait(oldest.get(), "a transfer", where);
            lock.lock();
            watched_.collect(*own, *this, lock);
        }
    }

    /// The serial of the latest command.
    std::uint64_t last_serial() const {
        const std::lock_guard lock{context->mutex};
        return own->log.serial();
    }

    /// Notes that the commands up to that one have been seen to end.
    void finished_up_to(std::uint64_t serial, std::string_view what, call_site where,
                        on_fault policy = on_fault::throw_it) {
        std::unique_lock lock{context->mutex};
        const cl_int status = watched_.empty() ? CL_SUCCESS : watched_.collect(*own, *this, lock);
        if (status != CL_SUCCESS) {
            lock.unlock();
            fail(status, what, where, now());
        }
        own->log.finished_up_to(serial);
        if (serial >= own->first_launch_serial) own->has_launched = false;
        while (const std::shared_ptr<fault_watch> faulty = fault_reads.look(serial)) {
            if (policy == on_fault::leave_it) return;
            lock.unlock();
            check(faulty->throw_fault(*context, where), what, where);
            lock.lock();
        }
    }

    /// Throws a fault that an earlier wait has left.
    void throw_seen_fault(std::string_view what, call_site where) { finished_up_to(0, what, where); }

    /// Lets paused launches finish (launch_gate.hpp). Every command and wait does this by itself.
    void settle() const {
        if (own->gate.is_closed()) own->gate.settle();
    }

    /// Settles every queue of the context. Only those that may hold a paused launch are waited for.
    CLSAFE_OUT_OF_LINE void settle_all_queues() const {
        for (const std::shared_ptr<driver_queue>& queue : context->all_queues())
            if (queue->gate.is_closed()) queue->gate.settle();
    }

private:
    /// Takes the context's lock at a moment when no launch in this queue may be paused.
    std::unique_lock<std::mutex> lock_settled() const {
        std::unique_lock lock{context->mutex};
        while (own->gate.is_closed()) {
            lock.unlock();
            own->gate.settle();
            lock.lock();
        }
        return lock;
    }

    /// A destructor cannot throw, and a fault must not be lost in silence.
    static void print_last_fault(const error& fault) {
        std::fprintf(stderr, "%s\n  Its queue was closed before any wait could throw this.\n", fault.what());
    }

    struct finish_call {
        const queue_state* queue;
        cl_int operator()() const { return clFinish(queue->native()); }
    };

    /// Whether the last command has an event that will be looked at, or has been waited for already.
    bool has_closing_event() const {
        const std::lock_guard lock{context->mutex};
        return own->log.is_idle() || (own->first_launch && own->first_launch_serial == own->log.serial());
    }

    /// Enqueues the first launch since a wait, timed and with an event. The caller holds the context's lock.
    template <class Enqueue>
    CLSAFE_OUT_OF_LINE cl_int launch_first(const command& description, cl_event* wanted, Enqueue& enqueue) {
        const bool keeps_event = device().quirks.failure_shows_only_in_event && !own->first_launch;
        cl_event made = nullptr;
        own->next_launch_is_first = false;
        own->launching_since = now();
        const cl_int status = enqueue(wanted == nullptr && keeps_event ? &made : wanted);
        own->enqueue_seconds = now() - own->launching_since;
        own->first_launch_serial = own->log.serial() + 1;
        // A call that fails only after a long time has run the kernel, so the diagnosis must list it.
        constexpr double long_enqueue_seconds = 0.1;
        const bool ran_and_failed = status != CL_SUCCESS && own->enqueue_seconds > long_enqueue_seconds;
        if (ran_and_failed) own->log.add(description);
        own->has_launched = status == CL_SUCCESS || ran_and_failed;
        if (status != CL_SUCCESS || !keeps_event) return status;
        if (wanted != nullptr && clRetainEvent(*wanted) == CL_SUCCESS) made = *wanted;
        own->first_launch = context->own(made);
        return status;
    }

    /// Checks the first launch of every queue, since what this one waited for may have needed another's
    /// results.
    cl_int check_first_launches() const {
        if (!device().quirks.failure_shows_only_in_event) return CL_SUCCESS;
        const std::lock_guard lock{context->mutex};
        for (const std::weak_ptr<driver_queue>& weak : context->queues) {
            const std::shared_ptr<driver_queue> queue = weak.lock();
            const cl_int status = queue ? queue->check_first_launch() : CL_SUCCESS;
            if (status != CL_SUCCESS) return status;
        }
        return CL_SUCCESS;
    }

    /// Makes an out-of-order queue run what follows after what it already has.
    cl_int fence() const {
        return out_of_order ? clEnqueueBarrierWithWaitList(native(), 0, nullptr, nullptr) : CL_SUCCESS;
    }

    CLSAFE_OUT_OF_LINE void end_batch(std::uint64_t next_share, call_site where,
                                      const foreign_launch* foreign) {
        std::unique_lock lock{context->mutex};
        const std::uint64_t serial = own->log.serial();
        backlog_.open_batch(next_share);
        lock.unlock();
        closed_batch latest{marker(where), serial};
        lock.lock();
        const closed_batch previous = backlog_.replace_previous(std::move(latest));
        lock.unlock();
        if (!previous.marker || (foreign != nullptr && !foreign->may_wait())) return;
        wait(previous.marker.get(), "earlier work", where);
        finished_up_to(previous.serial, "earlier work", where,
                       foreign != nullptr ? on_fault::leave_it : on_fault::throw_it);
    }

    call_site made_at_;
    queue_backlog backlog_{options.slice};
    watched_commands watched_;
};

struct event_state {
    queue_ptr queue;
    shared_event native;
    std::uint64_t follows = 0;  ///< The serial of a command of the queue that ends before it does.
};

}  // namespace clsafe::detail
