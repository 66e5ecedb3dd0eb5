// The layer's start and end.
//
// The ICD loader loads the libraries that OPENCL_LAYERS names, gives each the table of the calls below it,
// and takes a table in return. Ours is a copy with the calls that the layer follows replaced, so every other
// call passes it by.
#include <unistd.h>

#include <cstring>

#include "hooks.hpp"

namespace clsafe::layer {
namespace {

std::atomic<pid_t> loading_process{
    0};  ///< A child that is forked has the layer's state, and none of its work.
std::atomic<bool> driver_is_gone{false};

void collect_at_exit() {
    if (loading_process != getpid() || driver_is_gone) return;
    stop_holding_launches();
    collect_last_faults();
}

std::string objects_text() {
    std::string never_released;
    const auto add = [&](std::size_t count, const char* one, const char* several) {
        if (count != 0)
            detail::list_item(never_released, detail::join({count, " ", count == 1 ? one : several}));
    };
    add(memories.size(), "memory object", "memory objects");
    add(kernels.size(), "kernel", "kernels");
    add(programs.size(), "program", "programs");
    add(queues.size(), "queue", "queues");
    const memory_report memory = memory_in_use(nullptr);
    std::string text;
    if (!never_released.empty()) text += "\n  never released: " + never_released;
    if (memory.peak_bytes != 0) text += "\n  memory " + memory.text();
    return text;
}

/// This runs after the program's static objects have released what they hold.
[[gnu::destructor]] void summarize() {
    if (loading_process == getpid()) print_summary(objects_text());
}

cl_int answer(const void* data, std::size_t bytes, std::size_t capacity, void* value, std::size_t* size) {
    if (value != nullptr && capacity < bytes) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, data, bytes);
    if (size != nullptr) *size = bytes;
    return CL_SUCCESS;
}

}  // namespace

void watch_for_exit() {
    // Handlers run in reverse order, so one that is registered after the first launch runs before the
    // driver's own.
    static const int registered = std::atexit(collect_at_exit);
    static_cast<void>(registered);
}

}  // namespace clsafe::layer

extern "C" {

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info key, size_t capacity, void* value, size_t* size) {
    constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    constexpr char name[] = "clsafe";
    if (key == CL_LAYER_API_VERSION)
        return clsafe::layer::answer(&version, sizeof version, capacity, value, size);
    if (key == CL_LAYER_NAME) return clsafe::layer::answer(name, sizeof name, capacity, value, size);
    return CL_INVALID_VALUE;
}

cl_int CL_API_CALL clInitLayer(cl_uint entries, const cl_icd_dispatch* below, cl_uint* own_entries,
                               const cl_icd_dispatch** own) {
    using namespace clsafe::layer;
    if (below == nullptr || own_entries == nullptr || own == nullptr) return CL_INVALID_VALUE;
    // A second initialisation would put the layer below itself.
    if (loading_process.exchange(getpid()) != 0) return CL_INVALID_VALUE;
    const std::size_t shared = std::min<std::size_t>(entries, sizeof next / sizeof(void*));
    std::memcpy(&next, below, shared * sizeof(void*));

    static cl_icd_dispatch table = next;
    hook_events(table);
    hook_queues(table);
    hook_settling(table);
    hook_commands(table);
    hook_memory(table);
    hook_programs(table);
    hook_kernels(table);
    hook_launches(table);
    *own_entries = static_cast<cl_uint>(shared);
    *own = &table;
    core::skip_last_wait_if([](cl_context context) { return waiting_in(context) == waiting::is_unsafe; });
    announce_loaded();
    return CL_SUCCESS;
}

// Newer loaders pass over a layer that lacks these two, without a word.

cl_int CL_API_CALL clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* below,
                                             cl_uint* own_entries, const cl_icd_dispatch** own,
                                             const cl_properties*) {
    return clInitLayer(entries, below, own_entries, own);
}

cl_int CL_API_CALL clDeinitLayer() {
    clsafe::layer::driver_is_gone = true;
    return CL_SUCCESS;
}

}  // extern "C"
