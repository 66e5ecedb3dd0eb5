// Smooths a signal that need not fit on any device, on all the devices present.
// chunked [SAMPLES]
#include <algorithm>
#include <clsafe/clsafe.hpp>
#include <cstdio>
#include <string>

// The kernel indexes its arguments as if they were whole.
inline constexpr clsafe::source smooth_cl = R"(
    __kernel void smooth(__global const float* signal, __global float* out) {
        size_t i = get_global_id(0), last = get_global_size(0) - 1;
        out[i] = (signal[i == 0 ? 0 : i - 1] + 2 * signal[i] + signal[min(i + 1, last)]) / 4;
    })";

int main(int argc, char** argv) {
    std::vector<float> signal(std::max(argc > 1 ? std::stoull(argv[1]) : 20'000'000, 3ULL)),
        out(signal.size());
    for (std::size_t i = 0; i < signal.size(); i += 2) signal[i] = 2;

    clsafe::queue q;
    clsafe::launch_options options;
    for (const clsafe::device& d : clsafe::devices())
        if (d.native() != q.native_device() && d.type() != clsafe::device_type::simulator)
            options.also_on.emplace_back(d);
    const auto smooth = clsafe::kernel_from<smooth_cl, "smooth">{q}.with(options);

    // The halo lets a work-item read one neighbour on each side, across the border of a piece too.
    smooth(signal.size(), clsafe::chunked{signal}.halo(1), clsafe::chunked{out});

    const std::vector<std::size_t> pieces = smooth.report().pieces;
    for (std::size_t d = 0; d < pieces.size(); ++d)
        std::printf("%s: %zu pieces\n", (d == 0 ? q : options.also_on[d - 1]).device().name().c_str(),
                    pieces[d]);
    return std::all_of(out.begin() + 1, out.end() - 1, [](float value) { return value == 1; }) ? 0 : 1;
}
