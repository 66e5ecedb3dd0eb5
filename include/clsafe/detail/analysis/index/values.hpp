// The values of expressions as terms, and the operators and conversions of C on them.
//
// A value has up to four lanes, and its type says what they mean:
//
//     an integer, or a vector of up to four    one lane for each component
//     a pointer, an array or an image          the object's id, the offset in bytes, and the offsets of the
//                                              start and the end of the member array that it is held to
//     a struct                                 like a pointer, if it is an unchanged copy of an argument
//
// A value of any other type, such as `float`, has no lanes.
#pragma once

#include "model.hpp"

namespace clsafe::detail::symbolic {

using value = std::array<term_id, 4>;

inline constexpr value no_value{no_id, no_id, no_id, no_id};
inline constexpr std::size_t object_lane = 0;
inline constexpr std::size_t offset_lane = 1;
inline constexpr std::size_t member_start_lane = 2;
inline constexpr std::size_t member_end_lane = 3;

/// A pointer that is held to no member may go this far either way, which is beyond any object.
inline constexpr std::int64_t farthest_offset = std::int64_t{1} << 56;

constexpr value integer_value(term_id only) { return {only, no_id, no_id, no_id}; }

inline constexpr value unknown_address{undefined_term, undefined_term, undefined_term, undefined_term};

class value_maker {
public:
    value_maker(const type_table& types, term_table& terms) : types_{types}, terms_{terms} {}

    /// How many lanes of integers a type has.
    std::size_t integer_lanes(type_id type) const {
        const builtin_type number = types_[type].number;
        return types_.is_number(type) && is_integer(number.element) && number.lanes <= 4 ? number.lanes : 0;
    }

    bool is_address(type_id type) const {
        const type_kind kind = types_[type].kind;
        return types_.is_pointer_or_array(type) || kind == type_kind::image || kind == type_kind::record;
    }

    /// The type of the terms in the lanes.
    scalar lane_type(type_id type) const {
        return integer_lanes(type) != 0 ? types_[type].number.element : whole_number;
    }

    value undefined(type_id type) const {
        if (is_address(type)) return unknown_address;
        value made = no_value;
        std::fill_n(made.begin(), integer_lanes(type), undefined_term);
        return made;
    }

    /// Any value of a type.
    value unknown(type_id type, std::uint8_t why) {
        value made = undefined(type);
        for (std::size_t lane = 0; lane < integer_lanes(type); ++lane) {
            made[lane] = terms_.unknown(lane_type(type), why);
        }
        return made;
    }

    /// The condition that a scalar is not zero.
    term_id truth(const value& tested, type_id type) {
        if (integer_lanes(type) == 1) return terms_.truth(tested[0]);
        return terms_.unknown_condition(is_floating_type(type) ? doubt::floating : doubt::untracked);
    }

    value converted(const value& given, type_id from, type_id to) {
        if (is_address(to)) return is_address(from) ? given : unknown_address;
        const std::size_t lanes = integer_lanes(to);
        if (lanes == 0) return no_value;
        if (types_[to].is_bool) return integer_value(truth(given, from));
        if (is_floating_type(from)) return from_floating(to);
        const bool is_spread = integer_lanes(from) == 1 && !types_[from].is_bool;
        if (integer_lanes(from) != lanes && !is_spread) return unknown(to, doubt::untracked);
        value made = no_value;
        for (std::size_t lane = 0; lane < lanes; ++lane) {
            made[lane] = terms_.convert(given[is_spread ? 0 : lane], lane_type(to));
        }
        return made;
    }

    /// A `float` that is out of range can leave stray bits in a register that is wider than the integer. Only
    /// for `int` and `long` do processors convert at the integer's own width.
    value from_floating(type_id to) {
        const bool is_native = lane_type(to) == scalar::i32 || lane_type(to) == scalar::i64;
        if (is_native) return unknown(to, doubt::floating);
        value made = no_value;
        std::fill_n(made.begin(), integer_lanes(to), terms_.undefined(doubt::floating));
        return made;
    }

    value select(type_id type, term_id condition, const value& if_true, const value& if_false) {
        value made = no_value;
        for (std::size_t lane = 0; lane < made.size() && if_true[lane] != no_id; ++lane) {
            made[lane] = terms_.select(lane_type(type), condition, if_true[lane], if_false[lane]);
        }
        return made;
    }

    /// An arithmetic operation in `type` on two values of that type.
    value arithmetic(operation op, type_id type, const value& left, const value& right) {
        value made = no_value;
        for (std::size_t lane = 0; lane < integer_lanes(type); ++lane) {
            made[lane] = arithmetic(op, lane_type(type), left[lane], right[lane]);
        }
        return made;
    }

    term_id arithmetic(operation op, scalar type, term_id left, term_id right) {
        if (op == operation::shift_left || op == operation::shift_right) {
            // OpenCL C takes the count modulo the width.
            const term_id mask = terms_.constant(static_cast<std::int64_t>(8 * size_of(type) - 1));
            right = terms_.arithmetic(operation::bit_and, type, right, mask);
        }
        // `&` and `|` are often used on comparisons, to avoid branches.
        if (terms_[left].is_condition && terms_[right].is_condition) {
            if (op == operation::bit_and) return terms_.both(left, right);
            if (op == operation::bit_or) return terms_.either(left, right);
        }
        return terms_.arithmetic(op, type, left, right);
    }

    /// `-`, `+` or `~` on a value that has the result's type.
    value unary(operation op, type_id type, const value& operand) {
        if (op == operation::add) return operand;
        value made = no_value;
        for (std::size_t lane = 0; lane < integer_lanes(type); ++lane) {
            const std::uint64_t bits = op == operation::bit_not ? ~std::uint64_t{0} : 0;
            const term_id minuend = terms_.constant(bits, lane_type(type));
            made[lane] = terms_.arithmetic(operation::subtract, lane_type(type), minuend, operand[lane]);
        }
        return made;
    }

    /// An integer as it is added to a pointer. Undefined if it is not known to be one.
    term_id as_index(const value& index, type_id type) {
        return integer_lanes(type) == 1 ? terms_.convert(index[0], types_.difference_type()) : undefined_term;
    }

    /// A size in bytes. Undefined for 0, which stands for a size that is not known.
    term_id size_term(std::uint64_t size) {
        return size == 0 ? undefined_term : terms_.constant(size, scalar::u64);
    }

    value start_of(std::uint64_t object) {
        return out_of_member({terms_.constant(object, scalar::u64), terms_.constant(0), no_id, no_id});
    }

    value out_of_member(value address) {
        address[member_start_lane] = terms_.constant(-farthest_offset);
        address[member_end_lane] = terms_.constant(farthest_offset);
        return address;
    }

    bool is_in_member(const value& address) const {
        return terms_.constant_value(address[member_end_lane]) != farthest_offset;
    }

    /// Holds the address of a member array to that array, and to any that it was held to before.
    value into_member(value address, std::uint64_t bytes) {
        term_id start = address[offset_lane];
        term_id end = terms_.sum(start, size_term(bytes));
        if (is_in_member(address)) {
            start = terms_.maximum(whole_number, start, address[member_start_lane]);
            end = terms_.minimum(whole_number, end, address[member_end_lane]);
        }
        address[member_start_lane] = start;
        address[member_end_lane] = end;
        return address;
    }

    /// `pointer + index` or `pointer - index`.
    value stepped(operation op, value pointer, type_id pointer_type, term_id index) {
        const type_id target = types_[pointer_type].target;
        const bool is_void = types_[target].kind == type_kind::void_type;
        const term_id bytes = terms_.product(index, size_term(is_void ? 1 : types_.size_of(target)));
        pointer[offset_lane] = terms_.arithmetic(op, whole_number, pointer[offset_lane], bytes);
        return pointer;
    }

    term_id compare_pointers(operation op, const value& left, const value& right) {
        const bool is_one_object =
            left[object_lane] == right[object_lane] && terms_.constant_value(left[object_lane]);
        if (!is_one_object) return terms_.unknown_condition();
        // `__local` memory can start at address 0, where a negative offset wraps around.
        const term_id first = terms_.within(left[offset_lane], 0, INT32_MAX);
        const term_id second = terms_.within(right[offset_lane], 0, INT32_MAX);
        return terms_.compare(op, first, second);
    }

    bool is_floating_type(type_id type) const {
        return types_.is_number(type) && is_floating(types_[type].number.element);
    }

private:
    const type_table& types_;
    term_table& terms_;
};

}  // namespace clsafe::detail::symbolic
