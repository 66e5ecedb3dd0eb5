// The edit that makes one loop spend fuel, and end with `has_paused` set when there is none left.
#pragma once

#include "../analysis/loop_caps.hpp"
#include "../analysis/metering.hpp"
#include "draft.hpp"

namespace clsafe::detail {

/// The fuel is tested without a branch of its own, which on a GPU would keep the loop from being unrolled.
/// Loops with barriers have fuel of their own, which all work-items of a group spend alike.
inline constexpr const char* fuel_functions =
    R"(clsafe_inline int clsafe_spend(clsafe_item* state, int cost, int goes_on) {
    int has_fuel = state->fuel > 0;
    state->fuel -= cost;
    state->has_paused = goes_on & !has_fuel;
    return goes_on & has_fuel;
}
clsafe_inline int clsafe_spend_together(clsafe_item* state, int cost, int goes_on) {
    int has_fuel = state->group_fuel > 0;
    state->group_fuel -= cost;
    state->has_paused = goes_on & !has_fuel;
    return goes_on & has_fuel;
}
clsafe_inline uint clsafe_buy_rounds(clsafe_item* state, uint cost, uint wanted) {
    uint affordable = state->fuel > 0 ? (uint)state->fuel / cost + 1 : 0;
    uint rounds = wanted < affordable ? wanted : affordable;
    state->fuel -= rounds * cost;
    return rounds;
}
)";

/// Statements that go directly before and after the loop.
struct loop_meter {
    std::string before;
    std::string after;
};

/// Pays for the rounds before the loop, lowers its cap to them, and takes back what it did not use.
/// Call it when the cap is visited, before anything is put around the condition.
inline loop_meter meter_by_cap(variant_draft& draft, node_id cap, std::uint64_t cost) {
    const syntax_tree& tree = draft.tree;
    const std::string counter = draft.text(tree.child(cap, 0));
    const std::string of_type = join({"__typeof__(((void)0, ", counter, "))"});
    const std::string limit = join({"clsafe_limit", cap});
    const std::string stop = join({"clsafe_stop", cap});
    // The distance may not fit a signed type.
    const bool is_wide = size_of(tree.type_of(tree.child(cap, 0)).number.element) > 4;
    const char* const as_unsigned = is_wide ? "(unsigned long)" : "(clsafe_uint)";
    const std::string distance = join({"(", as_unsigned, limit, " - ", as_unsigned, counter, ")"});
    const std::string wanted = is_wide ? join({"(", distance, " > ~0u ? ~0u : ", distance, ")"}) : distance;
    loop_meter meter;
    meter.before = join({"const ",
                         of_type,
                         " ",
                         limit,
                         " = ",
                         draft.text(tree.child(cap, 1)),
                         "; const ",
                         of_type,
                         " ",
                         stop,
                         " = ",
                         counter,
                         " + clsafe_buy_rounds(",
                         draft.state(),
                         ", ",
                         cost,
                         ", ",
                         counter,
                         " < ",
                         limit,
                         " ? ",
                         wanted,
                         " : 0); "});
    meter.after = join({"clsafe_state->fuel += (clsafe_uint)(", stop, " - ", counter, ") * ", cost,
                        "; clsafe_state->has_paused = (", counter, " == ", stop, ") & (", counter, " < ",
                        limit, "); "});
    draft.replace(tree.child(cap, 1), stop);
    return meter;
}

inline bool waits_in(const kernel_summary& summary, node_id loop) {
    const auto is_it = [&](const kernel_loop& listed) { return listed.node == loop; };
    return (std::find_if(summary.loops.begin(), summary.loops.end(), is_it)->features & uses::barrier) != 0;
}

/// The cap that can meter a loop, or none. The rounds of a loop with another inside have no fixed cost.
inline node_id metering_cap(const kernel_summary& summary, const metering& meters, node_id loop) {
    for (const node_id part : summary.tree().children(loop)) {
        if (meters.may_pause(part)) return no_id;
    }
    return waits_in(summary, loop) ? no_id : cap_finder::find(*summary.source, loop);
}

inline void meter_each_round(variant_draft& draft, node_id loop, std::uint64_t cost) {
    const char* const spend = waits_in(draft.summary, loop) ? "clsafe_spend_together(" : "clsafe_spend(";
    draft.wrap_condition(loop, join({spend, draft.state(), ", ", cost, ", !!("}), "))");
}

}  // namespace clsafe::detail
