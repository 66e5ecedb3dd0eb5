// Correct programs, which must do the same with the layer as without.
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

#include "plain_program.hpp"

namespace {

template <class Value, class Get, class Object>
Value ask(Get get, Object object, cl_uint key) {
    Value value{};
    MUST(get(object, key, sizeof value, &value, nullptr));
    return value;
}

/// Nothing may wait for the queue before the event is set, the release of a queue included.
void behind_a_user_event() {
    const session s;
    cl_kernel add = s.kernel(s.build(add_cl), "add");
    cl_mem values = s.buffer(ints(8));
    cl_event go = clCreateUserEvent(s.context, nullptr);
    session released = s;
    released.queue = clCreateCommandQueue(s.context, s.device, 0, nullptr);
    set_arguments(add, values, 1);
    cl_event first = nullptr;
    MUST(released.launch(add, 8, 0, go, &first));
    MUST(clReleaseCommandQueue(released.queue));
    MUST(clEnqueueBarrierWithWaitList(s.queue, 1, &first, nullptr));
    for (int round = 0; round < 9999; ++round) MUST(s.launch(add, 8));
    EXPECT(ask<cl_int>(clGetEventInfo, first, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE);
    MUST(clSetUserEventStatus(go, CL_COMPLETE));
    EXPECT(s.read(values, 8) == ints(8, 10000));
}

/// The host cannot bound this loop, so the layer has to see whether it paused. It must not wait while a user
/// event is pending, even one that only another queue's command names.
void fuel_behind_a_user_event() {
    const session s;
    cl_kernel count =
        s.kernel(s.build("kernel void count(global int* a) { while (++*a % 10 != 0); }"), "count");
    cl_mem total = s.buffer(ints(1));
    set_arguments(count, total);
    for (int round = 0; round < 3; ++round) MUST(s.launch(count, 1));
    cl_event go = clCreateUserEvent(s.context, nullptr);
    cl_event relayed = nullptr;
    cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, nullptr);
    MUST(clEnqueueMarkerWithWaitList(other, 1, &go, &relayed));
    MUST(s.launch(count, 1, 0, relayed));
    MUST(s.launch(count, 1));
    MUST(clSetUserEventStatus(go, CL_COMPLETE));
    MUST(clFlush(other));
    MUST(s.launch(count, 1));
    EXPECT(s.read(total, 1) == ints{60});
}

/// The program gives up a launch by failing the event that it waits for.
void cancelled_launch() {
    const session s;
    cl_kernel add = s.kernel(s.build(add_cl), "add");
    cl_mem values = s.buffer(ints(8));
    set_arguments(add, values, 1);
    cl_event go = clCreateUserEvent(s.context, nullptr);
    cl_event done = nullptr;
    MUST(s.launch(add, 8, 0, go, &done));
    MUST(clSetUserEventStatus(go, CL_INVALID_OPERATION));
    EXPECT(clWaitForEvents(1, &done) != CL_SUCCESS);
}

void out_of_order() {
    const session s{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    cl_kernel add = s.kernel(s.build(add_cl), "add");
    cl_mem early = s.buffer(ints(8));
    cl_mem late = s.buffer(ints(8));
    cl_event first = nullptr, second = nullptr, held = nullptr;
    set_arguments(add, early, 1);
    MUST(s.launch(add, 8, 0, nullptr, &first));
    cl_event go = clCreateUserEvent(s.context, nullptr);
    set_arguments(add, late, 5);
    MUST(s.launch(add, 8, 0, go, &held));
    set_arguments(add, early, 2);
    MUST(s.launch(add, 8, 0, first, &second));
    MUST(clWaitForEvents(1, &second));  // It passes the one that is held.
    MUST(clSetUserEventStatus(go, CL_COMPLETE));
    MUST(clFinish(s.queue));
    EXPECT(s.read(early, 8) == ints(8, 3));
    EXPECT(s.read(late, 8) == ints(8, 5));
}

/// The callback needs a lock that the program holds while it launches, and then launches too.
void callbacks() {
    static const session s;
    static std::mutex mutex;
    static std::atomic<bool> called{false};
    static cl_kernel add = s.kernel(s.build(add_cl), "add");
    cl_mem values = s.buffer(ints(8));
    set_arguments(add, values, 1);
    cl_event go = clCreateUserEvent(s.context, nullptr), done = nullptr;
    MUST(s.launch(add, 8, 0, go, &done));
    const auto launch_again = [](cl_event, cl_int, void*) {
        const std::lock_guard lock{mutex};
        MUST(s.launch(add, 8));
        called = true;
    };
    MUST(clSetEventCallback(done, CL_COMPLETE, launch_again, nullptr));
    std::unique_lock lock{mutex};
    MUST(clSetUserEventStatus(go, CL_COMPLETE));
    MUST(s.launch(add, 8));
    lock.unlock();
    while (!called) std::this_thread::yield();
    EXPECT(s.read(values, 8) == ints(8, 3));
}

void events_and_references() {
    const session s{CL_QUEUE_PROFILING_ENABLE};
    cl_program program = s.build(add_cl);
    cl_kernel add = clCreateKernel(program, "add", nullptr);
    cl_mem values = s.buffer(ints(8));
    set_arguments(add, values, 1);
    cl_event done = nullptr;
    MUST(s.launch(add, 8, 0, nullptr, &done));
    MUST(clFinish(s.queue));
    EXPECT(ask<cl_command_type>(clGetEventInfo, done, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_NDRANGE_KERNEL);
    EXPECT(ask<cl_command_queue>(clGetEventInfo, done, CL_EVENT_COMMAND_QUEUE) == s.queue);
    EXPECT(ask<cl_ulong>(clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_START) <=
           ask<cl_ulong>(clGetEventProfilingInfo, done, CL_PROFILING_COMMAND_END));
    MUST(clReleaseEvent(done));
    MUST(clReleaseKernel(add));

    static std::atomic<bool> destroyed{false};
    MUST(clSetMemObjectDestructorCallback(
        values, [](cl_mem, void*) { destroyed = true; }, nullptr));
    MUST(clReleaseMemObject(values));
    while (!destroyed) std::this_thread::yield();
    MUST(clBuildProgram(program, 0, nullptr, "-DAGAIN", nullptr, nullptr));  // It has no kernels left.
    MUST(clReleaseProgram(program));
    MUST(clReleaseCommandQueue(s.queue));
    // The driver's threads let go of their references a little later.
    while (ask<cl_uint>(clGetContextInfo, s.context, CL_CONTEXT_REFERENCE_COUNT) != 1)
        std::this_thread::yield();
    MUST(clReleaseContext(s.context));
}

void threads() {
    const session shared;
    cl_program program = shared.build(add_cl);
    std::vector<std::thread> team;
    for (int step = 1; step <= 4; ++step) {
        team.emplace_back([&, step] {
            session s = shared;
            if (step % 2 == 0) s.queue = clCreateCommandQueue(s.context, s.device, 0, nullptr);
            for (int round = 1; round <= 50; ++round) {
                cl_kernel add = clCreateKernel(program, "add", nullptr);
                const auto size = static_cast<std::size_t>(round);
                cl_mem values = s.buffer(ints(size, round));
                set_arguments(add, values, step);
                MUST(s.launch(add, size, 1));
                EXPECT(s.read(values, size) == ints(size, round + step));
                MUST(clReleaseMemObject(values));
                MUST(clReleaseKernel(add));
            }
        });
    }
    for (std::thread& thread : team) thread.join();
}

void run_add(const session& s, cl_program program, int expected) {
    cl_kernel add = s.kernel(program, "add");
    cl_mem values = s.buffer(ints(3));
    set_arguments(add, values, 1);
    MUST(s.launch(add, 3));
    EXPECT(s.read(values, 3) == ints(3, expected));
}

constexpr const char* including_cl = R"(#include "factor.h"
    kernel void add(global int* a, int step) { a[get_global_id(0)] += step * FACTOR * EXTRA; })";

/// All four launches can be protected.
void ways_to_build() {
    const session s;
    const std::filesystem::path folder =
        std::filesystem::temp_directory_path() / ("clsafe-" + std::to_string(getpid()));
    std::filesystem::create_directory(folder);
    const std::string options = "-DEXTRA=10 -I" + folder.string();
    std::ofstream{folder / "factor.h"} << "#define FACTOR 2\n";
    cl_program early = s.build(including_cl, options.c_str());
    std::ofstream{folder / "factor.h"} << "#define FACTOR 3\n";
    cl_program late = s.build(including_cl, options.c_str());
    std::filesystem::remove_all(folder);

    const auto size = ask<std::size_t>(clGetProgramInfo, late, CL_PROGRAM_BINARY_SIZES);
    std::vector<unsigned char> binary(size);
    const unsigned char* bytes = binary.data();
    MUST(clGetProgramInfo(late, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr));
    run_add(s, early, 20);
    run_add(s, late, 30);
    cl_program loaded = clCreateProgramWithBinary(s.context, 1, &s.device, &size, &bytes, nullptr, nullptr);
    MUST(clBuildProgram(loaded, 0, nullptr, "", nullptr, nullptr));
    run_add(s, loaded, 30);

    cl_program object = s.source(including_cl);
    cl_program header = s.source("#define FACTOR 4\n");
    const char* name = "factor.h";
    MUST(clCompileProgram(object, 0, nullptr, "-DEXTRA=10", 1, &header, &name, nullptr, nullptr));
    run_add(s, clLinkProgram(s.context, 0, nullptr, "", 1, &object, nullptr, nullptr, nullptr), 40);
}

cl_program compiled(const session& s, const char* text, const char* options = "") {
    cl_program object = s.source(text);
    MUST(clCompileProgram(object, 0, nullptr, options, 0, nullptr, nullptr, nullptr, nullptr));
    return object;
}

cl_program linked(const session& s, const std::vector<cl_program>& inputs, const char* options = "") {
    cl_int status = CL_SUCCESS;
    cl_program program = clLinkProgram(s.context, 0, nullptr, options, static_cast<cl_uint>(inputs.size()),
                                       inputs.data(), nullptr, nullptr, &status);
    MUST(status);
    return program;
}

constexpr const char* caller_cl = R"(static int bias(void) { return 100; }
    int twice(int x);
    kernel void add(global int* a, int step) { a[get_global_id(0)] += twice(step) + bias(); })";
constexpr const char* callee_cl =
    "static int bias(void) { return 10; } int twice(int x) { return 2 * x + bias(); }";

void linked_with_a_library() {
    const session s;
    cl_program library = linked(s, {compiled(s, callee_cl)}, "-create-library");
    run_add(s, linked(s, {compiled(s, caller_cl), library}), 112);
}

/// Neither launch can be protected.
void left_to_the_driver() {
    const session s;
    run_add(s, linked(s, {compiled(s, caller_cl), compiled(s, callee_cl, "-cl-mad-enable")}), 112);

    auto* const shared = static_cast<int*>(clSVMAlloc(s.context, CL_MEM_READ_WRITE, sizeof(int), 0));
    const int start = 4, step = 3;
    int result = 0;
    cl_kernel add = s.kernel(s.build(add_cl), "add");
    MUST(clEnqueueSVMMemcpy(s.queue, CL_TRUE, shared, &start, sizeof start, 0, nullptr, nullptr));
    MUST(clSetKernelArgSVMPointer(add, 0, shared));
    MUST(clSetKernelArg(add, 1, sizeof step, &step));
    MUST(s.launch(add, 1));
    MUST(clEnqueueSVMMemcpy(s.queue, CL_TRUE, &result, shared, sizeof result, 0, nullptr, nullptr));
    EXPECT(result == 7);
}

/// Two accesses must be checked, and the union keeps the loop from being paused.
void with_gaps() {
    const session s;
    cl_kernel follow = s.kernel(s.build(R"(kernel void follow(global int* out, global const int* next) {
            int first = next[0];
            union { int* at; long bits; } own = {&first};
            int at = 0;
            while (at < 3) at = next[at];
            out[0] = at + *own.at;
        })"),
                                "follow");
    cl_mem out = s.buffer(ints(1));
    set_arguments(follow, out, s.buffer(ints{1, 2, 3}));
    MUST(s.launch(follow, 1));
    EXPECT(s.read(out, 1) == ints{4});
}

/// A struct, `__local` memory, sub-buffers that share a parent, a mapping, and a group that the driver
/// chooses.
void kinds_of_argument() {
    const session s;
    cl_kernel shift = s.kernel(s.build(R"(typedef struct { int add; short scale; } rule;
        kernel void shift(global int* out, global const int* in, local int* spare, rule how, int4 more) {
            spare[get_local_id(0)] = in[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = spare[get_local_id(0)] * how.scale + how.add + more.w;
        })"),
                               "shift");
    const std::size_t half = ask<cl_uint>(clGetDeviceInfo, s.device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    cl_mem whole = s.buffer(ints(half / 2, 1));
    const cl_buffer_region regions[] = {{0, half}, {half, half}};
    const struct {
        cl_int add;
        cl_short scale;
    } how{10, 2};
    const cl_int4 more{{0, 0, 0, 100}};
    set_arguments(shift, clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &regions[1], nullptr),
                  clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &regions[0], nullptr));
    MUST(clSetKernelArg(shift, 2, 6 * sizeof(int), nullptr));
    MUST(clSetKernelArg(shift, 3, sizeof how, &how));
    MUST(clSetKernelArg(shift, 4, sizeof more, &more));
    MUST(s.launch(clCloneKernel(shift, nullptr), 6));
    cl_int status = 1;
    const auto* const mapped = static_cast<const int*>(
        clEnqueueMapBuffer(s.queue, whole, CL_TRUE, CL_MAP_READ, half, half, 0, nullptr, nullptr, &status));
    MUST(status);
    EXPECT(mapped[5] == 112 && mapped[6] == 1);
}

}  // namespace

const std::vector<scenario> correct_programs{
    {"behind_a_user_event", behind_a_user_event},
    {"cancelled_launch", cancelled_launch},
    {"fuel_behind_a_user_event", fuel_behind_a_user_event},
    {"out_of_order", out_of_order},
    {"callbacks", callbacks},
    {"events_and_references", events_and_references},
    {"threads", threads},
    {"ways_to_build", ways_to_build},
    {"linked_with_a_library", linked_with_a_library},
    {"with_gaps", with_gaps},
    {"left_to_the_driver", left_to_the_driver},
    {"kinds_of_argument", kinds_of_argument},
};
