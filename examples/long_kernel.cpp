// A launch that may outlast a display driver's watchdog. It needs no change: clsafe runs it in short slices.
// long_kernel [LIMIT] finds the number below LIMIT with the longest Collatz sequence.
#include <algorithm>
#include <clsafe/clsafe.hpp>
#include <cstdio>
#include <string>

inline constexpr clsafe::source collatz_cl = R"(
    __kernel void collatz(__global ushort* length) {
        ushort steps = 0;
        for (ulong n = get_global_id(0); n > 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        length[get_global_id(0)] = steps;
    })";

int main(int argc, char** argv) {
    const unsigned long long limit = argc > 1 ? std::stoull(argv[1]) : 2'000'000;
    clsafe::queue q;
    clsafe::kernel_from<collatz_cl, "collatz"> collatz{q};
    clsafe::buffer<std::uint16_t> length{q, std::max(limit, 28ULL)};
    collatz(length.size(), length);

    const std::vector<std::uint16_t> lengths = length.read();
    const auto longest = std::max_element(lengths.begin(), lengths.end());
    std::printf("%td takes %d steps.\n%s\n", longest - lengths.begin(), *longest,
                collatz.report().text().c_str());
    return lengths[27] == 111 ? 0 : 1;
}
