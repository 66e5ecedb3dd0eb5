// Large transfers of ordinary host memory, through pinned blocks that several threads fill or empty.
// A driver does the same on one thread, and so reaches a fraction of the bus's rate.
#pragma once

#include <cstring>
#include <utility>

#include "memory.hpp"
#include "thread_team.hpp"

namespace clsafe::detail {

inline std::size_t tuning(const char* name, std::size_t fallback) {
    const char* v = std::getenv(name);
    return v ? std::strtoul(v, nullptr, 10) : fallback;
}

class staging_ring {
public:
    static constexpr std::size_t ring_bytes = std::size_t{32} << 20;

    /// False if the transfer is better left to the driver. Otherwise host memory is free again on return.
    bool transfer(queue_state& q, cl_mem memory, std::size_t offset, char* host, std::size_t bytes,
                  bool to_device, const command& c) {
        if (bytes < tuning("T_MIN", std::size_t{2} << 20) || q.out_of_order || most_threads() < 2)
            return false;
        const std::lock_guard lock{mutex_};
        if (!ready(q, bytes, c.where)) return false;
        // Threads that wait on a driver may spin, so they start only when there is data.
        if (!to_device) q.finish(c.what, c.where);
        const std::size_t threads =
            std::clamp<std::size_t>(bytes / tuning("T_PER", 1 << 20), 2, most_threads());
        const std::size_t chunk =
            std::clamp<std::size_t>(bytes / threads / tuning("T_DIV", 2) / 4096 * 4096, 256 << 10,
                                    std::min(slot_bytes(), tuning("T_CHUNK", 1 << 30)));
        job j{q, memory, offset, host, bytes, chunk, to_device};
        const double start = now();
        team_.run(threads, [&](std::size_t worker) { work(j, worker); });
        if (j.status != CL_SUCCESS) q.fail(j.status, c.what, c.where, start);
        return true;
    }

    /// Takes the page faults of fresh memory on several threads.
    void touch(char* host, std::size_t bytes) {
        const std::lock_guard lock{mutex_};
        const std::size_t threads = std::clamp<std::size_t>(bytes >> 21, 1, most_threads());
        team_.run(threads, [&](std::size_t worker) {
            for (std::size_t at = bytes / threads * worker; at < bytes / threads * (worker + 1); at += 4096)
                static_cast<volatile char*>(host)[at] = 0;
        });
    }

private:
    struct slot {
        handle<cl_event> busy;  ///< The last command that reads or fills it.
        char* deliver_to = nullptr;
        std::size_t bytes = 0;
    };
    struct job {
        queue_state& q;
        cl_mem memory;
        std::size_t offset;
        char* host;
        std::size_t bytes, chunk;
        bool to_device;
        std::atomic<std::size_t> next{0};
        std::atomic<cl_int> status{CL_SUCCESS};
    };

    static std::size_t most_threads() {
        static const std::size_t cores = std::thread::hardware_concurrency();
        return std::min<std::size_t>(cores, tuning("T_THREADS", 8));
    }
    static std::size_t slot_bytes() {
        return ring_bytes / 2 / std::max<std::size_t>(most_threads(), 8) / 4096 * 4096;
    }

    // Pinning takes about as long as moving as many bytes, so a program that moves little never pays for it.
    bool ready(queue_state& q, std::size_t bytes, call_site where) {
        if (pinned_ || unavailable_ || (seen_ += bytes) < ring_bytes) return pinned_.has_value();
        try {
            pinned_.emplace(q, ring_bytes, where);
        } catch (const limit_error&) {
            unavailable_ = true;
        }
        return !unavailable_;
    }

    // Each worker has two slots: it copies in one while the bus works on the other.
    void work(job& j, std::size_t worker) {
        std::size_t turn = 0;
        for (std::size_t at; j.status == CL_SUCCESS && (at = j.next.fetch_add(j.chunk)) < j.bytes;
             turn ^= 1) {
            const std::size_t index = 2 * worker + turn, bytes = std::min(j.chunk, j.bytes - at);
            if (!settle(j, index)) break;
            char* const pinned = pinned_->data() + index * slot_bytes();
            cl_event event = nullptr;
            if (j.to_device) std::memcpy(pinned, j.host + at, bytes);
            cl_int status = j.to_device
                                ? clEnqueueWriteBuffer(j.q.native(), j.memory, CL_FALSE, j.offset + at, bytes,
                                                       pinned, 0, nullptr, &event)
                                : clEnqueueReadBuffer(j.q.native(), j.memory, CL_FALSE, j.offset + at, bytes,
                                                      pinned, 0, nullptr, &event);
            slots_[index] = {j.q.context->own(event), j.to_device ? nullptr : j.host + at, bytes};
            if (status == CL_SUCCESS) status = clFlush(j.q.native());
            if (status != CL_SUCCESS) j.status = status;
        }
        for (std::size_t i = 0; i < 2 && !j.to_device; ++i) settle(j, 2 * worker + (turn ^ i));
    }

    bool settle(job& j, std::size_t index) {
        const slot s = std::exchange(slots_[index], {});
        cl_event event = s.busy.get();
        if (event == nullptr) return true;
        const cl_int status = clWaitForEvents(1, &event);
        if (status != CL_SUCCESS) j.status = status;
        if (status == CL_SUCCESS && s.deliver_to != nullptr)
            std::memcpy(s.deliver_to, pinned_->data() + index * slot_bytes(), s.bytes);
        return status == CL_SUCCESS;
    }

    std::mutex mutex_;
    std::optional<pinned_block> pinned_;
    slot slots_[32];
    thread_team team_;
    std::uint64_t seen_ = 0;
    bool unavailable_ = false;
};

/// A ring for each direction, so that an upload and a download overlap.
struct staging final : context_part {
    staging_ring up, down;
};

}  // namespace clsafe::detail
