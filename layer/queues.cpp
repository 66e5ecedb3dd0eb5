// Queues, and the program's waits for them.
//
// A checked launch leaves its fault on the device. The layer fetches it when the program waits anyway, and
// reports it before that wait returns. A call that fails for a reason which may be a lost device gets the
// core's diagnosis.
#include "hooks.hpp"

namespace clsafe::layer {
namespace {

constexpr call_site no_caller{"clsafe-run", 0};

std::mutex retired_mutex;
/// Queues that the program has released, and whose state could not be dropped yet. Never destroyed.
auto& retired_queues = *new std::vector<std::shared_ptr<queue_record>>;

/// Reports the queue's last faults and lets go of the core's objects. That waits, so it is false if that is
/// unsafe.
bool drop_state(queue_record& queue) {
    if (is_in_callback()) return false;
    const std::lock_guard lock{queue.mutex};
    if (!queue.state) return true;
    const waiting how = waiting_in(queue.context);
    if (how != waiting::is_unsafe) flush_all_queues();
    bool is_stuck = false;
    report_faults_of([&] {
        is_stuck = !core::can_wait(*queue.state, how, no_caller);
        if (!is_stuck) core::collect_faults(*queue.state, waiting::is_safe, no_caller);
    });
    if (!is_stuck) queue.state.reset();
    return !is_stuck;
}

void retire(std::shared_ptr<queue_record> released) {
    std::unique_lock lock{retired_mutex};
    std::vector<std::shared_ptr<queue_record>> waiting_queues = std::exchange(retired_queues, {});
    lock.unlock();
    waiting_queues.push_back(std::move(released));
    std::erase_if(waiting_queues, [](const auto& queue) { return drop_state(*queue); });
    lock.lock();
    retired_queues.insert(retired_queues.end(), waiting_queues.begin(), waiting_queues.end());
}

cl_command_queue follow_queue(cl_command_queue queue, cl_context context, cl_device_id device) {
    if (queue == nullptr) return queue;
    auto record = std::make_shared<queue_record>();
    record->native = queue;
    record->context = context;
    record->device = device;
    queues.add(queue, std::move(record));
    return queue;
}

/// A trace needs the device's times.
cl_command_queue_properties properties_for_trace() {
    const char* const path = std::getenv("CLSAFE_TRACE");
    return path != nullptr && *path != '\0' ? CL_QUEUE_PROFILING_ENABLE : 0;
}

cl_command_queue CL_API_CALL create_queue(cl_context context, cl_device_id device,
                                          cl_command_queue_properties properties, cl_int* status) {
    return follow_queue(
        next.clCreateCommandQueue(context, device, properties | properties_for_trace(), status), context,
        device);
}

cl_command_queue CL_API_CALL create_queue_with_properties(cl_context context, cl_device_id device,
                                                          const cl_queue_properties* given, cl_int* status) {
    std::vector<cl_queue_properties> traced{CL_QUEUE_PROPERTIES, properties_for_trace()};
    const bool is_traced = traced[1] != 0;
    for (const cl_queue_properties* entry = given; is_traced && entry != nullptr && entry[0] != 0;
         entry += 2) {
        if (entry[0] == CL_QUEUE_PROPERTIES)
            traced[1] |= entry[1];
        else
            traced.insert(traced.end(), entry, entry + 2);
    }
    traced.push_back(0);
    const cl_queue_properties* const properties = is_traced ? traced.data() : given;
    return follow_queue(next.clCreateCommandQueueWithProperties(context, device, properties, status), context,
                        device);
}

cl_int CL_API_CALL release_queue(cl_command_queue queue) {
    std::shared_ptr<queue_record> last = queues.release(queue);
    if (last) settle(*last);
    const cl_int status = next.clReleaseCommandQueue(queue);
    if (last) retire(std::move(last));
    return status;
}

// The core's references must not show in a count. Counts are for debugging, so it lets go of its objects for
// the query, and makes them again later.

cl_int CL_API_CALL get_queue_info(cl_command_queue queue, cl_command_queue_info key, size_t capacity,
                                  void* value, size_t* size) {
    if (key == CL_QUEUE_REFERENCE_COUNT)
        if (const std::shared_ptr<queue_record> record = queues.find(queue)) drop_state(*record);
    return next.clGetCommandQueueInfo(queue, key, capacity, value, size);
}

void release_core_objects(cl_context context) {
    for (const std::shared_ptr<queue_record>& queue : queues.all())
        if (queue->context == context) drop_state(*queue);
    for (const std::shared_ptr<program_record>& program : programs.all()) {
        if (program->context != context) continue;
        const std::lock_guard lock{program->mutex};
        for (const auto& [device, code] : program->built) core::release_builds(*code);
    }
}

cl_int CL_API_CALL get_context_info(cl_context context, cl_context_info key, size_t capacity, void* value,
                                    size_t* size) {
    if (key == CL_CONTEXT_REFERENCE_COUNT && !is_in_callback()) release_core_objects(context);
    return next.clGetContextInfo(context, key, capacity, value, size);
}

cl_int CL_API_CALL finish_queue(cl_command_queue queue) {
    const caller from;
    queue_call call{queue, "clFinish", from, true};
    return call.end(next.clFinish(queue));
}

cl_int CL_API_CALL flush_queue(cl_command_queue queue) {
    const caller from;
    // A flush adds no command, so it need not settle the queue.
    queue_call call{queues.find(queue), "clFlush", from, std::chrono::steady_clock::now()};
    return call.end(next.clFlush(queue));
}

/// Whether a wait for `event` should be followed by one for its whole queue. That would keep a program from
/// overlapping its own work with later commands, so it takes a strict run, or the event of the latest launch.
bool stands_for_queue(cl_event event, queue_record& queue) {
    const std::unique_lock lock{queue.mutex, std::try_to_lock};
    return is_strict() || (lock && queue.latest_launch == event);
}

cl_int CL_API_CALL wait_for_events(cl_uint count, const cl_event* list) {
    const caller from;
    const auto start = std::chrono::steady_clock::now();
    cl_int status = next.clWaitForEvents(count, list);
    if (status == CL_INVALID_VALUE || status == CL_INVALID_EVENT || list == nullptr) return status;
    for (cl_event event : std::span{list, count}) {
        auto* const native =
            ask<cl_command_queue>(next.clGetEventInfo, event, cl_uint{CL_EVENT_COMMAND_QUEUE});
        std::shared_ptr<queue_record> queue = queues.find(native);
        // After a loss, a driver may no longer tell an event's queue.
        if (!queue && status != CL_SUCCESS && queues.size() != 0) {
            const auto all = queues.all();
            queue = all.empty() ? nullptr : all.front();
        }
        if (!queue) continue;
        queue_call call{queue, "clWaitForEvents", from, start};
        status = call.end_wait(status, stands_for_queue(event, *queue));
    }
    return status;
}

/// The queues stay valid until they are released.
template <class Keep>
std::vector<std::shared_ptr<queue_record>> retain_queues(Keep keep) {
    return queues.all([&](const queue_record& queue) {
        return keep(queue) && clRetainCommandQueue(queue.native) == CL_SUCCESS;
    });
}

bool may_mean_loss(cl_int status) {
    if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) return !has_failed_user_event();
    constexpr cl_int nvidia_fault = -9999;
    return status == CL_OUT_OF_RESOURCES || status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
           status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_COMMAND_QUEUE || status == nvidia_fault;
}

}  // namespace

queue_call::queue_call(std::shared_ptr<queue_record> queue, const char* what, const caller& from,
                       std::chrono::steady_clock::time_point start)
    : queue_{is_in_callback() ? nullptr : std::move(queue)}, what_{what}, from_{from}, start_{start} {}

queue_call::queue_call(cl_command_queue queue, const char* what, const caller& from, bool blocks)
    : queue_call{queues.find(queue), what, from, std::chrono::steady_clock::now()} {
    blocks_ = blocks;
    if (!queue_) return;
    begin_command(*queue_);
    has_turn_ = true;
    // The read of the faults then shares the program's wait.
    if (blocks) collect(waiting::is_unsafe);
}

void queue_call::leave_queue() {
    if (std::exchange(has_turn_, false)) end_command(*queue_);
}

cl_int queue_call::end(cl_int status) {
    leave_queue();
    if (blocks_) return end_wait(status, true);
    if (queue_ && may_mean_loss(status)) explain(status);
    return status;
}

cl_int queue_call::end_wait(cl_int status, bool covers_queue) {
    if (!queue_) return status;
    if (may_mean_loss(status)) explain(status);
    if (status != CL_SUCCESS) return status;
    collect(covers_queue ? waiting_in(queue_->context) : waiting::is_unsafe);
    if (blocks_) note_wait();
    return verdict_;
}

double queue_call::elapsed() const { return seconds{std::chrono::steady_clock::now() - start_}.count(); }

/// Another thread's launch may hold the queue. Its faults then wait for a later call.
void queue_call::collect(waiting how) {
    if (waiting_in(queue_->context) == waiting::is_unsafe) return;  // To describe a fault, the core waits.
    const std::unique_lock lock{queue_->mutex, std::try_to_lock};
    if (!lock || !queue_->state) return;
    const cl_int verdict = report_faults_of([&] { core::collect_faults(*queue_->state, how, from_.site()); });
    if (verdict != CL_SUCCESS) verdict_ = verdict;
}

void queue_call::note_wait() {
    const std::unique_lock lock{queue_->mutex, std::try_to_lock};
    if (lock && queue_->state)
        report_faults_of([&] { core::note_wait(*queue_->state, what_, elapsed(), from_.site()); });
}

void queue_call::explain(cl_int status) {
    const call_site where = from_.site();
    const std::lock_guard lock{queue_->mutex};
    report_faults_of([&] {
        if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
            throw limit_error{
                what_,
                where,
                {"found no room in the device's memory\n  ", memory_in_use(queue_->context).text()}};
        if (waiting_in(queue_->context) == waiting::is_unsafe)
            throw device_error{what_, where, {"failed in the driver with error ", status}};
        core::explain_failure(queue_->open(where), status, what_, elapsed(), where);
    });
}

void flush_all_queues() {
    for (const std::shared_ptr<queue_record>& queue :
         retain_queues([](const queue_record&) { return true; })) {
        clFlush(queue->native);
        clReleaseCommandQueue(queue->native);
    }
}

void finish_queues_of(cl_context context) {
    if (waiting_in(context) != waiting::is_safe) return;
    flush_all_queues();
    for (const auto& queue :
         retain_queues([&](const queue_record& known) { return known.context == context; })) {
        clFinish(queue->native);
        clReleaseCommandQueue(queue->native);
    }
}

void collect_last_faults() {
    std::vector<std::shared_ptr<queue_record>> all = queues.all();
    {
        const std::lock_guard lock{retired_mutex};
        all.insert(all.end(), retired_queues.begin(), retired_queues.end());
    }
    for (const std::shared_ptr<queue_record>& queue : all) {
        const std::unique_lock lock{queue->mutex, std::try_to_lock};
        if (!lock || !queue->state) continue;
        // The program has done its part, so it is not kept waiting for long.
        report_faults_of([&] { core::collect_faults(*queue->state, waiting::must_be_tried, no_caller); });
    }
}

void hook_queues(cl_icd_dispatch& table) {
    table.clCreateCommandQueue = create_queue;
    table.clCreateCommandQueueWithProperties = create_queue_with_properties;
    table.clRetainCommandQueue = [](cl_command_queue handle) {
        return count_retain(next.clRetainCommandQueue(handle), queues, handle);
    };
    table.clReleaseCommandQueue = release_queue;
    table.clGetCommandQueueInfo = get_queue_info;
    table.clGetContextInfo = get_context_info;
    table.clFinish = finish_queue;
    table.clFlush = flush_queue;
    table.clWaitForEvents = wait_for_events;
}

}  // namespace clsafe::layer
