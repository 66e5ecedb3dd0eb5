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
clsafe_inline uint clsafe_affordable(clsafe_item* state, uint cost) {
    return state->fuel > 0 ? (uint)state->fuel / cost + 1 : 0;
}
clsafe_inline uint clsafe_buy_rounds(clsafe_item* state, uint cost, int goes_on, uint wanted) {
    uint affordable = goes_on ? clsafe_affordable(state, cost) : 0;
    uint rounds = wanted < affordable ? wanted : affordable;
    state->fuel -= rounds * cost;
    return rounds;
}
clsafe_inline int clsafe_buy_all(clsafe_item* state, uint cost, uint wanted, int would_stray) {
    if (__builtin_expect(would_stray || wanted > clsafe_affordable(state, cost), 0)) {
        state->has_paused = 1;
        return 0;
    }
    state->fuel -= wanted * cost;
    return 1;
}
)";

/// Statements that go directly before and after the loop.
struct loop_meter {
    std::string before;
    std::string after;
};

/// Meters a loop by its cap, `counter < limit` or `counter > limit`. Use it when the cap is visited, before
/// anything is put around the condition.
class cap_meter {
public:
    cap_meter(variant_draft& draft, node_id test, std::uint64_t cost)
        : draft_{draft},
          limit_node_{draft.tree.child(test, 1)},
          cost_{cost},
          rises_{draft.tree[test].op == operation::less},
          is_wide_{size_of(draft.tree.type_of(draft.tree.child(test, 0)).number.element) > 4},
          counter_{draft.text(draft.tree.child(test, 0))},
          limit_{join({"clsafe_limit", test})},
          stop_{join({"clsafe_stop", test})} {}

    /// Pays for as many rounds as it can, moves the cap to them, and takes back what the loop did not use.
    loop_meter move_cap() {
        const std::string rounds = join(
            {"clsafe_buy_rounds(", draft_.state(), ", ", cost_, ", ", goes_on(), ", ", rounds_left(), ")"});
        loop_meter meter;
        meter.before = declaration(limit_, draft_.text(limit_node_));
        meter.before += declaration(stop_, join({counter_, rises_ ? " + " : " - ", rounds}));
        meter.after = join({"clsafe_state->fuel += (clsafe_uint)", distance_to(stop_), " * ", cost_, "; "});
        meter.after +=
            join({"clsafe_state->has_paused = (", counter_, " == ", stop_, ") & (", goes_on(), "); "});
        draft_.replace(limit_node_, stop_);
        return meter;
    }

    /// Runs the whole loop or pauses before it. It also pauses if the counter would leave an array that has
    /// one of the `lengths`.
    loop_meter all_or_nothing(const std::vector<std::string>& lengths) {
        std::string would_stray = "0";
        if (!lengths.empty()) would_stray = join({as_unsigned(counter_), " > ", as_unsigned(limit_)});
        for (const std::string& length : lengths)
            would_stray += join({" || ", as_unsigned(limit_), " > ", length});
        loop_meter meter;
        meter.before = declaration(limit_, draft_.text(limit_node_));
        meter.before += join({"if (", goes_on(), " && clsafe_buy_all(", draft_.state(), ", ", cost_, ", ",
                              rounds_left(), ", ", would_stray, ")) { "});
        meter.after = "} ";
        draft_.replace(limit_node_, limit_);
        return meter;
    }

private:
    std::string declaration(std::string_view name, std::string_view value) const {
        return join({"const __typeof__(((void)0, ", counter_, ")) ", name, " = (", value, "); "});
    }

    std::string as_unsigned(std::string_view value) const {
        return join({is_wide_ ? "(unsigned long)" : "(clsafe_uint)", value});
    }

    std::string goes_on() const { return join({counter_, rises_ ? " < " : " > ", limit_}); }

    /// It may not fit a signed type.
    std::string distance_to(std::string_view end) const {
        return join(
            {"(", as_unsigned(rises_ ? end : counter_), " - ", as_unsigned(rises_ ? counter_ : end), ")"});
    }

    /// It is right only while the loop goes on.
    std::string rounds_left() const {
        const std::string distance = distance_to(limit_);
        return is_wide_ ? join({"(", distance, " > ~0u ? ~0u : ", distance, ")"}) : distance;
    }

    variant_draft& draft_;
    node_id limit_node_;
    std::uint64_t cost_;
    bool rises_;
    bool is_wide_;
    std::string counter_;
    std::string limit_;
    std::string stop_;
};

inline bool waits_in(const kernel_summary& summary, node_id loop) {
    const auto is_it = [&](const kernel_loop& listed) { return listed.node == loop; };
    return (std::find_if(summary.loops.begin(), summary.loops.end(), is_it)->features & uses::barrier) != 0;
}

/// The cap that can meter a loop. The rounds of a loop with another inside have no fixed cost.
inline loop_cap metering_cap(const variant_draft& draft, const metering& meters, node_id loop) {
    for (const node_id part : draft.tree.children(loop)) {
        if (meters.may_pause(part)) return {};
    }
    if (waits_in(draft.summary, loop)) return {};
    return cap_finder::find(draft.summary, loop, draft.form.has_separate_buffers);
}

inline void meter_each_round(variant_draft& draft, node_id loop, std::uint64_t cost) {
    const char* const spend = waits_in(draft.summary, loop) ? "clsafe_spend_together(" : "clsafe_spend(";
    draft.wrap_condition(loop, join({spend, draft.state(), ", ", cost, ", !!("}), "))");
}

}  // namespace clsafe::detail
