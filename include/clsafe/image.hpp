// Typed images, and samplers.
//
// An image's pixel type and dimensions are part of its C++ type. `image_format` turns the pixel type into
// OpenCL's channel order and channel type, and the core allocates the image and transfers its pixels.
#pragma once
#include "detail/hide_macros.hpp"

#include "pitched.hpp"
#include "queue.hpp"

namespace clsafe {

enum class coordinates : std::uint8_t { pixels, normalized };

/// Makes an image of 8- or 16-bit integers read as floats in [0, 1], or [-1, 1] if signed.
inline constexpr struct normalized_t {
} normalized;

/// How the channels of a pixel are stored.
///
///     image2d<uchar4> screen{q, 640, 480, image_format{CL_BGRA, CL_UNORM_INT8}};
class image_format {
public:
    /// Takes the format from the pixel type: one, two or four channels of its scalar.
    constexpr image_format() = default;
    constexpr image_format(normalized_t) : normalized_{true} {}
    /// Any format whose pixels have the size of the pixel type, such as `{CL_BGRA, CL_UNORM_INT8}`.
    constexpr image_format(cl_channel_order order, cl_channel_type type) : stated_{order, type} {}

private:
    template <class, unsigned, bool>
    friend class image;

    cl_image_format for_pixel(detail::builtin_type pixel, call_site where) const {
        if (stated_.image_channel_order != 0) return stated_;
        const cl_channel_type type = channel_type_for(pixel.element);
        if (type == 0)
            throw limit_error{
                "an image",
                where,
                {"has no ", normalized_ ? "normalized " : "", "format for ",
                 pixel ? pixel.name() : "a struct", "; state one, such as {CL_RGBA, CL_UNORM_INT8}"}};
        if (pixel.lanes == 1) return {CL_R, type};
        if (pixel.lanes == 2) return {CL_RG, type};
        return {CL_RGBA, type};
    }

    /// Returns 0 if OpenCL has no channel type for this scalar.
    cl_channel_type channel_type_for(detail::scalar channel) const {
        using enum detail::scalar;
        switch (channel) {
            case i8:
                return normalized_ ? CL_SNORM_INT8 : CL_SIGNED_INT8;
            case u8:
                return normalized_ ? CL_UNORM_INT8 : CL_UNSIGNED_INT8;
            case i16:
                return normalized_ ? CL_SNORM_INT16 : CL_SIGNED_INT16;
            case u16:
                return normalized_ ? CL_UNORM_INT16 : CL_UNSIGNED_INT16;
            case i32:
                return normalized_ ? 0 : CL_SIGNED_INT32;
            case u32:
                return normalized_ ? 0 : CL_UNSIGNED_INT32;
            case f16:
                return CL_HALF_FLOAT;
            case f32:
                return CL_FLOAT;
            default:
                return 0;
        }
    }

    cl_image_format stated_{};
    bool normalized_ = false;
};

namespace detail {
/// `image_types` lists each number of dimensions twice: the single image, and then the array.
template <unsigned Dimensions, bool Array>
inline constexpr image_type image_type_for = image_types[2 * (Dimensions - 1) + (Array ? 1 : 0)];
}  // namespace detail

/// An image in device memory. It starts as zeros, and is move-only. Host data is in row order, with no
/// padding unless it is `pitched`. An array is several images of one size, and its layers are the last
/// dimension of its ranges.
///
///     image2d<uchar4> photo{q, 640, 480, normalized};
///     photo.write(pixels);
///     image2d_array<float> frames{q, 640, 480, 10};
///     frames.write(third_frame, range{640, 480, 1}.offset(0, 0, 2));
template <class Pixel, unsigned Dimensions, bool Array = false>
class image {
    static constexpr detail::builtin_type channels = detail::builtin_of<Pixel>;
    static_assert(detail::check_element<Pixel>());
    static_assert(channels.lanes != 3 && channels.lanes <= 4 && detail::size_of(channels.element) <= 4,
                  "clsafe: a pixel has one, two or four channels of at most 32 bits");
    static constexpr unsigned axes = Dimensions + (Array ? 1 : 0);
    static_assert(Dimensions >= 1 && axes <= 3,
                  "clsafe: an image has 1 to 3 dimensions, and an array of them 1 or 2");
    static constexpr const detail::image_type& type = detail::image_type_for<Dimensions, Array>;

public:
    using value_type = Pixel;

    image() = default;
    image(const queue& queue, count width, image_format format = {},
          call_site where = call_site::here()) requires(axes == 1)
        : image{queue, range{width}, format, where} {}
    image(const queue& queue, count width, count height_or_layers, image_format format = {},
          call_site where = call_site::here()) requires(axes == 2)
        : image{queue, range{width, height_or_layers}, format, where} {}
    image(const queue& queue, count width, count height, count depth_or_layers, image_format format = {},
          call_site where = call_site::here()) requires(axes == 3)
        : image{queue, range{width, height, depth_or_layers}, format, where} {}
    image(image&&) noexcept = default;
    image& operator=(image&&) noexcept = default;

    /// Shares an existing image, given as a raw handle or an object of CLHPP or Boost.Compute. Its pixels
    /// must have the size of `Pixel`.
    template <class Native>
    static image adopt(const queue& queue, const Native& native, call_site where = call_site::here()) {
        image shared;
        shared.span_ =
            detail::core::adopt_image(state_of(queue), detail::native_of(native), type, sizeof(Pixel), where);
        const extent pixels = detail::core::size_of_image(shared.span_);
        shared.shape_ = detail::range_over(pixels.data(), axes);
        return shared;
    }

    /// The range with one work-item for each pixel.
    range shape() const { return span_.memory ? shape_ : range{0, 0}; }
    std::size_t width() const { return shape().size()[0]; }
    std::size_t height() const { return Dimensions >= 2 ? shape().size()[1] : 1; }
    std::size_t depth() const { return Dimensions == 3 ? shape().size()[2] : 1; }
    std::size_t layers() const requires Array { return span_.memory ? shape_.size()[axes - 1] : 0; }
    std::size_t size() const { return static_cast<std::size_t>(detail::volume(shape().size())); }

    template <class Host>
    void write(const Host& host, call_site where = call_site::here()) {
        write(host, shape(), where);
    }

    /// `host` holds just the box `part`.
    template <class Host>
    void write(const Host& host, const range& part, call_site where = call_site::here()) {
        detail::transfer_host_box<Pixel, true>(span_, host, part, shape(), where);
    }

    template <class Host>
    requires(!std::is_same_v<std::remove_cvref_t<Host>, call_site>) void read(
        Host&& host, call_site where = call_site::here()) const {
        read(host, shape(), where);
    }

    template <class Host>
    void read(Host&& host, const range& part, call_site where = call_site::here()) const {
        detail::transfer_host_box<Pixel, false>(span_, host, part, shape(), where);
    }

    [[nodiscard]] std::vector<Pixel> read(call_site where = call_site::here()) const {
        std::vector<Pixel> host(size());
        read(host, where);
        return host;
    }

    cl_mem native(call_site where = call_site::here()) const {
        return detail::core::native_memory(span_, where);
    }
    friend const detail::memory_span& span_of(const image& self) { return self.span_; }

private:
    image(const queue& queue, const range& shape, image_format format, call_site where)
        : span_{detail::core::allocate_image(state_of(queue), type, shape, format.for_pixel(channels, where),
                                             sizeof(Pixel), where)},
          shape_{shape} {}

    detail::memory_span span_;
    range shape_{0, 0};
};

template <class Pixel>
using image1d = image<Pixel, 1>;
template <class Pixel>
using image2d = image<Pixel, 2>;
template <class Pixel>
using image3d = image<Pixel, 3>;
template <class Pixel>
using image1d_array = image<Pixel, 1, true>;
template <class Pixel>
using image2d_array = image<Pixel, 2, true>;

enum class filter : cl_filter_mode { nearest = CL_FILTER_NEAREST, linear = CL_FILTER_LINEAR };

enum class addressing : cl_addressing_mode {
    clamp_to_edge = CL_ADDRESS_CLAMP_TO_EDGE,
    clamp = CL_ADDRESS_CLAMP,
    repeat = CL_ADDRESS_REPEAT,
    mirrored_repeat = CL_ADDRESS_MIRRORED_REPEAT,
    none = CL_ADDRESS_NONE,
};

/// Says how a kernel reads an image between its pixels and outside it. Copies share one OpenCL sampler.
///
///     sampler smooth{q, filter::linear, addressing::clamp};
///     warp(photo.shape(), photo, smooth, result);
class sampler {
public:
    explicit sampler(const queue& queue, filter between = filter::nearest,
                     addressing outside = addressing::clamp_to_edge, coordinates unit = coordinates::pixels,
                     call_site where = call_site::here())
        : state_{detail::core::make_sampler(state_of(queue), unit == coordinates::normalized,
                                            static_cast<cl_addressing_mode>(outside),
                                            static_cast<cl_filter_mode>(between), where)} {}
    sampler(const sampler&) = default;
    sampler& operator=(const sampler&) = default;

    friend const detail::sampler_state* state_of(const sampler& self) { return self.state_.get(); }

private:
    std::shared_ptr<detail::sampler_state> state_;
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
