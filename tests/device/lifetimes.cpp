// What a launch keeps alive while it runs.
#include "support/test.hpp"

namespace {

constexpr clsafe::source lifetimes_cl = R"(
    __kernel void count(__global int* out, int2 plan) {
        for (int i = 0; i < plan.x; ++i) out[get_global_id(0)] += plan.y;
    })";

TEST_CASE("a progress callback may release or change the arguments of its launch") {
    constexpr std::size_t size = 20'000;
    const clsafe::queue q;
    const clsafe::kernel_from<lifetimes_cl, "count"> count{q};
    clsafe::buffer<int> target{q, size};
    clsafe::int2 plan{10, 1};
    std::size_t calls = 0;
    clsafe::launch_options options{.slice = clsafe::seconds{1e-6}};

    SUBCASE("a buffer") {
        clsafe::buffer<int> bystander;
        options.progress = [&](const clsafe::progress&) {
            if (calls++ != 0) return;
            target = {};
            bystander = clsafe::buffer{q, std::vector<int>(size, -1)};
        };
        count.with(options)(size, target, plan);
        CHECK(bystander.read() == std::vector<int>(size, -1));
    }
    SUBCASE("a value") {
        options.progress = [&](const clsafe::progress&) {
            ++calls;
            plan.y = 2;
        };
        count.with(options)(size, target, plan);
        CHECK(target.read() == std::vector<int>(size, 10));
    }
    CHECK(calls > 1);
}

}  // namespace
