// Loops and jumps that the work-items of a group take in different ways. PoCL gets them wrong as written.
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
            int late(__global const int* ids, int n, int me) {
                if (n == 7) return 7;
                WAIT;
                if (own < 2) return ids[1];
                return ids[3];
            }
            __kernel void k(__global int* out, __global const int* ids, int n) {
                const int me = get_local_id(0);
                int total = 0;
                int i = 0;
            )"} +
               body + " out[me] = total; }";
    }
};

const clsafe::range one_group = clsafe::range{4}.local(4);

std::vector<uneven_case> uneven_loops() {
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
        {"WAIT; total = ({ again: ++i; ({ if (i <= own) goto again; i; }); });", {1, 2, 3, 4}},
        {"WAIT; int get_local_id = own; while (i++ < get_local_id) COUNT;", {0, 3, 6, 9}},
    };
}

/// A plain launch of most of these crashes on PoCL.
std::vector<uneven_case> late_jumps() {
    return {
        {"for (; i < n; ++i) { WAIT; if (i == n - 1 && own < 2) return; total += ids[1]; }", {0, 0, 3, 3}},
        {"for (; i < n; ++i) { WAIT; if (i == n - 1 && own < 2) break; out[me] = ++total; }", {2, 2, 3, 3}},
        {"if (n == 3) { WAIT; if (own < 2) return; } total = 1;", {0, 0, 1, 1}},
        {"if (n == 3) { i = own < 2; WAIT; } if (i) return; total = 1;", {0, 0, 1, 1}},
        {"if (n > 1) { if (n == 3) { WAIT; if (own < 2) goto end; } total = ids[2]; } end:", {0, 0, 2, 2}},
        {"for (; i < n; ++i) { if (n == 3) { WAIT; if (own < 2) continue; } out[me] = ++total; }",
         {0, 0, 3, 3}},
        {"switch (n) { case 3: WAIT; if (own == 0) return; total = 1; if (own == 1) break; case 7: ++total; "
         "}",
         {0, 1, 2, 2}},
        {"total = late(ids, n, me);", {1, 1, 3, 3}},
    };
}

void check_totals(const std::vector<uneven_case>& cases) {
    // A check would be one more branch, which can hide a defect.
    const clsafe::queue queue{{.bounds = clsafe::bounds::off}};
    const clsafe::buffer ids{queue, test::iota<int>(4)};
    for (const uneven_case& tried : cases) {
        INFO(std::string{tried.body});
        const bool aborts =
            test::runs_on_later_pocl(queue) && std::string_view{tried.body}.starts_with("switch");
        if (test::skip(aborts, "this PoCL aborts on a barrier in a switch, in a plain launch too")) continue;
        const clsafe::any_kernel kernel{clsafe::program{queue, tried.source()}, "k"};
        clsafe::buffer<int> out{queue, 4};
        kernel(one_group, out, ids, 3);
        CHECK(out.read() == tried.totals);
    }
}

TEST_CASE("each work-item runs its own rounds of a loop") { check_totals(uneven_loops()); }

TEST_CASE("each work-item takes its own jump after a conditional barrier") { check_totals(late_jumps()); }

TEST_CASE("PoCL gets such loops and jumps wrong in a plain launch") {
    const clsafe::queue queue;
    if (test::skip(!test::runs_on(queue, "Portable Computing Language"), "only PoCL has the defects")) return;
    std::vector<int> ids = test::iota<int>(4);
    for (const uneven_case& tried : {uneven_loops().front(), late_jumps().front()}) {
        INFO(std::string{tried.body});
        std::vector<int> out(4);
        REQUIRE(test::plain{queue, tried.source()}.launch("k", one_group, {out, ids, 3}) == CL_SUCCESS);
        CHECK(out != tried.totals);
    }
}

}  // namespace
