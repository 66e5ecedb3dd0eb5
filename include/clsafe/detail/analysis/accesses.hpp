// Lists every place where a kernel touches memory.
//
// An access is a whole path of members and subscripts, such as `cells[i].neighbours[j]`, that is read or
// assigned, or a call of a built-in function that takes a pointer or an image. The path may start from a
// pointer, whose object must then hold the bytes, and it may subscript arrays, each of which must then hold
// its index.
#pragma once

#include "pointer_flow.hpp"

namespace clsafe::detail {

class access_finder {
public:
    static void find(kernel_summary& summary, pointer_flow& flow) {
        access_finder finder{summary, flow};
        for (const function_id id : summary.functions) finder.search(id);
    }

private:
    access_finder(kernel_summary& summary, pointer_flow& flow)
        : summary_{summary}, flow_{flow}, tree_{summary.tree()}, types_{tree_.types} {}

    /// It walks backwards, so that it can skip the initialisers of lasting variables, which do not run.
    void search(function_id owner) {
        owner_ = owner;
        const std::size_t first = summary_.accesses.size();
        const node_id body = tree_.functions[owner].body;
        for (node_id id = body; id-- > tree_[body].first_descendant;) {
            const node& examined = tree_[id];
            if (!examined.is_evaluated) continue;
            if (examined.kind == node_kind::declarator &&
                tree_.variables[examined.symbol].stored == storage::lasting) {
                id = examined.first_descendant;
            } else if (examined.kind == node_kind::call && examined.symbol == no_id) {
                add_call(id);
            } else if (tree_.pointer_of(id) != no_id || tree_.whole_of(id) != no_id) {
                add_place(id);
            }
        }
        std::reverse(summary_.accesses.begin() + static_cast<std::ptrdiff_t>(first), summary_.accesses.end());
    }

    memory_access start_access(access_kind kind, node_id id) const {
        memory_access access;
        access.kind = kind;
        access.function = owner_;
        access.node = id;
        return access;
    }

    void add_place(node_id id) {
        const node_id user = tree_[id].parent;
        if (tree_.whole_of(user) == id || tree_.use_of(id) == place_use::address) return;
        memory_access access = start_access(access_kind::place, id);
        access.reads = tree_.use_of(id) != place_use::write;
        access.writes = tree_.use_of(id) != place_use::read;
        access.addressed = id;
        while (tree_.whole_of(access.addressed) != no_id && is_part_of_vector(access.addressed)) {
            access.addressed = tree_.whole_of(access.addressed);
        }
        access.pointer = tree_.pointer_of(tree_.outermost_whole(id));
        add_bounds(access);
        if (access.pointer == no_id && access.bounds.empty()) return;

        access.is_vector_at_pointer = is_part_of_vector(access.addressed) && tree_[access.addressed].is_arrow;
        const type_id touched =
            access.is_vector_at_pointer ? tree_.type_of(access.pointer).target : tree_[access.addressed].type;
        if (types_[touched].kind == type_kind::void_type) return;
        access.size = types_.size_of(touched);
        if (tree_[user].kind == node_kind::assembly)
            access.uncheckable_because = "it is an operand of assembly";
        if (tree_[user].kind == node_kind::selection &&
            (access.writes || tree_.innermost_part(user) != user)) {
            access.uncheckable_because = "it is selected by _Generic and then assigned or subscripted";
        }
        follow_pointer(access, access.is_packed ? unknown_type : touched);
        summary_.accesses.push_back(std::move(access));
    }

    /// Such a part has no address. A member of an unknown type may be one too.
    bool is_part_of_vector(node_id part) const {
        const node& named = tree_[part];
        if (named.kind == node_kind::subscript) return types_.is_vector(tree_[tree_.base_of(part)].type);
        return named.kind == node_kind::swizzle ||
               (named.kind == node_kind::member && named.type == unknown_type && !has_record(part));
    }

    bool has_record(node_id member) const {
        const type& whole = tree_.type_of(tree_.child(member, 0));
        return (tree_[member].is_arrow ? types_[whole.target] : whole).kind == type_kind::record;
    }

    void add_bounds(memory_access& access) {
        for (node_id part = access.node; part != no_id;) {
            access.is_packed |= tree_[part].is_packed;
            node_id whole = tree_.whole_of(part);
            if (tree_[part].kind != node_kind::subscript || whole == no_id) {
                part = whole;
                continue;
            }
            // The subscripts of an array of arrays count together, since `m[0][i]` often walks all of `m`.
            std::vector<node_id> subscripts{part};
            while (types_.is_array(tree_[whole].type) && tree_[whole].kind == node_kind::subscript &&
                   tree_.whole_of(whole) != no_id) {
                subscripts.insert(subscripts.begin(), whole);
                whole = tree_.whole_of(whole);
            }
            add_bound(access, whole, std::move(subscripts));
            part = whole;
        }
    }

    void add_bound(memory_access& access, node_id whole, std::vector<node_id> subscripts) {
        const type& array = tree_.type_of(whole);
        const bool is_vector = types_.is_vector(tree_[whole].type);
        const node_kind kind = tree_[whole].kind;
        // The rows behind a pointer, and a last member that stands for all that follows it, end with their
        // object.
        if (!is_vector && (kind == node_kind::subscript || kind == node_kind::dereference)) return;
        if (!is_vector && kind == node_kind::member && access.pointer != no_id &&
            is_open_ended(*summary_.source, whole))
            return;

        std::uint64_t length = is_vector ? array.number.lanes : 1;
        std::uint64_t index = 0;
        bool is_surely_inside = true;
        for (const node_id subscript : subscripts) {
            const std::uint64_t own_length = is_vector ? 1 : tree_.type_of(tree_.base_of(subscript)).length;
            const std::optional<std::uint64_t> own_index = tree_[tree_.index_of(subscript)].value;
            is_surely_inside &= own_index && *own_index <= UINT32_MAX;
            length *= own_length;
            index = index * own_length + own_index.value_or(0);
        }
        if (is_surely_inside && index < length) return;
        const bool is_own_object = !is_vector && (kind == node_kind::variable || kind == node_kind::string);
        const object_id object =
            is_own_object ? flow_.object_of(whole) : flow_.add_object(object_kind::part, whole);
        if (is_vector) summary_.objects[object].element_size = size_of(array.number.element);
        access.bounds.insert(access.bounds.begin(), {object, std::move(subscripts), length});
    }

    /// Enters the objects that were added since the last call into the sets below, so that an access with
    /// thousands of targets needs no step for each.
    void sort_new_objects() {
        for (; sorted_objects_ < summary_.objects.size(); ++sorted_objects_) {
            const memory_object& added = summary_.objects[sorted_objects_];
            if (added.kind == object_kind::argument) arguments_.add(sorted_objects_);
            reachable_from_.at(static_cast<std::size_t>(added.space)).add(sorted_objects_);
            // In OpenCL C 2.0 `unstated` is the generic space.
            if (added.space != address_space::constant)
                reachable_from_.at(static_cast<std::size_t>(address_space::unstated)).add(sorted_objects_);
        }
    }

    /// Sets the targets and the alignment. The compiler assumes the alignment of the type `assumed`.
    void follow_pointer(memory_access& access, type_id assumed) {
        if (access.pointer == no_id) return;
        const type& pointer = tree_.type_of(access.pointer);
        const type& pointee = types_[pointer.target];
        const pointer_facts facts = flow_.facts_of(access.pointer);
        access.has_unknown_origin = facts.has_unknown_origin;
        access.may_be_in_member = facts.may_be_in_member;
        access.targets = facts.targets;
        if (facts.has_unknown_origin) access.targets.add_all(summary_.escaped);
        sort_new_objects();
        if (pointer.kind != type_kind::image)
            access.targets.keep_only(reachable_from_.at(static_cast<std::size_t>(pointee.space)));
        const bool has_own_target = !arguments_.includes(access.targets);
        if (pointer.kind == type_kind::unknown)
            access.uncheckable_because = "its pointer has a type of the driver's own";
        if (facts.has_unknown_origin && pointee.space == address_space::constant &&
            flow_.has_nameless_escapes()) {
            access.uncheckable_because = "it may read a literal that only an initialiser points to";
        }

        // The compiler may put a kernel's own `char` array at any address, so that is no fault of the user's.
        const bool can_adapt = access.kind == access_kind::place;
        if (types_.alignment_of(assumed) <= facts.alignment || (has_own_target && !can_adapt)) return;
        access.doubted_alignment = types_.alignment_of(assumed);
        const std::uint64_t scalar_size =
            types_.is_number(assumed) ? size_of(types_[assumed].number.element) : 1;
        access.element_alignment = can_adapt ? std::min<std::uint64_t>(scalar_size, 4) : scalar_size;
        if (has_own_target) access.element_alignment = 1;
    }

    /// An access of the argument `place` of a call, as large as what it points to. Null if that is no
    /// pointer.
    memory_access* add_argument(access_kind kind, node_id call, std::size_t place, bool reads, bool writes) {
        if (place >= tree_[call].child_count) return nullptr;
        memory_access access = start_access(kind, call);
        access.pointer = tree_.child(call, place);
        const type& pointer = tree_.type_of(access.pointer);
        if (kind != access_kind::image && !types_.is_pointer_or_array(tree_[access.pointer].type))
            return nullptr;
        access.size = types_.size_of(pointer.target);
        access.reads = reads;
        access.writes = writes;
        // `sincos(x, &c)` cannot miss `c`.
        if (kind == access_kind::single && is_address_of_variable(access.pointer)) return nullptr;
        follow_pointer(access, pointer.target);
        return &summary_.accesses.emplace_back(std::move(access));
    }

    void add_call(node_id call) {
        const builtin_function called = summary_.source->builtin_of(call);
        const std::size_t count = tree_[call].child_count;
        switch (called.role) {
            case memory_role::none:
                if (is_call_of(call, "printf")) add_printed_strings(call);
                if (is_call_of(call, "wait_group_events")) add_event_list(call);
                return;
            case memory_role::load:
            case memory_role::store:
                return add_vector_transfer(call, called);
            case memory_role::exchanges:
                add_argument(access_kind::single, call, 1, true, true);
                [[fallthrough]];
            case memory_role::reads_first:
            case memory_role::updates_first:
                add_argument(access_kind::single, call, 0, true, called.role != memory_role::reads_first);
                return;
            case memory_role::writes_last:
                add_argument(access_kind::single, call, count - 1, false, true);
                return;
            case memory_role::reads_image:
            case memory_role::writes_image:
                return add_image_access(call, called.role == memory_role::writes_image);
            case memory_role::unknown:
                for (std::size_t place = 0; place < count; ++place)
                    add_uncheckable(call, place, true, "its pointer is handed to a vendor's function");
                return;
            default:
                return add_copy(call, called.role);
        }
    }

    bool is_call_of(node_id call, std::string_view name) const {
        return (*summary_.source)[tree_[call].name].text == name;
    }

    void add_uncheckable(node_id call, std::size_t place, bool writes, const char* reason) {
        memory_access* const access = add_argument(access_kind::single, call, place, true, writes);
        if (access == nullptr) return;
        access->size = 0;
        access->uncheckable_because = reason;
    }

    /// OpenCL defines `%s` only for literals, but drivers take any string, and read on to its first zero.
    void add_printed_strings(node_id call) {
        for (std::size_t place = 0; place < tree_[call].child_count; ++place) {
            const node_id argument = tree_.child(call, place);
            if (!types_.is_pointer_or_array(tree_[argument].type) || is_literal(argument)) continue;
            const bool has_bytes = types_.size_of(tree_.type_of(argument).target) == 1;
            if (has_bytes) add_uncheckable(call, place, false, "printf may read it as a string");
        }
    }

    /// A choice between literals counts as one.
    bool is_literal(node_id text) const {
        if (tree_[text].kind != node_kind::conditional) return tree_[text].kind == node_kind::string;
        const std::span<const node_id> arms = tree_.children(text).last(2);
        return tree_[arms[0]].kind == node_kind::string && tree_[arms[1]].kind == node_kind::string;
    }

    /// `wait_group_events(1, &event)` cannot miss its event, nor can a constant count that an array holds.
    void add_event_list(node_id call) {
        if (tree_[call].child_count != 2) return;
        const std::optional<std::uint64_t> count = tree_[tree_.child(call, 0)].value;
        const node_id list = tree_.child(call, 1);
        const bool is_array = types_.is_array(tree_[list].type);
        if (count && is_array && *count <= tree_.type_of(list).length) return;
        if (count && *count <= 1 && is_address_of_variable(list)) return;

        memory_access access = start_access(access_kind::single, call);
        access.pointer = list;
        access.reads = true;
        follow_pointer(access, unknown_type);
        access.uncheckable_because = "it is a list of events, whose form only the driver knows";
        summary_.accesses.push_back(std::move(access));
    }

    bool is_address_of_variable(node_id pointer) const {
        return tree_[pointer].kind == node_kind::address_of &&
               tree_[tree_.child(pointer, 0)].kind == node_kind::variable;
    }

    void add_vector_transfer(node_id call, const builtin_function& called) {
        const bool stores = called.role == memory_role::store;
        const std::size_t place = stores ? 2 : 1;
        memory_access* const access = add_argument(access_kind::vector, call, place, !stores, stores);
        if (access == nullptr) return;
        const std::uint64_t lanes = called.result.lanes;
        access->count = tree_.child(call, place - 1);
        access->stride = access->size * (called.is_aligned && lanes == 3 ? 4 : lanes);
        access->size *= lanes;
        if (access->size == 0) access->uncheckable_because = "its pointer has a type of the driver's own";
    }

    void add_copy(node_id call, memory_role role) {
        const bool counts_bytes = role == memory_role::byte_copy || role == memory_role::byte_fill;
        if (tree_[call].child_count < (role == memory_role::strided_copy ? 4U : 3U)) return;
        for (std::size_t place = role == memory_role::byte_fill ? 1 : 2; place-- > 0;) {
            memory_access* const access =
                add_argument(access_kind::copy, call, place, place == 1, place == 0);
            if (access == nullptr) continue;
            access->count = tree_.child(call, 2);
            if (counts_bytes) access->size = 1;
            if (counts_bytes) access->doubted_alignment = 0;
            const bool is_local = types_[tree_.type_of(access->pointer).target].space == address_space::local;
            if (role == memory_role::strided_copy && !is_local) access->spacing = tree_.child(call, 3);
        }
    }

    /// A read with a sampler is no access, because the sampler decides what lies outside the image.
    void add_image_access(node_id call, bool writes) {
        if (tree_[call].child_count != (writes ? 3U : 2U)) return;
        memory_access* const access = add_argument(access_kind::image, call, 0, !writes, writes);
        access->count = tree_.child(call, 1);
        if (tracked_variable(tree_, access->pointer) == no_id)
            access->uncheckable_because = "its image is not a parameter";
    }

    kernel_summary& summary_;
    pointer_flow& flow_;
    const syntax_tree& tree_;
    const type_table& types_;
    function_id owner_ = no_id;
    std::size_t sorted_objects_ = 0;
    id_set arguments_;
    std::array<id_set, 5>
        reachable_from_;  ///< The objects that a pointer may point into, by its `address_space`.
};

}  // namespace clsafe::detail
