// The edit that lets a variant run any part of a range.
//
// A variant is always launched from id 0, because drivers narrow the global offset. Each call that asks for a
// position is replaced by one that adds the hidden words, so that it gives what it would in one whole launch:
//
//     get_global_id(0)   becomes   clsafe_get_global_id(clsafe_state, 0)
//
// The mask ends surplus work-items, which fill the last group of a range that the group size does not divide.
#pragma once

#include "draft.hpp"

namespace clsafe::detail {

/// Whether the kernel needs a mask to keep the compiler from proving that a whole group runs its loops.
inline bool needs_mask_for_compiler(const kernel_summary& summary, const driver_quirks& quirks) {
    if (!quirks.aborts_on_loops_in_switch || !summary.has(uses::loop) || summary.may_wait()) return false;
    const syntax_tree& tree = summary.tree();
    bool has_switch = false;
    for (const function_id owner : summary.functions) {
        for_each_evaluated(tree, tree.functions[owner].body,
                           [&](node_id id) { has_switch |= tree[id].kind == node_kind::switch_on; });
    }
    return has_switch;
}

class slice_edit {
public:
    explicit slice_edit(variant_draft& draft) : draft_{draft} {}

    void visit(node_id id) {
        const node& call = draft_.tree[id];
        if (call.kind != node_kind::call || call.symbol != no_id) return;
        if ((draft_.source.builtin_of(id).features & uses::position) == 0) return;
        const std::string_view name = draft_.source[call.name].text;
        define(name);
        const std::string dimension = call.child_count == 0 ? "0" : draft_.text(draft_.tree.child(id, 0));
        draft_.replace(id, join({"clsafe_", name, "(", draft_.state(), ", (", dimension, "))"}));
    }

    /// One launch of a variant has fewer than 2^32 work-items in each dimension.
    std::string mask() {
        draft_.library += "clsafe_inline int clsafe_is_surplus(clsafe_item* clsafe_state) {\n    return 0";
        for (unsigned dimension = 0; dimension < draft_.form.dimensions; ++dimension) {
            draft_.library += join({" | ((uint)get_global_id(", dimension, ") >= (uint)",
                                    draft_.word(word_meaning::item_count, dimension), ")"});
        }
        draft_.library += ";\n}\n";
        return "if (clsafe_is_surplus(clsafe_state)) return;\n";
    }

    /// Adds the function that stands for a built-in one, unless it is there.
    void define(std::string_view name) {
        if (one_of(name, defined_)) return;
        defined_ += join({name, " "});
        const std::string value = value_of(name);
        draft_.library += join({"clsafe_inline size_t clsafe_", name,
                                "(clsafe_item* clsafe_state, uint d) {\n    return ", value, ";\n}\n"});
    }

private:
    /// The word of the dimension `d`, or `beyond` for a dimension that the range does not have.
    std::string by_dimension(word_meaning meaning, const char* beyond) {
        std::string choice = "(";
        for (unsigned dimension = 0; dimension < draft_.form.dimensions; ++dimension) {
            choice += join({"d == ", dimension, " ? ", draft_.word(meaning, dimension), " : "});
        }
        return join({choice, beyond, ")"});
    }

    std::string value_of(std::string_view name) {
        if (name == "get_global_id") return "get_global_id(d) + " + by_dimension(word_meaning::first_id, "0");
        if (name == "get_global_size") return by_dimension(word_meaning::global_size, "1");
        if (name == "get_global_offset") return by_dimension(word_meaning::global_offset, "0");
        if (name == "get_group_id")
            return "get_group_id(d) + " + by_dimension(word_meaning::first_group, "0");
        if (name == "get_num_groups") {
            const std::string count = by_dimension(word_meaning::group_count, "1");
            return join({count, " != 0 ? ", count, " : get_num_groups(d)"});
        }
        std::string linear_id = "0";
        for (unsigned dimension = draft_.form.dimensions; dimension-- > 0;) {
            linear_id =
                join({"(", linear_id, ") * ", draft_.word(word_meaning::global_size, dimension),
                      " + get_global_id(", dimension, ") + ", draft_.word(word_meaning::first_id, dimension),
                      " - ", draft_.word(word_meaning::global_offset, dimension)});
        }
        return linear_id;
    }

    variant_draft& draft_;
    std::string defined_;
};

}  // namespace clsafe::detail
