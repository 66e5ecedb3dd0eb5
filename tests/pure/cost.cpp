// The work of a launch: trip counts, their upper bounds, and the loops that have none.
#include <doctest/doctest.h>

#include <clsafe/detail/analysis/index/strides.hpp>
#include <clsafe/detail/plan/cost.hpp>

#include "proof/modelled_kernel.hpp"

using namespace test;

namespace {

std::string kernel_with(const std::string& body) {
    return "__kernel void k(__global int* a, int first, int last) {\nint i = get_global_id(0);\n" + body +
           "}";
}

work work_in(const std::string& body, std::int64_t first, std::int64_t last, std::uint64_t items = 64) {
    const modelled_kernel kernel{kernel_with(body)};
    return work_of(kernel.model, kernel.launch({items}, {1000, first, last}));
}

/// The trips of a kernel whose loops are all bounded.
double trips_in(const std::string& body, std::int64_t first, std::int64_t last) {
    INFO(body);
    const work counted = work_in(body, first, last);
    CHECK(counted.unbounded.empty());
    return counted.most_trips;
}

bool is_unbounded(const std::string& body) { return !work_in(body, 0, 100).unbounded.empty(); }

const std::string from_first_to_last = "for (int j = first; j < last; ++j) a[i] += j;";

}  // namespace

TEST_CASE("trip counts come from the launch's values") {
    CHECK(trips_in(from_first_to_last, 1'000'000, 1'000'010) == 10);
    CHECK(trips_in(from_first_to_last, 1'000'000, 1'500'000) == 500'000);
    CHECK(trips_in(from_first_to_last, 5, 0) == 0);
    CHECK(trips_in("for (int j = i; j < last; j += get_global_size(0)) a[0]++;", 0, 6400) == 100);
    CHECK(trips_in("for (int j = 0; j < first; ++j) for (int l = 0; l < last; ++l) a[0]++;", 10, 20) == 210);
    CHECK(trips_in("do a[0]++; while (--last);", 0, 7) == 7);
    CHECK(trips_in("for (uint j = 0; j < (uint)last - 1; ++j) a[0]++;", 0, 0) == UINT32_MAX);
}

TEST_CASE("a loop that doubles or halves is counted to within one trip") {
    CHECK(trips_in("for (int s = first; s < last; s *= 2) a[0]++;", 1, 1024) == 10 + 1);
    CHECK(trips_in("for (int s = last; s > 0; s >>= 1) a[0]++;", 0, 1024) == 11 + 1);
}

TEST_CASE("work grows with trips and with the work-items that make them") {
    const work small = work_in(from_first_to_last, 0, 1000);
    CHECK(small.is_exact);
    CHECK(small.total == doctest::Approx(64 * small.per_item));
    CHECK(work_in(from_first_to_last, 0, 100'000).total == doctest::Approx(100 * small.total).epsilon(0.01));
    CHECK(work_in(from_first_to_last, 0, 1000, 640).total == doctest::Approx(10 * small.total));
    const work of_few = work_in("if (i < 16)" + from_first_to_last, 0, 1000);
    CHECK(of_few.total == doctest::Approx(small.total / 4).epsilon(0.01));
    CHECK(of_few.per_item == doctest::Approx(small.per_item).epsilon(0.01));
    CHECK(work_in("a[i] = 0;", 0, 0, 640).total == doctest::Approx(10 * work_in("a[i] = 0;", 0, 0).total));
}

TEST_CASE("a loop with a cap has an upper bound") {
    const std::string escaping =
        "float z = i; int k = 0; while (z < 4 && k < last) { z *= z; ++k; } a[i] = k;";
    CHECK(trips_in(escaping, 0, 1'000'000) == 1'000'000);
    CHECK(!work_in(escaping, 0, 100).is_exact);
    CHECK(!work_in("for (int j = 0; j < last; ++j) if (a[j]) break;", 0, 100).is_exact);
    CHECK(work_in("for (int j = 0; j < last; ++j) if (a[j]) a[0]++;", 0, 100).is_exact);
    CHECK(trips_in("int end = min(a[i], last); for (int j = 0; j < end; ++j) a[0]++;", 0, 100) == 100);
    CHECK(trips_in("int start = a[i]; for (int j = start; j < start + 8; ++j) a[0]++;", 0, 0) == 8);
}

TEST_CASE("an overflow in a branch that need not run does not hide a later loop") {
    constexpr std::int64_t highest = INT32_MAX;
    const std::string in_loop = "if (a[0]) { int left = first + last; while (left--) { i += 2; ++left; } }";
    const std::string in_quotient = "if (a[0]) i = (first + last + i) / 1 | 1;";
    for (const std::string& branch : {in_loop, in_quotient}) {
        const std::string body = branch + "while (i > a[1]) i = a[i];";
        INFO(body);
        const modelled_kernel kernel{kernel_with(body)};
        const work counted = work_of(kernel.model, kernel.launch({64}, {1000, highest, 6}));
        CHECK(counted.unbounded.contains(kernel.summary->loops.size() - 1));
    }
}

TEST_CASE("a loop that the host cannot bound is named") {
    CHECK(is_unbounded("for (int j = a[i]; j < a[i + 1]; ++j) a[0]++;"));
    CHECK(is_unbounded("while (a[i] != 0) i = a[i];"));
    CHECK(is_unbounded("for (;;) a[0]++;"));
    CHECK(is_unbounded("for (uchar j = 0; j < 300; ++j) a[0]++;"));
    CHECK(is_unbounded("for (int j = 0; j < last; j += first) a[0]++;"));
    CHECK(is_unbounded("for (uint j = 1; j != last; j += 2) a[0]++;"));
    CHECK(is_unbounded("again: if (a[0]++) goto again;"));
    CHECK(!is_unbounded("if (first != 0) for (;;) a[0]++;"));

    const modelled_kernel kernel{kernel_with("for (int j = 0; j < last; ++j) while (a[j]) {}")};
    const std::vector<std::uint32_t> unbounded =
        work_of(kernel.model, kernel.launch({1}, {9, 0, 9})).unbounded.members();
    REQUIRE(unbounded.size() == 1);
    CHECK(kernel.source.tree[kernel.summary->loops[unbounded[0]].node].kind == node_kind::while_loop);
}

TEST_CASE("the cache counts again only when it must") {
    const modelled_kernel kernel{kernel_with("for (int j = 0; j < last; ++j) a[i] += first;")};
    constexpr double negligible = 1e7;
    work_cache cache;
    for (std::int64_t step = 0; step < 100; ++step)
        cache.work_for(kernel.model, kernel.launch({64}, {64, step, 10}), 0);
    CHECK(cache.misses() == 1);
    for (std::int64_t step = 1; step <= 2000; ++step) {
        const launch_values launch = kernel.launch({64}, {64, 0, step});
        const double total = cache.work_for(kernel.model, launch, negligible).total;
        REQUIRE(total <= negligible);
        if (step % 100 == 0) CHECK(total >= work_of(kernel.model, launch).total);
    }
    CHECK(cache.misses() < 10);
    const launch_values large = kernel.launch({64}, {64, 0, 1'000'000});
    CHECK(cache.work_for(kernel.model, large, negligible).total == work_of(kernel.model, large).total);
}

TEST_CASE("a kernel that goes down columns is told from one that goes along rows") {
    const auto walks = [](const std::string& access) {
        const std::string head =
            "kernel void k(global float* a, int n) {"
            "int x = get_global_id(0), y = get_global_id(1);";
        return walks_columns(modelled_kernel{head + access + "}"}.model);
    };
    CHECK(walks("a[x * n + y] = 0;"));
    CHECK(walks("a[(n - 1 - x) * n + y] = 0;"));
    CHECK(!walks("a[y * n + x] = 0;"));
    CHECK(!walks("a[3 * (y * n + x) + 1] = 0;"));
}

TEST_CASE("a loop in another's condition is counted for the test that fails too") {
    const std::string inner = "({ int s = 0; for (int l = 0; l < last; ++l) s += a[0]; s; })";
    CHECK(trips_in("for (int j = 0; " + inner + ", j < first; ++j) a[0]++;", 2, 10) == 2 + 3 * 10);
    CHECK(trips_in("for (int j = 0; " + inner + ", j < first; ++j) a[0]++;", 0, 10) == 10);
}
