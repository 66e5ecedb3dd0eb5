// Compares host types and arguments with a kernel's parameters, at run time.
#pragma once

#include "arguments.hpp"

namespace clsafe::detail {

inline const char* space_keyword(binding space) {
    return space == binding::local ? "__local" : space == binding::constant ? "__constant" : "__global";
}

inline std::string parameter_text(const parameter_info& target) {
    const parameter& p = target.from_source;
    if (is_image(p.kind))
        return join({p.read_only    ? "read_only "
                     : p.write_only ? "write_only "
                                    : "",
                     image_type_of(p.kind).name, "_t"});
    if (p.kind == binding::sampler) return "sampler_t";
    if (p.kind == binding::foreign) return "of a type that clsafe cannot pass";
    const std::string type = p.type ? p.type.name() : p.type_name.empty() ? "void" : std::string{p.type_name};
    return is_pointer(p.kind)
               ? join({space_keyword(p.kind), p.read_only && p.kind != binding::constant ? " const " : " ",
                       type, "*"})
               : type;
}

[[noreturn]] inline void refuse_argument(const kernel_definition& kernel, std::size_t index, call_site where,
                                         std::string_view problem) {
    const parameter_info& target = kernel.parameters[index];
    throw signature_error{
        kernel.subject(),
        where,
        {"has parameter ", index + 1, ", '", target.name, "'",
         target.kind() == binding::unknown ? "" : ", which is " + parameter_text(target), ", but ", problem}};
}

[[noreturn]] inline void refuse_count(const kernel_definition& kernel, std::size_t count, const char* verb,
                                      call_site where) {
    std::string list;
    for (const parameter_info& target : kernel.parameters)
        list_item(list,
                  target.kind() == binding::unknown ? "?" : join({parameter_text(target), " ", target.name}));
    throw signature_error{
        kernel.subject(),
        where,
        {"has ", kernel.parameters.size(), " parameters (", list, "), but ", count, " are ", verb}};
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
inline std::string type_difference(const parameter_info& target, const host_type& host) {
    const parameter& p = target.from_source;
    if (p.untyped || (!p.type && target.layout.size == 0)) return {};
    const std::uint64_t size = target.type_size();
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
    if (target.layout.is_integer && !is_integer(host.builtin.element))
        return "the host type is " + host.name();
    if (!p.type && !host.builtin && host.alignment != target.layout.alignment)
        return join({"the host type is aligned to ", host.alignment, " bytes, and the device's to ",
                     target.layout.alignment, "; use clsafe's vector types for its members, or alignas"});
    if (!p.type) return member_difference(members_in(host), target.layout.members);
    const std::vector<device_member> whole{{target.name, 0, size, p.type}};
    return member_difference(members_in(host), whole);
}

inline void check_declared(const kernel_definition& kernel, std::size_t index, call_site where) {
    const parameter_info& target = kernel.parameters[index];
    const declared_parameter& d = *target.declared;
    const parameter& p = target.from_source;
    constexpr const char* kinds[] = {
        "",           "a value",          "a __global buffer", "constant<>",       "local<>",
        "an image1d", "an image1d_array", "an image2d",        "an image2d_array", "an image3d",
        "a sampler"};
    if (p.kind == binding::unknown) return;
    if (p.kind != d.kind)
        refuse_argument(kernel, index, where, join({"it is declared as ", kinds[static_cast<int>(d.kind)]}));
    if (d.output && p.read_only) refuse_argument(kernel, index, where, "it is declared as an output");
    if (d.input && !d.output && (target.written || p.write_only))
        refuse_argument(kernel, index, where, "it is declared as in<>, and the kernel writes to it");
    if (d.type == nullptr || is_image(p.kind)) return;
    if (const std::string problem = type_difference(target, *d.type); !problem.empty())
        refuse_argument(kernel, index, where, problem);
}

/// The type that a number is converted to for this parameter, or nothing if it takes no number.
inline builtin_type number_type_of(const parameter_info& target, const host_type& given) {
    const parameter& p = target.from_source;
    if (p.type) return p.type.lanes == 1 ? p.type : builtin_type{};
    if (target.declared != nullptr && target.declared->type != nullptr) return target.declared->type->builtin;
    if (target.layout.size == 0) return given.builtin;
    if (target.layout.is_integer && target.layout.size <= 8)
        return {target.layout.size == 8   ? scalar::i64
                : target.layout.size == 4 ? scalar::i32
                : target.layout.size == 2 ? scalar::i16
                                          : scalar::i8};
    return type_difference(target, given).empty() ? given.builtin : builtin_type{};
}

/// The type that a number or a step is converted to.
inline builtin_type check_number(const kernel_definition& kernel, std::size_t index,
                                 const argument_type& given, call_site where) {
    const parameter_info& target = kernel.parameters[index];
    const builtin_type type = number_type_of(target, *given.type);
    const bool is_unknown = target.type_size() == 0 && target.kind() == binding::unknown;
    if (given.kind != argument_kind::number && (!is_integer(type.element) || is_unknown))
        refuse_argument(kernel, index, where, "steps fills two parameters that are known to be integers");
    if (type && converts(given.type->builtin.element, type.element)) return type;
    std::string problem = "the argument is " + given.type->name();
    if (!target.from_source.type && !type)
        problem +=
            join({", of ", given.type->size, " bytes, and the device's type has ", target.layout.size});
    refuse_argument(kernel, index, where, problem);
}

/// Runs when a parameter first gets an argument of this kind and type, and notes that it has passed.
CLSAFE_OUT_OF_LINE inline void accept_type(const kernel_definition& kernel, std::size_t index,
                                           const argument_type& given, bound_argument& slot,
                                           call_site where) {
    const parameter_info& target = kernel.parameters[index];
    const parameter& p = target.from_source;
    if (p.kind != binding::unknown && !binds_to(given.kind, p.kind)) {
        constexpr const char* kinds[] = {"a number",   "a value",          "steps",      "steps",
                                         "a buffer",   "nullptr",          "local<>",    "per_item<>",
                                         "an image1d", "an image1d_array", "an image2d", "an image2d_array",
                                         "an image3d", "a sampler",        "chunked"};
        refuse_argument(kernel, index, where,
                        join({"the argument is ", kinds[static_cast<int>(given.kind)]}));
    }
    if (given.is_const && (target.written || p.write_only || (is_image(p.kind) && !p.read_only)))
        refuse_argument(kernel, index, where, "the argument is const, and the kernel writes to it");
    if (given.kind == argument_kind::number || given.kind == argument_kind::step_begin ||
        given.kind == argument_kind::step_end) {
        slot.number_type = check_number(kernel, index, given, where);
    } else if (given.type != nullptr && !is_image(p.kind)) {
        if (const std::string problem = type_difference(target, *given.type); !problem.empty())
            refuse_argument(kernel, index, where, problem);
    }
    slot.accepted = given;
    slot.has_accepted = true;
}

}  // namespace clsafe::detail
