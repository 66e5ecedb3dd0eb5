// clsafe::KernelFunctor in place of CLHPP's, and CLHPP's objects as arguments of clsafe's kernels.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_MINIMUM_OPENCL_VERSION 300
#include <clsafe/clhpp.hpp>

#include "twice.hpp"

namespace {

constexpr clsafe::source kernels_cl = R"(
    kernel void add(global int* a, int step) { a[get_global_id(0)] += step; }
    kernel void scatter(global int* a, global const int* where) { a[where[get_global_id(0)]] = 7; }
    kernel void reverse(global int* a, local int* spare) {
        spare[get_local_id(0)] = a[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        a[get_global_id(0)] = spare[get_local_size(0) - 1 - get_local_id(0)];
    })";

constexpr clsafe::source sample_cl = R"(
    kernel void sample(read_only image2d_t picture, sampler_t how, global int* out) {
        out[get_global_id(0)] = read_imagei(picture, how, (int2)(get_global_id(0), 0)).x;
    })";

/// What a CLHPP program sets up.
struct session {
    clsafe::queue ours;
    cl::Context context = to_clhpp_context(ours);
    cl::CommandQueue queue = to_clhpp(ours.another());
    cl::Program program = build(kernels_cl);

    cl::Program build(const clsafe::source& code, const char* options = "") const {
        cl::Program built{context, std::string{code.text}};
        built.build(options);
        return built;
    }
    cl::Buffer buffer_of(ints host) const {
        return {context, cl_mem_flags{CL_MEM_COPY_HOST_PTR}, host.size() * sizeof(int), host.data()};
    }
    ints read(const cl::Buffer& memory) const {
        ints host(memory.getInfo<CL_MEM_SIZE>() / sizeof(int));
        queue.enqueueReadBuffer(memory, CL_TRUE, 0, host.size() * sizeof(int), host.data());
        return host;
    }
    cl::EnqueueArgs over(std::size_t items) { return {queue, cl::NDRange{items}}; }
};

TEST_CASE_TEMPLATE("both functors run the same program", Add, cl::KernelFunctor<cl::Buffer&, int>,
                   clsafe::KernelFunctor<cl::Buffer&, int>) {
    session s;
    cl::Buffer values = s.buffer_of({0, 0, 0, 0});
    cl_int status = -1;
    Add add{s.program, "add", &status};
    CHECK(status == CL_SUCCESS);
    const cl::Event first = add(s.over(4), values, 1);
    status = -1;
    const cl::Event second =
        add({s.queue, first, cl::NDRange{2}, cl::NDRange{2}, cl::NDRange{1}}, values, 10, status);
    CHECK(status == CL_SUCCESS);
    second.wait();
    CHECK(second.getInfo<CL_EVENT_COMMAND_TYPE>() == CL_COMMAND_NDRANGE_KERNEL);
    CHECK(second.getInfo<CL_EVENT_COMMAND_QUEUE>()() == s.queue());
    s.queue.enqueueNDRangeKernel(add.getKernel(), cl::NullRange,
                                 cl::NDRange{1});  // It has the last arguments.
    Add{cl::Kernel{s.program, "add"}}({s.queue, cl::NDRange{4}}, values, 100);
    CHECK(s.read(values) == ints{111, 101, 111, 111});
}

TEST_CASE("a functor contains a stray write that CLHPP's lets through") {
    session s;
    cl::Buffer whole = s.buffer_of(ints(64));
    const cl_buffer_region region{0, 16};
    const cl::Buffer part = whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
    clsafe::KernelFunctor<cl::Buffer, int> add{s.program, "add"};
    CHECK_ERROR(add(s.over(5), part, 1), clsafe::bounds_error, "clhpp_launches.cpp:", "a[4]", "4 elements");
    CHECK(s.read(whole)[4] == 0);
    CHECK(add.unprotected_because().empty());

    if (test::skip(!test::runs_on(s.ours, "Portable"), "what a stray write does depends on the driver"))
        return;
    cl::KernelFunctor<cl::Buffer, int>{s.program, "add"}(s.over(5), part, 1);
    CHECK(s.read(whole)[4] == 1);
}

TEST_CASE("a fault in a later launch is thrown by clsafe::finish at the latest") {
    session s;
    const cl::Buffer values = s.buffer_of({0, 0});
    const cl::Buffer where = s.buffer_of({1});
    clsafe::KernelFunctor<cl::Buffer, cl::Buffer> scatter{s.program, "scatter"};
    for (int round = 0; round < 20; ++round) scatter(s.over(1), values, where);
    clsafe::finish(s.queue);
    const int far_away = 1 << 28;
    s.queue.enqueueWriteBuffer(where, CL_TRUE, 0, sizeof far_away, &far_away);
    const auto launch_and_finish = [&] {
        scatter(s.over(1), values, where);
        clsafe::finish(s.queue);
    };
    CHECK_ERROR(launch_and_finish(), clsafe::bounds_error, "scatter", "a[268435456]");
    CHECK(s.read(values) == ints{0, 7});
}

TEST_CASE("a functor's arguments are checked against the source") {
    session s;
    const cl::Buffer values = s.buffer_of({0});
    CHECK_ERROR((clsafe::KernelFunctor<cl::Buffer, float>{s.program, "add"}(s.over(1), values, 1.0f)),
                clsafe::signature_error, "'step'", "float");
    CHECK_ERROR((clsafe::KernelFunctor<cl::Buffer, cl_long>{s.program, "add"}(s.over(1), values, 1)),
                clsafe::signature_error, "'step'", "8 bytes");
    CHECK_ERROR((clsafe::KernelFunctor<cl_long, int>{s.program, "add"}(s.over(1), 4096, 1)),
                clsafe::signature_error, "'a'");
    CHECK_ERROR((clsafe::KernelFunctor<cl::Buffer, int, int>{s.program, "add"}(s.over(1), values, 1, 1)),
                clsafe::signature_error, "3 are passed");
}

TEST_CASE("a functor does not wait for a queue that waits for a user event") {
    session s;
    if (test::skip(!test::runs_on(s.ours, "Portable"), "other drivers are not known to hold commands back"))
        return;
    const cl::Buffer values = s.buffer_of({0});
    const cl::Buffer where = s.buffer_of({0});
    cl::UserEvent go{s.context};
    clsafe::KernelFunctor<cl::Buffer, cl::Buffer>{s.program, "scatter"}({s.queue, go, cl::NDRange{1}}, values,
                                                                        where);
    // This one cannot see the event.
    const cl::Event last = clsafe::KernelFunctor<cl::Buffer, int>{s.program, "add"}(s.over(1), values, 1);
    CHECK(last.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() != CL_COMPLETE);
    go.setStatus(CL_COMPLETE);
    CHECK(s.read(values) == ints{8});
}

TEST_CASE("a functor keeps neither buffers nor the program, and follows a new build") {
    session s;
    const clsafe::source code = "kernel void set(global int* a) { a[get_global_id(0)] = VALUE; }";
    cl::Program program = s.build(code, "-DVALUE=1");
    for (int value = 1; value <= 2; ++value) {
        program.build(("-DVALUE=" + std::to_string(value)).c_str());
        clsafe::KernelFunctor<cl::Buffer> set{program, "set"};
        // The driver is likely to give each buffer the handle of the one before.
        for (std::size_t size = 1; size < 20; ++size) {
            const cl::Buffer values = s.buffer_of(ints(size));
            set(s.over(size), values);
            CHECK(s.read(values) == ints(size, value));
        }
    }
}

TEST_CASE("copies of a functor leave the latest arguments on their kernel") {
    session s;
    const cl::Buffer first = s.buffer_of({0});
    const cl::Buffer second = s.buffer_of({0});
    clsafe::KernelFunctor<cl::Buffer, int> add{s.program, "add"};
    add(s.over(1), first, 1);
    auto copy = add;
    copy(s.over(1), second, 5);
    add(s.over(1), first, 1);
    s.queue.enqueueNDRangeKernel(add.getKernel(), cl::NullRange, cl::NDRange{1});
    CHECK(s.read(first) == ints{3});
    CHECK(s.read(second) == ints{5});
}

TEST_CASE("a launch that cannot be protected runs, and the functor says why") {
    session s;
    const cl::Buffer values = s.buffer_of({1});
    clsafe::KernelFunctor<cl::Buffer> partial{s.program, "add"};
    partial.getKernel().setArg(1, 5);
    partial(s.over(1), values);
    CHECK_MENTIONS(partial.unprotected_because(), "not passed through the functor");

    const clsafe::program binary =
        clsafe::program::from_binary(s.ours, clsafe::program{s.ours, twice_cl}.binary());
    clsafe::KernelFunctor<cl::Buffer> twice{to_clhpp(binary), "twice"};
    twice(s.over(1), values);
    CHECK_MENTIONS(twice.unprotected_because(), "no source");
    CHECK(s.read(values) == ints{12});
}

TEST_CASE("clsafe's kernels take CLHPP's buffers, local memory and ranges") {
    session s;
    const clsafe::queue q = clsafe::queue::adopt(s.queue);
    const cl::Buffer values = s.buffer_of({1, 2, 3, 4});
    clsafe::kernel_from<kernels_cl, "reverse">{q}({cl::NDRange{4}, cl::NDRange{2}}, values,
                                                  cl::Local(2 * sizeof(int)));
    constexpr clsafe::dim<"n"> n;
    const clsafe::kernel<clsafe::inout<int, n>, int, clsafe::over<n>> add{clsafe::program{q, kernels_cl},
                                                                          "add"};
    add(cl::NDRange{4}, values, 10);
    add.bind(values, 100)({cl::NDRange{4}, cl::NullRange});
    CHECK(s.read(values) == ints{112, 111, 114, 113});
    CHECK_ERROR(add(cl::NDRange{5}, values, 1), clsafe::size_error, "4", "5");
    CHECK_ERROR(derived_twice{q}(cl::NDRange{5}, values), clsafe::bounds_error, "a[4]", "4 elements");
}

TEST_CASE("images and samplers of CLHPP pass through both kinds of kernel") {
    session s;
    if (test::skip(s.ours.device().limits().image2d[0] == 0, "the device has no images")) return;
    ints pixels{5, 0, 0, 0, 6, 0, 0, 0};
    const cl::Image2D picture{s.context, CL_MEM_COPY_HOST_PTR, {CL_RGBA, CL_SIGNED_INT32}, 2, 1,
                              0,         pixels.data()};
    const cl::Sampler edge{
        clCreateSampler(s.context(), CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, nullptr)};
    const cl::Buffer ours = s.buffer_of(ints(3));
    const cl::Buffer theirs = s.buffer_of(ints(3));
    clsafe::kernel_from<sample_cl, "sample">{clsafe::queue::adopt(s.queue)}(3, picture, edge, ours);
    clsafe::KernelFunctor<cl::Image2D, cl::Sampler, cl::Buffer> sample{s.build(sample_cl), "sample"};
    sample(s.over(3), picture, edge, theirs);
    INFO(sample.unprotected_because());
    CHECK(sample.unprotected_because().empty());
    CHECK(s.read(ours) == ints{5, 6, 6});
    CHECK(s.read(theirs) == ints{5, 6, 6});
}

}  // namespace
