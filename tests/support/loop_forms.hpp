// Every form of long loop that a resumable variant must handle, each as a small kernel.
//
// A form is the body of `kernel void k(global uint* out, global const uint* in, int n, local uint* tile)`, in
// which `me` is the local id and `x` a running value that is stored at the end. Its time grows with `n`. It
// runs in groups of 8, with 8 elements of `tile` and 64 of `in`.
#pragma once

#include <string>

namespace test {

struct loop_form {
    const char* name;
    const char* helpers;
    const char* body;

    std::string source() const {
        return std::string{"uint mix32(uint x) { return (x * 1664525u + 1013904223u) ^ (x >> 7); }\n"} +
               helpers +
               "\nkernel void k(global uint* out, global const uint* in, int n, local uint* tile) {\n"
               "const int me = get_local_id(0);\nuint x = get_global_id(0);\n" +
               body + "\nout[get_global_id(0)] = x;\n}";
    }
};

inline constexpr const char* churn_helper =
    "uint churn(uint x, int n) { while (n-- > 0) x = mix32(x); return x; }";

inline constexpr loop_form loop_forms[] = {
    {"for, up and down", "",
     "for (int i = 0; i < n / 2; ++i) x = mix32(x) + i;\n"
     "for (int left = n / 2; left > -me; --left) x = mix32(x) + left;"},
    {"while, with a condition that has an effect", "", "int left = n + me; while (left--) x = mix32(x);"},
    {"do", "", "int i = 0; do { x = mix32(x); if (x & 1) continue; x += 3; } while (++i < n);"},
    {"goto", "", "int i = 0; again: x = mix32(x); if (++i < n) goto again;"},
    {"of a goto around other loops and a call",
     "uint stir(uint x, int n) { for (int i = 0; i < n / 8; ++i) x = mix32(x); return x; }",
     "int i = 0, j = 0; outer: j = 0; inner: for (int k = 0; k < n / 8; ++k) x = mix32(x + k);\n"
     "if (++j < 2) goto inner; x = stir(x, n); if (++i < n / 8) goto outer;"},
    {"of two gotos that overlap", "",
     "int i = 0, j = 0; first: x += 3; second: for (int k = 0; k < n / 8; ++k) x = mix32(x);\n"
     "if (++i < 2) goto first; while (x % 3 != 0) x = mix32(x); if (++j < 3) goto second;"},
    {"of a goto around another loop, between barriers", "",
     "tile[me] = x; barrier(CLK_LOCAL_MEM_FENCE); int i = 0;\n"
     "again: for (int k = 0; k < n / 8; ++k) x = mix32(x + tile[k & 7]); if (++i < n / 8) goto again;\n"
     "barrier(CLK_LOCAL_MEM_FENCE); tile[me] = x; barrier(CLK_LOCAL_MEM_FENCE); x += tile[7 - me];"},
    {"of a goto around barriers, with its label under an if", "",
     "int i = 0; if (n > 0) again: { tile[me] = x; barrier(CLK_LOCAL_MEM_FENCE);\n"
     "x = mix32(tile[(me + 1) % 8]); barrier(CLK_LOCAL_MEM_FENCE); if (++i < n / 4) goto again; }"},
    {"no condition", "", "for (int i = 0;; ++i) { x = mix32(x); if (i >= n) break; }"},
    {"nested, with hidden and constant variables", "",
     "const float scale = 0.5f + me;\n"
     "for (int i = 0; i < n / 4; ++i) { uint y = x; { const uint x = y + i;\n"
     "#pragma unroll 2\n"
     "for (int i = 0; i < (int)(in[1] & 1) + 4; ++i) y = mix32(y + x) + (uint)scale; } x = y; }"},
    {"inside a switch", "",
     "switch (me & 1) { case 0: for (int i = 0; i < n; ++i) x = mix32(x); case 1: x += 7; for (int i = 0; i "
     "< n; ++i) x = mix32(x); }"},
    {"in a helper that is called twice in one expression", churn_helper,
     "uint count = 0; x = churn(x, n / 2) * ++count + in[count++] - churn(x + 1, n / 2); x += count;"},
    {"in a helper that a condition and a step call", churn_helper,
     "for (int i = 0; i < 2 + (churn(x, n / 8) & 1); i += 1 + (churn(x, n / 8) & 0)) x = mix32(x);\n"
     "if (churn(x, n / 4) & 1) x += 1; else x += churn(x, 3);"},
    {"in a helper that changes what its statement has read",
     "uint stir(uint* cell, int n) { for (int i = 0; i < n; ++i) *cell = mix32(*cell); return *cell; }",
     "uint cell = x; uint first = cell, second = cell + stir(&cell, n); x = first ^ second;"},
    {"with a fused sum around the call",
     "float decay(float v, int n) { for (int i = 0; i < n; ++i) v = v * 0.999f + 0.01f; return v; }",
     "float a = 1.1f + me, b = 0.3f * in[2]; x = as_uint(a * b + decay(a, n));"},
    {"with private arrays and pointers into them",
     "typedef struct { uint* at; uint cells[5]; } cursor;\n"
     "void walk(cursor* c, uint* other, int n) { for (int i = 0; i < n; ++i) { *c->at = mix32(*c->at + "
     "other[i % 3]);\n"
     "    c->at = c->cells + *c->at % 5; } }",
     "uint table[3] = {x, 2, 3}; cursor c = {0, {1, 2, 3, 4, 5}}; c.at = c.cells; uint* before = table - 1;\n"
     "global const uint* from = in + me; walk(&c, table, n); x = *c.at + before[2] + *from;"},
    {"with barriers and __local memory", "",
     "local uint own[8]; tile[me] = x; local uint* to = own; local uint* from = tile;\n"
     "for (int i = 0; i < n / 4; ++i) { barrier(CLK_LOCAL_MEM_FENCE); to[me] = mix32(from[(me + 1) % 8]);\n"
     "    local uint* swap = to; to = from; from = swap; }\n"
     "barrier(CLK_LOCAL_MEM_FENCE); x = from[7 - me];"},
    {"of different lengths before a reduction", "",
     "for (int i = 0; i < n / 8 * me; ++i) x = mix32(x);\n"
     "tile[me] = x;\n"
     "for (int width = get_local_size(0) / 2; width > 0; width /= 2) { barrier(CLK_LOCAL_MEM_FENCE);\n"
     "    if (me < width) tile[me] += tile[me + width]; }\n"
     "barrier(CLK_LOCAL_MEM_FENCE); x = tile[0];"},
    {"between the barriers of a loop", churn_helper,
     "for (int round = 0; round < 2 + (in[0] & 1); ++round) { tile[me] = x; barrier(CLK_LOCAL_MEM_FENCE);\n"
     "    if (round == 5) break; x = churn(tile[7 - me], me % 2 * n / 2); barrier(CLK_LOCAL_MEM_FENCE); }"},
    {"after the last barrier, where some have left", "",
     "tile[me] = x; barrier(CLK_LOCAL_MEM_FENCE); if (me == 3) return;\n"
     "for (int i = 0; i < n / 8 * me; ++i) x = mix32(x + tile[i & 7]);"},
    {"with barriers in a helper",
     "uint pass(local uint* tile, uint x, int n) { for (int i = 0; i < n; ++i) { tile[get_local_id(0)] = x;\n"
     "    barrier(CLK_LOCAL_MEM_FENCE); x = mix32(tile[(get_local_id(0) + 3) % 8]); "
     "barrier(CLK_LOCAL_MEM_FENCE); } return x; }",
     "x = pass(tile, x, n / 8) + pass(tile, x + 1, n / 8);"},
    {"in statement expressions, where a type hides a variable", "",
     "uint step = x + 1, count = 0;\n"
     "x = ({ typedef uint step; step s = x; for (int i = 0; i < n / 2; ++i) s = mix32(s); s; }) * ++count +\n"
     "    ({ uint s = 3; for (int i = 0; i < n / 2; ++i) s = mix32(s + count); s; });\n"
     "x += step + count;"},
    {"of a goto around barriers", "",
     "int i = 0; again: tile[me] = x; barrier(CLK_LOCAL_MEM_FENCE);\n"
     "x = mix32(tile[(me + 1) % 8]); barrier(CLK_LOCAL_MEM_FENCE); if (++i < n / 4) goto again;"},
    {"that the first work-item ends later than the others, after a conditional barrier", "",
     "if (get_global_id(0) < n) { if (me == 0) for (int i = 0; i < n / 3; i++) tile[i & 7] = in[i & 63];\n"
     "    barrier(CLK_LOCAL_MEM_FENCE); for (int i = 0; i < n / 3; i++) x += tile[i & 7];\n"
     "    if (x & 1) x += 100; else x += in[x & 7]; }"},
};

}  // namespace test
