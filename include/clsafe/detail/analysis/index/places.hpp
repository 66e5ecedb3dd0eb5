// The first layer of the walk over a function: variables, members and subscripts, and reading and assigning
// them.
//
// A place has an address if it is in a known object. What is read from it is unknown, unless it is a tracked
// variable or part of a struct that the host passed by value. Such a struct counts as an object of its own,
// whose id comes after those of the summary's objects.
#pragma once

#include "../member_arrays.hpp"
#include "function_outline.hpp"
#include "requirements.hpp"

namespace clsafe::detail::symbolic {

/// The state of the walk in one call of a function.
struct call_frame {
    const function_outline& outline;
    node_results& results;
    path current;
};

class place_walker {
protected:
    place_walker(draft& made, call_frame frame)
        : draft_{made},
          tree_{made.tree},
          types_{made.tree.types},
          terms_{made.terms},
          values_{made.values},
          outline_{frame.outline},
          results_{frame.results},
          path_{std::move(frame.current)} {}

    const value& value_of(node_id id) { return results_[id].computed; }
    value value_as(node_id id, type_id type) { return values_.converted(value_of(id), tree_[id].type, type); }
    term_id truth_of(node_id id) { return values_.truth(value_of(id), tree_[id].type); }

    /// Finds the address of a place whose operands have been evaluated, and reads it.
    value read_place(node_id id) {
        const value address = address_of(id);
        results_[id].address = address;
        const node& place = tree_[id];
        if (place.kind == node_kind::variable && outline_.slot_of(place.symbol) != no_id) {
            return path_.variables[outline_.slot_of(place.symbol)].lanes;
        }
        if (types_.is_array(place.type)) return address;
        if (place.kind == node_kind::swizzle) return read_swizzle(id);
        return read_at(address, place.type);
    }

    void write_place(node_id id, const value& written) {
        while (tree_[id].kind == node_kind::selection) id = tree_.child(id, 0);
        node_id whole = tree_.outermost_whole(id);
        while (tree_[whole].kind == node_kind::selection)
            whole = tree_.outermost_whole(tree_.child(whole, 0));
        if (tree_[whole].kind != node_kind::variable) return;
        const std::uint32_t slot = outline_.slot_of(tree_[whole].symbol);
        if (slot == no_id) return;
        value& variable = path_.variables[slot].lanes;
        if (whole == id) {
            variable = written;
            return;
        }
        const value chosen = tree_.child(id, 0) == whole ? swizzled_lanes(id) : no_value;
        if (chosen == no_value) variable = values_.unknown(tree_[whole].type, doubt::untracked);
        for (std::size_t lane = 0; lane < chosen.size() && chosen[lane] != no_id; ++lane) {
            variable[chosen[lane]] = written[lane];
        }
    }

    draft& draft_;
    const syntax_tree& tree_;
    const type_table& types_;
    term_table& terms_;
    value_maker& values_;
    const function_outline& outline_;
    node_results& results_;
    path path_;

private:
    value start_of(object_id object) { return object == no_id ? unknown_address : values_.start_of(object); }

    /// The parameter in whose bytes an address lies. None if it is any other address.
    std::uint32_t parameter_at(const value& address) const {
        const auto objects = static_cast<std::int64_t>(draft_.summary.objects.size());
        const std::int64_t object = terms_.constant_value(address[object_lane]).value_or(-1);
        return object >= objects ? static_cast<std::uint32_t>(object - objects) : no_id;
    }

    value pointer_in(node_id id) {
        return types_.is_pointer_or_array(tree_[id].type) ? value_of(id) : unknown_address;
    }

    /// The address of a component of a vector is that of the vector if it goes through a pointer, else
    /// unknown.
    value address_of(node_id id) {
        const node& place = tree_[id];
        switch (place.kind) {
            case node_kind::variable: {
                const std::uint32_t slot = outline_.slot_of(place.symbol);
                const bool is_record = slot != no_id && types_[place.type].kind == type_kind::record;
                if (is_record && parameter_at(path_.variables[slot].lanes) != no_id)
                    return path_.variables[slot].lanes;
                return slot == no_id ? start_of(draft_.summary.object_of_variable(place.symbol))
                                     : unknown_address;
            }
            case node_kind::string:
            case node_kind::compound:
                return start_of(draft_.summary.object_of_literal(id));
            case node_kind::subscript: {
                const node_id base = tree_.base_of(id);
                const node_id index = tree_.index_of(id);
                const term_id elements = values_.as_index(value_of(index), tree_[index].type);
                return values_.stepped(operation::add, pointer_in(base), tree_[base].type, elements);
            }
            case node_kind::member:
                return address_of_member(id);
            default:
                return place.kind == node_kind::swizzle && !place.is_arrow ? unknown_address
                                                                           : pointer_in(tree_.child(id, 0));
        }
    }

    value address_of_member(node_id id) {
        const node& member = tree_[id];
        const node_id operand = tree_.child(id, 0);
        const type& record = member.is_arrow ? types_[tree_.type_of(operand).target] : tree_.type_of(operand);
        const bool has_layout =
            record.kind == type_kind::record && types_.records[record.record].alignment != 0;
        if (!has_layout || member.type == unknown_type) return unknown_address;
        value address = member.is_arrow ? pointer_in(operand) : results_[operand].address;
        address[offset_lane] = terms_.sum(address[offset_lane], terms_.constant(member.offset, scalar::u64));
        if (!holds_its_pointer(*draft_.summary.source, id)) return address;
        return values_.into_member(address, types_.size_of(member.type));
    }

    value read_at(const value& address, type_id type) {
        const std::uint32_t parameter = parameter_at(address);
        const std::int64_t offset = terms_.constant_value(address[offset_lane]).value_or(-1);
        if (parameter == no_id || offset < 0 || offset > INT32_MAX || types_[type].is_bool) {
            return values_.unknown(type, doubt::memory);
        }
        if (types_[type].kind == type_kind::record) return address;
        return draft_.member_inputs(type, parameter, static_cast<std::uint32_t>(offset));
    }

    /// The lanes of a vector of integers that `.yx` or `.s10` names. None for any other part.
    value swizzled_lanes(node_id id) const {
        if (tree_[id].kind != node_kind::swizzle || tree_[id].is_arrow) return no_value;
        std::string_view name = (*draft_.summary.source)[tree_[id].name].text;
        const bool is_numbered = name.front() == 's' || name.front() == 'S';
        if (is_numbered) name.remove_prefix(1);
        if (name.size() != values_.integer_lanes(tree_[id].type)) return no_value;
        value chosen = no_value;
        for (std::size_t lane = 0; lane < name.size(); ++lane) {
            const std::size_t source = std::string_view{is_numbered ? "0123" : "xyzw"}.find(name[lane]);
            if (source >= values_.integer_lanes(tree_[tree_.child(id, 0)].type)) return no_value;
            chosen[lane] = static_cast<std::uint32_t>(source);
        }
        return chosen;
    }

    value read_swizzle(node_id id) {
        value made = swizzled_lanes(id);
        if (made == no_value)
            return values_.unknown(tree_[id].type, tree_[id].is_arrow ? doubt::memory : doubt::untracked);
        for (term_id& lane : made) {
            if (lane != no_id) lane = value_of(tree_.child(id, 0))[lane];
        }
        return made;
    }
};

}  // namespace clsafe::detail::symbolic
