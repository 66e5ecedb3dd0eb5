// A context and a queue on PoCL, through the plain C API. The rig releases whatever it has handed out.
#pragma once

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <vector>

#include "strict.hpp"

template <class T, class Query, class Handle>
T info(Query query, Handle handle, cl_uint name) {
    T answer{};
    REQUIRE(query(handle, name, sizeof answer, &answer, nullptr) == CL_SUCCESS);
    return answer;
}

template <class Query, class Handle>
std::string text_info(Query query, Handle handle, cl_uint name) {
    return info<std::array<char, 8192>>(query, handle, name).data();
}

inline std::vector<cl_platform_id> platforms() {
    cl_uint count = 0;
    REQUIRE(clGetPlatformIDs(0, nullptr, &count) == CL_SUCCESS);
    std::vector<cl_platform_id> all(count);
    REQUIRE(clGetPlatformIDs(count, all.data(), nullptr) == CL_SUCCESS);
    return all;
}

inline cl_platform_id pocl() {
    for (const cl_platform_id platform : platforms()) {
        if (text_info(clGetPlatformInfo, platform, CL_PLATFORM_NAME).starts_with("Portable")) return platform;
    }
    FAIL("PoCL is not installed");
    return nullptr;
}

inline constexpr const char* kernels = R"(
    __kernel void spin(__global uint* out, uint rounds) {
        uint x = out[0];
        for (uint i = 0; i < rounds; ++i) x = (x ^ i) * 1664525u + (x >> 7);
        out[0] = x;
    }
    __kernel void probe(__global ulong* out) {
        if (get_global_id(0) != get_global_offset(0) || get_global_id(1) != 0) return;
        out[0] = get_global_id(0);
        out[1] = get_local_size(0);
        out[2] = get_local_size(1);
    }
    __kernel __attribute__((reqd_work_group_size(64, 1, 1))) void fixed() {}
    __kernel void scratch(__global int* out, __local int* more) {
        __local int own[256];
        own[get_local_id(0)] = more[get_local_id(0)] = out[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[0] = own[out[1] & 255] + more[0];
    }
    __kernel void tables(__constant int* a, __constant int* b) {})";

using sizes = std::vector<size_t>;

class rig {
public:
    cl_device_id device = nullptr;
    cl_context context = nullptr;
    cl_command_queue queue = nullptr;
    std::vector<std::string> notices;
    cl_int status = CL_SUCCESS;  ///< Of the latest creation or build.

    rig() {
        REQUIRE(clGetDeviceIDs(pocl(), CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS);
        context = own(clCreateContext(nullptr, 1, &device, notice, this, &status), clReleaseContext);
        queue = new_queue();
        REQUIRE(status == CL_SUCCESS);
    }
    rig(const rig&) = delete;
    ~rig() {
        clFinish(queue);
        for (; !releases_.empty(); releases_.pop_back()) releases_.back()();
    }

    template <class Handle>
    Handle own(Handle handle, cl_int (*release)(Handle)) {
        if (handle) releases_.emplace_back([=] { release(handle); });
        return handle;
    }

    cl_command_queue new_queue(cl_command_queue_properties properties = 0) {
        return own(clCreateCommandQueue(context, device, properties, &status), clReleaseCommandQueue);
    }

    cl_mem buffer(size_t bytes, cl_mem_flags flags = 0, void* host = nullptr) {
        return own(clCreateBuffer(context, flags, bytes, host, &status), clReleaseMemObject);
    }

    cl_mem image(size_t width, size_t height, cl_channel_order order = CL_RGBA) {
        const cl_image_format format{order, CL_UNORM_INT8};
        const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height, 1, 1, 0, 0, 0, 0, {}};
        return own(clCreateImage(context, 0, &format, &shape, nullptr, &status), clReleaseMemObject);
    }

    cl_program build(const char* source, const char* options = "") {
        const auto program =
            own(clCreateProgramWithSource(context, 1, &source, nullptr, &status), clReleaseProgram);
        status = clBuildProgram(program, 1, &device, options, nullptr, nullptr);
        return program;
    }

    /// One of `kernels`, with its first arguments set.
    template <class... Args>
    cl_kernel kernel(const char* name, Args... args) {
        if (!program_) program_ = build(kernels);
        const cl_kernel made = own(clCreateKernel(program_, name, &status), clReleaseKernel);
        REQUIRE(status == CL_SUCCESS);
        [[maybe_unused]] cl_uint index = 0;
        REQUIRE(((clSetKernelArg(made, index++, sizeof args, &args) == CL_SUCCESS) && ... && true));
        return made;
    }

    cl_kernel spin(cl_uint rounds) { return kernel("spin", buffer(4), rounds); }

    cl_int launch(cl_kernel what, const sizes& global = {1}, const sizes& local = {},
                  const sizes& offset = {}) {
        return clEnqueueNDRangeKernel(queue, what, static_cast<cl_uint>(global.size()),
                                      offset.empty() ? nullptr : offset.data(), global.data(),
                                      local.empty() ? nullptr : local.data(), 0, nullptr, nullptr);
    }

    /// Launches one work-item, on `queue` unless another is given.
    cl_event start(cl_kernel what, cl_command_queue on = nullptr, cl_event after = nullptr) {
        cl_event done = nullptr;
        REQUIRE(clEnqueueTask(on ? on : queue, what, after ? 1 : 0, after ? &after : nullptr, &done) ==
                CL_SUCCESS);
        return own(done, clReleaseEvent);
    }

    template <class T>
    cl_int read(cl_mem from, T& into) {
        return clEnqueueReadBuffer(queue, from, CL_TRUE, 0, sizeof into, &into, 0, nullptr, nullptr);
    }

    cl_int touch(cl_mem used) {
        char byte = 0;
        return read(used, byte);
    }

    template <class T>
    T device_info(cl_device_info name) const {
        return info<T>(clGetDeviceInfo, device, name);
    }

private:
    static void CL_CALLBACK notice(const char* text, const void*, size_t, void* self) {
        static_cast<rig*>(self)->notices.emplace_back(text);
    }

    cl_program program_ = nullptr;
    std::vector<std::function<void()>> releases_;
};
