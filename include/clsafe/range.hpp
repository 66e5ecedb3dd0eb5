// Counts, and the ranges that kernels are launched over.
//
// A `count` refuses a negative integer before it can become a huge `size_t`. A `range` holds a global size,
// an offset and a group size. A launch takes a `launch_range`, which adds the caller's file and line.
#pragma once
#include "detail/hide_macros.hpp"

#include <array>
#include <cstddef>
#include <type_traits>

#include "error.hpp"

namespace clsafe {

/// A size or position, made from any integer type. A negative one is a `size_error`.
///
///     int length = -1;
///     buffer<float> samples{q, length};  // throws
class count {
public:
    template <class Integer>
    requires(std::is_integral_v<Integer> ||
             (std::is_enum_v<Integer> &&
              std::is_convertible_v<Integer, int>)) constexpr count(Integer value,
                                                                    call_site where = call_site::here())
        : value_{static_cast<std::size_t>(value)} {
        if constexpr (std::is_signed_v<decltype(+value)>)
            if (+value < 0) refuse_negative(static_cast<std::int64_t>(value), where);
        if constexpr (sizeof value > sizeof value_)
            if (static_cast<Integer>(value_) != value)
                throw size_error{"a count", where, {"does not fit a size_t"}};
    }
    constexpr operator std::size_t() const { return value_; }

private:
    [[noreturn]] CLSAFE_OUT_OF_LINE static void refuse_negative(std::int64_t value, call_site where) {
        throw size_error{"a count", where, {"is ", value, ", but cannot be negative"}};
    }

    std::size_t value_;
};

using extent = std::array<std::size_t, 3>;

namespace detail {
/// `left == right` without a call to memcmp, for the path of every launch.
constexpr bool same(const extent& left, const extent& right) {
    return ((left[0] ^ right[0]) | (left[1] ^ right[1]) | (left[2] ^ right[2])) == 0;
}
}  // namespace detail

/// A box of work-items, or of elements, in one to three dimensions.
///
///     blur(range{640, 480}.local(16, 16), input, output);
class range {
public:
    constexpr explicit range(count x) : size_{x, 1, 1}, dimensions_{1} {}
    constexpr range(count x, count y) : size_{x, y, 1}, dimensions_{2} {}
    constexpr range(count x, count y, count z) : size_{x, y, z}, dimensions_{3} {}

    /// States the size of a work-group.
    [[nodiscard]] constexpr range local(count x, count y = 1, count z = 1,
                                        call_site where = call_site::here()) const {
        if (x == 0 || y == 0 || z == 0 || (dimensions_ < 2 && y != 1) || (dimensions_ < 3 && z != 1))
            throw size_error{
                "a group size",
                where,
                {"is ", +x, "x", +y, "x", +z, ", but needs a positive size in each of the range's ",
                 dimensions_, " dimensions and in no other"}};
        range changed = *this;
        changed.local_ = {x, y, z};
        return changed;
    }

    /// Sets the first id in each dimension.
    [[nodiscard]] constexpr range offset(count x, count y = 0, count z = 0,
                                         call_site where = call_site::here()) const {
        if ((dimensions_ < 2 && y != 0) || (dimensions_ < 3 && z != 0))
            throw size_error{"an offset", where, {"has more dimensions than the range's ", dimensions_}};
        range changed = *this;
        changed.offset_ = {x, y, z};
        return changed;
    }

    /// Promises that the kernel is right at any power-of-two group size.
    [[nodiscard]] constexpr range any_local() const {
        range changed = *this;
        changed.any_local_ = true;
        return changed;
    }

    /// Forbids slicing.
    [[nodiscard]] constexpr range whole() const {
        range changed = *this;
        changed.whole_ = true;
        return changed;
    }

    constexpr unsigned dimensions() const { return dimensions_; }
    constexpr const extent& size() const { return size_; }
    constexpr const extent& first() const { return offset_; }
    /// The group size that was given to `local`, or zeros.
    constexpr const extent& stated_local() const { return local_; }
    constexpr bool allows_any_local() const { return any_local_; }
    constexpr bool is_whole() const { return whole_; }
    constexpr bool empty() const { return size_[0] == 0 || size_[1] == 0 || size_[2] == 0; }
    constexpr bool operator==(const range& other) const {
        return same_items(*this, other) && same_form(*this, other);
    }
    friend constexpr bool same_items(const range& left, const range& right) {
        return detail::same(left.size_, right.size_) && detail::same(left.offset_, right.offset_);
    }
    /// Compares all but the size and the offset.
    friend constexpr bool same_form(const range& left, const range& right) {
        return detail::same(left.local_, right.local_) && left.dimensions_ == right.dimensions_ &&
               left.any_local_ == right.any_local_ && left.whole_ == right.whole_;
    }

private:
    extent size_;
    extent offset_{};
    extent local_{};
    unsigned dimensions_;
    bool any_local_ = false;
    bool whole_ = false;
};

namespace detail {

/// `sizes` has one entry for each dimension.
constexpr range range_over(const std::size_t* sizes, std::size_t dimensions) {
    if (dimensions == 3) return {sizes[0], sizes[1], sizes[2]};
    if (dimensions == 2) return {sizes[0], sizes[1]};
    return range{dimensions == 0 ? 0 : sizes[0]};
}

/// CLHPP's `cl::NDRange`.
template <class Sizes>
concept nd_range = std::is_convertible_v<const Sizes&, const std::size_t*> && requires(const Sizes& sizes) {
    sizes.dimensions();
};

}  // namespace detail

/// The first argument of a launch: a count or a range. It carries the call site.
struct launch_range {
    range value;
    call_site where;

    template <class Integer>
    requires std::is_constructible_v<count, Integer>
    constexpr launch_range(Integer items, call_site site = call_site::here())
        : value{count{items, site}}, where{site} {}
    constexpr launch_range(const range& items, call_site site = call_site::here())
        : value{items}, where{site} {}
    constexpr launch_range(count x, count y, call_site site = call_site::here()) : value{x, y}, where{site} {}
    constexpr launch_range(count x, count y, count z, call_site site = call_site::here())
        : value{x, y, z}, where{site} {}

    template <detail::nd_range Sizes>
    launch_range(const Sizes& global, call_site site = call_site::here())
        : value{detail::range_over(global, global.dimensions())}, where{site} {}
    /// `local` may be `cl::NullRange`.
    template <detail::nd_range Sizes>
    launch_range(const Sizes& global, const Sizes& local, call_site site = call_site::here())
        : launch_range{global, site} {
        if (local.dimensions() == 0) return;
        const extent group = detail::range_over(local, local.dimensions()).size();
        value = value.local(group[0], group[1], group[2], site);
    }
};

namespace detail {

/// `left * right`, or the largest value if that overflows.
constexpr std::uint64_t saturating_product(std::uint64_t left, std::uint64_t right) {
    // Two factors of 32 bits cannot overflow, which spares most calls the division.
    const bool may_overflow = ((left | right) >> 32) != 0 && right != 0;
    return may_overflow && left > UINT64_MAX / right ? UINT64_MAX : left * right;
}
constexpr std::uint64_t saturating_sum(std::uint64_t left, std::uint64_t right) {
    return left + right < left ? UINT64_MAX : left + right;
}
constexpr std::uint64_t volume(const extent& sizes) {
    return saturating_product(saturating_product(sizes[0], sizes[1]), sizes[2]);
}
constexpr std::uint64_t divide_up(std::uint64_t dividend, std::uint64_t divisor) {
    if (divisor == 1) return dividend;
    return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

/// "16x16" in two dimensions.
inline std::string extent_text(const extent& sizes, unsigned dimensions) {
    std::string out = join({sizes[0]});
    for (unsigned axis = 1; axis < 3; ++axis)
        if (axis < dimensions || sizes[axis] > 1) out += join({"x", sizes[axis]});
    return out;
}

}  // namespace detail
}  // namespace clsafe

#include "detail/restore_macros.hpp"
