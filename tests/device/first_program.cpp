#include "support/test.hpp"

namespace {

constexpr clsafe::source saxpy_cl = R"(
    __kernel void saxpy(float a, __global const float* x, __global float* y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    })";

TEST_CASE("a first launch is careful, and its repeats are fast") {
    const clsafe::queue q{
        clsafe::settings{.slice = std::chrono::seconds{10}, .bounds = clsafe::bounds::when_new}};
    std::printf("device: %s\n", q.device().name().c_str());
    const clsafe::kernel_from<saxpy_cl, "saxpy"> saxpy{q};
    const clsafe::buffer x{q, std::vector<float>(1009, 1.0f)};
    clsafe::buffer<float> y{q, x.size()};

    saxpy(x.size(), 2.0f, x, y);
    CHECK(saxpy.report().careful);
    CHECK(saxpy.report().checked);
    saxpy(x.size(), 3, x, y);
    CHECK_FALSE(saxpy.report().careful);
    CHECK(y.read() == std::vector<float>(1009, 5.0f));

    CHECK_ERROR(saxpy(x.size() + 1, 1.0f, x, y), clsafe::bounds_error,
                "kernel 'saxpy' (first_program.cpp:", "read x[1009], but x has 1009 elements",
                "<source>:4, work-item (1009)");
}

}  // namespace
