// A source after preprocessing and parsing: its tokens and its typed tree.
//
//     const parsed_source source{preprocessor::run({"blur.cl", text}, {}), 8};
//     if (!source.text.failure) use(source.tree.functions[source.kernel_named("blur")]);
#pragma once

#include "parse_statements.hpp"

namespace clsafe::detail {

class parsed_source {
public:
    preprocessed text;  ///< If its `failure` is set, the tree is empty.
    syntax_tree tree;
    bool is_optimised;  ///< By the device's compiler.

    /// `address_bytes` is the size of a pointer on the device, and `options` are those for its compiler.
    parsed_source(preprocessed source, unsigned address_bytes, std::string_view options = {})
        : text{std::move(source)}, tree{address_bytes}, is_optimised{!contains(options, "-cl-opt-disable")} {
        if (text.failure) return;
        try {
            parser{text, tree, contains(options, "-cl-single-precision-constant")}.read_program();
            note_uses_of_variables();
            resolve_calls();
        } catch (source_failure& failure) {
            text.failure = std::move(failure);
            tree = syntax_tree{address_bytes};
        }
    }

    const token& operator[](token_id id) const { return text.tokens[id]; }

    std::string spelling(token_range tokens) const {
        return spell(token_span{text.tokens}.subspan(tokens.begin, tokens.end - tokens.begin));
    }

    /// None if the source defines no such kernel.
    function_id kernel_named(std::string_view name) const {
        for (function_id id = 0; id < tree.functions.size(); ++id) {
            const function& candidate = tree.functions[id];
            if (candidate.is_kernel && candidate.body != no_id && candidate.name == name) return id;
        }
        return no_id;
    }

    /// What is known of the function in a call that has no `symbol`.
    builtin_function builtin_of(node_id call) const { return builtin_called((*this)[tree[call].name].text); }

private:
    /// A function that is declared and never defined is the driver's. Unless it is a standard one, it may do
    /// anything. Any other call that is left has one argument for each parameter, which later passes rely on.
    void resolve_calls() {
        for (function& caller : tree.functions) {
            if (caller.body == no_id) continue;
            for (node_id id = tree[caller.body].first_descendant; id < caller.body; ++id) {
                node& call = tree.nodes[id];
                if (call.kind != node_kind::call || call.symbol == no_id || !call.is_evaluated) continue;
                const function& called = tree.functions[call.symbol];
                if (called.body != no_id && called.parameters.size() == call.child_count) continue;
                call.symbol = no_id;
                if (called.body != no_id)
                    caller.unreadable_because = "it calls a function with the wrong number of arguments";
                else if (!builtin_of(id).is_standard)
                    caller.unreadable_because = "it calls a function that has no body";
            }
        }
    }

    void note_uses_of_variables() {
        for (node_id id = 0; id < tree.nodes.size(); ++id) {
            if (tree[id].kind != node_kind::variable || !tree[id].is_evaluated) continue;
            const place_use use = tree.use_of(tree.innermost_part(id));
            variable& used = tree.variables[tree[id].symbol];
            // An array may be used before the declaration that gives its length.
            if (tree.type_of(id).is_flexible) tree.nodes[id].type = used.type;
            used.is_address_taken |= use == place_use::address;
            used.is_assigned |= use == place_use::write || use == place_use::update;
        }
    }
};

}  // namespace clsafe::detail
