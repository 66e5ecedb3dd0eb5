#include "tone/curve.h"

__kernel void tone_curve(__global const float* input, __global level* output, curve shape) {
    const size_t i = get_global_id(0);
    output[i] = apply(shape, input[i]);
}
