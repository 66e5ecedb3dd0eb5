// Predicts the time of a kernel's current launch from the launches that were timed.
//
// It is told which arguments have changed, and predicts again only if the cost can depend on them. A launch
// is described by the magnitudes of its range and scalars, and by which contents the host has given the
// buffers that steer its loops.
#pragma once

#include <cmath>

#include "numbers.hpp"
#include "type_check.hpp"

namespace clsafe::detail {

class launch_timing {
public:
    explicit launch_timing(const kernel_definition& kernel) {
        if (!kernel.traits.has_loops) {
            history_.assume_no_loops();
            return;
        }
        for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
            const parameter_info& target = kernel.parameters[i];
            if (target.kind() == binding::value || target.kind() == binding::unknown) scalars_.add(i);
            if (is_buffer(target.kind()) && target.may_steer && !kernel.is_sealed()) steering_.add(i);
        }
    }

    const prediction& predicted() const { return predicted_; }

    void update(const kernel_definition& kernel, const bound_arguments& arguments,
                const argument_changes& changes) {
        if (changes.items || scalars_.meets(changes.parameters)) predict(kernel, arguments);
        if (steering_.meets(changes.parameters)) look_at_contents(arguments);
    }

    /// Takes the time of the current launch. `peak` is the most that one work-item took for one step.
    void record(double seconds, double peak, double budget) {
        contents_.record(contents_key_,
                         predicted_.known() && seconds <= 2 * predicted_.seconds + budget / 64);
        history_.record(scale_, seconds, peak, budget);
        predicted_ = history_.predict(scale_);
    }

private:
    CLSAFE_OUT_OF_LINE void predict(const kernel_definition& kernel, const bound_arguments& arguments) {
        magnitude_writer out{scale_};
        out.add_count(static_cast<double>(volume(arguments.part.size)));
        if (kernel.traits.has_loops) describe_loops(kernel, arguments, out);
        if (!out.finish()) return;
        const bool doubted = predicted_.doubted;
        predicted_ = history_.predict(scale_);
        predicted_.doubted = doubted;
    }

    /// A loop's length may come from a size or an id as well as from an argument.
    static void describe_loops(const kernel_definition& kernel, const bound_arguments& arguments,
                               magnitude_writer& out) {
        const range& items = arguments.items;
        for (std::size_t d = 0; d < 3; ++d)
            out.add_count(static_cast<double>(items.size()[d] + items.first()[d]));
        if (kernel.traits.kind != kernel_kind::independent)
            out.add_count(static_cast<double>(volume(items.stated_local())));
        for (std::size_t i = 0; i < arguments.slots.size(); ++i) {
            const bound_argument& slot = arguments.slots[i];
            if (slot.accepted.kind == argument_kind::number)
                add_scalar(out, &slot.value, slot.number_type.element);
            if (slot.accepted.kind == argument_kind::bytes) add_members(out, kernel.parameters[i], slot);
            if (slot.accepted.kind == argument_kind::step_end)
                out.add_count(static_cast<double>(arguments.steps.count));
        }
    }

    static void add_scalar(magnitude_writer& out, const void* bytes, scalar type) {
        const double value = value_at(bytes, type);
        if (is_integer(type)) return out.add_count(value);
        out.add_real(std::fabs(value) < 1e300 ? std::fabs(value) : 1e300);
    }

    /// The lanes of a vector, or the members of a struct. Bytes of an unknown type count as integers.
    static void add_members(magnitude_writer& out, const parameter_info& target, const bound_argument& slot) {
        const auto add_lane = [&](std::uint64_t offset, scalar type) {
            add_scalar(out, static_cast<const char*>(slot.data) + offset, type);
        };
        const builtin_type given = slot.accepted.type->builtin;
        if (const builtin_type type = given ? given : target.from_source.type)
            return for_each_lane(0, type, add_lane);
        for (const device_member& member : target.layout.members) {
            const builtin_type unknown{member.size < 4 ? scalar::u8 : scalar::u32};
            for_each_lane(member.offset, member.type ? member.type : unknown, add_lane);
        }
        if (!target.layout.members.empty()) return;
        for (std::size_t offset = 0; offset + 4 <= slot.size; offset += 4) add_lane(offset, scalar::u32);
    }

    /// Integers in a buffer may be trip counts. Those that other code can write may be new at any launch.
    CLSAFE_OUT_OF_LINE void look_at_contents(const bound_arguments& arguments) {
        std::uint64_t key = 0;
        steering_.for_each(arguments.slots.size(), [&](std::size_t i) {
            const bound_argument& slot = arguments.slots[i];
            if (slot.accepted.kind != argument_kind::buffer ||
                is_floating(slot.accepted.type->builtin.element))
                return;
            const std::uint64_t version = slot.memory->exposed ? unique_number() : slot.version;
            key = mix(mix(key, version), static_cast<std::uint64_t>(slot.shift));
        });
        contents_key_ = key;
        predicted_.doubted = contents_.doubts(key);
    }

    prediction predicted_;
    index_set scalars_, steering_;  ///< The parameters that the cost may depend on.
    magnitudes scale_;
    time_history history_;
    std::uint64_t contents_key_ = 0;
    contents_history contents_;
};

}  // namespace clsafe::detail
