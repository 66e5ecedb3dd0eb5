// Makes one function able to pause and, in a variant that continues, to find its way back to the point.
//
// A loop becomes, in outline:
//
//     { start; if (0) { point1: load; } for (; clsafe_spend(state, cost, condition); step) body
//       if (state->has_paused) { save; goto leave; } }
//
// The way back is a chain of forward jumps: from the top of the function to the head of the outer loop, from
// the top of its body to the next, and so on. No jump enters a loop from the side, so the compiler optimises
// it as before, and PoCL's does not recurse without end. The head of a loop made with `goto` is its label.
#pragma once

#include "frames.hpp"
#include "loop_meters.hpp"

namespace clsafe::detail {

class function_resumer {
public:
    function_resumer(variant_draft& draft, const resume_plan& plan, frame_writer& frames,
                     const function_pauses& pauses)
        : draft_{draft},
          tree_{draft.tree},
          plan_{plan},
          pauses_{pauses},
          is_entry_{pauses.function == draft.summary.entry},
          continues_{draft.form.resumes == resumption::continues},
          number_place_{frames.open_function()},
          codes_(pauses.points.size()),
          meters_{draft, plan.meters} {
        for (std::uint32_t number = 0; number < pauses.points.size(); ++number) {
            const pause_point& point = pauses.points[number];
            if (point.within == no_id) codes_[number] = frames.code_for(pauses.function, point);
            numbers_[key(point.kind, point.node)] = number;
            for (const node_id call : point.calls) numbers_[key(pause_kind::call, call)] = number;
            for (const node_id part : point.remembered)
                declare_memo(part, frames.words_for(tree_[part].type));
            if (point.kind == pause_kind::loop && tree_.is_loop(point.node)) meters_.add(point.node);
        }
        for (std::size_t number = 0; number < pauses.points.size(); ++number) {
            const pause_point& point = pauses.points[number];
            if (point.within != no_id) codes_[number] = frames.code_for(pauses.function, point);
        }
        for (std::size_t number = 0; continues_ && number < pauses.points.size(); ++number) {
            route(number, number);
        }
    }

    /// What the function does first when it is resumed.
    std::string way_back() {
        const std::string read_point =
            join({"clsafe_point = clsafe_frame(clsafe_state)[", number_place_,
                  "]; clsafe_exit = clsafe_frame(clsafe_state)[", number_place_ + 1, "]; "});
        if (!is_entry_)
            return join({"if (clsafe_state->is_resuming) { ", read_point, jumps_from(no_id), "}\n"});
        // Work-items that have finished match no point, and take the same way as those that paused in the
        // tail.
        const std::string last_jump = has_tail() ? label_of(pauses_.stretches.back()) : "clsafe_end";
        return join({"if (clsafe_state->is_resuming) { ", read_point, "} ", draft_.join_mark(),
                     jumps_from(no_id), "goto ", last_jump, ";\n"});
    }

    void visit(node_id id) {
        meters_.visit(id);
        if (jumps_.contains(id) && tree_[id].kind == node_kind::block_value) add_way_into(id);
        if (jumps_.contains(id) && tree_[id].kind == node_kind::label) add_loop_head(id);
        if (memos_.contains(id)) remember(id);
        if (continues_) spell_out_sampler(id);
        if (is_source_call(tree_[id]) && plan_.meters.may_pause_in(tree_[id].symbol)) leave_after_call(id);
        if (const std::optional<std::size_t> number = unit_number(id)) open_unit(id, *number);
        if (tree_.is_loop(id) && plan_.meters.may_pause(id)) edit_loop(id);
        if (tree_[id].kind == node_kind::go_to && plan_.meters.is_metered(id)) edit_jump(id);
        for (const stretch& around : pauses_.stretches) {
            if (std::binary_search(around.exits.begin(), around.exits.end(), id)) defer_exit(around, id);
            if (around.last == id) edit_stretch(around);
        }
    }

private:
    struct level_jump {
        std::string condition;  ///< The points that take it.
        std::string jump;
    };

    bool has_tail() const { return !pauses_.stretches.empty() && pauses_.stretches.back().is_tail; }
    static std::uint32_t key(pause_kind kind, node_id id) {
        return id << 2 | static_cast<std::uint32_t>(kind);
    }
    static std::string label_of(const stretch& named) { return join({"clsafe_stretch", named.last}); }
    std::string& prologue() { return draft_.additions[pauses_.function].prologue; }

    /// The point of a statement, a condition or a step with calls in it.
    std::optional<std::size_t> unit_number(node_id id) const {
        const auto found = numbers_.find(key(pause_kind::call, id));
        if (found == numbers_.end() || pauses_.points[found->second].node != id) return std::nullopt;
        return found->second;
    }

    /// A sampler cannot be kept, and the way back may pass its declaration, so its value stands in for it.
    void spell_out_sampler(node_id id) {
        if (tree_[id].kind != node_kind::variable || tree_.type_of(id).name != "sampler_t") return;
        const variable& sampler = tree_.variables[tree_[id].symbol];
        if (sampler.stored == storage::automatic && sampler.initialiser != no_id)
            draft_.replace(id, "(" + draft_.text(sampler.initialiser) + ")");
    }

    // The way back

    const stretch* stretch_around(node_id id) const {
        for (const stretch& candidate : pauses_.stretches) {
            if (id >= tree_[candidate.first].first_descendant && id <= candidate.last) return &candidate;
        }
        return nullptr;
    }

    /// Whether the way back to a point at the head of a loop leads into the body, past the condition.
    bool is_reached_through_body(const pause_point& point) const {
        if (point.kind == pause_kind::loop) {
            const bool tests_first = tree_[point.node].kind == node_kind::for_loop ||
                                     tree_[point.node].kind == node_kind::while_loop;
            return tests_first && tree_[tree_.condition_of(point.node)].has_effects;
        }
        if (point.kind != pause_kind::call || tree_[point.node].kind >= node_kind::empty) return false;
        const node_id loop = tree_[point.node].parent;
        return tree_[loop].kind == node_kind::do_loop || tree_.condition_of(loop) != point.node;
    }

    std::string load(std::size_t number) const {
        const bool arrives = pauses_.points[number].kind != pause_kind::call;
        return codes_[number].load + (arrives ? "clsafe_state->is_resuming = 0; " : "");
    }

    /// Adds a jump for the point `wanted` at each level on the way to the point `number`, from the inside
    /// out. A level is a loop, a loop's label, a stretch, a statement expression or the function.
    void route(std::size_t wanted, std::size_t number) {
        const pause_point& point = pauses_.points[number];
        const bool is_in_head = point.kind == pause_kind::call && tree_[point.node].kind < node_kind::empty;
        node_id inner = is_in_head ? tree_[point.node].parent : point.node;
        std::string jump = join({"goto clsafe_point", number, ";"});
        const auto add_level = [&](node_id level, std::string next_jump) {
            std::vector<level_jump>& listed = jumps_[level];
            auto same = std::find_if(listed.begin(), listed.end(),
                                     [&](const level_jump& each) { return each.jump == jump; });
            if (same == listed.end()) same = listed.insert(same, {"", jump});
            same->condition += join({" | (clsafe_point == ", wanted, ")"});
            jump = std::move(next_jump);
        };
        if (is_reached_through_body(point)) {
            jump = load(number) + (is_in_head ? "continue;" : "");
            add_level(inner, join({"goto clsafe_loop", inner, ";"}));
        }
        if (pauses_.group_loops.contains(inner)) {
            inner = tree_[inner].symbol;
            jump = load(number);
            add_level(inner, join({"goto clsafe_loop", inner, ";"}));
        }
        // Where the jump leads that was added last. A vote stands after its statement.
        node_id place = point.kind == pause_kind::vote ? inner + 1 : tree_[inner].first_descendant;
        const auto add_labels_from = [&](node_id first) {
            for (node_id label = label_around(place); label != no_id && label >= first;) {
                add_level(label, join({"goto clsafe_loop", label, ";"}));
                place = label;
                label = label_around(place);
            }
        };
        const stretch* around = stretch_around(inner);
        for (; tree_[inner].parent != no_id; inner = tree_[inner].parent) {
            const node_id outer = tree_[inner].parent;
            if (outer == point.within) {
                add_level(outer, "");
                return route(wanted, enclosing_point(point));
            }
            if (around != nullptr && outer > around->last) {
                add_labels_from(tree_[around->first].first_descendant);
                add_level(level_of(*around), join({"goto ", label_of(*around), ";"}));
                if (around->is_tail) return;
                place = tree_[around->first].first_descendant;
                around = nullptr;
            }
            if (tree_.is_loop(outer) && tree_.body_of(outer) == inner) {
                add_labels_from(tree_[inner].first_descendant);
                add_level(outer, join({"goto clsafe_loop", outer, ";"}));
                place = tree_[outer].first_descendant;
            }
            if (tree_[outer].kind == node_kind::block) add_labels_from(tree_[outer].first_descendant);
        }
        add_level(no_id, "");
    }

    /// That of the statement around the statement expression that a point is in.
    std::size_t enclosing_point(const pause_point& point) const {
        return numbers_.at(key(pause_kind::call, point.within));
    }

    /// The nearest label before `place` to which a `goto` at or after `place` leads back, if there is one.
    node_id label_around(node_id place) const {
        node_id nearest = no_id;
        for (const node_id jump : pauses_.backward_jumps) {
            const node_id label = tree_[jump].symbol;
            if (label < place && place <= jump && (nearest == no_id || label > nearest)) nearest = label;
        }
        return nearest;
    }

    void add_way_into(node_id block_value) {
        const token_id brace = tree_[tree_.child(block_value, 0)].tokens.begin;
        const token_id last = end_of_opening(draft_.source, brace);
        draft_.edits.respell(last, join({draft_.source[last].text, "\nif (clsafe_state->is_resuming) { ",
                                         jumps_from(block_value), "} "}));
    }

    /// The code before a loop at which the way back enters it, and the code that then starts its first round.
    std::pair<std::string, std::string> way_through(node_id loop) {
        const std::string enters = join({"clsafe_enters", loop});
        prologue() += join({"int ", enters, " = 0;\n"});
        return {side_entrance(join({"clsafe_loop", loop}), enters + " = 1; "),
                join({"if (", enters, ") { ", enters, " = 0; ", jumps_from(loop), "} "})};
    }

    void add_loop_head(node_id label) {
        const auto [before, first_round] = way_through(label);
        draft_.wrap(label, before, first_round);
    }

    /// A stretch may end with a loop, so its level is numbered apart from the nodes.
    node_id level_of(const stretch& level) const {
        return static_cast<node_id>(tree_.nodes.size()) + level.last;
    }

    /// All work-items of a group take the same jump towards a barrier, though their points differ. PoCL must
    /// see one branch for it, so there the condition is hidden from the optimiser.
    std::string jumps_from(node_id level) {
        std::string code;
        for (const level_jump& each : jumps_[level]) {
            code += join({"{ int clsafe_takes = 0", each.condition, "; ",
                          hidden_from_optimiser("clsafe_takes"), "if (clsafe_takes) { ", each.jump, " } } "});
        }
        return code;
    }

    std::string hidden_from_optimiser(std::string_view variable) {
        if (draft_.join_mark().empty()) return {};
        return join({"__asm__ volatile(\"\" : \"+r\"(", variable, ")); "});
    }

    /// Code that only the way back reaches.
    std::string side_entrance(std::string_view label, std::string_view code) {
        return continues_
                   ? join({draft_.join_mark(), "if (0) { ", label, ": ; ", draft_.join_mark(), code, "} "})
                   : std::string{};
    }

    std::string entrance(std::size_t number) {
        return side_entrance(join({"clsafe_point", number}), load(number));
    }

    // The way out

    std::string save(std::size_t number) const {
        std::string code = codes_[number].save;
        for (std::size_t outer = number; pauses_.points[outer].within != no_id;) {
            outer = enclosing_point(pauses_.points[outer]);
            code += codes_[outer].save;
        }
        return join({code, "clsafe_frame(clsafe_state)[", number_place_, "] = ", number,
                     "; clsafe_frame(clsafe_state)[", number_place_ + 1, "] = clsafe_exit; "});
    }

    const char* function_exit() const { return is_entry_ ? "goto clsafe_end; " : "goto clsafe_leave; "; }

    std::string pause_if_needed(std::size_t number) {
        const stretch* const around = stretch_around(pauses_.points[number].node);
        const std::string leave =
            around != nullptr ? join({"goto clsafe_vote", around->last, "; "}) : function_exit();
        return join({"if (", draft_.state(), "->has_paused) { ", save(number), leave, "} "});
    }

    // Loops

    void edit_loop(node_id loop) {
        std::string before = "{ ";
        if (tree_[loop].kind == node_kind::for_loop) {
            before += draft_.text(tree_.child(loop, 0));
            draft_.replace(tree_.child(loop, 0), ";");
        }
        std::string after;
        if (plan_.meters.is_metered(loop)) {
            const std::size_t number = numbers_.at(key(pause_kind::loop, loop));
            if (!is_reached_through_body(pauses_.points[number])) before += entrance(number);
            const loop_meter meter = meters_.finish(loop);
            before += meter.before;
            after = meter.after + pause_if_needed(number);
        }
        const std::optional<std::size_t> in_condition = unit_number(tree_.condition_of(loop));
        if (in_condition && !is_reached_through_body(pauses_.points[*in_condition]))
            before += entrance(*in_condition);
        if (jumps_.contains(loop)) {
            const auto [way_in, first_round] = way_through(loop);
            before += way_in;
            if (tree_[loop].kind != node_kind::do_loop)
                draft_.wrap_condition(loop, join({"clsafe_enters", loop, " || ("}), ")");
            draft_.wrap(tree_.body_of(loop), "{ " + first_round, "}");
        }
        draft_.wrap(loop, before, after + "}");
    }

    void edit_jump(node_id jump) {
        const std::size_t number = numbers_.at(key(pause_kind::loop, jump));
        const bool is_of_group = pauses_.group_loops.contains(jump);
        const std::string spend = join({is_of_group ? "clsafe_spend_together(" : "clsafe_spend(",
                                        draft_.state(), ", ", plan_.meters.cost_of(jump), ", 1); "});
        const std::string way_back = is_of_group ? "" : entrance(number);
        draft_.wrap(jump, join({"{ ", spend, pause_if_needed(number), way_back}), "}");
    }

    // Calls

    void leave_after_call(node_id call) {
        const std::string pause = pause_if_needed(numbers_.at(key(pause_kind::call, call)));
        if (tree_.type_of(call).kind == type_kind::void_type) {
            draft_.wrap(call, "({ ", join({"; ", pause, "(void)0; })"}));
        } else {
            const std::string result = join({"clsafe_called", call});
            draft_.wrap(call, "({ " + variant_draft::start_of_copy(result),
                        join({")); ", pause, result, "; })"}));
        }
        if (memos_.contains(call)) write_memo(call);
    }

    void declare_memo(node_id part, std::uint64_t words) {
        memos_.add(part);
        prologue() += join({"int clsafe_done", part, " = 0;\n"});
        if (words != 0) prologue() += join({"clsafe_uint clsafe_memo", part, "[", words, "];\n"});
    }

    /// A call that may pause is remembered only once it has returned without pausing.
    void remember(node_id part) {
        if (!is_source_call(tree_[part]) || !plan_.meters.may_pause_in(tree_[part].symbol)) write_memo(part);
    }

    void write_memo(node_id part) {
        const std::string value = draft_.text(part);
        const std::string done = join({"clsafe_done", part});
        if (tree_.type_of(part).kind == type_kind::void_type) {
            return draft_.replace(part,
                                  join({"({ if (!", done, ") ", value, "; ", done, " = 1; (void)0; })"}));
        }
        const std::string copy = join({"clsafe_value", part});
        const std::string memo = join({"(__private void*)clsafe_memo", part});
        const type& own = tree_.type_of(part);
        const bool has_plain_name = own.kind == type_kind::number && own.is_portable;
        const std::string its_type =
            has_plain_name ? own.number.name() : join({"__typeof__(((void)0, ", value, "))"});
        const std::string address = join({"(__private void*)&", copy});
        const std::string recall = join({"__builtin_memcpy(", address, ", ", memo, ", sizeof ", copy, "); "});
        const std::string note = join({"__builtin_memcpy(", memo, ", ", address, ", sizeof ", copy, "); "});
        const std::string obtain = join({"if (", done, ") ", recall, "else ", copy, " = (", value, "); "});
        draft_.replace(part,
                       join({"({ ", its_type, " ", copy, "; ", obtain, note, done, " = 1; ", copy, "; })"}));
    }

    /// Forgets what an earlier run of the statement remembered, and adds the way back into it.
    void open_unit(node_id unit, std::size_t number) {
        std::string forget;
        for (const node_id part : pauses_.points[number].remembered)
            forget += join({"clsafe_done", part, " = "});
        forget += "0";
        if (tree_[unit].kind < node_kind::empty)
            return draft_.wrap(unit, join({"(clsafe_state->is_resuming ? 0 : (", forget, "), "}), ")");
        // Braces would end the scope of a declaration, and take the value from a statement expression.
        const node_id block = tree_[unit].parent;
        const bool is_bare =
            tree_[unit].kind == node_kind::declaration ||
            (tree_[block].kind == node_kind::block && tree_[block].parent == pauses_.points[number].within &&
             tree_[block].parent != no_id);
        draft_.wrap(unit, join({is_bare ? "" : "{ ", forget, "; ", entrance(number)}), is_bare ? "" : "}");
    }

    // Stretches between barriers

    /// Every work-item must come to the vote, so a jump out of the stretch is noted and made after it.
    void defer_exit(const stretch& around, node_id exit) {
        const std::string value = tree_[exit].child_count == 0 ? "" : draft_.text(tree_.child(exit, 0));
        const int code = tree_[exit].kind == node_kind::break_out       ? 1
                         : tree_[exit].kind == node_kind::continue_loop ? 2
                                                                        : 3;
        draft_.replace(
            exit, join({"{ ", value, "; clsafe_exit = ", code, "; goto clsafe_vote", around.last, "; }"}));
    }

    void edit_stretch(const stretch& around) {
        const bool needs_braces = tree_[tree_[around.last].parent].kind != node_kind::block;
        std::string before = needs_braces ? "{ " : "";
        const std::string vote_label = join({"clsafe_vote", around.last});
        before += way_into(around, vote_label);
        std::string after;
        if (around.is_tail) {
            after = join({vote_label, ": ; ", draft_.join_mark()});
        } else {
            const std::size_t number = numbers_.at(key(pause_kind::vote, around.last));
            after = join({entrance(number), vote_label, ": if (clsafe_vote(", draft_.state(),
                          ", clsafe_state->has_paused)) { ", "if (!clsafe_state->has_paused) { ",
                          save(number), "} clsafe_state->has_paused = 1; ", draft_.join_mark(),
                          function_exit(), "} ", deferred_exits(around)});
        }
        draft_.edits.wrap({draft_.tokens_of(around.first).begin, tree_[around.last].tokens.end}, before,
                          after + (needs_braces ? "}" : ""));
    }

    /// Work-items part here for their own points. That must come after the way back has met the usual way, or
    /// PoCL copies the vote for each point and sends all to the first work-item's (join_marks.hpp). In the
    /// tail, a work-item that had already finished matches no point.
    std::string way_into(const stretch& around, std::string_view vote_label) {
        if (!continues_) return {};
        const std::string enters = join({"clsafe_enters", level_of(around)});
        prologue() += join({"int ", enters, " = 0;\n"});
        const std::string parting = join({jumps_from(level_of(around)), "goto ", vote_label, "; "});
        return join({side_entrance(label_of(around), enters + " = 1; "), hidden_from_optimiser(enters),
                     "if (", enters, ") { ", enters, " = 0; ", parting, "} "});
    }

    std::string deferred_exits(const stretch& around) const {
        const auto has = [&](node_kind kind) {
            return std::any_of(around.exits.begin(), around.exits.end(),
                               [&](node_id exit) { return tree_[exit].kind == kind; });
        };
        return join(
            {has(node_kind::break_out) ? "if (clsafe_exit == 1) { clsafe_exit = 0; break; } " : "",
             has(node_kind::continue_loop) ? "if (clsafe_exit == 2) { clsafe_exit = 0; continue; } " : "",
             has(node_kind::return_from) ? join({"if (clsafe_exit == 3) ", function_exit()}) : ""});
    }

    variant_draft& draft_;
    const syntax_tree& tree_;
    const resume_plan& plan_;
    const function_pauses& pauses_;
    bool is_entry_;
    bool continues_;
    std::uint64_t
        number_place_;  ///< Where the frame holds the number of the point, and then a deferred jump.
    std::vector<frame_code> codes_;                               ///< By the number of the point.
    std::unordered_map<std::uint32_t, std::uint32_t> numbers_;    ///< Of the points, by `key`.
    std::unordered_map<node_id, std::vector<level_jump>> jumps_;  ///< By level.
    loop_meters meters_;
    id_set memos_;
};

}  // namespace clsafe::detail
