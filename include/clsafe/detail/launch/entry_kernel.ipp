// Entry points: kernels and launches.
#pragma once

#include "explain.hpp"
#include "held_arguments.hpp"
#include "start.hpp"

namespace clsafe::detail::core {

CLSAFE_API kernel_ptr make_kernel(const queue_ptr& q, const program_ptr& p, std::string_view name,
                                  const declared_signature* declared, call_site where) {
    return kernel_maker::from_program(q, p, name, declared, where);
}

CLSAFE_API kernel_ptr make_kernel(const queue_ptr& q, const source& code, std::string_view options,
                                  std::string_view defines, const char* name,
                                  const declared_signature* declared, call_site where) {
    return make_kernel(q, build(*q, code, false, options, defines, where), name, declared, where);
}

CLSAFE_API kernel_ptr adopt_kernel(const queue_ptr& q, cl_kernel native, const declared_signature* declared,
                                   call_site where) {
    return kernel_maker::adopt(q, native, declared, where);
}

CLSAFE_API cl_kernel native_kernel(kernel_state& kernel) {
    const std::lock_guard lock{kernel.mutex};
    kernel.variants.original().shared = true;
    return kernel.variants.original().native.get();
}

CLSAFE_API kernel_facts facts_of(const kernel_state& kernel) {
    kernel_facts facts;
    if (kernel.definition.is_sealed()) facts.sealed_because = kernel.definition.sealed_because;
    for (const parameter_info& target : kernel.definition.parameters)
        facts.parameters.push_back({target.name, target.kind(), target.from_source.type, target.type_size()});
    return facts;
}

CLSAFE_API void launch(kernel_state& kernel, const queue_ptr& queue, const launch_control* control,
                       const launch_range& items, std::span<const argument> arguments) {
    if (control != nullptr && control->on_progress)
        return start_launch(kernel,
                            {queue, control, items.value, items.where, held_arguments{arguments}.all()});
    start_launch(kernel, {queue, control, items.value, items.where, arguments});
}

CLSAFE_API void launch_in_pieces(kernel_state& kernel, const launch_call& call) {
    stream{kernel, call}.run();
}

CLSAFE_API extent local_size(kernel_state& kernel, const launch_range& items,
                             std::span<const argument> given) {
    const std::lock_guard lock{kernel.mutex};
    const kernel_definition& definition = kernel.definition;
    local_arguments local;
    for (const argument& each : given) add_local(local, each, each.number);
    for (std::size_t i = 0; i < definition.parameters.size() && given.empty(); ++i) {
        if (definition.parameters[i].kind() != binding::local) continue;
        const host_type* const passed = kernel.arguments.slots[i].accepted.type;
        const std::uint64_t element = passed != nullptr ? passed->size : definition.parameters[i].type_size();
        local.bytes_per_item += std::max<std::uint64_t>(element, 1);
    }
    const group_request request = group_request_for(definition.traits, items.value, local);
    const group_limits& limits = kernel.history.limits.group;
    const group_choice choice = choose_group(request, limits);
    if (choice.refusal != group_refusal::none)
        throw limit_error{
            definition.subject(), items.where, {group_problem(definition, kernel.history, request, choice)}};
    const extent tuned = choice.free ? kernel.history.tuning.best_local(items.value) : extent{};
    return tuned[0] != 0 ? tuned : choice.local;
}

CLSAFE_API launch_report preview(kernel_state& kernel, const queue_ptr& queue, const launch_control* control,
                                 const launch_range& items, std::span<const argument> arguments) {
    const std::lock_guard lock{kernel.mutex};
    return preview_launch(kernel, {queue, control, items.value, items.where, arguments});
}

CLSAFE_API launch_report report_of(kernel_state& kernel) {
    const std::lock_guard lock{kernel.mutex};
    return explain(kernel);
}

}  // namespace clsafe::detail::core
