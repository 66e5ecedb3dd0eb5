// Every command but a launch: reads, writes, copies, fills, maps and markers.
#include "entry.hpp"
#include "timeline.hpp"

namespace strict::detail {
namespace {

/// Where a function has its byte count or region, and its blocking flag. Zero if it has none.
struct parameters {
    size_t extent = 0;
    size_t blocking = 0;
    bool fills = false;
};

bool is_empty(size_t bytes) { return bytes == 0; }
bool is_empty(const size_t* region) { return region && (region[0] == 0 || region[1] == 0 || region[2] == 0); }

template <class Arg>
void note_use(command& work, [[maybe_unused]] Arg arg) {
    if constexpr (std::is_same_v<Arg, cl_mem>) work.uses.push_back(find<memory>(arg));
}

/// The body of any enqueue function. All end in a wait list and an event; a map then has its status.
template <auto Slot, parameters At, class... Args>
auto enqueue(Args... args) {
    using result = decltype((next.*Slot)(args...));
    constexpr bool maps = std::is_pointer_v<result>;
    constexpr size_t event_at = sizeof...(Args) - (maps ? 2 : 1);

    std::tuple list{args...};
    command work{std::get<0>(list), std::get<event_at - 2>(list), std::get<event_at - 1>(list),
                 std::get<event_at>(list)};
    (note_use(work, args), ...);
    if constexpr (At.blocking != 0) {
        work.blocking = std::get<At.blocking>(list) != CL_FALSE;
        std::get<At.blocking>(list) = CL_FALSE;
    }
    cl_int status = CL_SUCCESS;
    if constexpr (At.extent != 0) {
        if (current().in_scope && is_empty(std::get<At.extent>(list))) status = CL_INVALID_VALUE;
    }

    if constexpr (maps) {
        cl_int* const status_out = std::get<event_at + 1>(list);
        void* mapped = nullptr;
        const auto map = [&](cl_event* done) {
            cl_int code = CL_SUCCESS;
            std::get<event_at>(list) = done;
            std::get<event_at + 1>(list) = &code;
            mapped = std::apply(next.*Slot, list);
            return code;
        };
        if (status == CL_SUCCESS) status = submit(work, map);
        if (status_out) *status_out = status;
        return status == CL_SUCCESS ? mapped : nullptr;
    } else {
        if (status != CL_SUCCESS) return status;
        if (At.fills && !work.event && current().fill_needs_event) return CL_SUCCESS;
        return submit(work, [&](cl_event* done) {
            std::get<event_at>(list) = done;
            return std::apply(next.*Slot, list);
        });
    }
}

cl_int migrate(cl_command_queue target, cl_uint count, const cl_mem* objects, cl_mem_migration_flags flags,
               cl_uint wait_count, const cl_event* wait_list, cl_event* done) {
    command work{target, wait_count, wait_list, done};
    for (cl_uint i = 0; objects && i < count; ++i) note_use(work, objects[i]);
    return submit(work, [&](cl_event* own) {
        return next.clEnqueueMigrateMemObjects(target, count, objects, flags, wait_count, wait_list, own);
    });
}

cl_int marker(cl_command_queue target, cl_event* done) {
    if (!done) return CL_INVALID_VALUE;
    return submit({.queue = target, .event = done},
                  [&](cl_event* own) { return next.clEnqueueMarker(target, own); });
}

}  // namespace

void hook_transfers(cl_icd_dispatch& table) {
#define STRICT_ENQUEUE(name, ...) \
    STRICT_HOOK(name, refused, enqueue<&cl_icd_dispatch::name, parameters{__VA_ARGS__}>)
    STRICT_ENQUEUE(clEnqueueReadBuffer, .extent = 4, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueWriteBuffer, .extent = 4, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueReadBufferRect, .extent = 5, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueWriteBufferRect, .extent = 5, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueReadImage, .extent = 4, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueWriteImage, .extent = 4, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueMapBuffer, .extent = 5, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueMapImage, .extent = 5, .blocking = 2);
    STRICT_ENQUEUE(clEnqueueFillBuffer, .extent = 5, .fills = true);
    STRICT_ENQUEUE(clEnqueueFillImage, .extent = 4, .fills = true);
    STRICT_ENQUEUE(clEnqueueCopyBuffer, .extent = 5);
    STRICT_ENQUEUE(clEnqueueCopyBufferRect, .extent = 5);
    STRICT_ENQUEUE(clEnqueueCopyImage, .extent = 5);
    STRICT_ENQUEUE(clEnqueueCopyImageToBuffer, .extent = 4);
    STRICT_ENQUEUE(clEnqueueCopyBufferToImage, .extent = 5);
    STRICT_ENQUEUE(clEnqueueUnmapMemObject, .extent = 0);
    STRICT_ENQUEUE(clEnqueueMarkerWithWaitList, .extent = 0);
    STRICT_ENQUEUE(clEnqueueBarrierWithWaitList, .extent = 0);
#undef STRICT_ENQUEUE
    STRICT_HOOK(clEnqueueMigrateMemObjects, refused, migrate);
    STRICT_HOOK(clEnqueueMarker, refused, marker);
    STRICT_PASS(clEnqueueBarrier, refused);
    STRICT_PASS(clEnqueueWaitForEvents, refused);
}

}  // namespace strict::detail
