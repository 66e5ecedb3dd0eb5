// Small transfers of ordinary host memory, through one pinned block. A write then need not wait for the
// device, and a read is spared the driver's own slower staging.
#pragma once

#include "staging.hpp"

namespace clsafe::detail {

class relay {
public:
    /// Above this, a write through the driver overlaps its copy with the bus, and is as fast.
    static constexpr std::size_t most_written = 64 << 10;

    /// False if the transfer is better left to the driver. Otherwise host memory is free again on return.
    bool transfer(const queue_ptr& queue, const staged_transfer& request, const command& description) {
        if (request.bytes > (request.to_device ? most_written : block_bytes) || queue->out_of_order)
            return false;
        const std::unique_lock lock{mutex_, std::try_to_lock};
        char* const block =
            lock ? pinned_.get(*queue, block_bytes / transfers_before_pinning, description.where) : nullptr;
        if (block == nullptr) return false;
        if (request.to_device) return write(queue, request, description, block);
        queue->drain(description.what, description.where, [&](cl_event* event) {
            const cl_int status = request.enqueue(0, request.bytes, block, CL_FALSE, event);
            return status != CL_SUCCESS ? status : clFinish(queue->native());
        });
        std::memcpy(request.host, block, request.bytes);
        return true;
    }

private:
    static constexpr std::size_t block_bytes = std::size_t{2} << 20;
    static constexpr std::size_t transfers_before_pinning = 64;
    static constexpr std::size_t write_alignment = 512;
    static constexpr std::size_t least_uncached_bytes = 32 << 10;

    /// Writes fill the block from its start, and are waited for only when it is full. So the block serves
    /// only one queue, for as long as that queue lives.
    bool write(const queue_ptr& queue, const staged_transfer& request, const command& description,
               char* block) {
        if (queue_ != queue->own) {
            if (!writer_.expired()) return false;
            if (queue_) queue->check(queue_->finish(), description.what, description.where);
            writer_ = queue;
            queue_ = queue->own;
        }
        if (used_ + request.bytes > block_bytes) {
            queue->finish(description.what, description.where);
            used_ = 0;
        }
        char* const place = block + used_;
        used_ += divide_up(request.bytes, write_alignment) * write_alignment;
        // A few pages reach the device sooner from the processor's caches.
        if (request.bytes < least_uncached_bytes)
            std::memcpy(place, request.host, request.bytes);
        else
            copy_for_bus(place, request.host, request.bytes);
        queue->check(request.enqueue(0, request.bytes, place, CL_FALSE, nullptr), description.what,
                     description.where);
        return true;
    }

    std::mutex mutex_;
    deferred_pinned_block pinned_{block_bytes};
    std::weak_ptr<queue_state> writer_;
    std::shared_ptr<driver_queue> queue_;
    std::size_t used_ = 0;
};

/// One of each for each direction, so that an upload and a download overlap.
struct staging final : context_part {
    staging_ring up;
    staging_ring down;
    relay small_up;
    relay small_down;
};

}  // namespace clsafe::detail
