// The phases from which kernels with and without faults are drawn.
//
// A phase is correct as written. Each `right@wrong` between backquotes in it is a place where one fault can
// be planted. It adds to `sum`, and may use `tile` (16 elements of the type $T in __local memory), `cells`
// (one element of __global memory for each work-item), `in`, `total`, `n` (the number of work-items), `me` (0
// to 15) and `id`. $P is a permutation of `me` that moves most work-items, and $K a number from 1 to 7.
#pragma once

namespace faulty {

struct phase {
    const char* text;
    bool needs_int = false;  ///< $T must be `int`.
    bool leaves = false;     ///< It may return, so it must be the last.
};

// clang-format off
inline constexpr phase phases[] = {
    {R"(`@if (me != $K) `tile[me] = in[id] + $K;
    `barrier(CLK_LOCAL_MEM_FENCE);@`
    sum += tile[$P];
    barrier(CLK_LOCAL_MEM_FENCE);)"},

    {R"(for (int round = 0; round < 2 + $K % 2; ++round) {
        tile[$P] = in[id] + round;
        barrier(`CLK_LOCAL_MEM_FENCE@CLK_GLOBAL_MEM_FENCE`);
        for (int j = 0; j < 16; j += $K) sum += tile[j];
        `barrier(CLK_LOCAL_MEM_FENCE);@`
    })"},

    {R"(tile[me] = in[id] % 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int width = 8; width > 0; width /= 2) {
        if (me < width) tile[me] += tile[me + width];
        `@if (me < width) `barrier(CLK_LOCAL_MEM_FENCE);
    }
    sum += tile[0];
    barrier(CLK_LOCAL_MEM_FENCE);)"},

    {R"(tile[me] = in[id] % 3 + 1;
    for (int step = 1; step < 16; step *= 2) {
        `barrier(CLK_LOCAL_MEM_FENCE);@`
        $T before = me >= step ? tile[me - step] : 0;
        `barrier(CLK_LOCAL_MEM_FENCE);@`
        tile[me] += before;
    }
    sum += tile[me];
    barrier(CLK_LOCAL_MEM_FENCE);)"},

    {R"(cells[id] = in[id] + sum % 7 + 1;
    barrier(`CLK_GLOBAL_MEM_FENCE@CLK_LOCAL_MEM_FENCE`);
    sum += cells[`id - me + $P@(id + 16) % n`];
    barrier(CLK_GLOBAL_MEM_FENCE);)"},

    {R"(__global $T* own = cells + `id@id / 2`;
    *own = me + $K;
    if (in[id] % 2 == 0) own[0] *= 2;
    sum += *own;)"},

    {R"(cells[id / 4] = `$K@me`;
    sum += $K;)"},

    {R"(`tile[me] = 0;@`
    barrier(CLK_LOCAL_MEM_FENCE);
    `atomic_inc(&tile[in[id] % $K])@tile[in[id] % $K]++`;
    `barrier(CLK_LOCAL_MEM_FENCE);@`
    sum += tile[$P];
    barrier(CLK_LOCAL_MEM_FENCE);)", true},

    {R"(`atomic_add(total + me % $K, in[id])@total[me % $K] += in[id]`;)"},

    {R"(if (me == $K) tile[0] = in[id] % 4 + 1;
    `barrier(CLK_LOCAL_MEM_FENCE);@`
    int count = tile[`0@1`];
    for (int j = 0; j < count && j < 4; ++j) sum += in[j];
    barrier(CLK_LOCAL_MEM_FENCE);)"},

    {R"($T value;
    if (me > $K) value = in[id];
    $T twice = value + value;
    if (me `>@>=` $K) sum += twice;)"},

    {R"($T best;
    int place` = 0@`;
    if (me % 2 == 0) best = in[id];
    else`@ if (me != 3)` best = $K;
    for (int j = 0; j < 4; ++j) {
        if (in[j] + $K > best + 200) place = j;
    }
    sum += place;)"},

    {R"($T parts[8];
    for (int j = 0; j < `8@7`; ++j) parts[j] = j;
    for (int j = 0; j < $K; ++j) parts[(me + j) % 8] += in[j];
    sum += larger(parts[7], parts[me % 8]);)"},

    {R"(for (int i = id; i < `2 * n@2 * n - $K`; i += n) {
        tile[me] = in[i % n];
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[$P];
        barrier(CLK_LOCAL_MEM_FENCE);
    })"},

    {R"(for (int round = 0; round < 3; ++round) {
        if (`id / 16@me` == round) continue;
        tile[me] = in[id] + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[$P];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me % 2 == 0) continue;
        sum += round;
    })"},

    {R"(if (`id < 16@id < $K`) {
        tile[me] = in[id];
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[me % $K];
    }
    barrier(CLK_LOCAL_MEM_FENCE);)"},

    {R"(if (me < $K) {
        sum += in[id];
        if (n `<@>` 0) barrier(CLK_LOCAL_MEM_FENCE);
    })"},

    {R"(out[id] = sum;
    if (id >= n - `16@$K`) return;
    for (int round = 0; round < n / 24; ++round) {
        tile[me] = in[id] + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[me % 8];
        barrier(CLK_LOCAL_MEM_FENCE);
    })", false, true},

    {R"(event_t copied = async_work_group_copy(tile, in + `id - me@id / 2`, 16, 0);
    `wait_group_events(1, &copied);@`
    sum += tile[$P];
    barrier(CLK_LOCAL_MEM_FENCE);)", true},

    {R"(tile[me] = in[id] + $K;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t copied = async_work_group_copy(cells + `id - me@0`, tile, 16, 0);
    wait_group_events(1, &copied);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);)"},

    {R"(if (me < 4) vstore4(($T4)(me, me + 1, me + 2, me + $K), 0, tile + `4@3` * me);
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += vload2(me % 6, tile).y;
    barrier(CLK_LOCAL_MEM_FENCE);)"},

    {R"(__local uchar* bytes = (__local uchar*)tile;
    bytes[`me@me & 14`] = me + $K;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += bytes[me & 14];
    barrier(CLK_LOCAL_MEM_FENCE);)"},
};
// clang-format on

}  // namespace faulty
