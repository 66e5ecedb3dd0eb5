// Rules for expressions without side effects. Every function of a generated kernel has these variables:
//
//     uint sum;  uint4 lanes;    the running results
//     int me;                    the work-item's number in the launch, from 0
//     int mate;                  its number in the group of 8, in a cooperative kernel
//     int rounds;                an argument that is always 3
#pragma once

#include "rule.hpp"

namespace generator {

/// `$value`: a `uint`.
inline constexpr rule value_rules[] = {
    {"sum"},
    {"(uint)me"},
    {"$number"},
    {"lanes.s2"},
    {"lanes.hi.y"},
    {"(uint)rounds"},
    {"(uint)$counter", loop_counter},
    {"(uint)get_global_id(sum & 1)"},
    {"(uint)(get_global_size(0) + 3 * get_global_size(1) + get_work_dim())"},
    {"(uint)(get_global_id(1) + get_global_offset(0))"},
    {"(uint)(get_group_id(0) + 5 * get_num_groups(0) + get_group_id(1))", group},
    {"(uint)(get_local_id(0) * get_local_size(1) + get_num_groups(sum & 1))", group},
    {"position@()", nothing, "uint position@(void) { return get_global_id(0) * get_global_size(0); }"},
    {"(uint)second@", nothing, "enum { first@ = 'a', second@, third@ = second@ << 2 };"},
    {"(uint)sizeof(a[me + 1000])"},
    {"(uint)sizeof(mixed@)", nothing, "typedef struct { char c; float3 v; short s[3]; } mixed@;"},
    {"$load", nesting},
    {"$load", nesting},
    {"$load", nesting},
    {"($load ^ $load)", nesting},
    {"($value + $value)", nesting},
    {"($value * 33 - $value)", nesting},
    {"($value >> 3 | $value << 7)", nesting},
    {"($value / ($value | 1))", nesting},
    {"(~$value & -$value)", nesting},
    {"($condition ? $value : $value)", nesting},
    {"(uint)!$condition", nesting},
    {"(uint)(short)$value", nesting},
    {"(uint)((ulong)$value * 0x9e3779b9UL >> 20)", nesting},
    {"rotate($value, 5u)", nesting},
    {"max($value, $value)", nesting},
    {"popcount($value)", nesting},
    {"convert_uint(convert_float($value & 1023) * 0.5f)", nesting},
    {"(uint)as_uchar4($value).z", nesting},
    {"((uint4)($value, lanes.xy, 1) + lanes.wzyx).x", nesting},
    {"(uint2)($value, 7u).x", nesting},
    {"(uint[3]){$value, 2, 3}[me % 3]", nesting},
    {"((pun@){.word = $value}).halves[me & 1] + 0u", nesting,
     "typedef union { ushort halves[2]; uint word; } pun@;"},
    {"(uint)\"generated\"[$value % 10]", nesting},
    {"TWICE@($value)", nesting, "#define TWICE@(x) ((x) + (x))"},
    {"(mix@($value) + mix@((float)(me & 7)) + mix@(lanes))", nesting,
     "__attribute__((overloadable)) uint mix@(uint x) { return x * 7; }\n"
     "__attribute__((overloadable)) uint mix@(float x) { return (uint)x + 1; }\n"
     "__attribute__((overloadable)) uint mix@(uint4 x) { return x.x ^ x.w; }"},
};

/// `$condition`: may differ between work-items.
inline constexpr rule condition_rules[] = {
    {"(me % 3 != 1)"},
    {"(me < 20)"},
    {"(rounds > 1)"},
    {"((sum & 4) == 0)"},
    {"($counter != 1)", loop_counter},
    {"any(lanes > (uint4)(sum))"},
    {"(me >= 64 || a[me] % 4 != 0)"},
    {"(me - 5 >= 0 && me - 5 < 64 && b[me - 5] > sum)"},
    {"($value % 4 != 0)", nesting},
    {"($value < $value)", nesting},
    {"($condition && $condition)", nesting},
    {"($condition || !$condition)", nesting},
};

/// `$trips`: an `int` from 0 to 4, the same in the whole group.
inline constexpr rule trip_rules[] = {
    {"2"},
    {"4"},
    {"rounds"},
    {"(rounds - 1)"},
    {"(int)(c[5] % 3 + 1)"},
    {"(int)(get_group_id(0) % 4)", group},
};

/// An index from 0 to `$last`, which is at least 4. `$mask` is one less than a power of two, and no greater.
inline constexpr rule index_rules[] = {
    {"0"},
    {"$last"},
    {"rounds"},
    {"(me % ($last + 1))"},
    {"($last - (me & $mask))"},
    {"min(me, $last)"},
    {"max($last - me, 0)"},
    {"(me <= $last ? me : 1)"},
    {"((me - 7) % 3 + 2)"},
    {"$counter", loop_counter},
    {"($counter + 1)", loop_counter},
    {"($last - $counter)", loop_counter},
    {"(int)($value % ($last + 1))", nesting},
    {"($value & $mask)", nesting},
    {"(size_t)min($value, (uint)$last)", nesting},
    {"(long)clamp((int)$value, 0, $last)", nesting},
    {"(uchar)($value >> 30)", nesting},
    {"(short)mul_hi($value, $last + 1u)", nesting},
    {"(int)(($value & 255) / 256.0f * 4)", nesting},
    {"($condition ? 0 : $last)", nesting},
};

}  // namespace generator
