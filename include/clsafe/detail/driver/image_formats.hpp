// What is known of each image format: its name, the size of its pixels, and the function that reads it.
//
// A format is a channel order and a channel type, and each is looked up in a table. A pixel's size is the
// number of channels times the size of one, except for packed types, which give the whole size.
#pragma once

#include "calls.hpp"

namespace clsafe::detail {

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
    if (index >= std::size(orders)) return {"another channel order", 0};
    return orders[index];
}

inline std::string format_text(cl_image_format format) {
    return join({channel_order_of(format).first, " ", channel_type_of(format).name});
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

}  // namespace clsafe::detail
