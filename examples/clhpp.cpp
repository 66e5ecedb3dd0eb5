// A CLHPP program with one word changed: clsafe::KernelFunctor for cl::KernelFunctor.
#define CL_HPP_ENABLE_EXCEPTIONS
#include <clsafe/clhpp.hpp>
#include <iostream>

int main() {
    // CLHPP's default is the first platform, which may have no device.
    const cl::Context context{to_clhpp(clsafe::queue{}.device())};
    cl::CommandQueue queue{context};
    const cl::Program program{context, std::string{R"(
        __kernel void saxpy(float a, __global const float* x, __global float* y) {
            size_t i = get_global_id(0);
            y[i] += a * x[i];
        })"},
                              true};
    std::vector<float> host(1000, 1.0f);
    const cl::Buffer x{queue, host.begin(), host.end(), true};
    const cl::Buffer y{queue, host.begin(), host.end(), false};

    clsafe::KernelFunctor<float, cl::Buffer, cl::Buffer> saxpy{program, "saxpy"};
    saxpy(cl::EnqueueArgs{queue, cl::NDRange{1000}}, 2.0f, x, y).wait();
    cl::copy(queue, y, host.begin(), host.end());
    std::cout << "y[0] = " << host[0] << '\n';

    try {
        // The range is rounded up to whole groups, and the kernel has no guard.
        saxpy(cl::EnqueueArgs{queue, cl::NDRange{1024}, cl::NDRange{32}}, 2.0f, x, y);
        clsafe::finish(queue);
    } catch (const clsafe::bounds_error& fault) {
        std::cout << fault.what() << '\n';
        return host[0] == 3.0f ? 0 : 1;
    }
    return 1;
}
