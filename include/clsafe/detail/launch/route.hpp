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
                  bool settled) {
        code_ = &code;
        shape_ = shape;
        largest_ = decision.largest_alike;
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

        if (changes) history.timing.update(kernel, arguments, changes);
        const prediction& time = history.timing.predicted();
        if (!is_known_short(time, call.budget(), call.reports_progress())) return false;
        history.bounds.update(kernel, arguments, changes, call.bounds_mode());
        if (history.bounds.checked()) return false;

        const bound_launch launch{kernel, arguments, call};
        call.queue->make_room(time.seconds, call.where);
        const cl_int status = changes || code->shared ? submit_changed(launch, *code, changes)
                                                      : submit_unwaited(launch, *code, shape_);
        if (status != CL_SUCCESS) {
            require_adaptable(launch, status);
            return false;
        }
        code_ = code;
        return true;
    }

private:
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

    CLSAFE_OUT_OF_LINE cl_int submit_changed(const bound_launch& launch, compiled_kernel& code,
                                             const argument_changes& changes) const {
        const std::unique_lock lock = lock_if_shared(code);
        set_arguments(launch, code, code.shared ? index_set::all() : changes.parameters, shape_.local);
        if (!code.original && (changes.items || changes.windows))
            set_hidden_words(launch, code, {launch.arguments.part, shape_.local});
        return submit_unwaited(launch, code, shape_);
    }

    compiled_kernel* code_ = nullptr;
    bool settled_ = false;
    launch_shape shape_;
    extent largest_{};  ///< See `launch_decision::largest_alike`.
};

}  // namespace clsafe::detail
