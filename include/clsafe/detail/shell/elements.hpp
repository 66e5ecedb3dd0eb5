// What buffers and their views can do: transfers, fills, copies, mappings and further views.
//
// `elements` is the base class of both. It holds a `memory_span`, checks types at compile time and lengths at
// run time, and passes each call on to the core.
#pragma once

#include "../../pitched.hpp"
#include "../../queue.hpp"

namespace clsafe {

template <class T>
class buffer_view;

/// A buffer's elements in host memory, with no copy if the device shares it. While the mapping or a copy of
/// it exists, the buffer allows only other mappings that do not conflict with it. If the mapping is
/// read-only, the buffer may also be read.
///
///     for (float& value : samples.map()) value = 0.5f;
template <class T>
class mapping {
public:
    mapping(std::shared_ptr<void> host, std::size_t size) : host_{std::move(host)}, size_{size} {}

    T* data() const { return static_cast<T*>(host_.get()); }
    std::size_t size() const { return host_ ? size_ : 0; }
    T* begin() const { return data(); }
    T* end() const { return data() + size(); }
    T& operator[](std::size_t i) const { return data()[i]; }

private:
    std::shared_ptr<void> host_;
    std::size_t size_;
};

namespace detail {

/// `Element` is const in a view that may not be written.
template <class Element, std::size_t Length>
class elements {
    using T = std::remove_const_t<Element>;
    static_assert(check_element<T>());

public:
    using value_type = T;

    std::size_t size() const { return span_.bytes / sizeof(T); }
    bool empty() const { return span_.bytes == 0; }

    template <class Host>
    void write(const Host& host, call_site where = call_site::here()) {
        if constexpr (check_writable<const Host>())
            core::write(span_of_length(host_size(host), "a write", where), std::data(host), where);
    }
    void write(std::initializer_list<T> host, call_site where = call_site::here()) {
        write(std::span{host.begin(), host.size()}, where);
    }

    template <class Host>
    requires(!std::is_same_v<std::remove_cvref_t<Host>, call_site>) void read(
        Host&& host, call_site where = call_site::here()) const {
        if constexpr (check_host<T, Length, std::remove_reference_t<Host>, true>())
            core::read(span_of_length(host_size(host), "a read", where), std::data(host), where);
    }

    [[nodiscard]] std::vector<T> read(call_site where = call_site::here()) const {
        std::vector<T> host = vector_for<T>(span_, size());
        read(host, where);
        return host;
    }

    /// Transfers the box `part` of a buffer that holds `shape` in row order. `host` holds just that box, or
    /// is `pitched`.
    template <class Host>
    void write(const Host& host, const range& part, const range& shape, call_site where = call_site::here()) {
        if constexpr (check_writable<std::span<T>>())
            transfer_host_box<T, true>(span_, host, part, shape, where);
    }
    template <class Host>
    void read(Host&& host, const range& part, const range& shape, call_site where = call_site::here()) const {
        transfer_host_box<T, false>(span_, host, part, shape, where);
    }

    /// Starts a transfer that takes over `host`, a `std::vector` or a `pinned_array`.
    template <class Host>
    transfer<Host> write_async(Host host, call_site where = call_site::here()) {
        return start_transfer<check_writable<Host>()>(std::move(host), true, where);
    }
    template <class Host>
    requires(!std::is_same_v<Host, call_site>)
        [[nodiscard]] transfer<Host> read_async(Host host, call_site where = call_site::here()) const {
        return start_transfer<check_host<T, Length, Host, true>()>(std::move(host), false, where);
    }
    [[nodiscard]] transfer<std::vector<T>> read_async(call_site where = call_site::here()) const {
        return read_async(vector_for<T>(span_, size()), where);
    }

    void fill(const T& value, call_site where = call_site::here()) {
        if constexpr (check_writable<std::span<T>>()) core::fill(span_, &value, sizeof(T), where);
    }

    /// The source and the destination may overlap, or be on different devices.
    template <class Other, std::size_t OtherLength>
    void copy_from(const elements<Other, OtherLength>& from, call_site where = call_site::here()) {
        constexpr bool same_type = same_element<std::remove_const_t<Other>, T>();
        static_assert(same_type, "clsafe: a copy's source has another element type than its destination");
        static_assert(!same_type || Length == OtherLength || Length == std::dynamic_extent ||
                          OtherLength == std::dynamic_extent,
                      "clsafe: a copy's source has another length than its destination");
        if (from.size() != size())
            throw size_error{
                "a copy",
                where,
                {"has ", from.size(), " elements in its source, but ", size(), " in its destination"}};
        if constexpr (check_writable<std::span<T>>()) core::copy(span_, span_of(from), where);
    }

    // These two only give the error for a const buffer.
    template <class Host>
    void write(const Host&) const {
        static_assert(never<Host>, "clsafe: a const buffer cannot be written");
    }
    template <class Argument>
    void fill(const Argument&) const requires std::is_same_v<Argument, T> {
        static_assert(never<Argument>, "clsafe: a const buffer cannot be written");
    }

    [[nodiscard]] mapping<Element> map(call_site where = call_site::here()) {
        return {core::map(span_, !std::is_const_v<Element>, where), size()};
    }
    [[nodiscard]] mapping<const T> map(call_site where = call_site::here()) const {
        return {core::map(span_, false, where), size()};
    }

    /// `length` elements from `first`. A view keeps the memory alive.
    buffer_view<Element> view(count first, count length, call_site where = call_site::here()) {
        return buffer_view<Element>{part(first, length, where)};
    }
    buffer_view<const T> view(count first, count length, call_site where = call_site::here()) const {
        return buffer_view<const T>{part(first, length, where)};
    }

    /// The same bytes as elements of another type, such as `float4` over `float`.
    template <class Other>
    auto as(call_site where = call_site::here()) {
        return buffer_view<std::conditional_t<std::is_const_v<Element>, const Other, Other>>{
            retyped(sizeof(Other), alignof(Other), where)};
    }
    template <class Other>
    auto as(call_site where = call_site::here()) const {
        return buffer_view<const Other>{retyped(sizeof(Other), alignof(Other), where)};
    }

    /// A view whose transfers go through another queue of the same context.
    buffer_view<Element> on(const queue& queue, call_site where = call_site::here()) {
        return buffer_view<Element>{core::on_queue(span_, state_of(queue), where)};
    }
    buffer_view<const T> on(const queue& queue, call_site where = call_site::here()) const {
        return buffer_view<const T>{core::on_queue(span_, state_of(queue), where)};
    }

    /// The whole allocation, not retained, and ready for commands on this buffer's queue. It may be
    /// longer than `size()`, and the elements start at `native_offset()`.
    cl_mem native(call_site where = call_site::here()) const { return core::native_memory(span_, where); }
    std::size_t native_offset() const { return span_.offset / sizeof(T); }

    friend const memory_span& span_of(const elements& self) { return self.span_; }

protected:
    elements() = default;
    explicit elements(memory_span span) : span_{std::move(span)} {}
    elements(const elements&) = default;
    elements& operator=(const elements&) = default;
    elements(elements&& other) noexcept : span_{std::exchange(other.span_, {})} {}
    elements& operator=(elements&& other) noexcept {
        span_ = std::exchange(other.span_, {});
        return *this;
    }
    ~elements() = default;

    memory_span span_;

private:
    template <class Host>
    static constexpr bool check_writable() {
        static_assert(!std::is_const_v<Element>, "clsafe: a const buffer cannot be written");
        if constexpr (std::is_const_v<Element>)
            return false;
        else
            return check_host<T, Length, Host, false>();
    }

    /// Returns the buffer's memory, or throws if the host data has another length.
    const memory_span& span_of_length(std::size_t host_length, const char* what, call_site where) const {
        if (host_length == size()) return span_;
        const char* hint = host_length < size() ? "; use view(first, count) for a part of it" : "";
        if (!span_.memory) hint = ", because it was moved from or never allocated";
        throw size_error{
            what, where, {"has ", host_length, " elements on the host, but the buffer has ", size(), hint}};
    }

    memory_span part(std::size_t first, std::size_t length, call_site where) const {
        if (first > size() || length > size() - first)
            throw size_error{
                "a view",
                where,
                {"of ", length, " elements from ", first, " does not lie within the buffer's ", size()}};
        return {span_.queue, span_.memory, span_.offset + first * sizeof(T), length * sizeof(T)};
    }

    memory_span retyped(std::size_t element_size, std::size_t alignment, call_site where) const {
        if (span_.bytes % element_size != 0 || span_.offset % alignment != 0)
            throw size_error{"a view",
                             where,
                             {"of ", span_.bytes, " bytes from byte ", span_.offset,
                              " is no whole number of aligned elements of ", element_size, " bytes"}};
        return span_;
    }

    template <bool Valid, class Host>
    transfer<Host> start_transfer([[maybe_unused]] Host host, [[maybe_unused]] bool to_device,
                                  [[maybe_unused]] call_site where) const {
        if constexpr (Valid) {
            // Only a container passes its own const on to its elements.
            static_assert(
                !std::is_same_v<host_element<const Host>, host_element<Host>>,
                "clsafe: an asynchronous transfer must own its host memory; pass a vector or a pinned_array");
            auto owned = std::make_shared<Host>(std::move(host));
            void* const data = host_data(*owned);
            const memory_span& memory =
                span_of_length(host_size(*owned), to_device ? "a write" : "a read", where);
            return {core::transfer_async(memory, data, to_device, owned, where), owned};
        } else {
            return {nullptr, nullptr};
        }
    }
};

}  // namespace detail
}  // namespace clsafe
