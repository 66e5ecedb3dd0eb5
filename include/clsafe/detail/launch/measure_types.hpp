// Has the device's compiler settle the types of a kernel's parameters that are not built in.
#pragma once

#include "kernel_definition.hpp"

namespace clsafe::detail {

/// Adds the layouts to the program. False if the probe does not build, as for a struct that is never defined.
inline bool measure(program_state& program, std::span<const parameter> types, queue_state& q,
                    call_site where) {
    layout_probe probe{*program.source};
    for (const parameter& p : types) probe.add(p);
    const built_program& built = program.derive(q, probe.source(), layout_probe::kernel_name, where);
    if (!built.native) return false;

    const command c{"measuring a struct", where};
    std::vector<std::uint64_t> words(probe.words());
    const std::size_t bytes = words.size() * sizeof words[0], one = 1;
    cl_int status = CL_SUCCESS;
    const auto kernel =
        q.context->own(clCreateKernel(built.native.get(), layout_probe::kernel_name, &status));
    require(status, c.what, where);
    const auto out = q.context->own(clCreateBuffer(
        q.context->native.get(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, words.data(), &status));
    require(status, c.what, where);
    cl_mem memory = out.get();
    require(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &memory), c.what, where);
    const auto launch = [&](cl_event* event) {
        return clEnqueueNDRangeKernel(q.native(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr, event);
    };
    q.check(q.try_launch(c, nullptr, launch), c.what, where);
    q.drain(c.what, where, [&] {
        return clEnqueueReadBuffer(q.native(), memory, CL_TRUE, 0, bytes, words.data(), 0, nullptr, nullptr);
    });

    const std::vector<device_layout> layouts = probe.decode(words);
    const std::lock_guard lock{program.mutex};
    for (std::size_t i = 0; i < types.size(); ++i)
        program.layouts[layout_probe::type_of(types[i])] = layouts[i];
    return true;
}

inline void measure_types(kernel_definition& k, queue_state& q, call_site where) {
    program_state& program = *k.program;
    std::vector<parameter_info*> open;
    std::vector<parameter> unmeasured;
    std::set<std::string> listed;
    for (parameter_info& s : k.parameters) {
        const parameter& p = s.from_source;
        if (p.type || p.untyped || p.type_name.empty() ||
            (p.kind != binding::value && p.kind != binding::unknown && !is_pointer(p.kind)))
            continue;
        open.push_back(&s);
        const std::string type = layout_probe::type_of(p);
        const std::lock_guard lock{program.mutex};
        if (!program.layouts.contains(type) && listed.insert(type).second) unmeasured.push_back(p);
    }
    // One type that cannot be measured must not spare the others their check.
    if (!unmeasured.empty() && !measure(program, unmeasured, q, where) && unmeasured.size() > 1)
        for (const parameter& p : unmeasured) measure(program, {&p, 1}, q, where);

    const std::lock_guard lock{program.mutex};
    for (parameter_info* s : open) {
        s->layout = program.layouts[layout_probe::type_of(s->from_source)];
        s->from_source.type = s->layout.builtin;
        if (s->kind() == binding::unknown && s->layout.size != 0) s->from_source.kind = binding::value;
    }
}

}  // namespace clsafe::detail
