// One buffer as both the input and the output of a kernel: which kernels then collide, and which do not.
#include <doctest/doctest.h>

#include <clsafe/detail/plan/proof_collision.hpp>

#include "proof/modelled_kernel.hpp"

using namespace test;

namespace {

constexpr std::int64_t width = 64;
constexpr std::int64_t height = 16;

/// `to` starts `shift` elements after `from`.
std::optional<collision> collision_in(const std::string& body, const std::vector<std::uint64_t>& local = {},
                                      std::int64_t shift = 0) {
    const modelled_kernel kernel{
        "__kernel void k(__global int* from, __global int* to, int w, int h) {\n"
        "int x = get_global_id(0), y = get_global_id(1), i = y * w + x;\n" +
        body + "}"};
    const launch_values launch =
        kernel.launch({width, height}, {width * height, width * height, width, height}, local);
    return find_collision(kernel.model, launch, 0, 1, shift * 4);
}

}  // namespace

TEST_CASE("a stencil in place has a witness") {
    const std::optional<collision> found = collision_in("to[i] = from[i] + from[min(y + 1, h - 1) * w + x];");
    REQUIRE(found);
    CHECK(found->written_parameter == 1);
    CHECK(found->other_parameter == 0);
    CHECK(found->toucher[0] == found->writer[0]);
    CHECK(found->toucher[1] + 1 == found->writer[1]);
    CHECK(found->byte == 4 * (found->writer[1] * width + found->writer[0]));
}

TEST_CASE("collisions behind guards, in loops and between shifted views") {
    CHECK(collision_in("if (x > 0 && x < w - 1) to[i] = from[i - 1] + from[i + 1];"));
    CHECK(collision_in("for (int d = -1; d <= 1; ++d) to[i] += from[y * w + clamp(x + d, 0, w - 1)];"));
    CHECK(collision_in("to[x * h + y] = from[i];"));
    CHECK(collision_in("to[w * h - 1 - i] = from[i];"));
    CHECK(collision_in("to[i] = from[i] - from[0];"));
    CHECK(collision_in("int sum = 0; for (int j = 0; j < w; ++j) sum += from[y * w + j]; to[i] = sum;"));
    CHECK(collision_in("to[i] = from[i];", {}, 100));
    CHECK(collision_in("int v = from[max(i - 1, 0)]; barrier(CLK_GLOBAL_MEM_FENCE); to[i] = v;", {16, 1}));
}

TEST_CASE("work in place that is right raises no alarm") {
    CHECK(!collision_in("to[i] = 2 * from[i];"));
    CHECK(!collision_in("to[i] = from[i];", {}, width * height));
    CHECK(!collision_in("if ((x + y) % 2 == 0 && x > 0 && y > 0) to[i] = from[i - 1] + from[i - w];"));
    CHECK(!collision_in("if (x > 0) to[i] = from[y * w];"));
    CHECK(!collision_in("if (x == 0) for (int j = 1; j < w; ++j) to[i + j] = from[i + j - 1];"));
    CHECK(!collision_in(
        "if (i < w * h / 2) { int j = w * h - 1 - i, v = from[i]; to[i] = from[j]; to[j] = v; }"));
    CHECK(!collision_in("atomic_add(&to[i], atomic_add(&from[0], 0));"));
    CHECK(!collision_in("int v = from[i ^ 1]; barrier(CLK_GLOBAL_MEM_FENCE); to[i] = v;", {16, 1}));
    CHECK(!collision_in("if (i < 200) ((__global int2*)to)[i].x = ((__global int2*)from)[i + 1].y;"));
}

TEST_CASE("a collision that is not certain is not reported") {
    CHECK(!collision_in("if (from[i] < 0) to[i] = from[0];"));
    CHECK(!collision_in("to[i] = from[from[i]];"));
    CHECK(!collision_in("for (int j = 0; j < 4; ++j) if (j == 2 && i > 0) return; to[i] = from[0];"));
    CHECK(!collision_in("int j = 0; while (j < i) ++j; to[i] = from[j];"));
}
