// Warps an image by a map that the kernel declares __constant, although it is far above a GPU's limit.
// clsafe moves such arguments to __global const, and an unused one needs no dummy buffer.
#include <clsafe/clsafe.hpp>
#include <cmath>
#include <cstdio>

inline constexpr clsafe::source warp_cl = R"(
    __kernel void warp(__read_only image2d_t source, sampler_t smooth, __constant float2* shift,
                       __constant float* mask, int use_mask, __global float* out) {
        int x = get_global_id(0), y = get_global_id(1), i = y * get_global_size(0) + x;
        float value = read_imagef(source, smooth, (float2)(x + 0.5f, y + 0.5f) + shift[i]).x;
        out[i] = use_mask ? value * mask[i] : value;
    })";

int main() {
    constexpr std::size_t width = 903, height = 685;
    std::vector<float> ramp(width * height);
    std::vector<clsafe::float2> ripple(ramp.size());
    for (std::size_t y = 0; y < height; ++y)
        for (std::size_t x = 0; x < width; ++x) {
            ramp[y * width + x] = static_cast<float>(x);
            ripple[y * width + x] = {10 * std::sin(static_cast<float>(y) / 20), 0};
        }

    clsafe::queue q;
    clsafe::kernel_from<warp_cl, "warp"> warp{q};
    clsafe::image2d<float> source{q, width, height};
    source.write(ramp);
    const clsafe::buffer shift{q, ripple};
    clsafe::buffer<float> out{q, source.size()};
    warp(source.shape(), source, clsafe::sampler{q, clsafe::filter::linear}, shift, nullptr, 0, out);

    std::printf("%s\n", warp.report().text().c_str());
    const std::size_t probe = 30 * width + 400;
    return std::abs(out.read()[probe] - (400 + ripple[probe].x)) < 0.05f ? 0 : 1;
}
