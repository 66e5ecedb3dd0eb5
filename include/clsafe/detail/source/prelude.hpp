// The OpenCL C that every variant starts with, and the layout of what it shares with the host.
#pragma once

#include <bit>
#include <string>

#include "variables.hpp"

namespace clsafe::detail {

/// A variant's first extra parameter is a struct of 64-bit words. These are the first of three each.
namespace word {
inline constexpr std::size_t first_id = 0, item_count = 3, global_size = 6, global_offset = 9,
                             first_group = 12, group_count = 15;
/// For each pointer parameter: the bytes to add to it; then where its elements start, from there; then their
/// size.
constexpr std::size_t shift(std::size_t slot) { return 18 + 3 * slot; }
constexpr std::size_t start(std::size_t slot) { return shift(slot) + 1; }
constexpr std::size_t bytes(std::size_t slot) { return shift(slot) + 2; }
constexpr std::size_t count(std::size_t pointers) { return shift(pointers); }
}  // namespace word

/// A checked variant's second extra parameter is a buffer. The first work-item that ends with a fault
/// fills in the record; failed reads get zeros from one area and failed writes go to another.
namespace fault_log {
inline constexpr std::size_t claimed = 0, site = 1, address = 2, item = 3, starts = 6;  // 64-bit words
inline constexpr std::size_t area_bytes = 4096, zeros = area_bytes, sink = 2 * area_bytes,
                             bytes = 3 * area_bytes;
}  // namespace fault_log

inline const char* space_keyword(binding space) {
    return space == binding::local ? "__local" : space == binding::constant ? "__constant" : "__global";
}

inline std::string position_prelude(std::size_t pointers) {
    std::string out =
        "#define clsafe_inline static inline __attribute__((always_inline))\ntypedef struct { ulong w0";
    for (std::size_t i = 1; i < word::count(pointers); ++i) out += join({", w", i});
    out += R"(; } clsafe_launch;
typedef struct { clsafe_launch h; __global ulong* log; ulong address; uint site, spins, waits; } clsafe_state;
)";
    const auto define = [&](const char* name, const char* before, std::size_t w, const char* otherwise,
                            const char* after) {
        out += join({"clsafe_inline size_t clsafe_", name, "(clsafe_state* s, uint d) { return ", before,
                     "(size_t)(d == 0 ? s->h.w", w, " : d == 1 ? s->h.w", w + 1, " : d == 2 ? s->h.w", w + 2,
                     " : ", otherwise, ")", after, "; }\n"});
    };
    define("get_global_id", "get_global_id(d) + ", word::first_id, "0", "");
    define("get_global_size", "", word::global_size, "1", "");
    define("get_global_offset", "", word::global_offset, "0", "");
    define("get_group_id", "get_group_id(d) + ", word::first_group, "0", "");
    define("item_count", "", word::item_count, "1", "");
    define("group_count", "", word::group_count, "1", "");
    return out + R"(clsafe_inline size_t clsafe_get_num_groups(clsafe_state* s, uint d) {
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

/// After a fault, a loop that depends on memory runs on for a while, so that an ordinary one still takes the
/// same path as in the rest of its group; one that would spin then ends. A loop with a barrier gets longer.
inline std::string check_prelude(std::size_t pointers) {
    std::string out =
        R"(clsafe_inline int clsafe_go(clsafe_state* s) { return s->site == 0 || (s->spins < 4096 && ++s->spins); }
clsafe_inline int clsafe_go_together(clsafe_state* s) { return s->site == 0 || (s->waits < 65536 && ++s->waits); }
clsafe_inline int clsafe_go_waiting(clsafe_state* s) {
    return (s->site == 0 && *(volatile __global uint*)s->log == 0) || (s->spins < 4096 && ++s->spins);
}
clsafe_inline int clsafe_within(ulong offset, ulong size, ulong bytes) {
    return offset < (bytes >= size ? bytes - size + 1 : 0);
}
clsafe_inline void clsafe_report(clsafe_state* s) {
    if (s->site == 0 || atomic_cmpxchg((volatile __global uint*)s->log, 0u, 1u) != 0) return;
)";
    out +=
        join({"s->log[", fault_log::site, "] = s->site; s->log[", fault_log::address, "] = s->address;\n"});
    for (std::size_t d = 0; d < 3; ++d)
        out += join({"s->log[", fault_log::item + d, "] = clsafe_get_global_id(s, ", d, ");\n"});
    for (std::size_t slot = 0; slot < pointers && slot < max_traced_pointers; ++slot)
        out += join({"s->log[", fault_log::starts + slot, "] = s->h.w", word::start(slot), ";\n"});
    return out + "}\n";
}

/// `clsafe_fits_N` tells whether an access lies within one of the arguments in the set N, and notes the
/// first that does not. `clsafe_at_N` gives the address to use: the one asked for, or a harmless one.
inline std::string check_functions(origin_set origins, binding space) {
    std::string within = "0";
    for (origin_set rest = origins; rest != 0; rest &= rest - 1) {
        const auto slot = static_cast<std::size_t>(std::countr_zero(rest));
        within += join(
            {" | clsafe_within(at - s->h.w", word::start(slot), ", size, s->h.w", word::bytes(slot), ")"});
    }
    const std::string pointer = join({space_keyword(space), " char*"});
    std::string harmless = join({"p - (long)((ulong)p - s->h.w",
                                 word::start(static_cast<std::size_t>(std::countr_zero(origins))), ")"});
    if (space == binding::global)
        harmless = join({"size <= ", fault_log::area_bytes, " ? (__global char*)s->log + area : ", harmless});
    return join({"clsafe_inline int clsafe_fits_", origins,
                 "(clsafe_state* s, uint site, ulong at, ulong size) {\n"
                 "    int ok = ",
                 within,
                 ";\n"
                 "    int first = !ok & (s->site == 0);\n"
                 "    s->site = first ? site : s->site;\n"
                 "    s->address = first ? at : s->address;\n"
                 "    return ok;\n}\n"
                 "clsafe_inline ",
                 pointer, " clsafe_at_", origins, "(clsafe_state* s, uint site, uint area, ulong size, ",
                 pointer,
                 " p) {\n"
                 "    return clsafe_fits_",
                 origins, "(s, site, (ulong)p, size) ? p : ", harmless, ";\n}\n"});
}

}  // namespace clsafe::detail
