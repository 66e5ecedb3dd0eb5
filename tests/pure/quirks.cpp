// The table of driver quirks.
#include <clsafe/detail/driver/quirks.hpp>

#include "support/test.hpp"

namespace {

using clsafe::detail::driver_identity;
using clsafe::detail::driver_quirks;
using clsafe::detail::quirks_of;

driver_quirks of_gpu(const char* platform, const char* device = "", const char* driver_version = "") {
    driver_identity gpu;
    gpu.platform = platform;
    gpu.device = device;
    gpu.driver_version = driver_version;
    gpu.is_gpu = true;
    gpu.thread_stack_bytes = 1 << 20;
    return quirks_of(gpu);
}

TEST_CASE("a driver that is not known is trusted no further than the specification goes") {
    const driver_quirks unknown = of_gpu("Some vendor");
    CHECK(unknown.failure_shows_only_in_event);
    CHECK(unknown.largest_required_group == 0);
    CHECK(unknown.group_stack_bytes == 0);
    CHECK(!of_gpu("NVIDIA CUDA").failure_shows_only_in_event);
}

TEST_CASE("a quirk can depend on the device and on the driver's release") {
    CHECK(of_gpu("Apple", "Apple M2").timer_scale == doctest::Approx(41.67).epsilon(0.001));
    CHECK(of_gpu("Apple", "AMD Radeon Pro 5500M").timer_scale == 1);
    CHECK(of_gpu("rusticl", "radeonsi", "23.10.1").most_groups == 65535);
    CHECK(of_gpu("rusticl", "radeonsi", "25.0.7-2").most_groups == UINT64_MAX);
    CHECK(of_gpu("Portable Computing Language", "", "5.0+debian").aborts_on_wider_launch);
    CHECK(!of_gpu("Portable Computing Language", "", "10.0").aborts_on_wider_launch);
    CHECK(of_gpu("Portable Computing Language", "", "5.0+debian").aborts_on_assembly);
    CHECK(!of_gpu("Portable Computing Language", "", "3.1+debian").miscompiles_group_pauses);
}

TEST_CASE("PoCL is known by its version under another platform name, and a CPU's groups share a stack") {
    driver_identity cpu;
    cpu.platform = "Renamed";
    cpu.version = "OpenCL 3.0 PoCL HSTR: cpu";
    cpu.is_cpu = true;
    cpu.thread_stack_bytes = 512 << 10;
    CHECK(quirks_of(cpu).miscompiles_branches_near_barriers);
    CHECK(quirks_of(cpu).group_stack_bytes == 512 << 10);
}

TEST_CASE("the embedded profile has 64-bit integers only with their extension") {
    driver_identity small;
    small.profile = "EMBEDDED_PROFILE";
    CHECK(!quirks_of(small).has_64_bit_integers);
    small.extensions = "cl_khr_icd cles_khr_int64";
    CHECK(quirks_of(small).has_64_bit_integers);
}

}  // namespace
