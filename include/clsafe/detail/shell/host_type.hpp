// Describes a C++ type to the core: which built-in type it is, or how its members are laid out.
//
// C++20 cannot list the members of a struct, but it can initialise an aggregate from objects that convert to
// anything. How many of these `T{...}` accepts tells the number of members. Then, at run time, a `T` is made
// once for each member, with marks in that member alone. The conversion tells the member's type, and a search
// for the marks tells its offset.
#pragma once

#include <cstring>
#include <new>
#include <utility>

#include "../../types.hpp"
#include "../plain_types.hpp"

namespace clsafe::detail {

template <class T>
constexpr scalar scalar_of() {
    if constexpr (std::is_enum_v<T>) {
        return scalar_of<std::underlying_type_t<T>>();
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
        // `scalar` lists the integers by size, the signed one first.
        return static_cast<scalar>(2 * std::countr_zero(sizeof(T)) + (std::is_signed_v<T> ? 1 : 2));
    } else {
        if (std::is_same_v<T, float>) return scalar::f32;
        if (std::is_same_v<T, double>) return scalar::f64;
        return std::is_same_v<T, half> ? scalar::f16 : scalar::none;
    }
}

/// `cl_float4` and its like.
template <class T>
concept cl_vector = std::is_union_v<T> && std::is_array_v<decltype(T::s)> && sizeof(T) == sizeof(T::s);

template <class T>
inline constexpr builtin_type builtin_of{scalar_of<T>()};
template <class T, int Lanes>
inline constexpr builtin_type builtin_of<vec<T, Lanes>>{scalar_of<T>(), Lanes};
template <cl_vector T>
inline constexpr builtin_type builtin_of<T>{scalar_of<std::remove_extent_t<decltype(T::s)>>(),
                                            std::extent_v<decltype(T::s)>};

template <class T>
inline constexpr bool has_any_sign = std::is_enum_v<T> || std::is_same_v<T, char> || std::is_same_v<T, bool>;

/// Initialises one scalar or vector member of an aggregate, and tells its type. Brace elision takes
/// it through arrays and nested structs. Only the member asked about gets bytes that are not zero.
struct member_probe {
    member_layout* asked;  ///< Gets the member's type. Null for the members that are not asked about.
    std::string* marks;    ///< Gets the bytes that were put into the member.

    template <class Member>
    requires(static_cast<bool>(builtin_of<Member>)) operator Member() const {
        Member value{};
        if (asked == nullptr) return value;
        *asked = {0, builtin_of<Member>, has_any_sign<Member>};
        if constexpr (std::is_enum_v<Member>)
            value = static_cast<Member>(1);  // within the range of any enum
        else
            std::memset(static_cast<void*>(&value), 1, sizeof value);
        marks->assign(reinterpret_cast<const char*>(&value),
                      size_of(asked->type.element) * asked->type.lanes);
        return value;
    }
};

struct any_member {
    template <class Member>
    operator Member() const;
};

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

/// Whether a `T` can be initialised from that many scalars or vectors, followed by `Next`.
template <class T, class... Next, std::size_t... Indices>
constexpr bool can_initialise(std::index_sequence<Indices...>) {
    return requires { T{(void(Indices), member_probe{})..., std::declval<Next>()...}; };
}

/// How many scalars and vectors an aggregate starts with, up to `max_compared_members`.
template <class T, std::size_t Low = 0, std::size_t High = max_compared_members>
constexpr std::size_t leading_members() {
    // A binary search, which starts low because most structs are small.
    constexpr std::size_t first_stride = 16;
    constexpr std::size_t middle = High - Low > 2 * first_stride ? Low + first_stride : (Low + High + 1) / 2;
    if constexpr (Low == High)
        return Low;
    else if constexpr (can_initialise<T>(std::make_index_sequence<middle>{}))
        return leading_members<T, middle, High>();
    else
        return leading_members<T, Low, middle - 1>();
}

/// Whether the member that follows the leading scalars and vectors can be initialised from a `Next`.
template <class T, class Next>
constexpr bool next_member_takes() {
    if constexpr (std::is_class_v<T> && std::is_aggregate_v<T> && !builtin_of<T>)
        return can_initialise<T, Next>(std::make_index_sequence<leading_members<T>()>{});
    else
        return false;
}

template <class T, std::size_t... Indices>
std::vector<member_layout> probe_members(std::index_sequence<Indices...>) {
    std::vector<member_layout> members(sizeof...(Indices));
    std::vector<T> storage(1);
    std::size_t offset = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
        std::string marks;
        const void* const object =
            new (storage.data()) T{member_probe{Indices == i ? &members[i] : nullptr, &marks}...};
        offset = std::string_view{static_cast<const char*>(object), sizeof(T)}.find(marks, offset);
        if (offset == std::string_view::npos) return {};
        members[i].offset = static_cast<std::uint32_t>(offset);
        offset += members[i].type.size();
    }
    return members;
}

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

/// Empty unless `T` is an aggregate of scalars and vectors alone.
template <class T>
std::vector<member_layout> members_of() {
    if constexpr (std::is_class_v<T> && std::is_aggregate_v<T> && std::is_default_constructible_v<T> &&
                  !builtin_of<T>)
        if constexpr (!next_member_takes<T, any_member>())
            return probe_members<T>(std::make_index_sequence<leading_members<T>()>{});
    return {};
}

template <class T>
inline constexpr host_type host_type_of{builtin_of<T>,   sizeof(T),
                                        alignof(T),      members_of<T>,
                                        has_any_sign<T>, cl_vector<T>&& builtin_of<T>.lanes == 4};

/// Whether the bytes of a `T` mean the same on a device. `bool` has no fixed size there.
template <class T>
constexpr bool crosses() {
    if constexpr (builtin_of<T>)
        return !std::is_same_v<T, bool>;
    else if constexpr (std::is_trivially_copyable_v<T> && (std::is_class_v<T> || std::is_union_v<T>))
        return !std::is_empty_v<T>;
    else
        return false;
}

template <class T>
constexpr bool holds_pointer() {
    if constexpr (crosses<T>())
        return next_member_takes<T, std::nullptr_t>();
    else
        return false;
}

/// The raw handle of a CLHPP or Boost.Compute object, or the handle itself.
template <class Object>
auto native_of(const Object& object) {
    if constexpr (std::is_pointer_v<Object>)
        return object;
    else
        return object.get();
}

}  // namespace clsafe::detail
