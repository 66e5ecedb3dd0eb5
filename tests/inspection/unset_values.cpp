// Inspection of values that nothing wrote: in private variables, in __local memory and in no_init buffers.
#include "support.hpp"

using namespace clsafe;
using test::fault_of;
using test::kernel_of;

TEST_CASE("an unset variable is a fault where its value is used, and not where it is only computed with") {
    const queue q = test::inspecting_queue();
    const any_kernel scale = kernel_of(q, R"(float twice(float v) { return 2 * v; }
    __kernel void k(__global float* out, int set, int stored, int tested, int indexed) {
        int i = get_global_id(0);
        float x;
        if (i < set) x = i;
        float y = twice(fabs(x) + 1);
        if (i < stored) out[i] = y;
        if (i < tested) if (y > 100) out[i] = 0;
        if (i < indexed) out[i] += out[8 + (int)y % 8];
    })");
    buffer<float> out{q, 16};
    scale(8, out, 6, 6, 6, 6);
    CHECK(out.read()[5] == 12);

    const kernel_error error = fault_of(scale, 8, out, 7, 8, 0, 0);
    CHECK(error.kind == fault_kind::uninitialised_value);
    CHECK(error.object == "x");
    CHECK(error.place.line == 6);
    CHECK(error.other_place.line == 7);
    CHECK(error.place.work_item[0] == 7);
    CHECK_MENTIONS(error.what(), "nothing wrote x", "is stored");
    CHECK_MENTIONS(fault_of(scale, 8, out, 7, 0, 8, 0).what(), "decides a branch", ":8");
    CHECK_MENTIONS(fault_of(scale, 8, out, 7, 0, 0, 8).what(), "address", ":9");
}

TEST_CASE("a private array is followed element by element, and afresh each time that it is declared") {
    const queue q = test::inspecting_queue();
    const any_kernel sum =
        kernel_of(q, R"(__kernel void k(__global int* out, int cleared, int rounds_cleared) {
        for (int round = 0; round < 2; ++round) {
            int sums[2][3];
            for (int j = 0; j < cleared && round < rounds_cleared; ++j) sums[j / 3][j % 3] = 0;
            for (int j = 0; j < 6; ++j) sums[j / 3][j % 3] += j;
            out[get_global_id(0)] = sums[0][1] + sums[1][2];
        }
    })");
    buffer<int> out{q, 4};
    sum(4, out, 6, 2);
    CHECK(out.read() == std::vector<int>(4, 6));
    CHECK_MENTIONS(fault_of(sum, 4, out, 5, 2).what(), "nothing wrote sums[1][2]");
    CHECK(fault_of(sum, 4, out, 6, 1).object == "sums");
}

TEST_CASE("a loop counter without a first value is found although the compiler may assume anything of it") {
    const queue q = test::inspecting_queue();
    const any_kernel clear = kernel_of(q, R"(__kernel void k(__global int* out) {
        for (int step = 1, j; j < 4; j += step) out[get_global_id(0) * 4 + j] = 0;
    })");
    buffer<int> out{q, 16};
    CHECK(fault_of(clear, 4, out).object == "j");
}

TEST_CASE("values that are built part by part, masked or selected away raise no alarm") {
    const queue q = test::inspecting_queue();
    const any_kernel build = kernel_of(q, R"(typedef struct { int used, spare; } record;
    __kernel void k(__global int4* out, int zero) {
        int4 lanes, ignored;
        uchar shifted;
        record made, copy;
        int bits, other;
        __global int4 *own, *none = 0;
        made.used = 3;
        copy = made;
        bits = (bits & zero) | 4;
        lanes.xy = (int2)(copy.used, bits);
        lanes.zw = (int2)(select(other, 5, 1), zero ? other : 6);
        for (int i = 0; i < 2; ++i) shifted = shifted << 4 | i;
        lanes += (int4)(-zero) ? ignored : (int4)(shifted - 1);
        own = out + get_global_id(0);
        if (own != none) *own = lanes;
    })");
    buffer<cl_int4> out{q, 2};
    build(2, out, 0);
    const cl_int4 made = out.read()[1];
    CHECK(std::vector<int>(made.s, made.s + 4) == std::vector{3, 4, 5, 6});
}

TEST_CASE("__local memory starts unset in every group, and carries an unset value to another work-item") {
    const queue q = test::inspecting_queue();
    const any_kernel share =
        kernel_of(q, R"(__kernel void k(__global int* out, __local int* row, int writers, int setters) {
        int i = get_global_id(0), me = get_local_id(0), own;
        if (i < setters) own = i;
        if (i < writers) row[me] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = row[7 - me];
    })");
    buffer<int> out{q, 16};
    const range items = range{16}.local(8);
    share(items, out, local<int>{8}, 16, 16);
    CHECK(out.read()[8] == 15);

    const kernel_error unwritten = fault_of(share, items, out, local<int>{8}, 15, 16);
    CHECK(unwritten.object == "row");
    CHECK(unwritten.index == 7);
    CHECK(unwritten.place.work_item[0] == 8);
    const kernel_error carried = fault_of(share, items, out, local<int>{8}, 16, 15);
    CHECK(carried.object == "own");
    CHECK(carried.place.line == 4);
}

TEST_CASE("a no_init buffer is followed from launch to launch") {
    const queue q = test::inspecting_queue();
    const any_kernel add =
        kernel_of(q, R"(__kernel void k(__global int* to, __global const int* from, int only_copies) {
        int i = get_global_id(0);
        if (only_copies) to[i] = from[i];
        else to[i] = from[i] + 1;
    })");
    const buffer<int> zeros{q, 100};
    buffer<int> out{q, 100};
    buffer<int> middle{q, 100, no_init};
    add(98, middle.view(1, 99), zeros, 0);
    add(98, out, middle.view(1, 99), 0);
    add(100, out, middle, 1);
    const kernel_error error = fault_of(add, 99, out, middle.view(1, 99), 0);
    CHECK(error.object == "from");
    CHECK(error.index == 98);
    CHECK_MENTIONS(error.what(), "no_init");

    SUBCASE("until the host writes it") {
        middle.fill(1);
        CHECK_NOTHROW(add(100, out, middle, 0));
    }
    SUBCASE("until a launch that is not inspected writes it") {
        const queue ordinary{settings{.inspect = inspect::off}};
        add.on(ordinary)(100, middle, zeros, 0);
        CHECK_NOTHROW(add(100, out, middle, 0));
    }
}
