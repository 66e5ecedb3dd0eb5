#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string_view>

#include "harness.hpp"

namespace {

constexpr const char* usage = R"(clsafe_bench [--small] [--seconds=S] [--warm=S] [--chart=FILE.svg]
  --small      sizes for a CPU device
  --seconds=S  the length of the long kernels of slices/ (10); the cliff takes half
  --warm=S     run clsafe's column for S more seconds before it is timed, so that it can tune its kernels
  --chart=F    write a bar chart of the jobs
Groups for --benchmark_filter: launch/ functor/ job/ group/ transfer/ churn/ calls/ checked/ spread/, and
the long ones, which run only when a filter selects them: slices/ stream/
CLSAFE_DEVICE chooses the device for every column. The flags of Google Benchmark apply too:
)";

/// The value of a flag such as `--seconds=2.5`.
double seconds_in(const std::string& flag) {
    const std::size_t equals = flag.find('=');
    char* end = nullptr;
    const double seconds = std::strtod(flag.c_str() + equals + 1, &end);
    if (*end != '\0' || !(seconds > 0 && seconds <= 600))
        throw std::runtime_error(flag.substr(0, equals) + " takes a number above 0 and up to 600");
    return seconds;
}

/// Takes this program's flags out of the command line.
bench::options take_options(int& argc, char** argv) {
    bench::options flags;
    int kept = 1;
    for (int i = 1; i < argc; ++i) {
        const std::string_view arg = argv[i];
        if (arg == "--small") {
            flags.small = true;
        } else if (arg.starts_with("--chart=")) {
            flags.chart = arg.substr(arg.find('=') + 1);
        } else if (arg.starts_with("--seconds=")) {
            flags.seconds = seconds_in(argv[i]);
        } else if (arg.starts_with("--warm=")) {
            flags.warm = seconds_in(argv[i]);
        } else {
            if (arg == "--help") std::cout << usage;
            argv[kept++] = argv[i];
        }
    }
    argc = kept;
    return flags;
}

int run(int argc, char** argv) {
    const bench::options flags = take_options(argc, argv);
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) return EXIT_FAILURE;

    // Opened first, so that a bad path does not cost a whole run.
    std::ofstream chart;
    if (!flags.chart.empty()) {
        chart.open(flags.chart);
        if (!chart) throw std::runtime_error("cannot write " + flags.chart);
    }

    bench::suite all{flags};
    const std::string device{all.queue.device().name()};
    benchmark::AddCustomContext("OpenCL device", device);
    for (auto add : {bench::add_launches, bench::add_jobs, bench::add_group_sizes, bench::add_transfers,
                     bench::add_churn, bench::add_memory_calls, bench::add_object_calls,
                     bench::add_bounds_checks, bench::add_slices, bench::add_stream, bench::add_spread})
        add(all);

    const std::string filter = benchmark::GetBenchmarkFilter();
    const std::size_t matched =
        benchmark::RunSpecifiedBenchmarks(filter.empty() ? "-^(slices|stream)/" : filter);
    benchmark::Shutdown();
    if (matched == 0) return EXIT_FAILURE;

    bench::write_tables(std::cout, device, all.results());
    if (chart.is_open()) bench::write_chart(chart, device, all.results());
    const bool failed = std::ranges::any_of(all.results(), &bench::result::failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace

int main(int argc, char** argv) {
    try {
        return run(argc, argv);
    } catch (const std::exception& failure) {
        std::cerr << "clsafe_bench: " << failure.what() << '\n';
        return EXIT_FAILURE;
    }
}
