// The compiled forms of one kernel: the original, and the variants that its launches have needed.
#pragma once

#include <deque>

#include "../driver/images.hpp"
#include "../emit/emit.hpp"
#include "copied_constants.hpp"
#include "inspector.hpp"

namespace clsafe::detail {

template <class Value>
Value group_info(cl_kernel native, const device_info& device, cl_kernel_work_group_info key,
                 call_site where) {
    return query<Value>(where, clGetKernelWorkGroupInfo, native, device.id, key);
}

struct saved_launch;

/// What a variant takes after the user's arguments. hidden_arguments.hpp fills it in for each launch.
struct hidden_state {
    std::vector<hidden_word> words;
    std::vector<std::byte> bytes;  ///< The values of the words.
    std::size_t word_bytes = 8;
    bool words_in_buffer = false;
    handle<cl_mem> word_buffer;
    handle<cl_mem> copied_constants;  ///< It is set once, when the variant is built.

    // Of a variant with checks.
    fault_watch* watch = nullptr;  ///< Of the current launch's queue.
    std::uint64_t log_id = 0;      ///< Of the watch whose log is set.
    std::uint32_t serial = 0;
    std::shared_ptr<const fault_describer> description;
    std::shared_ptr<allocation> stray_count;

    // Of a gated or resumable variant.
    bool has_control = false;
    std::uint64_t frame_bytes = 0, own_local_bytes = 0;
    std::uint32_t fuel = 0, ticket = 0;
    allocation *control = nullptr, *frames = nullptr;  ///< Valid only during a launch.
    std::uint64_t pause_buffers_id = 0;                ///< Of those that are set.
    std::weak_ptr<const saved_launch> saved;           ///< The launch that its arguments are set for.
    std::shared_ptr<const variant_form> shared_form;
};

/// One `cl_kernel`, with the arguments last set on it so that those unchanged are not set again.
struct compiled_kernel {
    handle<cl_kernel> native;  ///< Null if the variant does not build.
    bool original = false;
    bool shared = false;  ///< Other code may set its arguments.
    bool masks = false;   ///< Surplus work-items do nothing.
    bool checks = false;  ///< It may write to the fault log.
    bool launched = false;
    std::vector<std::optional<std::uint64_t>> last_set;  ///< The `identity` of each argument.
    hidden_state hidden;
    variant_form form;
    std::size_t group_limit = 0;
    std::string why_not;  ///< If it does not build.
};

class variant_set {
public:
    unsigned copy = 0;                            ///< Which copy of a variant to use; see copy_claim.hpp.
    std::unique_ptr<launch_inspector> inspector;  ///< Null until a launch is inspected.
    std::uint32_t inspection = 0;                 ///< The `variant_form::inspection` of the current launch.

    /// The code of the latest enqueue that was not specialised, and its groups.
    compiled_kernel* latest = nullptr;
    extent latest_local{};

    std::shared_ptr<allocation> stray_count;  ///< Null until a variant counts stray reads.

    /// A set without the original.
    variant_set() = default;

    variant_set(handle<cl_kernel> native, std::size_t parameters, const device_info& device,
                call_site where) {
        add(std::move(native), parameters, device, where).original = true;
    }

    compiled_kernel& original() { return compiled_.front(); }

    /// Builds the variant when it is first needed.
    compiled_kernel& get(const kernel_definition& kernel, const variant_form& form, const queue_ptr& queue,
                         call_site where) {
        for (compiled_kernel& known : compiled_)
            if (!known.original && known.form == form) return known;
        const driver_quirks& quirks = queue->device().quirks;
        emitted_variant emitted = form.inspection != 0 ? inspector->emit(form, quirks)
                                                       : emit_variant(*kernel.code->summary, form, quirks);
        const std::string& entry = emitted.entry;
        // To give a binary such a driver compiles the kernel again, which for resumable code can take
        // seconds.
        const bool is_costly_to_cache = quirks.compiles_at_launch && form.resumes != resumption::none;
        const built_program& built = kernel.program->derive(
            *queue, emitted.text, entry, where,
            is_costly_to_cache ? derived_build::uncached : derived_build::cached, emitted.options);
        if (emitted.has_stray_count && !stray_count) {
            stray_count = new_span(queue, "the count of stray reads", 1, sizeof(std::uint32_t), where).memory;
            stray_count->zeroed = true;
        }
        cl_int status = CL_SUCCESS;
        handle<cl_kernel> native;
        if (built.native)
            native = queue->context->own(clCreateKernel(built.native.get(), entry.c_str(), &status));
        // Some compilers fail late, and leave the kernel out. Any other failure may pass, and is not kept.
        if (status != CL_INVALID_KERNEL_NAME && status != CL_INVALID_PROGRAM_EXECUTABLE)
            require(status, kernel.subject(), where);
        handle<cl_mem> copied_constants;
        if (native && emitted.constant_copy_bytes != 0) {
            copied_constants = copy_constants(*queue, built.native.get(), native.get(),
                                              emitted.constant_copy_bytes, kernel.subject(), where);
        }

        compiled_kernel& added = add(std::move(native), kernel.parameters.size(), queue->device(), where);
        added.form = form;
        added.masks = kernel.traits.kind == kernel_kind::independent;
        added.checks = emitted.has_fault_log;
        added.hidden.bytes.resize(emitted.words.size() * emitted.word_bytes);
        added.hidden.words = std::move(emitted.words);
        added.hidden.copied_constants = std::move(copied_constants);
        added.hidden.word_bytes = emitted.word_bytes;
        added.hidden.words_in_buffer = emitted.has_words_in_buffer;
        if (emitted.has_stray_count) added.hidden.stray_count = stray_count;
        added.hidden.has_control = emitted.has_control;
        added.hidden.frame_bytes = emitted.frame_bytes;
        added.hidden.own_local_bytes = emitted.own_local_bytes;
        if (!added.native) added.why_not = built.native ? status_text(status) : built.log.substr(0, 400);
        return added;
    }

    /// Waits for the launches that may add to it.
    std::uint32_t stray_reads(const queue_ptr& queue, call_site where) const {
        std::uint32_t count = 0;
        if (stray_count) transfer_now({queue, stray_count, 0, sizeof count}, &count, false, where);
        return count;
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
