// A kernel that cannot be rewritten gets each view as a buffer of its own: a sub-buffer, or else a copy.
//
// Such a kernel cannot be told a view's offset, so the view must start at the beginning of a `cl_mem`. A copy
// is made before the launch, and is copied back afterwards if the kernel may have written to it.
#pragma once

#include "run.hpp"

namespace clsafe::detail {

/// Returns the first argument that is the same view as argument `index`. Buffers that merely overlap would
/// not see each other's writes.
inline std::size_t first_same_view(const kernel_state& kernel, std::size_t index, call_site where) {
    const std::vector<parameter_info>& parameters = kernel.definition.parameters;
    const bound_argument& slot = kernel.arguments.slots[index];
    const auto ends_after_start = [](const bound_argument& from, const bound_argument& to) {
        return from.shift + static_cast<std::int64_t>(from.bytes) > to.shift;
    };
    std::size_t first = index;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const bound_argument& other = kernel.arguments.slots[i];
        if (other.memory != slot.memory || other.bytes == 0 || !ends_after_start(slot, other) ||
            !ends_after_start(other, slot))
            continue;
        if (other.shift == slot.shift && other.bytes == slot.bytes)
            first = std::min(first, i);
        else if (parameters[index].may_be_written(slot.accepted) ||
                 parameters[i].may_be_written(other.accepted))
            throw limit_error{kernel.definition.subject(),
                              where,
                              {"cannot take views that overlap for '", parameters[index].name, "' and '",
                               parameters[i].name, "', because ", kernel.definition.sealed_because,
                               "; copy the input to a buffer of its own"}};
    }
    return first;
}

/// A view as a `cl_mem` of its own, for the length of one launch.
struct whole_buffer {
    memory_span view;
    handle<cl_mem> sub_buffer;
    memory_span copy;  ///< If the device takes no sub-buffer at the view's offset.
    bool written = false;

    cl_mem native() const { return sub_buffer ? sub_buffer.get() : copy.memory->native(); }
};

inline whole_buffer make_whole(const launch_call& call, std::size_t index) {
    whole_buffer whole;
    whole.view = *static_cast<const memory_span*>(call.arguments[index].data);
    whole.view.queue = call.queue;
    if (whole.view.offset % call.queue->device().limits.alignment == 0) {
        const cl_buffer_region region{whole.view.offset, whole.view.bytes};
        whole.sub_buffer = call.queue->context->own(clCreateSubBuffer(
            whole.view.memory->native(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
    }
    if (whole.sub_buffer) return whole;
    whole.copy = new_span(call.queue, "the copy of a view", whole.view.bytes, 1, call.where);
    copy_apart(whole.copy, whole.view, call.where);
    return whole;
}

inline void run_with_whole_buffers(kernel_state& kernel, const launch_call& call) {
    std::vector<whole_buffer> buffers(call.arguments.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
        bound_argument& slot = kernel.arguments.slots[i];
        if (slot.memory == nullptr || slot.shift == 0 || slot.bytes == 0) continue;
        const std::size_t first = first_same_view(kernel, i, call.where);
        if (first == i) buffers[i] = make_whole(call, i);
        buffers[first].written |= kernel.definition.parameters[i].may_be_written(slot.accepted);
        slot.store(buffers[first].native());
        slot.identity = unique_number();
    }
    run_launch(kernel, call);
    for (const whole_buffer& whole : buffers)
        if (whole.written && whole.copy.memory) copy_apart(whole.view, whole.copy, call.where);
}

}  // namespace clsafe::detail
