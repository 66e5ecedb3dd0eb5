// The contexts of this process, and what happens to them when it forks or exits.
//
// Queues that are made separately get the same context for a device, so that they share buffers and builds.
// The registry does not keep a context alive.
#pragma once

#include <cstdio>
#include <thread>

#include "context.hpp"

namespace clsafe::detail {

class context_registry {
public:
    /// The state of the context `adopted`. If that is null, it is the library's own context for the device.
    static std::shared_ptr<context_state> get(const device_info& device, cl_context adopted,
                                              call_site where) {
        if (!device.unusable.empty())
            throw device_error{"a queue", where, {"cannot be made on ", device.name, ": ", device.unusable}};
        context_registry& self = instance();
        if (device.type != device_type::gpu) watch_for_exit();
        const std::lock_guard lock{self.mutex_};
        std::erase_if(self.entries_, [](const entry& registered) { return registered.context.expired(); });
        for (const entry& registered : self.entries_) {
            std::shared_ptr<context_state> known = registered.context.lock();
            if (!known || known->device.id != device.id) continue;
            const bool suits =
                adopted ? known->native.get() == adopted : registered.ours && !known->health->lost;
            if (suits) return known;
        }
        auto context = std::make_shared<context_state>();
        context->device = device;
        if (device.reference && device.quirks.uses_released_sub_device) keep_forever(device.reference);
        if (adopted != nullptr) require(clRetainContext(adopted), "adopting a context", where);
        context->native = context->own(adopted ? adopted : self.create(*context, where));
        self.entries_.push_back({context, adopted == nullptr});
        return context;
    }

    /// Whether static objects may already have been destroyed, the driver's among them.
    static bool exit_has_begun() { return thread_is_ending() || instance().exiting_; }

    /// `test` tells whether a context's commands may be waiting for something that the program has yet to do.
    static void ask_before_waiting(bool (*test)(cl_context)) { instance().waits_for_program_ = test; }

private:
    struct entry {
        std::weak_ptr<context_state> context;
        bool ours;
    };

    context_registry() {
#ifndef _WIN32
        pthread_atfork(nullptr, nullptr, [] { instance().abandon_after_fork(); });
#endif
        std::atexit([] { instance().exiting_ = true; });
    }

    // Never destroyed: a driver may call back during exit.
    static context_registry& instance() {
        static auto* const registry = new context_registry;
        return *registry;
    }

    static bool& thread_is_ending() {
        static thread_local bool ending = false;
        return ending;
    }

    /// A CPU driver compiles and runs on threads of its own, and crashes if static objects, its own among
    /// them, are destroyed meanwhile. Thread-local objects are destroyed before static ones, so the
    /// destructor of one waits for the work to end.
    static void watch_for_exit() {
#ifndef _WIN32  // There the driver's threads may be gone by then.
        struct sentinel {
            ~sentinel() {
                instance().let_work_end();
                thread_is_ending() = true;
            }
        };
        if (!instance().has_sentinel_.exchange(true)) {
            static thread_local const sentinel last;
        }
#endif
    }

    /// Waits for the queues of every device that is not a GPU. It gives up after a while, because commands
    /// may wait for an event that is never set.
    void let_work_end() {
        has_sentinel_ = false;
        if (locked_at_fork_) return;
        std::unique_lock lock{mutex_};
        const std::vector<entry> entries = entries_;
        lock.unlock();
        constexpr double longest_wait_seconds = 10;
        const double deadline = now() + longest_wait_seconds;
        bool driver_leaves = false;
        for (const entry& registered : entries) {
            const std::shared_ptr<context_state> context = registered.context.lock();
            if (!context || context->device.type == device_type::gpu || context->health->lost) continue;
            driver_leaves |= context->device.quirks.unusable_after_thread_exit;
            const auto waits_for_program = waits_for_program_.load();
            const bool is_stuck = waits_for_program != nullptr && waits_for_program(context->native.get());
            for (const std::shared_ptr<driver_queue>& queue : context->all_queues()) {
                finish_paused_launch(*queue);
                if (is_stuck) continue;
                cl_event raw = nullptr;
                const cl_int status = queue->mark(raw);
                const handle<cl_event> marker = context->own(raw);
                while (status == CL_SUCCESS && !has_ended(raw) && now() < deadline)
                    std::this_thread::sleep_for(std::chrono::milliseconds{1});
            }
        }
        driver_has_left_thread() = driver_leaves;
    }

    /// Finishing a paused launch may need a build, which is not possible later in the exit.
    static void finish_paused_launch(driver_queue& queue) {
        try {
            if (queue.gate.is_closed()) queue.gate.settle();
        } catch (const std::exception& failure) {
            std::fprintf(stderr, "%s\n", failure.what());
        }
    }

    /// Runs in the child. Its only thread is the one that forked, so a lock that is held stays held.
    void abandon_after_fork() {
        const std::unique_lock lock{mutex_, std::try_to_lock};
        locked_at_fork_ = !lock;
        if (locked_at_fork_) return;
        for (const entry& registered : entries_)
            if (const std::shared_ptr<context_state> context = registered.context.lock())
                context->health->declare_forked();
    }

    cl_context create(const context_state& state, call_site where) {
        const cl_context_properties properties[] = {
            CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(state.device.platform), 0};
        {
            const std::lock_guard lock{listeners_mutex_};
            std::erase_if(listeners_,
                          [](const std::weak_ptr<device_health>& health) { return health.expired(); });
            listeners_.push_back(state.health);
        }
        cl_int status = 0;
        cl_context context =
            clCreateContext(properties, 1, &state.device.id, notify, state.health.get(), &status);
        require(status, "creating a context", where);
        return context;
    }

    // The context may outlive its state, in the hands of other code, so `listener` is only compared.
    static void CL_CALLBACK notify(const char* text, const void*, std::size_t, void* listener) {
        context_registry& self = instance();
        const std::lock_guard lock{self.listeners_mutex_};
        for (const std::weak_ptr<device_health>& weak : self.listeners_) {
            const std::shared_ptr<device_health> health = weak.lock();
            if (health.get() == listener && text != nullptr) health->note_driver_message(text);
        }
    }

    std::mutex mutex_;
    std::mutex listeners_mutex_;
    std::atomic<bool> has_sentinel_{false};
    std::atomic<bool> exiting_{false};
    std::atomic<bool (*)(cl_context)> waits_for_program_{nullptr};
    bool locked_at_fork_ = false;
    std::vector<entry> entries_;
    std::vector<std::weak_ptr<device_health>> listeners_;
};

}  // namespace clsafe::detail
