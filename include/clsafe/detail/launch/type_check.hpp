// Compares host types and arguments with a kernel's parameters, at run time.
#pragma once

#include "kernel_state.hpp"

namespace clsafe::detail {

inline std::string parameter_text(const parameter_slot& s) {
    const parameter& p = s.from_source;
    if (is_image(p.kind))
        return join({p.read_only    ? "read_only "
                     : p.write_only ? "write_only "
                                    : "",
                     p.kind == binding::image2d ? "image2d_t" : "image3d_t"});
    if (p.kind == binding::sampler) return "sampler_t";
    if (p.kind == binding::foreign) return "of a type that clsafe cannot pass";
    const std::string type = p.type ? p.type.name() : p.type_name.empty() ? "void" : std::string{p.type_name};
    return is_pointer(p.kind)
               ? join({space_keyword(p.kind), p.read_only && p.kind != binding::constant ? " const " : " ",
                       type, "*"})
               : type;
}

[[noreturn]] inline void refuse_argument(const kernel_state& k, std::size_t index, call_site where,
                                         std::string_view problem) {
    const parameter_slot& s = k.slots[index];
    throw signature_error{
        k.subject(),
        where,
        {"has parameter ", index + 1, ", '", s.name, "'",
         s.kind() == binding::unknown ? "" : ", which is " + parameter_text(s), ", but ", problem}};
}

[[noreturn]] inline void refuse_count(const kernel_state& k, std::size_t count, const char* verb,
                                      call_site where) {
    std::string list;
    for (const parameter_slot& s : k.slots)
        list_item(list, s.kind() == binding::unknown ? "?" : join({parameter_text(s), " ", s.name}));
    throw signature_error{
        k.subject(), where, {"has ", k.slots.size(), " parameters (", list, "), but ", count, " are ", verb}};
}

/// Calls `each(offset, scalar)` for every lane of a member.
template <class Each>
void for_each_lane(std::uint64_t offset, builtin_type type, Each each) {
    for (std::size_t lane = 0; lane < type.lanes; ++lane)
        each(offset + lane * size_of(type.element), type.element);
}

/// "pad", "_padding2" and the like, but not "pad_x".
inline bool names_padding(std::string_view path) {
    const std::string name = lower_case(path.substr(path.rfind('.') + 1));
    const std::size_t first = name.find_first_not_of('_'), last = name.find_last_not_of("_0123456789");
    return last == std::string::npos || (first <= last && one_of(name.substr(first, last + 1 - first),
                                                                 "pad padding unused reserved dummy"));
}

/// The first member in which the layouts differ, as the end of a sentence; empty if there is none.
/// Lanes are compared, so `float[4]` may stand for `float4`, and either side may spell out padding.
inline std::string member_difference(const std::vector<member_layout>& host,
                                     const std::vector<device_member>& device) {
    std::map<std::uint64_t, const member_layout*> lanes;
    for (const member_layout& m : host)
        for_each_lane(m.offset, m.type, [&](std::uint64_t at, scalar) { lanes[at] = &m; });
    for (const device_member& m : device) {
        if (host.empty() || !m.type || names_padding(m.name)) continue;
        std::string problem;
        for_each_lane(m.offset, m.type, [&](std::uint64_t at, scalar s) {
            const auto found = lanes.find(at);
            const bool same =
                found != lanes.end() && same_scalar(found->second->type.element, found->second->any_sign, s);
            if (same || !problem.empty()) return;
            problem =
                join({"its member '", m.name, "' is ", m.type.name(), " at byte ", m.offset,
                      " on the device, and the host type has ",
                      found == lanes.end() ? "no member"
                                           : scalar_names[static_cast<int>(found->second->type.element)],
                      " at byte ", at});
        });
        if (!problem.empty()) return problem;
    }
    return {};
}

inline std::vector<member_layout> members_in(const host_type& host) {
    return host.builtin ? std::vector<member_layout>{{0, host.builtin, host.any_sign}} : host.members();
}

/// For a pointer to arrays, a host element may be a whole row.
inline std::string row_difference(builtin_type element, const host_type& host) {
    for (const member_layout& m : members_in(host))
        if (element && !same_scalar(m.type.element, m.any_sign, element.element))
            return "the host type holds " + m.type.name();
    return {};
}

/// Why a host type cannot stand for a parameter's element or value; empty if it can.
inline std::string type_difference(const parameter_slot& s, const host_type& host) {
    const parameter& p = s.from_source;
    if (p.untyped || (!p.type && s.layout.size == 0)) return {};
    const std::uint64_t size = p.type ? p.type.size() : s.layout.size;
    if (host.untyped)
        return is_pointer(p.kind) || host.size == size
                   ? ""
                   : join({"the argument has ", host.size, " bytes, and the device's type has ", size});
    std::string sizes = join({"the host type is ",
                              host.builtin ? join({host.name(), ", of ", host.size, " bytes"}) : host.name(),
                              ", and the device's has ", size});
    if (p.rows && host.size > size) return host.size % size == 0 ? row_difference(p.type, host) : sizes;
    if (p.type && host.builtin)
        return same_elements(host, p.type) ? ""
               : host.size == size         ? "the host type is " + host.name()
                                           : sizes;
    if (host.size != size) return sizes;
    if (s.layout.is_integer && !is_integer(host.builtin.element)) return "the host type is " + host.name();
    if (!p.type && !host.builtin && host.alignment != s.layout.alignment)
        return join({"the host type is aligned to ", host.alignment, " bytes, and the device's to ",
                     s.layout.alignment, "; use clsafe's vector types for its members, or alignas"});
    if (!p.type) return member_difference(members_in(host), s.layout.members);
    const std::vector<device_member> whole{{s.name, 0, size, p.type}};
    return member_difference(members_in(host), whole);
}

inline void check_declared(const kernel_state& k, std::size_t index, call_site where) {
    const parameter_slot& s = k.slots[index];
    const declared_parameter& d = *s.declared;
    const parameter& p = s.from_source;
    constexpr const char* kinds[] = {"",        "a value",    "a __global buffer", "constant<>",
                                     "local<>", "an image2d", "an image3d",        "a sampler"};
    if (p.kind == binding::unknown) return;
    if (p.kind != d.kind)
        refuse_argument(k, index, where, join({"it is declared as ", kinds[static_cast<int>(d.kind)]}));
    if (d.output && p.read_only) refuse_argument(k, index, where, "it is declared as an output");
    if (d.input && !d.output && (s.written || p.write_only))
        refuse_argument(k, index, where, "it is declared as in<>, and the kernel writes to it");
    if (d.type == nullptr || is_image(p.kind)) return;
    if (const std::string problem = type_difference(s, *d.type); !problem.empty())
        refuse_argument(k, index, where, problem);
}

/// The type that a number is converted to for this parameter, or nothing if it takes no number.
inline builtin_type number_type_of(const parameter_slot& s, const host_type& given) {
    const parameter& p = s.from_source;
    if (p.type) return p.type.lanes == 1 ? p.type : builtin_type{};
    if (s.declared != nullptr && s.declared->type != nullptr) return s.declared->type->builtin;
    if (s.layout.size == 0) return given.builtin;
    if (s.layout.is_integer && s.layout.size <= 8)
        return {s.layout.size == 8   ? scalar::i64
                : s.layout.size == 4 ? scalar::i32
                : s.layout.size == 2 ? scalar::i16
                                     : scalar::i8};
    return type_difference(s, given).empty() ? given.builtin : builtin_type{};
}

/// Runs when a parameter first gets an argument of this kind and type.
CLSAFE_OUT_OF_LINE inline void check_argument(kernel_state& k, std::size_t index, const argument& a,
                                              call_site where) {
    parameter_slot& s = k.slots[index];
    const parameter& p = s.from_source;
    if (p.kind != binding::unknown && !binds_to(a.kind, p.kind)) {
        constexpr const char* kinds[] = {"a number",   "a value",    "steps",     "steps",
                                         "a buffer",   "nullptr",    "local<>",   "per_item<>",
                                         "an image2d", "an image3d", "a sampler", "chunked"};
        refuse_argument(k, index, where, join({"the argument is ", kinds[static_cast<int>(a.kind)]}));
    }
    if (a.is_const && (s.written || p.write_only || (is_image(p.kind) && !p.read_only)))
        refuse_argument(k, index, where, "the argument is const, and the kernel writes to it");
    if (a.kind == argument_kind::number || a.kind == argument_kind::step_begin ||
        a.kind == argument_kind::step_end) {
        s.number_type = number_type_of(s, *a.type);
        const scalar from = a.type->builtin.element, to = s.number_type.element;
        if (a.kind != argument_kind::number &&
            (!is_integer(to) || (!p.type && s.layout.size == 0 && p.kind == binding::unknown)))
            refuse_argument(k, index, where, "steps fills two parameters that are known to be integers");
        if (!s.number_type || !converts(from, to))
            refuse_argument(
                k, index, where,
                "the argument is " + a.type->name() +
                    (p.type || s.number_type ? ""
                                             : join({", of ", a.type->size,
                                                     " bytes, and the device's type has ", s.layout.size})));
    } else if (a.type != nullptr && !is_image(p.kind)) {
        if (const std::string problem = type_difference(s, *a.type); !problem.empty())
            refuse_argument(k, index, where, problem);
    }
    s.accepted = a;
    s.has_accepted = true;
}

}  // namespace clsafe::detail
