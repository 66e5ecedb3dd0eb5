// A ring of unit masses joined by unit springs.
__kernel void pull(int n, __global const float* position, __global float* force) {
    int i = get_global_id(0);
    if (i >= n) return;
    float left = position[i == 0 ? n - 1 : i - 1];
    float right = position[i == n - 1 ? 0 : i + 1];
    force[i] = left + right - 2.0f * position[i];
}

__kernel void advance(int n, float dt, __global const float* force, __global float* velocity,
                      __global float* position) {
    int i = get_global_id(0);
    if (i >= n) return;
    float v = velocity[i] + dt * force[i];
    velocity[i] = v;
    position[i] += dt * v;
}
