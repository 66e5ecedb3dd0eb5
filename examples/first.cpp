// The first program: y += a * x on the best device present.
#include <clsafe/clsafe.hpp>
#include <cstdio>

inline constexpr clsafe::source saxpy_cl = R"(
    __kernel void saxpy(float a, __global const float* x, __global float* y) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    })";

int main() {
    clsafe::queue q;                                  // the best device present
    clsafe::kernel_from<saxpy_cl, "saxpy"> saxpy{q};  // signature read at compile time
    clsafe::buffer x{q, std::vector<float>(1'000'003, 1.0f)};
    clsafe::buffer<float> y{q, x.size()};  // zeroed
    saxpy(x.size(), 2.0f, x, y);           // range first, then the arguments
    const std::vector<float> result = y.read();

    std::printf("%s: y[%zu] = %g\n", q.device().name().c_str(), result.size() - 1, result.back());
    return result == std::vector<float>(x.size(), 2.0f) ? 0 : 1;
}
