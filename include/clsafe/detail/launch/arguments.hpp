// The range and the arguments of a kernel's current launch, in the form that the driver takes.
// They are kept from one launch to the next, so that a warm launch handles only what differs.
#pragma once

#include <bit>
#include <cstring>

#include "kernel_definition.hpp"

namespace clsafe::detail {

template <class Value>
Value load(const void* bytes) {
    Value value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

struct bound_argument {
    // What a warm launch reads comes first.
    argument_type accepted{argument_kind::null, false, nullptr};  ///< It has passed the type checks.
    std::uint64_t measure = 0;     ///< What a contract speaks of: a length, or an integer's value.
    std::uint64_t value = 0;       ///< The bytes of a number or a handle.
    allocation* memory = nullptr;  ///< Valid only during a launch.
    std::uint64_t version = 0;     ///< Of `memory`.
    std::int64_t shift = 0;        ///< Bytes from the start of the memory to element 0.
    std::uint64_t bytes = 0;       ///< That may be touched.
    std::int64_t start = 0;        ///< Bytes from element 0 to the first that may be touched.
    const void* data = nullptr;    ///< This and `size` are for clSetKernelArg. Null for `__local` memory.
    std::size_t size = 0;
    std::uint64_t identity = 0;  ///< Equal for equal arguments, unless `data` is the user's.
    builtin_type number_type;    ///< What a number is converted to.
    bool has_accepted = false;

    /// Keeps a copy of a number or a handle.
    template <class Value>
    void store(Value passed) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &passed,
                    sizeof passed);  // NOLINT(bugprone-sizeof-expression): it may be a handle.
        identity = value = bits;
        data = &value;
        size = sizeof passed;  // NOLINT(bugprone-sizeof-expression)
    }

    void store_memory(allocation& passed) {
        store(passed.native());
        identity = passed.memory.id;
        memory = &passed;
        version = passed.version;
    }

    /// The bytes that may be touched, in groups of this size.
    std::uint64_t bytes_in(const extent& local) const {
        return accepted.kind == argument_kind::per_item ? accepted.type->size * volume(local) : bytes;
    }
};

/// The two parameters that a `steps` argument fills.
struct bound_steps {
    std::size_t parameter = SIZE_MAX;  ///< The first of them, if there are any.
    std::int64_t first = 0;
    std::uint64_t count = 1;
};

struct bound_arguments {
    std::vector<bound_argument> slots;  ///< One for each parameter.
    range items{0};
    box part;  ///< The work-items to run, counted from the range's first. All, except in a piece of a stream.
    bound_steps steps;
    std::uint64_t launches = 0;       ///< With the current one.
    bool streamed = false;            ///< Some arguments are `chunked`.
    std::vector<equation> equations;  ///< The contracts, with the sizes that they were last held to.

    /// Whether some buffer does not start at its element 0.
    bool shifted() const {
        return streamed ||
               std::ranges::any_of(slots, [](const bound_argument& slot) { return slot.shift != 0; });
    }
};

/// From this many bytes on, an index needs more than 32 bits to be checked.
inline constexpr std::uint64_t large_buffer = std::uint64_t{1} << 31;

/// How a launch differs from the one before it.
struct argument_changes {
    index_set parameters;
    bool items = false;     ///< The size or the offset of the range.
    bool windows = false;   ///< The start or the length of a buffer.
    bool lengths = false;   ///< The length of a buffer, or the size of an image.
    bool form = false;      ///< Something that may call for another variant or group.
    bool memory = false;    ///< Which buffer or image is passed, or which part of it.
    bool contents = false;  ///< Other code may have written to a buffer. That alone counts as no change.

    static constexpr argument_changes all() { return {index_set::all(), true, true, true, true, true, true}; }
    constexpr explicit operator bool() const { return parameters || items; }
};

/// Adds a `__local` argument of `count` elements to what the group's size is solved against.
inline void add_local(local_arguments& local, const argument_type& given, std::uint64_t count) {
    if (given.kind == argument_kind::per_item)
        local.bytes_per_item = saturating_sum(local.bytes_per_item, given.type->size);
    if (given.kind != argument_kind::local) return;
    local.fixed_bytes = saturating_sum(local.fixed_bytes, saturating_product(count, given.type->size));
    local.any_fixed = true;
}

}  // namespace clsafe::detail
