// The report of a kernel's latest launch. It is worded only when asked for.
#pragma once

#include "stream.hpp"

namespace clsafe::detail {

inline void add_group_adaptations(const kernel_state& kernel, launch_report& report) {
    const launch_decision& decision = kernel.history.last.decision;
    const group_limits& limits = kernel.history.limits.group;
    const range& items = kernel.arguments.items;
    const bool is_stated = items.stated_local()[0] != 0;
    const std::string size = extent_text(report.local, items.dimensions());
    std::vector<std::string>& out = report.adaptations;
    if (is_stated && items.stated_local() != report.local) {
        const char* reason = "those do not fit and any size is allowed";
        if (decision.kind == kernel_kind::independent) reason = "the result cannot depend on them";
        if (limits.required[0] != 0) reason = "the kernel requires them";
        out.push_back(join({"groups of ", size, " replace the stated ",
                            extent_text(items.stated_local(), items.dimensions()), ", because ", reason}));
    }
    if (decision.group.recompile)
        out.push_back(join(
            {"compiled for groups of ", size, ", because the kernel's limit is otherwise ", limits.kernel}));
    if (decision.group_asked.local_per_item != 0 && !is_stated)
        out.push_back(
            join({"groups of ", size, " were chosen to divide the range and fit the per_item memory"}));
    if (report.padding != 0)
        out.push_back(join({"padded by ", report.padding, " masked work-items, because groups of ", size,
                            " do not divide the range"}));
}

/// Empty unless the latest launch needed fuel and had none.
inline std::string why_loops_cannot_pause(const kernel_history& history) {
    if (history.last.decision.fuel != fuelling::lacking || !history.has_long_loops) return {};
    return history.limits.fuel.can_pause ? "its groups leave no __local memory for that"
                                         : history.no_fuel_because;
}

inline void add_adaptations(const kernel_state& kernel, launch_report& report) {
    const launch_record& last = kernel.history.last;
    std::vector<std::string>& out = report.adaptations;
    out = last.stream.notes;
    if (last.decision.kind == kernel_kind::sealed)
        out.push_back("launched as stated and unchecked, because " +
                      why_sealed(kernel.definition, kernel.history));
    add_group_adaptations(kernel, report);
    for (const std::size_t index : last.decision.moved) {
        const parameter_info& target = kernel.definition.parameters[index];
        const bool is_null =
            kernel.arguments.slots[index].accepted.kind == argument_kind::null && target.used;
        out.push_back(join({"'", target.name, "' moved from __constant to __global const, because ",
                            is_null ? "it is null" : "the __constant data exceed the device's limits"}));
    }
    if (last.slices > 1)
        out.push_back(join(
            {"run in ", last.slices, " slices, because ",
             last.decision.waits ? "it is not known to be short" : "the driver takes no launch so wide"}));
    if (last.decision.fuel == fuelling::carried)
        out.push_back(join({"its loops carry fuel, because they may be long; ", last.continued,
                            " slices continued paused work-items"}));
    if (const std::string why = why_loops_cannot_pause(kernel.history); !why.empty())
        out.push_back("its loops cannot be paused, because " + why);
    if (kernel.history.bounds.choice().realigns)
        out.emplace_back("accesses through cast pointers assume no more alignment than their elements have");
    if (kernel.definition.traits.needs_variant)
        out.emplace_back("run as a variant, because this driver miscompiles some of its branches or loops");
}

/// The part of a report that does not depend on a launch.
inline launch_report describe_kernel(const kernel_definition& kernel) {
    launch_report report;
    report.kernel = kernel.name;
    report.kind = kernel.traits.kind;
    for (const parameter_info& target : kernel.parameters) {
        const parameter& declared = target.from_source;
        const bool needs_no_type = declared.untyped || (!declared.name.empty() && declared.type_name.empty());
        report.arguments.push_back(
            {target.name, bounds_check::none, target.type_size() != 0 || needs_no_type});
    }
    return report;
}

/// `proved` is null if checks are off.
inline access_report explain_access(const kernel_summary& summary, access_id id, const proof* proved) {
    const memory_access& access = summary.accesses[id];
    access_report report{access_text(summary, access),
                         file_of(summary, access),
                         summary.place_of(access).line,
                         access.reads,
                         access.writes,
                         access_state::unchecked,
                         {}};
    if (proved == nullptr) {
        report.reason = "checks are off";
    } else if (!proved->open.contains(id)) {
        report.state = access_state::proved;
    } else if (access.uncheckable_because != nullptr) {
        report.reason = access.uncheckable_because;
    } else {
        report.state = access_state::checked;
        report.reason = proved->reason(id);
    }
    return report;
}

inline void add_accesses(const kernel_definition& kernel, const proof* proved, launch_report& report) {
    if (kernel.is_sealed()) return;
    const kernel_summary& summary = *kernel.code->summary;
    id_set unguarded;
    for (access_id id = 0; id < summary.accesses.size(); ++id) {
        report.accesses.push_back(explain_access(summary, id, proved));
        if (report.accesses.back().state == access_state::unchecked)
            unguarded.add_all(summary.accesses[id].targets);
    }
    if (proved == nullptr) return;
    report.checked = report.count(access_state::unchecked) == 0;
    for (std::size_t i = 0; i < summary.parameters.size(); ++i) {
        const object_id object = summary.parameters[i].object;
        if (object == no_id) continue;
        report.arguments[i].bounds = unguarded.contains(object) ? bounds_check::partial : bounds_check::exact;
    }
}

inline void add_group(const launch_decision& decision, const extent& global, const extent& local,
                      launch_report& report) {
    report.kind = decision.kind;
    report.global = global;
    report.local = local;
    if (decision.kind == kernel_kind::independent) {
        const coarsening& tile = decision.special.tile;
        report.padding = volume(padded(tile.items_for(global), local)) * tile.copies() - volume(global);
    }
    for (const std::size_t index : decision.moved) report.arguments[index].moved_to_global = true;
}

/// The report of a launch that is not made. It leaves the kernel as it is.
inline launch_report preview_launch(const kernel_state& kernel, const launch_call& call) {
    const kernel_definition& definition = kernel.definition;
    bound_arguments arguments;
    arguments.slots.resize(definition.parameters.size());
    arguments.equations = kernel.arguments.equations;
    binder{definition, arguments, call}.bind_all();
    launch_report report = describe_kernel(definition);
    if (call.items.empty() || arguments.steps.count == 0) return report;

    const bound_launch launch{definition, arguments, call};
    const launch_request request = request_of(launch);
    const launch_decision decision = decide_launch(launch, kernel.history, request, {});
    add_group(decision, call.items.size(), decision.group.local, report);
    std::optional<proof> proved;
    if (launch.is_guarded()) {
        launch_values values;
        values.arguments.resize(arguments.slots.size());
        values.local = certain_group(launch, kernel.history.limits, request);
        update_values(values, definition, arguments, argument_changes::all());
        const any_steps every_slice{values, arguments.steps};
        proved = prove(definition.code->model, values);
    }
    add_accesses(definition, proved ? &*proved : nullptr, report);
    return report;
}

inline tuning_report explain_tuning(const kernel_definition& kernel, const tuning_advice& advice) {
    const specialisation& special = advice.special;
    tuning_report report{
        special.restricts, {}, {special.tile.across, special.tile.down}, advice.gain, advice.settled};
    report.aligned = special.aligns;
    report.unrolled = special.unrolled;
    for (const fixed_integer& fixed : special.integers) {
        const parameter_info& target = kernel.parameters[fixed.parameter];
        const std::uint64_t sign = std::uint64_t{1} << (8 * target.type_size() - 1);
        const bool is_negative = is_signed(target.layout.builtin.element) && (fixed.bits & sign) != 0;
        report.constants.push_back(join(
            {target.name, is_negative ? " = -" : " = ", is_negative ? 2 * sign - fixed.bits : fixed.bits}));
    }
    return report;
}

inline launch_report explain(const kernel_state& kernel) {
    const launch_record& last = kernel.history.last;
    launch_report report = describe_kernel(kernel.definition);
    report.stray_reads = kernel.variants.stray_reads(kernel.home, {"a report"});
    for (std::size_t i = 0; i < report.arguments.size() && last.stream.rows != 0; ++i) {
        const bound_argument& slot = kernel.arguments.slots[i];
        if (slot.accepted.kind == argument_kind::chunked)
            report.arguments[i].done = elements_in(last.stream.done, slot.measure / last.stream.rows);
    }
    report.inspected = last.inspected;
    report.uninspected = last.uninspected;
    if (last.slices == 0) return report;

    report.careful = last.decision.waits && !last.decision.only_for_trial;
    add_group(last.decision, kernel.arguments.items.size(), last.local, report);
    const launch_bounds& bounds = kernel.history.bounds;
    const proof* const own = bounds.is_off() ? nullptr : bounds.latest_proof();
    add_accesses(kernel.definition, last.stream.last_proof ? &*last.stream.last_proof : own, report);
    report.slices = last.slices;
    report.checked_slices = report.checked ? last.slices : 0;
    report.longest_slice = seconds{last.longest};
    report.device_time = seconds{last.seconds};
    report.pieces = last.stream.pieces;
    report.tuning = explain_tuning(kernel.definition, last.advice);
    add_adaptations(kernel, report);
    return report;
}

}  // namespace clsafe::detail
