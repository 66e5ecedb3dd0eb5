// Events and callbacks.
//
// The layer follows them for two reasons. A pending user event, or a callback that has yet to return, may
// hold up a queue until the program acts, and the layer must not wait for that queue meanwhile. And a sliced
// launch gives the program the event of its last slice, whose starting times must be those of the first.
#include "hooks.hpp"

namespace clsafe::layer {
namespace {

thread_local int callback_depth = 0;
std::atomic<long> pending_user_events{0}, pending_callbacks{0};
std::atomic<bool> hidden_waits{false}, failed_user_event{false};

cl_event CL_API_CALL create_user_event(cl_context context, cl_int* status) {
    cl_event event = next.clCreateUserEvent(context, status);
    if (event == nullptr) return event;
    auto record = std::make_shared<event_record>();
    record->pending_in = context;
    events.add(event, std::move(record));
    ++pending_user_events;
    return event;
}

cl_int CL_API_CALL set_user_event_status(cl_event event, cl_int state) {
    const std::shared_ptr<event_record> record = events.find(event);
    if (state < 0) failed_user_event = true;
    const cl_int status = next.clSetUserEventStatus(event, state);
    if (status == CL_SUCCESS && record && record->pending_in.exchange(nullptr) != nullptr)
        --pending_user_events;
    return status;
}

cl_int CL_API_CALL release_event(cl_event event) {
    if (const std::shared_ptr<event_record> last = events.release(event)) {
        detail::release_if_set(last->first_slice);
        if (last->pending_in.exchange(nullptr) != nullptr) {
            expect_hidden_waits();  // What waits for it will wait for ever.
            --pending_user_events;
        }
    }
    return next.clReleaseEvent(event);
}

cl_int CL_API_CALL get_profiling_info(cl_event event, cl_profiling_info key, size_t capacity, void* value,
                                      size_t* size) {
    const cl_int status = next.clGetEventProfilingInfo(event, key, capacity, value, size);
    const bool is_early = key == CL_PROFILING_COMMAND_QUEUED || key == CL_PROFILING_COMMAND_SUBMIT ||
                          key == CL_PROFILING_COMMAND_START;
    if (status != CL_SUCCESS || !is_early) return status;
    const std::shared_ptr<event_record> record = events.find(event);
    if (!record || record->first_slice == nullptr) return status;
    return next.clGetEventProfilingInfo(record->first_slice, key, capacity, value, size);
}

/// The program's callback and its data. It is called once.
template <class Function>
struct wrapped_callback {
    Function function;
    void* data;

    template <class... Arguments>
    static void call(void* wrapped, Arguments... arguments) {
        const std::unique_ptr<wrapped_callback> self{static_cast<wrapped_callback*>(wrapped)};
        ++callback_depth;
        self->function(arguments..., self->data);
        --callback_depth;
    }
};

using event_function = void(CL_CALLBACK*)(cl_event, cl_int, void*);
using memory_function = void(CL_CALLBACK*)(cl_mem, void*);

void CL_CALLBACK run_event_callback(cl_event event, cl_int state, void* wrapped) {
    wrapped_callback<event_function>::call(wrapped, event, state);
    --pending_callbacks;
}

void CL_CALLBACK run_memory_callback(cl_mem memory, void* wrapped) {
    wrapped_callback<memory_function>::call(wrapped, memory);
}

cl_int CL_API_CALL set_event_callback(cl_event event, cl_int state, event_function function, void* data) {
    if (function == nullptr) return next.clSetEventCallback(event, state, function, data);
    auto* const wrapped = new wrapped_callback<event_function>{function, data};
    ++pending_callbacks;
    settle_all_queues();  // The callback may enqueue a command, and could not wait for this.
    const cl_int status = next.clSetEventCallback(event, state, run_event_callback, wrapped);
    if (status == CL_SUCCESS) return status;
    --pending_callbacks;
    delete wrapped;
    return status;
}

cl_int CL_API_CALL set_memory_callback(cl_mem memory, memory_function function, void* data) {
    if (function == nullptr) return next.clSetMemObjectDestructorCallback(memory, function, data);
    stop_holding_launches();  // The driver may call it at any time, on a thread that must not wait.
    auto* const wrapped = new wrapped_callback<memory_function>{function, data};
    const cl_int status = next.clSetMemObjectDestructorCallback(memory, run_memory_callback, wrapped);
    if (status != CL_SUCCESS) delete wrapped;
    return status;
}

}  // namespace

bool is_in_callback() { return callback_depth != 0; }
void expect_hidden_waits() { hidden_waits = true; }
bool has_failed_user_event() { return failed_user_event; }

waiting waiting_in(cl_context context) {
    if (is_in_callback()) return waiting::is_unsafe;
    const auto is_pending = [&](const event_record& event) { return event.pending_in == context; };
    if (pending_user_events != 0 && !events.all(is_pending).empty()) return waiting::is_unsafe;
    // A callback may be waiting for a lock that this thread holds, and some drivers run nothing behind it.
    return hidden_waits || pending_callbacks != 0 ? waiting::must_be_tried : waiting::is_safe;
}

void hook_events(cl_icd_dispatch& table) {
    table.clCreateUserEvent = create_user_event;
    table.clSetUserEventStatus = set_user_event_status;
    table.clRetainEvent = [](cl_event handle) {
        return count_retain(next.clRetainEvent(handle), events, handle);
    };
    table.clReleaseEvent = release_event;
    table.clGetEventProfilingInfo = get_profiling_info;
    table.clSetEventCallback = set_event_callback;
    table.clSetMemObjectDestructorCallback = set_memory_callback;
}

}  // namespace clsafe::layer
