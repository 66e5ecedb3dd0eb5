// y = A x for a matrix in compressed sparse rows.
__kernel void spmv(int rows, __global const int* starts, __global const int* columns,
                   __global const float* values, __global const float* x, __global float* y) {
    int row = get_global_id(0);
    if (row >= rows) return;
    float sum = 0.0f;
    int end = starts[row + 1];
    for (int k = starts[row]; k < end; ++k) sum += values[k] * x[columns[k]];
    y[row] = sum;
}
