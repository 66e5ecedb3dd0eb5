// The last layer of the walk over a function: its statements.
//
// Each statement is visited once. At the top of a loop, every variable that the loop assigns becomes a
// `carried` term, which the host bounds for each launch. Nothing is concluded from a loop's having ended,
// because a checked variant leaves loops early after a fault. At a label, all that is kept is what was
// settled before the function's first jump.
#pragma once

#include "expressions.hpp"

namespace clsafe::detail::symbolic {

class function_walker final : expression_walker {
public:
    /// Walks one call of a function, and returns its result.
    static value run(kernel_walk& kernel, const function& walked, call_frame frame) {
        function_walker walker{kernel, walked, std::move(frame)};
        for (const node_id statement : walker.tree_.children(walked.body)) {
            if (walker.tree_[statement].first_descendant == walker.outline_.first_jump)
                walker.settle_before_jumps();
            walker.walk(statement);
        }
        walker.leave_function(walker.values_.undefined(walked.result));
        const path& returned = walker.returned_;
        return returned.is_reachable ? returned.variables.front().lanes
                                     : walker.values_.undefined(walked.result);
    }

private:
    /// A `switch` whose body is being walked.
    struct open_switch {
        node_id node = no_id;
        term_id tested = undefined_term;
        scalar type = whole_number;
        path entry;
        bool has_default = false;
    };

    function_walker(kernel_walk& kernel, const function& walked, call_frame frame)
        : expression_walker{kernel, std::move(frame)}, function_{walked} {}

    void walk(node_id id) override {
        ++draft_.steps;
        if (!draft_.has_steps_left()) return;
        ++kernel_.depth;
        // clang-format off
        switch (tree_[id].kind) {
            case node_kind::declaration:
            case node_kind::block: for (const node_id inner : tree_.children(id)) walk(inner); break;
            case node_kind::declarator: declare(id); break;
            case node_kind::if_else: walk_if(id); break;
            case node_kind::switch_on: walk_switch(id); break;
            case node_kind::case_label: enter_case(id); break;
            case node_kind::label: enter_label(); break;
            case node_kind::go_to: jump(id); break;
            case node_kind::while_loop:
            case node_kind::do_loop:
            case node_kind::for_loop: walk_loop(id); break;
            case node_kind::break_out: ++breaks_; leave_to(broken_); break;
            case node_kind::continue_loop: ++continues_; leave_to(continued_); break;
            case node_kind::return_from: walk_return(id); break;
            default: for (const node_id inner : tree_.children(id)) evaluate(inner);
        }
        // clang-format on
        --kernel_.depth;
    }

    void declare(node_id id) {
        const variable& declared = tree_.variables[tree_[id].symbol];
        if (declared.stored == storage::lasting) return;
        const std::uint32_t slot = outline_.slot_of(tree_[id].symbol);
        if (slot != no_id) path_.variables[slot].lanes = values_.undefined(declared.type);
        if (tree_[id].child_count == 0) return;
        evaluate(tree_.child(id, 0));
        if (slot != no_id) path_.variables[slot].lanes = value_as(tree_.child(id, 0), declared.type);
    }

    term_id evaluate_condition(node_id condition) {
        if (tree_[condition].kind == node_kind::empty) return terms_.constant(1);
        evaluate(condition);
        return truth_of(condition);
    }

    /// Follows a chain of `else if` in a loop, and then merges its branches from the last to the first.
    void walk_if(node_id id) {
        std::vector<path> branches;
        while (id != no_id && tree_[id].kind == node_kind::if_else && draft_.has_steps_left()) {
            path otherwise = draft_.split(path_, evaluate_condition(tree_.child(id, 0)));
            walk(tree_.child(id, 1));
            branches.push_back(std::exchange(path_, std::move(otherwise)));
            id = tree_[id].child_count == 3 ? tree_.child(id, 2) : no_id;
        }
        if (id != no_id) walk(id);
        for (; !branches.empty(); branches.pop_back()) draft_.merge(path_, std::move(branches.back()));
    }

    void leave_to(path& target) {
        draft_.merge(target, draft_.branch(path_, terms_.constant(1)));
        path_.is_reachable = false;
    }

    void walk_return(node_id id) {
        if (tree_[id].child_count == 0) return leave_function(values_.undefined(function_.result));
        evaluate(tree_.child(id, 0));
        leave_function(value_as(tree_.child(id, 0), function_.result));
    }

    /// `returned_` has one variable: the result.
    void leave_function(const value& result) {
        ++jumps_;
        if (result != no_value) {
            draft_.merge(returned_,
                         {path_.is_reachable, path_.guard, {{result, values_.lane_type(function_.result)}}});
        }
        path_.is_reachable = false;
    }

    void walk_switch(node_id id) {
        const node_id tested = tree_.child(id, 0);
        evaluate(tested);
        const bool is_known = values_.integer_lanes(tree_[tested].type) == 1;
        open_switch opened{id, is_known ? value_of(tested)[0] : undefined_term,
                           promoted(values_.lane_type(tree_[tested].type)),
                           draft_.branch(path_, terms_.constant(1))};
        const std::size_t earlier_escapes = jumps_ + continues_;
        const std::size_t earlier_breaks = breaks_;
        open_switch* const outer_switch = std::exchange(switch_, &opened);
        path outer_broken = std::exchange(broken_, {});
        path_.is_reachable = false;
        walk(tree_.child(id, 1));
        draft_.merge(path_, std::exchange(broken_, std::move(outer_broken)));
        if (!opened.has_default) draft_.merge(path_, draft_.branch(opened.entry, no_case_matches()));
        if (jumps_ + continues_ == earlier_escapes) path_.guard = opened.entry.guard;
        switch_ = outer_switch;
        breaks_ = earlier_breaks;
    }

    term_id case_matches(node_id label) {
        if (!tree_[label].value || switch_->tested == undefined_term) return terms_.unknown_condition();
        return terms_.compare(operation::equal, switch_->tested,
                              terms_.constant(*tree_[label].value, switch_->type));
    }

    bool is_default(node_id label) const { return (*draft_.summary.source)[tree_[label].name].is("default"); }

    /// Tests the first few cases that stand directly in the switch. An unknown condition stands for any
    /// others.
    term_id no_case_matches() {
        constexpr int most_cases = 16;
        const node_id body = tree_.child(switch_->node, 1);
        draft_.steps += body - tree_[body].first_descendant;
        term_id none = terms_.constant(1);
        int cases = 0;
        for (node_id id = tree_[body].first_descendant; id < body; ++id) {
            if (tree_[id].kind != node_kind::case_label || is_default(id)) continue;
            if (tree_[id].parent != body || ++cases > most_cases)
                return terms_.both(none, terms_.unknown_condition());
            none = terms_.both(none, terms_.negation(case_matches(id)));
        }
        return none;
    }

    void enter_case(node_id id) {
        if (switch_ == nullptr || outline_.has_label_in(id, id)) return enter_label();
        switch_->has_default |= is_default(id);
        draft_.merge(path_,
                     draft_.branch(switch_->entry, is_default(id) ? no_case_matches() : case_matches(id)));
    }

    void settle_before_jumps() {
        settled_ = path_;
        for (const assignment_site& site : outline_.assignments_in(outline_.first_jump, function_.body)) {
            const std::uint32_t slot = outline_.slot_of(site.variable);
            if (slot != no_id)
                settled_.variables[slot].lanes = values_.undefined(tree_.variables[site.variable].type);
        }
    }

    void enter_label() {
        ++jumps_;
        path_ = draft_.branch(settled_, terms_.unknown_condition());
    }

    /// A jump backwards is a loop of which nothing is known, and a checked variant may skip it.
    void jump(node_id id) {
        ++jumps_;
        const bool is_backwards = tree_[id].symbol < id;
        if (!is_backwards || !path_.is_reachable) {
            path_.is_reachable = false;
            return;
        }
        const loop_id outer = terms_.current_loop;
        open_loop(id).repeat = path_.guard;
        terms_.current_loop = outer;
        draft_.restrict_to(path_, terms_.unknown_condition());
    }

    loop_model& open_loop(node_id id) {
        loop_model& opened = draft_.model.loops.emplace_back();
        opened.summary_loop = draft_.summary_loop_at(id);
        opened.parent =
            std::exchange(terms_.current_loop, static_cast<loop_id>(draft_.model.loops.size() - 1));
        opened.entry = path_.guard;
        opened.body = path_.guard;
        opened.counter = terms_.carried(whole_number);
        return opened;
    }

    /// Gives a new term to each lane that a loop may change. Returns their places: 4 times the slot, plus the
    /// lane.
    std::vector<std::uint32_t> carry_variables(node_id first, node_id last, loop_model& loop) {
        id_set places;
        for (const assignment_site& site : outline_.assignments_in(first, last)) {
            ++draft_.steps;
            const std::uint32_t slot = outline_.slot_of(site.variable);
            if (slot == no_id) continue;
            const bool keeps_object = site.is_step && types_.is_pointer(tree_.variables[site.variable].type);
            const value& lanes = path_.variables[slot].lanes;
            for (std::uint32_t lane = 0; lane < lanes.size(); ++lane) {
                if (keeps_object && lane != offset_lane) continue;
                if (lanes[lane] != no_id && lanes[lane] != undefined_term) places.add(4 * slot + lane);
            }
        }
        std::vector<std::uint32_t> carried = places.members();
        for (const std::uint32_t place : carried) {
            tracked_value& variable = path_.variables[place / 4];
            const term_id made = terms_.carried(variable.lane_type);
            const term_id start = std::exchange(variable.lanes[place % 4], made);
            loop.variables.push_back({made, start, made});
        }
        return carried;
    }

    /// The loop may end here, whatever its condition says.
    void may_leave_loop() { draft_.merge(broken_, draft_.branch(path_, terms_.unknown_condition())); }

    void test_loop_condition(node_id loop, loop_id index) {
        const node_id tested = tree_.condition_of(loop);
        const term_id condition = evaluate_condition(tested);
        if (tree_[tested].has_effects) may_leave_loop();
        draft_.model.loops[index].condition = condition;
        draft_.restrict_to(path_, condition);
    }

    /// Walks the body of a loop, up to where `continue` arrives.
    void walk_body(node_id loop) {
        const std::size_t earlier_continues = continues_;
        path outer_continued = std::exchange(continued_, {});
        walk(tree_.body_of(loop));
        draft_.merge(path_, std::exchange(continued_, std::move(outer_continued)));
        continues_ = earlier_continues;
    }

    void walk_loop(node_id id) {
        const node_kind kind = tree_[id].kind;
        if (kind == node_kind::for_loop) walk(tree_.child(id, 0));
        const node_id first =
            kind == node_kind::for_loop ? tree_.child(id, 0) + 1 : tree_[id].first_descendant;
        if (outline_.has_label_in(first, id)) enter_label();
        if (!path_.is_reachable) return;
        const guard_id entry = path_.guard;
        const std::size_t earlier_jumps = jumps_;
        const std::size_t earlier_breaks = breaks_;
        path outer_broken = std::exchange(broken_, {});
        if (kind == node_kind::do_loop && tree_[tree_.condition_of(id)].value == std::uint64_t{0}) {
            walk_body(id);
        } else {
            walk_iteration(id, first);
        }
        draft_.merge(path_, std::exchange(broken_, std::move(outer_broken)));
        breaks_ = earlier_breaks;
        path_.guard = outline_.has_label_in(first, id) ? settled_.guard : entry;
        if (jumps_ != earlier_jumps) draft_.restrict_to(path_, terms_.unknown_condition());
    }

    /// Walks one iteration that stands for all. The paths that leave the loop end up in `broken_`.
    void walk_iteration(node_id id, node_id first) {
        const node_kind kind = tree_[id].kind;
        const std::vector<std::uint32_t> places = carry_variables(first, id, open_loop(id));
        const loop_id index = terms_.current_loop;
        const std::size_t earlier_escapes = jumps_ + breaks_;
        const std::size_t earlier_continues = continues_;
        may_leave_loop();
        if (kind != node_kind::do_loop) test_loop_condition(id, index);
        for (loop_id inner = index + 1; inner < draft_.model.loops.size(); ++inner)
            draft_.model.loops[inner].is_in_condition |= draft_.model.loops[inner].parent == index;
        draft_.model.loops[index].body = path_.guard;
        walk_body(id);
        if (kind == node_kind::for_loop) evaluate_condition(tree_.child(id, 2));
        if (kind == node_kind::do_loop) {
            may_leave_loop();
            test_loop_condition(id, index);
        }

        // Compilers disagree on which loop a `continue` in a condition or a step belongs to.
        draft_.model.is_complete &= continues_ == earlier_continues;
        loop_model& loop = draft_.model.loops[index];
        if (path_.is_reachable) loop.repeat = path_.guard;
        const bool is_counted = kind == node_kind::for_loop && loop.summary_loop != no_id &&
                                draft_.summary.loops[loop.summary_loop].is_counted;
        loop.ends_by_condition = is_counted && path_.is_reachable && jumps_ + breaks_ == earlier_escapes &&
                                 !tree_[tree_.condition_of(id)].has_effects;
        for (std::size_t i = 0; i < places.size() && path_.is_reachable; ++i) {
            loop.variables[i].next = path_.variables[places[i] / 4].lanes[places[i] % 4];
        }
        terms_.current_loop = loop.parent;
        path_.is_reachable = false;
    }

    const function& function_;
    // The paths that have left for the end of the function, of a loop or switch, and of a loop's body.
    path returned_;
    path broken_;
    path continued_;
    path settled_;  ///< What holds at every label.
    open_switch* switch_ = nullptr;
    std::size_t jumps_ = 0;  ///< How many returns, gotos and labels have been passed.
    // How many have been passed whose loop or switch is still open.
    std::size_t breaks_ = 0;
    std::size_t continues_ = 0;
};

}  // namespace clsafe::detail::symbolic
