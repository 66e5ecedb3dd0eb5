// A kernel that cannot be rewritten gets each view as a buffer of its own: a sub-buffer, or else a copy.
#pragma once

#include "run.hpp"

namespace clsafe::detail {

/// Returns the first argument that is the same view as argument `i`. Buffers that merely overlap would not
/// see each other's writes.
inline std::size_t first_same_view(const launch_job& job, std::span<const argument> arguments,
                                   std::size_t i) {
    const parameter_slot& s = job.k.slots[i];
    std::size_t first = i;
    for (std::size_t j = 0; j < arguments.size(); ++j) {
        const parameter_slot& other = job.k.slots[j];
        const auto reaches = [](const parameter_slot& a, const parameter_slot& b) {
            return a.shift + static_cast<std::int64_t>(a.bytes) > b.shift;
        };
        if (other.memory != s.memory || other.bytes == 0 || !reaches(s, other) || !reaches(other, s))
            continue;
        if (other.shift == s.shift && other.bytes == s.bytes)
            first = std::min(first, j);
        else if (s.may_be_written(arguments[i]) || other.may_be_written(arguments[j]))
            throw limit_error{
                job.k.subject(),
                job.where,
                {"cannot take views that overlap for '", s.name, "' and '", other.name, "', because ",
                 job.k.sealed_because, "; copy the input to a buffer of its own"}};
    }
    return first;
}

inline void run_with_whole_buffers(launch_job& job, std::span<const argument> arguments) {
    std::vector<handle<cl_mem>> sub_buffers;
    std::vector<memory_span> copies(arguments.size());
    std::vector<bool> written(arguments.size());
    const auto view_at = [&](std::size_t i) {
        memory_span view = *static_cast<const memory_span*>(arguments[i].data);
        view.queue = job.queue;
        return view;
    };
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        parameter_slot& s = job.k.slots[i];
        if (s.memory == nullptr || s.shift == 0 || s.bytes == 0) continue;
        const std::size_t first = first_same_view(job, arguments, i);
        if (s.may_be_written(arguments[i])) written[first] = true;
        if (first != i) {
            store(s, load<cl_mem>(&job.k.slots[first].value));
        } else {
            const memory_span view = view_at(i);
            const cl_buffer_region region{view.offset, view.bytes};
            cl_int status = CL_MISALIGNED_SUB_BUFFER_OFFSET;
            if (view.offset % job.q().device().limits.alignment == 0)
                sub_buffers.push_back(job.q().context->own(clCreateSubBuffer(
                    s.memory->native(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status)));
            if (status != CL_SUCCESS) {
                copies[i] = new_span(job.queue, "the copy of a view", view.bytes, 1, job.where);
                copy_apart(copies[i], view, job.where);
            }
            store(s, status == CL_SUCCESS ? sub_buffers.back().get() : copies[i].memory->native());
        }
        s.identity = unique_number();
    }
    run_launch(job);
    for (std::size_t i = 0; i < arguments.size(); ++i)
        if (written[i] && copies[i].memory) copy_apart(view_at(i), copies[i], job.where);
}

}  // namespace clsafe::detail
