// Describes a kernel's parameters for the host: how each is bound, and how the device lays out its data.
#pragma once

#include "summary.hpp"

namespace clsafe::detail {

/// Adds the scalars and vectors inside `id` to a layout. Returns false if there are too many to compare.
inline bool flatten_members(const type_table& types, type_id id, const std::string& path,
                            std::uint64_t offset, std::vector<device_member>& members) {
    const type& held = types[id];
    if (held.kind == type_kind::array) {
        for (std::uint64_t i = 0; i < held.length; ++i) {
            if (!flatten_members(types, held.target, path, offset + i * types.size_of(held.target), members))
                return false;
        }
        return true;
    }
    if (held.kind == type_kind::record && !types.records[held.record].is_union) {
        for (const record_member& member : types.records[held.record].members) {
            const std::string inner =
                join({path, path.empty() || member.name.empty() ? "" : ".", member.name});
            if (!flatten_members(types, member.type, inner, offset + member.offset, members)) return false;
        }
        return true;
    }
    members.push_back({path, offset, types.size_of(id), held.is_portable ? held.number : builtin_type{}});
    return members.size() <= max_compared_members;
}

inline device_layout layout_of(const type_table& types, type_id id) {
    const type& held = types[id];
    device_layout layout;
    layout.size = types.size_of(id);
    layout.alignment = types.alignment_of(id);
    layout.is_integer = !held.is_portable;
    if (held.is_portable) layout.builtin = held.number;
    const bool is_struct = held.kind == type_kind::record && !types.records[held.record].is_union;
    if (is_struct && layout.size != 0 && !flatten_members(types, id, "", 0, layout.members))
        layout.members.clear();
    return layout;
}

inline binding binding_of(const type_table& types, const type& declared) {
    if (declared.kind == type_kind::pointer) {
        if (types[declared.target].space == address_space::local) return binding::local;
        return types[declared.target].space == address_space::constant ? binding::constant : binding::global;
    }
    if (declared.kind != type_kind::image && declared.kind != type_kind::opaque) return binding::value;
    // The compile-time reader knows the host's name for each kind of image.
    const definitions none;
    parameter read;
    const bool is_known = declaration_reader{none}.read(declared.name, read) && read.kind != binding::unknown;
    return is_known ? read.kind : binding::value;
}

inline kernel_parameter describe_parameter(const type_table& types, const variable& declared) {
    const type& own = types[declared.type];
    const bool points = own.kind == type_kind::pointer;
    const type_id element_id = points ? types.innermost(own.target) : declared.type;
    const type& element = types[element_id];
    kernel_parameter described;
    parameter& out = described.declared;
    out.name = declared.name;
    out.kind = binding_of(types, own);
    out.rows = points && types.is_array(own.target);
    out.untyped = points && (element.kind == type_kind::void_type || element.kind == type_kind::pointer);
    out.read_only = points && (element.is_const || out.kind == binding::constant);
    if (own.kind == type_kind::image || out.kind == binding::sampler) {
        out.write_only = own.is_write_only;
        out.read_only = !own.is_write_only && !own.is_read_write;
        return described;
    }
    if (out.untyped) return described;
    described.layout = layout_of(types, element_id);
    out.type = described.layout.builtin;
    if (!out.type) out.type_name = element.name;
    if (element.kind == type_kind::record && element.name.empty()) {
        out.type_name = types.records[element.record].tag;
        out.tag = types.records[element.record].is_union ? "union" : "struct";
    }
    return described;
}

}  // namespace clsafe::detail
