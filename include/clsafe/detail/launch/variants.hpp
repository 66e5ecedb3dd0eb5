// The compiled forms of one kernel: the original, and the variants that its launches have needed.
#pragma once

#include <deque>

#include "kernel_definition.hpp"

namespace clsafe::detail {

template <class Value>
Value group_info(cl_kernel native, const device_info& device, cl_kernel_work_group_info key,
                 call_site where) {
    return query<Value>(where, clGetKernelWorkGroupInfo, native, device.id, key);
}

/// One `cl_kernel`, with the arguments last set on it so that those unchanged are not set again.
struct compiled_kernel {
    handle<cl_kernel> native;  ///< Null if the variant does not build.
    bool original = false;
    bool shared = false;  ///< Other code may set its arguments.
    bool masks = false;   ///< Surplus work-items do nothing.
    bool launched = false;
    std::vector<std::optional<std::uint64_t>> last_set;  ///< The `identity` of each argument.
    std::vector<std::uint64_t> words;                    ///< A variant's hidden argument.
    variant form;
    std::size_t group_limit = 0;
    std::string why_not;  ///< If it does not build.
};

class variant_set {
public:
    unsigned copy = 0;  ///< Which copy of a variant to use; see copy_claim.hpp.

    variant_set(handle<cl_kernel> native, std::size_t parameters, const device_info& device,
                call_site where) {
        add(std::move(native), parameters, device, where).original = true;
    }

    compiled_kernel& original() { return compiled_.front(); }

    /// Builds the variant when it is first needed.
    compiled_kernel& get(const kernel_definition& kernel, const variant& form, const queue_state& queue,
                         call_site where) {
        for (compiled_kernel& known : compiled_)
            if (!known.original && known.form == form) return known;
        const std::string entry = variant_name(kernel.name);
        const built_program& built =
            kernel.program->derive(queue, rewriter::run(*kernel.code, form), entry, where);
        cl_int status = CL_SUCCESS;
        handle<cl_kernel> native;
        if (built.native)
            native = queue.context->own(clCreateKernel(built.native.get(), entry.c_str(), &status));
        // Some compilers fail late, and leave the kernel out. Any other failure may pass, and is not kept.
        if (status != CL_INVALID_KERNEL_NAME && status != CL_INVALID_PROGRAM_EXECUTABLE)
            require(status, kernel.subject(), where);

        compiled_kernel& added = add(std::move(native), kernel.parameters.size(), queue.device(), where);
        added.form = form;
        added.masks = kernel.traits.kind == kernel_kind::independent;
        added.words.resize(word::count(kernel.code->pointers.size()));
        if (!added.native) added.why_not = built.native ? status_text(status) : built.log.substr(0, 400);
        return added;
    }

private:
    compiled_kernel& add(handle<cl_kernel> native, std::size_t parameters, const device_info& device,
                         call_site where) {
        compiled_kernel added;
        if (native) {
            const auto limit =
                group_info<std::size_t>(native.get(), device, CL_KERNEL_WORK_GROUP_SIZE, where);
            added.group_limit = std::max<std::size_t>(limit, 1);
        }
        added.native = std::move(native);
        added.last_set.resize(parameters);
        return compiled_.emplace_back(std::move(added));
    }

    std::deque<compiled_kernel> compiled_;  ///< The original first. None ever moves.
};

}  // namespace clsafe::detail
