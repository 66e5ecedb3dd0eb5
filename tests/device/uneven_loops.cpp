// Loops that only some work-items run, or that they leave at different times. PoCL gets them wrong as
// written.
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

/// One group of 4 runs `body`, in which `n` is 3, `own` is the local id as read from memory, `WAIT` is a
/// barrier and `COUNT` is a loop that adds `n` to `total`.
struct uneven_case {
    const char* body;
    std::vector<int> totals;

    std::string source() const {
        return std::string{R"(
            #define WAIT barrier(CLK_GLOBAL_MEM_FENCE)
            #define own ids[me]
            #define COUNT for (int k = 0; k < n; ++k) total += ids[k + (total & 1)] >= 0
            int count(__global const int* ids, int n, int total) { COUNT; return total; }
            __kernel void k(__global int* out, __global const int* ids, int n) {
                const int me = get_local_id(0);
                int total = 0;
                int i = 0;
            )"} +
               body + " out[me] = total; }";
    }
};

const clsafe::range one_group = clsafe::range{4}.local(4);

std::vector<uneven_case> uneven_cases() {
    return {
        {"WAIT; do { COUNT; } while (i++ < own);", {3, 6, 9, 12}},
        {"do { COUNT; } while (i++ < own);", {3, 6, 9, 12}},
        {"WAIT; for (; i < 100; ++i) { total = count(ids, n, total); if (total > 3 * own) break; }",
         {3, 6, 9, 12}},
        {"WAIT; again: COUNT; if (i++ < own) goto again;", {3, 6, 9, 12}},
        {"WAIT; if (n == 7 || own < 2) COUNT;", {3, 3, 0, 0}},
        {"WAIT; if (n == 7 || own < 2) total = count(ids, n, total);", {3, 3, 0, 0}},
        {"WAIT; if (n == 3) { if (own < 2) return; } COUNT;", {0, 0, 3, 3}},
        {"WAIT; switch (n) { case 3: if (own < 2) break; case 7: COUNT; }", {0, 0, 3, 3}},
        {"while (ids[i++] != own && i < 100) continue; WAIT; total = i;", {1, 2, 3, 4}},
    };
}

TEST_CASE("each work-item runs its own rounds of a loop") {
    // A check would be one more branch, which can hide the defect.
    const clsafe::queue queue{{.bounds = clsafe::bounds::off}};
    const clsafe::buffer ids{queue, test::iota<int>(4)};
    for (const uneven_case& tried : uneven_cases()) {
        INFO(std::string{tried.body});
        const clsafe::any_kernel kernel{clsafe::program{queue, tried.source()}, "k"};
        clsafe::buffer<int> out{queue, 4};
        kernel(one_group, out, ids, 3);
        CHECK(out.read() == tried.totals);
    }
}

TEST_CASE("PoCL gets such loops wrong in a plain launch") {
    const clsafe::queue queue;
    if (test::skip(!test::runs_on(queue, "Portable Computing Language"), "only PoCL has the defect")) return;
    std::vector<int> ids = test::iota<int>(4);
    int wrong = 0;
    for (const uneven_case& tried : uneven_cases()) {
        std::vector<int> out(4);
        REQUIRE(test::plain{queue, tried.source()}.launch("k", one_group, {out, ids, 3}) == CL_SUCCESS);
        wrong += out != tried.totals ? 1 : 0;
    }
    CHECK(wrong > 0);
}

}  // namespace
