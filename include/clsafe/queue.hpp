// A device, its context and an in-order queue.
//
// A `queue` is a shared pointer to the core's state, and each member passes its call on to the core.
#pragma once
#include "detail/hide_macros.hpp"

#include "detail/shell/host_type.hpp"
#include "device.hpp"
#include "event.hpp"

namespace clsafe {

/// A cheap shared handle, usable from any thread. Queues on one device share a context, and so buffers.
///
///     queue q;
///     buffer<float> samples{q, 1024};
///     samples.fill(1.0f);
///     q.finish();
class queue {
public:
    /// Opens the best device present, or the one that CLSAFE_DEVICE names.
    queue(call_site where = call_site::here()) : queue{settings{}, where} {}
    explicit queue(const settings& wanted, call_site where = call_site::here())
        : state_{detail::core::open_queue(nullptr, nullptr, wanted, where)} {}
    explicit queue(const clsafe::device& chosen, const settings& wanted = {},
                   call_site where = call_site::here())
        : state_{detail::core::open_queue(nullptr, chosen.native(), wanted, where)} {}

    // A move copies too, so that a queue is never empty.
    queue(const queue&) = default;
    queue& operator=(const queue&) = default;

    /// Works on an existing command queue, or makes a new one on an existing context.
    /// `native` is a raw handle, or an object of CLHPP or Boost.Compute. It is retained.
    template <class Native>
    static queue adopt(const Native& native, const settings& wanted = {},
                       call_site where = call_site::here()) {
        if (detail::native_of(native) == nullptr)
            throw error{"an adopted queue or context", where, {"is null"}};
        if constexpr (std::is_same_v<decltype(detail::native_of(native)), cl_context>)
            return queue{detail::core::open_queue(detail::native_of(native), nullptr, wanted, where)};
        else
            return queue{detail::core::adopt_queue(detail::native_of(native), wanted, where)};
    }

    /// A further queue with the same context and settings. Uses of one buffer on both stay in order.
    queue another(call_site where = call_site::here()) const {
        return queue{detail::core::another_queue(*state_, where)};
    }

    void finish(call_site where = call_site::here()) const { detail::core::finish(*state_, where); }
    void flush(call_site where = call_site::here()) const { detail::core::flush(*state_, where); }

    /// An event that is done when everything enqueued so far is.
    event mark(call_site where = call_site::here()) const { return event{detail::core::mark(state_, where)}; }

    /// Makes later work on this queue wait for a clsafe event, or for a native one of the same context.
    template <class Event>
    void wait_for(const Event& awaited, call_site where = call_site::here()) const {
        if constexpr (!std::is_base_of_v<event, Event>)
            wait_for(event{detail::core::adopt_event(state_, detail::native_of(awaited), where)}, where);
        else if (awaited.state_)
            detail::core::wait_on_device(*state_, *awaited.state_, where);
    }

    clsafe::device device() const { return clsafe::device{detail::core::device_of(*state_)}; }
    memory_report memory() const { return detail::core::memory_of(*state_); }
    /// Gives the memory of released buffers back to the driver.
    void release_pool() const { detail::core::release_pool(*state_); }
    /// Finishes the queue, and lists its kernels, slowest first. Needs `settings::profile` or a trace.
    std::vector<kernel_profile> profile(call_site where = call_site::here()) const {
        return detail::core::profile_of(*state_, where);
    }

    /// These handles are not retained for the caller.
    cl_command_queue native() const { return detail::core::native_queue(*state_); }
    cl_context native_context() const { return detail::core::native_context(*state_); }
    cl_device_id native_device() const { return detail::core::device_of(*state_).id; }

    bool operator==(const queue&) const = default;
    friend const detail::queue_ptr& state_of(const queue& self) { return self.state_; }

private:
    explicit queue(detail::queue_ptr state) : state_{std::move(state)} {}

    detail::queue_ptr state_;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
