// Device memory: the ledger, the pool, and allocation that fails at once or not at all.
#pragma once

#include "queue_state.hpp"

namespace clsafe::detail {

struct mapped_region {
    std::size_t offset, bytes;  ///< In the allocation's `root`.
    bool writable;

    bool overlaps(std::size_t start, std::size_t size) const {
        return offset < start + size && start < offset + bytes;
    }
    bool operator==(const mapped_region&) const = default;
};

struct allocation {
    // What a warm launch reads comes first.
    std::atomic<std::uint64_t> version{unique_number()};  ///< Changes when the host changes the contents.
    std::atomic<std::uint32_t> mapped_count{0};
    std::atomic<bool> exposed{false};  ///< Other code has the handle: it may write at any time, or keep it.
    bool untouched = true;             ///< This and `mapped` are under the context's lock.
    std::atomic<bool> staged{false};   ///< A write has returned sooner than the driver's own would have.
    bool zeroed = false;  ///< Zeroing is put off until the first use, which often overwrites it all.
    std::shared_ptr<context_state> context;
    std::shared_ptr<allocation> whole;  ///< What an adopted sub-buffer is a part of, from byte `origin`.
    std::shared_ptr<void> storage;      ///< Host memory that the buffer lies over.
    block memory;
    std::size_t bytes = 0, origin = 0;
    call_site where;
    cl_mem_flags flags = 0;  ///< Of adopted memory.
    extent image_size{};     ///< Zeros for a buffer.
    cl_image_format format{};
    std::vector<mapped_region> mapped;

    allocation(std::shared_ptr<context_state> c, block b, std::size_t size, call_site site,
               std::shared_ptr<allocation> part_of = {})
        : context{std::move(c)}, whole{std::move(part_of)}, memory{std::move(b)}, bytes{size}, where{site} {
        if (whole) return;
        const std::lock_guard lock{context->mutex};
        context->live.insert(this);
        context->live_bytes += bytes;
        context->peak_bytes = std::max(context->peak_bytes, context->live_bytes);
    }

    allocation(const allocation&) = delete;
    allocation& operator=(const allocation&) = delete;

    ~allocation() {
        const bool poolable = !exposed && !storage && image_size[0] == 0;
        if (storage) let_go_of_storage();
        const std::lock_guard lock{context->mutex};
        const auto shared = context->exposed.find(native());
        if (shared != context->exposed.end() && shared->second.expired()) context->exposed.erase(shared);
        if (context->live.erase(this) != 0) context->live_bytes -= bytes;
        const std::uint64_t pool_limit =
            std::min(context->device.limits.global_memory / 4, std::uint64_t{4} << 30);
        if (!poolable || memory.capacity > pool_limit) return;
        context->pooled_bytes += memory.capacity;
        context->pool.push_back(std::move(memory));
        context->trim_pool(pool_limit, 64);
    }

    cl_mem native() const { return memory.native.get(); }

    /// Holds what a buffer and its sub-buffers share: the last queue, the mappings and the ledger's entry.
    allocation& root() { return whole ? *whole : *this; }
    const allocation& root() const { return whole ? *whole : *this; }

    bool is_mapped() const { return root().mapped_count.load(std::memory_order_relaxed) != 0; }

    bool allows_host(bool to_write) const {
        return (flags &
                (CL_MEM_HOST_NO_ACCESS | (to_write ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY))) == 0;
    }

private:
    /// Storage must outlive the commands on it, and the `cl_mem`, which other code may have retained.
    void let_go_of_storage() {
        if (context->health->lost || memory.last_queue->finish() != CL_SUCCESS)
            return keep_forever(std::move(storage));
        if (!exposed) return;
        auto* const held = new std::shared_ptr<void>{std::move(storage)};
        if (clSetMemObjectDestructorCallback(native(), drop, held) != CL_SUCCESS)
            keep_forever(std::move(*held)), drop(nullptr, held);
    }

    static void CL_CALLBACK drop(cl_mem, void* held) { delete static_cast<std::shared_ptr<void>*>(held); }
};

/// Notes that other code has the handle. Returns whether commands that it cannot know of may be pending.
inline bool expose(const std::shared_ptr<allocation>& a) {
    const std::lock_guard lock{a->context->mutex};
    a->exposed = true;
    a->context->exposed[a->native()] = a;
    return a->staged.exchange(false) || a->untouched;
}

inline memory_report report_memory(context_state& c) {
    const std::lock_guard lock{c.mutex};
    memory_report report{c.live_bytes, c.peak_bytes, c.pooled_bytes, c.device.limits.global_memory, {}};
    std::map<std::string, memory_report::site> by_site;
    for (const allocation* a : c.live) {
        memory_report::site& site = by_site[a->where.text()];
        ++site.count;
        site.bytes += a->bytes;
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

/// NVIDIA's fill counts bytes in 32 bits: a far offset strays and a huge size never ends. So a fill goes a
/// window at a time, and on a GPU a far window is a buffer of its own.
inline constexpr std::size_t fill_window = std::size_t{1} << 30;

/// Calls `enqueue(event)`, with an event only where a fill needs one to work.
template <class Enqueue>
cl_int with_fill_event(const queue_state& q, Enqueue enqueue) {
    cl_event event = nullptr;
    const cl_int status = enqueue(q.device().quirks.fill_needs_event ? &event : nullptr);
    if (event != nullptr) release(event);
    return status;
}

inline cl_int fill_in_window(const queue_state& q, cl_mem memory, const void* pattern, std::size_t width,
                             std::size_t offset, std::size_t bytes) {
    handle<cl_mem> window;
    if (offset >= fill_window && q.device().type == device_type::gpu) {
        // Adopted memory may be a sub-buffer itself.
        cl_mem whole = nullptr;
        cl_buffer_region region{0, offset % fill_window + bytes};
        cl_int status =
            clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, nullptr);
        if (status == CL_SUCCESS)
            status = clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof region.origin, &region.origin, nullptr);
        region.origin += offset - offset % fill_window;
        if (status == CL_SUCCESS)
            window = q.context->own(
                clCreateSubBuffer(whole ? whole : memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
        if (status != CL_SUCCESS) return status;
        memory = window.get(), offset %= fill_window;
    }
    return with_fill_event(q, [&](cl_event* event) {
        return clEnqueueFillBuffer(q.native(), memory, pattern, width, offset, bytes, 0, nullptr, event);
    });
}

/// Fills with a pattern whose size is a power of two, up to 128, that divides `offset` and `bytes`.
inline cl_int enqueue_fill(const queue_state& q, cl_mem memory, const void* value, std::size_t size,
                           std::size_t offset, std::size_t bytes) {
    // Drivers fill a pattern at a time: GPUs have a fast path for words, and CPUs gain up to the widest.
    unsigned char pattern[128];
    std::size_t width = q.device().type == device_type::gpu ? std::max<std::size_t>(size, 4) : sizeof pattern;
    while (offset % width != 0 && width > size) width /= 2;
    for (std::size_t i = 0; i < width; ++i) pattern[i] = static_cast<const unsigned char*>(value)[i % size];
    cl_int status = CL_SUCCESS;
    while (bytes > 0 && status == CL_SUCCESS) {
        if (bytes < width) width = size;
        const std::size_t part = std::min(bytes - bytes % width, fill_window - offset % fill_window);
        status = fill_in_window(q, memory, pattern, width, offset, part);
        offset += part, bytes -= part;
    }
    return status;
}

inline cl_int zero_pixels(const queue_state& q, cl_mem image, const extent& size) {
    const cl_uint zeros[4] = {};
    return with_fill_event(q, [&](cl_event* event) {
        return clEnqueueFillImage(q.native(), image, zeros, extent{}.data(), size.data(), 0, nullptr, event);
    });
}

CLSAFE_OUT_OF_LINE inline cl_int order_and_zero(queue_state& q, allocation& a, bool overwrites_all) {
    cl_int status = q.follow(a.root().memory);
    if (status != CL_SUCCESS || !a.untouched) return status;
    if (a.zeroed && !overwrites_all) {
        status = a.image_size[0] != 0 ? zero_pixels(q, a.native(), a.image_size)
                                      : enqueue_fill(q, a.native(), "", 1, 0, a.bytes);
        if (status == CL_SUCCESS && q.out_of_order)
            status = clEnqueueBarrierWithWaitList(q.native(), 0, nullptr, nullptr);
    }
    a.untouched = status != CL_SUCCESS;
    return status;
}

/// Readies memory for a command on `q`. The caller holds the context's lock.
inline cl_int use(queue_state& q, allocation& a, bool overwrites_all = false) {
    return !a.untouched && a.root().memory.last_queue == q.own ? CL_SUCCESS
                                                               : order_and_zero(q, a, overwrites_all);
}

class allocator {
public:
    allocator(queue_state& q, const char* what, std::uint64_t count, std::size_t element, call_site where)
        : q_{q},
          c_{*q.context},
          what_{what},
          count_{count},
          element_{element},
          bytes_{saturating_product(count, element)},
          where_{where} {
        c_.health->require_alive(what, where);
        if (bytes_ > limit(q))
            refuse(join({"one allocation on this device is at most ", bytes_text(limit(q))}));
    }

    static std::uint64_t limit(const queue_state& q) {
        return std::min<std::uint64_t>(
            q.options.max_allocation != 0 ? q.options.max_allocation : q.device().limits.allocation,
            SIZE_MAX - 1);
    }
    std::size_t bytes() const { return static_cast<std::size_t>(bytes_); }

    std::shared_ptr<allocation> buffer() {
        // OpenCL 1.2 has no empty buffers, and a failed check may read a whole element at the start.
        const auto capacity =
            static_cast<std::size_t>(bytes_ == 0 ? std::max<std::uint64_t>(element_, 256) : bytes_);
        block b = from_pool(capacity);
        if (!b.native) {
            b = create(
                capacity,
                [&](cl_int& status) {
                    return clCreateBuffer(c_.native.get(), CL_MEM_READ_WRITE, capacity, nullptr, &status);
                },
                [&](cl_mem memory) { return enqueue_fill(q_, memory, "", 1, 0, 1); });
        }
        return std::make_shared<allocation>(q_.context, std::move(b), bytes(), where_);
    }

    /// `make` creates the object, and `touch` enqueues a command on it: only then do some drivers find room.
    template <class Make, class Touch>
    block create(std::size_t capacity, Make make, Touch touch) {
        reserve();
        for (bool last_try = false;; last_try = true) {
            cl_int status = CL_SUCCESS;
            block b{c_.own(make(status)), capacity, unique_number(), q_.own};
            if (status == CL_SUCCESS) q_.make_room(static_cast<double>(capacity) * 1e-10, where_);
            if (status == CL_SUCCESS)
                status = q_.try_submit({what_, where_}, [&] { return touch(b.native.get()); });
            if (status == CL_SUCCESS) return b;
            q_.confirm_alive(status, what_, where_, now());
            const std::string said = c_.health->take_driver_message();
            if (last_try) refuse(join({"the driver has no room for it, with ", status_text(status), said}));
            // Released memory is free only when the commands that use it have ended, on any queue.
            for (const std::shared_ptr<driver_queue>& l : c_.all_queues())
                if (l != q_.own) q_.check(l->finish(), what_, where_);
            const std::lock_guard lock{c_.mutex};
            c_.trim_pool(0);
        }
    }

    [[noreturn]] void refuse(const std::string& reason) const {
        throw limit_error{
            what_,
            where_,
            {"needs ", bytes_ == UINT64_MAX ? "more than 2^64 bytes" : bytes_text(bytes_), " for ", count_,
             " elements, but ", reason,
             ". Free what is not needed, or keep the data on the host and pass it as clsafe::chunked\n  ",
             report_memory(c_).text()}};
    }

private:
    block from_pool(std::size_t least) {
        const std::lock_guard lock{c_.mutex};
        auto best = c_.pool.end();
        for (auto b = c_.pool.begin(); b != c_.pool.end(); ++b)
            if (b->capacity >= least && b->capacity - least <= least / 8 &&
                (best == c_.pool.end() || b->capacity <= best->capacity))
                best = b;
        if (best == c_.pool.end()) return {};
        block taken = std::move(*best);
        c_.pool.erase(best);
        c_.pooled_bytes -= taken.capacity;
        return taken;
    }

    void reserve() {
        const std::uint64_t total = c_.device.limits.global_memory;
        std::unique_lock lock{c_.mutex};
        const std::uint64_t needed = saturating_sum(c_.live_bytes, bytes_);
        if (needed <= total) return c_.trim_pool(total - needed);
        lock.unlock();
        refuse(join({"the device's memory is ", bytes_text(total), " in all"}));
    }

    queue_state& q_;
    context_state& c_;
    const char* what_;
    std::uint64_t count_, element_, bytes_;
    call_site where_;
};

/// A new buffer whose contents are unspecified.
inline memory_span new_span(const queue_ptr& q, const char* what, std::uint64_t count, std::size_t element,
                            call_site where) {
    allocator source{*q, what, count, element, where};
    return {q, source.buffer(), 0, source.bytes()};
}

/// Page-locked host memory, which the bus reads and writes at its full rate.
class pinned_block {
public:
    pinned_block(queue_state& q, std::size_t bytes, call_site where) : health_{q.context->health} {
        cl_int status = find_queue(*q.context);
        if (status == CL_SUCCESS)
            memory_ = q.context->own(clCreateBuffer(
                q.context->native.get(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &status));
        if (status == CL_SUCCESS)
            data_ = clEnqueueMapBuffer(queue_->native.get(), memory_.get(), CL_TRUE,
                                       CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr, &status);
        if (status == CL_SUCCESS) return;
        q.confirm_alive(status, "pinned host memory", where, now());
        throw limit_error{
            "pinned host memory",
            where,
            {"of ", bytes_text(bytes), " was refused with ", status_text(status), "; use a std::vector"}};
    }

    pinned_block(const pinned_block&) = delete;
    pinned_block& operator=(const pinned_block&) = delete;
    ~pinned_block() {
        if (health_->lost || driver_has_left_thread()) return;
        clEnqueueUnmapMemObject(queue_->native.get(), memory_.get(), data_, 0, nullptr, nullptr);
        clFinish(queue_->native.get());
    }

    char* data() const { return static_cast<char*>(data_); }

private:
    /// Pinning and unpinning wait, so they have a queue on which no other work is queued.
    cl_int find_queue(context_state& c) {
        const std::lock_guard lock{c.mutex};
        cl_int status = CL_SUCCESS;
        if ((queue_ = c.pinning_queue.lock())) return status;
        queue_ = c.own_queue(create_queue(c.native.get(), c.device.id, false, status));
        if (status == CL_SUCCESS) c.pinning_queue = queue_;
        return status;
    }

    std::shared_ptr<device_health> health_;
    std::shared_ptr<driver_queue> queue_;
    handle<cl_mem> memory_;
    void* data_ = nullptr;
};

}  // namespace clsafe::detail
