// A queue's fault log, and the checked launches that may still have written to it.
//
// A checked launch is not waited for. If one of its checks fails, the device records that in the log. Before
// the host next waits for the queue, it enqueues a read of the log's first word, which adds little to the
// wait. Only if that word is set does it read the whole log, find the launch by its serial, and throw.
#pragma once

#include "context.hpp"

namespace clsafe::detail {

class fault_describer;

struct checked_launch {
    std::shared_ptr<const fault_describer> describer;
    call_site where;
    std::uint64_t number = 0;  ///< Among the kernel's launches, from 1.
    std::uint32_t serial = 0;  ///< What the device writes to the log.
    bool waited_for = false;   ///< The error will come from the call that launched it.
};

/// Knows enough about a launch to write the error message for its fault.
class fault_describer {
public:
    virtual ~fault_describer() = default;
    virtual void throw_fault(const checked_launch& launch, std::span<const std::uint32_t> log,
                             call_site found_at) const = 0;
};

/// Every member function needs the context's lock, unless it says otherwise.
class fault_watch {
public:
    /// `status` is one word of host memory that the driver can fill without blocking. The log must be all
    /// zeros. Its first word is the serial of the launch that failed.
    fault_watch(std::shared_ptr<driver_queue> queue, bool out_of_order, handle<cl_mem> log,
                std::size_t log_words, std::shared_ptr<void> status)
        : queue_{std::move(queue)},
          out_of_order_{out_of_order},
          log_{std::move(log)},
          log_words_{log_words},
          status_{std::move(status)} {
        *static_cast<std::uint32_t*>(status_.get()) = 0;
    }

    fault_watch(const fault_watch&) = delete;
    fault_watch& operator=(const fault_watch&) = delete;
    ~fault_watch() {
        if (confirmed_ < requested_) keep_forever(std::move(status_));  // A read may still be in flight.
    }

    // These four need no lock.
    cl_mem log() const { return log_.get(); }
    std::uint64_t id() const { return id_; }
    std::uint32_t new_serial() {
        constexpr std::uint32_t largest_serial = 0x7fffffff;
        const std::uint64_t earlier = serials_++;
        return static_cast<std::uint32_t>(earlier % largest_serial) + 1;
    }
    bool has_seen_fault() const { return *static_cast<const volatile std::uint32_t*>(status_.get()) != 0; }

    /// Notes a launch that has just been enqueued.
    void add(checked_launch launch) { launches_.push_back(std::move(launch)); }

    /// Counts the launches so far.
    std::uint64_t launched() const { return confirmed_ + launches_.size(); }
    bool has_unrequested() const { return requested_ < launched(); }
    bool is_confirmed(std::uint64_t launches) const { return launches <= confirmed_; }

    /// Enqueues a read of the log's first word.
    cl_int request_status() {
        const cl_int status = fenced(clEnqueueReadBuffer(native(), log(), CL_FALSE, 0, sizeof(std::uint32_t),
                                                         status_.get(), 0, nullptr, nullptr));
        if (status == CL_SUCCESS) requested_ = launched();
        return status;
    }

    /// Forgets the first `launches`, once a read that followed them has ended and found no fault.
    void confirm(std::uint64_t launches) {
        if (is_confirmed(launches)) return;
        launches_.erase(launches_.begin(),
                        launches_.begin() + static_cast<std::ptrdiff_t>(launches - confirmed_));
        confirmed_ = launches;
    }

    /// After `has_seen_fault`: waits for the queue, clears the log and throws the fault. It returns only if
    /// the driver fails, or if another thread has taken the fault. It takes the context's lock itself.
    cl_int throw_fault(context_state& context, call_site where) {
        const std::lock_guard one_at_a_time{throwing_};
        const auto record = std::make_shared<std::vector<std::uint32_t>>(log_words_);
        std::unique_lock lock{context.mutex};
        const std::uint64_t covered = launched();
        cl_int status = take_log(*record);
        lock.unlock();
        const cl_int finished = queue_->finish();
        if (finished != CL_SUCCESS) keep_forever(record);
        if (status == CL_SUCCESS) status = finished;
        if (status != CL_SUCCESS) return status;

        lock.lock();
        const auto found = std::ranges::find(launches_, record->front(), &checked_launch::serial);
        const checked_launch faulty = found != launches_.end() ? *found : checked_launch{};
        confirm(covered);
        lock.unlock();
        if (faulty.describer) faulty.describer->throw_fault(faulty, *record, where);
        if (record->front() == 0) return CL_SUCCESS;
        throw bounds_error{"a kernel", where, {"wrote outside its arguments, and damaged the log of faults"}};
    }

private:
    cl_command_queue native() const { return queue_->native.get(); }

    cl_int fenced(cl_int status) const {
        if (status != CL_SUCCESS || !out_of_order_) return status;
        return clEnqueueBarrierWithWaitList(native(), 0, nullptr, nullptr);
    }

    /// Enqueues a read of the whole log, and its clearing.
    cl_int take_log(std::vector<std::uint32_t>& record) {
        const std::size_t bytes = record.size() * sizeof record[0];
        zeros_.resize(record.size());
        cl_int status = fenced(
            clEnqueueReadBuffer(native(), log(), CL_FALSE, 0, bytes, record.data(), 0, nullptr, nullptr));
        if (status != CL_SUCCESS) return status;
        status = fenced(
            clEnqueueWriteBuffer(native(), log(), CL_FALSE, 0, bytes, zeros_.data(), 0, nullptr, nullptr));
        return status == CL_SUCCESS ? request_status() : status;
    }

    const std::shared_ptr<driver_queue> queue_;
    const bool out_of_order_;
    const handle<cl_mem> log_;
    const std::size_t log_words_;
    const std::uint64_t id_ = unique_number();
    std::shared_ptr<void> status_;
    std::atomic<std::uint64_t> serials_{0};

    std::vector<checked_launch> launches_;  ///< Those after the first `confirmed_`, in the queue's order.

    std::uint64_t requested_ = 0;  ///< How many launches have a read of the log enqueued behind them.
    std::uint64_t confirmed_ = 0;  ///< How many launches need no further look.
    std::vector<std::uint32_t> zeros_;
    std::mutex throwing_;
};

/// The reads of fault logs that a queue's waits must look at: of its own log, and of the logs of other queues
/// whose results it uses. Every member function needs the context's lock.
class expected_reads {
public:
    /// Null until the queue's first checked launch. It needs no lock.
    fault_watch* own() const { return own_address_.load(std::memory_order_acquire); }

    /// Makes `made` the queue's own log, unless another thread has set one first. Returns the one that is
    /// kept.
    fault_watch& keep_own(const std::shared_ptr<fault_watch>& made) {
        if (!own_) own_ = made;
        own_address_ = own_.get();
        return *own_;
    }

    /// Call before a wait or a marker. `serial` is that of the queue's latest command.
    cl_int request(std::uint64_t serial) {
        if (!own_ || !own_->has_unrequested()) return CL_SUCCESS;
        const cl_int status = own_->request_status();
        if (status == CL_SUCCESS) reads_.push_back({own_, own_->launched(), serial});
        return status;
    }

    /// Also expects the reads of another queue, because this queue's command `serial` follows that queue's
    /// commands up to `followed`.
    void inherit(const expected_reads& other, std::uint64_t serial, std::uint64_t followed = UINT64_MAX) {
        if (&other == this) return;
        std::erase_if(reads_, [](const read& known) { return known.watch->is_confirmed(known.launches); });
        for (const read& theirs : other.reads_) {
            if (theirs.serial > followed) continue;
            const auto covers = [&](const read& known) {
                return known.watch == theirs.watch && known.launches >= theirs.launches;
            };
            if (!theirs.watch->is_confirmed(theirs.launches) && std::ranges::none_of(reads_, covers))
                reads_.push_back({theirs.watch, theirs.launches, serial});
        }
    }

    /// Call after a wait for the commands up to `serial`. Returns a log that has a fault, if there is one.
    std::shared_ptr<fault_watch> look(std::uint64_t serial) {
        for (const read& expected : reads_)
            if (expected.watch->has_seen_fault()) return expected.watch;
        for (const read& expected : reads_)
            if (expected.serial <= serial) expected.watch->confirm(expected.launches);
        std::erase_if(reads_, [](const read& known) { return known.watch->is_confirmed(known.launches); });
        return nullptr;
    }

private:
    struct read {
        std::shared_ptr<fault_watch> watch;
        std::uint64_t launches;  ///< How many checked launches were enqueued before the read.
        std::uint64_t serial;    ///< A wait for this command of the queue covers the read too.
    };
    std::atomic<fault_watch*> own_address_{nullptr};
    std::shared_ptr<fault_watch> own_;
    std::vector<read> reads_;
};

}  // namespace clsafe::detail
