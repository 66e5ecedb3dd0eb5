// Puts the edits' additions into the user's functions, and writes out the program.
//
// The kernel and each helper that needs the state get new names, such as `blur_clsafe` and `clsafe_3_weight`.
// So their prototypes can stay as they are, and their new parameters take no part in the choice between
// overloads. Functions that the kernel does not reach are left out.
#pragma once

#include "draft.hpp"

namespace clsafe::detail {

inline std::string new_name(const variant_draft& draft, function_id id) {
    const std::string_view name = draft.tree.functions[id].name;
    return id == draft.summary.entry ? join({name, "_clsafe"}) : join({"clsafe_", id, "_", name});
}

/// Hands the state, and then `more_arguments`, to a function that needs them.
inline void pass_state(variant_draft& draft, node_id id, std::string_view more_arguments) {
    const node& call = draft.tree[id];
    if (!draft.additions[call.symbol].uses_state) return;
    draft.edits.respell(call.name, new_name(draft, call.symbol));
    draft.edits.insert_before(call.tokens.end - 1,
                              join({call.child_count == 0 ? "" : ", ", draft.state(), more_arguments}));
}

class function_writer {
public:
    explicit function_writer(variant_draft& draft)
        : draft_{draft}, source_{draft.source}, tree_{draft.tree} {}

    /// Sends a `return` of the kernel through its epilogue.
    void visit(node_id id) {
        if (tree_[id].kind != node_kind::return_from || draft_.additions[draft_.current].epilogue.empty())
            return;
        const std::string value = tree_[id].child_count == 0 ? "" : draft_.text(tree_.child(id, 0));
        draft_.replace(id, join({"{ ", value, "; goto clsafe_end; }"}));
    }

    /// Call it once, after all other edits.
    std::string program() {
        for (const function_id id : draft_.summary.functions) finish_function(id);
        declare_before_callers();
        id_set reached;
        for (const function_id id : draft_.summary.functions) reached.add(id);
        id_set named_unevaluated;
        for (const node& call : tree_.nodes) {
            if (is_source_call(call) && !call.is_evaluated) named_unevaluated.add(call.symbol);
        }
        std::string text;
        token_id written = 0;
        for (const function_id id : definitions_in_order()) {
            const function& defined = tree_.functions[id];
            text += draft_.edits.text({written, defined.tokens.begin});
            if (named_unevaluated.contains(id) || (!reached.contains(id) && defines_type(id)))
                text += token_edits{source_}.text(head_of(id)) + ";\n";
            if (reached.contains(id)) text += prototypes_[id] + draft_.edits.text(defined.tokens);
            written = defined.tokens.end;
        }
        return text + draft_.edits.text({written, static_cast<token_id>(source_.text.tokens.size())}) + "\n";
    }

private:
    token_range head_of(function_id id) const {
        return {tree_.functions[id].tokens.begin, tree_[tree_.functions[id].body].tokens.begin};
    }

    /// As in `struct pair { int a, b; } make_pair(void)`.
    bool defines_type(function_id id) const {
        for (token_id token = head_of(id).begin; token < tree_.functions[id].name_token; ++token) {
            if (source_[token].is('{')) return true;
        }
        return false;
    }

    std::vector<function_id> definitions_in_order() const {
        std::vector<std::pair<node_id, function_id>> bodies;
        for (function_id id = 0; id < tree_.functions.size(); ++id) {
            if (tree_.functions[id].body != no_id) bodies.emplace_back(tree_.functions[id].body, id);
        }
        std::sort(bodies.begin(), bodies.end());
        std::vector<function_id> defined(bodies.size());
        for (std::size_t place = 0; place < bodies.size(); ++place) defined[place] = bodies[place].second;
        return defined;
    }

    void finish_function(function_id id) {
        const function& edited = tree_.functions[id];
        const function_additions& added = draft_.additions[id];
        const token_range body = tree_[edited.body].tokens;
        draft_.edits.insert_after(end_of_opening(source_, body.begin), added.prologue);
        if (!added.epilogue.empty()) {
            // The second mark keeps a path without a fault from skipping the start of the epilogue.
            draft_.edits.insert_before(
                body.end - 1, join({draft_.join_mark(), "clsafe_end: ", draft_.join_mark(), added.epilogue}));
        }
        if (!added.uses_state) return;

        const bool is_entry = id == draft_.summary.entry;
        const std::string parameters =
            is_entry ? added.parameters.substr(1) : " clsafe_item* clsafe_state" + added.parameters;
        draft_.edits.respell(edited.name_token, new_name(draft_, id));
        if (edited.parameters.empty() && edited.parameter_tokens.begin != edited.parameter_tokens.end) {
            draft_.edits.replace(edited.parameter_tokens, "");
        }
        draft_.edits.insert_before(edited.parameter_tokens.end,
                                   (edited.parameters.empty() ? "" : ",") + parameters);
        if (is_entry && !states_kernel(id)) draft_.edits.insert_before(edited.tokens.begin, "__kernel");
        if (!is_entry) {
            drop_promises(id);
            draft_.edits.insert_before(edited.name_token, " clsafe_internal ");
        }
        for (token_id token = body.begin; token < body.end; ++token) {
            if (one_of(source_[token].text, "__func__ __FUNCTION__"))
                draft_.edits.respell(token, c_literal(edited.name));
        }
    }

    /// The word may stand only in a prototype.
    bool states_kernel(function_id id) const {
        for (token_id token = head_of(id).begin; token < head_of(id).end; ++token) {
            if (one_of(bare_keyword(source_[token].text), "kernel kernel_exec")) return true;
        }
        return false;
    }

    /// A helper that takes the state is no kernel, is not `pure`, and may be too large to be inlined
    /// everywhere.
    void drop_promises(function_id id) {
        const function& edited = tree_.functions[id];
        const bool must_be_external =
            draft_.quirks.loses_local_arrays_in_static_helpers && draft_.summary.has(uses::local_array);
        int depth = 0;
        for (token_id token = head_of(id).begin; token < head_of(id).end; ++token) {
            if (token == edited.parameter_tokens.begin) token = edited.parameter_tokens.end;
            if (source_[token].is('(')) ++depth;
            if (source_[token].is(')')) --depth;
            const std::string_view word = bare_keyword(source_[token].text);
            const bool is_attribute =
                depth == 2 &&
                one_of(word, "pure const used weak reqd_work_group_size work_group_size_hint vec_type_hint");
            const bool is_promise = is_attribute || (depth == 0 && word == "kernel_exec");
            const bool is_specifier = one_of(word, "kernel inline") || (must_be_external && word == "static");
            if (!is_promise && !(depth == 0 && is_specifier)) continue;
            token_id end = token + 1;
            for (int open = 0; is_promise && (open > 0 || (end == token + 1 && source_[end].is('(')));
                 ++end) {
                if (source_[end].is('(')) ++open;
                if (source_[end].is(')')) --open;
            }
            draft_.edits.replace({token, end}, "");
            token = end - 1;
        }
    }

    /// A renamed helper that is defined after a caller needs a prototype of its own.
    void declare_before_callers() {
        for (const function_id caller : draft_.summary.functions) {
            id_set declared;
            for_each_evaluated(tree_, tree_.functions[caller].body, [&](node_id id) {
                const function_id callee = tree_[id].symbol;
                if (!is_source_call(tree_[id]) || !draft_.additions[callee].uses_state) return;
                if (tree_.functions[callee].body < id || declared.contains(callee)) return;
                declared.add(callee);
                prototypes_[caller] += draft_.edits.text(head_of(callee)) + ";\n";
            });
        }
    }

    variant_draft& draft_;
    const parsed_source& source_;
    const syntax_tree& tree_;
    std::unordered_map<function_id, std::string> prototypes_;  ///< What goes before each function.
};

}  // namespace clsafe::detail
