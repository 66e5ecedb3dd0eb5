// A start for the fuzzers and the seeded tests: as many forms of OpenCL C as fit in a page.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define AT(p, ...) (p)[__VA_ARGS__]
#define JOIN(a, b) a##b
#if defined(cl_khr_fp64) && (1 << 3) / 2 > 0x1u ? 1 : 0
typedef double real;
#elif !__has_include("absent.h")
typedef JOIN(float, 4) real;
#endif
typedef struct node { int next[2]; real value; enum { red, black } colour; } node;
__constant char name[] = "a \"b\" \\";

real follow(__global const node* nodes, int at) {
    while (nodes[at].next[0] >= 0) at = (nodes + at)->next[get_group_id(0) & 1];
    return (*&nodes[at]).value;
}

__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void walk(__global const node* restrict nodes, __constant int starts[], __local float* shared,
                 volatile __global uint* count, global real (*out)[2], node first, image2d_t picture) {
    __local int tile[8][2];
    __constant int *start = starts + get_global_id(0), i = sizeof starts[9];
#pragma unroll 2
    for (int j = 0; j < 2; ++j) AT(out, i)[j] = follow(nodes, j ? *start++ : first.next[1]);
    event_t e = async_work_group_copy(shared, (__global float*)out, 4, 0);
    do { barrier(CLK_LOCAL_MEM_FENCE); } while (atomic_inc(&count[0]) < 3);
again:
    vstore4(vload4(i, shared), 0, (__global float*)out);
    switch (tile[0][1]) { case 1: return; default: if (--i) goto again; }
}

__kernel void outer(__global float* y, unsigned n) { if (get_global_id(0) < n) y[n - 1] += 1.5e+0f; }
