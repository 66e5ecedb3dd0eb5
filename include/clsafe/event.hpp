// A point in a queue's work, and a transfer that is under way.
//
// An `event` is a shared handle to the core's record of a command. A `transfer` is an event that also holds
// the host memory which the command reads or writes.
#pragma once
#include "detail/hide_macros.hpp"

#include "detail/core.hpp"

namespace clsafe {

/// Tells when enqueued work has finished. A default-constructed event is done.
///
///     event finished = saxpy.enqueue(y.size(), 2.0f, x, y);
///     finished.wait();
class event {
public:
    event() = default;
    explicit event(detail::core::event_ptr state) : state_{std::move(state)} {}

    void wait(call_site where = call_site::here()) const {
        if (state_) detail::core::is_done(*state_, true, where);
    }
    bool done(call_site where = call_site::here()) const {
        return !state_ || detail::core::is_done(*state_, false, where);
    }
    cl_event native() const { return state_ ? detail::core::native_event(*state_) : nullptr; }

private:
    friend class queue;
    detail::core::event_ptr state_;
};

/// An asynchronous transfer, which owns its host memory. Dropping it does not wait: the queue keeps the
/// memory.
///
///     auto pending = samples.read_async();
///     std::vector<float> result = pending.get();
template <class Host>
class transfer : public event {
public:
    transfer(detail::core::event_ptr state, std::shared_ptr<Host> host)
        : event{std::move(state)}, host_{std::move(host)} {}
    transfer(transfer&&) noexcept = default;
    transfer& operator=(transfer&&) noexcept = default;

    /// Waits, and hands the host memory over.
    Host get(call_site where = call_site::here()) {
        if (!host_) throw error{"a transfer", where, {"has already handed over its host memory"}};
        wait(where);
        const std::shared_ptr<Host> host = std::move(host_);
        return std::move(*host);
    }

private:
    std::shared_ptr<Host> host_;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
