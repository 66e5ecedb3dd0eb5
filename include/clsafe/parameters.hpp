// The words of a declared signature, and the arguments that are neither values nor buffers.
//
// Words such as `in` and `out` are empty types that only describe a kernel's parameters:
//
//     kernel<in<float, n>, out<float, n>, length<int, n>, over<n>> copy{built, "copy"};
//
// detail/shell/describe.hpp translates them, and the arguments, into the core's form.
#pragma once
#include "detail/hide_macros.hpp"

#include "contract.hpp"
#include "detail/core.hpp"
#include "detail/shell/host_range.hpp"

namespace clsafe {

namespace detail {
template <class Argument>
argument* pack(argument* out, Argument& value);
}

/// A `__global` pointer, or an image, that the kernel only reads. `Size` is a contract on its length.
template <class T, auto Size = any_size{}>
struct in {};
/// One that the kernel writes. What it does not write keeps its contents.
template <class T, auto Size = any_size{}>
struct out {};
/// One that the kernel both reads and writes.
template <class T, auto Size = any_size{}>
struct inout {};
/// A `__constant` pointer.
template <class T, auto Size = any_size{}>
struct constant {};

/// A by-value integer that must equal `Size`.
template <class T, auto Size>
struct length {};
/// Last in a signature: the range must equal these sizes.
template <auto... Sizes>
struct over {};

/// A `__local` pointer in a signature; as an argument, that many elements for each group.
template <class T, auto Size = any_size{}>
struct local {
    explicit local(count elements) : size{elements} {}
    std::size_t size;
};

/// The argument for a `__local` pointer: one element for each work-item of the group.
///
///     group_sum(x.size(), x, sums, per_item<float>{});
template <class T>
struct per_item {};

/// Fills two integer parameters with intervals of `[first, last)`, so that a long loop inside a work-item
/// runs in slices.
///
///     simulate(particles.size(), particles, steps{0, 1'000'000});
struct steps {
    template <class First, class Last>
    requires(std::is_integral_v<First>&& std::is_integral_v<Last>)
        steps(First from, Last to, call_site where = call_site::here())
        : first{static_cast<std::int64_t>(from)}, last{static_cast<std::int64_t>(to)} {
        if ((std::is_unsigned_v<First> && first < 0) || (std::is_unsigned_v<Last> && last < 0))
            throw size_error{"steps", where, {"must end below 2^63"}};
    }
    std::int64_t first;
    std::int64_t last;
};

/// In place of a buffer: host data that moves through the device piece by piece, an equal share for each
/// work-item, or for each row of a 2-D range. It refers to the data, which the launch waits for.
///
///     std::vector<float> input(count), output(count);
///     smooth(count, chunked{std::as_const(input)}.halo(1), chunked{output});
template <class T>
class chunked {
    static_assert(detail::check_element<std::remove_const_t<T>>());

public:
    template <detail::host_range Host>
    // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a chunked is no host_range.
    explicit chunked(Host&& host)
        : data_{first_element(host), 0, detail::core::launch_in_pieces}, size_{detail::host_size(host)} {}

    /// Lets a work-item also read the shares of this many neighbours on either side.
    [[nodiscard]] chunked halo(count shares) const {
        chunked wider = *this;
        wider.data_.halo = shares;
        return wider;
    }

private:
    template <class Argument>
    friend detail::argument* detail::pack(detail::argument*, Argument&);

    template <class Host>
    static T* first_element(Host& host) {
        return static_cast<detail::host_element<Host>*>(detail::host_data(host));
    }

    detail::chunked_data data_;
    std::size_t size_;
};

template <detail::host_range Host>
chunked(Host&&) -> chunked<detail::host_element<Host>>;

}  // namespace clsafe

#include "detail/restore_macros.hpp"
