// A user of CLHPP, whose settings come from the command line.
#ifndef USER_INCLUDES_CLHPP_FIRST
#include <clsafe/clsafe.hpp>
#endif

#define CL_HPP_TARGET_OPENCL_VERSION USER_TARGET
#define CL_HPP_MINIMUM_OPENCL_VERSION USER_TARGET
#include <CL/opencl.hpp>
#include <clsafe/clhpp.hpp>

#include "twice.hpp"

namespace {

TEST_CASE("CLHPP's objects are adopted, with target " DOCTEST_TOSTR(USER_TARGET)) {
    const cl::Device device = to_clhpp(clsafe::queue{}.device());
    const cl::Context context{device};
    const cl::CommandQueue theirs = to_clhpp(clsafe::queue::adopt(context));
    ints host{1, 2, 3, 4};
    const cl::Buffer memory{context, cl_mem_flags{CL_MEM_COPY_HOST_PTR}, std::size_t{16}, host.data()};
    const cl::Program program{context, std::string{twice_cl.text}};
    REQUIRE(program.build() == CL_SUCCESS);

    const auto q = clsafe::queue::adopt(theirs);
    auto b = clsafe::buffer<int>::adopt(q, memory);
    declared_twice::adopt(q, cl::Kernel{program, "twice"})(4, b);
    declared_twice{clsafe::program::adopt(q, program), "twice"}(4, b);
    cl::Event read;
    REQUIRE(theirs.enqueueReadBuffer(memory, CL_FALSE, 0, 16, host.data(), nullptr, &read) == CL_SUCCESS);
    const clsafe::queue other = q.another();
    other.wait_for(read);
    other.finish();
    CHECK(host == ints{4, 8, 12, 16});

    CHECK_ERROR(clsafe::buffer<int>::adopt(q, memory, 5), clsafe::size_error, "16 bytes", "enough for 5");
    CHECK_ERROR(clsafe::buffer<int>::adopt(q, cl::Buffer{}), clsafe::error, "an adopted buffer", "null");
}

TEST_CASE("clsafe's objects outlive it as CLHPP's, with target " DOCTEST_TOSTR(USER_TARGET)) {
    cl::CommandQueue queue;
    cl::Buffer memory;
    cl::Kernel kernel;
    {
        const clsafe::queue q;
        const derived_twice twice{q};
        clsafe::buffer b{q, ints{1, 2, 3, 4}};
        twice(4, b);
        queue = to_clhpp(q), memory = to_clhpp(b), kernel = to_clhpp(twice);
        CHECK(to_clhpp(q.mark()).wait() == CL_SUCCESS);
        CHECK(to_clhpp_context(q)() == memory.getInfo<CL_MEM_CONTEXT>()());
        CHECK(to_clhpp(clsafe::program{q, twice_cl}).getInfo<CL_PROGRAM_NUM_KERNELS>() >= 1);
        if (q.device().limits().image2d[0] != 0) {
            using clsafe::float4;
            CHECK(to_clhpp(clsafe::image1d<float4>{q, 7}).getImageInfo<CL_IMAGE_WIDTH>() == 7);
            CHECK(to_clhpp(clsafe::image2d<float4>{q, 5, 3}).getImageInfo<CL_IMAGE_WIDTH>() == 5);
            CHECK(to_clhpp(clsafe::image1d_array<float4>{q, 6, 2}).getImageInfo<CL_IMAGE_WIDTH>() == 6);
            CHECK(to_clhpp(clsafe::image2d_array<float4>{q, 5, 3, 2}).getImageInfo<CL_IMAGE_HEIGHT>() == 3);
        }
        b = {};
        clsafe::buffer<int>{q, 4}.fill(-1);  // The pool must not hand the same memory out again.
    }
    ints host(4);
    REQUIRE(kernel.setArg(0, memory) == CL_SUCCESS);
    REQUIRE(queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{4}) == CL_SUCCESS);
    REQUIRE(queue.enqueueReadBuffer(memory, CL_TRUE, 0, 16, host.data()) == CL_SUCCESS);
    CHECK(host == ints{4, 8, 12, 16});
}

}  // namespace
