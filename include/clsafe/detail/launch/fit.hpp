// Fits a launch to the device's limits, or says why it cannot be done.
#pragma once

#include "bind.hpp"

namespace clsafe::detail {

[[noreturn]] inline void refuse_group(const kernel_state& k, const group_request& request,
                                      const group_choice& choice, call_site where) {
    const unsigned dimensions = request.items.dimensions();
    const std::string size = extent_text(choice.local, dimensions);
    const std::string kept = k.rewritable()
                                 ? ". Its result may depend on the group's size, so that was kept"
                                 : join({". It is launched as stated, because ", k.sealed_because});
    const std::string way_out = k.limits.required[0] != 0
                                    ? ". The size is its reqd_work_group_size"
                                    : kept + "; state another, or use .any_local() if any will do";
    std::string problem;
    switch (choice.refusal) {
        case group_refusal::missing:
            problem =
                "depends on its work-group, and none is stated. Use range{...}.local(size), or .any_local() "
                "if any power of two will do";
            break;
        case group_refusal::not_as_required:
            problem = join({"is launched in groups of ", size, ", but its reqd_work_group_size is ",
                            extent_text(k.limits.required, dimensions), "; leave out .local()"});
            break;
        case group_refusal::above_device:
        case group_refusal::above_kernel:
            problem = join({"needs groups of ", size, " work-items, but ",
                            choice.refusal == group_refusal::above_device
                                ? join({"the device's limit is ", k.limits.device})
                                : join({"this kernel's limit is ", k.limits.kernel}),
                            way_out});
            break;
        case group_refusal::above_item_limit:
            problem = join({"needs groups of ", size, ", but the device's limits are (", k.limits.item[0],
                            ", ", k.limits.item[1], ", ", k.limits.item[2], ")", way_out});
            break;
        case group_refusal::does_not_divide:
            problem = join({"is launched over ", extent_text(request.items.size(), dimensions),
                            " work-items, which groups of ", size, " do not divide", kept, "; launch ",
                            extent_text(padded(request.items.size(), choice.local), dimensions),
                            " and have the kernel skip the surplus"});
            break;
        default:
            problem = join(
                {"needs ",
                 bytes_text(saturating_sum(request.local_fixed,
                                           saturating_product(request.local_per_item, volume(choice.local)))),
                 " of __local memory (", k.static_local, " of them in its own arrays), but the device has ",
                 bytes_text(k.limits.local_memory),
                 ". Use less, or per_item<T>{} with no stated group size"});
    }
    throw limit_error{k.subject(), where, {problem}};
}

/// Adds a `__local` argument of `count` elements to what the group's size is solved against.
inline void add_local(group_request& request, const argument_type& a, std::uint64_t count) {
    if (a.kind == argument_kind::per_item)
        request.local_per_item = saturating_sum(request.local_per_item, a.type->size);
    if (a.kind != argument_kind::local) return;
    request.local_fixed = saturating_sum(request.local_fixed, saturating_product(count, a.type->size));
    request.has_fixed_local_argument = true;
}

/// Completes a request that has its range and `__local` arguments.
inline void complete_request(const kernel_state& k, group_request& request) {
    request.kind = k.kind;
    request.reads_its_size =
        k.code != nullptr &&
        (k.code->reached.all & (uses::local_size | uses::local_array)) == uses::local_size;
    request.local_fixed = saturating_sum(request.local_fixed, k.static_local);
}

inline group_choice solve_group(const kernel_state& k, const group_request& request, call_site where) {
    const group_choice choice = choose_group(request, k.limits);
    if (choice.refusal != group_refusal::none) refuse_group(k, request, choice, where);
    return choice;
}

[[noreturn]] inline void refuse_constants(const launch_job& job, std::string_view because) {
    const device_limits& limits = job.q().device().limits;
    std::string list;
    for (const parameter_slot& s : job.k.slots)
        if (s.kind() == binding::constant) list += join({"\n  ", s.name, ": ", bytes_text(s.bytes)});
    throw limit_error{job.k.subject(),
                      job.where,
                      {"has more __constant data than the device's ", bytes_text(limits.constant_memory),
                       " in ", limits.constant_arguments, " arguments, and it cannot be moved, because ",
                       because, ". Declare the large ones __global const:", list}};
}

/// The `__constant` arguments that must become `__global const`: the largest, until the rest fit.
inline origin_set constants_to_move(const launch_job& job) {
    const kernel_state& k = job.k;
    const device_limits& limits = job.q().device().limits;
    const auto with_partners = [&](std::size_t i) {
        return k.rewritable() && k.code->origin_of(i) != 0 ? k.code->moving_with(k.code->origin_of(i))
                                                           : elsewhere;
    };
    // A driver counts the whole allocation, which for a view or a recycled buffer is more than was passed.
    const auto weight = [](const parameter_slot& s) {
        return s.memory != nullptr ? s.memory->memory.capacity : 0;
    };
    origin_set moved = 0;
    for (;;) {
        std::uint64_t bytes = 0, passed = 0;
        std::size_t count = 0;
        std::optional<std::size_t> largest;
        for (std::size_t i = 0; i < k.slots.size(); ++i) {
            const parameter_slot& s = k.slots[i];
            if (s.kind() != binding::constant || (moved != 0 && (moved & k.code->origin_of(i)) != 0))
                continue;
            bytes += weight(s), passed += s.bytes, ++count;
            // A failed check has nowhere harmless to send a null pointer in this address space.
            const bool must_move = s.memory == nullptr && s.used;
            if (must_move && (with_partners(i) & elsewhere) == 0) moved |= with_partners(i), --count;
        }
        if (bytes <= limits.constant_memory && count <= limits.constant_arguments) return moved;
        for (std::size_t i = 0; i < k.slots.size(); ++i)
            if (k.slots[i].kind() == binding::constant && (with_partners(i) & elsewhere) == 0 &&
                (moved & k.code->origin_of(i)) == 0 &&
                (!largest || weight(k.slots[i]) > weight(k.slots[*largest])))
                largest = i;
        if (!largest && passed <= limits.constant_memory && count <= limits.constant_arguments) return moved;
        if (!largest)
            refuse_constants(job, k.rewritable() ? "its pointers also lead to the program's own constants"
                                                 : k.sealed_because);
        moved |= with_partners(*largest);
    }
}

/// The most work-items of one dimension that every driver numbers correctly, offset included.
inline constexpr std::size_t most_ids = 0x7fffffff;

/// The groups of one dimension that the least able drivers, Mesa's, take in a launch.
inline constexpr std::size_t fewest_groups = 65535;

/// The work-items of one dimension that a launch may have, in groups of `local` (0 if the driver chooses).
inline std::size_t most_items(const device_info& device, std::size_t local) {
    const std::size_t group = std::max<std::size_t>(local, 1);
    return std::min<std::uint64_t>(device.quirks.most_groups, most_ids / group) * group;
}

/// What is known of the best shape for an independent kernel over this range. Null if it is not tuned.
/// A CPU driver compiles for each shape, so there only a kernel's first few ranges get one of their own.
inline group_tuner* tuner_for(kernel_state& k, const range& items) {
    for (group_tuner& t : k.tuners) {
        if (t.items() != items) continue;
        if (&t != k.tuners.data()) std::swap(t, k.tuners.front());
        return k.tuners.data();
    }
    if (k.limits.cpu
            ? k.tuners.size() == 4
            : k.tuners.size() == 32 || k.plan_repeats < 2 || k.predicted.seconds < group_tuner::worth_tuning)
        return nullptr;
    return &k.tuners.emplace_back(items, k.limits);
}

inline const launch_plan& plan_launch(launch_job& job) {
    kernel_state& k = job.k;
    group_request request{job.items};
    for (const parameter_slot& s : k.slots) add_local(request, s.accepted, s.measure);
    complete_request(k, request);
    if (k.plan && k.plan->request == request) {
        ++k.plan_repeats;
    } else {
        k.plan = launch_plan{request, solve_group(k, request, job.where)};
        k.plan_repeats = 0;
    }
    if (k.has_constants) k.plan->moved = constants_to_move(job);
    return *k.plan;
}

}  // namespace clsafe::detail
