// Work on graphs and sparse matrices, as it is first written.

// y = A x for a matrix with `width` entries in each row, stored by columns.
__kernel void ell_product(int rows, int width, __global const int* columns, __global const float* values,
                          __global const float* x, __global float* y) {
    int row = get_global_id(0);
    if (row >= rows) return;
    float sum = 0.0f;
    for (int k = 0; k < width; k++) sum += values[k * rows + row] * x[columns[k * rows + row]];
    y[row] = sum;
}

// One level of a breadth-first search: marks the neighbours of the nodes at `level`.
__kernel void visit_level(int nodes, int level, __global const int* starts, __global const int* edges,
                          __global const int* depths, __global int* reached) {
    int node = get_global_id(0);
    if (node < nodes && depths[node] == level) {
        for (int e = starts[node]; e < starts[node + 1]; e++) {
            if (depths[edges[e]] > level) reached[edges[e]] = 1;
        }
    }
}

__kernel void page_rank(int nodes, __global int* starts, __global int* sources, __global float* shares,
                        __global float* ranks) {
    int node = get_global_id(0);
    if (node >= nodes) return;
    ranks[node] = 0.15f / nodes;
    for (int e = starts[node]; e < starts[node + 1]; e++) ranks[node] += 0.85f * shares[sources[e]];
}

// One round of Floyd and Warshall's shortest paths. The host counts `k`.
__kernel void relax_paths(int n, int k, __global int* lengths) {
    int j = get_global_id(0), i = get_global_id(1);
    int through = lengths[i * n + k] + lengths[k * n + j];
    if (through < lengths[i * n + j]) lengths[i * n + j] = through;
}
