// Enqueues one box of a launch's range with one compiled kernel.
#pragma once

#include "fit.hpp"

namespace clsafe::detail {

CLSAFE_OUT_OF_LINE inline void explain_argument(const launch_job& job, std::size_t index, std::size_t size,
                                                cl_int status) {
    // Only a kernel whose parameters nobody could tell gets this far with a wrong argument.
    if (index < job.k.slots.size() &&
        (status == CL_INVALID_ARG_SIZE || status == CL_INVALID_ARG_VALUE || status == CL_INVALID_MEM_OBJECT))
        refuse_argument(
            job.k, index, job.where,
            join({"the driver refuses the argument, of ", size, " bytes, with ", status_text(status)}));
    require(status, job.k.subject(), job.where);
}

inline void set_argument(launch_job& job, compiled_kernel& c, std::size_t index, std::size_t size,
                         const void* data) {
    const cl_int status = clSetKernelArg(c.native.get(), static_cast<cl_uint>(index), size, data);
    if (status != CL_SUCCESS) explain_argument(job, index, size, status);
}

/// `which` has at least the slots that differ from what the kernel was last given.
inline void set_arguments(launch_job& job, compiled_kernel& c, index_set which) {
    which.for_each(job.k.slots.size(), [&](std::size_t i) {
        parameter_slot& s = job.k.slots[i];
        if (s.data == nullptr) {
            if (s.per_item != 0) s.bytes = s.per_item * volume(job.local);
            s.identity = s.size = std::max(static_cast<std::size_t>(s.bytes), s.element_size());
        }
        if (c.last_set[i] == s.identity && !c.shared && s.accepted.kind != argument_kind::bytes) return;
        c.last_set[i].reset();
        set_argument(job, c, i, s.size, s.data);
        if (s.accepted.kind != argument_kind::bytes) c.last_set[i] = s.identity;
    });
}

inline void write_range_words(launch_job& job, const box& part) {
    kernel_state& k = job.k;
    const extent& local = job.local;
    for (std::size_t d = 0; d < 3; ++d) {
        k.words[word::first_id + d] = job.items.first()[d] + part.first[d];
        k.words[word::item_count + d] = part.size[d];
        k.words[word::global_size + d] = job.items.size()[d];
        k.words[word::global_offset + d] = job.items.first()[d];
        if (k.kind == kernel_kind::independent) continue;
        k.words[word::first_group + d] = local[d] == 0 ? 0 : part.first[d] / local[d];
        k.words[word::group_count + d] = local[d] == 0 ? 0 : job.items.size()[d] / local[d];
    }
}

inline void write_memory_words(kernel_state& k, const variant& form) {
    for (std::size_t i = 0; i < k.slots.size(); ++i) {
        if (k.code->slots[i] < 0) continue;
        const auto slot = static_cast<std::size_t>(k.code->slots[i]);
        k.words[word::shift(slot)] = static_cast<std::uint64_t>(k.slots[i].shift);
        k.words[word::start(slot)] = static_cast<std::uint64_t>(k.slots[i].start);
        k.words[word::bytes(slot)] = form.checked ? k.slots[i].bytes : 0;
        if ((form.by_index & k.code->origin_of(i)) != 0)
            k.words[word::last(slot)] = k.slots[i].bytes / k.slots[i].element_size() - 1;
    }
}

inline void set_words(launch_job& job, compiled_kernel& c) {
    const std::vector<std::uint64_t>& words = job.k.words;
    set_argument(job, c, job.k.slots.size(), words.size() * sizeof words[0], words.data());
}

/// Sets what a variant needs in order to run `part` as a part of the whole range.
inline void set_hidden_arguments(launch_job& job, compiled_kernel& c, const box& part) {
    kernel_state& k = job.k;
    write_range_words(job, part);
    write_memory_words(k, c.form);
    set_words(job, c);
    if (!c.form.checked) return;
    if (!k.log) {
        std::vector<char> zeros(fault_log::bytes);
        cl_int status = CL_SUCCESS;
        k.log = job.q().context->own(clCreateBuffer(job.q().context->native.get(),
                                                    CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, zeros.size(),
                                                    zeros.data(), &status));
        job.q().check(status, k.subject(), job.where);
    }
    cl_mem log = k.log.get();
    set_argument(job, c, k.slots.size() + 1, sizeof(cl_mem), &log);
}

/// Whether surplus work-items do nothing.
inline bool masks(const kernel_state& k, const compiled_kernel& c) {
    return !c.original && k.kind == kernel_kind::independent;
}

/// A variant is always launched from id 0, because drivers narrow the offset.
inline launch_shape shape_for(const launch_job& job, const compiled_kernel& c, const box& part) {
    const extent& local = job.local;
    // A required size may have more dimensions than the range.
    launch_shape shape{std::max(job.items.dimensions(), local[2] > 1   ? 3U
                                                        : local[1] > 1 ? 2U
                                                                       : 1U),
                       local, masks(job.k, c) ? padded(part.size, local) : part.size};
    for (std::size_t d = 0; d < 3 && c.original; ++d) shape.offset[d] = job.items.first()[d] + part.first[d];
    return shape;
}

/// Enqueues a kernel whose arguments are set, and returns the driver's status. A slice on the twin of the
/// launch's queue follows slices that have readied the memory, and must not wait for the one in flight.
inline cl_int submit_kernel(launch_job& job, queue_state& q, const compiled_kernel& c,
                            const launch_shape& shape, bool smallest, cl_event* wanted) {
    return q.try_launch({job.k.name, job.where, true, c.form.checked, smallest}, wanted,
                        [&](cl_event* event) {
                            for (const parameter_slot& s : job.k.slots)
                                if (s.memory != nullptr && &q == &job.q())
                                    if (const cl_int status = use(q, *s.memory); status != CL_SUCCESS)
                                        return status;
                            return clEnqueueNDRangeKernel(
                                q.native(), c.native.get(), shape.dimensions,
                                same(shape.offset, {}) ? nullptr : shape.offset.data(), shape.global.data(),
                                shape.local[0] == 0 ? nullptr : shape.local.data(), 0, nullptr, event);
                        });
}

/// Returns the driver's status.
inline cl_int enqueue_part(launch_job& job, queue_state& q, compiled_kernel& c, const box& part,
                           bool smallest, cl_event* event) {
    // Several kernel objects may have adopted one cl_kernel.
    static std::mutex shared_kernels;
    const auto lock = c.shared ? std::unique_lock{shared_kernels} : std::unique_lock<std::mutex>{};
    c.last_set.resize(job.k.slots.size());
    set_arguments(job, c, index_set::all());
    if (!c.original) set_hidden_arguments(job, c, part);
    return submit_kernel(job, q, c, shape_for(job, c, part), smallest, event);
}

}  // namespace clsafe::detail
