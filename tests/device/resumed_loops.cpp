// Each form of loop, paused after every round and resumed, gives the bits of one plain launch.
#include "support/loop_forms.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

TEST_CASE("every form of loop gives the same bits when it has fuel for one round at a time") {
    const test::scoped_variable one_round{"CLSAFE_TEST_FUEL", "1"};
    const clsafe::queue q;
    const clsafe::range items = clsafe::range{16}.local(8);
    const clsafe::local<unsigned> tile{8};
    constexpr int rounds = 24;
    std::vector<unsigned> in = test::iota<unsigned>(64, 1);
    const clsafe::buffer inputs{q, in};
    // llvmpipe takes five seconds to compile each.
    const std::size_t stride = test::runs_on(q, "llvmpipe") ? 4 : 1;
    for (std::size_t i = 0; i < std::size(test::loop_forms); i += stride) {
        const test::loop_form& form = test::loop_forms[i];
        INFO(std::string{form.name});
        std::vector<unsigned> expected(16);
        REQUIRE(test::plain{q, form.source()}.launch("k", items, {expected, in, rounds, tile}) == CL_SUCCESS);

        const clsafe::any_kernel kernel{clsafe::program{q, form.source()}, "k"};
        clsafe::buffer<unsigned> out{q, 16};
        kernel(items, out, inputs, rounds, tile);
        CHECK(out.read() == expected);
        if (!test::cannot_pause(q, form.source())) CHECK(kernel.report().slices > 2);
    }
}

TEST_CASE("pointers into the program's constants can be compared with new ones after a pause") {
    const test::scoped_variable one_round{"CLSAFE_TEST_FUEL", "1"};
    constexpr const char* source = R"(
        __constant int primes[] = {2, 3, 5, 7};
        #ifdef WITH_TABLE
        __constant int* __constant tails[] = {primes, primes + 1};
        #define TAIL(i) tails[i]
        #else
        #define TAIL(i) (primes + i)
        #endif
        __kernel void k(__global int* out, __constant int* given) {
            __constant int own[3] = {10, 20, 30};
            for (__constant int* at = primes + 4; at > primes;) out[0] += *--at;
            for (__constant int* at = own; at != own + 3; ++at) out[1] += *at + TAIL(*given)[2];
            for (__constant int* at = given; at != given + 2; ++at) out[2] += *at;
            for (__constant char* at = "abc"; *at != 0; ++at) out[3] += *at;
        })";
    const clsafe::queue q;
    // These two drivers cannot fill a table of pointers.
    const bool has_table = !test::runs_on(q, "oclgrind") && !test::runs_on(q, "llvmpipe");
    const clsafe::any_kernel kernel{clsafe::program{q, source, has_table ? "-DWITH_TABLE" : ""}, "k"};
    clsafe::buffer<int> out{q, 4};
    kernel(1, out, clsafe::buffer{q, std::vector{1, 100}});
    CHECK(out.read() == std::vector{17, 81, 101, 294});
    CHECK(kernel.report().slices > 2);
}

TEST_CASE("parameters that are declared as arrays are kept across a pause") {
    const test::scoped_variable one_round{"CLSAFE_TEST_FUEL", "1"};
    constexpr const char* source = R"(
        typedef int triple[3];
        int total(triple cells, __global const int more[], int count) {
            int sum = 0;
            while (count-- > 0) sum += *cells++ * more[count];
            return sum;
        }
        __kernel void k(__global int out[], __global const int* in) {
            triple cells = {1, 10, 100};
            for (int count = 1; count <= 3; ++count) *out++ = total(cells, in, count);
        })";
    const clsafe::queue q;
    const clsafe::any_kernel kernel{clsafe::program{q, source}, "k"};
    clsafe::buffer<int> out{q, 3};
    kernel(1, out, clsafe::buffer{q, std::vector{1, 2, 3}});
    CHECK(out.read() == std::vector{1, 12, 123});
    CHECK(kernel.report().slices > 2);
}

TEST_CASE("a checked pointer into an array that hides another is held to the inner one across a pause") {
    const test::scoped_variable one_round{"CLSAFE_TEST_FUEL", "1"};
    constexpr const char* source = R"(
        __kernel void k(__global int* out, __global const int* steer) {
            int cells[2] = {1, 2};
            {
                int cells[4] = {0};
                int* at = cells;
                for (int i = 0; i < steer[0]; ++i) at[steer[1]] += i;
                out[0] = cells[3];
            }
            out[1] = cells[steer[0] & 1];
        })";
    const clsafe::queue q;
    const clsafe::any_kernel kernel{clsafe::program{q, source}, "k"};
    clsafe::buffer<int> out{q, 2};
    kernel(1, out, clsafe::buffer{q, std::vector{5, 3}});
    CHECK(out.read() == std::vector{10, 2});
    CHECK(kernel.report().slices > 2);
    const auto stray = [&] {
        kernel(1, out, clsafe::buffer{q, std::vector{5, 4}});
        q.finish();
    };
    CHECK_ERROR(stray(), clsafe::bounds_error, "cells[4]", "4 elements");
}

}  // namespace
