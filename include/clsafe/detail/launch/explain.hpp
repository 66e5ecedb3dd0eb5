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
        out.push_back(join({"run in ", last.slices, " slices, because ",
                            last.decision.waits ? "no earlier launch shows it to be short"
                                                : "the driver takes no launch so wide"}));
    if (!kernel.definition.is_sealed() && kernel.definition.code->flow.failure)
        out.push_back("not checked, because " + kernel.definition.code->flow.failure->reason);
}

inline argument_report explain_argument(const kernel_state& kernel, std::size_t index, bool checked) {
    const parameter_info& target = kernel.definition.parameters[index];
    const parameter& declared = target.from_source;
    const launch_record& last = kernel.history.last;
    argument_report report{target.name};
    if (const origin_set origin = checked ? kernel.definition.code->origin_of(index) : 0) {
        const pointer_flow& flow = kernel.definition.code->flow;
        report.bounds =
            ((flow.untraced | flow.confusable) & origin) != 0 ? bounds_check::partial : bounds_check::exact;
    }
    report.type_checked =
        target.type_size() != 0 || declared.untyped || (!declared.name.empty() && declared.type_name.empty());
    report.moved_to_global = std::ranges::count(last.decision.moved, index) != 0;
    const bound_argument& slot = kernel.arguments.slots[index];
    if (slot.accepted.kind == argument_kind::chunked && last.stream.rows != 0)
        report.done = elements_in(last.stream.done, slot.measure / last.stream.rows);
    return report;
}

inline launch_report explain(const kernel_state& kernel) {
    const launch_record& last = kernel.history.last;
    launch_report report;
    report.kernel = kernel.definition.name;
    report.kind = last.slices > 0 ? last.decision.kind : kernel.definition.traits.kind;
    report.checked = last.slices > 0 && last.decision.checked;
    for (std::size_t i = 0; i < kernel.definition.parameters.size(); ++i)
        report.arguments.push_back(explain_argument(kernel, i, report.checked));
    if (last.slices == 0) return report;

    report.careful = last.decision.waits;
    report.global = kernel.arguments.items.size();
    report.local = last.local;
    if (last.decision.kind == kernel_kind::independent)
        report.padding = volume(padded(report.global, report.local)) - volume(report.global);
    report.slices = last.slices;
    report.checked_slices = report.checked ? last.slices : 0;
    report.longest_slice = seconds{last.longest};
    report.device_time = seconds{last.seconds};
    report.pieces = last.stream.pieces;
    add_adaptations(kernel, report);
    return report;
}

}  // namespace clsafe::detail
