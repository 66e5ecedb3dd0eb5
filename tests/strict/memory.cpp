// Buffers, images and samplers, and the account of device memory.
#include <algorithm>

#include "entry.hpp"
#include "timeline.hpp"

namespace strict::detail {
namespace {

constexpr unsigned char garbage_byte = 0xCD;

size_t size_of(cl_mem handle) { return ask<size_t>(next.clGetMemObjectInfo, handle, CL_MEM_SIZE); }

/// `whole` is the buffer whose storage the object shares, if any.
cl_mem adopt_memory(cl_mem handle, cl_context owner, cl_mem_flags flags, cl_mem whole, bool garbage) {
    if (!handle) return nullptr;
    const auto record = std::make_shared<memory>();
    record->size = size_of(handle);
    record->garbage = garbage;
    if (!whole && !(flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_USE_HOST_PTR)))
        record->device_bytes = record->size;
    adopt(handle, record, whole ? static_cast<void*>(whole) : owner);
    const locked state;
    if (record->generation == state->now.generation) state->count.live_bytes += record->device_bytes;
    state->count.peak_bytes = std::max(state->count.peak_bytes, state->count.live_bytes);
    return handle;
}

bool driver_can_allocate(cl_context owner, size_t size) {
    const auto home = find<context>(owner);
    return home && size <= ask<cl_ulong>(next.clGetDeviceInfo, home->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

cl_mem create_buffer(cl_context owner, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
    const settings now = current();
    if ((now.in_scope && size == 0) || exceeds(size, now.max_allocation)) {
        return fail(status, CL_INVALID_BUFFER_SIZE);
    }
    // The garbage is copied in rather than filled, because a fill would wait for the kernels that are
    // running.
    const bool blank = !host && !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR));
    const bool soil = now.in_scope && blank && driver_can_allocate(owner, size);
    std::vector<unsigned char> garbage(soil ? size : 0, garbage_byte);
    const cl_mem handle =
        soil ? next.clCreateBuffer(owner, flags | CL_MEM_COPY_HOST_PTR, size, garbage.data(), status)
             : next.clCreateBuffer(owner, flags, size, host, status);
    if (handle) ++locked {
            } -> count.buffers_created;
    return adopt_memory(handle, owner, flags, nullptr, soil);
}

cl_mem create_sub_buffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type, const void* region,
                         cl_int* status) {
    const auto parent = find<memory>(whole);
    const cl_mem handle = next.clCreateSubBuffer(whole, flags, type, region, status);
    return adopt_memory(handle, nullptr, flags, whole, parent && parent->garbage);
}

cl_int memory_info(cl_mem handle, cl_mem_info name, size_t capacity, void* value, size_t* size) {
    const auto record = find<memory>(handle);
    if (!record || !record->garbage || name != CL_MEM_FLAGS) {
        return next.clGetMemObjectInfo(handle, name, capacity, value, size);
    }
    const auto flags = ask<cl_mem_flags>(next.clGetMemObjectInfo, handle, name);
    return reply{capacity, value, size}.with(flags & ~cl_mem_flags{CL_MEM_COPY_HOST_PTR});
}

cl_int set_destructor_callback(cl_mem handle, void(CL_CALLBACK* function)(cl_mem, void*), void* data) {
    if (current().withholds_destructor_callbacks) return CL_SUCCESS;
    return next.clSetMemObjectDestructorCallback(handle, function, data);
}

bool hidden(const limits& now, const cl_image_format& format, cl_mem_flags flags) {
    if (format.image_channel_order == now.read_only_order && !(flags & CL_MEM_READ_ONLY)) return true;
    return now.no_images || (now.only_rgba && format.image_channel_order != CL_RGBA);
}

size_t longest_side(const cl_image_desc& shape) {
    switch (shape.image_type) {
        case CL_MEM_OBJECT_IMAGE1D_BUFFER:
            return 0;  // It has a limit of its own.
        case CL_MEM_OBJECT_IMAGE1D:
        case CL_MEM_OBJECT_IMAGE1D_ARRAY:
            return shape.image_width;
        case CL_MEM_OBJECT_IMAGE3D:
            return std::max({shape.image_width, shape.image_height, shape.image_depth});
        default:
            return std::max(shape.image_width, shape.image_height);
    }
}

cl_mem create_image(cl_context owner, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* shape, void* host, cl_int* status) {
    const settings now = current();
    if (now.no_images) return fail(status, CL_INVALID_OPERATION);
    if (format && hidden(now, *format, flags)) return fail(status, CL_IMAGE_FORMAT_NOT_SUPPORTED);
    if (shape && exceeds(longest_side(*shape), now.image_extent)) return fail(status, CL_INVALID_IMAGE_SIZE);
    const cl_mem handle = next.clCreateImage(owner, flags, format, shape, host, status);
    if (!handle) return nullptr;
    if (exceeds(size_of(handle), now.max_allocation)) {
        next.clReleaseMemObject(handle);
        return fail(status, CL_INVALID_IMAGE_SIZE);
    }
    return adopt_memory(handle, owner, flags, shape->buffer, false);
}

cl_mem create_image_2d(cl_context owner, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t row_pitch, void* host, cl_int* status) {
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height, 1, 1, row_pitch, 0, 0, 0, {}};
    return create_image(owner, flags, format, &shape, host, status);
}

cl_mem create_image_3d(cl_context owner, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void* host,
                       cl_int* status) {
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 1, row_pitch,
                              slice_pitch,           0,     0,      {}};
    return create_image(owner, flags, format, &shape, host, status);
}

/// OpenCL 3.0 defines no memory properties, so its creation functions are the older ones.
template <auto Create, class... Args>
cl_mem without_properties(cl_context owner, const cl_mem_properties* list, Args... args) {
    if (list && list[0] != 0) return fail(std::get<cl_int*>(std::tuple{args...}), CL_INVALID_PROPERTY);
    return Create(owner, args...);
}

cl_int image_formats(cl_context owner, cl_mem_flags flags, cl_mem_object_type type, cl_uint capacity,
                     cl_image_format* formats, cl_uint* count) {
    if (formats && capacity == 0) return CL_INVALID_VALUE;
    cl_uint real = 0;
    if (const cl_int status = next.clGetSupportedImageFormats(owner, flags, type, 0, nullptr, &real))
        return status;
    std::vector<cl_image_format> all(real);
    if (real != 0) next.clGetSupportedImageFormats(owner, flags, type, real, all.data(), nullptr);
    std::erase_if(
        all, [now = current(), flags](const cl_image_format& format) { return hidden(now, format, flags); });
    if (formats) std::copy_n(all.begin(), std::min<size_t>(capacity, all.size()), formats);
    if (count) *count = static_cast<cl_uint>(all.size());
    return CL_SUCCESS;
}

template <auto Slot, class... Args>
cl_sampler create_sampler(cl_context owner, Args... args) {
    if (current().no_images) return fail(std::get<cl_int*>(std::tuple{args...}), CL_INVALID_OPERATION);
    return create<Slot, object>(owner, args...);
}

}  // namespace

memory::~memory() {
    if (committed) home->committed_bytes -= device_bytes;
    const locked state;
    if (generation == state->now.generation) state->count.live_bytes -= device_bytes;
}

bool commit(memory& used) {
    if (auto* const whole = dynamic_cast<memory*>(used.parent.get())) return commit(*whole);
    if (used.committed || used.device_bytes == 0) return true;
    if (exceeds(used.home->committed_bytes + used.device_bytes, current().global_memory)) return false;
    used.home->committed_bytes += used.device_bytes;
    used.committed = true;
    return true;
}

void hook_memory(cl_icd_dispatch& table) {
    STRICT_HOOK(clCreateBuffer, refused, create_buffer);
    STRICT_HOOK(clCreateBufferWithProperties, refused, without_properties<create_buffer>);
    STRICT_HOOK(clCreateSubBuffer, refused, create_sub_buffer);
    STRICT_HOOK(clCreateImage, refused, create_image);
    STRICT_HOOK(clCreateImageWithProperties, refused, without_properties<create_image>);
    STRICT_HOOK(clCreateImage2D, refused, create_image_2d);
    STRICT_HOOK(clCreateImage3D, refused, create_image_3d);
    STRICT_HOOK(clGetSupportedImageFormats, still_works, image_formats);
    STRICT_HOOK(clGetMemObjectInfo, still_works, memory_info);
    STRICT_PASS(clGetImageInfo, still_works);
    STRICT_HOOK(clSetMemObjectDestructorCallback, still_works, set_destructor_callback);
    STRICT_HOOK(clCreateSampler, refused, create_sampler<&cl_icd_dispatch::clCreateSampler>);
    STRICT_HOOK(clCreateSamplerWithProperties, refused,
                create_sampler<&cl_icd_dispatch::clCreateSamplerWithProperties>);
    STRICT_PASS(clGetSamplerInfo, still_works);
}

}  // namespace strict::detail
