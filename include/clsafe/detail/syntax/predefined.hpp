// The names that every OpenCL C compiler knows without a declaration: types and constants.
//
// The preprocessor leaves the compiler's own macros, such as `INT_MAX`, as they are, so the parser meets them
// as names. A declaration in the source hides any of these.
#pragma once

#include <optional>

#include "../lex/token.hpp"
#include "types.hpp"

namespace clsafe::detail {

inline type_id add_special_integer(type_table& types, scalar element, std::string_view name) {
    type made = types[types.number(element)];
    made.is_portable = false;
    made.is_bool = name == "bool" || name == "_Bool";
    made.name = name;
    return types.add(made);
}

/// The type that a word such as `float4`, `size_t` or `image2d_t` names.
inline std::optional<type_id> predefined_type(type_table& types, std::string_view word) {
    if (const builtin_type number = builtin_named(word)) return types.number(number);
    if (word == "void") return void_type;
    if (word == "bool" || word == "_Bool") return add_special_integer(types, scalar::u8, word);
    if (one_of(word, "size_t uintptr_t atomic_size_t atomic_uintptr_t")) {
        return add_special_integer(types, types.size_type(), word);
    }
    if (one_of(word, "ptrdiff_t intptr_t atomic_ptrdiff_t atomic_intptr_t")) {
        return add_special_integer(types, types.difference_type(), word);
    }
    if (one_of(word, "cl_mem_fence_flags memory_order memory_scope")) {
        return add_special_integer(types, scalar::u32, word);
    }
    if (word == "atomic_flag") return types.number(scalar::i32);
    if (word.starts_with("atomic_") && builtin_named(word.substr(7))) {
        return types.number(builtin_named(word.substr(7)));
    }
    type made;
    made.name = word;
    if (one_of(word, "sampler_t event_t queue_t clk_event_t reserve_id_t ndrange_t")) {
        made.kind = type_kind::opaque;
        return types.add(made);
    }
    if (one_of(word,
               "image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t image2d_depth_t "
               "image2d_array_depth_t image2d_msaa_t image2d_array_msaa_t image2d_msaa_depth_t "
               "image2d_array_msaa_depth_t image3d_t")) {
        made.kind = type_kind::image;
        return types.add(made);
    }
    return std::nullopt;
}

struct predefined_constant {
    scalar element = scalar::none;  ///< None if the name is not known.
    std::optional<std::int64_t> value;
};

inline predefined_constant predefined_value(std::string_view name) {
    struct row {
        std::string_view names;
        scalar element;
        std::int64_t value;
    };
    constexpr row limits[] = {
        {"CHAR_BIT", scalar::i32, 8},
        {"CHAR_MAX SCHAR_MAX", scalar::i32, INT8_MAX},
        {"CHAR_MIN SCHAR_MIN", scalar::i32, INT8_MIN},
        {"UCHAR_MAX", scalar::i32, UINT8_MAX},
        {"SHRT_MAX", scalar::i32, INT16_MAX},
        {"SHRT_MIN", scalar::i32, INT16_MIN},
        {"USHRT_MAX", scalar::i32, UINT16_MAX},
        {"INT_MAX", scalar::i32, INT32_MAX},
        {"INT_MIN", scalar::i32, INT32_MIN},
        {"UINT_MAX", scalar::u32, UINT32_MAX},
        {"LONG_MAX", scalar::i64, INT64_MAX},
        {"LONG_MIN", scalar::i64, INT64_MIN},
        {"ULONG_MAX", scalar::u64, -1},
    };
    for (const row& limit : limits) {
        if (one_of(name, limit.names)) return {limit.element, limit.value};
    }
    if (name.starts_with("M_")) {
        const scalar wide_or_half = name.ends_with("_H") ? scalar::f16 : scalar::f64;
        return {name.ends_with("_F") ? scalar::f32 : wide_or_half, {}};
    }
    if (one_of(name, "MAXFLOAT HUGE_VALF INFINITY NAN FLT_MAX FLT_MIN FLT_EPSILON")) return {scalar::f32, {}};
    if (one_of(name, "HUGE_VAL DBL_MAX DBL_MIN DBL_EPSILON")) return {scalar::f64, {}};
    if (one_of(name, "HALF_MAX HALF_MIN HALF_EPSILON")) return {scalar::f16, {}};
    for (const char* prefix : {"CLK_", "CL_VERSION_", "FLT_", "DBL_", "FP_ILOGB", "__OPENCL_", "memory_"}) {
        if (name.starts_with(prefix)) return {scalar::i32, {}};
    }
    return {};
}

}  // namespace clsafe::detail
