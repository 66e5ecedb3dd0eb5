// The report of a kernel's latest launch. It is worded only when asked for.
#pragma once

#include "fit.hpp"

namespace clsafe::detail {

inline std::vector<std::string> adaptations_of(const kernel_state& k, const launch_report& r) {
    std::vector<std::string> out = k.notes;
    const range& items = k.plan->request.items;
    const std::string size = extent_text(r.local, items.dimensions());
    if (!k.rewritable()) out.push_back("launched as stated and unchecked, because " + k.sealed_because);
    if (items.stated_local()[0] != 0 && items.stated_local() != r.local)
        out.push_back(
            join({"groups of ", size, " replace the stated ",
                  extent_text(items.stated_local(), items.dimensions()), ", because ",
                  k.limits.required[0] != 0            ? "the kernel requires them"
                  : k.kind == kernel_kind::independent ? "the result cannot depend on them"
                                                       : "those do not fit and any size is allowed"}));
    if (k.plan->group.recompile)
        out.push_back(join({"compiled for groups of ", size, ", because the kernel's limit is otherwise ",
                            k.limits.kernel}));
    if (k.plan->request.local_per_item != 0 && items.stated_local()[0] == 0)
        out.push_back(
            join({"groups of ", size, " were chosen to divide the range and fit the per_item memory"}));
    if (r.padding != 0)
        out.push_back(join({"padded by ", r.padding, " masked work-items, because groups of ", size,
                            " do not divide the range"}));
    for (std::size_t i = 0; i < r.arguments.size(); ++i)
        if (r.arguments[i].moved_to_global)
            out.push_back(join({"'", k.slots[i].name, "' moved from __constant to __global const, because ",
                                k.slots[i].accepted.kind == argument_kind::null && k.slots[i].used
                                    ? "it is null"
                                    : "the __constant arguments exceed the device's limits"}));
    if (r.slices > 1)
        out.push_back(join({"run in ", r.slices, " slices, because no earlier launch shows it to be short"}));
    if (k.last.unchecked_because != nullptr)
        out.push_back(
            join({"not checked, because the checked variant is unusable: ", k.last.unchecked_because}));
    if (k.rewritable() && k.code->flow.failure)
        out.push_back("not checked, because " + k.code->flow.failure->reason);
    return out;
}

inline launch_report explain(const kernel_state& k) {
    launch_report r;
    r.kernel = k.name;
    r.kind = k.kind;
    r.checked = k.last.checked_slices > 0;
    for (std::size_t i = 0; i < k.slots.size(); ++i) {
        const parameter_slot& s = k.slots[i];
        const parameter& p = s.from_source;
        const origin_set origin = k.code != nullptr ? k.code->origin_of(i) : 0;
        argument_report& a = r.arguments.emplace_back(argument_report{s.name});
        if (r.checked && origin != 0)
            a.bounds = ((k.code->flow.untraced | k.code->flow.confusable) & origin) != 0
                           ? bounds_check::partial
                           : bounds_check::exact;
        a.type_checked =
            p.type || p.untyped || s.layout.size != 0 || (!p.name.empty() && p.type_name.empty());
        a.moved_to_global = k.plan && (k.plan->moved & origin) != 0;
    }
    if (!k.plan || k.last.slices == 0) return r;
    r.careful = k.last.careful;
    r.global = k.plan->request.items.size();
    r.local = k.last.local;
    r.padding = r.local[0] == 0 ? 0 : volume(padded(r.global, r.local)) - volume(r.global);
    r.slices = k.last.slices, r.checked_slices = k.last.checked_slices;
    r.longest_slice = seconds{k.last.longest}, r.device_time = seconds{k.last.seconds};
    r.pieces = k.pieces;
    r.adaptations = adaptations_of(k, r);
    return r;
}

}  // namespace clsafe::detail
