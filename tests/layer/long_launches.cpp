// Correct programs whose launches run as several commands under the layer. Nothing may see one half done.
#include <optional>
#include <thread>

#include "plain_program.hpp"

namespace {

constexpr int short_launches = 100, long_rounds = 20'000'000;

/// A kernel that adds the number of its loop's rounds to a total. After some short launches the layer no
/// longer waits for it, so a long one then pauses after its call has returned.
struct counter {
    const session s;
    cl_kernel count = s.kernel(s.build(R"(
        kernel void count(global int* total, global const int* rounds) {
            uint noise = total[1];
            for (int left = *rounds; left > 0; --left) noise = noise * noise + 1;
            total[1] = noise;
            total[0] += *rounds;
        })"),
                               "count");
    cl_mem one = s.buffer(ints{1});
    cl_mem total = nullptr;

    void warm_up() {
        total = s.buffer(ints(2));
        for (int round = 0; round < short_launches; ++round) launch(one);
    }

    void launch(cl_mem rounds, cl_event* done = nullptr) const {
        set_arguments(count, total, rounds);
        MUST(s.launch(count, 1, 0, nullptr, done));
    }

    /// Returns the buffer that makes it long.
    cl_mem leave_paused() {
        cl_mem many = s.buffer(ints{long_rounds});
        warm_up();
        launch(many);
        return many;
    }

    /// It reads on a queue of its own, which nothing orders after the launches.
    void expect_total(int more_rounds = 0) const {
        session reader = s;
        reader.queue = clCreateCommandQueue(s.context, s.device, 0, nullptr);
        EXPECT(reader.read(total, 1) == ints{short_launches + long_rounds + more_rounds});
    }
};

void calls_behind_a_pause() {
    counter program;
    const session& s = program.s;
    cl_event done = nullptr;

    cl_mem copy = s.buffer(ints(1));
    program.leave_paused();
    MUST(clEnqueueCopyBuffer(s.queue, program.total, copy, 0, 0, sizeof(int), 0, nullptr, nullptr));
    EXPECT(s.read(copy, 1) == ints{short_launches + long_rounds});

    program.leave_paused();
    MUST(clEnqueueMarker(s.queue, &done));
    MUST(clWaitForEvents(1, &done));
    program.expect_total();

    program.leave_paused();
    program.launch(program.one);
    program.launch(program.one, &done);
    MUST(clWaitForEvents(1, &done));
    program.expect_total(2);

    MUST(clReleaseMemObject(program.leave_paused()));
    MUST(clFinish(s.queue));
    program.expect_total();
}

/// The driver's compiler may be gone by the time that an exit handler runs.
void pause_at_exit() {
    static std::optional<counter> program;
    cl_uint platforms = 0;
    MUST(clGetPlatformIDs(0, nullptr, &platforms));
    std::atexit([] {
        MUST(clFinish(program->s.queue));
        program->expect_total();
    });
    program.emplace().leave_paused();
}

/// The program has released the parent once, so the layer no longer follows it.
void parent_of_a_sub_buffer() {
    counter program;
    cl_mem parent = program.s.buffer(ints{long_rounds, 0});
    const cl_buffer_region start{0, sizeof(int)};
    cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &start, nullptr);
    program.warm_up();
    program.launch(part);
    MUST(clReleaseMemObject(parent));
    MUST(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, nullptr));
    MUST(clRetainMemObject(parent));
    MUST(clReleaseMemObject(part));
    program.warm_up();
    program.launch(parent);
    MUST(clReleaseMemObject(parent));
    MUST(clFinish(program.s.queue));
    program.expect_total();
}

/// The queue is in order, so each read of the other thread comes before the launch or after it.
void reads_during_slices() {
    const session s;
    cl_kernel mark = s.kernel(s.build(R"(
        kernel void mark(global int* marks, global uint* noises) {
            uint noise = get_global_id(0);
            for (int round = 0; round < 50000; ++round) noise = noise * noise + 1;
            noises[get_global_id(0)] = noise;
            marks[get_global_id(0)] = 1;
        })"),
                              "mark");
    constexpr std::size_t items = 4096;
    cl_mem marks = s.buffer(ints(items));
    set_arguments(mark, marks, s.buffer(ints(items)));
    std::thread reader{[&] {
        for (ints seen; seen != ints(items, 1);) {
            seen = s.read(marks, items);
            EXPECT(seen == ints(items, seen[0]));
        }
    }};
    MUST(s.launch(mark, items));
    reader.join();
}

}  // namespace

const std::vector<scenario> long_launches = {
    {"calls_behind_a_pause", calls_behind_a_pause},
    {"pause_at_exit", pause_at_exit},
    {"parent_of_a_sub_buffer", parent_of_a_sub_buffer},
    {"reads_during_slices", reads_during_slices},
};
