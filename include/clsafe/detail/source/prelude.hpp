// The OpenCL C that every variant starts with, and the layout of the words that the host gives it.
#pragma once

#include <array>
#include <string>

#include "variables.hpp"

namespace clsafe::detail {

struct variant {
    bool checked = false;
    origin_set moved = 0;                   ///< `__constant` arguments that become `__global const`.
    std::array<std::size_t, 3> required{};  ///< A group size to compile for, if not 0.
    unsigned dimensions = 3;                ///< Those in which there may be surplus work-items.
    /// Arguments that start at element 0, and have from their `least_length` to `most_indexed` elements.
    origin_set by_index = 0;
    bool shifted = true;  ///< Some buffer may not start at its element 0.
    unsigned copy = 0;    ///< Makes the same code into a program that a driver takes for another.
    bool operator==(const variant&) const = default;
};

inline constexpr std::uint64_t most_indexed = std::uint64_t{1} << 31;

/// A variant's first extra parameter is a struct of 64-bit words. These are the first of three each.
namespace word {
inline constexpr std::size_t first_id = 0, item_count = 3, global_size = 6, global_offset = 9,
                             first_group = 12, group_count = 15;
/// For each pointer parameter: the bytes to add to it; then where its elements start, from there; then their
/// size.
constexpr std::size_t shift(std::size_t slot) { return 18 + 3 * slot; }
constexpr std::size_t start(std::size_t slot) { return shift(slot) + 1; }
constexpr std::size_t bytes(std::size_t slot) { return shift(slot) + 2; }
/// For an argument that is checked by index, in place of its start: the index of its last element.
constexpr std::size_t last(std::size_t slot) { return start(slot); }
constexpr std::size_t count(std::size_t pointers) { return shift(pointers); }
}  // namespace word

inline const char* space_keyword(binding space) {
    return space == binding::local ? "__local" : space == binding::constant ? "__constant" : "__global";
}

inline std::string launch_type(std::size_t pointers) {
    std::string out = R"(#if __OPENCL_C_VERSION__ >= 120
#define clsafe_inline static inline __attribute__((always_inline))
#else
#define clsafe_inline __attribute__((always_inline))
#endif
typedef struct { ulong w0)";
    for (std::size_t i = 1; i < word::count(pointers); ++i) out += join({", w", i});
    return out + "; } clsafe_launch;\n";
}

/// The built-ins of the whole launch. They need a type `clsafe_state` that has the words as its member `h`.
inline std::string position_functions(unsigned dimensions) {
    std::string out;
    const auto define = [&](const char* name, const char* before, std::size_t w, const char* otherwise) {
        out += join({"clsafe_inline size_t clsafe_", name, "(clsafe_state* s, uint d) { return ", before,
                     "(size_t)(d == 0 ? s->h.w", w, " : d == 1 ? s->h.w", w + 1, " : d == 2 ? s->h.w", w + 2,
                     " : ", otherwise, "); }\n"});
    };
    define("get_global_id", "get_global_id(d) + ", word::first_id, "0");
    define("get_global_size", "", word::global_size, "1");
    define("get_global_offset", "", word::global_offset, "0");
    define("get_group_id", "get_group_id(d) + ", word::first_group, "0");
    define("group_count", "", word::group_count, "1");
    // One launch of a variant has fewer than 2^32 work-items in each dimension.
    out += "clsafe_inline int clsafe_surplus(clsafe_state* s) { return 0";
    for (unsigned d = 0; d < dimensions; ++d)
        out += join({" | ((uint)get_global_id(", d, ") >= (uint)s->h.w", word::item_count + d, ")"});
    return out + R"(; }
clsafe_inline size_t clsafe_get_num_groups(clsafe_state* s, uint d) {
    return clsafe_group_count(s, d) != 0 ? clsafe_group_count(s, d) : get_num_groups(d);
}
clsafe_inline size_t clsafe_get_global_linear_id(clsafe_state* s) {
    size_t x = clsafe_get_global_id(s, 0) - clsafe_get_global_offset(s, 0);
    size_t y = clsafe_get_global_id(s, 1) - clsafe_get_global_offset(s, 1);
    size_t z = clsafe_get_global_id(s, 2) - clsafe_get_global_offset(s, 2);
    return (z * clsafe_get_global_size(s, 1) + y) * clsafe_get_global_size(s, 0) + x;
}
)";
}

}  // namespace clsafe::detail
