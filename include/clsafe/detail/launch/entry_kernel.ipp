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

CLSAFE_API cl_kernel native_kernel(kernel_state& k) {
    const std::lock_guard lock{k.mutex};
    k.compiled.front().shared = true;
    return k.compiled.front().native.get();
}

CLSAFE_API kernel_facts facts_of(const kernel_state& k) {
    kernel_facts facts;
    if (!k.rewritable()) facts.sealed_because = k.sealed_because;
    for (const parameter_slot& s : k.slots) {
        const builtin_type type = s.from_source.type;
        facts.parameters.push_back({s.name, s.kind(), type, type ? type.size() : s.layout.size});
    }
    return facts;
}

CLSAFE_API void launch(kernel_state& k, const queue_ptr& q, const launch_control* control,
                       const launch_range& items, std::span<const argument> arguments) {
    if (control != nullptr && control->on_progress)
        return start_launch(k, q, control, items, held_arguments{arguments}.all());
    start_launch(k, q, control, items, arguments);
}

CLSAFE_API extent local_size(kernel_state& k, const launch_range& items,
                             std::span<const argument> local_arguments) {
    const std::lock_guard lock{k.mutex};
    group_request request{items.value};
    for (const argument& a : local_arguments) add_local(request, a, a.number);
    for (const parameter_slot& s : k.slots)
        if (local_arguments.empty() && s.kind() == binding::local) request.local_per_item += s.element_size();
    complete_request(k, request);
    const group_choice choice = solve_group(k, request, items.where);
    const group_tuner* const tuner = choice.free ? tuner_for(k, items.value) : nullptr;
    return tuner != nullptr ? tuner->best() : choice.local;
}

CLSAFE_API launch_report report_of(kernel_state& k) {
    const std::lock_guard lock{k.mutex};
    return explain(k);
}

}  // namespace clsafe::detail::core
