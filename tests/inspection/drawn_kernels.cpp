// Inspects drawn kernels, half of which have a planted fault. `run` compares the verdicts with Oclgrind's.
//
// CLSAFE_TEST_SEED is the first seed, and CLSAFE_TEST_KERNELS how many follow.
#include <cstdio>
#include <cstdlib>

#include "draw.hpp"
#include "support.hpp"
#include "support/plain.hpp"

using namespace clsafe;

namespace {

unsigned number_from(const char* variable, unsigned otherwise) {
    const char* const text = std::getenv(variable);
    return text == nullptr ? otherwise : static_cast<unsigned>(std::strtoul(text, nullptr, 10));
}

unsigned first_seed() { return number_from("CLSAFE_TEST_SEED", 0); }
unsigned end_seed() { return first_seed() + number_from("CLSAFE_TEST_KERNELS", 6); }

range range_of(const faulty::kernel& drawn) {
    if (drawn.is_flat) return range{faulty::items}.local(faulty::group_items);
    return range{4, faulty::items / 4}.local(4, 4);
}

std::vector<int> inputs() {
    std::vector<int> values(faulty::items);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int>((i * 37 + 11) % 53);
    return values;
}

std::vector<int> launch(const queue& q, const faulty::kernel& drawn) {
    const any_kernel compiled{program{q, drawn.text}, "drawn"};
    buffer<int> out{q, faulty::items};
    buffer<int> scratch{q, faulty::scratch_words};
    buffer<int> totals{q, faulty::total_words};
    compiled(range_of(drawn), buffer{q, inputs()}, out, scratch, totals, faulty::items);
    CHECK(test::uninspected_of(compiled).empty());
    return out.read();
}

/// One line for `run`.
void print_verdict(unsigned seed, const char* verdict) {
    std::printf("verdict %u %s\n", seed, verdict);
    std::fflush(stdout);
}

}  // namespace

TEST_CASE("inspection finds the fault in a drawn kernel, and changes nothing in one that has none") {
    const queue inspecting{settings{.inspect = inspect::on}};
    const queue ordinary;
    const bool compares_results = number_from("CLSAFE_TEST_RESULTS", 1) != 0;
    for (unsigned seed = first_seed(); seed < end_seed(); ++seed) {
        const faulty::kernel drawn = faulty::draw_kernel(seed);
        INFO("seed ", seed, "\n", drawn.text);
        std::string found;
        try {
            const std::vector<int> result = launch(inspecting, drawn);
            if (!drawn.has_fault && compares_results) CHECK(result == launch(ordinary, drawn));
        } catch (const kernel_error& error) {
            found = error.what();
        }
        print_verdict(seed, found.empty() ? "clean" : "fault");
        INFO(found);
        CHECK(found.empty() != drawn.has_fault);
    }
}

TEST_CASE("drawn kernels run without clsafe, for Oclgrind to judge" * doctest::skip()) {
    const queue q;
    for (unsigned seed = first_seed(); seed < end_seed(); ++seed) {
        const faulty::kernel drawn = faulty::draw_kernel(seed);
        // An optimiser would take the uninitialised variables away.
        const test::plain plain{q, drawn.text, "-cl-opt-disable"};
        std::vector<int> in = inputs();
        std::vector<int> out(faulty::items);
        std::vector<int> scratch(faulty::scratch_words);
        std::vector<int> totals(faulty::total_words);
        std::fprintf(stderr, "seed %u\n", seed);
        CHECK(plain.launch("drawn", range_of(drawn), {in, out, scratch, totals, faulty::items}) ==
              CL_SUCCESS);
    }
}
