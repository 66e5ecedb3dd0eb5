// Builds the expression that replaces an access: its operands first, then its checks, then the access if they
// pass.
//
//     ({ __auto_type k = i + 1; int ok = 1; ok &= clsafe_index32(..., k, length); float v = 0; if (ok) v =
//     x[k]; v; })
//
// Each operand is evaluated once, in the order in which the compiler evaluates the original.
#pragma once

#include "draft.hpp"

namespace clsafe::detail {

/// Whether an expression is a statement whose value nothing uses.
inline bool is_discarded(const syntax_tree& tree, node_id expression) {
    const node& user = tree[tree[expression].parent];
    if (user.kind != node_kind::expression) return false;
    const node_id around = tree[user.parent].parent;
    return around == no_id || tree[around].kind != node_kind::block_value;
}

class guarded_block {
public:
    /// `outer` is the expression that is replaced.
    guarded_block(variant_draft& draft, node_id outer)
        : draft_{draft}, tree_{draft.tree}, outer_{outer}, passed_{join({"clsafe_ok", outer})} {}

    void add_statement(std::string_view statement) { statements_ += statement; }

    /// Evaluates an operand, and returns what stands for it from then on. A constant stands for itself,
    /// because only as a literal is 0 a null pointer or an event, and so do images, of which there can be no
    /// copies.
    std::string operand(node_id id) {
        const type_kind kind = tree_.type_of(id).kind;
        const node& inner = tree_[tree_[id].kind == node_kind::cast ? tree_.child(id, 0) : id];
        const bool is_constant = inner.kind == node_kind::constant || (inner.value && !inner.has_effects);
        if (is_constant || kind == type_kind::image || kind == type_kind::opaque)
            return "(" + draft_.text(id) + ")";
        std::string copy = join({"clsafe_operand", id});
        if (must_hide_value(id)) statements_ += "volatile ";
        statements_ += join({variant_draft::start_of_copy(copy), draft_.text(id), ")); "});
        return copy;
    }

    /// Like `operand`, for the right side of `+=` or `-=`. The compiler fuses a product there with the
    /// addition, so the product itself stays in place and only its factors are evaluated before.
    std::string addend(node_id id) {
        std::string opening;
        std::string closing;
        for (;; id = tree_.children(id).back()) {
            const node& outer = tree_[id];
            const bool is_sign = outer.kind == node_kind::unary && outer.op <= operation::subtract;
            const bool is_idle_cast =
                outer.kind == node_kind::cast && tree_.types.same(outer.type, tree_[tree_.child(id, 0)].type);
            if (!is_sign && !is_idle_cast && outer.kind != node_kind::comma) break;
            if (outer.kind == node_kind::comma) statements_ += draft_.text(tree_.child(id, 0)) + "; ";
            if (!is_sign) continue;
            opening += outer.op == operation::add ? "+(" : "-(";
            closing += ")";
        }
        if (tree_[id].kind != node_kind::binary || tree_[id].op != operation::multiply)
            return opening + operand(id) + closing;
        const std::string left = operand(tree_.child(id, 0));
        return join({opening, left, " * ", operand(tree_.child(id, 1)), closing});
    }

    /// Adds a call of a function from check_library.hpp. `arguments` follow the state.
    void add_check(std::string_view function, std::string_view arguments) {
        checks_ += join({passed_, " &= ", function, "(", draft_.state(), ", ", arguments, "); "});
    }

    /// A name for whether all checks have passed, for use in the access itself.
    const std::string& passed() const { return passed_; }

    /// The access always runs.
    void finish_unguarded(std::string_view access) {
        draft_.replace(outer_, join({opening(), access, "; })"}));
    }

    /// The access runs only if the checks have passed. If not, its value is zero.
    void finish(std::string_view access) {
        const type& given = tree_.type_of(outer_);
        // spans.hpp needs the new value of a pointer that is stepped in memory.
        const bool is_unused = given.kind != type_kind::pointer && is_discarded(tree_, outer_);
        if (given.kind == type_kind::void_type || is_unused) {
            return draft_.replace(outer_, join({opening(), "if (", passed_, ") ", access, "; ",
                                                draft_.join_mark(), "(void)0; })"}));
        }
        const std::string of_type = join({"__typeof__(((void)0, ", access, "))"});
        const std::string result = join({"clsafe_result", outer_});
        // A struct may have a `const` member, so it is never assigned.
        const bool is_struct = given.kind == type_kind::record || given.kind == type_kind::unknown;
        const std::string statements =
            is_struct
                ? join({"struct { ", of_type, " clsafe_zero; } ", result, " = {}; "})
                : join({of_type, " ", result, " = 0; if (", passed_, ") ", result, " = (", access, "); "});
        const std::string value =
            is_struct ? join({passed_, " ? (", access, ") : ", result, ".clsafe_zero"}) : result;
        draft_.replace(outer_, join({opening(), statements, last_statement(of_type, value), " })"}));
    }

private:
    /// A check takes its object's address, which is one half of what the driver's defect needs.
    bool must_hide_value(node_id operand) const {
        if (!draft_.quirks.truncates_known_constant_addresses || draft_.summary.constant_bytes == 0)
            return false;
        const type& given = tree_.type_of(operand);
        return given.kind == type_kind::pointer && tree_.types[given.target].space == address_space::constant;
    }

    /// An optimiser that sees the zero joins the check with a branch on the value. If that branch leads to a
    /// barrier, PoCL takes it only for a group's first work-item, and the others would go unchecked.
    std::string last_statement(std::string_view of_type, std::string_view value) {
        if (!draft_.quirks.miscompiles_branches_near_barriers || !draft_.summary.may_wait())
            return join({value, ";"});
        const std::string hidden = join({"clsafe_hidden", outer_});
        return join({of_type, " volatile ", hidden, " = ", value, "; ", draft_.join_mark(), hidden, ";"});
    }

    std::string opening() const { return join({"({ ", statements_, "int ", passed_, " = 1; ", checks_}); }

    variant_draft& draft_;
    const syntax_tree& tree_;
    node_id outer_;
    std::string passed_;
    std::string statements_;
    std::string checks_;
};

}  // namespace clsafe::detail
