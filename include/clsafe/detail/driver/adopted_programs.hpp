// Programs that other code has built.
//
// A driver keeps the source and the options of a program, so both are read back from the handle. The handle
// stays the program "as written", and variants of its kernels are built from that source. A program whose
// source is missing or unreadable is still adopted, and its kernels are sealed.
#pragma once

#include "adoption.hpp"
#include "programs.hpp"

namespace clsafe::detail {

/// PoCL gives back some options as it passed them to Clang, in a spelling that it does not accept itself.
inline std::string options_as_given(std::string options) {
    constexpr std::pair<std::string_view, std::string_view> spellings[] = {
        {"-fdenormal-fp-math=positive-zero", "-cl-denorms-are-zero"},
        {"-debug-info-kind=limited", "-g"},
        {"-dwarf-version=4", ""},
        {"-debugger-tuning=gdb", ""}};
    for (const auto& [translated, given] : spellings) {
        for (std::size_t at = options.find(translated); at != std::string::npos;
             at = options.find(translated, at))
            options.replace(at, translated.size(), given);
    }
    return options;
}

/// The text is empty for a program that was linked, or made from a binary or from SPIR-V.
inline program_recipe recipe_of(cl_program native, cl_device_id device, call_site where) {
    program_recipe recipe;
    std::size_t bytes = 0;
    const cl_int status = clGetProgramInfo(native, CL_PROGRAM_SOURCE, 0, nullptr, &bytes);
    if (status != CL_SUCCESS || bytes <= 1) return recipe;
    recipe.main.name = source{""}.name;
    recipe.main.text = query_text(where, clGetProgramInfo, native, cl_uint{CL_PROGRAM_SOURCE});
    recipe.options = options_as_given(
        query_text(where, clGetProgramBuildInfo, native, device, cl_uint{CL_PROGRAM_BUILD_OPTIONS}));
    return recipe;
}

inline void require_built(const queue_state& queue, cl_program native, const char* what, call_site where) {
    // Drivers differ in how they refuse to list the kernels of a program that is not built.
    std::size_t kernels = 0;
    clGetProgramInfo(native, CL_PROGRAM_NUM_KERNELS, sizeof kernels, &kernels, nullptr);
    if (kernels != 0) return;
    const auto status = query<cl_build_status>(where, clGetProgramBuildInfo, native, queue.device().id,
                                               cl_uint{CL_PROGRAM_BUILD_STATUS});
    if (status != CL_BUILD_SUCCESS)
        throw build_error{what, where, {"is not built; build it first, or give its text to clsafe::program"}};
}

inline std::shared_ptr<program_state> adopt_built_program(queue_state& queue, cl_program native,
                                                          call_site where) {
    const char* const what = "an adopted program";
    require_adoptable(queue, native, clGetProgramInfo, CL_PROGRAM_CONTEXT, what, where);
    require_built(queue, native, what, where);
    const program_recipe recipe = recipe_of(native, queue.device().id, where);
    try {
        if (!recipe.main.text.empty()) return program_builder::read_built(queue, native, recipe, where);
    } catch (const build_error&) {
        // The driver has built it, so it must run. Its kernels report that they are sealed.
    } catch (const limit_error&) {
        // The same for a source that is past the reader's limits.
    }
    require(clRetainProgram(native), what, where);
    return sourceless_program(queue, {queue.context->own(native), {}}, where);
}

/// The name that `program` lists a kernel under. PoCL prefixes one that is also the name of a built-in.
inline std::string_view name_in_source(const program_state& program, std::string_view name) {
    const bool listed = std::find(program.names.begin(), program.names.end(), name) != program.names.end();
    if (listed || !name.starts_with(pocl_kernel_prefix)) return name;
    return name.substr(pocl_kernel_prefix.size());
}

inline std::string name_in_source(const program_state& program, cl_kernel native, call_site where) {
    const std::string name = query_text(where, clGetKernelInfo, native, cl_uint{CL_KERNEL_FUNCTION_NAME});
    return std::string{name_in_source(program, name)};
}

}  // namespace clsafe::detail
