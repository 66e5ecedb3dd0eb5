#include "harness.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>

namespace bench {
namespace {

double run_checked(column& one, bool thorough) {
    try {
        one.work.before(thorough);
        const double seconds = seconds_for(one.work.run);
        one.work.check(thorough);
        return one.work.own_time ? one.work.own_time() : seconds;
    } catch (const std::exception& failure) {
        throw std::runtime_error(one.name + ": " + failure.what());
    }
}

/// The benchmark's own time is the subject's; each column's median is a counter.
void measure(benchmark::State& state, schedule plan, double warm_seconds, std::vector<column>& columns,
             result& row) {
    if (row.timings.empty())
        for (const column& one : columns) row.timings.push_back({one.name, one.part, {}});

    for (int i = 0; i < plan.warm_ups; ++i)
        for (column& one : columns) run_checked(one, i == 0);
    for (column& one : columns) {
        double spent = 0;
        while (one.part == role::subject && spent < warm_seconds) spent += run_checked(one, false);
    }

    int round = 0;
    for ([[maybe_unused]] auto iteration : state) {
        for (std::size_t turn = 0; turn < columns.size(); ++turn) {
            const std::size_t i = (turn + static_cast<std::size_t>(round)) % columns.size();
            const double seconds = run_checked(columns[i], round + 1 == plan.rounds) / plan.operations;
            row.timings[i].samples.push_back(seconds);
            if (columns[i].part == role::subject) state.SetIterationTime(seconds);
        }
        ++round;
    }

    for (const column& one : columns)
        if (one.work.counters)
            for (const auto& [name, value] : one.work.counters())
                state.counters[name] = row.counters[name] = value;
    for (const timing& one : row.timings) state.counters[one.name] = one.median();
}

}  // namespace

double timing::median() const {
    std::vector<double> sorted = samples;
    std::ranges::sort(sorted);
    return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

void suite::add(const std::string& name, schedule plan, std::function<lineup()> make) {
    result& row = results_.emplace_back(result{name});
    const auto body = [this, &row, plan, make = std::move(make)](benchmark::State& state) {
        try {
            lineup ready = make();
            measure(state, plan, flags.warm, ready.columns, row);
        } catch (const std::exception& failure) {
            row.timings.clear();
            row.problem = failure.what();
            row.failed = dynamic_cast<const unavailable*>(&failure) == nullptr;
            state.SkipWithError(((row.failed ? "" : "skipped: ") + row.problem).c_str());
        }
    };
    benchmark::RegisterBenchmark(name.c_str(), body)
        ->Iterations(plan.rounds)
        ->UseManualTime()
        ->Unit(plan.operations > 1 ? benchmark::kMicrosecond : benchmark::kMillisecond);
}

}  // namespace bench
