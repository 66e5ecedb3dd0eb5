// One sum for each group, modulo 2^32. Needs groups of 256.
__kernel void group_sum(int n, __global const uint* values, __global uint* sums) {
    __local uint partial[256];
    int lane = get_local_id(0);
    uint sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += values[i];
    partial[lane] = sum;
    for (int width = 128; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < width) partial[lane] += partial[lane + width];
    }
    if (lane == 0) sums[get_group_id(0)] = partial[0];
}
