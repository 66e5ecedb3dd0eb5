// Entry points: devices, queues and events.
#pragma once

#include "../launch/watch.hpp"
#include "adoption.hpp"

namespace clsafe::detail::core {

CLSAFE_API std::vector<device_info> list_devices(call_site where) { return all_devices(where); }
CLSAFE_API device_info describe(cl_device_id id, call_site where) { return describe_device(id, where); }

CLSAFE_API queue_ptr open_queue(cl_context context, cl_device_id device, const settings& wanted,
                                call_site where) {
    queue_options options{wanted, where};
    device_info chosen;
    if (device != nullptr) {
        chosen = describe_device(device, where);
    } else if (context == nullptr) {
        chosen =
            choose_device(all_devices(where),
                          wanted.device ? *wanted.device : environment("CLSAFE_DEVICE").value_or(""), where);
    } else {
        std::vector<device_info> own;
        for (cl_device_id id :
             query_list<cl_device_id>(where, clGetContextInfo, context, cl_uint{CL_CONTEXT_DEVICES}))
            own.push_back(describe_device(id, where));
        chosen = choose_device(own, wanted.device.value_or(""), where);
    }
    return std::make_shared<queue_state>(context_registry::get(chosen, context, where), nullptr,
                                         std::move(options), where);
}

CLSAFE_API queue_ptr adopt_queue(cl_command_queue native, const settings& wanted, call_site where) {
    const device_info device = describe_device(
        query<cl_device_id>(where, clGetCommandQueueInfo, native, cl_uint{CL_QUEUE_DEVICE}), where);
    auto context = context_registry::get(
        device, query<cl_context>(where, clGetCommandQueueInfo, native, cl_uint{CL_QUEUE_CONTEXT}), where);
    return std::make_shared<queue_state>(std::move(context), native, queue_options{wanted, where}, where);
}

CLSAFE_API queue_ptr another_queue(const queue_state& q, call_site where) {
    return std::make_shared<queue_state>(q.context, nullptr, q.options, where);
}

CLSAFE_API const device_info& device_of(const queue_state& q) { return q.device(); }
CLSAFE_API cl_command_queue native_queue(const queue_state& q) { return q.native(); }
CLSAFE_API cl_context native_context(const queue_state& q) { return q.context->native.get(); }
CLSAFE_API void finish(queue_state& q, call_site where) { q.finish("finish", where); }

CLSAFE_API bool has_unread_checks(const queue_state& q) {
    const std::lock_guard lock{q.context->mutex};
    const fault_watch* const watch = q.fault_reads.own();
    return watch != nullptr && !watch->is_confirmed(watch->launched());
}

CLSAFE_API void poll_faults(queue_state& q, call_site where) {
    std::unique_lock lock{q.context->mutex};
    shared_event marker = std::move(q.poll_marker);
    std::uint64_t serial = q.poll_serial;
    lock.unlock();
    if (marker && has_ended(marker.get())) {
        marker.reset();
        q.finished_up_to(serial, "a look at the fault log", where);
    }
    if (!marker && has_unread_checks(q)) {
        serial = q.last_serial();
        marker = q.marker(where);
    }
    lock.lock();
    q.poll_marker = std::move(marker);
    q.poll_serial = serial;
}

CLSAFE_API void flush(queue_state& q, call_site where) {
    q.context->health->require_alive("flush", where);
    q.check(clFlush(q.native()), "flush", where);
}

CLSAFE_API memory_report memory_of(const queue_state& q) { return report_memory(*q.context); }

CLSAFE_API void release_pool(queue_state& q) {
    q.own->gate.release_idle();
    const std::lock_guard lock{q.context->mutex};
    q.context->trim_pool(0);
}

CLSAFE_API std::vector<kernel_profile> profile_of(queue_state& q, call_site where) {
    if (!q.observed()) throw error{"a profile", where, {"needs a queue made with settings{.profile = true}"}};
    if (!q.has_timer)
        throw error{"a profile", where, {"needs an adopted queue to have CL_QUEUE_PROFILING_ENABLE"}};
    q.finish("a profile", where);
    const std::lock_guard lock{q.context->mutex};
    std::vector<kernel_profile> sorted;
    for (const kernel_profile& p : *q.profile)
        sorted.insert(std::find_if(sorted.begin(), sorted.end(),
                                   [&](const kernel_profile& o) { return o.device_time < p.device_time; }),
                      p);
    return sorted;
}

CLSAFE_API void repeat(queue_state& q, std::size_t rounds, const std::function<void(std::size_t)>& body,
                       const launch_control& control, call_site where) {
    progress_reporter reporter{&control, static_cast<double>(rounds)};
    const double interval = control.slice ? control.slice->count() : q.options.slice;
    double due = now() + interval;
    for (std::size_t round = 0; round < rounds; ++round) {
        const double fraction = static_cast<double>(round) / static_cast<double>(rounds);
        if (const char* reason = reason_to_stop(&control)) {
            q.finish("repeat", where);
            throw_cancelled("repeat", where, reason, fraction);
        }
        if (control.on_progress && now() >= due) {
            reporter.report(fraction);
            due = now() + interval;
        }
        body(round);
    }
    q.finish("repeat", where);
    reporter.report(1);
}

CLSAFE_API event_ptr mark(const queue_ptr& q, call_site where) {
    q->settle();
    const std::uint64_t serial = q->last_serial();
    return std::make_shared<event_state>(event_state{q, q->marker(where), serial});
}

CLSAFE_API event_ptr adopt_event(const queue_ptr& q, cl_event native, call_site where) {
    require_adoptable(*q, native, clGetEventInfo, CL_EVENT_CONTEXT, "an adopted event", where);
    // A wait for a command of another queue may never end unless that queue has been flushed.
    cl_command_queue source =
        query<cl_command_queue>(where, clGetEventInfo, native, cl_uint{CL_EVENT_COMMAND_QUEUE});
    if (source != nullptr &&
        query<cl_int>(where, clGetEventInfo, native, cl_uint{CL_EVENT_COMMAND_EXECUTION_STATUS}) == CL_QUEUED)
        q->check(clFlush(source), "an adopted event", where);
    require(clRetainEvent(native), "adopting an event", where);
    return std::make_shared<event_state>(event_state{q, q->context->own(native)});
}

CLSAFE_API cl_event native_event(const event_state& e) { return e.native.get(); }

CLSAFE_API bool is_done(event_state& e, bool wait, call_site where) {
    e.queue->context->health->require_alive("an event", where);
    if (!wait) {
        const cl_int outcome = e.queue->own->outcome_of(e.native.get());
        if (outcome > CL_COMPLETE) return false;
        e.queue->check(outcome, "an event", where);
    }
    e.queue->wait(e.native.get(), "an event", where);
    e.queue->finished_up_to(e.follows, "an event", where);
    return true;
}

CLSAFE_API void wait_on_device(queue_state& q, event_state& e, call_site where) {
    // OpenCL has no events between contexts.
    if (e.queue->context != q.context) return void(is_done(e, true, where));
    cl_event native = e.native.get();
    const command c{"a wait for an event", where};
    const cl_int status = q.try_submit(c, [&] {
        // The reads that the event follows were requested when it was made.
        q.fault_reads.inherit(e.queue->fault_reads, q.own->log.serial() + 1, e.follows);
        return clEnqueueBarrierWithWaitList(q.native(), 1, &native, nullptr);
    });
    q.check(status, c.what, where);
}

}  // namespace clsafe::detail::core
