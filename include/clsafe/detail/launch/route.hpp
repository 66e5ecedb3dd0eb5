// The warm route: a launch that differs little from the one before it reuses that one's decision.
//
// After a launch that was enqueued whole and not waited for, `remember` keeps the compiled kernel and its
// shape. `follow` then tells the driver only what has changed. Nothing else reads or writes a route. It is
// given up before anything can throw and kept again only after the enqueue, so it never outlives the
// arguments that it relies on.
#pragma once

#include "adapt.hpp"

namespace clsafe::detail {

class warm_route {
public:
    /// Without `settled`, the next launch over the same range is decided again, as it may be worth tuning.
    void remember(compiled_kernel& code, const launch_shape& shape, const launch_decision& decision,
                  const check_choice& checks, bool settled) {
        code_ = &code;
        shape_ = shape;
        largest_ = decision.largest_alike;
        checks_ = checks;
        fuel_ = decision.fuel;
        is_gated_ = decision.gated;
        serial_items_ = decision.group.free ? 1 : volume(shape.local);
        settled_ = settled;
    }

    void forget() { code_ = nullptr; }
    bool exists() const { return code_ != nullptr; }

    /// Binds the call's arguments, and enqueues it if the last decision still holds. Otherwise it returns
    /// false, and the caller must bind all arguments again.
    bool follow(const kernel_definition& kernel, bound_arguments& arguments, kernel_history& history,
                const launch_call& call) {
        compiled_kernel* const code = std::exchange(code_, nullptr);
        if (code == nullptr) return false;
        const argument_changes changes = binder{kernel, arguments, call}.bind_differences();
        if (changes.form || arguments.steps.count == 0) return false;
        if (changes.items ? !resize(arguments, *code) : !settled_) return false;

        const bound_launch launch{kernel, arguments, call};
        history.look_at(launch, changes);
        const prediction& time = history.timing.predicted();
        if (!is_known_short(time, call.budget(), call.reports_progress())) return false;
        if (history.bounds.choice() != checks_ || history.bounds.needs_verdict()) return false;
        const specialisation& special = code->form.special;
        if (!special.empty() && !admits(special, launch, history.values, changes)) return false;

        if (!suits_pauses(launch, *code, changes, history)) return false;

        call.queue->make_room(time.seconds, call.where, call.foreign());
        const bool sets_nothing = !changes && !code->shared && !code->checks;
        cl_int status = CL_SUCCESS;
        if (is_gated_)
            status = submit_gated(launch, *code, {arguments.part, shape_.local}, shape_, changes, history);
        else
            status = sets_nothing
                         ? submit_unwaited(launch, *code, shape_)
                         : submit_changed(launch, *code, {arguments.part, shape_.local}, shape_, changes);
        if (status != CL_SUCCESS) {
            require_adaptable(launch, status);
            return false;
        }
        code_ = code;
        return true;
    }

private:
    /// Whether the launch still does without fuel or a gate, or else can still be held in the queue.
    bool suits_pauses(const bound_launch& launch, const compiled_kernel& code,
                      const argument_changes& changes, kernel_history& history) const {
        const launch_limits& limits = history.limits;
        if (fuel_ == fuelling::not_needed && changes &&
            wants_fuel(history.timing.predicted(), limits.fuel, limits.slowest(), serial_items_,
                       launch.call.budget()))
            return false;
        if (is_gated_) return can_still_be_held(launch, code, changes, history);
        if (!launch.queue().own->gate.is_closed()) return true;
        history.note_closed_gate();
        return !history.wants_gate();
    }

    CLSAFE_OUT_OF_LINE bool can_still_be_held(const bound_launch& launch, const compiled_kernel& code,
                                              const argument_changes& changes,
                                              const kernel_history& history) const {
        if (!can_be_held(launch)) return false;
        if (fuel_ != fuelling::carried) return true;
        if (changes && code.form.has_separate_buffers && may_alias(launch)) return false;
        if (history.has_paused->load(std::memory_order_relaxed)) return false;
        return !changes.items || volume(groups_covering(shape_.global, shape_.local)) <=
                                     most_pausing_groups(launch, code, shape_.local);
    }

    /// False if the new range may need another group size or variant.
    CLSAFE_OUT_OF_LINE bool resize(const bound_arguments& arguments, const compiled_kernel& code) {
        const extent& size = arguments.items.size();
        for (std::size_t d = 0; d < 3; ++d)
            if (size[d] > largest_[d] || size[d] <= largest_[d] / 2) return false;
        if (code.original && has_far_ids(arguments.items)) return false;
        if (!code.masks && shape_.local[0] != 0 && !divides(shape_.local, size)) return false;
        shape_ = shape_for(arguments.items, code, {arguments.part, shape_.local});
        settled_ = false;
        return true;
    }

    compiled_kernel* code_ = nullptr;
    bool settled_ = false, is_gated_ = false;
    fuelling fuel_ = fuelling::ruled_out;
    std::uint64_t serial_items_ = 1;
    check_choice checks_;
    launch_shape shape_;
    extent largest_{};  ///< See `launch_decision::largest_alike`.
};

}  // namespace clsafe::detail
