// Creates images, after checking their size and format against what the device has.
//
// An image is an `allocation` that also has a size and a format. It comes from the same allocator as a
// buffer, and is zeroed when it is first used (memory_access.hpp).
#pragma once

#include "box_transfers.hpp"
#include "copies.hpp"
#include "image_formats.hpp"

namespace clsafe::detail {

struct sampler_state {
    queue_ptr queue;
    cl_sampler native;  ///< Owned by the context.
};

inline std::vector<cl_image_format> formats_for(const queue_state& queue, const image_type& type,
                                                cl_mem_flags access, call_site where) {
    cl_context context = queue.context->native.get();
    cl_uint count = 0;
    require(clGetSupportedImageFormats(context, access, type.native, 0, nullptr, &count), "an image", where);
    std::vector<cl_image_format> formats(count);
    if (count > 0)
        require(clGetSupportedImageFormats(context, access, type.native, count, formats.data(), nullptr),
                "an image", where);
    return formats;
}

/// The most that kernels may do with an image of that format. Devices have some formats for reading only.
inline cl_mem_flags access_for(const queue_state& queue, const image_type& type, cl_image_format format,
                               call_site where) {
    std::string others;
    for (const cl_mem_flags access : {cl_mem_flags{CL_MEM_READ_WRITE}, cl_mem_flags{CL_MEM_READ_ONLY}}) {
        others.clear();
        for (const cl_image_format& supported : formats_for(queue, type, access, where)) {
            if (supported.image_channel_data_type != format.image_channel_data_type) continue;
            if (supported.image_channel_order == format.image_channel_order) return access;
            list_item(others, channel_order_of(supported).first);
        }
    }
    throw limit_error{"an image",
                      where,
                      {"needs the format ", format_text(format), ", which ", queue.device().name,
                       " lacks. With that channel type it has: ", others.empty() ? "nothing" : others}};
}

inline void require_image_size(const device_info& device, const image_type& type, const range& shape,
                               call_site where) {
    if (device.limits.image2d[0] == 0)
        throw limit_error{
            "an image", where, {"cannot be made: ", device.name, " has no image support; use a buffer"}};
    extent limit = type.dimensions == 3 ? device.limits.image3d : device.limits.image2d;
    if (type.dimensions == 1) limit[1] = 1;
    if (type.is_array) limit[type.dimensions] = device.limits.image_layers;
    for (std::size_t dimension = 0; dimension < shape.dimensions(); ++dimension)
        if (shape.size()[dimension] > limit[dimension])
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

inline memory_span create_image(const queue_ptr& queue, const image_type& type, const range& shape,
                                cl_image_format format, std::size_t pixel, call_site where) {
    require_pixel_size(format, pixel, where);
    require_image_size(queue->device(), type, shape, where);
    allocator source{*queue, "an image", volume(shape.size()), pixel, where};
    const cl_mem_flags access = access_for(*queue, type, format, where);
    // OpenCL has no empty images.
    const extent size = shape.empty() ? extent{1, 1, type.dimensions == 3 ? 2U : 1U} : shape.size();
    const cl_image_desc description = image_description(type, size);
    const auto make = [&](cl_int& status) {
        return clCreateImage(queue->context->native.get(), access, &format, &description, nullptr, &status);
    };
    const auto touch = [&](cl_mem image) { return zero_pixels(*queue, image, {1, 1, 1}); };
    auto image = std::make_shared<allocation>(queue->context, source.create(source.bytes(), make, touch),
                                              source.bytes(), where);
    image->image_size = size;
    image->format = format;
    image->flags = access;
    image->zeroed = true;
    return {queue, std::move(image), 0, source.bytes()};
}

}  // namespace clsafe::detail
