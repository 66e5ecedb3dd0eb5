// How objects are made and kept: empty handles, indirect construction, and what a launch keeps alive.
#include "support/test.hpp"

namespace {

constexpr clsafe::source lifetimes_cl = R"(
    __kernel void count(__global int* out, int2 plan) {
        for (int i = 0; i < plan.x; ++i) out[get_global_id(0)] += plan.y;
    })";

TEST_CASE("a progress callback may release or change the arguments of its launch") {
    const clsafe::queue q;
    // One slice fills the device.
    const std::size_t size = test::is_real_gpu(q) ? 4'000'000 : 20'000;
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

TEST_CASE("a program handle may be empty until it is assigned") {
    clsafe::program late;
    CHECK(!late);
    CHECK(late.native() == nullptr);
    CHECK_ERROR(late.kernel_names(), clsafe::error, "(lifetimes.cpp:", "is empty");
    CHECK_ERROR(late.binary(), clsafe::error, "is empty");
    CHECK_ERROR((clsafe::any_kernel{late, "count"}), clsafe::error, "(lifetimes.cpp:", "is empty");

    late = clsafe::program{clsafe::queue{}, lifetimes_cl};
    CHECK(late.kernel_names() == std::vector<std::string>{"count"});
    const clsafe::any_kernel count{late, "count"};
    late = {};
    CHECK(!late);
    clsafe::buffer<int> out{clsafe::queue{}, 2};
    count(2, out, clsafe::int2{3, 2});
    CHECK(out.read() == std::vector<int>{6, 6});
}

TEST_CASE("an object that the standard library makes does not cite that library's source") {
    using numbers = clsafe::buffer<int>;
    const clsafe::queue q;
    const auto unique = std::make_unique<numbers>(q, 1);
    const auto shared = std::make_shared<numbers>(q, 1);
    std::optional<numbers> optional;
    optional.emplace(q, 1);
    std::vector<numbers> several;
    several.emplace_back(q, 1);
    several.emplace_back(q, 100, clsafe::call_site::here());

    const clsafe::memory_report report = q.memory();
    REQUIRE(report.sites.size() == 2);
    CHECK_MENTIONS(report.sites[0].where, "lifetimes.cpp:");
    CHECK(report.sites[1].where == "a call through make_unique or emplace");
    CHECK(report.sites[1].count == 4);
    CHECK_ERROR(optional.emplace(q, SIZE_MAX / 8), clsafe::limit_error,
                "a buffer (a call through make_unique");
}

}  // namespace
