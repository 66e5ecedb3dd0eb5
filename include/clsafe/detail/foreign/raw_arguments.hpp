// Turns the bytes that `clSetKernelArg` takes into the core's typed arguments.
//
// Raw bytes have no type, so each gets the type of its parameter: four bytes for an `int` are that number,
// and a pointer's worth for a `__global float*` is a buffer of floats. An argument that cannot be what its
// parameter takes is described as what it is, and the launch then refuses it in the usual words.
#pragma once

#include <cstring>

#include "../shell/host_type.hpp"
#include "borrowed_memory.hpp"
#include "raw_launch.hpp"

namespace clsafe::detail {

/// The untyped host type of a size. Launches compare types by address, so each size has one, for ever.
inline const host_type* raw_type(std::uint64_t size) {
    static std::mutex mutex;
    static auto* const types = new std::map<std::uint64_t, host_type>;
    const std::lock_guard lock{mutex};
    host_type& type = (*types)[size];
    if (type.untyped) return &type;
    type.size = static_cast<std::uint32_t>(size);
    type.alignment = 1;
    type.members = [] { return std::vector<member_layout>{}; };
    type.untyped = true;
    return &type;
}

template <class Value>
Value read_as(const void* bytes) {
    Value value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

template <class Number>
argument number_at(const void* bytes) {
    argument number{{argument_kind::number, false, &host_type_of<Number>}, bytes, 0};
    if constexpr (std::is_integral_v<Number>)
        number.number =
            static_cast<std::uint64_t>(read_as<Number>(bytes));  // NOLINT(bugprone-signed-char-misuse)
    return number;
}

inline argument number_at(const void* bytes, scalar type) {
    // In the order of `scalar`.
    constexpr argument (*readers[])(const void*) = {nullptr,
                                                    number_at<std::int8_t>,
                                                    number_at<std::uint8_t>,
                                                    number_at<std::int16_t>,
                                                    number_at<std::uint16_t>,
                                                    number_at<std::int32_t>,
                                                    number_at<std::uint32_t>,
                                                    number_at<std::int64_t>,
                                                    number_at<std::uint64_t>,
                                                    number_at<half>,
                                                    number_at<float>,
                                                    number_at<double>};
    return readers[static_cast<int>(type)](bytes);
}

/// The context's own sampler with the settings of `native`, whose handle the driver may reuse.
inline std::shared_ptr<sampler_state> sampler_like(const queue_ptr& queue, cl_sampler native,
                                                   call_site where) {
    const auto ask = [&](cl_sampler_info key) {
        return query<cl_uint>(where, clGetSamplerInfo, native, key);
    };
    return core::make_sampler(queue, ask(CL_SAMPLER_NORMALIZED_COORDS) != 0, ask(CL_SAMPLER_ADDRESSING_MODE),
                              ask(CL_SAMPLER_FILTER_MODE), where);
}

/// The kind of argument that a memory object is, or nothing if the core has no such kind.
inline std::optional<argument_kind> kind_of_memory(cl_mem_object_type type) {
    if (type == CL_MEM_OBJECT_BUFFER) return argument_kind::buffer;
    for (const auto& image : image_types)
        if (image.native == type) return image.argument;
    return std::nullopt;
}

inline cl_mem_object_type memory_type_of(argument_kind kind) {
    return kind == argument_kind::buffer ? CL_MEM_OBJECT_BUFFER : image_type_of(kind).native;
}

/// An argument for memory whose elements have `element`'s size. It points to `view`.
inline argument memory_argument(argument_kind kind, const memory_span& view, const host_type* element) {
    const std::uint64_t length =
        kind == argument_kind::buffer ? view.bytes / element->size : volume(view.memory->image_size);
    return {{kind, false, element}, &view, length};
}

/// Converts the arguments of one kernel, launch after launch, without allocating.
class raw_arguments {
public:
    explicit raw_arguments(const kernel_facts& facts)
        : latest_(facts.parameters.size()), samplers_(facts.parameters.size()) {
        for (const kernel_facts::parameter& parameter : facts.parameters)
            parameters_.push_back(
                {parameter.kind, parameter.type, raw_type(std::max<std::uint64_t>(parameter.size, 1))});
    }

    /// False if some argument is neither a value nor a memory object that the core can take.
    bool convert(const queue_ptr& queue, borrowed_memory& memory, const raw_launch& launch) {
        // It never shrinks, so an argument that is still converted is still there.
        count_ = launch.arguments.size();
        if (converted_.size() < count_) converted_.resize(count_);
        for (std::size_t i = 0; i < count_; ++i) {
            const raw_argument& raw = launch.arguments[i];
            if (raw.type == raw_argument::known::is_memory)
                memory.confirm(read_as<cl_mem>(raw.data), launch.where);
            if (!is_still_converted(raw, i) && !convert_one(queue, memory, launch, i)) return false;
        }
        return true;
    }

    std::span<const argument> all() const { return {converted_.data(), count_}; }

private:
    struct expected {
        binding kind;
        builtin_type type;
        const host_type* raw;  ///< Of the size of its value or element.
    };

    /// The handle that a parameter was last given, if that was memory.
    struct latest_memory {
        cl_mem native = nullptr;
        memory_lifetimes::flag destroyed;
    };

    bool is_still_converted(const raw_argument& raw, std::size_t index) const {
        if (index >= latest_.size() || latest_[index].native == nullptr) return false;
        const bool is_handle = raw.size == sizeof(cl_mem) && raw.data != nullptr &&
                               raw.type != raw_argument::known::is_integer &&
                               raw.type != raw_argument::known::is_real;
        return is_handle && read_as<cl_mem>(raw.data) == latest_[index].native && !*latest_[index].destroyed;
    }

    bool convert_one(const queue_ptr& queue, borrowed_memory& memory, const raw_launch& launch,
                     std::size_t index) {
        const raw_argument& raw = launch.arguments[index];
        // The launch refuses surplus arguments by their number.
        const bool is_surplus = index >= parameters_.size();
        const expected parameter =
            is_surplus ? expected{binding::value, {}, raw_type(1)} : parameters_[index];
        if (!is_surplus) latest_[index].native = nullptr;
        const bool may_be_handle = raw.size == sizeof(cl_mem) && raw.type != raw_argument::known::is_real &&
                                   (raw.type != raw_argument::known::is_integer || is_zero(raw));
        const bool takes_memory = is_buffer(parameter.kind) || is_image(parameter.kind);
        if (raw.type == raw_argument::known::is_memory || (takes_memory && may_be_handle))
            return convert_memory(queue, memory, launch, index, parameter);
        if (raw.data == nullptr) {
            converted_[index] = local_memory(raw, parameter);
        } else if (parameter.kind == binding::sampler && may_be_handle) {
            samplers_[index] = sampler_like(queue, read_as<cl_sampler>(raw.data), launch.where);
            converted_[index] = {{argument_kind::sampler, false, nullptr}, samplers_[index].get(), 0};
        } else {
            converted_[index] = value(raw, parameter);
        }
        return true;
    }

    static bool is_zero(const raw_argument& raw) { return read_as<cl_mem>(raw.data) == nullptr; }

    CLSAFE_OUT_OF_LINE bool convert_memory(const queue_ptr& queue, borrowed_memory& memory,
                                           const raw_launch& launch, std::size_t index,
                                           const expected& parameter) {
        const raw_argument& raw = launch.arguments[index];
        if (raw.data == nullptr || is_zero(raw)) {
            converted_[index] = {{argument_kind::null, false, nullptr}, nullptr, 0};
            return true;
        }
        auto* const native = read_as<cl_mem>(raw.data);
        const borrowed_memory::entry* borrowed = memory.find(native);
        if (borrowed == nullptr) {
            if (launch.is_memory != nullptr && !launch.is_memory(native)) return false;
            borrowed = &memory.borrow(queue, native, launch.where);
        }
        const std::optional<argument_kind> kind = kind_of_memory(borrowed->type);
        if (!kind) return false;
        converted_[index] = memory_argument(*kind, borrowed->view, parameter.raw);
        if (parameter.kind != binding::value) latest_[index] = {native, borrowed->destroyed};
        return true;
    }

    static argument local_memory(const raw_argument& raw, const expected& parameter) {
        return {
            {argument_kind::local, false, parameter.raw}, nullptr, divide_up(raw.size, parameter.raw->size)};
    }

    static argument value(const raw_argument& raw, const expected& parameter) {
        const bool same_size = raw.size == parameter.raw->size;
        const bool is_scalar =
            parameter.kind == binding::value && parameter.type && parameter.type.lanes == 1;
        if (!same_size || !is_scalar)
            return {
                {argument_kind::bytes, false, same_size ? parameter.raw : raw_type(raw.size)}, raw.data, 0};
        const scalar type = parameter.type.element;
        if (const host_type* other = contradicting_type(raw, type))
            return {{argument_kind::bytes, false, other}, raw.data, 0};
        return number_at(raw.data, type);
    }

    /// The caller's type, if it has an integer's bits for a `float` or `double`, or the reverse.
    static const host_type* contradicting_type(const raw_argument& raw, scalar wanted) {
        const bool narrow = raw.size == sizeof(float);
        if (raw.type == raw_argument::known::is_real && is_integer(wanted))
            return narrow ? &host_type_of<float> : &host_type_of<double>;
        if (raw.type == raw_argument::known::is_integer && (wanted == scalar::f32 || wanted == scalar::f64))
            return narrow ? &host_type_of<std::int32_t> : &host_type_of<std::int64_t>;
        return nullptr;
    }

    std::vector<expected> parameters_;
    std::vector<argument> converted_;
    std::size_t count_ = 0;
    std::vector<latest_memory> latest_;                     ///< By parameter.
    std::vector<std::shared_ptr<sampler_state>> samplers_;  ///< By parameter.
};

}  // namespace clsafe::detail
