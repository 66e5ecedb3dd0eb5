// Lists a kernel's loops, and tells those that end whatever memory holds from those that may not.
//
// In `for (i = 0; i < n; ++i)` with a parameter `n`, no failed check can change the number of rounds. In
// `while (next[i] != 0)` it can, so a checked variant has to leave that loop after a fault.
#pragma once

#include "loop_caps.hpp"

namespace clsafe::detail {

class loop_finder {
public:
    static void find(kernel_summary& summary) {
        loop_finder finder{summary};
        finder.follow_memory();
        for (const function_id id : summary.functions) finder.list_loops(id);
    }

private:
    explicit loop_finder(kernel_summary& summary) : summary_{summary}, tree_{summary.tree()} {}

    /// Marks the values that may come from memory. A pass carries the marks forwards, so a few settle any
    /// real kernel.
    void follow_memory() {
        constexpr int most_passes = 12;
        for (int pass = 0; pass < most_passes && has_news_; ++pass) {
            has_news_ = false;
            // Callers come first, so that arguments reach parameters in one pass.
            for (auto id = summary_.functions.rbegin(); id != summary_.functions.rend(); ++id) {
                for_each_evaluated(tree_, tree_.functions[*id].body,
                                   [&](node_id inner) { follow(*id, inner); });
            }
        }
    }

    void mark(id_set& marks, std::uint32_t id) {
        has_news_ |= !marks.contains(id);
        marks.add(id);
    }

    bool reads_memory(node_id id) const {
        const node& value = tree_[id];
        if (value.kind == node_kind::variable) {
            return variables_.contains(value.symbol) || tree_.variables[value.symbol].is_address_taken;
        }
        if (is_source_call(value)) return results_.contains(value.symbol);
        if (value.kind == node_kind::call) return summary_.source->builtin_of(id).role != memory_role::none;
        if (value.kind == node_kind::subscript)
            return !tree_[tree_.index_of(id)].value || tree_.pointer_of(id) != no_id;
        return tree_.pointer_of(id) != no_id;
    }

    void follow(function_id owner, node_id id) {
        const node& value = tree_[id];
        if (!nodes_.contains(id) && (value.value || !reads_memory(id))) return;
        nodes_.add(id);
        if (value.parent == no_id || value.kind >= node_kind::empty) return;
        const node& user = tree_[value.parent];
        nodes_.add(value.parent);
        if (user.kind == node_kind::declarator) mark(variables_, user.symbol);
        if (user.kind == node_kind::return_from) mark(results_, owner);
        if (user.kind == node_kind::expression && user.parent != no_id &&
            tree_[user.parent].parent != no_id) {
            if (tree_[tree_[user.parent].parent].kind == node_kind::block_value)
                nodes_.add(tree_[user.parent].parent);
        }
        if (const variable_id assigned = assigned_variable(value.parent); assigned != no_id)
            mark(variables_, assigned);
        if (!is_source_call(user)) return;
        const std::span<const node_id> arguments = tree_.children(value.parent);
        const auto place =
            static_cast<std::size_t>(std::find(arguments.begin(), arguments.end(), id) - arguments.begin());
        const std::vector<variable_id>& parameters = tree_.functions[user.symbol].parameters;
        if (place < parameters.size()) mark(variables_, parameters[place]);
    }

    /// The variable that an assignment or an increment changes, wholly or in part. None for any other node.
    variable_id assigned_variable(node_id id) const {
        if (tree_[id].kind != node_kind::assignment && tree_[id].kind != node_kind::increment) return no_id;
        const node& whole = tree_[tree_.outermost_whole(tree_.child(id, 0))];
        return whole.kind == node_kind::variable ? whole.symbol : no_id;
    }

    void add_changed_variables(node_id root, id_set& changed) const {
        for_each_evaluated(tree_, root, [&](node_id id) {
            if (assigned_variable(id) != no_id) changed.add(assigned_variable(id));
            if (tree_[id].kind == node_kind::declarator) changed.add(tree_[id].symbol);
        });
    }

    /// The statement of a `while` that stands for a step, such as `k++;` at its end. None if a round might
    /// not reach it.
    node_id closing_step(node_id loop) const {
        const node_id body = tree_.body_of(loop);
        if (tree_[body].kind != node_kind::block || tree_[body].child_count == 0) return no_id;
        bool jumps = false;
        for_each_evaluated(tree_, body, [&](node_id id) {
            jumps |= tree_[id].kind == node_kind::continue_loop || tree_[id].kind == node_kind::go_to;
        });
        const node_id last = tree_.children(body).back();
        return !jumps && tree_[last].kind == node_kind::expression ? last : no_id;
    }

    bool is_counted(node_id loop) const {
        const node_id condition = tree_.condition_of(loop);
        if (has_news_ || nodes_.contains(condition)) return false;
        const bool is_for = tree_[loop].kind == node_kind::for_loop;
        const node_id step = is_for ? tree_.child(loop, 2) : closing_step(loop);
        if (step == no_id) return false;
        id_set stepped;
        add_changed_variables(step, stepped);
        id_set disturbed;
        if (is_for) add_changed_variables(tree_.body_of(loop), disturbed);
        for (const node_id statement : tree_.children(tree_.body_of(loop))) {
            if (!is_for && statement != step) add_changed_variables(statement, disturbed);
        }
        if (!names_any(tree_, condition, stepped) || names_any(tree_, condition, disturbed) ||
            names_any(tree_, step, disturbed))
            return false;
        const bool has_cap = cap_finder::find(summary_, loop, false).test != no_id;
        return has_cap || (!has_other_exit(loop) && is_plain(condition, nullptr) && is_plain(step, &stepped));
    }

    /// The loop may rely on such an exit, as a search that goes round a table does.
    bool has_other_exit(node_id loop) const {
        bool found = false;
        for_each_evaluated(tree_, loop, [&](node_id id) {
            const node_kind kind = tree_[id].kind;
            found |=
                kind == node_kind::break_out || kind == node_kind::return_from || kind == node_kind::go_to;
        });
        return found;
    }

    /// Memory can also decide a value through a branch, which leaves no mark. That takes a helper, or an
    /// assignment. With `stepped`, no variable but those may have one.
    bool is_plain(node_id root, const id_set* stepped) const {
        bool plain = true;
        for_each_evaluated(tree_, root, [&](node_id id) {
            const node& part = tree_[id];
            plain &= !is_source_call(part);
            if (stepped != nullptr && part.kind == node_kind::variable)
                plain &= stepped->contains(part.symbol) || !tree_.variables[part.symbol].is_assigned;
        });
        return plain;
    }

    void list_loops(function_id owner) {
        for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) {
            if (!repeats(tree_, id)) return;
            kernel_loop loop{owner, id, summary_.features_of[owner], false};
            if (tree_.is_loop(id)) {
                loop.features = 0;
                for_each_evaluated(tree_, id, [&](node_id inner) {
                    loop.features |= reach::features_of_node(summary_, inner);
                });
                loop.is_counted = is_counted(id);
            }
            summary_.loops.push_back(loop);
        });
    }

    kernel_summary& summary_;
    const syntax_tree& tree_;
    // What may come from memory: the values of nodes, of variables, and the results of functions.
    id_set nodes_;
    id_set variables_;
    id_set results_;
    bool has_news_ = true;
};

}  // namespace clsafe::detail
