// A variant gives what one plain launch of the kernel as written gives.
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

const char* const position_h = R"(
    #define SIZE(d) get_global_size(d)
    size_t place(void) {
        size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
        return ((get_global_id(2) - get_global_offset(2)) * SIZE(1) + y) * SIZE(0) + x;
    }
)";

const char* const positions_cl = R"(
    #define BUILT_IN(name, d) get_##name(d)
    uint mixed(uint hash, size_t value) { return hash * 31 + (uint)value; }
    uint global_hash(uint dimensions);
    __kernel void inner(__global uint* out, uint salt) {
        out[place()] += global_hash(4) + salt;
        if (salt != 0) return;
        out[place()] = 0;
    }
    uint global_hash(uint dimensions) {
        uint hash = get_work_dim();
        for (uint d = 0; d < dimensions - 1; ++d)
            hash = mixed(mixed(mixed(hash, BUILT_IN(global_id, d)), SIZE(d)), get_global_offset(d));
        return hash;
    }
    __kernel void independent(int rounds, __global uint* const restrict out) {
        for (int r = 0; r < rounds; ++r) inner(out, 1);
    }
    static inline uint group_hash(uint d) {
        return mixed(mixed(mixed(get_group_id(d), BUILT_IN(num_groups, d)), get_local_id(d)), get_local_size(d));
    }
    __kernel void cooperative(int rounds, __global uint out[]) {
        __local uint first;
        if (get_local_id(0) + get_local_id(1) + get_local_id(2) == 0) first = place();
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int r = 0; r < rounds; ++r) inner(out, mixed(mixed(mixed(first, group_hash(0)), group_hash(1)), group_hash(2)) | 1);
    }
)";

TEST_CASE("built-ins are those of the whole launch in helpers, macros, includes and called kernels") {
    const clsafe::queue q{clsafe::settings{.slice = std::chrono::nanoseconds{1}}};
    const std::string text = std::string{"#include \"position.h\"\n"} + positions_cl;
    const clsafe::source_file header{"position.h", position_h};
    const clsafe::program program{q, clsafe::source{text, "positions.cl", {&header, 1}}};
    const test::plain plain{q, std::string{position_h} + positions_cl};
    const std::size_t rows = 4 * q.device().limits().compute_units + 1;
    for (const bool cooperative : {false, true}) {
        const char* const name = cooperative ? "cooperative" : "independent";
        const clsafe::any_kernel k{program, name};
        const clsafe::range items = cooperative ? clsafe::range{4, 6, 2 * rows}.local(2, 3, 2).offset(5, 0, 7)
                                                : clsafe::range{7, 11, rows}.offset(3, 1000, 1);
        std::vector<std::uint32_t> expected(items.size()[0] * items.size()[1] * items.size()[2]);
        REQUIRE(plain.launch(name, items, {1, expected}) == CL_SUCCESS);
        for (const clsafe::bounds mode : {clsafe::bounds::always, clsafe::bounds::off}) {
            clsafe::buffer<std::uint32_t> out{q, expected.size() + 3};
            k.with({.bounds = mode})(items, 1, out.view(3, expected.size()));
            INFO(k.report().text());
            CHECK(k.report().kind ==
                  (cooperative ? clsafe::kernel_kind::cooperative : clsafe::kernel_kind::independent));
            CHECK(k.report().checked == (mode == clsafe::bounds::always));
            CHECK(k.report().slices > 1);
            CHECK(out.view(3, expected.size()).read() == expected);
        }
    }
}

TEST_CASE("a fault in a called kernel is named, and masked work-items make none") {
    const clsafe::queue q;
    const clsafe::any_kernel k{clsafe::program{q, std::string{position_h} + positions_cl}, "independent"};
    clsafe::buffer<std::uint32_t> out{q, 1009};
    k(1009, 1, out);
    CHECK(k.report().checked);
    CHECK_ERROR((k(1009, 1, out.view(0, 1008)), q.finish()), clsafe::bounds_error, "kernel 'independent'",
                "wrote out[1008]");
}

// If a branch is added at the end of such a kernel, PoCL gives wrong results or loses the fault.
TEST_CASE("with its barriers under a condition, a kernel keeps its result and has its fault named") {
    const char* const text = R"(
        __kernel void fold(int groups, int width, __global const int* in, __global int* out) {
            __local int tile[16];
            int me = get_local_id(0);
            if (get_group_id(0) < groups) {
                tile[me] = in[get_global_id(0)];
                barrier(CLK_LOCAL_MEM_FENCE);
                for (int gap = width / 2; gap > 0; gap /= 2) {
                    if (me % 8 < gap) tile[me] += tile[me + gap];
                    barrier(CLK_LOCAL_MEM_FENCE);
                }
                if (me % 8 == 0) out[get_global_id(0) / 8] = tile[me];
            }
        })";
    const clsafe::queue q{clsafe::settings{.bounds = clsafe::bounds::always}};
    const clsafe::any_kernel fold{clsafe::program{q, text}, "fold"};
    const clsafe::range items = clsafe::range{48}.local(16);
    const clsafe::buffer in{q, test::iota<int>(48)};
    clsafe::buffer<int> out{q, 6};
    fold(items, 2, 8, in, out);
    CHECK(fold.report().checked);
    CHECK(out.read() == std::vector{28, 92, 156, 220, 0, 0});
    CHECK_ERROR(fold(items, 3, 8, in.view(0, 47), out), clsafe::bounds_error, "read in[47]");
}

// The loop depends on memory, so the checks add code before each barrier.
TEST_CASE("checks before a barrier keep the result when an earlier one is under a condition") {
    const char* const text = R"(
        __kernel void pairs(int groups, __global const int* counts, __global int* out) {
            __local int tile[4];
            int me = get_local_id(0), sum = 0;
            for (int j = 0; j < counts[me]; ++j) sum += counts[j];
            if (get_group_id(0) < groups) {
                tile[me] = sum;
                barrier(CLK_LOCAL_MEM_FENCE);
                if (me < 2) out[me] = tile[me + 1];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            out[me] += 100;
        })";
    const clsafe::queue q;
    const clsafe::any_kernel pairs{clsafe::program{q, text}, "pairs"};
    clsafe::buffer<int> out{q, 4};
    pairs(clsafe::range{4}.local(4), 1, clsafe::buffer<int>{q, {1, 2, 3, 4}}, out);
    CHECK(pairs.report().checked);
    CHECK(out.read() == std::vector{103, 106, 100, 100});
}

TEST_CASE("a stray read that decides whether a barrier is reached is named, and nothing strays after it") {
    const clsafe::queue q;
    for (const std::string body : {"if (v[i] == 0) return; barrier(CLK_GLOBAL_MEM_FENCE); v[i] = 1;",
                                   "if (v[i] > 0) { barrier(CLK_GLOBAL_MEM_FENCE); v[i] = 1; }"}) {
        INFO(body);
        const std::string text =
            "__kernel void k(__global int* v) { size_t i = get_global_id(0); " + body + "}";
        const clsafe::any_kernel k{clsafe::program{q, text}, "k"};
        clsafe::buffer memory{q, std::vector<int>(8, 3)};
        CHECK_ERROR(k(clsafe::range{8}.local(4), memory.view(0, 7)), clsafe::bounds_error, "read v[7]");
        CHECK(memory.read()[7] == 3);
    }
}

namespace {

/// One group of 8 runs `body`. `j` is read from memory, `n` is 2, and `B` is a barrier.
std::string near_barriers(const std::string& body) {
    return R"(
        #define B barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
        int late(__global int* out, int j) { B; if (j > 2) out[j] = 1; return 1; }
        void guarded(__global int* out, int j, int n) { if (n != 2) return; B; if (j > 2) out[j] = 1; }
        __kernel void k(__global int* out, __global const int* places, int n) {
            __local int cell;
            int me = get_local_id(0), j = places[me];
        )" +
           body + "}";
}

}  // namespace

TEST_CASE("each way out of code behind a conditional barrier keeps its branches and its checks") {
    const clsafe::queue q{{.bounds = clsafe::bounds::always}};
    const clsafe::buffer inside{q, test::iota<int>(8)};
    const clsafe::buffer<int> one_outside{q, {0, 1, 2, 3, 4, 9, 6, 7}};
    for (const char* body : {
             "if (n == 2) { B; if (me > 2) out[j] = 1; return; } out[me] = 2;",
             "switch (n) { case 2: B; if (me > 2) out[j] = 1; case 3: break; default: B; out[me] = 7; }",
             "if (n == 0) goto end; B; if (me > 2) out[j] = 1; end: ;",
             "guarded(out, j, n); n == 3 && late(out, 0);",
             "n == 2 ? late(out, j) : 3;",
             "for (int r = 0;; ++r) { if (me == 0) cell = r; B; int seen = cell; B;"
             "    if (seen == 2) { if (me > 2) out[j] = 1; break; } }",
         }) {
        INFO(std::string{body});
        const clsafe::any_kernel k{clsafe::program{q, near_barriers(body), "-w"}, "k"};
        const clsafe::range group = clsafe::range{8}.local(8);
        clsafe::buffer<int> memory{q, 10};
        k(group, memory.view(0, 8), inside, 2);
        CHECK(memory.read() == std::vector{0, 0, 0, 1, 1, 1, 1, 1, 0, 0});
        CHECK_ERROR(k(group, memory.view(0, 8), one_outside, 2), clsafe::bounds_error, "wrote out[9]");
        CHECK(memory.read()[9] == 0);
    }
}

TEST_CASE("a helper that is called twice still sees the kernel's __local array") {
    const char* const text = R"(
        static int sum(__local int* t, int n) { int s = 0; for (int j = 0; j < n; ++j) s += t[j & 3]; return s; }
        __kernel void k(__global int* out, __global const int* n) {
            __local int t[4];
            int i = get_local_id(0);
            t[i] = i + 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = sum(t, n[i]) + sum(t, n[0]);
        })";
    const clsafe::queue q;
    const clsafe::any_kernel k{clsafe::program{q, text}, "k"};
    clsafe::buffer<int> out{q, 4};
    k(clsafe::range{4}.local(4), out, clsafe::buffer<int>{q, {2, 1, 3, 4}});
    CHECK(out.read() == std::vector{6, 4, 9, 13});
}

TEST_CASE("variants build under each language version and without optimisation") {
    const clsafe::queue q;
    const char* const text = R"(
        float2 search(__global const float2* p) { for (;; ++p) if (p->x > 0) return *p; }
        __kernel void k(__global const float2* in, __global float2* out) { out[get_global_id(0)] = search(in + 1); })";
    const clsafe::buffer<clsafe::float2> in{q, {{1, 1}, {0, 2}, {3, 4}}};
    for (const char* options : {"-cl-std=CL1.1 -cl-opt-disable", "-cl-std=CL1.2 -cl-opt-disable -Werror"}) {
        const clsafe::any_kernel k{clsafe::program{q, text, options}, "k"};
        clsafe::buffer<clsafe::float2> out{q, 2};
        k(2, in, out);
        INFO(k.report().text());
        CHECK(k.report().checked);
        CHECK(out.read()[1] == clsafe::float2{3, 4});
    }
}

const char* const tables_cl = R"(
    typedef __constant int* table;
    typedef struct { __constant int* values; } holder;
    __constant int* end_of(table t, int n);
    __constant int* end_of(table t, int n) { return t + n; }
    __kernel void k(int n, table large, __constant int* small, __global int* out) {
        holder h = {large};
        __constant const int *last = end_of(h.values, n) - 1, *first = &large[0];
        out[0] = *last + ((__constant int2*)first)[1].y + small[1];
    })";

TEST_CASE("__constant data past the device's limit moves to __global memory, and is still checked") {
    const clsafe::queue q;
    const std::uint64_t limit = q.device().limits().constant_memory;
    if (test::skip(limit > (16U << 20), "the device's __constant memory has no limit that is worth filling"))
        return;
    std::vector<int> large = test::iota<int>(limit / sizeof(int) + 1), small{0, 100}, result{0};
    const int n = static_cast<int>(large.size());
    const clsafe::any_kernel k{clsafe::program{q, tables_cl}, "k"};
    clsafe::buffer<int> out{q, 1};
    k(1, n, clsafe::buffer{q, large}, clsafe::buffer{q, small}, out);
    CHECK(out.read()[0] == n - 1 + 3 + 100);
    CHECK(k.report().arguments[1].moved_to_global);
    CHECK_FALSE(k.report().arguments[2].moved_to_global);
    CHECK_ERROR((k(1, n + 1, clsafe::buffer{q, large}, clsafe::buffer{q, small}, out), q.finish()),
                clsafe::bounds_error, "read large[" + std::to_string(n) + "]");
    if (test::runs_on(q, "oclgrind"))
        CHECK(test::plain{q, tables_cl}.launch("k", clsafe::range{1}, {n, large, small, result}) ==
              CL_OUT_OF_RESOURCES);
}

TEST_CASE("a __constant argument moves although it shares a helper and a typedef with the program's own") {
    const clsafe::queue q;
    const std::uint64_t limit = q.device().limits().constant_memory;
    if (test::skip(limit > (16U << 20), "the device's __constant memory has no limit that is worth filling"))
        return;
    const clsafe::any_kernel k{clsafe::program{q, R"(
        typedef __constant int number;
        typedef number row[2];
        number outer[3] = {10, 20, 30}, scale = 2;
        row grid[2] = {{100, 200}, {300, 400}};
        int at(number* from, int i) { return from[i]; }
        __kernel void k(int i, number* large, __global int* out) {
            enum { length = 2 };
            out[1] = at((number*)&"abc"[0], 0);
            __constant int inner[length] = {1000, 2000};
            out[0] = at(large, 7) + at(outer, i) * scale + at(grid[1], 1) + at(i < 0 ? large : inner, 1) + outer[0];
        })"},
                               "k"};
    const clsafe::buffer large{q, test::iota<int>(limit / sizeof(int) + 1)};
    clsafe::buffer<int> out{q, 2};
    CHECK_ERROR(k(1, 3, large, out), clsafe::bounds_error, "read outer[3], but outer has 3 elements");
    k(1, 2, large, out);
    CHECK(out.read() == std::vector{7 + 60 + 400 + 2000 + 10, 0x636261});
    CHECK(k.report().arguments[1].moved_to_global);
}

}  // namespace
