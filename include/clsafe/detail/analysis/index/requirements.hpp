// Turns each execution of an access into the inequalities that make it safe.
//
// A pointer that a loop changes may point into any object that a later statement gives it. So the walk only
// notes each access, and `finish` finds the objects and their limits once the whole kernel is known.
#pragma once

#include "draft.hpp"

namespace clsafe::detail::symbolic {

/// What the walk last found at one node of an expression.
struct node_result {
    value computed = no_value;
    value address = unknown_address;  ///< Of a node that names a place.
    access_id first_access = no_id;
};

/// The results of one function's nodes.
class node_results {
public:
    node_results() = default;
    node_results(node_id first, node_id last) : first_{first}, results_(last - first + 1) {}

    node_result& operator[](node_id id) { return results_[id - first_]; }

private:
    node_id first_ = 0;
    std::vector<node_result> results_;
};

class requirement_list {
public:
    explicit requirement_list(draft& made) : draft_{made}, tree_{made.tree}, terms_{made.terms} {}

    /// Notes that an access runs under a guard. All its nodes have their results.
    void note(access_id id, guard_id guard, node_results& results) {
        const memory_access& access = draft_.summary.accesses[id];
        noted_access noted{.access = id, .guard = guard, .loop = terms_.current_loop};
        for (const subscript_bound& bound : access.bounds) {
            noted.lanes = {combined_index(bound, results), draft_.values.size_term(bound.length), no_id,
                           no_id};
            noted_.push_back(noted);
        }
        if (access.pointer == no_id) return;

        const bool has_address = draft_.values.is_address(tree_[access.pointer].type);
        const value pointer = has_address ? results[access.pointer].computed : unknown_address;
        noted.object = pointer[object_lane];
        term_id first = pointer[offset_lane];
        term_id size = draft_.values.size_term(access.size);
        if (access.kind == access_kind::place) first = results[access.addressed].address[offset_lane];
        if (access.kind == access_kind::vector) {
            const term_id stride = draft_.values.size_term(access.stride);
            first = terms_.sum(first, terms_.product(index_at(access.count, results), stride));
        }
        if (access.kind == access_kind::copy) size = terms_.product(elements_spanned(access, results), size);
        noted.lanes = {first, terms_.sum(first, size), no_id, no_id};
        if (access.may_be_in_member && draft_.values.is_in_member(pointer)) {
            noted.lanes[member_start_lane] = pointer[member_start_lane];
            noted.lanes[member_end_lane] = pointer[member_end_lane];
        }
        if (access.kind == access_kind::image) noted.lanes = results[access.count].computed;
        noted_.push_back(noted);
    }

    /// Adds the requirements and the touches to the model.
    void finish() {
        id_set uncertain;
        for (const noted_access& noted : noted_) {
            if (noted.object == no_id) {
                require_below(noted, noted.lanes[0], noted.lanes[1]);
                continue;
            }
            const std::vector<object_id> objects = objects_of(noted.object);
            if (objects.empty()) require(noted, undefined_term, undefined_term);
            if (objects.empty() && access_of(noted).doubted_alignment != 0) {
                require(noted, undefined_term, undefined_term, true);
            }
            for (const object_id id : objects) require_inside(noted, draft_.summary.objects[id]);
            if (objects.size() == 1) {
                add_touch(noted, draft_.summary.objects[objects.front()]);
            } else {
                uncertain.add(noted.access);
            }
        }
        std::erase_if(draft_.model.touches,
                      [&](const touch& touched) { return uncertain.contains(touched.access); });
    }

private:
    struct noted_access {
        access_id access = no_id;
        guard_id guard = root_guard;
        loop_id loop = no_id;
        term_id object = no_id;  ///< None for the subscripts of an array.
        /// An index and a length, or the coordinates of a pixel, or the first byte and the end. Those are
        /// followed by the pointer's member lanes, if it may be held to a member.
        value lanes = no_value;
    };

    const memory_access& access_of(const noted_access& noted) const {
        return draft_.summary.accesses[noted.access];
    }

    term_id index_at(node_id id, node_results& results) {
        return draft_.values.as_index(results[id].computed, tree_[id].type);
    }

    term_id combined_index(const subscript_bound& bound, node_results& results) {
        term_id total = index_at(tree_.index_of(bound.subscripts.front()), results);
        for (const node_id subscript : std::span{bound.subscripts}.subspan(1)) {
            const term_id row_length =
                draft_.values.size_term(tree_.type_of(tree_.base_of(subscript)).length);
            total =
                terms_.sum(terms_.product(total, row_length), index_at(tree_.index_of(subscript), results));
        }
        return total;
    }

    /// The elements from the first that a copy touches to the last. Its counts are unsigned.
    term_id elements_spanned(const memory_access& access, node_results& results) {
        const term_id count = terms_.within(index_at(access.count, results), 0, INT32_MAX);
        if (access.spacing == no_id) return count;
        const term_id spacing = terms_.within(index_at(access.spacing, results), 0, INT32_MAX);
        const term_id one = terms_.constant(1);
        return terms_.sum(terms_.product(terms_.difference(count, one), spacing), one);
    }

    /// The objects that the object lane of a pointer may name. Empty if they are not all known.
    std::vector<object_id> objects_of(term_id lane) const {
        constexpr std::size_t most_terms = 32;
        std::vector<object_id> objects;
        std::vector<term_id> found{lane};
        const auto add = [&](term_id id) {
            if (std::find(found.begin(), found.end(), id) == found.end()) found.push_back(id);
        };
        for (std::size_t next = 0; next < found.size(); ++next) {
            const term_id id = found[next];
            const term& source = terms_[id];
            if (source.kind == term_kind::choice && found.size() < most_terms) {
                add(source.operands[1]);
                add(source.operands[3]);
            } else if (source.kind == term_kind::carried && found.size() < most_terms) {
                const std::vector<carried_variable>& variables = draft_.model.loops[source.loop].variables;
                const auto is_before = [](const carried_variable& variable, term_id wanted) {
                    return variable.value < wanted;
                };
                const carried_variable& carried =
                    *std::lower_bound(variables.begin(), variables.end(), id, is_before);
                add(carried.start);
                add(carried.next);
            } else if (source.kind == term_kind::constant && source.value < draft_.summary.objects.size()) {
                objects.push_back(static_cast<object_id>(source.value));
            } else {
                return {};
            }
        }
        return objects;
    }

    void require(const noted_access& noted, term_id lower, term_id upper, bool is_for_alignment = false) {
        const auto known_lower = terms_.constant_value(lower);
        const auto known_upper = terms_.constant_value(upper);
        if (known_lower && known_upper && *known_lower <= *known_upper) return;
        draft_.model.requirements.push_back(
            {noted.access, noted.guard, noted.loop, lower, upper, is_for_alignment});
    }

    void require_below(const noted_access& noted, term_id index, term_id length) {
        require(noted, terms_.constant(0), index);
        require(noted, index, terms_.difference(length, terms_.constant(1)));
    }

    void require_inside(const noted_access& noted, const memory_object& object) {
        const memory_access& access = access_of(noted);
        if (access.kind == access_kind::image) return require_pixel(noted, object);
        const auto limit = [&](input_kind kind, term_id if_own) {
            const bool is_argument = object.kind == object_kind::argument;
            return is_argument ? draft_.input_term({.kind = kind, .index = object.parameter}) : if_own;
        };
        const term_id zero = terms_.constant(0);
        require(noted, limit(input_kind::window_start, zero), noted.lanes[0]);
        require(noted, noted.lanes[1], limit(input_kind::window_end, draft_.values.size_term(object.bytes)));
        if (noted.lanes[member_start_lane] != no_id) {
            require(noted, noted.lanes[member_start_lane], noted.lanes[0]);
            require(noted, noted.lanes[1], noted.lanes[member_end_lane]);
        }
        if (access.doubted_alignment == 0) return;
        const term_id alignment = draft_.values.size_term(access.doubted_alignment);
        const term_id mask = terms_.difference(alignment, terms_.constant(1));
        require(noted, alignment, limit(input_kind::alignment, draft_.values.size_term(object.alignment)),
                true);
        require(noted, terms_.arithmetic(operation::bit_and, whole_number, noted.lanes[0], mask), zero, true);
    }

    void require_pixel(const noted_access& noted, const memory_object& image) {
        const bool is_argument = image.kind == object_kind::argument;
        const binding kind =
            is_argument ? draft_.summary.parameters[image.parameter].declared.kind : binding::unknown;
        // The layer of an array of images is one more coordinate.
        std::uint32_t dimensions = 3;
        if (kind == binding::image1d) dimensions = 1;
        if (kind == binding::image1d_array || kind == binding::image2d) dimensions = 2;
        if (!is_image(kind) || draft_.values.integer_lanes(tree_[access_of(noted).count].type) < dimensions) {
            return require(noted, undefined_term, undefined_term);
        }
        for (std::uint32_t dimension = 0; dimension < dimensions; ++dimension) {
            const term_id extent =
                draft_.input_term({input_kind::extent, whole_number, image.parameter, dimension});
            require_below(noted, noted.lanes[dimension], extent);
        }
    }

    void add_touch(const noted_access& noted, const memory_object& object) {
        const memory_access& access = access_of(noted);
        const bool is_whole_place = access.kind == access_kind::place && access.addressed == access.node &&
                                    !access.is_vector_at_pointer;
        if (!is_whole_place && access.kind != access_kind::vector) return;
        if (object.kind != object_kind::argument || object.space == address_space::local || access.size == 0)
            return;
        draft_.model.touches.push_back(
            {noted.access, noted.guard, noted.loop, object.parameter, noted.lanes[0], access.size});
    }

    draft& draft_;
    const syntax_tree& tree_;
    term_table& terms_;
    std::vector<noted_access> noted_;
};

}  // namespace clsafe::detail::symbolic
