// The one table of driver quirks: what clsafe knows of a driver beyond the limits that users see.
//
// devices.hpp reads a `driver_identity` from each device and calls `quirks_of` once. The result is kept in
// `device_info::quirks`. All other code asks for a quirk by its meaning and never tests a driver's name.
// Nothing here calls OpenCL, so planning and code generation can take a `driver_quirks`, and so can tests.
#pragma once

#include <cstdint>
#include <string_view>

#include "../text.hpp"

namespace clsafe::detail {

/// The defaults describe a driver that is not known by name and keeps to the specification.
struct driver_quirks {
    // What kernels may contain.

    std::size_t parameter_bytes = 1024;  ///< The most that all arguments of a kernel may take together.
    unsigned address_bits = 64;
    bool has_64_bit_integers = true;  ///< They are optional in the embedded profile.
    /// The compiler targets Vulkan, where a pointer cannot lead into one of several buffers (clspv).
    bool refuses_pointer_choice = false;
    /// Where paths that passed different barriers meet at a branch, the whole group goes one way (PoCL).
    bool miscompiles_branches_near_barriers = false;
    /// In a kernel with barriers, all work-items may follow the first through a loop (PoCL).
    bool miscompiles_uneven_loops = false;
    bool miscompiles_uneven_loops_without_barriers = false;  ///< As well (PoCL after version 3).
    /// The compiler can abort on a `switch` with loops that it can prove a whole group runs (PoCL 7).
    bool aborts_on_loops_in_switch = false;
    /// The compiler gets the code wrong with which a group pauses together (PoCL after version 3).
    bool miscompiles_group_pauses = false;
    /// A `static` function that is not inlined may use other memory than the kernel's `__local` array that it
    /// is passed (PoCL).
    bool loses_local_arrays_in_static_helpers = false;
    /// Without optimisation, an inlined function stays in the code unless its linkage is internal. If it asks
    /// for an id, the code does not load, and another program's kernel of that name may run (PoCL 7).
    bool keeps_unoptimised_helpers = false;
    bool aborts_on_assembly = false;  ///< Even on an empty statement of it (PoCL 5 and 6).
    /// The compiler crashes if a struct is copied through a pointer that has been a `char*` (rusticl 22.3).
    bool crashes_on_byte_pointers = false;
    /// If a kernel has a `__constant` parameter and takes a table's address, a load from a place in that
    /// table which the compiler has worked out from an integer gets only half of its address (NVIDIA).
    bool truncates_known_constant_addresses = false;
    /// With no option, a specialised sum of products can round differently from the original (Intel's CPU
    /// runtime).
    bool has_loose_arithmetic = false;
    /// The compiler's vectoriser can crash on a kernel that pauses in several places, and gives wrong results
    /// for a jump into a loop (Intel's CPU runtime).
    bool vectoriser_breaks_pauses = false;
    /// A work-item's loops end without an error after this many iterations (llvmpipe). 0 if they do not.
    std::uint64_t silent_loop_cap = 0;

    // What may be launched.

    /// A CPU driver runs a group on one thread, and this stack holds the private arrays of all its
    /// work-items. 0 if private memory is not on a stack.
    std::uint64_t group_stack_bytes = 0;
    std::uint64_t most_groups = UINT64_MAX;  ///< In one dimension of one launch.
    /// A `reqd_work_group_size` of up to this many work-items runs, even above the limit that the device
    /// reports (AMD). 0 if that limit holds.
    std::size_t largest_required_group = 0;
    /// A group size need not divide the range, if the program is built with -cl-std=CL2.0 or later.
    bool has_non_uniform_groups = false;
    /// The process aborts if a kernel is launched wider than before while it is in flight (PoCL up to 5).
    bool aborts_on_wider_launch = false;
    bool is_thread_safe = true;

    // Queues and commands.

    /// A command that fails after its enqueue shows only in events, and `clFinish` reports success. The
    /// specification allows that, so it is assumed of every driver that is not known to do better.
    bool failure_shows_only_in_event = true;
    /// `clFinish` and blocking calls do not wait for commands that were flushed earlier (rusticl 22.3).
    bool finish_returns_early = false;
    double timer_scale = 1;         ///< Nanoseconds in one unit of the profiling timer.
    bool fill_needs_event = false;  ///< `clEnqueueFillBuffer` may do nothing unless it returns an event.

    // Lifetimes.

    /// The driver's threads still use a sub-device after its last command has been waited for (PoCL).
    bool uses_released_sub_device = false;
    /// A launch may run the compiler, whose static objects are destroyed during exit (PoCL).
    bool compiles_at_launch = false;
    /// Each call writes to a thread-local object, which is destroyed before static objects are (Oclgrind).
    bool unusable_after_thread_exit = false;

    // Builds.
    /// Without this option, the compiler saves registers so that many work-items fit on a compute unit.
    std::string_view option_for_many_registers;

    /// Binaries are cached for programs of at most this many kernels. To give a binary, PoCL compiles every
    /// kernel, used or not, and after version 3 it can abort on some that it would never compile otherwise.
    std::size_t most_kernels_to_cache = SIZE_MAX;
};

/// What a device says of itself, as far as the table needs it.
struct driver_identity {
    std::string_view platform;
    std::string_view device;
    std::string_view version;
    std::string_view driver_version;
    std::string_view profile;
    std::string_view extensions;
    bool is_cpu = false;
    bool is_gpu = false;  ///< A real one, not a simulator.
    std::size_t parameter_bytes = 1024;
    unsigned address_bits = 64;
    bool has_non_uniform_groups = false;
    std::uint64_t thread_stack_bytes = 0;  ///< Of a new thread in this process.
};

/// 2402 for "24.2.8-1": the first two numbers of a version, in a form that can be compared.
constexpr unsigned release_number(std::string_view version) {
    unsigned numbers[2] = {0, 0};
    std::size_t current = 0;
    for (const char character : version) {
        if (character == '.' && current == 0)
            current = 1;
        else if (character >= '0' && character <= '9')
            numbers[current] = numbers[current] * 10 + static_cast<unsigned>(character - '0');
        else
            break;
    }
    return numbers[0] * 100 + numbers[1];
}

inline driver_quirks quirks_of(const driver_identity& driver) {
    driver_quirks quirks;
    quirks.parameter_bytes = driver.parameter_bytes;
    quirks.address_bits = driver.address_bits;
    quirks.has_non_uniform_groups = driver.has_non_uniform_groups;
    quirks.has_64_bit_integers =
        driver.profile != "EMBEDDED_PROFILE" || one_of("cles_khr_int64", driver.extensions);
    if (driver.is_cpu) quirks.group_stack_bytes = driver.thread_stack_bytes;

    const unsigned release = release_number(driver.driver_version);
    // PoCL's platform can be given another name, but its devices' version still tells.
    if (driver.platform == "Portable Computing Language" || contains(driver.version, "PoCL")) {
        quirks.miscompiles_branches_near_barriers = true;
        quirks.miscompiles_uneven_loops = true;
        quirks.miscompiles_uneven_loops_without_barriers = release >= 400;
        quirks.loses_local_arrays_in_static_helpers = true;
        quirks.keeps_unoptimised_helpers = release >= 700;
        quirks.aborts_on_wider_launch = release < 600;
        quirks.aborts_on_loops_in_switch = release >= 700;
        quirks.miscompiles_group_pauses = release >= 400;
        quirks.aborts_on_assembly = release >= 400 && release < 700;
        quirks.uses_released_sub_device = true;
        quirks.compiles_at_launch = true;
        quirks.most_kernels_to_cache = release / 100 == 3 ? 8 : 0;
    }
    if (driver.platform.starts_with("Intel(R)") && driver.is_cpu) {
        quirks.vectoriser_breaks_pauses = true;
        quirks.has_loose_arithmetic = true;
    }
    if (driver.platform == "NVIDIA CUDA") {
        quirks.failure_shows_only_in_event = false;
        quirks.truncates_known_constant_addresses = true;
        quirks.option_for_many_registers = "-cl-nv-maxrregcount=255 ";
    }
    if (driver.platform == "AMD Accelerated Parallel Processing" && driver.is_gpu)
        quirks.largest_required_group = 1024;
    if (driver.platform == "Apple") {
        quirks.fill_needs_event = true;
        // Apple silicon counts the ticks of a 24 MHz clock.
        if (driver.device.starts_with("Apple")) quirks.timer_scale = 125.0 / 3;
    }
    if (driver.platform == "clvk") quirks.refuses_pointer_choice = true;
    if (driver.platform == "rusticl") {
        quirks.finish_returns_early = true;
        quirks.crashes_on_byte_pointers = true;
        // From Mesa 24.2, rusticl splits a large launch itself.
        if (driver.is_gpu && release < 2402) quirks.most_groups = 65535;
    }
    if (driver.platform == "Clover" && driver.is_gpu) quirks.most_groups = 65535;
    if (contains(driver.device, "llvmpipe")) quirks.silent_loop_cap = 65535;
    if (driver.platform == "Oclgrind") {
        quirks.is_thread_safe = false;
        quirks.unusable_after_thread_exit = true;
    }
    return quirks;
}

}  // namespace clsafe::detail
