// The edit that lets a work-item's loops run in slices.
//
// Loops spend fuel (analysis/metering.hpp). A work-item that runs out writes its variables to its frame,
// leaves each function that it is in, and signs itself into the control buffer. The host then launches the
// variant that continues, until nobody is left. The variant that starts has no code to read frames, so a
// launch that never pauses pays only for counting. This file writes the kernel's start and end;
// resume_function.hpp edits each function.
#pragma once

#include "resume_function.hpp"

namespace clsafe::detail {

/// A pause saves variables by name, so those that hide others get names of their own.
inline void rename_hiding_variables(variant_draft& draft, const function_pauses& pauses) {
    const syntax_tree& tree = draft.tree;
    for (const variable_id id : pauses.hiding) {
        draft.renamed.add(id);
        draft.edits.respell(tree.variables[id].name_token, draft.name_of(id));
    }
    const node_id body = tree.functions[pauses.function].body;
    for (node_id id = tree[body].first_descendant; id < body; ++id) {
        if (tree[id].kind == node_kind::variable && draft.renamed.contains(tree[id].symbol))
            draft.edits.respell(tree[id].tokens.begin, draft.name_of(tree[id].symbol));
    }
}

/// A pause takes the address of what it keeps, and NVIDIA's compiler gives a parameter such as `int p[]` no
/// address space. So a variable takes its place, unless one has already (arguments.hpp).
inline void copy_array_parameters(variant_draft& draft, function_id owner) {
    const bool is_entry = owner == draft.summary.entry;
    if (is_entry && draft.form.is_shifted) return;
    for (const variable_id id : draft.tree.functions[owner].parameters) {
        const variable& declared = draft.tree.variables[id];
        if (!draft.tree.types.is_pointer(declared.type) || declared.name.empty()) continue;
        const bool may_have_typedef = !is_entry && !draft.source[declared.name_token - 1].is('*');
        if (!draft.source[declared.name_token + 1].is('[') && !may_have_typedef) continue;
        const std::string given = join({"clsafe_parameter", id});
        draft.edits.respell(declared.name_token, given);
        draft.additions[owner].prologue +=
            join({variant_draft::start_of_copy(draft.name_of(id)), given, "));\n"});
    }
}

/// Call it before any edit spells a variable's name.
inline resume_plan plan_resumption(variant_draft& draft) {
    resume_plan plan{draft.summary, draft.form.meters_every_loop,
                     draft.quirks.miscompiles_branches_near_barriers};
    if (plan.obstacle != nullptr) return plan;
    for (const function_pauses& pauses : plan.functions) {
        rename_hiding_variables(draft, pauses);
        copy_array_parameters(draft, pauses.function);
    }
    return plan;
}

class resume_edit {
public:
    /// `spans` is null if the variant has no checks. If the kernel cannot be resumed, its loops are left as
    /// they are.
    resume_edit(variant_draft& draft, const resume_plan& plan, span_edit* spans)
        : draft_{draft},
          plan_{plan},
          frames_{draft, plan_, spans},
          continues_{draft.form.resumes == resumption::continues} {
        if (plan_.obstacle != nullptr || plan_.functions.empty()) return;
        draft.types += resume_types;
        draft.state_members += resume_state_members;
        draft.library += fuel_functions;
        draft.library += frame_functions;
        if (plan_.keeps_moving_pointers) draft.library += move_functions;
        for (const function_pauses& pauses : plan_.functions) {
            function_additions& added = draft.additions[pauses.function];
            added.uses_state = true;
            added.prologue += "clsafe_uint clsafe_point = ~0u, clsafe_exit = 0;\n";
            resumers_.emplace_back(draft, plan_, frames_, pauses);
        }
        if (draft.quirks.vectoriser_breaks_pauses && (continues_ || has_several_points())) keep_scalar();
        // A kernel that returns early must still come to its end.
        draft.additions[draft.summary.entry].epilogue += ";\n";
    }

    void visit(node_id id) {
        if (next_ == resumers_.size() || plan_.functions[next_].function != draft_.current) return;
        resumers_[next_].visit(id);
        if (id != draft_.tree.functions[draft_.current].body) return;
        if (draft_.current == draft_.summary.entry) {
            finish_kernel(resumers_[next_]);
        } else {
            finish_helper(resumers_[next_]);
        }
        ++next_;
    }

private:
    bool has_several_points() const {
        return plan_.functions.size() > 1 || plan_.functions.front().points.size() > 1;
    }

    /// A compiler does not vectorise a kernel that says it is vectorised already.
    void keep_scalar() {
        const token_id first = draft_.tree.functions[draft_.summary.entry].tokens.begin;
        draft_.edits.insert_before(first, "__attribute__((vec_type_hint(float4)))");
    }

    void finish_helper(function_resumer& resumer) {
        function_additions& added = draft_.additions[draft_.current];
        if (continues_) added.prologue += resumer.way_back();
        const token_id closing = draft_.tree[draft_.tree.functions[draft_.current].body].tokens.end - 1;
        draft_.edits.insert_before(closing, draft_.join_mark() + "clsafe_leave: ;");
    }

    /// A digest of the buffers' addresses, which must stay the same from slice to slice.
    std::string name_arguments() {
        std::string names;
        std::string digest = "0";
        for (std::uint32_t place = 0; place < draft_.summary.parameters.size(); ++place) {
            const kernel_parameter& argument = draft_.summary.parameters[place];
            if (!argument.is_used) continue;
            if (is_buffer(argument.declared.kind))
                digest = join({"(", digest, ") * 31 + (clsafe_size)", argument.declared.name});
            if (argument.declared.kind == binding::local || argument.declared.kind == binding::constant) {
                names += join({variant_draft::start_of_copy(join({"clsafe_argument", place})),
                               argument.declared.name, "));\n"});
            }
        }
        return join({names, "const clsafe_size clsafe_buffers = ", digest, ";\n"});
    }

    void finish_kernel(function_resumer& resumer) {
        function_additions& kernel = draft_.additions[draft_.current];
        const frame_code own = frames_.code_for_kernel();
        const frame_code group = frames_.code_for_group();
        const bool votes = resumes_as_group(draft_.summary);
        draft_.result.frame_bytes = 4 * frames_.words();
        draft_.types += join({"#define clsafe_frame_words ", frames_.words(), "\n"});
        if (votes)
            draft_.library += join({"#define clsafe_join ", draft_.join_mark(), "\n", group_functions});

        kernel.parameters += ", __global clsafe_uint* clsafe_frames";
        kernel.prologue +=
            join({"clsafe_state->control = clsafe_control;\nclsafe_state->frames = clsafe_frames;\n",
                  "clsafe_state->fuel = clsafe_state->group_fuel = ", draft_.word(word_meaning::fuel), ";\n",
                  name_arguments()});
        if (votes)
            kernel.prologue +=
                "__local clsafe_uint clsafe_ballot[2];\nclsafe_open_ballot(clsafe_state, clsafe_ballot);\n";

        kernel.epilogue +=
            join({"if (clsafe_state->has_paused) { ", own.save, "}\nclsafe_sign_off(clsafe_state, ",
                  draft_.word(word_meaning::ticket), ", clsafe_buffers, ", continues_ ? 1 : 0, ");\n"});
        if (!group.save.empty()) {
            kernel.epilogue +=
                join({"if (clsafe_vote(clsafe_state, clsafe_state->has_paused)) { ", group.save, "}\n"});
        }
        if (votes) kernel.epilogue += draft_.join_mark();
        if (continues_) add_restart(resumer, own, group.load);
    }

    /// The restart stands after the kernel's end, where all its `__local` arrays have names, and runs first.
    void add_restart(function_resumer& resumer, const frame_code& own, std::string_view group_load) {
        function_additions& kernel = draft_.additions[draft_.current];
        kernel.prologue += join({"clsafe_move clsafe_moves[", frames_.most_moves() + 1,
                                 "];\nclsafe_state->moves = clsafe_moves;\n", "goto clsafe_restart;\n"});
        kernel.epilogue +=
            "return;\nclsafe_restart: clsafe_state->is_resuming = clsafe_can_resume(clsafe_state, "
            "clsafe_buffers);\n";
        if (!resumes_as_group(draft_.summary)) {
            kernel.epilogue +=
                join({"if (!clsafe_state->is_resuming) return;\n", own.load, resumer.way_back()});
            return;
        }
        // Work-items that have finished help to bring the group's memory back, and join the others at the
        // end.
        kernel.epilogue += join({"if (!clsafe_vote(clsafe_state, clsafe_state->is_resuming)) return;\n{ ",
                                 group_load, "}\n", own.load_by_all, "if (clsafe_state->is_resuming) { ",
                                 own.load, "}\nclsafe_vote(clsafe_state, 0);\n", resumer.way_back()});
    }

    variant_draft& draft_;
    const resume_plan& plan_;
    frame_writer frames_;
    bool continues_;
    std::deque<function_resumer> resumers_;  ///< As `plan_.functions`.
    std::size_t next_ = 0;
};

}  // namespace clsafe::detail
