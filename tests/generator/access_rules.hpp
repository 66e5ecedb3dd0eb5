// Rules for pointers, and for reads and writes through them. `$p` points to the start of an object of at
// least 8 `uint`s, `$S` is its address space, and `$other` is some object of that space.
//
// An access that happens inside a helper has `$here` on its line, which is then the line that an error must
// cite.
#pragma once

#include "rule.hpp"

namespace generator {

/// These keep the pointer in expressions, variables and parameters, where clsafe follows it.
inline constexpr pointer_rule followed_pointer_rules[] = {
    {"($p + 5 - 5)"},
    {"(&$p[3] - rounds)"},
    {"(&*(1 + $p) - 1)"},
    {"(($S uint*)($S void*)$p)"},
    {"(($S uint*)(($S uchar*)$p + 8) - 2)"},
    {"(rounds > 0 ? $p : $other)"},
    {"(me < 0 ? 0 : $p)"},
    {"((void)sum, $p)"},
    {"({ $S uint* q@ = $p; q@; })"},
    {"same@($p)", nothing, "$S uint* same@($S uint* p) { return p; }"},
    {"either@($other, $p, me)", nothing,
     "$S uint* either@($S uint* p, $S uint* q, int n) { if (n < 0) return p; return q; }"},
    {"back@($p + 2)", nothing,
     "__attribute__((overloadable)) $S float* back@($S float* p) { return p - 1; }\n"
     "__attribute__((overloadable)) $S uint* back@($S uint* p) { return p - 2; }"},
    {"q@", statement, "", "$S uint* const q@ = $p;"},
    {"q@", statement, "typedef $S uint* pointer@;", "pointer@ q@ = $other; if (rounds > 0) q@ = $p;"},
    {"q@", statement, "", "$S uint* q@ = $p + 3; for (int k@ = 0; k@ < rounds; ++k@) q@--;"},
    {"q@", statement, "",
     "$S uint *q@ = $other, *r@ = $p; "
     "for (int k@ = 0; k@ < rounds; ++k@) { $S uint* t@ = q@; q@ = r@; r@ = t@; }"},
};

/// These pass it through memory or an integer.
inline constexpr pointer_rule stored_pointer_rules[] = {
    {"((span@){me, $p}).data", nothing, "typedef struct { int size; $S uint* data; } span@;"},
    {"wrap@($p).data", nothing,
     "typedef struct { $S uint* data; char tag; } span@;\n"
     "span@ wrap@($S uint* p) { span@ s; s.data = p; s.tag = 1; return s; }"},
    {.text = "(($S uint*)((size_t)$p + 4) - 1)", .through_integer = true},
    {.text = "(($S uint*)max((uintptr_t)$p, (uintptr_t)(rounds - 3)))", .through_integer = true},
    {"(list@[rounds - 2] - 2)", statement, "", "$S uint* list@[3] = {$other, $p + rounds - 1, 0};"},
    {"(*r@)", statement, "", "$S uint* q@ = $other; $S uint** r@ = &q@; *r@ = $p;"},
    {"q@", statement, "void retreat@($S uint** p) { --*p; }", "$S uint* q@ = $p + 1; retreat@(&q@);"},
    {"t@.data", statement, "struct span@ { int size; $S uint* data; };",
     "struct span@ s@ = {.data = $p, .size = me}, t@; t@ = s@;"},
    {"r@->rows[1].data", statement, "typedef struct { struct { $S uint* data; int n; } rows[2]; } table@;",
     "table@ s@ = {{{$other, me}, {$p, 1}}}; table@* r@ = &s@;"},
    {"u@.words", statement, "", "union { $S uchar* bytes; $S uint* words; } u@; u@.bytes = ($S uchar*)$p;"},
    {"(($S uint*)n@)", statement, "", "ulong n@ = (ulong)($p + 1); n@ -= sizeof(uint);", true},
    {"u@.pointer", statement, "", "union { size_t bits; $S uint* pointer; } u@; u@.bits = (size_t)$p;", true},
    {"q@", statement, "", "addresses[me] = (ulong)$p; $S uint* q@ = ($S uint*)addresses[me];", true},
};

/// `$load`: an expression.
inline constexpr access_rule load_rules[] = {
    {"$p[$i]"},
    {"$p[$i]"},
    {"$p[$i]"},
    {"($i)[$p]"},
    {"(*($p + $i))"},
    {"(&$p[$i])[0]"},
    {"AT@($p, $i)", nothing, "#define AT@(p, i) (p)[i]"},
    {"get@($p, $i)", nothing, "uint get@($S uint* p, long i) { return p[i]; } $here"},
    {"first@($p + $i)", nothing, "static inline uint first@($S uint* p) { return *p; } $here"},
    {"(uint)(($S uchar*)($p + $i))[2]"},
    {"(uint)(($S int*)$p)[$i]"},
    {"(($S box@*)$p + $i)->word", nothing, "typedef struct { uint word; } box@;"},
    {"as_uint(convert_uchar4(vload4(0, $p + $i)))", nothing, "", 4},
    {"as_uint(convert_uchar4((uint4)(vload3(0, &$p[$i]), 1)))", nothing, "", 3},
    {"as_uint(convert_uchar4(*($S uint4*)($p + $i)))", aligned, "", 4},
};

/// A statement.
inline constexpr access_rule store_rules[] = {
    {"$p[$i] = $value;", writable},
    {"$p[$i] += $value;", writable},
    {"*($p + $i) ^= sum;", writable},
    {"sum += $p[$i]++;", writable},
    {"sum ^= --$p[$i];", writable},
    {"lanes.x = ($p[$i]) = sum + 1;", writable},
    {"long k@ = $i; $p[k@++] += 3; sum += (uint)k@;", writable},
    {"$S uint* w@ = $p + $i; *w@++ = sum; sum += (uint)(w@ - $p);", writable},
    {"(($S uchar*)&$p[$i])[1] = (uchar)sum;", writable},
    {"put@($p, $i, sum);", writable, "void put@($S uint* p, long i, uint v) { p[i] = v; } $here"},
    {"vstore4(lanes, 0, $p + $i);", writable, "", 4},
    {"vstore2(lanes.zx, 0, &$p[$i]);", writable, "", 2},
    {"*($S uint4*)($p + $i) += lanes;", writable | aligned, "", 4},
    {"*($S pair@*)($p + $i) = (pair@){sum, 5};", writable, "typedef struct { uint x, y; } pair@;", 2},
    {"sum += atomic_xor(&$p[$i], sum);", atomics},
    {"sum += atomic_inc($p + $i);", atomics},
    {"sum += atomic_cmpxchg((volatile $S uint*)$p + $i, sum, 1u);", atomics},
};

}  // namespace generator
