// The tokenizer, the compile-time reader of signatures, and the solver of contracts.
#include "support/test.hpp"

namespace {

using namespace clsafe;
using namespace clsafe::detail;

std::string tokens_of(std::string_view text) {
    std::string out;
    lexer in{text};
    while (const token t = in.next()) out += join({out.empty() ? "" : "|", t.text});
    return out;
}

TEST_CASE("tokens are cut as C cuts them") {
    CHECK(tokens_of("a+++b<<=c->d...e..f##g") == "a|++|+|b|<<=|c|->|d|...|e|.|.|f|##|g");
    CHECK(tokens_of("1.5e+3f+.5-0x1p-2 0xe+1 1u;v.s0") == "1.5e+3f|+|.5|-|0x1p-2|0xe+1|1u|;|v|.|s0");
    CHECK(tokens_of(R"("a\"//"'\''"\\"x)") == R"("a\"//"|'\''|"\\"|x)");
    CHECK(tokens_of("a/*/ b */c// d \\\n e\nf/g/**/=") == "a|c|f|/|g|=");
    CHECK(tokens_of("it's prose\nnext") == "it|'s prose|next");
    CHECK(tokens_of("\xEF\xBB\xBFgr\xC3\xB6\xC3\x9F"
                    "e\xC2\xA0$x\xE2\x80\x83y") ==
          "gr\xC3\xB6\xC3\x9F"
          "e|$x|y");
    CHECK(tokens_of("a /* open") == "a");
    CHECK(lexer{"<:"}.next().is('['));

    lexer in{"a /*\n*/ b\\\n(\r\n #"};
    const token a = in.next(), b = in.next(), open = in.next(), hash = in.next();
    CHECK((a.starts_line && b.line == 2 && !b.starts_line && b.after_space));
    CHECK((open.line == 3 && !open.after_space && hash.line == 4 && hash.starts_line));
}

/// What the compile-time reader tells of the kernel `k`; `?` is what it leaves to the device's compiler.
std::string told(std::string_view text) {
    const outlined_kernel k = find_kernel(outline{text}, "k");
    if (k.verdict != lookup::found) return k.verdict == lookup::missing ? "missing" : "?";
    constexpr const char* kinds[] = {"?",       "value",         "global",  "constant",      "local",
                                     "image1d", "image1d_array", "image2d", "image2d_array", "image3d",
                                     "sampler", "foreign"};
    std::string out;
    for (const parameter& p : k.parameters)
        list_item(out, join({kinds[static_cast<int>(p.kind)], p.read_only ? " const " : " ",
                             p.type ? p.type.name() : "?", p.rows ? "[]" : ""}));
    return out;
}

std::string told_of_list(std::string_view list, std::string_view before = "") {
    return told(join({before, "\n__kernel void k(", list, ") {}"}));
}

TEST_CASE("parameters in every spelling") {
    const std::pair<const char*, const char*> cases[] = {
        {"", ""},
        {" void ", ""},
        {"global const float* a, __constant int4 *b, local uchar16* c",
         "global const float, constant const int4, local uchar16"},
        {"float const __global volatile * const __restrict__ a", "global const float"},
        {"__global float* const a", "global float"},
        {"unsigned a, signed b, long unsigned int c, short int d, signed char e, char unsigned f",
         "value uint, value int, value ulong, value short, value char, value uchar"},
        {"__global float a[], __local int b[static 4], __global half (*c)[2], __global int d[][3]",
         "global float, local int, global half[], global int[]"},
        {"__attribute__((nosvm)) global float3* a __attribute__((aligned(16), unused))", "global float3"},
        {"read_only image2d_t a, __write_only image3d_t b, sampler_t c, image1d_buffer_t d, image2d_array_t "
         "e",
         "image2d const ?, image3d ?, sampler const ?, foreign const ?, image2d_array const ?"},
        {"__global void* a, __global struct s* b, enum e c", "global ?, global ?, value ?"},
        {"__global T* a, T b, size_t c, float5 d", "global ?, ? ?, ? ?, ? ?"},
        {"long long a, float __attribute__((ext_vector_type(4))) b", "value ?, value ?"},
        {"int a /* , int b */, \\\n float c // )\n", "value int, value float"},
        {"int a, MORE", "?"},
        {"int a MORE", "?"},
        {"IN(float) a", "?"},
        {"int a,\n#ifdef B\nint b,\n#endif\nint c", "?"},
        {"flo\\\nat a", "?"},
    };
    for (const auto& [list, expected] : cases) CHECK(told_of_list(list) == std::string{expected});
}

TEST_CASE("macros and typedefs are followed only where they are certain") {
    const std::pair<const char*, const char*> cases[] = {
        {"#define T float", "global float"},
        {"#define U uint\ntypedef const U V;\n#define T V", "global const uint"},
        {"#define U uint\ntypedef U T;\n#undef U\n#define U float", "global uint"},
        {"#define T int\n#undef T\n#define T float", "global float"},
        {"#if 0\n#define T int\n#elif 1\n#define T short\n#else\n#define T long\n#endif", "global short"},
        {"#include \"a.h\"\n#define T float", "global float"},
        {"typedef float T[3];", "global float[]"},
        {"typedef struct { int a; } T;\n#define s float", "global ?"},
        {"#define T float\n#include \"a.h\"", "global ?"},
        {"#ifndef T\n#define T float\n#endif", "global ?"},
        {"#if WIDE\ntypedef double T;\n#else\ntypedef float T;\n#endif", "global ?"},
        {"#define T(x) float", "global ?"},
        {"void f(void) { typedef int T; }", "global ?"},
        {"typedef float T __attribute__((ext_vector_type(4)));", "global ?"},
        {"typedef int *U, T;", "global ?"},
        {"#define T T", "?"},
        {"#define T int b, float", "?"},
    };
    for (const auto& [before, expected] : cases) {
        const char* const text = before;
        INFO(std::string{text});
        CHECK(told_of_list("__global T* a", text) == std::string{expected});
    }
    CHECK(told_of_list("double a", "#ifdef SINGLE\n#define double float\n#endif") == "? ?");
    CHECK(told_of_list("int C", "#define C(i) c[i]") == "value int");
    CHECK(told_of_list("int C(*a)", "#define C(i) c, int i") == "?");
    CHECK(told_of_list("const P a", "typedef __global int* P;") == "global int");
    CHECK(told_of_list("NONE", "#define NONE void") == "?");
    CHECK(told("kernel void k(T a) {}\n#define T int") == "? ?");
}

TEST_CASE("heads, and when a kernel is certainly missing") {
    CHECK(told("kernel void k(int);\nvoid k(int a) {}") == "value int");
    CHECK(told("#if A\nkernel void k(global int* a, int b) {\n#else\nkernel void k(global float* a, int b) "
               "{\n#endif\n}") == "global ?, value int");
    CHECK(told("#if A\nkernel void k(int a) {}\n#else\nkernel void k(int a, int b) {}\n#endif") == "?");
    CHECK(told("#if 0\nkernel void k(float a) { don't\n#endif\nkernel void k(int a) { f(\"}\", '}'); /* } */ "
               "}") == "value int");
    CHECK(told("kernel void a(void) { k(1); } // kernel void k(int a) {}") == "missing");
    for (const char* maker :
         {"#include \"k.cl\"", "#define HEAD __kernel void k(void)\nHEAD {}", "kernel void (k)(void) {}",
          "#define NAME k\nkernel void NAME(void) {}", "#define ID(x) x\nID(kernel void k(void) {})"}) {
        INFO(std::string{maker});
        CHECK(told(join({"kernel void a(void) {}\n", maker})) == "?");
    }
}

bool certainly_writes(std::string_view body) {
    const std::string text = join({"#define DROP(x)\nkernel void k(global int* y) {", body, "}"});
    const outline source{text};
    return assigns_through(source, find_kernel(source, "k").body, "y");
}

TEST_CASE("only a certain write makes a const argument a compile error") {
    for (const char* body : {"y[0] = 1;", "if (a) y[b[0]] += 1;", "y[i].x <<= 2;", "y[0]++;"})
        CHECK(certainly_writes(body));
    for (const char* body :
         {"a = y[0] == 1;", "/* y[0] = 1; */", "s.y[0] = 1;", "xy[0] = 1;", "DROP(; y[0] = 1;)",
          "{ int y[2]; y[0] = 1; }", "y = other; y[0] = 1;", "\n#if A\n;y[0] = 1;\n#endif\n"})
        CHECK_FALSE(certainly_writes(body));
}

/// A source of the largest size that is outlined: `before`, copies of `filler`, `after` and a kernel.
struct filled {
    char text[max_outlined_bytes] = {};

    constexpr filled(std::string_view before, std::string_view filler, std::string_view after) {
        constexpr std::string_view kernel = "\nkernel void k(int a) {}";
        char* out = text;
        const auto put = [&](std::string_view part) {
            for (const char *p = part.data(), *end = p + part.size(); p != end;) *out++ = *p++;
        };
        put(before);
        const char* const first = out;
        put(filler);
        const std::size_t room =
            sizeof text - before.size() - after.size() - kernel.size() - filler.size() - 1;
        for (const char *from = first, *end = first + room / filler.size() * filler.size(); from != end;)
            *out++ = *from++;
        put(after), put(kernel);
    }
};

constexpr filled many_splices{"", " \\\n", ""};
constexpr source many_splices_cl{many_splices.text + 0};
constexpr filled many_tokens{"", "a b,", ";"}, long_body{"void f(void) {", "a[i] = b / (c + 1);\n", "}"};
constexpr source many_tokens_cl{many_tokens.text + 0}, long_body_cl{long_body.text + 0};

TEST_CASE("a source past the compiler's budget is left to run time") {
    CHECK(kernel_in<many_tokens_cl, "k">.verdict == lookup::cannot_tell);
    CHECK(kernel_in<many_splices_cl, "k">.verdict != lookup::missing);  // Too much for Clang, and no error.
    CHECK(kernel_in<long_body_cl, "k">.verdict == lookup::found);
    CHECK(told(std::string(max_outlined_bytes, ' ') + "kernel void k(int a) {}") == "?");
}

TEST_CASE("a source takes a literal, a pointer or an array with no final zero") {
    static constexpr char bare[] = {'a', 'b'};
    constexpr const char* pointer = "ab";
    constexpr source from_literal = "ab", from_pointer = pointer, from_array = bare;
    for (const source& s : {from_literal, from_pointer, from_array}) CHECK(s.text == "ab");
}

constexpr dim<"m"> m;
constexpr dim<"n"> n;
constexpr std::size_t holds = contract_solver::all_hold;

template <auto Size>
equation is(std::uint64_t actual) {
    equation e = contract_of<Size>.as_equation();
    e.actual = actual;
    return e;
}

std::size_t first_broken(std::initializer_list<equation> equations) {
    return contract_solver{}.solve({equations.begin(), equations.size()});
}

TEST_CASE("contracts are solved in any order") {
    CHECK(first_broken({is<m * n>(12), is<n + 1>(5), is<m>(3)}) == holds);
    CHECK(first_broken({is<m * n>(12), is<n + 1>(6), is<m>(3)}) == 1);
    CHECK(first_broken({is<n * n>(49), is<at_least(n + 1)>(8)}) == holds);
    CHECK(first_broken({is<n * n>(49), is<at_least(n + 1)>(7)}) == 1);
    CHECK(first_broken({is<n * n>(50)}) == 0);
    CHECK(first_broken({is<n + 2>(1)}) == 0);
    CHECK(first_broken({is<n - (1LL << 40)>(1), is<at_least(n)>(1ULL << 40)}) == 1);
    CHECK(contract_solver{}.text(is<(m + 1) * (n - 2) + 3>(0).expression, false) == "(m + 1) * (n - 2) + 3");
}

TEST_CASE("an empty buffer leaves a factor open") {
    CHECK(first_broken({is<m>(0), is<m * n>(0), is<2 * n>(8)}) == holds);
    CHECK(first_broken({is<m>(0), is<m * n>(1)}) == 1);
    CHECK(first_broken({is<n - 1>(0), is<n * 4>(4)}) == holds);
}

TEST_CASE("a contract cannot overflow unnoticed") {
    constexpr std::uint64_t big = std::uint64_t{1} << 32;
    CHECK(first_broken({is<m>(big), is<n>(big), is<m * n>(0)}) == 2);
    CHECK(first_broken({is<m>(big), is<n>(big), is<at_least(m * n + 1)>(1)}) == 2);
    CHECK(first_broken({is<m>(big), is<n>(big), is<m * n - INT64_MAX - 1>(INT64_MAX)}) == 2);
    CHECK(first_broken({is<n>(INT64_MAX), is<n + n + 3>(1)}) == 1);
    CHECK(first_broken({is<n * n>(big * (big / 4)), is<n + 0>(big / 2)}) == holds);
}

}  // namespace
