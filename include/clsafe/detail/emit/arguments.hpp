// The edits that change how buffers reach a kernel: from `__global` memory in place of `__constant`, and at
// an offset.
#pragma once

#include "constant_copies.hpp"

namespace clsafe::detail {

/// Changes every `__constant` keyword in the groups of the moved parameters.
inline void move_constants(variant_draft& draft) {
    id_set groups;
    for (const std::uint32_t parameter : draft.form.moved.members()) {
        const std::uint32_t group = draft.summary.parameters[parameter].constant_group;
        if (group != no_id) groups.add(group);
    }
    id_set keywords;
    for (const auto& [keyword, group] : draft.summary.constant_keywords) {
        if (!groups.contains(group)) continue;
        draft.edits.respell(keyword, "__global const");
        keywords.add(keyword);
    }
    constant_copy_edit::apply(draft, groups);
    // A function whose head changes no longer matches its prototypes. Handing it the state gives it a new
    // name.
    for (const function_id id : draft.summary.functions) {
        const function& changed = draft.tree.functions[id];
        for (token_id token = changed.tokens.begin; token < changed.parameter_tokens.end; ++token) {
            draft.additions[id].uses_state |= keywords.contains(token);
        }
    }
}

/// A view may start at any element, which a sub-buffer may not. So the kernel is given the whole buffer under
/// another name, and declares the user's parameter as a variable. Returns those declarations.
inline std::string shift_arguments(variant_draft& draft) {
    std::string declarations;
    const std::vector<variable_id>& parameters = draft.tree.functions[draft.summary.entry].parameters;
    for (std::uint32_t place = 0; place < parameters.size(); ++place) {
        const kernel_parameter& shifted = draft.summary.parameters[place];
        if (!is_buffer(shifted.declared.kind) || !shifted.is_used) continue;
        const variable& declared = draft.tree.variables[parameters[place]];
        const std::string whole = join({"clsafe_buffer", place});
        const bool is_constant = shifted.declared.kind == binding::constant && !draft.is_moved(place);
        draft.edits.respell(declared.name_token, whole);
        const char* const byte_pointer = is_constant ? "__constant char*" : "__global char*";
        const char* const in_bytes = draft.quirks.crashes_on_byte_pointers ? "clsafe_size" : byte_pointer;
        declarations +=
            join({"__typeof__(", whole, ") ", declared.name, " = (__typeof__(", whole, "))((", in_bytes, ")",
                  whole, " + (clsafe_offset)", draft.word(word_meaning::shift, place), ");\n"});
    }
    return declarations;
}

}  // namespace clsafe::detail
