// One read, write, copy or fill of a span of memory: its checks, its order, and the route that its data
// takes.
//
// A transfer to a GPU with memory of its own goes through pinned blocks, if that is faster: the ring of
// staging.hpp when it is large, and the relay of relay.hpp when it is small. Any other is left to the driver.
#pragma once

#include "memory_access.hpp"
#include "relay.hpp"

namespace clsafe::detail {

inline bool is_pinned(context_state& context, const char* host) {
    const std::lock_guard lock{context.mutex};
    for (const auto& [start, bytes] : context.pinned)
        if (!std::less{}(host, start) && std::less{}(host, start + bytes)) return true;
    return false;
}

/// One command on a span of memory.
class memory_command {
public:
    memory_command(const memory_span& view, const char* what, bool writes, call_site where)
        : view_{view},
          queue_{*view.queue},
          command_{what, where},
          writes_{writes},
          trace_{queue_, "transfer", what, where, view.bytes} {
        require_unmapped(*view.memory, what, where, writes);
        if (writes) view.memory->version = unique_number();
    }

    /// Enqueues without waiting. With `all`, the command writes the whole span.
    template <class Enqueue>
    void submit(bool all, Enqueue enqueue) {
        allocation& memory = *view_.memory;
        const cl_int status = queue_.try_submit(command_, [&] {
            const bool overwrites = all && writes_ && view_.bytes == memory.bytes;
            skipped_zeroing_ = overwrites && memory.untouched;
            cl_int enqueued = use(queue_, memory, overwrites);
            if (enqueued == CL_SUCCESS) enqueued = enqueue();
            memory.untouched |= enqueued != CL_SUCCESS && skipped_zeroing_;
            return enqueued;
        });
        queue_.check(status, command_.what, command_.where);
    }

    /// Readies the memory without enqueuing anything else.
    void order(bool all) {
        submit(all, [] { return CL_SUCCESS; });
    }

    /// Runs a transfer that ends when the host memory is free, outside the context's lock. It can be cut at
    /// multiples of `unit`, and `enqueue(at, size, host, blocking, event)` enqueues such a part.
    template <class Enqueue>
    void transfer(bool all, void* host, std::size_t bytes, std::size_t unit, Enqueue enqueue) {
        const auto blocking = [&](cl_event* event) { return enqueue(0, bytes, host, CL_TRUE, event); };
        const auto staged = [&] {
            return try_staging({static_cast<char*>(host), bytes, unit, writes_, std::ref(enqueue)});
        };
        require_host_access(*view_.memory, writes_, command_.what, command_.where);
        order(all);
        if (!writes_) {
            if (!staged()) queue_.drain(command_.what, command_.where, blocking);
            return;
        }
        try {
            const double start = now();
            const cl_int status = staged() ? CL_SUCCESS : queue_.block_and_confirm(blocking);
            if (status != CL_SUCCESS) queue_.fail(status, command_.what, command_.where, start);
        } catch (...) {
            const std::lock_guard lock{queue_.context->mutex};
            view_.memory->untouched |= skipped_zeroing_;
            throw;
        }
        // The data may still be on its way, and another queue may have used the memory in the meantime.
        order(false);
    }

    /// For host memory with padding, which staging would copy too.
    void forbid_staging() { may_stage_ = false; }

    /// Bounds the backlog, by a guess at the command's time.
    void make_room() {
        constexpr double gpu_seconds_per_byte = 1e-11;
        constexpr double other_seconds_per_byte = 2e-10;
        const bool is_gpu = queue_.device().type == device_type::gpu;
        const double seconds_per_byte = is_gpu ? gpu_seconds_per_byte : other_seconds_per_byte;
        queue_.make_room(static_cast<double>(view_.bytes) * seconds_per_byte, command_.where);
    }
    const command& description() const { return command_; }

private:
    bool try_staging(const staged_transfer& request) const {
        if (!may_stage_ || queue_.device().type != device_type::gpu ||
            queue_.device().limits.shares_host_memory || is_pinned(*queue_.context, request.host))
            return false;
        auto& routes = queue_.context->part<staging>(queue_.context->staging);
        staging_ring& ring = writes_ ? routes.up : routes.down;
        relay& small_route = writes_ ? routes.small_up : routes.small_down;
        const bool by_ring =
            request.bytes >= staging_ring::least_bytes && ring.transfer(queue_, request, command_);
        const bool done = by_ring || small_route.transfer(view_.queue, request, command_);
        if (!done || !writes_) return done;
        // Other code may use the memory on a queue of its own, now or once it has the handle.
        view_.memory->staged = true;
        if (view_.memory->exposed && view_.memory->staged.exchange(false))
            queue_.finish(command_.what, command_.where);
        return true;
    }

    const memory_span& view_;
    queue_state& queue_;
    command command_;
    bool writes_;
    bool skipped_zeroing_ = false;
    bool may_stage_ = true;
    traced trace_;
};

}  // namespace clsafe::detail
