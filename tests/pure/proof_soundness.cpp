// Nothing that the prover proves is out of bounds when it is executed.
//
// Generated kernels are launched with edge values, and an interpreter finds which bytes each access touches.
// Most buffers are then made one byte too short, so that a bound that is wrong by one is found.
//
//     CLSAFE_TEST_LAUNCHES    how many launches (default 1000)
//     CLSAFE_TEST_SEED        the seed of the first kernel
#include <doctest/doctest.h>

#include <clsafe/detail/plan/cost.hpp>
#include <clsafe/detail/plan/proof.hpp>
#include <cstdlib>
#include <sstream>

#include "proof/index_generator.hpp"
#include "proof/interpreter.hpp"
#include "proof/modelled_kernel.hpp"

using namespace test;

namespace {

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::strtoull(text, nullptr, 10) : otherwise;
}

struct totals {
    std::uint64_t launches = 0;
    std::uint64_t safe = 0;  ///< Accesses that ran and stayed inside.
    std::uint64_t safe_and_proved = 0;
    std::uint64_t stray = 0;
    std::uint64_t reused_proofs = 0;
    std::uint64_t bounded_loops = 0;
};

/// Launches of one kernel. Most differ from the one before in one value, so that proofs are widened and
/// reused.
class launch_series {
public:
    launch_series(const modelled_kernel& kernel, std::uint64_t seed) : kernel_{kernel}, random_{seed} {
        launch_.dimensions = 2;
        launch_.arguments.resize(kernel.summary->parameters.size());
    }

    /// Returns what is wrong with the next launch, if anything.
    std::string run_next(totals& counted) {
        const bool starts_afresh = launches_++ == 0 || chance(25);
        if (starts_afresh) choose_all();
        if (!starts_afresh) change_one();
        interpreter executed{*kernel_.summary};
        executed.any_bits = [&] { return any_value(); };
        executed.most_trips = chance(90) ? 40 : below(3);
        std::uint64_t most_trips = 0;
        for (int sample = 0; sample < 6; ++sample) {
            executed.run(launch_, {any_item(0, sample & 1, sample), any_item(1, sample & 2, sample), 0});
            most_trips = std::max(most_trips, executed.trips);
        }
        if (starts_afresh || chance(40)) fit_windows(executed.records);

        launch_values told = launch_;
        if (hides_local_size_) told.local = {0, 0, 0};
        ++counted.launches;
        const std::size_t earlier_misses = cache_.misses();
        const proof found = uses_caches_ ? cache_.proof_for(kernel_.model, told) : prove(kernel_.model, told);
        counted.reused_proofs += uses_caches_ && cache_.misses() == earlier_misses ? 1U : 0U;
        for (access_id id = 0; id < executed.records.size(); ++id) {
            const access_record& record = executed.records[id];
            const bool strays = is_stray(record);
            counted.stray += strays ? 1U : 0U;
            counted.safe += record.has_run && !strays ? 1U : 0U;
            counted.safe_and_proved += record.has_run && !found.open.contains(id) ? 1U : 0U;
            if (strays && !found.open.contains(id)) return describe("a stray access is proved", id);
            if (is_misaligned(id, record) && !found.unaligned.contains(id))
                return describe("a wrong alignment is proved", id);
        }
        if (most_trips == 0 || executed.has_overflowed) return {};
        const work counted_work =
            uses_caches_ ? work_cache_.work_for(kernel_.model, told, 1e6) : work_of(kernel_.model, told);
        if (!counted_work.unbounded.empty()) return {};
        ++counted.bounded_loops;
        return static_cast<double>(most_trips) > counted_work.most_trips
                   ? describe("too few trips are counted", no_id)
                   : "";
    }

private:
    static constexpr std::size_t first_value = index_generator::buffer_count + 1;

    std::uint64_t below(std::uint64_t count) { return random_() % count; }
    bool chance(std::uint64_t percent) { return below(100) < percent; }

    std::uint64_t edge_value() {
        constexpr int exponents[] = {0, 0, 7, 8, 15, 16, 23, 24, 30, 31, 31, 31, 32, 32, 62, 63};
        const std::uint64_t near =
            (std::uint64_t{1} << exponents[below(std::size(exponents))]) + below(9) - 5;
        return chance(30) ? 0 - near : near;
    }

    std::uint64_t any_value() { return chance(edge_percent_) ? edge_value() : below(chance(70) ? 9 : 40); }

    void choose_value(std::size_t parameter) {
        launch_.arguments[parameter].bits = any_value();
        std::array<std::uint32_t, 3>& members = members_[parameter % 2];
        for (std::uint32_t& member : members) member = static_cast<std::uint32_t>(any_value());
        launch_.arguments[parameter].contents = std::as_bytes(std::span{members});
    }

    void choose_range(std::size_t dimension) {
        constexpr std::uint64_t most_items = std::uint64_t{1} << 33;
        const std::uint64_t local = 1 + below(8);
        launch_.local[dimension] = local;
        launch_.size[dimension] = chance(60) ? local * (1 + below(4)) : 1 + any_value() % most_items;
        launch_.offset[dimension] = chance(80) ? 0 : any_value() % most_items;
    }

    void choose_all() {
        edge_percent_ = chance(50) ? 3 : 35;
        hides_local_size_ = chance(10);
        for (std::size_t parameter = first_value; parameter < launch_.arguments.size(); ++parameter)
            choose_value(parameter);
        choose_range(0);
        choose_range(1);
        launch_.part.reset();
        if (chance(90)) return;
        const std::uint64_t first = below(launch_.size[0]);
        launch_.part = {{first, 0, 0}, {1 + below(launch_.size[0] - first), launch_.size[1], 1}};
    }

    void change_one() {
        if (chance(70)) {
            launch_.arguments[first_value + below(3)].bits += chance(80) ? 1 : any_value();
        } else {
            launch_.size[0] += 1 + below(8);
        }
    }

    /// The first samples are the corners of the range.
    std::uint64_t any_item(std::size_t dimension, int is_last, int sample) {
        const std::uint64_t first = launch_.part ? launch_.part->first[dimension] : 0;
        const std::uint64_t size = launch_.part ? launch_.part->size[dimension] : launch_.size[dimension];
        if (sample < 4) return first + (is_last != 0 ? size - 1 : 0);
        return first + (chance(50) ? below(size) : any_value() % size);
    }

    /// Each window fits what was touched exactly, or lacks its first or its last byte.
    void fit_windows(const std::vector<access_record>& records) {
        const wide far = wide{1} << (8 * kernel_.source.tree.types.address_bytes() - 4);
        for (std::uint32_t parameter = 0; parameter < first_value; ++parameter) {
            touched_bytes touched;
            for (const access_record& record : records) {
                if (record.by_parameter.contains(parameter)) touched.add(record.by_parameter.at(parameter));
            }
            if (touched.first > touched.end) touched = {0, 16};
            const std::uint64_t form = below(5);
            if (form == 0) touched = {touched.first + 1, far};
            if (form == 1) touched = {-far, touched.end - 1};
            if (form == 2) touched = {-far, touched.end + below(40)};
            if (form == 3) touched = {0, far};
            const wide first = std::clamp(touched.first, -far, far);
            argument_value& argument = launch_.arguments[parameter];
            argument.window_start = static_cast<std::int64_t>(first);
            argument.window_bytes = static_cast<std::uint64_t>(std::clamp(touched.end, first, far) - first);
            argument.alignment = chance(90) ? 128 : 4;
        }
    }

    bool is_stray(const access_record& record) const {
        bool strays = record.is_stray;
        for (const auto& [parameter, touched] : record.by_parameter) {
            const argument_value& window = launch_.arguments[parameter];
            strays |= touched.first < window.window_start ||
                      touched.end > wide{window.window_start} + window.window_bytes;
        }
        return strays;
    }

    bool is_misaligned(access_id id, const access_record& record) const {
        const std::uint64_t alignment = kernel_.summary->accesses[id].doubted_alignment;
        std::uint64_t bits = record.offset_bits;
        for (const auto& entry : record.by_parameter) bits |= launch_.arguments[entry.first].alignment;
        return alignment != 0 && bits % alignment != 0;
    }

    std::string describe(const char* fault, access_id id) const {
        std::ostringstream text;
        text << fault << " in launch " << launches_;
        if (id != no_id)
            text << ", at line " << kernel_.summary->place_of(kernel_.summary->accesses[id]).line;
        for (std::size_t dimension = 0; dimension < 2; ++dimension) {
            text << "\nrange " << launch_.offset[dimension] << " + " << launch_.size[dimension]
                 << " in groups of " << launch_.local[dimension];
        }
        for (std::size_t place = 0; place < launch_.arguments.size(); ++place) {
            const argument_value& argument = launch_.arguments[place];
            text << '\n' << kernel_.summary->parameters[place].declared.name << ": ";
            if (place < first_value) text << argument.window_bytes << " bytes from " << argument.window_start;
            if (place >= first_value) text << static_cast<std::int64_t>(argument.bits);
        }
        return text.str();
    }

    const modelled_kernel& kernel_;
    std::mt19937_64 random_;
    launch_values launch_;
    std::array<std::array<std::uint32_t, 3>, 2> members_{};  ///< Of the vector and of the struct.
    proof_cache cache_;
    work_cache work_cache_;
    std::uint64_t launches_ = 0;
    std::uint64_t edge_percent_ = 0;
    bool hides_local_size_ = false;
    bool uses_caches_ = chance(25);  ///< Widening makes a launch several times slower to test.
};

}  // namespace

TEST_CASE("no proved access strays, and no loop outruns its count, in generated launches") {
    constexpr int launches_per_kernel = 10;
    const std::uint64_t wanted = setting("CLSAFE_TEST_LAUNCHES", 1000);
    totals counted;
    for (std::uint64_t seed = setting("CLSAFE_TEST_SEED", 1); counted.launches < wanted; ++seed) {
        const std::string text = index_generator{seed}.kernel();
        const modelled_kernel kernel{text, seed % 8 == 0 ? 4U : 8U};
        launch_series series{kernel, seed};
        for (int launch = 0; launch < launches_per_kernel; ++launch) {
            const std::string fault = series.run_next(counted);
            REQUIRE_MESSAGE(fault.empty(), "seed ", seed, ": ", fault, "\n", text);
        }
    }
    MESSAGE(counted.launches, " launches, ", counted.reused_proofs, " with an earlier proof; ", counted.stray,
            " stray accesses; ", counted.safe_and_proved, " of ", counted.safe, " safe ones proved; ",
            counted.bounded_loops, " counts of trips compared");
    // A prover that proved nothing would be sound too.
    CHECK(counted.safe_and_proved > counted.safe / 3);
    CHECK(counted.stray > counted.launches / 4);
    CHECK(counted.reused_proofs > counted.launches / 50);
    CHECK(counted.bounded_loops > counted.launches / 20);
}
