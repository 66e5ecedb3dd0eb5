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
    if (code.masks) shape.global = padded(code.form.special.tile.items_for(part.items.size), part.local);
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

/// What the host will do about an enqueue.
struct submission {
    cl_event* event = nullptr;  ///< Where its event is wanted, if anywhere.
    bool waited_for = false;
    bool smallest = false;   ///< It is a slice that could not have been made shorter.
    bool unsettles = false;  ///< It may pause, or do nothing because an earlier one has.
};

/// Orders the launch after other queues' use of its memory. The caller holds the context's lock.
inline cl_int use_memory(const bound_launch& launch, const compiled_kernel& code) {
    for (const bound_argument& slot : launch.arguments.slots) {
        const cl_int status = slot.memory != nullptr ? use(launch.queue(), *slot.memory) : CL_SUCCESS;
        if (status != CL_SUCCESS) return status;
    }
    if (code.original) return CL_SUCCESS;
    for (allocation* const own : {code.hidden.stray_count.get(), code.hidden.control, code.hidden.frames}) {
        const cl_int status = own != nullptr ? use(launch.queue(), *own) : CL_SUCCESS;
        if (status != CL_SUCCESS) return status;
    }
    return CL_SUCCESS;
}

/// Enqueues a kernel whose arguments are set, and returns the driver's status.
inline cl_int submit_kernel(const bound_launch& launch, const compiled_kernel& code,
                            const launch_shape& shape, const submission& how) {
    queue_state& queue = launch.queue();
    const call_site where = launch.call.where;
    const command described{launch.kernel.name, where, true, launch.is_guarded(), how.smallest};
    return queue.try_launch(described, how.event, [&](cl_event* event) {
        cl_int status = use_memory(launch, code);
        if (status != CL_SUCCESS) return status;
        const std::size_t* const offset = same(shape.offset, {}) ? nullptr : shape.offset.data();
        const std::size_t* const local = shape.local[0] == 0 ? nullptr : shape.local.data();
        status = clEnqueueNDRangeKernel(queue.native(), code.native.get(), shape.dimensions, offset,
                                        shape.global.data(), local, 0, nullptr, event);
        if (how.unsettles && status == CL_SUCCESS) queue.own->gate.unsettled = true;
        if (code.checks && status == CL_SUCCESS) {
            const hidden_state& hidden = code.hidden;
            hidden.watch->add(
                {hidden.description, where, launch.arguments.launches, hidden.serial, how.waited_for});
        }
        return status;
    });
}

inline bool wants_events(const launch_call& call) {
    return call.foreign() != nullptr && call.foreign()->wants_events;
}

/// Other code gets the events of the first and the last command of a launch that it ordered. This takes over
/// one reference to `event`.
inline void give_event(foreign_launch& foreign, cl_event event) {
    if (foreign.first == nullptr)
        foreign.first = foreign.last;
    else
        clReleaseEvent(foreign.last);
    foreign.last = event;
}

/// Gives other code a reference of its own, if it wants events.
inline void share_event(const launch_call& call, cl_event event) {
    if (!wants_events(call)) return;
    require(clRetainEvent(event), "an event", call.where);
    give_event(*call.foreign(), event);
}

/// The queue is observed, or else other code wants the event.
CLSAFE_OUT_OF_LINE inline cl_int submit_with_event(const bound_launch& launch, const compiled_kernel& code,
                                                   const launch_shape& shape) {
    queue_state& queue = launch.queue();
    const double start = queue.observed() ? now() : 0;
    cl_event raw = nullptr;
    const cl_int status = submit_kernel(launch, code, shape, {&raw});
    handle<cl_event> event = queue.context->own(raw);
    if (status != CL_SUCCESS) return status;
    if (queue.observed()) {
        share_event(launch.call, raw);
        queue.watch({std::move(event), {launch.kernel.name, launch.call.where, true}, start, {}, 0});
    } else {
        give_event(*launch.call.foreign(), event.release());
    }
    return status;
}

/// Enqueues a kernel that the host will not wait for. It gets an event only if someone wants one.
inline cl_int submit_unwaited(const bound_launch& launch, const compiled_kernel& code,
                              const launch_shape& shape) {
    if (launch.queue().observed() || wants_events(launch.call)) return submit_with_event(launch, code, shape);
    return submit_kernel(launch, code, shape, {});
}

/// Held from setting the arguments to the enqueue, since several kernel objects may have adopted one handle.
inline std::unique_lock<std::mutex> lock_if_shared(const compiled_kernel& code) {
    static std::mutex shared_kernels;
    return code.shared ? std::unique_lock{shared_kernels} : std::unique_lock<std::mutex>{};
}

}  // namespace clsafe::detail
