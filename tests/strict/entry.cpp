// The two functions that the loader looks for, and the way in for every call.
#include "entry.hpp"

#include <algorithm>
#include <cstdlib>

#include "timeline.hpp"

namespace strict::detail {
namespace {

template <auto Slot, class Handle>
cl_int CL_API_CALL retain(Handle handle) {
    count_call(handle);
    const cl_int status = (next.*Slot)(handle);
    if (status == CL_SUCCESS) add_reference(handle);
    return status;
}

template <auto Slot, class Handle>
cl_int CL_API_CALL release(Handle handle) {
    count_call(handle);
    drop_reference(handle);  // First, because the driver may reuse the address at once.
    return (next.*Slot)(handle);
}

void hook_references(cl_icd_dispatch& table) {
#define STRICT_REFERENCES(Kind)                                      \
    table.clRetain##Kind = retain<&cl_icd_dispatch::clRetain##Kind>; \
    table.clRelease##Kind = release<&cl_icd_dispatch::clRelease##Kind>
    STRICT_REFERENCES(Device);
    STRICT_REFERENCES(Context);
    STRICT_REFERENCES(CommandQueue);
    STRICT_REFERENCES(MemObject);
    STRICT_REFERENCES(Sampler);
    STRICT_REFERENCES(Program);
    STRICT_REFERENCES(Kernel);
    STRICT_REFERENCES(Event);
#undef STRICT_REFERENCES
}

cl_int injected_failure(const char* name) {
    const locked state;
    faults& inject = state->inject;
    if (inject.calls_left <= 0 || --inject.calls_left != 0) return CL_SUCCESS;
    inject.failed = name;
    return inject.code;
}

}  // namespace

std::shared_ptr<object> count_call(const void* subject) {
    auto record = find_object(subject);
    const locked state;
    ++state->count.calls;
    if (record && record->home && record->home->reported) ++state->count.calls_after_loss;
    return record;
}

cl_int admit(const char* name, const void* subject, cl_int when_lost) {
    const auto record = count_call(subject);
    context* const home = record ? record->home : nullptr;
    if (const cl_int status = injected_failure(name)) {
        // The caller may take any failure for a lost device, and free host memory that commands still use.
        if (home) drain(*home);
        return status;
    }
    return home && home->lost && when_lost != still_works ? lose(*home, when_lost) : CL_SUCCESS;
}

}  // namespace strict::detail

using namespace strict::detail;

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info name, size_t capacity, void* value, size_t* size) {
    const reply out{capacity, value, size};
    if (name == CL_LAYER_API_VERSION) return out.with<cl_layer_api_version>(CL_LAYER_API_VERSION_100);
    if (name == CL_LAYER_NAME) return out.text("clsafe strict driver");
    return CL_INVALID_VALUE;
}

cl_int CL_API_CALL clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                               const cl_icd_dispatch** own) {
    // A second initialisation would make the layer its own next one.
    if (!target || !own_entries || !own || loaded()) return CL_INVALID_VALUE;
    const size_t shared = std::min<size_t>(entries, sizeof next / sizeof(void*));
    std::memcpy(&next, target, shared * sizeof(void*));

    static cl_icd_dispatch table = next;
    hook_references(table);
    hook_devices(table);
    hook_queues(table);
    hook_memory(table);
    hook_transfers(table);
    hook_programs(table);
    hook_kernels(table);

    *own_entries = static_cast<cl_uint>(shared);
    *own = &table;
    const locked state;
    state->loaded = true;
    if (const char* const name = std::getenv("STRICT_PROFILE")) {
        state->outside_scopes = {strict::profile(name), true};
        // Otherwise PoCL compiles again for each group size and offset, which no GPU driver does.
        setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
        if (!state->now.in_scope) state->now = state->outside_scopes;
    }
    return CL_SUCCESS;
}
