// Parameters against arguments, and size contracts.
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using namespace clsafe;
using floats = std::vector<float>;

constexpr source scale_cl = R"(
    __kernel void scale(__global const float* x, __global float* y, float a) {
        size_t i = get_global_id(0);
        y[i] = a * x[i];
    }
    __kernel void lookup(__constant int* table, __local int* shared, __global int* y) { y[0] = table[0]; }
    void put(__global float* to, float value) { *to = value; }
    __kernel void copy(__global float* x, __global float* y) { put(y, x[0]); }
    __kernel void step(__global float* y) { y[0] += 1; })";

TEST_CASE("hazard 8: a wrong type, count or address space is a signature_error") {
    const queue q;
    const program p{q, std::string{scale_cl.text}};
    buffer<float> x{q, {1, 2}}, y{q, 2};
    buffer<int> ints{q, {1, 2}};

    std::vector<int> plain_ints{1, 2};
    floats garbage(2);
    const test::plain plain{q, scale_cl.text};
    CHECK(plain.launch("scale", range{2}, {plain_ints, garbage, 3.0f}) == CL_SUCCESS);
    CHECK(garbage != floats{3, 6});
    CHECK(plain.launch("scale", range{2}, {plain_ints, garbage, 3.0}) == CL_INVALID_ARG_SIZE);
    CHECK(plain.launch("scale", range{2}, {plain_ints, garbage}) == CL_INVALID_KERNEL_ARGS);

    CHECK_ERROR((kernel<in<int>, out<float>, float>{p, "scale"}), signature_error,
                "kernel 'scale' (signatures.cpp:", "parameter 1, 'x', which is __global const float*",
                "the host type is int");
    CHECK_ERROR((kernel<in<float>, out<float>, double>{p, "scale"}), signature_error, "'a', which is float",
                "double");
    CHECK_ERROR((kernel<in<float>, out<float>>{p, "scale"}), signature_error, "has 3 parameters", "float a",
                "2 are declared");
    CHECK_ERROR((kernel<constant<float>, out<float>, float>{p, "scale"}), signature_error, "'x'",
                "constant<>");
    CHECK_ERROR((kernel<out<float>, out<float>, float>{p, "scale"}), signature_error, "'x'", "as an output");
    CHECK_ERROR((kernel<constant<int>, in<int>, out<int>>{p, "lookup"}), signature_error, "__local int*");
    CHECK_ERROR((kernel<in<float>, in<float>>{p, "copy"}), signature_error, "'y'", "the kernel writes to it");

    const any_kernel scale{p, "scale"};
    CHECK_ERROR(scale(2, ints, y, 3.0f), signature_error, "'x'", "the host type is int");
    CHECK_ERROR(scale(2, x, y, 3.0), signature_error, "'a'", "the argument is double");
    CHECK_ERROR(scale(2, x, y), signature_error, "2 are passed");
    CHECK_ERROR(scale(2, x, 3.0f, y), signature_error, "'y'", "the argument is a number");
    CHECK_ERROR(scale(2, local<float>{2}, y, 3.0f), signature_error, "'x'", "local<>");
    CHECK_ERROR(scale(2, x, std::as_const(y), 3.0f), signature_error, "'y'", "is const");
    CHECK(y.read() == floats{0, 0});

    scale(2, std::as_const(x), y, 3.0f);
    CHECK(y.read() == floats{3, 6});
    CHECK_ERROR(scale(2, ints, y, 3.0f), signature_error, "the host type is int");

    kernel<in<float>, out<float>>{p, "copy"}(1, x, y);
    CHECK(y.read() == floats{1, 6});
}

TEST_CASE("a wrong kernel name lists the right ones") {
    const queue q;
    const program p{q, scale_cl};
    CHECK_ERROR((any_kernel{p, "scael"}), signature_error, "kernel 'scael'", "scale", "lookup", "copy",
                "step");
    CHECK_ERROR((any_kernel{p, "put"}), signature_error, "is not in the program");
    CHECK_ERROR((kernel_from<scale_cl, "other">{q, ""}), signature_error, "lookup");
    CHECK(p.kernel_names().size() == 4);
}

constexpr source spellings_cl = R"(
    #define GLOBAL __global
    #define IN(type) GLOBAL const type*
    #define MAKE(name, type) kernel void name##_##type(global type* y, type a) { y[0] = a; }
    typedef unsigned int word;
    typedef __global word* words;
    kernel void bare(global unsigned* y, unsigned a);
    kernel void bare(global unsigned* y, unsigned a) { y[0] = a; }
    void __kernel order(int unsigned volatile __global* const restrict y, const int unsigned a) { y[0] = a; }
    __kernel void array(__global uint y[], __private uint a) { y[0] = a; }
    __attribute__((vec_type_hint(float4))) __kernel void __attribute__((work_group_size_hint(1, 1, 1)))
    attributes(__global uint* __attribute__((aligned(4))) y, uint a __attribute__((unused))) { y[0] = a; }
    __kernel void \
    spliced(__global uint* y, /* a, ) comment */ \
            uint a // another (
    ) { y[0] = a; }
    #if 0
    it's prose: __kernel void skipped(__global float* y) {
    #else
    __kernel void skipped(__global uint* y, uint a) {
    #endif
        y[0] = a;
    }
    #ifdef WIDE
    __kernel void two_heads(__global ulong* y, uint a)
    #else
    __kernel void two_heads(__global uint* y, uint a)
    #endif
    { y[0] = a; }
    __kernel void named(words y, word a) { y[0] = a; }
    __kernel void defined_(GLOBAL word* y, const word a) { y[0] = a; }
    __kernel void rows(__global uint (*y)[2], uint a) { y[0][0] = a; }
    __kernel void by_macro(GLOBAL uint* y, IN(uint) a) { y[0] = a[0]; }
    __kernel void of_type(__global uint* y, __typeof__(1u) a) { y[0] = a; }
    MAKE(pasted, uint))";

TEST_CASE("every legal spelling is read, and checked") {
    const queue q;
    const program p{q, spellings_cl};
    buffer<unsigned> y{q, 2};
    buffer<int> wrong{q, 2};
    for (const char* name : {"bare", "order", "array", "attributes", "spliced", "skipped", "two_heads",
                             "named", "defined_", "rows", "of_type", "pasted_uint"}) {
        INFO(std::string{name});
        CHECK_NOTHROW((kernel<out<unsigned>, unsigned>{p, name}));
        CHECK_ERROR((kernel<out<int>, unsigned>{p, name}), signature_error, "'y'", "the host type is int");
        CHECK_ERROR((kernel<out<unsigned>, float>{p, name}), signature_error, "'a'",
                    "the host type is float");
    }
    CHECK_ERROR((kernel_from<spellings_cl, "by_macro">{q}(1, y, wrong)), signature_error, "'a'");
    CHECK_ERROR((kernel_from<spellings_cl, "two_heads">{q, "-DWIDE"}(1, y, 1)), signature_error, "ulong*");

    unsigned next = 0;
    const auto runs = [&](const auto& k) { return k(1, y, ++next), y.read()[0] == next; };
    CHECK(runs(kernel_from<spellings_cl, "bare">{q}));
    CHECK(runs(kernel_from<spellings_cl, "order">{q}));
    CHECK(runs(kernel_from<spellings_cl, "array">{q}));
    CHECK(runs(kernel_from<spellings_cl, "attributes">{q}));
    CHECK(runs(kernel_from<spellings_cl, "named">{q}));
    CHECK(runs(kernel_from<spellings_cl, "pasted_uint">{q}));

    const kernel_from<spellings_cl, "rows"> rows{q};
    CHECK(runs(rows));
    rows(1, y.as<uint2>(), 40);
    rows(1, y.as<std::array<unsigned, 2>>(), 41);
    CHECK(y.read()[0] == 41);
    CHECK_ERROR(rows(1, y.as<std::array<float, 2>>(), 1), signature_error, "holds float");
}

constexpr source generic_cl = R"(
    #if __OPENCL_VERSION__ >= 100 && defined(CL_VERSION_1_0) && FLT_RADIX == 2
    typedef T element;
    #else
    typedef short element;
    #endif
    typedef element pair __attribute__((ext_vector_type(2)));
    __kernel void fill(__global element* y, T value) { y[get_global_id(0)] = value; }
    __kernel void pairs(__global pair* y) { y[0] = 1; })";

TEST_CASE("types from options and from the compiler's own macros are settled before the first launch") {
    const queue q;
    buffer<float> reals{q, 2};
    buffer<int> ints{q, 2};
    const kernel_from<generic_cl, "fill"> fill_real{q, "-D T=float"};
    const kernel_from<generic_cl, "fill"> fill_int{q, build_options{}.define_type<int>("T")};
    CHECK_ERROR(fill_real(2, ints, 1), signature_error, "__global float*", "the host type is int");
    CHECK_ERROR(fill_int(2, ints, 1.5f), signature_error, "'value', which is int", "the argument is float");
    fill_real(2, reals, 3);
    CHECK(reals.read() == floats{3, 3});
    CHECK_ERROR((kernel_from<generic_cl, "fill", out<int>, int>{q, "-D T=float"}), signature_error, "'y'");

    const kernel_from<generic_cl, "pairs"> pairs{q, "-D T=float"};
    CHECK_ERROR(pairs(1, ints.as<int2>()), signature_error, "float2*", "the host type is int2");
    CHECK(program{q, generic_cl, "-D T=float"}.kernel_names().size() == 2);
}

TEST_CASE("a source that only the driver can read is still checked") {
    const queue q;
    const program p{q, R"(
        #define UNUSUAL(a, ...) a ## __VA_OPT__(b)
        typedef float real;
        typedef struct { int a, b; } pair;
        __kernel void odd(__global real* y, real a, pair p) { y[0] = a + p.b; })"};
    struct pair {
        int a, b;
    };
    const any_kernel odd{p, "odd"};
    buffer<float> y{q, 1};
    CHECK_ERROR(odd(1, y.as<int>(), 1, pair{}), signature_error, "the host type is int");
    CHECK_ERROR(odd(1, y, 1, int4{}), signature_error, "the device's has 8");
    odd(1, y, 2, pair{0, 5});
    CHECK(y.read()[0] == 7);
    CHECK(odd.report().kind == kernel_kind::sealed);
}

constexpr source numbers_cl = R"(
    typedef enum { off, on = 7 } mode;
    __kernel void numbers(__global long* y, char c, uchar uc, int i, uint ui, long l, float f, mode m) {
        y[0] = c; y[1] = uc; y[2] = i; y[3] = ui; y[4] = l; y[5] = (long)f; y[6] = m;
    })";

TEST_CASE("an integer converts to any parameter that holds it exactly") {
    const queue q;
    const kernel_from<numbers_cl, "numbers"> k{q};
    buffer<std::int64_t> y{q, 7};
    enum class mode : short { on = 7 };
    k(1, y, -128, std::size_t{255}, INT32_MIN + 0LL, 4294967295LL, short{-3}, 1 << 24, mode::on);
    CHECK(y.read() == std::vector<std::int64_t>{-128, 255, INT32_MIN, 4294967295, -3, 1 << 24, 7});
    k(1, y, 'a', true, 5U, 6, std::uint64_t{INT64_MAX}, -8.0f, 0);
    CHECK(y.read() == std::vector<std::int64_t>{97, 1, 5, 6, INT64_MAX, -8, 0});

    CHECK_ERROR(k(1, y, 128, 0, 0, 0, 0, 0, 0), size_error, "is passed 128 for 'c', which is char");
    CHECK_ERROR(k(1, y, 0, -1, 0, 0, 0, 0, 0), size_error, "-1 for 'uc'");
    CHECK_ERROR(k(1, y, 0, 0, 1U << 31, 0, 0, 0, 0), size_error, "2147483648 for 'i'");
    CHECK_ERROR(k(1, y, 0, 0, 0, -1, 0, 0, 0), size_error, "-1 for 'ui'");
    CHECK_ERROR(k(1, y, 0, 0, 0, 0, UINT64_MAX, 0, 0), size_error, "18446744073709551615 for 'l'");
    CHECK_ERROR(k(1, y, 0, 0, 0, 0, 0, (1 << 24) + 1, 0), size_error, "16777217 for 'f'");
    CHECK_ERROR(k(1, y, 0, 0, 0, 0, 0, 0, 1.0f), signature_error, "'m'");
    CHECK_ERROR(k(-1, y, 0, 0, 0, 0, 0, 0, 0), size_error, "-1");
}

constexpr source doubles_cl = R"(
    #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    __kernel void widen(__global double* y, double a, double b) { y[0] = a; y[1] = b; })";

TEST_CASE("float widens to double, and hazard 22: a device without double says so") {
    const queue q;
    if (!q.device().limits().has_double) {
        CHECK_ERROR((kernel_from<doubles_cl, "widen">{q}), limit_error, "double", "cl_khr_fp64");
        return;
    }
    buffer<double> y{q, 2};
    const kernel_from<doubles_cl, "widen"> widen{q};
    widen(1, y, 0.1f, 1LL << 53);
    CHECK(y.read() == std::vector<double>{double{0.1f}, 0x1p53});
    CHECK_ERROR(widen(1, y, 0, (1LL << 53) + 1), size_error, "for 'b'");
}

constexpr source product_cl = R"(
    __kernel void product(__global const float* a, __global const float* b, __global float* c, int k) {
        const size_t row = get_global_id(0), column = get_global_id(1), n = get_global_size(1);
        float sum = 0;
        for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
        c[row * n + column] = sum;
    }
    __kernel void gaps(__global const float* x, __global float* y, long w, long h) {
        y[get_global_id(0)] = x[get_global_id(0) + 1] - x[get_global_id(0)];
    })";

constexpr dim<"m"> m;
constexpr dim<"n"> n;
constexpr dim<"k"> k;

TEST_CASE("hazard 9: an input sized by the wrong dimension breaks its contract") {
    const queue q;
    const kernel_from<product_cl, "product", in<float, m * k>, in<float, k * n>, out<float, m * n>,
                      length<int, k>, over<m, n>>
        product{q};
    const buffer<float> a{q, {1, 2, 3, 4, 5, 6}}, b{q, {1, 1, 1}};
    buffer<float> c{q, 2};

    // Plain OpenCL takes k = 2 for 3 and gives other numbers.
    floats host_a = a.read(), host_b = b.read(), host_c(2);
    CHECK(test::plain{q, product_cl.text}.launch("product", range{2, 1}, {host_a, host_b, host_c, 2}) ==
          CL_SUCCESS);
    CHECK(host_c != floats{6, 15});

    CHECK_ERROR(product(range{2, 1}, a, b, c, 2), size_error,
                "kernel 'product' (signatures.cpp:", "'a' has 6 elements, but should have m * k = 2 * 2 = 4",
                "k = 2, because 'k' is 2");
    CHECK_ERROR(product(range{1, 2}, a, b, c, 3), size_error, "m = 1, because dimension 0 of the range is 1");
    CHECK_ERROR(product(range{2, 1}, a, b, c.view(0, 1), 3), size_error, "'c' has 1 elements");
    CHECK_ERROR(product(2, a, b, c, 3), size_error, "declared over 2 dimensions");
    CHECK_ERROR(product(range{2, 1}, a, b, c, -3), size_error, "'k' is -3");
    CHECK(c.read() == floats{0, 0});
    product(range{2, 1}, a, b, c, 3);
    CHECK(c.read() == floats{6, 15});
    CHECK_ERROR(product(range{3, 1}, a, b, c, 3), size_error, "should have m * k = 3 * 3 = 9");
}

TEST_CASE("hazard 9: contracts with at_least, sums, fixed lengths and overflow") {
    const queue q;
    const program p{q, product_cl};
    const buffer<float, 4> x{q, {1, 4, 9, 16}};
    buffer<float> y{q, 5};
    using size = std::int64_t;

    const kernel<in<float, n + 1>, out<float, at_least(n)>, size, size, over<n>> gaps{p, "gaps"};
    CHECK_ERROR(gaps(4, x, y, 0, 0), size_error, "'x' has 4 elements, but should have n + 1 = 4 + 1 = 5");
    CHECK_ERROR(gaps(3, x, y.view(0, 2), 0, 0), size_error, "should have at least n = 3");
    gaps(3, x, y, 0, 0);
    CHECK(y.read() == floats{3, 5, 7, 0, 0});

    const kernel<in<float, 4>, out<float, 2 * n>, size, size> even{p, "gaps"};
    CHECK_ERROR(even(1, y, y, 0, 0), size_error, "'y' has 5 elements", "no whole number");
    CHECK_ERROR(even(1, y, y.view(0, 2), 0, 0), size_error, "'x' has 5 elements, but should have 4");

    // In 64 bits, (2^62 + 1) * 4 is 4.
    const kernel<in<float, m * n>, out<float>, length<size, m>, length<size, n>> area{p, "gaps"};
    CHECK_ERROR(area(1, x, y, (size{1} << 62) + 1, 4), size_error, "overflows");
}

TEST_CASE("a class derived from a buffer is a buffer") {
    struct field : buffer<float> {
        using buffer::buffer;
    };
    const queue q;
    field y{q, 1};
    kernel_from<scale_cl, "step">{q}(1, y);
    CHECK(y.read()[0] == 1);
}

TEST_CASE("__local arguments that an adopted kernel's owner has set are not counted twice") {
    const queue q;
    const any_kernel owned{
        program{q, "__kernel void k(__global int* y, __local int* t) { t[0] = 7; y[0] = t[0]; }"}, "k"};
    const auto count = static_cast<std::size_t>(q.device().limits().local_memory / 4 * 3 / sizeof(int));
    REQUIRE(clSetKernelArg(owned.native(), 1, count * sizeof(int), nullptr) == CL_SUCCESS);
    buffer<int> y{q, 1};
    kernel<out<int>, local<int>>::adopt(q, owned.native())(range{1}.local(1), y, local<int>{count});
    CHECK(y.read()[0] == 7);
}

}  // namespace
