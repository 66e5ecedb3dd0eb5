// The inputs of the jobs and their right results. All columns of a row share one problem.
#pragma once

#include <cstdint>
#include <vector>

#include "expectation.hpp"

namespace bench {

/// The size of a problem. `steps` counts its frames, rounds or sweeps.
struct shape {
    std::size_t w, h = 1;
    int steps = 1;

    std::size_t count() const { return w * h; }
};

template <class T>
struct problem : shape {
    explicit problem(shape size) : shape(size) {}
    std::vector<T> result;
    expectation<T> wanted;
};

/// Frame f is the picture from row f on, as in a camera pan.
struct frame_problem : problem<std::uint32_t> {
    explicit frame_problem(shape);
    static constexpr int gain = 300;
    std::vector<std::uint32_t> picture;
};

struct springs_problem : problem<float> {
    explicit springs_problem(shape);
    static constexpr float dt = 0.5f;
    std::vector<float> position, velocity;
};

/// Three images of the problem's size and a perspective matrix.
struct warp_problem : problem<float> {
    explicit warp_problem(shape);
    /// Element `index` of an output of any size.
    double warped(std::size_t index, shape output) const;
    /// Texture units interpolate with 8-bit weights.
    static constexpr double tolerance = 1e-3;
    std::vector<float> source, shift_u, shift_v, matrix;
};

struct stencil_problem : problem<float> {
    explicit stencil_problem(shape);
    std::vector<float> grid;
};

struct gemm_problem : problem<float> {
    explicit gemm_problem(shape);
    std::vector<float> a, b;
};

struct sum_problem : problem<std::uint32_t> {
    explicit sum_problem(shape);
    std::vector<std::uint32_t> values;
};

/// `steps` products with a matrix of 4 to 11 entries a row.
struct sparse_problem : problem<float> {
    explicit sparse_problem(shape);
    std::vector<int> starts, columns;
    std::vector<float> values, x;
};

struct scramble_problem : problem<std::uint32_t> {
    explicit scramble_problem(shape);
    std::vector<std::uint32_t> seeds;
};

// What single work-items of the kernels compute. The matrices of `gemm_element` are digit(i) and
// digit(i + b_first).
std::uint32_t graded(std::uint32_t pixel, int gain);
std::uint32_t scrambled(std::uint32_t state, std::size_t index, int rounds);
float gemm_element(std::size_t index, std::size_t n, std::size_t b_first);

}  // namespace bench
