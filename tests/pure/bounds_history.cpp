#include <doctest/doctest.h>

#include <clsafe/detail/plan/bounds_history.hpp>

namespace {

struct launches {
    clsafe::detail::bounds_history history;

    /// Whether the launch is checked. It has no fault.
    bool operator()(std::uint64_t a, std::uint64_t b = 0) {
        const bool checked = history.needs_check(std::array{a, b});
        if (checked) history.passed();
        return checked;
    }
    /// How many of these launches are checked.
    template <class Field>
    int count(std::uint64_t first, std::uint64_t last, Field field) {
        int checked = 0;
        for (std::uint64_t i = first; i < last; ++i) checked += (*this)(field(i)) ? 1 : 0;
        return checked;
    }
};

constexpr auto counter = [](std::uint64_t i) { return i; };

TEST_CASE("a clean launch vouches for its repeats, also when others come between") {
    launches launch;
    CHECK(launch(0));
    CHECK_FALSE(launch(0));
    CHECK(launch(1));
    CHECK(launch(0, 1));
    CHECK(launch.count(0, 4000, [](std::uint64_t i) { return i % 2; }) == 0);
}

TEST_CASE("what keeps changing is checked for 16 values, then ever more thinly, and never not at all") {
    launches launch;
    CHECK(launch.count(0, 16, counter) == 16);
    const int early = launch.count(16, 100, counter), later = launch.count(100, 1000, counter);
    CHECK((early >= 2 && early <= 6));
    CHECK((later >= 2 && later <= 4));
    launch.count(1000, 100'000, counter);
    const int last = launch.count(100'000, 200'000, counter);
    CHECK((last >= 20 && last <= 30));
}

TEST_CASE("a loop that changes something every few launches stays fast") {
    for (const std::uint64_t period : {2U, 9U, 20U, 50U}) {
        launches launch;
        const auto slow_counter = [&](std::uint64_t i) { return i / period; };
        launch.count(0, 2000, slow_counter);
        CHECK(launch.count(2000, 12000, slow_counter) <= 10);
    }
}

TEST_CASE("identical launches are sampled too, in each phase of a cycle") {
    launches launch;
    launch(0), launch(1);
    std::array<int, 2> samples{};
    for (std::uint64_t i = 0; i < 20000; ++i) samples.at(i % 2) += launch(i % 2) ? 1 : 0;
    CHECK(samples == std::array{2, 2});
}

TEST_CASE("a change in what had been steady is checked") {
    launches launch;
    launch.count(0, 10000, counter);
    CHECK(launch(10000, 1));
    SUBCASE("also if it changed often before") {
        for (int i = 0; i < 12; ++i) launch(7, 1);
        CHECK(launch(8, 1));
    }
    SUBCASE("however often it comes to rest") {
        for (std::uint64_t value = 2; value < 100; ++value) {
            for (std::uint64_t i = 0; i < 64; ++i) launch(value * 64 + i, value - 1);
            CHECK(launch(0, value));
        }
    }
}

TEST_CASE("a launch that went unchecked is checked once it repeats") {
    launches launch;
    launch.count(0, 10000, counter);
    CHECK(launch.count(0, 10, [](std::uint64_t) { return 77777U; }) == 1);
}

TEST_CASE("only a check that passed vouches") {
    launches launch;
    const std::array<std::uint64_t, 2> fields{5, 0};
    for (int cancelled = 0; cancelled < 100; ++cancelled) CHECK(launch.history.needs_check(fields));
    CHECK(launch(5));
    launch.history.failed();
    CHECK(launch(5));

    // A launch that was checked without asking says nothing of the one before it.
    launch.count(6, 10000, counter);
    REQUIRE_FALSE(launch(77777));
    launch.history.passed();
    CHECK(launch.count(0, 10, [](std::uint64_t) { return 77777U; }) == 1);
}

}  // namespace
