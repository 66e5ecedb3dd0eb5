// __constant arguments on a device with small limits.
#include "strict/strict.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

const char* const tables_cl = R"(
    __constant int own[2] = {1000, 2000};
    int last(__constant int* t, int n) { return t[n - 1]; }
    __kernel void apart(int na, int nb, int nc, __constant int* a, __constant int* b, __constant int* c,
                        __global int* out) {
        out[0] = a[na - 1] + b[nb - 1] + c[nc - 1] + own[na & 1];
    }
    __kernel void together(int na, int nb, int nc, __constant int* a, __constant int* b, __constant int* c,
                           __global int* out) {
        out[0] = last(a, na) + last(b, nb) + c[nc - 1] + own[na & 1];
    }
    __kernel void tied(int na, int nb, int nc, __constant int* a, __constant int* b, __constant int* c,
                       __global int* out) {
        out[0] = last(a, na) + b[nb - 1] + c[nc - 1] + last(own, (na & 1) + 1);
    }
    __constant int* __constant list[2] = {own, own + 1};
    __kernel void listed(int na, int nb, int nc, __constant int* a, __constant int* b, __constant int* c,
                         __global int* out) {
        out[0] = last(a, na) + b[nb - 1] + c[nc - 1] + last(list[na & 1], 1);
    })";

/// Launches with tables of these even lengths, which plain OpenCL refuses. Returns the names that moved.
std::string moved(const char* name, int na, int nb, int nc) {
    const clsafe::queue q;
    std::vector<int> a = test::iota(static_cast<std::size_t>(na), 1),
                     b = test::iota(static_cast<std::size_t>(nb), 1),
                     c = test::iota(static_cast<std::size_t>(nc), 1), result{0};
    CHECK(test::plain{q, tables_cl}.launch(name, clsafe::range{1}, {na, nb, nc, a, b, c, result}) !=
          CL_SUCCESS);
    const clsafe::any_kernel k{clsafe::program{q, tables_cl}, name};
    const clsafe::buffer on_a{q, a}, on_b{q, b}, on_c{q, c};
    for (const clsafe::bounds mode : {clsafe::bounds::always, clsafe::bounds::off}) {
        clsafe::buffer<int> out{q, 1};
        k.with({.bounds = mode})(1, na, nb, nc, on_a, on_b, on_c, out);
        CHECK(out.read()[0] == na + nb + nc + 1000);
    }
    std::string names;
    for (const clsafe::argument_report& argument : k.report().arguments)
        if (argument.moved_to_global) names += argument.name;
    return names;
}

TEST_CASE("__constant arguments whose sum is too large move, largest first") {
    REQUIRE(strict::active());
    const strict::scope limits{{.constant_memory = 65536}};
    CHECK(moved("apart", 6000, 8000, 4000) == "b");
    CHECK(moved("apart", 12000, 8000, 14000) == "ac");
    CHECK(moved("together", 20000, 2, 2) == "ab");
    CHECK(moved("tied", 12000, 8000, 2) == "a");
}

TEST_CASE("__constant arguments that are too many move, largest first") {
    REQUIRE(strict::active());
    const strict::scope limits{{.constant_arguments = 2}};
    // The program's own array counts as one.
    CHECK(moved("apart", 2, 4000, 1000) == "bc");
}

TEST_CASE("__constant arguments that cannot move are named with their sizes") {
    REQUIRE(strict::active());
    const strict::scope limits{{.constant_memory = 65536}};
    CHECK_ERROR(moved("listed", 20000, 2, 4), clsafe::limit_error, "kernel 'listed'", "65536 bytes",
                "a: 80000 bytes", "b: 8 bytes", "c: 16 bytes", "__global const");
}

}  // namespace
