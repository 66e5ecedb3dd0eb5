// The run-time preprocessor, its conditions and limits, and build options.
#include <clsafe/detail/lex/build_log.hpp>
#include <clsafe/detail/lex/options.hpp>

#include "support/test.hpp"

namespace {

using namespace clsafe::detail;
using file_map = std::map<std::string, std::string, std::less<>>;

preprocessed run(std::string_view text, const file_map& files = {}, source_environment environment = {}) {
    environment.find_include = [&](std::string_view name, const std::string&) -> std::optional<named_text> {
        const auto found = files.find(name);
        return found == files.end() ? std::nullopt : std::optional<named_text>{{found->first, found->second}};
    };
    return preprocessor::run({"main.cl", std::string{text}}, environment);
}

std::string expanded(std::string_view text, const file_map& files = {}) {
    const preprocessed out = run(text, files);
    return out.failure ? "failed: " + out.failure->reason : spell(out.tokens);
}

std::string repeated(std::string_view part, std::size_t times) {
    std::string out;
    while (times-- != 0) out += part;
    return out;
}

TEST_CASE("macros expand by the rules of C") {
    const std::pair<const char*, const char*> cases[] = {
        {"#define A B + A\n#define B A\nA B", "A + A B + A"},
        {"#define F(x) x G\n#define G(x) F(x)\nF(1)(2) F", "1 2 G F"},
        {"#define F(x) [x]\n#define P (\nF P 1) F\n(2)", "F ( 1 ) [ 2 ]"},
        {"#define F (x) x\nF(1)", "( x ) x ( 1 )"},
        {"#define F(a, b) b a\nF((1, 2), F(3,)) F(,)", "3 ( 1 , 2 )"},
        {"#define N 4\n#define C(a, b) a##b\n#define X(a, b) C(a, b)\nC(float, N) X(float, N)",
         "floatN float4"},
        {"#define C(a, b, c) a##b##c\nC(,,) C(1,,3) C(,<,<) C(a b,,c d)", "13 << a bc d"},
        {"#define S(x) #x\nS( a  +\n\"b\\n\" ) S()", R"("a + \"b\\n\"" "")"},
        {"#define V(f, ...) g(f, ## __VA_ARGS__) #__VA_ARGS__\nV(1) V(1, 2, 3)",
         R"(g ( 1 ) "" g ( 1 , 2 , 3 ) "2, 3")"},
        {"#define V(rest...) {rest}\nV(1, 2)", "{ 1 , 2 }"},
        {"#define V(a, ...) a __VA_OPT__(+ (__VA_ARGS__))\nV(1) V(2, 3)", "1 2 + ( 3 )"},
        {"#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA", "A 1"},
        {"#def\\\nine LO\\\r\nNG 1 \\\n 2\nLONG __LINE__", "1 2 5"},
        {"#line 40 \"other.cl\"\n__LINE__ __COUNTER__ __COUNTER__", "40 0 1"},
        {"#define N 4\n#pragma unroll N\nfor", "#pragma unroll 4 for"},
        {"#define F(x) x\nF(1\n#if 0\n2\n#endif\n)", "1"},
    };
    for (const auto& [text, expected] : cases) CHECK(expanded(text) == std::string{expected});
}

TEST_CASE("a mistake in the source is data, and the text still goes to the driver") {
    for (const char* text :
         {"#if 1", "#endif", "#define", "#ifdef", "#if defined\n#endif", "#define F(a) a\nF(1, 2)",
          "#define F(a) a\nF(1", "#define C(a, b) a##b\nC(+, x)", "#include \"absent.h\""}) {
        const preprocessed out = run(join({text, "\nlast"}));
        INFO(std::string{text});
        REQUIRE(out.failure);
        CHECK_FALSE(out.failure->refuses());
        CHECK_MENTIONS(out.flat, text, "last");
    }
}

std::optional<bool> value_of(std::string_view text) { return condition::evaluate(run(text).tokens); }

TEST_CASE("conditions are computed as C does, or left to the compiler") {
    for (const char* text :
         {"1 + 2 * 3 == 7", "10 - 4 - 3 == 3", "-7 / 2 == -3 && -7 % 2 == -1", "0x1F == 037 && 31ul == 31",
          "1 << 4 >> 2 == 4", "(6 & 3 | 8 ^ 1) == 11", "!0 && ~0 == -1", "0 ? 0 : 1 ? 2 : 0",
          "2 >= 2 && 2 <= 2", "-1 < 0", "1 != 2 || 0"})
        CHECK_MESSAGE(value_of(text) == true, std::string{text});
    for (const char* text : {"0", "2 > 2", "2 < 2", "1 && 0", "3 > 2 > 1"})
        CHECK_MESSAGE(value_of(text) == false, std::string{text});
    for (const char* text : {"", "1 +", "(1", "1 2", "1.5", "08", "'a'", "1 / 0", "-1 < 0u", "0u - 1",
                             "1 << 63", "0xFFFFFFFFFFFFFFFF", "4294967296 * 4294967296", "1 ? 2"})
        CHECK_MESSAGE(!value_of(text).has_value(), std::string{text});
}

TEST_CASE("a condition on the compiler's own macros is a guess until it is answered") {
    const char* const text =
        "#define N 2\n#if N == 1\none\n#elif defined N && VERSION >= 120\nnew\n#else\nold\n#endif\n"
        "#if 0\n#if NEVER\n#endif\n#endif";
    const preprocessed guessed = run(text);
    CHECK(spell(guessed.tokens) == "old");
    CHECK(guessed.guesses == answers{{"1 && VERSION >= 120", false}});
    CHECK_MENTIONS(guess_checks(guessed.guesses), "#if (1 && VERSION >= 120)\n__kernel");

    source_environment environment;
    environment.likely_macros = "OTHER VERSION=300";
    CHECK(run(text, {}, environment).guesses == answers{{"1 && VERSION >= 120", true}});
    environment.likely_macros = "";
    environment.known = {{"1 && VERSION >= 120", true}};
    const preprocessed answered = run(text, {}, environment);
    CHECK(spell(answered.tokens) == "new");
    CHECK(answered.guesses.empty());
}

TEST_CASE("includes are put in place, and tokens keep their file and line") {
    const file_map files{{"a.h", "#pragma once\n\na\n#include <b c.h>"},
                         {"b c.h", "#ifndef B\n#define B\nb\n#include \"a.h\"\n#endif"}};
    const preprocessed out =
        run("#include \"a.h\" // one\n#include \"a.h\"\n#include \"b c.h\"\nlast", files);
    const preprocessed again = run(out.flat);
    for (const preprocessed* pass : {&out, &again}) {
        std::string places;
        for (const token& t : pass->tokens)
            list_item(places, join({t.text, "@", pass->files[t.file], ":", t.line}));
        CHECK(places == "a@a.h:3, b@b c.h:3, last@main.cl:4");
    }
}

TEST_CASE("the log of a compiler that ignores #line is given the user's places") {
    const preprocessed out = run("#ifdef GUESS\n#endif\n#include \"a.h\"\n\nsecond", {{"a.h", "\nfirst"}});
    const std::string built = guess_checks(out.guesses) + out.flat;
    const auto line_of = [&](const char* word) {
        const std::string before = built.substr(0, built.find(word));
        return 1 + std::count(before.begin(), before.end(), '\n');
    };
    CHECK(with_users_places(join({"<kernel>:", line_of("first"), ":1: error\ninput.cl:", line_of("second"),
                                  ":2: note\nown.h:9:1: note"}),
                            out) == "a.h:2:1: error\nmain.cl:5:2: note\nown.h:9:1: note");
}

TEST_CASE("options are split with their quotes, and defines and folders are taken out") {
    const parsed_options o =
        parse_options(R"( -D A -DB=1=2 -D"C=x y" -DS=\"s\" -DE= -UA -I "my dir" -IC:\inc -cl-mad-enable -D)");
    CHECK(o.include_folders == std::vector<std::string>{"my dir", "C:\\inc"});
    CHECK(o.rest == "-cl-mad-enable -D ");
    CHECK(expanded(o.defines + "A B C S [E]") == "A 1 = 2 x y \"s\" [ ]");
    // A value is text. It reaches neither the next define nor the source.
    CHECK(expanded(parse_options("-DA=\\ -DB=1 \"-DC=2\n#error\" -DD=/*").defines + "kept") == "kept");
    CHECK(expanded(clsafe::build_options{}.define_code("A", "1 \\").define("B", "\n*/").defines() + "B") ==
          R"("\012*/")");
}

/// The reason why the text is refused.
std::string refusal(std::string_view text, const file_map& files = {}, std::size_t token_limit = 20'000) {
    source_environment environment;
    environment.token_limit = token_limit;
    const std::optional<source_failure> failure = run(text, files, environment).failure;
    return failure && failure->past_limit ? failure->reason : "";
}

TEST_CASE("input past a limit is refused") {
    CHECK_MENTIONS(refusal(std::string(max_source_bytes + 1, ' ')), "larger than 33554432 bytes");
    CHECK_MENTIONS(refusal("#include \"a\"", {{"a", "#include \"b\""}, {"b", "#include \"a\""}}),
                   "does a file include itself?");

    file_map chain{{"0", ""}}, doubling = chain;
    for (std::size_t i = 1; i <= max_include_depth; ++i) {
        chain[join({i})] = join({"#include \"", i - 1, "\"\n"});
        doubling[join({i})] = repeated(chain[join({i})], 2);
    }
    CHECK(refusal("#include \"63\"", chain) == "");
    CHECK_MENTIONS(refusal("#include \"64\"", chain), "more than 64 nested");
    CHECK_MENTIONS(refusal("#include \"40\"", doubling, max_tokens), "16384 includes");

    const auto nested = [](std::string_view open, std::size_t depth) {
        return repeated(open, depth) + "1" + repeated(")", depth);
    };
    CHECK(refusal("#if " + nested("(", 250) + "\n#endif") == "");
    CHECK_MENTIONS(refusal("#if " + nested("(", 300)), "nests more than 256");
    CHECK_MENTIONS(refusal("#if " + repeated("1 ? 1 : ", 300)), "nests more than 256");
    CHECK_MENTIONS(refusal("#define F(x) x\n" + nested("F(", 300), {}, max_tokens), "nests more than 256");
}

TEST_CASE("a macro that explodes is refused, whether it grows in tokens, in steps or in bytes") {
    std::string doubling = "#define M0 SEED\n";
    for (int i = 1; i <= 60; ++i) doubling += join({"#define M", i, " M", i - 1, " M", i - 1, "\n"});
    CHECK(refusal(doubling + "M8") == "");
    CHECK_MENTIONS(refusal(doubling + "M60"), "expands to more than 20000 tokens");
    CHECK_MENTIONS(refusal(doubling + "#define SEED\nM60"), "expands to more");
    CHECK_MENTIONS(refusal(doubling + "#define SEED " + std::string(10'000, 'x') + "\nM8"),
                   "expands to more");
    const std::string calls = repeated("F(", 60) + "x" + repeated(")", 60);
    for (const char* body : {"x x", "C(x, x)", "S(x x)"})
        CHECK_MENTIONS(
            refusal(join({"#define C(a, b) a##b\n#define S(a) #a\n#define F(x) ", body, "\n", calls})),
            "expands to more");
}

}  // namespace
