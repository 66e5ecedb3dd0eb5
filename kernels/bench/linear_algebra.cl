// Dense linear algebra, as it is first written: one work-item for each result.

__kernel void gemm_in_place(int rows, int columns, int depth, float alpha, float beta, __global float* a,
                            __global float* b, __global float* c) {
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i < rows && j < columns) {
        c[i * columns + j] *= beta;
        for (int k = 0; k < depth; k++) c[i * columns + j] += alpha * a[i * depth + k] * b[k * columns + j];
    }
}

__kernel void matvec(int rows, int columns, __global float* a, __global float* x, __global float* y) {
    int i = get_global_id(0);
    if (i < rows) {
        y[i] = 0.0f;
        for (int j = 0; j < columns; j++) y[i] += a[i * columns + j] * x[j];
    }
}

__kernel void matvec_transposed(int rows, int columns, __global const float* a, __global const float* x,
                                __global float* y) {
    int j = get_global_id(0);
    if (j >= columns) return;
    float sum = 0.0f;
    for (int i = 0; i < rows; i++) sum += a[i * columns + j] * x[i];
    y[j] = sum;
}

// c = a * transpose(a)
__kernel void gram(int n, int depth, __global const float* a, __global float* c) {
    int j = get_global_id(0);
    int i = get_global_id(1);
    if (i >= n || j >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < depth; k++) sum += a[i * depth + k] * a[j * depth + k];
    c[i * n + j] = sum;
}

__kernel void column_means(int rows, int columns, __global float* data, __global float* mean) {
    int j = get_global_id(0);
    if (j < columns) {
        mean[j] = 0.0f;
        for (int i = 0; i < rows; i++) mean[j] += data[i * columns + j];
        mean[j] /= (float)rows;
    }
}
