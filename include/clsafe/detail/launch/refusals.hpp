// Words the errors of a launch that cannot be made to fit the device.
#pragma once

#include "bind.hpp"
#include "history.hpp"

namespace clsafe::detail {

/// Why a launch that is treated as sealed cannot be rewritten.
inline const std::string& why_sealed(const kernel_definition& kernel, const kernel_history& history) {
    return kernel.is_sealed() ? kernel.sealed_because : history.no_variants_because;
}

inline std::string group_problem(const kernel_definition& kernel, const kernel_history& history,
                                 const group_request& request, const group_choice& choice) {
    const group_limits& limits = history.limits.group;
    const unsigned dimensions = request.items.dimensions();
    const std::string size = extent_text(choice.local, dimensions);
    const std::string kept = request.kind == kernel_kind::sealed
                                 ? ". It is launched as stated, because " + why_sealed(kernel, history)
                                 : ". Its result may depend on the group's size, so that was kept";
    const std::string way_out = limits.required[0] != 0
                                    ? ". The size is its reqd_work_group_size"
                                    : kept + "; state another, or use .any_local() if any will do";
    switch (choice.refusal) {
        case group_refusal::missing:
            return "depends on its work-group, and none is stated. Use range{...}.local(size), or "
                   ".any_local() "
                   "if any power of two will do";
        case group_refusal::not_as_required:
            return join({"is launched in groups of ", size, ", but its reqd_work_group_size is ",
                         extent_text(limits.required, dimensions), "; leave out .local()"});
        case group_refusal::above_device:
            return join({"needs groups of ", size, " work-items, but the device's limit is ", limits.device,
                         way_out});
        case group_refusal::above_kernel:
            return join({"needs groups of ", size, " work-items, but this kernel's limit is ", limits.kernel,
                         way_out});
        case group_refusal::above_item_limit:
            return join({"needs groups of ", size, ", but the device's limits are (", limits.item[0], ", ",
                         limits.item[1], ", ", limits.item[2], ")", way_out});
        case group_refusal::does_not_divide:
            return join({"is launched over ", extent_text(request.items.size(), dimensions),
                         " work-items, which groups of ", size, " do not divide", kept, "; launch ",
                         extent_text(padded(request.items.size(), choice.local), dimensions),
                         " and have the kernel skip the surplus"});
        case group_refusal::private_memory:
            return join({"has ", bytes_text(kernel.traits.private_bytes),
                         " of private memory in each work-item, and needs groups of ", size,
                         ", but this driver runs a group on one stack, which holds that of ",
                         limits.stack_items, " work-items",
                         limits.stack_items == 0 ? ". Keep the large arrays in a buffer" : way_out});
        default:
            return join({"needs ", bytes_text(local_bytes(request, choice.local)), " of __local memory (",
                         kernel.traits.own_local_bytes, " of them in its own arrays), but the device has ",
                         bytes_text(limits.local_memory),
                         ". Use less, or per_item<T>{} with no stated group size"});
    }
}

/// For a group above the kernel's limit that the driver does not take even when compiled for it.
[[noreturn]] inline void refuse_recompiled(const bound_launch& launch, const kernel_history& history,
                                           const launch_decision& decision) {
    group_choice refused = decision.group;
    refused.refusal = group_refusal::above_kernel;
    throw limit_error{launch.kernel.subject(),
                      launch.call.where,
                      {group_problem(launch.kernel, history, decision.group_asked, refused)}};
}

[[noreturn]] inline void refuse_constants(const bound_launch& launch, std::string_view because) {
    const kernel_definition& kernel = launch.kernel;
    const device_limits& limits = launch.queue().device().limits;
    std::string list;
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i)
        if (kernel.parameters[i].kind() == binding::constant)
            list +=
                join({"\n  ", kernel.parameters[i].name, ": ", bytes_text(launch.arguments.slots[i].bytes)});
    if (kernel.traits.own_constant_bytes != 0)
        list += "\n  the program's own variables: " + bytes_text(kernel.traits.own_constant_bytes);
    throw limit_error{kernel.subject(),
                      launch.call.where,
                      {"has more __constant data than the device's ", bytes_text(limits.constant_memory),
                       " in ", limits.constant_arguments, " arguments, and it cannot be moved, because ",
                       because, ". Declare the large ones __global const:", list}};
}

inline std::string why_not_sliced(const bound_launch& launch, const kernel_history& history,
                                  const launch_decision& decision) {
    if (decision.kind == kernel_kind::sealed) return why_sealed(launch.kernel, history);
    return launch.arguments.items.is_whole() ? "of .whole()" : "it has no stated group size";
}

/// Throws the error of a decision that is a refusal.
[[noreturn]] inline void refuse_launch(const bound_launch& launch, const kernel_history& history,
                                       const launch_decision& decision) {
    const kernel_definition& kernel = launch.kernel;
    const range& items = launch.arguments.items;
    if (decision.refusal == launch_refusal::constants)
        refuse_constants(launch,
                         decision.kind == kernel_kind::sealed
                             ? why_sealed(kernel, history)
                             : "its pointers also lead to what an initialiser in the program points to");
    if (decision.refusal == launch_refusal::group)
        throw limit_error{kernel.subject(),
                          launch.call.where,
                          {group_problem(kernel, history, decision.group_asked, decision.group)}};
    throw limit_error{kernel.subject(),
                      launch.call.where,
                      {"is launched over ", extent_text(items.size(), items.dimensions()),
                       ", with ids beyond what drivers number correctly, and cannot be sliced because ",
                       why_not_sliced(launch, history, decision), "; launch it in parts"}};
}

/// A protection that cannot be applied ends the launch, so that it is never left out in silence.
[[noreturn]] inline void refuse_unchecked(const bound_launch& launch, std::string_view because) {
    throw limit_error{launch.kernel.subject(),
                      launch.call.where,
                      {"needs its accesses checked, but ", because,
                       launch.arguments.streamed
                           ? "\n  Chunked data cannot do without the checks; pass buffers, with bounds::off"
                           : "\n  To run it without checks, use bounds::off or CLSAFE_BOUNDS=off"}};
}

}  // namespace clsafe::detail
