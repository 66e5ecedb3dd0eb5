// Images of one dimension, and arrays of images.
#include "support/test.hpp"

namespace {

using clsafe::int4;
using clsafe::range;
using ints = std::vector<int>;

constexpr clsafe::source kinds_cl = R"(
    __kernel void reverse(read_only image1d_t from, write_only image1d_t to) {
        int x = get_global_id(0);
        write_imagei(to, x, read_imagei(from, get_image_width(from) - 1 - x));
    }
    __kernel void next_row(read_only image1d_array_t from, write_only image1d_array_t to) {
        int x = get_global_id(0), layer = get_global_id(1);
        write_imagei(to, (int2)(x, layer + 1), read_imagei(from, (int2)(x, layer)));
    }
    __kernel void sum_layers(read_only image2d_array_t from, int layers, __global int* sums) {
        int x = get_global_id(0), y = get_global_id(1), sum = 0;
        for (int layer = 0; layer < layers; ++layer) sum += read_imagei(from, (int4)(x, y, layer, 0)).x;
        sums[y * get_global_size(0) + x] = sum;
    })";

bool lacks_images(const clsafe::queue& q) {
    return test::skip(q.device().limits().image2d[0] == 0, "the device has no images");
}

/// Pixels whose first channels count from 1.
std::vector<int4> counting(std::size_t size) {
    std::vector<int4> pixels(size);
    for (std::size_t i = 0; i < size; ++i) pixels[i].x = static_cast<int>(i) + 1;
    return pixels;
}

ints first_channel(const std::vector<int4>& pixels) {
    ints values(pixels.size());
    for (std::size_t i = 0; i < pixels.size(); ++i) values[i] = pixels[i].x;
    return values;
}

TEST_CASE("a 1-D image is zeroed, transferred and passed to kernels") {
    using line = clsafe::image1d<int4>;
    const clsafe::queue q;
    if (lacks_images(q)) return;
    line from{q, 4}, to{q, 4};
    from.write(counting(2), range{2}.offset(1));
    const clsafe::kernel_from<kinds_cl, "reverse", clsafe::in<line>, clsafe::out<line>> reverse{q};
    reverse(to.shape(), from, to);
    CHECK(first_channel(to.read()) == ints{0, 2, 1, 0});
    CHECK(line::adopt(q, to.native()).shape() == range{4});

    const clsafe::any_kernel untyped{clsafe::program{q, kinds_cl}, "reverse"};
    const clsafe::image2d<int4> flat{q, 4, 1};
    CHECK_ERROR(untyped(4, flat, to), clsafe::signature_error, "image1d_t", "the argument is an image2d");
    CHECK_ERROR((line{q, q.device().limits().image2d[0] + 1}), clsafe::limit_error, "at most");
}

TEST_CASE("an array of 1-D images has its layers as a second dimension") {
    using rows = clsafe::image1d_array<int4>;
    const clsafe::queue q;
    if (lacks_images(q)) return;
    rows from{q, 2, 3}, to{q, 2, 3};
    CHECK(from.layers() == 3);
    CHECK(from.height() == 1);
    from.write(counting(6));
    clsafe::kernel_from<kinds_cl, "next_row">{q}(range{2, 2}, from, to);
    CHECK(first_channel(to.read()) == ints{0, 0, 1, 2, 3, 4});

    std::vector<int4> column(4);
    from.read(clsafe::pitched{column, 3}, range{1, 2}.offset(1, 1));
    CHECK(first_channel(column) == ints{4, 0, 0, 6});
    CHECK(rows::adopt(q, to.native()).shape() == range{2, 3});
    CHECK_ERROR(clsafe::image2d<int4>::adopt(q, to.native()), clsafe::error, "is not a 2-D image");
}

TEST_CASE("an array of 2-D images has its layers as a third dimension") {
    using stack = clsafe::image2d_array<int4>;
    const clsafe::queue q;
    if (lacks_images(q)) return;
    stack frames{q, 2, 2, 3};
    CHECK(first_channel(frames.read()) == ints(12, 0));
    frames.write(counting(8), range{2, 2, 2}.offset(0, 0, 1));
    clsafe::buffer<int> sums{q, 4};
    clsafe::kernel_from<kinds_cl, "sum_layers">{q}(range{2, 2}, frames, frames.layers(), sums);
    CHECK(sums.read() == ints{6, 8, 10, 12});
    CHECK(stack::adopt(q, frames.native()).shape() == range{2, 2, 3});
    CHECK_ERROR((stack{q, 1, 1, q.device().limits().image_layers + 1}), clsafe::limit_error, "at most");
}

}  // namespace
