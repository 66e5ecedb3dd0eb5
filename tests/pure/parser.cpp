// The parser: the types, values and layouts that it finds, and how it meets input that is deep or long.
#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/emit/emit.hpp>

#include "support/test.hpp"
#include "support/variant_forms.hpp"

namespace {

using namespace clsafe::detail;

parsed_source parse(const std::string& text, std::string_view options = {}) {
    return {preprocessor::run({"test.cl", text}, {}), 8, options};
}

/// "uint 7" for a constant, and "float4" for any other expression of a built-in type.
std::string meaning_of(const std::string& expression, const std::string& before = "",
                       std::string_view options = {}) {
    const parsed_source source =
        parse(before +
                  "\nvoid test(int n, uchar byte, float4 v, __global int* p, image2d_t flat, "
                  "image3d_t solid) { " +
                  expression + "; }",
              options);
    if (source.text.failure) return source.text.failure->reason;
    const syntax_tree& tree = source.tree;
    const node& found = tree[tree.child(tree.children(tree.functions.back().body).back(), 0)];
    const builtin_type number = tree.types[found.type].number;
    if (!found.value) return number.name();
    if (!is_signed(number.element)) return join({number.name(), " ", *found.value});
    return join({number.name(), " ", static_cast<std::int64_t>(*found.value)});
}

TEST_CASE("operators follow C's precedence and conversions") {
    CHECK(meaning_of("1 + 2 * 3 << 1 | 1") == "int 15");
    CHECK(meaning_of("-7 / 2 + -7 % 2") == "int -4");
    CHECK(meaning_of("-1 < 1u") == "int 0");
    CHECK(meaning_of("0xffffffff + 1") == "uint 0");
    CHECK(meaning_of("4294967295 + 1") == "long 4294967296");
    CHECK(meaning_of("(char)200 + '\\377'") == "int -57");
    CHECK(meaning_of("byte + byte") == "int");
    CHECK(meaning_of("n ? 1u : 2L") == "long");
    CHECK(meaning_of("p - p") == "long");
    CHECK(meaning_of("v.xyz < 1.0f") == "int3");
    CHECK(meaning_of("(float4)(v.hi, 1, 2).odd") == "float2");
}

TEST_CASE("a name means its innermost declaration") {
    CHECK(meaning_of("(word) - 1", "typedef ushort word;") == "ushort 65535");
    CHECK(meaning_of("long word = 0; (word) - 1", "typedef ushort word;") == "long");
    CHECK(meaning_of("{ float n; } n") == "int");
    CHECK(meaning_of("const int size = 3; int t[size + 1]; sizeof t") == "ulong 16");
}

TEST_CASE("a statement and a parameter list are scopes") {
    const std::string outer = "enum { level = 1 }; struct pair { int a, b; };";
    CHECK(meaning_of("if (sizeof(enum { level = 2 })) {} level", outer) == "int 1");
    CHECK(meaning_of("while (!sizeof(enum { level = 2 })) {} level", outer) == "int 1");
    CHECK(meaning_of("for (n = sizeof(struct pair { int a; }); n < 0;) {} sizeof(struct pair)", outer) ==
          "ulong 8");
    const parsed_source source = parse(outer + "int f(enum { level = 2 } given) { return level; }");
    const syntax_tree& tree = source.tree;
    const node_id returned = tree.child(tree.child(tree.functions.back().body, 0), 0);
    CHECK(tree[returned].value == 2U);
}

TEST_CASE("a keyword that needs underscores is an ordinary name without them") {
    CHECK(meaning_of("long extension = 1, attribute = 2, auto_type = 3; extension + auto_type") == "long");
}

TEST_CASE("bool, signed char and narrowed constants choose their own overloads") {
    const auto choice = [](const std::string& first, const std::string& second, const std::string& argument) {
        const std::string overloads = "__attribute__((overloadable)) short f(" + first +
                                      " x) { return 0; }\n" + "__attribute__((overloadable)) long f(" +
                                      second + " x) { return 0; }\n";
        const std::string result =
            meaning_of("f(" + argument + ")", overloads, "-cl-single-precision-constant");
        return result == "short" ? first : result == "long" ? second : result;
    };
    CHECK(choice("int", "bool", "true") == "bool");
    CHECK(choice("char", "int", "(signed char)1") == "int");
    CHECK(choice("__global float*", "bool", "p") == "bool");
    CHECK(choice("__global void*", "bool", "p") == "__global void*");
    CHECK(choice("double", "float", "M_PI") == "float");
}

TEST_CASE("an enumerator that is too large for an int has the type of its enum") {
    CHECK(meaning_of("small", "enum { small = 1, large = 0x80000000 };") == "int 1");
    CHECK(meaning_of("next", "enum { large = 0x80000000, next };") == "uint 2147483649");
    CHECK(meaning_of("large", "enum { below = -1, large = 0x80000000 };") == "long 2147483648");
    CHECK(meaning_of("all", "enum { all = 0xffffffffffffffff };") == "ulong 18446744073709551615");
    CHECK(meaning_of("(enum e)n", "enum e { below = -1 };") == "int");
    CHECK(meaning_of("(enum e)n", "enum e { zero };") == "uint");
}

TEST_CASE("a call has the type of the overload that it means") {
    const std::string overloads =
        "__attribute__((overloadable)) char f(float x) { return 0; }\n"
        "__attribute__((overloadable)) short f(double x) { return 0; }\n"
        "__attribute__((overloadable)) long f(int x) { return 0; }\n"
        "__attribute__((overloadable)) float atomic_add(__global float* p, float x) { return x; }\n";
    CHECK(meaning_of("f(byte)", overloads) == "long");
    CHECK(meaning_of("f(1.0)", overloads) == "short");
    CHECK(meaning_of("f(1.0)", overloads, "-cl-single-precision-constant") == "char");
    CHECK(meaning_of("atomic_add(p, 1)", overloads) == "int");
    CHECK(meaning_of("atomic_add((__global float*)p, 1)", overloads) == "float");
    CHECK(meaning_of("abs(n)") == "uint");
    CHECK(meaning_of("vload3(0, p)") == "int3");
    CHECK(meaning_of("get_image_dim(flat)") == "int2");
    CHECK(meaning_of("get_image_dim(solid)") == "int4");
    CHECK(meaning_of("vec_step(v.xyz)") == "ulong 4");
    CHECK(meaning_of("__builtin_expect(n, 0)") == "long");
}

TEST_CASE("structs and unions are laid out as on the device") {
    const auto size_of_type = [](const std::string& type, const std::string& before = "") {
        return meaning_of("sizeof(T)", before + "\ntypedef " + type + " T;");
    };
    CHECK(size_of_type("struct { char c; float3 v; short s; }") == "ulong 48");
    CHECK(size_of_type("struct __attribute__((packed)) { char c; int n; }") == "ulong 5");
    CHECK(size_of_type("struct { char c; long n; }", "#pragma pack(2)") == "ulong 10");
    CHECK(size_of_type("struct { char c; _Alignas(16) _Alignas(4) int n; }") == "ulong 32");

    // The sizes of these are left to the device's compiler.
    CHECK(size_of_type("struct { char c; int n; }", "#pragma pack(push, outer, 1)") == "ulong");
    CHECK(size_of_type("struct { char c; int n; }", "#pragma options align=packed") == "ulong");
    CHECK(size_of_type("struct s", "struct __attribute__((packed)) s; struct s { char c; int n; };") ==
          "ulong");
    CHECK(size_of_type("struct { int n; enum e wide; }", "enum __attribute__((aligned(16))) e { a };") ==
          "ulong");
    CHECK(size_of_type("struct { char c __attribute__((aligned(32))); }") == "ulong 32");
    CHECK(size_of_type("struct { char c; union { short s[3]; int n; }; }") == "ulong 12");
    CHECK(size_of_type("struct { int n; long rest[]; }") == "ulong 8");
}

TEST_CASE("an array that is declared before its definition has the definition's length") {
    const parsed_source source = parse(
        "extern __constant int table[];\n"
        "__kernel void k(__global int* out, int n) { *out = table[n]; }\n"
        "__constant int table[] = {1, 2, 3};");
    const auto kernel = summarise(source, "k");
    REQUIRE(kernel->accesses.size() == 2);
    CHECK(kernel->accesses[1].bounds.at(0).length == 3);
}

TEST_CASE("text that is not OpenCL C fails with its place") {
    CHECK_MENTIONS(meaning_of("n = (1 + ;"), "test.cl:2", "';'");
    CHECK_MENTIONS(meaning_of("goto nowhere"), "goto without a label");
}

std::string repeated(std::string_view part, std::size_t times) {
    std::string out;
    for (std::size_t i = 0; i < times; ++i) out += part;
    return out;
}

/// Text that is `before`, `open` many times, `middle`, `close` as many times, and `after`.
struct shape {
    const char* open;
    const char* middle;
    const char* close = "";
    const char* before = "";
    const char* after = ";";

    std::string kernel(std::size_t times) const {
        return join({"int f(int x) { return x; }\n__kernel void k(__global int* p, int n) { ", before,
                     repeated(open, times), middle, repeated(close, times), after, " }"});
    }
};

/// Returns the size of the checked variant.
std::size_t rewrite(const parsed_source& source) {
    REQUIRE_FALSE(source.text.failure);
    const auto kernel = summarise(source, "k");
    return emit_variant(*kernel, test::forms_with_every_edit(*kernel).front(), {}).text.size();
}

TEST_CASE("deep nesting of every kind is past a limit, and modest nesting is rewritten") {
    const shape shapes[] = {
        {"!", "n"},
        {"- ", "n"},
        {"*&", "n"},
        {"++", "n"},
        {"(", "n", ")"},
        {"(int)", "n"},
        {"sizeof ", "n"},
        {"__extension__ ", "n"},
        {"n = ", "1"},
        {"n ? ", "1", " : 0"},
        {"n + (", "1", ")"},
        {"p[", "0", "]"},
        {"", "p", "[0]"},
        {"", "n", ".x"},
        {"", "n", "++"},
        {"f(", "0", ")"},
        {"(int2)(0, ", "1", ").x"},
        {"({ ", "1", "; })"},
        {"(int){", "1", "}"},
        {"_Generic(n, default: ", "1", ")"},
        {"__builtin_choose_expr(1, ", "1", ", 0)"},
        {"{", "", "}"},
        {"if (n) ", "n = 0"},
        {"while (n) ", "n = 0"},
        {"for (;;) ", "break"},
        {"for (", "n = 0;", ";) break;"},
        {"do ", "n = 0;", " while (n);"},
        {"switch (n) default: ", "n = 0"},
        {"{", "1", "}", "int x = "},
        {"*", "x", "", "int "},
        {"(", "x", ")", "int "},
        {"", "x", "[1]", "int "},
        {"int g(", "void", ")"},
        {"struct { ", "int x", "; } x"},
        {"__typeof__(", "n", ")", "", " x;"},
        {"sizeof(int[", "1", "])"},
        {"sizeof(enum { e = ", "1", "})"},
        {"sizeof(int __attribute__((aligned(", "4", "))))"},
        {"pipe const ", "int x"},
    };
    for (const shape& each : shapes) {
        INFO(each.kernel(2));
        const std::optional<source_failure> failure = parse(each.kernel(3000)).text.failure;
        CHECK((failure && failure->past_limit));
        CHECK(rewrite(parse(each.kernel(30))) > 0);
    }
}

TEST_CASE("types that nest through their names are past the same limit") {
    for (const char* step : {"typedef T# *T@;", "typedef T# T@[1];", "typedef struct { T# x; } T@;"}) {
        std::string text = "typedef int T0;";
        for (int i = 0; i < 300; ++i) {
            for (const char letter : std::string_view{step})
                text += letter == '#' ? join({i}) : letter == '@' ? join({i + 1}) : std::string(1, letter);
        }
        const std::optional<source_failure> failure = parse(text).text.failure;
        CHECK_MESSAGE((failure && failure->past_limit), std::string{step});
    }
}

TEST_CASE("a chain may be of any length, and its variant grows in proportion") {
    const shape shapes[] = {
        {"p[n] + ", "1", "", "n = "},
        {"p[n] && ", "1", "", "n = "},
        {"p[n]++, ", "1"},
        {"n == 1 ? p[n] : ", "0", "", "n = "},
        {"n == 1 ? p : ", "p", "", "n = *(", ");"},
        {"", "p", " + 1", "n = *(", ");"},
        {"if (p[n]) n = 1; else ", "n = 0"},
        {"default: ", "n = 0", "", "switch (n) "},
        {"p[n], ", "0", "", "int t[] = {", "};"},
        {"{ int t[2]; p = p + 1; t[n] = *p; } ", ""},
    };
    for (const shape& each : shapes) {
        INFO(each.kernel(2));
        CHECK(rewrite(parse(each.kernel(1000))) < 3 * rewrite(parse(each.kernel(500))));
    }
}

}  // namespace
