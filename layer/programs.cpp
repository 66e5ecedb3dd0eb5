// Programs. The driver builds them as usual, and the layer notes the source and the options of each build.
//
// A source is also known for a program that is linked from sources, which the core merges into one, and for a
// binary that the layer has seen handed out, in this process or an earlier one.
#include "hooks.hpp"

namespace clsafe::layer {
namespace {

using build_function = void(CL_CALLBACK*)(cl_program, void*);

std::shared_ptr<program_record> new_program_record(cl_context context) {
    auto record = std::make_shared<program_record>();
    record->context = context;
    return record;
}

std::vector<cl_device_id> devices_of(cl_program program) {
    return ask_list<cl_device_id>(clGetProgramInfo, program, cl_uint{CL_PROGRAM_DEVICES});
}

/// The program may edit or delete the files, or leave the working folder, before its first launch.
void read_includes_now(cl_program program, cl_context context, detail::foreign_source& code,
                       std::span<const cl_device_id> listed, const caller& from) {
    const std::vector<cl_device_id> all = devices_of(program);
    try {
        for (cl_device_id device : listed.empty() ? std::span{all} : listed)
            core::read_includes(code, context, device, from.site());
    } catch (const error&) {
        // A launch meets the same trouble, and the summary then tells of it.
    }
}

std::span<const cl_device_id> device_list(cl_uint count, const cl_device_id* devices) {
    return {devices, devices != nullptr ? count : 0};
}

cl_program CL_API_CALL create_program_from_source(cl_context context, cl_uint count, const char** strings,
                                                  const size_t* lengths, cl_int* status) {
    cl_program program = next.clCreateProgramWithSource(context, count, strings, lengths, status);
    if (program == nullptr) return program;
    std::string text;
    for (cl_uint i = 0; i < count; ++i) {
        const bool has_length = lengths != nullptr && lengths[i] != 0;
        text += has_length ? std::string_view{strings[i], lengths[i]} : std::string_view{strings[i]};
    }
    // A length often counts the final zero. Drivers differ on what a zero before the end means.
    text.erase(text.find_last_not_of('\0') + 1);
    const std::shared_ptr<program_record> record = new_program_record(context);
    record->text = std::move(text);
    programs.add(program, record);
    return program;
}

cl_program CL_API_CALL create_program_from_binary(cl_context context, cl_uint count,
                                                  const cl_device_id* devices, const size_t* lengths,
                                                  const unsigned char** binaries, cl_int* statuses,
                                                  cl_int* status) {
    cl_program program =
        next.clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    if (program == nullptr) return program;
    const std::shared_ptr<program_record> record = new_program_record(context);
    record->why_no_source = "its program is a binary that was not made under clsafe-run";
    for (cl_uint i = 0; i < count; ++i)
        if (core::foreign_source_ptr code =
                core::source_of_binary({reinterpret_cast<const char*>(binaries[i]), lengths[i]}))
            record->built[devices[i]] = std::move(code);
    programs.add(program, record);
    return program;
}

cl_int CL_API_CALL build_program(cl_program program, cl_uint count, const cl_device_id* devices,
                                 const char* options, build_function notify, void* data) {
    const caller from;
    const std::shared_ptr<program_record> record = programs.find(program);
    if (!record || !record->text) return next.clBuildProgram(program, count, devices, options, notify, data);

    // The callback may launch before the driver's call returns, so the build is noted first.
    const core::foreign_source_ptr code =
        core::make_foreign_source(source{*record->text}, options != nullptr ? options : "");
    const std::span<const cl_device_id> listed = device_list(count, devices);
    std::unique_lock lock{record->mutex};
    auto before = record->built;
    if (listed.empty()) record->built = {{nullptr, code}};
    for (cl_device_id device : listed) record->built[device] = code;
    lock.unlock();

    const cl_int status = next.clBuildProgram(program, count, devices, options, notify, data);
    if (status == CL_SUCCESS) {
        if (!is_in_callback()) read_includes_now(program, record->context, *code, listed, from);
        return status;
    }
    // A program that has kernels refuses the build, and stays as it was.
    lock.lock();
    record->built.swap(before);
    lock.unlock();
    return status;
}

/// The devices that a call is for: those that it lists, or else all of the program's.
std::vector<cl_device_id> chosen_devices(cl_program program, cl_uint count, const cl_device_id* devices) {
    if (devices == nullptr) return devices_of(program);
    return {devices, devices + count};
}

cl_int CL_API_CALL compile_program(cl_program program, cl_uint count, const cl_device_id* devices,
                                   const char* options, cl_uint header_count, const cl_program* headers,
                                   const char** header_names, build_function notify, void* data) {
    const caller from;
    const std::shared_ptr<program_record> record = programs.find(program);
    const std::vector<cl_device_id> chosen =
        record ? chosen_devices(program, count, devices) : std::vector<cl_device_id>{};
    // The callback may link before the driver's call returns, and must not find an earlier reading.
    for (cl_device_id device : chosen) {
        const std::lock_guard lock{record->mutex};
        record->compiled.erase(device);
    }
    const cl_int status = next.clCompileProgram(program, count, devices, options, header_count, headers,
                                                header_names, notify, data);
    if (status != CL_SUCCESS || !record || !record->text || is_in_callback()) return status;

    std::vector<source_file> files;
    for (cl_uint i = 0; i < header_count; ++i) {
        const std::shared_ptr<program_record> header = programs.find(headers[i]);
        if (header && header->text) files.push_back({header_names[i], *header->text});
    }
    const source whole{*record->text, source{""}.name, files};
    try {
        for (cl_device_id device : chosen) {
            const core::foreign_object_ptr object = core::read_object(
                whole, options != nullptr ? options : "", record->context, device, from.site());
            const std::lock_guard lock{record->mutex};
            record->compiled[device] = {object};
        }
    } catch (const error&) {
        // It then counts as a binary, and the summary tells of the launches that it leaves unprotected.
    }
    return status;
}

std::vector<core::foreign_object_ptr> sources_of(std::span<const cl_program> inputs, cl_device_id device) {
    std::vector<core::foreign_object_ptr> sources;
    for (cl_program input : inputs) {
        std::vector<core::foreign_object_ptr> own{nullptr};
        if (const std::shared_ptr<program_record> record = programs.find(input)) {
            const std::lock_guard lock{record->mutex};
            if (record->compiled.contains(device)) own = record->compiled[device];
        }
        sources.insert(sources.end(), own.begin(), own.end());
    }
    return sources;
}

cl_program CL_API_CALL link_program(cl_context context, cl_uint count, const cl_device_id* devices,
                                    const char* options, cl_uint input_count, const cl_program* inputs,
                                    build_function notify, void* data, cl_int* status) {
    cl_program program =
        next.clLinkProgram(context, count, devices, options, input_count, inputs, notify, data, status);
    if (program == nullptr) return program;
    const std::shared_ptr<program_record> record = new_program_record(context);
    const std::string_view flags = options != nullptr ? options : "";
    for (cl_device_id device : chosen_devices(program, count, devices)) {
        std::vector<core::foreign_object_ptr> sources = sources_of({inputs, input_count}, device);
        if (detail::contains(flags, "-create-library"))
            record->compiled[device] = std::move(sources);
        else
            record->built[device] = core::make_linked_source(sources, flags);
    }
    programs.add(program, record);
    return program;
}

void remember_binaries(cl_program program, const char* const* binaries) {
    const std::shared_ptr<program_record> record = programs.find(program);
    if (!record) return;
    const std::vector<cl_device_id> devices = devices_of(program);
    const auto sizes = ask_list<std::size_t>(clGetProgramInfo, program, cl_uint{CL_PROGRAM_BINARY_SIZES});
    for (std::size_t i = 0; i < devices.size() && i < sizes.size(); ++i) {
        const core::foreign_source_ptr code = record->source_for(devices[i]);
        if (code && binaries[i] != nullptr && sizes[i] != 0)
            core::remember_binary(*code, {binaries[i], sizes[i]});
    }
}

cl_int CL_API_CALL get_program_info(cl_program program, cl_program_info key, size_t capacity, void* value,
                                    size_t* size) {
    const cl_int status = next.clGetProgramInfo(program, key, capacity, value, size);
    if (status == CL_SUCCESS && key == CL_PROGRAM_BINARIES && value != nullptr)
        remember_binaries(program, static_cast<const char* const*>(value));
    return status;
}

cl_int CL_API_CALL release_program(cl_program program) {
    programs.release(program);
    return next.clReleaseProgram(program);
}

}  // namespace

void hook_programs(cl_icd_dispatch& table) {
    table.clCreateProgramWithSource = create_program_from_source;
    table.clCreateProgramWithBinary = create_program_from_binary;
    table.clBuildProgram = build_program;
    table.clCompileProgram = compile_program;
    table.clLinkProgram = link_program;
    table.clGetProgramInfo = get_program_info;
    table.clRetainProgram = [](cl_program handle) {
        return count_retain(next.clRetainProgram(handle), programs, handle);
    };
    table.clReleaseProgram = release_program;
}

}  // namespace clsafe::layer
