// Allocates device memory, so that it fails at once or not at all.
//
// Some drivers look for room only at a buffer's first command, and would fail in an unrelated later call. So
// each new object gets a tiny command at once. If there is no room, the pool is emptied and it is tried once
// more.
#pragma once

#include "allocation.hpp"
#include "fills.hpp"

namespace clsafe::detail {

class allocator {
public:
    allocator(queue_state& queue, const char* what, std::uint64_t count, std::size_t element, call_site where)
        : queue_{queue},
          context_{*queue.context},
          what_{what},
          count_{count},
          element_{element},
          bytes_{saturating_product(count, element)},
          where_{where} {
        context_.health->require_alive(what, where);
        if (bytes_ > limit(queue))
            refuse(join({"one allocation on this device is at most ", bytes_text(limit(queue))}));
    }

    static std::uint64_t limit(const queue_state& queue) {
        const std::uint64_t chosen = queue.options.max_allocation;
        return std::min<std::uint64_t>(chosen != 0 ? chosen : queue.device().limits.allocation, SIZE_MAX - 1);
    }
    std::size_t bytes() const { return static_cast<std::size_t>(bytes_); }

    std::shared_ptr<allocation> buffer() {
        // OpenCL 1.2 has no empty buffers, and a failed check may read a whole element at the start.
        const auto capacity = static_cast<std::size_t>(
            bytes_ == 0 ? std::max<std::uint64_t>(element_, empty_buffer_bytes) : bytes_);
        block taken = from_pool(capacity);
        if (!taken.native) {
            const auto make = [&](cl_int& status) {
                return clCreateBuffer(context_.native.get(), CL_MEM_READ_WRITE, capacity, nullptr, &status);
            };
            const auto touch = [&](cl_mem memory) { return enqueue_zeros(queue_, memory, 1); };
            taken = create(capacity, make, touch);
        }
        return std::make_shared<allocation>(queue_.context, std::move(taken), bytes(), where_);
    }

    /// `make` creates the object, and `touch` enqueues a command on it: only then do some drivers find room.
    template <class Make, class Touch>
    block create(std::size_t capacity, Make make, Touch touch) {
        reserve();
        for (bool last_try = false;; last_try = true) {
            cl_int status = CL_SUCCESS;
            block created{context_.own(make(status)), capacity, unique_number(), queue_.own};
            if (status == CL_SUCCESS) {
                queue_.make_room(static_cast<double>(capacity) * touch_seconds_per_byte, where_);
                status = queue_.try_submit({what_, where_}, [&] { return touch(created.native.get()); });
            }
            if (status == CL_SUCCESS) return created;
            queue_.confirm_alive(status, what_, where_, now());
            const std::string said = context_.health->take_driver_message();
            if (last_try) refuse(join({"the driver has no room for it, with ", status_text(status), said}));
            // Released memory is free only when the commands that use it have ended, on any queue.
            for (const std::shared_ptr<driver_queue>& other : context_.all_queues())
                if (other != queue_.own) queue_.check(other->finish(), what_, where_);
            const std::lock_guard lock{context_.mutex};
            context_.trim_pool(0);
        }
    }

    [[noreturn]] void refuse(const std::string& reason) const {
        throw limit_error{
            what_,
            where_,
            {"needs ", bytes_ == UINT64_MAX ? "more than 2^64 bytes" : bytes_text(bytes_), " for ", count_,
             " elements, but ", reason,
             ". Free what is not needed, or keep the data on the host and pass it as clsafe::chunked\n  ",
             report_memory(context_).text()}};
    }

private:
    static constexpr std::uint64_t empty_buffer_bytes = 256;
    /// A guess at the time that a driver needs to find room.
    static constexpr double touch_seconds_per_byte = 1e-10;

    /// The smallest pooled block that wastes at most an eighth, or an empty one.
    block from_pool(std::size_t least) {
        const std::lock_guard lock{context_.mutex};
        auto best = context_.pool.end();
        for (auto candidate = context_.pool.begin(); candidate != context_.pool.end(); ++candidate) {
            const bool fits = candidate->capacity >= least && candidate->capacity - least <= least / 8;
            if (fits && (best == context_.pool.end() || candidate->capacity <= best->capacity))
                best = candidate;
        }
        if (best == context_.pool.end()) return {};
        block taken = std::move(*best);
        context_.pool.erase(best);
        context_.pooled_bytes -= taken.capacity;
        return taken;
    }

    /// Throws if the request does not fit beside the live memory. Otherwise it releases pooled blocks until
    /// the request fits beside those too.
    void reserve() {
        const std::uint64_t total = context_.device.limits.global_memory;
        std::unique_lock lock{context_.mutex};
        const std::uint64_t needed = saturating_sum(context_.live_bytes, bytes_);
        if (needed <= total) return context_.trim_pool(total - needed);
        lock.unlock();
        refuse(join({"the device's memory is ", bytes_text(total), " in all"}));
    }

    queue_state& queue_;
    context_state& context_;
    const char* what_;
    std::uint64_t count_;
    std::uint64_t element_;
    std::uint64_t bytes_;
    call_site where_;
};

/// A new buffer whose contents are unspecified.
inline memory_span new_span(const queue_ptr& queue, const char* what, std::uint64_t count,
                            std::size_t element, call_site where) {
    allocator source{*queue, what, count, element, where};
    return {queue, source.buffer(), 0, source.bytes()};
}

}  // namespace clsafe::detail
