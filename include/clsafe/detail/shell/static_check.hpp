// Compares the arguments of a launch with the kernel's source, at compile time.
//
// Each argument type is reduced to an `argument_shape`, which is plain data. Ordinary `constexpr` functions
// compare the shapes with the parameters that the source's outline gives, and return the first mistake as a
// `finding`. `CLSAFE_REPORT` turns that into one compile error. What a source does not tell for certain
// passes here, and the core checks it before the first launch.
#pragma once

#include "../lex/outlined_kernel.hpp"
#include "describe.hpp"
#include "mistakes.hpp"

namespace clsafe::detail {

/// Makes the outline and a tiny second one. If that fits the budget for constant evaluation, so does the
/// outline alone.
constexpr bool rehearse_outline(std::string_view text) {
    return outline{text}.complete && !outline{"#if 1"}.complete;
}

/// A source up to this size is outlined without a rehearsal.
inline constexpr std::size_t max_unrehearsed_bytes = 16 * 1024;

/// A rehearsal that exceeds the compiler's budget for constant evaluation is only a failed substitution, and
/// not a compile error.
template <const source& Source>
concept can_outline = Source.text.size() <= max_unrehearsed_bytes || requires {
    typename std::enable_if_t<rehearse_outline(Source.text)>;
};

template <const source& Source>
inline constexpr outline outline_of = can_outline<Source> ? outline{Source.text} : outline{};

template <const source& Source, fixed_string Name>
inline constexpr outlined_kernel kernel_in = find_kernel(outline_of<Source>, Name.view());

struct argument_shape {
    argument_kind kind;
    bool is_const;
    bool crosses;  ///< Its bytes mean the same on a device.
    host_type type;
};

template <class Argument, class Traits = argument_traits<Argument>>
inline constexpr argument_shape shape_of{
    Traits::kind, Traits::is_const, Traits::crosses,
    host_type_of<std::conditional_t<Traits::crosses, typename Traits::element, no_element>>};

/// Whether a host type certainly is not the source's. A struct for a vector is compared at run time.
constexpr bool differs(const host_type& host, const parameter& target) {
    if (!target.type || host.untyped) return false;
    if (target.rows && host.size > target.type.size())
        return host.builtin && !same_scalar(host.builtin.element, host.any_sign, target.type.element);
    return host.builtin ? !same_elements(host, target.type) : host.size != target.type.size();
}

constexpr mistake check_kind(const argument_shape& given, binding kind) {
    if (!given.crosses) return mistake::cannot_cross;
    if (kind == binding::unknown || kind == binding::foreign || binds_to(given.kind, kind))
        return mistake::none;
    if (is_buffer(kind)) return mistake::needs_buffer;
    if (is_image(kind)) return mistake::needs_image;
    if (kind == binding::local) return mistake::needs_local;
    if (kind == binding::sampler) return mistake::needs_sampler;
    return mistake::needs_value;
}

constexpr mistake check_number(scalar from, scalar to) {
    if (converts(from, to)) return mistake::none;
    if (is_integer(from)) return mistake::half_bits;
    return is_integer(to) ? mistake::real_for_integer : mistake::narrowing;
}

constexpr mistake wrong_type(binding kind) {
    if (kind == binding::value) return mistake::value_type;
    if (kind == binding::local) return mistake::local_type;
    return is_image(kind) ? mistake::pixel_type : mistake::element_type;
}

/// Whether the kernel certainly writes through the parameter.
constexpr bool writes(const outline& text, const outlined_kernel& kernel, const parameter& target) {
    return target.write_only || (target.kind == binding::global && !target.read_only &&
                                 assigns_through(text, kernel.body, target.name));
}

constexpr bool may_be_integer(const parameter& target) {
    if (target.kind != binding::value) return target.kind == binding::unknown;
    return !target.type || (is_integer(target.type.element) && target.type.lanes == 1);
}

constexpr mistake check_against_source(const outline& text, const outlined_kernel& kernel,
                                       const parameter& target, const argument_shape& given) {
    if (given.kind == argument_kind::step_begin)
        return may_be_integer(target) ? mistake::none : mistake::steps_not_integers;
    const mistake wrong_kind = check_kind(given, target.kind);
    if (wrong_kind != mistake::none) return wrong_kind;
    if (target.kind == binding::unknown || given.kind == argument_kind::null) return mistake::none;
    if (given.kind == argument_kind::number && target.type && target.type.lanes == 1)
        return check_number(given.type.builtin.element, target.type.element);
    if (differs(given.type, target)) return wrong_type(target.kind);
    return given.is_const && writes(text, kernel, target) ? mistake::const_output : mistake::none;
}

inline constexpr parameter unknown_parameter{};

/// How many of the kernel's parameters an argument fills. `steps` fills two.
constexpr std::size_t parameters_filled(const argument_shape& given) {
    return given.kind == argument_kind::step_begin ? 2 : 1;
}

constexpr finding check_launch(const outline& text, const outlined_kernel& kernel,
                               std::initializer_list<argument_shape> arguments) {
    std::size_t filled = 0;
    for (const argument_shape& given : arguments) filled += parameters_filled(given);
    const bool known = kernel.verdict == lookup::found;
    if (known && filled < kernel.parameters.size)
        return {mistake::too_few, filled + 1, kernel.parameters.items[filled].name};
    if (known && filled > kernel.parameters.size) return {mistake::too_many, kernel.parameters.size + 1, {}};
    std::size_t index = 0;
    for (const argument_shape& given : arguments)
        for (std::size_t part = 0; part < parameters_filled(given); ++part, ++index) {
            const parameter& target = known ? kernel.parameters.items[index] : unknown_parameter;
            const mistake found = check_against_source(text, kernel, target, given);
            if (found != mistake::none) return {found, index + 1, target.name};
        }
    return {};
}

/// All that can be checked without a signature.
constexpr finding check_crossing(std::initializer_list<argument_shape> arguments) {
    std::size_t position = 0;
    for (const argument_shape& given : arguments) {
        ++position;
        if (!given.crosses) return {mistake::cannot_cross, position, {}};
    }
    return {};
}

/// The names of a source's kernels, as in "blur sharpen", for the error about one that is missing.
template <const source& Source>
constexpr auto kernel_names_in() {
    constexpr auto listed = [] {
        constexpr std::size_t max_characters = 160;
        small_list<char, max_characters> text;
        for (const function_head& head : outline_of<Source>.heads) {
            if (!head.kernel || one_of(head.name.view(), {text.items, text.size})) continue;
            if (text.size != 0) text.push(' ');
            for (const char character : head.name.view()) text.push(character);
        }
        return text;
    }();
    return as_name<listed.size>({listed.items, listed.size});
}

/// Fails to compile if the finding is a mistake. A macro, since each level of templates adds lines to the
/// error.
#define CLSAFE_REPORT(found)                                                                                 \
    sizeof(::clsafe::detail::mistake_in<                                                                     \
           ::clsafe::detail::parameter_number<(found).position,                                              \
                                              ::clsafe::detail::as_name<(found).name.size()>((found).name)>, \
           (found).what>)

}  // namespace clsafe::detail
