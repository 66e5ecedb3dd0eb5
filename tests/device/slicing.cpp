// A sliced, padded or regrouped launch gives what one plain launch gives.
#include <cstdlib>
#include <future>
#include <random>
#include <set>
#include <thread>

#include "support/plain.hpp"
#include "support/test.hpp"

using clsafe::range;
using words = std::vector<std::uint32_t>;

namespace {

// Each kernel adds to its own element, so a work-item that ran twice or never shows.
constexpr const char* builtins_cl = R"(
    size_t place(void) {
        size_t at = 0;
        for (int d = 2; d >= 0; --d) at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
        return at;
    }
    uint stir(uint h, size_t value) { return (h ^ (uint)value) * 16777619u + 1; }
    uint position(uint h) {
        for (uint d = 0; d < get_work_dim(); ++d)
            h = stir(stir(stir(h, get_global_id(d)), get_global_size(d)), get_global_offset(d));
        return h;
    }
    #define GROUP(h, d) stir(stir(stir(stir(h, get_group_id(d)), get_num_groups(d)), get_local_id(d)), get_local_size(d))

    kernel void independent(global uint* out, uint seed) { out[place()] += position(seed); }
    kernel void grouped(global uint* out, uint seed) { out[place()] += GROUP(GROUP(GROUP(position(seed), 0), 1), 2); }
    kernel void neighbours(global uint* out, uint seed) {
        local uint shared[64];
        size_t size = get_local_size(0) * get_local_size(1) * get_local_size(2);
        size_t me = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
        shared[me] = position(seed);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[place()] += shared[(me + 1) % size];
    }
    kernel void calling(global uint* out, uint seed) {
        for (uint i = 0; i < 1 + seed % 3; ++i) grouped(out, seed + i);
    })";

constexpr clsafe::source far_cl = R"(
    kernel void far_ids(global ulong* out) {
        size_t i = get_global_id(0) - get_global_offset(0);
        out[i] = get_global_id(0);
    }
    kernel void sparse_marks(global ulong* out) {
        size_t i = get_global_id(0);
        if (i % (1ul << 30) == 5) out[i >> 30] = i + get_global_size(0);
    })";

constexpr clsafe::source loops_cl = R"(
    kernel void count_up(global uint* out) { out[get_global_id(0)] += 1; }
    kernel void iterate(global uint* x, int begin, int end) {
        uint value = x[get_global_id(0)];
        for (int i = begin; i < end; ++i) value = value * 31 + i;
        x[get_global_id(0)] = value;
    }
    kernel void sum_groups(global const uint* x, uint n, global uint* sums, local uint* partial) {
        size_t me = get_local_id(0);
        partial[me] = 0;
        for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) partial[me] += x[i];
        for (size_t width = get_local_size(0) / 2; width > 0; width /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < width) partial[me] += partial[me + width];
        }
        if (me == 0) sums[get_group_id(0)] = partial[0];
    })";

constexpr clsafe::seconds shortest{1e-9};

}  // namespace

TEST_CASE("seeded launches equal one plain launch, bit for bit") {
    const clsafe::queue q;
    const clsafe::program program{q, builtins_cl};
    const test::plain plain{q, builtins_cl};
    const char* const names[] = {"independent", "grouped", "neighbours", "calling"};
    // A CPU driver compiles for each group size, so there are few.
    const clsafe::extent groups[] = {{3, 1, 1}, {4, 2, 1}, {2, 3, 2}};
    const char* const more = std::getenv("CLSAFE_TEST_ROUNDS");
    const long rounds = more != nullptr ? std::strtol(more, nullptr, 10) : 60;
    const std::size_t scale = q.device().limits().compute_units > 16 ? 8 : 1;
    std::mt19937 random{7};
    const auto below = [&](std::size_t limit) { return static_cast<std::size_t>(random() % limit); };
    long sliced = 0;
    for (long round = 0; round < rounds; ++round) {
        const std::size_t which = below(4), dimensions = 1 + below(3);
        const clsafe::extent& group = groups[dimensions - 1];
        const auto side = [&](std::size_t d) {
            const std::size_t most = dimensions == 1 ? 200 * scale : dimensions == 2 ? 9 * scale : 3 + scale;
            return (2 + below(most)) * group[d] - (which == 0 ? below(group[d]) : 0);
        };
        const auto offset = [&] { return round % 2 == 0 ? 0 : below(1000); };
        range items = dimensions == 1 ? range{side(0)}.offset(offset())
                      : dimensions == 2
                          ? range{side(0), side(1)}.offset(offset(), offset())
                          : range{side(0), side(1), side(2)}.offset(offset(), offset(), offset());
        const range exact = which == 0 ? items.local(1) : items.local(group[0], group[1], group[2]);
        const auto seed = static_cast<std::uint32_t>(random());
        CAPTURE(round);

        words wanted(items.size()[0] * items.size()[1] * items.size()[2]);
        REQUIRE(plain.launch(names[which], exact, {wanted, seed}) == CL_SUCCESS);

        clsafe::buffer<std::uint32_t> out{q, wanted.size()};
        const clsafe::seconds slices[] = {shortest, clsafe::seconds{2e-5}, clsafe::seconds{0.05}};
        const auto kernel = clsafe::any_kernel{program, names[which]}.with(
            {.bounds = below(2) == 0 ? clsafe::bounds::off : clsafe::bounds::when_new,
             .slice = slices[below(3)]});
        for (int launch = 0; launch < 2; ++launch) {
            out.fill(0);
            kernel(which == 0 ? items : exact, out, seed);
            REQUIRE(out.read() == wanted);
            sliced += kernel.report().slices > 1 ? 1 : 0;
        }
    }
    CHECK(sliced > rounds / 4);
}

TEST_CASE("a launch of many long slices equals one plain launch") {
    const clsafe::queue q{{.slice = clsafe::seconds{0.004}}};
    if (test::skip(!test::is_real_gpu(q), "its size is meant for a GPU")) return;
    const test::plain plain{q, loops_cl.text};
    const clsafe::kernel_from<loops_cl, "iterate"> iterate{q};
    for (const std::size_t size : {1U << 25, 250U * 133'333}) {
        words wanted = test::iota<std::uint32_t>(size);
        clsafe::buffer x{q, wanted};
        REQUIRE(plain.launch("iterate", range{size}, {wanted, 0, 100'000}) == CL_SUCCESS);
        iterate(size, x, 0, 100'000);
        CHECK(x.read() == wanted);
        CHECK(iterate.report().slices > 20);
    }
}

TEST_CASE("hazard 11: a prime range runs exactly, in full groups") {
    const clsafe::queue q;
    constexpr std::size_t prime = 20'011;
    words host(prime + 300);
    const test::plain plain{q, loops_cl.text};
    if (const cl_int status = plain.launch("count_up", range{prime}.local(16), {host}); status == CL_SUCCESS)
        CHECK(
            !q.device().version().starts_with("OpenCL 1."));  // Later versions may take a smaller last group.
    else
        CHECK(status == CL_INVALID_WORK_GROUP_SIZE);

    clsafe::buffer<std::uint32_t> out{q, host.size()};
    const clsafe::kernel_from<loops_cl, "count_up"> count_up{q};
    for (int launch = 0; launch < 3; ++launch) count_up(range{prime}.local(16), out);
    std::fill(std::fill_n(host.begin(), prime, 3), host.end(), 0);
    CHECK(out.read() == host);
    const clsafe::launch_report report = count_up.report();
    CHECK(report.kind == clsafe::kernel_kind::independent);
    CHECK(report.local[0] >= 16);
    CHECK((prime + report.padding) % report.local[0] == 0);
    CHECK_MENTIONS(report.text(), "count_up", "masked");

    CHECK_ERROR((clsafe::kernel_from<loops_cl, "sum_groups">{q}(range{prime}.local(16), out, 1, out,
                                                                clsafe::per_item<std::uint32_t>{})),
                clsafe::limit_error, "sum_groups", "20011", "16", "20016");
}

TEST_CASE("hazard 15: a reduction by group id, with a grid-stride loop, is the same in slices") {
    const clsafe::queue q;
    constexpr std::size_t groups = 1024;
    words x = test::iota<std::uint32_t>(50'000), wanted(groups), by_hand(groups);
    const std::uint32_t n = 50'000;
    const clsafe::local<std::uint32_t> partial{8};
    const test::plain plain{q, loops_cl.text};
    REQUIRE(plain.launch("sum_groups", range{8 * groups}.local(8), {x, n, wanted, partial}) == CL_SUCCESS);
    for (const std::size_t first : {std::size_t{0}, 4 * groups})
        plain.launch("sum_groups", range{4 * groups}.local(8).offset(first), {x, n, by_hand, partial});
    CHECK(by_hand != wanted);

    clsafe::buffer<std::uint32_t> sums{q, groups};
    const auto sum = clsafe::kernel_from<loops_cl, "sum_groups">{q}.with({.slice = shortest});
    sum(range{8 * groups}.local(8), clsafe::buffer{q, x}, n, sums, partial);
    CHECK(sum.report().slices > 2);
    CHECK(sums.read() == wanted);
    sum(range{8 * groups}.local(8).whole(), clsafe::buffer{q, x}, n, sums, partial);
    CHECK(sum.report().slices == 1);
    CHECK(sums.read() == wanted);
}

TEST_CASE("hazard 16: ids past 2^31 are right") {
    const clsafe::queue q;
    if (test::skip(q.device().limits().address_bits < 64, "the device has 32-bit ids")) return;
    const clsafe::kernel_from<far_cl, "far_ids"> far_ids{q};
    clsafe::buffer<std::uint64_t> out{q, 100};
    for (const std::uint64_t first : {(1ULL << 31) - 50, (1ULL << 31) + 5, (1ULL << 32) + 5})
        for (int launch = 0; launch < 2; ++launch) {
            far_ids(range{100}.offset(first), out);
            CHECK(out.read() == test::iota<std::uint64_t>(100, first));
        }
    CHECK_ERROR(far_ids(range{1ULL << 32, 1ULL << 32}, out), clsafe::limit_error, "far_ids", "size_t");

    if (test::skip(!test::is_real_gpu(q), "2^33 work-items need a GPU")) return;
    constexpr std::uint64_t items = 1ULL << 33;
    const clsafe::kernel_from<far_cl, "sparse_marks"> sparse_marks{q};
    for (int launch = 0; launch < 2; ++launch) {
        clsafe::buffer<std::uint64_t> marks{q, 8};
        sparse_marks(items, marks);
        const std::vector<std::uint64_t> found = marks.read();
        for (std::uint64_t i = 0; i < 8; ++i) CHECK(found[i] == (i << 30) + 5 + items);
    }
}

TEST_CASE("steps give the result of one loop, with progress to the end") {
    const clsafe::queue q;
    words wanted = test::iota<std::uint32_t>(300);
    clsafe::buffer x{q, wanted};
    REQUIRE(test::plain{q, loops_cl.text}.launch("iterate", range{300}, {wanted, -3, 20}) == CL_SUCCESS);
    std::vector<double> fractions;
    const auto iterate = clsafe::kernel_from<loops_cl, "iterate">{q}.with(
        {.progress = [&](const clsafe::progress& p) { fractions.push_back(p.fraction); }, .slice = shortest});
    iterate(x.size(), x, clsafe::steps{-3, 20});
    CHECK(x.read() == wanted);
    CHECK(fractions.size() == iterate.report().slices);
    CHECK(fractions.size() >= 23);
    CHECK(std::is_sorted(fractions.begin(), fractions.end()));
    CHECK(fractions.back() == 1);

    iterate(x.size(), x, clsafe::steps{5, 5});
    CHECK(x.read() == wanted);
    CHECK_ERROR(iterate(x.size(), x, clsafe::steps{5, 4}), clsafe::size_error, "5", "4");
    CHECK_ERROR(iterate(x.size(), x, clsafe::steps{0, 1LL << 31}), clsafe::size_error, "end", "2147483648");
}

TEST_CASE("a stop request or a deadline ends a launch, and the queue works on") {
    struct flag {
        const bool* value;
        bool stop_requested() const { return *value; }
    };
    const clsafe::queue q;
    const clsafe::kernel_from<loops_cl, "iterate"> iterate{q};
    clsafe::buffer<std::uint32_t> x{q, 64};
    bool stop = false;
    std::size_t slices = 0;
    const auto stoppable = iterate.with({.progress = [&](const clsafe::progress&) { stop = ++slices == 3; },
                                         .stop = flag{&stop},
                                         .slice = shortest});
    CHECK_ERROR(stoppable(64, x, clsafe::steps{0, 1000}), clsafe::cancelled, "iterate", "stop request", "%");
    CHECK(slices == 3);

    const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds{20};
    CHECK_ERROR(iterate.with({.deadline = soon, .slice = shortest})(64, x, clsafe::steps{0, 1'000'000'000}),
                clsafe::cancelled, "deadline");

    x.fill(1);
    iterate(64, x, clsafe::steps{2, 3});
    CHECK(x.read() == words(64, 33));

    stop = false;
    const clsafe::kernel_from<loops_cl, "count_up"> count_up{q};
    const auto round = [&](std::size_t i) { count_up(64, x), stop = i == 9; };
    CHECK_ERROR(clsafe::repeat(q, 100, round, {.stop = flag{&stop}}), clsafe::cancelled, "10.0% done");
    CHECK(x.read() == words(64, 43));
}

TEST_CASE("the progress bar draws a share, and ends its line") {
    std::FILE* const file = std::tmpfile();
    REQUIRE(file != nullptr);
    clsafe::progress_bar bar{"zoom", file};
    bar({0.5, 1, clsafe::seconds{2}, clsafe::seconds{2.5}});
    bar({1, 1, clsafe::seconds{4}, {}});
    std::rewind(file);
    std::string text(200, ' ');
    text.resize(std::fread(text.data(), 1, text.size(), file));
    std::fclose(file);
    CHECK_MENTIONS(text, "\rzoom [###############...............] 50% 3 s left", "100%");
    CHECK(text.back() == '\n');
}

TEST_CASE("trials of group shapes repeat no work, keep the checks that were asked for, and end") {
    const clsafe::queue q;
    if (test::skip(!test::is_real_gpu(q), "a CPU earns its first trial after seconds")) return;
    constexpr const char* count_cl =
        "kernel void count(global uint* n) { ++n[get_global_id(0) * get_global_size(1) + get_global_id(1)]; "
        "}";
    const range items{4001, 2003};
    for (const clsafe::bounds mode : {clsafe::bounds::when_new, clsafe::bounds::always}) {
        const auto count = clsafe::any_kernel{clsafe::program{q, count_cl}, "count"}.with({.bounds = mode});
        clsafe::buffer<std::uint32_t> n{q, 4001 * 2003};
        std::set<clsafe::extent> early, late;
        std::uint32_t launches = 0;
        const auto launch = [&](std::set<clsafe::extent>& shapes) {
            count(items, n);
            ++launches;
            shapes.insert(count.report().local);
            REQUIRE((count.report().checked || mode != clsafe::bounds::always));
        };
        while (launches < 2500) launch(early);
        // Trials are paced by time, so they take more launches on a GPU that other processes use too.
        while (launches < 100'000 && !count.report().tuning.settled) launch(early);
        for (int more = 0; more < 500; ++more) launch(late);
        CHECK(early.size() > 1);
        CHECK(late.size() == 1);
        CHECK(n.read() == words(n.size(), launches));
    }
}

TEST_CASE("hazard 20: one thread's slice is in flight when another starts a wider one") {
    const clsafe::queue q;
    if (test::skip(!test::runs_on(q, "Portable"), "only PoCL is known to confuse the two")) return;
    const clsafe::program program{q, R"(
        kernel void stir(global uint* x, int rounds) {
            uint h = rounds + get_local_id(0);
            for (int i = 0; i < rounds; ++i) h = h * 3 ^ h >> 1;
            x[get_global_id(0)] = h == 7654321 ? 2 : 1;
        })"};
    const auto launch = [&](std::size_t items, int rounds) {
        const clsafe::queue own = q.another();
        clsafe::buffer<std::uint32_t> x{own, items};
        clsafe::any_kernel{program, "stir"}.on(own)(range{items}.local(1).whole(), x, rounds);
        return x.read() == words(items, 1);
    };
    REQUIRE(launch(1, 1));
    auto narrow = std::async(std::launch::async, launch, 1, 300'000'000);
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    CHECK(launch(2, 1));
    CHECK(narrow.get());
}

TEST_CASE("hazard 3: a heavy cooperative kernel runs in groups above the limit that the driver reports") {
    const clsafe::queue q;
    if (test::skip(!test::runs_on(q, "NVIDIA"),
                   "only this vendor's compiler is known to trade registers for a size"))
        return;
    constexpr const char* heavy_cl = R"(
        kernel void heavy(global uint* x, int rounds) {
            uint r[120];
            #pragma unroll
            for (int i = 0; i < 120; ++i) r[i] = x[get_global_id(0)] * (i + 3) + i;
            for (int k = 0; k < rounds; ++k) {
                #pragma unroll
                for (int i = 0; i < 120; ++i) r[i] = r[i] * r[(i + 7) % 120] + k;
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            uint sum = 0;
            #pragma unroll
            for (int i = 0; i < 120; ++i) sum = sum * 3 + r[i];
            x[get_global_id(0)] = sum;
        })";
    words wanted = test::iota<std::uint32_t>(4096);
    clsafe::buffer x{q, wanted};
    const test::plain plain{q, heavy_cl};
    CHECK(plain.launch("heavy", range{4096}.local(1024), {wanted, 5}) == CL_OUT_OF_RESOURCES);
    const clsafe::any_kernel heavy{clsafe::program{q, heavy_cl}, "heavy"};
    for (int launch = 0; launch < 3; ++launch) {
        REQUIRE(plain.launch("heavy", range{4096}.local(128), {wanted, 5}) == CL_SUCCESS);
        heavy(range{4096}.local(1024), x, 5);
        CHECK(x.read() == wanted);
    }
    CHECK_MENTIONS(heavy.report().text(), "compiled for groups of 1024");
}
