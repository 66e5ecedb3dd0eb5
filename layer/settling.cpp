// Keeps the program's other commands out of a launch that runs as several.
//
// While a launch is under way, the commands of other threads wait for their turn. And a warm launch that may
// pause is held: it is not waited for, further launches may follow it, and the core finishes it later if it
// did pause. So the layer settles a queue before any other command, and all queues before a memory object
// goes away. A launch whose event the program wants is never left so, because that event would tell of an end
// too early.
//
// An extension's commands reach the driver without passing the layer. Once the program has asked for one,
// every launch that may pause is waited for.
#include <thread>

#include "hooks.hpp"

namespace clsafe::layer {
namespace {

std::atomic<bool> holds_launches{true};

void note_extension(const char* name) {
    if (name != nullptr && std::string_view{name}.starts_with("clEnqueue")) stop_holding_launches();
}

void* CL_API_CALL find_extension(const char* name) {
    void* const function = next.clGetExtensionFunctionAddress(name);
    if (function != nullptr) note_extension(name);
    return function;
}

void* CL_API_CALL find_extension_of_platform(cl_platform_id platform, const char* name) {
    void* const function = next.clGetExtensionFunctionAddressForPlatform(platform, name);
    if (function != nullptr) note_extension(name);
    return function;
}

/// The caller holds the queue's mutex.
void settle_locked(queue_record& queue) {
    if (queue.is_unsettled && queue.state) report_faults_of([&] { core::settle(*queue.state); });
    queue.is_unsettled = false;
}

}  // namespace

bool may_hold_launches() { return holds_launches; }

void stop_holding_launches() {
    holds_launches = false;
    settle_all_queues();
}

void settle(queue_record& queue) {
    if (!queue.is_unsettled) return;
    const std::lock_guard lock{queue.mutex};
    settle_locked(queue);
}

void settle_all_queues() {
    const auto is_unsettled = [](const queue_record& queue) { return queue.is_unsettled.load(); };
    for (const std::shared_ptr<queue_record>& queue : queues.all(is_unsettled)) settle(*queue);
}

launch_turn::launch_turn(queue_record& queue) : queue_{queue}, lock_{queue.mutex} {
    queue.is_launching = true;
    // A command that another thread has begun goes first, unless it might block until this thread acts.
    while (queue.commands_under_way != 0 && waiting_in(queue.context) == waiting::is_safe)
        std::this_thread::sleep_for(std::chrono::microseconds{20});
}

void launch_turn::note_outcome(bool is_held) {
    if (queue_.is_unsettled != is_held) queue_.is_unsettled = is_held;
    // Another thread may have set a callback during the launch, and found nothing to settle yet.
    if (is_held && (!may_hold_launches() || waiting_in(queue_.context) != waiting::is_safe))
        settle_locked(queue_);
}

void begin_command(queue_record& queue) {
    // Counting first means that a launch either sees this command, or is seen by it.
    ++queue.commands_under_way;
    if (!queue.is_launching && !queue.is_unsettled) return;
    --queue.commands_under_way;
    const std::lock_guard lock{queue.mutex};
    settle_locked(queue);
    ++queue.commands_under_way;
}

void end_command(queue_record& queue) { --queue.commands_under_way; }

void hook_settling(cl_icd_dispatch& table) {
    table.clGetExtensionFunctionAddress = find_extension;
    table.clGetExtensionFunctionAddressForPlatform = find_extension_of_platform;
}

}  // namespace clsafe::layer
