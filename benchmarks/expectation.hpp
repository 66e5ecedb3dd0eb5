// Checks that are cheap enough to follow every run, and the two kinds of trial built on them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "harness.hpp"

namespace bench {

constexpr std::uint32_t noise(std::size_t index) {
    const std::uint32_t x = (static_cast<std::uint32_t>(index) + 1u) * 2654435761u;
    return (x ^ (x >> 15)) * 2246822519u;
}

/// A whole number from 0 to 15: sums and products of these are exact in float.
constexpr float digit(std::size_t index) { return static_cast<float>(noise(index) >> 28); }

template <class Function>
auto tabulate(std::size_t count, Function function) {
    std::vector<decltype(function(count))> values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = function(i);
    return values;
}

template <class T>
void require_near(std::size_t index, T got, T wanted, double tolerance = 0) {
    if (!(std::abs(static_cast<double>(got) - static_cast<double>(wanted)) <= tolerance))
        throw std::runtime_error("element " + std::to_string(index) + " is " + std::to_string(got) +
                                 ", not " + std::to_string(wanted));
}

/// The right result of a row. Samples, the first and last element among them, come from the host's
/// own computation. Whole results must agree with the host's if given, else with the first seen.
template <class T>
class expectation {
public:
    expectation() = default;

    template <class Reference>
    expectation(std::size_t count, double tolerance, Reference reference)
        : count_(count), tolerance_(tolerance) {
        samples_ = {{0, static_cast<T>(reference(0))}, {count - 1, static_cast<T>(reference(count - 1))}};
        for (std::size_t i = 2; i < std::min<std::size_t>(count, 32); ++i) {
            const std::size_t index = noise(i) % count;
            samples_.emplace_back(index, static_cast<T>(reference(index)));
        }
    }

    explicit expectation(std::vector<T> whole, double tolerance = 0)
        : expectation(whole.size(), tolerance, [&](std::size_t i) { return whole[i]; }) {
        whole_ = std::move(whole);
    }

    /// For a result that would take the host too long to compute, even in samples.
    static expectation between_columns(std::size_t count) {
        expectation made;
        made.count_ = count;
        return made;
    }

    std::size_t size() const { return count_; }

    /// Overwrites what the next check looks at, so that an earlier run cannot pass for this one.
    void spoil(std::span<T> result, bool thorough) const {
        if (thorough) std::memset(result.data(), 0xff, result.size_bytes());
        for (const auto& sample : samples_) result[sample.first] = std::numeric_limits<T>::max();
    }

    template <class Fetch>
    void check_samples(Fetch fetch) const {
        for (const auto& [index, wanted] : samples_) require_near<T>(index, fetch(index), wanted, tolerance_);
    }

    void check(std::span<const T> result, bool thorough) {
        check_samples([&](std::size_t i) { return result[i]; });
        if (!thorough) return;
        if (whole_.empty()) whole_.assign(result.begin(), result.end());
        if (std::memcmp(result.data(), whole_.data(), result.size_bytes()) == 0) return;
        for (std::size_t i = 0; i < count_; ++i) require_near(i, result[i], whole_[i], tolerance_);
    }

    /// Checks a buffer. One of more than 2^27 elements is only sampled.
    template <class Api, class Buffer>
    void check_on_device(Api& api, const Buffer& result, bool thorough) {
        if (thorough && count_ <= std::size_t{1} << 27) {
            fetched_.resize(count_);
            api.read(result, fetched_);
            return check(fetched_, true);
        }
        check_samples([&](std::size_t i) {
            T value{};
            api.read_at(result, i, std::span<T>{&value, 1});
            return value;
        });
    }

private:
    std::size_t count_ = 0;
    double tolerance_ = 0;
    std::vector<std::pair<std::size_t, T>> samples_;
    std::vector<T> whole_, fetched_;
};

/// A trial whose `run(result)` leaves its result in host memory, at `*result`.
template <class Pointer, class T, class Run>
trial host_trial(Pointer result, expectation<T>& wanted, Run run) {
    return {[result, &wanted](bool thorough) { wanted.spoil(*result, thorough); },
            copyable([result, body = std::move(run)]() mutable { body(*result); }),
            [result, &wanted](bool thorough) { wanted.check(*result, thorough); }};
}

/// A trial whose `run(result)` leaves its result in a buffer that starts as zeros.
template <class Api, class T, class Run>
trial device_trial(Api& api, expectation<T>& wanted, Run run) {
    auto result = share(api.template create<T>(wanted.size()));
    return {[&api, result](bool) {
                api.fill(*result, T{});
                api.finish();
            },
            copyable([&api, result, body = std::move(run)]() mutable {
                body(*result);
                api.finish();
            }),
            [&api, result, &wanted](bool thorough) { wanted.check_on_device(api, *result, thorough); }};
}

}  // namespace bench
