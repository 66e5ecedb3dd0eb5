// What the programs under test share. They use the C API alone, as a program that was never ported does.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "strict.hpp"

/// Ends the program, as a careful C program would, and names the call.
#define MUST(call) must(call, #call)
#define EXPECT(condition) must((condition) ? CL_SUCCESS : 1, #condition)

inline void must(cl_int status, const char* text) {
    if (status == CL_SUCCESS) return;
    std::printf("failed with %d: %s\n", status, text);
    std::exit(3);
}

struct scenario {
    const char* name;
    void (*run)();
};

extern const std::vector<scenario> hazards, correct_programs, long_launches;

struct session {
    cl_device_id device = nullptr;
    cl_context context = nullptr;
    cl_command_queue queue = nullptr;

    explicit session(cl_command_queue_properties properties = 0) {
        cl_platform_id platform = nullptr;
        MUST(clGetPlatformIDs(1, &platform, nullptr));
        MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
        cl_int status = CL_SUCCESS;
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
        MUST(status);
        queue = clCreateCommandQueue(context, device, properties, &status);
        MUST(status);
    }

    cl_program source(const char* text) const {
        return clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    }

    cl_program build(const char* text, const char* options = "") const {
        cl_program program = source(text);
        MUST(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr));
        return program;
    }

    /// Takes over the program.
    static cl_kernel kernel(cl_program program, const char* name) {
        cl_int status = CL_SUCCESS;
        cl_kernel made = clCreateKernel(program, name, &status);
        MUST(status);
        MUST(clReleaseProgram(program));
        return made;
    }

    template <class T>
    cl_mem buffer(std::vector<T> host) const {
        cl_int status = CL_SUCCESS;
        cl_mem made =
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, host.size() * sizeof(T), host.data(), &status);
        MUST(status);
        return made;
    }

    template <class T = int>
    std::vector<T> read(cl_mem memory, std::size_t count) const {
        std::vector<T> host(count);
        MUST(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, count * sizeof(T), host.data(), 0, nullptr,
                                 nullptr));
        return host;
    }

    /// A `local` of zero leaves the group size to the driver.
    cl_int launch(cl_kernel launched, std::size_t global, std::size_t local = 0, cl_event after = nullptr,
                  cl_event* done = nullptr) const {
        return clEnqueueNDRangeKernel(queue, launched, 1, nullptr, &global, local != 0 ? &local : nullptr,
                                      after != nullptr ? 1 : 0, after != nullptr ? &after : nullptr, done);
    }
};

template <class... Values>
void set_arguments(cl_kernel kernel, const Values&... values) {
    cl_uint index = 0;
    (must(clSetKernelArg(kernel, index++, sizeof values, &values), "clSetKernelArg"), ...);
}

using ints = std::vector<int>;

inline constexpr const char* add_cl =
    "kernel void add(global int* a, int step) { a[get_global_id(0)] += step; }";
