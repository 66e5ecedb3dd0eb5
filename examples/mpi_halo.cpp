// Heat on a plate, with one MPI rank for each device. Each rank holds a band of rows, and after every step
// trades its edge rows with its neighbours.
//   mpicxx -std=c++20 -O2 -Iinclude examples/mpi_halo.cpp -lOpenCL -pthread && mpirun -n 2 ./a.out
#include <mpi.h>

#include <clsafe/clsafe.hpp>
#include <cmath>
#include <cstdio>
#include <numeric>

// Rows 0 and height + 1 are the halo. The plate wraps around in both directions.
inline constexpr clsafe::source heat_cl = R"(
    __kernel void diffuse(__global const float* now, __global float* next) {
        size_t x = get_global_id(0), y = get_global_id(1), w = get_global_size(0);
        next[y * w + x] = 0.2f * (now[y * w + x] + now[y * w + (x + 1) % w] + now[y * w + (x + w - 1) % w] +
                                  now[(y - 1) * w + x] + now[(y + 1) * w + x]);
    })";

namespace {

/// The ranks of one machine take its devices of the best type in turn.
clsafe::device own_device() {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    int place = 0;
    MPI_Comm_rank(machine, &place);
    MPI_Comm_free(&machine);
    const clsafe::device_type best = clsafe::queue{}.device().type();
    std::vector<clsafe::device> devices = clsafe::devices();
    std::erase_if(devices, [&](const clsafe::device& d) { return d.type() != best; });
    return devices[static_cast<std::size_t>(place) % devices.size()];
}

/// Returns the heat that is in this rank's band at the end.
double simulate(int rank, int ranks) {
    constexpr int width = 256, height = 128;
    const clsafe::queue q{own_device()};
    const clsafe::kernel_from<heat_cl, "diffuse"> diffuse{q};
    clsafe::buffer<float> now{q, width * (height + 2)}, next{q, now.size()};
    const auto row = [&](int y) { return now.view(y * width, width); };
    if (rank == 0) row(height).fill(1);

    const int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
    std::vector<float> edge(width);
    const auto trade = [&](int sent_row, int to, int halo_row, int from) {
        row(sent_row).read(edge);
        MPI_Sendrecv_replace(edge.data(), width, MPI_FLOAT, to, 0, from, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        row(halo_row).write(edge);
    };
    for (int step = 0; step < 100; ++step) {
        trade(1, above, height + 1, below);
        trade(height, below, 0, above);
        diffuse(clsafe::range{width, height}.offset(0, 1), now, next);
        swap(now, next);
    }

    const std::vector<float> band = now.view(width, width * height).read();
    const double heat = std::accumulate(band.begin(), band.end(), 0.0) / width;
    std::printf("Rank %d, on %s, holds %.3f of the heat.\n", rank, q.device().name().c_str(), heat);
    return heat;
}

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0, ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double own = 0, total = 0;
    try {
        own = simulate(rank, ranks);
    } catch (const clsafe::error& error) {
        std::fprintf(stderr, "%s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);  // The other ranks would wait for this one forever.
    }
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    // No heat is lost, and nearly half of it has crossed into the second band.
    return std::abs(total - 1) < 1e-3 && (rank != 1 || own > 0.4) ? 0 : 1;
}
