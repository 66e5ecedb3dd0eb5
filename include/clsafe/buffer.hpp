// Typed device memory, and views of it.
//
// A `buffer` owns an allocation, and a `buffer_view` shares a part of one. This file only makes them. What
// they can do, such as `read`, `write` and `fill`, comes from their base class in detail/shell/elements.hpp.
#pragma once
#include "detail/hide_macros.hpp"

#include "detail/shell/elements.hpp"

namespace clsafe {

/// Leaves a new buffer's contents unspecified instead of zero.
inline constexpr struct no_init_t {
} no_init;

/// An array in device memory. It is move-only, and its size counts elements. One that was moved from is
/// empty. With `Length`, the size is part of the type.
///
///     buffer<float> zeros{q, 1024};
///     buffer samples{q, std::vector{1.0f, 2.0f, 3.0f}};
///     std::vector<float> copy = samples.read();
template <class T, std::size_t Length = std::dynamic_extent>
class buffer : public detail::elements<T, Length> {
    using base = detail::elements<T, Length>;
    static constexpr bool fixed = Length != std::dynamic_extent;

public:
    buffer() requires(!fixed) = default;

    /// The elements start as zeros.
    buffer(const queue& queue, count length, call_site where = call_site::here()) requires(!fixed)
        : buffer{queue, length, true, where} {}
    explicit buffer(const queue& queue, call_site where = call_site::here()) requires fixed
        : buffer{queue, Length, true, where} {}

    buffer(const queue& queue, count length, no_init_t, call_site where = call_site::here()) requires(!fixed)
        : buffer{queue, length, false, where} {}
    buffer(const queue& queue, no_init_t, call_site where = call_site::here()) requires fixed
        : buffer{queue, Length, false, where} {}

    /// A copy of host data.
    template <detail::host_range Host>
    buffer(const queue& queue, const Host& host, call_site where = call_site::here())
        : buffer{queue, fixed ? Length : detail::host_size(host), false, where} {
        this->write(host, where);
    }
    buffer(const queue& queue, std::initializer_list<T> host, call_site where = call_site::here())
        : buffer{queue, std::span{host.begin(), host.size()}, where} {}

    template <std::size_t Other>
    requires(!fixed && Other != std::dynamic_extent) buffer(buffer<T, Other>&& other)
    noexcept : base{std::exchange(other.span_, {})} {}

    explicit buffer(detail::memory_span span) : base{std::move(span)} {}
    buffer(buffer&&) noexcept = default;
    buffer& operator=(buffer&&) noexcept = default;

    /// Shares an existing buffer, given as a raw handle or an object of CLHPP or Boost.Compute: its first
    /// `length` elements, or all. Its contents are kept.
    template <class Native>
    static buffer adopt(const queue& queue, const Native& native, call_site where = call_site::here()) {
        return buffer{detail::core::adopt_buffer(state_of(queue), detail::native_of(native),
                                                 fixed ? std::optional{Length} : std::nullopt, sizeof(T),
                                                 where)};
    }
    template <class Native>
    static buffer adopt(const queue& queue, const Native& native, count length,
                        call_site where = call_site::here()) requires(!fixed) {
        return buffer{detail::core::adopt_buffer(state_of(queue), detail::native_of(native),
                                                 std::size_t{length}, sizeof(T), where)};
    }

    void swap(buffer& other) noexcept { std::swap(this->span_, other.span_); }
    friend void swap(buffer& left, buffer& right) noexcept { left.swap(right); }

private:
    template <class, std::size_t>
    friend class buffer;

    template <std::same_as<bool> Bool>
    buffer(const queue& queue, std::size_t length, Bool zeroed, call_site where)
        : base{detail::core::allocate(state_of(queue), length, sizeof(T), zeroed, where)} {
        static_assert(!detail::holds_pointer<T>(),
                      "clsafe: this element type holds a host pointer, which means nothing on a device");
    }
};

template <detail::host_range Host>
buffer(const queue&, const Host&) -> buffer<std::remove_const_t<detail::host_element<const Host>>>;

/// Part or all of a buffer, usable wherever one is. It is copyable, and shares ownership.
///
///     buffer_view<float> tail = samples.view(100, samples.size() - 100);
///     tail.fill(0.0f);
template <class T>
class buffer_view : public detail::elements<T, std::dynamic_extent> {
    using base = detail::elements<T, std::dynamic_extent>;

public:
    buffer_view() = default;
    explicit buffer_view(detail::memory_span span) : base{std::move(span)} {}

    template <std::size_t Length>
    buffer_view(buffer<T, Length>& whole) : base{span_of(whole)} {}
    template <std::size_t Length>
    requires std::is_const_v<T> buffer_view(const detail::elements<std::remove_const_t<T>, Length>& whole)
        : base{span_of(whole)} {}
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
