// When accesses are checked, what the error says, and what happens to the launch after a failed check.
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using clsafe::bounds;
using clsafe::bounds_error;

constexpr clsafe::source grid_cl = R"(
    __kernel void scale_rows(int w, __global const float* factors, __global float* grid) {
        int x = get_global_id(0), y = get_global_id(1);
        grid[y * w + x] *= factors[y];
    }
    __kernel void advance(int round, int bad_round, __global int* next) {
        int i = get_global_id(0);
        next[i] = round == bad_round && i == 5 ? 16 : (i + round) % 16;
    }
    __kernel void gather(__global const int* next, __global const float* in, __global float* out) {
        int i = get_global_id(0);
        out[i] += in[next[i]];
    })";

/// Nothing here takes long, and a busy machine must not make it seem so.
clsafe::queue queue_with(bounds mode) {
    return clsafe::queue{clsafe::settings{.slice = std::chrono::seconds{10}, .bounds = mode}};
}

TEST_CASE("hazard 9: an input sized by the wrong dimension is named, and the queue stays usable") {
    const clsafe::queue q = queue_with(bounds::when_new);
    const clsafe::kernel_from<grid_cl, "scale_rows"> scale_rows{q};
    const clsafe::range items{8, 40};
    std::vector<float> factors(40, -1.0f), cells(8 * 40, 1.0f);
    std::fill_n(factors.begin(), 8, 2.0f);
    const clsafe::buffer all_factors{q, factors};
    clsafe::buffer grid{q, cells};

    const int line = __LINE__ + 2;
    const auto error =
        test::thrown<bounds_error>([&] { scale_rows(items, 8, all_factors.view(0, 8), grid); });
    CHECK(error.kernel == "scale_rows");
    CHECK(error.argument == "factors");
    CHECK_FALSE(error.write);
    CHECK(error.index == 8);
    CHECK(error.length == 8);
    CHECK(error.line == 4);
    CHECK(error.work_item == std::array<std::uint64_t, 3>{0, 8, 0});
    CHECK(error.where().line == line);
    CHECK(error.what() ==
          "clsafe: kernel 'scale_rows' (bounds.cpp:" + std::to_string(line) +
              ") read factors[8], but factors has 8 elements\n  at <source>:4, work-item (0, 8)\n"
              "  If the value is never used, stray_reads::zero or CLSAFE_STRAY_READS=zero lets it run");

    // More work-items than elements.
    grid.write(cells);
    CHECK_ERROR(scale_rows(items, 8, all_factors, grid.view(0, 100)), bounds_error,
                "wrote grid[100], but grid has 100 elements", "work-item (4, 12)");
    CHECK(grid.read()[100] == 1.0f);

    grid.write(cells);
    scale_rows(items, 8, all_factors, grid);
    // Plain OpenCL takes whatever lies behind the first eight factors, without a word.
    CHECK(test::plain{q, grid_cl.text}.launch("scale_rows", items, {8, factors, cells}) == CL_SUCCESS);
    CHECK(cells.back() == -1.0f);
    CHECK(grid.read() == cells);
}

TEST_CASE("hazard 6: a stray index in a chain of kernels is named at its launch") {
    const auto run = [](bounds mode, int rounds, int bad_round, int inputs, int& round) {
        const clsafe::queue q = queue_with(mode);
        const clsafe::kernel_from<grid_cl, "advance"> advance{q};
        const clsafe::kernel_from<grid_cl, "gather"> gather{q};
        clsafe::buffer<int> next{q, 16};
        std::vector<float> values(17, 1.0f);
        values[16] = 1000;
        const clsafe::buffer in{q, values};
        clsafe::buffer<float> out{q, 16};
        std::uint64_t bytes = 0;
        for (round = 0; round < rounds; ++round) {
            advance(16, round, bad_round, next);
            gather(16, next, in.view(0, inputs), out);
            if (round == 0) bytes = q.memory().live_bytes;
        }
        CHECK(q.memory().live_bytes == bytes);
        return out.read();
    };
    int round = 0;
    CHECK_ERROR(run(bounds::when_new, 7600, -1, 15, round), bounds_error, "kernel 'gather'",
                "read in[15], but in has 15 elements", "<source>:12, work-item (15)");
    CHECK(round == 0);
    // Only one round's data goes wrong. The error comes from a later wait, and names that round.
    CHECK_ERROR(run(bounds::when_new, 200, 70, 16, round), bounds_error, "kernel 'gather'", "read in[16]",
                "work-item (5)", "in launch 71 of the kernel");
    CHECK_ERROR(run(bounds::always, 7600, 70, 16, round), bounds_error, "read in[16]", "work-item (5)");
    CHECK(round == 70);
    CHECK(run(bounds::off, 100, 70, 16, round)[5] == 1099.0f);
    const int rounds = test::runs_on(clsafe::queue{}, "oclgrind") ? 300 : 7600;
    CHECK(run(bounds::when_new, rounds, -1, 16, round) == std::vector(16, static_cast<float>(rounds)));
}

TEST_CASE("every launch is checked, and the mode of the queue or the kernel says which ones wait") {
    for (const bounds mode : {bounds::when_new, bounds::always, bounds::off}) {
        const clsafe::queue q = queue_with(mode);
        const clsafe::kernel_from<grid_cl, "gather"> gather{q};
        const clsafe::buffer next{q, test::iota<int>(16)};
        const clsafe::buffer in{q, test::iota<float>(16)};
        clsafe::buffer<float> out{q, 16};
        const auto report_of = [&](const auto& kernel) {
            kernel(16, next, in, out);
            return kernel.report();
        };
        CHECK(report_of(gather).careful);
        for (int launch = 0; launch < 3; ++launch) {
            const clsafe::launch_report report = report_of(gather);
            CHECK(report.checked == (mode != bounds::off));
            CHECK(report.careful == (mode == bounds::always));
        }
        CHECK(report_of(gather.with({.bounds = bounds::always})).careful);
        CHECK_FALSE(report_of(gather.with({.bounds = bounds::off})).checked);
        CHECK(report_of(gather.with({.bounds = bounds::when_new})).checked);
    }
}

TEST_CASE("no slice is enqueued after a fault") {
    const clsafe::queue q{clsafe::settings{.slice = std::chrono::nanoseconds{1}}};
    const clsafe::any_kernel k{clsafe::program{q, R"(
        __kernel void k(int rounds, __global const int* in, __global int* out) {
            int i = get_global_id(0);
            for (int r = 0; r < rounds; ++r) out[i] += 1 + in[i == 0 ? -1 : 0];
        })"},
                               "k"};
    clsafe::buffer<int> out{q, 1 << 22};
    CHECK_ERROR(k(out.size(), 1, clsafe::buffer<int>{q, 1}, out), bounds_error, "read in[-1]");
    CHECK(out.view(0, 1).read()[0] == 1);
    CHECK(out.view(out.size() - 1, 1).read()[0] == 0);
}

const char* const loops_cl = R"(
    int find(__global const int* a, int i) {
        for (;; ++i)
            if (a[i] >= 100) return i;
    }
    __kernel void scans(int form, __global int* a, __global int* out) {
        int i = 0;
        if (form == 0) while (a[i] < 100) i++;
        if (form == 1) do i++; while (*(a + i) < 100);
        if (form == 2) for (bool found = false; !found; ++i) if (a[i] >= 100) found = true;
        if (form == 3) while (find(a, i) != 7) ++i;
        if (form == 4) for (int step = a[8]; i < 10; i += step) out[0] = i;
        if (form == 5) for (ulong k = 0, n = a[8] - 1; k <= n; ++k) out[0] += a[k & 7];
        if (form == 6) while (atomic_inc(&a[8]) != -1 && a[8] < 100) continue;
        if (form == 7) for (int k = 0; k < 8; ++k) if (a[k + 1] == 0) k = -1;
        out[0] = i;
    }
    __kernel void jumps(__global const int* a, __global int* out) {
        int i = 0;
    again:
        if (a[i++] < 100) goto again;
        out[0] = i;
    }
    // Each group waits for the one before it, whose signal goes astray.
    __kernel void relay(int offset, volatile __global int* flags) {
        int g = get_group_id(0);
        if (g > 0) while (atomic_or(&flags[g - 1], 0) == 0) {}
        atomic_xchg(&flags[g + offset], 1);
    }
    __kernel void settle(int form, __global int* a, __local int* shared, __global int* out) {
        int me = get_local_id(0);
        if (me == 2) shared[0] = a[8];
        barrier(CLK_LOCAL_MEM_FENCE);
        // Work-items that made no stray access spin on what another read,
        for (int x = 0; form == 0 && x < 10; x += shared[0]) out[me] = x;
        // and a whole group spins, through barriers, on what one of them could not write.
        while (form == 1 && a[0] == 0) {
            barrier(CLK_GLOBAL_MEM_FENCE);
            if (me == 1) a[9] = 1;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
        shared[me] = me;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[me] = shared[3 - me];
    }
    __kernel void sums(__global const int* in, __local int* part, __global int* out) {
        int me = get_local_id(0), i = get_global_id(0);
        part[me] = 1;
        int value = in[i];
        for (int width = get_local_size(0) / 2; width > 0; width >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < width) part[me] += part[me + width];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = part[0] + value;
    })";

TEST_CASE("a failed check skips no barrier") {
    const clsafe::queue q = queue_with(bounds::always);
    const clsafe::any_kernel sums{clsafe::program{q, loops_cl}, "sums"};
    clsafe::buffer<int> in{q, 13}, out{q, 16};
    CHECK_ERROR(sums(clsafe::range{16}.local(16), in, clsafe::per_item<int>{}, out), bounds_error,
                "read in[13]");
    CHECK(out.read() == std::vector(16, 16));
}

TEST_CASE("a failed check does not make a loop spin") {
    const clsafe::queue q = queue_with(bounds::always);
    if (test::skip(q.device().type() == clsafe::device_type::gpu,
                   "a kernel that spins would cost a GPU its context"))
        return;
    const clsafe::program program{q, loops_cl};
    clsafe::buffer<int> a{q, 8}, out{q, 4};
    for (int form = 0; form < 8; ++form) {
        INFO(form);
        a.write(std::vector{0, 1, 1, 1, 1, 1, 1, form == 7 ? 1 : 0});
        CHECK_ERROR(clsafe::any_kernel(program, "scans")(1, form, a, out), bounds_error, "a[8], but a has 8");
    }
    a.write(std::vector(8, 0));
    CHECK_ERROR(clsafe::any_kernel(program, "jumps")(1, a, out), bounds_error, "read a[8]");
    CHECK_ERROR(clsafe::any_kernel(program, "relay")(clsafe::range{2}.local(1), -1, a), bounds_error,
                "wrote flags[-1]");
    for (int form = 0; form < 2; ++form) {
        out.write(std::vector(4, -1));
        const clsafe::any_kernel settle{program, "settle"};
        clsafe::buffer<int> longer{q, 8 + form};
        CHECK_ERROR(settle(clsafe::range{4}.local(4), form, longer, clsafe::per_item<int>{}, out),
                    bounds_error, form == 0 ? "read a[8]" : "wrote a[9]");
        CHECK(out.read() == std::vector{3, 2, 1, 0});
    }
}

}  // namespace
