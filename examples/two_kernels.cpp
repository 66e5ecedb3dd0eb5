// Two kernels in a loop: masses on a ring of springs, for 7,600 steps.
// The first launches are timed and checked. The rest cost what clEnqueueNDRangeKernel costs.
#include <clsafe/clsafe.hpp>
#include <cmath>
#include <cstdio>
#include <numeric>

inline constexpr clsafe::source springs_cl = R"(
    __kernel void pull(__global const float* position, __global float* force) {
        size_t i = get_global_id(0), n = get_global_size(0);
        force[i] = position[i == 0 ? n - 1 : i - 1] + position[i == n - 1 ? 0 : i + 1] - 2 * position[i];
    }
    __kernel void advance(float dt, __global const float* force, __global float* velocity,
                          __global float* position) {
        size_t i = get_global_id(0);
        velocity[i] += dt * force[i];
        position[i] += dt * velocity[i];
    })";

int main() {
    std::vector<float> start(2003);
    start[1000] = 1;

    clsafe::queue q;
    clsafe::kernel_from<springs_cl, "pull"> pull{q};
    clsafe::kernel_from<springs_cl, "advance"> advance{q};
    clsafe::buffer position{q, start};
    clsafe::buffer<float> velocity{q, start.size()}, force{q, start.size()};

    for (int step = 0; step < 7600; ++step) {
        pull(position.size(), position, force);
        advance(position.size(), 0.1f, force, velocity, position);
    }

    const std::vector<float> end = position.read();
    const double sum = std::accumulate(end.begin(), end.end(), 0.0);
    std::printf("The displacements still add up to %.3f.\n%s\n", sum, pull.report().text().c_str());
    return std::abs(sum - 1) < 0.01 && std::abs(end[1000]) < 0.5f ? 0 : 1;
}
