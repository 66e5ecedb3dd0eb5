// Makes the summary of one kernel, by running each part of the analysis in turn.
#pragma once

#include <memory>

#include "accesses.hpp"
#include "constant_groups.hpp"
#include "loops.hpp"
#include "parameters.hpp"

namespace clsafe::detail {

/// Notes the letter after `read_image` or `write_image` for each image that a call may be given.
inline void note_image_function(kernel_summary& summary, pointer_flow& flow, node_id call, id_set& mixed) {
    const memory_role role = summary.source->builtin_of(call).role;
    if (role != memory_role::reads_image && role != memory_role::writes_image) return;
    if (summary.tree()[call].child_count == 0) return;
    const std::string_view name = (*summary.source)[summary.tree()[call].name].text;
    const char letter = name[name.find("image") + 5];
    for (const object_id image : flow.facts_of(summary.tree().child(call, 0)).targets.members()) {
        if (summary.objects[image].parameter == no_id) continue;
        kernel_parameter& used = summary.parameters[summary.objects[image].parameter];
        used.may_be_read |= role == memory_role::reads_image;
        used.may_be_written |= role == memory_role::writes_image;
        if (used.image_function != 0 && used.image_function != letter) mixed.add(image);
        used.image_function = mixed.contains(image) ? '\0' : letter;
    }
}

inline void note_uses_of_parameters(kernel_summary& summary, pointer_flow& flow) {
    const syntax_tree& tree = summary.tree();
    id_set named;
    id_set mixed_images;
    for (const function_id owner : summary.functions) {
        for_each_evaluated(tree, tree.functions[owner].body, [&](node_id id) {
            if (tree[id].kind == node_kind::variable) named.add(tree[id].symbol);
            if (tree[id].kind == node_kind::call && tree[id].symbol == no_id)
                note_image_function(summary, flow, id, mixed_images);
        });
    }
    id_set read;
    id_set written;
    for (const memory_access& access : summary.accesses) {
        if (access.reads) read.add_all(access.targets);
        if (access.writes) written.add_all(access.targets);
    }
    // Assembly may touch whatever it can reach.
    if (summary.has(uses::unknown)) {
        read.add_all(summary.escaped);
        written.add_all(summary.escaped);
    }
    for (std::size_t place = 0; place < summary.parameters.size(); ++place) {
        kernel_parameter& used = summary.parameters[place];
        used.is_used = named.contains(tree.functions[summary.entry].parameters[place]);
        used.may_be_read |= read.contains(used.object);
        used.may_be_written |= written.contains(used.object) && used.declared.kind != binding::constant;
    }
}

inline void find_pointed_constants(kernel_summary& summary) {
    id_set pointed = summary.escaped;
    for (const memory_access& access : summary.accesses)
        if (access.pointer != no_id) pointed.add_all(access.targets);
    for (const object_id id : pointed.members()) {
        const memory_object& object = summary.objects[id];
        const bool is_own = object.kind == object_kind::variable || object.kind == object_kind::literal;
        if (is_own && object.space == address_space::constant) summary.pointed_constants.add(id);
    }
}

/// Null if the source cannot be read, or has no such kernel. The source must outlive the summary.
inline std::unique_ptr<const kernel_summary> summarise(const parsed_source& source,
                                                       std::string_view kernel_name) {
    const function_id entry = source.kernel_named(kernel_name);
    if (entry == no_id) return nullptr;
    auto summary = std::make_unique<kernel_summary>();
    summary->source = &source;
    summary->entry = entry;
    for (const variable_id parameter : source.tree.functions[entry].parameters) {
        summary->parameters.push_back(
            describe_parameter(source.tree.types, source.tree.variables[parameter]));
    }
    const std::vector<variable_id> lasting = reach::find(*summary);
    loop_finder::find(*summary);
    pointer_flow flow{*summary, lasting};
    access_finder::find(*summary, flow);
    note_uses_of_parameters(*summary, flow);
    flow.publish_objects();
    find_pointed_constants(*summary);
    constant_groups::find(*summary);
    return summary;
}

}  // namespace clsafe::detail
