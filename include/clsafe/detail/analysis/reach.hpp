// Finds the functions and the lasting variables that a kernel reaches, and what they do.
//
// What they do decides what clsafe may do with the kernel. One that never asks about its work-group is
// `independent`, and may run in groups of any size. One that reads its position in a way that no edit can
// keep right is `sealed`, and runs only as it is written.
#pragma once

#include "summary.hpp"

namespace clsafe::detail {

/// Calls `visit(id)` for each node of a subtree that runs, operands first.
template <class Visitor>
void for_each_evaluated(const syntax_tree& tree, node_id root, Visitor visit) {
    for (node_id id = tree[root].first_descendant; id <= root; ++id) {
        if (tree[id].is_evaluated) visit(id);
    }
}

/// Whether the part of a subtree that runs names one of the variables.
inline bool names_any(const syntax_tree& tree, node_id root, const id_set& variables) {
    bool found = false;
    for_each_evaluated(tree, root, [&](node_id id) {
        found |= tree[id].kind == node_kind::variable && variables.contains(tree[id].symbol);
    });
    return found;
}

inline bool is_source_call(const node& call) { return call.kind == node_kind::call && call.symbol != no_id; }

inline std::string_view called_name(const parsed_source& source, node_id call) {
    return source[source.tree[call].name].text;
}

/// The `uses` of a call of a built-in function. 0 for any other node.
inline std::uint32_t builtin_features(const parsed_source& source, node_id id) {
    const bool is_builtin = source.tree[id].kind == node_kind::call && source.tree[id].symbol == no_id;
    return is_builtin ? source.builtin_of(id).features : 0;
}

/// A `do { ... } while (0)` is none.
inline bool repeats(const syntax_tree& tree, node_id id) {
    if (tree[id].kind == node_kind::go_to) return tree[id].symbol < id;
    return tree.is_loop(id) && tree[tree.condition_of(id)].value != 0U;
}

inline bool is_escape(const node& statement) {
    return statement.kind == node_kind::break_out || statement.kind == node_kind::continue_loop ||
           statement.kind == node_kind::return_from;
}

/// The loop or `switch` that a `break` or `continue` belongs to, or the function's body for a `return`.
inline node_id target_of_escape(const syntax_tree& tree, node_id escape) {
    const node_kind kind = tree[escape].kind;
    node_id around = escape;
    while (tree[around].parent != no_id) {
        around = tree[around].parent;
        if (kind != node_kind::return_from && tree.is_loop(around)) break;
        if (kind == node_kind::break_out && tree[around].kind == node_kind::switch_on) break;
    }
    return around;
}

class reach {
public:
    /// Sets the summary's functions, features and kind. Returns the lasting variables that the kernel
    /// reaches.
    static std::vector<variable_id> find(kernel_summary& summary) {
        reach search{summary};
        search.find_functions();
        for (const function_id id : summary.functions)
            summary.features_of[id] = search.features_of_function(id);
        summary.features = summary.features_of[summary.entry];
        search.follow_lasting_variables();
        search.decide_kind();
        return std::move(search.lasting_);
    }

    /// The `uses` of one node, with those of the function that it calls.
    static std::uint32_t features_of_node(const kernel_summary& summary, node_id id) {
        const syntax_tree& tree = summary.tree();
        const node& examined = tree[id];
        if (is_source_call(examined)) return summary.features_of[examined.symbol];
        if (examined.kind == node_kind::call) return summary.source->builtin_of(id).features;
        if (examined.kind == node_kind::assembly) {
            const std::string text = summary.source->spelling(examined.tokens);
            const bool reads_position = contains(text, "ctaid") || contains(text, "envreg");
            return uses::unknown | (reads_position ? uses::raw_position : 0U);
        }
        if (repeats(tree, id)) return uses::loop;
        const type& touched = tree.type_of(id);
        const bool may_be_global = touched.space == address_space::global ||
                                   (touched.space == address_space::unstated && tree.pointer_of(id) != no_id);
        return touched.is_volatile && may_be_global ? uses::volatile_global : 0U;
    }

private:
    explicit reach(kernel_summary& summary) : summary_{summary}, tree_{summary.tree()} {
        summary.features_of.resize(tree_.functions.size());
    }

    /// A depth-first search with a stack of its own, because a chain of calls may be very long.
    void find_functions() {
        struct visit {
            function_id id;
            node_id next;
        };
        const auto start_of = [&](function_id id) {
            return visit{id, tree_[tree_.functions[id].body].first_descendant};
        };
        id_set started;
        id_set finished;
        started.add(summary_.entry);
        for (std::vector<visit> open{start_of(summary_.entry)}; !open.empty();) {
            const visit current = open.back();
            if (current.next == tree_.functions[current.id].body) {
                finished.add(current.id);
                summary_.functions.push_back(current.id);
                open.pop_back();
                continue;
            }
            const node& call = tree_[open.back().next++];
            if (!call.is_evaluated || !is_source_call(call) || finished.contains(call.symbol)) continue;
            if (started.contains(call.symbol)) {
                unreadable_because_ = "it has a function that calls itself";
                continue;
            }
            started.add(call.symbol);
            open.push_back(start_of(call.symbol));
        }
    }

    std::uint32_t features_of_function(function_id id) {
        const function& examined = tree_.functions[id];
        if (examined.unreadable_because != nullptr) unreadable_because_ = examined.unreadable_because;
        std::uint32_t found = 0;
        for (const variable_id parameter : examined.parameters) found |= features_of_variable(parameter);
        for_each_evaluated(tree_, examined.body, [&](node_id inner) {
            found |= features_of_node(summary_, inner);
            if (tree_[inner].kind == node_kind::declarator)
                found |= features_of_variable(tree_[inner].symbol);
            note_if_lasting(inner);
        });
        return found;
    }

    std::uint32_t features_of_variable(variable_id id) {
        const variable& declared = tree_.variables[id];
        const type& own = tree_.types[declared.type];
        std::uint32_t found = 0;
        if (own.space == address_space::local) found |= uses::local_array;
        for (type_id inner = declared.type; inner != unknown_type; inner = tree_.types[inner].target) {
            if (tree_.types[inner].space == address_space::local) found |= uses::group;
            if (tree_.types[inner].number.element == scalar::f64) found |= uses::double_type;
        }
        const bool is_aggregate = own.kind == type_kind::array || own.kind == type_kind::record;
        if (is_aggregate && declared.stored == storage::automatic && own.space != address_space::local) {
            summary_.private_bytes += tree_.types.size_of(declared.type);
        }
        return found;
    }

    void note_if_lasting(node_id id) {
        const variable_id named = tree_[id].symbol;
        if (tree_[id].kind != node_kind::variable || tree_.variables[named].stored != storage::lasting)
            return;
        if (!is_listed_.contains(named)) lasting_.push_back(named);
        is_listed_.add(named);
    }

    /// An initialiser may name further variables, so the list grows while it is read.
    void follow_lasting_variables() {
        for (std::size_t done = 0; done < lasting_.size();) {
            const variable& reached = tree_.variables[lasting_[done++]];
            const type& own = tree_.types[reached.type];
            if (reached.initialiser != no_id) {
                for_each_evaluated(tree_, reached.initialiser, [&](node_id id) { note_if_lasting(id); });
            }
            const bool is_constant = own.space == address_space::constant;
            if (!is_constant && !own.is_const && own.kind != type_kind::opaque)
                summary_.features |= uses::state;
            // A compiler puts the value of a single number into the code.
            if (is_constant && (own.kind == type_kind::array || reached.is_address_taken)) {
                summary_.constant_bytes += tree_.types.size_of(reached.type);
                ++summary_.constant_variables;
            }
        }
    }

    void decide_kind() {
        if (summary_.has(uses::raw_position)) {
            unreadable_because_ = "it reads its work-item id through assembly or a vendor's function";
        }
        if (summary_.has(uses::state)) unreadable_because_ = "its program has mutable variables";
        if (unreadable_because_ != nullptr) {
            summary_.kind = kernel_kind::sealed;
            summary_.sealed_because = unreadable_because_;
        } else if (summary_.has(uses::unknown)) {
            summary_.kind = kernel_kind::unclear;
        } else {
            summary_.kind = summary_.has(uses::group) ? kernel_kind::cooperative : kernel_kind::independent;
        }
    }

    kernel_summary& summary_;
    const syntax_tree& tree_;
    std::vector<variable_id> lasting_;
    id_set is_listed_;
    const char* unreadable_because_ = nullptr;
};

}  // namespace clsafe::detail
