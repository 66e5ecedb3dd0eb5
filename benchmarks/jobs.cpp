// job/: whole jobs from host vectors to host results. Kernels are built beforehand; buffers and
// images are created and released inside the timing.
#include "adapters/all.hpp"
#include "problems.hpp"

namespace bench {
namespace {

const auto frame_loop = []<class Api>(Api& api, frame_problem& p) {
    auto job = [&api, &p, grade = api.template kernel<kernels::grade>(),
                picture = api.host(p.picture)](auto& result) mutable {
        for (std::size_t f = 0; f < static_cast<std::size_t>(p.steps); ++f) {
            const auto src = api.upload(std::span{picture->data() + f * p.w, p.count()});
            auto dst = api.template create<std::uint32_t>(p.count());
            grade(extent<2>{p.w, p.h}, as_int(p.w), as_int(p.h), p.gain, src, dst);
            api.read(dst, std::span{result.data() + f * p.count(), p.count()});
        }
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

const auto two_kernel_loop = []<class Api>(Api& api, springs_problem& p) {
    auto job = [&api, &p, pull = api.template kernel<kernels::pull>(),
                advance = api.template kernel<kernels::advance>(), positions = api.host(p.position),
                velocities = api.host(p.velocity)](auto& result) mutable {
        auto position = api.upload(*positions);
        auto velocity = api.upload(*velocities);
        auto force = api.template create<float>(p.w);
        for (int step = 0; step < p.steps; ++step) {
            pull(extent<1>{p.w}, as_int(p.w), position, force);
            advance(extent<1>{p.w}, as_int(p.w), p.dt, force, velocity, position);
        }
        api.read(position, result);
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

const auto image_warp = []<class Api>(Api& api, warp_problem& p) {
    auto job = [&api, &p, warp = api.template kernel<kernels::warp>(), pixels = api.host(p.source),
                us = api.host(p.shift_u), vs = api.host(p.shift_v)](auto& result) mutable {
        auto source = api.upload_image(p.w, p.h, *pixels);
        auto shift_u = api.upload_image(p.w, p.h, *us);
        auto shift_v = api.upload_image(p.w, p.h, *vs);
        const auto matrix = api.upload(p.matrix);
        auto dst = api.template create<float>(p.count());
        warp(extent<2>{p.w, p.h}, as_int(p.w), as_int(p.h), source, shift_u, shift_v, matrix, dst);
        api.read(dst, result);
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

const auto stencil_solver = []<class Api>(Api& api, stencil_problem& p) {
    auto job = [&api, &p, jacobi = api.template kernel<kernels::jacobi>(),
                grid = api.host(p.grid)](auto& result) mutable {
        auto first = api.upload(*grid);
        auto second = api.template create<float>(p.count());
        auto *from = &first, *to = &second;
        for (int step = 0; step < p.steps; ++step, std::swap(from, to))
            jacobi(extent<2>{p.w, p.h}, as_int(p.w), as_int(p.h), *from, *to);
        api.read(*from, result);
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

const auto matrix_product = []<class Api>(Api& api, gemm_problem& p) {
    auto job = [&api, &p, gemm = api.template kernel<kernels::gemm>(), left = api.host(p.a),
                right = api.host(p.b)](auto& result) mutable {
        const auto a = api.upload(*left);
        const auto b = api.upload(*right);
        auto c = api.template create<float>(p.count());
        gemm(extent<2>{p.w, p.w}, as_int(p.w), a, b, c);
        api.read(c, result);
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

const auto reduction = []<class Api>(Api& api, sum_problem& p) {
    auto job = [&api, &p, sum = api.template kernel<kernels::group_sum>(),
                input = api.host(p.values)](auto& result) mutable {
        using kernels::sum_group, kernels::sum_groups;
        const auto values = api.upload(*input);
        auto partial = api.template create<std::uint32_t>(sum_groups);
        auto total = api.template create<std::uint32_t>(1);
        sum(grouped{sum_groups * sum_group, sum_group}, as_int(p.w), values, partial);
        sum(grouped{sum_group, sum_group}, as_int(sum_groups), partial, total);
        api.read(total, result);
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

const auto sparse_product = []<class Api>(Api& api, sparse_problem& p) {
    auto job = [&api, &p, spmv = api.template kernel<kernels::spmv>(), host_starts = api.host(p.starts),
                host_columns = api.host(p.columns), host_values = api.host(p.values),
                x = api.host(p.x)](auto& result) mutable {
        const auto starts = api.upload(*host_starts);
        const auto columns = api.upload(*host_columns);
        const auto values = api.upload(*host_values);
        auto first = api.upload(*x);
        auto second = api.template create<float>(p.w);
        auto *from = &first, *to = &second;
        for (int step = 0; step < p.steps; ++step, std::swap(from, to))
            spmv(extent<1>{p.w}, as_int(p.w), starts, columns, values, *from, *to);
        api.read(*from, result);
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

const auto long_kernel = []<class Api>(Api& api, scramble_problem& p) {
    auto job = [&api, &p, scramble = api.template kernel<kernels::scramble>(),
                seeds = api.host(p.seeds)](auto& result) mutable {
        auto state = api.upload(*seeds);
        scramble(extent<1>{p.w}, as_int(p.w), p.steps, as_int(p.w), 0, state);
        api.read(state, result);
    };
    return host_trial(api.host(p.result), p.wanted, std::move(job));
};

struct sizes {
    shape round, everyday, awkward;
};

template <class Problem, class Job>
void add_job(suite& all, const std::string& name, Job job, sizes gpu, sizes cpu) {
    const auto add = [&](const std::string& kind, shape size, int rounds) {
        const std::string height = size.h > 1 ? "x" + std::to_string(size.h) : "";
        all.add("job/" + name + "/" + kind + "/" + std::to_string(size.w) + height, {.rounds = rounds},
                [&all, job, size] {
                    return against_peers_and_ceiling(all, std::make_shared<Problem>(size), job);
                });
    };
    const sizes chosen = all.pick(gpu, cpu);
    add("round", chosen.round, 5);
    add("everyday", chosen.everyday, 5);
    // Fewer rounds, because the peers can take a hundred times as long here.
    add("awkward", chosen.awkward, 3);
}

}  // namespace

// The sizes are part of the benchmark's definition: changing them voids comparison with published
// figures. Round sizes are powers of two and awkward ones are prime, with two exceptions. The warp
// has the size of a user's report. The long kernel has 11 x 90,911 items, since a prime would keep
// each peer busy for seconds a run.
void add_jobs(suite& all) {
    add_job<frame_problem>(all, "frames", frame_loop, {{4096, 2048, 6}, {3840, 2160, 6}, {3967, 2269, 6}},
                           {{512, 512, 6}, {640, 480, 6}, {641, 479, 6}});
    add_job<springs_problem>(all, "two_kernels", two_kernel_loop,
                             {{1 << 18, 1, 600}, {250'000, 1, 600}, {250'007, 1, 600}},
                             {{1 << 14, 1, 100}, {20'000, 1, 100}, {20'011, 1, 100}});
    add_job<warp_problem>(all, "warp", image_warp, {{4096, 2048}, {4000, 3000}, {2703, 2685}},
                          {{512, 256}, {400, 300}, {359, 331}});
    add_job<stencil_problem>(all, "stencil", stencil_solver,
                             {{2048, 2048, 100}, {2000, 2000, 100}, {2053, 2039, 100}},
                             {{512, 512, 20}, {500, 500, 20}, {521, 509, 20}});
    add_job<gemm_problem>(all, "gemm", matrix_product, {{2048, 2048}, {2000, 2000}, {2003, 2003}},
                          {{256, 256}, {250, 250}, {251, 251}});
    add_job<sum_problem>(all, "reduction", reduction, {{1 << 25}, {30'000'000}, {30'000'001}},
                         {{1 << 21}, {2'000'000}, {2'000'003}});
    add_job<sparse_problem>(all, "sparse", sparse_product,
                            {{1 << 20, 1, 10}, {1'000'000, 1, 10}, {1'000'003, 1, 10}},
                            {{1 << 16, 1, 10}, {60'000, 1, 10}, {65'537, 1, 10}});
    add_job<scramble_problem>(all, "long", long_kernel,
                              {{1 << 20, 1, 500'000}, {1'000'000, 1, 500'000}, {1'000'021, 1, 500'000}},
                              {{1 << 14, 1, 4000}, {20'000, 1, 4000}, {20'011, 1, 4000}});
}

}  // namespace bench
