// Subscripts that a loop moves by a stride are checked before it. That must find what checking each would.
#include "support/test.hpp"

namespace {

constexpr int length = 40;

/// `code` reads `p` in a loop, and adds it to `r`.
struct form {
    const char* code;
    int good;  ///< An `i` with which it reads the last element, or the first.
    int sum;
    int bad;
    std::int64_t index;  ///< The nearest that it then reads outside.
};

const std::vector<form> forms = {
    {"for (int k = 0; k < i; ++k) r += p[k];", 40, 780, 41, 40},
    {"for (uint k = 1; k <= i; k++) r += p[k];", 39, 780, 40, 40},
    {"for (long k = i; k < 40; k += 13) r += p[39 - k];", 0, 78, -1, 40},
    {"for (int k = 0; k < 4; ++k) r += p[i - k * four];", 12, 24, 11, -1},
    {"for (int k = 0; k < 10; k += four) r += p[(k + i) * 2 + 1];", 11, 93, 12, 41},
    {"for (size_t k = get_global_id(0); k < 3; k += get_global_size(0)) r += p[(size_t)i * four + k + 1];", 9,
     114, 10, 41},
    {"\n#pragma unroll 2\nfor (int k = 0, j = i; k < 2; ++k) r += p[j] + p[p[k] + j];", 38, 153, 39, 40},
    {"for (int k = 0; k < 50; ++k) { r += p[k]; if (k == i) break; }", 39, 780, 40, 40},
    {"for (int k = 0; k < 3; ++k) { r += p[k]; k += i; r += p[k]; }", 39, 39, 40, 40},
    {"for (int k = 0; k < 2; ++k) { int four = i; r += p[four + k]; }", 38, 77, 39, 40},
    {"{ int j = 0; for (int k = 0; k < 2; ++k) r += p[j + k], j += i; }", 38, 39, 39, 40},
    {"for (int k = 0; k < 3; ++k) r += p[k * (2 - k) * i];", 39, 39, 40, 40},
    {"for (int k = 0; k < i + 0.5f; ++k) r += p[k];", 39, 780, 40, 40},
    {"for (uchar k = 100; k < 150; k += i) r += p[k - 100];", 39, 39, 40, 40},
    {"{ cell c = {{0, 0}}; int* at = c.x; for (int k = 0; k < 2; ++k) r += p[*c.x], *at += i; }", 39, 39, 40,
     40},
    {"r = as_int(({ for (int k = 0; k < i; ++k) r += p[k]; r; }));", 40, 780, 41, 40},
    {"{ int t[2]; __typeof__(&t[0]) at = t, end = t + 2; for (; at < end; at++) r += p[i]; }", 39, 78, 40,
     40},
    {"{\n#pragma OPENCL FP_CONTRACT OFF\nfor (int k = 0; k < i; ++k) r += p[k]; float x = 1.1f + (r - 780), "
     "y = x * x; r += x * x - y != 0; }",
     40, 780, 41, 40},
    {"for (int k = 0; k < 5; ++k) r += p[k * ((long)i << 62) + 1];", 0, 5, 1, (1LL << 62) + 1},
    // The last subscript wraps back into the argument.
    {"for (uint k = 0; k < 3; ++k) r += p[k * (uint)i];", 19, 57, INT32_MIN, 1LL << 31},
    // In 64 bits, this one would be inside.
    {"for (uint k = 0; k < 2; ++k) r += p[(long)38 + (k - 1 + (uint)i)];", 1, 77, 0, (1LL << 32) + 37},
};

}  // namespace

TEST_CASE("a loop passes up to the argument's ends, and is named just past them") {
    std::string text =
        "typedef struct { int x[2]; } cell;\nkernel void k(int form, int i, int four, global const int* p, "
        "global int* out) {\nint r = "
        "0;\nswitch (form) {\n";
    for (std::size_t n = 0; n < forms.size(); ++n)
        text += "case " + std::to_string(n) + ": " + forms[n].code + " break;\n";
    const clsafe::queue q{{.bounds = clsafe::bounds::always}};
    const clsafe::any_kernel k{clsafe::program{q, text + "}\n*out = r;\n}"}, "k"};
    const clsafe::buffer p{q, test::iota<int>(length)};
    clsafe::buffer<int> out{q, 1};
    for (std::size_t n = 0; n < forms.size(); ++n) {
        const form& f = forms[n];
        INFO(std::string{f.code});
        k(1, n, f.good, 4, p, out);
        CHECK(k.report().checked);
        CHECK(out.read()[0] == f.sum);
        CHECK(test::thrown<clsafe::bounds_error>([&] { k(1, n, f.bad, 4, p, out); }).index == f.index);
    }
}

TEST_CASE("writes of a loop that runs past the end are suppressed, in the work-item that is named") {
    const clsafe::queue q{{.slice = clsafe::seconds{1e-9}, .bounds = clsafe::bounds::always}};
    const clsafe::any_kernel rows{clsafe::program{q, R"(
        kernel void rows(int width, global int* out) {
            int row = get_global_id(0) - get_global_offset(0);
            for (int k = 0; k < width; ++k) out[row * width + k] = 7;
        })"},
                                  "rows"};
    clsafe::buffer<int> memory{q, 300};
    const auto error = test::thrown<clsafe::bounds_error>(
        [&] { rows(clsafe::range{50}.offset(1000), 5, memory.view(0, 248)); });
    CHECK(error.index == 248);
    CHECK(error.work_item[0] == 1049);
    std::vector<int> wanted(248, 7);
    wanted.resize(300);
    CHECK(memory.read() == wanted);
}

TEST_CASE("work-items of one group leave the argument in a loop, or would if it ran to its bound") {
    const clsafe::queue q{{.bounds = clsafe::bounds::always}};
    for (const std::string before : {"", "t[me] = 0; barrier(CLK_LOCAL_MEM_FENCE); n += t[15 - me];"}) {
        INFO(before);
        const clsafe::any_kernel copy{clsafe::program{q, R"(
            kernel void copy(global int* out, global const int* in, int n, int most) {
                int g = get_global_id(0), me = get_local_id(0);
                local int t[16];)" + before + R"(
                for (int k = 0; k < most; ++k) {
                    out[g * n + k] = in[g * n + k];
                    if (k == n - 1) break;
                }
            })"},
                                      "copy"};
        const clsafe::range items = clsafe::range{64}.local(16);
        const clsafe::buffer in{q, test::iota<int>(256, 1)};
        for (const int most : {4, 30}) {
            clsafe::buffer<int> out{q, 256};
            CHECK(test::thrown<clsafe::bounds_error>([&] {
                      copy(items, out.view(0, 201), in, 4, most);
                  }).work_item[0] == 50);
            CHECK(out.view(201, 55).read() == std::vector<int>(55));
            copy(items, out, in, 4, most);
            CHECK(out.read() == in.read());
        }
    }
}
