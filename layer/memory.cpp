// Buffers and images: who made each, whether a new one fits, and a bound on those that are released but not
// yet free.
//
// Many drivers create a buffer without looking for room, and fail some later call. So a request is compared
// with the device's limits when it is made.
#include <algorithm>

#include "hooks.hpp"

namespace clsafe::layer {
namespace {

using detail::bytes_text;

struct memory_limits {
    std::uint64_t allocation = 0;  ///< Of the device that allows the most.
    std::uint64_t total = 0;       ///< Of all the context's devices.
};

struct memory_ledger {
    std::mutex mutex;
    std::map<cl_context, std::uint64_t> on_device;
    std::uint64_t live = 0, peak = 0, device_bytes = 0;
    std::uint64_t released = 0;  ///< Since the layer last waited. The driver may not have freed it yet.
};

// Never destroyed: the summary reads it last.
memory_ledger& ledger = *new memory_ledger;

memory_limits limits_of(cl_context context) {
    memory_limits limits;
    for (cl_device_id device :
         ask_list<cl_device_id>(clGetContextInfo, context, cl_uint{CL_CONTEXT_DEVICES})) {
        limits.allocation = std::max(
            limits.allocation, ask<cl_ulong>(clGetDeviceInfo, device, cl_uint{CL_DEVICE_MAX_MEM_ALLOC_SIZE}));
        limits.total += ask<cl_ulong>(clGetDeviceInfo, device, cl_uint{CL_DEVICE_GLOBAL_MEM_SIZE});
    }
    return limits;
}

bool lies_on_device(cl_mem_flags flags) {
    return (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)) == 0;
}

/// Reports a request that cannot be met. Returns `CL_SUCCESS` unless the run is strict and there was one.
cl_int make_room(cl_context context, cl_mem_flags flags, std::uint64_t bytes, const char* what,
                 const caller& from) {
    const memory_limits limits = limits_of(context);
    if (limits.total == 0) return CL_SUCCESS;
    std::unique_lock lock{ledger.mutex};
    ledger.device_bytes = limits.total;
    const auto found = ledger.on_device.find(context);
    const std::uint64_t needed =
        detail::saturating_sum(found != ledger.on_device.end() ? found->second : 0, bytes);
    const bool too_much = lies_on_device(flags) && needed > limits.total;
    // A released buffer keeps its memory until its commands have run, and a program can be far ahead of them.
    const bool crowded = !too_much && ledger.released > (limits.total - std::min(needed, limits.total)) / 2;
    if (crowded) ledger.released = 0;
    lock.unlock();
    if (crowded) finish_queues_of(context);
    if (bytes <= limits.allocation && !too_much) return CL_SUCCESS;

    const bool too_large = bytes > limits.allocation;
    const std::string limit =
        too_large ? "one allocation on this device is at most " + bytes_text(limits.allocation)
                  : "the device's memory is " + bytes_text(limits.total) + " in all";
    report(
        limit_error{what,
                    from.site(),
                    {"needs ", bytes_text(bytes), ", but ", limit, "\n  ", memory_in_use(context).text()}});
    if (!is_strict()) return CL_SUCCESS;
    return too_large ? CL_INVALID_BUFFER_SIZE : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

/// The extent in each coordinate that the image has, a layer of an array being one. Zeros for the rest.
extent pixels_of(cl_mem image, cl_mem_object_type type) {
    const auto side = [&](cl_image_info key) { return ask<std::size_t>(clGetImageInfo, image, key); };
    const std::size_t width = side(CL_IMAGE_WIDTH);
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return {width, side(CL_IMAGE_ARRAY_SIZE), 0};
    if (type == CL_MEM_OBJECT_IMAGE2D) return {width, side(CL_IMAGE_HEIGHT), 0};
    if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) return {width, side(CL_IMAGE_HEIGHT), side(CL_IMAGE_ARRAY_SIZE)};
    if (type == CL_MEM_OBJECT_IMAGE3D) return {width, side(CL_IMAGE_HEIGHT), side(CL_IMAGE_DEPTH)};
    return {width, 0, 0};
}

cl_mem follow_memory(cl_mem memory, const caller& from) {
    if (memory == nullptr) return memory;
    core::note_new_memory(memory);
    const auto property = [&]<class Value>(Value, cl_mem_info key) {
        return ask<Value>(clGetMemObjectInfo, memory, key);
    };
    auto record = std::make_shared<memory_record>();
    record->context = property(cl_context{}, CL_MEM_CONTEXT);
    record->bytes = property(std::size_t{}, CL_MEM_SIZE);
    record->is_own_storage = !memories.find(property(cl_mem{}, CL_MEM_ASSOCIATED_MEMOBJECT));
    record->is_on_device = lies_on_device(property(cl_mem_flags{}, CL_MEM_FLAGS));
    record->where = from.site();
    const cl_mem_object_type type = property(cl_mem_object_type{}, CL_MEM_TYPE);
    if (type != CL_MEM_OBJECT_BUFFER && type != CL_MEM_OBJECT_PIPE) record->pixels = pixels_of(memory, type);
    if (record->is_own_storage) {
        const std::lock_guard lock{ledger.mutex};
        if (record->is_on_device) ledger.on_device[record->context] += record->bytes;
        ledger.live += record->bytes;
        ledger.peak = std::max(ledger.peak, ledger.live);
    }
    memories.add(memory, std::move(record));
    return memory;
}

cl_mem refuse_memory(cl_int refusal, cl_int* status) {
    if (status != nullptr) *status = refusal;
    return nullptr;
}

cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                                 cl_int* status) {
    const caller from;
    if (const cl_int refusal = make_room(context, flags, bytes, "clCreateBuffer", from))
        return refuse_memory(refusal, status);
    return follow_memory(next.clCreateBuffer(context, flags, bytes, host, status), from);
}

cl_mem CL_API_CALL create_buffer_with_properties(cl_context context, const cl_mem_properties* properties,
                                                 cl_mem_flags flags, size_t bytes, void* host,
                                                 cl_int* status) {
    const caller from;
    if (const cl_int refusal = make_room(context, flags, bytes, "clCreateBufferWithProperties", from))
        return refuse_memory(refusal, status);
    return follow_memory(next.clCreateBufferWithProperties(context, properties, flags, bytes, host, status),
                         from);
}

/// Only the driver knows an image's size, so it is compared with the limits once it exists.
template <auto Slot, class... Arguments>
cl_mem CL_API_CALL create_image(cl_context context, Arguments... arguments) {
    const caller from;
    cl_mem image = (next.*Slot)(context, arguments...);
    if (image == nullptr) return image;
    if (ask<cl_mem>(clGetMemObjectInfo, image, cl_uint{CL_MEM_ASSOCIATED_MEMOBJECT}) == nullptr)
        make_room(context, ask<cl_mem_flags>(clGetMemObjectInfo, image, cl_uint{CL_MEM_FLAGS}),
                  ask<std::size_t>(clGetMemObjectInfo, image, cl_uint{CL_MEM_SIZE}), "an image", from);
    return follow_memory(image, from);
}

template <auto Slot, class... Arguments>
cl_mem CL_API_CALL create_other_memory(Arguments... arguments) {
    const caller from;
    return follow_memory((next.*Slot)(arguments...), from);
}

cl_int CL_API_CALL release_memory(cl_mem memory) {
    const std::shared_ptr<memory_record> last = memories.release(memory);
    // A launch that is run again needs its memory. A parent that was fetched from its sub-buffer has no
    // record.
    if (last || memories.borrow(memory) == nullptr) settle_all_queues();
    if (last && last->is_own_storage) {
        const std::lock_guard lock{ledger.mutex};
        ledger.live -= last->bytes;
        ledger.released += last->bytes;
        if (last->is_on_device && (ledger.on_device[last->context] -= last->bytes) == 0)
            ledger.on_device.erase(last->context);
    }
    return next.clReleaseMemObject(memory);
}

}  // namespace

memory_report memory_in_use(cl_context context) {
    memory_report in_use;
    std::map<std::string, memory_report::site> by_site;
    for (const std::shared_ptr<memory_record>& memory : memories.all()) {
        if (!memory->is_own_storage || (context != nullptr && memory->context != context)) continue;
        memory_report::site& site = by_site[memory->where.text()];
        site.where = memory->where.text();
        ++site.count;
        site.bytes += memory->bytes;
        in_use.live_bytes += memory->bytes;
    }
    for (const auto& [where, site] : by_site) in_use.sites.push_back(site);
    std::sort(in_use.sites.begin(), in_use.sites.end(),
              [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
    const std::lock_guard lock{ledger.mutex};
    in_use.peak_bytes = ledger.peak;
    in_use.device_bytes = ledger.device_bytes;
    return in_use;
}

void hook_memory(cl_icd_dispatch& table) {
    using calls = cl_icd_dispatch;
    table.clCreateBuffer = create_buffer;
    table.clCreateBufferWithProperties = create_buffer_with_properties;
    table.clCreateImage = create_image<&calls::clCreateImage>;
    table.clCreateImage2D = create_image<&calls::clCreateImage2D>;
    table.clCreateImage3D = create_image<&calls::clCreateImage3D>;
    table.clCreateImageWithProperties = create_image<&calls::clCreateImageWithProperties>;
    table.clCreateSubBuffer = create_other_memory<&calls::clCreateSubBuffer>;
    table.clCreateFromGLBuffer = create_other_memory<&calls::clCreateFromGLBuffer>;
    table.clCreateFromGLTexture = create_other_memory<&calls::clCreateFromGLTexture>;
    table.clRetainMemObject = [](cl_mem handle) {
        return count_retain(next.clRetainMemObject(handle), memories, handle);
    };
    table.clReleaseMemObject = release_memory;
}

}  // namespace clsafe::layer
