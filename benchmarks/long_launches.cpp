// slices/ and spread/: launches of seconds, sized from the device's measured speed.
#include <optional>
#include <stop_token>
#include <thread>

#include "adapters/c_api.hpp"
#include "adapters/safe.hpp"
#include "problems.hpp"

namespace bench {
namespace {

using u32 = std::uint32_t;
using clock = std::chrono::steady_clock;
using scramble_kernel = safe_kernel<kernels::scramble>;

/// The scalar arguments of one launch of scramble.
struct workload {
    std::size_t items;
    int rounds;
    std::size_t cliff = items;
    int cliff_rounds = 0;

    /// For a state that starts as zeros.
    expectation<u32> wanted() const {
        if (rounds > 1 << 24) return expectation<u32>::between_columns(items);
        return {items, 0, [&](std::size_t i) { return scrambled(0, i, i < cliff ? rounds : cliff_rounds); }};
    }

    template <class Kernel, class State>
    void launch(Kernel&& kernel, State&& state) const {
        kernel(items, as_int(items), rounds, as_int(cliff), cliff_rounds, std::forward<State>(state));
    }
};

/// The rounds at which one plain launch over `items` takes `seconds`.
int rounds_for(c_api& api, std::size_t items, double seconds) {
    auto scramble = api.kernel<kernels::scramble>();
    auto state = api.create<u32>(items);
    const auto time_of = [&](int rounds) {
        return seconds_for([&] {
            scramble(extent<1>{items}, as_int(items), rounds, as_int(items), 0, state);
            api.finish();
        });
    };
    time_of(1);  // Pays for allocation and compilation.
    int rounds = 16;
    double time = time_of(rounds);
    for (; time < 0.05 && rounds < 1 << 26; time = time_of(rounds)) rounds *= 4;
    return static_cast<int>(std::clamp(rounds * seconds / time, 1.0, 2e9));
}

/// A new queue and kernel for each run, so that nothing is known about the launch beforehand.
struct first_launch {
    first_launch(cl_device_id device, std::size_t items) : q{clsafe::device{device}}, state{q, items} {
        q.finish();
    }

    clsafe::queue q;
    scramble_kernel kernel{q};
    clsafe::buffer<u32> state;
};

struct slices_data {
    slices_data(cl_device_id on, workload of) : device(on), load(of), wanted(of.wanted()) {}

    void check(bool thorough) {
        const std::vector<u32> state = fresh->state.read();
        wanted.check(state, thorough);
        // Scrambling is one to one, so at most one item on each side of the cliff ends as zero.
        if (std::ranges::count(state, 0u) > 2) throw std::runtime_error("some work-items did not run");
    }

    cl_device_id device;
    workload load;
    expectation<u32> wanted;
    std::optional<first_launch> fresh;
    double cancel_delay = 0;
};

column sliced(slices_data& data) {
    return {safe::name,
            role::subject,
            {.before = [&data](bool) { data.fresh.emplace(data.device, data.load.items); },
             .run =
                 [&data] {
                     data.load.launch(data.fresh->kernel, data.fresh->state);
                     data.fresh->q.finish();
                 },
             .check = [&data](bool thorough) { data.check(thorough); },
             .counters =
                 [&data] {
                     const auto report = data.fresh->kernel.report();
                     return std::map<std::string, double>{
                         {"slices", static_cast<double>(report.slices)},
                         {"longest_slice_ms", 1e3 * report.longest_slice.count()}};
                 }}};
}

column plain(c_api& api, slices_data& data) {
    auto run = [load = data.load, scramble = api.kernel<kernels::scramble>()](auto& state) mutable {
        scramble(extent<1>{load.items}, as_int(load.items), load.rounds, as_int(load.cliff),
                 load.cliff_rounds, state);
    };
    return {"plain", role::baseline, device_trial(api, data.wanted, std::move(run))};
}

/// The time is that from the stop request until `cancelled` is caught. The check is that the queue
/// still computes.
column cancelled(slices_data& data, double request_after) {
    const auto run = [&data, request_after] {
        std::stop_source stop;
        clock::time_point requested;
        std::jthread timer{[&] {
            std::this_thread::sleep_for(std::chrono::duration<double>(request_after));
            requested = clock::now();
            stop.request_stop();
        }};
        try {
            data.load.launch(data.fresh->kernel.with({.stop = stop.get_token()}), data.fresh->state);
        } catch (const clsafe::cancelled&) {
            const clock::time_point caught = clock::now();
            timer.join();
            data.cancel_delay = std::chrono::duration<double>(caught - requested).count();
            return;
        }
        throw std::runtime_error("the launch ran to its end despite the stop request");
    };
    const auto still_usable = [&data](bool thorough) {
        const workload brief{1024, 10};
        clsafe::buffer<u32> state{data.fresh->q, brief.items};
        brief.launch(data.fresh->kernel, state);
        brief.wanted().check(state.read(), thorough);
    };
    trial work = sliced(data).work;
    return {
        safe::name, role::subject, {work.before, run, still_usable, [&data] { return data.cancel_delay; }}};
}

using owned_device = owned<cl_device_id, clReleaseDevice>;

/// One-core parts of the first CPU device that can be split into at least two.
std::vector<owned_device> cpu_cores() {
    cl_uint platform_count = 0;
    check(clGetPlatformIDs(0, nullptr, &platform_count), "clGetPlatformIDs");
    std::vector<cl_platform_id> platforms(platform_count);
    check(clGetPlatformIDs(platform_count, platforms.data(), nullptr), "clGetPlatformIDs");
    for (cl_platform_id platform : platforms) {
        constexpr cl_device_partition_property by_core[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
        cl_device_id cpu = nullptr;
        cl_uint count = 0;
        if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cpu, nullptr) != CL_SUCCESS ||
            clCreateSubDevices(cpu, by_core, 0, nullptr, &count) != CL_SUCCESS || count < 2)
            continue;
        std::vector<cl_device_id> parts(count);
        check(clCreateSubDevices(cpu, by_core, count, parts.data(), nullptr), "clCreateSubDevices");
        return std::vector<owned_device>(parts.begin(), parts.end());
    }
    throw unavailable("no CPU device can be split into one-core sub-devices");
}

struct spread_data {
    std::vector<owned_device> cores = cpu_cores();
    std::vector<u32> state = {};
    expectation<u32> wanted = {};
};

/// A chunked launch of about a second on `main`, alone and together with `added`.
lineup spread(std::shared_ptr<spread_data> data, clsafe::queue main, clsafe::queue added, std::size_t items) {
    c_api probe{main};
    const workload load{items, rounds_for(probe, items, 1.0)};
    data->state.resize(items);
    data->wanted = load.wanted();
    const auto on = [&](auto handle) {
        return trial{[&shared = *data](bool) { std::ranges::fill(shared.state, 0u); },
                     copyable([&shared = *data, load, main, kernel = std::move(handle)]() mutable {
                         load.launch(kernel, clsafe::chunked{shared.state});
                         main.finish();
                     }),
                     [&shared = *data](bool thorough) { shared.wanted.check(shared.state, thorough); }};
    };
    return {data,
            {{"alone", role::peer, on(scramble_kernel{main})},
             {"together", role::subject, on(scramble_kernel{main}.with({.also_on = {added}}))}}};
}

}  // namespace

void add_slices(suite& all) {
    // Enough items that one wave of a big GPU is well within a slice.
    const std::size_t items = all.pick(1u << 27, 1u << 18);
    const double seconds = all.flags.seconds;
    const auto uniform = [&all, items](double length) {
        return std::make_shared<slices_data>(all.queue.native_device(),
                                             workload{items, rounds_for(all.api<c_api>(), items, length)});
    };
    constexpr schedule once{.warm_ups = 0, .rounds = 1};

    all.add("slices/uniform", once, [=, &all] {
        const auto data = uniform(seconds);
        return lineup{data, {sliced(*data), plain(all.api<c_api>(), *data)}};
    });
    all.add("slices/serial", once, [=, &all] {
        // So few work-items leave no range to cut, and their loops must pause.
        const std::size_t few = all.pick(1024U, 2U);
        const auto data = std::make_shared<slices_data>(
            all.queue.native_device(), workload{few, rounds_for(all.api<c_api>(), few, seconds)});
        return lineup{data, {sliced(*data), plain(all.api<c_api>(), *data)}};
    });
    all.add("slices/cliff", once, [=, &all] {
        // A tenth of the items at 10,000 times the rounds cost as much as all of them at 1,000 times.
        const int rounds = std::clamp(rounds_for(all.api<c_api>(), items, seconds / 2) / 1000, 1, 200'000);
        const auto data = std::make_shared<slices_data>(
            all.queue.native_device(), workload{items, rounds, items - items / 10, rounds * 10'000});
        return lineup{data, {sliced(*data)}};
    });
    all.add("slices/cancel", {.warm_ups = 0, .rounds = 3}, [=] {
        // The request must find the launch under way: past its builds and its first small slices.
        const auto data = uniform(std::max(seconds, 4.0));
        return lineup{data, {cancelled(*data, 1.0)}};
    });
}

void add_spread(suite& all) {
    const auto queue_on = [](const owned_device& core) { return clsafe::queue{clsafe::device{core.get()}}; };
    constexpr schedule plan{.warm_ups = 1, .rounds = 2};
    all.add("spread/two_cores", plan, [=] {
        const auto data = std::make_shared<spread_data>();
        return spread(data, queue_on(data->cores[0]), queue_on(data->cores[1]), 1 << 20);
    });
    all.add("spread/default_and_one_core", plan, [=, &all] {
        const auto data = std::make_shared<spread_data>();
        return spread(data, all.queue, queue_on(data->cores[0]), all.pick(1u << 24, 1u << 20));
    });
}

}  // namespace bench
