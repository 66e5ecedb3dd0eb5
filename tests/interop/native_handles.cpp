#include <algorithm>
#include <clsafe/spirv.hpp>
#include <clsafe/svm.hpp>

#include "support/plain.hpp"
#include "twice.hpp"

namespace {

using clsafe::buffer;
using clsafe::queue;

owned<cl_mem> make_buffer(cl_context context, ints host) {
    return {clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, host.size() * sizeof(int), host.data(), nullptr),
            clReleaseMemObject};
}

TEST_CASE("a queue, a buffer and a kernel are adopted, and outlive their first owner") {
    auto plain = std::make_unique<test::plain>(queue{}, twice_cl.text);
    const queue q = queue::adopt(plain->queue);
    CHECK(q.native() == plain->queue);
    CHECK(queue::adopt(plain->context).native_context() == plain->context);
    auto b = buffer<int>::adopt(q, make_buffer(plain->context, {1, 2, 3, 4, 5}).get(), 4);
    const auto adopted = declared_twice::adopt(
        q, owned<cl_kernel>{clCreateKernel(plain->program, "twice", nullptr), clReleaseKernel});
    plain.reset();

    adopted(4, b);
    CHECK(adopted.report().kind == clsafe::kernel_kind::independent);
    const derived_twice twice{q};
    twice(4, b);
    CHECK(b.read() == ints{4, 8, 12, 16});
    CHECK_ERROR(twice(5, b), clsafe::bounds_error, "a[4]", "4 elements");
    CHECK(buffer<int>::adopt(q, b.native()).view(4, 1).read() == ints{5});
    CHECK(q.memory().live_bytes == 20);
}

TEST_CASE("what is adopted must fit its length, its type and its context") {
    const queue q;
    const test::plain foreign{q, twice_cl.text};
    const auto five = make_buffer(q.native_context(), ints(5));
    CHECK_ERROR(buffer<int>::adopt(q, five, 6), clsafe::size_error, "(native_handles.cpp:", "20 bytes",
                "enough for 6 elements of 4 bytes");
    CHECK_ERROR((buffer<int, 6>::adopt(q, five)), clsafe::size_error, "enough for 6");
    CHECK_ERROR(buffer<int>::adopt(q, five, SIZE_MAX), clsafe::size_error, "20 bytes");
    CHECK_ERROR(buffer<clsafe::int2>::adopt(q, five), clsafe::size_error,
                "whole number of elements of 8 bytes");
    CHECK_ERROR(buffer<int>::adopt(q, make_buffer(foreign.context, ints(5))), clsafe::error,
                "another context");
    CHECK_ERROR(clsafe::program::adopt(q, foreign.program), clsafe::error, "another context");
    const char* text = twice_cl.text.data();
    const owned<cl_program> unbuilt{clCreateProgramWithSource(q.native_context(), 1, &text, nullptr, nullptr),
                                    clReleaseProgram};
    CHECK_ERROR(clsafe::program::adopt(q, unbuilt), clsafe::build_error, "is not built");
    CHECK_ERROR(clsafe::program::adopt(q, cl_program{}), clsafe::error, "is null");
    CHECK_ERROR(queue::adopt(cl_context{}), clsafe::error, "is null");
    CHECK_ERROR(queue::adopt(cl_command_queue{}), clsafe::error, "is null");
    CHECK_ERROR(q.wait_for(cl_event{}), clsafe::error, "is null");
    if (q.device().limits().image2d[0] != 0)
        CHECK_ERROR(buffer<int>::adopt(q, clsafe::image2d<clsafe::int4>{q, 2, 2}.native()), clsafe::error,
                    "is not a buffer");

    const queue apart = queue::adopt(foreign.queue);
    buffer here{q, ints{1, 2, 3}}, there{apart, ints(3)};
    CHECK_ERROR(derived_twice{q}(3, there), clsafe::error, "another context");
    CHECK_ERROR(there.on(q), clsafe::error, "another context");
    there.copy_from(here);
    q.wait_for(apart.mark());
    CHECK(there.read() == ints{1, 2, 3});
}

TEST_CASE("a kernel that was handed out may have its arguments set by others") {
    const queue q{clsafe::settings{.bounds = clsafe::bounds::off}};
    const derived_twice twice{q};
    buffer ours{q, ints(64, 1)}, theirs{q, ints(64, 1)};
    const std::size_t items = 64;
    for (int round = 0; round < 3; ++round) {
        twice(items, ours);
        cl_mem memory = theirs.native();
        REQUIRE(clSetKernelArg(twice.native(), 0, sizeof memory, &memory) == CL_SUCCESS);
        REQUIRE(clEnqueueNDRangeKernel(q.native(), twice.native(), 1, nullptr, &items, nullptr, 0, nullptr,
                                       nullptr) == CL_SUCCESS);
    }
    CHECK(ours.read() == ints(64, 8));
    CHECK(theirs.read() == ints(64, 8));

    const auto undeclared = clsafe::any_kernel::adopt(q, twice.native());
    undeclared(items, ours);
    CHECK(ours.read() == ints(64, 16));
    CHECK_ERROR(undeclared(items, ours, 1), clsafe::signature_error, "2 are passed");
}

TEST_CASE("a device keeps its sub-device") {
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    const queue whole;
    cl_uint most_parts = 0;
    clGetDeviceInfo(whole.native_device(), CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof most_parts,
                    &most_parts, nullptr);
    cl_device_id native = nullptr;
    if (test::skip(most_parts < 2 ||
                       clCreateSubDevices(whole.native_device(), one_unit, 1, &native, nullptr) != CL_SUCCESS,
                   "the device cannot be divided"))
        return;
    const auto references = [&] {
        cl_uint count = 0;
        clGetDeviceInfo(native, CL_DEVICE_REFERENCE_COUNT, sizeof count, &count, nullptr);
        return count;
    };
    const cl_uint before = references();
    std::optional<clsafe::device> part{native};
    CHECK(references() == before + 1);
    part.reset();
    REQUIRE(references() == before);

    part.emplace(native);
    clReleaseDevice(native);
    CHECK(buffer{queue{*part}, ints{4}}.read() == ints{4});

    // PoCL would now and then crash if it were released so soon after a command.
    part.reset();
    if (test::runs_on(whole, "Portable")) CHECK(references() > 0);
}

TEST_CASE("on an out-of-order queue, clsafe's commands keep their place among the others") {
    const queue usual;
    const owned<cl_command_queue> native{
        clCreateCommandQueue(usual.native_context(), usual.native_device(),
                             CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr),
        clReleaseCommandQueue};
    if (test::skip(!native, "the device has no out-of-order queues")) return;
    const queue q = queue::adopt(native, {.bounds = clsafe::bounds::off});
    const derived_twice twice{q};
    const std::size_t size = q.device().type() == clsafe::device_type::simulator ? 1024 : 1 << 20;
    buffer<int> a{q, size};
    cl_mem memory = a.native();
    for (int round = 1; round <= 10; ++round) {
        buffer<int> b{q, size};
        cl_event filled = nullptr;  // Apple's driver drops a fill that has no event.
        REQUIRE(clEnqueueFillBuffer(native.get(), memory, &round, sizeof round, 0, size * sizeof round, 0,
                                    nullptr, &filled) == CL_SUCCESS);
        clReleaseEvent(filled);
        twice(size, a);
        b.view(1, size - 1).copy_from(a.view(0, size - 1));
        twice(size, b);
        b.view(1, 1).write({-1});
        a.copy_from(b);
        ints ends(4);
        clEnqueueReadBuffer(native.get(), memory, CL_FALSE, 0, 12, ends.data(), 0, nullptr, nullptr);
        b.view(size - 1, 1).on(usual).read(std::span{ends}.last(1));
        q.finish();
        CHECK(ends == ints{0, -1, 4 * round, 4 * round});
    }
}

TEST_CASE("a program comes back from its binary, and its kernel takes views") {
    const queue q;
    const std::vector<unsigned char> binary = clsafe::program{q, twice_cl}.binary();
    const declared_twice twice{clsafe::program::from_binary(q, binary), "twice"};
    ints expected = test::iota<int>(2000);
    buffer b{q, expected};
    for (const std::size_t first : {0U, 3U, 1024U}) {
        twice(4, b.view(first, 4));
        for (std::size_t i = first; i < first + 4; ++i) expected[i] *= 2;
    }
    CHECK(b.read() == expected);
    CHECK(twice.report().kind == clsafe::kernel_kind::sealed);
    CHECK_ERROR(clsafe::program::from_binary(q, {}), clsafe::build_error, "binary");
}

/// `twice` as a SPIR-V 1.0 module with 64-bit addresses.
std::vector<std::uint32_t> twice_module() {
    enum : std::uint32_t {
        kernel = 1,
        ids,
        void_t,
        int_t,
        long_t,
        long3_t,
        input_t,
        pointer_t,
        function_t,
        a,
        entry,
        id3,
        id,
        at,
        old,
        sum,
        bound
    };
    std::vector<std::uint32_t> words{0x07230203, 0x10000, 0, bound, 0};
    const auto op = [&](std::uint32_t code, std::initializer_list<std::uint32_t> operands) {
        words.push_back(static_cast<std::uint32_t>(operands.size() + 1) << 16 | code);
        words.insert(words.end(), operands);
    };
    for (const std::uint32_t capability : {4U, 6U, 11U}) op(17, {capability});  // Addresses, Kernel, Int64
    op(14, {2, 2});                              // MemoryModel Physical64 OpenCL
    op(15, {6, kernel, 0x63697774, 0x65, ids});  // EntryPoint Kernel "twice"
    op(71, {ids, 11, 28});                       // Decorate BuiltIn GlobalInvocationId
    op(19, {void_t});
    op(21, {int_t, 32, 0});
    op(21, {long_t, 64, 0});
    op(23, {long3_t, long_t, 3});
    op(32, {input_t, 1, long3_t});
    op(32, {pointer_t, 5, int_t});
    op(33, {function_t, void_t, pointer_t});
    op(59, {input_t, ids, 1});                // Variable
    op(54, {void_t, kernel, 0, function_t});  // Function
    op(55, {pointer_t, a});                   // FunctionParameter
    op(248, {entry});                         // Label
    op(61, {long3_t, id3, ids});              // Load
    op(81, {long_t, id, id3, 0});             // CompositeExtract
    op(70, {pointer_t, at, a, id});           // InBoundsPtrAccessChain
    op(61, {int_t, old, at});                 // Load
    op(128, {int_t, sum, old, old});          // IAdd
    op(62, {at, sum});                        // Store
    op(253, {});                              // Return
    op(56, {});                               // FunctionEnd
    return words;
}

TEST_CASE("a program comes from SPIR-V") {
    const queue q;
    const std::vector<std::uint32_t> words = twice_module();
    const std::span module{reinterpret_cast<const unsigned char*>(words.data()), words.size() * 4};
    if (test::skip(!clsafe::has_spirv(q), "the device takes no SPIR-V")) {
        CHECK_ERROR(clsafe::from_spirv(q, module), clsafe::limit_error, "does not take SPIR-V");
        return;
    }
    buffer b{q, ints{1, 2, 3, 4}};
    declared_twice{clsafe::from_spirv(q, module), "twice"}(4, b);
    CHECK(b.read() == ints{2, 4, 6, 8});
    CHECK_ERROR(clsafe::from_spirv(q, module.subspan(4)), clsafe::build_error, "is not a SPIR-V module");
}

struct node {
    const node* next;
    int value;
};

TEST_CASE("a kernel follows the host's pointers in shared virtual memory") {
    const queue q;
    if (test::skip(!clsafe::has_svm(q), "the device has no shared virtual memory")) {
        CHECK_ERROR(clsafe::shared_buffer<int>(q, 1), clsafe::limit_error, "no shared virtual memory");
        return;
    }
    const clsafe::any_kernel walk{clsafe::program{q, R"(
        typedef struct node { __global const struct node* next; int value; } node;
        __kernel void walk(__global const node* list, __global int* digits) {
            for (__global const node* n = list; n; n = n->next) *digits = 10 * *digits + n->value;
        })"},
                                  "walk"};
    buffer<node> list = clsafe::shared_buffer<node>(q, 4);
    {
        const auto nodes = list.map();
        CHECK(nodes[3].value == 0);
        nodes[0] = {&nodes[3], 1}, nodes[3] = {&nodes[1], 2}, nodes[1] = {nullptr, 3};
    }
    buffer<int> digits = clsafe::shared_buffer<int>(q, 1);
    walk(clsafe::range{1}.whole(), list, digits);  // Without fuel, whose state would count as pooled memory.
    list = {};
    CHECK(digits.read() == ints{123});
    CHECK(q.memory().live_bytes + q.memory().pooled_bytes == 4);
    CHECK(clsafe::shared_buffer<int>(q, 0).empty());

    // The memory lasts as long as other code retains the buffer.
    buffer<int> handed_out = clsafe::shared_buffer<int>(q, 1 << 22);
    handed_out.fill(7);
    const owned<cl_mem> retained{handed_out.native(), clReleaseMemObject};
    clRetainMemObject(retained.get());
    handed_out = {};
    CHECK(buffer<int>::adopt(q, retained).view(1000, 1).read() == ints{7});
}

}  // namespace
