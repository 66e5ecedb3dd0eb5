// Pure integer arithmetic with no closed form, so the time is proportional to the rounds.
// Work-items from `cliff` on do `cliff_rounds` instead of `rounds`.
__kernel void scramble(int n, int rounds, int cliff, int cliff_rounds, __global uint* state) {
    int i = get_global_id(0);
    if (i >= n) return;
    uint x = state[i] + (uint)i;
    for (int left = i < cliff ? rounds : cliff_rounds; left > 0; --left) {
        x = x * 1664525u + 1013904223u;
        x ^= x >> 15;
    }
    state[i] = x;
}
