// How a launch calls inspection, whose code (detail/inspect) only the programs that include
// <clsafe/inspect.hpp> have.
#pragma once

#include "../emit/variant.hpp"
#include "../plan/launch_values.hpp"
#include "bind.hpp"

namespace clsafe::detail {

/// It serves one kernel. The calls for one launch come in the order below.
class launch_inspector {
public:
    virtual ~launch_inspector() = default;

    /// Returns the `variant_form::inspection` of the launch. If that is 0, it needs no `finish`.
    virtual std::uint32_t begin(const bound_launch& launch, const launch_values& values) = 0;
    virtual emitted_variant emit(const variant_form& form, const driver_quirks& quirks) = 0;
    /// The variant's last arguments.
    virtual std::vector<cl_mem> buffers_for_slice(std::uint64_t first_step) = 0;
    /// Waits for the launch, and throws a `kernel_error` for what it found. `policy` is for faults of bounds.
    virtual void finish(on_fault policy) = 0;
    /// Frees the launch's device memory. Returns what it left uninspected, each with its reason.
    virtual std::vector<std::string> release() = 0;
};

/// Null unless the program has inspection.
inline std::unique_ptr<launch_inspector> (*make_inspector)() = nullptr;

}  // namespace clsafe::detail
