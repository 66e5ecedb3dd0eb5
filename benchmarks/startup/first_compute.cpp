// first_clsafe.cpp in Boost.Compute, with only the headers that it needs. The argument is the name of
// the device to use.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>

#include <chrono>
#include <cstdio>
#include <vector>

namespace compute = boost::compute;

constexpr const char* saxpy_cl = R"(
    __kernel void saxpy(float a, __global const float* x, __global float* y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    })";

int main(int argc, char** argv) {
    const std::vector<float> ones(4096, 1.0f);
    const compute::device device = compute::system::find_device(argc > 1 ? argv[1] : "");
    const compute::context context(device);
    compute::command_queue queue(context, device);
    compute::vector<float> x(ones.begin(), ones.end(), queue);
    compute::vector<float> y(ones.begin(), ones.end(), queue);

    const auto start = std::chrono::steady_clock::now();
    compute::kernel saxpy = compute::program::build_with_source(saxpy_cl, context).create_kernel("saxpy");
    saxpy.set_args(2.0f, x, y);
    queue.enqueue_1d_range_kernel(saxpy, 0, ones.size(), 0);
    std::vector<float> result(ones.size());
    compute::copy(y.begin(), y.end(), result.begin(), queue);
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

    std::printf("%.2f %s\n", taken.count(), device.name().c_str());
    std::fflush(stdout);
    return result == std::vector<float>(ones.size(), 3.0f) ? 0 : 1;
}
