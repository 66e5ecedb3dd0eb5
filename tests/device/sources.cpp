// Sources from text and files, their options, and their build errors.
#include <clocale>
#include <sstream>

#include "support/plain.hpp"
#include "support/scratch.hpp"
#include "support/test.hpp"
#include "tone_curve.cl.hpp"

namespace {

using namespace clsafe;
using ints = std::vector<int>;

/// What the kernel `k(__global int* y)` leaves in `y`.
ints result_of(const queue& q, const program& p, std::size_t size = 1) {
    buffer<int> y{q, size};
    kernel<out<int>>{p, "k"}(1, y);
    return y.read();
}

struct decimal_comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
};

/// Puts C++, and C too if the system has such a locale, under a decimal comma.
class comma_locale {
public:
    comma_locale() : before_{std::locale::global(std::locale{std::locale::classic(), new decimal_comma})} {
        bool found = false;
        for (const char* name : {"de_DE.UTF-8", "fr_FR.UTF-8", "de_DE", "de-DE"})
            found = found || std::setlocale(LC_NUMERIC, name) != nullptr;
        test::skip(!found, "the C library's half of the test, as no decimal-comma locale is installed");
    }
    ~comma_locale() { std::locale::global(before_); }

private:
    std::locale before_;
};

TEST_CASE("hazard 24: a float define is exact in any locale") {
    const queue q;
    const comma_locale comma;
    const char* const text = "__kernel void k(__global float* y) { y[0] = GAIN; y[1] = COUNT; }";

    std::ostringstream by_hand;
    by_hand << "-DCOUNT=1 -DGAIN=" << 0.45f << "f";
    CHECK(by_hand.str().ends_with("0,45f"));
    std::vector<float> plain(2);
    const cl_int status = test::plain{q, text, by_hand.str().c_str()}.launch("k", range{1}, {plain});
    CHECK((status != CL_SUCCESS || plain[0] != 0.45f));

    buffer<float> y{q, 2};
    any_kernel{program{q, text, build_options{}.define("GAIN", 0.45f).define("COUNT", 1234567)}, "k"}(1, y);
    CHECK(y.read() == std::vector<float>{0.45f, 1234567});
}

TEST_CASE("typed defines keep their type, their value and their text") {
    const queue q;
    using limits = std::numeric_limits<float>;
    const std::string note = "a \"b\" \\ ?\?/ */ \n\xe9";
    build_options options{"-DPLAIN -D \"SUM=1 + 2\" -DTWICE(x)=2*(x)"};
    options.define("LEAST", INT32_MIN)
        .define("LOW", INT64_MIN)
        .define("HIGH", UINT64_MAX)
        .define("MINUS", -5);
    options.define("ON", true).define("ONE", 1U).define("NOTE", note).define_type<uchar4>("PIXEL");
    options.define("TINY", limits::min()).define("HUGE_", limits::max()).define("ZERO", -0.0f);
    options.define("FAR", -limits::infinity()).define("NONE", limits::quiet_NaN());
    options.define_code("LINES", "4 + // four\n 5");
    const program p{q, R"(
        __constant char note[] = NOTE;
        __kernel void k(__global long* y, __global char* text) {
        #if ON && MINUS < 0
            y[0] = LEAST; y[1] = sizeof(LEAST); y[2] = LOW; y[3] = HIGH >> 1; y[4] = 1-MINUS; y[5] = ONE - 2 > 0;
        #endif
            y[6] = as_uint(TINY); y[7] = as_uint(HUGE_); y[8] = as_uint(ZERO); y[9] = as_uint(FAR); y[10] = isnan(NONE);
            y[11] = sizeof(PIXEL); y[12] = LINES; y[13] = TWICE(SUM) + PLAIN;
            for (int i = 0; note[i] != 0; ++i) text[i] = note[i];
        })",
                    options};
    buffer<std::int64_t> y{q, 14};
    buffer<char> text{q, note.size()};
    any_kernel{p, "k"}(1, y, text);
    CHECK(y.read() == std::vector<std::int64_t>{INT32_MIN, 4, INT64_MIN, INT64_MAX, 6, 1, 0x00800000,
                                                0x7f7fffff, 0x80000000, 0xff800000, 1, 4, 9, 7});
    CHECK(text.read() == std::vector<char>{note.begin(), note.end()});
    CHECK_ERROR(options.define("A B", 1), build_error, "'A B'", "not an identifier");
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

TEST_CASE("hazard 25: a file gives the same however it was saved") {
    const std::string main =
        "#include \"my parts/part.h\"\n// cafe\n#define TWO \\\n 2\n"
        "__kernel void k(__global int* y) {\n    y[0] = PART + TWO; y[1] = __LINE__;\n}\n";
    const std::string part = "// cafe\n#define PART 40 // last line\n";
    const std::function<std::string(const std::string&)> savings[] = {
        [](const std::string& text) { return text; },
        [](const std::string& text) { return "\xEF\xBB\xBF" + replaced(text, "\n", "\r\n"); },
        [](const std::string& text) { return replaced(text, "\n", "\r") + '\x1a'; },
        [](const std::string& text) { return replaced(text.substr(0, text.size() - 1), "cafe", "caf\xe9"); },
        [](const std::string& text) {
            return replaced(replaced(text, "\\\n", "\\ \n"), "int* y", "int*\xC2\xA0y") + '\0';
        },
    };
    const queue q;
    const test::scratch_folder folder;
    for (const auto& save : savings) {
        folder.write(u8"my kérnels/my parts/part.h", save(part));
        const auto path = folder.write(u8"my kérnels/main file.cl", save(main));
        INFO(save(main));
        CHECK(result_of(q, program{q, load(path)}, 2) == ints{42, 6});
    }

    const auto wide = folder.write("wide.cl", std::string{"\xFF\xFE_\0_\0k\0", 8});
    CHECK_ERROR((program{q, load(wide)}), build_error, "wide.cl", "UTF-16");
    CHECK_ERROR(load(folder.path() / "absent.cl"), build_error, "absent.cl", "cannot be read");
    CHECK_ERROR(load(folder.path()), build_error, "cannot be read");
}

TEST_CASE("includes are found beside their includer, beside the main file and through -I") {
    const queue q;
    const test::scratch_folder folder;
    folder.write("src/sub/a.h",
                 "#pragma once\n#include \"b.h\"\n#include \"c.h\"\nint a(void) { return B + C; }");
    folder.write("src/sub/b.h", "#define B 1");
    folder.write("src/b.h", "#define B 1000");
    folder.write("src/c.h", "#define C 20");
    folder.write("other place/d.h", "#define D 300");
    const auto main = folder.write("src/main.cl", R"(
        #define NAME <d.h>
        #include "sub/a.h"
        #include "sub/../sub\a.h"
        #if __has_include(<d.h>) && !__has_include("absent.h")
        #include NAME
        #endif
        #ifdef __cplusplus
        #include <host_only.h>
        #endif
        __kernel void k(__global int* y) { y[0] = a() + D; })");
    const std::string options = "-I \"" + (folder.path() / "other place").generic_string() + "\"";
    CHECK(result_of(q, program{q, load(main), options}) == ints{321});

    folder.write("src/sub/c.h", "#define C 50");
    CHECK(result_of(q, program{q, load(main), options}) == ints{351});
}

TEST_CASE("a file works the same embedded and loaded, with its includes' types checked") {
    struct curve {
        float gain, offset;
    };
    const queue q;
    const buffer<float> input{q, {0, 1, 9}};
    const auto check = [&](const auto& k) {
        buffer<unsigned char> output{q, 3};
        k(3, input, output, curve{100, 7});
        CHECK(output.read() == std::vector<unsigned char>{7, 107, 255});
        CHECK_ERROR(k(3, input, buffer<int>{q, 3}, curve{}), signature_error, "__global uchar*");
        CHECK_ERROR(k(3, input, output, int2{}), signature_error, "member 'gain'");
        CHECK_ERROR(k(3, input, output.view(0, 2), curve{}), bounds_error, "tone_curve.cl:5");
    };
    check(kernel_from<tone_curve_cl, "tone_curve">{q});
    check(any_kernel{program{q, load(CLSAFE_KERNELS_DIR "/tone_curve.cl")}, "tone_curve"});
}

TEST_CASE("a build error cites the user's own file and line") {
    const queue q;
    const test::scratch_folder folder;
    folder.write("good.h", "#ifndef GOOD_H\n#define GOOD_H\n\n\n#endif\n");
    folder.write("bad.h", "\nint f(void) { return undeclared_b; }\n");
    const build_options options = build_options{"-DA=1"}.define("B", 2);
    const auto build = [&](std::string_view text) {
        program{q, load(folder.write("main.cl", text)), options};
    };
    CHECK_ERROR(build("#include \"good.h\"\n\n__kernel void k(__global int* y) { y[0] = undeclared_a; }"),
                build_error, "(sources.cpp:", "main.cl:3:", "undeclared_a");
    CHECK_ERROR(build("\n\n\n#include \"bad.h\"\n"), build_error, "bad.h:2:", "undeclared_b");
    CHECK_ERROR(build("\n#include \"absent.h\"\n"), build_error, "main.cl:2:", "absent.h");
    CHECK_ERROR(build("__kernel void k(__global int* y) {\n#if 1\n"), build_error, "main.cl:2:");
    CHECK_ERROR(build("/* no end"), build_error, "a comment in", "main.cl");
    CHECK_ERROR(build("#include \"main.cl\"\n"), limit_error, "does a file include itself?");
}

TEST_CASE("a cached build gives the same result and the same checks") {
    const queue first;
    const test::scratch_folder folder;
    const char* const text = R"(
        typedef struct { int a; float b; } pair;
        __attribute__((reqd_work_group_size(2, 1, 1)))
        __kernel void k(__global int* y, pair p) { y[get_global_id(0)] = p.a + get_local_size(0); })";
    struct pair {
        int a;
        float b;
    };
    for (int run = 0; run < 2; ++run) {
        const test::plain other{first};
        const queue q = queue::adopt(other.context, {.cache_dir = folder.path().string()});
        const any_kernel k{program{q, text}, "k"};
        buffer<int> y{q, 4};
        k(4, y, pair{40, 0});
        CHECK(y.read() == ints(4, 42));
        CHECK_ERROR(k(4, y.as<float>(), pair{}), signature_error, "'y'");
        CHECK_ERROR(k(4, y, int2{}), signature_error, "member 'b'");
        CHECK_ERROR(k(6, y, pair{}), bounds_error, "y has 4 elements");
    }
}

TEST_CASE("a source of 1 MB builds and runs") {
    std::string text = "__constant char table[] = {\n";
    for (int i = 0; i < 40'000; ++i) text += std::to_string(1'000'000 + i) + " % 101,\n";
    text += "};\n";
    for (int i = 0; text.size() < (1U << 20); ++i)
        text += replaced("#define OFFSET_@ @\n/* " + std::string(900, '-') +
                             " */\nint at_@(int i) { return table[i] + OFFSET_@; }\n",
                         "@", std::to_string(i));
    text += "__kernel void k(__global int* y) { y[0] = at_300(y[0] + 39999); }";
    const queue q;
    CHECK(result_of(q, program{q, text}) == ints{1'039'999 % 101 + 300});
}

}  // namespace
