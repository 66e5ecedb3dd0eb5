// Loops over a range that is read from memory. One test before such a loop stands for its fuel and for the
// checks of its counter, and must find what testing each round would.
#include "support/test.hpp"

namespace {

constexpr const char* rows_cl = R"(
    kernel void sum_rows(global const int* starts, global const int* columns, global const int* x,
                         global int* y) {
        int row = get_global_id(0);
        y[row] = 0;
        for (int k = starts[row]; k < starts[row + 1]; ++k) y[row] += x[columns[k]];
    }
    kernel void sum_some(global const int* starts, global const int* columns, global int* y) {
        int row = get_global_id(0), sum = 0, end = starts[row + 1];
        for (uint k = starts[row]; k < (0, end); ++k) sum += k < 6 ? columns[k] : 100;
        y[row] = sum;
    }
    kernel void sum_next(global const int* starts, global const int* columns, global int* y) {
        int row = get_global_id(0), sum = 0, k = starts[row], end = starts[row + 1];
        while (k < end) { ++k; sum += columns[k]; }
        y[row] = sum;
    }
    kernel void count_down(global const int* limit, global int* cell) {
        int k = 0;
        for (; k < limit[0]; ++k) cell[0] -= 1;
        cell[1] = k;
    })";

struct sparse_rows {
    clsafe::queue q{{.slice = std::chrono::hours{1}, .bounds = clsafe::bounds::when_new}};
    clsafe::program code{q, rows_cl};
    clsafe::buffer<int> columns{q, std::vector{0, 1, 2, 3, 1, 2}};
    clsafe::buffer<int> x{q, std::vector{1, 10, 100, 1000}};
    clsafe::buffer<int> y{q, 3};

    clsafe::buffer<int> starts(const std::vector<int>& values) const { return {q, values}; }
};

}  // namespace

TEST_CASE("rows that end with their arrays run in one slice, and the first index past an end is named") {
    const sparse_rows rig;
    const clsafe::any_kernel sum_rows{rig.code, "sum_rows"};
    clsafe::buffer<int> y{rig.q, 3};
    const auto run = [&](const std::vector<int>& starts) {
        sum_rows(3, rig.starts(starts), rig.columns, rig.x, y);
        return y.read();
    };
    const auto stray_index = [&](const std::vector<int>& starts) {
        return test::thrown<clsafe::bounds_error>([&] { run(starts); }).index;
    };
    CHECK(stray_index({0, 2, 4, 7}) == 6);
    // The later launches are not waited for.
    for (int launch = 0; launch < 8; ++launch) CHECK(run({0, 4, 4, 6}) == std::vector{1111, 0, 110});
    CHECK(sum_rows.report().slices == 1);
    CHECK(run({90, 2, -7, -9}) == std::vector{0, 0, 0});
    CHECK(stray_index({0, 2, 4, INT32_MAX}) == 6);
    CHECK(stray_index({-1, 2, 4, 6}) == -1);
    CHECK(stray_index({-5, -3, -3, -3}) == -5);
    CHECK(run({0, 1, 2, 3}) == std::vector{1, 10, 100});
}

TEST_CASE("an array that only some rounds read may be shorter than the loop") {
    sparse_rows rig;
    const clsafe::any_kernel sum_some{rig.code, "sum_some"};
    sum_some(3, rig.starts({0, 2, 4, 8}), rig.columns, rig.y);
    CHECK(rig.y.read() == std::vector{1, 5, 203});
    CHECK(sum_some.report().slices == 1);
}

TEST_CASE("a counter that grows inside the body is checked where it is used") {
    sparse_rows rig;
    const clsafe::any_kernel sum_next{rig.code, "sum_next"};
    const auto error = test::thrown<clsafe::bounds_error>([&] {
        sum_next(3, rig.starts({0, 2, 4, 6}), rig.columns, rig.y);
    });
    CHECK(error.index == 6);
    sum_next(3, rig.starts({-1, 2, 4, 5}), rig.columns, rig.y);
    CHECK(rig.y.read() == std::vector{3, 4, 2});
}

TEST_CASE("a limit is read again in each round if the loop can write it through another argument") {
    const sparse_rows rig;
    const clsafe::any_kernel count_down{rig.code, "count_down"};
    const clsafe::buffer<int> limit = rig.starts({10, 0});
    for (int launch = 0; launch < 8; ++launch) {
        clsafe::buffer<int> cell = rig.starts({10, 0});
        count_down(1, limit, cell);
        CHECK(cell.read() == std::vector{0, 10});
    }
    clsafe::buffer<int> both = rig.starts({10, 0});
    count_down(1, both, both);
    CHECK(both.read() == std::vector{5, 5});
}
