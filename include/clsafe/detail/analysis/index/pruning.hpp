// Copies into an index model the terms that its accesses and loops depend on, and numbers them anew.
//
// Most terms of a kernel compute data, not indices. Without them a launch evaluates less, and a loop keeps
// only the variables that matter.
#pragma once

#include "model.hpp"

namespace clsafe::detail::symbolic {

class term_pruner {
public:
    /// Until this call, the ids in `model` are those of `all`.
    static void keep_used(const term_table& all, index_model& model) {
        term_pruner pruner{all, model};
        pruner.mark_used();
        pruner.renumber();
    }

private:
    term_pruner(const term_table& all, index_model& model)
        : all_{all}, model_{model}, new_ids_(all.size(), no_id), carried_(all.size(), nullptr) {}

    bool is_used(term_id id) const { return new_ids_[id] != no_id; }

    void mark(term_id root) {
        pending_.push_back(root);
        while (!pending_.empty()) {
            const term_id id = pending_.back();
            pending_.pop_back();
            if (id == no_id || is_used(id)) continue;
            new_ids_[id] = undefined_term;
            pending_.insert(pending_.end(), all_[id].operands.begin(), all_[id].operands.end());
            if (carried_[id] == nullptr) continue;
            pending_.push_back(carried_[id]->start);
            pending_.push_back(carried_[id]->next);
        }
    }

    void mark_guard(guard_id id) {
        for (; id != no_id && !used_guards_.contains(id); id = model_.guards[id].parent) {
            used_guards_.add(id);
            mark(model_.guards[id].condition);
        }
    }

    void mark_used() {
        for (const loop_model& loop : model_.loops) {
            for (const carried_variable& variable : loop.variables) carried_[variable.value] = &variable;
        }
        mark(undefined_term);
        for (const requirement& needed : model_.requirements) {
            mark_guard(needed.guard);
            mark(needed.lower);
            mark(needed.upper);
        }
        for (const touch& touched : model_.touches) {
            mark_guard(touched.guard);
            mark(touched.offset);
        }
        for (const loop_model& loop : model_.loops) {
            mark_guard(loop.body);
            mark_guard(loop.repeat);
            mark(loop.condition);
            mark(loop.counter);
        }
        for (const dimension_ids& ids : model_.ids) {
            if (is_used(ids.group) || is_used(ids.local)) mark(ids.premise);
        }
    }

    /// A term that is not used becomes undefined.
    void update(term_id& id) const {
        if (id != no_id) id = is_used(id) ? new_ids_[id] : undefined_term;
    }

    void renumber() {
        for (term_id id = 0; id < all_.size(); ++id) {
            if (!is_used(id)) continue;
            new_ids_[id] = static_cast<term_id>(model_.terms.size());
            for (term_id& operand : model_.terms.emplace_back(all_[id]).operands) update(operand);
        }
        for (guard& kept : model_.guards) update(kept.condition);
        for (touch& touched : model_.touches) update(touched.offset);
        for (requirement& needed : model_.requirements) {
            update(needed.lower);
            update(needed.upper);
        }
        for (dimension_ids& ids : model_.ids) {
            for (term_id* const id : {&ids.item, &ids.group, &ids.local, &ids.premise}) update(*id);
        }
        for (loop_model& loop : model_.loops) {
            update(loop.condition);
            update(loop.counter);
            for (carried_variable& variable : loop.variables) {
                for (term_id* const id : {&variable.value, &variable.start, &variable.next}) update(*id);
            }
            std::erase_if(loop.variables,
                          [](const carried_variable& variable) { return variable.value == undefined_term; });
        }
    }

    const term_table& all_;
    index_model& model_;
    std::vector<term_id> new_ids_;                  ///< None for a term that is not used.
    std::vector<const carried_variable*> carried_;  ///< By the id of its `value`.
    std::vector<term_id> pending_;
    id_set used_guards_;
};

}  // namespace clsafe::detail::symbolic
