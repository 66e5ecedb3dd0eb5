// Scales the colour channels of packed RGBA pixels by gain / 256.
__kernel void grade(int w, int h, int gain, __global const uint* src, __global uint* dst) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    uint pixel = src[y * w + x];
    uint graded = pixel & 0xff000000u;
    for (int shift = 0; shift < 24; shift += 8)
        graded |= min((((pixel >> shift) & 255u) * (uint)gain) >> 8, 255u) << shift;
    dst[y * w + x] = graded;
}
