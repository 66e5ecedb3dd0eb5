// Finds the points at which a work-item of a resumable variant may pause, and what it must keep at each.
//
// A work-item pauses where a loop has no fuel for another round, and then in each caller on the way out. It
// comes back to a call by evaluating the whole statement again, so the parts of that statement which have
// effects or read memory are remembered once they have run.
//
// No jump may enter a statement expression. So one in which a work-item may pause is treated as a call, and
// the points inside it keep only its own variables.
//
// A group must not be parted at a barrier. All its work-items run the same rounds of a loop with barriers, so
// they pause there together. Statements between barriers, in which one may pause alone, form a stretch that
// ends in a vote: if any work-item has paused, all pause.
#pragma once

#include "barrier_jumps.hpp"
#include "liveness.hpp"
#include "moving_pointers.hpp"

namespace clsafe::detail {

enum class pause_kind : std::uint8_t {
    loop,  ///< `node` is a loop, or a backward `goto`, that is about to start a round.
    call,  ///< `node` is a statement, or the condition or the step of a loop, that calls a function which
           ///< pauses.
    vote,  ///< `node` is the last statement of a stretch.
};

struct pause_point {
    pause_kind kind = pause_kind::loop;
    node_id node = no_id;
    std::vector<variable_id> live;
    std::vector<node_id> calls;       ///< The calls and statement expressions in `node` that may pause.
    std::vector<node_id> remembered;  ///< The parts of `node` that must run only once.
    node_id within = no_id;           ///< The nearest statement expression around `node`, if any.
};

/// Statements without barriers that follow each other in code with barriers.
struct stretch {
    node_id first = no_id;
    node_id last = no_id;
    bool is_tail = false;        ///< No barrier follows it, so it runs to the kernel's end and has no vote.
    std::vector<node_id> exits;  ///< The `break`, `continue` and `return` statements that leave it.
};

struct function_pauses {
    function_id function = no_id;
    std::vector<pause_point> points;
    std::vector<stretch> stretches;
    std::vector<node_id> backward_jumps;
    id_set group_loops;               ///< Those of the backward jumps that the whole group takes together.
    std::vector<variable_id> hiding;  ///< See `liveness::hiding_variables`.
};

class pause_finder {
public:
    /// Sets `obstacle` if the function cannot be resumed. `is_fragile` is for PoCL, see emit/join_marks.hpp.
    static function_pauses find(const kernel_summary& summary, const metering& meters, function_id owner,
                                bool is_fragile, const char*& obstacle) {
        pause_finder finder{summary, meters, owner, is_fragile, obstacle};
        finder.find_waits();
        finder.find_jumps();
        for_each_evaluated(finder.tree_, finder.body_, [&](node_id id) { finder.visit(id); });
        finder.complete_points();
        return std::move(finder.found_);
    }

private:
    pause_finder(const kernel_summary& summary, const metering& meters, function_id owner, bool is_fragile,
                 const char*& obstacle)
        : summary_{summary},
          tree_{summary.tree()},
          meters_{meters},
          body_{tree_.functions[owner].body},
          is_fragile_{is_fragile},
          obstacle_{obstacle} {
        found_.function = owner;
    }

    bool is_statement(node_id id) const { return tree_[id].kind >= node_kind::empty; }

    void find_waits() {
        for_each_evaluated(tree_, body_, [&](node_id id) {
            if ((reach::features_of_node(summary_, id) & uses::barrier) != 0) waiting_.add(id);
            if (waiting_.contains(id) && id != body_) waiting_.add(tree_[id].parent);
        });
    }

    void find_jumps() {
        barrier_jumps jumps{summary_, meters_, body_, waiting_};
        if (!jumps.are_allowed)
            obstacle_ = "it has a goto past a barrier that some work-items might take alone";
        found_.group_loops = std::move(jumps.closing);
        group_jumps_ = std::move(jumps.statements);
    }

    void visit(node_id id) {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::block_value && meters_.may_pause(id)) add_call(id);
        if (meters_.is_metered(id)) found_.points.push_back({pause_kind::loop, id, {}, {}, {}});
        if (examined.kind == node_kind::go_to && repeats(tree_, id)) found_.backward_jumps.push_back(id);
        if (is_source_call(examined) && meters_.may_pause_in(examined.symbol)) add_call(id);
        if (is_statement(id) && waiting_.contains(id)) find_stretches(id);
    }

    void add_call(node_id call) {
        node_id unit = call;
        while (!is_statement(unit) && !tree_.is_loop(tree_[unit].parent)) unit = tree_[unit].parent;
        if (tree_[unit].kind == node_kind::declarator) unit = tree_[unit].parent;
        const node_id statement =
            is_statement(unit) && !tree_.is_loop(tree_[unit].parent) ? unit : tree_[unit].parent;
        const bool is_body = is_statement(unit) && statement != unit && tree_.body_of(statement) == unit;
        const bool is_block = tree_[call].kind == node_kind::block_value;
        const bool pauses_alone = is_block || (summary_.features_of[tree_[call].symbol] & uses::barrier) == 0;
        if (pauses_alone && waiting_.contains(is_body ? unit : statement))
            obstacle_ = "one statement has both a barrier and a long loop in an expression or a function";
        // The points of a statement expression may have come since the unit's own.
        const auto is_before = [&](const pause_point& known) {
            return known.node < tree_[unit].first_descendant;
        };
        for (auto known = found_.points.rbegin(); known != found_.points.rend() && !is_before(*known);
             ++known) {
            if (known->kind == pause_kind::call && known->node == unit) return known->calls.push_back(call);
        }
        found_.points.push_back({pause_kind::call, unit, {}, {call}, {}});
    }

    /// Looks among the statements directly inside one that has a barrier.
    void find_stretches(node_id outer) {
        const std::span<const node_id> parts = tree_.children(outer);
        const bool is_block = tree_[outer].kind == node_kind::block;
        for (std::size_t first = 0; first < parts.size(); ++first) {
            if (!is_statement(parts[first]) || waiting_.contains(parts[first])) continue;
            std::size_t end = first + 1;
            while (is_block && end < parts.size() && !waiting_.contains(parts[end])) ++end;
            const bool ends_block = !is_block || end == parts.size();
            add_stretch(parts.subspan(first, end - first), ends_block,
                        !ends_block && group_jumps_.contains(parts[end]));
            first = end - 1;
        }
    }

    /// With `ends_round`, a jump of the whole group follows, and perhaps no barrier.
    void add_stretch(std::span<const node_id> statements, bool ends_block, bool ends_round) {
        const node_id outer = tree_[statements.front()].parent;
        stretch added{statements.front(),
                      statements.back(),
                      ends_block && outer == body_ && found_.function == summary_.entry,
                      {}};
        const bool is_late = ends_block || ends_round;
        if (is_fragile_ && is_late && !added.is_tail) refuse_late_exits(added);
        const auto may_pause = [&](node_id statement) { return meters_.may_pause(statement); };
        if (!added.is_tail && std::ranges::none_of(statements, may_pause)) return;
        // A jump to a label must not pass the vote.
        while (!added.is_tail && !may_pause(statements.back()) && !has_label(statements.back())) {
            statements = statements.first(statements.size() - 1);
        }
        added.last = statements.back();
        added.exits = exits_from(added.first, added.last);
        found_.stretches.push_back(added);
        if (added.is_tail) return;

        found_.points.push_back({pause_kind::vote, added.last, {}, {}, {}});
        const auto returns_value = [&](node_id exit) { return tree_[exit].child_count != 0; };
        const bool is_in_switch =
            tree_[outer].parent != no_id && tree_[tree_[outer].parent].kind == node_kind::switch_on;
        // A work-item that left an earlier statement of the block would miss the vote.
        const bool may_be_missed = is_late && tree_[outer].kind == node_kind::block &&
                                   added.first != tree_.child(outer, 0) && has_late_exit(outer, added.first);
        if (is_in_switch || may_be_missed ||
            std::any_of(added.exits.begin(), added.exits.end(), returns_value)) {
            obstacle_ = "it jumps around a long loop between barriers";
        }
    }

    bool has_label(node_id statement) const {
        for (node_id id = tree_[statement].first_descendant; id <= statement; ++id)
            if (tree_[id].kind == node_kind::label) return true;
        return false;
    }

    /// Whether a jump after the last barrier before `statement` leaves the block `outer`.
    bool has_late_exit(node_id outer, node_id statement) const {
        for (node_id id = tree_[statement].first_descendant; id-- > tree_[outer].first_descendant;) {
            if ((reach::features_of_node(summary_, id) & uses::barrier) != 0) return false;
            if (is_exit(id, outer)) return true;
        }
        return false;
    }

    /// After a block's last barrier, work-items may jump in different ways. PoCL would send them all the same
    /// way.
    void refuse_late_exits(const stretch& late) {
        for (const node_id exit : exits_from(late.first, late.last)) {
            const bool ends_function = exit == late.last && tree_[exit].parent == body_;
            if (tree_[exit].kind != node_kind::break_out && !ends_function) {
                obstacle_ = "this driver would miscompile a jump that follows one of its barriers";
            }
        }
    }

    /// Whether a node is a jump whose target is not inside `last` or one of the statements before it.
    bool is_exit(node_id id, node_id last) const {
        if (tree_[id].kind == node_kind::return_from) return true;
        return is_escape(tree_[id]) && target_of_escape(tree_, id) > last;
    }

    std::vector<node_id> exits_from(node_id first, node_id last) const {
        std::vector<node_id> exits;
        for (node_id id = tree_[first].first_descendant; id <= last; ++id) {
            if (tree_[id].is_evaluated && is_exit(id, last)) exits.push_back(id);
        }
        return exits;
    }

    void complete_points() {
        const liveness variables{summary_, found_.function};
        constexpr std::size_t most_pairs = 1 << 20;
        if (found_.points.size() * (variables.variable_count() + 64) > most_pairs)
            obstacle_ = "it has too many loops and variables";
        if (obstacle_ != nullptr) return;
        found_.hiding = variables.hiding_variables();
        for (pause_point& point : found_.points) {
            node_id position = tree_[point.node].first_descendant;
            if (tree_[point.node].kind == node_kind::for_loop) position = tree_.child(point.node, 0) + 1;
            const bool is_vote = point.kind == pause_kind::vote;
            point.live = is_vote ? variables.live_at(tree_[point.node].parent, point.node + 1)
                                 : variables.live_at(point.node, position);
            if (found_.group_loops.contains(point.node)) {
                const node_id label = tree_[point.node].symbol;
                point.live = variables.live_at(label, label);
            }
            if (point.kind == pause_kind::call) find_remembered(point);
            keep_only_inner_variables(point);
        }
        if (variables.has_nameless_variable(std::ranges::any_of(
                found_.points, [&](const pause_point& point) { return keeps_pointer(point); })))
            obstacle_ = "a goto leads back past the declaration of a variable that may still be in use";
    }

    bool keeps_pointer(const pause_point& point) const {
        return std::ranges::any_of(point.live, [&](variable_id id) {
            return holds_moving_pointer(summary_, tree_.variables[id].type);
        });
    }

    /// The statement around a statement expression keeps the variables that are declared outside it.
    void keep_only_inner_variables(pause_point& point) {
        point.within = tree_[point.node].parent;
        while (point.within != no_id && tree_[point.within].kind != node_kind::block_value)
            point.within = tree_[point.within].parent;
        if (point.within == no_id) return;
        const bool keeps_any_pointer = keeps_pointer(point);
        const token_id start = tree_[point.within].tokens.begin;
        std::erase_if(point.live, [&](variable_id id) { return tree_.variables[id].name_token < start; });
        // The outer pointers are mended before the inner variables are back.
        for (const variable_id id : point.live)
            if (keeps_any_pointer && tree_.variables[id].is_address_taken)
                obstacle_ =
                    "a statement expression with a long loop may keep a pointer to one of its own variables";
    }

    /// Walks the expressions of a statement from the outside in.
    void find_remembered(pause_point& point) {
        const node_kind kind = tree_[point.node].kind;
        const node_id root = kind == node_kind::if_else || kind == node_kind::switch_on
                                 ? tree_.child(point.node, 0)
                                 : point.node;
        id_set assigned;
        for_each_evaluated(tree_, root, [&](node_id id) {
            if (tree_[id].kind == node_kind::variable &&
                tree_.use_of(tree_.innermost_part(id)) != place_use::read)
                assigned.add(tree_[id].symbol);
            if (tree_[id].kind != node_kind::declarator || tree_[id].parent != point.node ||
                id > point.calls.back())
                return;
            // The way back would give the variable its first value again.
            const variable& declared = tree_.variables[tree_[id].symbol];
            if (declared.is_address_taken || (declared.is_assigned && has_statement_expression(point)))
                obstacle_ = "one declaration has both a long loop and a variable that the loop may change";
        });
        for (node_id id = root + 1; id-- > tree_[root].first_descendant;) {
            if (!tree_[id].is_evaluated || is_statement(id) || !may_differ_when_repeated(id, assigned))
                continue;
            // What encloses all the calls cannot have finished when one of them pauses.
            const bool encloses_all =
                tree_.is_within(point.calls.front(), id) && tree_.is_within(point.calls.back(), id);
            if (!encloses_all) remember(point, id);
            if (!meters_.may_pause(id) || tree_[id].kind == node_kind::block_value)
                id = tree_[id].first_descendant;
        }
    }

    void remember(pause_point& point, node_id part) {
        point.remembered.push_back(part);
        // To name any other type, the variant would repeat the part, and with it the labels of its loops.
        const type& own = tree_.type_of(part);
        const bool has_plain_name =
            own.kind == type_kind::void_type || (own.kind == type_kind::number && own.is_portable);
        if (!has_plain_name && meters_.may_pause(part) && has_statement_expression(point))
            obstacle_ =
                "a statement with several long loops has one in a statement expression that gives no number";
    }

    bool has_statement_expression(const pause_point& point) const {
        return std::ranges::any_of(point.calls,
                                   [&](node_id id) { return tree_[id].kind == node_kind::block_value; });
    }

    bool may_differ_when_repeated(node_id id, const id_set& assigned) const {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::call) {
            const builtin_function called = summary_.source->builtin_of(id);
            return examined.symbol != no_id || called.role != memory_role::none ||
                   (called.features & uses::barrier) != 0 || (*summary_.source)[examined.name].is("printf");
        }
        if (examined.kind == node_kind::assignment || examined.kind == node_kind::increment ||
            examined.kind == node_kind::block_value)
            return true;
        if (tree_.innermost_part(id) != id || tree_.use_of(id) != place_use::read) return false;
        const node_id whole = tree_.outermost_whole(id);
        if (tree_[whole].kind != node_kind::variable) return tree_.pointer_of(whole) != no_id;
        return assigned.contains(tree_[whole].symbol) ||
               tree_.variables[tree_[whole].symbol].is_address_taken;
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    const metering& meters_;
    node_id body_;
    bool is_fragile_;
    const char*& obstacle_;
    id_set waiting_;      ///< The nodes that have a barrier in them.
    id_set group_jumps_;  ///< The statements that hold a jump of the whole group.
    function_pauses found_;
};

}  // namespace clsafe::detail
