// The host's side of loops that pause: launches that are not waited for, progress, and cancellation.
#include <functional>
#include <future>

#include "support/test.hpp"

namespace {

using words = std::vector<std::uint32_t>;

constexpr clsafe::source fuel_cl = R"(
    __attribute__((reqd_work_group_size(8, 1, 1)))  // So that no launch is a trial of a group size.
    kernel void churn(global uint* x, global const float* rounds, uint salt) {
        uint value = x[get_global_id(0)];
        for (int i = 0; i < (int)rounds[0]; ++i) value = (value ^ value >> 9) * 5 + salt;
        x[get_global_id(0)] = value;
    }
    __attribute__((reqd_work_group_size(8, 1, 1)))  // So that no launch is a trial of a group size.
    kernel void mix_in(global uint* x, uint2 factors) { x[get_global_id(0)] = x[get_global_id(0)] * factors.x + factors.y; }
    kernel void counted(global uint* x, int first, int last) {
        uint value = x[get_global_id(0)];
        for (int i = first; i < last; ++i) value = (value ^ value >> 9) * 5 + 1;
        x[get_global_id(0)] = value;
    }
    kernel void until_zero(global uint* x) {
        uint value = x[get_global_id(0)];
        while (value != 0) value = value * 5 | 1;
        x[get_global_id(0)] = 77;
    })";

std::uint32_t churned(std::uint32_t value, int rounds, std::uint32_t salt) {
    for (int i = 0; i < rounds; ++i) value = (value ^ value >> 9) * 5 + salt;
    return value;
}

/// Launches whose loops are usually too short to pause. It keeps on the host what the device should hold.
struct chain {
    static constexpr int few = 2, many = 150;
    const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", "1000"};
    clsafe::queue q{{.slice = std::chrono::hours{1},
                     .bounds = clsafe::bounds::when_new,
                     .specialise = clsafe::specialise::off}};
    clsafe::kernel_from<fuel_cl, "churn"> churn{q};
    clsafe::kernel_from<fuel_cl, "mix_in"> mix_in{q};
    clsafe::buffer<float> short_loop{q, std::vector<float>{few}}, long_loop{q, std::vector<float>{many}};
    words wanted = test::iota<std::uint32_t>(16);
    clsafe::buffer<std::uint32_t> x{q, wanted};

    void step(int rounds, std::uint32_t factor) {
        churn(x.size(), x, rounds == few ? short_loop : long_loop, 1);
        mix_in(x.size(), x, clsafe::uint2{3, factor});
        for (std::uint32_t& value : wanted) value = churned(value, rounds, 1) * 3 + factor;
    }

    /// Leaves a paused launch in the queue, with others behind it.
    void pause() {
        for (std::uint32_t i = 0; i < 8; ++i) step(few, i);
        step(many, 8);
        REQUIRE(!churn.report().careful);
        step(few, 9);
        step(many, 10);
        step(few, 11);
    }
};

}  // namespace

TEST_CASE("whatever follows a launch that has paused unseen gets its whole result") {
    chain rig;
    const clsafe::queue other = rig.q.another();
    const std::function<words()> readers[] = {
        [&] { return rig.x.read(); },
        [&] { return rig.x.on(other).read(); },
        [&] { return rig.x.read_async().get(); },
        [&] {
            clsafe::buffer<std::uint32_t> copy{other, rig.x.size()};
            copy.copy_from(rig.x);
            return copy.read();
        },
        [&] {
            rig.mix_in.on(other)(rig.x.size(), rig.x, clsafe::uint2{1, 0});
            return rig.x.read();
        },
        [&] {
            const auto mapped = rig.x.map();
            return words(mapped.begin(), mapped.end());
        },
        [&] { return std::async(std::launch::async, [&] { return rig.x.read(); }).get(); }};
    for (const std::function<words()>& read : readers) {
        CAPTURE(&read - readers);
        rig.pause();
        // A slow device may have settled that pause already, so the last launch is one that pauses too.
        rig.step(chain::many, 12);
        CHECK(read() == rig.wanted);
        // The launch after a pause expects another, and waits.
        rig.step(chain::many, 0);
        CHECK(rig.churn.report().slices > 1);
    }
}

TEST_CASE("a launch that is run again keeps its arguments, and has its fault named") {
    chain rig;
    rig.pause();
    {
        const clsafe::buffer gone{rig.q, std::vector<float>{chain::few}};
        rig.step(chain::few, 0);
        rig.step(chain::many, 0);
        rig.churn(rig.x.size(), rig.x, gone, 1);
        for (std::uint32_t& value : rig.wanted) value = churned(value, chain::few, 1);
    }
    const clsafe::buffer recycled{rig.q, std::vector<float>{7}};
    CHECK(rig.x.read() == rig.wanted);

    const clsafe::any_kernel poke{
        clsafe::program{rig.q, "kernel void poke(global uint* x, global const int* at) { x[at[0]] += 0; }"},
        "poke"};
    const clsafe::buffer inside{rig.q, std::vector{1}}, outside{rig.q, std::vector{16}};
    for (std::uint32_t i = 0; i < 8; ++i) {
        rig.step(chain::few, i);
        poke(1, rig.x, inside);
    }
    rig.step(chain::many, 0);
    poke(1, rig.x, outside);
    CHECK_ERROR(rig.q.finish(), clsafe::bounds_error, "wrote x[16]", "launch 9");
    CHECK(rig.x.read() == rig.wanted);
}

TEST_CASE("a launch on memory that other code has is complete when that code waits") {
    chain rig;
    rig.pause();
    cl_mem native = rig.x.native();
    rig.step(chain::few, 0);
    rig.step(chain::many, 0);
    words found(rig.wanted.size());
    REQUIRE(clEnqueueReadBuffer(rig.q.native(), native, CL_TRUE, 0, 4 * found.size(), found.data(), 0,
                                nullptr, nullptr) == CL_SUCCESS);
    CHECK(found == rig.wanted);
}

TEST_CASE("hazard 35: an endless loop is cancelled, and the queue works on") {
    const clsafe::queue q{{.slice = std::chrono::milliseconds{10}}};
    if (test::skip(q.device().type() == clsafe::device_type::gpu,
                   "a kernel that spins would cost a GPU its context"))
        return;
    const clsafe::kernel_from<fuel_cl, "until_zero"> until_zero{q};
    clsafe::buffer x{q, words{0, 0}};
    for (int launch = 0; launch < 3; ++launch) {
        x.fill(0);
        until_zero(2, x);
    }
    x.write(words{0, 1});
    const auto soon = std::chrono::steady_clock::now() + std::chrono::milliseconds{200};
    CHECK_ERROR(until_zero.with({.deadline = soon})(2, x), clsafe::cancelled, "until_zero", "deadline");
    x.fill(0);
    until_zero(2, x);
    CHECK(x.read() == words{77, 77});
}

TEST_CASE("progress is reported from inside a loop") {
    const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", "2000"};
    const clsafe::queue q;
    clsafe::buffer x{q, words{5}};
    std::vector<double> fractions;
    const auto counted = clsafe::kernel_from<fuel_cl, "counted">{q}.with(
        {.progress = [&](const clsafe::progress& reached) { fractions.push_back(reached.fraction); }});
    counted(1, x, 0, 3000);
    CHECK(x.read()[0] == churned(5, 3000, 1));
    REQUIRE(fractions.size() > 10);
    CHECK(std::is_sorted(fractions.begin(), fractions.end()));
    CHECK(fractions[fractions.size() / 2] > 0.2);
    CHECK(fractions[fractions.size() / 2] < 0.9);
    CHECK(fractions.back() == 1);
    CHECK_MENTIONS(counted.report().text(), "fuel");
}

TEST_CASE("paused work-items that would need too much memory run a part of the range at a time") {
    const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", "200"};
    const clsafe::queue q{{.max_allocation = 4096}};
    words wanted = test::iota<std::uint32_t>(1024);
    clsafe::buffer x{q, wanted};
    const clsafe::any_kernel grouped{clsafe::program{q, R"(
        kernel void k(global uint* x, int n) {
            for (int i = 0; i < n + get_local_id(0); ++i) x[get_global_id(0)] += 2;
        })"},
                                     "k"};
    for (int launch = 0; launch < 3; ++launch) grouped(clsafe::range{1024}.local(8), x, launch == 1 ? 0 : 30);
    for (std::uint32_t i = 0; i < wanted.size(); ++i) wanted[i] += 2 * (60 + 3 * (i % 8));
    CHECK(x.read() == wanted);
}

TEST_CASE("a work-item that pauses after its fault does not spin on the value that it failed to read") {
    const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", "1000"};
    const clsafe::queue q{{.slice = std::chrono::hours{1}, .bounds = clsafe::bounds::when_new}};
    if (test::skip(test::is_real_gpu(q), "a loop that spins would hold a GPU for ever")) return;
    const clsafe::any_kernel stride{clsafe::program{q, R"(
        kernel void stride(global const uint* steps, global const float* which, global uint* x) {
            uint step = steps[(int)which[0]], value = 1;
            if (step == 0) for (int i = 0; i < 400; ++i) value = (value ^ value >> 9) * 5;
            for (uint j = 0; j < 4; j += step) ++value;
            x[0] = value;
        })"},
                                    "stride"};
    const clsafe::buffer steps{q, words{1, 2}};
    clsafe::buffer which{q, std::vector{0.0F}};
    clsafe::buffer<std::uint32_t> x{q, 1};
    for (int launch = 0; launch < 8; ++launch) stride(1, steps, which, x);
    CHECK(x.read() == words{5});
    which.write(std::vector{2.0F});
    stride(1, steps, which, x);
    CHECK_ERROR(q.finish(), clsafe::bounds_error, "read steps[2]");
}

TEST_CASE("a work-item that pauses while it waits for another ends when that one has had a fault") {
    const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", "50000"};
    const clsafe::queue q{{.slice = std::chrono::hours{1}, .bounds = clsafe::bounds::when_new}};
    if (test::skip(test::is_real_gpu(q), "a loop that spins would hold a GPU for ever")) return;
    const clsafe::any_kernel handover{clsafe::program{q, R"(
        __attribute__((reqd_work_group_size(2, 1, 1)))
        kernel void handover(global const float* which, volatile global uint* flags) {
            if (get_global_id(0) == 1) flags[(int)which[0]] = 1;
            else while (flags[(int)which[1]] == 0) {}
        })"},
                                      "handover"};
    clsafe::buffer which{q, std::vector{2.0F, 0.0F}};
    clsafe::buffer flags{q, words{1, 0, 0}};
    for (int launch = 0; launch < 8; ++launch) handover(2, which, flags);
    CHECK(flags.read() == words{1, 0, 1});
    which.write(std::vector{3.0F, 1.0F});
    handover(2, which, flags);
    CHECK_ERROR(q.finish(), clsafe::bounds_error, "wrote flags[3]");
}
