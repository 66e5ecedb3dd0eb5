// Seeded kernels that mix ways of passing pointers, ways of access and control flow. Each has one access
// that an argument can push aside. None may raise a false alarm. On Oclgrind, which sees every bad access of
// the plain kernel, each verdict is compared with its own. CLSAFE_TEST_KERNELS and CLSAFE_TEST_SEED vary the
// run.
#include <cstdlib>
#include <iostream>
#include <random>
#include <set>
#include <sstream>

#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using clsafe::detail::join;

constexpr int items = 8, length = 64, cells = length / items;

struct generated {
    std::string text;
    std::string argument;  ///< The one with the planted access.
    bool write = false;
    bool subscript = false;  ///< It is reached without pointer arithmetic.
    bool traceable = true;
};

class generator {
public:
    explicit generator(unsigned seed) : random_{seed} {}
    int below(int n) { return static_cast<int>(random_() % static_cast<unsigned>(n)); }

    generated kernel(const std::string& name) {
        made_ = {};
        name_ = name;
        std::string body;
        const int count = 2 + below(5), planted = below(count);
        for (int n = 0; n < count; ++n) body += controlled(statement(n == planted), 0);
        made_.text +=
            join({"__kernel void ", name,
                  "(int victim, int push, __global const int* a, __global const int* b, __constant int* c,\n"
                  "    __local int* t, __global int* out) {\n"
                  "const int me = get_global_id(0), aside = me == victim ? push : 0;\n"
                  "uint sum = me;\nint v = 0;\n"
                  "for (int j = 0; j < 8; ++j) t[me * 8 + j] = me + j;\nbarrier(CLK_LOCAL_MEM_FENCE);\n",
                  body, "out[me * 8] += sum;\n}\n"});
        return made_;
    }

private:
    std::string fresh(const char* stem) { return join({stem, name_, "_", ++names_}); }

    /// A work-item writes only its own cells, and reads only its own of `t`.
    std::string statement(bool planted) {
        const int target = below(6);
        const std::string argument =
            std::array{"a", "b", "c", "t", "t", "out"}.at(static_cast<std::size_t>(target));
        const bool write = target >= 4;
        type_ = target < 2    ? "__global const int"
                : target == 2 ? "__constant int"
                : target < 5  ? "__local int"
                              : "__global int";
        subscript_ = traceable_ = true;
        std::string setup, pointer = argument;
        for (int hops = below(3); hops > 0; --hops) pointer = handed_on(pointer, setup, target);
        std::string index = target < 3 ? join({"(me * ", 1 + below(9), " + v + (int)(sum % 5)) % 61"})
                                       : join({"me * 8 + (v + ", below(5), ") % 5"});
        if (planted) index = join({index, " + aside"});
        index =
            join({std::array{"(int)", "(int)", "(long)", "(size_t)"}.at(static_cast<std::size_t>(below(4))),
                  "(", index, ")"});
        const std::string code =
            write ? store(pointer, index) : "sum = sum * 3 + " + load(pointer, index) + ";";
        if (planted) made_ = {made_.text, argument, write, subscript_, traceable_};
        return join({"{ ", setup, code, " }\n"});
    }

    /// Another expression for the same address.
    std::string handed_on(const std::string& pointer, std::string& setup, int target) {
        std::string name = fresh("p");
        const int way = below(10), by = 1 + below(5);
        subscript_ &= way < 4;
        traceable_ &= way != 9;
        switch (way) {
            case 0:
                return setup += join({type_, "* ", name, " = ", pointer, "; "}), name;
            case 1:
                setup += join({type_, "* ", name, " = push < 9999 ? ", pointer, " : ",
                               target < 2 ? (target == 0 ? "b" : "a") : "0", "; "});
                return name;
            case 2:
                made_.text += join({type_, "* ", name, "(", type_, "* p) { return p; }\n"});
                return setup += join({type_, "* ", name, "_result = ", name, "(", pointer, "); "}),
                       name + "_result";
            case 3:
                made_.text +=
                    join({"typedef struct { int size; ", type_, "* ", name, "_data; } ", name, "_span;\n"});
                return setup += join({name, "_span ", name, " = {0, ", pointer, "}; "}),
                       join({name, ".", name, "_data"});
            case 4:
                return join({"(&(", pointer, " + ", by, ")[-", by, "])"});
            case 5:
                setup += join({type_, "* ", name, " = ", pointer, " + ", by, "; for (int j = 0; j < ", by,
                               "; ++j) --", name, "; "});
                return name;
            case 6:
                return join({"((", type_, "*)((size_t)(", pointer, " + 1) - 4))"});
            case 7:
                return setup += join({type_, "* ", name, "[2] = {0, ", pointer, " + 2}; "}),
                       join({"(", name, "[1] - 2)"});
            case 9:
                return join({"((", type_, "*)max((size_t)", pointer, ", (size_t)1))"});
            default:
                made_.text += join({"void ", name, "_back(", type_, "** p) { --*p; }\n"});
                return setup +=
                       join({type_, "* ", name, " = ", pointer, " + 1; ", name, "_back(&", name, "); "}),
                       name;
        }
    }

    std::string load(const std::string& pointer, const std::string& index) {
        const std::string name = fresh("get");
        const int way = below(7);
        subscript_ &= way < 5;
        if (way < 3) return join({pointer, "[", index, "]"});
        if (way == 3) made_.text += join({"int ", name, "(", type_, "* p, long i) { return p[i]; }\n"});
        if (way == 4) made_.text += join({"#define ", name, "(p, i) (p)[i]\n"});
        if (way < 5) return join({name, "(", pointer, ", ", index, ")"});
        if (way == 5) return join({"*(", pointer, " + ", index, ")"});
        return join({"as_int(dot(convert_float4(vload4(0, ", pointer, " + ", index, ") & 255), (float4)1))"});
    }

    std::string store(const std::string& pointer, const std::string& index) {
        const int way = below(6);
        subscript_ &= way < 4;
        if (way < 3) return join({pointer, "[", index, "] ", way == 0 ? "^=" : "=", " sum;"});
        if (way == 3) return join({"atomic_xor(&", pointer, "[", index, "], sum);"});
        if (way == 4) return join({"*(", pointer, " + ", index, ") = sum;"});
        return join({"vstore4((int4)sum, 0, ", pointer, " + ", index, ");"});
    }

    /// The statement still runs at least once in every work-item.
    std::string controlled(const std::string& code, int depth) {
        const std::string i = fresh("i");
        switch (depth == 2 ? 0 : below(10)) {
            case 1:
                return controlled(
                    join({"for (int ", i, " = 0; ", i, " < 3; ++", i, ") { v = ", i, "; ", code, "}\n"}),
                    depth + 1);
            case 2:
                return controlled(join({"for (int ", i, " = b[me] % 3; ", i, " >= 0; --", i, ") ", code}),
                                  depth + 1);
            case 3:
                return controlled(
                    join({"{ int ", i, " = me; do ", code, "while (a[", i, "++] % 3 != 0); }\n"}), depth + 1);
            case 4:
                return controlled(join({"if (push > 9999) return; else ", code}), depth + 1);
            case 5:
                return controlled(join({"switch (me & 1) { case 0: ++sum; default: ", code, "}\n"}),
                                  depth + 1);
            case 6:
                if (depth == 0) return join({code, "barrier(CLK_LOCAL_MEM_FENCE);\n"});
                return code;
            case 7:
                if (depth != 0) return code;
                return join({"for (int ", i, " = c[2]; ", i, " > 0; ", i, " /= 2) { ", code,
                             "barrier(CLK_LOCAL_MEM_FENCE); }\n"});
            default:
                return code;
        }
    }

    std::mt19937 random_;
    generated made_;
    std::string name_, type_;
    int names_ = 0;
    bool subscript_ = true, traceable_ = true;
};

/// For each bad access that Oclgrind printed: the first element outside.
std::set<std::int64_t> bad_indices(const std::string& log) {
    std::set<std::int64_t> indices;
    const std::string_view marker = "memory address 0x";
    for (std::size_t at = log.find(marker); at != log.npos; at = log.find(marker, at + 1)) {
        // The low 48 bits are the offset in a buffer.
        const std::uint64_t address = std::strtoull(&log[at + marker.size()], nullptr, 16);
        const std::int64_t index = (static_cast<std::int64_t>(address << 16) >> 16) / 4;
        indices.insert(index < 0 ? index : std::max<std::int64_t>(index, length));
    }
    return indices;
}

struct captured_errors {
    std::ostringstream text;
    std::streambuf* usual = std::cerr.rdbuf(text.rdbuf());
    ~captured_errors() { std::cerr.rdbuf(usual); }
};

int from_environment(const char* name, int otherwise) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::atoi(text) : otherwise;
}

TEST_CASE("generated kernels raise no false alarm, and their planted faults are found") {
    const clsafe::queue q{clsafe::settings{.bounds = clsafe::bounds::always}};
    const bool oracle = test::runs_on(q, "oclgrind");
    const int count = from_environment("CLSAFE_TEST_KERNELS", oracle ? 200 : 8), per_source = oracle ? 20 : 8;
    generator draw{static_cast<unsigned>(from_environment("CLSAFE_TEST_SEED", 1))};
    std::vector<int> a = test::iota<int>(length), b = test::iota(length, 100), c = test::iota<int>(length);
    const clsafe::buffer on_a{q, a}, on_b{q, b}, on_c{q, c};
    const clsafe::range range = clsafe::range{items}.local(items);
    const clsafe::local<int> tile{items * cells};
    std::array<int, 2> planted{}, found{};  // through pointer arithmetic, and by subscript
    int clean = 0;
    for (int first = 0; first < count; first += per_source) {
        std::vector<generated> kernels;
        std::string source;
        for (int n = 0; n < per_source; ++n) source += kernels.emplace_back(draw.kernel(join({"k", n}))).text;
        const clsafe::program program{q, source};
        const test::plain plain{q, source, oracle ? "-cl-opt-disable" : ""};
        for (std::size_t n = 0; n < kernels.size(); ++n) {
            const generated& g = kernels[n];
            const std::string name = join({"k", n});
            const clsafe::any_kernel k{program, name};
            // Without the oracle, only what is sure to be caught may run.
            const int far = (draw.below(2) == 0 ? 1 : -1) * (length + draw.below(500));
            for (const int push : {0, far, draw.below(2 * length) - length}) {
                if (!oracle && push != 0 && (push != far || !g.traceable || !g.subscript)) continue;
                const int victim = draw.below(items);
                INFO("victim ", victim, ", push ", push, "\n", g.text);
                std::vector<int> expected(length);
                std::set<std::int64_t> bad;
                if (oracle || push == 0) {
                    const captured_errors errors;
                    REQUIRE(plain.launch(name.c_str(), range, {victim, push, a, b, c, tile, expected}) ==
                            CL_SUCCESS);
                    bad = bad_indices(errors.text.str());
                }
                clsafe::buffer<int> out{q, length};
                std::optional<clsafe::bounds_error> error;
                try {
                    const captured_errors errors;
                    k(range, victim, push, on_a, on_b, on_c, tile, out);
                } catch (const clsafe::bounds_error& thrown) {
                    error = thrown;
                }
                if (bad.empty() && push != far) {
                    ++clean;
                    CHECK_MESSAGE(!error, std::string{error ? error->what() : ""});
                    CHECK(k.report().checked);
                    if (push == 0) CHECK(out.read() == expected);
                    continue;
                }
                ++planted.at(g.subscript), found.at(g.subscript) += error ? 1 : 0;
                if (g.subscript) CHECK(error);
                // The others show in the report as partly checked.
                for (const clsafe::argument_report& argument : k.report().arguments)
                    if (!error && argument.name == g.argument)
                        CHECK(argument.bounds == clsafe::bounds_check::partial);
                if (!error) continue;
                INFO(std::string{error->what()});
                CHECK((!oracle || bad.contains(error->index)));
                CHECK(error->argument == g.argument);
                CHECK(error->write == g.write);
                CHECK(error->work_item[0] == victim);
            }
        }
    }
    std::printf(
        "%d kernels, %d clean launches; found %d of %d subscript and %d of %d pointer-arithmetic faults\n",
        count, clean, found[1], planted[1], found[0], planted[0]);
}

}  // namespace
