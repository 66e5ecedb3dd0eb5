// Sets the arguments of one compiled kernel, and enqueues it over one box of a launch's range.
#pragma once

#include "bind.hpp"
#include "variants.hpp"

namespace clsafe::detail {

/// The work-items of one enqueue, counted from the range's first, and their groups.
struct launch_part {
    box items;
    extent local{};  ///< Zeros if the driver chooses.
};

/// What clEnqueueNDRangeKernel is told.
struct launch_shape {
    unsigned dimensions = 1;
    extent local{}, global{}, offset{};
};

/// A required size may have more dimensions than the range.
constexpr unsigned dimensions_with(const range& items, const extent& local) {
    return local[2] > 1 ? 3U : std::max(items.dimensions(), local[1] > 1 ? 2U : 1U);
}

/// A variant is always launched from id 0, because drivers narrow the offset.
inline launch_shape shape_for(const range& items, const compiled_kernel& code, const launch_part& part) {
    launch_shape shape{dimensions_with(items, part.local), part.local, part.items.size};
    if (code.masks) shape.global = padded(part.items.size, part.local);
    for (std::size_t d = 0; d < 3 && code.original; ++d)
        shape.offset[d] = items.first()[d] + part.items.first[d];
    return shape;
}

[[noreturn]] CLSAFE_OUT_OF_LINE inline void refuse_set_argument(const bound_launch& launch, std::size_t index,
                                                                std::size_t size, cl_int status) {
    // Only a kernel whose parameters nobody could tell gets this far with a wrong argument.
    const bool is_wrong =
        status == CL_INVALID_ARG_SIZE || status == CL_INVALID_ARG_VALUE || status == CL_INVALID_MEM_OBJECT;
    if (!is_wrong || index >= launch.arguments.slots.size())
        require(status, launch.kernel.subject(), launch.call.where);
    refuse_argument(
        launch.kernel, index, launch.call.where,
        join({"the driver refuses the argument, of ", size, " bytes, with ", status_text(status)}));
}

inline void set_argument(const bound_launch& launch, compiled_kernel& code, std::size_t index,
                         std::size_t size, const void* data) {
    const cl_int status = clSetKernelArg(code.native.get(), static_cast<cl_uint>(index), size, data);
    if (status != CL_SUCCESS) refuse_set_argument(launch, index, size, status);
}

/// `which` has at least the parameters whose arguments differ from what `code` was last given.
inline void set_arguments(const bound_launch& launch, compiled_kernel& code, index_set which,
                          const extent& local) {
    which.for_each(launch.arguments.slots.size(), [&](std::size_t i) {
        const bound_argument& slot = launch.arguments.slots[i];
        std::size_t size = slot.size;
        std::uint64_t identity = slot.identity;
        if (slot.data == nullptr) {
            // OpenCL takes no empty `__local` argument, and a failed check may touch one element.
            const std::uint64_t element =
                std::max<std::uint64_t>(slot.accepted.type->size, launch.kernel.parameters[i].type_size());
            identity = std::max(slot.bytes_in(local), element);
            size = static_cast<std::size_t>(identity);
        }
        const bool has_identity = slot.accepted.kind != argument_kind::bytes;
        if (has_identity && !code.shared && code.last_set[i] == identity) return;
        code.last_set[i].reset();
        set_argument(launch, code, i, size, slot.data);
        if (has_identity) code.last_set[i] = identity;
    });
}

/// Tells a variant which part of the range it runs, and where its buffers start and end.
inline void set_hidden_words(const bound_launch& launch, compiled_kernel& code, const launch_part& part) {
    const range& items = launch.arguments.items;
    std::vector<std::uint64_t>& words = code.words;
    for (std::size_t d = 0; d < 3; ++d) {
        words[word::first_id + d] = items.first()[d] + part.items.first[d];
        words[word::item_count + d] = part.items.size[d];
        words[word::global_size + d] = items.size()[d];
        words[word::global_offset + d] = items.first()[d];
        if (code.masks) continue;
        words[word::first_group + d] = part.local[d] == 0 ? 0 : part.items.first[d] / part.local[d];
        words[word::group_count + d] = part.local[d] == 0 ? 0 : divide_up(items.size()[d], part.local[d]);
    }
    const kernel_source& source = *launch.kernel.code;
    for (std::size_t i = 0; i < launch.arguments.slots.size(); ++i) {
        if (source.slots[i] < 0) continue;
        const bound_argument& slot = launch.arguments.slots[i];
        const auto place = static_cast<std::size_t>(source.slots[i]);
        words[word::shift(place)] = static_cast<std::uint64_t>(slot.shift);
        words[word::start(place)] = static_cast<std::uint64_t>(slot.start);
        words[word::bytes(place)] = code.form.checked ? slot.bytes_in(part.local) : 0;
        if ((code.form.by_index & source.origin_of(i)) != 0)
            words[word::last(place)] =
                slot.bytes_in(part.local) / launch.kernel.parameters[i].type_size() - 1;
    }
    set_argument(launch, code, launch.arguments.slots.size(), words.size() * sizeof words[0], words.data());
}

/// Enqueues a kernel whose arguments are set, and returns the driver's status.
/// With `smallest`, it is a slice that could not have been made shorter.
inline cl_int submit_kernel(const bound_launch& launch, const compiled_kernel& code,
                            const launch_shape& shape, cl_event* wanted, bool smallest = false) {
    queue_state& queue = launch.queue();
    const command described{launch.kernel.name, launch.call.where, true, code.form.checked, smallest};
    return queue.try_launch(described, wanted, [&](cl_event* event) {
        for (const bound_argument& slot : launch.arguments.slots)
            if (slot.memory != nullptr)
                if (const cl_int status = use(queue, *slot.memory); status != CL_SUCCESS) return status;
        const std::size_t* const offset = same(shape.offset, {}) ? nullptr : shape.offset.data();
        const std::size_t* const local = shape.local[0] == 0 ? nullptr : shape.local.data();
        return clEnqueueNDRangeKernel(queue.native(), code.native.get(), shape.dimensions, offset,
                                      shape.global.data(), local, 0, nullptr, event);
    });
}

inline bool wants_events(const launch_call& call) {
    return call.foreign() != nullptr && call.foreign()->wants_events;
}

/// Gives other code the events of the first and the last command of a launch that it ordered.
inline void hand_out_event(const launch_call& call, cl_event event) {
    if (!wants_events(call)) return;
    foreign_launch& foreign = *call.foreign();
    require(clRetainEvent(event), "an event", call.where);
    if (foreign.first == nullptr)
        foreign.first = foreign.last;
    else
        clReleaseEvent(foreign.last);
    foreign.last = event;
}

CLSAFE_OUT_OF_LINE inline cl_int submit_with_event(const bound_launch& launch, const compiled_kernel& code,
                                                   const launch_shape& shape) {
    queue_state& queue = launch.queue();
    const double start = queue.observed() ? now() : 0;
    cl_event raw = nullptr;
    const cl_int status = submit_kernel(launch, code, shape, &raw);
    handle<cl_event> event = queue.context->own(raw);
    if (status != CL_SUCCESS) return status;
    hand_out_event(launch.call, raw);
    if (queue.observed())
        queue.watch({std::move(event), {launch.kernel.name, launch.call.where, true}, start, {}, 0});
    return status;
}

/// Enqueues a kernel that the host will not wait for. It gets an event only if someone wants one.
inline cl_int submit_unwaited(const bound_launch& launch, const compiled_kernel& code,
                              const launch_shape& shape) {
    if (launch.queue().observed() || wants_events(launch.call)) return submit_with_event(launch, code, shape);
    return submit_kernel(launch, code, shape, nullptr);
}

/// Held from setting the arguments to the enqueue, since several kernel objects may have adopted one handle.
inline std::unique_lock<std::mutex> lock_if_shared(const compiled_kernel& code) {
    static std::mutex shared_kernels;
    return code.shared ? std::unique_lock{shared_kernels} : std::unique_lock<std::mutex>{};
}

}  // namespace clsafe::detail
