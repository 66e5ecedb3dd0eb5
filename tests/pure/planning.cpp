// Groups, slices, predictions and pieces, against models of a device.
#include <doctest/doctest.h>

#include <clsafe/detail/plan/fuel.hpp>
#include <clsafe/detail/plan/pieces.hpp>
#include <clsafe/detail/plan/time_history.hpp>
#include <clsafe/detail/plan/tuning_candidates.hpp>

#include <cmath>
#include <functional>
#include <random>
#include <utility>

using namespace clsafe;
using namespace clsafe::detail;

namespace {

constexpr group_limits gpu{256, 1024, {1024, 1024, 64}, {}, 132, 48 << 10, false};
constexpr group_limits cpu{4096, 4096, {4096, 4096, 4096}, {}, 8, 1 << 20, true};

group_choice cooperative(const range& items, const group_limits& limits, std::uint64_t per_item = 0) {
    return choose_group({items, kernel_kind::cooperative, per_item != 0, 0, per_item}, limits);
}

struct timeline {
    std::size_t slices = 0;
    double longest = 0, total = 0;
};

/// Runs a 1-D schedule on a device that takes `seconds_of(cell)` for a step of a wave of such cells.
timeline simulate(const slice_rules& rules, const std::function<double(std::size_t)>& seconds_of) {
    timeline t;
    for (slice_schedule schedule{rules}; !schedule.done(); ++t.slices) {
        const slice s = schedule.next();
        double seconds = 10e-6;
        for (std::size_t at = 0; at < s.cells.size[0]; at += rules.wave)
            seconds += static_cast<double>(s.steps) * seconds_of(s.cells.first[0] + at);
        schedule.record(s, seconds);
        t.longest = std::max(t.longest, seconds), t.total += seconds;
    }
    return t;
}

slice_rules gpu_rules(std::size_t waves) {
    slice_rules rules;
    rules.least = 132, rules.wave = rules.round_to = 1056;
    rules.cells = {waves * rules.wave, 1, 1};
    rules.hides_latency = rules.may_have_cliff = true;
    return rules;
}

}  // namespace

TEST_CASE("every group that is chosen fits every limit") {
    std::mt19937 random{1};
    const auto up_to = [&](std::size_t most) { return 1 + random() % most; };
    for (int round = 0; round < 5000; ++round) {
        const group_limits limits{
            up_to(1024), 1024,          {up_to(1024), up_to(40), up_to(4)}, {}, up_to(64),
            up_to(9000), round % 2 == 0};
        const range items{up_to(100'000), up_to(round % 3 == 0 ? 1 : 300), up_to(3)};
        const auto fits = [&](const extent& local) {
            return volume(local) >= 1 && volume(local) <= limits.kernel && local[0] <= limits.item[0] &&
                   local[1] <= limits.item[1] && local[2] <= limits.item[2];
        };
        for (const extent& shape : shape_candidates(items.size(), items.stated_local(), limits))
            REQUIRE(fits(shape));
        const std::uint64_t per_item = up_to(limits.local_memory);
        const group_choice choice = cooperative(items, limits, per_item);
        REQUIRE(choice.refusal == group_refusal::none);
        REQUIRE((fits(choice.local) && divides(choice.local, items.size())));
        REQUIRE(std::has_single_bit(volume(choice.local)));
        REQUIRE(volume(choice.local) * per_item <= limits.local_memory);
    }
}

TEST_CASE("an independent kernel gets a full group whatever its range") {
    CHECK(default_group({10'000'019, 1, 1}, gpu) == extent{256, 1, 1});
    CHECK(default_group({4099, 4099, 1}, gpu) == extent{32, 8, 1});
    CHECK(default_group({1, 1'000'003, 1}, gpu) == extent{1, 256, 1});
    CHECK(fitted_group({641, 479, 1}, cpu) == extent{641, 1, 1});
    CHECK(fitted_group({1'000'003, 1, 1}, cpu) == extent{2048, 1, 1});
}

TEST_CASE("a cooperative kernel keeps its size or is refused") {
    CHECK(cooperative(range{512}.local(64), gpu).local == extent{64, 1, 1});
    CHECK(cooperative(range{2048}.local(1024), gpu).recompile);
    CHECK(cooperative(range{512}, gpu).refusal == group_refusal::missing);
    CHECK(cooperative(range{500}.local(64), gpu).refusal == group_refusal::does_not_divide);
    CHECK(cooperative(range{4096}.local(2048), gpu).refusal == group_refusal::above_device);
    CHECK(cooperative(range{1, 1, 128}.local(1, 1, 128), gpu).refusal == group_refusal::above_item_limit);
    CHECK(cooperative(range{512}.local(256), gpu, 1024).refusal == group_refusal::local_memory);
    CHECK(cooperative(range{500}.local(64).any_local(), gpu).local == extent{4, 1, 1});
}

TEST_CASE("slices cover each cell once in each interval of steps, in order") {
    std::mt19937 random{2};
    const auto up_to = [&](std::size_t most) { return 1 + random() % most; };
    for (int round = 0; round < 1000; ++round) {
        slice_rules rules;
        rules.cells = {up_to(20), up_to(6), up_to(4)};
        rules.largest = {up_to(30), up_to(8), up_to(8)};
        rules.steps = up_to(round % 2 == 0 ? 1 : 20);
        rules.least = up_to(8), rules.wave = up_to(16), rules.round_to = up_to(16);
        rules.hides_latency = up_to(2) == 1, rules.may_have_cliff = up_to(2) == 1;
        rules.known_peak = up_to(2) == 1 ? 0 : 1e-4 * static_cast<double>(up_to(1000));
        std::vector<std::uint64_t> done(volume(rules.cells));
        bool right = true;
        for (slice_schedule schedule{rules}; !schedule.done();) {
            const slice s = schedule.next();
            const extent &first = s.cells.first, &size = s.cells.size;
            right &= *std::min_element(done.begin(), done.end()) == s.first_step && s.work() > 0;
            for (std::size_t d = 0; d < 3; ++d)
                REQUIRE((size[d] <= rules.largest[d] && first[d] + size[d] <= rules.cells[d]));
            for (std::size_t i = 0; i < volume(size); ++i) {
                const std::size_t x = first[0] + i % size[0], y = first[1] + i / size[0] % size[1],
                                  z = first[2] + i / size[0] / size[1];
                std::uint64_t& steps = done[(z * rules.cells[1] + y) * rules.cells[0] + x];
                right &= std::exchange(steps, steps + s.steps) == s.first_step;
            }
            schedule.record(s, 1e-4 * static_cast<double>(up_to(1000)));
        }
        REQUIRE(right);
        REQUIRE(done == std::vector<std::uint64_t>(done.size(), rules.steps));
    }
}

TEST_CASE("uniform work runs in slices near the budget, at little cost") {
    const timeline t = simulate(gpu_rules(2000), [](std::size_t) { return 0.005; });
    CHECK(t.longest < 0.1);
    CHECK(t.total < 10 * 1.01);
    CHECK(t.slices < 250);
}

TEST_CASE("a cliff of 10,000 times in the last tenth stays within a watchdog") {
    const slice_rules rules = gpu_rules(5000);
    const auto cliff = [&](std::size_t cell) { return cell < rules.cells[0] / 10 * 9 ? 2e-6 : 0.02; };
    CHECK(simulate(rules, cliff).longest < 0.5);
    slice_rules unguarded = rules;
    unguarded.may_have_cliff = false;
    CHECK(simulate(unguarded, cliff).longest > 5);
}

TEST_CASE("steps are cut when one work-item is too long") {
    slice_rules rules = gpu_rules(1);
    rules.steps = 1'000'000;
    const timeline t = simulate(rules, [](std::size_t) { return 1e-5; });
    CHECK(t.longest < 0.1);
    CHECK(t.slices < 250);
}

TEST_CASE("exact work scales a timed launch, but a long launch is not judged by a much shorter one") {
    time_history history;
    history.record({1e6, 100}, 1e-4, 1e-8, 0.05);
    CHECK(history.predict({1e5, 10}, 0.05).seconds == doctest::Approx(1e-5));
    CHECK(history.predict({2e7, 100}, 0.05).seconds == doctest::Approx(2e-3));
    CHECK(history.predict({1e6, 300}, 0.05).seconds == doctest::Approx(3e-4));
    CHECK(!history.predict({1e8, 100}, 0.05).known());
    // A far larger launch shows that the loops cost more than the small one suggests.
    history.record({1e10, 1e6, {1}}, 4, 1e-4, 0.05);
    CHECK(history.predict({1e7, 1000}, 0.05).seconds == doctest::Approx(4e-3));
}

TEST_CASE("where data decides the work, only a launch with scalars within a factor of two is a guide") {
    time_history history;
    const auto launch = [](double count, double real) { return magnitudes{1000, 1, {count}, {real}}; };
    history.record(launch(10, 1), 0.01, 1e-5, 0.05);
    CHECK(history.predict(launch(15, 1.9), 0.05).seconds == doctest::Approx(0.015));
    for (const magnitudes& other : {launch(21, 1), launch(4, 1), launch(-10, 1), launch(10, 1e-6)})
        CHECK(!history.predict(other, 0.05).known());
}

TEST_CASE("fuel finds the slice's length on fast and slow devices, and stays below a driver's cap") {
    for (const double seconds_for_unit : {1e-10, 1e-8, 1e-6}) {
        fuel_gauge gauge{{}, {false, 132}, 0.05, false};
        std::uint32_t fuel = gauge.to_start(1024);
        for (int slice = 0; slice < 6; ++slice) {
            gauge.record(fuel, 1024, fuel * seconds_for_unit);
            fuel = gauge.to_continue(1024);
        }
        CHECK(fuel * seconds_for_unit == doctest::Approx(0.05).epsilon(0.01).scale(0));
    }
    CHECK(fuel_gauge{{.loop_cap = 65535}, {true, 2}, 0.05, true}.to_start(1) == 65535);
}

TEST_CASE("devices of unlike speed finish their pieces together") {
    for (const double slower : {1.0, 3.0, 1000.0}) {
        constexpr std::uint64_t rows = 1'000'000;
        const double row_seconds[] = {1e-5, 1e-5 * slower};
        piece_dealer dealer{rows, 0.05};
        dealer.add_device(16, rows / 4, 1), dealer.add_device(16, rows / 4, 1);
        double clock[2] = {};
        piece held[2];
        std::uint64_t next = 0;
        while (dealer.remaining() > 0) {
            const std::size_t d = clock[1] < clock[0] ? 1 : 0;
            if (held[d].rows != 0)
                dealer.finished(d, held[d], static_cast<double>(held[d].rows) * row_seconds[d]);
            held[d] = dealer.take(d);
            REQUIRE(std::exchange(next, next + held[d].rows) == held[d].first);
            clock[d] += static_cast<double>(held[d].rows) * row_seconds[d];
        }
        CHECK(next == rows);
        CHECK(std::max(clock[0], clock[1]) < 1.02 * 10 / (1 + 1 / slower));
    }
}

TEST_CASE("finished pieces are kept in order, and joined where they touch") {
    std::vector<piece> done;
    for (const piece finished : {piece{20, 5}, piece{0, 10}, piece{30, 5}, piece{10, 10}})
        add_piece(done, finished);
    REQUIRE(done.size() == 2);
    CHECK((done[0].first == 0 && done[0].rows == 25));
    CHECK((done[1].first == 30 && done[1].rows == 5));
}
