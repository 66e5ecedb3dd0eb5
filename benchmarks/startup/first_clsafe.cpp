// The first program. Prints the milliseconds from source to first result, then the device's name.
#include <clsafe/clsafe.hpp>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

inline constexpr clsafe::source saxpy_cl = R"(
    __kernel void saxpy(float a, __global const float* x, __global float* y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    })";

int main() {
    const std::vector<float> ones(4096, 1.0f);
    clsafe::queue q;
    clsafe::buffer x{q, ones};
    clsafe::buffer y{q, ones};

    const auto start = std::chrono::steady_clock::now();
    clsafe::kernel_from<saxpy_cl, "saxpy"> saxpy{q};
    saxpy(ones.size(), 2.0f, x, y);
    const std::vector<float> result = y.read();
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

    std::printf("%.2f %s\n", taken.count(), std::string(q.device().name()).c_str());
    std::fflush(stdout);
    return result == std::vector<float>(ones.size(), 3.0f) ? 0 : 1;
}
