// What the typed shell and the core hand to each other.
//
// The shell is the templates that a user's code instantiates, and the core is the code without templates
// behind them. The shell turns C++ types into these plain structs: a `buffer<float>` that is passed to a
// kernel becomes an `argument` that points to a `memory_span` and to the `host_type` of `float`.
#pragma once

#include <exception>
#include <memory>
#include <span>

#include "../settings.hpp"
#include "../source.hpp"
#include "driver/quirks.hpp"
#include "lex/signature.hpp"
#include "opencl.hpp"
#include "plan/contract.hpp"

namespace clsafe {

enum class device_type : std::uint8_t { gpu, accelerator, cpu, simulator };  // in order of preference
enum class watchdog : std::uint8_t { unknown, absent, present };

struct device_limits {
    std::size_t compute_units = 1;
    std::size_t group = 1;  ///< Work-items in a group. A kernel's own limit may be lower.
    extent items{1, 1, 1};  ///< The same for each dimension.
    // These four are in bytes.
    std::uint64_t global_memory = 0;
    std::uint64_t allocation = 0;
    std::uint64_t local_memory = 0;
    std::uint64_t constant_memory = 0;
    std::size_t constant_arguments = 0;
    std::size_t alignment = 1;  ///< Of a sub-buffer, in bytes.
    unsigned address_bits = 64;
    extent image2d{};  ///< The largest image. Zeros without images.
    extent image3d{};
    bool has_double = false;
    bool shares_host_memory = false;
    clsafe::watchdog watchdog = clsafe::watchdog::unknown;
    std::size_t image_layers = 0;  ///< In an image array.
};

namespace detail {

struct context_state;
struct queue_state;
struct allocation;
struct program_state;
struct kernel_state;
struct event_state;
struct sampler_state;
using queue_ptr = std::shared_ptr<queue_state>;

struct device_info {
    cl_device_id id = nullptr;
    std::shared_ptr<void> reference;  ///< To a sub-device, which lasts only while it is retained.
    cl_platform_id platform = nullptr;
    std::string name;
    std::string platform_name;
    std::string version;
    std::string driver_version;
    std::string extensions;
    std::string unusable;  ///< The reason, if no queue can be made on it.
    device_type type = device_type::cpu;
    device_limits limits;
    driver_quirks quirks;
};

/// A host type that crosses to the device.
struct host_type {
    builtin_type builtin;  ///< Empty for a struct.
    std::uint32_t size = 0;
    std::uint32_t alignment = 0;
    std::vector<member_layout> (*members)() = nullptr;  ///< Empty if they cannot be listed.
    bool any_sign = false;                              ///< `char`, `bool` or an enum.
    bool three_or_four = false;  ///< `cl_float4` and its like, which are also `cl_float3`.
    bool untyped = false;  ///< Raw bytes from the C API: any element will do, and a value of the same size.

    std::string name() const { return builtin ? builtin.name() : join({"a struct of ", size, " bytes"}); }
};

/// Elements of a buffer, or an image, and the queue that works on them. Every member is null after a move.
struct memory_span {
    queue_ptr queue;
    std::shared_ptr<allocation> memory;
    std::size_t offset = 0;
    std::size_t bytes = 0;
};

/// Host elements that hold a box in row order.
struct host_rows {
    void* data = nullptr;
    std::size_t count = 0;
    bool is_pitched = false;
    std::size_t row_pitch = 0;       ///< In elements.
    std::size_t rows_per_plane = 0;  ///< 0 if planes are not padded.
};

enum class argument_kind : std::uint8_t {
    number,
    bytes,
    step_begin,
    step_end,
    buffer,
    null,
    local,
    per_item,
    image1d,
    image1d_array,
    image2d,
    image2d_array,
    image3d,
    sampler,
    chunked
};

struct image_type {
    binding parameter;
    argument_kind argument;
    cl_mem_object_type native;
    unsigned dimensions;
    bool is_array;     ///< Its layers are then one more dimension of its extent.
    const char* name;  ///< The name of the OpenCL C type, without its "_t".
};

/// In the order of `binding` and `argument_kind`.
inline constexpr image_type image_types[] = {
    {binding::image1d, argument_kind::image1d, CL_MEM_OBJECT_IMAGE1D, 1, false, "image1d"},
    {binding::image1d_array, argument_kind::image1d_array, CL_MEM_OBJECT_IMAGE1D_ARRAY, 1, true,
     "image1d_array"},
    {binding::image2d, argument_kind::image2d, CL_MEM_OBJECT_IMAGE2D, 2, false, "image2d"},
    {binding::image2d_array, argument_kind::image2d_array, CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, true,
     "image2d_array"},
    {binding::image3d, argument_kind::image3d, CL_MEM_OBJECT_IMAGE3D, 3, false, "image3d"}};

constexpr bool is_image(argument_kind kind) {
    return kind >= argument_kind::image1d && kind <= argument_kind::image3d;
}

/// `kind` is a `binding` or an `argument_kind` for which `is_image` holds.
template <class Kind>
constexpr const image_type& image_type_of(Kind kind) {
    return image_types[static_cast<int>(kind) - static_cast<int>(Kind::image1d)];
}

/// Whether the argument's data is a `memory_span`.
constexpr bool is_device_memory(argument_kind kind) {
    return kind == argument_kind::buffer || is_image(kind);
}

/// Whether this kind of argument may be passed for that kind of parameter. The kinds up to `step_end` are
/// values.
constexpr bool binds_to(argument_kind given, binding wanted) {
    using enum argument_kind;
    if (given <= step_end) return wanted == binding::value;
    if (given == local || given == per_item) return wanted == binding::local;
    if (is_image(given)) return wanted == image_type_of(given).parameter;
    return given == sampler ? wanted == binding::sampler : is_buffer(wanted);
}

/// Whether a number may be passed for a parameter. An integer's value is checked at the launch.
constexpr bool converts(scalar from, scalar to) {
    if (from == scalar::u16 && to == scalar::f16) return false;  // It may be a number, or a `cl_half`'s bits.
    return from == to || is_integer(from) || (from == scalar::f32 && to == scalar::f64);
}

constexpr bool same_elements(const host_type& host, builtin_type device) {
    return same_scalar(host.builtin.element, host.any_sign, device.element) &&
           (host.builtin.lanes == device.lanes || (host.three_or_four && device.lanes == 3));
}

struct argument_type {
    argument_kind kind;
    bool is_const;
    const host_type* type;
    bool operator==(const argument_type&) const = default;
};

/// It has no default values, so that a launch need not clear the array that it packs.
struct argument : argument_type {
    const void* data;      ///< A value's bytes, a `memory_span`, a `sampler_state` or a `chunked_data`.
    std::uint64_t number;  ///< An integer, sign-extended, or a count of elements.
};

struct launch_call;

/// Host data that moves through the device piece by piece.
struct chunked_data {
    const void* elements;
    std::uint64_t halo;
    /// The function that moves it. Only this pointer leads to it, so a program without `chunked` generates
    /// none.
    void (*launch)(kernel_state&, const launch_call&);
};

struct declared_parameter {
    binding kind = binding::value;
    bool input = false;               ///< Declared `in` or `inout`. False for a value.
    bool output = false;              ///< Declared `out` or `inout`. False for a value.
    const host_type* type = nullptr;  ///< Null for the two of `steps`.
    equation contract;
};

struct declared_signature {
    std::span<const declared_parameter> parameters;
    std::span<const equation> over;
};

/// What a caller that has only raw bytes must know of a kernel in order to pass them.
struct kernel_facts {
    struct parameter {
        std::string name;
        binding kind = binding::unknown;
        builtin_type type;       ///< Of the element or value. Empty if it is not built in.
        std::uint64_t size = 0;  ///< Of the element or value. Zero if it is not known.
    };
    std::vector<parameter> parameters;
    std::string sealed_because;  ///< Empty unless the kernel is sealed.
};

/// A launch that other code ordered on its own queue, whose other commands do not pass through the core.
/// The launch is wholly in the queue on return. It throws no fault that the device found, and runs on after
/// one.
struct foreign_launch {
    /// Asked before the host first waits. If it says no, the queue may be stuck behind a user event, and the
    /// launch is enqueued without any wait.
    std::function<bool()> may_wait;
    bool wants_events = false;
    /// Nothing can learn that the launch has ended, or take its memory away, before the queue is settled.
    bool can_be_held = false;

    /// With `wants_events`, the retained events of the launch's last command and, if it has several, its
    /// first.
    cl_event first = nullptr;
    cl_event last = nullptr;
    bool was_decided_anew = false;  ///< Otherwise it ran just as the launch before it did.
    bool wants_verdict = false;  ///< Set if any other launch would have waited, to throw its fault at once.
    /// The `kernel_error` that inspection would have thrown. The launch has run.
    std::exception_ptr finding;
};

struct launch_control {
    std::function<void(const progress&)> on_progress;
    stop_condition stop;
    std::optional<std::chrono::steady_clock::time_point> deadline;
    std::optional<bounds> bounds_mode;
    std::vector<queue_ptr> also_on;
    std::optional<seconds> slice;
    bool splittable = false;
    foreign_launch* foreign = nullptr;
    std::optional<stray_reads> stray_reads_mode{};
};

struct loaded_file {
    std::string text;
    std::string path;
};

}  // namespace detail
}  // namespace clsafe
