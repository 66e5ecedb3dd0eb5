// What the parts of the layer offer each other. Each `hook_` function puts a part's calls into the layer's
// table.
#pragma once

#include "objects.hpp"

namespace clsafe::layer {

// entry.cpp
/// Sees to it that the last faults are collected when the process ends.
void watch_for_exit();

// events.cpp
void hook_events(cl_icd_dispatch& table);
/// Whether this thread is in one of the program's callbacks, where it must not block.
bool is_in_callback();
/// Whether the layer may wait for a queue of this context now.
waiting waiting_in(cl_context context);
/// From now on, a command may wait for the program in a way that the layer cannot see.
void expect_hidden_waits();
/// Whether the program has failed a user event, and with it any commands behind it.
bool has_failed_user_event();

// queues.cpp
void hook_queues(cl_icd_dispatch& table);
void flush_all_queues();
/// Waits for every queue of the context, if that is safe.
void finish_queues_of(cl_context context);
/// Reports the faults that no wait has shown, for the last time.
void collect_last_faults();

/// One call of the program that enqueues a command or waits. Each `end` takes the driver's status, reports
/// what there is to report, and returns the status for the program.
class queue_call {
public:
    /// Made before the driver's call. It settles the queue.
    queue_call(cl_command_queue queue, const char* what, const caller& from, bool blocks);
    cl_int end(cl_int status);
    /// Call it once the driver's call has returned. `end` does so too.
    void leave_queue();

    /// For a call that adds no command, such as a wait for an event. It began at `start`.
    queue_call(std::shared_ptr<queue_record> queue, const char* what, const caller& from,
               std::chrono::steady_clock::time_point start);
    cl_int end_wait(cl_int status, bool covers_queue);

private:
    double elapsed() const;
    void collect(waiting how);
    void note_wait();
    void explain(cl_int status);

    std::shared_ptr<queue_record> queue_;  ///< Null if the layer keeps out of the call.
    const char* what_;
    const caller& from_;
    std::chrono::steady_clock::time_point start_;
    bool blocks_ = false;
    bool has_turn_ = false;
    cl_int verdict_ = CL_SUCCESS;
};

// settling.cpp
void hook_settling(cl_icd_dispatch& table);
/// Whether the layer will get to settle a queue in time.
bool may_hold_launches();
/// From now on, it might not.
void stop_holding_launches();
/// Returns when the queue's launches that may have paused have run to their end.
void settle(queue_record& queue);
void settle_all_queues();

/// While it lives, no command of another thread enters the queue.
class launch_turn {
public:
    explicit launch_turn(queue_record& queue);
    launch_turn(const launch_turn&) = delete;
    launch_turn& operator=(const launch_turn&) = delete;
    ~launch_turn() { queue_.is_launching.store(false, std::memory_order_release); }

    /// Call it for a launch that the core has run.
    void note_outcome(bool is_held);

private:
    queue_record& queue_;
    std::lock_guard<std::mutex> lock_;
};

/// Returns when a command may enter the queue. No launch starts until `end_command`.
void begin_command(queue_record& queue);
void end_command(queue_record& queue);

// commands.cpp
void hook_commands(cl_icd_dispatch& table);

// memory.cpp
void hook_memory(cl_icd_dispatch& table);
/// What is in use, and where the most of it was made. A null `context` stands for all.
memory_report memory_in_use(cl_context context);

// programs.cpp
void hook_programs(cl_icd_dispatch& table);

// kernels.cpp
void hook_kernels(cl_icd_dispatch& table);

// launches.cpp
void hook_launches(cl_icd_dispatch& table);

}  // namespace clsafe::layer
