// The part that inspection has in one launch. On a queue that does not inspect, it does nothing.
#pragma once

#include "kernel_state.hpp"

namespace clsafe::detail {

class inspected_launch {
public:
    /// Call it once the launch's values are known, and before the launch is decided.
    inspected_launch(kernel_state& kernel, const bound_launch& launch) : kernel_{kernel}, launch_{launch} {
        if (!is_wanted()) return;
        if (make_inspector == nullptr) {
            throw error{launch.kernel.subject(),
                        launch.call.where,
                        {"is to be inspected, but this program was compiled without inspection; add #include "
                         "<clsafe/inspect.hpp> to one of its files, or unset CLSAFE_INSPECT"}};
        }
        variant_set& variants = kernel.variants;
        if (!variants.inspector) variants.inspector = make_inspector();
        variants.inspection = variants.inspector->begin(launch, kernel.history.values);
    }

    inspected_launch(const inspected_launch&) = delete;
    inspected_launch& operator=(const inspected_launch&) = delete;

    ~inspected_launch() {
        if (!is_wanted()) return;
        kernel_.route.forget();
        kernel_.variants.inspection = 0;
        kernel_.history.last.inspected = true;
        kernel_.history.last.uninspected = kernel_.variants.inspector->release();
    }

    /// Call it when all slices are enqueued. It waits for them, and throws what was found.
    void finish() const {
        if (kernel_.variants.inspection == 0) return;
        foreign_launch* const foreign = launch_.call.foreign();
        try {
            kernel_.variants.inspector->finish(foreign == nullptr ? on_fault::throw_it : on_fault::leave_it);
        } catch (const kernel_error&) {
            if (foreign == nullptr) throw;
            foreign->finding = std::current_exception();
        }
    }

private:
    bool is_wanted() const { return launch_.queue().options.inspect_mode != inspect::off; }

    kernel_state& kernel_;
    const bound_launch& launch_;
};

/// They follow the hidden words, the fault log and any count of stray reads.
inline void set_inspection_arguments(const bound_launch& launch, variant_set& variants, compiled_kernel& code,
                                     std::uint64_t first_step) {
    std::size_t index = launch.arguments.slots.size() + (code.hidden.stray_count != nullptr ? 3 : 2);
    for (cl_mem buffer : variants.inspector->buffers_for_slice(first_step))
        set_buffer(launch, code, index++, buffer);
}

}  // namespace clsafe::detail
