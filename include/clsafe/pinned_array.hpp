// Host memory that transfers at the bus's full rate.
//
// The driver allocates the memory. The array holds it through a shared pointer, whose deleter gives it back.
#pragma once
#include "detail/hide_macros.hpp"

#include "detail/shell/host_range.hpp"
#include "queue.hpp"

namespace clsafe {

/// A contiguous array on the host. It starts as zeros, and is move-only.
///
///     pinned_array<float> frame{q, samples.size()};
///     samples.read(frame);
template <class T>
class pinned_array {
    static_assert(detail::check_element<T>());

public:
    using value_type = T;

    pinned_array() = default;
    pinned_array(const queue& queue, count length, call_site where = call_site::here())
        : memory_{detail::core::allocate_pinned(state_of(queue), length, sizeof(T), where)}, size_{length} {}
    pinned_array(pinned_array&&) noexcept = default;
    pinned_array& operator=(pinned_array&&) noexcept = default;

    std::size_t size() const { return memory_ ? size_ : 0; }
    bool empty() const { return size() == 0; }
    T* data() { return static_cast<T*>(memory_.get()); }
    const T* data() const { return static_cast<const T*>(memory_.get()); }
    T* begin() { return data(); }
    const T* begin() const { return data(); }
    T* end() { return data() + size(); }
    const T* end() const { return data() + size(); }
    T& operator[](std::size_t i) { return data()[i]; }
    const T& operator[](std::size_t i) const { return data()[i]; }

private:
    std::shared_ptr<void> memory_;
    std::size_t size_ = 0;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
