// A long computation that cannot be spread over work-items, with a progress bar. The kernel needs no change:
// clsafe pauses its loop at the end of each slice. serial_loop [ROUNDS] stretches 64 keys.
#include <clsafe/clsafe.hpp>
#include <cstdio>
#include <numeric>
#include <string>

inline constexpr clsafe::source stretch_cl = R"(
    __kernel void stretch(__global uint* keys, int rounds) {
        uint key = keys[get_global_id(0)];
        for (int round = 0; round < rounds; ++round) key = (key ^ key >> 15) * 2246822519u + round;
        keys[get_global_id(0)] = key;
    })";

int main(int argc, char** argv) {
    const int rounds = argc > 1 ? std::stoi(argv[1]) : 4'000'000;
    std::vector<std::uint32_t> start(64);
    std::iota(start.begin(), start.end(), 1);

    clsafe::queue q;
    clsafe::kernel_from<stretch_cl, "stretch"> stretch{q};
    clsafe::buffer keys{q, start};
    stretch.with({.progress = clsafe::progress_bar{"stretching"}})(keys.size(), keys, rounds);
    const std::uint32_t first = keys.read()[0];
    std::printf("The first key became %08x.\n%s\n", first, stretch.report().text().c_str());

    std::uint32_t expected = start[0];
    for (int round = 0; round < rounds; ++round)
        expected = (expected ^ expected >> 15) * 2246822519U + static_cast<std::uint32_t>(round);
    return first == expected ? 0 : 1;
}
