// Defines the entry points of core.hpp for devices, queues and events.
//
// Opening a queue chooses a device (devices.hpp), finds its context (context_registry.hpp) and makes a
// `queue_state`. Most of the other functions pass the call on to that state.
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

CLSAFE_API queue_ptr another_queue(const queue_state& queue, call_site where) {
    return std::make_shared<queue_state>(queue.context, nullptr, queue.options, where);
}

CLSAFE_API const device_info& device_of(const queue_state& queue) { return queue.device(); }
CLSAFE_API cl_command_queue native_queue(const queue_state& queue) { return queue.native(); }
CLSAFE_API cl_context native_context(const queue_state& queue) { return queue.context->native.get(); }
CLSAFE_API void finish(queue_state& queue, call_site where) { queue.finish("finish", where); }

CLSAFE_API bool has_unread_checks(const queue_state& queue) {
    const std::lock_guard lock{queue.context->mutex};
    const fault_watch* const watch = queue.fault_reads.own();
    return watch != nullptr && !watch->is_confirmed(watch->launched());
}

CLSAFE_API void poll_faults(queue_state& queue, call_site where) {
    std::unique_lock lock{queue.context->mutex};
    shared_event marker = std::move(queue.poll_marker);
    std::uint64_t serial = queue.poll_serial;
    lock.unlock();
    if (marker && has_ended(marker.get())) {
        marker.reset();
        queue.finished_up_to(serial, "a look at the fault log", where);
    }
    if (!marker && has_unread_checks(queue)) {
        serial = queue.last_serial();
        marker = queue.marker(where);
    }
    lock.lock();
    queue.poll_marker = std::move(marker);
    queue.poll_serial = serial;
}

CLSAFE_API void flush(queue_state& queue, call_site where) {
    queue.context->health->require_alive("flush", where);
    queue.check(clFlush(queue.native()), "flush", where);
}

CLSAFE_API memory_report memory_of(const queue_state& queue) { return report_memory(*queue.context); }

CLSAFE_API void release_pool(queue_state& queue) {
    queue.own->gate.release_idle();
    const std::lock_guard lock{queue.context->mutex};
    queue.context->trim_pool(0);
}

CLSAFE_API std::vector<kernel_profile> profile_of(queue_state& queue, call_site where) {
    if (!queue.observed())
        throw error{"a profile", where, {"needs a queue made with settings{.profile = true}"}};
    if (!queue.has_timer)
        throw error{"a profile", where, {"needs an adopted queue to have CL_QUEUE_PROFILING_ENABLE"}};
    queue.finish("a profile", where);
    const std::lock_guard lock{queue.context->mutex};
    std::vector<kernel_profile> sorted;
    for (const kernel_profile& profile : *queue.profile) {
        const auto is_shorter = [&](const kernel_profile& other) {
            return other.device_time < profile.device_time;
        };
        sorted.insert(std::find_if(sorted.begin(), sorted.end(), is_shorter), profile);
    }
    return sorted;
}

CLSAFE_API void repeat(queue_state& queue, std::size_t rounds, const std::function<void(std::size_t)>& body,
                       const launch_control& control, call_site where) {
    progress_reporter reporter{&control, static_cast<double>(rounds)};
    const double interval = control.slice ? control.slice->count() : queue.options.slice;
    double due = now() + interval;
    for (std::size_t round = 0; round < rounds; ++round) {
        const double fraction = static_cast<double>(round) / static_cast<double>(rounds);
        if (const char* reason = reason_to_stop(&control)) {
            queue.finish("repeat", where);
            throw_cancelled("repeat", where, reason, fraction);
        }
        if (control.on_progress && now() >= due) {
            reporter.report(fraction);
            due = now() + interval;
        }
        body(round);
    }
    queue.finish("repeat", where);
    reporter.report(1);
}

CLSAFE_API event_ptr mark(const queue_ptr& queue, call_site where) {
    queue->settle();
    const std::uint64_t serial = queue->last_serial();
    return std::make_shared<event_state>(event_state{queue, queue->marker(where), serial});
}

CLSAFE_API event_ptr adopt_event(const queue_ptr& queue, cl_event native, call_site where) {
    require_adoptable(*queue, native, clGetEventInfo, CL_EVENT_CONTEXT, "an adopted event", where);
    // A wait for a command of another queue may never end unless that queue has been flushed.
    cl_command_queue source =
        query<cl_command_queue>(where, clGetEventInfo, native, cl_uint{CL_EVENT_COMMAND_QUEUE});
    if (source != nullptr &&
        query<cl_int>(where, clGetEventInfo, native, cl_uint{CL_EVENT_COMMAND_EXECUTION_STATUS}) == CL_QUEUED)
        queue->check(clFlush(source), "an adopted event", where);
    require(clRetainEvent(native), "adopting an event", where);
    return std::make_shared<event_state>(event_state{queue, queue->context->own(native)});
}

CLSAFE_API cl_event native_event(const event_state& event) { return event.native.get(); }

CLSAFE_API bool is_done(event_state& event, bool wait, call_site where) {
    event.queue->context->health->require_alive("an event", where);
    if (!wait) {
        const cl_int outcome = event.queue->own->outcome_of(event.native.get());
        if (outcome > CL_COMPLETE) return false;
        event.queue->check(outcome, "an event", where);
    }
    event.queue->wait(event.native.get(), "an event", where);
    event.queue->finished_up_to(event.follows, "an event", where);
    return true;
}

CLSAFE_API void wait_on_device(queue_state& queue, event_state& event, call_site where) {
    // OpenCL has no events between contexts.
    if (event.queue->context != queue.context) {
        is_done(event, true, where);
        return;
    }
    cl_event native = event.native.get();
    const command description{"a wait for an event", where};
    const cl_int status = queue.try_submit(description, [&] {
        // The reads that the event follows were requested when it was made.
        queue.fault_reads.inherit(event.queue->fault_reads, queue.own->log.serial() + 1, event.follows);
        return clEnqueueBarrierWithWaitList(queue.native(), 1, &native, nullptr);
    });
    queue.check(status, description.what, where);
}

}  // namespace clsafe::detail::core
