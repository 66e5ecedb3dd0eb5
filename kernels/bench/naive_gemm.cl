__kernel void gemm(int n, __global const float* a, __global const float* b, __global float* c) {
    int col = get_global_id(0), row = get_global_id(1);
    if (col >= n || row >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
}
