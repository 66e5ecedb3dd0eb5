// What a proof lets a launch skip, and the faults that are found where it fails.
#include "support/test.hpp"

namespace {

using clsafe::access_state;
using clsafe::bounds_error;
using clsafe::range;
using ints = std::vector<int>;

constexpr clsafe::source proved_cl = R"(
    kernel void note_step(global int* diary, int step) { if (get_global_id(0) == 0) diary[step] = 1; }
    kernel void deposit(global const float* x, global int* cells) {
        atomic_inc(&cells[(int)x[get_global_id(0)]]);
    }
    constant int weights[3] = {1, 2, 3};
    typedef struct { int x[2], after; } record;
    kernel void own_arrays(int which, int at, global record* records) {
        local int shared[5];
        int mine[4] = {0};
        shared[0] = 0;
        if (which == 0) mine[at] = 1;
        if (which == 1) shared[at] = 1;
        if (which == 2) mine[0] = weights[at];
        if (which == 3) records[0].x[at] = 1;
        records[1].after = mine[0] + shared[0];
    }
    kernel void add_fours(global float* rows, int pitch) {
        *(global float4*)(rows + get_global_id(0) * pitch) += (float4)(1, 2, 3, 4);
    }
    kernel void at_byte(global int* data, int byte) { *(global int*)((global char*)data + byte) = 1; }
    kernel void neighbours(global const int* from, global int* to, int reach) {
        int i = get_global_id(0);
        to[i] = from[i] + from[max(i - reach, 0)];
    }
    kernel void power(global uint* x, int first, int last) {
        uint value = x[get_global_id(0)];
        for (int i = first; i < last; ++i) value = (value ^ value >> 3) * 7;
        x[get_global_id(0)] = value;
    })";

clsafe::queue patient_queue() {
    return clsafe::queue{{.slice = std::chrono::seconds{10}, .bounds = clsafe::bounds::when_new}};
}

}  // namespace

TEST_CASE("hazard 28: a counter that runs one past its table is named at that launch") {
    const clsafe::queue q = patient_queue();
    for (const int length : {1, 7, 64, 213}) {
        const clsafe::kernel_from<proved_cl, "note_step"> note_step{q};
        clsafe::buffer<int> whole{q, 300};
        for (int step = 0; step < length; ++step) note_step(4, whole.view(0, length), step);
        CHECK(note_step.report().count(access_state::proved) == 1);
        for (int again = 0; again < 2; ++again)
            CHECK(test::thrown<bounds_error>([&] { note_step(4, whole.view(0, length), length); }).index ==
                  length);
        CHECK(whole.view(length, 1).read()[0] == 0);
        note_step.with({.bounds = clsafe::bounds::off})(4, whole.view(0, length), length);
        CHECK(whole.view(length, 1).read()[0] == 1);
    }
}

TEST_CASE("hazard 29: an index that follows a bad float names its launch") {
    const clsafe::queue q = patient_queue();
    const clsafe::kernel_from<proved_cl, "deposit"> deposit{q};
    clsafe::buffer<float> x{q, 4};
    clsafe::buffer<int> cells{q, 8};
    const auto simulate = [&] {
        for (int step = 1; step <= 60; ++step) {
            x.fill(step < 50 ? 3.5F : 1e9F);
            deposit(4, x, cells);
        }
        q.finish();
    };
    const auto fault = test::thrown<bounds_error>(simulate);
    CHECK(fault.launch == 50);
    CHECK(fault.index == 1'000'000'000);
    CHECK(cells.read()[3] == 4 * 49);
}

TEST_CASE("hazard 30: a kernel's own arrays, and those inside a struct, are named") {
    struct record {
        int x[2], after;
    };
    const clsafe::queue q = patient_queue();
    const clsafe::kernel_from<proved_cl, "own_arrays"> own_arrays{q};
    clsafe::buffer<record> records{q, 2};
    const range one = range{1}.local(1);
    own_arrays(one, 2, 2, records);
    CHECK(records.read()[1].after == 3);
    CHECK_ERROR(own_arrays(one, 0, 4, records), bounds_error, "wrote mine[4], but mine has 4 elements");
    CHECK_ERROR(own_arrays(one, 1, -1, records), bounds_error, "wrote shared[-1], but shared has 5");
    CHECK_ERROR(own_arrays(one, 2, 3, records), bounds_error, "read weights[3], but weights has 3");
    CHECK_ERROR(own_arrays(one, 3, 2, records), bounds_error, "x[2], but ", "has 2 elements");
    CHECK(records.read()[0].after == 0);
}

TEST_CASE("hazard 31: a vector cast runs at any element, and a misaligned element is named") {
    const clsafe::queue q = patient_queue();
    const clsafe::kernel_from<proved_cl, "add_fours"> add_fours{q};
    clsafe::buffer<float> rows{q, 9};
    add_fours(2, rows, 4);
    add_fours(2, rows, 5);
    add_fours.with({.bounds = clsafe::bounds::off})(1, rows.view(1, 4), 4);
    CHECK(rows.read() == std::vector<float>{2, 5, 8, 11, 5, 3, 5, 7, 4});

    const clsafe::kernel_from<proved_cl, "at_byte"> at_byte{q};
    clsafe::buffer<int> data{q, 3};
    at_byte(1, data, 8);
    CHECK_ERROR(at_byte(1, data, 2), clsafe::kernel_error, "byte 2 of data", "not aligned");
    CHECK(data.read() == ints{0, 0, 1});
}

TEST_CASE("hazard 32: a pixel outside an image is named") {
    const clsafe::queue q = patient_queue();
    if (test::skip(q.device().limits().image2d[0] == 0, "the device has no images")) return;
    const clsafe::any_kernel paint{clsafe::program{q, R"(
        kernel void paint(write_only image2d_t canvas) {
            write_imagei(canvas, (int2)(get_global_id(0), get_global_id(1)), (int4)(1));
        })"},
                                   "paint"};
    clsafe::image2d<clsafe::int4> canvas{q, 5, 3};
    paint({5, 3}, canvas);
    CHECK(paint.report().count(access_state::proved) == 1);
    CHECK_ERROR(paint({5, 4}, canvas), bounds_error, "wrote the image canvas at y = 3", "5x3 pixels");
}

TEST_CASE("hazard 33: one buffer as input and output is refused only where work-items collide") {
    const clsafe::queue q = patient_queue();
    const clsafe::kernel_from<proved_cl, "neighbours"> neighbours{q};
    clsafe::buffer data{q, ints(16, 1)};
    for (int launch = 0; launch < 3; ++launch) neighbours(16, data, data, 0);
    CHECK_ERROR(neighbours(16, data, data, 1), clsafe::kernel_error, "'from' and 'to'", "writes to[i]",
                "bounds::off");
    CHECK_ERROR(neighbours(8, data.view(0, 8), data.view(1, 8), 0), clsafe::kernel_error, "'from' and 'to'");
    CHECK(data.read() == ints(16, 8));
    neighbours(8, data.view(0, 8), data.view(8, 8), 1);
    CHECK(data.read()[15] == 16);
    CHECK_NOTHROW(neighbours.with({.bounds = clsafe::bounds::off})(16, data, data, 1));
}

TEST_CASE("hazard 36: large private arrays get a group that fits a CPU driver's stack") {
    const clsafe::queue q = patient_queue();
    if (test::skip(q.device().type() != clsafe::device_type::cpu, "only a CPU runs a group on one stack"))
        return;
    const clsafe::program program{q, R"(
        #define FILL int table[N]; for (int i = 0; i < N; ++i) table[i] = i + x[get_global_id(0)];
        #define N 1024
        kernel void alone(global int* x) { FILL x[get_global_id(0)] = table[x[get_global_id(0)] & 1023]; }
        #undef N
        #define N (1 << 19)
        kernel void together(global int* x) { FILL barrier(CLK_GLOBAL_MEM_FENCE); x[get_global_id(0)] = table[x[0] & 1023]; })"};
    clsafe::buffer x{q, ints(1 << 18, 2)};
    const clsafe::any_kernel alone{program, "alone"};
    alone(range{x.size()}.local(16), x);
    CHECK(x.read() == ints(x.size(), 4));
    CHECK(alone.report().local[0] <= 2048);
    CHECK_ERROR(clsafe::any_kernel(program, "together")(range{256}.local(256), x), clsafe::limit_error,
                "private memory", "stack", "groups of 256");
}

TEST_CASE("the report says of each access whether it is proved, also without a launch") {
    const clsafe::queue q = patient_queue();
    const clsafe::kernel_from<proved_cl, "deposit"> deposit{q};
    const clsafe::buffer<float> x{q, 4};
    clsafe::buffer<int> cells{q, 8};
    const clsafe::launch_report planned = deposit.preview(4, x, cells);
    CHECK(cells.read() == ints(8));
    REQUIRE(planned.accesses.size() == 2);
    for (const clsafe::access_report& access : planned.accesses) {
        CHECK(access.line == 4);
        CHECK(access.state == (access.writes ? access_state::checked : access_state::proved));
        CHECK(access.reason.empty() == !access.writes);
    }
    CHECK_MENTIONS(planned.text(), "1 of 2 accesses proved", "<source>:4: atomic_inc(&cells[",
                   "is checked, because");
    CHECK(deposit.preview(5, x, cells).count(access_state::checked) == 2);
    CHECK(deposit.with({.bounds = clsafe::bounds::off}).preview(4, x, cells).count(access_state::unchecked) ==
          2);

    deposit(4, x, cells);
    CHECK(deposit.report().count(access_state::proved) == 1);
    CHECK(deposit.report().arguments[1].bounds == clsafe::bounds_check::exact);
}

TEST_CASE("no number of arguments is too many to be checked") {
    if (test::skip(test::runs_on(clsafe::queue{}, "embedded"), "256 bytes hold too few parameters")) return;
    std::string source = "kernel void k(int at";
    std::string body;
    clsafe::argument_list arguments;
    const clsafe::queue q = patient_queue();
    clsafe::buffer<int> whole{q, 200};
    arguments.add(1);
    for (int i = 0; i < 70; ++i) {
        source += ", global int* p" + std::to_string(i);
        body += "p" + std::to_string(i) + "[at] = 1;";
        arguments.add(whole.view(2 * i, i < 69 ? 2 : 1));
    }
    const clsafe::any_kernel k{clsafe::program{q, source + ") {" + body + "}"}, "k"};
    CHECK_ERROR(k(1, arguments), bounds_error, "wrote p69[1]");
    CHECK(whole.view(136, 4).read() == ints{0, 1, 0, 0});
}

TEST_CASE("hazard 34: a launch's time follows its trip counts, not the size of its arguments") {
    const clsafe::queue q{{.slice = std::chrono::milliseconds{10}}};
    if (test::skip(q.device().type() == clsafe::device_type::simulator, "a simulator takes minutes for it"))
        return;
    const clsafe::kernel_from<proved_cl, "power"> power{q};
    clsafe::buffer<std::uint32_t> x{q, 4096};
    power(x.size(), x, 1'000'000, 1'000'004);
    CHECK(power.report().slices == 1);
    power(x.size(), x, 1'000'000, 1'050'000);
    CHECK(power.report().careful);
    CHECK(power.report().slices > (test::is_real_gpu(q) ? 0 : 2));
}
