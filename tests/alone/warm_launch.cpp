// A program of its own, because it replaces operator new.
#include <cstdlib>

#include "support/test.hpp"

namespace {
thread_local long allocations = 0;

constexpr clsafe::source add_cl = R"(
    kernel void add(int counter, global const float* x, global float* y) {
        y[get_global_id(0)] += x[get_global_id(0)] + counter % 2;
    })";
}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
    ++allocations;
    return std::malloc(bytes + 1);
}
void* operator new(std::size_t bytes) {
    if (void* const memory = operator new(bytes, std::nothrow)) return memory;
    throw std::bad_alloc{};
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

TEST_CASE("a warm launch allocates nothing, even when its arguments change") {
    const clsafe::queue q;
    if (test::skip(!test::runs_on(q, "NVIDIA") && !test::runs_on(q, "Portable"),
                   "this driver may call operator new itself"))
        return;
    const clsafe::kernel_from<add_cl, "add"> add{q};
    const clsafe::buffer<float> x[] = {{q, std::vector(67, 1.0F)}, {q, std::vector(67, 3.0F)}};
    clsafe::buffer<float> y{q, 67};
    constexpr int launches = 2000;
    int allocating = 0;
    for (int counter = 0; counter < launches; ++counter) {
        const long before = allocations;
        add(67, counter, x[counter % 2], y);
        allocating += allocations > before ? 1 : 0;
    }
    // Those that do are the first, the samples that are checked, and the ends of batches.
    CHECK(allocating > 0);
    CHECK(allocating < 40);
    CHECK(y.read() == std::vector(67, 2.5F * launches));
}
