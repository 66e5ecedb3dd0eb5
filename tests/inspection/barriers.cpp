// Inspection of barriers that only some work-items reach, and of asynchronous copies.
#include "support.hpp"

using namespace clsafe;
using test::fault_of;
using test::kernel_of;

namespace {
const range two_groups = range{16}.local(8);
}

TEST_CASE("a loop with barriers that work-items leave at different times is named, and the queue goes on") {
    const queue q = test::inspecting_queue();
    const any_kernel swap = kernel_of(q, R"(__kernel void k(__global int* data, int n) {
        __local int pair[8];
        for (int i = get_global_id(0); i < n; i += get_global_size(0)) {
            pair[get_local_id(0)] = data[i];
            barrier(CLK_LOCAL_MEM_FENCE);
            data[i] = pair[get_local_id(0) ^ 1];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    })");
    buffer data{q, test::iota<int>(32)};
    const kernel_error error = fault_of(swap, two_groups, data, 27);
    CHECK(error.kind == fault_kind::divergent_barrier);
    CHECK(error.place.line == 5);
    CHECK(error.other_place.line == 3);
    CHECK((error.place.work_item[0] >= 8 && error.place.work_item[0] < 11));
    CHECK(error.other_place.work_item[0] >= 11);

    // Whole groups may differ.
    data.write(test::iota<int>(32));
    swap(two_groups, data, 24);
    const std::vector<int> swapped = data.read();
    CHECK(swapped[22] == 23);
    CHECK(swapped[24] == 24);
}

TEST_CASE("an early return is a fault only if the others do reach a barrier") {
    const queue q = test::inspecting_queue();
    const any_kernel leave = kernel_of(q, R"(void meet(void) { barrier(CLK_GLOBAL_MEM_FENCE); }
    __kernel void k(__global int* out, int n, int meetings) {
        int i = get_global_id(0);
        if (i % 2 == 1) {
            if (i >= n) return;
        }
        for (int m = 0; m < meetings; ++m) meet();
        out[i] = 1;
    })");
    buffer<int> out{q, 16};
    leave(two_groups, out, 13, 0);
    const std::vector<int> written = out.read();
    CHECK(std::accumulate(written.begin(), written.end(), 0) == 14);
    leave(two_groups, out, 16, 2);
    CHECK(out.read() == std::vector<int>(16, 1));

    const kernel_error error = fault_of(leave, two_groups, out, 13, 2);
    CHECK(error.kind == fault_kind::divergent_barrier);
    CHECK(error.place.line == 1);
    CHECK(error.other_place.line == 5);
    CHECK(error.other_place.work_item[0] >= 13);
}

TEST_CASE("a barrier on each side of a branch is a fault, and a loop that then cannot end does not hang") {
    const queue q = test::inspecting_queue();
    if (test::skip(q.device().type() == device_type::gpu, "a kernel that spins would cost a GPU its context"))
        return;
    const any_kernel wait_for_last = kernel_of(q, R"(__kernel void k(__global int* out, int split) {
        __local int is_done;
        int me = get_local_id(0);
        if (me == 0) is_done = 0;
        for (;;) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < split) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (me == 7) is_done = 1;
            } else {
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (is_done) break;
        }
        out[get_global_id(0)] = me;
    })");
    buffer<int> out{q, 16};
    wait_for_last(two_groups, out, 8);
    CHECK(out.read()[15] == 7);
    const kernel_error error = fault_of(wait_for_last, two_groups, out, 4);
    CHECK(error.place.line == 8);
    CHECK(error.other_place.line == 7);
}

TEST_CASE("what cannot be voted on is listed in the report") {
    const queue q = test::inspecting_queue();
    const any_kernel jump = kernel_of(q, R"(__kernel void k(__global int* out) {
        if (get_global_id(0) > 99) goto end;
        barrier(CLK_LOCAL_MEM_FENCE);
    end:
        out[get_global_id(0)] = 1;
    })");
    buffer<int> out{q, 16};
    jump(two_groups, out);
    CHECK_MENTIONS(test::uninspected_of(jump), "each barrier", "goto");
}

TEST_CASE(
    "an asynchronous copy must be the same for the whole group, and be waited for before its data is used") {
    const queue q = test::inspecting_queue();
    const any_kernel reverse =
        kernel_of(q, R"(__kernel void k(__global const int* in, __global int* out, int mode) {
        __local int row[8];
        int me = get_local_id(0), first = get_global_id(0) - me, early = 0;
        event_t done = async_work_group_copy(row, in + (mode == 1 ? me : first), 8, 0);
        if (mode == 2) early = row[me];
        if (mode == 3) return;
        wait_group_events(1, &done);
        out[first + me] = row[7 - me] + early;
    })");
    const buffer in{q, test::iota<int>(16)};
    buffer<int> out{q, 16};
    reverse(two_groups, in, out, 0);
    CHECK(out.read()[8] == 15);

    const kernel_error differing = fault_of(reverse, two_groups, in, out, 1);
    CHECK(differing.kind == fault_kind::asynchronous_copy);
    CHECK_MENTIONS(differing.what(), "arguments differ", ":4");
    CHECK_MENTIONS(fault_of(reverse, two_groups, in, out, 2).what(), "race on row[", "an asynchronous copy",
                   "wait_group_events");
    CHECK_MENTIONS(fault_of(reverse, two_groups, in, out, 3).what(), "without waiting", ":4");
}
