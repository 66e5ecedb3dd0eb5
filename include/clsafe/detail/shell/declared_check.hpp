// Checks a declared signature, such as `kernel<in<float, n>, out<float, n>>`, at compile time.
//
// There are three checks: of the signature alone, of the signature against the source, and of the arguments
// of a launch against the signature. They work as those of static_check.hpp do.
#pragma once

#include "static_check.hpp"

namespace clsafe::detail {

/// One word of a declared signature, as plain data.
struct parameter_shape {
    binding kind;
    bool input;
    bool output;
    bool typed;
    bool crosses;  ///< Its bytes mean the same on a device.
    bool valid_contract;
    /// How many of the kernel's parameters it stands for: 2 for `steps`, and 0 for `over`.
    std::size_t width;
    host_type type;
    equation contract;
};

template <class Param, class Traits = parameter_traits<Param>>
inline constexpr parameter_shape declared_shape{
    Traits::kind,
    Traits::input,
    Traits::output,
    Traits::typed,
    crosses<typename Traits::element>(),
    Traits::valid_contract,
    Traits::width,
    host_type_of<
        std::conditional_t<crosses<typename Traits::element>(), typename Traits::element, no_element>>,
    Traits::contract};

/// Solves the contracts of a signature, with the given lengths where they are static. With `structure_only`
/// there are no lengths, and it asks only whether a launch will determine every dim.
template <std::size_t Size>
constexpr finding check_contracts(const std::array<parameter_shape, Size>& declared,
                                  std::span<const equation> over, const std::size_t* lengths,
                                  bool structure_only) {
    constexpr std::size_t max_range_dimensions = 3;
    equation equations[Size + max_range_dimensions] = {};
    for (std::size_t i = 0; i < Size; ++i) {
        equations[i] = declared[i].contract;
        if (structure_only) continue;
        equations[i].known = lengths[i] != std::dynamic_extent;
        equations[i].actual = lengths[i];
    }
    for (std::size_t i = 0; i < over.size() && structure_only; ++i) equations[Size + i] = over[i];
    contract_solver solver;
    const std::size_t broken = solver.solve(equations, structure_only);
    if (broken != contract_solver::all_hold) return {mistake::static_length, broken + 1, {}};
    for (std::size_t i = 0; i < Size + max_range_dimensions && structure_only; ++i)
        for (const term& part : equations[i].expression)
            if (!solver.determined({&part, 1}))
                return {mistake::undetermined, i < Size ? i + 1 : Size, part.name};
    return {};
}

constexpr mistake check_declared(const outline& text, const outlined_kernel& kernel, const parameter& target,
                                 const parameter_shape& declared) {
    if (target.kind == binding::unknown) return mistake::none;
    if (target.kind != declared.kind) return mistake::declared_space;
    const bool is_steps = declared.width == 2;
    if (is_steps && target.type && !is_integer(target.type.element)) return mistake::steps_not_integers;
    if (declared.typed && differs(declared.type, target)) return mistake::declared_type;
    if (declared.output && target.read_only) return mistake::declared_output;
    if (declared.input && !declared.output && writes(text, kernel, target)) return mistake::declared_input;
    return mistake::none;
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
        const finding alone = check_alone();
        if (alone.what != mistake::none || kernel.verdict != lookup::found) return alone;
        if (signature_of<Params...>::parameters.size() != kernel.parameters.size)
            return {mistake::declared_count, kernel.parameters.size, {}};
        std::size_t index = 0;
        for (const parameter_shape& declared : shapes)
            for (std::size_t part = 0; part < declared.width; ++part, ++index) {
                const parameter& target = kernel.parameters.items[index];
                const mistake found = check_declared(text, kernel, target, declared);
                if (found != mistake::none) return {found, index + 1, target.name};
            }
        return {};
    }

    template <class Argument, std::size_t Index>
    static constexpr mistake check_argument() {
        using given_element = typename argument_traits<Argument>::element;
        constexpr parameter_shape declared = shapes[Index];
        constexpr argument_shape given = shape_of<Argument>;
        if ((declared.width == 2) != (given.kind == argument_kind::step_begin)) return mistake::needs_steps;
        const mistake wrong_kind = check_kind(given, declared.kind);
        if (wrong_kind != mistake::none) return wrong_kind;
        if (!declared.typed || given.kind == argument_kind::null || given.type.untyped) return mistake::none;
        if (given.kind == argument_kind::number && declared.type.builtin && declared.type.builtin.lanes == 1)
            return check_number(given.type.builtin.element, declared.type.builtin.element);
        constexpr bool same[] = {same_element<given_element, typename parameter_traits<Params>::element>()...,
                                 false};
        if (!same[Index]) return wrong_type(declared.kind);
        return given.is_const && declared.output ? mistake::const_output : mistake::none;
    }

    template <class... Arguments, std::size_t... Indices>
    static constexpr finding check_call(std::index_sequence<Indices...>) {
        constexpr std::size_t wanted = ((parameter_traits<Params>::width != 0 ? 1 : 0) + ... + 0);
        if constexpr (sizeof...(Arguments) < wanted) {
            return {mistake::too_few, sizeof...(Arguments) + 1, {}};
        } else if constexpr (sizeof...(Arguments) > wanted) {
            return {mistake::too_many, wanted + 1, {}};
        } else {
            constexpr mistake each[] = {check_argument<Arguments, Indices>()..., mistake::none};
            for (std::size_t i = 0; i != wanted; ++i)
                if (each[i] != mistake::none) return {each[i], i + 1, {}};
            constexpr std::size_t lengths[] = {argument_traits<Arguments>::length..., std::dynamic_extent};
            return check_contracts(shapes, {}, lengths, false);
        }
    }

    /// Gives a finding the name that the source has for its parameter.
    static constexpr finding named(finding found, const outlined_kernel& kernel) {
        std::size_t index = 0;
        for (std::size_t i = 0; i + 1 < found.position && i != shapes.size(); ++i) index += shapes[i].width;
        if (found.name.empty() && index < kernel.parameters.size)
            found.name = kernel.parameters.items[index].name;
        return found;
    }
};

}  // namespace clsafe::detail
