#include "twice.hpp"
// After clsafe, which sets the OpenCL version.
#include <clblast_c.h>

namespace {

constexpr clsafe::source ramp_cl = R"(
    __kernel void add_ramp(__global float* a) { a[get_global_id(0)] += get_global_id(0) % 7; })";

TEST_CASE("CLBlast multiplies clsafe buffers between launches") {
    constexpr std::size_t m = 5, n = 9, k = 11;
    const clsafe::queue q;
    const clsafe::kernel_from<ramp_cl, "add_ramp"> add_ramp{q};
    clsafe::buffer<float> inputs{q, m * k + k * n}, c{q, m * n};
    const auto a = inputs.view(0, m * k), b = inputs.view(m * k, k * n);
    cl_command_queue native = q.native();

    add_ramp(inputs.size(), inputs);
    // Nothing has used `c` yet, and the product is added to its zeros.
    const CLBlastStatusCode status = CLBlastSgemm(
        CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, m, n, k, 1, a.native(),
        a.native_offset(), k, b.native(), b.native_offset(), n, 1, c.native(), 0, n, &native, nullptr);
    REQUIRE(status == CLBlastSuccess);
    add_ramp(c.size(), c);

    std::vector<float> expected(m * n);
    for (std::size_t i = 0; i < m * n; ++i) {
        std::size_t sum = i % 7;
        for (std::size_t j = 0; j < k; ++j) sum += (i / n * k + j) % 7 * ((m * k + j * n + i % n) % 7);
        expected[i] = static_cast<float>(sum);
    }
    CHECK(c.read() == expected);
    CLBlastClearCache();
}

}  // namespace
