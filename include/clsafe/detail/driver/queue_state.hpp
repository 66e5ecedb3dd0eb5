// A queue: enqueuing in order, waiting, bounding the backlog, and telling a lost device from a refused call.
#pragma once

#include <deque>

#include "context.hpp"
#include "recorder.hpp"

namespace clsafe::detail {

using shared_event = std::shared_ptr<std::remove_pointer_t<cl_event>>;

struct queue_state : recorder {
    std::shared_ptr<context_state> context;
    std::shared_ptr<lane> own;
    bool out_of_order = false;

    /// With a null `adopted`, makes a queue.
    queue_state(std::shared_ptr<context_state> c, cl_command_queue adopted, queue_options o, call_site where)
        : recorder{std::move(o), c->device.name},
          context{std::move(c)},
          own{std::make_shared<lane>()},
          made_at_{where} {
        context->health->require_alive("a queue", where);
        cl_int status = CL_SUCCESS;
        // On a GPU a queue's timer doubles the cost of a small transfer, and the host's clock does as well.
        has_timer = observed() || device().type != device_type::gpu;
        if (adopted != nullptr) {
            const auto properties = query<cl_command_queue_properties>(where, clGetCommandQueueInfo, adopted,
                                                                       cl_uint{CL_QUEUE_PROPERTIES});
            out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
            has_timer = (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
            require(clRetainCommandQueue(adopted), "adopting a queue", where);
        }
        own->returns_early = device().quirks.finish_returns_early;
        const std::lock_guard lock{context->mutex};
        own->native = context->own(
            adopted ? adopted : create_queue(context->native.get(), device().id, has_timer, status));
        require(status, "creating a queue", where);
        std::erase_if(context->lanes, [](const std::weak_ptr<lane>& l) { return l.expired(); });
        context->lanes.push_back(own);
    }

    queue_state(const queue_state&) = delete;
    queue_state& operator=(const queue_state&) = delete;
    ~queue_state() {
        try {
            if (!driver_has_left_thread()) finish("closing a queue", made_at_);
        } catch (const std::exception&) {  // Other queues of the context will report the loss.
            for (watched_command& w : watched_)
                if (w.owner && context->health->lost) keep_forever(std::move(w.owner));
        }
    }

    cl_command_queue native() const { return own->native.get(); }
    const device_info& device() const { return context->device; }

    /// A second queue, for commands that overlap this one's. Whoever uses it leaves it idle.
    queue_state& twin(call_site where) {
        const std::lock_guard lock{twin_mutex_};
        if (twin_) return *twin_;
        queue_options unobserved = options;
        unobserved.trace = nullptr, unobserved.profile = false;
        twin_ = std::make_unique<queue_state>(context, nullptr, std::move(unobserved), where);
        return *twin_;
    }

    /// Calls `enqueue()`, which returns a status, in order and under the context's lock.
    template <class Enqueue>
    [[nodiscard]] cl_int try_submit(const command& c, Enqueue enqueue) {
        if (context->health->is_lost()) context->health->require_alive(c.what, c.where);
        const std::lock_guard lock{context->mutex};
        cl_int status = fence();
        if (status == CL_SUCCESS) status = enqueue();
        if (status != CL_SUCCESS) return status;
        own->log.add(c);
        // The command is in, so a failure now must not look like a refusal that may be tried again.
        return fence() == CL_SUCCESS ? CL_SUCCESS : CL_INVALID_OPERATION;
    }

    /// Orders this queue after the last use of `b` on another. The caller holds the context's lock.
    cl_int follow(block& b) {
        if (b.last_lane == own) return CL_SUCCESS;
        if (b.last_lane) {
            cl_event raw = nullptr;
            cl_int status = b.last_lane->mark(raw);
            const handle<cl_event> marker = context->own(raw);
            if (status == CL_SUCCESS) status = clEnqueueBarrierWithWaitList(native(), 1, &raw, nullptr);
            if (status != CL_SUCCESS) return status;
        }
        b.last_lane = own;
        return CL_SUCCESS;
    }

    /// Runs a blocking call, after which everything enqueued before it has finished.
    template <class Block>
    void drain(std::string_view what, call_site where, Block block_until_done) {
        context->health->require_alive(what, where);
        std::unique_lock lock{context->mutex};
        const std::uint64_t serial = own->log.serial();
        backlog_.store(0, std::memory_order_relaxed);
        const shared_event batch = std::move(previous_batch_);
        lock.unlock();
        const double start = now();
        if (const cl_int status = own->waited(block_until_done()); status != CL_SUCCESS)
            fail(status, what, where, start);
        context->health->forget_driver_message();
        finished_up_to(serial);
    }

    void finish(std::string_view what, call_site where) {
        drain(what, where, [&] { return clFinish(native()); });
    }

    void wait(cl_event event, std::string_view what, call_site where) {
        context->health->require_alive(what, where);
        const double start = now();
        if (const cl_int status = clWaitForEvents(1, &event); status != CL_SUCCESS)
            fail(status, what, where, start);
    }

    void check(cl_int status, std::string_view what, call_site where) {
        if (status != CL_SUCCESS) fail(status, what, where, now());
    }

    /// Throws if the failure of a call means that the device is lost. Otherwise the queue is idle on return.
    void confirm_alive(cl_int status, std::string_view what, call_site where, double start) {
        context->health->require_alive(what, where);
        if (status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && own->finish() == CL_SUCCESS) return;
        loss_evidence evidence{status, {}, now() - start, options.slice, {}, device().limits.watchdog};
        for (const std::shared_ptr<lane>& l : context->all_lanes()) {
            const std::lock_guard lock{context->mutex};
            l->log.append_in_flight(evidence.in_flight);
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
        cl_event raw = nullptr;
        const cl_int status = own->mark(raw);
        shared_event event = context->own(raw);
        check(status, "a marker", where);
        return event;
    }

    /// Call before a command that nothing will wait for. Commands are flushed in batches of at most a
    /// slice's time, since a batch may share one watchdog period, and at most two batches are unfinished.
    void make_room(double seconds, call_site where) {
        const double scaled = seconds * shares_per_second_;
        const std::uint64_t share = scaled >= full_batch   ? full_batch
                                    : scaled > least_share ? static_cast<std::uint64_t>(scaled)
                                                           : least_share;
        if (backlog_.fetch_add(share, std::memory_order_relaxed) + share > full_batch)
            end_batch(share, where);
    }

    /// A command that is looked at again when it has ended: to time it, or to let go of its host memory.
    struct watched_command {
        shared_event event;
        command what;
        double enqueued = 0;
        std::shared_ptr<void> owner;
        std::size_t bytes = 0;
    };

    void watch(watched_command w) {
        constexpr std::size_t most_held = std::size_t{256} << 20;
        std::unique_lock lock{context->mutex};
        const call_site where = w.what.where;
        held_bytes_ += w.bytes;
        watched_.push_back(std::move(w));
        for (collect(lock); held_bytes_ > most_held && watched_.size() > 2; collect(lock)) {
            const shared_event oldest = watched_.front().event;
            lock.unlock();
            wait(oldest.get(), "a transfer", where);
            lock.lock();
        }
    }

    /// Numbers the latest command.
    std::uint64_t last_serial() const {
        const std::lock_guard lock{context->mutex};
        return own->log.serial();
    }

    /// Notes that the commands up to that one have been seen to end.
    void finished_up_to(std::uint64_t serial) {
        std::unique_lock lock{context->mutex};
        own->log.finished_up_to(serial);
        if (!watched_.empty()) collect(lock);
    }

private:
    /// A command takes its share of a batch by its time, and a batch has at most 4096 commands.
    static constexpr std::uint32_t full_batch = 1 << 24, least_share = full_batch / 4096;

    cl_int fence() const {
        return out_of_order ? clEnqueueBarrierWithWaitList(native(), 0, nullptr, nullptr) : CL_SUCCESS;
    }

    CLSAFE_OUT_OF_LINE void end_batch(std::uint64_t next_share, call_site where) {
        std::unique_lock lock{context->mutex};
        std::uint64_t serial = own->log.serial();
        backlog_.store(next_share, std::memory_order_relaxed);
        lock.unlock();
        shared_event batch = marker(where);
        lock.lock();
        std::swap(batch, previous_batch_);
        std::swap(serial, previous_serial_);
        lock.unlock();
        if (!batch) return;
        wait(batch.get(), "earlier work", where);
        lock.lock();
        own->log.finished_up_to(serial);
    }

    void collect(std::unique_lock<std::mutex>& lock) {
        std::vector<std::shared_ptr<void>> owners;
        for (; !watched_.empty() && has_ended(watched_.front().event.get()); watched_.pop_front()) {
            watched_command& w = watched_.front();
            if (observed()) {
                const device_interval time = interval_of(w.event.get());
                account(w.what, w.enqueued + time.delay, std::max(time.length, 0.0), true,
                        w.what.is_kernel ? "fast launch" : "");
            }
            held_bytes_ -= w.bytes;
            if (w.owner) owners.push_back(std::move(w.owner));
        }
        lock.unlock();  // An owner may be a pinned array, whose release takes the lock.
        owners.clear();
        lock.lock();
    }

    call_site made_at_;
    double shares_per_second_ = full_batch / options.slice;
    std::atomic<std::uint64_t> backlog_{0};
    shared_event previous_batch_;
    std::uint64_t previous_serial_ = 0;
    std::deque<watched_command> watched_;
    std::size_t held_bytes_ = 0;
    std::mutex twin_mutex_;
    std::unique_ptr<queue_state> twin_;
};

struct event_state {
    queue_ptr queue;
    shared_event native;
    std::uint64_t follows = 0;  ///< The serial of a command of the queue that ends before it does.
};

}  // namespace clsafe::detail
