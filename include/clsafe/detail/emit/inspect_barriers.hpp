// The edit that adds the votes of inspect/barriers.hpp, and counts barriers and asynchronous copies.
//
// The outcome of a vote that may split the group is kept in a variable of the function, `clsafe_split<vote>`.
// It is the same in being zero or not for all work-items, so a barrier that is skipped by it is skipped by
// all:
//
//     barrier(flags)   becomes   ({ clsafe_arrive_alone(site, split); if (!split) barrier(flags); })
#pragma once

#include "inspect_values.hpp"

namespace clsafe::detail::inspection {

class barrier_edit {
public:
    barrier_edit(variant_draft& draft, variant_plan& plan)
        : draft_{draft}, plan_{plan}, barriers_{plan.study.barriers}, tree_{draft.tree} {
        for (std::uint32_t id = 0; id < barriers_.votes.size(); ++id) {
            const vote& planned = barriers_.votes[id];
            draft_.additions[planned.function].prologue +=
                join({"clsafe_uint ", split_of(id), " = 0, ", wish_of(id), " = 0;\n"});
        }
        function_additions& kernel = draft_.additions[draft_.summary.entry];
        if (!barriers_.votes.empty() || !barriers_.varying_copies.empty()) {
            kernel.prologue +=
                "__local clsafe_uint clsafe_boxes[6];\n"
                "clsafe_open_votes(&clsafe_state->inspector, clsafe_boxes);\n";
        }
        if (plan_.study.has_copies) kernel.epilogue += "clsafe_end_copies(&clsafe_state->inspector);\n";
    }

    void visit(node_id id) {
        if (is_collective(draft_.source, id)) edit_collective(id);
        if (barriers_.is_waiting_call(id)) pass_split(id);
        const auto put_off = barriers_.put_off.find(id);
        if (put_off != barriers_.put_off.end()) {
            const node_id statement = barriers_.votes[put_off->second].statement;
            draft_.replace(
                id, join({"{ ", wish_of(put_off->second), " = 1; goto clsafe_together", statement, "; }"}));
        }
        if (tree_[id].kind >= node_kind::empty) edit_statement(id);
    }

    /// Statements to run before an asynchronous copy, whose arguments have been evaluated.
    std::string before_copy(node_id call, const std::vector<std::pair<node_id, std::string>>& arguments) {
        if (!barriers_.varying_copies.contains(call)) return {};
        return join({unless_split(call), "clsafe_compare_copies(", inspector_of(draft_), ", ",
                     plan_.number_of({call}), ", clsafe_address(", arguments[0].second, "), clsafe_address(",
                     arguments[1].second, "), ", arguments[2].second, ", ",
                     arguments.size() > 4 ? arguments[3].second : "0", "); "});
    }

private:
    static std::string split_of(std::uint32_t vote_id) { return join({"clsafe_split", vote_id}); }
    static std::string wish_of(std::uint32_t vote_id) { return join({"clsafe_wish", vote_id}); }

    /// The outcome of the vote that has split the group at a node, or 0. Empty if it cannot be split there.
    std::string split_at(node_id id) {
        std::string splits;
        if (barriers_.called_while_split.contains(draft_.current))
            splits = join({draft_.state(), "->inspector.split"});
        for (std::uint32_t vote_id = 0; vote_id < barriers_.votes.size(); ++vote_id) {
            if (barriers_.votes[vote_id].may_split_at(id))
                splits += (splits.empty() ? "" : " | ") + split_of(vote_id);
        }
        return splits;
    }

    std::string unless_split(node_id id) {
        const std::string split = split_at(id);
        return split.empty() ? "" : join({"if (!(", split, ")) "});
    }

    std::string arrival(node_id barrier, std::string_view split) {
        return join({"clsafe_arrive_alone(", inspector_of(draft_), ", ", plan_.number_of({barrier}), ", ",
                     split, ", clsafe_state->log, clsafe_serial(clsafe_state))"});
    }

    void edit_collective(node_id call) {
        const std::string_view name = called_name(draft_.source, call);
        const std::string inspector = inspector_of(draft_);
        const std::string split = split_at(call);
        if (name.starts_with("async_")) {
            const bool has_new_event = tree_[tree_.children(call).back()].value == 0U;
            draft_.wrap(call,
                        join({"(clsafe_start_copy(", inspector, ", ", plan_.number_of({call}), ", ",
                              has_new_event ? 1 : 0, "), "}),
                        ")");
        } else if (one_of(name, "barrier work_group_barrier")) {
            // The cells of __local memory are in __global memory too, so every barrier must order that.
            const node_id flags = tree_.child(call, 0);
            const std::string copy =
                tree_[flags].has_effects ? "~0u" : draft_.source.spelling(tree_[flags].tokens);
            draft_.wrap(flags, "(", ") | clsafe_global_fence");
            draft_.wrap(call, join({"(clsafe_pass_barrier(", inspector, ", (", copy, ")), "}), ")");
        } else {
            draft_.wrap(call, join({"(clsafe_pass_collective(", inspector, "), "}), ")");
        }
        if (name == "wait_group_events") {
            const node_id count = tree_.child(call, 0);
            const std::string events =
                tree_[count].has_effects ? "~0u" : draft_.source.spelling(tree_[count].tokens);
            draft_.wrap(
                call, "(",
                join({", clsafe_await_copies(", inspector, ", (", events, ")), clsafe_full_barrier())"}));
        }
        if (split.empty()) return;
        // A copy gives an event, of which no other can be made. It does not wait, so it may run.
        const char* const skipped = tree_[call].type == void_type ? "(void)0" : "0";
        const std::string choice =
            name.starts_with("async_") ? "" : join({"(", split, ") ? ", skipped, " : "});
        draft_.wrap(call, join({"(", arrival(call, split), ", ", choice}), ")");
    }

    void pass_split(node_id call) {
        if (!barriers_.called_while_split.contains(tree_[call].symbol)) return;
        const std::string split = split_at(call);
        if (split.empty()) return;
        const std::string held = join({draft_.state(), "->inspector.split"});
        const std::string saved = join({"clsafe_saved", call});
        const auto [before, after] = followed_by(tree_, call, join({held, " = ", saved, ";"}));
        draft_.wrap(call,
                    join({"({ clsafe_uint ", saved, " = ", held, "; ", held, " = ", split, "; ", before}),
                    after + "; })");
    }

    /// Statements that vote on `wish_of(vote_id)`, and set it to 0 if that finds a fault.
    std::string voting(std::uint32_t vote_id, node_id place) {
        const vote& planned = barriers_.votes[vote_id];
        const std::string split = split_of(vote_id);
        const std::string wish = wish_of(vote_id);
        std::string held = join({unless_split(place), split, " = clsafe_vote(", inspector_of(draft_), ", ",
                                 plan_.number_of({planned.decision}), ", ", wish, "); "});
        if (planned.sure_barrier == no_id) return held;
        const std::string reached = join({split, " * (", wish, " == ", planned.reaching_side ? 1 : 0, ")"});
        return join({split, " = 0; ", held, arrival(planned.sure_barrier, reached), "; ", wish, " &= ", split,
                     " == 0; "});
    }

    void edit_statement(node_id id) {
        std::string before;
        std::string votes;
        std::string escapes;
        std::string renewal;
        for (std::uint32_t vote_id = 0; vote_id < barriers_.votes.size(); ++vote_id) {
            const vote& planned = barriers_.votes[vote_id];
            const std::string wish = wish_of(vote_id);
            if (planned.renewed_at == id) renewal += split_of(vote_id) + " = 0; ";
            if (planned.statement != id) continue;
            if (planned.escape == node_kind::empty) {
                draft_.wrap(planned.decision, join({"({ ", wish, " = !!("}),
                            join({"); ", voting(vote_id, id), wish, "; })"}));
                continue;
            }
            before += wish + " = 0; ";
            votes += voting(vote_id, id);
            escapes += join({"if (", wish, ") ", escape_text(planned.escape), "; "});
        }
        if (!before.empty())
            draft_.wrap(id, "{ " + before, join({"clsafe_together", id, ": ", votes, escapes, "}"}));
        if (!renewal.empty()) draft_.wrap(id, "{ " + renewal, "}");
    }

    const char* escape_text(node_kind escape) const {
        if (escape != node_kind::return_from) return escape == node_kind::break_out ? "break" : "continue";
        return draft_.additions[draft_.current].epilogue.empty() ? "return" : "goto clsafe_end";
    }

    variant_draft& draft_;
    variant_plan& plan_;
    const barrier_plan& barriers_;
    const syntax_tree& tree_;
};

}  // namespace clsafe::detail::inspection
