// Kernels in rare forms of OpenCL C, and kernels that PoCL miscompiles as they are written.
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

TEST_CASE("checked variants build for const members, null pointers and types in a function's head") {
    constexpr const char* text = R"(
        typedef struct { const int value; } frozen;
        struct pair { int first, second; } unreached(void) { struct pair made = {1, 2}; return made; }
        kernel void k(global int* out, global const int* in) {
            const int at = in[0];
            frozen copy = ((global const frozen*)in)[at];
            global int* list[2] = {out, out};
            list[at] = (void*)0;
            struct pair both = {copy.value, list[0] == out};
            out[0] = both.first + both.second;
        })";
    const clsafe::queue q;
    const clsafe::any_kernel kernel{clsafe::program{q, text}, "k"};
    clsafe::buffer<int> out{q, 1};
    kernel(1, out, clsafe::buffer{q, std::vector{1, 40}});
    CHECK(kernel.report().checked);
    CHECK(out.read()[0] == 41);
}

TEST_CASE("work-items that continue a loop after its last barrier keep their results") {
    constexpr const char* text = R"(
        kernel void k(global int* out, int n) {
            local int shared[8];
            int me = get_local_id(0), id = get_global_id(0), sum = 0;
            if (n > 5) {
                for (int round = 0; round < 3; ++round) {
                    if (id / 8 == round) continue;
                    shared[me] = id + round;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    sum += shared[(me + 6) % 8];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    if (me % 2 == 0) continue;
                    sum += round;
                }
            }
            out[id] = sum;
        })";
    std::vector<int> expected(16);
    for (int id = 0; id < 16; ++id) {
        for (int round = 0; round < 3; ++round) {
            if (id / 8 == round) continue;
            expected[static_cast<std::size_t>(id)] += id / 8 * 8 + (id + 6) % 8 + round + id % 2 * round;
        }
    }
    const clsafe::queue q;
    clsafe::buffer<int> out{q, 16};
    clsafe::any_kernel{clsafe::program{q, text}, "k"}(clsafe::range{16}.local(8), out, 48);
    CHECK(out.read() == expected);
}

TEST_CASE("branches after the barriers of a loop with constant rounds keep their results") {
    constexpr const char* text = R"(
        kernel void k(global int* out) {
            local int partial[8];
            int me = get_local_id(0), id = get_global_id(0);
            partial[me] = id;
            for (int width = 4; width > 0; width /= 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (me < width) partial[me] += partial[me + width];
                else if (me == 7) out[id] += width;
            }
            if (me == 0) out[id] = partial[0];
        })";
    const clsafe::queue q;
    clsafe::buffer<int> out{q, 16};
    clsafe::any_kernel{clsafe::program{q, text}, "k"}(clsafe::range{16}.local(8), out);
    CHECK(out.read() == std::vector{28, 0, 0, 0, 0, 0, 0, 7, 92, 0, 0, 0, 0, 0, 0, 7});
}

/// Runs `k(out, shift)` over 8 work-items on a view of 16 elements. All must fit with a shift of 8, and one
/// must stray with a shift of 9. Returns the last 8 elements.
std::vector<int> run_to_the_edge(const std::string& text) {
    const clsafe::queue q;
    const clsafe::any_kernel kernel{clsafe::program{q, text}, "k"};
    clsafe::buffer<int> whole{q, 32};
    kernel(8, whole.view(4, 16), 8);
    std::vector<int> results = whole.view(12, 8).read();
    const auto overrun = [&] {
        kernel(8, whole.view(4, 16), 9);
        q.finish();
    };
    CHECK_ERROR(overrun(), clsafe::bounds_error, "out[16]");
    CHECK(whole.read()[20] == 0);
    return results;
}

TEST_CASE("trigraphs mean what they mean to the driver") {
    const std::string text =
        "kernel void k(global int* out, int shift) {\n"
        "    int from = shift;  // Is the next line a comment too?\?/\n"
        "    from = 0;\n"
        "    out?\?(get_global_id(0) + from?\?) = 4 ?\?! 1;\n"
        "}";
    std::vector<int> plain(16);
    CHECK(test::plain{clsafe::queue{}, text}.launch("k", clsafe::range{8}, {plain, 8}) == CL_SUCCESS);
    CHECK(plain.back() == 5);
    CHECK(run_to_the_edge(text) == std::vector(8, 5));
}

TEST_CASE("each goto finds its own local label, also in a loop that pauses") {
    const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", "10"};
    constexpr const char* text = R"(
        #define FIND(limit) ({ __label__ found; int n = 0; for (;; ++n) if (n >= limit) goto found; found: n; })
        kernel void k(global int* out, int shift) {
            __label__ end;
            int first = FIND(3);
            int place = get_global_id(0) + FIND(shift);
            if (shift < 0) goto end;
            out[place] = first;
        end:;
        })";
    CHECK(run_to_the_edge(text) == std::vector(8, 3));
}

TEST_CASE("GNU C's older designators do not seal a kernel") {
    constexpr const char* text = R"(
        kernel void k(global int* out, int shift) {
            struct { int value, place; } entry = {place: get_global_id(0) + shift, value: 7};
            out[entry.place] = entry.value;
        })";
    CHECK(run_to_the_edge(text) == std::vector(8, 7));
}

}  // namespace
