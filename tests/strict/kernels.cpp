// Kernels, their arguments, and the limits that a launch must keep.
#include <algorithm>
#include <cstdint>

#include "entry.hpp"
#include "timeline.hpp"

namespace strict::detail {
namespace {

using extent = std::array<size_t, 3>;

size_t tighter(size_t value, size_t limit) { return exceeds(value, limit) ? limit : value; }

template <class T>
T ask_group(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info name) {
    T answer{};
    next.clGetKernelWorkGroupInfo(handle, device, name, sizeof answer, &answer, nullptr);
    return answer;
}

cl_kernel adopt_kernel(cl_kernel handle, cl_program source) {
    if (!handle) return nullptr;
    const auto parent = find_object(source);
    const cl_device_id device = parent && parent->home ? parent->home->device : nullptr;
    const auto record = std::make_shared<kernel>();
    record->required = ask_group<extent>(handle, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    // Asked before any argument is set, because only some drivers include those.
    record->static_local_bytes = ask_group<cl_ulong>(handle, device, CL_KERNEL_LOCAL_MEM_SIZE);
    record->arguments.resize(ask<cl_uint>(next.clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS));
    for (cl_uint i = 0; i < record->arguments.size(); ++i) {
        auto& space = record->arguments[i].space;
        next.clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr);
    }
    adopt(handle, record, source);
    return handle;
}

cl_kernel create_kernel(cl_program source, const char* name, cl_int* status) {
    return adopt_kernel(next.clCreateKernel(source, name, status), source);
}

cl_int create_kernels(cl_program source, cl_uint capacity, cl_kernel* handles, cl_uint* count) {
    cl_uint created = 0;
    if (const cl_int status = next.clCreateKernelsInProgram(source, capacity, handles, &created))
        return status;
    for (cl_uint i = 0; handles && i < created; ++i) adopt_kernel(handles[i], source);
    if (count) *count = created;
    return CL_SUCCESS;
}

std::vector<argument> arguments_of(const kernel& record) {
    const locked state;
    return record.arguments;
}

cl_kernel clone_kernel(cl_kernel original, cl_int* status) {
    const auto model = find<kernel>(original);
    const cl_kernel handle = next.clCloneKernel(original, status);
    if (!handle || !model) return handle;
    const auto record = std::make_shared<kernel>();
    record->arguments = arguments_of(*model);
    record->required = model->required;
    record->static_local_bytes = model->static_local_bytes;
    adopt(handle, record, model->parent ? model->parent->handle : nullptr);
    return handle;
}

cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void* value) {
    const cl_int status = next.clSetKernelArg(handle, index, size, value);
    const auto record = find<kernel>(handle);
    if (status != CL_SUCCESS || !record || index >= record->arguments.size()) return status;
    cl_mem candidate = nullptr;
    if (value && size == sizeof candidate) std::memcpy(&candidate, value, size);
    const auto bound = find<memory>(candidate);

    const locked state;
    argument& slot = record->arguments[index];
    if (slot.space != CL_KERNEL_ARG_ADDRESS_PRIVATE) slot.bound = bound;
    // Without argument info, a null value of a handle's size is taken for the null buffer.
    const bool local = slot.space == 0 ? size != sizeof candidate : slot.space == CL_KERNEL_ARG_ADDRESS_LOCAL;
    const size_t pointer_bytes = state->now.address_bits == 32 ? 4 : 8;
    slot.bytes = !value || (bound && slot.space != CL_KERNEL_ARG_ADDRESS_PRIVATE) ? pointer_bytes : size;
    slot.local_bytes = local && !value ? size : 0;
    return CL_SUCCESS;
}

size_t group_limit(cl_kernel handle, cl_device_id device, const limits& now) {
    const auto real = ask_group<size_t>(handle, device, CL_KERNEL_WORK_GROUP_SIZE);
    return tighter(tighter(real, now.kernel_group), now.device_group);
}

cl_int group_info(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info name, size_t capacity,
                  void* value, size_t* size) {
    const cl_int status = next.clGetKernelWorkGroupInfo(handle, device, name, capacity, value, size);
    if (status != CL_SUCCESS || name != CL_KERNEL_WORK_GROUP_SIZE) return status;
    return reply{capacity, value, size}.with(group_limit(handle, device, current()));
}

extent padded(const size_t* values, cl_uint dimensions) {
    extent result{1, 1, 1};
    std::copy_n(values, dimensions, result.begin());
    return result;
}

cl_int check_range(const extent& range, const limits& now) {
    for (const size_t items : range) {
        if (items == 0 || (now.narrow_ids && items > UINT32_MAX)) return CL_INVALID_GLOBAL_WORK_SIZE;
    }
    return CL_SUCCESS;
}

cl_int check_group(const extent& range, const extent& group, const kernel& record, const limits& now) {
    const size_t items = group[0] * group[1] * group[2];
    const bool required = record.required[0] != 0;
    const size_t limit = required && now.required_group != 0 ? now.required_group : now.device_group;
    if (items == 0 || exceeds(items, limit)) return CL_INVALID_WORK_GROUP_SIZE;
    if (required && group != record.required) return CL_INVALID_WORK_GROUP_SIZE;
    for (size_t i = 0; i < 3; ++i) {
        if (exceeds(group[i], now.item_limits[i])) return CL_INVALID_WORK_ITEM_SIZE;
    }
    for (size_t i = 0; i < 3; ++i) {
        if (range[i] % group[i] != 0) return CL_INVALID_WORK_GROUP_SIZE;
    }
    return !required && exceeds(items, now.kernel_group) ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

/// The group for a launch that states none; the real driver would choose by its own, larger limits.
extent choose_group(const extent& range, size_t room, const limits& now) {
    extent group{};
    for (size_t i = 0; i < 3; ++i) {
        group[i] = std::clamp<size_t>(tighter(room, now.item_limits[i]), 1, range[i]);
        while (range[i] % group[i] != 0) --group[i];
        room /= group[i];
    }
    return group;
}

/// Also lists the memory objects that the launch uses.
cl_int check_arguments(const kernel& record, const limits& now, command& work) {
    size_t local_bytes = record.static_local_bytes;
    size_t constant_bytes = 0;
    size_t constants = 0;
    size_t parameter_bytes = 0;
    for (const argument& slot : arguments_of(record)) {
        const auto bound = slot.bound.lock();
        if (bound) work.uses.push_back(bound);
        local_bytes += slot.local_bytes;
        parameter_bytes += slot.bytes;
        if (slot.space != CL_KERNEL_ARG_ADDRESS_CONSTANT) continue;
        ++constants;
        if (bound) constant_bytes += bound->size;
    }
    const bool over =
        exceeds(local_bytes, now.local_memory) || exceeds(constant_bytes, now.constant_memory) ||
        exceeds(constants, now.constant_arguments) || exceeds(parameter_bytes, now.parameter_bytes);
    return over ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

/// Counts a launch towards `fail_launch_quietly`.
std::optional<spread> next_quiet_failure() {
    const locked state;
    faults& inject = state->inject;
    if (inject.launches_until_quiet_failure <= 0 || --inject.launches_until_quiet_failure != 0)
        return std::nullopt;
    return inject.quiet_spread;
}

cl_int launch_range(cl_command_queue target, cl_kernel handle, cl_uint dimensions, const size_t* offset,
                    const size_t* global, const size_t* local, cl_uint wait_count, const cl_event* wait_list,
                    cl_event* done) {
    const auto record = find<kernel>(handle);
    if (!record || !record->home) return CL_INVALID_KERNEL;
    const settings now = current();
    command work{target, wait_count, wait_list, done};
    work.is_launch = true;
    extent group{};
    extent narrowed{};

    if (now.in_scope) {
        if (dimensions < 1 || dimensions > 3) return CL_INVALID_WORK_DIMENSION;
        if (!global) return CL_INVALID_GLOBAL_WORK_SIZE;
        const extent range = padded(global, dimensions);
        if (const cl_int status = check_range(range, now)) return status;
        if (local) {
            if (const cl_int status = check_group(range, padded(local, dimensions), *record, now))
                return status;
        } else if (record->required[0] != 0) {
            return CL_INVALID_WORK_GROUP_SIZE;
        } else if (now.device_group != 0 || now.kernel_group != 0 || now.item_limits != extent{}) {
            group = choose_group(range, group_limit(handle, record->home->device, now), now);
            local = group.data();
        }
        for (cl_uint i = 0; local && i < dimensions; ++i) {
            if (exceeds(range[i] / local[i], now.most_groups)) return CL_OUT_OF_RESOURCES;
        }
        if (now.narrow_ids && offset) {
            std::transform(offset, offset + dimensions, narrowed.begin(), [](size_t value) {
                return static_cast<size_t>(static_cast<std::int32_t>(value));
            });
            offset = narrowed.data();
        }
    }
    if (const cl_int status = check_arguments(*record, now, work)) return status;
    work.quiet_failure = next_quiet_failure();
    const cl_int status = submit(work, [&](cl_event* own) {
        if (work.quiet_failure) return next.clEnqueueMarkerWithWaitList(target, wait_count, wait_list, own);
        return next.clEnqueueNDRangeKernel(target, handle, dimensions, offset, global, local, wait_count,
                                           wait_list, own);
    });
    if (status != CL_SUCCESS) return status;
    if (now.launch_blocks) drain(*record->home);
    if (now.first_launch_loads && !record->launched.exchange(true)) await_start(*find<queue>(target));
    return status;
}

cl_int launch_task(cl_command_queue target, cl_kernel handle, cl_uint wait_count, const cl_event* wait_list,
                   cl_event* done) {
    const size_t one = 1;
    return launch_range(target, handle, 1, nullptr, &one, &one, wait_count, wait_list, done);
}

}  // namespace

void hook_kernels(cl_icd_dispatch& table) {
    STRICT_HOOK(clCreateKernel, refused, create_kernel);
    STRICT_HOOK(clCreateKernelsInProgram, refused, create_kernels);
    STRICT_HOOK(clCloneKernel, refused, clone_kernel);
    STRICT_HOOK(clSetKernelArg, still_works, set_argument);
    STRICT_PASS(clGetKernelInfo, still_works);
    STRICT_HOOK(clGetKernelWorkGroupInfo, still_works, group_info);
    STRICT_HOOK(clEnqueueNDRangeKernel, refused, launch_range);
    STRICT_HOOK(clEnqueueTask, refused, launch_task);
}

}  // namespace strict::detail
