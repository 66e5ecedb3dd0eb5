// The seven-point Laplacian, with zeros around the grid.
__kernel void laplace3d(int w, int h, int d, __global const float* src, __global float* dst) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= w || y >= h || z >= d) return;
    int i = (z * h + y) * w + x;
    float sum = (x > 0 ? src[i - 1] : 0.0f) + (x < w - 1 ? src[i + 1] : 0.0f);
    sum += (y > 0 ? src[i - w] : 0.0f) + (y < h - 1 ? src[i + w] : 0.0f);
    sum += (z > 0 ? src[i - w * h] : 0.0f) + (z < d - 1 ? src[i + w * h] : 0.0f);
    dst[i] = sum - 6.0f * src[i];
}
