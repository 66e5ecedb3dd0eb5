// Commands that fail after their enqueue, and defects of the drivers that the strict driver imitates.
#include <thread>

#include "strict.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using clsafe::buffer;
using clsafe::device_error;
using clsafe::queue;
using clsafe::range;
using ints = std::vector<int>;
using namespace std::chrono_literals;

constexpr clsafe::source commands_cl = R"(
    __kernel __attribute__((reqd_work_group_size(4, 1, 1)))  // So that no launch is a trial of a group size.
    void add(__global int* a, int amount) { a[get_global_id(0)] += amount; }
    __kernel void churn(__global uint* a, uint rounds) {
        uint x = a[0];
        for (uint i = 0; i < rounds; ++i) x = (x ^ i) * 1664525u + (x >> 7);
        a[0] = x;
    })";
using add_kernel = clsafe::kernel_from<commands_cl, "add">;
using churn_kernel = clsafe::kernel_from<commands_cl, "churn">;

/// With this slice, no pause of a loaded machine ends a batch or looks like a watchdog.
const clsafe::settings patient{.slice = 20s};

const std::function<void(const queue&, buffer<int>&)> ways_to_wait[] = {
    [](const queue& q, buffer<int>&) { q.finish(); },
    [](const queue& q, buffer<int>&) { q.mark().wait(); },
    [](const queue&, buffer<int>& a) { (void)a.read(); },
    [](const queue&, buffer<int>& a) { (void)a.map(); },
    [](const queue&, buffer<int>& a) { (void)a.read_async().get(); },
    [](const queue&, buffer<int>& a) { a.write(ints(4)); },
    [](const queue& q, buffer<int>& a) { (void)a.on(q.another()).read(); }};

TEST_CASE("hazard 37: plain OpenCL takes a launch that failed after its enqueue for a success") {
    REQUIRE(strict::active());
    const strict::scope scope{strict::profile("amd")};
    const test::plain plain{queue{}, commands_cl.text};
    ints host(4);
    strict::fail_launch_quietly(1, strict::spread::nowhere);
    CHECK(plain.launch("add", range{4}.local(4), {host, 1}) == CL_SUCCESS);
    CHECK(clFinish(plain.queue) == CL_SUCCESS);
    CHECK(host == ints(4, 0));
}

TEST_CASE("hazard 37: a first launch that fails after its enqueue is a device_error") {
    for (const strict::limits& limits : {strict::profile("amd"), strict::limits{}}) {
        const strict::scope scope{limits};
        const queue q{patient};
        const add_kernel add{q};
        buffer<int> a{q, 4};
        strict::fail_launch_quietly(1, strict::spread::nowhere);
        CHECK_ERROR((add(4, a, 1), q.finish()), device_error, "kernel 'add'", "CL_OUT_OF_RESOURCES");
    }
}

TEST_CASE("hazard 37: every way to wait notices a warm launch that failed") {
    struct failure {
        long launch;  ///< Of three between two waits.
        strict::spread spread;
    };
    const strict::scope scope{strict::profile("amd")};
    for (const failure planted :
         {failure{1, strict::spread::nowhere}, {2, strict::spread::to_later_events}}) {
        for (const auto& wait : ways_to_wait) {
            const queue q{clsafe::settings{.slice = patient.slice, .bounds = clsafe::bounds::off}};
            const add_kernel add{q};
            buffer<int> a{q, 4};
            for (int i = 0; i < 3; ++i) add(4, a, 1);
            wait(q, a);
            strict::fail_launch_quietly(planted.launch, planted.spread);
            const auto launch_and_wait = [&] {
                for (int i = 0; i < 3; ++i) add(4, a, 1);
                REQUIRE(!add.report().careful);
                wait(q, a);
            };
            CHECK_ERROR(launch_and_wait(), device_error, "the device was lost", "kernel 'add'");
            CHECK_ERROR((void)a.read(), device_error, "the device was lost");
        }
    }
}

TEST_CASE("hazard 37: a failed launch is noticed when a profile looks at its event") {
    const strict::scope scope{strict::profile("amd")};
    const queue q{clsafe::settings{.slice = patient.slice, .profile = true}};
    const add_kernel add{q};
    buffer<int> a{q, 4};
    for (int i = 0; i < 3; ++i) add(4, a, 1);
    q.finish();
    strict::fail_launch_quietly(2, strict::spread::nowhere);
    CHECK_ERROR((add(4, a, 1), add(4, a, 1), q.finish()), device_error, "kernel 'add'");
}

TEST_CASE("a watchdog is named although the driver ran the kernel inside its enqueue") {
    const strict::scope scope{{.watchdog_ms = 50, .discrete = true, .launch_blocks = true}};
    const queue q;
    buffer<std::uint32_t> a{q, 1};
    const churn_kernel churn{q};
    CHECK_ERROR((churn(range{1}.whole(), a, 400'000'000), q.finish()), device_error,
                "points to a watchdog: it ran for");
}

TEST_CASE("a loss that nothing was waiting for is not blamed on a stray access alone") {
    const strict::scope scope{{.discrete = true}};
    const queue q{{.slice = 100ms, .bounds = clsafe::bounds::off, .specialise = clsafe::specialise::off}};
    const add_kernel add{q};
    buffer<int> a{q, 4};
    for (int i = 0; i < 8; ++i) add(4, a, 1);
    q.finish();
    strict::lose_after_launches(1);
    CHECK_ERROR((add(4, a, 1), std::this_thread::sleep_for(250ms), q.finish()), device_error, "watchdog");
}

TEST_CASE("where a fill needs an event, a recycled buffer is still zeroed") {
    const strict::scope scope{strict::profile("apple")};
    const queue q;
    {
        const buffer secret{q, ints(64, 7)};
        CHECK(secret.read() == ints(64, 7));
    }
    buffer<int> fresh{q, 64};
    CHECK(fresh.read() == ints(64, 0));
    fresh.fill(3);
    CHECK(fresh.read() == ints(64, 3));

    const int nine = 9;
    CHECK(clEnqueueFillBuffer(q.native(), fresh.native(), &nine, 4, 0, 256, 0, nullptr, nullptr) ==
          CL_SUCCESS);
    CHECK(fresh.read() == ints(64, 3));
}

TEST_CASE("a timer that counts ticks instead of nanoseconds is scaled") {
    const strict::scope scope{strict::profile("apple")};
    const queue q{clsafe::settings{.slice = patient.slice, .bounds = clsafe::bounds::off, .profile = true}};
    buffer<std::uint32_t> a{q, 1};
    const churn_kernel churn{q};
    for (int i = 0; i < 3; ++i) churn(1, a, 10'000'000);
    // Unscaled, the three would add up to a fourteenth of the longest at most.
    CHECK(1000 * q.profile().at(0).device_time.count() > strict::count().longest_launch_ms / 4);
}

}  // namespace
