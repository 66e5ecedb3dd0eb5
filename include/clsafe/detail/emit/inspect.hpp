// Writes an inspected variant: an ordinary one with the three edits of inspection added.
//
// After the parameters of any checked variant it takes the shadow buffer, and then the map of each object in
// `inspection_form::unwritten`, in the order of their ids.
#pragma once

#include "emit.hpp"
#include "inspect_accesses.hpp"

namespace clsafe::detail::inspection {

class inspect_edit final : public variant_extension {
public:
    explicit inspect_edit(variant_plan& plan) : plan_{plan} {}

    void prepare(variant_draft& draft, slice_edit& slices) override {
        const kernel_study& study = plan_.study;
        draft.types += inspector_type;
        draft.state_members += "    clsafe_inspector inspector;\n";
        draft.library += join({"#define clsafe_cold ",
                               draft.form.is_for_cpu ? "__attribute__((noinline))\n" : "clsafe_inline\n"});
        draft.library +=
            join({"#define clsafe_objects ", draft.summary.objects.size(), "\n#define clsafe_site_bits ",
                  plan_.site_bits, "\n#define clsafe_most_barriers ", plan_.most_barriers(),
                  "\n#define clsafe_synchronises ", study.synchronises ? 1 : 0,
                  "\n#define clsafe_has_unknown_order ", study.has_unknown_order ? 1 : 0, finding_functions,
                  value_functions, barrier_functions, race_functions});
        add_parameters(draft, slices);
        values_.emplace(draft, plan_);
        barriers_.emplace(draft, plan_);
        accesses_.emplace(draft, plan_, *values_, *barriers_);
    }

    bool observes(access_id id) const override { return plan_.observed.contains(id); }
    std::string observe(const rebuilt_access& access) override { return accesses_->observe(access); }

    void visit(node_id id) override {
        accesses_->visit(id);
        barriers_->visit(id);
        values_->visit(id);
    }

private:
    /// In a kernel that never asks about its group, each work-item counts as a group of its own.
    static std::string group_number(const variant_draft& draft, slice_edit& slices) {
        if (draft.summary.kind == kernel_kind::independent) {
            slices.define("get_global_linear_id");
            return "clsafe_get_global_linear_id(clsafe_state, 0), 0";
        }
        slices.define("get_group_id");
        slices.define("get_num_groups");
        std::string number = "0ul";
        for (unsigned dimension = draft.form.dimensions; dimension-- > 0;) {
            number = join({"(", number, ") * (clsafe_get_num_groups(clsafe_state, ", dimension,
                           ")) + clsafe_get_group_id(clsafe_state, ", dimension, ")"});
        }
        return number + ", 1";
    }

    void add_parameters(variant_draft& draft, slice_edit& slices) const {
        const std::string group = group_number(draft, slices);
        function_additions& kernel = draft.additions[draft.summary.entry];
        kernel.parameters += ", __global unsigned long* clsafe_shadow";
        kernel.prologue +=
            join({"clsafe_start_inspection(&clsafe_state->inspector, clsafe_shadow, ", group, ");\n"});
        for (const object_id id : plan_.form.unwritten.members()) {
            draft.state_members += join({"    __global uchar* map", id, ";\n"});
            kernel.parameters += join({", __global unsigned char* clsafe_map", id});
            kernel.prologue += join({"clsafe_state->map", id, " = clsafe_map", id, ";\n"});
        }
    }

    variant_plan& plan_;
    std::optional<value_edit> values_;
    std::optional<barrier_edit> barriers_;
    std::optional<access_edit> accesses_;
};

/// Adds the sites of the text to the plan.
inline emitted_variant emit_inspected(variant_plan& plan, variant_form form, const driver_quirks& quirks) {
    const kernel_summary& summary = plan.study.memory.summary;
    // After a fault a vote sends work-items where their own conditions would not, so no proof of bounds
    // holds.
    if (!plan.study.barriers.votes.empty()) {
        for (access_id id = 0; id < plan.study.memory.listed_accesses; ++id) {
            if (!summary.accesses[id].has_unknown_origin) form.checked.add(id);
        }
    }
    inspect_edit edit{plan};
    return emit_variant(summary, form, quirks, &edit);
}

}  // namespace clsafe::detail::inspection
