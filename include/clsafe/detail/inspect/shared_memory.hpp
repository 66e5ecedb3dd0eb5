// What inspection needs to know of the memory that work-items share: `__global` arguments and `__local`
// objects.
//
// The summary leaves out accesses that cannot stray, such as `count = 0` or `tile[0]`. They can race, so a
// copy of the summary gets them too, after the others. Each shared object is then divided into cells, as
// large as every access allows: four bytes for `float* x`, and one if it is also read as `char*`. A race is
// judged cell by cell.
#pragma once

#include "../analysis/accesses.hpp"

namespace clsafe::detail::inspection {

struct shared_object {
    bool is_shared = false;
    bool is_read = false;  ///< Other than as a part of an update.
    bool is_written = false;
    bool has_plain_access = false;  ///< One that is not atomic.
    unsigned cell_shift = 7;        ///< A cell has `1 << cell_shift` bytes.
    const char* uninspected_because = nullptr;
};

inline bool is_atomic(const kernel_summary& summary, const memory_access& access) {
    return (builtin_features(*summary.source, access.node) & uses::atomic) != 0 &&
           access.pointer == summary.tree().child(access.node, 0);
}

/// The lanes that a swizzle such as `xz`, `s0f` or `odd` picks from `count` lanes.
inline std::vector<unsigned> lanes_named(std::string_view name, unsigned count) {
    std::vector<unsigned> lanes;
    const unsigned half = (count + 1) / 2;
    if (one_of(name, "lo hi even odd")) {
        const unsigned step = one_of(name, "even odd") ? 2 : 1;
        const unsigned first = name == "hi" ? half : name == "odd" ? 1 : 0;
        for (unsigned i = 0; i < half; ++i) lanes.push_back(first + i * step);
        return lanes;
    }
    const std::string letters = lower_case(name);
    const bool is_numbered = letters.front() == 's';
    const std::string_view alphabet = is_numbered ? "0123456789abcdef" : "xyzwrgba";
    for (const char letter : std::string_view{letters}.substr(is_numbered ? 1 : 0)) {
        lanes.push_back(static_cast<unsigned>(alphabet.find(letter) % (is_numbered ? 16 : 4)));
    }
    return lanes;
}

/// The vector, number or struct of a `place` access that has an address.
inline type_id addressed_type(const syntax_tree& tree, const memory_access& access) {
    return access.is_vector_at_pointer ? tree.type_of(access.pointer).target : tree[access.addressed].type;
}

inline bool touches_lanes(const memory_access& access) {
    return access.kind == access_kind::place &&
           (access.addressed != access.node || access.is_vector_at_pointer);
}

/// The lanes of such an access, in the order of its value. Empty if they are chosen at run time.
inline std::vector<unsigned> lanes_touched(const parsed_source& source, const memory_access& access) {
    const syntax_tree& tree = source.tree;
    if (!tree.types.is_vector(addressed_type(tree, access))) return {};
    const unsigned count = tree.types[addressed_type(tree, access)].number.lanes;
    std::vector<unsigned> lanes;
    for (unsigned lane = 0; lane < count; ++lane) lanes.push_back(lane);
    for (node_id part = access.is_vector_at_pointer ? access.addressed : tree[access.addressed].parent;;
         part = tree[part].parent) {
        std::vector<unsigned> picked;
        if (tree[part].kind == node_kind::swizzle) {
            picked = lanes_named(source[tree[part].name].text, static_cast<unsigned>(lanes.size()));
        } else if (tree[part].kind == node_kind::subscript && tree[tree.index_of(part)].value) {
            picked.push_back(static_cast<unsigned>(*tree[tree.index_of(part)].value));
        }
        // `hi` and `odd` of three lanes include the unused fourth.
        for (unsigned& lane : picked) lane = lane < lanes.size() ? lanes[lane] : 3;
        lanes = std::move(picked);
        if (part == access.node || lanes.empty()) return lanes;
    }
}

class shared_memory {
public:
    kernel_summary summary;
    std::vector<shared_object> objects;  ///< By object id.
    std::vector<id_set> targets;         ///< The shared objects that each access may touch.
    std::size_t listed_accesses;         ///< How many the original summary has.

    explicit shared_memory(const kernel_summary& original)
        : summary{original}, listed_accesses{original.accesses.size()}, tree_{original.tree()} {
        id_set listed;
        for (const memory_access& access : summary.accesses) listed.add(access.node);
        for (const function_id owner : summary.functions) {
            for_each_evaluated(tree_, tree_.functions[owner].body,
                               [&](node_id id) { add_if_unlisted(owner, id, listed); });
        }
        for (const memory_object& object : summary.objects) objects.push_back({is_shared(object)});
        for (const memory_access& access : summary.accesses) note(access);
    }

    bool is_local(object_id id) const { return summary.objects[id].space == address_space::local; }

    /// The variable that an access starts from, if it goes through no pointer. Otherwise none.
    variable_id start_of(const memory_access& access) const {
        const node& start = tree_[tree_.outermost_whole(access.node)];
        return access.pointer == no_id && start.kind == node_kind::variable ? start.symbol : no_id;
    }

private:
    bool is_shared(const memory_object& object) const {
        if (object.kind == object_kind::variable) return object.space == address_space::local;
        if (object.kind != object_kind::argument) return false;
        return is_pointer(summary.parameters[object.parameter].declared.kind) &&
               object.space != address_space::constant;
    }

    void add_if_unlisted(function_id owner, node_id id, const id_set& listed) {
        if (tree_[id].kind != node_kind::variable) return;
        const variable_id named = tree_[id].symbol;
        if (tree_.types[tree_.variables[named].type].space != address_space::local) return;
        memory_access access;
        access.function = owner;
        access.targets.add(object_for(named));
        access.node = tree_.innermost_part(id);
        const place_use use = tree_.use_of(access.node);
        if (use == place_use::address) return add_if_handed_to_builtin(access, id);
        if (listed.contains(access.node)) return;

        access.addressed = access.node;
        while (tree_.whole_of(access.addressed) != no_id &&
               tree_.types.is_vector(tree_[tree_.whole_of(access.addressed)].type)) {
            access.addressed = tree_.whole_of(access.addressed);
        }
        for (node_id part = access.node; part != no_id; part = tree_.whole_of(part))
            access.is_packed |= tree_[part].is_packed;
        access.size = tree_.types.size_of(tree_[access.addressed].type);
        access.reads = use != place_use::write;
        access.writes = use != place_use::read;
        const node_kind user = tree_[tree_[access.node].parent].kind;
        if (user == node_kind::assembly || user == node_kind::selection)
            access.uncheckable_because = "it is an operand of assembly or of _Generic";
        summary.accesses.push_back(std::move(access));
    }

    /// As in `atomic_inc(&count)`.
    void add_if_handed_to_builtin(memory_access& access, node_id named) {
        access.pointer = tree_[named].parent;
        access.node = tree_[access.pointer].parent;
        if (tree_[access.pointer].kind != node_kind::address_of) return;
        if (tree_[access.node].kind != node_kind::call || tree_[access.node].symbol != no_id) return;
        const memory_role role = summary.source->builtin_of(access.node).role;
        if (role == memory_role::unknown)
            access.uncheckable_because = "it is handed to a vendor's function";
        else if (role < memory_role::reads_first || role > memory_role::writes_last)
            return;
        access.kind = access_kind::single;
        access.size = tree_.types.size_of(tree_[named].type);
        access.reads = role != memory_role::writes_last;
        access.writes = role != memory_role::reads_first;
        summary.accesses.push_back(std::move(access));
    }

    object_id object_for(variable_id id) {
        if (summary.object_of_variable(id) != no_id) return summary.object_of_variable(id);
        const variable& declared = tree_.variables[id];
        const auto added = static_cast<object_id>(summary.objects.size());
        summary.objects.push_back({.kind = object_kind::variable,
                                   .name = std::string{declared.name},
                                   .space = address_space::local,
                                   .variable = id,
                                   .element_size = tree_.types.size_of(tree_.types.innermost(declared.type)),
                                   .bytes = tree_.types.size_of(declared.type)});
        summary.variable_objects.emplace_back(id, added);
        std::sort(summary.variable_objects.begin(), summary.variable_objects.end());
        return added;
    }

    void note(const memory_access& access) {
        id_set candidates = access.targets;
        if (start_of(access) != no_id && summary.object_of_variable(start_of(access)) != no_id)
            candidates.add(summary.object_of_variable(start_of(access)));
        id_set& shared = targets.emplace_back();
        for (const object_id id : candidates.members()) {
            shared_object& object = objects[id];
            if (!object.is_shared) continue;
            shared.add(id);
            object.is_read |= !access.writes;
            object.is_written |= access.writes;
            object.has_plain_access |= !is_atomic(summary, access);
            object.cell_shift =
                std::min(object.cell_shift, static_cast<unsigned>(std::countr_zero(grain_of(access))));
            if (const char* reason = why_unobservable(access, id)) object.uninspected_because = reason;
        }
    }

    /// A number that divides the offset and the size of everything that an access touches.
    std::uint64_t grain_of(const memory_access& access) const {
        if (access.is_packed) return 1;
        std::uint64_t grain = access.size | (access.doubted_alignment != 0 ? access.element_alignment : 0);
        const type_id touched = access.kind == access_kind::place ? addressed_type(tree_, access)
                                                                  : tree_.type_of(access.pointer).target;
        if (touches_lanes(access) && tree_.types.is_vector(touched))
            grain |= size_of(tree_.types[touched].number.element);
        return grain | std::max<std::uint64_t>(tree_.types.alignment_of(touched), 1);
    }

    const char* why_unobservable(const memory_access& access, object_id object) const {
        if (access.uncheckable_because != nullptr) return access.uncheckable_because;
        if (access.size == 0) return "the size of its type is not known";
        if (touches_lanes(access) && lanes_touched(*summary.source, access).empty())
            return "a lane of its vectors is chosen at run time";
        if (summary.objects[object].kind == object_kind::variable && summary.objects[object].bytes == 0)
            return "its length is not known";
        if (summary.has(uses::unknown) && summary.escaped.contains(object))
            return "assembly or a vendor's function may touch it";
        return nullptr;
    }

    const syntax_tree& tree_;
};

}  // namespace clsafe::detail::inspection
