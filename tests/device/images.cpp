#include "support/test.hpp"

namespace {

using clsafe::float4;
using clsafe::range;
using clsafe::uchar4;

constexpr clsafe::source images_cl = R"(
    __kernel void mirror(read_only image2d_t from, sampler_t s, write_only image2d_t to) {
        int x = get_global_id(0), y = get_global_id(1);
        write_imagef(to, (int2)(x, y), read_imagef(from, s, (int2)(get_image_width(from) - 1 - x, y)));
    }
    __kernel void sample(read_only image2d_t from, sampler_t s, float x, __global float* out) {
        out[0] = read_imagef(from, s, (float2)(x, 0.5f)).x;
    }
    __kernel void column_sum(read_only image3d_t from, __global uint* out) {
        const sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        int x = get_global_id(0), y = get_global_id(1);
        uint sum = 0;
        for (int z = 0; z < get_image_depth(from); ++z) sum += read_imageui(from, s, (int4)(x, y, z, 0)).y;
        out[y * get_global_size(0) + x] = sum;
    })";

bool lacks_images(const clsafe::queue& q) {
    return test::skip(q.device().limits().image2d[0] == 0, "the device has no images");
}

std::vector<uchar4> numbered(std::size_t count) {
    std::vector<uchar4> pixels;
    for (std::size_t i = 0; i < count; ++i) pixels.push_back({255, static_cast<std::uint8_t>(i), 0, 51});
    return pixels;
}

TEST_CASE("an image starts zeroed, and transfers whole or by boxes") {
    const clsafe::queue q;
    if (lacks_images(q)) return;
    clsafe::image2d<uchar4> flat{q, 5, 3};
    CHECK(flat.read() == std::vector<uchar4>(15));
    flat.write(numbered(4), range{2, 2}.offset(3, 1));
    CHECK(flat.read()[14].y == 3);
    CHECK(flat.read()[12] == uchar4{});

    clsafe::image3d<uchar4> deep{q, 5, 3, 2};
    CHECK(deep.read() == std::vector<uchar4>(30));
    deep.write(numbered(30));
    std::array<uchar4, 2> column{};
    deep.read(column, range{1, 1, 2}.offset(4, 1, 0));
    CHECK(column[0].y == 9);
    CHECK(column[1].y == 24);
    CHECK(q.memory().live_bytes == 45 * 4);
    CHECK(clsafe::image3d<float4>{q, 2, 2, 1}.read() == std::vector<float4>(4));

    CHECK_ERROR(flat.write(numbered(16)), clsafe::size_error, "(images.cpp:", "16 elements", "5x3 = 15");
    CHECK_ERROR(flat.write(numbered(4), range{2, 2}.offset(4, 0)), clsafe::size_error, "within 5x3");
    const auto taken = std::move(flat);
    CHECK(flat.size() == 0);
    CHECK(flat.read().empty());
    CHECK(taken.shape() == range{5, 3});
    CHECK(clsafe::image2d<uchar4>{q, 0, 7}.read().empty());
}

TEST_CASE("a format must fit the pixel type, and a size the device") {
    const clsafe::queue q;
    if (lacks_images(q)) return;
    const std::size_t widest = q.device().limits().image2d[0];
    CHECK_ERROR((clsafe::image2d<uchar4>{q, widest + 1, 1}), clsafe::limit_error,
                "at most " + std::to_string(widest));
    CHECK_ERROR((clsafe::image2d<uchar4>{q, 4, 4, {CL_RGBA, CL_FLOAT}}), clsafe::size_error,
                "pixels of 4 bytes", "CL_RGBA CL_FLOAT have 16");
    CHECK_ERROR((clsafe::image2d<uchar4>{q, 4, 4, {1, CL_FLOAT}}), clsafe::limit_error, "no known size");
    CHECK_ERROR((clsafe::image2d<clsafe::int4>{q, 4, 4, clsafe::normalized}), clsafe::limit_error,
                "no normalized format for int4");
    CHECK_ERROR((clsafe::image2d<uchar4>{q, -4, 4}), clsafe::size_error, "negative");
    CHECK_ERROR((clsafe::sampler{q, clsafe::filter::nearest, clsafe::addressing::repeat}), clsafe::error,
                "needs normalized coordinates");
}

TEST_CASE("kernels read and write images") {
    const clsafe::queue q;
    if (lacks_images(q)) return;
    const clsafe::kernel_from<images_cl, "mirror"> mirror{q};
    const clsafe::sampler nearest{q};
    clsafe::image2d<uchar4> bytes{q, 7, 3, clsafe::normalized};
    clsafe::image2d<float4> floats{q, 7, 3};
    bytes.write(numbered(21));
    mirror(bytes.shape(), bytes, nearest, floats);
    const std::vector<float4> result = floats.read();
    for (std::size_t i = 0; i < 21; ++i) {
        CHECK(result[i].x == doctest::Approx(1));
        CHECK(result[i].y * 255 == doctest::Approx(static_cast<double>(i + 6 - 2 * (i % 7))));
    }

    const clsafe::image2d<uchar4> integers{q, 7, 3};
    CHECK_ERROR(mirror(floats.shape(), integers, nearest, floats), clsafe::error, "'from'",
                "CL_UNSIGNED_INT8", "clsafe::normalized");
    CHECK_ERROR(mirror(floats.shape(), floats, nearest, floats), clsafe::error, "the same image", "'to'");

    clsafe::image3d<uchar4> deep{q, 3, 2, 4};
    deep.write(numbered(24));
    clsafe::buffer<unsigned> sums{q, 6};
    clsafe::kernel_from<images_cl, "column_sum">{q}(range{3, 2}, deep, sums);
    CHECK(sums.read() == std::vector<unsigned>{36, 40, 44, 48, 52, 56});
}

TEST_CASE("a sampler filters and addresses as it was told") {
    using clsafe::addressing, clsafe::coordinates, clsafe::filter;
    const clsafe::queue q;
    if (lacks_images(q)) return;
    const clsafe::kernel_from<images_cl, "sample"> sample{q};
    clsafe::image2d<float4> row{q, 4, 1};
    row.write(std::vector<float4>{{10, 0, 0, 0}, {20, 0, 0, 0}, {30, 0, 0, 0}, {40, 0, 0, 0}});
    clsafe::buffer<float> out{q, 1};
    const auto at = [&](float x, auto... how) {
        sample(1, row, clsafe::sampler{q, how...}, x, out);
        return doctest::Approx{out.read()[0]};
    };
    CHECK(at(1.9f) == 20);
    CHECK(at(9) == 40);
    CHECK(at(2, filter::linear) == 25);
    CHECK(at(9, filter::nearest, addressing::clamp) == 0);
    CHECK(at(1.3f, filter::nearest, addressing::repeat, coordinates::normalized) == 20);
    CHECK(at(1.3f, filter::nearest, addressing::mirrored_repeat, coordinates::normalized) == 30);

    // Each sampler is gone while its launch is still queued.
    clsafe::buffer<float> all{q, 200};
    for (std::size_t i = 0; i < all.size(); ++i)
        sample(1, row, clsafe::sampler{q, filter::linear}, 2.0f, all.view(i, 1));
    for (const float value : all.read()) REQUIRE(value == doctest::Approx(25));
}

}  // namespace
