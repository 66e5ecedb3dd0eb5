// A warm launch tells the driver only what has changed. Whatever changes, the result is that of a first
// launch.
#include <random>

#include "support/test.hpp"

using clsafe::range;
using words = std::vector<std::uint32_t>;

namespace {

constexpr clsafe::source warm_cl = R"(
    kernel void blend(global uint* out, global const uint* in, int counter, float scale, uint2 pair) {
        size_t i = get_global_id(0);
        out[i] = out[i] * 3 + (in ? in[i] : 1) + counter + (uint)scale + pair.y + get_global_size(0);
    }
    kernel void blend_groups(global uint* out, global const uint* in, int counter, float scale, uint2 pair, local uint* t) {
        t[get_local_id(0)] = get_num_groups(0) * get_local_size(0) - get_global_size(0);
        blend(out, in, counter + t[get_local_id(0)], scale, pair);
    })";

struct call {
    std::size_t size = 64, offset = 0, out = 0, in = 1, out_first = 0, in_first = 0, local = 8, queue = 0;
    int counter = 0;
    float scale = 1;
    clsafe::uint2 pair{0, 0};
    bool null = false;
};

}  // namespace

TEST_CASE("seeded changes between launches all reach the kernel") {
    const clsafe::queue q{{.slice = std::chrono::hours{1}, .bounds = clsafe::bounds::off}};
    const clsafe::queue queues[] = {q, q.another()};
    for (const bool grouped : {false, true}) {
        const clsafe::any_kernel kernel{clsafe::program{q, warm_cl}, grouped ? "blend_groups" : "blend"};
        constexpr std::size_t length = 128;
        std::vector<words> wanted(3, test::iota<std::uint32_t>(length));
        clsafe::buffer<std::uint32_t> memory[] = {{q, wanted[0]}, {q, wanted[1]}, {q, wanted[2]}};
        std::mt19937 random{5};
        const auto below = [&](std::size_t limit) { return static_cast<std::size_t>(random() % limit); };
        call c;
        int fast = 0;
        constexpr int launches = 600;
        for (int launch = 0; launch < launches; ++launch) {
            switch (below(16)) {
                case 0:
                case 1:
                    c.size = grouped ? 8 * (5 + below(5)) : 40 + 8 * below(5) + below(2);
                    break;
                case 2:
                    c.offset = 8 * below(2);
                    break;
                case 3:
                    c.out = 3 - c.out - c.in;
                    break;
                case 4:
                    std::swap(c.in, c.out);
                    break;
                case 5:
                    c.out_first = below(3);
                    break;
                case 6:
                    c.in_first = below(3);
                    break;
                case 7:
                    c.counter = launch;
                    break;
                case 8:
                    c.scale = static_cast<float>(below(9));
                    break;
                case 9:
                    c.pair.y = static_cast<std::uint32_t>(launch);
                    break;
                case 10:
                    c.null = below(4) == 0;
                    break;
                case 11:
                    c.local = 8 + below(2);
                    break;
                case 12:
                    c.queue = below(2);
                    break;
                case 13:
                    memory[c.in].write(wanted[c.in] = test::iota(length, static_cast<std::uint32_t>(launch)));
                    break;
                default:
                    break;
            }
            // From here on, other code may set the kernel's arguments.
            if (launch > launches - 50)
                REQUIRE(clSetKernelArg(kernel.native(), 2, sizeof launch, &launches) == CL_SUCCESS);

            const auto with_input = [&](const auto& in) {
                const auto k = kernel.on(queues[c.queue]);
                const range items = range{c.size}.offset(c.offset);
                auto out = memory[c.out].view(c.out_first, 100);
                grouped ? k(items.local(8), out, in, c.counter, c.scale, c.pair,
                            clsafe::local<std::uint32_t>{c.local})
                        : k(items, out, in, c.counter, c.scale, c.pair);
            };
            c.null ? with_input(nullptr) : with_input(memory[c.in].view(c.in_first, 100));
            for (std::size_t i = c.offset; i < c.offset + c.size; ++i) {
                std::uint32_t& out = wanted[c.out][c.out_first + i];
                out = out * 3 + (c.null ? 1 : wanted[c.in][c.in_first + i]) +
                      static_cast<std::uint32_t>(c.counter) + static_cast<std::uint32_t>(c.scale) + c.pair.y +
                      static_cast<std::uint32_t>(c.size);
            }
            const clsafe::launch_report report = kernel.report();
            REQUIRE(report.global[0] == c.size);
            fast += report.careful ? 0 : 1;
            if (launch % 10 == 9) REQUIRE(memory[c.out].read() == wanted[c.out]);
        }
        for (std::size_t i = 0; i < 3; ++i) CHECK(memory[i].read() == wanted[i]);
        CHECK(fast > launches * 9 / 10);
    }
}

TEST_CASE("a warm launch is held to its contract, its group size and its mappings") {
    const clsafe::queue q{{.slice = std::chrono::hours{1}, .bounds = clsafe::bounds::off}};
    static constexpr clsafe::dim<"n"> n;
    const clsafe::program program{
        q, "kernel void lanes(int n, global int* out) { out[get_global_id(0)] = get_local_id(0); }"};
    const clsafe::kernel<clsafe::length<int, n>, clsafe::out<int, n>> lanes{program, "lanes"};
    const clsafe::kernel<int, clsafe::out<int, n>, clsafe::over<n>> whole{program, "lanes"};
    clsafe::buffer<int> out{q, 64}, shorter{q, 56};
    const range items = range{64}.local(8);
    const auto warm_up = [&](const auto& kernel) {
        for (int launch = 0; launch < 4; ++launch) kernel(items, 64, out);
        REQUIRE(!kernel.report().careful);
    };
    warm_up(lanes);
    CHECK_ERROR(lanes(items, 63, out), clsafe::size_error, "contract");
    warm_up(lanes);
    CHECK_ERROR(lanes(items, 64, shorter), clsafe::size_error, "contract");
    warm_up(whole);
    CHECK_ERROR(whole(range{56}.local(8), 64, out), clsafe::size_error, "contract");
    warm_up(lanes);
    CHECK_ERROR(lanes(range{60}.local(8), 64, out), clsafe::limit_error, "do not divide");
    warm_up(lanes);
    const auto mapped = out.map();
    CHECK_ERROR(lanes(items, 64, out), clsafe::error, "mapped");
}
