// Host data that streams through one device or several.
#include "support/test.hpp"

using clsafe::chunked;
using clsafe::range;
using ints = std::vector<int>;

namespace {

constexpr clsafe::source stream_cl = R"(
    kernel void combine(global const int* x, global const int* table, global int* y) {
        size_t i = get_global_id(0);
        y[i] += x[i] * table[i % 3] + (int)(get_global_size(0) - i);
    }
    kernel void pair_sums(global const int* x, global int* sums) {
        size_t i = get_global_id(0);
        if (i % 2 == 0) sums[i] = x[2 * i] + x[2 * i + 1];
    }
    kernel void vertical(global int* in, global int* out) {
        size_t x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
        out[y * w + x] = (y > 0 ? in[(y - 1) * w + x] : 0) + (y + 1 < h ? in[(y + 1) * w + x] : 0);
    }
    kernel void histogram(global const int* x, global int* bins) { atomic_inc(&bins[x[get_global_id(0)] % 4]); }
    kernel void group_sums(global const int* x, global int* sums) {
        local int shared[8];
        shared[get_local_id(0)] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) != 0) return;
        int sum = 0;
        for (int i = 0; i < 8; ++i) sum += shared[i];
        sums[get_group_id(0)] = sum;
    })";

constexpr int length = 4001;
const clsafe::settings small{.max_allocation = 4000};

ints combined() {
    ints y(length);
    for (int i = 0; i < length; ++i) y[static_cast<std::size_t>(i)] = 1 + i * (2 + i % 3) + length - i;
    return y;
}

}  // namespace

TEST_CASE("data above the allocation limit streams through, beside an ordinary buffer") {
    const clsafe::queue q{small};
    const ints x = test::iota<int>(length);
    CHECK_ERROR((clsafe::buffer{q, x}), clsafe::limit_error, "chunked");

    ints y(length, 1);
    std::vector<double> fractions;
    const auto combine = clsafe::kernel_from<stream_cl, "combine">{q}.with(
        {.progress = [&](const clsafe::progress& p) { fractions.push_back(p.fraction); }});
    combine(length, chunked{x}, clsafe::buffer<int>{q, {2, 3, 4}}, chunked{y});
    CHECK(y == combined());
    CHECK(combine.report().pieces.at(0) > 4);
    CHECK(std::is_sorted(fractions.begin(), fractions.end()));
    CHECK(fractions.back() == 1);
}

TEST_CASE("shares may differ in size, and what a kernel does not write is kept") {
    const clsafe::queue q{small};
    const ints x = test::iota<int>(2 * length);
    ints sums(length, -1), wanted = sums;
    for (int i = 0; i < length; i += 2) wanted[static_cast<std::size_t>(i)] = 4 * i + 1;
    const clsafe::kernel_from<stream_cl, "pair_sums"> pair_sums{q};
    pair_sums(length, chunked{x}, chunked{sums});
    CHECK(sums == wanted);
    CHECK_ERROR(pair_sums(length - 1, chunked{x}, chunked{sums}), clsafe::size_error, "'x'", "8002", "4000");
}

TEST_CASE("rows of a stencil need a halo, and without one the read is named") {
    const clsafe::queue q{small};
    constexpr int w = 37, h = 101;
    ints in = test::iota<int>(w * h);  // Nothing is const: that it is only read follows from the code.
    ints out(in.size()), wanted(in.size());
    for (int i = 0; i < w * h; ++i)
        wanted[static_cast<std::size_t>(i)] = (i >= w ? i - w : 0) + (i + w < w * h ? i + w : 0);
    const clsafe::kernel_from<stream_cl, "vertical"> vertical{q};
    CHECK_ERROR(vertical(range{w, h}, chunked{in}, chunked{out}), clsafe::bounds_error, "read in[", "halo");
    vertical(range{w, h}, chunked{in}.halo(1), chunked{out});
    CHECK(out == wanted);
    CHECK_ERROR(vertical(range{w, h}, chunked{out}.halo(1), chunked{out}), clsafe::limit_error, "overlaps");
}

TEST_CASE("pieces can add to one buffer, and end at the borders of groups") {
    const clsafe::queue q{small};
    const ints x = test::iota<int>(4000);
    clsafe::buffer<int> bins{q, 4};
    clsafe::kernel_from<stream_cl, "histogram">{q}(x.size(), chunked{x}, bins);
    CHECK(bins.read() == ints(4, 1000));

    ints sums(500);
    clsafe::kernel_from<stream_cl, "group_sums">{q}(range{x.size()}.local(8), chunked{x}, chunked{sums});
    for (std::size_t g = 0; g < sums.size(); ++g) REQUIRE(sums[g] == 64 * g + 28);
}

TEST_CASE("a streamed launch can be cancelled") {
    const clsafe::queue q{small};
    const ints x = test::iota<int>(length);
    const clsafe::buffer<int> table{q, {2, 3, 4}};
    ints y(2000 * length, 1);  // Thousands of pieces, so that it is not over before it is asked.
    const clsafe::kernel_from<stream_cl, "combine"> combine{q};
    struct after_the_start {
        mutable int asked = 0;
        bool stop_requested() const { return ++asked > 1; }
    };
    CHECK_ERROR(combine.with({.stop = after_the_start{}})(y.size(), chunked{y}, table, chunked{y}),
                clsafe::cancelled, "combine", "stop request");
    y.assign(length, 1);
    combine(length, chunked{x}, table, chunked{y});
    CHECK(y == combined());
}

TEST_CASE("after an error or a cancellation, a stream says which host elements are done") {
    const clsafe::queue q{small};
    const clsafe::any_kernel bump{clsafe::program{q, R"(
        kernel void bump(global int* x, global const int* table, uint bad) {
            size_t i = get_global_id(0);
            x[2 * i] += table[i == bad ? 1 : 0];
            x[2 * i + 1] += 1;
        })"},
                                  "bump"};
    const clsafe::buffer<int> table{q, ints{1}};
    constexpr std::size_t items = 1'000'000;
    for (const bool cancel : {false, true}) {
        ints x(2 * items);
        bool stop = false;
        struct flag {
            const bool* value;
            bool stop_requested() const { return *value; }
        };
        const auto stoppable =
            bump.with({.progress = [&](const clsafe::progress&) { stop = cancel; }, .stop = flag{&stop}});
        const std::size_t bad = cancel ? items : items - 1;
        const std::string message =
            test::thrown<clsafe::error>([&] { stoppable(items, chunked{x}, table, bad); }).what();
        CHECK_MENTIONS(message, cancel ? "stop request" : "read table[1]", "Of the host's 'x'",
                       "rest are unchanged");

        const std::vector<clsafe::element_range> done = bump.report().arguments[0].done;
        REQUIRE(!done.empty());
        ints wanted(x.size());
        for (const clsafe::element_range& run : done) {
            std::fill(wanted.data() + run.first, wanted.data() + run.end, 1);
            CHECK_MENTIONS(message, "[" + std::to_string(run.first) + ", " + std::to_string(run.end) + ")");
        }
        CHECK(x == wanted);
        CHECK(x.back() == 0);
    }
}

TEST_CASE("every device present can take part") {
    const clsafe::queue q{small};
    clsafe::launch_options everywhere;
    for (const clsafe::device& d : clsafe::devices()) everywhere.also_on.emplace_back(d, small);
    const ints x = test::iota<int>(length);
    ints y(length, 1);
    const auto combine = clsafe::kernel_from<stream_cl, "combine">{q}.with(everywhere);
    combine(length, chunked{x}, clsafe::buffer<int>{q, {2, 3, 4}}, chunked{y});
    CHECK(y == combined());
    CHECK(combine.report().pieces.size() == 1 + everywhere.also_on.size());

    clsafe::buffer<int> bins{q, 4};
    CHECK_ERROR((clsafe::kernel_from<stream_cl, "histogram">{q}.with(everywhere)(length, chunked{x}, bins)),
                clsafe::limit_error, "several devices", "'bins'");
}
