__constant sampler_t smooth =
    CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// A perspective warp followed by a displacement, both in normalised coordinates.
__kernel void warp(int w, int h, __read_only image2d_t src, __read_only image2d_t shift_u,
                   __read_only image2d_t shift_v, __constant float* m, __global float* dst) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    float2 p = (float2)((x + 0.5f) / w, (y + 0.5f) / h);
    float2 q = (float2)(m[0] * p.x + m[1] * p.y + m[2], m[3] * p.x + m[4] * p.y + m[5]);
    q /= m[6] * p.x + m[7] * p.y + m[8];
    q += (float2)(read_imagef(shift_u, smooth, p).x, read_imagef(shift_v, smooth, p).x);
    dst[y * w + x] = read_imagef(src, smooth, q).x;
}
