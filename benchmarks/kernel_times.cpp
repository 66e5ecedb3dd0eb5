// group/ and checked/: launches alone, on data that is made on the device and stays there.
#include "adapters/c_api.hpp"
#include "adapters/safe.hpp"
#include "adapters/tuned_c.hpp"
#include "problems.hpp"

namespace bench {
namespace {

using u32 = std::uint32_t;

/// A range, and the number of launches over it in one run.
struct space {
    std::size_t w, h = 1, d = 1;
    int launches = 1;

    std::size_t count() const { return w * h * d; }
    /// The input digit at an offset from element `i`, or zero outside the grid.
    float near(std::size_t i, int dx, int dy = 0, int dz = 0) const {
        const auto moved = [](std::size_t at, int by) { return at + static_cast<std::size_t>(by); };
        const std::size_t x = moved(i % w, dx), y = moved(i / w % h, dy), z = moved(i / w / h, dz);
        return x < w && y < h && z < d ? digit((z * h + y) * w + x) : 0.0f;
    }
};

/// digit(i) for float, noise(i) for u32.
template <class T, class Api>
auto input(Api& api, std::size_t count) {
    using maker = std::conditional_t<std::is_same_v<T, float>, kernels::make_digits, kernels::make_noise>;
    auto buffer = api.template create<T>(count);
    api.template kernel<maker>()(grouped{(count + 63) / 64 * 64, 64}, as_int(count), buffer);
    return buffer;
}

// Each workload gives the right result, and a closure that launches once into the result buffer.

struct saxpy {
    static expectation<float> wanted(space s) {
        return {s.w, 0, [&](std::size_t i) { return static_cast<float>(2 * s.launches) * digit(i); }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::saxpy>(), x = input<float>(api, s.w)](auto& y) mutable {
            k(extent<1>{s.w}, as_int(s.w), 2.0f, x, y);
        };
    }
};

template <class Spec>
struct on_plane {
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<Spec>(), src = input<float>(api, s.count())](auto& dst) mutable {
            k(extent<2>{s.w, s.h}, as_int(s.w), as_int(s.h), src, dst);
        };
    }
};

struct blur : on_plane<kernels::blur> {
    static expectation<float> wanted(space s) {
        return {s.count(), 1e-4, [&](std::size_t i) {
                    // The coordinates are one too high until clamped, to stay unsigned.
                    float sum = 0;
                    for (std::size_t y = i / s.w; y < i / s.w + 3; ++y)
                        for (std::size_t x = i % s.w; x < i % s.w + 3; ++x)
                            sum += digit((std::clamp<std::size_t>(y, 1, s.h) - 1) * s.w +
                                         std::clamp<std::size_t>(x, 1, s.w) - 1);
                    return sum / 9;
                }};
    }
};

struct transpose : on_plane<kernels::transpose> {
    static expectation<float> wanted(space s) {
        return {s.count(), 0, [&](std::size_t i) { return digit(i % s.h * s.w + i / s.h); }};
    }
};

struct jacobi : on_plane<kernels::jacobi> {
    static expectation<float> wanted(space s) {
        return {s.count(), 0, [&](std::size_t i) {
                    return (s.near(i, -1) + s.near(i, 1) + s.near(i, 0, -1) + s.near(i, 0, 1)) / 4;
                }};
    }
};

struct laplace3d {
    static expectation<float> wanted(space s) {
        return {s.count(), 0, [&](std::size_t i) {
                    float sum = -6 * digit(i);
                    for (int by : {-1, 1}) sum += s.near(i, by) + s.near(i, 0, by) + s.near(i, 0, 0, by);
                    return sum;
                }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::laplace3d>(),
                src = input<float>(api, s.count())](auto& dst) mutable {
            k(extent<3>{s.w, s.h, s.d}, as_int(s.w), as_int(s.h), as_int(s.d), src, dst);
        };
    }
};

struct gemm {
    static expectation<float> wanted(space s) {
        return {s.count(), 0, [&](std::size_t i) { return gemm_element(i, s.w, 0); }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::gemm>(), a = input<float>(api, s.count()),
                b = input<float>(api, s.count())](auto& c) mutable {
            k(extent<2>{s.w, s.w}, as_int(s.w), a, b, c);
        };
    }
};

struct grade {
    static expectation<u32> wanted(space s) {
        return {s.count(), 0, [](std::size_t i) { return graded(noise(i), frame_problem::gain); }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::grade>(),
                src = input<u32>(api, s.count())](auto& dst) mutable {
            k(extent<2>{s.w, s.h}, as_int(s.w), as_int(s.h), frame_problem::gain, src, dst);
        };
    }
};

struct pull {
    static expectation<float> wanted(space s) {
        return {s.w, 0, [&](std::size_t i) {
                    return digit((i + s.w - 1) % s.w) + digit((i + 1) % s.w) - 2 * digit(i);
                }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::pull>(), x = input<float>(api, s.w)](
                   auto& force) mutable { k(extent<1>{s.w}, as_int(s.w), x, force); };
    }
};

/// The sign of dt alternates, so that an even number of launches restores the velocities.
struct advance {
    static expectation<float> wanted(space s) {
        const int pairs = s.launches / 2;
        return {s.w, 0, [&](std::size_t i) { return static_cast<float>(pairs) * digit(i); }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::advance>(), force = input<float>(api, s.w),
                velocity = input<float>(api, s.w), dt = 1.0f](auto& position) mutable {
            k(extent<1>{s.w}, as_int(s.w), std::exchange(dt, -dt), force, velocity, position);
        };
    }
};

/// Enlarges small images, which spares the host from making large ones.
struct warp {
    static constexpr shape images{1024, 1024};
    static expectation<float> wanted(space s) {
        const warp_problem p{images};
        return {s.count(), p.tolerance, [&](std::size_t i) { return p.warped(i, {s.w, s.h}); }};
    }
    static auto launch(auto& api, space s) {
        const warp_problem p{images};
        return [s, k = api.template kernel<kernels::warp>(), src = api.upload_image(p.w, p.h, p.source),
                u = api.upload_image(p.w, p.h, p.shift_u), v = api.upload_image(p.w, p.h, p.shift_v),
                matrix = api.upload(p.matrix)](auto& dst) mutable {
            k(extent<2>{s.w, s.h}, as_int(s.w), as_int(s.h), src, u, v, matrix, dst);
        };
    }
};

struct group_sum {
    static constexpr std::size_t group = kernels::sum_group, items = group * kernels::sum_groups;
    static expectation<u32> wanted(space s) {
        return {kernels::sum_groups, 0, [&](std::size_t g) {
                    u32 sum = 0;
                    for (std::size_t lane = 0; lane < group; ++lane)
                        for (std::size_t i = g * group + lane; i < s.w; i += items) sum += noise(i);
                    return sum;
                }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::group_sum>(),
                values = input<u32>(api, s.w)](auto& sums) mutable {
            k(grouped{items, group}, as_int(s.w), values, sums);
        };
    }
};

struct spmv {
    static constexpr std::size_t width = 8;
    static expectation<float> wanted(space s) {
        return {s.w, 0, [&](std::size_t row) {
                    float sum = 0;
                    for (std::size_t k = row * width; k < (row + 1) * width; ++k)
                        sum += digit(k) * digit((row + (noise(k) >> 22)) % s.w);
                    return sum;
                }};
    }
    static auto launch(auto& api, space s) {
        auto band_starts = api.template create<int>(s.w + 1);
        auto band_columns = api.template create<int>(s.w * width);
        api.template kernel<kernels::make_band>()(extent<1>{s.w}, as_int(s.w), as_int(width), band_starts,
                                                  band_columns);
        return [s, k = api.template kernel<kernels::spmv>(), starts = std::move(band_starts),
                columns = std::move(band_columns), values = input<float>(api, s.w * width),
                x = input<float>(api, s.w)](auto& y) mutable {
            k(extent<1>{s.w}, as_int(s.w), starts, columns, values, x, y);
        };
    }
};

struct scramble {
    static constexpr int rounds = 2000;
    static expectation<u32> wanted(space s) {
        return {s.w, 0, [&](std::size_t i) {
                    u32 state = 0;
                    for (int k = 0; k < s.launches; ++k) state = scrambled(state, i, rounds);
                    return state;
                }};
    }
    static auto launch(auto& api, space s) {
        return [s, k = api.template kernel<kernels::scramble>()](auto& state) mutable {
            k(extent<1>{s.w}, as_int(s.w), rounds, as_int(s.w), 0, state);
        };
    }
};

template <class Workload>
auto repeated(space s) {
    return [s](auto& api, auto& wanted) {
        return device_trial(api, wanted, [s, launch = Workload::launch(api, s)](auto& result) mutable {
            for (int i = 0; i < s.launches; ++i) launch(result);
        });
    };
}

template <class Workload>
void add_group(suite& all, const std::string& kernel, space gpu, space cpu, int launches) {
    space s = all.pick(gpu, cpu);
    s.launches = launches;
    std::string name = "group/" + kernel + "/" + std::to_string(s.w);
    for (const std::size_t side : {s.h, s.d})
        if (side > 1) name += "x" + std::to_string(side);
    all.add(name, {.rounds = 3, .operations = launches}, [&all, s] {
        const auto wanted = share(Workload::wanted(s));
        lineup row{wanted,
                   {all.column_of<c_api>(role::peer, repeated<Workload>(s), *wanted),
                    all.column_of<safe>(role::subject, repeated<Workload>(s), *wanted),
                    all.column_of<tuned_c>(role::baseline, repeated<Workload>(s), *wanted)}};
        row.columns.front().name = "null group";
        row.columns.back().name = "best group";
        return row;
    });
}

template <class Workload>
void add_checked(suite& all, const std::string& kernel, space gpu, space cpu) {
    space s = all.pick(gpu, cpu);
    s.launches = 4;
    all.add("checked/" + kernel, {.operations = s.launches}, [&all, s] {
        using always = safe_with_bounds<clsafe::bounds::always>;
        using off = safe_with_bounds<clsafe::bounds::off>;
        const auto wanted = share(Workload::wanted(s));
        return lineup{wanted,
                      {all.column_of<always>(role::subject, repeated<Workload>(s), *wanted),
                       all.column_of<off>(role::baseline, repeated<Workload>(s), *wanted)}};
    });
}

}  // namespace

void add_group_sizes(suite& all) {
    add_group<saxpy>(all, "saxpy", {1 << 24}, {1 << 20}, 20);
    add_group<saxpy>(all, "saxpy", {10'000'019}, {1'000'003}, 20);
    add_group<blur>(all, "blur", {3840, 2160}, {640, 480}, 20);
    add_group<blur>(all, "blur", {4099, 4099}, {521, 521}, 20);
    add_group<gemm>(all, "gemm", {2048, 2048}, {128, 128}, 4);
    add_group<gemm>(all, "gemm", {2003, 2003}, {131, 131}, 4);
    add_group<transpose>(all, "transpose", {4096, 4096}, {512, 512}, 20);
    add_group<transpose>(all, "transpose", {4001, 4003}, {509, 521}, 20);
    add_group<laplace3d>(all, "laplace3d", {256, 256, 256}, {64, 64, 64}, 20);
    add_group<laplace3d>(all, "laplace3d", {257, 251, 263}, {67, 61, 59}, 20);
}

// On a GPU a memory-bound launch needs gigabytes to last a millisecond or more.
void add_bounds_checks(suite& all) {
    constexpr space line{1 << 29}, plane{32768, 16384}, short_line{1 << 22}, small_plane{2048, 1024};
    add_checked<saxpy>(all, "saxpy", line, short_line);
    add_checked<blur>(all, "blur", plane, small_plane);
    add_checked<gemm>(all, "gemm", {2048, 2048}, {200, 200});
    add_checked<transpose>(all, "transpose", {16384, 16384}, small_plane);
    add_checked<laplace3d>(all, "laplace3d", {1024, 1024, 512}, {128, 128, 128});
    add_checked<grade>(all, "grade", plane, small_plane);
    add_checked<pull>(all, "pull", line, short_line);
    add_checked<advance>(all, "advance", {1 << 28}, short_line);
    add_checked<warp>(all, "warp", {16384, 16384}, {512, 256});
    add_checked<jacobi>(all, "jacobi", plane, small_plane);
    add_checked<group_sum>(all, "group_sum", {1 << 30}, {1 << 21});
    add_checked<spmv>(all, "spmv", {1 << 26}, {1 << 18});
    add_checked<scramble>(all, "scramble", {1 << 23}, {1 << 12});
}

}  // namespace bench
