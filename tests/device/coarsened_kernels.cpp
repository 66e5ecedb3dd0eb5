// Random kernels give the same bits when they are coarsened, in every tile and for every part of a range.
//
// The kernels mix variables that all copies share with ones that differ, under loops, branches and jumps.
// Each variant is launched with plain OpenCL, so that no tuner decides which of them run. CLSAFE_TEST_KERNELS
// and CLSAFE_TEST_SEED vary the run.
#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/emit/emit.hpp>
#include <cstdlib>
#include <random>

#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using namespace clsafe::detail;

constexpr int width = 45, height = 7, cells = 4, rounds = 3;

class kernel_drawer {
public:
    explicit kernel_drawer(unsigned seed) : random_{seed} {}

    std::string draw() {
        std::string body =
            pick({"", "if (x >= 41 + n) return;\n", "if (in[x] % 9 == 0) { out[0] = 1; return; }\n"});
        for (unsigned left = 3 + below(6); left > 0; --left) body += statement(0, false);
        // The copies leave these loops at different times.
        const std::string round = simple_statement(true);
        body +=
            pick({"", "for (int left = (x + y) % 5, by = n; left > 0; --left) { w += by; " + round + "}\n",
                  "{ uint i = x; while (i % 7 != 0 && in[i % 64] != 120) { ++i; " + round + "} }\n"});
        // A coarsened variant may keep `sums[me]` in a variable.
        const std::string total =
            pick({"sums[me] += v;", "sums[me] = sums[me] * 3 + w;", "v += sums[me]++;"});
        body += "for (uint left = (u + n) % 4; left > 0; --left) { " + total + simple_statement(true) + "}\n";
        body += "out[0] += u + v + w + s + t[0] + t[1] + pair.x; out[1] ^= as_uint(f);\n";
        if (below(3) == 0) body = "if (y < 2 * n && x != 5) {\n" + body + "} else out[2] = v;\n";
        return R"(uint mix_in(uint a, uint* into) { *into += a; return a * 3; }
            void put(__global uint* to, uint a) { *to += a; }
            __kernel void drawn(int n, __global const uint* in, __global uint* out, __global uint* sums) {
                int x = get_global_id(0), y = get_global_id(1);
                int me = (y - get_global_offset(1)) * get_global_size(0) + x - get_global_offset(0);
                out += me * 4;
                uint u = n, v = x, s = 7, w = y, taken = 1, t[2] = {1, 2};
                uint2 pair = 0;
                float f = 0.25f;
            )" +
               body + "out[3] += taken; }\n";
    }

private:
    unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }
    std::string pick(std::initializer_list<std::string> choices) {
        return choices.begin()[below(choices.size())];
    }

    /// `u` and `s` are the same in all copies until something else is assigned to them.
    std::string value(bool is_shared) {
        const auto operand = [&] {
            return is_shared ? pick({"u", "s", "n", "5u", "in[u % 64]"})
                             : pick({"v", "(w)", "u", "x", "y", "t[v & 1]", "in[v % 64]", "pair.x",
                                     "sizeof(v)", "(uint)get_global_id(0)"});
        };
        std::string text = "(uint)(" + operand();
        text += pick({" + ", " * 3u + ", " ^ "});
        return text + operand() + ")";
    }
    std::string any_value() { return value(below(2) == 0); }

    std::string simple_statement(bool in_loop) {
        const std::string shared = value(below(8) != 0);
        const std::string own = value(false);
        const std::string test = "if (" + any_value() + " % 3 == 0) ";
        if (below(5) == 0)
            return test + (in_loop ? pick({"break;", "continue;"}) : pick({"++v;", "++w;", "return;"}));
        return pick({"u += " + shared + ";", "s = " + shared + ", v += " + own + ";", "w ^= " + own + ";",
                     "v += in[s++ % 64] + " + own + ";", "t[" + shared + " & 1] += " + own + ";",
                     "f = f * 0.7f + (" + own + " & 255) * 0.3f;", "out[" + shared + " & 3] += " + own + ";",
                     "v += mix_in(" + shared + ", &taken);", "put(out + 2, " + shared + ");",
                     "pair.x += " + own + ";", "w += sums[me];", "*(sums + me) ^= " + own + ";",
                     "{ uint a = " + shared + ", v = a + w, *p = &taken; *p += v; }",
                     "v = v & 1 ? u++ : w;"});
    }

    std::string statement(int depth, bool in_loop) {
        if (depth == 3 || below(2) == 0) return simple_statement(in_loop) + "\n";
        const unsigned kind = below(6);
        const std::string limit = value(below(4) != 0) + " % 4";
        const std::string i = join({"i", depth});
        const std::string first = statement(depth + 1, in_loop || kind >= 3);
        const std::string second = statement(depth + 1, in_loop || kind >= 3);
        const std::string both = "{" + first + second + "}\n";
        if (kind == 0) return join({"if (", limit, ") ", both});
        if (kind == 1) return join({"if (", limit, " > 1) {", first, "} else ", second});
        if (kind == 2)
            return join(
                {"switch (", limit, ") { case 0: ", first, "case 1: ++u; break; default: ", second, "}\n"});
        if (kind == 3)
            return join({"\n#pragma unroll 2\nfor (uint ", i, " = 0; ", i, " < ", limit, "; ++", i,
                         ", v += ", i, ") ", both});
        if (kind == 4)
            return join(
                {"for (uint ", i, " = 0, j = x; ", i, " < n; ", i, "++, j += 2) { w += j; ", both, "}\n"});
        return join({"{ uint ", i, " = 0; do ", both, "while (++", i, " < ", limit, "); }\n"});
    }

    std::mt19937 random_;
};

int from_environment(const char* name, int otherwise) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::stoi(text) : otherwise;
}

/// The hidden words for the rows of `items` from `first_row` on.
std::vector<std::uint64_t> words_for(const emitted_variant& variant, const clsafe::range& items,
                                     std::size_t first_row, std::size_t rows) {
    std::vector<std::uint64_t> words;
    for (const hidden_word& word : variant.words) {
        const std::size_t d = word.index;
        const std::size_t count = d == 1 && word.meaning == word_meaning::item_count ? rows : items.size()[d];
        const std::size_t id =
            items.first()[d] + (d == 1 && word.meaning == word_meaning::first_id ? first_row : 0);
        const bool is_id =
            word.meaning == word_meaning::first_id || word.meaning == word_meaning::global_offset;
        words.push_back(is_id ? id : count);
    }
    return words;
}

TEST_CASE("coarsened random kernels give the bits of the original") {
    const clsafe::queue queue;
    if (test::skip(queue.device().limits().address_bits != 64, "the hidden words have 64 bits here")) return;
    const int count = from_environment("CLSAFE_TEST_KERNELS", 6);
    const int first_seed = from_environment("CLSAFE_TEST_SEED", 1);
    const coarsening tiles[] = {{4, 1, 1}, {1, 3, 1}, {2, 2, 8}, {3, 2, 1}};
    std::vector<std::uint32_t> inputs = test::iota<std::uint32_t>(64, 100);
    const char* const options = test::unoptimised_on_oclgrind(queue);
    // Most of the kernels that are kept have a fused loop.
    for (int seed = first_seed, done = 0; done < count; ++seed) {
        const std::string text = kernel_drawer{static_cast<unsigned>(seed)}.draw();
        INFO("seed ", seed, "\n", text);
        const parsed_source source{preprocessor::run({"drawn.cl", text}, {}), 8};
        const auto summary = summarise(source, "drawn");
        REQUIRE(summary);
        REQUIRE(seed < first_seed + 100 * count);
        variant_form form;
        form.dimensions = 2;
        form.special = {true, {{0, rounds}}, tiles[seed % 4]};
        form.special.aligns = seed % 8 == 0;
        form.special.unrolled = static_cast<unsigned>(seed % 3 * 2);
        const clsafe::range items =
            clsafe::range{width, height}.offset(form.special.aligns ? 16 : 3, form.special.aligns ? 0 : 1);
        const coarsening& tile = form.special.tile;
        const std::optional<fusion_plan> plan =
            fusion_planner::plan(*summary, tile.across > 1, tile.down > 1);
        if (!plan || (!plan->has_fused_loop && done % 4 != 3)) continue;
        ++done;

        std::vector<std::uint32_t> expected(std::size_t{width} * height * cells);
        std::vector<std::uint32_t> seen = expected;
        std::vector<std::uint32_t> expected_sums = test::iota<std::uint32_t>(std::size_t{width} * height);
        std::vector<std::uint32_t> sums = expected_sums;
        REQUIRE(test::plain{queue, text, options}.launch(
                    "drawn", items, {rounds, inputs, expected, expected_sums}) == CL_SUCCESS);
        const emitted_variant variant = emit_variant(*summary, form, {});
        const test::plain coarsened{queue, variant.text, options};
        for (const auto& [first_row, rows] : {std::pair{0U, 5U}, std::pair{5U, 2U}}) {
            const std::vector<std::uint64_t> words = words_for(variant, items, first_row, rows);
            test::plain::argument hidden{words[0]};
            hidden.bytes *= words.size();
            const clsafe::extent size = tile.items_for({width, rows, 1});
            const clsafe::range part = clsafe::range{(size[0] + 3) / 4 * 4, size[1]}.local(4, 1);
            REQUIRE(coarsened.launch(variant.entry.c_str(), part, {rounds, inputs, seen, sums, hidden}) ==
                    CL_SUCCESS);
        }
        CHECK(seen == expected);
        CHECK(sums == expected_sums);
    }
}

}  // namespace
