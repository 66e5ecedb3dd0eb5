// Decides how a launch runs. `decide` is a pure function, so it is tested without a device.
//
// It takes four things: what the kernel's code is like, what the device allows, what this launch asks for,
// and what earlier launches and the prover say of it. The answer has the work-group, the `__constant`
// arguments to move, whether the kernel runs as written or as a variant, the rules for its slices, and
// whether the host waits. The code in detail/launch carries the answer out and does not change it. If the
// driver refuses the launch, a limit is lowered and `decide` is asked again.
#pragma once

#include "constants.hpp"
#include "fuel.hpp"
#include "slices.hpp"
#include "time_history.hpp"
#include "tuner.hpp"

namespace clsafe::detail {

/// What a decision needs to know of a kernel's code. The defaults describe a kernel without source.
struct kernel_traits {
    kernel_kind kind = kernel_kind::sealed;
    bool has_loops = true;
    bool may_spin = false;        ///< A group may wait in a loop for what another group writes.
    bool reads_its_size = false;  ///< It calls `get_local_size` and declares no local array.
    bool runs_at_offset = false;  ///< As written, it can run a part of its range at a global offset.
    bool needs_variant = false;   ///< The device's compiler gets it wrong as written.
    std::uint64_t own_local_bytes = 0, own_constant_bytes = 0;
    std::uint64_t private_bytes = 0;  ///< For each work-item.
};

/// The most work-items of one dimension that every driver numbers correctly, offset included.
inline constexpr std::size_t most_ids = 0x7fffffff;

/// What the device allows this kernel: as reported at first, and lower once the driver has refused a launch.
struct launch_limits {
    group_limits group;
    constant_limits constants;
    std::uint64_t most_groups = UINT64_MAX;  ///< In one dimension of one launch.
    bool plain_variants_build = true;        ///< Otherwise a launch without checks runs as if it were sealed.
    fuel_limits fuel{};

    constexpr slowest_device slowest() const { return {group.cpu, group.compute_units}; }

    /// The work-items of one dimension in one launch. `local` is 0 if the driver chooses.
    constexpr std::size_t most_items(std::size_t local) const {
        const std::size_t size = std::max<std::size_t>(local, 1);
        return static_cast<std::size_t>(std::min<std::uint64_t>(most_groups, most_ids / size)) * size;
    }
};

/// The `__local` arguments of a launch.
struct local_arguments {
    std::uint64_t fixed_bytes = 0, bytes_per_item = 0;
    bool any_fixed = false;
};

/// What one launch asks for.
struct launch_request {
    range items{0};
    box part{{}, items.size()};  ///< The work-items to run, counted from the range's first.
    std::uint64_t steps = 1;
    local_arguments local{};
    std::vector<constant_argument> constants{};
    bool shifted = false;     ///< Some buffer does not start at its element 0.
    bool splittable = false;  ///< The user promises that a sealed kernel may be sliced.
    bool any_group_is_legal =
        false;  ///< As in the C API, where a missing group size leaves it to the driver.
    bool reports_progress = false;
    bool may_wait = true;
    bool can_be_held =
        false;             ///< It could be run again later, if an earlier launch turns out to have paused.
    double budget = 0.05;  ///< The seconds that a slice should take.
};

/// What is known of a launch before it runs.
struct launch_outlook {
    prediction time{};
    bool checked = false;        ///< Some of its accesses must be checked on the device.
    bool needs_verdict = false;  ///< The caller is to hear of a fault before the launch returns.
    tuning_advice advice{};
    bool may_pause = true;     ///< Nothing else about the launch rules out fuel.
    bool last_paused = false;  ///< The kernel's latest launch ran out of fuel, so this one is likely to.
    /// It tends to follow launches that carry fuel, and waiting for those costs too much.
    bool wants_gate = false;
    bool prefers_variant = false;  ///< One is compiled already, and the original may not be.
};

enum class fuelling : std::uint8_t {
    ruled_out,  ///< By the kernel's code or by the caller.
    not_needed,
    lacking,  ///< It is needed, but the resumable variant is unusable.
    carried,
};

enum class launch_refusal : std::uint8_t { none, group, constants, too_wide };

/// The parts of its range that a launch can run with the kernel as written. The rest need a variant.
enum class as_written : std::uint8_t { never, whole_range, any_part };

struct launch_decision {
    launch_refusal refusal = launch_refusal::none;
    kernel_kind kind = kernel_kind::sealed;  ///< What the kernel is treated as.
    group_request group_asked;
    group_choice group;
    std::vector<std::size_t> moved;  ///< The `__constant` parameters that become `__global const`.
    bool checked = false, shifted = false;
    as_written original = as_written::any_part;
    specialisation special;
    fuelling fuel = fuelling::ruled_out;
    /// It does nothing if an earlier launch has paused. One that carries fuel always is.
    bool gated = false;

    bool waits = false;  ///< The host waits for each slice and times it. Otherwise it only enqueues them.
    bool only_for_trial = false;  ///< It waits for no other reason than to time a group shape.
    box part;
    extent cell{1, 1, 1};  ///< The work-items in a cell of `slices`.
    slice_rules slices;
    bool shrinks_group = false;  ///< A slice may use smaller groups than `group.local`.

    /// The same decision suits ranges whose sizes are up to these, and above half of them. Zeros if none.
    extent largest_alike{};

    /// The work-items of some cells, counted from the range's first.
    constexpr box items_of(const box& cells) const {
        box items;
        for (std::size_t d = 0; d < 3; ++d) {
            const std::size_t skipped = cells.first[d] * cell[d];
            items.first[d] = part.first[d] + skipped;
            items.size[d] = std::min(cells.size[d] * cell[d], part.size[d] - skipped);
        }
        return items;
    }

    constexpr bool runs_as_written(const extent& size, const extent& local) const {
        if (original == as_written::never) return false;
        if (kind == kernel_kind::independent && !divides(local, size)) return false;
        return original == as_written::any_part || same(size, group_asked.items.size());
    }
};

constexpr bool has_far_ids(const range& items) {
    for (std::size_t d = 0; d < 3; ++d)
        if (items.first()[d] + items.size()[d] > most_ids) return true;
    return false;
}

constexpr group_request group_request_for(const kernel_traits& kernel, const range& items,
                                          const local_arguments& local) {
    return {items,
            kernel.kind,
            kernel.reads_its_size,
            saturating_sum(local.fixed_bytes, kernel.own_local_bytes),
            local.bytes_per_item,
            local.any_fixed};
}

constexpr bool fits_one_slice(const prediction& time, double budget) {
    return time.at_most <= budget || (time.known() && !time.doubted && time.seconds <= budget);
}

/// Whether a launch can be enqueued whole, with no one looking at the clock.
constexpr bool is_known_short(const prediction& time, double budget, bool reports_progress) {
    return time.known() && !reports_progress && fits_one_slice(time, budget);
}

/// The cells of each dimension that the driver takes in one launch.
constexpr extent largest_slice(const launch_decision& decision, const launch_limits& limits) {
    extent cells{};
    for (std::size_t d = 0; d < 3; ++d) {
        // A group that shrinks is padded by less than the first group's size.
        const std::size_t local = decision.group.local[d];
        const bool unlimited_groups = limits.most_groups >= most_ids;
        cells[d] = !decision.shrinks_group ? limits.most_items(local) / decision.cell[d]
                   : unlimited_groups      ? most_ids - local
                                           : limits.most_items(1);
    }
    return cells;
}

/// The steps of `decide`, in the order that it takes them.
class launch_decider {
public:
    launch_decider(const kernel_traits& kernel, const launch_limits& limits, const launch_request& request,
                   const launch_outlook& outlook)
        : kernel_{kernel}, limits_{limits}, request_{request}, outlook_{outlook} {}

    launch_decision run() && {
        out_.checked = outlook_.checked;
        out_.shifted = request_.shifted;
        out_.part = request_.part;
        out_.refusal = fit_device();
        if (out_.refusal != launch_refusal::none) return std::move(out_);
        choose_fuel();
        choose_waiting();
        choose_code();
        choose_slices();
        choose_alike();
        return std::move(out_);
    }

private:
    bool is_sealed() const { return out_.kind == kernel_kind::sealed; }

    bool needs_edits() const {
        return out_.checked || out_.shifted || !out_.moved.empty() || out_.group.recompile ||
               kernel_.needs_variant;
    }

    bool can_slice() const {
        if (request_.items.is_whole()) return false;
        return is_sealed() ? request_.splittable : out_.group.local[0] != 0;
    }

    launch_refusal fit_device() {
        out_.group_asked = group_request_for(kernel_, request_.items, request_.local);
        out_.group = choose_group(out_.group_asked, limits_.group);
        constant_choice constants =
            choose_constants(request_.constants, kernel_.own_constant_bytes, limits_.constants);
        out_.moved = std::move(constants.moved);
        out_.kind = limits_.plain_variants_build || needs_edits() ? kernel_.kind : kernel_kind::sealed;
        if (is_sealed() && kernel_.kind == kernel_kind::independent) {
            // Without a variant, nothing masks surplus work-items.
            out_.group_asked.kind = kernel_kind::sealed;
            out_.group = choose_group(out_.group_asked, limits_.group);
        }
        if (out_.group.refusal == group_refusal::missing && request_.any_group_is_legal) out_.group = {};
        if (out_.group.refusal != group_refusal::none) return launch_refusal::group;
        if (out_.group.free && outlook_.advice.local[0] != 0) out_.group.local = outlook_.advice.local;
        if (!constants.fits) return launch_refusal::constants;

        // A driver that takes few groups says so, but one that narrows ids does not.
        if (is_sealed() && has_far_ids(request_.items)) return launch_refusal::too_wide;
        for (const std::size_t size : request_.part.size)
            if (size > most_ids && !can_slice()) return launch_refusal::too_wide;
        return launch_refusal::none;
    }

    void choose_fuel() {
        const extent& local = out_.group.local;
        const bool may_pause = outlook_.may_pause && request_.may_wait && !request_.items.is_whole();
        if (!may_pause || is_sealed() || !kernel_.has_loops || local[0] == 0) return;
        // A tile is tuned only for launches that need no fuel.
        if (outlook_.advice.special.tile.copies() > 1) return;
        // A CPU runs the work-items of a group in turn, and only a free group can be made smaller.
        const std::uint64_t serial_items = limits_.group.cpu && !out_.group.free ? volume(local) : 1;
        // A group that pauses together needs two words of its own.
        const std::uint64_t local_memory = local_bytes(out_.group_asked, local);
        const bool has_room = local_memory == 0 || local_memory + 16 <= limits_.group.local_memory;
        if (!wants_fuel(outlook_.time, limits_.fuel, limits_.slowest(), serial_items, request_.budget))
            out_.fuel = fuelling::not_needed;
        else
            out_.fuel = limits_.fuel.can_pause && has_room ? fuelling::carried : fuelling::lacking;
    }

    void choose_waiting() {
        const bool has_fuel = out_.fuel == fuelling::carried;
        const bool is_short = is_known_short(outlook_.time, request_.budget, request_.reports_progress);
        const bool must_see_pause = has_fuel && (!request_.can_be_held || outlook_.last_paused);
        const bool must_wait = !is_short || outlook_.needs_verdict || must_see_pause;
        out_.waits = request_.may_wait && (must_wait || outlook_.advice.is_trial);
        out_.only_for_trial = out_.waits && !must_wait;
        const bool can_be_gated =
            request_.can_be_held && outlook_.may_pause && limits_.fuel.can_pause && !is_sealed();
        out_.gated = has_fuel || (outlook_.wants_gate && can_be_gated && !must_wait);
    }

    void choose_code() {
        if (is_sealed()) return;
        out_.special = outlook_.advice.special;
        const bool needs_variant = needs_edits() || out_.gated || !out_.special.empty() ||
                                   has_far_ids(request_.items) || outlook_.prefers_variant;
        // Slicing by an offset spares a build, but not on a CPU, whose driver compiles anew for an offset.
        const bool offset_pays = kernel_.runs_at_offset && !limits_.group.cpu;
        out_.original = needs_variant ? as_written::never
                        : offset_pays ? as_written::any_part
                                      : as_written::whole_range;
    }

    /// Slices cost a CPU a build, which takes longer than a launch whose bound is a few slices. That bound is
    /// for a slow device that misses its caches, and a CPU has no watchdog.
    bool is_not_worth_slicing() const {
        const prediction& time = outlook_.time;
        if (!limits_.group.cpu || time.known() || request_.reports_progress) return false;
        return time.at_most <= tolerated_slices * request_.budget;
    }

    void choose_slices() {
        const prediction& time = outlook_.time;
        const bool has_fuel = out_.fuel == fuelling::carried;
        // Progress is reported for each interval of steps, even if the whole launch is short.
        const bool wants_intervals = request_.reports_progress && request_.steps > 1;
        const bool is_short = fits_one_slice(time, request_.budget) || is_not_worth_slicing();
        const bool paced = out_.waits && !request_.items.is_whole() && (!is_short || wants_intervals);

        // On a CPU one group of a heavy kernel may be too long, and a masked kernel can run less than that.
        const extent& local = out_.group.local;
        out_.shrinks_group =
            paced && !has_fuel && limits_.group.cpu && out_.group.free && out_.special.empty();
        if (local[0] != 0 && !out_.shrinks_group) out_.cell = out_.special.tile.covered_by(local);

        slice_rules& rules = out_.slices;
        rules.cells = groups_covering(request_.part.size, out_.cell);
        if (can_slice()) rules.largest = largest_slice(out_, limits_);
        rules.steps = request_.steps;
        rules.split_steps = paced;
        rules.budget = request_.budget;
        // Fuel ends a slice that runs into expensive work-items.
        rules.may_have_cliff = kernel_.has_loops && !has_fuel;
        rules.known_peak = time.peak * static_cast<double>(volume(out_.cell));
        rules.doubted = time.doubted && !has_fuel;
        rules.safe_work = request_.budget / (time.peak_at_most * static_cast<double>(volume(out_.cell)));
        fill_device(rules);
        if (!paced || !can_slice()) rules.least = volume(rules.cells);
    }

    /// Sets how many cells it takes to use the device well.
    void fill_device(slice_rules& rules) const {
        const bool cpu = limits_.group.cpu;
        const std::uint64_t units = limits_.group.compute_units;
        const std::uint64_t cells_in_group = out_.shrinks_group ? volume(out_.group.local) : 1;
        rules.hides_latency = !cpu;
        rules.least = units;
        const std::uint64_t items_in_cell = volume(out_.special.tile.items_for(out_.cell));
        rules.wave = cpu ? units : units * std::clamp<std::uint64_t>(2048 / items_in_cell, 1, 32);
        if (out_.group.local[0] == 0 && !cpu) {
            // A cell is then one work-item, and the driver makes groups of them.
            rules.least *= 256;
            rules.wave *= 64;
        }
        rules.round_to = rules.wave * cells_in_group;
        // Without loops, or with fuel, a slice that fills the device is never too long.
        if (!kernel_.has_loops || out_.fuel == fuelling::carried) rules.least = 4 * rules.round_to;
        // Groups that wait for each other must be able to run together, as they would in one launch.
        if (kernel_.may_spin && !out_.shrinks_group) rules.least = std::max(rules.least, 32 * units);
    }

    /// A group that is chosen freely suits sizes up to the next power of two, and a fixed one any size.
    void choose_alike() {
        const extent& local = out_.group.local;
        const bool fixed = same(local, request_.items.stated_local()) || same(local, limits_.group.required);
        if (!out_.special.empty() || (out_.group.free ? outlook_.advice.by_range : !fixed)) return;
        for (std::size_t d = 0; d < 3; ++d)
            out_.largest_alike[d] =
                std::min(std::bit_ceil(request_.part.size[d]), limits_.most_items(local[d]));
    }

    const kernel_traits& kernel_;
    const launch_limits& limits_;
    const launch_request& request_;
    const launch_outlook& outlook_;
    launch_decision out_;
};

inline launch_decision decide(const kernel_traits& kernel, const launch_limits& limits,
                              const launch_request& request, const launch_outlook& outlook) {
    return launch_decider{kernel, limits, request, outlook}.run();
}

}  // namespace clsafe::detail
