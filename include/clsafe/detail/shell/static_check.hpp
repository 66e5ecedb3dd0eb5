// Compares arguments, declared signatures and sources at compile time. What a source does not tell for
// certain passes here, and the core checks it before the first launch.
#pragma once

#include "../lex/outlined_kernel.hpp"
#include "describe.hpp"
#include "mistakes.hpp"

namespace clsafe::detail {

/// Does a little more than making the outline takes.
constexpr bool rehearse_outline(std::string_view text) {
    return outline{text}.complete && !outline{"#if 1"}.complete;
}

/// Past the compiler's budget for constant evaluation, a rehearsal is a failed substitution, and no error.
template <const source& Source>
concept can_outline = Source.text.size() <= 16 * 1024 || requires {
    typename std::enable_if_t<rehearse_outline(Source.text)>;
};

template <const source& Source>
inline constexpr outline outline_of = can_outline<Source> ? outline{Source.text} : outline{};

template <const source& Source, fixed_string Name>
inline constexpr outlined_kernel kernel_in = find_kernel(outline_of<Source>, Name.view());

struct argument_shape {
    argument_kind kind;
    bool is_const, crosses;
    host_type type;
};

template <class Argument, class Traits = argument_traits<Argument>>
inline constexpr argument_shape shape_of{
    Traits::kind, Traits::is_const, Traits::crosses,
    host_type_of<std::conditional_t<Traits::crosses, typename Traits::element, no_element>>};

/// Whether a host type certainly is not the source's. A struct for a vector is compared at run time.
constexpr bool differs(const host_type& host, const parameter& p) {
    if (!p.type || host.untyped) return false;
    if (p.rows && host.size > p.type.size())
        return host.builtin && !same_scalar(host.builtin.element, host.any_sign, p.type.element);
    return host.builtin ? !same_elements(host, p.type) : host.size != p.type.size();
}

constexpr mistake check_kind(const argument_shape& a, binding kind) {
    if (!a.crosses) return mistake::cannot_cross;
    if (kind == binding::unknown || kind == binding::foreign || binds_to(a.kind, kind)) return mistake::none;
    return is_buffer(kind)            ? mistake::needs_buffer
           : kind == binding::local   ? mistake::needs_local
           : is_image(kind)           ? mistake::needs_image
           : kind == binding::sampler ? mistake::needs_sampler
                                      : mistake::needs_value;
}

constexpr mistake check_number(scalar from, scalar to) {
    return converts(from, to) ? mistake::none
           : is_integer(from) ? mistake::half_bits
           : is_integer(to)   ? mistake::real_for_integer
                              : mistake::narrowing;
}

constexpr mistake wrong_type(binding kind) {
    return kind == binding::value   ? mistake::value_type
           : kind == binding::local ? mistake::local_type
           : is_image(kind)         ? mistake::pixel_type
                                    : mistake::element_type;
}

constexpr bool writes(const outline& text, const outlined_kernel& kernel, const parameter& p) {
    return p.write_only ||
           (p.kind == binding::global && !p.read_only && assigns_through(text, kernel.body, p.name));
}

constexpr mistake check_against_source(const outline& text, const outlined_kernel& kernel, const parameter& p,
                                       const argument_shape& a) {
    if (a.kind == argument_kind::step_begin)
        return p.kind == binding::unknown || (p.kind == binding::value &&
                                              (!p.type || (is_integer(p.type.element) && p.type.lanes == 1)))
                   ? mistake::none
                   : mistake::steps_not_integers;
    if (const mistake m = check_kind(a, p.kind);
        m != mistake::none || p.kind == binding::unknown || a.kind == argument_kind::null)
        return m;
    if (a.kind == argument_kind::number && p.type && p.type.lanes == 1)
        return check_number(a.type.builtin.element, p.type.element);
    if (differs(a.type, p)) return wrong_type(p.kind);
    return a.is_const && writes(text, kernel, p) ? mistake::const_output : mistake::none;
}

inline constexpr parameter unknown_parameter{};

constexpr finding check_launch(const outline& text, const outlined_kernel& kernel,
                               std::initializer_list<argument_shape> arguments) {
    std::size_t at = 0;
    for (const argument_shape& a : arguments) at += a.kind == argument_kind::step_begin ? 2 : 1;
    const bool known = kernel.verdict == lookup::found;
    if (known && at < kernel.parameters.size)
        return {mistake::too_few, at + 1, kernel.parameters.items[at].name};
    if (known && at > kernel.parameters.size) return {mistake::too_many, kernel.parameters.size + 1, {}};
    at = 0;
    for (const argument_shape& a : arguments)
        for (int part = a.kind == argument_kind::step_begin ? 2 : 1; part > 0; --part, ++at) {
            const parameter& p = known ? kernel.parameters.items[at] : unknown_parameter;
            if (const mistake m = check_against_source(text, kernel, p, a); m != mistake::none)
                return {m, at + 1, p.name};
        }
    return {};
}

constexpr finding check_crossing(std::initializer_list<argument_shape> arguments) {
    std::size_t position = 0;
    for (const argument_shape& a : arguments)
        if (++position; !a.crosses) return {mistake::cannot_cross, position, {}};
    return {};
}

struct parameter_shape {
    binding kind;
    bool input, output, typed, crosses, valid_contract;
    std::size_t width;
    host_type type;
    equation contract;
};

template <class Param, class P = parameter_traits<Param>>
inline constexpr parameter_shape declared_shape{
    P::kind,
    P::input,
    P::output,
    P::typed,
    crosses<typename P::element>(),
    P::valid_contract,
    P::width,
    host_type_of<std::conditional_t<crosses<typename P::element>(), typename P::element, no_element>>,
    P::contract};

/// The contracts of a signature as equations, with the given lengths where they are static.
template <std::size_t Size>
constexpr finding check_contracts(const std::array<parameter_shape, Size>& declared,
                                  std::span<const equation> over, const std::size_t* lengths,
                                  bool structure_only) {
    equation equations[Size + 3] = {};
    for (std::size_t i = 0; i < Size; ++i) {
        equations[i] = declared[i].contract;
        if (!structure_only)
            equations[i].known = lengths[i] != std::dynamic_extent, equations[i].actual = lengths[i];
    }
    for (std::size_t i = 0; i < over.size() && structure_only; ++i) equations[Size + i] = over[i];
    contract_solver solver;
    if (const std::size_t broken = solver.solve(equations, structure_only);
        broken != contract_solver::all_hold)
        return {mistake::static_length, broken + 1, {}};
    for (std::size_t i = 0; i < Size + 3 && structure_only; ++i)
        for (const term& t : equations[i].expression)
            if (!solver.determined({&t, 1})) return {mistake::undetermined, i < Size ? i + 1 : Size, t.name};
    return {};
}

template <class... Params>
struct declared_list {
    static constexpr std::array<parameter_shape, sizeof...(Params)> shapes{declared_shape<Params>...};

    static constexpr finding check_alone() {
        for (std::size_t i = 0; i != shapes.size(); ++i) {
            if (!shapes[i].crosses)
                return {shapes[i].kind == binding::value ? mistake::not_a_parameter : mistake::cannot_cross,
                        i + 1,
                        {}};
            if (!shapes[i].valid_contract) return {mistake::bad_contract, i + 1, {}};
            if (shapes[i].width == 0 && i + 1 != shapes.size()) return {mistake::over_not_last, i + 1, {}};
        }
        return check_contracts(shapes, signature_of<Params...>::over, nullptr, true);
    }

    static constexpr finding check_against(const outline& text, const outlined_kernel& kernel) {
        if (const finding alone = check_alone();
            alone.what != mistake::none || kernel.verdict != lookup::found)
            return alone;
        if (signature_of<Params...>::parameters.size() != kernel.parameters.size)
            return {mistake::declared_count, kernel.parameters.size, {}};
        std::size_t at = 0;
        for (const parameter_shape& d : shapes)
            for (std::size_t part = 0; part < d.width; ++part, ++at) {
                const parameter& p = kernel.parameters.items[at];
                const mistake m = p.kind == binding::unknown ? mistake::none
                                  : p.kind != d.kind         ? mistake::declared_space
                                  : d.width == 2 && p.type && !is_integer(p.type.element)
                                      ? mistake::steps_not_integers
                                  : d.typed && differs(d.type, p)                   ? mistake::declared_type
                                  : d.output && p.read_only                         ? mistake::declared_output
                                  : d.input && !d.output && writes(text, kernel, p) ? mistake::declared_input
                                                                                    : mistake::none;
                if (m != mistake::none) return {m, at + 1, p.name};
            }
        return {};
    }

    template <class Argument, std::size_t Index>
    static constexpr mistake check_argument() {
        using given = argument_traits<Argument>;
        constexpr parameter_shape d = shapes[Index];
        constexpr argument_shape a = shape_of<Argument>;
        if ((d.width == 2) != (a.kind == argument_kind::step_begin)) return mistake::needs_steps;
        if (const mistake m = check_kind(a, d.kind);
            m != mistake::none || !d.typed || a.kind == argument_kind::null || a.type.untyped)
            return m;
        if (a.kind == argument_kind::number && d.type.builtin && d.type.builtin.lanes == 1)
            return check_number(a.type.builtin.element, d.type.builtin.element);
        constexpr bool same[] = {
            same_element<typename given::element, typename parameter_traits<Params>::element>()..., false};
        if (!same[Index]) return wrong_type(d.kind);
        return a.is_const && d.output ? mistake::const_output : mistake::none;
    }

    template <class... Arguments, std::size_t... I>
    static constexpr finding check_call(std::index_sequence<I...>) {
        constexpr std::size_t wanted = ((parameter_traits<Params>::width != 0 ? 1 : 0) + ... + 0);
        if constexpr (sizeof...(Arguments) != wanted) {
            return {sizeof...(Arguments) < wanted ? mistake::too_few : mistake::too_many,
                    (sizeof...(Arguments) < wanted ? sizeof...(Arguments) : wanted) + 1,
                    {}};
        } else {
            constexpr mistake each[] = {check_argument<Arguments, I>()..., mistake::none};
            for (std::size_t i = 0; i != wanted; ++i)
                if (each[i] != mistake::none) return {each[i], i + 1, {}};
            constexpr std::size_t lengths[] = {argument_traits<Arguments>::length..., std::dynamic_extent};
            return check_contracts(shapes, {}, lengths, false);
        }
    }

    /// Gives a finding the name that the source has for its parameter.
    static constexpr finding named(finding f, const outlined_kernel& kernel) {
        std::size_t at = 0;
        for (std::size_t i = 0; i + 1 < f.position && i != shapes.size(); ++i) at += shapes[i].width;
        if (f.name.empty() && at < kernel.parameters.size) f.name = kernel.parameters.items[at].name;
        return f;
    }
};

/// "blur sharpen"
template <const source& Source>
constexpr auto kernel_names_in() {
    constexpr auto listed = [] {
        small_list<char, 160> text;
        for (const function_head& head : outline_of<Source>.heads) {
            if (!head.kernel || one_of(head.name.view(), {text.items, text.size})) continue;
            if (text.size != 0) text.push(' ');
            for (const char c : head.name.view()) text.push(c);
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
