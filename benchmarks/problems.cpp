#include "problems.hpp"

#include <numbers>
#include <numeric>

namespace bench {
namespace {

constexpr double real(std::size_t value) { return static_cast<double>(value); }

/// A triangle wave from 0 to 1, gentle enough that interpolation errors stay within the tolerance.
float ridge(std::size_t at) { return std::abs(static_cast<float>(at % 128) - 64.0f) / 64.0f; }

template <class Function>
std::vector<float> paint(shape size, Function function) {
    std::vector<float> pixels(size.count());
    for (std::size_t y = 0; y < size.h; ++y)
        for (std::size_t x = 0; x < size.w; ++x) pixels[y * size.w + x] = function(x, y);
    return pixels;
}

/// As read_imagef with normalised coordinates, linear filtering and clamping to the edge.
double sample(const std::vector<float>& image, shape size, double u, double v) {
    const double x = std::clamp(u * real(size.w) - 0.5, 0.0, real(size.w - 1));
    const double y = std::clamp(v * real(size.h) - 0.5, 0.0, real(size.h - 1));
    const auto left = static_cast<std::size_t>(x), top = static_cast<std::size_t>(y);
    const auto along = [&](std::size_t row) {
        const float* line = &image[std::min(row, size.h - 1) * size.w];
        return std::lerp(double{line[left]}, double{line[std::min(left + 1, size.w - 1)]}, x - real(left));
    };
    return std::lerp(along(top), along(top + 1), y - real(top));
}

/// The wave number nearest `wanted` that fits a whole number of `turn` radians into `length`.
double fitting_wave(double wanted, std::size_t length, double turn) {
    return std::max(1.0, std::round(wanted * real(length) / turn)) * turn / real(length);
}

}  // namespace

std::uint32_t graded(std::uint32_t pixel, int gain) {
    std::uint32_t out = pixel & 0xff000000u;
    for (int shift = 0; shift < 24; shift += 8)
        out |= std::min(((pixel >> shift) & 255u) * static_cast<std::uint32_t>(gain) >> 8, 255u) << shift;
    return out;
}

std::uint32_t scrambled(std::uint32_t state, std::size_t index, int rounds) {
    std::uint32_t x = state + static_cast<std::uint32_t>(index);
    for (int i = 0; i < rounds; ++i) {
        x = x * 1664525u + 1013904223u;
        x ^= x >> 15;
    }
    return x;
}

float gemm_element(std::size_t index, std::size_t n, std::size_t b_first) {
    float sum = 0;
    for (std::size_t k = 0; k < n; ++k) sum += digit(index / n * n + k) * digit(b_first + k * n + index % n);
    return sum;
}

frame_problem::frame_problem(shape size) : problem(size) {
    const auto frames = static_cast<std::size_t>(steps);
    picture = tabulate(w * (h + frames), [](std::size_t i) { return noise(i); });
    result.resize(count() * frames);
    wanted = {result.size(), 0,
              [&](std::size_t i) { return graded(picture[i / count() * w + i % count()], gain); }};
}

// The ring starts in one of its normal modes, so two numbers describe it at every step.
springs_problem::springs_problem(shape size) : problem(size), velocity(w) {
    const double wave = fitting_wave(0.3, w, 2 * std::numbers::pi);
    position = tabulate(w, [&](std::size_t i) { return static_cast<float>(std::cos(wave * real(i))); });
    double amplitude = 1, speed = 0;
    for (int step = 0; step < steps; ++step) {
        speed += dt * (2 * std::cos(wave) - 2) * amplitude;
        amplitude += dt * speed;
    }
    result.resize(w);
    wanted = expectation{
        tabulate(w, [&](std::size_t i) { return static_cast<float>(amplitude * position[i]); }), 1e-3};
}

warp_problem::warp_problem(shape size)
    : problem(size),
      source(paint(size, [](std::size_t x, std::size_t y) { return ridge(x) * ridge(y + 40); })),
      shift_u(paint(size, [](std::size_t x, std::size_t y) { return 0.004f * ridge(x + 2 * y); })),
      shift_v(paint(size, [](std::size_t x, std::size_t y) { return -0.004f * ridge(2 * x + y); })),
      matrix{0.9f, 0.08f, 0.01f, -0.05f, 0.95f, 0.06f, 0.04f, -0.03f, 1.0f} {
    result.resize(count());
    wanted = {count(), tolerance, [&](std::size_t i) { return warped(i, size); }};
}

double warp_problem::warped(std::size_t index, shape output) const {
    const double u = (real(index % output.w) + 0.5) / real(output.w);
    const double v = (real(index / output.w) + 0.5) / real(output.h);
    const auto row = [&](std::size_t r) {
        return matrix[3 * r] * u + matrix[3 * r + 1] * v + matrix[3 * r + 2];
    };
    return sample(source, *this, row(0) / row(2) + sample(shift_u, *this, u, v),
                  row(1) / row(2) + sample(shift_v, *this, u, v));
}

// The grid starts as an eigenvector of the sweep, which therefore only scales it.
stencil_problem::stencil_problem(shape size) : problem(size) {
    const double wave_x = fitting_wave(0.15, w + 1, std::numbers::pi);
    const double wave_y = fitting_wave(0.11, h + 1, std::numbers::pi);
    const auto across = tabulate(w, [&](std::size_t x) { return std::sin(wave_x * real(x + 1)); });
    const auto along = tabulate(h, [&](std::size_t y) { return std::sin(wave_y * real(y + 1)); });
    grid =
        paint(size, [&](std::size_t x, std::size_t y) { return static_cast<float>(across[x] * along[y]); });
    const double scale = std::pow((std::cos(wave_x) + std::cos(wave_y)) / 2, steps);
    result.resize(count());
    wanted = expectation{
        tabulate(count(), [&](std::size_t i) { return static_cast<float>(scale * grid[i]); }), 1e-4};
}

gemm_problem::gemm_problem(shape size)
    : problem(size),
      a(tabulate(count(), [](std::size_t i) { return digit(i); })),
      b(tabulate(count(), [&](std::size_t i) { return digit(count() + i); })) {
    result.resize(count());
    wanted = {count(), 0, [&](std::size_t i) { return gemm_element(i, w, count()); }};
}

sum_problem::sum_problem(shape size)
    : problem(size), values(tabulate(w, [](std::size_t i) { return noise(i); })) {
    result.resize(1);
    wanted = expectation{std::vector(1, std::accumulate(values.begin(), values.end(), std::uint32_t{0}))};
}

sparse_problem::sparse_problem(shape size)
    : problem(size), x(tabulate(w, [](std::size_t i) { return digit(i); })) {
    starts.push_back(0);
    columns.reserve(8 * w);
    values.reserve(8 * w);
    for (std::size_t row = 0; row < w; ++row) {
        const std::uint32_t length = 4 + (noise(row) >> 29);
        for (std::uint32_t k = 0; k < length; ++k) {
            columns.push_back(static_cast<int>((row + (noise(columns.size()) >> 20)) % w));
            // Rows sum to about one, so repeated products neither vanish nor overflow.
            values.push_back((digit(values.size()) + 0.5f) / (8.0f * static_cast<float>(length)));
        }
        starts.push_back(static_cast<int>(columns.size()));
    }

    std::vector<float> product = x;
    for (int step = 0; step < steps; ++step)
        product = tabulate(w, [&](std::size_t row) {
            float sum = 0;
            const auto end = static_cast<std::size_t>(starts[row + 1]);
            for (auto k = static_cast<std::size_t>(starts[row]); k < end; ++k)
                sum += values[k] * product[static_cast<std::size_t>(columns[k])];
            return sum;
        });
    result.resize(w);
    wanted = expectation{std::move(product), 1e-3};
}

scramble_problem::scramble_problem(shape size)
    : problem(size), seeds(tabulate(w, [](std::size_t i) { return noise(i); })) {
    result.resize(w);
    wanted = {w, 0, [&](std::size_t i) { return scrambled(seeds[i], i, steps); }};
}

}  // namespace bench
