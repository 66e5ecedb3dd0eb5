// The edit that tells a GPU's compiler that the buffers start at a multiple of 16 bytes. It can then join the
// loads and stores of neighbouring elements.
//
// A compiler takes a pointer parameter to be as aligned as its element. So the parameter gets a wider
// element, and the user's declaration becomes that of a variable:
//
//     (__global const float* x) { ... }
//     (__global clsafe_wide* clsafe_buffer0) {
//         __global const float* x = (__global void*)clsafe_buffer0;
//         ...
//     }
//
// `__builtin_assume` would be shorter, but NVIDIA's compiler then stops treating the buffer as read-only.
#pragma once

#include "draft.hpp"

namespace clsafe::detail {

/// The tokens that declare a parameter such as `__global const float* x`. Empty for any other form, which
/// might not be valid for a variable.
inline std::optional<token_range> plain_pointer_declaration(const kernel_summary& summary,
                                                            std::size_t place) {
    const parsed_source& source = *summary.source;
    const function& kernel = source.tree.functions[summary.entry];
    const token_id name = source.tree.variables[kernel.parameters[place]].name_token;
    if (name + 1 != kernel.parameter_tokens.end && !source[name + 1].is(',')) return std::nullopt;
    token_id first = name;
    int stars = 0;
    for (; first != kernel.parameter_tokens.begin && !source[first - 1].is(','); --first) {
        const token& part = source[first - 1];
        if (!part.is_word() && !part.is('*')) return std::nullopt;
        stars += part.is('*') ? 1 : 0;
    }
    if (stars != 1) return std::nullopt;
    return token_range{first, name + 1};
}

/// The parameters whose elements are less aligned than their buffers can be.
inline id_set alignable_parameters(const kernel_summary& summary) {
    id_set found;
    for (std::size_t place = 0; place < summary.parameters.size(); ++place) {
        const kernel_parameter& examined = summary.parameters[place];
        const bool is_narrow =
            examined.layout.alignment != 0 && examined.layout.alignment < assumed_alignment;
        if (examined.declared.kind != binding::global || !examined.is_used || !is_narrow) continue;
        if (plain_pointer_declaration(summary, place)) found.add(place);
    }
    return found;
}

/// Call it once the parameters have their `restrict`. Returns the declarations of the variables.
inline std::string align_arguments(variant_draft& draft) {
    static_assert(assumed_alignment == 16);
    draft.types += "typedef uint4 clsafe_wide;\n";
    std::string declarations;
    for (const std::uint32_t place : alignable_parameters(draft.summary).members()) {
        const token_range tokens = plain_pointer_declaration(draft.summary, place).value();
        const std::string declared = draft.edits.text(tokens);
        const bool is_restricted = one_of("restrict", declared) || one_of("__restrict", declared);
        const std::string buffer = join({"clsafe_buffer", place});
        draft.edits.replace(tokens,
                            join({"__global clsafe_wide* ", is_restricted ? "__restrict " : "", buffer}));
        declarations += join({declared, " = (__global void*)", buffer, ";\n"});
    }
    return declarations;
}

}  // namespace clsafe::detail
