// The device memory behind a buffer or an image, and its entry in the context's list of live memory.
//
// Buffers and views share one `allocation`. When the last of them goes, its `cl_mem` joins the context's
// pool, unless other code may still hold the handle.
#pragma once

#include "queue_state.hpp"

namespace clsafe::detail {

struct mapped_region {
    std::size_t offset;  ///< From the start of the allocation's `root`.
    std::size_t bytes;
    bool writable;

    bool overlaps(std::size_t start, std::size_t size) const {
        return offset < start + size && start < offset + bytes;
    }
    bool operator==(const mapped_region&) const = default;
};

struct allocation {
    // The members that a warm launch reads come first, so that they are close together in memory.
    std::atomic<std::uint64_t> version{unique_number()};  ///< Changes when the host changes the contents.
    std::atomic<std::uint32_t> mapped_count{0};
    std::atomic<bool> exposed{false};  ///< Other code has the handle: it may write at any time, or keep it.
    /// No command has used it yet. This and `mapped` are under the context's lock.
    bool untouched = true;
    std::atomic<bool> staged{false};  ///< A write has returned sooner than the driver's own would have.
    bool zeroed = false;  ///< Zeroing is put off until the first use, which often overwrites it all.
    std::shared_ptr<context_state> context;
    std::shared_ptr<allocation> whole;  ///< What an adopted sub-buffer is a part of, from byte `origin`.
    std::shared_ptr<void> storage;      ///< Host memory that the buffer lies over.
    block memory;
    std::size_t bytes = 0;
    std::size_t origin = 0;
    call_site where;
    cl_mem_flags flags = 0;  ///< Set only for adopted memory and for images.
    extent image_size{};     ///< Zeros for a buffer.
    cl_image_format format{};
    std::vector<mapped_region> mapped;

    // For inspect/unwritten_map.hpp.
    /// The `version` that a `no_init` buffer was made with.
    std::atomic<std::uint64_t> unwritten_version{0};
    std::atomic<std::uint32_t> inspected_writes{0};
    std::shared_ptr<allocation> written_map;  ///< Under the context's lock.

    allocation(std::shared_ptr<context_state> owner, block created, std::size_t size, call_site site,
               std::shared_ptr<allocation> part_of = {})
        : context{std::move(owner)},
          whole{std::move(part_of)},
          memory{std::move(created)},
          bytes{size},
          where{site} {
        if (whole) return;
        const std::lock_guard lock{context->mutex};
        context->live.insert(this);
        context->live_bytes += bytes;
        context->peak_bytes = std::max(context->peak_bytes, context->live_bytes);
    }

    allocation(const allocation&) = delete;
    allocation& operator=(const allocation&) = delete;

    ~allocation() {
        const bool poolable = !exposed && !storage && !is_image();
        if (storage) let_go_of_storage();
        const std::lock_guard lock{context->mutex};
        const auto shared = context->exposed.find(native());
        if (shared != context->exposed.end() && shared->second.expired()) context->exposed.erase(shared);
        if (context->live.erase(this) != 0) context->live_bytes -= bytes;
        const std::uint64_t pool_limit =
            std::min(context->device.limits.global_memory / 4, most_pooled_bytes);
        if (!poolable || memory.capacity > pool_limit) return;
        context->pooled_bytes += memory.capacity;
        context->pool.push_back(std::move(memory));
        context->trim_pool(pool_limit, most_pooled_blocks);
    }

    cl_mem native() const { return memory.native.get(); }
    bool is_image() const { return image_size[0] != 0; }

    /// Holds what a buffer and its sub-buffers share: the last queue, the mappings and the entry in the
    /// context's list of live memory.
    allocation& root() { return whole ? *whole : *this; }
    const allocation& root() const { return whole ? *whole : *this; }

    bool is_mapped() const { return root().mapped_count.load(std::memory_order_relaxed) != 0; }

    bool allows_host(bool to_write) const {
        const cl_mem_flags opposite_only = to_write ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY;
        return (flags & (CL_MEM_HOST_NO_ACCESS | opposite_only)) == 0;
    }

private:
    static constexpr std::uint64_t most_pooled_bytes = std::uint64_t{4} << 30;
    static constexpr std::size_t most_pooled_blocks = 64;

    /// Storage must outlive the commands on it, and the `cl_mem`, which other code may have retained.
    void let_go_of_storage() {
        if (context->health->lost || memory.last_queue->finish() != CL_SUCCESS)
            return keep_forever(std::move(storage));
        if (!exposed) return;
        auto* const held = new std::shared_ptr<void>{std::move(storage)};
        if (clSetMemObjectDestructorCallback(native(), drop, held) == CL_SUCCESS) return;
        keep_forever(std::move(*held));
        delete held;
    }

    static void CL_CALLBACK drop(cl_mem, void* held) { delete static_cast<std::shared_ptr<void>*>(held); }
};

/// Notes that other code has the handle. Returns whether commands that it cannot know of may be pending.
inline bool expose(const std::shared_ptr<allocation>& memory) {
    const std::lock_guard lock{memory->context->mutex};
    memory->exposed = true;
    memory->context->exposed[memory->native()] = memory;
    const bool was_staged = memory->staged.exchange(false);
    return was_staged || memory->untouched;
}

inline memory_report report_memory(context_state& context) {
    const std::lock_guard lock{context.mutex};
    memory_report report{context.live_bytes,
                         context.peak_bytes,
                         context.pooled_bytes,
                         context.device.limits.global_memory,
                         {}};
    std::map<std::string, memory_report::site> by_site;
    for (const allocation* memory : context.live) {
        memory_report::site& site = by_site[memory->where.text()];
        ++site.count;
        site.bytes += memory->bytes;
    }
    for (auto& [where, site] : by_site) {
        site.where = where;
        const auto smaller = [&, bytes = site.bytes](const memory_report::site& other) {
            return other.bytes < bytes;
        };
        report.sites.insert(std::find_if(report.sites.begin(), report.sites.end(), smaller), site);
    }
    return report;
}

}  // namespace clsafe::detail
