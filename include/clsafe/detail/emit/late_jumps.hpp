// The edit that leaves only one way out of the code behind a conditional barrier.
//
// PoCL copies the rest of the kernel for each such way, and sends a whole group along that of its first
// work-item (join_marks.hpp). So a jump is put off until the ways have met:
//
//     if (n > 3) { barrier(CLK_LOCAL_MEM_FENCE); if (me > 2) { jump = 1; goto meet; } step(); meet: ; }
//     if (jump == 1) return;
//
// The jump may then leave an outer region late, and is put off again. A loop is left by its condition.
#pragma once

#include "../analysis/late_jumps.hpp"
#include "draft.hpp"

namespace clsafe::detail {

class late_jump_edit {
public:
    /// Pauses and inspection put jumps off in their own ways. With them, only a `continue` is edited.
    late_jump_edit(variant_draft& draft, bool is_inspected)
        : draft_{draft},
          tree_{draft.tree},
          puts_off_{!is_inspected && draft.form.resumes == resumption::none} {}

    void open_function() {
        regions_.reset();
        has_variables_ = false;
        const bool has_barrier = (draft_.summary.features_of[draft_.current] & uses::barrier) != 0;
        if (has_barrier && draft_.quirks.miscompiles_branches_near_barriers)
            regions_.emplace(draft_.summary, draft_.current);
    }

    void visit(node_id id) {
        if (!regions_) return;
        if (is_escape(tree_[id]) || tree_[id].kind == node_kind::go_to) edit_jump(id);
        if (const auto found = after_owner_.find(id); found != after_owner_.end()) {
            if (tree_.is_loop(id)) leave_by_condition(id);
            draft_.wrap(id, "{ ", join({draft_.join_mark(), found->second, "} "}));
        }
        if (const auto found = owner_by_last_.find(id); found != owner_by_last_.end())
            add_meeting({found->second, id});
    }

private:
    using region = late_jumps::region;

    bool is_function(const region& left) const { return tree_[left.owner].parent == no_id; }
    bool is_next_round(node_id jump, const region& left) const {
        return tree_[jump].kind == node_kind::continue_loop && tree_.is_loop(left.owner);
    }
    const type& result_type() const { return tree_.types[tree_.functions[draft_.current].result]; }
    bool returns_number() const {
        return result_type().kind == type_kind::number && result_type().is_portable;
    }

    /// A jump that ends its region is one way out, unless others lead to that end too.
    bool is_only_way_out(node_id jump, const region& left) const {
        const bool ends_block = tree_[left.last].kind == node_kind::block &&
                                tree_[jump].parent == left.last && tree_.children(left.last).back() == jump;
        return (jump == left.last || ends_block) && !owner_by_last_.contains(left.last);
    }

    std::string jump_to_end_of(const region& left) {
        owner_by_last_[left.last] = left.owner;
        return join({"goto clsafe_meet", left.last});
    }

    void edit_jump(node_id jump) {
        region left = regions_->region_left(jump, jump);
        if (left.owner == no_id || is_only_way_out(jump, left)) return;
        if (is_next_round(jump, left))
            return draft_.edits.respell(tree_[jump].tokens.begin, jump_to_end_of(left));
        const bool has_value = tree_[jump].child_count != 0;
        if (!puts_off_ || (has_value && !returns_number())) return;

        declare_variables();
        const std::string original = has_value ? "return clsafe_result;" : draft_.text(jump);
        const std::string keep_value =
            has_value ? join({"clsafe_result = (", draft_.text(tree_.child(jump, 0)), "); "}) : "";
        draft_.replace(jump,
                       join({"{ ", keep_value, "clsafe_jump = ", jump, "; ", jump_to_end_of(left), "; }"}));
        // After each statement that it has left, the jump is made, or put off again.
        while (!is_function(left)) {
            const bool has_arrived =
                tree_[jump].kind == node_kind::break_out && target_of_escape(tree_, jump) == left.owner;
            const region next = has_arrived ? region{} : regions_->region_left(jump, left.owner);
            const bool is_last = next.owner == no_id || is_next_round(jump, next);
            const std::string onward = has_arrived           ? ""
                                       : next.owner == no_id ? original
                                                             : jump_to_end_of(next) + ";";
            after_owner_[left.owner] += join(
                {"if (clsafe_jump == ", jump, ") { ", is_last ? "clsafe_jump = 0; " : "", onward, " } "});
            if (is_last) return;
            left = next;
        }
    }

    void declare_variables() {
        if (std::exchange(has_variables_, true)) return;
        std::string& prologue = draft_.additions[draft_.current].prologue;
        prologue += "int clsafe_jump = 0;\n";
        if (returns_number()) prologue += join({result_type().number.name(), " clsafe_result;\n"});
    }

    /// The condition is hidden from the optimiser, which would make a way of its own for a jump.
    void leave_by_condition(node_id loop) {
        draft_.wrap_condition(loop, "({ volatile int clsafe_goes_on = clsafe_jump == 0 && (",
                              "); clsafe_goes_on; })");
        if (tree_[loop].kind != node_kind::for_loop) return;
        const node_id step = tree_.child(loop, 2);
        if (tree_[step].kind != node_kind::empty)
            draft_.wrap(step, "clsafe_jump != 0 ? (void)0 : (void)(", ")");
    }

    /// Returns the code for the end of the case. Work-items that run on into the next case must not be parted
    /// from the others before its label, so then the code goes there.
    std::string leave_case(node_id last) {
        constexpr const char* leave = "if (clsafe_jump != 0) break; ";
        const std::span<const node_id> statements = tree_.children(tree_[last].parent);
        if (is_escape(tree_[last]) || last == statements.back()) return leave;
        draft_.wrap(*std::upper_bound(statements.begin(), statements.end(), last), "",
                    draft_.join_mark() + leave);
        return {};
    }

    void add_meeting(const region& left) {
        std::string meeting = join({" clsafe_meet", left.last, ": ", draft_.join_mark()});
        if (is_function(left) && returns_number()) meeting += "return clsafe_result; ";
        if (tree_[left.owner].kind == node_kind::switch_on) meeting += leave_case(left.last);
        const bool needs_braces = tree_[left.last].parent == left.owner && !is_function(left);
        draft_.wrap(left.last, needs_braces ? "{ " : "", needs_braces ? meeting + "}" : meeting);
    }

    variant_draft& draft_;
    const syntax_tree& tree_;
    bool puts_off_;
    std::optional<late_jumps> regions_;  ///< Of the current function, if it needs the edit.
    bool has_variables_ = false;
    std::unordered_map<node_id, node_id> owner_by_last_;    ///< The regions whose end a jump leads to.
    std::unordered_map<node_id, std::string> after_owner_;  ///< The jumps that are made after a statement.
};

}  // namespace clsafe::detail
