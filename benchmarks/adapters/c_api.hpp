// The OpenCL C API. Every adapter has this shape: inline calls that forward to one library, so
// that a job is written once and each column pays only for its own library.
#pragma once

#include "../kernels.hpp"

// After clsafe, which sets the OpenCL version.
#include <CL/cl.h>

#include <memory>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace bench {

inline void check(cl_int status, const char* call) {
    if (status != CL_SUCCESS) [[unlikely]]
        throw std::runtime_error(std::string(call) + " returned " + std::to_string(status));
}

template <class Handle, auto Release>
using owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, std::integral_constant<decltype(Release), Release>>;
using owned_mem = owned<cl_mem, clReleaseMemObject>;
using owned_program = owned<cl_program, clReleaseProgram>;

/// Calls a clCreate function with its trailing status argument.
template <class Function, class... Args>
auto created(const char* call, Function function, Args... args) {
    cl_int status = CL_SUCCESS;
    auto handle = function(args..., &status);
    check(status, call);
    return handle;
}

template <class T>
struct c_buffer : owned_mem {
    std::size_t count;
};

class c_kernel {
public:
    c_kernel(cl_command_queue queue, cl_program program, const char* name)
        : queue_(queue), kernel_(created("clCreateKernel", clCreateKernel, program, name)) {}

    template <std::size_t Dims, class... Args>
    void operator()(const extent<Dims>& items, const Args&... args) {
        set(args...);
        check(enqueue(Dims, items.data(), nullptr), "clEnqueueNDRangeKernel");
    }

    template <class... Args>
    void operator()(const grouped& range, const Args&... args) {
        set(args...);
        check(enqueue(1, &range.items, &range.group), "clEnqueueNDRangeKernel");
    }

    template <class... Args>
    void set(const Args&... args) {
        cl_uint index = 0;
        (set_one(index++, args), ...);
    }

    cl_int enqueue(cl_uint dims, const std::size_t* items, const std::size_t* group) {
        return clEnqueueNDRangeKernel(queue_, kernel_.get(), dims, nullptr, items, group, 0, nullptr,
                                      nullptr);
    }

private:
    template <class T>
    void set_one(cl_uint index, const T& arg) {
        if constexpr (std::is_base_of_v<owned_mem, T>)
            set_one(index, arg.get());
        else
            check(clSetKernelArg(kernel_.get(), index, sizeof(T), &arg), "clSetKernelArg");
    }

    cl_command_queue queue_;
    owned<cl_kernel, clReleaseKernel> kernel_;
};

class c_api {
public:
    static constexpr const char* name = "C";

    explicit c_api(const clsafe::queue& q) : c_api(q.native_device()) {}
    explicit c_api(cl_device_id device)
        : device_(device),
          context_(created("clCreateContext", clCreateContext, nullptr, 1u, &device, nullptr, nullptr)),
          queue_(created("clCreateCommandQueue", clCreateCommandQueue, context(), device, 0u)) {}

    cl_device_id device() const { return device_; }
    cl_context context() const { return context_.get(); }
    cl_command_queue queue() const { return queue_.get(); }

    /// A pointer to where this column keeps `data` on the host. Called outside the timing.
    template <class T>
    std::vector<T>* host(std::vector<T>& data) {
        return &data;
    }

    owned_program build(std::string_view source) {
        const char* text = source.data();
        const std::size_t length = source.size();
        owned_program program{
            created("clCreateProgramWithSource", clCreateProgramWithSource, context(), 1u, &text, &length)};
        check(clBuildProgram(program.get(), 1, &device_, "", nullptr, nullptr), "clBuildProgram");
        return program;
    }

    template <class Spec>
    c_kernel kernel() {
        return {queue(), build(Spec::source.text).get(), Spec::name.text};
    }

    /// The contents are unspecified.
    template <class T>
    c_buffer<T> create(std::size_t count, cl_mem_flags flags = CL_MEM_READ_WRITE) {
        return {owned_mem{
                    created("clCreateBuffer", clCreateBuffer, context(), flags, count * sizeof(T), nullptr)},
                count};
    }

    template <class Range>
    auto upload(const Range& from) {
        auto buffer = create<std::ranges::range_value_t<Range>>(from.size());
        write(buffer, from);
        return buffer;
    }

    template <class Range>
    owned_mem upload_image(std::size_t w, std::size_t h, const Range& from) {
        const cl_image_format format{CL_R, CL_FLOAT};
        cl_image_desc shape{};
        shape.image_type = CL_MEM_OBJECT_IMAGE2D;
        shape.image_width = w;
        shape.image_height = h;
        owned_mem image{created("clCreateImage", clCreateImage, context(), cl_mem_flags{CL_MEM_READ_ONLY},
                                &format, &shape, nullptr)};
        const extent<3> origin{}, region{w, h, 1};
        check(clEnqueueWriteImage(queue(), image.get(), CL_TRUE, origin.data(), region.data(), 0, 0,
                                  from.data(), 0, nullptr, nullptr),
              "clEnqueueWriteImage");
        return image;
    }

    template <class T, class Range>
    void write(c_buffer<T>& to, const Range& from) {
        check(clEnqueueWriteBuffer(queue(), to.get(), CL_TRUE, 0, from.size() * sizeof(T), from.data(), 0,
                                   nullptr, nullptr),
              "clEnqueueWriteBuffer");
    }

    template <class T, class Range>
    void read(const c_buffer<T>& from, Range&& to) {
        read_at(from, 0, std::span<T>{to.data(), to.size()});
    }

    template <class T>
    void read_at(const c_buffer<T>& from, std::size_t first, std::span<T> to) {
        check(clEnqueueReadBuffer(queue(), from.get(), CL_TRUE, first * sizeof(T), to.size_bytes(), to.data(),
                                  0, nullptr, nullptr),
              "clEnqueueReadBuffer");
    }

    template <class T>
    void fill(c_buffer<T>& buffer, T value) {
        check(clEnqueueFillBuffer(queue(), buffer.get(), &value, sizeof(T), 0, buffer.count * sizeof(T), 0,
                                  nullptr, nullptr),
              "clEnqueueFillBuffer");
    }

    void finish() { check(clFinish(queue()), "clFinish"); }

private:
    cl_device_id device_;
    owned<cl_context, clReleaseContext> context_;
    owned<cl_command_queue, clReleaseCommandQueue> queue_;
};

}  // namespace bench
