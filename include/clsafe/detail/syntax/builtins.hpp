// The built-in functions of OpenCL C, as one table.
//
// A row lists functions that behave alike, and says how the type of their result follows from their
// arguments, what they do to memory, and how they depend on the work-group. Families whose names hold a type
// or a width, such as `convert_int4_sat` and `vload8`, are looked up by their stem.
#pragma once

#include <unordered_map>

#include "../lex/token.hpp"
#include "types.hpp"

namespace clsafe::detail {

/// What a function does, itself or through the functions that it calls.
namespace uses {
enum : std::uint32_t {
    group = 1 << 0,    ///< Anything that depends on the size or the members of the work-group.
    barrier = 1 << 1,  ///< Anything that a whole group or sub-group must reach together.
    local_size = 1 << 2,
    local_array = 1 << 3,  ///< `__local` memory that is declared in a function.
    position = 1 << 4,     ///< A built-in function that a slice or a padded range would falsify.
    loop = 1 << 5,
    atomic = 1 << 6,
    volatile_global = 1 << 7,
    unknown = 1 << 8,       ///< Assembly, or a vendor's function.
    raw_position = 1 << 9,  ///< Reads its work-item id through assembly or a vendor's function.
    state = 1 << 10,        ///< A variable that keeps its value between launches.
    double_type = 1 << 11,
    whole_range = 1 << 12,  ///< A position that a global offset cannot keep right: any but `get_global_id`.
};
}

enum class result_rule : std::uint8_t {
    unknown,
    nothing,
    named,           ///< The type `builtin_function::result`.
    size,            ///< `size_t`.
    first,           ///< The type of the first argument.
    floating,        ///< That of the vector among the arguments, or else of the floating-point one.
    common,          ///< That of the vector among the arguments, or else the one that they all have.
    narrow_integer,  ///< Likewise, but scalars are `int` or `uint`.
    made_unsigned,
    made_integer,  ///< `int` with the lanes of the first argument.
    element,       ///< A scalar of the first argument.
    relation,      ///< What a comparison of the first argument gives.
    pointee,       ///< What the first pointer among the arguments points to.
    loaded,        ///< A vector of that, with the lanes of `builtin_function::result`.
    widened,
    shuffled,
    same_pointer,
    event,
    image_size,  ///< `int2`, or `int4` for an image of three dimensions.
};

enum class memory_role : std::uint8_t {
    none,
    load,           ///< `vloadn(offset, pointer)`
    store,          ///< `vstoren(data, offset, pointer)`
    reads_first,    ///< Reads what its first argument points to.
    updates_first,  ///< Reads and writes it.
    exchanges,      ///< Reads and writes what its first two arguments point to.
    writes_last,    ///< Gives a second result through its last argument.
    group_copy,     ///< `async_work_group_copy(to, from, count, event)`
    strided_copy,   ///< The same with a stride before the event.
    byte_copy,      ///< `__builtin_memcpy(to, from, bytes)`
    byte_fill,      ///< `__builtin_memset(to, value, bytes)`
    reads_image,
    writes_image,
    unknown,  ///< It may do anything with the pointers that it is given.
};

struct builtin_function {
    result_rule rule = result_rule::unknown;
    builtin_type result;
    memory_role role = memory_role::none;
    std::uint32_t features = 0;
    bool is_standard = true;
    bool is_aligned = false;  ///< `vloada_half3` and `vstorea_half3` step by four elements.
};

struct builtin_row {
    std::string_view names;
    result_rule rule;
    std::string_view result = {};
    memory_role role = memory_role::none;
    std::uint32_t features = 0;
};

inline constexpr std::uint32_t uses_of_collective = uses::group | uses::barrier;
inline constexpr std::uint32_t uses_of_range = uses::position | uses::whole_range;

// clang-format off
inline constexpr builtin_row builtin_rows[] = {
    {"get_global_id", result_rule::size, "", memory_role::none, uses::position},
    {"get_global_size get_global_offset get_global_linear_id", result_rule::size, "", memory_role::none, uses_of_range},
    {"get_group_id get_num_groups", result_rule::size, "", memory_role::none, uses_of_range | uses::group},
    {"get_local_size get_enqueued_local_size", result_rule::size, "", memory_role::none, uses::group | uses::local_size},
    {"get_local_id get_local_linear_id", result_rule::size, "", memory_role::none, uses::group},
    {"get_sub_group_size get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups get_sub_group_id "
     "get_sub_group_local_id", result_rule::named, "uint", memory_role::none, uses::group},
    {"get_work_dim", result_rule::named, "uint"},
    {"barrier work_group_barrier sub_group_barrier wait_group_events", result_rule::nothing, "", memory_role::none,
     uses_of_collective},
    {"work_group_all work_group_any sub_group_all sub_group_any sub_group_elect", result_rule::named, "int",
     memory_role::none, uses_of_collective},
    {"sub_group_ballot", result_rule::named, "uint4", memory_role::none, uses_of_collective},
    {"async_work_group_copy", result_rule::event, "", memory_role::group_copy, uses_of_collective},
    {"async_work_group_strided_copy", result_rule::event, "", memory_role::strided_copy, uses_of_collective},
    {"mem_fence read_mem_fence write_mem_fence atomic_work_item_fence prefetch __builtin_assume __builtin_unreachable "
     "__builtin_prefetch __builtin_trap", result_rule::nothing},
    {"acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc erf "
     "exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot ldexp lgamma log log2 log10 log1p logb mad maxmag "
     "minmag nextafter pow pown powr remainder rint rootn round rsqrt sin sinh sinpi sqrt tan tanh tanpi tgamma trunc "
     "degrees radians mix step smoothstep sign cross normalize fast_normalize divide recip", result_rule::floating},
    {"fract frexp lgamma_r modf remquo sincos", result_rule::floating, "", memory_role::writes_last},
    {"min max clamp add_sat sub_sat hadd rhadd mad_hi mad_sat mul_hi rotate bitselect", result_rule::common},
    {"mad24 mul24", result_rule::narrow_integer},
    {"clz ctz popcount select", result_rule::first},
    {"__builtin_expect", result_rule::named, "long"},
    {"abs abs_diff", result_rule::made_unsigned},
    {"ilogb", result_rule::made_integer},
    {"dot distance length fast_distance fast_length", result_rule::element},
    {"isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal "
     "isordered isunordered signbit", result_rule::relation},
    {"any all printf get_image_width get_image_height get_image_depth get_image_channel_data_type "
     "get_image_channel_order get_image_num_mip_levels __builtin_constant_p", result_rule::named, "int"},
    {"get_image_array_size", result_rule::size},
    {"get_image_dim", result_rule::image_size},
    {"nan get_fence __builtin_astype __builtin_convertvector __builtin_shufflevector", result_rule::unknown},
    {"upsample", result_rule::widened},
    {"shuffle shuffle2", result_rule::shuffled},
    {"to_global to_local to_private __builtin_assume_aligned", result_rule::same_pointer},
    {"read_imagef", result_rule::named, "float4", memory_role::reads_image},
    {"read_imagei", result_rule::named, "int4", memory_role::reads_image},
    {"read_imageui", result_rule::named, "uint4", memory_role::reads_image},
    {"read_imageh", result_rule::named, "half4", memory_role::reads_image},
    {"write_imagef write_imagei write_imageui write_imageh", result_rule::nothing, "", memory_role::writes_image},
    {"atomic_load", result_rule::pointee, "", memory_role::reads_first, uses::atomic},
    {"atomic_init atomic_store atomic_flag_clear", result_rule::nothing, "", memory_role::updates_first, uses::atomic},
    {"atomic_flag_test_and_set", result_rule::named, "int", memory_role::updates_first, uses::atomic},
    {"atomic_compare_exchange_strong atomic_compare_exchange_weak", result_rule::named, "int", memory_role::exchanges,
     uses::atomic},
    {"atomic_add atomic_sub atomic_xchg atomic_inc atomic_dec atomic_cmpxchg atomic_min atomic_max atomic_and atomic_or "
     "atomic_xor atom_add atom_sub atom_xchg atom_inc atom_dec atom_cmpxchg atom_min atom_max atom_and atom_or atom_xor "
     "atomic_exchange atomic_fetch_add atomic_fetch_sub atomic_fetch_or atomic_fetch_xor atomic_fetch_and "
     "atomic_fetch_min atomic_fetch_max", result_rule::pointee, "", memory_role::updates_first, uses::atomic},
    {"__sync_fetch_and_add __sync_fetch_and_sub __sync_fetch_and_and __sync_fetch_and_or __sync_fetch_and_xor "
     "__sync_add_and_fetch __sync_sub_and_fetch __sync_val_compare_and_swap", result_rule::pointee, "",
     memory_role::updates_first, uses::atomic},
    {"__builtin_nontemporal_load", result_rule::pointee, "", memory_role::reads_first},
    {"__builtin_nontemporal_store", result_rule::nothing, "", memory_role::writes_last},
    {"__builtin_memcpy __builtin_memmove", result_rule::nothing, "", memory_role::byte_copy},
    {"__builtin_memset", result_rule::nothing, "", memory_role::byte_fill},
    {"__builtin_clz __builtin_ctz __builtin_popcount __builtin_clzl __builtin_ctzl __builtin_popcountl __builtin_ffs",
     result_rule::named, "int"},
    {"__builtin_bswap32 __builtin_bitreverse32 __builtin_rotateleft32 __builtin_rotateright32", result_rule::named, "uint"},
    {"__builtin_bswap64 __builtin_bitreverse64 __builtin_rotateleft64 __builtin_rotateright64", result_rule::named, "ulong"},
    {"amd_bfe amd_bfm amd_bitalign amd_bytealign amd_max3 amd_min3 amd_median3", result_rule::first},
};
// clang-format on

inline const std::unordered_map<std::string_view, std::uint32_t>& builtin_rows_by_name() {
    // It is never destroyed, so that a kernel can still be read while the program exits.
    static const auto* const rows = [] {
        auto* const made = new std::unordered_map<std::string_view, std::uint32_t>;
        for (std::uint32_t row = 0; row < std::size(builtin_rows); ++row) {
            lexer names{builtin_rows[row].names};
            while (const token name = names.next()) made->emplace(name.text, row);
        }
        return made;
    }();
    return *rows;
}

/// Removes `prefix` from the start of `name`, and returns whether it was there.
inline bool take_prefix(std::string_view& name, std::string_view prefix) {
    if (!name.starts_with(prefix)) return false;
    name.remove_prefix(prefix.size());
    return true;
}

/// `vload4`, `vstore_half2_rte` and the like. `rest` is what follows `vload` or `vstore`.
inline builtin_function vector_transfer(std::string_view rest, memory_role role) {
    builtin_function found;
    found.role = role;
    found.is_aligned = take_prefix(rest, "a_half");
    const bool is_half = found.is_aligned || take_prefix(rest, "_half");
    found.result = {scalar::f32, lanes_of_suffix(rest.substr(0, rest.find('_')))};
    found.is_standard = found.result.lanes != 0;
    found.rule = is_half ? result_rule::named : result_rule::loaded;
    if (role == memory_role::store) found.rule = result_rule::nothing;
    return found;
}

/// A function that neither the source nor the standard defines. The program builds, so the driver has it.
inline builtin_function vendor_function(std::string_view name) {
    builtin_function found;
    found.is_standard = false;
    found.role = memory_role::unknown;
    found.features = uses::unknown;
    const std::string lower = lower_case(name);
    for (const char* part :
         {"ctaid", "group_id", "groupid", "grid", "global", "dispatch", "num_groups", "enqueue"}) {
        if (contains(lower, part)) found.features |= uses::raw_position;
    }
    return found;
}

inline builtin_function builtin_called(std::string_view name) {
    std::string_view rest = name;
    if (take_prefix(rest, "convert_") || take_prefix(rest, "as_")) {
        const builtin_type result = builtin_named(rest.substr(0, rest.find('_')));
        if (result) return {result_rule::named, result};
        if (rest.ends_with("_t")) return {};
    }
    rest = name;
    if (take_prefix(rest, "vload") || take_prefix(rest, "vstore")) {
        const builtin_function found =
            vector_transfer(rest, name[1] == 'l' ? memory_role::load : memory_role::store);
        if (found.is_standard) return found;
    }
    rest = name;
    if (!take_prefix(rest, "native_")) take_prefix(rest, "half_");
    if (rest.ends_with("_explicit")) rest.remove_suffix(9);
    const auto row = builtin_rows_by_name().find(rest);
    if (row != builtin_rows_by_name().end()) {
        const builtin_row& found = builtin_rows[row->second];
        return {found.rule, builtin_named(found.result), found.role, found.features};
    }
    if ((name.starts_with("work_group_") || name.starts_with("sub_group_")) && !contains(name, "pipe")) {
        const bool keeps_type =
            !contains(name, "ballot") && !contains(name, "_all") && !contains(name, "_any");
        return {keeps_type ? result_rule::first : result_rule::unknown,
                {},
                memory_role::none,
                uses_of_collective};
    }
    return vendor_function(name);
}

}  // namespace clsafe::detail
