// Host data whose rows are padded.
//
// `rows_of` describes both a `pitched` and a plain range as `host_rows`, so one function transfers either.
#pragma once
#include "detail/hide_macros.hpp"

#include "detail/shell/host_range.hpp"

namespace clsafe {

/// In place of `host` in a transfer of an image or of a box: rows start `row_pitch` elements apart, and
/// planes `rows_per_plane` rows apart. The padding is neither read nor written. It refers to the data.
///
///     std::vector<uchar4> picture(1024 * 480);  // rows of 640 pixels, each padded to 1024
///     image2d<uchar4> image{q, 640, 480};
///     image.write(pitched{picture, 1024});
template <class T>
class pitched {
public:
    template <detail::host_range Host>
    pitched(Host&& host, count row_pitch, count rows_per_plane = 0)
        : rows_{detail::host_data(host), detail::host_size(host), true, row_pitch, rows_per_plane} {
        static_assert(std::is_convertible_v<detail::host_element<Host>(*)[], T(*)[]>,
                      "clsafe: the host range's element type differs from that of pitched");
    }

    friend const detail::host_rows& rows_of(const pitched& host) { return host.rows_; }

private:
    detail::host_rows rows_;
};

template <detail::host_range Host, class... Pitches>
pitched(Host&&, Pitches...) -> pitched<detail::host_element<Host>>;

namespace detail {

template <host_range Host>
host_rows rows_of(Host& host) {
    return {host_data(host), host_size(host)};
}

/// The range type that the compile-time checks see for the host's data. A `pitched<T>` counts as a span.
template <class Host>
struct as_range {
    using type = Host;
};
template <class T>
struct as_range<pitched<T>> {
    using type = std::span<T>;
};
template <class T>
struct as_range<const pitched<T>> : as_range<pitched<T>> {};

/// Checks and transfers the box `part` of memory that holds `shape` elements of type `Element`.
template <class Element, bool ToDevice, class Host>
void transfer_host_box(const memory_span& memory, Host& host, const range& part, const range& shape,
                       call_site where) {
    if constexpr (check_host<Element, std::dynamic_extent, typename as_range<Host>::type, !ToDevice>())
        core::transfer_box(memory, sizeof(Element), part, shape.size(), rows_of(host), ToDevice, where);
}

}  // namespace detail
}  // namespace clsafe

#include "detail/restore_macros.hpp"
