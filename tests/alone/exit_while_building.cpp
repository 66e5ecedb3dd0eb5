// A program of its own, which ends while the driver's compiler is at work in the background. If the exit did
// not wait for that, the compiler would crash, and the test fail by its exit status.
#include <clsafe/detail/driver/background.hpp>
#include <random>

#include "support/test.hpp"

TEST_CASE("a program may drop its kernel and end during a build in the background") {
    const clsafe::queue q{clsafe::settings{.cache_dir = ""}};
    if (test::skip(test::runs_on(q, "oclgrind"), "a simulator is too slow")) return;
    // No driver has this source in its cache.
    const clsafe::program program{q, R"(
        __kernel void stir(int rounds, __global uint* out) {
            uint value = get_global_id(0);
            for (int k = 0; k < rounds; ++k) value = (value ^ value >> 15) * SALT;
            out[get_global_id(0)] = value;
        })",
                                  clsafe::build_options{}.define("SALT", std::random_device{}() | 1U)};
    const clsafe::any_kernel stir{program, "stir"};
    clsafe::buffer<unsigned> out{q, 8192};
    for (int launch = 0; launch < 100'000 && clsafe::detail::background::is_idle(); ++launch)
        stir(8192, 4000, out);
    CHECK(!clsafe::detail::background::is_idle());
}
