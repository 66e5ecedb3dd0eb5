// Inspection of races. Most kernels take a `mode`, so that one build shows both the fault and its cure.
#include "support.hpp"

using namespace clsafe;
using test::fault_of;
using test::kernel_of;
using test::lines_of;

namespace {

constexpr const char* rotate_cl = R"(__kernel void k(__global int* out, int mode) {
    __local int ring[16];
    int me = get_local_id(0);
    ring[me] = get_global_id(0);
    if (mode == 0) barrier(CLK_LOCAL_MEM_FENCE);
    if (mode == 1) barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] = ring[(me + 1) % 16];
})";

}  // namespace

TEST_CASE("a missing barrier is named with its element, both lines and both work-items") {
    const queue q = test::inspecting_queue();
    const any_kernel rotate = kernel_of(q, rotate_cl);
    buffer<int> out{q, 32};
    const range items = range{32}.local(16);

    const kernel_error error = fault_of(rotate, items, out, 2);
    CHECK(error.kind == fault_kind::race);
    CHECK(error.object == "ring");
    CHECK(lines_of(error) == std::array{4U, 7U});
    const kernel_place& writer = error.place.line == 4 ? error.place : error.other_place;
    const kernel_place& reader = error.place.line == 4 ? error.other_place : error.place;
    CHECK(writer.work_item[0] % 16 == error.index);
    CHECK((reader.work_item[0] + 1) % 16 == error.index);
    CHECK(reader.work_item[0] / 16 == writer.work_item[0] / 16);
    CHECK_MENTIONS(error.what(), "race on ring[", "__local", "barrier(CLK_LOCAL_MEM_FENCE)");

    // A barrier for the other address space does not count.
    CHECK(fault_of(rotate, items, out, 1).kind == fault_kind::race);
    rotate(items, out, 0);
    CHECK(out.read()[31] == 16);
    CHECK(rotate.report().inspected);
    CHECK(test::uninspected_of(rotate).empty());
}

TEST_CASE("without inspection the same race passes in silence") {
    const queue q{settings{.inspect = inspect::off}};
    const any_kernel rotate = kernel_of(q, rotate_cl);
    buffer<int> out{q, 32};
    CHECK_NOTHROW(rotate(range{32}.local(16), out, 2));
    CHECK(!rotate.report().inspected);

    // The kernel is warm by now, and is still inspected on a queue that asks for it.
    rotate(range{32}.local(16), out, 2);
    const queue inspecting{settings{.inspect = inspect::on}};
    CHECK(fault_of(rotate.on(inspecting), range{32}.local(16), out, 2).kind == fault_kind::race);
    CHECK_NOTHROW(rotate(range{32}.local(16), out, 2));
}

TEST_CASE("CLSAFE_INSPECT turns inspection on, and a wrong value is refused") {
    {
        const test::scoped_variable on{"CLSAFE_INSPECT", "1"};
        const queue q;
        buffer<int> out{q, 32};
        CHECK(fault_of(kernel_of(q, rotate_cl), range{32}.local(16), out, 2).kind == fault_kind::race);
    }
    const test::scoped_variable wrong{"CLSAFE_INSPECT", "races"};
    CHECK_ERROR(queue{}, error, "CLSAFE_INSPECT=races", "0, 1 or strict");
}

TEST_CASE("races in __global memory are found between groups, slices and two views of one buffer") {
    const queue q = test::inspecting_queue();
    const any_kernel gather = kernel_of(
        q, R"(__kernel void k(__global int* to, __global const int* from, __global const int* places) {
        int i = get_global_id(0);
        int value = from[places[i]];
        to[i] = value + 1;
    })");
    constexpr std::size_t count = 4096;
    buffer<int> data{q, 2 * count};
    std::vector<int> places = test::iota<int>(count);
    gather(count, data.view(0, count), data.view(0, count), buffer{q, places});
    gather(count, data.view(0, count), data.view(count, count), buffer{q, places});

    // Only the last work-item reads what another writes.
    places.assign(count, static_cast<int>(count) - 1);
    places.back() = 2;
    const buffer far{q, places};
    const kernel_error error =
        fault_of(gather.with({.slice = seconds{1e-9}}), count, data.view(0, count), data.view(3, count), far);
    CHECK(lines_of(error) == std::array{3U, 4U});
    CHECK(error.index == (error.object == "to" ? 5 : 2));
    CHECK(std::min(error.place.work_item[0], error.other_place.work_item[0]) == 5);
    CHECK(std::max(error.place.work_item[0], error.other_place.work_item[0]) == count - 1);
    CHECK_MENTIONS(error.what(), "__global", "second buffer");
}

TEST_CASE("a buffer that the host proves free of races needs no shadow, and one that it cannot is watched") {
    const queue q{settings{.max_allocation = 1 << 20, .inspect = inspect::on}};
    const any_kernel paint = kernel_of(q, R"(__kernel void k(__global int* out, int pitch) {
        int x = get_global_id(0), y = get_global_id(1);
        out[y * pitch + x] += x + 1;
    })");
    buffer<int> out{q, 500 * 500};
    paint(range{500, 500}, out, 500);
    CHECK(test::uninspected_of(paint).empty());

    const kernel_error error = fault_of(paint, range{500, 500}, out, 499);
    CHECK(error.index % 499 == 0);
    CHECK(error.place.work_item[1] * 499 + error.place.work_item[0] == error.index);
    CHECK(error.other_place.work_item[1] * 499 + error.other_place.work_item[0] == error.index);
    CHECK(error.place.work_item != error.other_place.work_item);
    CHECK_MENTIONS(test::uninspected_of(paint), "the last 48% of each buffer", "shadow memory is limited");
}

TEST_CASE("writes of one value are reported only on request") {
    const char* const text = R"(typedef struct { char tag; int value; } pair;
    __kernel void k(__global int* flag, __global pair* last, int spread) {
        *flag = 1 + get_global_id(0) * spread;
        pair made;
        made.tag = 1;
        made.value = 2;
        *last = made;
    })";
    struct pair {
        char tag;
        int value;
    };
    const queue q = test::inspecting_queue();
    const any_kernel raise = kernel_of(q, text);
    buffer<int> flag{q, 1};
    buffer<pair> last{q, 1};
    raise(64, flag, last, 0);
    CHECK(flag.read()[0] == 1);
    CHECK(fault_of(raise, 64, flag, last, 1).object == "flag");

    const queue strict{settings{.inspect = inspect::strict}};
    CHECK(fault_of(raise.on(strict), 64, flag, last, 0).kind == fault_kind::race);
}

TEST_CASE("neighbouring bytes, lanes and members are different places") {
    const queue q = test::inspecting_queue();
    const any_kernel fill =
        kernel_of(q, R"(__kernel void k(__global int* words, __global float* numbers, int clash) {
        __local struct { short low, high; } halves;
        int me = get_local_id(0);
        ((__global uchar*)words)[me ^ 1] = me;
        __global float4* vector = (__global float4*)numbers;
        if (me == 0) vector->x = 1;
        if (me == 1) vector[0].hi = (float2)(2, 3);
        if (me == 2) vector[0].s1 = 4;
        if (me == 2 && clash == 1) vector[0].odd.y = 5;
        if (me == 3) halves.low = 6;
        if (me == 4) halves.high = 7;
        if (me == 5 && clash == 2) words[2] = halves.high;
    })");
    buffer<int> words{q, 3};
    buffer<float> numbers{q, 4};
    const range items = range{8}.local(8);
    fill(items, words, numbers, 0);
    const kernel_error lane = fault_of(fill, items, words, numbers, 1);
    CHECK(lane.index == 3);
    CHECK(lines_of(lane) == std::array{7U, 9U});
    CHECK(lines_of(fault_of(fill, items, words, numbers, 2)) == std::array{11U, 12U});
}

TEST_CASE("atomics do not race with each other, or with the first guess of a compare-and-swap loop") {
    const queue q = test::inspecting_queue();
    const any_kernel tally = kernel_of(q, R"(void add(__global int* sum, int value) {
        for (int seen = *sum; atomic_cmpxchg(sum, seen, seen + value) != seen;) seen = *sum;
    }
    __kernel void k(__global int* sums, int mode) {
        __local int count;
        if (get_local_id(0) == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&count);
        if (mode != 1) barrier(CLK_LOCAL_MEM_FENCE);
        add(sums, count);
        if (mode == 2) sums[1] += 1;
    })");
    buffer<int> sums{q, 2};
    const range items = range{32}.local(8);
    tally(items, sums, 0);
    CHECK(sums.read()[0] == 32 * 8);
    const kernel_error early = fault_of(tally, items, sums, 1);
    CHECK(early.object == "count");
    CHECK(lines_of(early) == std::array{8U, 10U});
    CHECK_MENTIONS(fault_of(tally, items, sums, 2).what(), "sums[1]", "atomic functions");
}

TEST_CASE("a work-item that reads after its own atomic update races with the updates of others") {
    const queue q = test::inspecting_queue();
    if (test::skip(!q.device().has_extension("cl_khr_int64_base_atomics"),
                   "the updates are at the same moment"))
        return;
    const any_kernel count = kernel_of(q, R"(__kernel void k(__global int* words) {
        atomic_inc(words);
        if (get_local_id(0) == 7) words[1] = words[0];
    })");
    CHECK(lines_of(fault_of(count, range{8}.local(8), buffer<int>{q, 2})) == std::array{2U, 3U});
}

TEST_CASE("a fence and an atomic counter hand data to the last group") {
    const queue q = test::inspecting_queue();
    const any_kernel reduce = kernel_of(
        q, R"(__kernel void k(__global int* parts, __global int* done, __global int* out, int fenced) {
        __local int is_last;
        if (get_local_id(0) == 0) {
            parts[get_group_id(0)] = get_group_id(0) + 1;
            if (fenced) mem_fence(CLK_GLOBAL_MEM_FENCE);
            is_last = atomic_inc(done) == get_num_groups(0) - 1;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (is_last) out[get_local_id(0)] = parts[get_local_id(0)];
    })");
    buffer<int> parts{q, 8};
    buffer<int> out{q, 8};
    const range items = range{64}.local(8);
    CHECK_NOTHROW(reduce(items, parts, buffer<int>{q, 1}, out, 1));
    CHECK(fault_of(reduce, items, parts, buffer<int>{q, 1}, out, 0).object == "parts");
}

TEST_CASE("steps that are run as separate slices do not race with each other") {
    const queue q = test::inspecting_queue();
    const any_kernel pass_on = kernel_of(q, R"(__kernel void k(__global int* ring, int first, int end) {
        for (int step = first; step < end; ++step) {
            ring[(get_local_id(0) + step) % 8] += 1;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
    })");
    buffer<int> ring{q, 8};
    pass_on.with({.slice = seconds{1e-9}})(range{8}.local(8), ring, steps{0, 5});
    CHECK(pass_on.report().slices > 1);
    CHECK(ring.read() == std::vector<int>(8, 5));
}

TEST_CASE("each piece of chunked data is inspected, with the ids and the indices of the whole") {
    const queue q{settings{.max_allocation = 1 << 17, .inspect = inspect::on}};
    const any_kernel mark = kernel_of(q, R"(__kernel void k(__global int* data, int stray) {
        int i = get_global_id(0);
        data[i == stray ? i - 1 : i] = i;
    })");
    std::vector<int> data(40000);
    mark(data.size(), chunked{data}, -1);
    CHECK(data == test::iota<int>(data.size()));
    CHECK(mark.report().inspected);
    CHECK(test::uninspected_of(mark).empty());

    const kernel_error error = fault_of(mark, data.size(), chunked{data}, 39999 - 16);
    CHECK(error.index == 39982);
}

TEST_CASE("after more barriers than a stamp can count there is no false alarm, and the report says so") {
    const queue q = test::inspecting_queue();
    if (test::skip(test::runs_on(q, "llvmpipe") || test::runs_on(q, "oclgrind"),
                   "its loop is too long for this device"))
        return;
    // Many accesses leave few bits for the count.
    std::string reads;
    for (int i = 0; i < 70; ++i) reads += "sum += ring[me];\n";
    const any_kernel circle = kernel_of(q, R"(__kernel void k(__global int* out, int rounds) {
        __local int ring[2];
        int me = get_local_id(0), sum = 0;
        for (int round = 0; round < rounds; ++round) {
            ring[(me + round) % 2] = round;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        )" + reads + "out[me] = sum; }");

    buffer<int> out{q, 2};
    circle(range{2}.local(2), out, 1 << 17 | 5);
    CHECK(out.read()[1] == 70 * (1 << 17 | 4));
    CHECK_MENTIONS(test::uninspected_of(circle), "after its first 131071 barriers");
}

TEST_CASE("the report says what was not inspected") {
    const queue q = test::inspecting_queue();
    const any_kernel pick = kernel_of(q, R"(void set(int* value) { *value = 1; }
    __kernel void k(__global int4* out) {
        int value;
        set(&value);
        out[get_global_id(0)][get_global_id(0) % 4] = value;
    })");
    buffer<cl_int4> out{q, 4};
    pick(4, out);
    CHECK_MENTIONS(pick.report().text(), "not inspected: 'out', because a lane", "whether 'value' is set");
}
