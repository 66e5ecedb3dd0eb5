// Turns the record that a checked kernel left into a `bounds_error`.
#pragma once

#include "bind.hpp"

namespace clsafe::detail {

using fault_record = std::array<std::uint64_t, fault_log::starts + max_traced_pointers>;

[[noreturn]] inline void throw_fault(const launch_job& job, const fault_record& record) {
    const kernel_state& k = job.k;
    if (record[fault_log::site] - 1 >= k.code->flow.accesses.size())
        throw bounds_error{k.subject(),
                           job.where,
                           {"wrote outside its arguments, through a pointer that could not be followed"}};
    const access& a = k.code->flow.accesses[record[fault_log::site] - 1];

    // Where the pointer may lead into several arguments, the nearest is named.
    const parameter_slot* nearest = k.slots.data();
    std::int64_t offset = 0;
    std::uint64_t least = UINT64_MAX;
    for (std::size_t i = 0; i < k.slots.size(); ++i) {
        if ((k.code->origin_of(i) & a.origins) == 0) continue;
        const std::uint64_t from_start =
            record[fault_log::address] -
            record[fault_log::starts + static_cast<std::size_t>(k.code->slots[i])];
        const std::uint64_t bytes = k.slots[i].bytes;
        // An access that starts inside runs over the end.
        const std::uint64_t outside = from_start < bytes ? bytes : from_start;
        const std::uint64_t distance = outside >> 63 != 0 ? 0 - outside : outside - bytes;
        if (distance < least)
            least = distance, nearest = &k.slots[i],
            offset = static_cast<std::int64_t>(outside + static_cast<std::uint64_t>(nearest->start));
    }
    const auto element = static_cast<std::int64_t>(nearest->element_size());
    const std::int64_t index = offset / element - (offset % element < 0 ? 1 : 0),
                       first = nearest->start / element;
    const auto length = static_cast<std::int64_t>(nearest->bytes) / element;
    const token& place = k.code->source[a.text.begin];
    const std::string& file = k.code->source.text.files[place.file];
    const bool chunk = nearest->accepted.kind == argument_kind::chunked;

    std::string item;
    for (std::size_t d = 0; d < job.items.dimensions(); ++d)
        list_item(item, join({record[fault_log::item + d]}));
    const std::string limit =
        chunk ? join({" is chunked, and only its elements [", first, ", ", first + length,
                      ") were on the device; a kernel that reads its neighbours needs chunked{...}.halo(n)"})
        : nearest->accepted.kind == argument_kind::null ? " is null"
                                                        : join({" has ", length, " elements"});
    bounds_error error{k.subject(),
                       job.where,
                       {a.write ? "wrote " : "read ", nearest->name, "[", index, "], but ", nearest->name,
                        limit, "\n  at ", file, ":", place.line, ", work-item (", item, ")"}};
    error.kernel = k.name, error.argument = nearest->name, error.file = file, error.line = place.line;
    error.write = a.write, error.index = index;
    error.length = chunk ? nearest->measure : static_cast<std::uint64_t>(length);
    std::copy_n(record.begin() + fault_log::item, 3, error.work_item.begin());
    throw bounds_error{error};
}

}  // namespace clsafe::detail
