// Large transfers of ordinary host memory, through pinned blocks that several threads fill or empty.
// A driver does the same on one thread, and so reaches a fraction of the bus's rate.
//
// A transfer is cut into blocks, which take turns in a ring of slots of pinned memory. While the bus moves
// one slot, threads copy another between the slot and the user's memory, 64 KiB (a grain) at a time. The
// thread that copies a block's last grain enqueues that slot's next transfer.
#pragma once

#include <cstring>
#include <utility>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "allocator.hpp"
#include "pinned_block.hpp"
#include "thread_team.hpp"

namespace clsafe::detail {

/// Copies without going through the processor's caches where it can, because the bus reads from them far more
/// slowly than from memory.
inline void copy_for_bus(char* aligned, const char* from, std::size_t bytes) {
    std::size_t at = 0;
#ifdef __SSE2__
    for (; at + sizeof(__m128i) <= bytes; at += sizeof(__m128i))
        _mm_stream_si128(reinterpret_cast<__m128i*>(aligned + at),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
    _mm_sfence();
#endif
    std::memcpy(aligned + at, from + at, bytes - at);
}

struct staged_transfer {
    char* host;
    std::size_t bytes;
    std::size_t unit;  ///< It can be cut only at multiples of this: a byte, or a row or plane of a box.
    bool to_device;
    /// Enqueues the transfer of `size` bytes from byte `at`, to or from `memory`.
    std::function<cl_int(std::size_t at, std::size_t size, void* memory, cl_bool blocking, cl_event*)>
        enqueue;
};

/// A pinned block that is made only once it will repay its cost.
/// Pinning takes about as long as moving as many bytes, so a program that moves little never pays for it.
class deferred_pinned_block {
public:
    explicit deferred_pinned_block(std::size_t bytes) : bytes_{bytes} {}

    /// Null until the `worth` of all calls adds up to the block's size, or if the driver has no such memory.
    char* get(queue_state& queue, std::size_t worth, call_site where) {
        seen_ += worth;
        if (!pinned_ && !unavailable_ && seen_ >= bytes_) {
            try {
                pinned_.emplace(queue, bytes_, where);
            } catch (const limit_error&) {
                unavailable_ = true;
            }
        }
        return pinned_ ? pinned_->data() : nullptr;
    }

private:
    std::size_t bytes_;
    std::uint64_t seen_ = 0;
    std::optional<pinned_block> pinned_;
    bool unavailable_ = false;
};

class staging_ring {
public:
    static constexpr std::size_t least_bytes = 512 << 10;

    /// False if the transfer is better left to the driver. Otherwise host memory is free again on return.
    bool transfer(queue_state& queue, const staged_transfer& request, const command& description) {
        if (request.unit > slot_bytes || queue.out_of_order || most_threads() < 2) return false;
        const std::lock_guard lock{mutex_};
        memory_ = pinned_.get(queue, request.bytes, description.where);
        if (memory_ == nullptr) return false;
        if (!request.to_device) queue.finish(description.what, description.where);
        // Smaller blocks let copying overlap the transfer sooner, but each costs a call to the driver.
        const std::size_t wanted = std::clamp(request.bytes / 4, least_block_bytes, slot_bytes);
        job active{queue, request, std::max<std::size_t>(wanted / request.unit, 1) * request.unit};
        for (std::size_t block = 0; block < slot_count; ++block)
            slot_of(block).stage = request.to_device ? assigned_to(block) : 0;
        const double start = now();
        team_.run(std::min(request.bytes / (2 * grain_bytes), most_threads()), [&](std::size_t worker) {
            if (worker == 0 && !request.to_device) {
                for (std::size_t block = 0; block < slot_count; ++block) pass_on(active, block, block);
            }
            work(active);
        });
        first_slot_ += active.blocks;
        if (active.status != CL_SUCCESS)
            queue.fail(active.status, description.what, description.where, start);
        return true;
    }

    /// Takes the page faults of fresh memory on several threads.
    void touch(char* host, std::size_t bytes) {
        const std::lock_guard lock{mutex_};
        constexpr std::size_t bytes_per_thread = std::size_t{2} << 20;
        constexpr std::size_t page_bytes = 4096;
        const std::size_t threads = std::clamp<std::size_t>(bytes / bytes_per_thread, 1, most_threads());
        team_.run(threads, [&](std::size_t worker) {
            const std::size_t share = bytes / threads;
            for (std::size_t at = share * worker; at < share * (worker + 1); at += page_bytes)
                static_cast<volatile char*>(host)[at] = 0;
        });
    }

private:
    static constexpr std::size_t slot_count = 7;
    static constexpr std::size_t slot_bytes = std::size_t{4} << 20;
    static constexpr std::size_t grain_bytes = 64 << 10;
    static constexpr std::size_t least_block_bytes = std::size_t{1} << 20;

    /// The stage of a slot once `block` has only the slot's `busy` command left to wait for.
    static constexpr std::size_t assigned_to(std::size_t block) { return 2 * block + 1; }
    /// The stage of a slot once `block` may be copied.
    static constexpr std::size_t ready_for(std::size_t block) { return 2 * block + 2; }

    struct slot {
        handle<cl_event> busy;  ///< The last command that reads or fills it.
        /// A value of `assigned_to` or `ready_for`, or 0 before either.
        std::atomic<std::size_t> stage{0};
        std::atomic<std::size_t> grains_left{0};
    };
    struct job {
        queue_state& queue;
        const staged_transfer& transfer;
        std::size_t block_bytes;
        std::size_t blocks = static_cast<std::size_t>(divide_up(transfer.bytes, block_bytes));
        std::size_t grains = static_cast<std::size_t>(divide_up(block_bytes, grain_bytes));  ///< Of a block.
        std::atomic<std::size_t> next_grain{0};
        std::atomic<cl_int> status{CL_SUCCESS};

        std::size_t size_of(std::size_t block) const {
            return std::min(block_bytes, transfer.bytes - block * block_bytes);
        }
        bool succeeded(cl_int result) {
            if (result != CL_SUCCESS) status = result;
            return status == CL_SUCCESS;
        }
    };

    static std::size_t most_threads() {
        // The count is 0 where it is not known.
        static const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
        constexpr std::size_t thread_limit = 14;
        return std::min(cores - cores / 8, thread_limit);
    }

    slot& slot_of(std::size_t block) { return slots_[(first_slot_ + block) % slot_count]; }
    char* memory_of(std::size_t block) const {
        return memory_ + (first_slot_ + block) % slot_count * slot_bytes;
    }

    /// Puts block `moved` on the bus, and then leaves its slot to block `next`.
    void pass_on(job& active, std::size_t moved, std::size_t next) {
        if (moved >= active.blocks) return;
        cl_event event = nullptr;
        const cl_int enqueued = active.transfer.enqueue(moved * active.block_bytes, active.size_of(moved),
                                                        memory_of(moved), CL_FALSE, &event);
        if (active.succeeded(enqueued)) active.succeeded(clFlush(active.queue.native()));
        slot_of(moved).busy = active.queue.context->own(event);
        slot_of(moved).stage = assigned_to(next);
    }

    void work(job& active) {
        for (;;) {
            const std::size_t grain = active.next_grain++;
            if (grain >= active.blocks * active.grains) return;
            const std::size_t block = grain / active.grains;
            const std::size_t at = grain % active.grains * grain_bytes;
            slot& place = slot_of(block);
            // The thread with a block's first grain waits for the slot's command, and the others wait for it.
            const std::size_t awaited = at == 0 ? assigned_to(block) : ready_for(block);
            poll_until([&] { return place.stage == awaited || active.status != CL_SUCCESS; });
            if (active.status != CL_SUCCESS) return;
            if (at == 0) {
                cl_event event = place.busy.get();
                if (event != nullptr && !active.succeeded(active.queue.own->wait_for(event))) return;
                place.grains_left = active.grains;
                place.stage = ready_for(block);
            }
            if (at < active.size_of(block)) {
                char* const pinned = memory_of(block) + at;
                char* const host = active.transfer.host + block * active.block_bytes + at;
                const std::size_t bytes = std::min(grain_bytes, active.size_of(block) - at);
                if (active.transfer.to_device)
                    copy_for_bus(pinned, host, bytes);
                else
                    std::memcpy(host, pinned, bytes);
            }
            const std::size_t grains_left = --place.grains_left;
            if (grains_left == 0)
                pass_on(active, active.transfer.to_device ? block : block + slot_count, block + slot_count);
        }
    }

    std::mutex mutex_;
    deferred_pinned_block pinned_{slot_count * slot_bytes};
    char* memory_ = nullptr;
    slot slots_[slot_count];
    thread_team team_;
    std::size_t first_slot_ = 0;  ///< A transfer starts where the last ended, whose blocks may be on the bus.
};

}  // namespace clsafe::detail
