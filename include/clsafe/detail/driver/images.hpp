// Image formats, and the creation of images within the device's limits.
#pragma once

#include "box_transfers.hpp"
#include "copies.hpp"

namespace clsafe::detail {

struct sampler_state {
    queue_ptr queue;
    cl_sampler native;  ///< Owned by the context.
};

struct channel_type {
    cl_channel_type code;
    const char* name;
    std::size_t bytes;  ///< Of one channel; of the whole pixel if `packed`.
    char read_as;       ///< The suffix of the `read_image` function: 'f', 'i' or 'u'.
    bool packed = false;
};

inline channel_type channel_type_of(cl_image_format format) {
    constexpr channel_type types[] = {{CL_SNORM_INT8, "CL_SNORM_INT8", 1, 'f'},
                                      {CL_SNORM_INT16, "CL_SNORM_INT16", 2, 'f'},
                                      {CL_UNORM_INT8, "CL_UNORM_INT8", 1, 'f'},
                                      {CL_UNORM_INT16, "CL_UNORM_INT16", 2, 'f'},
                                      {CL_SIGNED_INT8, "CL_SIGNED_INT8", 1, 'i'},
                                      {CL_SIGNED_INT16, "CL_SIGNED_INT16", 2, 'i'},
                                      {CL_SIGNED_INT32, "CL_SIGNED_INT32", 4, 'i'},
                                      {CL_UNSIGNED_INT8, "CL_UNSIGNED_INT8", 1, 'u'},
                                      {CL_UNSIGNED_INT16, "CL_UNSIGNED_INT16", 2, 'u'},
                                      {CL_UNSIGNED_INT32, "CL_UNSIGNED_INT32", 4, 'u'},
                                      {CL_HALF_FLOAT, "CL_HALF_FLOAT", 2, 'f'},
                                      {CL_FLOAT, "CL_FLOAT", 4, 'f'},
                                      {CL_UNORM_SHORT_565, "CL_UNORM_SHORT_565", 2, 'f', true},
                                      {CL_UNORM_SHORT_555, "CL_UNORM_SHORT_555", 2, 'f', true},
                                      {CL_UNORM_INT_101010, "CL_UNORM_INT_101010", 4, 'f', true}};
    for (const channel_type& type : types)
        if (type.code == format.image_channel_data_type) return type;
    return {0, "another channel type", 0, 0};
}

/// The name, and the number of channels; 0 if drivers differ on that or it is not known.
inline std::pair<const char*, std::size_t> channel_order_of(cl_image_format format) {
    constexpr std::pair<const char*, std::size_t> orders[] = {
        {"CL_R", 1},    {"CL_A", 1},     {"CL_RG", 2},    {"CL_RA", 2},        {"CL_RGB", 3},
        {"CL_RGBA", 4}, {"CL_BGRA", 4},  {"CL_ARGB", 4},  {"CL_INTENSITY", 1}, {"CL_LUMINANCE", 1},
        {"CL_Rx", 0},   {"CL_RGx", 0},   {"CL_RGBx", 0},  {"CL_DEPTH", 1},     {"CL_DEPTH_STENCIL", 0},
        {"CL_sRGB", 3}, {"CL_sRGBx", 4}, {"CL_sRGBA", 4}, {"CL_sBGRA", 4},     {"CL_ABGR", 4}};
    const std::size_t index = format.image_channel_order - CL_R;
    return index < std::size(orders) ? orders[index]
                                     : std::pair<const char*, std::size_t>{"another channel order", 0};
}

inline std::string format_text(cl_image_format format) {
    return join({channel_order_of(format).first, " ", channel_type_of(format).name});
}

inline std::vector<cl_image_format> formats_for(const queue_state& q, const image_type& type,
                                                cl_mem_flags access, call_site where) {
    cl_context context = q.context->native.get();
    cl_uint count = 0;
    require(clGetSupportedImageFormats(context, access, type.native, 0, nullptr, &count), "an image", where);
    std::vector<cl_image_format> formats(count);
    if (count > 0)
        require(clGetSupportedImageFormats(context, access, type.native, count, formats.data(), nullptr),
                "an image", where);
    return formats;
}

/// The most that kernels may do with an image of that format. Devices have some formats for reading only.
inline cl_mem_flags access_for(const queue_state& q, const image_type& type, cl_image_format format,
                               call_site where) {
    std::string others;
    for (const cl_mem_flags access : {cl_mem_flags{CL_MEM_READ_WRITE}, cl_mem_flags{CL_MEM_READ_ONLY}}) {
        others.clear();
        for (const cl_image_format& supported : formats_for(q, type, access, where)) {
            if (supported.image_channel_data_type != format.image_channel_data_type) continue;
            if (supported.image_channel_order == format.image_channel_order) return access;
            list_item(others, channel_order_of(supported).first);
        }
    }
    throw limit_error{"an image",
                      where,
                      {"needs the format ", format_text(format), ", which ", q.device().name,
                       " lacks. With that channel type it has: ", others.empty() ? "nothing" : others}};
}

inline void require_pixel_size(cl_image_format format, std::size_t pixel, call_site where) {
    const channel_type channel = channel_type_of(format);
    const std::size_t bytes = channel.bytes * (channel.packed ? 1 : channel_order_of(format).second);
    if (bytes == 0)
        throw limit_error{
            "an image",
            where,
            {"cannot have the format ", format_text(format), ", whose pixels have no known size"}};
    if (bytes != pixel)
        throw size_error{
            "an image",
            where,
            {"has pixels of ", pixel, " bytes, but those of ", format_text(format), " have ", bytes}};
}

inline void require_image_size(const device_info& device, const image_type& type, const range& shape,
                               call_site where) {
    if (device.limits.image2d[0] == 0)
        throw limit_error{
            "an image", where, {"cannot be made: ", device.name, " has no image support; use a buffer"}};
    extent limit = type.dimensions == 3 ? device.limits.image3d : device.limits.image2d;
    if (type.is_array) limit[type.dimensions] = device.limits.image_layers;
    for (std::size_t d = 0; d < shape.dimensions(); ++d)
        if (shape.size()[d] > limit[d])
            throw limit_error{"an image",
                              where,
                              {"is ", extent_text(shape.size(), shape.dimensions()),
                               ", but the device's images are at most ",
                               extent_text(limit, shape.dimensions()), "; use a buffer, or tiles"}};
}

inline cl_image_desc image_description(const image_type& type, const extent& size) {
    cl_image_desc description{};
    description.image_type = type.native;
    description.image_width = size[0];
    description.image_height = type.dimensions >= 2 ? size[1] : 1;
    description.image_depth = type.dimensions == 3 ? size[2] : 1;
    if (type.is_array) description.image_array_size = size[type.dimensions];
    return description;
}

inline memory_span create_image(const queue_ptr& q, const image_type& type, const range& shape,
                                cl_image_format format, std::size_t pixel, call_site where) {
    require_pixel_size(format, pixel, where);
    require_image_size(q->device(), type, shape, where);
    allocator source{*q, "an image", volume(shape.size()), pixel, where};
    const cl_mem_flags access = access_for(*q, type, format, where);
    // OpenCL has no empty images.
    const extent size = shape.empty() ? extent{1, 1, type.dimensions == 3 ? 2U : 1U} : shape.size();
    const cl_image_desc description = image_description(type, size);
    const auto make = [&](cl_int& status) {
        return clCreateImage(q->context->native.get(), access, &format, &description, nullptr, &status);
    };
    const auto touch = [&](cl_mem image) { return zero_pixels(*q, image, {1, 1, 1}); };
    auto image = std::make_shared<allocation>(q->context, source.create(source.bytes(), make, touch),
                                              source.bytes(), where);
    image->image_size = size;
    image->format = format;
    image->flags = access;
    image->zeroed = true;
    return {q, std::move(image), 0, source.bytes()};
}

}  // namespace clsafe::detail
