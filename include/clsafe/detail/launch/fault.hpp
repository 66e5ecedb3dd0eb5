// The host's side of a checked launch: which form of check each argument gets, and the `bounds_error`.
#pragma once

#include "bounds.hpp"
#include "enqueue.hpp"

namespace clsafe::detail {

inline variant form_for(const bound_launch& launch, const launch_decision& decision,
                        const launch_part& part) {
    const kernel_source& source = *launch.kernel.code;
    variant form{decision.checked};
    for (const std::size_t index : decision.moved) form.moved |= source.origin_of(index);
    if (decision.group.recompile) form.required = part.local;
    form.dimensions = dimensions_with(launch.arguments.items, part.local);
    form.shifted = decision.shifted;
    for (std::size_t i = 0; i < launch.arguments.slots.size() && decision.checked; ++i) {
        const bound_argument& slot = launch.arguments.slots[i];
        const std::uint64_t least = source.least_length(i), bytes = slot.bytes_in({1, 1, 1});
        const std::uint64_t size = launch.kernel.parameters[i].type_size();
        if (least != 0 && size != 0 && bytes >= least * size && bytes / size <= most_indexed &&
            (size == slot.accepted.type->size || slot.accepted.type->untyped) &&
            slot.accepted.kind != argument_kind::chunked)
            form.by_index |= source.origin_of(i);
    }
    return form;
}

inline void set_fault_log(const bound_launch& launch, compiled_kernel& code, launch_bounds& bounds) {
    if (!bounds.log) {
        context_state& context = *launch.queue().context;
        std::vector<char> zeros(fault_log::bytes);
        cl_int status = CL_SUCCESS;
        bounds.log =
            context.own(clCreateBuffer(context.native.get(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                       zeros.size(), zeros.data(), &status));
        launch.queue().check(status, launch.kernel.subject(), launch.call.where);
    }
    cl_mem log = bounds.log.get();
    set_argument(launch, code, launch.arguments.slots.size() + 1, sizeof(cl_mem), &log);
}

using fault_record = std::array<std::uint64_t, fault_log::words>;

/// The record of the lowest work-item.
inline const std::uint64_t* first_fault(const fault_record& log) {
    const auto place = [](const std::uint64_t* r) {
        return std::array{r[fault_log::item + 2], r[fault_log::item + 1], r[fault_log::item]};
    };
    const std::uint64_t* first = &log[fault_log::first_record];
    for (std::size_t i = 1; i < fault_log::records; ++i) {
        const std::uint64_t* const r = &log[fault_log::first_record + i * fault_log::record_words];
        if (r[fault_log::site] != 0 && place(r) < place(first)) first = r;
    }
    return first;
}

/// The first element outside the argument that the access touched.
inline std::int64_t faulty_index(const bound_argument& s, bool is_local, std::int64_t element,
                                 std::uint64_t form, std::uint64_t value) {
    if (form == site_bits::index32) return static_cast<std::int32_t>(value);
    if (form == site_bits::unsigned_index32) return static_cast<std::uint32_t>(value);
    if (form == site_bits::index64) return static_cast<std::int64_t>(value);
    // Some devices compute __local addresses in 32 bits.
    if (is_local && value >> 32 == 0)
        value = static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(value)});
    // An access that starts inside runs over the end.
    const auto offset =
        static_cast<std::int64_t>(std::max(value, s.bytes) + static_cast<std::uint64_t>(s.start));
    return offset / element - (offset % element < 0 ? 1 : 0);
}

[[noreturn]] inline void throw_fault(const bound_launch& launch, const launch_part& part,
                                     const fault_record& log) {
    const kernel_definition& k = launch.kernel;
    const launch_call& job = launch.call;
    const std::uint64_t* const record = first_fault(log);
    const std::uint64_t site = record[fault_log::site], number = site % (1U << site_bits::slot) - 1;
    const auto slot = std::find(k.code->slots.begin(), k.code->slots.end(),
                                static_cast<int>(site % (1U << site_bits::form) >> site_bits::slot));
    if (number >= k.code->flow.accesses.size() || slot == k.code->slots.end())
        throw bounds_error{k.subject(),
                           job.where,
                           {"wrote outside its arguments, through a pointer that could not be followed"}};
    const access& a = k.code->flow.accesses[static_cast<std::size_t>(number)];
    const auto parameter = static_cast<std::size_t>(slot - k.code->slots.begin());
    const parameter_info& target = k.parameters[parameter];
    bound_argument s = launch.arguments.slots[parameter];
    s.bytes = s.bytes_in(part.local);
    const bool typed = s.accepted.type != nullptr && !s.accepted.type->untyped;
    const auto element = static_cast<std::int64_t>(typed ? s.accepted.type->size
                                                         : std::max<std::uint64_t>(target.type_size(), 1));
    const std::int64_t index = faulty_index(s, target.kind() == binding::local, element,
                                            site >> site_bits::form, record[fault_log::value]),
                       first = s.start / element, length = static_cast<std::int64_t>(s.bytes) / element;
    const token& place = k.code->source[a.text.begin];
    const std::string& file = k.code->source.text.files[place.file];
    const bool chunk = s.accepted.kind == argument_kind::chunked;

    std::string item;
    std::array<std::uint64_t, 3> id{};
    for (std::size_t d = 0; d < job.items.dimensions(); ++d)
        list_item(item,
                  join({id[d] = job.items.first()[d] + part.items.first[d] + record[fault_log::item + d]}));
    const std::string limit =
        chunk ? join({" is chunked, and only its elements [", first, ", ", first + length,
                      ") were on the device; a kernel that reads its neighbours needs chunked{...}.halo(n)"})
        : s.accepted.kind == argument_kind::null
            ? " is null"
            : join({" has ", length, length == 1 ? " element" : " elements"});
    bounds_error error{k.subject(),
                       job.where,
                       {a.write ? "wrote " : "read ", target.name, "[", index, "], but ", target.name, limit,
                        "\n  at ", file, ":", place.line, ", work-item (", item, ")"}};
    error.kernel = k.name, error.argument = target.name, error.file = file, error.line = place.line;
    error.write = a.write, error.index = index;
    error.length = chunk ? s.measure : static_cast<std::uint64_t>(length);
    error.work_item = id;
    throw bounds_error{error};
}

}  // namespace clsafe::detail
