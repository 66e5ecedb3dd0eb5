// The edit that lets a moved `__constant` argument share its pointers with the program's own constants.
//
// After the move, `dot` in
//
//     __constant float own[3] = {1, 2, 1};
//     float dot(__constant float* w) { ... }
//     __kernel void k(__constant float* large, ...) { ... dot(large) + dot(own) + own[1] ... }
//
// takes a `__global const` pointer. OpenCL C 1.2 has no variables in that space, so the variant gets a buffer
// with a copy of `own`, and every pointer that is made from `own` leads to the copy. `own[1]` still reads the
// original. Strings are copied likewise. A second kernel fills the buffer once, with one work-item for each
// byte.
#pragma once

#include "../analysis/constant_groups.hpp"
#include "draft.hpp"

namespace clsafe::detail {

class constant_copy_edit {
public:
    /// `groups` are those that move. Call it before any other edit of the kernel's body.
    static void apply(variant_draft& draft, const id_set& groups) {
        constant_copy_edit edit{draft};
        for (const own_constant& own : draft.summary.own_constants) {
            if (!groups.contains(own.group)) continue;
            if (own.typedef_name != no_id) edit.keep_constant(own);
            if (own.is_pointed_to) edit.copy_variable(own.variable);
        }
        if (groups.contains(draft.summary.string_group)) {
            for (const node_id string : draft.summary.pointed_strings) edit.copy_string(string);
        }
        if (draft.result.constant_copy_bytes != 0) edit.add_filling_kernel();
    }

private:
    explicit constant_copy_edit(variant_draft& draft) : draft_{draft}, tree_{draft.tree} {}

    /// The type of `place`, which has the type `id`, in another address space.
    std::string type_in(std::string_view space, std::string place, type_id id) const {
        std::string lengths;
        for (; tree_.types.is_array(id); id = tree_.types[id].target) {
            lengths += join({"[sizeof ", place, " / sizeof ", place, "[0]]"});
            place += "[0]";
        }
        return join({"__typeof__(", space, " __typeof__(((void)0, ", place, "))", lengths, ")"});
    }

    /// The variable has its address space from a typedef, which has moved.
    void keep_constant(const own_constant& own) {
        const type_id named = typedef_in(tree_.types, tree_.variables[own.variable].type);
        const std::string place = join({"(*(", tree_.types[named].name, "*)0)"});
        draft_.edits.respell(own.typedef_name, type_in("__constant", place, named));
    }

    /// Adds the statement that fills a copy to `code`, and returns the expression for that copy.
    std::string add_copy(const std::string& original, type_id type, std::uint64_t alignment,
                         std::string& code) {
        const std::uint64_t offset = rounded_up(draft_.result.constant_copy_bytes, alignment);
        const std::uint64_t bytes = tree_.types.size_of(type);
        draft_.result.constant_copy_bytes = offset + bytes;
        code += join({"if (clsafe_byte - ", offset, " < ", bytes, ") clsafe_constants[clsafe_byte] = ",
                      "((__constant char*)&", original, ")[clsafe_byte - ", offset, "];\n"});
        return join({"(*(", type_in("__global const", original, type), "*)(clsafe_state->constants + ",
                     offset, "))"});
    }

    void copy_variable(variable_id id) {
        constexpr std::uint64_t widest_vector = 128;
        const variable& copied = tree_.variables[id];
        draft_.stand_ins[id] =
            add_copy(std::string{copied.name}, copied.type, std::max(widest_vector, copied.stated_alignment),
                     copied.function == no_id ? outer_copies_ : inner_copies_);
    }

    void copy_string(node_id id) {
        constexpr std::uint64_t alignment = 16;
        const std::string original = draft_.source.spelling(tree_[id].tokens);
        draft_.replace(id, add_copy(original, tree_[id].type, alignment, outer_copies_));
        for (const function_id owner : draft_.summary.functions)
            draft_.additions[owner].uses_state |= tree_.is_within(id, tree_.functions[owner].body);
    }

    /// The kernel's outermost declarations of types and constants, which the filling kernel repeats.
    std::string constant_declarations() const {
        const auto is_constant = [&](node_id declarator) {
            const variable& declared = tree_.variables[tree_[declarator].symbol];
            return declared.stored == storage::lasting || declared.value;
        };
        std::string text;
        for (const node_id statement : tree_.children(tree_.functions[draft_.summary.entry].body)) {
            if (tree_[statement].kind != node_kind::declaration) continue;
            if (std::ranges::all_of(tree_.children(statement), is_constant)) text += draft_.text(statement);
        }
        return text;
    }

    void add_filling_kernel() {
        draft_.state_members += "    __global const char* constants;\n";
        draft_.additions[draft_.summary.entry].prologue += "clsafe_state->constants = clsafe_constants;\n";
        draft_.library += "clsafe_inline size_t clsafe_own_byte(void) { return get_global_id(0); }\n";
        draft_.appendix +=
            join({"__kernel void ", constant_copy_kernel, "(__global char* clsafe_constants) {\n",
                  "const clsafe_size clsafe_byte = clsafe_own_byte();\n", outer_copies_,
                  inner_copies_.empty() ? "" : constant_declarations(), inner_copies_, "}\n"});
    }

    variant_draft& draft_;
    const syntax_tree& tree_;
    std::string outer_copies_;  ///< The statements that copy variables which are declared outside the kernel.
    std::string inner_copies_;
};

/// Makes a pointer to a copied variable lead to the copy. Call it before the node's other edits.
inline void point_to_copy(variant_draft& draft, node_id id) {
    const syntax_tree& tree = draft.tree;
    if (tree[id].kind != node_kind::variable || !draft.stand_ins.contains(tree[id].symbol)) return;
    if (tree.use_of(tree.innermost_part(id)) != place_use::address) return;
    draft.state();
    draft.replace(id, draft.place_of(tree[id].symbol));
}

}  // namespace clsafe::detail
