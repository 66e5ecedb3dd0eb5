// Describes the C++ types of a launch, for the compile-time checks and for the core, which has no templates.
//
// `argument_traits` tells what kind of argument a type is: `const buffer<float>` is a const buffer of
// `float`. `pack` writes a value of that type as the core's plain `argument`. `parameter_traits` and
// `signature_of` do the same for the words of a declared signature, such as `in<float, n>`.
#pragma once

#include "../../buffer.hpp"
#include "../../image.hpp"
#include "../../parameters.hpp"

namespace clsafe::detail {

/// The element type of what has no elements, such as a sampler.
struct no_element {
    char unused;
};

template <argument_kind Kind, class Element, std::size_t Length = std::dynamic_extent>
struct argument_form {
    using element = std::remove_const_t<Element>;
    static constexpr argument_kind kind = Kind;
    static constexpr bool is_const = std::is_const_v<Element>;
    static constexpr std::size_t length = Length;
    static constexpr bool is_handle = false;
};

/// `core::launch`, or a function that first resolves raw handles.
using launcher = void (*)(kernel_state&, const queue_ptr&, const launch_control*, const launch_range&,
                          std::span<const argument>);

/// The element of memory that another library owns. It stands for whatever the parameter takes.
struct any_element {
    char unused;
};
template <>
inline constexpr host_type host_type_of<any_element>{{}, 1, 1, members_of<any_element>, false, false, true};

/// clhpp.hpp specialises this for the classes of CLHPP. Such a form has `is_handle` set, and has the static
/// members `fill(argument&, value)` and `launch`.
template <class T>
struct handle_form {};

template <class T>
constexpr auto value_form() {
    constexpr argument_kind kind =
        scalar_of<T>() != scalar::none ? argument_kind::number : argument_kind::bytes;
    if constexpr (std::is_same_v<T, std::nullptr_t>)
        return argument_form<argument_kind::null, no_element>{};
    else if constexpr (std::is_same_v<T, steps>)
        return argument_form<argument_kind::step_begin, std::int64_t>{};
    else if constexpr (std::is_same_v<T, sampler>)
        return argument_form<argument_kind::sampler, no_element>{};
    else if constexpr (requires { handle_form<T>::is_handle; })
        return handle_form<T>{};
    else
        return argument_form<kind, T>{};
}

// These overloads take pointers, so that a class derived from a buffer counts as a buffer too. The first one
// takes every other type, as `Value`.
template <class Value>
decltype(value_form<Value>()) form_of(...);
template <class, class T, std::size_t Length>
argument_form<argument_kind::buffer, T, Length> form_of(const buffer<T, Length>*);
template <class, class T>
argument_form<argument_kind::buffer, T> form_of(const buffer_view<T>*);
template <class, class T, unsigned Dimensions, bool Array>
argument_form<image_type_for<Dimensions, Array>.argument, T> form_of(const image<T, Dimensions, Array>*);
template <class, class T, auto Size>
argument_form<argument_kind::local, T> form_of(const local<T, Size>*);
template <class, class T>
argument_form<argument_kind::per_item, T> form_of(const per_item<T>*);
template <class, class T>
argument_form<argument_kind::chunked, T> form_of(const chunked<T>*);

/// `Argument` may be const, but is not a reference.
template <class Argument,
          class Form = decltype(form_of<std::remove_const_t<Argument>>(std::declval<Argument*>()))>
struct argument_traits : Form {
    using form = Form;
    static constexpr bool in_memory = is_device_memory(form::kind);
    static constexpr bool is_const =
        form::is_const || (in_memory && std::is_const_v<Argument> && !form::is_handle);
    /// A `std::span`, whose bytes are only an address on the host.
    static constexpr bool is_span = form::kind == argument_kind::bytes && requires { Argument::extent; };
    static constexpr bool crosses =
        form::kind == argument_kind::number || (detail::crosses<typename form::element>() && !is_span &&
                                                (in_memory || !holds_pointer<typename form::element>()));
    static constexpr std::size_t width = form::kind == argument_kind::step_begin ? 2 : 1;
};

/// Writes the core's form of an argument, which may refer to `value`, and returns where the next one goes.
template <class Argument>
argument* pack(argument* out, Argument& value) {
    using traits = argument_traits<Argument>;
    using enum argument_kind;
    constexpr argument_kind kind = traits::kind;
    constexpr bool has_type = traits::is_handle || (kind != null && kind != sampler);
    constexpr const host_type* type = has_type ? &host_type_of<typename traits::element> : nullptr;
    *out = {{kind, traits::is_const, type}, std::addressof(value), 0};
    if constexpr (traits::is_handle) {
        traits::form::fill(*out, value);
    } else if constexpr (kind == number && is_integer(scalar_of<typename traits::element>())) {
        out->number = static_cast<std::uint64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
    } else if constexpr (traits::in_memory) {
        out->data = &span_of(value);
        out->number = value.size();
    } else if constexpr (kind == step_begin) {
        out[1] = {{step_end, false, out->type}, nullptr, static_cast<std::uint64_t>(value.last)};
        out->number = static_cast<std::uint64_t>(value.first);
    } else if constexpr (kind == local) {
        out->number = value.size;
    } else if constexpr (kind == sampler) {
        out->data = state_of(value);
    } else if constexpr (kind == chunked) {
        out->data = &value.data_;
        out->number = value.size_;
    }
    return out + traits::width;
}

template <binding Kind, class Element, auto Size = any_size{}, bool Input = false, bool Output = false,
          std::size_t Width = 1>
struct parameter_form {
    using element = std::remove_const_t<Element>;
    static constexpr binding kind = Kind;
    static constexpr bool input = Input;
    static constexpr bool output = Output;
    static constexpr std::size_t width = Width;  ///< How many of the kernel's parameters it stands for.
    static constexpr bool typed = !std::is_same_v<Element, no_element>;
    static constexpr bool valid_contract = contract_of<Size>.valid;
    static constexpr equation contract = contract_of<Size>.as_equation();
    static constexpr std::span<const equation> range_contract{};
};

template <class T, auto Size, bool Input, bool Output>
struct memory_form : parameter_form<binding::global, T, Size, Input, Output> {};
template <class T, unsigned Dimensions, bool Array, auto Size, bool Input, bool Output>
struct memory_form<image<T, Dimensions, Array>, Size, Input, Output>
    : parameter_form<image_type_for<Dimensions, Array>.parameter, T, Size, Input, Output> {};

template <class T>
struct parameter_traits : parameter_form<binding::value, T> {};
template <class T, auto Size>
struct parameter_traits<in<T, Size>> : memory_form<T, Size, true, false> {};
template <class T, auto Size>
struct parameter_traits<out<T, Size>> : memory_form<T, Size, false, true> {};
template <class T, auto Size>
struct parameter_traits<inout<T, Size>> : memory_form<T, Size, true, true> {};
template <class T, auto Size>
struct parameter_traits<constant<T, Size>> : parameter_form<binding::constant, T, Size, true> {};
template <class T, auto Size>
struct parameter_traits<local<T, Size>> : parameter_form<binding::local, T, Size> {};
template <class T, auto Size>
struct parameter_traits<length<T, Size>> : parameter_form<binding::value, T, Size> {
    static constexpr bool valid_contract = contract_of<Size>.valid && is_integer(scalar_of<T>());
};
template <>
struct parameter_traits<sampler> : parameter_form<binding::sampler, no_element> {};
template <>
struct parameter_traits<steps> : parameter_form<binding::value, no_element, any_size{}, false, false, 2> {};
template <auto... Sizes>
struct parameter_traits<over<Sizes...>>
    : parameter_form<binding::unknown, no_element, any_size{}, false, false, 0> {
    static constexpr bool valid_contract =
        sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3 && (contract_of<Sizes>.valid && ...);
    static constexpr std::array<equation, sizeof...(Sizes)> range_contract{
        contract_of<Sizes>.as_equation()...};
};

/// A declared signature in the core's form.
template <class... Params>
struct signature_of {
    static constexpr auto parameters = [] {
        std::array<declared_parameter, (parameter_traits<Params>::width + ... + 0)> all{};
        [[maybe_unused]] std::size_t filled = 0;
        [[maybe_unused]] const auto add = [&]<class Traits>(Traits) {
            const host_type* const type = Traits::typed ? &host_type_of<typename Traits::element> : nullptr;
            for (std::size_t i = 0; i != Traits::width; ++i)
                all[filled + i] = {Traits::kind, Traits::input, Traits::output, type, Traits::contract};
            filled += Traits::width;
        };
        (add(parameter_traits<Params>{}), ...);
        return all;
    }();
    static constexpr std::span<const equation> over = [] {
        std::span<const equation> last;
        ((last = parameter_traits<Params>::range_contract), ...);
        return last;
    }();
    static constexpr declared_signature value{parameters, over};
};

}  // namespace clsafe::detail
