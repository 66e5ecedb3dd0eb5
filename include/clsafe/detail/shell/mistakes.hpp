// The compile errors of kernels. Each check finds the first mistake; `mistake_in` then gives its one
// sentence, with the parameter among its template arguments.
#pragma once

#include "../../contract.hpp"

namespace clsafe::detail {

enum class mistake : std::uint8_t {
    none,
    too_few,
    too_many,
    cannot_cross,
    needs_buffer,
    needs_value,
    needs_local,
    needs_image,
    needs_sampler,
    needs_steps,
    steps_not_integers,
    element_type,
    local_type,
    pixel_type,
    value_type,
    narrowing,
    half_bits,
    real_for_integer,
    const_output,
    static_length,
    not_a_parameter,
    declared_count,
    declared_space,
    declared_type,
    declared_output,
    declared_input,
    bad_contract,
    over_not_last,
    undetermined,
    no_such_kernel,
};

struct finding {
    mistake what = mistake::none;
    std::size_t position = 0;  ///< Of the parameter, counted from 1.
    std::string_view name;
};

template <std::size_t Size>
constexpr fixed_string<Size + 1> as_name(std::string_view text) {
    fixed_string<Size + 1> out;
    for (std::size_t i = 0; i < Size; ++i) out.text[i] = text[i];
    return out;
}

/// Exists only so that the compiler's message shows the parameter's position and name.
template <std::size_t Position, fixed_string Name>
struct parameter_number {};

template <class Parameter, mistake M>
struct mistake_in {
    using enum mistake;
    static_assert(M != too_few, "clsafe: the launch has fewer arguments than the kernel has parameters");
    static_assert(M != too_many, "clsafe: the launch has more arguments than the kernel has parameters");
    static_assert(
        M != cannot_cross,
        "clsafe: this type cannot cross to a device; put host data in a buffer, or pass it as chunked");
    static_assert(
        M != needs_buffer,
        "clsafe: the kernel parameter is a pointer, so it takes a buffer, a view, chunked or nullptr");
    static_assert(M != needs_value,
                  "clsafe: the kernel parameter is passed by value, but the argument is not a value");
    static_assert(
        M != needs_local,
        "clsafe: the kernel parameter is a __local pointer, so it takes local<T>{count} or per_item<T>{}");
    static_assert(M != needs_image,
                  "clsafe: the kernel parameter takes an image of its own number of dimensions");
    static_assert(M != needs_sampler, "clsafe: the kernel parameter takes a sampler");
    static_assert(M != needs_steps, "clsafe: steps must be both declared and passed");
    static_assert(M != steps_not_integers, "clsafe: steps fills two integer parameters");
    static_assert(M != element_type, "clsafe: the buffer's element type differs from the kernel parameter's");
    static_assert(M != local_type,
                  "clsafe: the local memory's element type differs from the kernel parameter's");
    static_assert(M != pixel_type, "clsafe: the image's pixel type differs from the declared one");
    static_assert(M != value_type, "clsafe: the argument's type differs from the kernel parameter's");
    static_assert(M != narrowing,
                  "clsafe: the argument's floating-point type is not the kernel parameter's; write 2.0f for "
                  "a float, or cast");
    static_assert(M != half_bits,
                  "clsafe: an unsigned short may be a number or the bits of a half; pass a clsafe::half");
    static_assert(M != real_for_integer,
                  "clsafe: a floating-point argument is passed for an integer parameter");
    static_assert(M != const_output,
                  "clsafe: a const argument is passed for a parameter that the kernel writes");
    static_assert(M != static_length, "clsafe: the buffer's length breaks the kernel's size contract");
    static_assert(M != not_a_parameter,
                  "clsafe: this type is no parameter; declare memory as in<T>, out<T>, inout<T>, constant<T> "
                  "or local<T>");
    static_assert(M != declared_count,
                  "clsafe: the declared signature has another number of parameters than the source");
    static_assert(M != declared_space,
                  "clsafe: the declared parameter is of another kind or address space than in the source");
    static_assert(M != declared_type, "clsafe: the declared parameter's type differs from the source's");
    static_assert(M != declared_output,
                  "clsafe: the parameter is declared as an output, but is const in the source");
    static_assert(M != declared_input,
                  "clsafe: the parameter is declared as in<>, but the kernel writes to it");
    static_assert(M != bad_contract,
                  "clsafe: a contract has up to 16 dims and whole numbers, none negative; length<> is an "
                  "integer; over<> has 1 to 3 sizes");
    static_assert(M != over_not_last, "clsafe: over<> must come last in a signature");
    static_assert(M != undetermined,
                  "clsafe: nothing determines this dim; it needs an exact length, a length<> or an over<> in "
                  "which it is the only unknown");
    static_assert(M != no_such_kernel, "clsafe: the source has no kernel of that name");
};

template <fixed_string Names>
struct kernels_in_source {};

}  // namespace clsafe::detail
