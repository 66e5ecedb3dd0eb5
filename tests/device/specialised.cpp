// Every candidate that the tuner tries gives the bits of the kernel as written, and a launch that breaks what
// a specialised variant assumes falls back. `specialise::eagerly` makes each launch a trial, so a loop meets
// all the candidates of the device.
#include <algorithm>
#include <clsafe/detail/driver/background.hpp>
#include <set>

#include "support/plain.hpp"
#include "support/scratch.hpp"
#include "support/test.hpp"

namespace {

using namespace clsafe;

queue eager_queue() { return queue{settings{.specialise = specialise::eagerly}}; }

/// A GPU's many group shapes each cost a compile on the CPU that imitates it.
bool skips_imitated_gpu(const queue& q) {
    return test::skip(q.device().type() == device_type::gpu && !test::is_real_gpu(q), "the GPU is imitated");
}

/// All bits are in use, so that a change in rounding shows.
std::vector<float> reals(std::size_t count) {
    std::vector<float> made(count);
    for (std::size_t i = 0; i < count; ++i)
        made[i] = 0.5F + static_cast<float>(i * 2654435761U % 999983) / 999983.0F;
    return made;
}

/// Launches `k(int n, a, b, out)` until its tuning has settled. Returns the edits that ran.
std::set<std::string> compare_candidates(const std::string& body, const range& items, int n,
                                         const char* options = "") {
    const std::string text =
        "__kernel void k(int n, __global float* a, __global float* b, __global float* out) {\n"
        "int x = get_global_id(0), y = get_global_id(1), i = y * get_global_size(0) + x;\n" +
        body + "}";
    INFO(text);
    // A candidate whose groups would outlast a slice is left out, and a busy simulator can be that slow.
    const queue q{settings{.slice = seconds{100}, .specialise = specialise::eagerly}};
    std::vector<float> a = reals(4096);
    std::vector<float> b{a.rbegin(), a.rend()};
    std::vector<float> expected = a;
    const buffer on_a{q, a};
    buffer on_b{q, b};
    buffer on_out{q, a};
    const std::vector<float> first_b = b;
    REQUIRE(test::plain{q, text, options}.launch("k", items, {n, a, b, expected}) == CL_SUCCESS);

    const any_kernel k{program{q, text, options}, "k"};
    std::set<std::string> edits;
    for (int launch = 0; launch == 0 || !k.report().tuning.settled; ++launch) {
        REQUIRE(launch < 500);
        on_b.write(first_b);
        on_out.write(a);
        k(items, n, on_a, on_b, on_out);
        edits.insert(k.report().tuning.edits_text());
        INFO(k.report().text());
        CHECK(on_out.read() == expected);
    }
    return edits;
}

bool any_has(const std::set<std::string>& edits, std::string_view part) {
    return std::ranges::any_of(edits, [&](const std::string& text) { return detail::contains(text, part); });
}

/// Intel's CPU runtime rounds some specialised kernels differently, so there floating point gets no edits.
bool expects_no_edits(const std::set<std::string>& edits) {
    if (!test::runs_on(queue{}, "Intel(R) OpenCL") || queue{}.device().type() != device_type::cpu)
        return false;
    CHECK(edits == std::set<std::string>{""});
    return true;
}

TEST_CASE("each candidate for a matrix product gives the same bits, at sizes that fill no tile") {
    const std::set<std::string> edits = compare_candidates(R"(
        if (y >= n) return;
        out[i] *= 0.3f;
        for (int k = 0; k < n; ++k) out[i] += 0.7f * a[y * n + k] * b[k * 139 + x];)",
                                                           range{139, 19}, 18);
    if (expects_no_edits(edits)) return;
    CHECK(any_has(edits, "restrict"));
    CHECK(any_has(edits, "n = 18"));
    const bool is_gpu = queue{}.device().type() == device_type::gpu;
    CHECK(any_has(edits, "aligned") == is_gpu);
    CHECK(any_has(edits, "unrolled") == is_gpu);
    CHECK(any_has(edits, "work-items in one"));
}

TEST_CASE(
    "an element that a loop sums into is right when the loop does not run, or also reads its neighbour") {
    if (skips_imitated_gpu(queue{})) return;
    compare_candidates("for (int k = 0; k < n; ++k) out[i + 100000 * (n == 0)] += a[k] * b[i + k];",
                       range{256}, 0);
    compare_candidates("for (int k = 0; k < n; ++k) { out[2 * i] += a[k]; b[i] += out[2 * i + k % 2]; }",
                       range{256}, 6);
}

TEST_CASE(
    "an element that nested loops sum into is kept once, and one under a name with two meanings is not") {
    if (skips_imitated_gpu(queue{})) return;
    const std::set<std::string> edits = compare_candidates(
        "for (int j = 0; j < 3; ++j) { for (int k = 0; k < n; ++k) out[i] += a[j + k] * b[i]; out[i] -= "
        "0.5f; }",
        range{256}, 6);
    if (!expects_no_edits(edits)) CHECK(any_has(edits, "work-items in one"));
    compare_candidates(R"(
        enum { part = 0 };
        for (int k = 0; k < n; ++k) {
            out[2 * i + part] += a[k];
            { enum { part = 1 }; out[2 * i + part] += a[k + 1]; }
        })",
                       range{256}, 6);
}

TEST_CASE("no constant and no restrict changes how a compiler rounds") {
    if (skips_imitated_gpu(queue{})) return;
    for (const char* body : {
             "out[i] = a[i] / n + sqrt((float)n) + b[i * n];",
             "float s = 0; for (int k = 1; k < n; ++k) s += a[i + k] / k + exp(-0.1f * k); out[i] = s;",
             "float s = 0, w = 1; for (int k = 0; k < n; ++k) { w *= 0.9f; s += a[i + k] / w; } out[i] = s;",
             "float t = a[i] * b[i]; if (n > 9) t = b[i + 1] / a[2]; out[i] = t + a[i + 1];",
             "float t = a[i] * b[i]; for (int k = 0; k < n; ++k) t += a[i + k]; out[i] = t;",
             "out[i] = a[i] * a[i + 1]; b[i] = 0; out[i] += a[i + 2];",
             "for (int k = 0; k < n; ++k) out[i * n + k] = a[0] * a[1] + b[i + k];",
             "float t = a[0] * a[1]; for (int k = 0; k < n; ++k) out[i * n + k] = t + b[i + k];",
             "float t = a[0] * a[1]; out[i] = t + a[i] * b[i] + a[2] * a[3];",
             "float s = 0; for (int k = 0; k < n; ++k) s += a[k] * b[k] + a[i] * a[i + k]; out[i] = s;",
         })
        compare_candidates(body, range{160}, 5);
}

TEST_CASE("a kernel that may reorder its arithmetic is left as it is") {
    // The terms are whole numbers, since this option lets even a masked variant add them in another order.
    const char* const body = "float s = 0; for (int k = 0; k < n; ++k) s += floor(8 * a[i + k]); out[i] = s;";
    CHECK(compare_candidates(body, range{160}, 40, "-cl-fast-relaxed-math") == std::set<std::string>{""});
}

TEST_CASE("a cooperative kernel keeps its groups, and sees what its group wrote to global memory") {
    const std::set<std::string> edits = compare_candidates(R"(
        for (int k = 0; k < n; ++k) {
            float next = out[i ^ 1];
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[i] += next * a[i + k];
            barrier(CLK_GLOBAL_MEM_FENCE);
        })",
                                                           range{64}.local(16), 3);
    if (expects_no_edits(edits)) return;
    CHECK(any_has(edits, "n = 3"));
    CHECK(!any_has(edits, "work-items in one"));
}

/// With `factor` fixed at 1 the loop is a sum that every compiler works out, so the variant is sure to win.
constexpr const char* chain = R"(
    __kernel void chain(uint factor, uint rounds, __global uint* in, __global uint* out) {
        size_t i = get_global_id(0);
        uint value = in[i];
        for (uint k = 0; k < rounds; ++k) value = value * factor + 1;
        out[i] = value;
        out[i] += in[i];
    })";

struct tuned_chain {
    static constexpr unsigned rounds = 20'000;
    queue q;
    any_kernel k{program{q, chain}, "chain"};
    buffer<unsigned> in{q, std::vector<unsigned>(64, 5)};
    buffer<unsigned> out{q, 64};

    /// Launches until the route is warm. Returns how many different edits and groups ran.
    std::size_t settle() {
        std::set<std::pair<std::string, extent>> tried;
        for (int settled = 0, launches = 0; settled < 3 && launches < 1'000'000; ++launches) {
            k(64, 1U, rounds, in, out);
            q.finish();
            const launch_report report = k.report();
            tried.emplace(report.tuning.edits_text(), report.local);
            settled = report.tuning.settled ? settled + 1 : 0;
        }
        return tried.size();
    }
};

bool can_time_chain(const queue& q) {
    return !skips_imitated_gpu(q) && !test::skip(test::runs_on(q, "oclgrind"), "a simulator is too slow") &&
           !test::skip(test::runs_on(q, "llvmpipe"), "no edit makes this kernel faster on llvmpipe");
}

TEST_CASE("overlapping buffers and a changed integer fall back from a warm specialised launch") {
    tuned_chain tuned{eager_queue()};
    if (!can_time_chain(tuned.q)) return;
    tuned.settle();
    const launch_report report = tuned.k.report();
    REQUIRE(report.tuning.restricted);
    CHECK(report.tuning.gain > 1);
    CHECK_MENTIONS(report.text(), "factor = 1, rounds = 20000", "times as fast");
    CHECK(tuned.out.read().back() == 20'010);

    // With `restrict`, the last line would add the 5 that it read before.
    tuned.k(64, 1U, tuned.rounds, tuned.in, tuned.in);
    CHECK(!tuned.k.report().tuning.restricted);
    CHECK(tuned.in.read().back() == 2 * 20'005);

    tuned.in.fill(5);
    tuned.settle();
    buffer<unsigned> longer{tuned.q, 65};
    tuned.k(64, 1U, tuned.rounds, tuned.in, longer.view(1, 64));
    CHECK(!tuned.k.report().tuning.aligned);
    CHECK(longer.read().back() == 20'010);

    tuned.settle();
    tuned.k(64, 0U, tuned.rounds, tuned.in, tuned.out);
    CHECK(tuned.out.read().back() == 6);
    tuned.settle();
    CHECK(!detail::contains(tuned.k.report().tuning.edits_text(), "factor"));
}

TEST_CASE("builds in the background reach the launches, and a second run goes straight to the best") {
    const test::scratch_folder cache;
    const queue q{settings{.cache_dir = cache.path().string()}};
    if (!can_time_chain(q)) return;
    tuned_chain first{q};
    CHECK(first.settle() > 2);
    CHECK(first.k.report().tuning.restricted);
    while (!detail::background::is_idle()) std::this_thread::yield();

    tuned_chain second{q};
    CHECK(second.settle() == 2);
    CHECK(second.k.report().tuning.edits_text() == first.k.report().tuning.edits_text());
    CHECK(second.out.read().back() == 20'010);
}

TEST_CASE("one option turns the edits off") {
    tuned_chain tuned{eager_queue()};
    if (!can_time_chain(tuned.q)) return;
    tuned.settle();
    REQUIRE(tuned.k.report().tuning.restricted);
    const test::scoped_variable off{"CLSAFE_SPECIALISE", "off"};
    tuned.k.on(queue{})(64, 1U, tuned.rounds, tuned.in, tuned.out);
    CHECK(tuned.k.report().tuning.edits_text().empty());

    const test::scoped_variable wrong{"CLSAFE_SPECIALISE", "yes"};
    CHECK_ERROR(queue{}, error, "CLSAFE_SPECIALISE=yes", "gradually, eagerly or off");
}

}  // namespace
