// The edit that follows unset values through a work-item's own variables, as inspect/unset_values.hpp plans.
//
// Each such variable has a shadow beside it, which holds the site that read the unset value, or 0. A source
// hands that number straight to its consumer: a use reports it, and anything else has a slot that keeps it
// until the assignment is done. The expressions between them stay as they are, so the compiler gives the same
// bits:
//
//     y = 2 * x;   becomes   y = 2 * (clsafe_feed(&slot, shadow_of_x), x), shadow_of_y = clsafe_take(&slot);
//
// A variable without an initialiser is given zero, because a compiler may delete code that reads it
// otherwise.
#pragma once

#include "../inspect/plan.hpp"
#include "guarded_block.hpp"

namespace clsafe::detail::inspection {

/// The pointer to the work-item's `clsafe_inspector`, for use in the current function.
inline std::string inspector_of(variant_draft& draft) { return join({"&", draft.state(), "->inspector"}); }

/// Makes an expression run some statements after it has been evaluated. They see its value as `clsafe_value`.
inline std::pair<std::string, std::string> followed_by(const syntax_tree& tree, node_id id,
                                                       std::string_view statements) {
    if (tree[id].type == void_type) return {"({ ", join({"; ", statements, " })"})};
    const std::string value = join({"clsafe_value", id});
    return {"({ " + variant_draft::start_of_copy(value), join({")); ", statements, " ", value, "; })"})};
}

class value_edit {
public:
    value_edit(variant_draft& draft, variant_plan& plan)
        : draft_{draft}, plan_{plan}, values_{plan.values}, tree_{draft.tree} {
        for (const variable_id id : values_.variables.members()) declare_shadow(id);
        for (const function_id id : values_.results.members())
            draft_.state_members += join({"    clsafe_origin result", id, ";\n"});
    }

    /// A statement that hands on the origin of the value of `source`. Empty if nothing consumes it.
    std::string delivery(node_id source, std::string_view origin) {
        return delivery(values_.consumer_of(draft_.current, source), origin);
    }

    std::string delivery(const consumer& next, std::string_view origin) {
        if (next.is_use()) {
            const std::uint32_t use = plan_.number_of({next.node, no_id, next.kind});
            return join({"clsafe_use(", inspector_of(draft_), ", ", origin, ", ", use, "); "});
        }
        std::string slot;
        if (next.kind == consumer_kind::change && values_.fed.contains(next.node)) slot = slot_of(next.node);
        if (next.kind == consumer_kind::parameter && values_.passed.contains(next.symbol))
            slot = join({draft_.state(), "->passed", next.symbol});
        if (next.kind == consumer_kind::result && values_.results.contains(next.symbol))
            slot = join({draft_.state(), "->result", next.symbol});
        return slot.empty() ? "" : join({"clsafe_feed(&", slot, ", ", origin, "); "});
    }

    /// The origin of the value that a declarator, an assignment or a call stores. Evaluate it exactly once.
    std::string stored_origin(node_id change) {
        return values_.fed.contains(change) ? join({"clsafe_take(&", slot_of(change), ")"}) : "0";
    }

    void visit(node_id id) {
        const node& visited = tree_[id];
        if (visited.kind == node_kind::declarator) {
            if (values_.variables.contains(visited.symbol)) edit_declarator(id);
        } else if (visited.kind == node_kind::assignment || visited.kind == node_kind::increment) {
            if (values_.variable_of(tree_.child(id, 0)) != no_id) edit_change(id);
        } else if (is_source_call(visited)) {
            if (values_.results.contains(visited.symbol)) edit_call(id);
        } else if (visited.kind < node_kind::empty && tree_.innermost_part(id) == id) {
            if (values_.variable_of(id) != no_id && tree_.use_of(id) == place_use::read) edit_read(id);
        }
        if (is_followed_index(id)) keep_index(id);
    }

private:
    static std::string shadow_of(variable_id id) { return join({"clsafe_shadow", id}); }

    void declare_shadow(variable_id id) {
        const variable& followed = tree_.variables[id];
        function_additions& owner = draft_.additions[followed.function];
        std::string start = "0";
        if (values_.passed.contains(id)) {
            draft_.state_members += join({"    clsafe_origin passed", id, ";\n"});
            owner.uses_state = true;
            start = join({"clsafe_take(&clsafe_state->passed", id, ")"});
        }
        owner.prologue += join({"clsafe_origin ", shadow_of(id), "[", values_.elements_of(followed.type),
                                "] = {", start, "};\n"});
    }

    std::string slot_of(node_id change) {
        std::string slot = join({"clsafe_slot", change});
        if (!slots_.contains(change))
            draft_.additions[draft_.current].prologue += join({"clsafe_origin ", slot, " = 0;\n"});
        slots_.add(change);
        return slot;
    }

    void run_after(node_id id, std::string_view statements) {
        if (statements.empty()) return;
        // A checked access has no value where none is used.
        if (is_discarded(tree_, id)) return draft_.wrap(id, "({ ", join({"; ", statements, " })"}));
        const auto [before, after] = followed_by(tree_, id, statements);
        draft_.wrap(id, before, after);
    }

    /// A further declarator sets the shadow, because no statement can stand in `for (int i, j = i; ...)`.
    void edit_declarator(node_id id) {
        const variable_id declared = tree_[id].symbol;
        const type_id own = tree_.variables[declared].type;
        const bool is_unset = tree_[id].child_count == 0;
        const char* const zero = tree_.types.is_number(own) || tree_.types.is_pointer(own) ? " = 0" : " = {}";
        const std::string dummy = join({"clsafe_declared", id});
        draft_.edits.insert_after(
            tree_[id].tokens.end - 1,
            join({is_unset ? zero : "", ", *", dummy, " = (clsafe_fill(", shadow_of(declared), ", ",
                  values_.elements_of(own), ", ", is_unset ? "1" : stored_origin(id), "), (__typeof__(",
                  dummy, "))0)"}));
    }

    /// Whether it is the `i` of `a[i]`, where `a` is followed, and is not a constant.
    bool is_followed_index(node_id id) const {
        const node_id user = tree_[id].parent;
        if (user == no_id || tree_[user].kind != node_kind::subscript || tree_.index_of(user) != id)
            return false;
        return !tree_[id].value && values_.is_whole_element(user) && values_.variable_of(user) != no_id;
    }

    void keep_index(node_id index) {
        draft_.additions[draft_.current].prologue +=
            join({"clsafe_size clsafe_index", index, "_kept = 0;\n"});
        run_after(index, join({"clsafe_index", index, "_kept = clsafe_value", index, ";"}));
    }

    /// Which element of its variable a place lies in, once it has been evaluated.
    std::string element_of(node_id place) const {
        while (!values_.is_whole_element(place)) place = tree_.whole_of(place);
        std::string element = "0";
        for (; tree_[place].kind == node_kind::subscript; place = tree_.base_of(place)) {
            const node_id index = tree_.index_of(place);
            element += tree_[index].value ? join({" + ", *tree_[index].value, "ul"})
                                          : join({" + clsafe_index", index, "_kept"});
            element += join({" * ", values_.elements_of(tree_[place].type)});
        }
        return join({"clsafe_below(", element, ", ", values_.elements_of(tree_[place].type), ")"});
    }

    std::string shadow_at(node_id place) const {
        return join({shadow_of(values_.variable_of(place)), "[", element_of(place), "]"});
    }

    std::string origin_at(node_id place) {
        return join({"clsafe_origin_of(", inspector_of(draft_), ", ", shadow_at(place), ", ",
                     plan_.number_of({place}), ", ", element_of(place), ")"});
    }

    void edit_read(node_id place) {
        const consumer next = values_.consumer_of(draft_.current, place);
        if (next.kind != consumer_kind::none) run_after(place, delivery(next, origin_at(place)));
    }

    /// A write to one member or lane sets the whole value, so that filling it part by part raises no alarm.
    void edit_change(node_id change) {
        const node_id place = tree_.child(change, 0);
        const std::string stored = stored_origin(change);
        if (tree_.use_of(place) == place_use::write || may_hide_bits(tree_[change].op))
            return run_after(change, join({shadow_at(place), " = ", stored, ";"}));
        run_after(change, join({shadow_at(place), " = clsafe_either(", origin_at(place), ", ", stored, "); ",
                                delivery(change, shadow_at(place))}));
    }

    void edit_call(node_id call) {
        const std::string slot = join({draft_.state(), "->result", tree_[call].symbol});
        run_after(call, join({delivery(call, slot), slot, " = 0;"}));
    }

    variant_draft& draft_;
    variant_plan& plan_;
    const unset_plan& values_;
    const syntax_tree& tree_;
    id_set slots_;  ///< Those that are declared.
};

}  // namespace clsafe::detail::inspection
