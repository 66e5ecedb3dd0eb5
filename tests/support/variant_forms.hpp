// The variants that a test of the emitter asks for, when it has no launch to decide that.
#pragma once

#include <clsafe/detail/analysis/summary.hpp>
#include <clsafe/detail/emit/variant.hpp>

namespace test {

/// Every variant masks and slices. Between them these have each other edit, and each way of checking.
inline std::vector<clsafe::detail::variant_form> forms_with_every_edit(
    const clsafe::detail::kernel_summary& kernel) {
    using namespace clsafe::detail;
    variant_form on_gpu;
    for (access_id id = 0; id < kernel.accesses.size(); ++id) on_gpu.checked.add(id);
    on_gpu.realigned = on_gpu.checked;
    variant_form on_cpu = on_gpu;

    on_gpu.is_shifted = true;
    for (std::size_t place = 0; place < kernel.parameters.size(); ++place)
        if (kernel.parameters[place].constant_group != no_id) on_gpu.moved.add(place);
    on_cpu.has_small_arguments = true;
    on_cpu.is_for_cpu = true;
    on_cpu.stray_reads_give_zero = true;

    variant_form starts = on_gpu;
    starts.resumes = resumption::starts;
    starts.is_gated = true;
    starts.has_small_arguments = true;
    starts.has_separate_buffers = true;
    variant_form continues = on_gpu;
    continues.resumes = resumption::continues;
    return {on_gpu, on_cpu, variant_form{}, starts, continues};
}

}  // namespace test
