// The last case loses a real device, and NVIDIA's driver makes no new context in that process.
#include "support/test.hpp"

namespace {

using clsafe::buffer;
using clsafe::queue;

constexpr clsafe::source wild_cl = R"(
    void put(__global int* where, int value) { *where = value; }
    __kernel void scatter(__global int* out, long at) {
        out[at + get_global_id(0)] = 1;
    }
    __kernel void scatter_by_pointer(__global int* out, long at) {
        put(out + at + get_global_id(0), 1);
    })";

constexpr std::int64_t far_away = std::int64_t{1} << 40;

bool is_gpu(const queue& q) { return q.device().type() == clsafe::device_type::gpu; }

TEST_CASE("a wild write is named by default, and the device lives") {
    const test::scoped_variable by_default{"CLSAFE_BOUNDS", nullptr};
    const queue q;
    const clsafe::kernel_from<wild_cl, "scatter"> scatter{q};
    const clsafe::kernel_from<wild_cl, "scatter_by_pointer"> scatter_by_pointer{q};
    buffer<int> out{q, 4};
    for (int i = 0; i < 50; ++i) scatter(1, out, 2);
    CHECK_ERROR(scatter(1, out, far_away), clsafe::bounds_error,
                "kernel 'scatter' (wild_write.cpp:", "wrote out[1099511627776], but out has 4 elements");
    CHECK_ERROR(scatter_by_pointer(1, out, -far_away), clsafe::bounds_error, "wrote out[-1099511627776]");
    CHECK(out.read() == std::vector{0, 0, 1, 0});
}

TEST_CASE("a GPU's memory runs out at a creation, and every buffer made before it works") {
    const queue q;
    const clsafe::device_limits limits = q.device().limits();
    if (test::skip(!is_gpu(q) || limits.shares_host_memory, "the device has no memory of its own to exhaust"))
        return;
    std::vector<buffer<int>> all;
    std::string message;
    for (std::uint64_t bytes = std::min(limits.allocation, limits.global_memory / 8); bytes >= 16 << 20;
         bytes /= 2)
        message = test::thrown<clsafe::limit_error>([&] {
                      for (;;) all.push_back(buffer<int>{q, bytes / sizeof(int)});
                  }).what();
    std::printf("%s\n", message.c_str());
    CHECK_MENTIONS(message, "a buffer (wild_write.cpp:", "in use: ", "made at wild_write.cpp:");
    CHECK(q.memory().live_bytes > limits.global_memory / 2);
    for (buffer<int>& b : all) {
        b.view(b.size() - 1, 1).fill(7);
        CHECK(b.view(b.size() - 2, 2).read() == std::vector{0, 7});
    }
    all.clear();
    CHECK(buffer<int>{q, limits.allocation / 8}.view(5, 1).read() == std::vector{0});
}

TEST_CASE("with checks off, the lost device's error names the kernel that wrote") {
    const queue q{clsafe::settings{.bounds = clsafe::bounds::off}};
    if (test::skip(!is_gpu(q), "on a CPU device an unchecked wild write ends the host's process")) return;
    const clsafe::kernel_from<wild_cl, "scatter"> scatter{q};
    buffer<int> out{q, 4};
    for (int i = 0; i < 50; ++i) scatter(1, out, 2);
    q.finish();

    const std::string site = "kernel 'scatter' (wild_write.cpp:" + std::to_string(__LINE__ + 1) + ")";
    const auto write_and_read = [&] { scatter(1, out, far_away), (void)out.read(); };
    const std::string message = test::thrown<clsafe::device_error>(write_and_read).what();
    std::printf("%s\n", message.c_str());
    CHECK_MENTIONS(message, "the device was lost", site, "CLSAFE_BOUNDS=always");
    CHECK_ERROR(out.fill(0), clsafe::device_error, "cannot run", site);
}

}  // namespace
