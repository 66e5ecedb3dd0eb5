// The limits, missing features and defects of drivers that cannot be run here. They come from the drivers'
// sources and from public reports, and PoCL still compiles and runs the kernels.
#include <cstdio>
#include <cstdlib>

#include "strict.hpp"

namespace strict {
namespace {

constexpr std::size_t kib = 1024;

/// PoCL's own defects remain, so a version that is replaced still names it.
constexpr const char* version_1_2 = "OpenCL 1.2 imitated over PoCL";

limits any_gpu(const char* platform, const char* device) {
    limits gpu;
    gpu.integrated = true;
    gpu.platform_name = platform;
    gpu.device_name = device;
    gpu.device_group = 256;
    gpu.item_limits = {256, 256, 256};
    gpu.local_memory = 64 * kib;
    gpu.constant_arguments = 8;
    gpu.parameter_bytes = 1024;
    gpu.max_allocation = kib * kib * kib;
    gpu.narrow_ids = true;
    gpu.first_launch_loads = true;
    return gpu;
}

limits amd() {
    limits gpu = any_gpu("AMD Accelerated Parallel Processing", "imitated gfx1030");
    gpu.discrete = true;
    gpu.item_limits = {1024, 1024, 1024};
    gpu.required_group = 1024;
    gpu.vendor_group_id = true;
    return gpu;
}

limits apple() {
    limits gpu = any_gpu("Apple", "Apple M1, imitated");
    gpu.device_version = version_1_2;
    gpu.local_memory = 32 * kib;
    gpu.no_double = true;
    gpu.fill_needs_event = true;
    gpu.timer_divisor = 125.0 / 3;
    return gpu;
}

limits intel_gpu() {
    limits gpu = any_gpu("Intel(R) OpenCL Graphics", "imitated Iris Xe");
    gpu.parameter_bytes = 2048;
    gpu.no_double = true;
    return gpu;
}

limits rusticl_gpu() {
    limits gpu = any_gpu("rusticl", "imitated radeonsi");
    gpu.discrete = true;
    gpu.device_group = 1024;
    gpu.item_limits = {1024, 1024, 64};
    gpu.most_groups = 65535;
    gpu.no_double = true;
    gpu.qualifiers_without_names = true;
    return gpu;
}

limits embedded() {
    limits gpu = any_gpu("Embedded platform", "imitated embedded GPU");
    gpu.device_version = version_1_2;
    gpu.embedded = true;
    gpu.address_bits = 32;
    gpu.local_memory = 32 * kib;
    gpu.constant_memory = 64 * kib;
    gpu.constant_arguments = 4;
    gpu.parameter_bytes = 256;
    gpu.max_allocation = 256 * kib * kib;
    gpu.no_double = true;
    gpu.no_images = true;
    gpu.launch_blocks = true;
    return gpu;
}

}  // namespace

limits profile(std::string_view name) {
    if (name == "amd") return amd();
    if (name == "apple") return apple();
    if (name == "intel-gpu") return intel_gpu();
    if (name == "rusticl-gpu") return rusticl_gpu();
    if (name == "embedded") return embedded();
    std::fputs("strict driver: the profiles are amd, apple, intel-gpu, rusticl-gpu and embedded\n", stderr);
    std::abort();
}

}  // namespace strict
