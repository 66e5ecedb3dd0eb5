// Rules for statements. These holes stand for blocks:
//
//     $block         runs in some work-items only, so it has no barrier
//     $body          the same, inside a loop whose counter `i@` is from 0 to 3
//     $group_block   runs in the whole group if the rule itself does, and then may have barriers
//     $group_body    the same, inside such a loop
//
// `$call` and `$group_call` move a block into a helper function, and `$leave` returns from the function.
#pragma once

#include "rule.hpp"

namespace generator {

inline constexpr rule statement_rules[] = {
    // Accesses are the subject, so they are drawn most often.
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$access"},
    {"$walk"},
    {"sum = sum * 31 + $value;"},
    {"lanes = lanes.yzwx + (uint4)($value);"},
    {"lanes.odd ^= (uint2)(sum, $value);"},
    {"sum += lanes.x, lanes.y++, --lanes.w;"},
    {"atomic_add(&totals[$value % 4], $value);"},
    {"atomic_inc(totals + me % 4);"},
    {"{ uint k@ = $value % 100; if (k@ < 64) sum += a[k@]; }"},
    {"{ int k@ = me - 3; sum += k@ < 0 || k@ > 63 ? 1 : b[k@]; }"},
    {"{ uint outer@ = sum; { uint a = outer@ + 1, out[2] = {a, 2}; sum ^= out[me & 1]; } }"},
    {"{ typedef uint b; b k@ = (b)+me; sum += k@ * sizeof(b); }"},
    {"{ float whole@[2]; sum += 4 * fract((me & 63) * 0.25f, &whole@[me & 1]) > 1; sum += (uint)whole@[me & "
     "1]; }"},
    {"{ union { uint4 all; uint each[4]; uchar bytes[16]; } u@; u@.all = lanes; u@.each[me & 3] += sum; "
     "sum += u@.bytes[$value % 16]; }"},
    {"{ outer@ s@ = {1, {{2, {3, 4}}, {5, {6, 7}}}}, t@; s@.parts[me & 1].x[sum & 1] = sum; t@ = s@; "
     "sum += t@.parts[1].x[me % 2] + t@.parts[0].tag; }",
     nothing, "typedef struct { char kind; struct { short tag; uint x[2]; } parts[2]; } outer@;"},
    {"{ record copy@ = records[me]; copy@.cells[me & 7] += sum; records[me] = copy@; }"},
    {"sum += ({ uint k@ = $value; k@ * k@; });"},
    {"bump@(&sum, &lanes);", nothing, "void bump@(uint* s, uint4* v) { *s += (*v).y; v[0].z ^= *s; }"},

    {"if ($condition) $block", nesting},
    {"if ($condition) $block else $block", nesting},
    {"if ($condition) if ($condition) $block else $block", nesting},
    {"for (int i@ = 0; i@ < $trips; ++i@) $group_body", nesting},
    {"for (int i@ = 3; i@ >= 0; i@ -= 2) $group_body", nesting},
    {"for (uint i@ = me & 1, n@ = $value % 5; i@ < n@; i@++) $body", nesting},
    {"for (int i@ = 0; i@ <= 3; i@ += 1) { if (!$condition) continue; $body if (!$condition) break; }",
     nesting},
    {"{ int i@ = 0; for (;;) { $body if (++i@ > me % 4) break; } }", nesting},
    {"{ int i@ = $trips; while (i@-- > 0) $group_body }", nesting},
    {"{ uint k@ = $value % 16; while (k@ != 0) { $block k@ >>= 1; } }", nesting},
    {"{ int i@ = 0; do $body while (++i@ < 4 && $condition); }", nesting},
    {"do { if (!$condition) break; $block } while (0);", nesting},
    {"switch ($value % 5) { case 0: $block case 1: $block break; default: sum++; break; case 3:; }", nesting},
    {"for (int i@ = 0; i@ < 3; ++i@) switch ((me + i@) % 3) { case 0: continue; default: $body }", nesting},
    {"{ if (!$condition) goto skip@; $block skip@:; }", nesting},
    {"{ int i@ = 0; again@: $body if (++i@ < 1 + me % 3) goto again@; }", nesting},
    {"{ for (int i@ = 0; i@ < 3; ++i@) for (int j@ = 0; j@ < i@; ++j@) { $body if (sum % 5 == 0) goto done@; "
     "} "
     "done@:; }",
     nesting},
    {"\n#pragma unroll\nfor (int i@ = 0; i@ < 2; i@++) $body", nesting},
    {"sum += $call;", nesting},
    {"sum ^= $group_call;", nesting},
    {"if ($value % 4 == 0) $leave", exit_allowed},
    {"if (me >= 30) $leave", exit_allowed},

    // Between two barriers that enclose no write, a work-item may read the cells of others.
    {"barrier(CLK_LOCAL_MEM_FENCE);", whole_group},
    {"$exchange", whole_group},
    {"$exchange", whole_group},
    {"for (int i@ = 0; i@ < $trips; ++i@) { $group_body $exchange }", whole_group | nesting},
    {"{ int i@ = 0; do { $exchange $group_body } while (++i@ < rounds); }", whole_group | nesting},
    {"if ($trips > 1) { $exchange $group_block }", whole_group | nesting},
    {"if ($trips > 2) $group_block else { $exchange }", whole_group | nesting},
    {"{ barrier(CLK_LOCAL_MEM_FENCE); for (int w@ = 4; w@ > 0; w@ >>= 1) { "
     "if (mate < w@) tile[mate * 8] += tile[(mate + w@) * 8]; barrier(CLK_LOCAL_MEM_FENCE); } }",
     whole_group},
    {"{ barrier(CLK_LOCAL_MEM_FENCE); event_t e@ = async_work_group_copy(tile + 40, a + rounds, 24, 0); "
     "wait_group_events(1, &e@); barrier(CLK_LOCAL_MEM_FENCE); }",
     whole_group},
};

/// `$exchange`: reads what other work-items of the group wrote.
inline constexpr rule exchange_rules[] = {
    {"{ tile[mate * 8 + 1] ^= sum; barrier(CLK_LOCAL_MEM_FENCE); sum += tile[(mate + 1) % 8 * 8 + 1]; "
     "barrier(CLK_LOCAL_MEM_FENCE); }"},
    {"{ barrier(CLK_LOCAL_MEM_FENCE); sum += tile[sum % 64]; barrier(CLK_LOCAL_MEM_FENCE); }"},
    {"{ barrier(CLK_LOCAL_MEM_FENCE); if (mate > 0) lanes += vload4(2 * mate - 1, tile); "
     "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }"},
};

/// `$walk`: goes over the `$span` elements from `$p`, all of which the work-item may use.
inline constexpr rule walk_rules[] = {
    {"for ($S uint *w@ = $p, *end@ = w@ + $span; w@ != end@; ++w@) sum = sum * 3 + *w@;"},
    {"{ $S uint* w@ = $p + $span; while (w@ > $p) sum = sum * 3 + *--w@; }"},
    {"for (int k@ = 0; k@ < $span; ++k@) sum = sum * 3 + $p[k@];"},
    {"for (int k@ = 1; k@ + 1 < $span; k@ += 2) $p[k@] = $p[k@ - 1] + $p[k@ + 1];", writable},
    {"{ $S uint* w@ = $p; for (int k@ = $span; k@--;) *w@++ += sum; }", writable},
    {"sum += total@($p, $span);", nothing,
     "uint total@($S uint p[], int n) { uint t = 0; while (n) t += p[--n]; return t; }"},
};

}  // namespace generator
