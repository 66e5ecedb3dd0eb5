// A Mandelbrot zoom with a progress bar. mandelbrot [WIDTH [ITERATIONS]] writes mandelbrot.pgm.
#include <clsafe/clsafe.hpp>
#include <fstream>
#include <string>

inline constexpr clsafe::source mandelbrot_cl = R"(
    __kernel void mandelbrot(float2 centre, float span, int limit, __global uchar* picture) {
        int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);
        float2 c = centre + (float2)(x - w / 2, y - h / 2) * span / w, z = 0;
        int n = 0;
        for (; n < limit && dot(z, z) < 4; ++n) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        picture[y * w + x] = n == limit ? 0 : 150 + 105 * sin(sqrt((float)n));
    })";

int main(int argc, char** argv) {
    const int width = argc > 1 ? std::stoi(argv[1]) : 800, height = width * 3 / 4;
    const int limit = argc > 2 ? std::stoi(argv[2]) : 2000;

    clsafe::queue q;
    const auto mandelbrot =
        clsafe::kernel_from<mandelbrot_cl, "mandelbrot">{q}.with({.progress = clsafe::progress_bar{"zoom"}});
    clsafe::buffer<char> picture{q, 1LL * width * height};
    mandelbrot(clsafe::range{width, height}, clsafe::float2{-0.7453f, 0.1127f}, 0.0065f, limit, picture);

    const std::vector<char> pixels = picture.read();
    std::ofstream file{"mandelbrot.pgm", std::ios::binary};
    file << "P5 " << width << ' ' << height << " 255\n" << std::string_view{pixels.data(), pixels.size()};
    return file.flush() && pixels != std::vector<char>(pixels.size()) ? 0 : 1;
}
