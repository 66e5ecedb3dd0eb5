// Shows each behaviour of the strict driver, through the plain C API.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <malloc.h>

#include <algorithm>
#include <thread>

#include "self_test_rig.hpp"

namespace {

// Each round depends on the last and holds a multiplication, so this takes well over 10 ms on any processor.
constexpr cl_uint long_spin = 40'000'000;

bool contains(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

cl_int await(cl_event awaited) { return clWaitForEvents(1, &awaited); }

cl_int poll(cl_event polled, cl_int& execution) {
    return clGetEventInfo(polled, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof execution, &execution, nullptr);
}

}  // namespace

TEST_CASE("the loader loads the layer") { REQUIRE(strict::active()); }

TEST_CASE("limits are reported in a scope, and gone after it") {
    rig r;
    const auto real_memory = r.device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
    {
        const strict::scope scope{{.global_memory = 9000,
                                   .max_allocation = 8000,
                                   .local_memory = 7000,
                                   .constant_memory = 6000,
                                   .constant_arguments = 5,
                                   .device_group = 128,
                                   .item_limits = {64, 2, 1},
                                   .image_extent = 300}};
        CHECK(r.device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) == 9000);
        CHECK(r.device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) == 8000);
        CHECK(r.device_info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) == 7000);
        CHECK(r.device_info<cl_ulong>(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) == 6000);
        CHECK(r.device_info<cl_uint>(CL_DEVICE_MAX_CONSTANT_ARGS) == 5);
        CHECK(r.device_info<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE) == 128);
        CHECK(r.device_info<std::array<size_t, 3>>(CL_DEVICE_MAX_WORK_ITEM_SIZES) ==
              std::array<size_t, 3>{64, 2, 1});
        CHECK(r.device_info<size_t>(CL_DEVICE_IMAGE2D_MAX_HEIGHT) == 300);
        strict::fail_call(1, CL_OUT_OF_HOST_MEMORY);
    }
    CHECK(r.device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) == real_memory);
    CHECK(r.touch(r.buffer(100'000)) == CL_SUCCESS);
}

TEST_CASE("a long launch loses its context as on NVIDIA") {
    const strict::scope scope{{.watchdog_ms = 10}};
    rig r;
    const cl_mem data = r.buffer(4);
    const cl_kernel quick = r.spin(1);
    const cl_event before = r.start(quick);
    clFlush(r.queue);
    const cl_event faulty = r.start(r.spin(long_spin));
    const cl_event after = r.start(quick);
    CHECK(await(before) == CL_SUCCESS);
    CHECK(r.notices.empty());

    cl_int value = 0;
    SUBCASE("shown by a read") { CHECK(r.read(data, value) == CL_OUT_OF_RESOURCES); }
    SUBCASE("shown by clFinish") { CHECK(clFinish(r.queue) == CL_INVALID_COMMAND_QUEUE); }
    SUBCASE("shown by a wait") { CHECK(await(faulty) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST); }
    SUBCASE("shown by polling") {
        cl_int execution = CL_QUEUED;
        while (poll(faulty, execution) == CL_SUCCESS && execution != CL_COMPLETE) std::this_thread::yield();
        CHECK(execution != CL_COMPLETE);
    }
    SUBCASE("shown through another queue") {
        const cl_command_queue other = r.new_queue();
        r.start(quick, other, faulty);
        CHECK(clFinish(other) == CL_INVALID_COMMAND_QUEUE);
    }
    CHECK(value == 0);
    CHECK(strict::count().calls_after_loss == 0);
    CHECK(strict::count().longest_launch_ms > 10);

    CHECK(r.read(data, value) == CL_OUT_OF_RESOURCES);
    CHECK(r.launch(quick) == CL_OUT_OF_RESOURCES);
    CHECK(clFinish(r.queue) == CL_INVALID_COMMAND_QUEUE);
    CHECK(poll(after, value) == -9999);
    CHECK(await(before) == CL_SUCCESS);
    CHECK(await(faulty) != CL_SUCCESS);
    CHECK(await(after) != CL_SUCCESS);
    CHECK(clRetainMemObject(data) + clReleaseMemObject(data) == CL_SUCCESS);
    CHECK(strict::count().calls_after_loss == 9);
    REQUIRE(r.notices.size() == 1);
    CHECK(contains(r.notices[0], "CL_OUT_OF_RESOURCES"));

    rig fresh;
    CHECK(await(fresh.start(fresh.spin(1))) == CL_SUCCESS);
    CHECK(strict::count().calls_after_loss == 9);
}

TEST_CASE("launches share a timeout until a flush") {
    rig r;
    const cl_kernel piece = r.spin(long_spin / 40);
    const auto run = [&](bool flushed) {
        for (int i = 0; i < 200; ++i) {
            r.launch(piece);
            if (flushed) clFlush(r.queue);
        }
        return clFinish(r.queue);
    };
    double total_ms = 0;
    {
        const strict::scope scope{{}};
        REQUIRE(run(false) == CL_SUCCESS);
        total_ms = strict::count().longest_batch_ms;
    }
    // Far enough below the total that a busy machine during the measurement does not matter.
    const strict::scope scope{{.watchdog_ms = total_ms / 6}};
    CHECK(run(true) == CL_SUCCESS);
    CHECK(strict::count().longest_batch_ms == strict::count().longest_launch_ms);
    CHECK(strict::count().flushes == 200);
    CHECK(run(false) == CL_INVALID_COMMAND_QUEUE);
}

TEST_CASE("profiling is visible only where it was asked for") {
    rig r;
    const cl_kernel quick = r.spin(1);
    for (const cl_command_queue_properties asked : {0u, unsigned{CL_QUEUE_PROFILING_ENABLE}}) {
        const cl_command_queue queue = r.new_queue(asked);
        CHECK(info<cl_command_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) == asked);
        const cl_event done = r.start(quick, queue);
        REQUIRE(await(done) == CL_SUCCESS);
        cl_ulong end = 0;
        CHECK(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr) ==
              (asked ? CL_SUCCESS : CL_PROFILING_INFO_NOT_AVAILABLE));
    }
}

TEST_CASE("device memory is claimed at first use, in each context") {
    const strict::scope scope{{.global_memory = 10'000, .max_allocation = 6000}};
    rig r;
    CHECK(!r.buffer(6001));
    CHECK(r.status == CL_INVALID_BUFFER_SIZE);
    CHECK(!r.image(40, 40));
    CHECK(r.status == CL_INVALID_IMAGE_SIZE);

    const cl_mem first = clCreateBuffer(r.context, 0, 6000, nullptr, nullptr);
    const cl_buffer_region head{0, 128};
    const cl_mem part = clCreateSubBuffer(first, 0, CL_BUFFER_CREATE_TYPE_REGION, &head, nullptr);
    const cl_mem second = r.buffer(6000);
    REQUIRE(second);
    CHECK(r.touch(part) == CL_SUCCESS);
    CHECK(r.touch(second) == CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(r.launch(r.kernel("probe", second)) == CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CHECK(r.touch(r.buffer(6000, CL_MEM_ALLOC_HOST_PTR)) == CL_SUCCESS);
    CHECK(strict::count().live_bytes == 12'000);
    {
        rig other;
        CHECK(other.touch(other.buffer(6000)) == CL_SUCCESS);
    }
    clReleaseMemObject(first);
    CHECK(r.touch(second) == CL_MEM_OBJECT_ALLOCATION_FAILURE);
    clReleaseMemObject(part);
    CHECK(r.touch(second) == CL_SUCCESS);
    CHECK(strict::count().live_bytes == 6000);
    CHECK(strict::count().peak_bytes == 18'000);
    CHECK(strict::count().buffers_created == 4);
}

TEST_CASE("new buffers hold garbage") {
    const strict::scope scope{{}};
    rig r;
    cl_uint value = 7;
    const cl_mem copied = r.buffer(4, CL_MEM_COPY_HOST_PTR, &value);
    const cl_mem blank = r.buffer(4, CL_MEM_READ_ONLY);
    CHECK(info<cl_mem_flags>(clGetMemObjectInfo, blank, CL_MEM_FLAGS) == CL_MEM_READ_ONLY);
    r.read(blank, value);
    CHECK(value == 0xCDCDCDCD);
    r.read(copied, value);
    CHECK(value == 7);

    const cl_mem pinned = r.buffer(4, CL_MEM_ALLOC_HOST_PTR);
    void* mapped =
        clEnqueueMapBuffer(r.queue, pinned, CL_TRUE, CL_MAP_READ, 0, 4, 0, nullptr, nullptr, &r.status);
    REQUIRE(r.status == CL_SUCCESS);
    CHECK(*static_cast<cl_uint*>(mapped) == 0xCDCDCDCD);
    CHECK(clEnqueueUnmapMemObject(r.queue, pinned, mapped, 0, nullptr, nullptr) == CL_SUCCESS);
}

TEST_CASE("nothing may be empty") {
    const strict::scope scope{{}};
    rig r;
    CHECK(!r.buffer(0));
    CHECK(r.status == CL_INVALID_BUFFER_SIZE);
    const cl_mem a = r.buffer(32);
    int host = 0;
    CHECK(clEnqueueReadBuffer(r.queue, a, CL_TRUE, 0, 0, &host, 0, nullptr, nullptr) == CL_INVALID_VALUE);
    CHECK(clEnqueueWriteBuffer(r.queue, a, CL_TRUE, 0, 0, &host, 0, nullptr, nullptr) == CL_INVALID_VALUE);
    CHECK(clEnqueueFillBuffer(r.queue, a, &host, 4, 0, 0, 0, nullptr, nullptr) == CL_INVALID_VALUE);
    CHECK(clEnqueueCopyBuffer(r.queue, a, r.buffer(32), 0, 0, 0, 0, nullptr, nullptr) == CL_INVALID_VALUE);
    CHECK(r.launch(r.kernel("probe", a), {4, 0}) == CL_INVALID_GLOBAL_WORK_SIZE);
}

TEST_CASE("group sizes") {
    const strict::scope scope{{.device_group = 128, .kernel_group = 32, .item_limits = {128, 2, 1}}};
    rig r;
    const cl_mem out = r.buffer(24);
    const cl_kernel probe = r.kernel("probe", out);
    const cl_kernel fixed = r.kernel("fixed");
    for (const cl_kernel kernel : {probe, fixed}) {
        size_t limit = 0;
        clGetKernelWorkGroupInfo(kernel, r.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, nullptr);
        CHECK(limit == 32);
    }
    CHECK(r.launch(probe, {256}, {32}) == CL_SUCCESS);
    CHECK(r.launch(probe, {256}, {64}) == CL_OUT_OF_RESOURCES);
    CHECK(r.launch(fixed, {256}, {64}) == CL_SUCCESS);
    CHECK(r.launch(fixed, {256}, {32}) == CL_INVALID_WORK_GROUP_SIZE);
    CHECK(r.launch(fixed, {256}) == CL_INVALID_WORK_GROUP_SIZE);
    CHECK(r.launch(probe, {256}, {256}) == CL_INVALID_WORK_GROUP_SIZE);
    CHECK(r.launch(probe, {8, 8}, {4, 4}) == CL_INVALID_WORK_ITEM_SIZE);
    CHECK(r.launch(probe, {33}, {32}) == CL_INVALID_WORK_GROUP_SIZE);

    std::array<cl_ulong, 3> seen{};
    CHECK(r.launch(probe, {370, 64}) == CL_SUCCESS);
    r.read(out, seen);
    CHECK(seen == std::array<cl_ulong, 3>{0, 10, 2});
}

TEST_CASE("local memory is the kernel's own plus its arguments") {
    const strict::scope scope{{.local_memory = 2048}};
    rig r;
    const cl_kernel scratch = r.kernel("scratch", r.buffer(8));
    clSetKernelArg(scratch, 1, 1028, nullptr);
    CHECK(r.launch(scratch) == CL_OUT_OF_RESOURCES);
    clSetKernelArg(scratch, 1, 1024, nullptr);
    CHECK(r.launch(scratch) == CL_SUCCESS);
}

TEST_CASE("constant arguments are limited in sum and in number") {
    rig r;
    const cl_kernel tables = r.kernel("tables", r.buffer(600), r.buffer(400));
    const auto launch_under = [&](const strict::limits& limits) {
        const strict::scope scope{limits};
        return r.launch(tables);
    };
    CHECK(launch_under({.constant_memory = 1000, .constant_arguments = 2}) == CL_SUCCESS);
    CHECK(launch_under({.constant_memory = 999}) == CL_OUT_OF_RESOURCES);
    CHECK(launch_under({.constant_arguments = 1}) == CL_OUT_OF_RESOURCES);
}

TEST_CASE("argument info is visible only where it was asked for") {
    const strict::scope scope{{}};
    rig r;
    for (const std::string options : {"-DX", "-cl-kernel-arg-info"}) {
        const cl_program program = r.build(kernels, options.c_str());
        char answer[64] = {};
        clGetProgramBuildInfo(program, r.device, CL_PROGRAM_BUILD_OPTIONS, sizeof answer, answer, nullptr);
        CHECK(answer == options);
        const cl_kernel spin = r.own(clCreateKernel(program, "spin", nullptr), clReleaseKernel);
        CHECK(clGetKernelArgInfo(spin, 0, CL_KERNEL_ARG_NAME, sizeof answer, answer, nullptr) ==
              (options == "-DX" ? CL_KERNEL_ARG_INFO_NOT_AVAILABLE : CL_SUCCESS));
    }
}

TEST_CASE("narrow ids") {
    const strict::scope scope{{.narrow_ids = true}};
    rig r;
    const cl_mem out = r.buffer(24);
    const cl_kernel probe = r.kernel("probe", out);
    const auto first_id = [&](size_t offset) {
        cl_ulong id = 0;
        CHECK(r.launch(probe, {1}, {1}, {offset}) == CL_SUCCESS);
        r.read(out, id);
        return id;
    };
    CHECK(first_id((1ul << 31) - 1) == (1ul << 31) - 1);
    CHECK(first_id((1ul << 31) + 5) == 18446744071562067973ul);
    CHECK(first_id((1ul << 32) + 5) == 5);
    CHECK(r.launch(probe, {1ul << 32}) == CL_INVALID_GLOBAL_WORK_SIZE);
}

TEST_CASE("a discrete device") {
    const strict::scope scope{{.discrete = true}};
    rig r;
    CHECK(r.device_info<cl_device_type>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU);
    CHECK(r.device_info<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE);
    cl_device_id found = nullptr;
    CHECK(clGetDeviceIDs(pocl(), CL_DEVICE_TYPE_CPU, 1, &found, nullptr) == CL_DEVICE_NOT_FOUND);
    CHECK(clGetDeviceIDs(pocl(), CL_DEVICE_TYPE_GPU, 1, &found, nullptr) == CL_SUCCESS);
    CHECK(found == r.device);
}

TEST_CASE("a device without double") {
    const strict::scope scope{{.no_double = true}};
    rig r;
    CHECK(!contains(text_info(clGetDeviceInfo, r.device, CL_DEVICE_EXTENSIONS), "fp64"));
    CHECK(r.device_info<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) == 0);

    const char* guarded =
        "\xEF\xBB\xBF// double\n#ifdef cl_khr_fp64\ndouble f();\n#endif\n__kernel void k() {}";
    CHECK(text_info(clGetProgramInfo, r.build(guarded), CL_PROGRAM_SOURCE) == guarded);
    CHECK(r.status == CL_SUCCESS);

    const cl_program refused = r.build("\n__kernel void k(__global double4* p) {}");
    CHECK(r.status == CL_BUILD_PROGRAM_FAILURE);
    char log[4096] = {};
    clGetProgramBuildInfo(refused, r.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, nullptr);
    CHECK(contains(log, ":2:"));
    CHECK(contains(log, "cl_khr_fp64"));
}

TEST_CASE("images") {
    rig r;
    const auto formats = [&] {
        std::vector<cl_image_format> all(512);
        cl_uint count = 0;
        CHECK(clGetSupportedImageFormats(r.context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, 512, all.data(),
                                         &count) == CL_SUCCESS);
        all.resize(count);
        return all;
    };
    const auto is_rgba = [](const cl_image_format& format) { return format.image_channel_order == CL_RGBA; };
    REQUIRE(!std::ranges::all_of(formats(), is_rgba));
    SUBCASE("small and RGBA") {
        const strict::scope scope{{.image_extent = 64, .only_rgba = true}};
        CHECK(!formats().empty());
        CHECK(std::ranges::all_of(formats(), is_rgba));
        CHECK(r.image(64, 64));
        CHECK(strict::count().live_bytes == 64 * 64 * 4);
        CHECK(!r.image(64, 65));
        CHECK(r.status == CL_INVALID_IMAGE_SIZE);
        CHECK(!r.image(8, 8, CL_BGRA));
        CHECK(r.status == CL_IMAGE_FORMAT_NOT_SUPPORTED);
    }
    SUBCASE("none") {
        const strict::scope scope{{.no_images = true}};
        CHECK(r.device_info<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE);
        CHECK(formats().empty());
        CHECK(!r.image(8, 8));
        CHECK(r.status == CL_INVALID_OPERATION);
    }
}

TEST_CASE("platforms") {
    const auto real = platforms();
    cl_uint count = 9;
    SUBCASE("an empty one first") {
        const strict::scope scope{{.empty_first_platform = true}};
        const auto listed = platforms();
        CHECK(std::vector(listed.begin() + 1, listed.end()) == real);
        CHECK(text_info(clGetPlatformInfo, listed[0], CL_PLATFORM_NAME) == "Empty Platform");
        CHECK(clGetDeviceIDs(listed[0], CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_DEVICE_NOT_FOUND);
    }
    SUBCASE("none") {
        const strict::scope scope{{.no_platforms = true}};
        CHECK(clGetPlatformIDs(0, nullptr, &count) == -1001);
    }
    CHECK(count == 0);
}

TEST_CASE("an injected failure happens once and does nothing") {
    const strict::scope scope{{}};
    rig r;
    const cl_mem data = r.buffer(4);
    cl_uint value = 1;
    strict::fail_call(2, CL_OUT_OF_HOST_MEMORY);
    CHECK(clRetainMemObject(data) + clReleaseMemObject(data) + clFlush(r.queue) == CL_SUCCESS);
    CHECK(!strict::failed_call());
    CHECK(clEnqueueWriteBuffer(r.queue, data, CL_TRUE, 0, 4, &value, 0, nullptr, nullptr) ==
          CL_OUT_OF_HOST_MEMORY);
    CHECK(std::string{strict::failed_call()} == "clEnqueueWriteBuffer");
    CHECK(r.read(data, value) == CL_SUCCESS);
    CHECK(value == 0xCDCDCDCD);

    strict::fail_call(1, CL_OUT_OF_RESOURCES);
    CHECK(!r.buffer(4));
    CHECK(r.status == CL_OUT_OF_RESOURCES);
    CHECK(strict::count().buffers_created == 1);
}

TEST_CASE("an injected loss") {
    const strict::scope scope{{}};
    rig a, b;
    const cl_kernel in_a = a.spin(1), in_b = b.spin(1);
    SUBCASE("counts every launch") {
        strict::lose_after_launches(3);
        CHECK(await(a.start(in_a)) == CL_SUCCESS);
    }
    SUBCASE("counts one context's") {
        strict::lose_after_launches(2, b.context);
        for (int i = 0; i < 3; ++i) CHECK(await(a.start(in_a)) == CL_SUCCESS);
    }
    CHECK(await(b.start(in_b)) == CL_SUCCESS);
    const cl_event faulty = b.start(in_b);
    // Work that waits for a user event must not hold up the failure.
    b.start(in_b, b.queue, b.own(clCreateUserEvent(b.context, nullptr), clReleaseEvent));
    CHECK(await(faulty) != CL_SUCCESS);
    CHECK(b.notices.size() == 1);
    CHECK(await(a.start(in_a)) == CL_SUCCESS);
}

TEST_CASE("objects and builds are counted") {
    const rig outside;
    const strict::scope scope{{}};
    {
        rig r;
        const cl_program original = r.build("__kernel void k() {}");
        const auto size = info<size_t>(clGetProgramInfo, original, CL_PROGRAM_BINARY_SIZES);
        std::vector<unsigned char> binary(size);
        const unsigned char* bytes = binary.data();
        clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr);

        const long calls = strict::count().calls;
        const cl_program copy =
            clCreateProgramWithBinary(r.context, 1, &r.device, &size, &bytes, nullptr, nullptr);
        CHECK(clBuildProgram(copy, 0, nullptr, nullptr, nullptr, nullptr) == CL_SUCCESS);
        const cl_kernel kernel = r.own(clCreateKernel(copy, "k", nullptr), clReleaseKernel);
        clReleaseProgram(copy);
        CHECK(strict::count().calls == calls + 4);
        CHECK(strict::count().builds == 2);
        CHECK(strict::count().source_builds == 1);
        CHECK(strict::count().live_objects == 4);

        // The kernel has kept its program alive, so it can be referenced again.
        clRetainProgram(
            r.own(info<cl_program>(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), clReleaseProgram));
        r.start(kernel);
        r.buffer(4);
        r.own(clCreateSampler(r.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, nullptr),
              clReleaseSampler);
        CHECK(strict::count().live_objects == 8);
    }
    CHECK(strict::count().live_objects == 0);
}

TEST_CASE("the backlog shrinks only by what a wait covers") {
    const strict::scope scope{{}};
    rig r;
    const cl_kernel quick = r.spin(1);
    r.launch(quick);
    const cl_event second = r.start(quick);
    r.launch(quick);
    await(second);
    for (int i = 0; i < 4; ++i) r.launch(quick);
    CHECK(strict::count().deepest_backlog == 5);

    const cl_event last = r.start(quick);
    await(r.start(quick, r.new_queue(), last));
    for (int i = 0; i < 7; ++i) r.launch(quick);
    CHECK(strict::count().deepest_backlog == 7);
    CHECK(strict::count().launches == 16);
    CHECK(strict::count().launches_with_event == 3);
}

TEST_CASE("threads share a queue, and memory stays flat") {
    const strict::scope scope{{.watchdog_ms = 60'000}};
    rig r;
    const cl_kernel one = r.spin(1), other = r.spin(1);
    const auto run = [&](cl_kernel kernel, int launches) {
        for (int i = 1; i <= launches; ++i) {
            r.launch(kernel);
            if (i % 100 == 0) clFinish(r.queue);
        }
    };
    const auto heap_after = [&](int launches) {
        std::thread beside{run, other, launches};
        run(one, launches);
        beside.join();
        return mallinfo2().uordblks;
    };
    const size_t warm = heap_after(1000);
    CHECK(heap_after(24'000) < warm + 200'000);
    CHECK(strict::count().launches == 50'000);
    CHECK(r.notices.empty());
}
