// Whether a kernel can be paused and resumed, and if so where.
//
// The points come from pauses.hpp. This file adds the test of whether all that is kept at them can be written
// to a buffer and read back in another launch, where private and `__local` memory and the program's own
// constants may be at other addresses.
#pragma once

#include "pauses.hpp"

namespace clsafe::detail {

class resume_plan {
public:
    metering meters;
    std::vector<function_pauses> functions;    ///< Those in which a work-item may pause, callees first.
    std::vector<variable_id> local_variables;  ///< The kernel's own `__local` memory.
    bool keeps_moving_pointers = false;
    const char* obstacle = nullptr;  ///< Why the kernel cannot be resumed. Null if it can.

    resume_plan(const kernel_summary& summary, bool meters_every_loop, bool is_fragile)
        : meters{summary, meters_every_loop}, summary_{summary}, tree_{summary.tree()}, types_{tree_.types} {
        if (!meters.may_pause_in(summary.entry)) return;
        for (const function_id id : summary.functions) {
            if (meters.may_pause_in(id))
                functions.push_back(pause_finder::find(summary, meters, id, is_fragile, obstacle));
        }
        for (const function_pauses& pauses : functions) {
            for (const pause_point& point : pauses.points) examine_point(point);
        }
        for (const function_id owner : summary.functions) {
            for_each_evaluated(tree_, tree_.functions[owner].body,
                               [&](node_id id) { examine_node(owner, id); });
        }
        for (const object_id id : summary.pointed_constants.members())
            keeps_moving_pointers |= summary.escaped.contains(id);
        if (keeps_moving_pointers && !can_name_constants())
            obstacle = "it points to a constant that is declared in an inner block";
        if (makes_integer_ && makes_pointer_)
            obstacle = "it may keep the address of its own memory or constants in an integer";
        if (summary.has(uses::unknown)) obstacle = "it uses assembly or a vendor's function";
    }

private:
    /// The kernel's end must be able to take the address of each.
    bool can_name_constants() const {
        id_set outermost;
        for (const node_id statement : tree_.children(tree_.functions[summary_.entry].body)) {
            if (tree_[statement].kind != node_kind::declaration) continue;
            for (const node_id declarator : tree_.children(statement))
                outermost.add(tree_[declarator].symbol);
        }
        return std::ranges::all_of(summary_.pointed_constants.members(), [&](object_id id) {
            const variable_id named = summary_.objects[id].variable;
            return named == no_id || tree_.variables[named].function == no_id || outermost.contains(named);
        });
    }

    void examine_point(const pause_point& point) {
        for (const variable_id id : point.live) {
            const variable& kept = tree_.variables[id];
            std::vector<moving_pointer> pointers;
            if (types_.size_of(kept.type) == 0)
                obstacle = "it keeps an event or a value of the driver's own across a loop";
            if (!list_moving_pointers(summary_, kept.type, "", pointers))
                obstacle = "it keeps pointers in a union or a large array";
            keeps_moving_pointers |= !pointers.empty();
            if (!pointers.empty() && kept.is_address_taken) pointer_holders_.add(kept.function);
        }
        for (const node_id id : point.remembered) {
            const bool has_size =
                tree_.type_of(id).kind == type_kind::void_type || types_.size_of(tree_[id].type) != 0;
            if (!has_size || holds_moving_pointer(summary_, tree_[id].type)) {
                obstacle =
                    "a statement that calls a function with a long loop also loads a pointer that a pause "
                    "can move";
            }
        }
    }

    void examine_node(function_id owner, node_id id) {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::cast) {
            const type_id from = tree_[tree_.child(id, 0)].type;
            const address_space space = types_[types_[from].target].space;
            const bool stays = space == address_space::global ||
                               (space == address_space::constant && summary_.pointed_constants.empty());
            makes_integer_ |= types_.is_number(examined.type) && types_.is_pointer_or_array(from) && !stays;
            makes_pointer_ |= is_moving_pointer(summary_, examined.type) && types_.is_number(from) &&
                              !tree_[tree_.child(id, 0)].value;
        }
        if (examined.kind == node_kind::call && examined.symbol == no_id &&
            (*summary_.source)[examined.name].text.starts_with("sub_group")) {
            obstacle = "its sub-groups work together";
        }
        if (examined.kind == node_kind::compound && meters.may_pause_in(owner) &&
            summary_.object_of_literal(id) != no_id) {
            obstacle = "it points to a compound literal";
        }
        if (examined.kind == node_kind::declarator) examine_variable(owner, examined.symbol);
    }

    void examine_variable(function_id owner, variable_id id) {
        const type_id declared = tree_.variables[id].type;
        if (types_[declared].space == address_space::local) {
            local_variables.push_back(id);
            if (owner != summary_.entry || types_.size_of(declared) == 0 ||
                holds_moving_pointer(summary_, declared)) {
                obstacle = "its __local memory cannot be copied";
            }
        }
        // A caller's pointers are mended before the helper's variables are back.
        if (owner == summary_.entry || !meters.may_pause_in(owner) ||
            !summary_.escaped.contains(summary_.object_of_variable(id)))
            return;
        for (const function_id holder : pointer_holders_.members()) {
            if (holder != owner)
                obstacle = "a helper with a long loop may store its own address in a caller's variable";
        }
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    const type_table& types_;
    id_set pointer_holders_;  ///< The functions that keep a pointer which another function could change.
    bool makes_integer_ = false;
    bool makes_pointer_ = false;
};

}  // namespace clsafe::detail
