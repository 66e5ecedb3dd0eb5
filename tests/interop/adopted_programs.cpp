// Programs and kernels that other code built are read from their handles, and protected like any other.
#include "support/plain.hpp"
#include "support/scratch.hpp"
#include "twice.hpp"

namespace {

using clsafe::buffer;
using clsafe::kernel_kind;
using clsafe::program;
using clsafe::queue;

TEST_CASE("an adopted program keeps its handle, and its variants have its options and includes") {
    const test::scratch_folder folder;
    folder.write("factor.h", "#define FACTOR 3\n");
    const std::filesystem::path link =
        folder.path().parent_path() / folder.path().filename().string().substr(12);
    std::filesystem::create_directory_symlink(folder.path(), link);  // Drivers split options at spaces.
    const std::string options = "-D EXTRA=5 -cl-denorms-are-zero -I " + link.string();
    const test::plain foreign{queue{}, R"(#include "factor.h"
        #if defined(EXTRA) && !defined(__NO_COMPILER_HAS_THIS__)
        __kernel void scale(__global int* a) { a[get_global_id(0)] = a[get_global_id(0)] * FACTOR + EXTRA; }
        #endif)",
                              options.c_str()};
    if (test::skip(foreign.build_status != CL_SUCCESS, "the driver reads no files")) {
        std::filesystem::remove(link);
        return;
    }
    const queue q = queue::adopt(foreign.queue);
    const program adopted = program::adopt(q, foreign.program);
    std::filesystem::remove(link);
    CHECK(adopted.native() == foreign.program);

    const declared_twice scale{adopted, "scale"};
    buffer values{q, ints{1, 2, 3}};
    scale(clsafe::range{3}.local(2), values);
    CHECK(values.read() == ints{8, 11, 14});
    CHECK(scale.report().kind == kernel_kind::independent);
    CHECK_ERROR(scale(4, values), clsafe::bounds_error, "a[3]", "3 elements", ":3");
    CHECK_ERROR((clsafe::kernel<clsafe::inout<float>>{adopted, "scale"}), clsafe::signature_error, "int");
}

TEST_CASE("an adopted kernel is checked against its source") {
    const test::plain foreign{queue{}, twice_cl.text};
    const queue q = queue::adopt(foreign.queue);
    const owned<cl_kernel> native{clCreateKernel(foreign.program, "twice", nullptr), clReleaseKernel};
    const auto twice = clsafe::any_kernel::adopt(q, native);
    buffer values{q, ints{1, 2, 3, 4}};
    CHECK_ERROR(twice(3, values.view(1, 2)), clsafe::bounds_error, "a[2]", "2 elements");
    CHECK(values.view(3, 1).read() == ints{4});
    buffer<float> reals{q, 4};
    CHECK_ERROR(twice(4, reals), clsafe::signature_error, "float");
    CHECK(twice.native() == native.get());
}

TEST_CASE("an adopted program whose include has gone still runs, sealed") {
    const std::filesystem::path header =
        std::filesystem::temp_directory_path() / ("clsafe-" + std::to_string(std::random_device{}()) + ".h");
    std::ofstream{header} << twice_cl.text << '\n';
    const test::plain foreign{queue{}, "#include \"" + header.generic_string() + "\"\n"};
    std::filesystem::remove(header);
    if (test::skip(foreign.build_status != CL_SUCCESS, "the driver reads no files")) return;
    const queue q = queue::adopt(foreign.queue);
    const declared_twice twice{program::adopt(q, foreign.program), "twice"};
    buffer values{q, ints{1, 2}};
    twice(2, values);
    CHECK(values.read() == ints{2, 4});
    CHECK(twice.report().kind == kernel_kind::sealed);
}

}  // namespace
