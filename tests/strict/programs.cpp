// Programs: the features that the compiler lacks, and the argument info that launches are checked with.
#include <algorithm>

#include "entry.hpp"

namespace strict::detail {
namespace {

std::string without_type(const std::string& scalar, const std::string& extension) {
    std::string text;
    for (const char* lanes : {"", "2", "3", "4", "8", "16"}) {
        const std::string type = scalar + lanes;
        text.append("#define ").append(type).append(" ").append(type).append("_requires_").append(extension);
        text += '\n';
    }
    return text;
}

/// Takes features away by macros, so that comments and regions under `#if` may still mention them.
/// Each part is added only to a source that it can matter to, so that PoCL's cache serves the others.
std::string prelude(const limits& now, const std::string& source) {
    const auto mentions = [&](std::initializer_list<const char*> words) {
        return source.find("#include") != std::string::npos ||
               std::ranges::any_of(words,
                                   [&](const char* word) { return source.find(word) != std::string::npos; });
    };
    std::string text;
    if (now.vendor_group_id && mentions({"__ockl_get_group_id"}))
        text += "size_t __ockl_get_group_id(uint d) { return get_group_id(d); }\n";
    if (now.no_double && mentions({"double", "fp64"}))
        text += "#undef cl_khr_fp64\n#undef __opencl_c_fp64\n" + without_type("double", "cl_khr_fp64");
    if (now.embedded && mentions({"long", "int64", "EMBEDDED"})) {
        text += "#define __EMBEDDED_PROFILE__ 1\n#undef __opencl_c_int64\n#undef cl_khr_int64\n";
        text += without_type("long", "cles_khr_int64") + without_type("ulong", "cles_khr_int64");
    }
    if (now.no_images && mentions({"IMAGE_SUPPORT", "c_images"}))
        text += "#undef __IMAGE_SUPPORT__\n#undef __opencl_c_images\n";
    return text.empty() ? text : text + "#line 1\n";
}

cl_program create_from_source(cl_context owner, cl_uint count, const char** parts, const size_t* lengths,
                              cl_int* status) {
    if (count == 0 || !parts) return fail(status, CL_INVALID_VALUE);
    std::string source;
    for (cl_uint i = 0; i < count; ++i) {
        if (!parts[i]) return fail(status, CL_INVALID_VALUE);
        source.append(parts[i], lengths && lengths[i] != 0 ? lengths[i] : std::strlen(parts[i]));
    }
    // Compilers accept a byte order mark only at the very start.
    std::string edited = source;
    edited.insert(source.starts_with("\xEF\xBB\xBF") ? 3 : 0, prelude(current(), source));
    const char* text = edited.c_str();
    const size_t length = edited.size();
    const cl_program handle = next.clCreateProgramWithSource(owner, 1, &text, &length, status);
    if (!handle) return nullptr;
    const auto record = std::make_shared<program>();
    record->source = std::move(source);
    adopt(handle, record, owner);
    return handle;
}

/// The body of clBuildProgram and clCompileProgram.
template <auto Slot, class... Rest>
cl_int build(cl_program handle, cl_uint count, const cl_device_id* devices, const char* options,
             Rest... rest) {
    const std::string flag = "-cl-kernel-arg-info";
    const std::string asked = options ? options : "";
    const auto record = find<program>(handle);
    const bool from_source = record && record->source;
    const bool add_flag = from_source && asked.find(flag) == std::string::npos;
    {
        const locked state;
        ++state->count.builds;
        if (from_source) ++state->count.source_builds;
        if (record) record->options = add_flag ? std::optional{asked} : std::nullopt;
    }
    const std::string extended = flag + " " + asked;
    return (next.*Slot)(handle, count, devices, add_flag ? extended.c_str() : options, rest...);
}

/// The options that the program gave, if the driver got others.
std::optional<std::string> original_options(const void* handle) {
    const auto record = find<program>(handle);
    const locked state;
    return record ? record->options : std::nullopt;
}

cl_int program_info(cl_program handle, cl_program_info name, size_t capacity, void* value, size_t* size) {
    const auto record = find<program>(handle);
    if (record && record->source && name == CL_PROGRAM_SOURCE) {
        return reply{capacity, value, size}.text(*record->source);
    }
    return next.clGetProgramInfo(handle, name, capacity, value, size);
}

cl_int build_info(cl_program handle, cl_device_id device, cl_program_build_info name, size_t capacity,
                  void* value, size_t* size) {
    const auto options = original_options(handle);
    if (options && name == CL_PROGRAM_BUILD_OPTIONS) return reply{capacity, value, size}.text(*options);
    return next.clGetProgramBuildInfo(handle, device, name, capacity, value, size);
}

// The layer's own flag must not cover for a program that forgot it.
cl_int argument_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info name, size_t capacity, void* value,
                     size_t* size) {
    const auto record = find<kernel>(handle);
    const settings now = current();
    if (record && record->parent && now.in_scope) {
        const auto owner = find<program>(record->parent->handle);
        const bool forgot_flag = original_options(record->parent->handle).has_value();
        const bool is_name = name == CL_KERNEL_ARG_NAME || name == CL_KERNEL_ARG_TYPE_NAME;
        const bool lacks_names = forgot_flag || !owner || !owner->source;
        if (now.qualifiers_without_names ? is_name && lacks_names : forgot_flag)
            return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    }
    return next.clGetKernelArgInfo(handle, index, name, capacity, value, size);
}

}  // namespace

void hook_programs(cl_icd_dispatch& table) {
#define STRICT_CREATE(name) STRICT_HOOK(name, refused, create<&cl_icd_dispatch::name, program>)
    STRICT_CREATE(clCreateProgramWithBinary);
    STRICT_CREATE(clCreateProgramWithBuiltInKernels);
    STRICT_CREATE(clCreateProgramWithIL);
    STRICT_CREATE(clLinkProgram);
#undef STRICT_CREATE
    STRICT_HOOK(clCreateProgramWithSource, refused, create_from_source);
    STRICT_HOOK(clBuildProgram, refused, build<&cl_icd_dispatch::clBuildProgram>);
    STRICT_HOOK(clCompileProgram, refused, build<&cl_icd_dispatch::clCompileProgram>);
    STRICT_HOOK(clGetProgramInfo, still_works, program_info);
    STRICT_HOOK(clGetProgramBuildInfo, still_works, build_info);
    STRICT_HOOK(clGetKernelArgInfo, still_works, argument_info);
}

}  // namespace strict::detail
