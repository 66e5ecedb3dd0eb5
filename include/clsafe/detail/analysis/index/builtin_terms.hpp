// The results of built-in functions as terms: the work-item functions, and the integer functions that indices
// are computed with. Any other function gives an unknown value.
//
// In a kernel that uses its work-groups, a global id is `offset + group * local size + local id`, so that a
// guard on one id also limits the others. In any other kernel it does not depend on the local size.
#pragma once

#include "draft.hpp"

namespace clsafe::detail::symbolic {

struct typed_value {
    value lanes = no_value;
    type_id type = unknown_type;
};

/// What the work-item functions return in one dimension.
struct position_terms {
    term_id offset = no_id;
    term_id index = no_id;  ///< The global id without the offset.
    term_id size = no_id;
    term_id group = no_id;
    term_id group_count = no_id;
    term_id local_id = no_id;
    term_id local_size = no_id;
    term_id enqueued_local_size = no_id;
};

class builtin_terms {
public:
    explicit builtin_terms(draft& made) : draft_{made}, terms_{made.terms}, values_{made.values} {
        for (std::uint32_t dimension = 0; dimension < 3; ++dimension)
            positions_[dimension] = make_position(dimension);
    }

    value call(std::string_view name, std::span<const typed_value> arguments, type_id result) {
        if (values_.integer_lanes(result) == 0) return values_.undefined(result);
        if (name.starts_with("get_image_") && arguments.size() == 1)
            return image_size(name, arguments[0], result);
        if (name.starts_with("get_")) return position(name, arguments, result);
        if (name.starts_with("convert_") && arguments.size() == 1)
            return conversion(name, arguments[0], result);

        value made = no_value;
        for (std::size_t lane = 0; lane < values_.integer_lanes(result); ++lane) {
            made[lane] = integer_function(name, arguments, result, lane);
            if (made[lane] == no_id) return values_.unknown(result, doubt_of(arguments));
        }
        return made;
    }

private:
    position_terms make_position(std::uint32_t dimension) {
        const auto range_input = [&](input_kind kind) {
            return draft_.input_term({.kind = kind, .index = dimension});
        };
        const term_id one = terms_.constant(1);
        const term_id local = range_input(input_kind::local_size);
        const term_id last_local_id = terms_.difference(local, one);
        position_terms made;
        made.offset = range_input(input_kind::global_offset);
        made.size = range_input(input_kind::global_size);
        made.enqueued_local_size = local;
        made.group_count =
            terms_.arithmetic(operation::divide, whole_number, terms_.sum(made.size, last_local_id), local);
        const term_id any_local_id =
            terms_.minimum(whole_number, terms_.unknown(scalar::u32, 0), last_local_id);
        const term_id is_uniform = terms_.truth(range_input(input_kind::is_uniform));
        made.local_size = terms_.select(whole_number, is_uniform, local, terms_.sum(any_local_id, one));

        dimension_ids& ids = draft_.model.ids[dimension];
        made.group = terms_.id_below(made.group_count, 3 * dimension);
        made.local_id = terms_.id_below(local, 3 * dimension + 1);
        ids.group = made.group;
        ids.local = made.local_id;
        const term_id begin = range_input(input_kind::items_before);
        const term_id end = terms_.difference(made.size, range_input(input_kind::items_after));
        if (draft_.summary.has(uses::group)) {
            made.index = terms_.sum(terms_.product(made.group, local), made.local_id);
            ids.premise = terms_.both(terms_.compare(operation::less_equal, begin, made.index),
                                      terms_.compare(operation::less, made.index, end));
        } else {
            ids.item = terms_.id_below(terms_.difference(end, begin), 3 * dimension + 2);
            made.index = terms_.sum(begin, ids.item);
        }
        return made;
    }

    value position(std::string_view name, std::span<const typed_value> arguments, type_id result) {
        term_id found = no_id;
        if (arguments.empty()) {
            if (name == "get_work_dim") found = draft_.input_term({.kind = input_kind::dimensions});
            if (name == "get_global_linear_id")
                found = linear_id(&position_terms::index, &position_terms::size);
            if (name == "get_local_linear_id")
                found = linear_id(&position_terms::local_id, &position_terms::local_size);
        } else if (values_.integer_lanes(arguments[0].type) == 1) {
            const std::int64_t dimension = terms_.constant_value(arguments[0].lanes[0]).value_or(-1);
            if (dimension >= 0 && dimension < 3)
                found = position_in(positions_[static_cast<std::size_t>(dimension)], name);
        }
        if (found == no_id || values_.integer_lanes(result) != 1)
            return values_.unknown(result, doubt::untracked);
        return integer_value(terms_.convert(found, values_.lane_type(result)));
    }

    term_id position_in(const position_terms& dimension, std::string_view name) {
        if (name == "get_global_id") return terms_.sum(dimension.offset, dimension.index);
        if (name == "get_global_size") return dimension.size;
        if (name == "get_global_offset") return dimension.offset;
        if (name == "get_group_id") return dimension.group;
        if (name == "get_num_groups") return dimension.group_count;
        if (name == "get_local_id") return dimension.local_id;
        if (name == "get_local_size") return dimension.local_size;
        return name == "get_enqueued_local_size" ? dimension.enqueued_local_size : no_id;
    }

    term_id linear_id(term_id position_terms::*id, term_id position_terms::*size) {
        term_id total = positions_[2].*id;
        total = terms_.sum(terms_.product(total, positions_[1].*size), positions_[1].*id);
        return terms_.sum(terms_.product(total, positions_[0].*size), positions_[0].*id);
    }

    value image_size(std::string_view name, const typed_value& image, type_id result) {
        value made = values_.unknown(result, doubt::untracked);
        if (draft_.tree.types[image.type].kind != type_kind::image) return made;
        const auto object = terms_.constant_value(image.lanes[object_lane]);
        if (!object) return made;
        const std::uint32_t parameter = draft_.summary.objects[static_cast<std::size_t>(*object)].parameter;
        if (parameter == no_id || !is_image(draft_.summary.parameters[parameter].declared.kind)) return made;
        const auto extent = [&](std::uint32_t dimension) {
            const term_id whole = draft_.input_term({input_kind::extent, whole_number, parameter, dimension});
            return terms_.convert(whole, values_.lane_type(result));
        };
        if (name == "get_image_width" || name == "get_image_dim") made[0] = extent(0);
        if (name == "get_image_height") made[0] = extent(1);
        if (name == "get_image_depth") made[0] = extent(2);
        if (name == "get_image_dim" && made[1] != no_id) made[1] = extent(1);
        if (name == "get_image_dim" && made[2] != no_id) made[2] = extent(2);
        return made;
    }

    value conversion(std::string_view name, const typed_value& operand, type_id result) {
        if (!contains(name, "_sat")) return values_.converted(operand.lanes, operand.type, result);
        return values_.unknown(result, doubt_of({&operand, 1}));
    }

    /// One lane of an argument. It is undefined if an implicit conversion to `type` would change it, because
    /// the device's compiler may then have chosen another overload.
    term_id operand(const typed_value& argument, scalar type, std::size_t lane) {
        const std::size_t lanes = values_.integer_lanes(argument.type);
        if (lanes != 1 && lanes <= lane) return undefined_term;
        const term_id given = argument.lanes[lanes == 1 ? 0 : lane];
        if (values_.lane_type(argument.type) == type) return given;
        const int value_bits = static_cast<int>(8 * std::min<std::size_t>(size_of(type), 4)) - 1;
        const std::int64_t limit = std::int64_t{1} << value_bits;
        return terms_.within(given, is_signed(type) ? -limit : 0, limit - 1);
    }

    /// One lane of the result. None if the function is not one of these.
    term_id integer_function(std::string_view name, std::span<const typed_value> arguments, type_id result,
                             std::size_t lane) {
        const scalar type = values_.lane_type(result);
        const auto argument = [&](std::size_t place) { return operand(arguments[place], type, lane); };
        if (arguments.size() == 1) return unary_function(name, arguments[0], result, lane);
        if (arguments.size() == 2) {
            if (name == "min") return terms_.minimum(type, argument(0), argument(1));
            if (name == "max") return terms_.maximum(type, argument(0), argument(1));
            if (name == "mul24") return product24(type, argument(0), argument(1));
        }
        if (arguments.size() != 3) return no_id;
        if (name == "mad24") {
            return terms_.arithmetic(operation::add, type, product24(type, argument(0), argument(1)),
                                     argument(2));
        }
        if (name == "clamp") {
            const term_id clamped =
                terms_.minimum(type, terms_.maximum(type, argument(0), argument(1)), argument(2));
            const term_id is_ordered = terms_.compare(operation::less_equal, argument(1), argument(2));
            return terms_.select(type, is_ordered, clamped, undefined_term);
        }
        if (name == "select" && values_.integer_lanes(result) == 1) {
            return terms_.select(type, values_.truth(arguments[2].lanes, arguments[2].type), argument(1),
                                 argument(0));
        }
        return no_id;
    }

    term_id unary_function(std::string_view name, const typed_value& argument, type_id result,
                           std::size_t lane) {
        if (values_.integer_lanes(argument.type) != values_.integer_lanes(result)) return no_id;
        const scalar type = values_.lane_type(result);
        const scalar given_type = values_.lane_type(argument.type);
        const term_id given = argument.lanes[lane];
        if (name.starts_with("as_") && size_of(given_type) == size_of(type))
            return terms_.convert(given, type);
        if (name != "abs") return no_id;
        const term_id zero = terms_.constant(0);
        const term_id negated = terms_.arithmetic(operation::subtract, given_type, zero, given);
        const term_id is_negative = terms_.compare(operation::less, given, zero);
        return terms_.convert(terms_.select(given_type, is_negative, negated, given), type);
    }

    /// `mul24` is defined only for operands of 24 bits.
    term_id product24(scalar type, term_id left, term_id right) {
        if (size_of(type) != 4) return undefined_term;
        const std::int64_t lowest = is_signed(type) ? -(1 << 23) : 0;
        const std::int64_t highest = lowest + (1 << 24) - 1;
        left = terms_.within(left, lowest, highest);
        right = terms_.within(right, lowest, highest);
        return terms_.arithmetic(operation::multiply, type, left, right);
    }

    /// Why the result of a function of these arguments is not known.
    std::uint8_t doubt_of(std::span<const typed_value> arguments) const {
        std::uint8_t why = doubt::untracked;
        for (const typed_value& argument : arguments) {
            if (values_.is_address(argument.type)) return doubt::memory;
            if (values_.is_floating_type(argument.type)) why = doubt::floating;
        }
        return why;
    }

    draft& draft_;
    term_table& terms_;
    value_maker& values_;
    std::array<position_terms, 3> positions_;
};

}  // namespace clsafe::detail::symbolic
