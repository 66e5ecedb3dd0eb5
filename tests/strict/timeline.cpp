#include "timeline.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "entry.hpp"

namespace strict::detail {
namespace {

bool finished(cl_event handle) {
    return ask<cl_int>(next.clGetEventInfo, handle, CL_EVENT_COMMAND_EXECUTION_STATUS) <= CL_COMPLETE;
}

double device_ms(cl_event handle) {
    const auto start = ask<cl_ulong>(next.clGetEventProfilingInfo, handle, CL_PROFILING_COMMAND_START);
    const auto end = ask<cl_ulong>(next.clGetEventProfilingInfo, handle, CL_PROFILING_COMMAND_END);
    return end > start ? static_cast<double>(end - start) * 1e-6 : 0;
}

cl_event retained(cl_event handle) {
    if (handle) next.clRetainEvent(handle);
    return handle;
}

cl_int wait_and_release(cl_event handle) {
    if (!handle) return CL_SUCCESS;
    const cl_int status = next.clWaitForEvents(1, &handle);
    next.clReleaseEvent(handle);
    return status;
}

void judge(context& home, lane& work, const launch& done) {
    const double ms = device_ms(done.event);
    if (std::exchange(work.timed_batch, done.batch) != done.batch) work.timed_batch_ms = 0;
    work.timed_batch_ms += ms;
    if (done.watchdog_ms > 0 && work.timed_batch_ms > done.watchdog_ms) {
        home.fault = std::min(home.fault, done.position);
    }
    const locked state;
    if (done.generation != state->now.generation) return;
    state->count.longest_launch_ms = std::max(state->count.longest_launch_ms, ms);
    state->count.longest_batch_ms = std::max(state->count.longest_batch_ms, work.timed_batch_ms);
}

void record_launch(context& home, lane& work, cl_event handle, bool with_event) {
    next.clRetainEvent(handle);
    const locked state;
    const long generation = state->now.generation;
    if (std::exchange(work.count->generation, generation) != generation) {
        work.count->known = work.count->launched;
        ++work.open_batch;
    }
    work.pending.push_back({handle, home.position, work.open_batch, generation, state->now.watchdog_ms});
    work.covered[work.count] = ++work.count->launched;

    long backlog = 0;
    for (const auto& other : home.lanes) {
        if (other->count->generation == generation) backlog += other->count->launched - other->count->known;
    }
    state->count.deepest_backlog = std::max(state->count.deepest_backlog, backlog);
    ++state->count.launches;
    if (with_event) ++state->count.launches_with_event;

    faults& inject = state->inject;
    const bool counts = inject.launches_left > 0 && (!inject.only || inject.only == home.handle);
    if (counts && --inject.launches_left == 0) home.fault = std::min(home.fault, home.position);
}

void cover_wait_list(lane& work, const command& added) {
    for (cl_uint i = 0; i < added.wait_count; ++i) {
        const auto awaited = find<event>(added.wait_list[i]);
        if (!awaited) continue;
        work.failing |= awaited->failure == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        for (const auto& [count, launches] : awaited->covered) {
            work.covered[count] = std::max(work.covered[count], launches);
        }
    }
    std::erase_if(work.covered, [](const auto& item) { return item.second <= item.first->known; });
}

/// Waits for the queue's launches, so that a blocking read delivers nothing from after a fault.
bool launches_survive(queue& target) {
    context& home = *target.home;
    std::unique_lock lock{home.mutex};
    close_batch(target);
    const auto& pending = target.work->pending;
    const cl_event latest = pending.empty() ? nullptr : retained(pending.back().event);
    const long position = home.position;
    lock.unlock();
    wait_and_release(latest);
    return observe(home, position, {});
}

}  // namespace

context::~context() {
    time_finished_launches(*this);
    for (const auto& work : lanes) {
        for (const launch& running : work->pending) next.clReleaseEvent(running.event);
        if (work->last) next.clReleaseEvent(work->last);
    }
    for (const cl_event open : open_user_events) next.clReleaseEvent(open);
}

cl_int submit(const command& work, const std::function<cl_int(cl_event*)>& enqueue) {
    const auto target = find<queue>(work.queue);
    if (!target) return CL_INVALID_COMMAND_QUEUE;
    context& home = *target->home;
    if (work.blocking && !launches_survive(*target)) return lose(home, refused);

    std::unique_lock lock{home.mutex};
    if (home.lost) {
        lock.unlock();
        return lose(home, refused);
    }
    time_finished_launches(home);
    for (const auto& used : work.uses) {
        if (used && used->home == &home && !commit(*used)) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    cl_event handle = nullptr;
    if (const cl_int status = enqueue(&handle)) return status;

    lane& line = *target->work;
    const long position = ++home.position;
    if (line.last) next.clReleaseEvent(line.last);
    line.last = retained(handle);
    cover_wait_list(line, work);
    if (work.is_launch) record_launch(home, line, handle, work.event != nullptr);
    const coverage covered = line.covered;
    cl_int failure = line.failing ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
    if (work.quiet_failure) failure = CL_OUT_OF_RESOURCES;
    line.failing |= work.quiet_failure == spread::to_later_events;
    lock.unlock();

    cl_int status = CL_SUCCESS;
    if (work.blocking) {
        status = next.clWaitForEvents(1, &handle);
        if (!observe(home, position, covered)) status = lose(home, refused);
    }
    if (status != CL_SUCCESS || !work.event) {
        next.clReleaseEvent(handle);
        return status;
    }
    const auto record = std::make_shared<event>();
    record->position = position;
    record->covered = covered;
    record->failure = failure;
    adopt(handle, record, work.queue);
    *work.event = handle;
    return CL_SUCCESS;
}

void time_finished_launches(context& home) {
    const std::lock_guard lock{home.mutex};
    for (const auto& work : home.lanes) {
        while (!work->pending.empty() && finished(work->pending.front().event)) {
            judge(home, *work, work->pending.front());
            next.clReleaseEvent(work->pending.front().event);
            work->pending.pop_front();
        }
        const bool abandoned = work->queue.expired() && work->pending.empty();
        if (abandoned && work->last && finished(work->last)) {
            next.clReleaseEvent(std::exchange(work->last, nullptr));
        }
    }
    std::erase_if(home.lanes, [](const auto& work) { return work->queue.expired() && !work->last; });
}

bool observe(context& home, long position, const coverage& covered) {
    const std::lock_guard lock{home.mutex};
    time_finished_launches(home);
    for (const auto& [count, launches] : covered) count->known = std::max(count->known, launches);
    return position < home.fault;
}

void close_batch(queue& flushed) {
    const std::lock_guard lock{flushed.home->mutex};
    ++flushed.work->open_batch;
}

void drain(context& home) {
    std::vector<cl_event> latest;
    {
        const std::lock_guard lock{home.mutex};
        if (!home.open_user_events.empty()) return;
        for (const auto& work : home.lanes) latest.push_back(retained(work->last));
    }
    for (const cl_event handle : latest) wait_and_release(handle);
}

void await_start(queue& target) {
    std::unique_lock lock{target.home->mutex};
    if (!target.home->open_user_events.empty()) return;
    const cl_event last = retained(target.work->last);
    lock.unlock();
    next.clFlush(static_cast<cl_command_queue>(target.handle));
    while (ask<cl_int>(next.clGetEventInfo, last, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_RUNNING)
        std::this_thread::sleep_for(std::chrono::microseconds{200});
    next.clReleaseEvent(last);
}

cl_int lose(context& home, cl_int status) {
    {
        const std::lock_guard lock{home.mutex};
        home.lost = true;
        // The program can no longer set these, and commands that wait for them would never drain.
        for (const cl_event open : std::exchange(home.open_user_events, {})) {
            next.clSetUserEventStatus(open, CL_COMPLETE);
            next.clReleaseEvent(open);
        }
    }
    drain(home);
    if (!home.reported.exchange(true) && home.notify) {
        home.notify("CL_OUT_OF_RESOURCES error executing CL_COMMAND_NDRANGE_KERNEL on Device 0.", nullptr, 0,
                    home.notify_data);
    }
    return status;
}

}  // namespace strict::detail
