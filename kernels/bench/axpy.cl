__kernel void saxpy(int n, float a, __global const float* x, __global float* y) {
    int i = get_global_id(0);
    if (i >= n) return;
    y[i] += a * x[i];
}

// As cheap as saxpy, with an integer that can serve as a loop counter.
__kernel void accumulate(int n, int counter, __global const float* x, __global float* y) {
    int i = get_global_id(0);
    if (i >= n) return;
    y[i] += x[i] + (counter & 3);
}
