// The fuzzers' properties on seeded input. CLSAFE_TEST_ROUNDS multiplies the counts.
#include "fuzz/properties.hpp"

#include <doctest/doctest.h>

#include <random>

#include "fuzz/mutation.hpp"

namespace {

using namespace clsafe::detail;

std::size_t rounds(std::size_t usual) {
    return usual * std::stoul(environment("CLSAFE_TEST_ROUNDS").value_or("1"));
}

std::string random_bytes(std::mt19937& random, std::string_view alphabet = {}) {
    std::string bytes(random() % 300, '\0');
    for (char& c : bytes)
        c = alphabet.empty() ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
    return bytes;
}

/// The seed with an edit or two.
std::string mutated_seed(std::mt19937& random) {
    static const std::string seed = read_file(CLSAFE_KERNELS_DIR "/../tests/fuzz/seed.cl", SIZE_MAX).value();
    std::string text = seed;
    for (std::size_t edits = 1 + random() % 2; edits > 0; --edits) text = fuzz::mutated(text, random);
    return text;
}

/// The mean of what the property returns, which shows that the inputs reach it.
template <class Make>
double mean_of(std::size_t (*property)(std::string_view), std::size_t count, Make make) {
    std::size_t sum = 0;
    for (unsigned seed = 0; seed < rounds(count); ++seed) {
        std::mt19937 random{seed};
        const std::string input = make(random);
        INFO("seed ", seed, ": ", c_literal(input));
        REQUIRE_NOTHROW(sum += property(input));
    }
    return static_cast<double>(sum) / static_cast<double>(rounds(count));
}

std::string any_bytes(std::mt19937& random) { return random_bytes(random); }

TEST_CASE("the tokenizer takes any bytes") {
    CHECK(mean_of(fuzz::tokenizer, 500, any_bytes) > 10);
    CHECK(mean_of(fuzz::tokenizer, 2000, [](auto& random) {
              return random_bytes(random, "//**\\\\\n\n\r  \"'{}#e1.+<:=\xC2\xA0");
          }) > 10);
}

TEST_CASE("the compile-time reader takes any bytes, and never disagrees with the run-time reader") {
    CHECK(mean_of(fuzz::reader, 500, any_bytes) > 1);
    mean_of(fuzz::reader, 100, mutated_seed);
}

TEST_CASE("the rewriter takes any source") {
    // Many edits break the grammar, and then there is nothing to rewrite.
    CHECK(mean_of(fuzz::rewriting, 300, mutated_seed) > 0.2);
    CHECK(fuzz::rewriting("__kernel void k(__global int* p) { if (*p) return; }") == 5);
    CHECK(fuzz::rewriting("__kernel void k(__global int* p) { if (*p) return }") == 0);
}

TEST_CASE("the cache reader takes any bytes, and notices damage") {
    CHECK(mean_of(fuzz::cache_reader, 300, any_bytes) > 10);
}

}  // namespace
