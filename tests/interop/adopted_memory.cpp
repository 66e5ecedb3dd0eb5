// Memory of the kinds that only other code makes: sub-buffers, images, and buffers that keep the host out.
#include <cstring>

#include "twice.hpp"

namespace {

using clsafe::buffer;
using clsafe::queue;

/// `length` elements from `first`, as a sub-buffer that only the result refers to.
buffer<int> sub_buffer(const queue& q, cl_mem whole, std::size_t first, std::size_t length) {
    const cl_buffer_region region{first * sizeof(int), length * sizeof(int)};
    return buffer<int>::adopt(
        q, owned<cl_mem>{clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr),
                         clReleaseMemObject});
}

TEST_CASE("adopted sub-buffers are known to share their buffer's memory") {
    const queue q;
    const std::size_t n = std::max<std::size_t>(q.device().limits().alignment, 16);
    ints expected = test::iota<int>(4 * n);
    buffer whole{q, expected};
    buffer low = sub_buffer(q, whole.native(), 0, 2 * n), middle = sub_buffer(q, whole.native(), n, 2 * n),
           high = sub_buffer(q, whole.native(), 3 * n, n);
    CHECK(q.memory().live_bytes == 4 * n * sizeof(int));
    CHECK(middle.native() != whole.native());
    CHECK(middle.native_offset() == 0);

    middle.copy_from(low);
    std::memmove(&expected[n], &expected[0], 2 * n * sizeof(int));
    whole.view(n - 1, 2 * n).copy_from(middle);
    std::memmove(&expected[n - 1], &expected[n], 2 * n * sizeof(int));
    CHECK(whole.read() == expected);

    const derived_twice twice{q};
    {
        const auto mapped = middle.map();
        CHECK(mapped[0] == expected[n]);
        CHECK_ERROR(twice(1, whole), clsafe::error, "while it is mapped");
        CHECK_ERROR(low.fill(0), clsafe::error, "while it is mapped");
        CHECK_ERROR((void)low.map(), clsafe::error, "while it is mapped");
        twice(1, high);
    }
    CHECK(high.read()[0] == 2 * expected[3 * n]);

    // A sub-buffer may be all that is left of its buffer.
    const owned<cl_mem> orphan{high.native(), clReleaseMemObject};
    clRetainMemObject(orphan.get());
    whole = {}, low = {}, middle = {}, high = {};
    CHECK(buffer<int>::adopt(q, orphan).read()[1] == expected[3 * n + 1]);
}

TEST_CASE("a buffer whose flags keep the host out is filled, copied, written and read") {
    using triple = std::array<int, 3>;
    const queue q{clsafe::settings{.max_allocation = 40}};  // A transfer takes several steps.
    for (const auto& [flag, name] :
         {std::pair<cl_mem_flags, const char*>{CL_MEM_HOST_NO_ACCESS, "CL_MEM_HOST_NO_ACCESS"},
          {CL_MEM_HOST_READ_ONLY, "CL_MEM_HOST_READ_ONLY"},
          {CL_MEM_HOST_WRITE_ONLY, "CL_MEM_HOST_WRITE_ONLY"}}) {
        const owned<cl_mem> native{
            clCreateBuffer(q.native_context(), flag, 30 * sizeof(int), nullptr, nullptr), clReleaseMemObject};
        auto b = buffer<int>::adopt(q, native);
        b.as<triple>().fill({1, 2, 3});
        CHECK(b.as<triple>().read() == std::vector(10, triple{1, 2, 3}));
        b.view(1, 29).write(test::iota<int>(29, 2));
        CHECK(b.read() == test::iota<int>(30, 1));

        ints box(2);
        const clsafe::range column{1, 2}, shape{15, 2};
        if (flag != CL_MEM_HOST_WRITE_ONLY) {
            CHECK_ERROR(b.write_async(ints(30)), clsafe::error, name, "use write(host)");
            CHECK_ERROR((void)b.map(), clsafe::error, name);
        } else {
            CHECK_ERROR(b.read(box, column, shape), clsafe::error, name);
            CHECK_ERROR((void)std::as_const(b).map(), clsafe::error, name);
            b.view(0, 1).map()[0] = 7;
            CHECK(b.read()[0] == 7);
        }
    }
}

TEST_CASE("an image is adopted with its size and format") {
    using clsafe::image2d, clsafe::image3d, clsafe::uchar4;
    const queue q;
    if (test::skip(q.device().limits().image2d[0] == 0, "the device has no images")) return;
    std::vector<uchar4> pixels(6);
    pixels[5].y = 255;
    const cl_image_format format{CL_RGBA, CL_UNORM_INT8};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 3, 2, 1, 1, 0, 0, 0, 0, {}};
    const owned<cl_mem> native{clCreateImage(q.native_context(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                             &format, &shape, pixels.data(), nullptr),
                               clReleaseMemObject};
    const auto flat = image2d<uchar4>::adopt(q, native);
    CHECK(flat.shape() == clsafe::range{3, 2});
    CHECK(flat.read() == pixels);
    buffer<float> green{q, 1};
    clsafe::any_kernel{clsafe::program{q, R"(
        __kernel void corner(read_only image2d_t from, __global float* y) { *y = read_imagef(from, (int2)(2, 1)).y; })"},
                       "corner"}(1, flat, green);
    CHECK(green.read()[0] == 1);
    const image3d<uchar4> deep{q, 2, 3, 4};
    CHECK(image3d<uchar4>::adopt(q, deep.native()).shape() == clsafe::range{2, 3, 4});

    CHECK_ERROR(image2d<clsafe::float4>::adopt(q, native), clsafe::size_error, "pixels of 16 bytes",
                "have 4");
    CHECK_ERROR(image3d<uchar4>::adopt(q, native), clsafe::error, "is not a 3-D image");
    CHECK_ERROR(image2d<uchar4>::adopt(q, green.native()), clsafe::error, "is not a 2-D image");
}

}  // namespace
