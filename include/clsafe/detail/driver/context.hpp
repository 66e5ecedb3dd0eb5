// A device and its context, with what all queues on them share: the list of live memory, the pool of
// released buffers, the samplers, and the parts that other files add, such as built programs.
#pragma once

#include <map>
#include <set>

#include "devices.hpp"
#include "driver_queue.hpp"

namespace clsafe::detail {

/// A `cl_mem`, in use or in the pool.
struct block {
    handle<cl_mem> native;
    std::size_t capacity = 0;
    std::uint64_t id = unique_number();  ///< Handles are reused by drivers; this is not.
    std::shared_ptr<driver_queue> last_queue;
};

/// A part of a context that a higher layer adds when it is first needed. It is destroyed before the
/// `cl_context` is released.
struct context_part {
    virtual ~context_part() = default;
};

struct context_state {
    std::shared_ptr<device_health> health = std::make_shared<device_health>();
    device_info device;
    handle<cl_context> native;

    /// Held while commands are enqueued and while the members below change; never while waiting.
    std::mutex mutex;
    std::vector<std::weak_ptr<driver_queue>> queues;
    std::weak_ptr<driver_queue> pinning_queue;
    std::set<const allocation*> live;
    /// The memory whose handle other code has, so that adopting a handle again finds its state.
    std::map<cl_mem, std::weak_ptr<allocation>> exposed;
    std::uint64_t live_bytes = 0;
    std::uint64_t peak_bytes = 0;
    std::uint64_t pooled_bytes = 0;
    std::vector<block> pool;  ///< Oldest first.
    std::vector<std::pair<const char*, std::size_t>> pinned;
    std::set<std::string> kernel_names;
    /// One sampler for each combination of settings, of which there are few. They are kept as long as the
    /// context, because PoCL 7 frees a released sampler that a queued launch still needs.
    std::map<std::array<cl_uint, 3>, handle<cl_sampler>> samplers;
    std::unique_ptr<context_part> programs;
    std::unique_ptr<context_part> staging;

    template <class Object>
    handle<Object*> own(Object* object) const {
        return handle<Object*>{object, releaser{&health->lost}};
    }

    template <class Part>
    Part& part(std::unique_ptr<context_part>& slot) {
        const std::lock_guard lock{mutex};
        if (!slot) slot = std::make_unique<Part>();
        return static_cast<Part&>(*slot);
    }

    /// Takes over one reference to `queue`.
    std::shared_ptr<driver_queue> own_queue(cl_command_queue queue) const {
        auto owned = std::make_shared<driver_queue>();
        owned->health = health;
        owned->native = own(queue);
        owned->finish_returns_early = device.quirks.finish_returns_early;
        return owned;
    }

    std::vector<std::shared_ptr<driver_queue>> all_queues() {
        std::vector<std::shared_ptr<driver_queue>> alive;
        const std::lock_guard lock{mutex};
        for (const std::weak_ptr<driver_queue>& weak : queues)
            if (std::shared_ptr<driver_queue> queue = weak.lock()) alive.push_back(std::move(queue));
        return alive;
    }

    /// A copy of a kernel's name that lives as long as the context.
    const char* lasting_name(std::string_view name) {
        const std::lock_guard lock{mutex};
        return kernel_names.emplace(name).first->c_str();
    }

    /// Releases the oldest pooled blocks until the rest are within the bounds. The caller holds `mutex`.
    void trim_pool(std::uint64_t bytes, std::size_t blocks = SIZE_MAX) {
        std::size_t dropped = 0;
        while (dropped < pool.size() && (pooled_bytes > bytes || pool.size() - dropped > blocks)) {
            pooled_bytes -= pool[dropped].capacity;
            ++dropped;
        }
        pool.erase(pool.begin(), pool.begin() + static_cast<std::ptrdiff_t>(dropped));
    }
};

}  // namespace clsafe::detail
