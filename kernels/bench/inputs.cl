// Inputs too large to make on the host in good time. The host computes single elements with
// noise() and digit() of benchmarks/expectation.hpp, which these must equal.
uint noise_at(uint i) {
    i = (i + 1u) * 2654435761u;
    return (i ^ (i >> 15)) * 2246822519u;
}

__kernel void make_noise(int n, __global uint* out) {
    int i = get_global_id(0);
    if (i < n) out[i] = noise_at(i);
}

__kernel void make_digits(int n, __global float* out) {
    int i = get_global_id(0);
    if (i < n) out[i] = noise_at(i) >> 28;
}

// A sparse matrix with `width` entries a row, each within 1024 columns of the diagonal.
__kernel void make_band(int rows, int width, __global int* starts, __global int* columns) {
    int row = get_global_id(0);
    if (row >= rows) return;
    if (row == 0) starts[0] = 0;
    starts[row + 1] = (row + 1) * width;
    for (int k = row * width; k < (row + 1) * width; ++k)
        columns[k] = (row + (int)(noise_at(k) >> 22)) % rows;
}
