// The host's side of a checked launch: which form of check each argument gets, and the `bounds_error`.
#pragma once

#include "bind.hpp"

namespace clsafe::detail {

/// The `variant::by_index` of the arguments that are bound now.
inline origin_set indexable_arguments(const kernel_state& k) {
    origin_set found = 0;
    for (std::size_t i = 0; i < k.slots.size(); ++i) {
        const parameter_slot& s = k.slots[i];
        const std::uint64_t least = k.code->least_length(i), bytes = s.per_item != 0 ? s.per_item : s.bytes;
        const std::uint64_t size = s.from_source.type ? s.from_source.type.size() : s.layout.size;
        if (least != 0 && size == s.element_size() && bytes >= least * size && bytes / size <= most_indexed &&
            s.accepted.kind != argument_kind::chunked)
            found |= k.code->origin_of(i);
    }
    return found;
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
inline std::int64_t faulty_index(const parameter_slot& s, std::uint64_t form, std::uint64_t value) {
    if (form == site_bits::index32) return static_cast<std::int32_t>(value);
    if (form == site_bits::unsigned_index32) return static_cast<std::uint32_t>(value);
    if (form == site_bits::index64) return static_cast<std::int64_t>(value);
    // Some devices compute __local addresses in 32 bits.
    if (s.kind() == binding::local && value >> 32 == 0)
        value = static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(value)});
    // An access that starts inside runs over the end.
    const auto offset =
        static_cast<std::int64_t>(std::max(value, s.bytes) + static_cast<std::uint64_t>(s.start));
    const auto element = static_cast<std::int64_t>(s.element_size());
    return offset / element - (offset % element < 0 ? 1 : 0);
}

[[noreturn]] inline void throw_fault(const launch_job& job, const box& part, const fault_record& log) {
    const kernel_state& k = job.k;
    const std::uint64_t* const record = first_fault(log);
    const std::uint64_t site = record[fault_log::site], number = site % (1U << site_bits::slot) - 1;
    const auto slot = std::find(k.code->slots.begin(), k.code->slots.end(),
                                static_cast<int>(site % (1U << site_bits::form) >> site_bits::slot));
    if (number >= k.code->flow.accesses.size() || slot == k.code->slots.end())
        throw bounds_error{k.subject(),
                           job.where,
                           {"wrote outside its arguments, through a pointer that could not be followed"}};
    const access& a = k.code->flow.accesses[static_cast<std::size_t>(number)];
    const parameter_slot& s = k.slots[static_cast<std::size_t>(slot - k.code->slots.begin())];
    const auto element = static_cast<std::int64_t>(s.element_size());
    const std::int64_t index = faulty_index(s, site >> site_bits::form, record[fault_log::value]),
                       first = s.start / element, length = static_cast<std::int64_t>(s.bytes) / element;
    const token& place = k.code->source[a.text.begin];
    const std::string& file = k.code->source.text.files[place.file];
    const bool chunk = s.accepted.kind == argument_kind::chunked;

    std::string item;
    std::array<std::uint64_t, 3> id{};
    for (std::size_t d = 0; d < job.items.dimensions(); ++d)
        list_item(item, join({id[d] = job.items.first()[d] + part.first[d] + record[fault_log::item + d]}));
    const std::string limit =
        chunk ? join({" is chunked, and only its elements [", first, ", ", first + length,
                      ") were on the device; a kernel that reads its neighbours needs chunked{...}.halo(n)"})
        : s.accepted.kind == argument_kind::null
            ? " is null"
            : join({" has ", length, length == 1 ? " element" : " elements"});
    bounds_error error{k.subject(),
                       job.where,
                       {a.write ? "wrote " : "read ", s.name, "[", index, "], but ", s.name, limit, "\n  at ",
                        file, ":", place.line, ", work-item (", item, ")"}};
    error.kernel = k.name, error.argument = s.name, error.file = file, error.line = place.line;
    error.write = a.write, error.index = index;
    error.length = chunk ? s.measure : static_cast<std::uint64_t>(length);
    error.work_item = id;
    throw bounds_error{error};
}

}  // namespace clsafe::detail
