// Filters of signals and pictures, as they are first written.

__kernel void convolve(int w, int h, int radius, __global const float* weights, __global const float* src,
                       __global float* dst) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < radius || y < radius || x >= w - radius || y >= h - radius) return;
    int side = 2 * radius + 1;
    float sum = 0.0f;
    for (int j = 0; j < side; j++)
        for (int i = 0; i < side; i++) sum += weights[j * side + i] * src[(y + j - radius) * w + x + i - radius];
    dst[y * w + x] = sum;
}

__kernel void fir(int n, int taps, __global const float* weights, __global const float* signal,
                  __global float* out) {
    int i = get_global_id(0);
    if (i >= n) return;
    float sum = 0.0f;
    for (int k = 0; k < taps; k++) sum += weights[k] * signal[i + k];
    out[i] = sum;
}

__kernel void sobel(int w, int h, __global const uchar* src, __global uchar* dst) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1) {
        int i = y * w + x;
        int across = src[i - w + 1] + 2 * src[i + 1] + src[i + w + 1] - src[i - w - 1] - 2 * src[i - 1] - src[i + w - 1];
        int along = src[i + w - 1] + 2 * src[i + w] + src[i + w + 1] - src[i - w - 1] - 2 * src[i - w] - src[i - w + 1];
        dst[i] = min(abs(across) + abs(along), 255u);
    }
}

// The sum of absolute differences between a square patch and the picture at each position.
__kernel void match_patch(int w, int h, int side, __global const uchar* patch, __global const uchar* src,
                          __global int* cost) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x > w - side || y > h - side) return;
    int sum = 0;
    for (int j = 0; j < side; j++)
        for (int i = 0; i < side; i++) sum += abs(src[(y + j) * w + x + i] - patch[j * side + i]);
    cost[y * w + x] = sum;
}

// One generation of Conway's game on a torus.
__kernel void life(int w, int h, __global const int* cells, __global int* next) {
    int x = get_global_id(0), y = get_global_id(1);
    int around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx != 0 || dy != 0) around += cells[((y + dy + h) % h) * w + (x + dx + w) % w];
    next[y * w + x] = around == 3 || (around == 2 && cells[y * w + x]);
}

__kernel void look_up(int n, __global const float* table, __global const uchar* src, __global float* dst) {
    int i = get_global_id(0);
    if (i < n) dst[i] = table[src[i]];
}

__kernel void histogram(int n, __global const int* values, __global int* bins) {
    int i = get_global_id(0);
    if (i < n) atomic_inc(&bins[values[i]]);
}
