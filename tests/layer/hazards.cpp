// Programs that fail in plain OpenCL, on a device with the limits of the strict driver. The numbers are those
// of the table in docs/out-of-resources.md.
#include <atomic>
#include <set>

#include "plain_program.hpp"

namespace {

constexpr std::size_t mebibyte = 1 << 20;

constexpr const char* long_cl = R"(kernel void churn(global uint* a, int rounds) {
    uint x = a[get_global_id(0)];
    for (int i = 0; i < rounds; ++i) x = (x ^ x >> 7) * 2654435761u + 1;
    a[get_global_id(0)] = x;
})";

void frame_sized_in_bytes() {
    const session s;
    const std::vector<cl_uint> pixels(640 * 480);
    cl_mem frame = clCreateBuffer(s.context, CL_MEM_READ_WRITE, pixels.size(), nullptr, nullptr);
    MUST(clEnqueueWriteBuffer(s.queue, frame, CL_TRUE, 0, pixels.size() * sizeof(cl_uint), pixels.data(), 0,
                              nullptr, nullptr));
}

/// A released buffer holds its memory until its commands have run. The device has room for 32 frames.
void buffer_for_each_frame() {
    static std::atomic<int> frames_in_memory{0};
    const strict::scope limits{{.global_memory = 32 * mebibyte, .max_allocation = 8 * mebibyte}};
    const session s;
    cl_kernel churn = s.kernel(s.build(long_cl), "churn");
    int most_frames = 0;
    for (int frame = 0; frame < 100; ++frame) {
        cl_int status = CL_SUCCESS;
        cl_mem pixels = clCreateBuffer(s.context, CL_MEM_READ_WRITE, mebibyte, nullptr, &status);
        MUST(status);
        MUST(clSetMemObjectDestructorCallback(
            pixels, [](cl_mem, void*) { --frames_in_memory; }, nullptr));
        most_frames = std::max(most_frames, ++frames_in_memory);
        MUST(clEnqueueFillBuffer(s.queue, pixels, &frame, sizeof frame, 0, mebibyte, 0, nullptr, nullptr));
        // Each launch takes far longer than its frame takes to make, also on a busy host.
        set_arguments(churn, pixels, 200000);
        MUST(s.launch(churn, 64, 64));
        MUST(clReleaseMemObject(pixels));
    }
    MUST(clFinish(s.queue));
    EXPECT(most_frames <= 32);
}

/// Each buffer is longer than the one before, so a length that was kept for its handle gives a false alarm.
void handle_of_a_released_buffer() {
    const strict::scope limits{{.withholds_destructor_callbacks = true}};
    const session s;
    cl_kernel add = s.kernel(s.build(add_cl), "add");
    std::set<cl_mem> handles;
    constexpr std::size_t buffers = 200;
    for (std::size_t length = 1; length <= buffers; ++length) {
        cl_mem values = s.buffer(ints(length, 1));
        handles.insert(values);
        set_arguments(add, values, 2);
        MUST(s.launch(add, length, 1));
        EXPECT(s.read(values, length) == ints(length, 3));
        MUST(clReleaseMemObject(values));
    }
    if (handles.size() == buffers) std::puts("SKIPPED: the driver gave no handle twice");
}

void group_of_the_device() {
    const strict::scope limits{{.device_group = 1024, .kernel_group = 128}};
    const session s;
    cl_kernel add = s.kernel(s.build(add_cl), "add");
    cl_mem values = s.buffer(ints(2048, 1));
    set_arguments(add, values, 2);
    MUST(s.launch(add, 2048, 1024));
    EXPECT(s.read(values, 2048) == ints(2048, 3));
}

void launch_past_the_watchdog() {
    constexpr int rounds = 20000;
    constexpr std::size_t items = 1 << 17;
    const strict::scope limits{{.watchdog_ms = 500}};
    const session s{CL_QUEUE_PROFILING_ENABLE};
    cl_kernel churn = s.kernel(s.build(long_cl), "churn");
    cl_mem values = s.buffer(std::vector<cl_uint>(items, 1));
    set_arguments(churn, values, rounds);
    cl_event done = nullptr;
    MUST(s.launch(churn, items, 64, nullptr, &done));
    cl_uint expected = 1;
    for (int i = 0; i < rounds; ++i) expected = (expected ^ expected >> 7) * 2654435761U + 1;
    EXPECT(s.read<cl_uint>(values, items) == std::vector<cl_uint>(items, expected));

    // The one event covers all the slices.
    cl_ulong start = 0, end = 0;
    MUST(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr));
    MUST(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, nullptr));
    EXPECT(static_cast<double>(end - start) * 1e-6 > strict::count().longest_launch_ms);
}

void large_constant_arguments() {
    const strict::scope limits{{.constant_memory = 65536, .constant_arguments = 8}};
    const session s;
    cl_kernel look_up =
        s.kernel(s.build(R"(kernel void look_up(global int* out, constant int* table, constant int* unused) {
        out[get_global_id(0)] = table[get_global_id(0) * 1000];
    })"),
                 "look_up");
    cl_mem out = s.buffer(ints(100));
    set_arguments(look_up, out, s.buffer(ints(100000, 9)), cl_mem{});
    MUST(s.launch(look_up, 100));
    EXPECT(s.read(out, 100) == ints(100, 9));
}

/// The stray write lands in the rest of a larger buffer, so it shows without a crash.
void stray_write(int bad_round) {
    const session s;
    cl_program program = s.build(
        R"(kernel void choose(global int* where, int round, int bad) { where[0] = round >= bad ? 40 : 3; }
        kernel void mark(global int* cells, global const int* where) {
            cells[where[0]] = 1;
        })");
    MUST(clRetainProgram(program));
    cl_kernel choose = s.kernel(program, "choose");
    cl_kernel mark = s.kernel(program, "mark");
    cl_mem whole = s.buffer(ints(64));
    const cl_buffer_region region{0, 32 * sizeof(int)};
    cl_mem cells = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
    cl_mem where = s.buffer(ints(1));
    for (int round = 0; round < 300; ++round) {
        set_arguments(choose, where, round, bad_round);
        MUST(s.launch(choose, 1));
        set_arguments(mark, cells, where);
        MUST(s.launch(mark, 1));
    }
    EXPECT(s.read(whole, 64)[40] == 0);
}

void more_than_the_device_holds() {
    const strict::scope limits{{.global_memory = 16 * mebibyte, .max_allocation = 8 * mebibyte}};
    const session s;
    for (int part = 0; part < 3; ++part) {
        cl_int status = CL_SUCCESS;
        cl_mem memory = clCreateBuffer(s.context, CL_MEM_READ_WRITE, 6 * mebibyte, nullptr, &status);
        MUST(status);
        MUST(clEnqueueFillBuffer(s.queue, memory, &part, sizeof part, 0, 4, 0, nullptr, nullptr));
    }
    MUST(clFinish(s.queue));
}

void double_for_a_float() {
    const session s;
    cl_kernel scale =
        s.kernel(s.build("kernel void scale(global float* a, float factor) { a[0] *= factor; }"), "scale");
    set_arguments(scale, s.buffer(std::vector<float>(1)), 2.0);
    MUST(s.launch(scale, 1));
}

void missing_barrier() {
    const session s;
    cl_kernel mirror = s.kernel(s.build(R"(kernel void mirror(global int* a) {
        local int spare[8];
        spare[get_local_id(0)] = a[get_global_id(0)];
        a[get_global_id(0)] = spare[7 - get_local_id(0)];
    })"),
                                "mirror");
    cl_mem values = s.buffer(ints(8));
    set_arguments(mirror, values);
    MUST(s.launch(mirror, 8, 8));
    s.read(values, 8);
}

void lost_device() {
    const strict::scope limits{{}};
    const session s;
    cl_kernel add = s.kernel(s.build(add_cl), "add");
    cl_mem values = s.buffer(ints(4));
    set_arguments(add, values, 1);
    for (int round = 0; round < 3; ++round) MUST(s.launch(add, 4));
    MUST(clFinish(s.queue));
    strict::lose_after_launches(1);
    MUST(s.launch(add, 4));
    s.read(values, 4);
}

/// Both stray before each wait, into the rest of a larger buffer.
void two_stray_kernels() {
    const session s;
    const char* const text = R"(
        kernel void first(global int* cells, global const int* at) { cells[*at] = 1; }
        kernel void second(global int* cells, global const int* at) { cells[*at] = 2; })";
    const cl_kernel kernels[] = {s.kernel(s.build(text), "first"), s.kernel(s.build(text), "second")};
    const cl_buffer_region start{0, 4 * sizeof(int)};
    cl_mem cells = clCreateSubBuffer(s.buffer(ints(8)), 0, CL_BUFFER_CREATE_TYPE_REGION, &start, nullptr);
    for (const int at : {0, 4, 4}) {
        cl_mem index = s.buffer(ints{at});
        for (cl_kernel kernel : kernels) {
            set_arguments(kernel, cells, index);
            MUST(s.launch(kernel, 1));
        }
        MUST(clFinish(s.queue));
    }
}

}  // namespace

const std::vector<scenario> hazards{
    {"frame_sized_in_bytes", frame_sized_in_bytes},
    {"buffer_for_each_frame", buffer_for_each_frame},
    {"group_of_the_device", group_of_the_device},
    {"launch_past_the_watchdog", launch_past_the_watchdog},
    {"large_constant_arguments", large_constant_arguments},
    {"stray_write_at_once", [] { stray_write(0); }},
    {"stray_write_late", [] { stray_write(250); }},
    {"more_than_the_device_holds", more_than_the_device_holds},
    {"double_for_a_float", double_for_a_float},
    {"missing_barrier", missing_barrier},
    {"two_stray_kernels", two_stray_kernels},
    {"lost_device", lost_device},
    {"handle_of_a_released_buffer", handle_of_a_released_buffer},
};
