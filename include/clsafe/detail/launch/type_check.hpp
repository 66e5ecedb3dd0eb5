// Compares host types and arguments with a kernel's parameters, at run time.
//
// This catches what the compile-time checks could not know. `check_declared` compares a declared signature
// with the source, and `accept_type` runs when a parameter gets a new type of argument. The functions named
// `..._difference` return the reason why two types differ, or an empty string if they agree.
#pragma once

#include "arguments.hpp"

namespace clsafe::detail {

inline const char* space_keyword(binding space) {
    if (space == binding::local) return "__local";
    if (space == binding::constant) return "__constant";
    return "__global";
}

inline const char* image_access_prefix(const parameter& image) {
    if (image.read_only) return "read_only ";
    if (image.write_only) return "write_only ";
    return "";
}

/// The parameter's type for a message, such as "__global const float*".
inline std::string parameter_text(const parameter_info& target) {
    const parameter& in_source = target.from_source;
    if (is_image(in_source.kind))
        return join({image_access_prefix(in_source), image_type_of(in_source.kind).name, "_t"});
    if (in_source.kind == binding::sampler) return "sampler_t";
    if (in_source.kind == binding::foreign) return "of a type that clsafe cannot pass";
    std::string type{in_source.type_name};
    if (in_source.type) type = in_source.type.name();
    if (type.empty()) type = "void";
    if (!is_pointer(in_source.kind)) return type;
    const bool shows_const = in_source.read_only && in_source.kind != binding::constant;
    return join({space_keyword(in_source.kind), shows_const ? " const " : " ", type, "*"});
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

/// Whether a member's name marks it as padding: "pad", "_padding2" and the like, but not "pad_x".
inline bool names_padding(std::string_view path) {
    const std::string name = lower_case(path.substr(path.rfind('.') + 1));
    const std::size_t first = name.find_first_not_of('_');
    const std::size_t last = name.find_last_not_of("_0123456789");
    if (last == std::string::npos) return true;  // It has only underscores and digits.
    return first <= last && one_of(name.substr(first, last + 1 - first), "pad padding unused reserved dummy");
}

/// The first member in which the layouts differ, as the end of a sentence; empty if there is none.
/// Lanes are compared, so `float[4]` may stand for `float4`, and either side may spell out padding.
inline std::string member_difference(const std::vector<member_layout>& host,
                                     const std::vector<device_member>& device) {
    std::map<std::uint64_t, const member_layout*> lanes;
    for (const member_layout& member : host)
        for_each_lane(member.offset, member.type,
                      [&](std::uint64_t lane_offset, scalar) { lanes[lane_offset] = &member; });
    for (const device_member& member : device) {
        if (host.empty() || !member.type || names_padding(member.name)) continue;
        std::string problem;
        for_each_lane(member.offset, member.type, [&](std::uint64_t lane_offset, scalar element) {
            const auto found = lanes.find(lane_offset);
            const bool same = found != lanes.end() &&
                              same_scalar(found->second->type.element, found->second->any_sign, element);
            if (same || !problem.empty()) return;
            problem =
                join({"its member '", member.name, "' is ", member.type.name(), " at byte ", member.offset,
                      " on the device, and the host type has ",
                      found == lanes.end() ? "no member"
                                           : scalar_names[static_cast<int>(found->second->type.element)],
                      " at byte ", lane_offset});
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
    for (const member_layout& member : members_in(host))
        if (element && !same_scalar(member.type.element, member.any_sign, element.element))
            return "the host type holds " + member.type.name();
    return {};
}

/// Why a host type cannot stand for a parameter's element or value; empty if it can.
inline std::string type_difference(const parameter_info& target, const host_type& host) {
    const parameter& in_source = target.from_source;
    if (in_source.untyped || (!in_source.type && target.layout.size == 0)) return {};
    const std::uint64_t size = target.type_size();
    if (host.untyped) {
        if (is_pointer(in_source.kind) || host.size == size) return {};
        return join({"the argument has ", host.size, " bytes, and the device's type has ", size});
    }
    std::string size_difference = join(
        {"the host type is ", host.builtin ? join({host.name(), ", of ", host.size, " bytes"}) : host.name(),
         ", and the device's has ", size});
    if (in_source.rows && host.size > size)
        return host.size % size == 0 ? row_difference(in_source.type, host) : size_difference;
    if (in_source.type && host.builtin) {
        if (same_elements(host, in_source.type)) return {};
        return host.size == size ? "the host type is " + host.name() : size_difference;
    }
    if (host.size != size) return size_difference;
    if (target.layout.is_integer && !is_integer(host.builtin.element))
        return "the host type is " + host.name();
    if (!in_source.type && !host.builtin && host.alignment != target.layout.alignment)
        return join({"the host type is aligned to ", host.alignment, " bytes, and the device's to ",
                     target.layout.alignment, "; use clsafe's vector types for its members, or alignas"});
    if (!in_source.type) return member_difference(members_in(host), target.layout.members);
    const std::vector<device_member> whole{{target.name, 0, size, in_source.type}};
    return member_difference(members_in(host), whole);
}

inline void check_declared(const kernel_definition& kernel, std::size_t index, call_site where) {
    const parameter_info& target = kernel.parameters[index];
    const declared_parameter& declared = *target.declared;
    const parameter& in_source = target.from_source;
    // In the order of `binding`.
    constexpr const char* kinds[] = {
        "",           "a value",          "a __global buffer", "constant<>",       "local<>",
        "an image1d", "an image1d_array", "an image2d",        "an image2d_array", "an image3d",
        "a sampler"};
    if (in_source.kind == binding::unknown) return;
    if (in_source.kind != declared.kind)
        refuse_argument(kernel, index, where,
                        join({"it is declared as ", kinds[static_cast<int>(declared.kind)]}));
    if (declared.output && in_source.read_only)
        refuse_argument(kernel, index, where, "it is declared as an output");
    if (declared.input && !declared.output && (target.written || in_source.write_only))
        refuse_argument(kernel, index, where, "it is declared as in<>, and the kernel writes to it");
    if (declared.type == nullptr || is_image(in_source.kind)) return;
    const std::string problem = type_difference(target, *declared.type);
    if (!problem.empty()) refuse_argument(kernel, index, where, problem);
}

inline scalar signed_integer_of_size(std::uint64_t bytes) {
    if (bytes == 8) return scalar::i64;
    if (bytes == 4) return scalar::i32;
    if (bytes == 2) return scalar::i16;
    return scalar::i8;
}

/// The type that a number is converted to for this parameter, or nothing if it takes no number.
inline builtin_type number_type_of(const parameter_info& target, const host_type& given) {
    const parameter& in_source = target.from_source;
    if (in_source.type) return in_source.type.lanes == 1 ? in_source.type : builtin_type{};
    if (target.declared != nullptr && target.declared->type != nullptr) return target.declared->type->builtin;
    if (target.layout.size == 0) return given.builtin;
    if (target.layout.is_integer && target.layout.size <= 8)
        return {signed_integer_of_size(target.layout.size)};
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
    const parameter& in_source = target.from_source;
    if (in_source.kind != binding::unknown && !binds_to(given.kind, in_source.kind)) {
        // In the order of `argument_kind`.
        constexpr const char* kinds[] = {"a number",   "a value",          "steps",      "steps",
                                         "a buffer",   "nullptr",          "local<>",    "per_item<>",
                                         "an image1d", "an image1d_array", "an image2d", "an image2d_array",
                                         "an image3d", "a sampler",        "chunked"};
        refuse_argument(kernel, index, where,
                        join({"the argument is ", kinds[static_cast<int>(given.kind)]}));
    }
    if (given.is_const &&
        (target.written || in_source.write_only || (is_image(in_source.kind) && !in_source.read_only)))
        refuse_argument(kernel, index, where, "the argument is const, and the kernel writes to it");
    if (given.kind == argument_kind::number || given.kind == argument_kind::step_begin ||
        given.kind == argument_kind::step_end) {
        slot.number_type = check_number(kernel, index, given, where);
    } else if (given.type != nullptr && !is_image(in_source.kind)) {
        const std::string problem = type_difference(target, *given.type);
        if (!problem.empty()) refuse_argument(kernel, index, where, problem);
    }
    slot.accepted = given;
    slot.has_accepted = true;
}

}  // namespace clsafe::detail
