// The kernels of the benchmark, with their sizes and inputs.
//
// The untuned ones are in kernels/bench, and run in the groups that tutorials use: 256, or 16x16. The tuned
// ones are read from a folder of public sources (see benchmarks/README.md), and run in their authors' groups.
#include <cstdint>

#include "workload.hpp"

namespace kernel_speed {
namespace {

using clsafe::range;

std::uint32_t noise(std::size_t place) {
    const std::uint32_t mixed = (static_cast<std::uint32_t>(place) + 1) * 2654435761U;
    return (mixed ^ (mixed >> 15)) * 2246822519U;
}

template <class T, class Element>
std::vector<T> made_of(int count, Element element) {
    std::vector<T> made(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < made.size(); ++i) made[i] = static_cast<T>(element(i));
    return made;
}

/// From 0.5 to 1.5, with all bits in use, so that a change in rounding shows.
float real_at(std::size_t place) { return 0.5F + static_cast<float>(noise(place) >> 8) / 16777216.0F; }

std::vector<float> reals(int count, std::size_t seed = 0) {
    return made_of<float>(count, [=](std::size_t i) { return real_at(i + seed); });
}

template <class Vector>
std::vector<Vector> vectors(int count) {
    const std::vector<float> lanes = reals(count * static_cast<int>(sizeof(Vector) / sizeof(float)));
    std::vector<Vector> made(static_cast<std::size_t>(count));
    std::memcpy(made.data(), lanes.data(), made.size() * sizeof(Vector));
    return made;
}

template <class T = int>
std::vector<T> below(int limit, int count) {
    return made_of<T>(count, [=](std::size_t i) { return (noise(i) >> 4) % static_cast<unsigned>(limit); });
}

/// Rows of `width` entries on average, and from half to one and a half times as many.
std::vector<int> row_starts(int rows, int width) {
    const auto step = static_cast<std::size_t>(width);
    return made_of<int>(rows + 1,
                        [=](std::size_t i) { return i * step - (i == 0 ? 0 : noise(i) % (step / 2)); });
}

/// Indices within 1024 of their row's. The rows lie one after another, or are interleaved.
std::vector<int> near_columns(int rows, int width, bool interleaved) {
    const auto count = static_cast<std::size_t>(rows);
    return made_of<int>(rows * width, [=](std::size_t i) {
        const std::size_t row = interleaved ? i % count : i / static_cast<std::size_t>(width);
        return (row + (noise(i) >> 22)) % count;
    });
}

range line(int items) { return range{items}.local(256); }
range plane(int width, int height) { return range{width, height}.local(16, 16); }

struct entry_list {
    bool small;
    std::vector<entry> entries{};

    int pick(int for_gpu, int for_cpu) const { return small ? for_cpu : for_gpu; }

    void add(const char* file, const char* kernel, unsigned traits, std::function<workload()> make,
             const char* options = "") {
        entries.push_back({file, kernel, traits, std::move(make), options});
    }
};

void add_linear_algebra(entry_list& list) {
    const char* const file = "linear_algebra.cl";
    const int length = list.pick(1 << 24, 1 << 21);
    const int n = list.pick(1024, 256);
    const int side = list.pick(4096, 1024);
    list.add("axpy.cl", "saxpy", 0,
             [=] { return launch_of(line(length), length, 0.3F, reals(length), reals(length, 1)); });
    list.add("naive_gemm.cl", "gemm", 0,
             [=] { return launch_of(plane(n, n), n, reals(n * n), reals(n * n, 1), reals(n * n)); });
    list.add(file, "gemm_in_place", held_back, [=] {
        return launch_of(plane(n, n), n, n, n, 0.7F, 0.3F, reals(n * n), reals(n * n, 1), reals(n * n, 2));
    });
    list.add(file, "matvec", 0,
             [=] { return launch_of(line(side), side, side, reals(side * side), reals(side), reals(side)); });
    list.add(file, "matvec_transposed", 0,
             [=] { return launch_of(line(side), side, side, reals(side * side), reals(side), reals(side)); });
    list.add(file, "gram", held_back,
             [=] { return launch_of(plane(n, n), n, n, reals(n * n), reals(n * n)); });
    list.add("naive_transpose.cl", "transpose", 0, [=] {
        return launch_of(plane(side, side), side, side, reals(side * side), reals(side * side));
    });
    list.add(file, "column_means", held_back,
             [=] { return launch_of(line(side), side, side, reals(side * side), reals(side)); });
}

void add_pictures(entry_list& list) {
    const char* const file = "filters.cl";
    const int w = list.pick(3840, 1280);
    const int h = list.pick(2160, 720);
    const int n = w * h;
    const range picture = plane(w, h);
    const auto grey = [](int count) { return below<cl_uchar>(256, count); };
    list.add("box_blur.cl", "blur", 0, [=] { return launch_of(picture, w, h, reals(n), reals(n)); });
    list.add(file, "convolve", 0, [=] { return launch_of(picture, w, h, 3, reals(49), reals(n), reals(n)); });
    list.add(file, "sobel", held_back, [=] { return launch_of(picture, w, h, grey(n), grey(n)); });
    list.add(file, "fir", 0, [=] { return launch_of(line(n), n, 32, reals(32), reals(n + 31), reals(n)); });
    list.add("grade.cl", "grade", 0, [=] {
        return launch_of(picture, w, h, 300, made_of<cl_uint>(n, noise), made_of<cl_uint>(n, noise));
    });
    list.add(file, "match_patch", held_back,
             [=] { return launch_of(picture, w, h, 8, grey(64), grey(n), below(2, n)); });
    list.add(file, "look_up", by_data, [=] { return launch_of(line(n), n, reals(256), grey(n), reals(n)); });
    list.add(file, "histogram", by_data,
             [=] { return launch_of(line(n), n, below(4096, n), below(1, 4096)); });
    list.add(file, "life", held_back, [=] { return launch_of(picture, w, h, below(2, n), below(2, n)); });
    list.add("jacobi.cl", "jacobi", 0, [=] { return launch_of(picture, w, h, reals(n), reals(n)); });
    list.add("laplace3d.cl", "laplace3d", held_back, [side = list.pick(256, 96)] {
        const int cells = side * side * side;
        return launch_of(range{side, side, side}.local(16, 4, 4), side, side, side, reals(cells),
                         reals(cells));
    });
}

void add_points(entry_list& list) {
    const char* const file = "points.cl";
    list.add(file, "nbody", 0, [n = list.pick(16384, 2048)] {
        return launch_of(line(n), n, vectors<cl_float4>(n), vectors<cl_float4>(n));
    });
    list.add(file, "potential", held_back, [w = list.pick(1024, 128)] {
        return launch_of(plane(w, w), w, 256, 0.01F, reals(4 * 256), reals(w * w));
    });
    list.add(file, "nearest_centre", 0, [n = list.pick(1 << 20, 1 << 15)] {
        return launch_of(line(n), n, 16, 16, reals(n * 16), reals(16 * 16, 7), below(1, n));
    });
    list.add(file, "distances", 0, [n = list.pick(2048, 512)] {
        return launch_of(plane(n, n), n, 32, reals(n * 32), reals(n * 32, 7), reals(n * n));
    });
    list.add(file, "call_price", 0, [n = list.pick(1 << 23, 1 << 16)] {
        return launch_of(line(n), n, 0.02F, 0.3F, reals(n), reals(n, 1), reals(n, 2), reals(n));
    });
    list.add(file, "mandelbrot", 0,
             [w = list.pick(2048, 256)] { return launch_of(plane(w, w), w, w, 256, below(1, w * w)); });
}

void add_graphs(entry_list& list) {
    const char* const file = "graphs.cl";
    const int n = list.pick(1 << 20, 1 << 17);
    constexpr int width = 16;
    list.add("csr_product.cl", "spmv", by_data, [=] {
        return launch_of(line(n), n, row_starts(n, width), near_columns(n, width, false), reals(n * width),
                         reals(n), reals(n));
    });
    list.add(file, "ell_product", by_data | held_back, [=] {
        return launch_of(line(n), n, width, near_columns(n, width, true), reals(n * width), reals(n),
                         reals(n));
    });
    list.add(file, "visit_level", by_data, [=] {
        return launch_of(line(n), n, 1, row_starts(n, width), near_columns(n, width, false), below(4, n),
                         below(1, n));
    });
    list.add(file, "page_rank", by_data | held_back, [=] {
        return launch_of(line(n), n, row_starts(n, width), near_columns(n, width, false), reals(n), reals(n));
    });
    list.add(file, "relax_paths", 0, [side = list.pick(4096, 1024)] {
        return launch_of(plane(side, side), side, counter{side}, below(1000, side * side));
    });
}

void add_tuned(entry_list& list) {
    const char* const single = "-DSINGLE_PRECISION";
    const char* const block = "-DBLOCK_SIZE=16";
    const auto product = [n = list.pick(2048, 256)] {
        return launch_of(range{n / 4, n / 4}.local(16, 4), reals(n * n), n, reals(n * n, 1), n, reals(n * n),
                         n, n, 1.0F, -1.0F);
    };
    const auto sum = [n = list.pick(1 << 24, 1 << 20)] {
        return launch_of(line(64 * 256), reals(n), reals(64), clsafe::local<float>{256},
                         static_cast<cl_uint>(n));
    };
    const auto forces = [n = list.pick(73728, 12288)] {
        return launch_of(range{n}.local(128), vectors<cl_float4>(n), vectors<cl_float4>(n), 128,
                         near_columns(n, 128, true), 0.5F, 1.5F, 2.0F, n);
    };
    const auto transform = [n = list.pick(16384, 512)] {
        return launch_of(range{n * 64}.local(64), vectors<cl_float2>(n * 512));
    };
    const auto chip = [n = list.pick(2048, 512)] {
        const int items = (n + 11) / 12 * 16;
        return launch_of(plane(items, items), 2, reals(n * n), reals(n * n, 1), reals(n * n), n, n, 2, 2,
                         0.5F, 10.0F, 10.0F, 80.0F, 0.001F);
    };
    const auto update = [n = list.pick(4096, 512)] {
        return launch_of(plane(n - 16, n - 16), reals(n * n), clsafe::local<float>{256},
                         clsafe::local<float>{256}, n, 0);
    };
    const auto stack = [n = list.pick(1024, 256)] {
        const int cells = n * n * 8;
        return launch_of(range{n, n}.local(64, 4), reals(cells), reals(cells, 1), reals(cells), 0.3F, n, n, 8,
                         0.1F, 0.1F, 0.1F, 0.1F, 0.05F, 0.05F, 0.5F);
    };
    const auto sweep = [n = list.pick(512, 128)] {
        return launch_of(range{n / 2, n}.local(32, 4), 0.16F, 0.03F, reals(n * n * 64), reals(n * n * 64), n,
                         n, 64, clsafe::local<float>{256});
    };
    list.add("gemmN.cl", "sgemmNN", tuned, product, single);
    list.add("reduction.cl", "reduce", tuned, sum, single);
    list.add("md.cl", "compute_lj_force", tuned | by_data | held_back, forces, single);
    list.add("fft.cl", "fft1D_512", tuned, transform, single);
    list.add("hotspot_kernel.cl", "hotspot", tuned, chip, block);
    list.add("lud_kernel.cl", "lud_internal", tuned | held_back, update, block);
    list.add("hotspotKernel.cl", "hotspotOpt1", tuned, stack);
    list.add("stencil.cl", "block2D_hybrid_coarsen_x", tuned | held_back, sweep);
}

}  // namespace

std::vector<entry> all_entries(bool small) {
    entry_list list{small};
    add_linear_algebra(list);
    add_pictures(list);
    add_points(list);
    add_graphs(list);
    add_tuned(list);
    return std::move(list.entries);
}

}  // namespace kernel_speed
