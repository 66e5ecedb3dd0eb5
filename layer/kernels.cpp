// Kernels and their arguments. OpenCL cannot give an argument back, so the layer keeps a copy of each that
// the driver has accepted. The program's own kernel has them too, and so any launch can still go to the
// driver as it is.
#include <cstring>

#include "hooks.hpp"

namespace clsafe::layer {
namespace {

using setting = kernel_record::setting;

std::shared_ptr<kernel_record> follow_kernel(cl_kernel kernel, cl_program program) {
    auto record = std::make_shared<kernel_record>();
    record->native_program = program;
    record->program = programs.find(program);
    programs.retain(program);
    std::vector<char> name = ask_list<char>(clGetKernelInfo, kernel, cl_uint{CL_KERNEL_FUNCTION_NAME});
    name.push_back('\0');
    record->name = name.data();
    const auto parameters = ask<cl_uint>(clGetKernelInfo, kernel, cl_uint{CL_KERNEL_NUM_ARGS});
    record->settings.resize(parameters);
    record->arguments.resize(parameters);
    record->bytes.resize(parameters);
    kernels.add(kernel, record);
    return record;
}

void store_argument(kernel_record& kernel, std::size_t index, std::size_t size, const void* value) {
    kernel.settings[index] = setting::raw;
    std::string& bytes = kernel.bytes[index];
    if (value != nullptr) {
        if (bytes.size() != size) bytes.resize(size);
        std::memcpy(bytes.data(), value, size);
    }
    kernel.arguments[index] = {value != nullptr ? bytes.data() : nullptr, size};
}

cl_kernel CL_API_CALL create_kernel(cl_program program, const char* name, cl_int* status) {
    cl_kernel kernel = next.clCreateKernel(program, name, status);
    if (kernel != nullptr) follow_kernel(kernel, program);
    return kernel;
}

cl_int CL_API_CALL create_all_kernels(cl_program program, cl_uint capacity, cl_kernel* made,
                                      cl_uint* wanted_count) {
    cl_uint own_count = 0;
    cl_uint* const count = wanted_count != nullptr || made == nullptr ? wanted_count : &own_count;
    const cl_int status = next.clCreateKernelsInProgram(program, capacity, made, count);
    if (status != CL_SUCCESS || made == nullptr) return status;
    for (cl_kernel kernel : std::span{made, std::min(*count, capacity)}) follow_kernel(kernel, program);
    return status;
}

cl_kernel CL_API_CALL clone_kernel(cl_kernel original, cl_int* status) {
    cl_kernel kernel = next.clCloneKernel(original, status);
    const std::shared_ptr<kernel_record> model = kernels.find(original);
    if (kernel == nullptr || !model) return kernel;
    const std::shared_ptr<kernel_record> copy = follow_kernel(kernel, model->native_program);
    for (std::size_t i = 0; i < copy->arguments.size() && i < model->arguments.size(); ++i) {
        store_argument(*copy, i, model->arguments[i].size, model->arguments[i].data);
        copy->settings[i] = model->settings[i];
    }
    copy->has_execution_info = model->has_execution_info;
    return kernel;
}

cl_int CL_API_CALL release_kernel(cl_kernel kernel) {
    if (const std::shared_ptr<kernel_record> last = kernels.release(kernel))
        programs.release(last->native_program);
    return next.clReleaseKernel(kernel);
}

/// "parameter 2, 'a', which takes float of 4 bytes", or as much of it as is known.
std::string parameter_text(const kernel_record& kernel, cl_uint index, call_site where) {
    if (kernel.program && !is_in_callback()) {
        for (cl_device_id device :
             ask_list<cl_device_id>(clGetProgramInfo, kernel.native_program, cl_uint{CL_PROGRAM_DEVICES})) {
            const core::foreign_source_ptr code = kernel.program->source_for(device);
            if (code)
                return core::describe_parameter(*code, kernel.program->context, device, kernel.name, index,
                                                where);
        }
    }
    return detail::join({"parameter ", index + 1});
}

CLSAFE_OUT_OF_LINE void explain_argument(const kernel_record& kernel, cl_uint index, std::size_t size,
                                         const void* value, call_site where) {
    const std::string subject = detail::join({"kernel '", kernel.name, "'"});
    report_faults_of([&] {
        if (index >= kernel.arguments.size())
            throw signature_error{
                subject,
                where,
                {"has ", kernel.arguments.size(), " parameters, but index ", index, " is set"}};
        throw signature_error{
            subject,
            where,
            {"has ", parameter_text(kernel, index, where), ", but the driver refuses the argument, which is ",
             value == nullptr ? "a null pointer with a size of " : "", size, " bytes"}};
    });
}

cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
    const caller from;
    const cl_int status = next.clSetKernelArg(kernel, index, size, value);
    kernel_record* const record = kernels.borrow(kernel);
    if (record == nullptr) return status;
    if (status == CL_SUCCESS && index < record->arguments.size()) store_argument(*record, index, size, value);
    const bool is_wrong = status == CL_INVALID_ARG_INDEX || status == CL_INVALID_ARG_SIZE ||
                          status == CL_INVALID_ARG_VALUE || status == CL_INVALID_MEM_OBJECT ||
                          status == CL_INVALID_SAMPLER;
    if (is_wrong) explain_argument(*record, index, size, value, from.site());
    return status;
}

cl_int CL_API_CALL set_svm_argument(cl_kernel kernel, cl_uint index, const void* pointer) {
    const cl_int status = next.clSetKernelArgSVMPointer(kernel, index, pointer);
    const std::shared_ptr<kernel_record> record = kernels.find(kernel);
    if (status == CL_SUCCESS && record && index < record->settings.size())
        record->settings[index] = setting::svm_pointer;
    return status;
}

cl_int CL_API_CALL set_execution_info(cl_kernel kernel, cl_kernel_exec_info key, size_t size,
                                      const void* value) {
    const cl_int status = next.clSetKernelExecInfo(kernel, key, size, value);
    const std::shared_ptr<kernel_record> record = kernels.find(kernel);
    if (status == CL_SUCCESS && record) record->has_execution_info = true;
    return status;
}

}  // namespace

void hook_kernels(cl_icd_dispatch& table) {
    table.clCreateKernel = create_kernel;
    table.clCreateKernelsInProgram = create_all_kernels;
    table.clCloneKernel = clone_kernel;
    table.clRetainKernel = [](cl_kernel handle) {
        return count_retain(next.clRetainKernel(handle), kernels, handle);
    };
    table.clReleaseKernel = release_kernel;
    table.clSetKernelArg = set_argument;
    table.clSetKernelArgSVMPointer = set_svm_argument;
    table.clSetKernelExecInfo = set_execution_info;
}

}  // namespace clsafe::layer
