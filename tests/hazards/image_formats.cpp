// Image formats that a device has for reading only.
#include "strict.hpp"
#include "support/test.hpp"

namespace {

constexpr clsafe::source copy_cl = R"(
    __kernel void copy(read_only image2d_t from, write_only image2d_t to) {
        write_imagef(to, (int2)(0, 0), read_imagef(from, (int2)(0, 0)));
    })";

TEST_CASE("an image of a read-only format is an input, and is refused as an output") {
    using picture = clsafe::image2d<clsafe::uchar4>;
    REQUIRE(strict::active());
    const strict::scope scope{{.read_only_order = CL_BGRA}};
    const clsafe::queue q;

    const cl_image_format format{CL_BGRA, CL_UNORM_INT8};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 1, 1, 1, 1, 0, 0, 0, 0, {}};
    cl_int status = CL_SUCCESS;
    clCreateImage(q.native_context(), CL_MEM_READ_WRITE, &format, &shape, nullptr, &status);
    CHECK(status == CL_IMAGE_FORMAT_NOT_SUPPORTED);

    picture bgra{q, 1, 1, {CL_BGRA, CL_UNORM_INT8}};
    picture rgba{q, 1, 1, clsafe::normalized};
    bgra.write(std::vector<clsafe::uchar4>{{255, 0, 0, 255}});
    const clsafe::kernel_from<copy_cl, "copy"> copy{q};
    copy(1, bgra, rgba);
    CHECK(rgba.read()[0] == clsafe::uchar4{0, 0, 255, 255});
    CHECK_ERROR(copy(1, rgba, bgra), clsafe::signature_error, "'to'", "can only read", "CL_BGRA");
}

}  // namespace
