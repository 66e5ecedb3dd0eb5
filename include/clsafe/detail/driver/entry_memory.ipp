// Defines the entry points of core.hpp for buffers, images, samplers and pinned arrays.
//
// Most of them take a `memory_span`, which is a range of bytes in an allocation together with a queue, and
// pass it on to the header that does the work, such as transfers.hpp, copies.hpp or mappings.hpp.
#pragma once

#include "adoption.hpp"
#include "mappings.hpp"

namespace clsafe::detail::core {

CLSAFE_API memory_span allocate(const queue_ptr& queue, std::uint64_t count, std::size_t element, bool zeroed,
                                call_site where) {
    memory_span view = new_span(queue, "a buffer", count, element, where);
    view.memory->zeroed = zeroed;
    if (!zeroed) view.memory->unwritten_version = view.memory->version.load();
    return view;
}

CLSAFE_API memory_span adopt_buffer(const queue_ptr& queue, cl_mem native, std::optional<std::size_t> count,
                                    std::size_t element, call_site where) {
    const char* const what = "an adopted buffer";
    std::shared_ptr<allocation> memory = adopt_memory(*queue, native, CL_MEM_OBJECT_BUFFER, what, where);
    const std::size_t capacity = memory->bytes;
    const bool fits = count ? *count <= capacity / element : capacity % element == 0;
    if (!fits)
        throw size_error{what,
                         where,
                         {"has ", bytes_text(capacity), ", which is not ",
                          count ? join({"enough for ", *count}) : "a whole number of", " elements of ",
                          element, " bytes"}};
    return {queue, std::move(memory), 0, count ? *count * element : capacity};
}

CLSAFE_API memory_span allocate_over(const queue_ptr& queue, std::uint64_t count, std::size_t element,
                                     const std::function<std::shared_ptr<void>(std::size_t)>& make,
                                     call_site where) {
    allocator source{*queue, "a buffer", count, element, where};
    const std::size_t capacity = std::max(source.bytes(), element);
    const std::shared_ptr<void> storage = make(capacity);
    if (!storage) source.refuse("the driver has no room for it");
    const auto make_buffer = [&](cl_int& status) {
        return clCreateBuffer(queue->context->native.get(), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, capacity,
                              storage.get(), &status);
    };
    const auto touch = [&](cl_mem buffer) { return enqueue_zeros(*queue, buffer, capacity); };
    block created = source.create(capacity, make_buffer, touch);
    auto memory = std::make_shared<allocation>(queue->context, std::move(created), source.bytes(), where);
    memory->storage = storage;
    return {queue, std::move(memory), 0, source.bytes()};
}

CLSAFE_API std::shared_ptr<void> allocate_pinned(const queue_ptr& queue, std::uint64_t count,
                                                 std::size_t element, call_site where) {
    const std::size_t bytes = allocator{*queue, "a pinned array", count, element, where}.bytes();
    if (bytes == 0) return {};
    auto pinned = std::make_shared<pinned_block>(*queue, bytes, where);
    const std::pair<const char*, std::size_t> entry{pinned->data(), bytes};
    std::memset(pinned->data(), 0, bytes);
    auto unpin = [context = queue->context, pinned, entry](void*) mutable {
        std::unique_lock lock{context->mutex};
        std::erase(context->pinned, entry);
        lock.unlock();
        pinned.reset();
    };
    std::shared_ptr<void> owner{pinned->data(), std::move(unpin)};
    const std::lock_guard lock{queue->context->mutex};
    queue->context->pinned.push_back(entry);
    return owner;
}

CLSAFE_API cl_mem native_memory(const memory_span& view, call_site where) {
    if (!view.memory) return nullptr;
    const command description{"handing out a buffer", where};
    require_unmapped(*view.memory, description.what, where, false);
    const bool pending = expose(view.memory);
    const cl_int status = view.queue->try_submit(description, [&] { return use(*view.queue, *view.memory); });
    view.queue->check(status, description.what, where);
    // The caller may use it on any queue.
    if (pending) view.queue->finish(description.what, where);
    return view.memory->native();
}

CLSAFE_API memory_span on_queue(const memory_span& view, const queue_ptr& queue, call_site where) {
    if (view.memory) require_context(*view.memory, *queue, "a view", where);
    return {queue, view.memory, view.offset, view.bytes};
}

CLSAFE_API void write(const memory_span& to, const void* host, call_site where) {
    transfer_now(to, const_cast<void*>(host), true, where);
}
CLSAFE_API void read(const memory_span& from, void* host, call_site where) {
    transfer_now(from, host, false, where);
}

CLSAFE_API void prepare_host(const memory_span& from, void* host) {
    constexpr std::size_t large_read_bytes = std::size_t{8} << 20;
    if (from.bytes < large_read_bytes || from.queue->device().type != device_type::gpu) return;
    if (from.queue->context->health->lost) return;
    clFlush(from.queue->native());
    staging& routes = from.queue->context->part<staging>(from.queue->context->staging);
    routes.down.touch(static_cast<char*>(host), from.bytes);
}

CLSAFE_API event_ptr transfer_async(const memory_span& view, void* host, bool to_device,
                                    std::shared_ptr<void> owner, call_site where) {
    if (view.bytes == 0) return {};
    const std::uint64_t serial = view.queue->last_serial();
    return std::make_shared<event_state>(
        event_state{view.queue, transfer_later(view, host, to_device, std::move(owner), where), serial});
}

CLSAFE_API void transfer_box(const memory_span& view, std::size_t element, const range& part,
                             const extent& shape, const host_rows& host, bool to_device, call_site where) {
    transfer_checked_box(view, element, part, shape, host, to_device, where);
}

CLSAFE_API void fill(const memory_span& view, const void* value, std::size_t size, call_site where) {
    fill_elements(view, static_cast<const char*>(value), size, where);
}
CLSAFE_API void copy(const memory_span& to, const memory_span& from, call_site where) {
    copy_elements(to, from, where);
}
CLSAFE_API std::shared_ptr<void> map(const memory_span& view, bool writable, call_site where) {
    return map_elements(view, writable, where);
}

CLSAFE_API memory_span allocate_image(const queue_ptr& queue, const image_type& type, const range& size,
                                      cl_image_format format, std::size_t pixel, call_site where) {
    return create_image(queue, type, size, format, pixel, where);
}

CLSAFE_API memory_span adopt_image(const queue_ptr& queue, cl_mem native, const image_type& type,
                                   std::size_t pixel, call_site where) {
    const auto memory = adopt_memory(*queue, native, type.native, "an adopted image", where);
    require_pixel_size(memory->format, pixel, where);
    return {queue, memory, 0, static_cast<std::size_t>(volume(memory->image_size)) * pixel};
}

CLSAFE_API extent size_of_image(const memory_span& image) { return image.memory->image_size; }

CLSAFE_API std::shared_ptr<sampler_state> make_sampler(const queue_ptr& queue, bool normalized,
                                                       cl_addressing_mode addressing, cl_filter_mode filter,
                                                       call_site where) {
    queue->context->health->require_alive("a sampler", where);
    if (queue->device().limits.image2d[0] == 0)
        throw limit_error{
            "a sampler", where, {"cannot be made: ", queue->device().name, " has no image support"}};
    if (!normalized && (addressing == CL_ADDRESS_REPEAT || addressing == CL_ADDRESS_MIRRORED_REPEAT))
        throw error{"a sampler", where, {"that repeats needs normalized coordinates"}};
    cl_int status = CL_SUCCESS;
    std::unique_lock lock{queue->context->mutex};
    handle<cl_sampler>& kept = queue->context->samplers[{normalized, addressing, filter}];
    if (!kept)
        kept = queue->context->own(
            create_sampler(queue->context->native.get(), normalized, addressing, filter, status));
    auto sampler = std::make_shared<sampler_state>(sampler_state{queue, kept.get()});
    lock.unlock();
    queue->check(status, "a sampler", where);
    return sampler;
}

}  // namespace clsafe::detail::core
