// What the manual's code blocks take as given. They are compiled, by tests/portability/snippets, but not run.
#pragma once

#include <clsafe/clsafe.hpp>
#include <iostream>
#include <vector>

inline constexpr clsafe::source saxpy_cl = R"(
    __kernel void saxpy(float a, __global const float* x, __global float* y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    })";

extern clsafe::queue q;
extern clsafe::kernel_from<saxpy_cl, "saxpy"> saxpy;
extern clsafe::buffer<float> x, y;
extern std::vector<float> host_x, host_y;
