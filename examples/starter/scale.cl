__kernel void scale(float factor, __global const float* input, __global float* output) {
    size_t i = get_global_id(0);
    output[i] = factor * input[i];
}
