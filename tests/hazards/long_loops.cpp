// Hazard 14 for each form of loop: one group alone outlasts the watchdog.
//
// By default a sample of the forms runs for a second each. With CLSAFE_TEST_SECONDS=10, all run for that
// long.
#include <cstdlib>

#include "strict/strict.hpp"
#include "support/loop_forms.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

const clsafe::range one_group = clsafe::range{8}.local(8);
const clsafe::local<unsigned> tile{8};

/// The `n` at which a plain launch of the form keeps this device busy for `seconds`.
int rounds_for(const test::loop_form& form, std::vector<unsigned>& in, double seconds) {
    const strict::scope measured{{.watchdog_ms = 1e6}};
    const test::plain plain{clsafe::queue{}, form.source()};
    std::vector<unsigned> out(8);
    int rounds = 1024;
    while (strict::count().longest_launch_ms < 100) {
        rounds *= 2;
        REQUIRE(plain.launch("k", one_group, {out, in, rounds, tile}) == CL_SUCCESS);
    }
    return static_cast<int>(std::min(rounds * seconds * 1000 / strict::count().longest_launch_ms, 2e9));
}

TEST_CASE("hazard 14: each form of loop outlasts the watchdog in one group") {
    const char* const asked = std::getenv("CLSAFE_TEST_SECONDS");
    std::vector<unsigned> in = test::iota<unsigned>(64, 1);
    for (std::size_t i = 0; i < std::size(test::loop_forms); i += asked != nullptr ? 1 : 14) {
        const test::loop_form& form = test::loop_forms[i];
        INFO(std::string{form.name});
        if (test::cannot_pause(clsafe::queue{}, form.source())) continue;
        const int rounds = rounds_for(form, in, asked != nullptr ? std::atof(asked) : 1);
        std::vector<unsigned> expected(8);
        double plain_ms = 0;
        {
            const strict::scope patient{{.watchdog_ms = 1e6}};
            const test::plain plain{clsafe::queue{}, form.source()};
            REQUIRE(plain.launch("k", one_group, {expected, in, rounds, tile}) == CL_SUCCESS);
            plain_ms = strict::count().longest_launch_ms;
        }
        // The watchdog would have ended that launch, even if a busy machine misled the estimate.
        const strict::scope limits{{.watchdog_ms = std::min(500.0, plain_ms * 0.9)}};
        const clsafe::queue q;
        const clsafe::any_kernel kernel{clsafe::program{q, form.source()}, "k"};
        clsafe::buffer<unsigned> out{q, 8};
        kernel(one_group, out, clsafe::buffer{q, in}, rounds, tile);
        CHECK(out.read() == expected);
        CHECK(kernel.report().slices > 1);
    }
}

}  // namespace
