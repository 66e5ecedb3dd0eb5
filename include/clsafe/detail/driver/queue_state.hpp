// A queue: enqueuing in order, waiting, bounding the backlog, and telling a lost device from a refused call.
#pragma once

#include <deque>

#include "context.hpp"
#include "trace.hpp"

namespace clsafe::detail {

/// `settings`, completed from the environment and the defaults.
struct queue_options {
    double slice = 0.05;
    bounds bounds_mode = bounds::when_new;
    std::optional<std::string> cache_dir;
    trace_file* trace = nullptr;
    bool profile = false;
    std::uint64_t max_allocation = 0;

    queue_options(const settings& wanted, call_site where)
        : cache_dir{wanted.cache_dir ? wanted.cache_dir : environment("CLSAFE_CACHE_DIR")},
          profile{wanted.profile},
          max_allocation{wanted.max_allocation} {
        const std::string ms = environment("CLSAFE_SLICE_MS").value_or("");
        slice = wanted.slice ? wanted.slice->count() : ms.empty() ? slice : decimal(ms) / 1000;
        if (!(slice > 0))
            throw error{
                "a queue",
                where,
                {"needs a positive slice time; CLSAFE_SLICE_MS takes milliseconds, such as 50 or 0.5"}};
        const std::string mode = wanted.bounds ? "" : lower_case(environment("CLSAFE_BOUNDS").value_or(""));
        if (!mode.empty() && !one_of(mode, "new always off"))
            throw error{
                "a queue", where, {"found CLSAFE_BOUNDS=", mode, ", but it takes new, always or off"}};
        bounds_mode = wanted.bounds.value_or(mode == "always" ? bounds::always
                                             : mode == "off"  ? bounds::off
                                                              : bounds::when_new);
        const std::string path = wanted.trace ? *wanted.trace : environment("CLSAFE_TRACE").value_or("");
        if (!path.empty()) trace = &trace_file::at(path, where);
    }

private:
    /// 0 if it is not a decimal number. `strtod` follows the locale, and libc++ lacks this `from_chars`.
    static double decimal(std::string_view text) {
        double value = 0, scale = 0;
        for (const char c : text) {
            if (c == '.' && scale == 0)
                scale = 1;
            else if (c >= '0' && c <= '9')
                value = 10 * value + (c - '0'), scale *= 10;
            else
                return 0;
        }
        return scale == 0 ? value : value / scale;
    }
};

using shared_event = std::shared_ptr<std::remove_pointer_t<cl_event>>;

struct device_interval {
    double delay = 0,
           length = -1;  ///< From being enqueued to starting, and from then on; negative if untold.
};

struct queue_state {
    std::shared_ptr<context_state> context;
    std::shared_ptr<lane> own;
    queue_options options;
    bool out_of_order = false, has_timer = true;

    /// With a null `adopted`, makes a queue.
    queue_state(std::shared_ptr<context_state> c, cl_command_queue adopted, queue_options o, call_site where)
        : context{std::move(c)}, own{std::make_shared<lane>()}, options{std::move(o)} {
        context->health->require_alive("a queue", where);
        cl_int status = CL_SUCCESS;
        if (adopted != nullptr) {
            const auto properties = query<cl_command_queue_properties>(where, clGetCommandQueueInfo, adopted,
                                                                       cl_uint{CL_QUEUE_PROPERTIES});
            out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
            has_timer = (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
            require(clRetainCommandQueue(adopted), "adopting a queue", where);
        }
        own->native =
            context->own(adopted ? adopted : create_queue(context->native.get(), device().id, status));
        require(status, "creating a queue", where);
        if (options.trace != nullptr) options.trace->name_track(track_, context->device.name);
        const std::lock_guard lock{context->mutex};
        std::erase_if(context->lanes, [](const std::weak_ptr<lane>& l) { return l.expired(); });
        context->lanes.push_back(own);
    }

    queue_state(const queue_state&) = delete;
    queue_state& operator=(const queue_state&) = delete;
    ~queue_state() {
        try {
            finish("closing a queue", {});
        } catch (const std::exception&) {  // Other queues of the context will report the loss.
        }
    }

    cl_command_queue native() const { return own->native.get(); }
    const device_info& device() const { return context->device; }
    bool observed() const { return options.profile || options.trace != nullptr; }

    /// Calls `enqueue()`, which returns a status, in order and under the context's lock.
    template <class Enqueue>
    [[nodiscard]] cl_int try_submit(const command& c, Enqueue enqueue) {
        context->health->require_alive(c.what, c.where);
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
            cl_int status = clEnqueueMarkerWithWaitList(b.last_lane->native.get(), 0, nullptr, &raw);
            const handle<cl_event> marker = context->own(raw);
            if (status == CL_SUCCESS) status = clFlush(b.last_lane->native.get());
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
        backlog_ = 0, backlog_commands_ = 0;
        const shared_event batch = std::move(previous_batch_);
        lock.unlock();
        const double start = now();
        if (const cl_int status = block_until_done(); status != CL_SUCCESS) fail(status, what, where, start);
        lock.lock();
        own->log.finished_up_to(serial);
        if (!watched_.empty()) collect(lock);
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
        if (status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && clFinish(native()) == CL_SUCCESS)
            return;
        loss_evidence evidence{status, {}, now() - start, options.slice, {}, device().limits.watchdog};
        {
            const std::lock_guard lock{context->mutex};
            for (const std::weak_ptr<lane>& weak : context->lanes)
                if (const auto l = weak.lock()) l->log.append_in_flight(evidence.in_flight);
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
        check(clEnqueueMarkerWithWaitList(native(), 0, nullptr, &raw), "a marker", where);
        shared_event event = context->own(raw);
        check(clFlush(native()), "a flush", where);
        return event;
    }

    /// Call before a command that nothing will wait for. Commands are flushed in batches of at most a
    /// slice's time, since a batch may share one watchdog period, and at most two batches are unfinished.
    void make_room(double seconds, call_site where) {
        if (backlog_commands_.load(std::memory_order_relaxed) >= batch_commands ||
            backlog_ + seconds > options.slice)
            end_batch(where);
        backlog_commands_.fetch_add(1, std::memory_order_relaxed);
        backlog_.fetch_add(seconds, std::memory_order_relaxed);
    }

    device_interval interval_of(cl_event event) const {
        cl_ulong times[3] = {};
        const cl_profiling_info keys[3] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
                                           CL_PROFILING_COMMAND_END};
        for (int i = options.trace != nullptr ? 0 : 1; i < 3 && has_timer; ++i)
            if (clGetEventProfilingInfo(event, keys[i], sizeof times[i], &times[i], nullptr) != CL_SUCCESS)
                return {};
        // Some drivers answer with placeholders.
        if (times[2] < times[1] + 100) return {};
        return {times[0] != 0 && times[0] < times[1] ? 1e-9 * static_cast<double>(times[1] - times[0]) : 0,
                1e-9 * static_cast<double>(times[2] - times[1])};
    }

    static bool has_ended(cl_event event) {
        cl_int state = CL_COMPLETE;
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
        return state <= CL_COMPLETE;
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

    /// Adds a launch, or a later slice of one, to the profile and the trace. The caller holds the lock.
    void account(const command& c, double start, double length, bool first_slice, std::string_view detail) {
        if (options.trace != nullptr)
            options.trace->span(track_, c.is_kernel ? "kernel" : "transfer", c.what, start, length, c.where,
                                detail);
        if (!c.is_kernel) return;
        auto found = std::find_if(profile.begin(), profile.end(),
                                  [&](const kernel_profile& p) { return p.kernel == c.what; });
        kernel_profile& p = found != profile.end() ? *found : profile.emplace_back(kernel_profile{c.what});
        p.launches += first_slice ? 1 : 0;
        ++p.slices;
        p.device_time += seconds{length};
        p.longest_slice = std::max(p.longest_slice, seconds{length});
    }

    std::vector<kernel_profile> profile;

private:
    static constexpr std::size_t batch_commands = 4096;

    cl_int fence() const {
        return out_of_order ? clEnqueueBarrierWithWaitList(native(), 0, nullptr, nullptr) : CL_SUCCESS;
    }

    void end_batch(call_site where) {
        std::unique_lock lock{context->mutex};
        std::uint64_t serial = own->log.serial();
        backlog_ = 0, backlog_commands_ = 0;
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

    std::atomic<double> backlog_{0};
    std::atomic<std::size_t> backlog_commands_{0};
    shared_event previous_batch_;
    std::uint64_t previous_serial_ = 0, track_ = unique_number();
    std::deque<watched_command> watched_;
    std::size_t held_bytes_ = 0;
};

struct event_state {
    queue_ptr queue;
    shared_event native;
};

struct sampler_state {
    queue_ptr queue;
    handle<cl_sampler> native;
    std::uint64_t id = unique_number();
};

/// Adds the time until its end to the host's track of the trace.
class traced {
public:
    traced(const queue_state& q, const char* category, std::string_view name, call_site where,
           std::uint64_t bytes = 0)
        : file_{q.options.trace},
          category_{category},
          name_{name},
          where_{where},
          bytes_{bytes},
          start_{file_ ? now() : 0} {}
    traced(const traced&) = delete;
    traced& operator=(const traced&) = delete;
    ~traced() {
        if (file_ != nullptr)
            file_->span(0, category_, name_, start_, now() - start_, where_,
                        bytes_ != 0 ? bytes_text(bytes_) : "");
    }

private:
    trace_file* file_;
    const char* category_;
    std::string_view name_;
    call_site where_;
    std::uint64_t bytes_;
    double start_;
};

}  // namespace clsafe::detail
