// What to do when the driver will not build a variant or take a launch.
//
// A decision is never patched. Each function here either lowers a limit in the kernel's history, after which
// the launch is decided again, or throws. Every round lowers something, so the rounds end.
#pragma once

#include "held_launches.hpp"
#include "refusals.hpp"

namespace clsafe::detail {

/// The groups of one dimension that the least able drivers take in a launch.
inline constexpr std::size_t fewest_groups = 65535;

inline bool is_about_resources(cl_int status) {
    return status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE ||
           status == CL_INVALID_WORK_ITEM_SIZE;
}

/// Returns if the device works, nothing was enqueued, and a launch of another form might be taken.
CLSAFE_OUT_OF_LINE inline void require_adaptable(const bound_launch& launch, cl_int status) {
    const bool adaptable = is_about_resources(status) || status == CL_INVALID_GLOBAL_WORK_SIZE ||
                           status == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (!adaptable) launch.queue().fail(status, launch.kernel.subject(), launch.call.where, now());
    launch.queue().confirm_alive(status, launch.kernel.subject(), launch.call.where, now());
}

class launch_adapter {
public:
    launch_adapter(const bound_launch& launch, kernel_history& history)
        : launch_{launch}, history_{history} {}

    /// A variant does not build.
    void after_failed_build(const launch_decision& decision, const compiled_kernel& variant) {
        const std::string& log = variant.why_not;
        if (variant.form.inspection != 0)
            throw limit_error{
                launch_.kernel.subject(),
                launch_.call.where,
                {"cannot be inspected, because the device's compiler refuses the variant: ", log}};
        if (decision.gated && !has_started())
            return history_.rule_out_fuel("that variant does not build: " + log);
        if (decision.checked) refuse_unchecked(launch_, "the device's compiler refuses the checks: " + log);
        if (!decision.moved.empty()) refuse_constants(launch_, "with them moved it does not build: " + log);
        if (decision.group.recompile) refuse_recompiled(launch_, history_, decision);
        if (has_started() || decision.shifted || launch_.kernel.traits.needs_variant)
            throw limit_error{
                launch_.kernel.subject(),
                launch_.call.where,
                {"needs a variant for its slices, its views or this driver, and that does not build: ", log}};
        history_.limits.plain_variants_build = false;
        history_.no_variants_because = "its variant does not build: " + log;
    }

    /// The driver did not take a slice. Once a launch has started, only `most_groups` is ever lowered.
    void after_refusal(const launch_decision& decision, const launch_shape& shape, cl_int status) {
        require_adaptable(launch_, status);
        queue_state& queue = launch_.queue();
        if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
            if (has_started() || std::exchange(pool_emptied_, true)) fail(status);
            const std::lock_guard lock{queue.context->mutex};
            return queue.context->trim_pool(0);
        }
        // Drivers differ in the status for too many groups, so that cause is ruled out first.
        const bool many_groups = has_many_groups(shape);
        const bool can_slice = decision.slices.largest[0] != SIZE_MAX;
        if (many_groups && can_slice && history_.limits.most_groups > fewest_groups) {
            history_.limits.most_groups = fewest_groups;
            return;
        }
        if (has_started()) fail(status);
        if (many_groups) refuse_many_groups(decision, shape, status);
        if (!is_about_resources(status)) fail(status);
        const auto items = static_cast<std::size_t>(volume(shape.local));
        if (decision.group.free && items > 16) return history_.lower_group_limit(items / 2);
        if (decision.gated)
            return history_.rule_out_fuel("the driver refuses that variant, with " + status_text(status));
        if (decision.group.recompile) refuse_recompiled(launch_, history_, decision);
        refuse_resources(decision, shape, status);
    }

private:
    bool has_started() const { return history_.last.slices > 0; }

    static bool has_many_groups(const launch_shape& shape) {
        for (std::size_t d = 0; d < 3; ++d)
            if (divide_up(shape.global[d], std::max<std::size_t>(shape.local[d], 1)) > fewest_groups)
                return true;
        return false;
    }

    [[noreturn]] void fail(cl_int status) const {
        launch_.queue().fail(status, launch_.kernel.subject(), launch_.call.where, now());
    }

    std::string refusal_text(const launch_decision& decision, const launch_shape& shape,
                             cl_int status) const {
        return join({"was refused by the driver with ", status_text(status), " in groups of ",
                     extent_text(shape.local, shape.dimensions), " with ",
                     local_bytes(decision.group_asked, shape.local), " bytes of __local memory",
                     launch_.queue().context->health->take_driver_message()});
    }

    [[noreturn]] void refuse_many_groups(const launch_decision& decision, const launch_shape& shape,
                                         cl_int status) const {
        throw limit_error{launch_.kernel.subject(),
                          launch_.call.where,
                          {refusal_text(decision, shape, status), ". Some drivers take only ", fewest_groups,
                           " groups in a dimension, and it cannot be sliced because ",
                           why_not_sliced(launch_, history_, decision),
                           "; launch it in parts. Otherwise it needs smaller groups or arrays"}};
    }

    [[noreturn]] void refuse_resources(const launch_decision& decision, const launch_shape& shape,
                                       cl_int status) const {
        throw limit_error{
            launch_.kernel.subject(),
            launch_.call.where,
            {refusal_text(decision, shape, status),
             ". It needs more registers, private or __local memory than the device has; use "
             "smaller groups or arrays",
             decision.checked ? ". Its checks take some too, and bounds::off leaves them out" : ""}};
    }

    const bound_launch& launch_;
    kernel_history& history_;
    bool pool_emptied_ = false;
};

}  // namespace clsafe::detail
