// Runs the driver's compiler: text or a binary goes in, and a built `cl_program` or the log comes out.
// A source is first looked for in the disk cache, under a key of everything that can change its binary.
#pragma once

#include "build_cache.hpp"
#include "queue_state.hpp"

namespace clsafe::detail {

struct built_program {
    handle<cl_program> native;  ///< Null if the compiler refused it.
    std::string log;
};

/// What the driver says of a build, compilation or link that ended with `status`. A link may leave no
/// `program`.
inline std::string failure_log(const queue_state& queue, cl_program program, cl_int status,
                               const std::string& options, call_site where) {
    if (status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY) require(status, "a build", where);
    std::string log;
    if (program != nullptr)
        log = query_text(where, clGetProgramBuildInfo, program, queue.device().id,
                         cl_uint{CL_PROGRAM_BUILD_LOG});
    log.erase(log.find_last_not_of(" \n") + 1);
    const bool blames_code = status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE ||
                             status == CL_LINK_PROGRAM_FAILURE;
    if (!blames_code)
        log += join({"\nthe driver answered ", status_text(status), " to the options '", options, "'"});
    else if (log.empty())
        log = "the driver gives no log, only " + status_text(status);
    return log;
}

inline handle<cl_program> program_from_text(const queue_state& queue, const std::string& text,
                                            call_site where) {
    const char* code = text.c_str();
    cl_int status = CL_SUCCESS;
    auto program = queue.context->own(
        clCreateProgramWithSource(queue.context->native.get(), 1, &code, nullptr, &status));
    require(status, "a build", where);
    return program;
}

inline built_program finish_build(const queue_state& queue, handle<cl_program> program,
                                  const std::string& options, call_site where) {
    const cl_int status =
        clBuildProgram(program.get(), 1, &queue.device().id, options.c_str(), nullptr, nullptr);
    if (status == CL_SUCCESS) return {std::move(program), {}};
    return {{}, failure_log(queue, program.get(), status, options, where)};
}

inline built_program compile_binary(const queue_state& queue, std::string_view binary,
                                    const std::string& options, call_site where) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    cl_int status = CL_SUCCESS;
    auto program = queue.context->own(clCreateProgramWithBinary(
        queue.context->native.get(), 1, &queue.device().id, &size, &bytes, nullptr, &status));
    if (status != CL_SUCCESS) return {{}, "the driver does not accept the binary: " + status_text(status)};
    return finish_build(queue, std::move(program), options, where);
}

inline std::string program_binary(cl_program program, cl_device_id device, call_site where) {
    const auto devices =
        query_list<cl_device_id>(where, clGetProgramInfo, program, cl_uint{CL_PROGRAM_DEVICES});
    const auto sizes =
        query_list<std::size_t>(where, clGetProgramInfo, program, cl_uint{CL_PROGRAM_BINARY_SIZES});
    std::vector<std::string> binaries;
    std::vector<char*> targets;
    binaries.reserve(sizes.size());
    targets.reserve(sizes.size());
    for (const std::size_t size : sizes) {
        binaries.emplace_back(size, '\0');
        targets.push_back(binaries.back().data());
    }
    require(clGetProgramInfo(program, CL_PROGRAM_BINARIES, targets.size() * sizeof(char*), targets.data(),
                             nullptr),
            "getting a binary", where);
    const auto index =
        static_cast<std::size_t>(std::find(devices.begin(), devices.end(), device) - devices.begin());
    if (binaries.empty()) return {};
    return std::move(binaries[index < binaries.size() ? index : 0]);
}

inline std::vector<std::string> kernels_in(cl_program program, call_site where) {
    std::vector<std::string> names;
    if (query<std::size_t>(where, clGetProgramInfo, program, cl_uint{CL_PROGRAM_NUM_KERNELS}) == 0)
        return names;
    const std::string list =
        query_text(where, clGetProgramInfo, program, cl_uint{CL_PROGRAM_KERNEL_NAMES}) + ';';
    for (std::size_t start = 0; start < list.size();) {
        const std::size_t end = list.find(';', start);
        if (end > start) names.push_back(list.substr(start, end - start));
        start = end + 1;
    }
    return names;
}

/// A driver that builds within 10 ms has a good cache of its own.
inline bool worth_caching(const device_info& device, cl_program program, double build_time, call_site where) {
    constexpr double fast_build_seconds = 0.01;
    const std::size_t most_kernels = device.quirks.most_kernels_to_cache;
    return build_time > fast_build_seconds && most_kernels != 0 &&
           kernels_in(program, where).size() <= most_kernels;
}

/// The settings through which drivers take more build options from the environment, one a line.
inline std::string options_in_environment() {
    std::string found;
    for (const char* name :
         {"POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
          "AMD_OCL_LINK_OPTIONS", "AMD_OCL_LINK_OPTIONS_APPEND", "CLOVER_EXTRA_BUILD_OPTIONS",
          "CLOVER_EXTRA_COMPILE_OPTIONS", "CLOVER_EXTRA_LINK_OPTIONS", "CLVK_CLSPV_OPTIONS",
          "RUSTICL_FEATURES", "InjectApiBuildOptions", "InjectInternalBuildOptions", "IGC_ExtraOCLOptions",
          "IGC_ExtraOCLInternalOptions"}) {
        const std::string value = environment(name).value_or("");
        if (!value.empty()) found += join({name, "=", value, "\n"});
    }
    return found;
}

/// `text` must include no file, or `cacheable` be false, since it is all that the cache can see.
inline built_program compile(const queue_state& queue, const std::string& text, const std::string& options,
                             bool cacheable, std::string_view label, call_site where) {
    queue.context->health->require_alive("a build", where);
    const traced span{queue, "build", label, where};
    const device_info& device = queue.device();
    const std::string added_options = options_in_environment();
    const bool adds_file = contains(added_options, "-include") || contains(added_options, "-imacros");
    cacheable &= device.type != device_type::simulator && !adds_file;
    const build_cache cache{cacheable ? queue.options.cache_dir : std::string{}};
    const std::string key =
        join({device.platform_name, "\n", device.name, "\n", device.version, "\n", device.driver_version,
              "\n", device.extensions, "\n", added_options, options, "\n", text});
    try {
        const std::string binary = cache.load(key);
        if (!binary.empty()) {
            built_program cached = compile_binary(queue, binary, options, where);
            if (cached.native) return cached;
        }
    } catch (const device_error&) {
        // Whatever the driver dislikes in a binary, the source remains.
    }

    const double start = now();
    built_program built = finish_build(queue, program_from_text(queue, text, where), options, where);
    try {
        if (built.native && cache.is_on() &&
            worth_caching(device, built.native.get(), now() - start, where) && cache.wants(key))
            cache.store(key, program_binary(built.native.get(), device.id, where));
    } catch (const device_error&) {
        // A driver need not give a binary.
    }
    return built;
}

}  // namespace clsafe::detail
