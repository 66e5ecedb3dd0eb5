// Generated kernels give the bits of a plain launch in every variant, and each planted fault is named.
//
// Each kernel is launched plainly, then through clsafe in several mixes and with its planted access pushed
// outside, and last with so little fuel that its loops pause. On Oclgrind, anything that the simulator prints
// is a failure too, so no stray access may really happen. These variables set the size of the run;
// tests/generator/run spreads one over cores.
//
//     CLSAFE_TEST_SEED        the first kernel's seed; the others follow it
//     CLSAFE_TEST_KERNELS     how many kernels
//     CLSAFE_TEST_SIZE        the most statements in a kernel
//     CLSAFE_TEST_MIXES       how many mixes for each kernel, from 1 to 24; each can cost a build
//     CLSAFE_TEST_TUNED       one kernel in this many also runs as each of the tuner's candidates
//     CLSAFE_TEST_BATCH       how many kernels share a program
//     CLSAFE_TEST_REFERENCE   another device for the plain launches, if this one's compiler is in doubt
//     CLSAFE_TEST_KEEP        a folder for the source of each kernel that fails
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>

#include "launches.hpp"
#include "support/test.hpp"

namespace generator {
namespace {

using std::to_string;

int from_environment(const char* name, int otherwise) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::stoi(text) : otherwise;
}

int count_lines(const std::string& text) { return static_cast<int>(std::ranges::count(text, '\n')); }

/// Collects what Oclgrind prints, until the end of the scope.
struct captured_errors {
    std::ostringstream text;
    std::streambuf* usual = std::cerr.rdbuf(text.rdbuf());
    ~captured_errors() { std::cerr.rdbuf(usual); }
};

/// How often each thing was really exercised.
using tally = std::map<std::string, int>;

/// All 24 mixes. The first two are the extremes, and the order of the others depends on the seed.
std::vector<mix> mixes_for(unsigned seed) {
    const std::optional<clsafe::bounds> modes[] = {std::nullopt, clsafe::bounds::off, clsafe::bounds::always};
    std::vector<mix> mixes;
    for (const auto& mode : modes)
        for (int bits = 0; bits < 8; ++bits)
            mixes.push_back({mode, (bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0});
    std::swap(mixes[1], mixes[7]);
    std::mt19937 random{seed};
    for (std::size_t i = 2; i < mixes.size(); ++i)
        std::swap(mixes[i], mixes[i + random() % (mixes.size() - i)]);
    return mixes;
}

/// Puts one kernel through all its launches, and throws at the first thing that is wrong.
class trial {
public:
    trial(const clsafe::queue& queue, const clsafe::program& program, const test::plain& plain,
          const kernel& drawn, int lines_before, tally& counts)
        : queue_{queue},
          compiled_{program, drawn.name},
          drawn_{drawn},
          items_{range_for(drawn, queue.device())},
          expected_{launch_plainly(plain, drawn, items_, harmless_push(drawn))},
          line_{lines_before + drawn.planted.line},
          counts_{counts} {}

    void run(std::size_t mix_count) {
        std::vector<mix> mixes = mixes_for(drawn_.seed);
        mixes.resize(std::min(mix_count, mixes.size()));
        for (const mix& each : mixes) expect_same_bits(each);

        // These reuse the variants of the first two mixes where they can.
        mix faulty = mixes[drawn_.seed % std::min<std::size_t>(2, mixes.size())];
        faulty.on_views |= drawn_.planted.through_integer;
        faulty.long_constants &= drawn_.planted.object != "c";
        for (const push& each : faulty_pushes()) {
            expect_same_bits(faulty);
            expect_fault(faulty, each);
        }
        expect_same_bits(faulty);
    }

    /// For a queue with `specialise::eagerly`, where each launch is a trial. The faults come last, when they
    /// may meet a specialised variant, or make it fall back.
    void run_each_candidate() {
        const mix circumstances{std::nullopt, false, drawn_.planted.through_integer || drawn_.seed % 2 == 0};
        // Where memory decides how long a loop runs, no trial starts until the times have been steady.
        constexpr int most_launches = 60;
        for (int launches = 0; launches < most_launches; ++launches) {
            expect_same_bits(circumstances);
            if (compiled_.report().tuning.settled) break;
        }
        counts_["kernels tuned to the end"] += compiled_.report().tuning.settled ? 1 : 0;
        for (const push& each : faulty_pushes()) expect_fault(circumstances, each);
    }

    /// For a kernel that was made with little fuel, so that its loops pause and resume.
    void run_resumed() {
        const mix circumstances{std::nullopt, false, drawn_.planted.through_integer || drawn_.seed % 2 == 0};
        expect_same_bits(circumstances);
        counts_["of them resumed"] += compiled_.report().slices > 1 ? 1 : 0;
        for (const push& each : faulty_pushes()) expect_fault(circumstances, each);
    }

private:
    void require(bool holds, const std::string& problem) const {
        if (!holds) throw std::runtime_error{problem + " [" + doing_ + "]"};
    }

    outcome launch(mix circumstances, push steering) {
        doing_ = circumstances.text() + "; victim " + to_string(steering.victim) + ", stray " +
                 to_string(steering.stray);
        try {
            return launch_safely(queue_, compiled_, drawn_, circumstances, steering);
        } catch (const clsafe::error& error) {
            throw std::runtime_error{"refused: " + std::string{error.what()} + " [" + doing_ + "]"};
        }
    }

    void expect_same_bits(const mix& circumstances) {
        const outcome seen = launch(circumstances, harmless_push(drawn_));
        if (seen.error) require(false, std::string{"false alarm: "} + seen.error->what());
        require(seen.damage.empty(), "a harmless launch changed " + seen.damage);
        require(seen.results == expected_, "the results differ from the plain launch's");
        require(seen.report.kind != clsafe::kernel_kind::sealed, "sealed: " + seen.report.text());

        const bool moved =
            std::ranges::any_of(seen.report.arguments, &clsafe::argument_report::moved_to_global);
        ++counts_["launches with the same bits"];
        counts_["of them checked"] += seen.report.checked ? 1 : 0;
        counts_["of them masked"] += seen.report.padding > 0 ? 1 : 0;
        counts_["of them sliced"] += seen.report.slices > 1 ? 1 : 0;
        counts_["of them specialised"] += seen.report.tuning.edits_text().empty() ? 0 : 1;
        counts_["of them on views"] += circumstances.on_views ? 1 : 0;
        counts_["of them with moved constants"] += moved ? 1 : 0;
    }

    int planted_length() const {
        return drawn_.planted.length != 0 ? drawn_.planted.length : count_items(items_) * cells;
    }

    std::vector<push> faulty_pushes() const {
        const planted_access& planted = drawn_.planted;
        // Just outside a pointer that was an integer there may be another object, which it may rightly use.
        // Oclgrind keeps all objects far apart.
        const bool near_is_stray =
            !planted.through_integer || planted.in_buffer || test::runs_on(queue_, "oclgrind");
        if (planted.trigger == trigger::shift || planted.trigger == trigger::loop) {
            if (!near_is_stray) return {};
            return {{.stray = planted.last_inside + 1}};
        }
        std::vector<int> reaching;
        for (std::size_t item = 0; item < expected_.marks.size(); ++item)
            if ((expected_.marks[item] & reached_planted_access) != 0)
                reaching.push_back(static_cast<int>(item));
        if (reaching.empty()) return {};
        const int victim = reaching[drawn_.seed % reaching.size()];
        constexpr int far = 1 << 28;
        std::vector<push> pushes{{victim, drawn_.seed % 2 == 0 ? far : -far}};
        if (!near_is_stray) return pushes;
        pushes.push_back({victim, planted_length() - planted.width + 1});
        pushes.push_back({victim, -1});
        // In bytes, this wraps to 0 in 32 bits.
        if (planted.in_buffer && !planted.through_integer) pushes.push_back({victim, 1 << 30});
        return pushes;
    }

    int item_number(const std::array<std::uint64_t, 3>& id) const {
        std::uint64_t number = 0;
        for (std::size_t dimension = 3; dimension-- > 0;)
            number = number * items_.size()[dimension] + id[dimension] - items_.first()[dimension];
        return static_cast<int>(number);
    }

    void expect_fault(const mix& circumstances, push steering) {
        const planted_access& planted = drawn_.planted;
        const outcome seen = launch(circumstances, steering);
        require(seen.damage.empty(), "a stray access to " + planted.object + " changed " + seen.damage);
        if (!seen.error) return require(false, "missed a stray access to " + planted.object);

        const clsafe::bounds_error& error = *seen.error;
        const std::string said = std::string{": "} + error.what();
        const bool has_victim = steering.victim >= 0;
        require(error.kernel == drawn_.name, "wrong kernel" + said);
        require(static_cast<int>(error.line) == line_, "wrong line, not " + to_string(line_) + said);
        require(error.write == planted.write, "wrong direction" + said);
        require(!has_victim || item_number(error.work_item) == steering.victim, "wrong work-item" + said);
        ++counts_["faults named"];
        if (planted.through_integer) return;

        const int first_outside = has_victim && steering.stray < 0 ? steering.stray
                                  : has_victim ? std::max(steering.stray, planted_length())
                                               : planted_length();
        require(error.argument.ends_with(planted.object), "wrong object, not " + planted.object + said);
        require(static_cast<int>(error.length) == planted_length(), "wrong length" + said);
        require(error.index == first_outside, "wrong index, not " + to_string(first_outside) + said);
        ++counts_["of them with object, index and length"];
    }

    const clsafe::queue& queue_;
    const clsafe::any_kernel compiled_;
    const kernel& drawn_;
    const clsafe::range items_;
    const results expected_;
    const int line_;
    tally& counts_;
    std::string doing_;
};

void report_failure(const kernel& drawn, const std::string& problem) {
    FAIL_CHECK("seed " << drawn.seed << ": " << problem);
    const char* const folder = std::getenv("CLSAFE_TEST_KEEP");
    if (folder == nullptr) return;
    std::ofstream{std::string{folder} + "/" + drawn.name + ".cl"} << prelude << drawn.text << "/* " << problem
                                                                  << " */\n";
}

std::string options_for(const clsafe::queue& queue) {
    return std::string{"-w "} + test::unoptimised_on_oclgrind(queue);
}

/// If a driver ends the process, tests/generator/run learns from the last such line where to go on.
void announce(const kernel& drawn, const char* step) {
    std::printf("starting: %u %s\n", drawn.seed, step);
    std::fflush(stdout);
}

/// Returns how many of the kernels passed.
int try_batch(const clsafe::queue& queue, const clsafe::queue& reference,
              const std::vector<kernel>& kernels) {
    std::string source = prelude;
    for (const kernel& each : kernels) source += each.text;
    const clsafe::program program{queue, source, options_for(queue)};
    const clsafe::queue eager{queue.device(), {.specialise = clsafe::specialise::eagerly}};
    const clsafe::program eager_program{eager, source, options_for(eager)};
    const auto tuned_every = static_cast<unsigned>(std::max(1, from_environment("CLSAFE_TEST_TUNED", 4)));
    const test::plain plain{reference, source, options_for(reference).c_str()};
    const auto mix_count = static_cast<std::size_t>(std::max(1, from_environment("CLSAFE_TEST_MIXES", 3)));
    int lines_before = count_lines(prelude);
    int passed = 0;
    for (const kernel& each : kernels) {
        const captured_errors printed;
        tally counts;
        try {
            announce(each, "the plain launch");
            trial untuned{queue, program, plain, each, lines_before, counts};
            announce(each, "a launch through clsafe");
            untuned.run(mix_count);
            if (each.seed % tuned_every == 1 % tuned_every)
                trial{eager, eager_program, plain, each, lines_before, counts}.run_each_candidate();
            {
                const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", to_string(10 + each.seed % 40).c_str()};
                trial{queue, program, plain, each, lines_before, counts}.run_resumed();
            }
            std::string seen = printed.text.str().substr(0, 600);
            std::ranges::replace(seen, '\n', ' ');
            if (!seen.empty()) throw std::runtime_error{"the simulator saw: " + seen};
            ++counts["kernels passed"];
            ++passed;
        } catch (const std::exception& error) {
            report_failure(each, error.what());
            ++counts["kernels failed"];
        }
        for (const auto& [what, times] : counts) std::printf("count: %d %s\n", times, what.c_str());
        lines_before += count_lines(each.text);
    }
    return passed;
}

TEST_CASE("generated kernels give the same bits in every variant, and their planted faults are named") {
    const clsafe::queue queue;
    const char* const other_device = std::getenv("CLSAFE_TEST_REFERENCE");
    const clsafe::queue reference = other_device == nullptr ? queue : clsafe::queue{{.device = other_device}};
    const int first_seed = from_environment("CLSAFE_TEST_SEED", 1);
    const int count = from_environment("CLSAFE_TEST_KERNELS", test::runs_on(queue, "oclgrind") ? 4 : 3);
    const int size = from_environment("CLSAFE_TEST_SIZE", 12);
    const int batch = std::max(1, from_environment("CLSAFE_TEST_BATCH", 4));

    int passed = 0;
    for (int done = 0; done < count; done += batch) {
        std::vector<kernel> kernels;
        for (int i = done; i < std::min(done + batch, count); ++i)
            kernels.push_back(draw_kernel(static_cast<unsigned>(first_seed + i), size));
        passed += try_batch(queue, reference, kernels);
    }
    CHECK(passed == count);
}

TEST_CASE("a backward goto around a checked access resumes in a kernel with __local memory") {
    constexpr const char* source = R"(
        __kernel void k(__global uint* out, __constant uint* c, __local uint* tile) {
            const int me = get_local_id(0);
            uint sum = 0;
            for (int k = 0; k < 8; ++k) tile[me * 8 + k] = me;
            int round = 0;
        again:
            if (me >= 5 && c[me - 5] > sum) {
                __constant uint* first = c;
                __constant uint** handle = &first;
                *handle = c;
                sum += (*(__constant uint4*)(*handle + (me & ~3))).y;
            }
            if (++round < 1 + me % 3) goto again;
            for (int k = 0; k < 8; ++k) sum += tile[me * 8 + k];
            out[me] = sum;
        })";
    const test::scoped_variable fuel{"CLSAFE_TEST_FUEL", "10"};
    const clsafe::queue queue;
    const clsafe::buffer c{queue, std::vector<std::uint32_t>{9, 9, 9, 0, 0, 5, 0, 0}};
    clsafe::buffer<std::uint32_t> out{queue, 8};
    const clsafe::any_kernel kernel{clsafe::program{queue, source, test::unoptimised_on_oclgrind(queue)},
                                    "k"};
    kernel(clsafe::range{8}.local(8), out, c, clsafe::local<std::uint32_t>{64});
    CHECK(out.read() == std::vector<std::uint32_t>{0, 8, 16, 24, 32, 50, 53, 66});
}

TEST_CASE("a stored pointer is checked rightly in a divergent loop after a barrier") {
    constexpr const char* source = R"(
        __kernel void k(__global int* out, __global const int* in) {
            __local int tile[8];
            int me = get_local_id(0), sum = me;
            tile[me] = me;
            barrier(CLK_LOCAL_MEM_FENCE);
            __global const int* list[1] = {in};
            for (int round = 0; round <= 3; ++round) {
                if (list[0][me] % 4 == 0) continue;
                sum += me * 4;
                if (me % 3 == 1) break;
            }
            out[me] = sum + tile[7 - me];
        })";
    const clsafe::queue queue;
    const clsafe::buffer in{queue, test::iota(8, 1)};
    clsafe::buffer<int> out{queue, 8};
    clsafe::any_kernel{clsafe::program{queue, source}, "k"}(clsafe::range{8}.local(8), out, in);
    CHECK(out.read() == std::vector{7, 11, 39, 7, 23, 87, 103, 7});
}

TEST_CASE("without clsafe, a planted write lands outside its buffer") {
    unsigned seed = 0;
    const auto overruns_out = [](const planted_access& planted) {
        return planted.object == "out" && planted.write && planted.trigger == trigger::shift &&
               planted.width > 1;
    };
    while (!overruns_out(draw_kernel(seed, 1).planted)) ++seed;
    const kernel drawn = draw_kernel(seed, 1);

    const clsafe::queue queue;
    const test::plain plain{queue, prelude + drawn.text};
    const clsafe::range items = range_for(drawn, queue.device());
    CHECK(launch_plainly(plain, drawn, items, harmless_push(drawn), 1).out.back() == fence);
    CHECK(launch_plainly(plain, drawn, items, {.stray = drawn.planted.last_inside + 1}, 1).out.back() !=
          fence);
}

}  // namespace
}  // namespace generator
