// Binds a call's range and arguments to the kernel's parameters, and refuses those that do not fit.
//
// `bind_all` starts afresh. `bind_differences` serves a warm launch: it compares each argument with the one
// that is still bound, and allocates nothing. The driver's own work drives a launch's code and data out of
// the processor's nearest caches, so the code for arguments that differ is kept out of line.
#pragma once

#include "../driver/images.hpp"
#include "call.hpp"
#include "check_contracts.hpp"
#include "numbers.hpp"
#include "type_check.hpp"

namespace clsafe::detail {

class binder {
public:
    binder(const kernel_definition& kernel, bound_arguments& bound, const launch_call& call)
        : kernel_{kernel}, bound_{bound}, call_{call} {}

    CLSAFE_OUT_OF_LINE void bind_all() {
        const std::span<const argument> given = call_.arguments;
        if (given.size() != bound_.slots.size()) refuse_count(kernel_, given.size(), "passed", call_.where);
        bind_items();
        bound_.steps = {};
        bound_.streamed = false;
        for (std::size_t i = 0; i < given.size(); ++i) {
            bound_argument& slot = bound_.slots[i];
            if (!slot.has_accepted || slot.accepted != given[i])
                accept_type(kernel_, i, given[i], slot, call_.where);
            slot.memory = nullptr;
            bind_one(i);
        }
        if (kernel_.has_images) check_images();
        if (kernel_.contracted) check_contracts(kernel_, bound_, call_.where);
    }

    /// If the result's `form` is set, the work is not done, and `bind_all` must follow.
    argument_changes bind_differences() {
        const std::span<const argument> given = call_.arguments;
        if (given.size() != bound_.slots.size() || !same_form(call_.items, bound_.items))
            return argument_changes::all();
        if (!same_items(call_.items, bound_.items)) bind_items();
        for (std::size_t i = 0; i < given.size(); ++i) {
            const bound_argument& slot = bound_.slots[i];
            if (slot.accepted != given[i]) return argument_changes::all();
            if (!is_bound(slot, given[i])) bind_one(i);
        }
        if (kernel_.has_images && changes_.parameters) check_images();
        if (kernel_.contracted.meets(changes_.items ? index_set::all() : changes_.parameters))
            check_contracts(kernel_, bound_, call_.where);
        return changes_;
    }

private:
    /// Whether the slot holds this very argument, which is of the type that it accepted last.
    bool is_bound(const bound_argument& slot, const argument& given) {
        if (given.kind == argument_kind::number) {
            const scalar type = given.type->builtin.element;
            if (is_integer(type)) return given.number == slot.measure;
            if (type == scalar::f64) return load<std::uint64_t>(given.data) == slot.value;
            return type == scalar::f32 && slot.size == sizeof(float) &&
                   std::memcmp(&slot.value, given.data, sizeof(float)) == 0;
        }
        if (given.kind == argument_kind::local || given.kind == argument_kind::per_item)
            return given.number == slot.measure;
        if (slot.memory == nullptr) return given.kind == argument_kind::null;
        // No two allocations have the same version.
        const memory_span& view = *static_cast<const memory_span*>(given.data);
        const bool is_same = view.memory &&
                             view.memory->version.load(std::memory_order_relaxed) == slot.version &&
                             view.bytes == slot.bytes && static_cast<std::int64_t>(view.offset) == slot.shift;
        if (!is_same || view.memory->mapped_count.load(std::memory_order_relaxed) != 0) return false;
        if (!view.memory->exposed.load(std::memory_order_relaxed)) return true;
        changes_.contents = true;
        return !view.memory->whole;  // Other code may have mapped its parent.
    }

    CLSAFE_OUT_OF_LINE void bind_items() {
        const range& items = call_.items;
        constexpr unsigned max_id_bits = 62;
        const unsigned id_bits = call_.queue->device().limits.address_bits < 64 ? 32 : max_id_bits;
        bool fits = volume(items.size()) >> max_id_bits == 0;
        for (std::size_t axis = 0; axis < 3; ++axis)
            fits &= saturating_sum(items.size()[axis], items.first()[axis]) >> id_bits == 0;
        if (!fits)
            throw limit_error{kernel_.subject(),
                              call_.where,
                              {"is launched over ", extent_text(items.size(), items.dimensions()),
                               " work-items from ", extent_text(items.first(), items.dimensions()),
                               ", more than the device's size_t can number"}};
        bound_.items = items;
        bound_.part = {{}, items.size()};
        changes_.items = true;
    }

    CLSAFE_OUT_OF_LINE void bind_one(std::size_t index) {
        const argument& given = call_.arguments[index];
        bound_argument& slot = bound_.slots[index];
        changes_.parameters.add(index);
        switch (given.kind) {
            case argument_kind::number:
                return bind_number(index, given);
            case argument_kind::step_begin:
                bind_number(index, given);
                bound_.steps.parameter = index;
                bound_.steps.first = static_cast<std::int64_t>(given.number);
                return;
            case argument_kind::step_end:
                return bind_last_step(index, given);
            case argument_kind::bytes:
                slot.data = given.data;
                slot.size = given.type->size;
                return;
            case argument_kind::local:
            case argument_kind::per_item:
                changes_.form = true;
                slot.data = nullptr;
                slot.measure = given.number;
                slot.bytes = saturating_product(given.number, given.type->size);
                return;
            case argument_kind::sampler:
                return bind_sampler(index, *static_cast<const sampler_state*>(given.data));
            case argument_kind::chunked:
                bound_.streamed = true;
                [[fallthrough]];
            case argument_kind::null:
                slot.store(cl_mem{});
                slot.start = 0;
                slot.shift = 0;
                slot.bytes = 0;
                slot.measure = given.number;
                return;
            default:
                return bind_memory(index, given);
        }
    }

    void bind_number(std::size_t index, const argument& given) {
        bound_argument& slot = bound_.slots[index];
        const scalar from = given.type->builtin.element;
        const scalar to = slot.number_type.element;
        if (from == scalar::f16) return slot.store(load<std::uint16_t>(given.data));
        if (is_floating(from)) {
            if (to == scalar::f32) return slot.store(load<float>(given.data));
            return slot.store(value_at(given.data, from));
        }
        slot.measure = given.number;
        if (from == to && size_of(from) == 4) return slot.store(static_cast<std::uint32_t>(given.number));

        const parameter_info& target = kernel_.parameters[index];
        const bool negative = is_signed(from) && static_cast<std::int64_t>(given.number) < 0;
        // A `char`, a `bool` or a one-byte enum has no certain sign, so any one-byte parameter takes its
        // bits.
        const bool any_byte = given.type->any_sign && given.type->size == 1 && size_of(to) == 1;
        const bool is_exact = store_integer(slot, given.number, negative, target.layout.is_integer);
        if (is_exact || any_byte) return;
        throw size_error{
            kernel_.subject(),
            call_.where,
            {"is passed ", negative ? "-" : "", negative ? 0 - given.number : given.number, " for '",
             target.name, "', which is ", slot.number_type.name(), " and cannot hold it exactly"}};
    }

    CLSAFE_OUT_OF_LINE void bind_last_step(std::size_t index, const argument& given) {
        bind_number(index, given);
        const std::int64_t first = bound_.steps.first;
        const auto last = static_cast<std::int64_t>(given.number);
        if (last < first)
            throw size_error{kernel_.subject(),
                             call_.where,
                             {"is passed steps from ", first, " to ", last, ", a negative number of them"}};
        if (last > first) {
            // The first parameter must also be able to hold the start of the last interval.
            argument start = given;
            start.number = given.number - 1;
            bind_number(index - 1, start);
            start.number = static_cast<std::uint64_t>(first);
            bind_number(index - 1, start);
        }
        bound_.steps.count = given.number - static_cast<std::uint64_t>(first);
    }

    void bind_sampler(std::size_t index, const sampler_state& sampler) {
        if (sampler.queue->context != call_.queue->context)
            refuse_argument(kernel_, index, call_.where, "the sampler is of another context");
        bound_.slots[index].store(sampler.native);
    }

    void bind_memory(std::size_t index, const argument& given) {
        const parameter_info& target = kernel_.parameters[index];
        const memory_span& view = *static_cast<const memory_span*>(given.data);
        if (!view.memory)
            throw size_error{
                kernel_.subject(),
                call_.where,
                {"is passed an object that was moved from or never allocated for '", target.name, "'"}};
        allocation& memory = *view.memory;
        if (memory.context != call_.queue->context || memory.is_mapped()) {
            require_context(memory, *call_.queue, kernel_.subject(), call_.where);
            require_unmapped(memory, kernel_.subject(), call_.where, target.may_be_written(given));
        }
        if (target.written && (memory.flags & CL_MEM_READ_ONLY) != 0 && !memory.is_image())
            refuse_argument(kernel_, index, call_.where,
                            "the kernel writes it, and the buffer was made with CL_MEM_READ_ONLY");

        bound_argument& slot = bound_.slots[index];
        const auto shift = static_cast<std::int64_t>(view.offset);
        const bool resized = slot.bytes != view.bytes;
        const bool is_other = resized || slot.identity != memory.memory.id;
        changes_.form |=
            (slot.shift == 0) != (shift == 0) || (is_other && target.kind() == binding::constant);
        changes_.form |= (slot.bytes < large_buffer) != (view.bytes < large_buffer);
        changes_.memory = true;
        changes_.windows |= resized || slot.shift != shift;
        changes_.lengths |= resized || (is_other && given.kind != argument_kind::buffer);
        slot.store_memory(memory);
        slot.shift = shift;
        slot.start = 0;
        slot.bytes = view.bytes;
        slot.measure = given.number;
    }

    CLSAFE_OUT_OF_LINE void check_images() const {
        for (std::size_t i = 0; i < bound_.slots.size(); ++i) {
            if (!is_image(kernel_.parameters[i].kind())) continue;
            check_image_function(i);
            const allocation& image = *bound_.slots[i].memory;
            if ((image.flags & CL_MEM_READ_ONLY) != 0 && !kernel_.parameters[i].from_source.read_only)
                refuse_argument(kernel_, i, call_.where,
                                join({"kernels can only read this image, which is CL_MEM_READ_ONLY with ",
                                      format_text(image.format)}));
            for (std::size_t other = 0; other < bound_.slots.size(); ++other) {
                const parameter_info& output = kernel_.parameters[other];
                if (other == i || output.from_source.read_only) continue;
                if (bound_.slots[other].memory != bound_.slots[i].memory) continue;
                refuse_argument(
                    kernel_, i, call_.where,
                    join({"the same image is also the output '", output.name, "'; use a second image"}));
            }
        }
    }

    void check_image_function(std::size_t index) const {
        const cl_image_format& format = bound_.slots[index].memory->format;
        // The letters are the suffixes of `read_imagef` and its like. Those for `half` take the formats of
        // `float`.
        const char function = kernel_.parameters[index].image_function;
        const char wants = function == 'h' ? 'f' : function;
        if (wants == 0 || wants == channel_type_of(format).read_as) return;
        const std::string suffix = function == 'u' ? "ui" : std::string(1, function);
        refuse_argument(
            kernel_, index, call_.where,
            join({"the kernel uses it through the '", suffix, "' image functions, which do not work on ",
                  format_text(format), wants == 'f' ? "; make the image with clsafe::normalized" : ""}));
    }

    const kernel_definition& kernel_;
    bound_arguments& bound_;
    const launch_call& call_;
    argument_changes changes_;
};

/// A call whose arguments are bound: all that is needed to enqueue it.
struct bound_launch {
    const kernel_definition& kernel;
    const bound_arguments& arguments;
    const launch_call& call;

    queue_state& queue() const { return *call.queue; }
    /// Whether its accesses are proved or checked.
    bool is_guarded() const { return !kernel.is_sealed() && call.bounds_mode() != bounds::off; }
};

}  // namespace clsafe::detail
