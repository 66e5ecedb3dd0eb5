// The order of a context's commands, the watchdog that times them, and the loss of the context.
//
// A fault is found whenever the layer happens to read a launch's time, but it is shown only when the program
// learns that this launch or a later command is complete. Enqueues succeed until then, so that the outcome of
// a test does not depend on how far the device has run ahead.
#pragma once

#include <functional>

#include "state.hpp"

namespace strict::detail {

struct command {
    cl_command_queue queue = nullptr;
    cl_uint wait_count = 0;
    const cl_event* wait_list = nullptr;
    cl_event* event = nullptr;
    std::vector<std::shared_ptr<memory>> uses{};  ///< May hold nulls.
    bool blocking = false;
    bool is_launch = false;
    std::optional<spread> quiet_failure{};
};

/// Runs a command. `enqueue` hands it to the driver, without blocking, and stores its event.
cl_int submit(const command& work, const std::function<cl_int(cl_event*)>& enqueue);

/// Claims device memory for an object that is about to be used, under its context's lock.
bool commit(memory& used);

/// Gives the launches that are complete to the watchdog, and forgets them.
void time_finished_launches(context& home);

/// Notes that the program has seen a command complete. Returns false if it must see a failure instead.
bool observe(context& home, long position, const coverage& covered);

/// Ends the batch of launches that share a timeout.
void close_batch(queue& flushed);

/// Waits for everything that is queued, unless a user event could hold it up. Call it with no lock held.
void drain(context& home);

/// Waits until the queue's last command has started, unless a user event could hold it up. Call it with no
/// lock held.
void await_start(queue& target);

/// Loses the context if it is not lost yet, drains it, and returns `status`. Call it with no lock held.
cl_int lose(context& home, cl_int status);

}  // namespace strict::detail
