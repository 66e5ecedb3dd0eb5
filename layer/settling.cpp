// Launches that may pause, and that the layer has not waited for.
//
// The core lets further launches follow such a one, and finishes it later if it did pause. Nothing else may
// enter the queue meanwhile. So the layer settles a queue before any other command, and all queues before a
// memory object goes away. A launch whose event the program wants is never left so, because that event would
// tell of an end too early.
//
// An extension's commands reach the driver without passing the layer. Once the program has asked for one,
// every launch that may pause is waited for.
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

}  // namespace

bool may_hold_launches() { return holds_launches; }

void stop_holding_launches() {
    holds_launches = false;
    settle_all_queues();
}

void settle(queue_record& queue) {
    if (!queue.is_unsettled) return;
    const std::lock_guard lock{queue.mutex};
    if (queue.state) report_faults_of([&] { core::settle(*queue.state); });
    queue.is_unsettled = false;
}

void settle_all_queues() {
    const auto is_unsettled = [](const queue_record& queue) { return queue.is_unsettled.load(); };
    for (const std::shared_ptr<queue_record>& queue : queues.all(is_unsettled)) settle(*queue);
}

void hook_settling(cl_icd_dispatch& table) {
    table.clGetExtensionFunctionAddress = find_extension;
    table.clGetExtensionFunctionAddressForPlatform = find_extension_of_platform;
}

}  // namespace clsafe::layer
