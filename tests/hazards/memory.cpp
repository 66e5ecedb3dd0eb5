#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

#include "strict.hpp"
#include "support/plain.hpp"
#include "support/test.hpp"

namespace {

using clsafe::buffer;
using clsafe::limit_error;
using clsafe::queue;
using clsafe::range;
using ints = std::vector<int>;

constexpr std::size_t mib = 1 << 20;

constexpr clsafe::source memory_cl = R"(
    __kernel void twice(__global int* a) { a[get_global_id(0)] *= 2; })";

/// Plain OpenCL's buffers, released at the end.
struct plain_memory : test::plain {
    using plain::plain;
    ~plain_memory() {
        clFinish(queue);
        for (cl_mem memory : made) clReleaseMemObject(memory);
    }

    cl_mem make(std::size_t bytes) {
        cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
        if (memory != nullptr) made.push_back(memory);
        return memory;
    }
    cl_int fill(cl_mem memory, std::size_t bytes) const {
        return clEnqueueFillBuffer(queue, memory, "\7", 1, 0, bytes, 0, nullptr, nullptr);
    }
    int first_of(cl_mem memory, cl_command_queue on) const {
        int value = 0;
        clEnqueueReadBuffer(on, memory, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr);
        return value;
    }

    std::vector<cl_mem> made;
    cl_int status = CL_SUCCESS;
};

/// Holds a queue's later commands back until it is opened.
class gate {
public:
    explicit gate(cl_context context) : native{clCreateUserEvent(context, nullptr)} {}
    explicit gate(const queue& q) : gate{q.native_context()} { q.wait_for(native); }
    gate(const gate&) = delete;
    gate& operator=(const gate&) = delete;
    ~gate() { open(), clReleaseEvent(native); }

    void open() {
        if (!std::exchange(is_open_, true)) clSetUserEventStatus(native, CL_COMPLETE);
    }

    cl_event native;

private:
    bool is_open_ = false;
};

TEST_CASE("hazard 1: a frame sized in bytes and uploaded in pixels") {
    REQUIRE(strict::active());
    const strict::scope scope{{}};
    const queue q;
    const std::vector<clsafe::uchar4> frame(3968 * 2272);
    plain_memory plain{q};
    CHECK(clEnqueueWriteBuffer(plain.queue, plain.make(frame.size()), CL_TRUE, 0, frame.size() * 4,
                               frame.data(), 0, nullptr, nullptr) == CL_INVALID_VALUE);

    buffer<clsafe::uchar4> quarter{q, frame.size() / 4};
    CHECK_ERROR(quarter.write(frame), clsafe::size_error, "(memory.cpp:", "9015296", "2253824");
}

TEST_CASE("hazard 2: a frame that is created, filled and released 600 times") {
    const strict::scope scope{{.global_memory = 230 * mib / 4}};
    const queue q;
    const std::size_t frame = mib / 4;
    {
        // The release is forgotten, or lags behind. Frame and device are both scaled down.
        plain_memory plain{q};
        int frames = 0;
        while (frames < 600 && plain.fill(plain.make(frame), frame) == CL_SUCCESS) ++frames;
        CHECK(frames == 230);
    }
    const long before = strict::count().buffers_created;
    const std::vector<unsigned char> pixels(frame, 7);
    for (int i = 0; i < 600; ++i) buffer<unsigned char>{q, frame}.write_async(pixels);
    CHECK(strict::count().buffers_created - before == 1);
    CHECK(q.memory().peak_bytes == frame);

    for (std::size_t i = 0; i < 600; ++i) buffer<unsigned char>{q, 1 + i * 7919 % 600 * 2000}.fill(1);
    CHECK(strict::count().live_bytes <= 230 * mib / 16);
}

TEST_CASE("hazard 7: more than one allocation or the device can hold") {
    const strict::scope scope{{.global_memory = 16 * mib, .max_allocation = 6 * mib}};
    const queue q;
    {
        plain_memory plain{q};
        for (int i = 0; i < 3; ++i) REQUIRE(plain.make(6 * mib) != nullptr);
        CHECK(plain.fill(plain.made[0], 1) + plain.fill(plain.made[1], 1) == CL_SUCCESS);
        CHECK(plain.fill(plain.made[2], 1) == CL_MEM_OBJECT_ALLOCATION_FAILURE);
    }
    CHECK_ERROR((buffer<int>{q, 2 * mib}), limit_error, "a buffer (memory.cpp:", "8388608 bytes",
                "at most 6291456 bytes");
    const std::string site = "made at memory.cpp:" + std::to_string(__LINE__ + 1);
    const buffer<char> first{q, 6 * mib}, second{q, 6 * mib};
    CHECK_ERROR((buffer<char>{q, 5 * mib}), limit_error, "5242880 bytes", "16777216 bytes",
                "12582912 bytes (12.0 MiB) in 2 " + site);
    CHECK_ERROR((clsafe::image2d<clsafe::float4>{q, 600, 600}), limit_error, "an image", site);
    CHECK(buffer<char>{q, 4 * mib}.read() == std::vector<char>(4 * mib));
}

TEST_CASE("hazard 7: memory that other code holds fails the creation, after the pool has given way") {
    const strict::scope scope{{.global_memory = 16 * mib}};
    const queue q;
    cl_mem foreign = clCreateBuffer(q.native_context(), CL_MEM_READ_WRITE, 8 * mib, nullptr, nullptr);
    REQUIRE(clEnqueueFillBuffer(q.native(), foreign, "", 1, 0, 1, 0, nullptr, nullptr) == CL_SUCCESS);
    buffer<char>{q.another(), 3 * mib}.fill(1);
    CHECK(q.memory().pooled_bytes == 3 * mib);

    const buffer<char> fits{q, 7 * mib};
    CHECK(q.memory().pooled_bytes == 0);
    CHECK_ERROR((buffer<char>{q, 2 * mib, clsafe::no_init}), limit_error, "2097152 bytes",
                "CL_MEM_OBJECT_ALLOCATION_FAILURE", "in 1 made at memory.cpp:");
    clReleaseMemObject(foreign);
    CHECK(buffer<char>{q, 2 * mib}.read() == std::vector<char>(2 * mib));
}

TEST_CASE("the pool is bounded, and max_allocation replaces the device's limit") {
    const strict::scope scope{{.global_memory = 16 * mib, .max_allocation = 4 * mib}};
    const queue q{clsafe::settings{.max_allocation = 1000}};
    CHECK_ERROR((buffer<char>{q, 1001}), limit_error, "at most 1000 bytes");
    std::vector<buffer<char>> many;
    for (int i = 0; i < 200; ++i) many.emplace_back(q, 1000);
    many.clear();
    CHECK(q.memory().pooled_bytes == 64'000);

    const queue bold{clsafe::settings{.max_allocation = 8 * mib}};
    CHECK_ERROR((buffer<char>{bold, 5 * mib}), limit_error, "the driver", "CL_INVALID_BUFFER_SIZE");
    for (int i = 0; i < 5; ++i) many.emplace_back(bold, 3 * mib);
    many.clear();
    CHECK(strict::count().live_bytes == 3 * mib);
}

TEST_CASE("hazard 17: a buffer that nothing wrote") {
    const strict::scope scope{{}};
    const queue q;
    plain_memory plain{q};
    CHECK(plain.first_of(plain.make(4), plain.queue) != 0);

    CHECK(buffer<int>{q, 1001}.read() == ints(1001));
    CHECK(buffer<int>{q, 50, clsafe::no_init}.read()[49] != 0);
    buffer<int>{q, 1001}.fill(-1);
    const long created = strict::count().buffers_created;
    buffer<int> recycled{q, 999};
    CHECK(strict::count().buffers_created == created);

    // A write that was to replace the zeroing fails.
    strict::fail_call(1, CL_OUT_OF_RESOURCES);
    CHECK_ERROR(recycled.write(ints(999, 5)), clsafe::device_error, "a write", "still works");
    CHECK(recycled.read() == ints(999));

    // Other code may use a new buffer at once, on a queue of its own.
    buffer<int> handed_out{q, 4 * mib};
    const queue foreign;
    int last = -1;
    clEnqueueReadBuffer(foreign.native(), handed_out.native(), CL_TRUE, 16 * mib - 4, 4, &last, 0, nullptr,
                        nullptr);
    CHECK(last == 0);
}

TEST_CASE("hazard 18: an empty buffer, transfer or range") {
    const strict::scope scope{{}};
    const queue q;
    plain_memory plain{q, memory_cl.text};
    CHECK(plain.make(0) == nullptr);
    CHECK(plain.fill(plain.make(4), 0) == CL_INVALID_VALUE);
    ints one{1};
    CHECK(plain.launch("twice", range{0}, {one}) == CL_INVALID_GLOBAL_WORK_SIZE);

    const clsafe::kernel_from<memory_cl, "twice"> twice{q};
    buffer none{q, ints{}};
    buffer some{q, ints{1, 2}};
    const long calls = strict::count().calls;
    none.fill(1);
    none.copy_from(some.view(2, 0));
    some.view(1, 0).write(ints{});
    some.write(ints{}, range{0, 1}, range{2, 1});
    CHECK(none.read().empty());
    CHECK(none.read_async().get().empty());
    CHECK(none.map().size() == 0);
    CHECK(clsafe::pinned_array<int>{q, 0}.empty());
    twice(0, none);
    twice(range{2, 0}, some);
    CHECK(strict::count().calls == calls);
    CHECK(some.read() == ints{1, 2});
    CHECK_ERROR(twice(1, none), clsafe::bounds_error, "has 0 elements");
}

TEST_CASE("hazard 19: host memory or a buffer is dropped while a command needs it") {
    const strict::scope scope{{}};
    const queue q;
    {
        plain_memory plain{q};
        gate held{plain.context};
        int host = 1;
        clEnqueueWriteBuffer(plain.queue, plain.make(4), CL_FALSE, 0, 4, &host, 1, &held.native, nullptr);
        host = 99;  // As the next owner of freed memory would.
        held.open();
        CHECK(plain.first_of(plain.made[0], plain.queue) == 99);
    }
    buffer<int> from_vector{q, 1000}, from_pinned{q, 1000}, from_buffer{q, 1000};
    buffer source{q, ints(1000, 3)};
    gate held{q};
    clsafe::pinned_array<int> pinned{q, 1000};
    std::ranges::fill(pinned, 2);
    from_vector.write_async(ints(1000, 1));
    from_pinned.write_async(std::move(pinned));
    from_buffer.copy_from(source);
    (void)from_buffer.read_async();
    source = {};

    const ints next_owner(1000, 99);
    const queue other = q.another();
    buffer<int> recycled{other, 1000};
    recycled.fill(99);
    other.flush();
    held.open();
    CHECK(from_vector.read() == ints(1000, 1));
    CHECK(from_pinned.read() == ints(1000, 2));
    CHECK(from_buffer.read() == ints(1000, 3));
    CHECK(next_owner == recycled.read());
}

TEST_CASE("hazard 19: a device that is lost under a transfer may still use its host memory") {
    struct watched : ints {
        std::shared_ptr<int> alive = std::make_shared<int>();
    };
    const strict::scope scope{{}};
    const queue q;
    buffer b{q, ints{1}};
    watched host{{2}};
    const std::weak_ptr<int> alive = host.alive;
    strict::fail_call(2, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK_ERROR((void)b.read_async(std::move(host)), clsafe::device_error, "a flush", "the device was lost");
    CHECK_FALSE(alive.expired());
}

TEST_CASE("hazard 20: one kernel launched from two threads") {
    const strict::scope scope{{}};
    const queue q;
    {
        // The second thread sets its argument between the first one's clSetKernelArg and its launch.
        plain_memory plain{q, memory_cl.text};
        cl_kernel shared = clCreateKernel(plain.program, "twice", nullptr);
        const std::size_t one = 1;
        for (int thread = 0; thread < 2; ++thread) {
            plain.fill(plain.make(4), 4);
            std::thread{[&] { clSetKernelArg(shared, 0, sizeof(cl_mem), &plain.made.back()); }}.join();
        }
        for (int thread = 0; thread < 2; ++thread)
            clEnqueueNDRangeKernel(plain.queue, shared, 1, nullptr, &one, nullptr, 0, nullptr, nullptr);
        CHECK(plain.first_of(plain.made[0], plain.queue) == 0x07070707);
        CHECK(plain.first_of(plain.made[1], plain.queue) == 4 * 0x07070707);
        clReleaseKernel(shared);
    }
    const clsafe::kernel_from<memory_cl, "twice"> twice{q};
    const auto all_right = [&] {
        bool right = true;
        for (int round = 0; round < 20; ++round) {
            buffer own{q, ints{1}};
            for (int launch = 0; launch < 30; ++launch) twice(1, own);
            right &= own.read() == ints{1 << 30};
        }
        return right;
    };
    std::future<bool> second = std::async(std::launch::async, all_right);
    CHECK(all_right());
    CHECK(second.get());
}

TEST_CASE("hazard 20: a write through a sub-buffer on one queue and a read of its buffer on another") {
    const strict::scope scope{{}};
    const queue q, other = q.another();
    buffer whole{other, ints{1, 2}};
    const cl_buffer_region region{0, sizeof(int)};
    cl_mem native = clCreateSubBuffer(whole.native(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
    auto part = buffer<int>::adopt(q, native);
    clReleaseMemObject(native);
    gate held{q};
    part.fill(7);
    auto read = whole.read_async();
    CHECK_FALSE(read.done());
    held.open();
    CHECK(read.get() == ints{7, 2});
}

TEST_CASE("hazard 20: a write on one queue and a read on another") {
    const strict::scope scope{{}};
    const queue q, other = q.another();
    {
        plain_memory plain{q};
        cl_command_queue second = clCreateCommandQueue(plain.context, plain.device, 0, nullptr);
        const gate held{plain.context};
        clEnqueueBarrierWithWaitList(plain.queue, 1, &held.native, nullptr);
        plain.fill(plain.make(4), 4);
        CHECK(plain.first_of(plain.made[0], second) != 0x07070707);
        clReleaseCommandQueue(second);
    }
    buffer b{q, ints{1}};
    buffer unrelated{other, ints{5}};
    gate held{q};
    b.fill(7);
    CHECK(unrelated.read() == ints{5});
    auto read = b.on(other).read_async();
    CHECK_FALSE(read.done());
    held.open();
    CHECK(read.get() == ints{7});
}

TEST_CASE("hazard 21: an unaligned part, an overlapping copy, one image in and out") {
    const strict::scope scope{{.global_memory = 4 * mib}};
    const queue q;
    plain_memory plain{q};
    cl_mem whole = plain.make(4096);
    const cl_buffer_region region{4, 8};
    CHECK(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &plain.status) == nullptr);
    CHECK(plain.status == CL_MISALIGNED_SUB_BUFFER_OFFSET);
    CHECK(clEnqueueCopyBuffer(plain.queue, whole, whole, 0, 4, 64, 0, nullptr, nullptr) ==
          CL_MEM_COPY_OVERLAP);

    buffer small{q, ints{1, 2, 3, 4}};
    clsafe::kernel_from<memory_cl, "twice">{q}(2, small.view(1, 2));
    CHECK(small.read() == ints{1, 4, 6, 4});

    // The device has no room for a second copy.
    ints expected = test::iota<int>(700'001);
    buffer b{q, expected};
    for (const auto& [to, from] : {std::pair<std::size_t, std::size_t>{1, 0}, {0, 3}, {9000, 0}, {5, 9000}}) {
        b.view(to, 690'000).copy_from(b.view(from, 690'000));
        std::memmove(&expected[to], &expected[from], 690'000 * sizeof(int));
        CHECK(b.read() == expected);
    }

    const clsafe::any_kernel flip{clsafe::program{q, R"(
        __kernel void flip(read_only image2d_t from, write_only image2d_t to) {
            int x = get_global_id(0);
            write_imagef(to, (int2)(1 - x, 0), read_imagef(from, (int2)(x, 0)));
        })"},
                                  "flip"};
    clsafe::image2d<clsafe::float4> image{q, 2, 1};
    CHECK_ERROR(flip(2, image, image), clsafe::error, "the same image", "use a second image");
}

TEST_CASE("hazard 22: an image too large, in a missing format, or on a device without any") {
    const auto plain_status = [](const queue& q, cl_image_format format, std::size_t width) {
        plain_memory plain{q};
        const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, 1, 1, 1, 0, 0, 0, 0, {}};
        CHECK(clCreateImage(plain.context, 0, &format, &shape, nullptr, &plain.status) == nullptr);
        return plain.status;
    };
    {
        const strict::scope scope{{.image_extent = 64, .only_rgba = true}};
        const queue q;
        CHECK(plain_status(q, {CL_RGBA, CL_FLOAT}, 65) == CL_INVALID_IMAGE_SIZE);
        CHECK(plain_status(q, {CL_R, CL_FLOAT}, 4) == CL_IMAGE_FORMAT_NOT_SUPPORTED);
        CHECK_ERROR((clsafe::image2d<clsafe::float4>{q, 65, 2}), limit_error, "is 65x2", "at most 64x64");
        CHECK_ERROR((clsafe::image3d<clsafe::float4>{q, 2, 2, 65}), limit_error, "2x2x65", "64x64x64");
        CHECK_ERROR((clsafe::image2d<float>{q, 4, 4}), limit_error, "CL_R CL_FLOAT", "it has: CL_RGBA");
        CHECK(clsafe::image2d<clsafe::float4>{q, 64, 64}.size() == 4096);
    }
    const strict::scope scope{{.no_images = true}};
    const queue q;
    CHECK(plain_status(q, {CL_RGBA, CL_FLOAT}, 4) == CL_INVALID_OPERATION);
    CHECK_ERROR((clsafe::image2d<clsafe::float4>{q, 4, 4}), limit_error, "no image support");
    CHECK_ERROR(clsafe::sampler{q}, limit_error, "no image support");
}

TEST_CASE("small transfers to a discrete device keep their data while the device is busy, on any queue") {
    const strict::scope scope{{.discrete = true}};
    const queue q;
    constexpr std::size_t most = 16384, parts = 150;
    buffer<int> memory{q, most * parts};
    const auto round = [&](const queue& writer, int first) {
        ints wanted = memory.read(), host;
        for (std::size_t part = 0; part < parts; ++part) {
            host = test::iota(most - part * part / 2, first + static_cast<int>(part));
            memory.view(part * most, host.size()).on(writer).write(host);
            std::ranges::copy(host, &wanted[part * most]);
        }
        for (std::size_t part = 0; part < parts; ++part)
            REQUIRE(memory.view(part * most, most).read() ==
                    ints(&wanted[part * most], &wanted[part * most] + most));
    };
    round(q.another(), 1);
    round(q, 1000);
    round(q.another(), 2000);

    // The driver's own write would wait for this event, which is set only afterwards.
    cl_event later = clCreateUserEvent(q.native_context(), nullptr);
    REQUIRE(clEnqueueBarrierWithWaitList(q.native(), 1, &later, nullptr) == CL_SUCCESS);
    ints host{1, 2, 3};
    memory.view(0, 3).write(host);
    host.assign(3, 0);
    clSetUserEventStatus(later, CL_COMPLETE), clReleaseEvent(later);
    CHECK(memory.view(0, 3).read() == ints{1, 2, 3});

    // Whoever has the handle may use it on a queue that knows nothing of ours.
    const queue foreign = q.another();
    const plain_memory plain{q};
    for (int value = 1; value < 20; ++value) {
        buffer<int> fresh{q, 1};
        memory.fill(0), fresh.write({value});
        cl_mem native = fresh.native();
        CHECK(plain.first_of(native, foreign.native()) == value);
        memory.fill(0), fresh.write({-value});
        CHECK(plain.first_of(native, foreign.native()) == -value);
    }
}

TEST_CASE("large transfers to a discrete device arrive whole, at any size and offset") {
    const strict::scope scope{{.discrete = true}};
    const queue q, other = q.another();
    const std::size_t most = 40 * mib + 4099;
    std::vector<char> sent(most + 1), back(most + 2);
    for (std::size_t i = 0; i < 251; ++i) sent[i] = static_cast<char>(i + 1);
    for (std::size_t i = 251; i < sent.size(); i *= 2)
        std::memcpy(&sent[i], &sent[0], std::min(i, sent.size() - i));
    for (const std::size_t bytes : {most, most, 8 * mib + 1, 4 * mib - 1, 2 * mib, mib + 3}) {
        buffer<char> b{q, bytes + 4};
        b.view(3, bytes).write(std::span{sent}.subspan(1, bytes));
        std::memset(back.data(), 0, back.size());
        b.view(3, bytes).on(other).read(std::span{back}.subspan(1, bytes));
        CHECK(std::memcmp(&sent[1], &back[1], bytes) == 0);
        CHECK(back[0] + back[bytes + 1] + b.view(2, 1).read()[0] + b.view(bytes + 3, 1).read()[0] == 0);
    }
    CHECK(buffer{q, sent}.read() == sent);
}

}  // namespace
