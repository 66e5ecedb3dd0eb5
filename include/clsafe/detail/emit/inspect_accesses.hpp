// The edit that shows each observed access to its cells, and to the map of its buffer if that has one.
//
// The check edit has evaluated the operands, and knows the address and the object. This one adds calls after
// the access itself, when the value that was written is at hand:
//
//     tile[k] = v   becomes   ({ value = (tile[k] = v); clsafe_touch(site, writes, object, offset, size,
//     &value); value; })
#pragma once

#include "extension.hpp"
#include "inspect_barriers.hpp"
#include "inspect_library.hpp"

namespace clsafe::detail::inspection {

/// How many of a value's first bytes are free of padding, which may differ between equal values.
inline std::uint64_t bytes_before_padding(const type_table& types, type_id id) {
    const type& given = types[id];
    if (given.kind == type_kind::number) return size_of(given.number.element) * given.number.lanes;
    if (given.kind == type_kind::array) {
        const std::uint64_t own = bytes_before_padding(types, given.target);
        return own == types.size_of(given.target) ? types.size_of(id) : own;
    }
    if (given.kind != type_kind::record) return types.size_of(id);
    if (types.records[given.record].is_union) return 0;
    std::uint64_t known = 0;
    for (const record_member& member : types.records[given.record].members) {
        if (member.offset == known) known += bytes_before_padding(types, member.type);
    }
    return known;
}

class access_edit {
public:
    access_edit(variant_draft& draft, variant_plan& plan, value_edit& values, barrier_edit& barriers)
        : draft_{draft},
          plan_{plan},
          values_{values},
          barriers_{barriers},
          summary_{draft.summary},
          tree_{draft.tree} {}

    std::string observe(const rebuilt_access& rebuilt) {
        const memory_access& first = summary_.accesses[rebuilt.touched.front().access];
        const node_id outer =
            first.kind == access_kind::place && first.writes ? tree_[first.node].parent : first.node;
        if (first.kind == access_kind::copy) {
            std::string statements = barriers_.before_copy(outer, rebuilt.arguments);
            for (const touched_memory& touched : rebuilt.touched) statements += copy_side(rebuilt, touched);
            return join({"(({ ", statements, "}), ", rebuilt.text, ")"});
        }
        std::string statements;
        for (const touched_memory& touched : rebuilt.touched)
            statements += single_access(rebuilt, touched, outer);
        const auto [before, after] = followed_by(tree_, outer, statements);
        return before + rebuilt.text + after;
    }

    /// Notes the fences, and the accesses through which a work-item may release or acquire.
    void visit(node_id id) {
        if (!plan_.study.synchronises || tree_[id].kind >= node_kind::empty) return;
        unsigned marks = 0;
        if ((builtin_features(draft_.source, id) & uses::atomic) != 0) {
            const bool is_used = tree_[tree_[id].parent].kind != node_kind::expression;
            marks = (draft_.source.builtin_of(id).role == memory_role::reads_first ? 0U : 1U) |
                    (is_used ? 2U : 0U);
        } else if (tree_[id].kind == node_kind::assignment || tree_[id].kind == node_kind::increment) {
            marks = is_volatile_global(tree_.child(id, 0)) ? 1 : 0;
        } else if (is_volatile_global(id) && tree_.innermost_part(id) == id &&
                   tree_.use_of(id) == place_use::read) {
            marks = 2;
        }
        if (marks != 0)
            draft_.wrap(id, join({"(clsafe_mark(", inspector_of(draft_), ", ", marks, "), "}), ")");
        if (is_fence(draft_.source, id))
            draft_.wrap(id, join({"(", draft_.state(), "->inspector.has_fenced = 1, "}), ")");
    }

private:
    /// Some bytes of an access: all of them, or one lane.
    struct piece {
        std::string offset;
        std::string size;
        std::string value = "0";  ///< A pointer to the bytes that are written.
        std::uint64_t known_bytes = 0;
    };

    bool is_volatile_global(node_id place) const {
        const bool is_place = tree_.pointer_of(tree_.outermost_whole(place)) != no_id;
        return is_place && (reach::features_of_node(summary_, place) & uses::volatile_global) != 0;
    }

    std::string span_of(const touched_memory& touched) const {
        if (!touched.span.empty()) return touched.span;
        const variable_id start = plan_.study.memory.start_of(summary_.accesses[touched.access]);
        return join({"clsafe_span_of(clsafe_address(&", tree_.variables[start].name, "), 0, ",
                     summary_.object_of_variable(start), ")"});
    }

    /// Declares `clsafe_where` and `clsafe_at`: the object, and the offset in it.
    std::string location(const touched_memory& touched) const {
        return join({"clsafe_span clsafe_where = ", span_of(touched),
                     "; clsafe_size clsafe_at = clsafe_address(", touched.pointer,
                     ") - clsafe_where.start; "});
    }

    /// A read that may see an atomic function's work at any moment, and be right: a volatile one, or the
    /// first guess of a loop around `atomic_cmpxchg`, or the test that spares an `atomic_max`.
    bool tolerates_atomics(access_id id) const {
        const memory_access& access = summary_.accesses[id];
        if (access.kind != access_kind::place) return false;
        if (is_volatile_global(access.node) && (!access.writes || plan_.study.synchronises)) return true;
        if (access.writes) return false;
        node_id first = access.node;
        for (node_id around = access.node; around != no_id; around = tree_[around].parent) {
            if (!tree_.is_loop(around)) continue;
            if (!plan_.study.barriers.waits(around)) first = tree_[around].first_descendant;
            break;
        }
        for (const memory_access& other : summary_.accesses) {
            if (other.function != access.function || other.node < first || !is_atomic(summary_, other))
                continue;
            const std::string_view name = called_name(draft_.source, other.node);
            const bool only_counts = contains(name, "_add") || contains(name, "_sub") ||
                                     contains(name, "_inc") || contains(name, "_dec");
            if (!only_counts && other.targets.includes(plan_.study.memory.targets[id])) return true;
        }
        return false;
    }

    unsigned how_of(access_id id) const {
        const memory_access& access = summary_.accesses[id];
        unsigned how = (access.reads ? touch::reads : 0U) | (access.writes ? touch::writes : 0U);
        if ((access.reads && access.writes) || plan_.form.reports_equal_writes) how |= touch::unlike_any;
        if (!is_atomic(summary_, access)) return how | (tolerates_atomics(id) ? touch::atomic : 0U);
        // These leave a value that need not depend on the old one.
        for (const char* part : {"_xchg", "_exchange_e", "_store", "_init", "_clear", "_and"}) {
            if (contains(join({called_name(draft_.source, access.node), "_e"}), part))
                how &= ~unsigned{touch::reads};
        }
        return how | touch::atomic;
    }

    /// Statements that show one piece to the cells and the maps, and leave the origin of what was read in
    /// `clsafe_read`.
    std::string shown(access_id id, unsigned how, const piece& part, std::string_view origin) {
        const std::string inspector = inspector_of(draft_);
        const std::uint32_t number = plan_.number_of({summary_.accesses[id].node, id});
        std::string statements = "clsafe_read = 0; ";
        const std::vector<object_id> targets = plan_.study.memory.targets[id].members();
        if (std::ranges::any_of(targets,
                                [&](object_id target) { return plan_.form.shadowed.contains(target); })) {
            statements = join({"clsafe_read = clsafe_touch(", inspector, ", ", number, ", ", how,
                               ", clsafe_where.object, ", part.offset, ", ", part.size, ", ", part.value,
                               ", ", part.known_bytes, ", ", origin, "); "});
        }
        for (const object_id target : targets) {
            if (!plan_.form.unwritten.contains(target)) continue;
            statements += join({"if (clsafe_where.object == ", target, ") clsafe_read = clsafe_map(",
                                inspector, ", clsafe_state->map", target, ", ", number, ", ", how, ", ",
                                target, ", ", part.offset, ", ", part.size, ", clsafe_where.bytes); "});
        }
        return statements;
    }

    std::vector<piece> pieces_of(const touched_memory& touched, node_id outer, std::string_view value) const {
        const memory_access& access = summary_.accesses[touched.access];
        piece whole{"clsafe_at", touched.size};
        if (!value.empty()) {
            whole.value = join({"(__private const unsigned char*)&", value});
            whole.known_bytes = access.kind == access_kind::vector
                                    ? access.size
                                    : bytes_before_padding(tree_.types, tree_[outer].type);
        }
        if (!touches_lanes(access)) return {whole};
        const std::uint64_t size = size_of(tree_.types[addressed_type(tree_, access)].number.element);
        std::vector<piece> pieces;
        for (const unsigned lane : lanes_touched(draft_.source, access)) {
            pieces.push_back({join({"clsafe_at + ", lane * size}), join({size}),
                              join({whole.value, " + ", value.empty() ? 0 : pieces.size() * size}),
                              value.empty() ? 0 : size});
        }
        return pieces;
    }

    std::string single_access(const rebuilt_access& rebuilt, const touched_memory& touched, node_id outer) {
        const memory_access& access = summary_.accesses[touched.access];
        const unsigned how = how_of(touched.access);
        std::string statements =
            join({"{ ", location(touched), "clsafe_uint clsafe_read, clsafe_all = 1, clsafe_stored = ",
                  access.writes ? values_.stored_origin(outer) : "0", "; "});
        std::string value;
        if (access.writes && !access.reads && access.kind == access_kind::place)
            value = join({"clsafe_value", outer});
        if (access.writes && access.kind == access_kind::vector &&
            !contains(called_name(draft_.source, outer), "half")) {
            value = "clsafe_data";
            statements +=
                join({variant_draft::start_of_copy(value), rebuilt.arguments.front().second, ")); "});
        }
        // `x &= mask` may clear what nothing wrote.
        const bool masks = tree_[outer].kind == node_kind::assignment && may_hide_bits(tree_[outer].op);
        for (const piece& part : pieces_of(touched, outer, value)) {
            statements +=
                shown(touched.access, masks ? how & ~unsigned{touch::reads} : how, part, "clsafe_stored");
            statements += "clsafe_all = clsafe_both(clsafe_all, clsafe_read); ";
        }
        if (access.reads && !masks) statements += deliveries(access, outer);
        return statements + "} ";
    }

    std::string deliveries(const memory_access& access, node_id outer) {
        const address_space space = access.pointer == no_id
                                        ? address_space::local
                                        : tree_.types[tree_.type_of(access.pointer).target].space;
        if (access.writes && space == address_space::global)
            return values_.delivery({consumer_kind::output, outer}, "clsafe_all");
        // Copying a buffer is no use of it: the border of a grid is often carried along unwritten.
        const consumer next = plan_.values.consumer_of(draft_.current, outer);
        const bool is_copied = next.kind == consumer_kind::output && next.node == tree_[outer].parent &&
                               tree_[next.node].op == operation::none && space == address_space::global;
        return is_copied ? "" : values_.delivery(next, "clsafe_all");
    }

    /// The work-items share the elements of an asynchronous copy. Those of a `memcpy` are all the caller's.
    std::string copy_side(const rebuilt_access& rebuilt, const touched_memory& touched) {
        const memory_access& access = summary_.accesses[touched.access];
        const auto text_of = [&](node_id argument) {
            return std::ranges::find(rebuilt.arguments, argument, &std::pair<node_id, std::string>::first)
                ->second;
        };
        const bool is_shared = is_collective(draft_.source, access.node);
        const unsigned how =
            (access.writes ? touch::writes | touch::unlike_any : 0U) | (is_shared ? touch::by_copy : 0U);
        const std::string spacing = access.spacing == no_id ? "1" : text_of(access.spacing);
        const piece element{join({"clsafe_at + clsafe_k * ", spacing, " * ", access.size}),
                            join({access.size})};
        return join({"if (", rebuilt.passed, ") { ", location(touched),
                     "clsafe_uint clsafe_read; for (clsafe_size clsafe_k = ",
                     is_shared ? "clsafe_place_in_group()" : "0", "; clsafe_k < ", text_of(access.count),
                     "; clsafe_k += ", is_shared ? "clsafe_group_items()" : "1", ") { ",
                     shown(touched.access, how, element, "0"), "} } "});
    }

    variant_draft& draft_;
    variant_plan& plan_;
    value_edit& values_;
    barrier_edit& barriers_;
    const kernel_summary& summary_;
    const syntax_tree& tree_;
};

}  // namespace clsafe::detail::inspection
