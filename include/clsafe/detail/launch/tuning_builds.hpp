// Builds a kernel's specialised variants in the background.
//
// A job writes the variant's text and builds its program, which stays with the user's program. A launch that
// later asks for the variant finds it there. A job shares nothing else with the kernel, which may be gone
// before it ends.
#pragma once

#include "../driver/background.hpp"
#include "variants.hpp"

namespace clsafe::detail {

/// The job fills it in, and sets `is_done` last.
struct background_build {
    variant_form form;
    std::size_t group_limit = 0;  ///< 0 if it does not build.
    double seconds = 0;
    std::atomic<bool> is_done{false};
};

/// What a job keeps alive. The program goes before the context that it lives in. The user's queue is not
/// among them, because dropping that must still wait for its commands.
struct build_job {
    std::shared_ptr<context_state> context;
    queue_options options;
    std::shared_ptr<program_state> program;
    const kernel_summary* summary;
    call_site where;
    std::shared_ptr<background_build> result;

    void operator()() const {
        const double start = now();
        try {
            result->group_limit = build();
        } catch (const std::exception&) {
            // The kernel then runs without these edits. A launch meets a lost device for itself.
            result->group_limit = 0;
        }
        result->seconds = now() - start;
        result->is_done = true;
    }

private:
    std::size_t build() const {
        queue_state queue{context, nullptr, options, where};
        const emitted_variant emitted = emit_variant(*summary, result->form, context->device.quirks);
        const built_program& built = program->derive(queue, emitted.text, emitted.entry, where,
                                                     derived_build::cached, emitted.options);
        if (!built.native) return 0;
        cl_int status = CL_SUCCESS;
        const handle<cl_kernel> native =
            context->own(clCreateKernel(built.native.get(), emitted.entry.c_str(), &status));
        if (status != CL_SUCCESS) return 0;
        return group_info<std::size_t>(native.get(), context->device, CL_KERNEL_WORK_GROUP_SIZE, where);
    }
};

class build_list {
public:
    /// Null unless its build has ended. With `may_start`, a build that has not begun does so if there is
    /// room. With `at_once`, it runs on this thread.
    background_build* find(const bound_launch& launch, const variant_form& form, bool may_start,
                           bool at_once) {
        for (const std::shared_ptr<background_build>& known : builds_)
            if (known->form == form) return known->is_done ? known.get() : nullptr;
        if (!may_start || !(at_once || background::has_room())) return nullptr;
        const auto result = std::make_shared<background_build>();
        result->form = form;
        const build_job job{launch.queue().context, launch.queue().options,
                            launch.kernel.program,  launch.kernel.code->summary.get(),
                            launch.call.where,      result};
        if (at_once) job();
        if (at_once || background::start(job)) builds_.push_back(result);
        return at_once ? result.get() : nullptr;
    }

private:
    std::vector<std::shared_ptr<background_build>> builds_;
};

}  // namespace clsafe::detail
