// A sum in two stages. With per_item, clsafe picks a group that fits the kernel and the local memory.
#include <clsafe/clsafe.hpp>
#include <cstdio>
#include <numeric>

inline constexpr clsafe::source sum_cl = R"(
    __kernel void sum(__global const ulong* values, uint count, __global ulong* sums, __local ulong* partial) {
        size_t me = get_local_id(0);
        partial[me] = 0;
        for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) partial[me] += values[i];
        for (size_t half_size = get_local_size(0) / 2; half_size > 0; half_size /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me < half_size) partial[me] += partial[me + half_size];
        }
        if (me == 0) sums[get_group_id(0)] = partial[0];
    })";

int main() {
    std::vector<std::uint64_t> numbers(1'000'003);
    std::iota(numbers.begin(), numbers.end(), 1);

    clsafe::queue q;
    clsafe::kernel_from<sum_cl, "sum"> sum{q};
    constexpr std::size_t items = 1 << 16;
    const std::size_t group = sum.local_size(items)[0];  // The size that the launch will use.
    const clsafe::buffer values{q, numbers};
    clsafe::buffer<std::uint64_t> sums{q, items / group}, total{q, 1};
    sum(items, values, values.size(), sums, clsafe::per_item<std::uint64_t>{});
    sum(group, sums, sums.size(), total, clsafe::per_item<std::uint64_t>{});

    const unsigned long long result = total.read()[0];
    std::printf("In groups of %zu, the sum is %llu.\n", group, result);
    return result == 1'000'003ULL * 1'000'004 / 2 ? 0 : 1;
}
