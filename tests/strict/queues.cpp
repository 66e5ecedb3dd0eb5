// Queues, events and the calls that wait for them.
#include <algorithm>

#include "entry.hpp"
#include "timeline.hpp"

namespace strict::detail {
namespace {

/// NVIDIA's status for a context that has faulted. It is in no header.
constexpr cl_int illegal_access = -9999;

// The watchdog needs the times, and the timeline an order. Running in order is valid for any queue.
cl_command_queue create_queue(cl_context owner, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* status) {
    const auto home = find<context>(owner);
    if (!home) return fail(status, CL_INVALID_CONTEXT);
    const auto in_order = properties & ~cl_command_queue_properties{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    const auto handle =
        next.clCreateCommandQueue(owner, device, in_order | CL_QUEUE_PROFILING_ENABLE, status);
    if (!handle) return nullptr;
    const auto record = std::make_shared<queue>();
    record->properties = properties;
    record->work->queue = record;
    adopt(handle, record, owner);
    const std::lock_guard lock{home->mutex};
    home->lanes.push_back(record->work);
    return handle;
}

cl_command_queue create_queue_from_list(cl_context owner, cl_device_id device,
                                        const cl_queue_properties* list, cl_int* status) {
    cl_command_queue_properties properties = 0;
    for (; list && list[0] != 0; list += 2) {
        if (list[0] != CL_QUEUE_PROPERTIES) return fail(status, CL_INVALID_QUEUE_PROPERTIES);
        properties = list[1];
    }
    return create_queue(owner, device, properties, status);
}

cl_int queue_info(cl_command_queue handle, cl_command_queue_info name, size_t capacity, void* value,
                  size_t* size) {
    const auto record = find<queue>(handle);
    if (record && name == CL_QUEUE_PROPERTIES) return reply{capacity, value, size}.with(record->properties);
    return next.clGetCommandQueueInfo(handle, name, capacity, value, size);
}

cl_int flush(cl_command_queue handle) {
    if (const auto record = find<queue>(handle)) close_batch(*record);
    ++locked {
        } -> count.flushes;
    return next.clFlush(handle);
}

cl_int finish(cl_command_queue handle) {
    const auto record = find<queue>(handle);
    if (!record) return next.clFinish(handle);
    context& home = *record->home;
    std::unique_lock lock{home.mutex};
    close_batch(*record);
    const long position = home.position;
    const coverage covered = record->work->covered;
    lock.unlock();
    const cl_int status = next.clFinish(handle);
    return observe(home, position, covered) ? status : lose(home, CL_INVALID_COMMAND_QUEUE);
}

/// Null for a user event.
queue* queue_of(const event& record) { return dynamic_cast<queue*>(record.parent.get()); }

bool survived(const event& complete) { return observe(*complete.home, complete.position, complete.covered); }

cl_int wait_for_events(cl_uint count, const cl_event* handles) {
    std::vector<std::shared_ptr<event>> records;
    for (cl_uint i = 0; handles && i < count; ++i) {
        auto record = find<event>(handles[i]);
        if (!record || !queue_of(*record)) continue;
        close_batch(*queue_of(*record));
        records.push_back(std::move(record));
    }
    const cl_int status = next.clWaitForEvents(count, handles);
    if (status != CL_SUCCESS) return status;
    for (const auto& record : records) {
        if (!survived(*record)) return lose(*record->home, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        if (record->failure != CL_SUCCESS) return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    return CL_SUCCESS;
}

cl_int event_info(cl_event handle, cl_event_info name, size_t capacity, void* value, size_t* size) {
    const auto record = find<event>(handle);
    if (!record || name != CL_EVENT_COMMAND_EXECUTION_STATUS) {
        return next.clGetEventInfo(handle, name, capacity, value, size);
    }
    const auto execution = ask<cl_int>(next.clGetEventInfo, handle, name);
    if (execution == CL_COMPLETE && !survived(*record)) return lose(*record->home, illegal_access);
    return reply{capacity, value, size}.with(execution == CL_COMPLETE ? record->failure : execution);
}

cl_int profiling_info(cl_event handle, cl_profiling_info name, size_t capacity, void* value, size_t* size) {
    const auto record = find<event>(handle);
    const queue* const source = record ? queue_of(*record) : nullptr;
    if (source && !(source->properties & CL_QUEUE_PROFILING_ENABLE)) return CL_PROFILING_INFO_NOT_AVAILABLE;
    const cl_int status = next.clGetEventProfilingInfo(handle, name, capacity, value, size);
    if (source && status == CL_SUCCESS && !survived(*record)) return lose(*record->home, illegal_access);
    const double divisor = current().timer_divisor;
    if (status != CL_SUCCESS || !value || divisor == 0) return status;
    auto& time = *static_cast<cl_ulong*>(value);
    time = static_cast<cl_ulong>(static_cast<long double>(time) / divisor);
    return status;
}

cl_event create_user_event(cl_context owner, cl_int* status) {
    const auto home = find<context>(owner);
    if (!home) return fail(status, CL_INVALID_CONTEXT);
    const cl_event handle = create<&cl_icd_dispatch::clCreateUserEvent, event>(owner, status);
    if (!handle) return nullptr;
    next.clRetainEvent(handle);
    const std::lock_guard lock{home->mutex};
    home->open_user_events.push_back(handle);
    return handle;
}

cl_int set_user_event(cl_event handle, cl_int execution) {
    const auto record = find<event>(handle);
    const cl_int status = next.clSetUserEventStatus(handle, execution);
    if (!record || status != CL_SUCCESS) return status;
    const std::lock_guard lock{record->home->mutex};
    if (std::erase(record->home->open_user_events, handle) != 0) next.clReleaseEvent(handle);
    return CL_SUCCESS;
}

}  // namespace

void hook_queues(cl_icd_dispatch& table) {
    STRICT_HOOK(clCreateCommandQueue, refused, create_queue);
    STRICT_HOOK(clCreateCommandQueueWithProperties, refused, create_queue_from_list);
    STRICT_HOOK(clGetCommandQueueInfo, still_works, queue_info);
    STRICT_HOOK(clFlush, CL_INVALID_COMMAND_QUEUE, flush);
    STRICT_HOOK(clFinish, CL_INVALID_COMMAND_QUEUE, finish);
    STRICT_HOOK(clWaitForEvents, still_works, wait_for_events);
    STRICT_HOOK(clGetEventInfo, illegal_access, event_info);
    STRICT_HOOK(clGetEventProfilingInfo, still_works, profiling_info);
    STRICT_HOOK(clCreateUserEvent, refused, create_user_event);
    STRICT_HOOK(clSetUserEventStatus, refused, set_user_event);
    STRICT_PASS(clSetEventCallback, refused);
}

}  // namespace strict::detail
