// A kernel with a stray index. Plain OpenCL runs it in silence, or fails in some later call.
#include <clsafe/clsafe.hpp>
#include <cstdio>

inline constexpr clsafe::source slope_cl = R"(
    __kernel void slope(__global const float* height, __global float* rise) {
        size_t i = get_global_id(0);
        rise[i] = height[i + 1] - height[i];
    })";

int main() {
    clsafe::queue q;
    clsafe::kernel_from<slope_cl, "slope"> slope{q};
    const clsafe::buffer<float> height{q, 1000};
    clsafe::buffer<float> rise{q, 1000};
    try {
        slope(1000, height, rise);  // 1000 heights have only 999 rises.
        return 1;
    } catch (const clsafe::bounds_error& error) {
        std::puts(error.what());
    }
    slope(999, height, rise);  // The access was suppressed, so the queue still works.
    std::puts("With 999 work-items it runs clean.");
}
