// Adopts buffers and images that other code has made.
//
// `adopt_memory` checks that the handle belongs to the queue's context, retains it, and asks the driver for
// its size and flags. The context remembers the result, so one handle has one `allocation`, however often it
// is adopted. A sub-buffer's parent is adopted with it.
#pragma once

#include "images.hpp"

namespace clsafe::detail {

/// Throws unless `native` belongs to the queue's context. `get` is the clGet*Info function for such an
/// object, and `key` asks it for the context.
template <class Native, class Get>
void require_adoptable(const queue_state& queue, Native native, Get get, cl_uint key, const char* what,
                       call_site where) {
    queue.context->health->require_alive(what, where);
    if (native == nullptr) throw error{what, where, {"is null"}};
    if (query<cl_context>(where, get, native, key) != queue.context->native.get())
        throw error{
            what, where, {"belongs to another context than the queue; adopt its queue or context too"}};
}

template <class Value>
Value memory_property(cl_mem native, cl_mem_info key, call_site where) {
    return query<Value>(where, clGetMemObjectInfo, native, key);
}

/// The buffer that `native` is a sub-buffer of, or null.
inline cl_mem parent_of(cl_mem native, call_site where) {
    auto* const parent = memory_property<cl_mem>(native, CL_MEM_ASSOCIATED_MEMOBJECT, where);
    if (parent == nullptr) return nullptr;
    // A driver may name a parent that cannot be queried: an internal buffer, or one that was released.
    std::size_t size = 0;
    const cl_int status = clGetMemObjectInfo(parent, CL_MEM_SIZE, sizeof size, &size, nullptr);
    return status != CL_INVALID_MEM_OBJECT ? parent : nullptr;
}

/// The last dimension of an array is its layers.
inline extent extent_of_image(cl_mem image, call_site where) {
    const auto side = [&](cl_image_info key) {
        return std::max<std::size_t>(query<std::size_t>(where, clGetImageInfo, image, key), 1);
    };
    const auto type = memory_property<cl_mem_object_type>(image, CL_MEM_TYPE, where);
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return {side(CL_IMAGE_WIDTH), side(CL_IMAGE_ARRAY_SIZE), 1};
    const bool has_layers = type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    return {side(CL_IMAGE_WIDTH), side(CL_IMAGE_HEIGHT),
            side(has_layers ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_DEPTH)};
}

inline cl_image_format format_of_image(cl_mem image, call_site where) {
    return query<cl_image_format>(where, clGetImageInfo, image, cl_uint{CL_IMAGE_FORMAT});
}

inline void describe_image(allocation& image, call_site where) {
    image.image_size = extent_of_image(image.native(), where);
    image.format = format_of_image(image.native(), where);
}

/// The type in words, such as "buffer" or "2-D image array".
inline std::string memory_type_text(cl_mem_object_type native) {
    for (const image_type& type : image_types)
        if (type.native == native) return join({type.dimensions, "-D image", type.is_array ? " array" : ""});
    return "buffer";
}

inline std::shared_ptr<allocation> adopt_memory(queue_state& queue, cl_mem native, cl_mem_object_type type,
                                                const char* what, call_site where) {
    require_adoptable(queue, native, clGetMemObjectInfo, CL_MEM_CONTEXT, what, where);
    const bool is_buffer = type == CL_MEM_OBJECT_BUFFER;
    if (memory_property<cl_mem_object_type>(native, CL_MEM_TYPE, where) != type)
        throw error{what, where, {"is not a ", memory_type_text(type)}};
    std::shared_ptr<allocation> memory;
    std::shared_ptr<allocation> whole;
    {
        const std::lock_guard lock{queue.context->mutex};
        const auto known = queue.context->exposed.find(native);
        if (known != queue.context->exposed.end()) memory = known->second.lock();
    }
    if (memory) return memory;

    cl_mem parent = is_buffer ? parent_of(native, where) : nullptr;
    if (parent != nullptr) whole = adopt_memory(queue, parent, type, what, where);
    const auto bytes = memory_property<std::size_t>(native, CL_MEM_SIZE, where);
    require(clRetainMemObject(native), what, where);
    memory = std::make_shared<allocation>(
        queue.context, block{queue.context->own(native), bytes, unique_number(), queue.own}, bytes, where,
        whole);
    memory->untouched = false;
    memory->exposed = true;  // This keeps it out of the pool if a query below throws.
    memory->flags = memory_property<cl_mem_flags>(native, CL_MEM_FLAGS, where);
    if (whole) memory->origin = memory_property<std::size_t>(native, CL_MEM_OFFSET, where);
    if (!is_buffer) describe_image(*memory, where);
    expose(memory);
    return memory;
}

}  // namespace clsafe::detail
