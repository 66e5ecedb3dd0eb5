// The prover on the forms that kernels commonly have. Most cases show that an access is proved with buffers
// that are just long enough, and is open with one element less.
#include <doctest/doctest.h>

#include <clsafe/detail/plan/proof.hpp>
#include <cstring>

#include "proof/modelled_kernel.hpp"

using namespace test;

namespace {

using numbers = std::vector<std::int64_t>;
using sizes = std::vector<std::uint64_t>;

std::string open_in(const modelled_kernel& kernel, const launch_values& launch) {
    return kernel.spelling(prove(kernel.model, launch).open);
}

/// A kernel with the buffer `a`, the integers `n` and `m`, the buffer `data`, and the global id `i`.
std::string kernel_with(const std::string& body, const std::string& helpers = "") {
    return helpers +
           "__kernel void k(__global float* a, int n, int m, __global int* data) {\nint i = "
           "get_global_id(0);\n" +
           body + "}";
}

struct launch_shape {
    sizes range{128};
    std::int64_t n = 100;
    std::int64_t m = 8;
    sizes local{};
};

/// Checks that all is proved if `a` has `length` elements, and that something is open if it has one less.
void check_needs(std::int64_t length, const std::string& body, const launch_shape& shape = {},
                 const std::string& helpers = "") {
    INFO(body);
    const modelled_kernel kernel{kernel_with(body, helpers)};
    CHECK(open_in(kernel, kernel.launch(shape.range, {length, shape.n, shape.m, 1000}, shape.local)) == "");
    CHECK(open_in(kernel, kernel.launch(shape.range, {length - 1, shape.n, shape.m, 1000}, shape.local)) !=
          "");
}

/// Why the first open access is open, however long `a` is.
std::string reason_in(const std::string& body, const launch_shape& shape = {}) {
    const modelled_kernel kernel{kernel_with(body)};
    const proof found =
        prove(kernel.model,
              kernel.launch(shape.range, {std::int64_t{1} << 40, shape.n, shape.m, 1000}, shape.local));
    return found.open.empty() ? "proved" : found.reason(found.open.members().front());
}

std::string repeated(const std::string& text, int count) {
    std::string all;
    for (int i = 0; i < count; ++i) all += text;
    return all;
}

const std::string may_overflow = "its index may overflow or divide by zero";
const std::string may_be_outside = "its index may be out of range in this launch";
const std::string not_followed = "the host cannot follow how its address is computed";

}  // namespace

TEST_CASE("a work-item that meets no case of a switch is not ruled out") {
    const modelled_kernel kernel{kernel_with(R"(
        long x = (uint)data[0];
        switch (!x) {
        case 0:
            switch (5 ^ x) { case 0: x--; case 3:; }
        default:
            if ((x < 8 ? 2 : x) > 4u) {
                switch (x) { case 0: x++; break; case 3: case -1: default: a[x] = 0; }
            }
        })")};
    CHECK(open_in(kernel, kernel.launch({1}, {UINT32_MAX, 0, 0, 1})) == "a[x]");
}

TEST_CASE("an assignment that the compiler may drop proves nothing") {
    for (const std::string dropped : {"int t[1] = {[0] = j = 0, [0] = 2};", "int t[1] = {1, j = 0};",
                                      "__builtin_constant_p(j = 0);", "__builtin_assume(!(j = 0));"}) {
        INFO(dropped);
        CHECK(reason_in("int j = -1000; " + dropped + " a[j] = 0;") != "proved");
    }
    CHECK(reason_in("int j = -1000; j = 0; a[j] = 0;") == "proved");
}

TEST_CASE("guards limit an index") {
    check_needs(128, "a[i] = 0;");
    check_needs(100, "if (i < n) a[i] = 0;");
    check_needs(100, "if (i >= n || i == 0) return; a[i] = a[i - 1];");
    check_needs(100, "if (!(i < n - 1)) {} else a[i + 1] = 0;");
    check_needs(100, "data[0] = i < n && a[i] > 0;");
    check_needs(100, "data[0] = i >= n ? 0 : a[i];");
    check_needs(100, "bool inside = (i > 0) & (i <= n); if (inside) a[i - 1] = 0;");
    check_needs(100, "if ((uint)(i - 5) < n) a[i - 5] = 0;");
    check_needs(100, "int j = data[i]; if (j >= 0 && j < n) a[j] = 0;");
    check_needs(3, "switch (i) { case 1: case 0: a[1] = 0; break; case 2: a[i] = 0; }");
    check_needs(1, "a[0] = 0; if (n < 0) a[n] = 0;");
}

TEST_CASE("integer functions, masks and divisions limit an index") {
    check_needs(100, "a[min(i, n - 1)] = a[clamp(i - 3, 0, n - 1)];");
    check_needs(127, "a[max(i - 1, 0)] = 0;");
    check_needs(100, "int j = i - 1; if (j < 0) j = n - 1; if (j >= n) j -= n; a[j] = 0;");
    check_needs(65, "a[abs(i - 64)] = 0;");
    check_needs(1019, "a[mad24(i, m, 2)] = a[mul24(i, 2)];");
    check_needs(256,
                "a[data[i] & 255] = a[(uchar)data[i]] + a[(uint)data[i] >> 24] + a[as_ulong(1.0) >> 56];");
    check_needs(100, "a[(i + 1) % n] = a[(uint)data[i] % n];");
    check_needs(100, "if (i < n) a[i / m * m + i % m] = 0;");
    check_needs(128, "a[i ^ m] = a[(i & ~3) + 3];");
    check_needs(128, "uint u = i; int back = -1; a[u + 1 + back] = 0;");
}

TEST_CASE("ranges of two dimensions, and tiles") {
    check_needs(800, "int y = get_global_id(1); if (i < n && y < m) a[y * n + i] = 0;", {{128, 16}});
    check_needs(800,
                "int2 p = (int2)(i, get_global_id(1)); p = clamp(p - 1, 0, (int2)(n - 1, m - 1)); a[p.y * n "
                "+ p.x] = 0;",
                {{128, 16}});
    check_needs(100, "int j = get_group_id(0) * get_local_size(0) + get_local_id(0); if (i < n) a[j] = 0;",
                {.local = {32}});
    check_needs(4, "a[get_group_id(0)] = a[get_num_groups(0) - 1];", {.range = {100}, .local = {32}});
    check_needs(1024, R"(
        __local float tile[16][17];
        int x = get_local_id(0), y = get_local_id(1);
        for (int t = 0; t < n; t += 16) {
            tile[y][x] = a[get_global_id(1) * n + t + x];
            for (int j = 0; j < 16; ++j) data[0] += tile[j][y];
        })",
                {{32, 32}, 32, 0, {16, 16}});
}

TEST_CASE("a group size that is not known proves only what holds for all sizes") {
    check_needs(128, "a[i] = get_local_id(0);");
    CHECK(reason_in("__local int tile[64]; tile[get_local_id(0)] = 0;") == may_be_outside);
    CHECK(reason_in("__local int tile[64]; tile[get_local_id(0)] = 0;", {.local = {64}}) == "proved");
}

TEST_CASE("loops") {
    check_needs(100, "for (int j = 0; j < n; ++j) a[j] = 0;");
    check_needs(100, "for (int j = n - 1; j >= 0; --j) a[j] = 0;");
    check_needs(100, "for (uint j = 0; j != n; ++j) a[j] = 0;");
    check_needs(100, "while (n--) a[n] = 0;");
    check_needs(1000, "for (int j = i; j < n; j += get_global_size(0)) a[j] = 0;", {.n = 1000});
    check_needs(96, "for (int j = 0; j + m <= n; j += m) a[j + m - 1] = 0;");
    check_needs(101,
                "int j = 0; for (; j + 4 <= n; j += 4) vstore4(0, 0, a + j); for (; j <= n; ++j) a[j] = 0;");
    check_needs(100, "int j = 0; do a[j] = 0; while (++j < n);");
    check_needs(4950, "for (int r = 0; r < n; ++r) for (int c = 0; c < r; ++c) a[r * 49 + c] = 0;");
    check_needs(800, "int next = 0; for (int r = 0; r < n; ++r) for (int c = 0; c < m; ++c) a[next++] = 0;");
    check_needs(100, "int kept = 0; for (int j = 0; j < n; ++j) if (data[j] > 0) a[kept++] = 0;");
    check_needs(100, "int best = 0; for (int j = 1; j < n; ++j) if (a[j] < a[best]) best = j; a[best] = 0;");
    check_needs(100, "for (int j = 0;; ++j) { if (j >= n) break; if (data[j]) continue; a[j] = 0; }");
}

TEST_CASE("loops that halve or double") {
    check_needs(64,
                "int l = get_local_id(0); for (int s = get_local_size(0) / 2; s > 0; s >>= 1) if (l < s) "
                "a[l] += a[l + s];",
                {.local = {64}});
    check_needs(128, "for (int s = 1; s < n; s *= 2) if (i >= s) a[i] += a[i - s];");
}

TEST_CASE("short loops whose variables are tied only in each iteration") {
    const launch_shape group{.range = {64}, .local = {64}};
    check_needs(64, "for (int s = 1; s < 64; s *= 2) if (i % (2 * s) == 0) a[i] += a[i + s];", group);
    check_needs(128, R"(
        int stride = 1;
        for (int d = 64; d > 0; d >>= 1, stride *= 2) if (i < d) a[stride * (2 * i + 2) - 1] = 0;
        for (int d = 1; d <= 64; d *= 2) {
            stride >>= 1;
            if (i < d) a[stride * (2 * i + 2) - 1] += a[stride * (2 * i + 1) - 1];
        })",
                group);
    check_needs(128, R"(
        for (uint size = 2; size <= 128; size <<= 1)
            for (uint stride = size / 2; stride > 0; stride >>= 1) a[2 * i - (i & (stride - 1)) + stride] = 0;)",
                group);
}

TEST_CASE("variables that step together under one condition") {
    check_needs(793,
                "int row = 4 * i, at = row * m; for (int j = 0; j < 4; ++j) if (row < n) { a[at] = 0; ++row; "
                "at += m; }");
    check_needs(
        793,
        "int row = 0, at = 0; for (int j = 0; j < 500; ++j) if (row < n) { a[at] = 0; ++row; at += m; }");
}

TEST_CASE("pointers and helpers") {
    check_needs(800, "for (int j = 0; j < n; ++j) { a[m - 1] = 0; a += m; }");
    check_needs(100, "for (__global float* p = a; p < a + n; ++p) *p = 0;");
    check_needs(512, "((__global float4*)a)[i].y = 0;");
    check_needs(100,
                "__global float* p = a; __global float* q = (__global float*)data; for (int j = 0; j < n; "
                "++j) { p[j] = 0; __global float* t = p; p = q; q = t; }");
    check_needs(100, "__local float l[100]; async_work_group_copy(l, a, n, 0);");
    check_needs(298, "__local float l[100]; async_work_group_strided_copy(l, a, n, 3, 0);");
    const std::string helpers = R"(
        void clear(__global float* to, int at) { to[at] = 0; }
        int mirrored(int x, int n) { if (x < 0) return -x; if (x >= n) return 2 * n - x - 1; return x; }
        bool is_inside(int x, int n) { if (x < 0) return false; return x < n; }
    )";
    check_needs(100, "clear((__global float*)data, 999); if (i < n) clear(a, i);", {}, helpers);
    check_needs(100, "a[mirrored(i - 2, n)] = 0;", {}, helpers);
    check_needs(100, "if (is_inside(i - 2, n)) a[i - 2] = 0;", {}, helpers);
}

TEST_CASE("what may overflow or wrap around is open") {
    CHECK(reason_in("a[i * n] = 0;", {.n = 1 << 24}) == "proved");
    CHECK(reason_in("a[i * n] = 0;", {.n = 1 << 25}) == may_overflow);
    CHECK(reason_in("int j = i + n; if (j >= 0 && j < m) a[j] = 0;", {.n = INT32_MAX}) == may_overflow);
    CHECK(reason_in("for (int j = 0; j <= n; ++j) a[j] = 0;", {.n = INT32_MAX - 1}) == "proved");
    CHECK(reason_in("for (int j = 0; j <= n; ++j) a[j] = 0;", {.n = INT32_MAX}) == may_overflow);
    CHECK(reason_in("a[i % n] = 0;", {.n = 0}) == may_overflow);
    CHECK(reason_in("int least = -0x7fffffff - 1; a[least % -1] = 0;") == may_overflow);
    CHECK(reason_in("a[mul24(n, 1)] = 0;", {.n = 1 << 23}) == may_overflow);
    CHECK(reason_in("a[i] = 0;", {.range = {1U << 31}}) == "proved");
    CHECK(reason_in("a[i] = 0;", {.range = {(1U << 31) + 1}}) == "its index may wrap around");
    CHECK(reason_in("a[(i - 1) % n] = 0;") == may_be_outside);
    CHECK(reason_in("float t[100]; for (uint j = n - 1; j >= 0; --j) t[j] = 0;") != "proved");
}

TEST_CASE("nothing is assumed of memory, of an ended loop, or of code that a goto enters") {
    CHECK(reason_in("a[data[i]] = 0;") == "its index depends on memory");
    CHECK(reason_in("if (data[i] >= 0) a[data[i]] = 0;") == "its index depends on memory");
    CHECK(reason_in("int j = 0; int* p = &j; *p = -1; a[j] = 0;") == "its index depends on memory");
    CHECK(reason_in("a[(int)sin(1.0f * i)] = 0;") == "its index depends on a floating-point value");
    CHECK(reason_in("a[(uchar)sin(1.0f * i)] = 0;") == "its index depends on a floating-point value");
    CHECK(reason_in("int j = data[0]; while (j < 0) j = data[1]; a[j] = 0;") != "proved");
    CHECK(reason_in("int j = -1; if (n) goto in; if (j >= 0) { in: a[j] = 0; }") != "proved");
    CHECK(reason_in("int j = 0; again: a[j] = 0; if (--j > -5) goto again;") == not_followed);
    CHECK(reason_in("int j = -1; switch (n) { case 0: for (j = 0; j < 4; ++j) { case 100: a[j] = 0; } }") ==
          not_followed);
    CHECK(reason_in("int j = 1; while (({ if (j-- == 1) continue; j; })) a[j] = 0;") != "proved");
    CHECK(reason_in("int j; if (j >= 0) a[j] = 0;") == not_followed);
    CHECK(reason_in("int j = 0; a[j] = j--;") != "proved");
    CHECK(reason_in("*(__global float*)(ulong)n = 0;") ==
          "its pointer may come from memory or from an integer");
}

TEST_CASE("arrays inside structs, and members of arguments") {
    const modelled_kernel kernel{R"(
        typedef struct { char tag; int lengths[2]; } shape;
        typedef struct { float near[4]; float far; } cell;
        int last(shape s) { return s.lengths[1] - 1; }
        __kernel void k(__global cell* cells, shape s, int2 at) { cells[last(s)].near[at.y] = 0; })"};
    std::array<std::int32_t, 3> shape{0, 0, 10};
    std::array<std::int32_t, 2> at{9, 3};
    launch_values launch = kernel.launch({1}, {10});
    CHECK(open_in(kernel, launch) != "");
    launch.arguments[1].contents = std::as_bytes(std::span{shape});
    launch.arguments[2].contents = std::as_bytes(std::span{at});
    CHECK(open_in(kernel, launch) == "");
    at[1] = 4;
    CHECK(open_in(kernel, launch) != "");
    at[1] = 0;
    shape[2] = 11;
    CHECK(open_in(kernel, launch) != "");
}

TEST_CASE("pixels") {
    const modelled_kernel kernel{R"(
        __kernel void k(__write_only image2d_t to) {
            int2 p = (int2)(get_global_id(0), get_global_id(1));
            if (p.x < get_image_width(to)) write_imagef(to, p, 0);
        })"};
    launch_values launch = kernel.launch({64, 16}, {});
    launch.arguments[0].extent = {50, 16, 1};
    CHECK(open_in(kernel, launch) == "");
    launch.arguments[0].extent = {50, 15, 1};
    CHECK(open_in(kernel, launch) == "write_imagef(to,p,0)");
}

TEST_CASE("the layer of an array of images is a coordinate too") {
    const modelled_kernel kernel{
        "__kernel void k(__write_only image2d_array_t to, int layer) { write_imagef(to, (int4)(0, 0, layer, "
        "0), 0); }"};
    launch_values launch = kernel.launch({1}, {0, 2});
    launch.arguments[0].extent = {1, 1, 3};
    CHECK(open_in(kernel, launch) == "");
    launch.arguments[0].extent = {1, 1, 2};
    CHECK(open_in(kernel, launch) != "");
}

TEST_CASE("alignment") {
    const modelled_kernel kernel{kernel_with("*(__global float4*)(a + i * n) = 0;")};
    CHECK(prove(kernel.model, kernel.launch({8}, {1000, 12})).unaligned.empty());
    CHECK(!prove(kernel.model, kernel.launch({8}, {1000, 13})).unaligned.empty());
    launch_values of_view = kernel.launch({8}, {1000, 12});
    of_view.arguments[0].alignment = 8;
    CHECK(!prove(kernel.model, of_view).unaligned.empty());
    CHECK(prove(kernel.model, of_view).open.empty());
}

TEST_CASE("offsets, parts of a range, windows and intervals of a scalar") {
    const modelled_kernel kernel{kernel_with("a[i + n] = 0;")};
    launch_values launch = kernel.launch({1000}, {10, 0});
    launch.offset[0] = 5;
    launch.part = {{200, 0, 0}, {10, 1, 1}};
    launch.arguments[0].window_start = 205 * 4;
    CHECK(open_in(kernel, launch) == "");
    launch.arguments[1].highest = 1;
    CHECK(open_in(kernel, launch) != "");
    launch.arguments[1].highest.reset();
    launch.arguments[0].window_start += 4;
    CHECK(open_in(kernel, launch) != "");
}

TEST_CASE("a counter's access is open exactly at the bad launch, and few launches need a new proof") {
    const modelled_kernel kernel{kernel_with("data[i] = a[n] * m;")};
    for (const std::int64_t length : {1, 2, 21, 300, 20000}) {
        proof_cache cache;
        std::int64_t step = 0;
        while (
            cache.proof_for(kernel.model, kernel.launch({64}, {length, step, step * 7919, 64})).open.empty())
            ++step;
        CHECK(step == length);
        CHECK(cache.misses() <= 18);
        CHECK(cache.proof_for(kernel.model, kernel.launch({64}, {length, 0, 0, 64})).open.empty());
    }
}

TEST_CASE("a changing range or length needs few proofs, also beside an open access") {
    const modelled_kernel kernel{kernel_with("a[i] = a[data[0]];")};
    proof_cache cache;
    for (std::int64_t step = 1; step <= 3000; ++step) {
        const proof& found = cache.proof_for(
            kernel.model, kernel.launch({static_cast<std::uint64_t>(step)}, {3000 + step % 7, 0, 0, 1}));
        REQUIRE(found.open.members().size() == 1);
    }
    CHECK(cache.misses() <= 30);
    CHECK(cache.proof_for(kernel.model, kernel.launch({3001}, {3000, 0, 0, 1})).open.members().size() == 2);
}

TEST_CASE("passes that have no common box are each proved once") {
    const modelled_kernel kernel{
        kernel_with("int d = 1 << (n - m), left = i % d + i / d * 2 * d; a[left] = a[left + d];")};
    proof_cache cache;
    for (int round = 0; round < 3; ++round) {
        for (std::int64_t stage = 0; stage < 10; ++stage) {
            for (std::int64_t pass = 0; pass <= stage; ++pass) {
                REQUIRE(
                    cache.proof_for(kernel.model, kernel.launch({512}, {1024, stage, pass})).open.empty());
            }
        }
    }
    CHECK(cache.misses() <= 55);
}

TEST_CASE("an input that no index depends on is free") {
    const modelled_kernel kernel{kernel_with("a[i] = n * m;")};
    const proof found = prove(kernel.model, kernel.launch({64}, {64, 1, 2, 0}, {8}));
    CHECK(found.holds_for(kernel.launch({64}, {64, -5, 99, 7}, {16})));
    CHECK(!found.holds_for(kernel.launch({65}, {64, 1, 2, 0}, {8})));
    CHECK(!found.holds_for(kernel.launch({64}, {63, 1, 2, 0}, {8})));
}

TEST_CASE("long chains and deep calls neither overflow the stack nor prove too much") {
    constexpr int length = 5000;
    CHECK(reason_in("a[i] = 0; a[i - 1" + repeated(" + m - m", length) + "] = 0;") != "proved");
    check_needs(128, "if (n == 0) {}" + repeated(" else if (data[0] == 1) m++;", length) + " else a[i] = 0;");
    check_needs(128, "data[0] = " + repeated("data[1] ? 1 : ", length) + "a[i];");
    check_needs(128, "data[0] = " + repeated("data[1] && ", length) + "a[i];");

    std::string helpers =
        "void f0(__global float* a, int i) { float t[2]; for (int j = 0; j < 2; ++j) t[j] = 0; a[i] = 0; }\n";
    for (int level = 1; level <= 200; ++level) {
        const std::string call = join({"f", level - 1, "(a, i - 1);"});
        helpers += join({"void f", level, "(__global float* a, int i) {", call, call, "}\n"});
    }
    const modelled_kernel kernel{kernel_with("a[i + 1] = 0; f200(a, i);", helpers)};
    CHECK(open_in(kernel, kernel.launch({8}, {9})) == "a[i]");
}
