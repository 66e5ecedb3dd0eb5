// How a launch is decided, for devices and kernels that are only described.
#include <doctest/doctest.h>

#include <clsafe/detail/plan/decision.hpp>

using namespace clsafe;
using namespace clsafe::detail;
using parameters = std::vector<std::size_t>;

namespace {

constexpr launch_limits gpu{{256, 1024, {1024, 1024, 64}, {}, 132, 48 << 10, false}, {64 << 10, 8}};
constexpr launch_limits cpu{{4096, 4096, {4096, 4096, 4096}, {}, 2, 1 << 20, true}, {64 << 10, 8}};
constexpr kernel_traits independent{
    .kind = kernel_kind::independent, .has_loops = false, .runs_at_offset = true};
constexpr kernel_traits cooperative{.kind = kernel_kind::cooperative, .has_loops = false};
constexpr kernel_traits looping{.kind = kernel_kind::independent};
constexpr kernel_traits sealed{};
constexpr launch_outlook unknown{};
constexpr launch_outlook known_short{.time = {1e-5, 1e-9}};

/// The sizes of the slices, if each takes next to no time.
std::vector<extent> slices_of(const launch_decision& decision) {
    std::vector<extent> sizes;
    for (slice_schedule schedule{decision.slices}; !schedule.done();) {
        const slice next = schedule.next();
        sizes.push_back(decision.items_of(next.cells).size);
        schedule.record(next, 1e-6);
    }
    return sizes;
}

constant_argument table(std::size_t parameter, std::uint64_t bytes) {
    return {parameter, bytes, bytes, true, parameter};
}

}  // namespace

TEST_CASE("a launch that is known to be short is enqueued whole, and any other is timed in slices") {
    const launch_request request{range{1 << 24}};
    const launch_decision fast = decide(independent, gpu, request, known_short);
    CHECK(!fast.waits);
    CHECK(slices_of(fast) == std::vector{request.items.size()});
    CHECK(fast.runs_as_written(request.items.size(), fast.group.local));

    launch_outlook doubted = known_short;
    doubted.time = {1e-2, 1e-8, true};
    for (const launch_outlook& outlook : {unknown, doubted, launch_outlook{.time = {1.0, 1e-7}}}) {
        const launch_decision careful = decide(independent, gpu, request, outlook);
        CHECK(careful.waits);
        CHECK(slices_of(careful).size() > 1);
    }
}

TEST_CASE("a CPU runs a first launch in one piece if its bound is only a few slices") {
    const launch_request request{range{1 << 24}};
    const auto slices = [&](const launch_limits& device, double bound) {
        const launch_outlook outlook{.time = {.at_most = bound}};
        return slices_of(decide(independent, device, request, outlook)).size();
    };
    CHECK(slices(cpu, 4 * request.budget) == 1);
    CHECK(slices(cpu, 16 * request.budget) > 1);
    CHECK(slices(gpu, 4 * request.budget) > 1);
}

TEST_CASE("the host waits for a verdict, a trial or progress, unless it may not") {
    launch_request request{range{4096}};
    launch_outlook outlook = known_short;
    outlook.checked = true;
    CHECK(!decide(independent, gpu, request, outlook).waits);
    outlook.needs_verdict = true;
    CHECK(decide(independent, gpu, request, outlook).waits);
    CHECK(slices_of(decide(independent, gpu, request, outlook)).size() == 1);

    outlook = known_short;
    outlook.advice = {.local = {64, 1, 1}, .is_trial = true};
    CHECK(decide(independent, gpu, request, outlook).waits);
    CHECK(decide(independent, gpu, request, outlook).group.local == extent{64, 1, 1});

    request.reports_progress = true;
    CHECK(decide(independent, gpu, request, known_short).waits);
    request.may_wait = false;
    CHECK(!decide(independent, gpu, request, unknown).waits);
}

TEST_CASE("a launch whose counted work is tiny runs in one piece, even the first time") {
    const launch_request request{range{64, 64}};
    const launch_outlook tiny{.time = {.at_most = 1e-3, .is_exact = true, .item_work = 600}};
    const launch_decision decision = decide(looping, cpu, request, tiny);
    CHECK(decision.waits);
    CHECK(decision.fuel == fuelling::not_needed);
    CHECK(slices_of(decision).size() == 1);
}

TEST_CASE("loops carry fuel if nothing bounds them, or if one work-item may be too long") {
    launch_request request{.items = range{1024}, .can_be_held = true};
    const launch_outlook counted{.time = {.at_most = 100, .is_exact = true, .item_work = 1e9}};
    CHECK(decide(looping, gpu, request, counted).fuel == fuelling::carried);
    CHECK(decide(looping, gpu, request, known_short).fuel == fuelling::carried);
    CHECK(!decide(looping, gpu, request, known_short).waits);
    launch_limits no_variant = gpu;
    no_variant.fuel.can_pause = false;
    CHECK(decide(looping, no_variant, request, counted).fuel == fuelling::lacking);
    request.can_be_held = false;
    CHECK(decide(looping, gpu, request, known_short).waits);
    request.items = request.items.whole();
    CHECK(decide(looping, gpu, request, counted).fuel == fuelling::ruled_out);
}

TEST_CASE("only a launch that may be cut is cut") {
    launch_request request{range{1 << 22}.local(64)};
    CHECK(slices_of(decide(cooperative, gpu, request, unknown)).size() > 1);
    CHECK(slices_of(decide(sealed, gpu, request, unknown)).size() == 1);
    request.splittable = true;
    CHECK(slices_of(decide(sealed, gpu, request, unknown)).size() > 1);
    request.items = request.items.whole();
    request.steps = 1000;
    CHECK(slices_of(decide(cooperative, gpu, request, unknown)).size() == 1);
}

TEST_CASE("a kernel runs as written unless something calls for a variant") {
    const auto as_is = [](const kernel_traits& kernel, const launch_limits& limits,
                          const launch_request& request, std::size_t size) {
        const launch_decision decision = decide(kernel, limits, request, unknown);
        return decision.runs_as_written({size, 1, 1}, decision.group.local);
    };
    const launch_request plain{range{1 << 20}};
    CHECK(as_is(independent, gpu, plain, 1 << 20));
    CHECK(as_is(independent, gpu, plain, 1 << 10));
    CHECK(!as_is(independent, cpu, plain, 1 << 16));
    CHECK(!as_is(independent, gpu, {range{100'003}}, 100'003));
    CHECK(!as_is(independent, gpu, {range{1 << 20}.offset(1U << 31)}, 1 << 20));
    CHECK(!as_is(independent, gpu, {.items = plain.items, .shifted = true}, 1 << 20));
    CHECK(!as_is(cooperative, gpu, {range{2048}.local(1024)}, 2048));
}

TEST_CASE("a driver that takes few groups gets a wide launch in parts, and is asked if it cannot be cut") {
    launch_limits narrow = gpu;
    narrow.most_groups = 65535;
    const launch_decision parts = decide(cooperative, narrow, {range{32 * 100'000}.local(32)}, known_short);
    CHECK(!parts.waits);
    CHECK(slices_of(parts) == std::vector<extent>{{32 * 65535, 1, 1}, {32 * 34465, 1, 1}});

    const launch_decision uncut = decide(sealed, narrow, {range{1 << 20}}, unknown);
    CHECK(uncut.refusal == launch_refusal::none);
    CHECK(slices_of(uncut).size() == 1);
    CHECK(decide(sealed, gpu, {range{3U << 30}}, unknown).refusal == launch_refusal::too_wide);
}

TEST_CASE("a size that is compiled in may pass the limit that a driver reports") {
    launch_limits limits = gpu;
    limits.group.device = 256;
    const launch_request request{range{4096}.local(1024)};
    CHECK(decide(cooperative, limits, request, unknown).group.refusal == group_refusal::above_device);
    limits.group.largest_required = 1024;
    CHECK(decide(cooperative, limits, request, unknown).group.recompile);
    CHECK(decide(sealed, limits, request, unknown).group.refusal == group_refusal::above_device);
    limits.group.required = {1024, 1, 1};
    CHECK(decide(sealed, limits, request, unknown).refusal == launch_refusal::none);
}

TEST_CASE("where groups need not be uniform, the last slice has the smaller group") {
    launch_limits limits = gpu;
    const launch_request request{range{64 * 100000 + 5}.local(64)};
    CHECK(decide(cooperative, limits, request, unknown).group.refusal == group_refusal::does_not_divide);
    limits.group.non_uniform = true;
    std::vector<extent> sizes = slices_of(decide(cooperative, limits, request, unknown));
    REQUIRE(sizes.size() > 1);
    CHECK(sizes.back()[0] % 64 == 5);
    sizes.pop_back();
    for (const extent& size : sizes) CHECK(size[0] % 64 == 0);
}

TEST_CASE("hazard 36: a group's private memory fits a CPU driver's stack") {
    launch_limits limits = cpu;
    limits.group.stack_items = items_on_stack(8 << 20, 4096);
    const range items{1 << 20};
    CHECK(volume(decide(independent, cpu, {items}, unknown).group.local) == 4096);
    for (const extent& shape : shape_candidates(items.size(), items.stated_local(), limits.group))
        CHECK(volume(shape) * 4096 <= 2 << 20);
    CHECK(decide(cooperative, limits, {items.local(1024)}, unknown).refusal == launch_refusal::none);
    CHECK(decide(cooperative, limits, {items.local(2048)}, unknown).group.refusal ==
          group_refusal::private_memory);
    CHECK(decide(cooperative, limits, {items.local(2048).any_local()}, unknown).group.local[0] == 256);
    limits.group.stack_items = items_on_stack(8 << 20, 8 << 20);
    CHECK(decide(independent, limits, {items}, unknown).group.refusal == group_refusal::private_memory);
}

TEST_CASE("__constant arguments move, largest first, until they fit beside the program's own variables") {
    launch_request request{range{1}};
    request.constants = {table(0, 20'000), table(1, 30'000), table(3, 10'000)};
    kernel_traits kernel = independent;
    CHECK(decide(kernel, gpu, request, unknown).moved.empty());
    kernel.own_constant_bytes = 10'000;
    CHECK(decide(kernel, gpu, request, unknown).moved == parameters{1});
    request.constants[2].family = 1;
    CHECK(decide(kernel, gpu, request, unknown).moved == parameters{1, 3});

    request.constants = {table(0, 70'000)};
    request.constants[0].movable = false;
    CHECK(decide(kernel, gpu, request, unknown).refusal == launch_refusal::constants);
}
