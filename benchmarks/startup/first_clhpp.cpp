// first_clsafe.cpp in CLHPP. The argument is the name of the device to use.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

constexpr const char* saxpy_cl = R"(
    __kernel void saxpy(float a, __global const float* x, __global float* y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    })";

static cl::Device find_device(const std::string& name) {
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    for (const cl::Platform& platform : platforms) {
        std::vector<cl::Device> devices;
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
        for (const cl::Device& device : devices)
            if (device.getInfo<CL_DEVICE_NAME>().find(name) != std::string::npos) return device;
    }
    throw std::runtime_error("no device is called " + name);
}

int main(int argc, char** argv) {
    const std::vector<float> ones(4096, 1.0f);
    const cl::Device device = find_device(argc > 1 ? argv[1] : "");
    const cl::Context context(device);
    cl::CommandQueue queue(context, device);
    cl::Buffer x(queue, ones.begin(), ones.end(), true);
    cl::Buffer y(queue, ones.begin(), ones.end(), false);

    const auto start = std::chrono::steady_clock::now();
    const cl::Program program(context, saxpy_cl, true);
    cl::KernelFunctor<float, cl::Buffer, cl::Buffer> saxpy(program, "saxpy");
    saxpy(cl::EnqueueArgs(queue, cl::NDRange(ones.size())), 2.0f, x, y);
    std::vector<float> result(ones.size());
    cl::copy(queue, y, result.begin(), result.end());
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

    std::printf("%.2f %s\n", taken.count(), device.getInfo<CL_DEVICE_NAME>().c_str());
    std::fflush(stdout);
    return result == std::vector<float>(ones.size(), 3.0f) ? 0 : 1;
}
