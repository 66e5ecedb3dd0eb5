// What may be specialised in a kernel, and the tuner against a model of a device.
#include <doctest/doctest.h>

#include <clsafe/detail/analysis/loose_products.hpp>
#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/emit/emit.hpp>
#include <clsafe/detail/plan/tuner.hpp>
#include <functional>

using namespace clsafe;
using namespace clsafe::detail;

namespace {

/// The kernel `(int n, int m, a, out)` with this body.
struct read_kernel {
    parsed_source source;
    std::unique_ptr<const kernel_summary> summary = summarise(source, "k");

    explicit read_kernel(const std::string& body)
        : source{preprocessor::run({"k.cl", R"(float scaled(int by) { return 1.0f / by; }
            int place(void) { return get_global_id(0); }
            __kernel void k(int n, int m, __global float* a, __global float* out) {
                int i = get_global_id(0);)" + body +
                                                "}"},
                                   {}),
                 8} {}

    std::string names(const id_set& parameters) const {
        std::string text;
        for (const std::uint32_t place : parameters.members())
            list_item(text, summary->parameters[place].declared.name);
        return text;
    }
};

std::string fixable(const std::string& body) {
    const read_kernel kernel{body};
    return kernel.names(integer_flow::find(*kernel.summary).parameters);
}

std::string restrictable(const std::string& body) {
    const read_kernel kernel{body};
    return kernel.names(restrictable_parameters(*kernel.summary));
}

std::string fusion(const std::string& body) {
    const std::optional<fusion_plan> plan = fusion_planner::plan(*read_kernel{body}.summary, true, false);
    return !plan ? "refused" : plan->has_fused_loop ? "fused loop" : "copies";
}

TEST_CASE("an integer is fixed only where no floating-point result can depend on that") {
    CHECK(fixable("float s = 0; for (int k = 0; k < n; ++k) s += a[k * m]; out[i] = s / n;") == "n, m");
    CHECK(fixable("out[i * m] = a[i] / n;") == "m");
    CHECK(fixable("int twice = 2 * n; out[i * m] = a[i * n] / twice;") == "m");
    CHECK(fixable("for (int k = 0; k < n; ++k) out[k * m] = a[k] / k;") == "m");
    CHECK(fixable("float w = 1; for (int k = 0; k < n; ++k) out[k * m] = a[k] / (w *= 0.9f);") == "m");
    CHECK(fixable("float w[2] = {3, 7}; out[i * m] = a[i] / w[n];") == "m");
    CHECK(fixable("float t = a[0] * a[1]; if (n) t = 1; if (i < m) out[i] = t + a[2];") == "m");
    CHECK(fixable("int held; int* p = &held; *p = n; out[i * m] = a[i] / held;") == "m");
    CHECK(fixable("out[i * m] = scaled(n);") == "m");
    CHECK(fixable("out[--n + m] = 0;") == "m");
}

TEST_CASE("a product is followed to a sum in another expression") {
    const auto may_be_fused = [](const char* body) {
        return loose_products::may_be_fused(*read_kernel{body}.summary);
    };
    CHECK(may_be_fused("float t = a[0] * a[1]; for (int k = 0; k < n; ++k) t += a[k]; out[i] = t;"));
    CHECK(may_be_fused(
        "float2 t = 0; for (int k = 0; k < n; ++k) { out[k] = a[k] - t.x; t.x = -(a[k] * 3); }"));
    CHECK(may_be_fused("out[i] *= 3; a[i] = 0; out[i] += a[i + 1];"));
    CHECK(may_be_fused("float t = a[0] / a[1]; for (int k = 0; k < n; ++k) t += a[k]; out[i] = t;"));
    CHECK(may_be_fused("for (int k = 0; k < n; ++k) out[k] = a[k] + a[0] / a[1];"));
    CHECK(may_be_fused("out[i] = native_log(a[i]); for (int k = 0; k < n; ++k) out[i] += a[k];"));
    CHECK(may_be_fused("float t = a[0] * a[1]; for (int k = 0; k < n; ++k) t += 1.0f * a[k]; out[i] = t;"));
    CHECK(
        may_be_fused("float4 t = a[0]; t *= 3; for (int k = 0; k < n; ++k) t += a[k] * a[i]; out[i] = t.x;"));
    CHECK(may_be_fused("for (int k = 0; k < n; ++k) { out[i] += a[k]; out[i] /= 3; }"));
    CHECK(!may_be_fused("for (int k = 0; k < n; ++k) out[i] += a[k]; out[i] /= 3;"));
    CHECK(!may_be_fused("for (int k = 0; k < n; ++k) { float d = a[k] - a[i]; out[i] += a[0] / d; }"));
    CHECK(!may_be_fused("out[i] *= 3; for (int k = 0; k < n; ++k) out[i] += a[k] * a[i];"));
    CHECK(!may_be_fused("float t = a[0] * a[1]; out[i] = sqrt(t) + a[i] + t * a[2];"));
    CHECK(!may_be_fused("out[i * n + m] = 0.25f * (a[i] + a[i + 1]);"));
}

TEST_CASE("a loop is not unrolled if its counter reaches floating point") {
    const auto can_unroll = [](const char* body) {
        return integer_flow::find(*read_kernel{body}.summary).can_unroll;
    };
    CHECK(can_unroll("for (int k = 0; k < 40; ++k) out[i] += a[k];"));
    CHECK(!can_unroll("for (int k = 1; k < 40; ++k) out[i] += a[k] * sqrt((float)k);"));
    CHECK(!can_unroll("float w = 1; for (int k = 0; k < 40; ++k) { w *= 0.9f; out[k] = a[k] / w; }"));
}

TEST_CASE("memory that work-items share is not restricted") {
    CHECK(restrictable("out[i] = a[i];") == "a, out");
    CHECK(restrictable("out[i] = a[i]; barrier(CLK_GLOBAL_MEM_FENCE); out[i + 1] += 1;") == "a");
    CHECK(restrictable("out[i] = a[i]; mem_fence(CLK_GLOBAL_MEM_FENCE);") == "a");
    CHECK(restrictable("out[i] = **(__global float* __global*)a;").empty());
}

TEST_CASE("a loop is fused unless some copies jump out of its round") {
    CHECK(fusion("if (i >= m) return; for (int k = 0; k < n; ++k) out[i] += a[k];") == "fused loop");
    CHECK(fusion("for (int k = 0; k < n; ++k) { if (k == m) break; out[i] += a[k]; }") == "fused loop");
    CHECK(fusion("for (int k = 0; k < n; ++k) { if (k == i) break; out[i] += a[k]; }") == "copies");
    CHECK(fusion("for (int k = i; k < n; ++k) out[i] += a[k];") == "fused loop");
    CHECK(fusion("for (int k = i; k < n; ++k) { if (k == m) continue; out[i] += a[k]; }") == "copies");
    CHECK(fusion("int k = i; while (k++ < n) out[i] += a[k];") == "copies");
    CHECK(fusion("out[i] = 1; if (i >= m) return; out[i] += 1;") == "refused");
    CHECK(fusion("out[place()] = 1;") == "refused");
    CHECK(fusion("while (atomic_xchg(a, 1)); out[0] += 1; atomic_xchg(a, 0);") == "refused");
}

constexpr group_limits gpu{256, 1024, {1024, 1024, 64}, {}, 132, 48 << 10, false};

/// Runs a tuner on a device where an untuned launch takes `untuned` seconds, and each build takes 100
/// launches.
struct simulation {
    double untuned;
    std::function<double(const tuning_advice&)> slowness;
    tuner search{{range{4096, 4096}, gpu, {}, {true, true, true, true, 64, {{0, 7}}}}};
    std::vector<std::pair<specialisation, int>> builds{};
    int launches = 0;
    int trials = 0;
    double total = 0;

    code_state state_of(const specialisation& special, bool may_build) {
        for (const auto& [built, start] : builds)
            if (built == special) return launches >= start + 100 ? code_state::ready : code_state::pending;
        if (may_build) builds.emplace_back(special, launches);
        return code_state::pending;
    }

    tuning_advice launch(std::uint64_t integer = 7) {
        search.observe_integers([&](std::uint32_t) { return integer; });
        tuning_advice advice = search.advise(
            untuned, 1e9,
            [&](const specialisation& special, const extent&, bool may) { return state_of(special, may); });
        if (!advice.special.empty()) REQUIRE(state_of(advice.special, false) == code_state::ready);
        const double seconds = untuned * slowness(advice);
        if (advice.is_trial) search.record(seconds, seconds);
        trials += advice.is_trial ? 1 : 0;
        total += seconds;
        ++launches;
        return advice;
    }

    void settle() {
        while (!launch().settled) REQUIRE(launches < 20'000);
    }
};

double rewards_tall_tiles(const tuning_advice& advice) {
    const double edits = advice.special.tile == coarsening{1, 4} ? 0.25 : advice.special.empty() ? 1 : 0.8;
    return edits * (advice.local[0] == 8 ? 0.5 : advice.local[0] == 32 ? 1 : 3);
}

TEST_CASE("the tuner finds the best edits and shape together") {
    simulation run{1e-3, rewards_tall_tiles};
    run.settle();
    CHECK(run.search.best() == tuning_choice{true, {{1, 4}}, {8, 32, 1}});
    CHECK(run.search.gain() == doctest::Approx(8));

    SUBCASE("a second run tries only that") {
        simulation second{1e-3, rewards_tall_tiles};
        second.search.recall(run.search.best(), true);
        second.settle();
        CHECK(second.search.best() == run.search.best());
        CHECK(second.builds.size() == 1);
        CHECK(second.trials <= 8);
    }
    SUBCASE("a changed integer is no longer fixed") {
        CHECK(run.launch(8).special.empty());
        run.settle();
        CHECK(run.launch().special == specialisation{true, {}, {1, 4}});
    }
    SUBCASE("a remembered choice that is no candidate is ignored") {
        simulation second{1e-3, rewards_tall_tiles};
        second.search.recall({true, {{0, 0, 0}}, {1U << 20, 1, 1}}, true);
        second.settle();
        CHECK(second.search.best() == run.search.best());
    }
}

TEST_CASE("trials that all lose stay within the allowance, but for the latest duel") {
    for (const double untuned : {1e-4, 1e-2}) {
        simulation run{untuned, [](const tuning_advice& advice) {
                           return advice.special.empty() && advice.local == extent{32, 8, 1} ? 1.0 : 3.0;
                       }};
        while (!run.launch().settled)
            REQUIRE(run.total <= untuned * (run.launches * (1 + tuner::allowance) + 2) + 500e-6);
        CHECK(run.search.gain() == 1);
        CHECK(run.trials > 20);
    }
}

TEST_CASE("a kernel that has hardly run gets no build") {
    simulation run{1e-4, rewards_tall_tiles};
    for (int i = 0; i < 20; ++i) run.launch();
    CHECK(run.builds.empty());
}

}  // namespace
