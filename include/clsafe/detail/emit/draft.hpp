// A variant while it is being written: what all edits share.
//
// Code that an edit adds reaches the hidden words and the work-item's fault through one private struct, the
// state. The kernel declares it, and each function that needs it is handed a pointer to it. Once the driver
// has inlined the functions, it is a few registers. Added code uses only keywords and names that start with
// `clsafe_`, because the user's code may give any other name a meaning of its own.
#pragma once

#include "../analysis/pointer_sources.hpp"
#include "../driver/quirks.hpp"
#include "token_edits.hpp"
#include "variant.hpp"

namespace clsafe::detail {

/// Whether a pragma belongs to the loop that follows it. Any other must stay where it is in its block.
inline bool is_loop_hint(std::string_view pragma) {
    return contains(pragma, "unroll") || contains(pragma, "loop") || contains(pragma, "ivdep");
}

/// The first token from `first` on that is neither such another pragma nor a kept `#undef`.
inline token_id after_block_pragmas(const parsed_source& source, token_id first) {
    for (;;) {
        const bool is_operator = source[first].is("_Pragma");
        if (!is_operator && source[first].kind != token_kind::pragma) return first;
        if (is_loop_hint(source[first + (is_operator ? 2 : 0)].text)) return first;
        first += is_operator ? 4 : 1;
    }
}

/// The token after which code can be added at the start of a block. Declarations of local labels must come
/// first in a block, and so must a pragma about floating point.
inline token_id end_of_opening(const parsed_source& source, token_id brace) {
    token_id next = after_block_pragmas(source, brace + 1);
    while (source[next].is("__label__")) {
        while (!source[next].is(';')) ++next;
        next = after_block_pragmas(source, next + 1);
    }
    return next - 1;
}

/// Whether the work-items of a resumable variant vote, which takes a barrier and 8 bytes of `__local` memory.
inline bool resumes_as_group(const kernel_summary& summary) {
    const auto is_local = [](const kernel_parameter& each) {
        return each.declared.kind == binding::local && each.is_used;
    };
    return summary.has(uses::barrier | uses::local_array) ||
           std::any_of(summary.parameters.begin(), summary.parameters.end(), is_local);
}

/// What the edits add to one of the user's functions.
struct function_additions {
    bool uses_state = false;
    std::string parameters;  ///< Each with a comma before it.
    std::string prologue;    ///< Declarations and statements before the first of the user's.
    std::string epilogue;    ///< Of the kernel only. It runs however the kernel returns.
};

class variant_draft {
public:
    const kernel_summary& summary;
    const parsed_source& source;
    const syntax_tree& tree;
    const variant_form& form;
    const driver_quirks& quirks;
    token_edits edits;
    emitted_variant result;
    std::vector<function_additions> additions;  ///< By function id.
    function_id current;                        ///< The function that is being edited.
    id_set renamed;                             ///< The variables that have a new name, see `name_of`.
    /// The variables whose pointers lead to a copy, each with the expression for that copy.
    std::unordered_map<variable_id, std::string> stand_ins;
    // See loop_meters.hpp.
    id_set prepaid_loops;
    id_set checked_before_loop;  ///< Accesses.

    // The text that goes before and after the user's program.
    std::string types;
    std::string state_members;
    std::string library;  ///< Functions, which may use the state.
    std::string appendix;

    variant_draft(const kernel_summary& kernel, const variant_form& wanted, const driver_quirks& driver)
        : summary{kernel},
          source{*kernel.source},
          tree{kernel.tree()},
          form{wanted},
          quirks{driver},
          edits{source},
          additions(tree.functions.size()),
          current{kernel.entry} {}

    /// The pointer to the state, for use in the current function.
    const char* state() {
        additions[current].uses_state = true;
        return "clsafe_state";
    }

    /// A hidden word as a `size_t`, for use where `clsafe_state` is declared.
    std::string word(word_meaning meaning, std::uint32_t index = 0) {
        const auto is_wanted = [&](const hidden_word& listed) {
            return listed.meaning == meaning && listed.index == index;
        };
        const auto found = std::find_if(result.words.begin(), result.words.end(), is_wanted);
        const auto place = static_cast<std::size_t>(found - result.words.begin());
        if (found == result.words.end()) result.words.push_back({meaning, index});
        return join({"((clsafe_size)clsafe_state->words.w", place, ")"});
    }

    /// An expression as it is edited so far.
    std::string text(node_id id) const { return edits.text(tree[id].tokens); }
    void wrap(node_id id, std::string_view before, std::string_view after) {
        edits.wrap(tokens_of(id), before, after);
    }
    token_range tokens_of(node_id id) const {
        return {after_block_pragmas(source, tree[id].tokens.begin), tree[id].tokens.end};
    }

    /// The missing condition of `for (;;)` counts as 1.
    void wrap_condition(node_id loop, std::string_view before, std::string_view after) {
        const node_id condition = tree.condition_of(loop);
        if (tree[condition].kind != node_kind::empty) return wrap(condition, before, after);
        std::string& written = added_conditions_.emplace(loop, "1").first->second;
        written = join({before, written, after});
        edits.respell(tree[condition].tokens.begin, written + ";");
    }

    CLSAFE_OUT_OF_LINE std::string name_of(variable_id id) const {
        return renamed.contains(id) ? join({"clsafe_variable", id}) : std::string{tree.variables[id].name};
    }

    /// What a pointer that is made from a variable points into.
    std::string place_of(variable_id id) const {
        return stand_ins.contains(id) ? stand_ins.at(id) : name_of(id);
    }

    /// A statement at which all paths that lead to it meet, see join_marks.hpp. Empty where none is needed.
    CLSAFE_OUT_OF_LINE std::string join_mark() {
        if (!needs_marks_) return {};
        if (quirks.aborts_on_assembly) return join({"{ volatile int clsafe_mark = ", ++join_marks_, "; } "});
        return join({"__asm__ volatile(\"/* ", ++join_marks_, " */\"); "});
    }

    void replace(node_id id, std::string text) { edits.replace(tree[id].tokens, std::move(text)); }

    /// The start of a statement that evaluates an expression into a new variable; `));` ends it. The comma
    /// takes the qualifiers and the address space off the type.
    CLSAFE_OUT_OF_LINE static std::string start_of_copy(std::string_view name) {
        return join({"__auto_type ", name, " = ((void)0, ("});
    }

    bool is_moved(std::uint32_t parameter) const { return form.moved.contains(parameter); }

private:
    std::unordered_map<node_id, std::string> added_conditions_;
    /// Only a variant that can have a barrier does.
    bool needs_marks_ = quirks.miscompiles_branches_near_barriers && resumes_as_group(summary);
    unsigned join_marks_ = 0;
};

}  // namespace clsafe::detail
