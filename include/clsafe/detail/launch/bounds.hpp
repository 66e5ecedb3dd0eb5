// Says whether a kernel's current launch has its accesses checked.
#pragma once

#include "../plan/bounds_history.hpp"
#include "arguments.hpp"

namespace clsafe::detail {

class launch_bounds {
public:
    handle<cl_mem> log;

    /// Call once for each launch.
    void update(const kernel_definition& kernel, const bound_arguments& arguments,
                const argument_changes& changes, bounds mode) {
        if (changes) describe(kernel, arguments);
        sampled_ = mode == bounds::when_new;
        checked_ = mode != bounds::off && !kernel.is_sealed() && !kernel.code->flow.accesses.empty() &&
                   (!sampled_ || history_.needs_check(fields_, std::exchange(changed_, {})));
    }

    bool checked() const { return checked_; }
    void passed() {
        if (checked_ && sampled_) history_.passed();
    }
    void failed() { history_.failed(); }

private:
    CLSAFE_OUT_OF_LINE void describe(const kernel_definition& kernel, const bound_arguments& arguments) {
        const range& items = arguments.items;
        fields_.clear();
        for (std::size_t d = 0; d < 3; ++d)
            fields_.insert(fields_.end(), {items.size()[d], items.first()[d], items.stated_local()[d]});
        for (std::size_t i = 0; i < arguments.slots.size(); ++i) {
            const bound_argument& slot = arguments.slots[i];
            std::uint64_t contents = 0;
            if (slot.accepted.kind == argument_kind::bytes)
                contents = hash_text({static_cast<const char*>(slot.data), slot.size});
            if (slot.accepted.kind == argument_kind::buffer && kernel.parameters[i].may_steer &&
                !is_floating(slot.accepted.type->builtin.element))
                contents = slot.memory->exposed ? unique_number()
                                                : mix(slot.version, static_cast<std::uint64_t>(slot.shift));
            fields_.insert(fields_.end(), {slot.measure, contents});
        }
        changed_ = index_set::all();
    }

    bool checked_ = false, sampled_ = false;
    index_set changed_;
    std::vector<std::uint64_t> fields_;
    bounds_history history_;
};

}  // namespace clsafe::detail
