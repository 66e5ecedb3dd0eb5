#include "plain.hpp"

namespace test {

plain::plain(const clsafe::queue& like, std::string_view source, const char* options)
    : device{like.native_device()} {
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    if (queue == nullptr) throw std::runtime_error{"plain OpenCL could not open the device"};
    if (source.empty()) return;
    const char* text = source.data();
    const std::size_t size = source.size();
    program = clCreateProgramWithSource(context, 1, &text, &size, nullptr);
    build_status = clBuildProgram(program, 1, &device, options, nullptr, nullptr);
}

plain::~plain() {
    if (program != nullptr) clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

cl_int plain::launch(const char* name, const clsafe::range& items,
                     std::initializer_list<argument> arguments) const {
    cl_int first = build_status, status = CL_SUCCESS;
    const auto note = [&](cl_int result) {
        return (first = first != CL_SUCCESS ? first : result) == CL_SUCCESS;
    };
    cl_kernel kernel = clCreateKernel(program, name, &status);
    if (!note(status)) return first;
    std::vector<std::pair<cl_mem, argument>> buffers;
    cl_uint index = 0;
    for (const argument& a : arguments) {
        if (!a.is_buffer) {
            note(clSetKernelArg(kernel, index++, a.bytes, a.data));
            continue;
        }
        cl_mem memory =
            clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, a.bytes, a.data, &status);
        if (note(status)) note(clSetKernelArg(kernel, index++, sizeof(cl_mem), &memory));
        if (memory != nullptr) buffers.emplace_back(memory, a);
    }
    const std::size_t* const local = items.stated_local()[0] == 0 ? nullptr : items.stated_local().data();
    if (first == CL_SUCCESS)
        note(clEnqueueNDRangeKernel(queue, kernel, items.dimensions(), items.first().data(),
                                    items.size().data(), local, 0, nullptr, nullptr));
    for (const auto& [memory, a] : buffers)
        if (first == CL_SUCCESS)
            note(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, a.bytes, a.data, 0, nullptr, nullptr));
    note(clFinish(queue));
    for (const auto& buffer : buffers) clReleaseMemObject(buffer.first);
    clReleaseKernel(kernel);
    return first;
}

}  // namespace test
