// The full size is CLSAFE_SOAK_LAUNCHES=10000000 CLSAFE_SOAK_BUFFERS=100000.
#include <cstdlib>
#include <fstream>
#include <random>

#include "support/test.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#include <unistd.h>
#endif

namespace {

using clsafe::buffer;
using clsafe::queue;

constexpr clsafe::source soak_cl = R"(
    __kernel void add(__global uint* a, uint amount) { a[get_global_id(0)] += amount; })";

std::size_t count_from(const char* variable, const queue& q, std::size_t usual) {
    if (const char* text = std::getenv(variable)) return std::stoull(text);
    return q.device().type() == clsafe::device_type::simulator ? usual / 25 : usual;
}

/// In KiB, with the driver's share. Zeros where they cannot be read; a sanitizer has a heap of its own.
struct host_memory {
    long heap = 0, resident = 0;

    static host_memory of_idle(const queue& q) {
        q.finish();
        q.release_pool();
        host_memory m;
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33)
        malloc_trim(0);
        const auto info = mallinfo2();
        m.heap = static_cast<long>((info.uordblks + info.hblkhd) / 1024);
        if (m.heap != 0) std::ifstream{"/proc/self/statm"} >> m.resident >> m.resident;
        m.resident *= sysconf(_SC_PAGESIZE) / 1024;
#endif
        return m;
    }
};

/// Runs `step` that many times. The first half may fill caches and tables; the second must add nothing.
void check_flat(const queue& q, std::size_t steps, const char* unit, const std::function<void()>& step) {
    for (std::size_t i = 0; i < steps / 2; ++i) step();
    const host_memory before = host_memory::of_idle(q);
    const std::uint64_t device_before = q.memory().live_bytes;
    for (std::size_t i = steps / 2; i < steps; ++i) step();
    const host_memory after = host_memory::of_idle(q);
    std::printf("%zu %s on %s: over the second half, heap %ld -> %ld KiB, resident %ld -> %ld KiB\n", steps,
                unit, q.device().name().c_str(), before.heap, after.heap, before.resident, after.resident);
    CHECK(q.memory().live_bytes == device_before);
    if (test::skip(after.heap == 0, "the size of the heap cannot be read in this build")) return;
    CHECK(after.heap - before.heap < 512);
    CHECK(after.resident - before.resident < 16 * 1024);
}

TEST_CASE("launches of changing sizes run in flat memory") {
    const queue q;
    const clsafe::kernel_from<soak_cl, "add"> add{q};
    constexpr std::size_t most = 2048;
    buffer<unsigned> a{q, most};
    std::vector<unsigned> expected(most);
    std::minstd_rand random;
    check_flat(q, count_from("CLSAFE_SOAK_LAUNCHES", q, 25'000), "launches", [&] {
        const std::size_t size = most - random() % (most / 2);
        const auto amount = static_cast<unsigned>(random());
        add(size, a, amount);
        expected[size - 1] += amount;
    });
    std::partial_sum(expected.rbegin(), expected.rend(), expected.rbegin());
    CHECK(a.read() == expected);
}

TEST_CASE("buffers of changing sizes come and go in flat memory") {
    const queue queues[2];
    const clsafe::kernel_from<soak_cl, "add"> add{queues[0]};
    // At the full size on a GPU, a leak would exhaust the device's memory.
    const std::size_t most = queues[0].device().type() == clsafe::device_type::gpu ? 2 << 20 : 32 << 10;
    std::minstd_rand random;
    std::size_t wrong = 0;
    std::uint64_t most_pooled = 0;
    check_flat(queues[0], count_from("CLSAFE_SOAK_BUFFERS", queues[0], 2500), "buffer lifetimes", [&] {
        buffer<unsigned> b{queues[random() % 2], 64 + random() % most};
        auto tail = b.view(b.size() - 64, 64);
        add(64, tail, 3);
        const auto use = random() % 8;
        if (use == 0) b.native();  // It then goes back to the driver, not to the pool.
        if (use == 1) wrong += tail.read_async().get()[63] != 3;
        if (use == 2) wrong += tail.map()[0] != 3;
        if (use == 3) tail.on(queues[0]).write_async(std::vector<unsigned>(64, 9));
        most_pooled = std::max(most_pooled, queues[0].memory().pooled_bytes);
    });
    CHECK(wrong == 0);
    CHECK(most_pooled <= 64 * (most + 64) * sizeof(unsigned));
    CHECK(queues[0].memory().peak_bytes <= (most + 64) * sizeof(unsigned));
}

}  // namespace
