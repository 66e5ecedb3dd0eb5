// One Jacobi sweep for Laplace's equation, with zeros around the grid.
__kernel void jacobi(int w, int h, __global const float* src, __global float* dst) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    int i = y * w + x;
    float across = (x > 0 ? src[i - 1] : 0.0f) + (x < w - 1 ? src[i + 1] : 0.0f);
    float along = (y > 0 ? src[i - w] : 0.0f) + (y < h - 1 ? src[i + w] : 0.0f);
    dst[i] = 0.25f * (across + along);
}
