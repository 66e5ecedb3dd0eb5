// A frame loop that makes and drops a buffer for each frame. Its memory stays flat.
#include <clsafe/clsafe.hpp>
#include <cstdio>

inline constexpr clsafe::source grey_cl = R"(
    __kernel void to_grey(__global const uchar4* colour, __global uchar* grey) {
        size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
        grey[i] = (54 * colour[i].x + 183 * colour[i].y + 19 * colour[i].z) / 256;
    })";

int main() {
    constexpr std::size_t width = 1283, height = 721;
    clsafe::queue q;
    clsafe::kernel_from<grey_cl, "to_grey"> to_grey{q};
    std::vector<clsafe::uchar4> pixels(width * height);
    std::vector<std::uint8_t> result(pixels.size());

    for (std::uint8_t frame = 1; frame <= 60; ++frame) {
        pixels[frame] = {frame, frame, frame, 255};  // Stands for the camera.

        // A buffer is sized in elements, so it cannot be a quarter of what is uploaded.
        const clsafe::buffer colour{q, pixels};
        clsafe::buffer<std::uint8_t> grey{q, pixels.size()};
        to_grey(clsafe::range{width, height}, colour, grey);
        grey.read(result);
        if (result[frame] != frame) return 1;
    }
    std::printf("%s\n", q.memory().text().c_str());
}
