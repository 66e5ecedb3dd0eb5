// Times unchanged kernels through clsafe against the C API in their authors' groups, and compares their bits.
//
// For each kernel there are three runners: the C API, clsafe with its defaults, and clsafe with
// `bounds::off`. Each clsafe runner launches until its tuning has settled. The runners then take turns, and
// the table has the median time of a launch. With --job, each runner is timed from its build to the end of
// two seconds of launches.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "workload.hpp"

namespace kernel_speed {
namespace {

constexpr const char* usage = R"(clsafe_kernel_speed [options]
  --kernels=DIR   the folder of the untuned kernels (kernels/bench)
  --public=DIR    the folder of the tuned ones; without it they are left out
  --filter=REGEX  only the kernels whose names match
  --held-back     also the kernels that are held back
  --warm=SECONDS  the most time that a kernel gets to settle (5)
  --small         the sizes for a CPU, on any device
  --fuel          compare the defaults with a launch that has no fuel, in place of one that has no checks
  --job           time two-second jobs, builds included, in place of warm launches
  --candidates    time nothing, and compare the bits of every candidate that the tuner has
CLSAFE_DEVICE chooses the device.
)";

struct options {
    std::string kernels = "kernels/bench";
    std::string public_kernels;
    std::string filter = ".*";
    double warm = 5;
    bool held_back = false;
    bool job = false;
    bool candidates = false;
    bool small = false;
    bool fuel = false;

    const char* baseline() const { return fuel ? "no fuel" : "bounds::off"; }
};

options read_options(const std::vector<std::string>& words) {
    options read;
    for (const std::string& word : words) {
        const std::string name = word.substr(0, word.find('='));
        const std::string value = word.substr(word.find('=') + 1);
        if (name == "--kernels") {
            read.kernels = value;
        } else if (name == "--public") {
            read.public_kernels = value;
        } else if (name == "--filter") {
            read.filter = value;
        } else if (name == "--warm") {
            read.warm = std::stod(value);
        } else if (name == "--held-back") {
            read.held_back = true;
        } else if (name == "--small") {
            read.small = true;
        } else if (name == "--fuel") {
            read.fuel = true;
        } else if (name == "--job") {
            read.job = true;
        } else if (name == "--candidates") {
            read.candidates = true;
        } else {
            throw std::runtime_error((name == "--help" ? "" : "unknown option " + word + "\n") + usage);
        }
    }
    return read;
}

kernel_text text_of(const entry& listed, const options& chosen) {
    const std::string path =
        ((listed.traits & tuned) != 0 ? chosen.public_kernels : chosen.kernels) + "/" + listed.file;
    const std::ifstream file{path};
    if (!file) throw std::runtime_error("cannot read " + path);
    std::ostringstream source;
    source << file.rdbuf();
    return {source.str(), listed.options, listed.kernel};
}

double now() { return clsafe::seconds{std::chrono::steady_clock::now().time_since_epoch()}.count(); }

/// The seconds for each of `count` launches in a row.
double time_launches(runner& timed, int count) {
    const double start = now();
    for (int number = 0; number < count; ++number) timed.launch(number);
    timed.finish();
    return (now() - start) / count;
}

/// How many launches take about that long.
int launches_in(double seconds, runner& timed) {
    time_launches(timed, 2);
    return std::max(2, static_cast<int>(seconds / time_launches(timed, 4)));
}

void require_bits(runner& examined, const bytes& expected) {
    if (examined.results() != expected)
        throw std::runtime_error("the bits differ:\n" + examined.report().text());
}

/// Returns the seconds that it took.
double settle(runner& tuned_runner, int batch, double most_seconds) {
    const double start = now();
    do {
        time_launches(tuned_runner, batch);
    } while (!tuned_runner.report().tuning.settled && now() - start < most_seconds);
    return now() - start;
}

/// The median time of a launch for each runner.
std::vector<double> take_turns(const std::vector<runner*>& runners, int batch) {
    constexpr std::size_t rounds = 7;
    std::vector<std::vector<double>> samples(runners.size());
    for (std::size_t turn = 0; turn < rounds * runners.size(); ++turn) {
        const std::size_t next = (turn + turn / runners.size()) % runners.size();
        samples[next].push_back(time_launches(*runners[next], batch));
    }
    std::vector<double> medians;
    for (std::vector<double>& times : samples) {
        std::ranges::sort(times);
        medians.push_back(times[rounds / 2]);
    }
    return medians;
}

/// Ratios, by the figure that they go into.
class figures {
public:
    void add(const std::string& figure, double ratio) { ratios_[figure].push_back(ratio); }

    void print() const {
        std::printf("\n| Figure | Kernels | Geometric mean | Least | Most |\n|---|--:|--:|--:|--:|\n");
        for (const auto& [figure, ratios] : ratios_) {
            double logarithms = 0;
            for (const double ratio : ratios) logarithms += std::log(ratio);
            std::printf("| %s | %zu | %.2f | %.2f | %.2f |\n", figure.c_str(), ratios.size(),
                        std::exp(logarithms / static_cast<double>(ratios.size())), std::ranges::min(ratios),
                        std::ranges::max(ratios));
        }
    }

private:
    std::map<std::string, std::vector<double>> ratios_;
};

void time_warm(const entry& listed, const options& chosen, const clsafe::queue& queue, figures& all) {
    const kernel_text text = text_of(listed, chosen);
    const workload work = listed.make();
    const auto plain = work.plain(queue, text);
    const bytes expected = plain->results();
    const int batch = launches_in(0.01, *plain);

    const auto safe = work.safe(queue, text);
    const double settling = settle(*safe, batch, chosen.warm);
    const auto baseline =
        chosen.fuel ? work.whole(queue, text)
                    : work.safe(clsafe::queue{clsafe::settings{.bounds = clsafe::bounds::off}}, text);
    settle(*baseline, batch, chosen.warm);
    const std::vector<double> times = take_turns({plain.get(), safe.get(), baseline.get()}, batch);
    require_bits(*safe, expected);
    require_bits(*baseline, expected);

    const double gain = times[0] / times[1];
    const clsafe::launch_report report = safe->report();
    std::printf("| %s | %.0f | %.2f | %.2f | %zu | %s%.1f | %zux%zux%zu | %s |\n", listed.kernel.c_str(),
                times[0] * 1e6, gain, times[1] / times[2], report.count(clsafe::access_state::checked),
                report.tuning.settled ? "" : "over ", settling, report.local[0], report.local[1],
                report.local[2], report.tuning.edits_text().c_str());
    all.add((listed.traits & tuned) != 0 ? "Speed-up, tuned" : "Speed-up, untuned", gain);
    if ((listed.traits & (tuned | held_back)) == held_back) all.add("Speed-up, untuned and held back", gain);
    all.add((listed.traits & by_data) != 0 ? "Speed-up, indexed by data" : "Speed-up, not indexed by data",
            gain);
    all.add(std::string{"Time over "} + chosen.baseline(), times[1] / times[2]);
}

/// The drivers' own caches must be off, since the kernel is built once to count the launches.
void time_job(const entry& listed, const options& chosen, figures& all) {
    const clsafe::queue queue{clsafe::settings{.cache_dir = ""}};
    const kernel_text text = text_of(listed, chosen);
    const workload work = listed.make();
    const int count = launches_in(2, *work.plain(queue, text));
    const auto time_whole = [&](const workload::maker& make) {
        const double start = now();
        time_launches(*make(queue, text), count);
        return now() - start;
    };
    const double plain = time_whole(work.plain);
    const double safe = time_whole(work.safe);
    std::printf("| %s | %d | %.2f | %.2f |\n", listed.kernel.c_str(), count, plain, plain / safe);
    all.add("Speed-up of a job", plain / safe);
}

/// With `specialise::eagerly` each launch is a trial, until there is no candidate left.
void compare_candidates(const entry& listed, const options& chosen) {
    constexpr int most_launches = 1000;
    const clsafe::queue queue{clsafe::settings{.specialise = clsafe::specialise::eagerly}};
    const kernel_text text = text_of(listed, chosen);
    const workload work = listed.make();
    const bytes expected = work.plain(queue, text)->results();
    const auto safe = work.safe(queue, text);
    std::set<std::string> edits;
    for (int launches = 0; launches == 0 || !safe->report().tuning.settled; ++launches) {
        if (launches == most_launches) throw std::runtime_error("its tuning does not settle");
        require_bits(*safe, expected);
        edits.insert(safe->report().tuning.edits_text());
    }
    std::printf("| %s | %zu |\n", listed.kernel.c_str(), edits.size());
}

/// Returns whether all kernels ran and gave the same bits.
bool run(const options& chosen) {
    const clsafe::queue queue;
    std::printf("Device: %s\n\n", std::string{queue.device().name()}.c_str());
    if (chosen.candidates) {
        std::puts("| Kernel | Sets of edits with the same bits |\n|---|--:|");
    } else if (chosen.job) {
        std::puts("| Kernel | Launches | C API, s | Speed-up |\n|---|--:|--:|--:|");
    } else {
        std::printf("| Kernel | C API, µs | Speed-up | Over %s | Checks | Settles in, s | Group | Edits |\n",
                    chosen.baseline());
        std::puts("|---|--:|--:|--:|--:|--:|---|---|");
    }
    figures all;
    bool passed = true;
    for (const entry& listed :
         all_entries(chosen.small || queue.device().type() != clsafe::device_type::gpu)) {
        if (!std::regex_match(listed.kernel, std::regex{chosen.filter})) continue;
        if ((listed.traits & held_back) != 0 && !chosen.held_back) continue;
        if ((listed.traits & tuned) != 0 && chosen.public_kernels.empty()) continue;
        try {
            if (chosen.candidates) {
                compare_candidates(listed, chosen);
            } else if (chosen.job) {
                time_job(listed, chosen, all);
            } else {
                time_warm(listed, chosen, queue, all);
            }
        } catch (const std::exception& failure) {
            std::printf("| %s | FAILED: %s |\n", listed.kernel.c_str(), failure.what());
            passed = false;
        }
        std::fflush(stdout);
    }
    if (!chosen.candidates) all.print();
    return passed;
}

}  // namespace
}  // namespace kernel_speed

int main(int argc, char** argv) {
    try {
        return kernel_speed::run(kernel_speed::read_options({argv + 1, argv + argc})) ? 0 : 1;
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "clsafe_kernel_speed: %s\n", failure.what());
        return 1;
    }
}
