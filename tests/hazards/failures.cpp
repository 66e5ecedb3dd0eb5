#include <clsafe/detail/driver/devices.hpp>
#include <clsafe/detail/driver/health.hpp>
#include <cstring>
#include <set>

#include "strict.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using clsafe::buffer;
using clsafe::device_error;
using clsafe::queue;
using clsafe::range;
using ints = std::vector<int>;

constexpr clsafe::source failures_cl = R"(
    typedef struct { int factor; char unused; } scaling;
    __kernel void add(__global int* a, int amount) { a[get_global_id(0)] += amount; }
    __kernel void scale(__global int* a, scaling s) { a[get_global_id(0)] *= s.factor; }
    __kernel void total(__global const int* a, __global int* sum, __local int* part) {
        part[get_local_id(0)] = a[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) sum[get_group_id(0)] = part[0] + part[1];
    }
    __kernel void look(read_only image2d_t from, sampler_t s, __global int* out) {
        out[0] = read_imagei(from, s, (int2)(1, 0)).x;
    }
    __kernel void count(__global int* a, int first, int last) {
        for (int i = first; i < last; ++i) a[get_global_id(0)] += i;
    })";
using add_kernel = clsafe::kernel_from<failures_cl, "add">;

struct scaling {
    int factor;
    char unused;
};

/// With this slice no pause of a loaded machine looks like a watchdog.
const clsafe::settings patient{.slice = std::chrono::seconds{20}, .bounds = clsafe::bounds::when_new};

std::string here(int line) { return "(failures.cpp:" + std::to_string(line) + ")"; }

TEST_CASE("hazard 26: no driver, a platform without a device, or a driver that is too old") {
    REQUIRE(strict::active());
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    {
        const strict::scope scope{{.no_platforms = true}};
        CHECK(clGetPlatformIDs(1, &platform, nullptr) == -1001);
        CHECK(clsafe::devices().empty());
        CHECK_ERROR((queue{}), device_error, "no OpenCL device", "pocl-opencl-icd");
    }
    {
        const strict::scope scope{{.empty_first_platform = true}};
        clGetPlatformIDs(1, &platform, nullptr);
        CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_DEVICE_NOT_FOUND);
        CHECK(buffer{queue{}, ints{4}}.read() == ints{4});
    }
    const strict::scope scope{{.device_version = "OpenCL 1.1 PoCL"}};
    CHECK_ERROR((queue{}), device_error, "has OpenCL 1.1 PoCL", "1.2 is needed");
}

TEST_CASE("the best device is a GPU of its own, then any GPU, then a CPU, then a simulator") {
    using enum clsafe::device_type;
    std::vector<clsafe::detail::device_info> all;
    const auto add = [&](const char* name, clsafe::device_type type, bool shares, const char* unusable = "") {
        clsafe::detail::device_info& d = all.emplace_back();
        d.name = name, d.type = type, d.limits.shares_host_memory = shares, d.unusable = unusable;
    };
    const auto chosen = [&](const char* request) {
        return clsafe::detail::choose_device(all, request, {}).name;
    };
    add("Old Radeon", gpu, false, "too old");
    add("llvmpipe", simulator, true);
    CHECK(chosen("") == "llvmpipe");
    CHECK(chosen("CPU") == "llvmpipe");
    add("EPYC", cpu, true);
    CHECK(chosen("") == "EPYC");
    add("Iris", gpu, true);
    CHECK(chosen("") == "Iris");
    add("H100", gpu, false);
    CHECK(chosen("") == "H100");
    CHECK(chosen("gpu") == "H100");
    CHECK(chosen("cpu") == "EPYC");
    CHECK(chosen("1") == "llvmpipe");
    CHECK(chosen("100") == "H100");
    CHECK(chosen("iRI") == "Iris");
    CHECK_ERROR(chosen("5"), device_error, "0: Old Radeon (): too old", "4: H100");
}

TEST_CASE("hazard 27: a lost device is named with the commands in flight, and not called again") {
    {
        const strict::scope scope{{}};
        const test::plain plain{queue{}, failures_cl.text};
        ints host(2);
        strict::lose_after_launches(1);
        CHECK(plain.launch("add", range{2}, {host, 1}) == CL_OUT_OF_RESOURCES);
        CHECK(clFinish(plain.queue) == CL_INVALID_COMMAND_QUEUE);
    }
    const strict::scope scope{{}};
    long calls_until_named = 0;
    {
        const queue q{patient}, other = q.another();
        const add_kernel add{q};
        buffer<int> a{q, 2}, b{other, 2}, mapped{q, 2}, large{q, 4 << 20};
        const clsafe::pinned_array<int> pinned{q, 2};
        const auto mapping = mapped.map();
        add(2, a, 1);
        a.fill(0);
        const clsafe::event before = q.mark();
        before.wait();

        strict::lose_after_launches(2);
        const int line = __LINE__;
        for (int i = 0; i < 40; ++i) add(2, a, 1);
        b.fill(1);
        auto pending = a.read_async();
        const std::string cause = test::thrown<device_error>([&] { q.finish(); }).what();
        calls_until_named = strict::count().calls_after_loss;
        CHECK_MENTIONS(cause, "finish " + here(line + 4), "the device was lost",
                       "kernel 'add' " + here(line + 1), "a fill " + here(line + 2),
                       "the driver says: CL_OUT_OF_RESOURCES", "a stray access", "proved or checked");

        CHECK(cause.find(here(line - 5)) == std::string::npos);  // That fill was seen to end.

        const std::function<void()> later[] = {[&] { add(2, a, 1); },
                                               [&] { (void)large.read(); },
                                               [&] {
                                                   b.write({1, 2});
                                               },
                                               [&] { b.copy_from(a); },
                                               [&] { (void)a.map(); },
                                               [&] { a.native(); },
                                               [&] { pending.get(); },
                                               [&] { before.done(); },
                                               [&] { other.wait_for(before.native()); },
                                               [&] { other.flush(); },
                                               [&] { q.mark(); },
                                               [&] { q.another(); },
                                               [&] {
                                                   (void)buffer<int>{q, 1};
                                               },
                                               [&] {
                                                   (void)clsafe::pinned_array<int>{q, 1};
                                               },
                                               [&] {
                                                   (void)clsafe::image2d<clsafe::int4>{q, 1, 1};
                                               },
                                               [&] { (void)clsafe::sampler{q}; },
                                               [&] { (void)add_kernel{q}; }};
        for (const auto& call : later)
            CHECK_ERROR(call(), device_error, cause.substr(cause.find("the device was")));
        CHECK(buffer{queue{}, ints{4}}.read() == ints{4});
    }
    CHECK(strict::count().calls_after_loss == calls_until_named);
}

TEST_CASE("hazard 27: with checks off, the first launch that loses the device is named at its own line") {
    const strict::scope scope{{}};
    const queue q{clsafe::settings{.slice = patient.slice, .bounds = clsafe::bounds::off}};
    const add_kernel add{q};
    buffer<int> a{q, 2};
    strict::lose_after_launches(1);
    const std::string in_flight = "in flight:\n    kernel 'add' " + here(__LINE__ + 1);
    CHECK_ERROR(add(2, a, 1), device_error, in_flight, "a stray access");
}

TEST_CASE("hazard 27: the loss is found by whichever call waits first, or by none") {
    const std::function<void(const queue&, buffer<int>&)> waits[] = {
        [](const queue&, buffer<int>& a) { (void)a.read(); },
        [](const queue&, buffer<int>& a) {
            a.write({1, 2});
        },
        [](const queue&, buffer<int>& a) { (void)a.map(); },
        [](const queue& q, buffer<int>& a) { a.on(q.another()).read_async().get(); },
        [](const queue& q, buffer<int>&) {
            for (const clsafe::event e = q.mark(); !e.done();) {
            }
        },
        [](const queue&, buffer<int>& a) {
            for (int i = 0; i < 10'000; ++i) a.fill(i);
        },
        nullptr};
    for (const auto& wait : waits) {
        const strict::scope scope{{}};
        {
            const queue q{patient};
            const add_kernel add{q};
            buffer<int> a{q, 2};
            add(2, a, 1);
            strict::lose_after_launches(1);
            add(2, a, 1);
            if (wait) CHECK_ERROR(wait(q, a), device_error, "the device was lost", "kernel 'add'");
        }
        CHECK(strict::count().calls_after_loss <= 2);
    }
}

TEST_CASE("hazard 27: the evidence tells a watchdog, memory and a stray access apart") {
    using namespace clsafe::detail;
    const auto said = [](cl_int status, double waited, const char* driver, clsafe::watchdog watchdog,
                         bool checked = false) {
        return diagnose({status, {{"k", {}, true, checked}}, waited, 0.05, driver, watchdog});
    };
    using enum clsafe::watchdog;
    CHECK_MENTIONS(said(-5, 2, "", unknown), "a watchdog", "2.0 s", "CLSAFE_SLICE_MS", "clsafe::steps");
    CHECK_MENTIONS(said(-5, 0, "CL_LAUNCH_TIMEOUT", unknown), "a watchdog");
    CHECK_MENTIONS(said(-5, 2, "", absent), "a stray access", "CLSAFE_BOUNDS=always");
    CHECK_MENTIONS(said(-5, 0, "", present, true), "a stray access", "lists as not checked");
    CHECK_MENTIONS(said(-4, 2, "", present), "exhausted memory", "queue::memory()");
    CHECK_MENTIONS(diagnose({-5, {{"a read", {}}}, 0, 0.05, "", unknown}), "from outside this library");

#define CHECK_NAMED(code) CHECK(status_text(code) == join({#code " (", code, ")"}))
    CHECK_NAMED(CL_DEVICE_NOT_FOUND);
    CHECK_NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    CHECK_NAMED(CL_INVALID_VALUE);
    CHECK_NAMED(CL_INVALID_WORK_GROUP_SIZE);
    CHECK_NAMED(CL_INVALID_DEVICE_PARTITION_COUNT);
    CHECK(status_text(-9999) + status_text(-20) == "error -9999error -20");
}

void expect(bool right) {
    if (!right) throw std::logic_error{"a wrong result"};
}

/// Runs `program` once for each OpenCL call that it makes, with that call failing. It must end in an error of
/// clsafe's or with the right results. Then `after` runs, and no more than `kept` objects may be left.
/// Returns the functions that failed.
std::set<std::string> fail_each_call(
    const strict::limits& limits, const std::function<void()>& program,
    const std::function<void()>& after = [] {}, long kept = 0) {
    constexpr cl_int codes[] = {CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY, CL_MEM_OBJECT_ALLOCATION_FAILURE};
    const long rounds = std::getenv("CLSAFE_TEST_ALL_CODES") != nullptr ? 3 : 1;
    std::set<std::string> failed;
    for (long turn = 0;; ++turn) {
        const long nth = 1 + turn / rounds;
        const strict::scope scope{limits};
        strict::fail_call(nth, codes[turn % 3]);
        std::string outcome = "clsafe: no error";
        try {
            program();
        } catch (const std::exception& e) {
            outcome = dynamic_cast<const clsafe::error*>(&e) != nullptr
                          ? e.what()
                          : "not clsafe's: " + std::string{e.what()};
        }
        const std::string function = strict::failed_call() != nullptr ? strict::failed_call() : "";
        strict::fail_call(0, CL_SUCCESS);
        INFO("call ", nth, ", ", function, ", failed with ", codes[turn % 3], "; ", outcome);
        CHECK(outcome.starts_with("clsafe: "));
        CHECK(outcome.find("device was lost,") == std::string::npos);
        CHECK_NOTHROW(after());
        CHECK(strict::count().live_objects <= kept);
        CHECK(strict::count().live_bytes == 0);
        if (function.empty()) {
            CHECK(outcome == "clsafe: no error");
            std::printf("%ld calls failed in turn\n", nth - 1);
            return failed;
        }
        failed.insert(function);
    }
}

void check_reached(const std::set<std::string>& failed, std::initializer_list<const char*> functions) {
    for (const std::string function : functions) CHECK_MESSAGE(failed.contains(function), function);
}

/// Calls that are made once come first: how many an asynchronous transfer makes depends on when it ends.
void use_memory(const queue& q) {
    const clsafe::sampler sampler{q};
    clsafe::image3d<clsafe::int4> image{q, 2, 1, 2};
    image.write(std::array{clsafe::int4{7, 0, 0, 0}}, range{1, 1, 1}.offset(1, 0, 1));
    expect(image.read()[3].x == 7 && image.read()[2].x == 0);

    const queue other = q.another();
    buffer b{q, test::iota<int>(8)};
    b.view(1, 7).copy_from(b.view(0, 7));
    b.view(0, 2).on(other).fill(9);
    b.write(ints{-1, -2}, range{1, 2}.offset(3, 0), range{4, 2});
    b.view(2, 1).map()[0] = 20;
    ints corner(2);
    b.read(corner, range{1, 2}, range{4, 2});
    expect(corner == ints{9, 3});
    other.wait_for(q.mark());
    const auto pinned = b.read_async(clsafe::pinned_array<int>{q, 8}).get();
    expect(std::ranges::equal(pinned, ints{9, 9, 20, -1, 3, 4, 5, -2}));
    b.write_async(ints(8, 1));
    b = {};
    expect(buffer<int>{other, 8}.read() == ints(8));

    buffer<int> handed_out{q, 3};
    const auto adopted = buffer<int>::adopt(queue::adopt(q.native()), handed_out.native());
    handed_out.as<std::array<int, 3>>().fill({1, 2, 3});
    q.wait_for(other.mark().native());
    expect(adopted.read() == ints{1, 2, 3});
}

void use_kernels(const queue& q) {
    const add_kernel add{q};
    buffer<int> a{q, 4}, sums{q, 2};
    for (int i = 0; i < 3; ++i) add(4, a, 1);
    add.on(q.another())(3, a.view(1, 3), 1);
    clsafe::kernel_from<failures_cl, "scale">{q}(4, a, scaling{2, 0});
    clsafe::kernel_from<failures_cl, "count">{q}(4, a, clsafe::steps{0, 4});
    clsafe::kernel_from<failures_cl, "total">{q}(range{4}.local(2), a, sums, clsafe::per_item<int>{});
    expect(sums.read() == ints{26, 28});

    clsafe::image2d<clsafe::int4> image{q, 2, 1};
    image.write(std::array<clsafe::int4, 2>{{{1, 0, 0, 0}, {5, 0, 0, 0}}});
    clsafe::kernel_from<failures_cl, "look">{q}(1, image, clsafe::sampler{q}, sums);
    expect(sums.read() == ints{5, 28});

    ints host(4, 1);
    add(4, clsafe::chunked{host}, 2);
    expect(host == ints(4, 3));
    try {
        add(5, a, 0);
        q.finish();
        expect(false);
    } catch (const clsafe::bounds_error& e) {
        expect(e.index == 4);
    }
}

TEST_CASE("each call fails in turn: opening a device, and using its memory") {
    const auto failed = fail_each_call({}, [] { use_memory(queue{}); });
    check_reached(failed,
                  {"clGetPlatformIDs", "clCreateContext", "clCreateCommandQueue", "clCreateBuffer",
                   "clEnqueueUnmapMemObject", "clEnqueueFillImage", "clCreateSampler",
                   "clEnqueueReadBufferRect", "clEnqueueBarrierWithWaitList", "clWaitForEvents", "clFinish"});
}

TEST_CASE("each call fails in turn: launches, after which the queue still works") {
    const queue keeps_builds{patient};
    use_kernels(keeps_builds);
    keeps_builds.release_pool();
    std::optional<queue> q;
    const auto failed = fail_each_call(
        {},
        [&] {
            q = queue::adopt(keeps_builds.native_context(),
                             {.slice = patient.slice, .bounds = patient.bounds, .profile = true});
            use_kernels(*q);
            expect(!q->profile().empty());
        },
        [&] {
            try {
                if (q) q->finish();
            } catch (const clsafe::bounds_error& e) {
                // A fault outlasts a wait that the driver refused.
                expect(e.index == 4);
            }
            if (q) use_kernels(*q);
            q.reset();
            keeps_builds.release_pool();
        });
    check_reached(failed, {"clCreateKernel", "clSetKernelArg", "clEnqueueNDRangeKernel",
                           "clGetKernelWorkGroupInfo", "clGetEventProfilingInfo"});
}

TEST_CASE("each call fails in turn: builds, after which the same kernel still works") {
    static constexpr clsafe::source small_cl = R"(
        typedef struct { int factor; char unused; } scaling;
        __kernel void scale(__global int* a, scaling s) { a[get_global_id(0)] *= s.factor; })";
    std::optional<queue> q;
    const auto build_and_launch = [&] {
        const clsafe::program program{*q, small_cl};
        buffer a{*q, ints{1, 2}};
        const clsafe::any_kernel scale{program, "scale"};
        scale(2, a, scaling{3, 0});
        const clsafe::any_kernel sealed{clsafe::program::from_binary(*q, program.binary()), "scale"};
        sealed(1, a.view(1, 1), scaling{2, 0});
        expect(a.read() == ints{3, 12});
    };
    const clsafe::device device = queue{}.device();
    const auto failed = fail_each_call(
        {}, [&] { q.emplace(device, patient), build_and_launch(); },
        [&] {
            if (q) build_and_launch();
            q.reset();
        });
    check_reached(failed, {"clBuildProgram", "clCreateProgramWithBinary", "clGetProgramInfo"});
}

TEST_CASE("each call fails in turn: large transfers to a discrete device") {
    std::optional<queue> q;
    const ints sent = test::iota<int>(1'100'003);
    ints back(sent.size());
    const auto round_trip = [&] {
        buffer b{*q, sent};
        std::memset(back.data(), 0, back.size() * sizeof(int));
        b.read(back);
        expect(back == sent);
    };
    {
        const strict::scope scope{{.discrete = true}};
        q.emplace();
        for (int i = 0; i < 16; ++i) round_trip();
        q->release_pool();
    }
    constexpr long events_in_staging_ring = 32;
    const auto recover = [&] {
        round_trip();
        q->release_pool();
    };
    // Two threads make the calls, in another order each time, so one sweep can miss a function.
    constexpr int sweeps = 3;
    std::set<std::string> failed;
    for (int sweep = 0; sweep < sweeps; ++sweep)
        failed.merge(fail_each_call({.discrete = true}, round_trip, recover, events_in_staging_ring));
    check_reached(failed, {"clEnqueueWriteBuffer", "clEnqueueReadBuffer"});
}

}  // namespace
