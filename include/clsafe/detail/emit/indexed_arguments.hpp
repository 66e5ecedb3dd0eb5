// The cheapest kind of check: `x[i]` of an argument `x`, whose index is compared with a length in 32 bits.
#pragma once

#include "draft.hpp"

namespace clsafe::detail {

/// Whether the variant lowers the alignment that the access assumes.
inline bool is_realigned(const variant_draft& draft, access_id id) {
    const memory_access& access = draft.summary.accesses[id];
    return draft.form.realigned.contains(id) && access.doubted_alignment != 0 &&
           access.uncheckable_because == nullptr;
}

/// The parameter `x` if the access is just `x[i]` and can be checked by its index. Otherwise none.
inline std::uint32_t indexed_argument(const variant_draft& draft, access_id id) {
    const syntax_tree& tree = draft.tree;
    const memory_access& access = draft.summary.accesses[id];
    if (!draft.form.has_small_arguments || access.kind != access_kind::place || is_realigned(draft, id))
        return no_id;
    if (tree[access.addressed].kind != node_kind::subscript || tree.pointer_of(access.addressed) == no_id)
        return no_id;
    const variable_id pointer = tracked_variable(tree, access.pointer);
    if (pointer == no_id || tree.variables[pointer].is_assigned) return no_id;
    const std::vector<variable_id>& parameters = tree.functions[draft.summary.entry].parameters;
    const auto found = std::find(parameters.begin(), parameters.end(), pointer);
    return found == parameters.end() ? no_id : static_cast<std::uint32_t>(found - parameters.begin());
}

/// An expression for the number of an argument's elements.
inline std::string length_of_argument(variant_draft& draft, std::uint32_t parameter,
                                      std::string_view element_size) {
    return join({"(clsafe_uint)", draft.word(word_meaning::window_bytes, parameter), " / (clsafe_uint)",
                 element_size});
}

}  // namespace clsafe::detail
