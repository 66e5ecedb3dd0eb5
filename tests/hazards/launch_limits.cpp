// Launches under small group limits and a watchdog.
#include <algorithm>
#include <cmath>

#include "strict/strict.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

using clsafe::range;
using words = std::vector<std::uint32_t>;

namespace {

constexpr clsafe::source groups_cl = R"(
    kernel void ids(global uint* out) { out[get_global_id(1) * get_global_size(0) + get_global_id(0)] += get_global_id(0); }
    kernel void lanes(global uint* out) { out[get_global_id(0)] = get_local_id(0); }
    kernel __attribute__((reqd_work_group_size(32, 1, 1))) void fixed(global uint* out) { out[get_global_id(0)] += get_global_id(0); }
    kernel void mirror(global uint* x, local uint16* tile) {
        tile[get_local_id(0)] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)].s0;
    })";

constexpr clsafe::source long_cl = R"(
    uint scrambled(uint x, int begin, int end) {
        for (int i = begin; i < end; ++i) x = (x ^ x >> 15) * 1664525u + i;
        return x;
    }
    kernel void scramble(global uint* x, int begin, int end) {
        x[get_global_id(0)] = scrambled(x[get_global_id(0)], begin, end);
    }
    kernel void cliff(global uint* x, uint edge, int cheap, int dear) {
        x[get_global_id(0)] = scrambled(x[get_global_id(0)], 0, get_global_id(0) < edge ? cheap : dear);
    }
    kernel void as_told(global uint* x, global const uint* rounds) {
        x[get_global_id(0)] = scrambled(x[get_global_id(0)], 0, rounds[0]);
    }
    kernel void add_often(global const double* a, global const double* b, global double* sum, int times) {
        size_t i = get_global_id(0);
        for (int k = 0; k < times; ++k) sum[i] += a[i] + b[i];
    })";

std::uint32_t scrambled(std::uint32_t x, int rounds) {
    for (int i = 0; i < rounds; ++i) x = (x ^ x >> 15) * 1664525U + static_cast<std::uint32_t>(i);
    return x;
}

/// The rounds at which one plain launch of `scramble` over `items` keeps this device busy for `seconds`.
int rounds_for(const range& items, double seconds) {
    const strict::scope measured{{.watchdog_ms = 1e6}};
    const test::plain plain{clsafe::queue{}, long_cl.text};
    words x(items.size()[0]);
    int rounds = 4;
    while (strict::count().longest_launch_ms < 100)
        REQUIRE(plain.launch("scramble", items, {x, 0, rounds *= 2}) == CL_SUCCESS);
    return static_cast<int>(std::min(rounds * seconds * 1000 / strict::count().longest_launch_ms, 2e9));
}

constexpr strict::limits watchdog{.watchdog_ms = 500};

}  // namespace

TEST_CASE("hazard 3: the device's group limit, on a kernel whose own is lower") {
    const strict::scope limits{{.device_group = 1024, .kernel_group = 128}};
    const clsafe::queue q;
    words host(2048);
    const test::plain plain{q, groups_cl.text};
    CHECK(plain.launch("ids", range{2048}.local(1024), {host}) != CL_SUCCESS);
    CHECK(plain.launch("lanes", range{2048}.local(1024), {host}) != CL_SUCCESS);

    clsafe::buffer<std::uint32_t> out{q, 2048};
    const clsafe::kernel_from<groups_cl, "ids"> ids{q};
    ids(range{2048}.local(1024), out);
    CHECK(out.read() == test::iota<std::uint32_t>(2048));
    CHECK_MENTIONS(ids.report().text(), "replace the stated 1024");

    const clsafe::kernel_from<groups_cl, "lanes"> lanes{q};
    for (int launch = 0; launch < 2; ++launch) {
        out.fill(0);
        lanes(range{2048}.local(1024), out);
        CHECK(out.view(1024, 1024).read() == test::iota<std::uint32_t>(1024));
    }
    CHECK_MENTIONS(lanes.report().text(), "compiled for groups of 1024", "128");
    CHECK_ERROR(lanes(range{2048}.local(2048), out), clsafe::limit_error, "lanes", "2048", "1024",
                "any_local");
    CHECK_ERROR(lanes(2048, out), clsafe::limit_error, "lanes", "none is stated");

    const auto binary = clsafe::program{q, groups_cl}.binary();
    const clsafe::kernel<clsafe::out<std::uint32_t>> sealed{clsafe::program::from_binary(q, binary), "lanes"};
    CHECK_ERROR(sealed(range{2048}.local(1024), out), clsafe::limit_error, "1024", "128", "no source");
}

TEST_CASE("hazard 12: item limits of (1024, 1, 1), and a required size with none given") {
    const strict::scope limits{{.item_limits = {1024, 1, 1}}};
    const clsafe::queue q;
    words host(64 * 16);
    const test::plain plain{q, groups_cl.text};
    CHECK(plain.launch("ids", range{64, 16}.local(8, 8), {host}) != CL_SUCCESS);
    CHECK(plain.launch("fixed", range{1024}, {host}) == CL_INVALID_WORK_GROUP_SIZE);

    clsafe::buffer<std::uint32_t> out{q, host.size()};
    clsafe::kernel_from<groups_cl, "ids">{q}(range{64, 16}.local(8, 8), out);
    CHECK(out.view(15 * 64, 64).read() == test::iota<std::uint32_t>(64));
    CHECK_ERROR((clsafe::kernel_from<groups_cl, "lanes">{q}(range{64, 16}.local(8, 8), out)),
                clsafe::limit_error, "8x8", "(1024, 1, 1)");

    out.fill(0);
    const clsafe::kernel_from<groups_cl, "fixed"> fixed{q};
    fixed(1001, out);
    words wanted = test::iota<std::uint32_t>(1001);
    wanted.resize(out.size());
    CHECK(out.read() == wanted);
    CHECK(fixed.report().local == clsafe::extent{32, 1, 1});
}

TEST_CASE("hazard 13: more __local memory than the device has") {
    const strict::scope limits{{.local_memory = 2048}};
    const clsafe::queue q;
    words host = test::iota<std::uint32_t>(256);
    const clsafe::local<clsafe::uint16> tile{256};
    CHECK(test::plain{q, groups_cl.text}.launch("mirror", range{256}.local(256), {host, tile}) ==
          CL_OUT_OF_RESOURCES);

    clsafe::buffer x{q, host};
    const clsafe::kernel_from<groups_cl, "mirror"> mirror{q};
    CHECK(mirror.local_size(256) == clsafe::extent{32, 1, 1});
    mirror(256, x, clsafe::per_item<clsafe::uint16>{});
    for (std::uint32_t& value : host) value ^= 31;
    CHECK(x.read() == host);
    CHECK_ERROR(mirror(range{256}.local(256), x, tile), clsafe::limit_error, "mirror", "16384", "2048",
                "per_item");
}

TEST_CASE("hazard 16: a driver that narrows ids") {
    const strict::scope limits{{.narrow_ids = true}};
    constexpr const char* far_cl = "kernel void far(global ulong* out) { *out = get_global_id(0); }";
    constexpr std::uint64_t first = (1ULL << 32) + 5;
    const clsafe::queue q;
    std::vector<std::uint64_t> host(1);
    CHECK(test::plain{q, far_cl}.launch("far", range{1}.offset(first), {host}) == CL_SUCCESS);
    CHECK(host[0] == 5);

    clsafe::buffer<std::uint64_t> out{q, 1};
    const clsafe::any_kernel far{clsafe::program{q, far_cl}, "far"};
    far(range{1}.offset(first), out);
    CHECK(out.read()[0] == first);
    const auto binary = clsafe::program{q, far_cl}.binary();
    const clsafe::kernel<clsafe::out<std::uint64_t>> sealed{clsafe::program::from_binary(q, binary), "far"};
    CHECK_ERROR(sealed(range{1}.offset(first), out), clsafe::limit_error, "far", "no source");

    // Nor does a warm launch of the kernel as written carry on that far.
    const auto unchecked = clsafe::any_kernel{clsafe::program{q, far_cl}, "far"}.with(
        {.bounds = clsafe::bounds::off, .slice = std::chrono::hours{1}});
    for (const std::uint64_t id : {std::uint64_t{1}, std::uint64_t{2}, std::uint64_t{3}, first, first + 1}) {
        unchecked(range{1}.offset(id), out);
        CHECK(out.read()[0] == id);
    }
}

TEST_CASE("hazard 4: a kernel of 5 s outlives a watchdog of 500 ms, on its first launch") {
    const range items = range{1 << 16}.local(256);
    const int rounds = rounds_for(items, 5);
    const strict::scope limits{watchdog};
    const clsafe::queue q;
    words host = test::iota<std::uint32_t>(1 << 16);
    clsafe::buffer x{q, host};
    const clsafe::kernel_from<long_cl, "scramble"> scramble{q};
    scramble(items, x, 0, rounds);
    const words result = x.read();
    for (std::uint32_t i = 0; i < result.size(); i += 257) REQUIRE(result[i] == scrambled(i, rounds));
    CHECK(scramble.report().slices > 10);
    CHECK(test::plain{q, long_cl.text}.launch("scramble", items, {host, 0, rounds}) == CL_OUT_OF_RESOURCES);
}

TEST_CASE(
    "a long launch on a GPU runs one slice at a time, can be stopped, and is named if it loses the device") {
    const range items = range{1 << 16}.local(64);
    const int rounds = rounds_for(items, 0.6);
    const strict::scope limits{{.watchdog_ms = 500, .discrete = true, .platform_name = "NVIDIA CUDA"}};
    const clsafe::queue q{{.device = "NVIDIA", .slice = clsafe::seconds{0.02}}};
    clsafe::buffer<std::uint32_t> x{q, 1 << 16};
    const clsafe::kernel_from<long_cl, "scramble"> scramble{q};
    const std::uint32_t wanted = scrambled(0, rounds);
    const long builds = strict::count().builds;
    scramble(items, x, 0, rounds);
    CHECK(x.read() == words(x.size(), wanted));
    CHECK(strict::count().deepest_backlog == 1);
    CHECK(strict::count().builds <= builds + 1);

    // Whatever ran before the throw has ended by then.
    x.fill(0);
    const auto half_way = [](const clsafe::progress& p) {
        if (p.fraction > 0.5) throw std::out_of_range{"enough"};
    };
    CHECK_THROWS_AS(scramble.with({.progress = half_way})(items, x, 0, rounds), std::out_of_range);
    const words partial = x.read();
    CHECK(std::ranges::is_partitioned(partial, [&](std::uint32_t value) { return value == wanted; }));
    CHECK((partial[1 << 15] == wanted && partial.back() == 0));

    x.fill(0);
    const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds{150};
    const auto ended =
        test::thrown<clsafe::cancelled>([&] { scramble.with({.deadline = soon})(items, x, 0, rounds); });
    CHECK_MENTIONS(ended.what(),
                   clsafe::detail::one_decimal(
                       100.0 * static_cast<double>(std::ranges::count(x.read(), wanted)) / (1 << 16)) +
                       "% done");

    strict::lose_after_launches(6);
    CHECK_ERROR(scramble(items, x, 0, rounds), clsafe::device_error, "in flight", "kernel 'scramble'");
    CHECK(strict::count().calls_after_loss < 5);
}

TEST_CASE("hazard 4: a launch that is dear only because of what the host wrote to a buffer") {
    const range items = range{1 << 16}.local(256);
    const int rounds = rounds_for(items, 1.5);
    const strict::scope limits{watchdog};
    const clsafe::queue q;
    words host(1 << 16, 7), told{1};
    clsafe::buffer x{q, host}, count{q, told};
    const clsafe::kernel_from<long_cl, "as_told"> as_told{q};
    for (int launch = 0; launch < 50; ++launch) as_told(items, x, count);
    CHECK(!as_told.report().careful);
    told[0] = static_cast<std::uint32_t>(rounds);
    x.write(host), count.write(told);
    as_told(items, x, count);
    CHECK(x.read() == words(x.size(), scrambled(7, rounds)));
    CHECK(test::plain{q, long_cl.text}.launch("as_told", items, {host, told}) == CL_OUT_OF_RESOURCES);
}

TEST_CASE("hazard 4: a dear launch after cheap ones, a backlog of short ones, and a cliff") {
    const range items = range{1 << 16}.local(256);
    const int second = rounds_for(items, 1);
    CAPTURE(second);
    const strict::scope limits{watchdog};
    const clsafe::queue q;
    clsafe::buffer<std::uint32_t> x{q, 1 << 16};
    const clsafe::kernel_from<long_cl, "scramble"> scramble{q};
    for (int launch = 0; launch < 50; ++launch) x.fill(7), scramble(items, x, 0, 1);
    CHECK(!scramble.report().careful);
    scramble(items, x, 1, second);
    CHECK(scramble.report().slices > 2);
    CHECK(x.read() == words(x.size(), scrambled(7, second)));

    const long before = strict::count().flushes;
    clsafe::repeat(q, 300, [&] { scramble(items, x, 0, second / 300); });
    CHECK(strict::count().flushes > before + 4);

    x.fill(7);
    const int dear = std::max(10 * second, 10'000);
    clsafe::kernel_from<long_cl, "cliff">{q}(items, x, (1 << 16) / 10 * 9, dear / 10'000, dear);
    CHECK(x.read().back() == scrambled(7, dear));
    CHECK(strict::count().longest_batch_ms < 500);
}

TEST_CASE("hazard 4: 4,000,000 doubles added in a loop") {
    constexpr std::size_t length = 4'000'000;
    constexpr int times = 300;
    const strict::scope limits{{.watchdog_ms = 200}};
    const clsafe::queue q{{.slice = clsafe::seconds{0.02}}};
    const clsafe::buffer a{q, test::iota<double>(length)};
    clsafe::buffer<double> sum{q, length};
    clsafe::kernel_from<long_cl, "add_often">{q}(length, a, a, sum, times);
    std::vector<double> wanted = a.read();
    for (double& value : wanted) value *= 2 * times;
    CHECK(sum.read() == wanted);
}

TEST_CASE("hazard 14: one work-item alone outlasts the watchdog") {
    const int rounds = rounds_for(range{1}, 1.2);
    const strict::scope limits{watchdog};
    const clsafe::queue q;
    clsafe::buffer<std::uint32_t> x{q, 1};
    const clsafe::kernel_from<long_cl, "scramble"> scramble{q};
    scramble(1, x, clsafe::steps{0, rounds});
    const std::uint32_t in_steps = x.read()[0];
    CHECK(in_steps == scrambled(0, rounds));
    x.fill(0);
    scramble(1, x, 0, rounds);
    CHECK(x.read()[0] == in_steps);
    CHECK_ERROR(scramble(range{1}.whole(), x, 0, rounds), clsafe::device_error, "scramble", "watchdog",
                "ran for", "steps");
}

TEST_CASE("a warm launch is one call without an event, and the backlog is bounded") {
    const strict::scope limits{{.discrete = true}};
    // So long that only their number ends a batch, however busy the machine is.
    const clsafe::queue q{clsafe::settings{.slice = std::chrono::hours{1}}};
    clsafe::buffer<std::uint32_t> out{q, 256};
    const clsafe::kernel_from<groups_cl, "ids"> ids{q};
    for (int launch = 0; launch < 100; ++launch) ids(256, out);
    q.finish();
    const strict::counters before = strict::count();
    constexpr long launches = 30'000;
    for (long launch = 0; launch < launches; ++launch) ids(256, out);
    const strict::counters after = strict::count();
    CHECK(after.launches - before.launches == launches);
    CHECK(after.launches_with_event - before.launches_with_event < launches / 1000);  // One for each wait.
    CHECK(after.calls - before.calls < launches * 11 / 10);
    CHECK(after.deepest_backlog <= 2 * 4096 + 1);
    CHECK(out.read().back() == 255 * (launches + 100));
}

TEST_CASE("hazard 5: an image warp with 30 MB in seven __constant arrays, five of them unused") {
    constexpr const char* warp_cl = R"(
        kernel void warp(read_only image2d_t red, read_only image2d_t green, read_only image2d_t blue,
                         global float* brightness, global float* weight, constant float* shift, constant float* gain,
                         constant float* a, constant float* b, constant float* c, constant float* d, constant float* e) {
            const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE;
            int x = get_global_id(0), y = get_global_id(1), i = y * get_global_size(0) + x;
            int2 from = (int2)(x + (int)shift[i], y);
            brightness[i] = (read_imagef(red, edge, from) + read_imagef(green, edge, from) + read_imagef(blue, edge, from)).x;
            weight[i] = gain[i / 32];
        })";
    constexpr std::size_t w = 2703, h = 2685;
    const strict::scope limits{{.constant_memory = 64 << 10, .constant_arguments = 8}};
    const clsafe::queue q{{.cache_dir = ""}};  // The strict driver sees no address spaces in a binary.
    const std::vector<float> pixels = test::iota<float>(w * h), gains = test::iota<float>(w * h / 32 + 1);
    clsafe::image2d<float> red{q, w, h}, green{q, w, h}, blue{q, w, h};
    green.write(pixels);
    clsafe::buffer<float> brightness{q, w * h}, weight{q, w * h};
    const clsafe::buffer shift{q, std::vector<float>(w * h, 2)}, gain{q, gains};
    const clsafe::any_kernel warp{clsafe::program{q, warp_cl}, "warp"};
    warp(range{w, h}, red, green, blue, brightness, weight, shift, gain, nullptr, nullptr, nullptr, nullptr,
         nullptr);
    const std::vector<float> bright = brightness.read(), weights = weight.read();
    for (std::size_t i = 0; i < w * h; i += 997) {
        REQUIRE(bright[i] == pixels[i / w * w + std::min(i % w + 2, w - 1)]);
        REQUIRE(weights[i] == gains[i / 32]);
    }
    CHECK_MENTIONS(warp.report().text(), "'shift' moved", "'gain' moved");

    cl_mem memory[12] = {red.native(),    green.native(), blue.native(), brightness.native(),
                         weight.native(), shift.native(), gain.native()};
    for (cl_uint i = 0; i < 12; ++i)
        REQUIRE(clSetKernelArg(warp.native(), i, sizeof(cl_mem), &memory[i]) == CL_SUCCESS);
    const std::size_t size[] = {w, h};
    CHECK(clEnqueueNDRangeKernel(q.native(), warp.native(), 2, nullptr, size, nullptr, 0, nullptr, nullptr) ==
          CL_OUT_OF_RESOURCES);
}
