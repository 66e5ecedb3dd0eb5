// The host side of a transfer: any contiguous range, such as a vector, a span or `float[N][M]`. This file
// finds its elements and its length, and checks them against the device's. One mistake gives one compile
// error.
#pragma once

#include <iterator>
#include <span>

#include "../core.hpp"
#include "host_type.hpp"

namespace clsafe::detail {

template <class Host>
concept host_range = requires(Host& host) {
    *std::data(host);
    std::size(host);
};

/// What the range itself holds: an element, or a row of them if it is an array such as `float[N][M]`.
template <host_range Host>
using host_item = std::remove_pointer_t<decltype(std::data(std::declval<Host&>()))>;

/// The type of one element, which is const if the range is read-only.
template <host_range Host>
using host_element = std::remove_all_extents_t<host_item<Host>>;

template <host_range Host>
inline constexpr std::size_t elements_in_item = sizeof(host_item<Host>) / sizeof(host_element<Host>);

/// The core takes all host memory as `void*`, and writes only what `check_host` found writable.
template <host_range Host>
void* host_data(Host& host) {
    return const_cast<void*>(static_cast<const void*>(std::data(host)));
}

/// The length in elements, not in rows.
template <host_range Host>
std::size_t host_size(Host& host) {
    return static_cast<std::size_t>(std::size(host)) * elements_in_item<Host>;
}

template <class Host>
constexpr std::size_t static_length() {
    if constexpr (requires(Host & host) { std::span{host}; }) {
        constexpr std::size_t items = decltype(std::span{std::declval<Host&>()})::extent;
        return items == std::dynamic_extent ? items : items * elements_in_item<Host>;
    } else {
        return std::dynamic_extent;
    }
}

/// Whether these are one type, or two spellings of one built-in type, such as `long` and `long long`, or
/// `cl_float4` and `float4`.
template <class Left, class Right>
constexpr bool same_element() {
    if constexpr (std::is_same_v<Left, Right> || !builtin_of<Left> || !builtin_of<Right> ||
                  std::is_enum_v<Left> || std::is_enum_v<Right>)
        return std::is_same_v<Left, Right>;
    else
        return same_elements(host_type_of<Left>, builtin_of<Right>) ||
               same_elements(host_type_of<Right>, builtin_of<Left>);
}

/// Checks the host side of a transfer. `Filled` is set for a read, which writes to the host range.
template <class Element, std::size_t Length, class Host, bool Filled>
constexpr bool check_host() {
    if constexpr (!host_range<Host>) {
        static_assert(
            host_range<Host>,
            "clsafe: the host data must be a contiguous range, such as a vector, an array or a span");
        return false;
    } else {
        constexpr bool same_type = same_element<std::remove_const_t<host_element<Host>>, Element>();
        constexpr bool writable = !Filled || !std::is_const_v<host_element<Host>>;
        constexpr bool same_length = Length == std::dynamic_extent ||
                                     static_length<Host>() == std::dynamic_extent ||
                                     static_length<Host>() == Length;
        static_assert(same_type, "clsafe: the host range's element type differs from the device's");
        static_assert(!same_type || writable, "clsafe: the host range that a read fills is const");
        static_assert(!same_type || !writable || same_length,
                      "clsafe: the host range's length differs from the buffer's");
        return same_type && writable && same_length;
    }
}

/// It returns true even when its own assertion fails, so that the caller does not add a second error.
template <class T>
constexpr bool check_element() {
    static_assert(crosses<T>(),
                  "clsafe: this element type cannot cross to a device; use a number, a vector or a trivially "
                  "copyable struct");
    return true;
}

template <class>
inline constexpr bool never = false;

/// A vector to read `from` into.
template <class T>
std::vector<T> vector_for([[maybe_unused]] const memory_span& from, std::size_t size) {
    std::vector<T> host;
    host.reserve(size);
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_SANITIZE_VECTOR)  // Others may poison reserved storage.
    core::prepare_host(from, host.data());
#endif
    host.resize(size);
    return host;
}

}  // namespace clsafe::detail
