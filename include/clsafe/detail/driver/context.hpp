// A device and its context, shared by all queues on them.
#pragma once

#include <map>
#include <set>
#include <thread>

#include "devices.hpp"
#include "health.hpp"

namespace clsafe::detail {

/// A command queue. Memory remembers the lane that last used it, and keeps it alive to be ordered after it.
struct lane {
    handle<cl_command_queue> native;
    command_log log;
    /// In rusticl 22.3, clFinish and blocking calls do not wait for commands that were flushed earlier.
    bool returns_early = false;

    /// Enqueues a marker and flushes. The caller releases `marker` if it is set.
    cl_int mark(cl_event& marker) const {
        const cl_int status = clEnqueueMarkerWithWaitList(native.get(), 0, nullptr, &marker);
        return status == CL_SUCCESS ? clFlush(native.get()) : status;
    }

    /// Takes the status of a blocking call, and makes sure that it has waited.
    cl_int waited(cl_int status) const {
        if (status != CL_SUCCESS || !returns_early) return status;
        cl_event marker = nullptr;
        status = mark(marker);
        if (status == CL_SUCCESS) status = clWaitForEvents(1, &marker);
        if (marker != nullptr) release(marker);
        return status;
    }

    cl_int finish() const { return waited(clFinish(native.get())); }
};

/// A `cl_mem`, in use or in the pool.
struct block {
    handle<cl_mem> native;
    std::size_t capacity = 0;
    std::uint64_t id = unique_number();  ///< Handles are reused by drivers; this is not.
    std::shared_ptr<lane> last_lane;
};

/// Parts of a context that the layers above add when first needed. They go before the context does.
struct context_part {
    virtual ~context_part() = default;
};

struct context_state {
    std::shared_ptr<device_health> health = std::make_shared<device_health>();
    device_info device;
    handle<cl_context> native;

    /// Held while commands are enqueued and while the members below change; never while waiting.
    std::mutex mutex;
    std::vector<std::weak_ptr<lane>> lanes;
    std::weak_ptr<lane> pinning_lane;
    std::set<const allocation*> live;
    std::map<cl_mem, std::weak_ptr<allocation>>
        exposed;  ///< So that adopting a handle again finds its state.
    std::uint64_t live_bytes = 0, peak_bytes = 0, pooled_bytes = 0;
    std::vector<block> pool;  ///< Oldest first.
    std::vector<std::pair<const char*, std::size_t>> pinned;
    std::set<std::string, std::less<>> kernel_names;
    /// By their settings, of which there are few. PoCL 7 frees a sampler that a queued launch still needs.
    std::map<std::array<cl_uint, 3>, handle<cl_sampler>> samplers;
    std::unique_ptr<context_part> programs, staging;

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

    std::vector<std::shared_ptr<lane>> all_lanes() {
        std::vector<std::shared_ptr<lane>> alive;
        const std::lock_guard lock{mutex};
        for (const std::weak_ptr<lane>& weak : lanes)
            if (std::shared_ptr<lane> l = weak.lock()) alive.push_back(std::move(l));
        return alive;
    }

    const char* lasting_name(std::string_view name) {
        const std::lock_guard lock{mutex};
        return kernel_names.emplace(name).first->c_str();
    }

    /// Releases the oldest pooled blocks until the rest are within the bounds. The caller holds `mutex`.
    void trim_pool(std::uint64_t bytes, std::size_t blocks = SIZE_MAX) {
        std::size_t dropped = 0;
        while (dropped < pool.size() && (pooled_bytes > bytes || pool.size() - dropped > blocks))
            pooled_bytes -= pool[dropped++].capacity;
        pool.erase(pool.begin(), pool.begin() + static_cast<std::ptrdiff_t>(dropped));
    }
};

/// The contexts of this process, so that queues made apart still share buffers and builds.
class context_registry {
public:
    /// With a null `adopted`, the library's own context for the device.
    static std::shared_ptr<context_state> get(const device_info& device, cl_context adopted,
                                              call_site where) {
        if (!device.unusable.empty())
            throw device_error{"a queue", where, {"cannot be made on ", device.name, ": ", device.unusable}};
        context_registry& self = instance();
        if (device.type != device_type::gpu) settle_before_exit();
        const std::lock_guard lock{self.mutex_};
        std::erase_if(self.entries_, [](const entry& e) { return e.context.expired(); });
        for (const entry& e : self.entries_) {
            std::shared_ptr<context_state> c = e.context.lock();
            if (c && c->device.id == device.id &&
                (adopted ? c->native.get() == adopted : e.ours && !c->health->lost))
                return c;
        }
        auto c = std::make_shared<context_state>();
        c->device = device;
        if (device.reference && device.quirks.uses_released_sub_device) keep_forever(device.reference);
        if (adopted != nullptr) require(clRetainContext(adopted), "adopting a context", where);
        c->native = c->own(adopted ? adopted : self.create(*c, where));
        self.entries_.push_back({c, adopted == nullptr});
        return c;
    }

private:
    struct entry {
        std::weak_ptr<context_state> context;
        bool ours;
    };

    // Never destroyed: a driver may call back during exit.
    static context_registry& instance() {
        static auto* const registry = new context_registry;
        return *registry;
    }

    /// A CPU driver compiles and runs on threads of its own, and crashes if static objects, its own among
    /// them, are destroyed meanwhile. A thread's objects go before those, so one of them lets the work end.
    static void settle_before_exit() {
#ifndef _WIN32  // There the driver's threads may be gone by then.
        struct sentinel {
            ~sentinel() { instance().settle(); }
        };
        if (!instance().has_sentinel_.exchange(true)) {
            static thread_local const sentinel last;
        }
#endif
    }

    /// It gives up rather than hang: commands may wait for an event that is never set.
    void settle() {
        has_sentinel_ = false;
        std::unique_lock lock{mutex_};
        const std::vector<entry> entries = entries_;
        lock.unlock();
        const double deadline = now() + 10;
        bool oclgrind = false;
        for (const entry& e : entries) {
            const std::shared_ptr<context_state> c = e.context.lock();
            if (!c || c->device.type == device_type::gpu || c->health->lost) continue;
            oclgrind |= c->device.quirks.unusable_after_thread_exit;
            for (const std::shared_ptr<lane>& l : c->all_lanes()) {
                cl_event raw = nullptr;
                const cl_int status = l->mark(raw);
                const handle<cl_event> marker = c->own(raw);
                while (status == CL_SUCCESS && !has_ended(raw) && now() < deadline)
                    std::this_thread::sleep_for(std::chrono::milliseconds{1});
            }
        }
        // Each of Oclgrind's calls writes to an object of this thread, which goes before static objects do.
        driver_has_left_thread() = oclgrind;
    }

    cl_context create(const context_state& c, call_site where) {
        const cl_context_properties properties[] = {
            CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(c.device.platform), 0};
        {
            const std::lock_guard lock{listeners_mutex_};
            std::erase_if(listeners_, [](const std::weak_ptr<device_health>& h) { return h.expired(); });
            listeners_.push_back(c.health);
        }
        cl_int status = 0;
        cl_context context = clCreateContext(properties, 1, &c.device.id, notify, c.health.get(), &status);
        require(status, "creating a context", where);
        return context;
    }

    // The context may outlive its state, in the hands of other code, so `listener` is only compared.
    static void CL_CALLBACK notify(const char* text, const void*, std::size_t, void* listener) {
        context_registry& self = instance();
        const std::lock_guard lock{self.listeners_mutex_};
        for (const std::weak_ptr<device_health>& weak : self.listeners_)
            if (const auto health = weak.lock(); health.get() == listener && text != nullptr)
                health->note_driver_message(text);
    }

    std::mutex mutex_, listeners_mutex_;
    std::atomic<bool> has_sentinel_{false};
    std::vector<entry> entries_;
    std::vector<std::weak_ptr<device_health>> listeners_;
};

}  // namespace clsafe::detail
