// A reduction that lacks a barrier. It is right on some devices and wrong on others; inspection finds it on
// any.
#include <clsafe/inspect.hpp>
#include <cstdio>

inline constexpr clsafe::source sum_cl = R"(
    __kernel void sum(__global const int* values, __global int* sums, int is_mended) {
        __local int partial[16];
        int me = get_local_id(0);
        partial[me] = values[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int width = 8; width > 0; width /= 2) {
            if (me < width) partial[me] += partial[me + width];
            if (is_mended) barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (me == 0) sums[get_group_id(0)] = partial[0];
    })";

int main() {
    clsafe::queue q{clsafe::settings{.inspect = clsafe::inspect::on}};  // Or set CLSAFE_INSPECT=1.
    clsafe::kernel_from<sum_cl, "sum"> sum{q};
    const clsafe::buffer values{q, std::vector<int>(64, 1)};
    clsafe::buffer<int> sums{q, 4};
    const clsafe::range items = clsafe::range{64}.local(16);
    try {
        sum(items, values, sums, 0);
        return 1;
    } catch (const clsafe::kernel_error& error) {
        std::puts(error.what());
    }
    sum(items, values, sums, 1);
    const int first = sums.read()[0];
    std::printf("With the barrier it runs clean, and each sum is %d.\n", first);
    return first == 16 ? 0 : 1;
}
