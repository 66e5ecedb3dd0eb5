__kernel void transpose(int w, int h, __global const float* src, __global float* dst) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    dst[x * h + y] = src[y * w + x];
}
