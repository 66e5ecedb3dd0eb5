// What the walk needs to know about a function before it enters it: which variables it can track, where they
// are assigned, and where a `goto` can arrive.
//
// A variable is tracked if only the function's own assignments can change it, in an order that C defines. So
// it is not tracked if its address is taken, if assembly names it, or in `a[i] = i++`.
#pragma once

#include "values.hpp"

namespace clsafe::detail::symbolic {

struct assignment_site {
    node_id node = no_id;
    variable_id variable = no_id;
    bool is_step = false;  ///< `++`, `+=` or the like, which keeps a pointer in its object.
};

class function_outline {
public:
    std::vector<variable_id> tracked;  ///< Sorted. A variable's place here is its slot in a `path`.
    /// The first node of the first outermost statement that has a `goto` or a label. None if there is none.
    node_id first_jump = no_id;
    std::size_t size = 0;  ///< In nodes.

    function_outline() = default;

    function_outline(const syntax_tree& tree, const value_maker& values, const function& outlined) {
        const node_id body = outlined.body;
        const node_id first = tree[body].first_descendant;
        size = body - first + 1;
        std::vector<variable_id> declared = outlined.parameters;
        for (node_id id = first; id <= body; ++id) {
            if (tree[id].kind == node_kind::declarator) declared.push_back(tree[id].symbol);
            note_assignment(tree, id);
            note_jump(tree, id);
        }
        for (const node_id statement : tree.children(body)) {
            if (statement >= first_jump) first_jump = std::min(first_jump, tree[statement].first_descendant);
        }
        const id_set unordered = unordered_variables(tree, body);
        for (const variable_id id : declared) {
            if (id != no_id && !unordered.contains(id) && can_track(tree, values, tree.variables[id])) {
                tracked.push_back(id);
            }
        }
        std::sort(tracked.begin(), tracked.end());
    }

    /// None if the variable is not tracked.
    std::uint32_t slot_of(variable_id id) const {
        const auto found = std::lower_bound(tracked.begin(), tracked.end(), id);
        return found != tracked.end() && *found == id ? static_cast<std::uint32_t>(found - tracked.begin())
                                                      : no_id;
    }

    /// Those from the node `first` to the node `last`.
    std::span<const assignment_site> assignments_in(node_id first, node_id last) const {
        const auto is_before = [](const assignment_site& site, node_id id) { return site.node < id; };
        const auto begin = std::lower_bound(assignments_.begin(), assignments_.end(), first, is_before);
        return {begin, std::lower_bound(begin, assignments_.end(), last + 1, is_before)};
    }

    /// Whether a jump can arrive among these nodes, other than from a `switch` in the same loop.
    bool has_label_in(node_id first, node_id last) const {
        const auto found = std::lower_bound(labels_.begin(), labels_.end(), first);
        return found != labels_.end() && *found <= last;
    }

private:
    static bool can_track(const syntax_tree& tree, const value_maker& values, const variable& candidate) {
        const type& declared = tree.types[candidate.type];
        if (declared.kind == type_kind::image) return !candidate.is_address_taken;
        const bool is_shared =
            candidate.stored == storage::lasting || declared.space > address_space::private_memory;
        if (is_shared || candidate.is_address_taken || declared.is_volatile) return false;
        if (declared.kind == type_kind::record) return !candidate.is_assigned;
        return declared.kind == type_kind::pointer || values.integer_lanes(candidate.type) != 0;
    }

    void note_assignment(const syntax_tree& tree, node_id id) {
        const node& current = tree[id];
        if (current.kind != node_kind::assignment && current.kind != node_kind::increment) return;
        node_id target = tree.outermost_whole(tree.child(id, 0));
        while (tree[target].kind == node_kind::selection)
            target = tree.outermost_whole(tree.child(target, 0));
        if (tree[target].kind != node_kind::variable) return;
        assignments_.push_back({id, tree[target].symbol, current.op != operation::none});
    }

    void note_jump(const syntax_tree& tree, node_id id) {
        const node_kind kind = tree[id].kind;
        const bool is_label =
            kind == node_kind::label || (kind == node_kind::case_label && enters_loop(tree, id));
        if (is_label) labels_.push_back(id);
        if (is_label || kind == node_kind::go_to) first_jump = std::min(first_jump, id);
    }

    /// Whether a `case` may be in a loop that its `switch` is outside of, as in Duff's device.
    static bool enters_loop(const syntax_tree& tree, node_id label) {
        constexpr int most_levels = 64;
        node_id around = tree[label].parent;
        for (int level = 0; level < most_levels && around != no_id && !tree.is_loop(around); ++level) {
            if (tree[around].kind == node_kind::switch_on) return false;
            around = tree[around].parent;
        }
        return true;
    }

    /// Whether C leaves open in which order the operands of a node are evaluated.
    static bool has_unordered_operands(node_kind kind) {
        return kind == node_kind::binary || kind == node_kind::assignment || kind == node_kind::subscript ||
               kind == node_kind::call || kind == node_kind::vector || kind == node_kind::list;
    }

    /// The variables that assembly names, those that an expression both assigns and uses in no fixed order,
    /// and those that are assigned in an operand which the compiler may drop.
    id_set unordered_variables(const syntax_tree& tree, node_id body) const {
        const node_id first = tree[body].first_descendant;
        id_set found;
        // For each node, its outermost ancestor with unordered operands. Parents come first in this loop.
        std::vector<node_id> outermost(size, no_id);
        std::vector<std::pair<variable_id, node_id>> mentions;
        id_set droppable;
        for (node_id id = body; id-- > first;) {
            const node_id parent = tree[id].parent;
            if (parent == no_id) continue;
            node_id& around = outermost[id - first];
            around = outermost[parent - first];
            if (tree[parent].may_drop_operands || droppable.contains(parent - first))
                droppable.add(id - first);
            const node_kind kind = tree[parent].kind;
            if (kind == node_kind::assembly || (around == no_id && has_unordered_operands(kind)))
                around = parent;
            if (tree[id].kind != node_kind::variable) continue;
            mentions.emplace_back(tree[id].symbol, id);
            if (around != no_id && tree[around].kind == node_kind::assembly) found.add(tree[id].symbol);
        }
        std::sort(mentions.begin(), mentions.end());
        const auto count_in = [&](variable_id wanted, node_id root) {
            const auto begin = std::lower_bound(mentions.begin(), mentions.end(),
                                                std::pair{wanted, tree[root].first_descendant});
            return std::lower_bound(begin, mentions.end(), std::pair{wanted, root}) - begin;
        };
        for (const assignment_site& site : assignments_) {
            if (droppable.contains(site.node - first)) found.add(site.variable);
            const node_id around = outermost[site.node - first];
            if (around != no_id && count_in(site.variable, around) != count_in(site.variable, site.node)) {
                found.add(site.variable);
            }
        }
        return found;
    }

    std::vector<assignment_site> assignments_;  ///< In the order of their nodes.
    std::vector<node_id> labels_;
};

}  // namespace clsafe::detail::symbolic
