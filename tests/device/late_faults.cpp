// A checked launch that is not waited for has its fault thrown by the next wait, of whatever kind.
#include <functional>

#include "support/test.hpp"

namespace {

using clsafe::bounds_error;
using ints = std::vector<int>;

constexpr clsafe::source scatter_cl = R"(
    __attribute__((reqd_work_group_size(4, 1, 1))) kernel void scatter(global const int* to, global int* out) { out[to[get_global_id(0)]] += 1; }
    kernel void twice(global const int* in, global int* out) { out[get_global_id(0)] = 2 * in[get_global_id(0)]; }
    kernel void blur(global const int* in, global int* out) {
        int i = get_global_id(0), left = in[i - 1];
        out[i] = in[i] + (i > 0 ? left : 0);
    })";

/// A kernel that has run cleanly, so that its launches no longer wait. Its group is fixed and it gets no
/// edits, because a trial of either would wait.
struct warm_scatter {
    clsafe::queue q{{.slice = std::chrono::hours{1},
                     .bounds = clsafe::bounds::when_new,
                     .specialise = clsafe::specialise::off}};
    clsafe::kernel_from<scatter_cl, "scatter"> scatter{q};
    clsafe::buffer<int> good{q, ints{0, 1, 2, 3}}, bad{q, ints{0, 1, 9, 3}}, whole{q, 12};
    clsafe::buffer_view<int> out = whole.view(0, 4);

    warm_scatter() { run(good); }

    static constexpr int line = __LINE__ + 1;
    void run(const clsafe::buffer<int>& to) { scatter(4, to, out); }
};

}  // namespace

TEST_CASE("each kind of wait throws the fault of an earlier launch, once") {
    warm_scatter rig;
    const clsafe::queue other = rig.q.another();
    clsafe::buffer<int> doubled{other, 4};
    const clsafe::kernel_from<scatter_cl, "twice"> twice{other};
    twice(4, rig.good, doubled);
    const std::function<void()> waits[] = {[&] { rig.q.finish(); },
                                           [&] { (void)rig.out.read(); },
                                           [&] { (void)rig.out.map(); },
                                           [&] { rig.q.mark().wait(); },
                                           [&] { (void)rig.out.read_async().get(); },
                                           [&] {
                                               for (const clsafe::event end = rig.q.mark(); !end.done();)
                                                   continue;
                                           },
                                           [&] { (void)rig.out.on(other).read(); },
                                           [&] {
                                               twice(4, rig.out, doubled);
                                               (void)doubled.read();
                                           },
                                           [&] {
                                               other.wait_for(rig.q.mark());
                                               other.finish();
                                           },
                                           [&] {
                                               // The queue waits by itself when its backlog is full.
                                               for (int launch = 0; launch < 10'000; ++launch)
                                                   rig.run(rig.good);
                                           }};
    for (const std::function<void()>& wait : waits) {
        CAPTURE(&wait - waits);
        rig.run(rig.good);
        rig.run(rig.bad);
        REQUIRE(!rig.scatter.report().careful);
        const auto fault = test::thrown<bounds_error>(wait);
        CHECK_MENTIONS(fault.what(), "kernel 'scatter'", "wrote out[9], but out has 4", "work-item (2)",
                       "later wait");
        CHECK(fault.where().line == warm_scatter::line);
        CHECK_NOTHROW(rig.q.finish());
        CHECK_NOTHROW(other.finish());
    }
    CHECK(rig.whole.view(4, 8).read() == ints(8));

    rig.scatter.with({.bounds = clsafe::bounds::off})(4, rig.bad, rig.out);
    CHECK(rig.whole.read()[9] == 1);
}

TEST_CASE("the earliest faulty launch is named, with the lengths that it was given") {
    warm_scatter rig;
    for (int launch = 0; launch < 5; ++launch) rig.run(rig.good);
    rig.scatter(4, rig.good, rig.whole.view(0, 3));
    rig.run(rig.bad);
    rig.run(rig.good);
    const auto fault = test::thrown<bounds_error>([&] { rig.q.finish(); });
    CHECK(fault.launch == 7);
    CHECK(fault.index == 3);
    CHECK(fault.length == 3);
}

TEST_CASE("a queue that shares nothing with the faulty launch is not disturbed") {
    warm_scatter rig;
    const clsafe::buffer apart{rig.q.another(), ints{5}};
    rig.run(rig.bad);
    CHECK(apart.read() == ints{5});
    CHECK_THROWS_AS(rig.q.finish(), bounds_error);
}

TEST_CASE("a stray read can yield zero and be counted, while a stray write stays an error") {
    const clsafe::queue q;
    const clsafe::buffer in{q, ints{100, 1, 2, 3, 4}};
    clsafe::buffer<int> out{q, 4};
    const clsafe::kernel_from<scatter_cl, "blur"> blur{q};
    CHECK_ERROR(blur(4, in.view(1, 4), out), bounds_error, "read in[-1]", "stray_reads::zero",
                "CLSAFE_STRAY_READS");

    const auto lenient = blur.with({.stray_reads = clsafe::stray_reads::zero});
    for (int launch = 0; launch < 3; ++launch) lenient(4, in.view(1, 4), out);
    CHECK(out.read() == ints{1, 3, 5, 7});
    CHECK(blur.report().stray_reads == 3);
    lenient(4, in.view(1, 3), out);
    CHECK(out.read() == ints{1, 3, 5, 3});
    CHECK_ERROR((lenient(4, in.view(1, 4), out.view(0, 3)), q.finish()), bounds_error, "wrote out[3]");

    const test::scoped_variable zero{"CLSAFE_STRAY_READS", "zero"};
    const clsafe::kernel_from<scatter_cl, "blur"> by_variable{clsafe::queue{}};
    by_variable(4, in.view(1, 4), out);
    CHECK_MENTIONS(by_variable.report().text(), "1 stray reads");
    const test::scoped_variable wrong{"CLSAFE_STRAY_READS", "maybe"};
    CHECK_ERROR(clsafe::queue{}, clsafe::error, "CLSAFE_STRAY_READS=maybe");
}

#ifdef __linux__
#include <unistd.h>

TEST_CASE("a queue that is closed before any wait prints its fault") {
    std::FILE* const file = std::tmpfile();
    REQUIRE(file != nullptr);
    const int terminal = dup(STDERR_FILENO);
    {
        warm_scatter rig;
        rig.run(rig.bad);
        dup2(fileno(file), STDERR_FILENO);
    }
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    std::rewind(file);
    std::string text(1000, ' ');
    text.resize(std::fread(text.data(), 1, text.size(), file));
    std::fclose(file);
    CHECK_MENTIONS(text, "wrote out[9]", "queue was closed");
}
#endif
