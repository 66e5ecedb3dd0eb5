// Runs a workload with the C API, in the groups that it states. Only a counter is set for each launch.
#include <stdexcept>

#include "workload.hpp"

namespace kernel_speed {
namespace {

void check(cl_int status, const char* call) {
    if (status != CL_SUCCESS) throw std::runtime_error(call + (" returned " + std::to_string(status)));
}

template <class Handle>
using owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

class c_runner final : public runner {
public:
    c_runner(const clsafe::queue& like, const kernel_text& text, const clsafe::range& items,
             std::vector<raw_argument> arguments)
        : owner_{like.another()},
          items_{items},
          arguments_{std::move(arguments)},
          buffers_(arguments_.size()) {
        cl_int status = CL_SUCCESS;
        const char* source = text.source.c_str();
        const owned<cl_program> program{
            clCreateProgramWithSource(like.native_context(), 1, &source, nullptr, &status), clReleaseProgram};
        check(clBuildProgram(program.get(), 0, nullptr, text.options.c_str(), nullptr, nullptr),
              "clBuildProgram");
        kernel_ = {clCreateKernel(program.get(), text.name.c_str(), &status), clReleaseKernel};
        check(status, "clCreateKernel");
        for (cl_uint i = 0; i < arguments_.size(); ++i) set_argument(i);
        upload();
    }

    void launch(int number) override {
        for (cl_uint i = 0; i < arguments_.size(); ++i) {
            if (arguments_[i].kind != raw_argument::counted) continue;
            const int value = number % *static_cast<const int*>(arguments_[i].data);
            check(clSetKernelArg(kernel_.get(), i, sizeof value, &value), "clSetKernelArg");
        }
        check(clEnqueueNDRangeKernel(queue_, kernel_.get(), items_.dimensions(), nullptr,
                                     items_.size().data(), items_.stated_local().data(), 0, nullptr, nullptr),
              "clEnqueueNDRangeKernel");
    }

    void finish() override { check(clFinish(queue_), "clFinish"); }

    bytes results() override {
        upload();
        launch(1);
        bytes all;
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!buffers_[i]) continue;
            const std::size_t start = all.size();
            all.resize(start + arguments_[i].size);
            check(clEnqueueReadBuffer(queue_, buffers_[i].get(), CL_TRUE, 0, arguments_[i].size, &all[start],
                                      0, nullptr, nullptr),
                  "clEnqueueReadBuffer");
        }
        return all;
    }

private:
    void set_argument(cl_uint place) {
        const raw_argument& given = arguments_[place];
        if (given.kind != raw_argument::buffer)
            return check(clSetKernelArg(kernel_.get(), place, given.size, given.data), "clSetKernelArg");
        cl_int status = CL_SUCCESS;
        cl_mem memory =
            clCreateBuffer(owner_.native_context(), CL_MEM_READ_WRITE, given.size, nullptr, &status);
        check(status, "clCreateBuffer");
        buffers_[place] = {memory, clReleaseMemObject};
        check(clSetKernelArg(kernel_.get(), place, sizeof(cl_mem), &memory), "clSetKernelArg");
    }

    void upload() {
        for (std::size_t i = 0; i < arguments_.size(); ++i) {
            if (!buffers_[i]) continue;
            check(clEnqueueWriteBuffer(queue_, buffers_[i].get(), CL_TRUE, 0, arguments_[i].size,
                                       arguments_[i].data, 0, nullptr, nullptr),
                  "clEnqueueWriteBuffer");
        }
    }

    clsafe::queue owner_;
    cl_command_queue queue_ = owner_.native();
    clsafe::range items_;
    std::vector<raw_argument> arguments_;
    std::vector<owned<cl_mem>> buffers_;
    owned<cl_kernel> kernel_;
};

}  // namespace

std::unique_ptr<runner> plain_runner(const clsafe::queue& like, const kernel_text& text,
                                     const clsafe::range& items, std::vector<raw_argument> arguments) {
    return std::make_unique<c_runner>(like, text, items, std::move(arguments));
}

}  // namespace kernel_speed
