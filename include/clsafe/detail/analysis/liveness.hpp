// Finds the variables that a work-item must keep when it pauses at some place in a function.
//
// A variable is kept if it is in scope there and may still be named: further on in the text, or anywhere in a
// loop around the place that does not declare it anew. One whose address is taken is kept for as long as it
// is in scope.
#pragma once

#include <unordered_map>

#include "reach.hpp"

namespace clsafe::detail {

class liveness {
public:
    liveness(const kernel_summary& summary, function_id owner) : tree_{summary.tree()} {
        const function& examined = tree_.functions[owner];
        for (token_id id = tree_[examined.body].tokens.begin; id < tree_[examined.body].tokens.end; ++id)
            declares_types_ |= (*summary.source)[id].is("typedef") || (*summary.source)[id].is("enum");
        for (const variable_id id : examined.parameters) {
            // The host gives a kernel its arguments again.
            const variable& parameter = tree_.variables[id];
            const bool may_change =
                owner != summary.entry || parameter.is_assigned || parameter.is_address_taken;
            declared_.push_back({id, 0, examined.body, may_change && needs_keeping(id)});
        }
        for_each_evaluated(tree_, examined.body, [&](node_id id) {
            const node& inner = tree_[id];
            if (inner.kind == node_kind::variable) last_uses_[inner.symbol] = id;
            if (inner.kind == node_kind::go_to) jumps_.push_back(id);
            if (inner.kind == node_kind::go_to && repeats(tree_, id)) has_backward_jump_ = true;
            if (inner.kind == node_kind::declarator) {
                declared_.push_back(
                    {inner.symbol, id, tree_[inner.parent].parent, needs_keeping(inner.symbol)});
            }
        });
    }

    std::size_t variable_count() const { return declared_.size(); }

    /// `place` is a node, and `position` the id of the first node that has not run yet.
    std::vector<variable_id> live_at(node_id place, node_id position) const {
        std::vector<node_id> loops;
        for (node_id outer = place; outer != no_id; outer = tree_[outer].parent) {
            if (tree_.is_loop(outer)) loops.push_back(outer);
        }
        std::vector<variable_id> live;
        for (const declaration& each : declared_) {
            const bool is_parameter = tree_.variables[each.id].stored == storage::parameter;
            if (!each.is_kept || (!is_parameter && each.declarator >= position) ||
                !tree_.is_within(place, each.scope))
                continue;
            node_id first_needed = has_backward_jump_ ? 0 : position;
            for (const node_id loop : loops) {
                const bool outlives_round =
                    is_parameter || each.declarator < tree_[tree_.body_of(loop)].first_descendant;
                if (outlives_round) first_needed = std::min(first_needed, tree_[loop].first_descendant);
            }
            const auto last_use = last_uses_.find(each.id);
            if (last_use == last_uses_.end()) continue;
            if (last_use->second >= first_needed || tree_.variables[each.id].is_address_taken)
                live.push_back(each.id);
        }
        return live;
    }

    /// The variables that hide another of the function's, which could then not be named where it must be
    /// kept. A type or an enumerator may hide a variable too, so where there is one, all are listed.
    std::vector<variable_id> hiding_variables() const {
        std::vector<variable_id> hiding;
        std::unordered_map<std::string_view, node_id> widest_scopes;
        for (const declaration& each : declared_) {
            const auto [earlier, is_new] = widest_scopes.emplace(tree_.variables[each.id].name, each.scope);
            const variable& declared = tree_.variables[each.id];
            if (declared.stored == storage::parameter) continue;
            const bool may_be_hidden = declares_types_ && declared.stored == storage::automatic;
            if (may_be_hidden || (!is_new && tree_.is_within(each.scope, earlier->second))) {
                hiding.push_back(each.id);
            } else {
                earlier->second = each.scope;
            }
        }
        return hiding;
    }

    /// Whether a jump back to before a declaration may leave its variable in use, where it has no name:
    /// through a pointer, or after another jump has passed the declaration.
    bool has_nameless_variable(bool keeps_pointers) const {
        for (const declaration& each : declared_) {
            const auto last_use = last_uses_.find(each.id);
            if (!each.is_kept || last_use == last_uses_.end()) continue;
            bool is_left = false;
            bool is_passed = keeps_pointers && tree_.variables[each.id].is_address_taken;
            for (const node_id jump : jumps_) {
                const node_id label = tree_[jump].symbol;
                if (!tree_.is_within(label, each.scope)) continue;
                is_left |= label < each.declarator && each.declarator < jump;
                is_passed |= jump < each.declarator && each.declarator < label && label < last_use->second;
            }
            if (is_left && is_passed) return true;
        }
        return false;
    }

private:
    struct declaration {
        variable_id id;
        node_id declarator;
        node_id scope;
        bool is_kept;
    };

    /// A constant, an image and a sampler are had again without being kept, and `__local` memory is the
    /// group's.
    bool needs_keeping(variable_id id) const {
        const variable& examined = tree_.variables[id];
        const type& own = tree_.types[examined.type];
        const bool is_folded = examined.value && !examined.is_address_taken;
        const bool is_handle = own.kind == type_kind::image || own.name == "sampler_t";
        return examined.stored != storage::lasting && own.space != address_space::local && !is_folded &&
               !is_handle;
    }

    const syntax_tree& tree_;
    std::vector<declaration> declared_;
    std::unordered_map<variable_id, node_id> last_uses_;
    std::vector<node_id> jumps_;
    bool has_backward_jump_ = false;
    bool declares_types_ = false;
};

}  // namespace clsafe::detail
