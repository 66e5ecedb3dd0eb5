// Draws an OpenCL C kernel from a seed. The kernel has no race and no undefined behaviour, and gives the same
// bits on every device. One of its accesses is "planted": the arguments can push it outside its object.
//
// Every kernel has these parameters:
//
//     __global uint* out            8 cells for each work-item
//     __global record* records      one for each work-item
//     __global uint* totals         4 sums that all work-items add to, atomically
//     __global uint* marks          for each work-item, the `mark` bits below
//     __global ulong* addresses     for each work-item, room to pass a pointer through memory
//     __global const uint *a, *b    64 inputs each
//     __constant uint* c            64 inputs
//     __global const int* steer     for each work-item, 0 or the planted access's index
//     int rounds, victim, stray     3; and see `trigger`
//     __local uint* tile            8 cells for each work-item of the group; in a cooperative kernel only
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace generator {

inline constexpr int cells = 8;
inline constexpr int group_items = 8;
inline constexpr int input_length = 64;

/// The value of memory that nothing may change.
inline constexpr std::uint32_t fence = 0xfe9ce5U;

enum mark : std::uint32_t {
    reached_planted_access = 1,
    private_fence_broken = 2,
};

struct record {
    std::uint32_t before = fence;
    std::array<std::uint32_t, generator::cells> cells{};
    std::uint32_t after = fence;
    bool operator==(const record&) const = default;
};

/// What a program of generated kernels starts with.
inline constexpr const char* prelude = "typedef struct { uint before; uint cells[8]; uint after; } record;\n";

/// How the arguments push the planted access outside.
enum class trigger : std::uint8_t {
    victim,  ///< The work-item `victim` uses the index `stray`.
    memory,  ///< A work-item whose element of `steer` is not 0 uses that as the index.
    shift,   ///< Every work-item adds `stray` to the index of its first cell.
    loop,    ///< Every work-item goes from its first cell to the one `stray` further on.
};

struct planted_access {
    generator::trigger trigger = trigger::victim;
    std::string object;   ///< The name of the argument, array or member.
    int length = 0;       ///< Of the object. 0 for `out`, whose length depends on the range.
    int width = 1;        ///< How many elements it touches.
    int last_inside = 0;  ///< The greatest harmless `stray` for `shift` and `loop`.
    int line = 0;         ///< Within the kernel's text, from 1.
    bool write = false;
    bool in_buffer = false;        ///< The object is a whole buffer argument.
    bool through_integer = false;  ///< Only its address then tells which object the pointer is in.
};

struct kernel {
    unsigned seed = 0;
    std::string name;
    std::string text;  ///< With its helpers, whose names differ from those of any other seed.
    unsigned dimensions = 1;
    bool cooperative = false;  ///< It needs groups of `group_items`.
    planted_access planted;
};

/// `size` limits the number of statements. Small kernels make a fault easier to read.
kernel draw_kernel(unsigned seed, int size);

}  // namespace generator
