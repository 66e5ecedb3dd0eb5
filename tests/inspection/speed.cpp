// Times the benchmark kernels with and without inspection.
//
//     inspection_speed kernels/bench [SIDE] [plain]
//
// Each kernel runs over about SIDE squared work-items (4096). With `plain` only the time without inspection
// is taken, from one launch, which is how Oclgrind is timed.
#include <chrono>
#include <clsafe/inspect.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>

using namespace clsafe;

namespace {

/// The kernels' inputs and outputs, made on one queue.
class workloads {
public:
    workloads(const queue& q, std::string folder, int side)
        : queue_{q}, folder_{std::move(folder)}, side_{side}, count_{side * side} {
        kernel_of("inputs", "make_digits")(count_, count_, digits_);
        kernel_of("inputs", "make_noise")(count_, count_, noise_);
        kernel_of("inputs", "make_band")(count_ / band, count_ / band, band, starts_, columns_);
    }

    /// Calls `time(name, launch)` for each kernel.
    template <class Timer>
    void for_each(Timer time) {
        const auto run = [&](const char* file, const char* name, const range& items, auto&&... arguments) {
            const any_kernel compiled = kernel_of(file, name);
            time(name, [&] { compiled(items, arguments...); });
        };
        const range line{count_};
        const range plane{side_, side_};
        const int cube = static_cast<int>(std::cbrt(count_));
        const int matrix = side_ / 4;
        const int rows = count_ / band;
        const int groups = std::clamp(count_ / 8192, 1, 2048);
        run("axpy", "saxpy", line, count_, 2.0F, digits_, floats_);
        run("box_blur", "blur", plane, side_, side_, digits_, floats_);
        run("csr_product", "spmv", range{rows}, rows, starts_, columns_, digits_, digits_, floats_);
        run("grade", "grade", plane, side_, side_, 300, noise_, words_);
        run("group_sum", "group_sum", range{groups * 256}.local(256), count_, noise_, words_);
        run("jacobi", "jacobi", plane, side_, side_, digits_, floats_);
        run("laplace3d", "laplace3d", range{cube, cube, cube}, cube, cube, cube, digits_, floats_);
        run("naive_gemm", "gemm", range{matrix, matrix}, matrix, digits_, digits_, floats_);
        run("naive_transpose", "transpose", plane, side_, side_, digits_, floats_);
        run("scramble", "scramble", line, count_, 20, count_, 0, words_);
        run("springs", "pull", line, count_, digits_, floats_);
        run("springs", "advance", line, count_, 0.5F, digits_, floats_, more_floats_);
    }

private:
    static constexpr int band = 8;

    any_kernel kernel_of(const char* file, const char* name) const {
        return any_kernel{program{queue_, load(folder_ + "/" + file + ".cl")}, name};
    }

    queue queue_;
    std::string folder_;
    int side_;
    int count_;
    buffer<float> digits_{queue_, count_};
    buffer<float> floats_{queue_, count_};
    buffer<float> more_floats_{queue_, count_};
    buffer<cl_uint> noise_{queue_, count_};
    buffer<cl_uint> words_{queue_, count_};
    buffer<int> starts_{queue_, count_ / band + 1};
    buffer<int> columns_{queue_, count_};
};

using times = std::vector<std::pair<const char*, double>>;

/// The milliseconds of one launch of each kernel, in the fastest of some batches.
times time_all(inspect mode, const char* folder, int side, int batches, int launches) {
    const queue q{settings{.inspect = mode}};
    times found;
    workloads{q, folder, side}.for_each([&](const char* name, const auto& launch) {
        double fastest = HUGE_VAL;
        for (int batch = 0; batch < batches; ++batch) {
            q.finish();
            const auto start = std::chrono::steady_clock::now();
            for (int i = 0; i < launches; ++i) launch();
            q.finish();
            fastest = std::min(fastest, seconds{std::chrono::steady_clock::now() - start}.count());
        }
        found.emplace_back(name, 1000 * fastest / launches);
    });
    return found;
}

}  // namespace

int main(int count, char** words) {
    if (count < 2) {
        std::puts("usage: inspection_speed KERNEL_FOLDER [SIDE] [plain]");
        return 2;
    }
    const int side = count > 2 ? static_cast<int>(std::strtol(words[2], nullptr, 10)) : 4096;
    std::printf("%s, %d work-items\n", queue{}.device().name().c_str(), side * side);
    if (count > 3) {
        for (const auto& [name, plain] : time_all(inspect::off, words[1], side, 2, 1))
            std::printf("%-10s %10.3f ms\n", name, plain);
        return 0;
    }
    const times plain = time_all(inspect::off, words[1], side, 6, 10);
    const times inspected = time_all(inspect::on, words[1], side, 6, 10);
    double logarithms = 0;
    for (std::size_t i = 0; i < plain.size(); ++i) {
        const double ratio = inspected[i].second / plain[i].second;
        std::printf("%-10s %10.3f ms plain %10.3f ms inspected %7.2fx\n", plain[i].first, plain[i].second,
                    inspected[i].second, ratio);
        logarithms += std::log(ratio);
    }
    std::printf("geometric mean %.2fx\n", std::exp(logarithms / static_cast<double>(plain.size())));
}
