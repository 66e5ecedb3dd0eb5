// Finds kernels in which neighbouring work-items go down a column of some buffer, as a transposition does:
//
//     out[x * height + y] = in[y * width + x];
//
// A CPU runs a row of work-items in turn. In such a kernel a long row touches a new cache line with each of
// them, so it is better run in square groups.
#pragma once

#include "model.hpp"

namespace clsafe::detail {

/// Whether an access outside all loops multiplies the id of dimension 0 by something that is not a constant.
inline bool walks_columns(const index_model& model) {
    const symbolic::term_id across = model.ids[0].item;
    if (!model.is_complete || across == symbolic::undefined_term) return false;
    id_set has_id;
    id_set has_scaled_id;
    has_id.add(across);
    for (symbolic::term_id id = across + 1; id < model.terms.size(); ++id) {
        const symbolic::term& examined = model.terms[id];
        bool has_constant = false;
        for (const symbolic::term_id operand : examined.operands) {
            if (operand == no_id) continue;
            if (has_id.contains(operand)) has_id.add(id);
            if (has_scaled_id.contains(operand)) has_scaled_id.add(id);
            has_constant |= model.terms[operand].kind == symbolic::term_kind::constant;
        }
        if (examined.op == operation::multiply && has_id.contains(id) && !has_constant) has_scaled_id.add(id);
    }
    for (const symbolic::touch& touched : model.touches) {
        if (touched.loop == no_id && has_scaled_id.contains(touched.offset)) return true;
    }
    return false;
}

}  // namespace clsafe::detail
