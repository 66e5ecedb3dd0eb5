// Has the device's compiler tell the size of a kernel's parameter types, when only the driver can read the
// source.
//
// The driver names a parameter's type as it is written, such as `real` or `pair`. A small kernel is added to
// the source, which writes that type's size, its alignment, and which built-in type it is, if any.
#pragma once

#include "kernel_definition.hpp"

namespace clsafe::detail {

inline constexpr const char* type_probe_name = "clsafe_measure";
/// The probe reports a built-in type as one word: its `scalar`, shifted by this, and its lanes.
inline constexpr int type_probe_scalar_shift = 8;

inline std::string type_probe(const parameter& measured, const driver_quirks& quirks) {
    std::string text =
        join({"\ntypedef ", measured.tag, " ", measured.type_name, " clsafe_type;\n__kernel void ",
              type_probe_name, "(__global uint* clsafe_out) {\n",
              "clsafe_out[0] = sizeof(clsafe_type);\nclsafe_out[1] = __alignof__(clsafe_type);\n",
              "#ifdef __clang__\n"});
    for (int code = static_cast<int>(scalar::i8); code <= static_cast<int>(scalar::f64); ++code) {
        const auto element = static_cast<scalar>(code);
        if (element == scalar::f16) continue;
        if ((element == scalar::i64 || element == scalar::u64) && !quirks.has_64_bit_integers) continue;
        if (element == scalar::f64) text += "#ifdef cl_khr_fp64\n";
        for (const int lanes : {1, 2, 3, 4, 8, 16}) {
            const builtin_type type{element, static_cast<std::uint8_t>(lanes)};
            text += join({"if (__builtin_types_compatible_p(clsafe_type, ", type.name(),
                          ")) clsafe_out[2] = ", code << type_probe_scalar_shift | lanes, ";\n"});
        }
    }
    return text + "#endif\n#endif\n}\n";
}

/// Runs the probe for one parameter. The layout's size is 0 if the probe does not build, as for a struct that
/// is never defined. The report then says that the type is unknown.
inline device_layout measure_type(program_state& program, const parameter& measured, queue_state& queue,
                                  call_site where) {
    const built_program& built =
        program.derive(queue, program.source->text.flat + type_probe(measured, queue.device().quirks),
                       type_probe_name, where);
    if (!built.native) return {};

    const command described{"measuring a type", where};
    std::array<std::uint32_t, 3> words{};  // The size, the alignment and the built-in type.
    cl_int status = CL_SUCCESS;
    const auto kernel = queue.context->own(clCreateKernel(built.native.get(), type_probe_name, &status));
    require(status, described.what, where);
    const auto out = queue.context->own(clCreateBuffer(queue.context->native.get(),
                                                       CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof words,
                                                       words.data(), &status));
    require(status, described.what, where);
    cl_mem memory = out.get();
    require(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &memory), described.what, where);
    // Other code's queue may be stuck behind an event, so the probe has a queue of its own.
    queue_state probe_queue{queue.context, nullptr, queue.options, where};
    const auto launch = [&](cl_event* event) {
        const std::size_t one = 1;
        return clEnqueueNDRangeKernel(probe_queue.native(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr,
                                      event);
    };
    probe_queue.check(probe_queue.try_launch(described, nullptr, launch), described.what, where);
    probe_queue.drain(described.what, where, [&](cl_event* event) {
        return clEnqueueReadBuffer(probe_queue.native(), memory, CL_TRUE, 0, sizeof words, words.data(), 0,
                                   nullptr, event);
    });

    device_layout layout;
    layout.size = words[0];
    layout.alignment = words[1];
    layout.is_integer = measured.tag == "enum";
    if (words[2] != 0)
        layout.builtin = {static_cast<scalar>(words[2] >> type_probe_scalar_shift),
                          static_cast<std::uint8_t>(words[2])};
    return layout;
}

inline void measure_types(kernel_definition& kernel, queue_state& queue, call_site where) {
    for (parameter_info& target : kernel.parameters) {
        parameter& declared = target.from_source;
        const bool has_data =
            declared.kind == binding::value || declared.kind == binding::unknown || is_pointer(declared.kind);
        if (!has_data || declared.type || declared.untyped || declared.type_name.empty()) continue;
        target.layout = measure_type(*kernel.program, declared, queue, where);
        declared.type = target.layout.builtin;
        if (declared.kind == binding::unknown && target.layout.size != 0) declared.kind = binding::value;
    }
}

}  // namespace clsafe::detail
