// Terms: the integer expressions that a kernel computes, with its variables and calls resolved away.
//
// In `int row = get_global_id(0) / n; out[row + 1] = 0;` the index is the term `convert(id / n) + 1`. Equal
// terms have the same id, so a condition on `row` applies wherever the same value is computed again. A term
// inside a loop stands for its value in the latest iteration. Operands always have lower ids than the term
// itself.
#pragma once

#include "../../syntax/arithmetic.hpp"

namespace clsafe::detail::symbolic {

using term_id = std::uint32_t;
using loop_id = std::uint32_t;

/// The type of byte offsets and the like: an integer of any size, which never wraps around.
inline constexpr scalar whole_number = scalar::none;

/// Why the host does not know a value exactly.
namespace doubt {
enum : std::uint8_t {
    memory = 1 << 0,
    floating = 1 << 1,   ///< It comes from a floating-point number.
    untracked = 1 << 2,  ///< It comes from something that the analysis does not follow.
    wrapped = 1 << 3,    ///< It may have wrapped around.
    overflow = 1 << 4,   ///< A signed operation may overflow, or a divisor may be 0.
    /// Nothing may be concluded about it, not even from a condition that tests it.
    undefined = 1 << 5,
    undecided = 1 << 6,  ///< It is a condition that further facts may decide.
    exhausted = 1 << 7,  ///< The prover's budget ended before it was evaluated.
};
}

enum class term_kind : std::uint8_t {
    undefined,  ///< Nothing may be concluded about it. `value` is its `doubt`.
    constant,   ///< `value`
    input,      ///< A value of the launch. `value` is an index into `index_model::inputs`.
    id,         ///< [count] An id of the work-item, which is below `count`. `value` tells the ids apart.
    unknown,    ///< Any value of its type, such as one that is read from memory. `value` is its `doubt`.
    carried,    ///< A variable at the top of an iteration of `loop`, or the number of that iteration.
    binary,     ///< [left, right] Arithmetic, `less` or `equal`. The operands are values of `type`.
    convert,    ///< [operand]
    within,     ///< [operand, lowest, highest] The operand, but undefined if it is outside the limits.
    negation,   ///< [condition]
    both,       ///< [condition, condition]
    /// [condition, value, condition, value] One of the values, whose condition then holds. `value` is 0 if
    /// the conditions are opposites.
    choice,
};

struct term {
    term_kind kind = term_kind::undefined;
    operation op = operation::none;
    scalar type = whole_number;
    bool is_condition = false;  ///< It is 0 or 1.
    bool may_be_undefined = false;
    std::uint8_t depth = 0;
    /// Set if the term can change between the iterations of this loop although its operands do not.
    loop_id loop = no_id;
    std::array<term_id, 4> operands{no_id, no_id, no_id, no_id};
    std::uint64_t value = 0;

    bool operator==(const term&) const = default;
};

inline constexpr term_id undefined_term = 0;

/// Whether every value of `inner` is a value of `outer`.
constexpr bool holds_all_of(scalar outer, scalar inner) {
    if (outer == whole_number || outer == inner) return true;
    if (inner == whole_number) return false;
    return size_of(outer) > size_of(inner) && (is_signed(outer) || !is_signed(inner));
}

constexpr bool is_unsigned(scalar type) { return is_integer(type) && !is_signed(type); }

/// Makes terms, and folds what is constant. Terms that are too deep become unknown or undefined.
class term_table {
public:
    /// The innermost loop around the code whose terms are being made.
    loop_id current_loop = no_id;

    term_table() : terms_{term{.may_be_undefined = true, .value = doubt::untracked}}, buckets_(256, no_id) {}

    const term& operator[](term_id id) const { return terms_[id]; }
    std::size_t size() const { return terms_.size(); }
    bool is_full() const { return terms_.size() >= most_terms; }

    term_id constant(std::int64_t value) {
        const bool is_condition = value == 0 || value == 1;
        const auto bits = static_cast<std::uint64_t>(value);
        return shared({.kind = term_kind::constant, .is_condition = is_condition, .value = bits});
    }

    /// Only a `ulong` from 2^63 keeps its type, so that other constants are equal whatever their types.
    CLSAFE_OUT_OF_LINE term_id constant(std::uint64_t bits, scalar type) {
        const auto value = static_cast<std::int64_t>(wrapped(bits, type));
        if (type != scalar::u64 || value >= 0) return constant(value);
        return shared({.kind = term_kind::constant, .type = type, .value = bits});
    }

    std::optional<std::int64_t> constant_value(term_id id) const {
        if (terms_[id].kind != term_kind::constant || terms_[id].type != whole_number) return std::nullopt;
        return static_cast<std::int64_t>(terms_[id].value);
    }

    term_id input(std::size_t index, scalar type) {
        return shared({.kind = term_kind::input, .type = type, .value = index});
    }

    term_id id_below(term_id count, std::size_t serial) {
        return shared({.kind = term_kind::id, .operands = {count, no_id, no_id, no_id}, .value = serial});
    }

    term_id unknown(scalar type, std::uint8_t why) {
        return append({.kind = term_kind::unknown, .type = type, .loop = current_loop, .value = why});
    }

    term_id undefined(std::uint8_t why) {
        return shared({.kind = term_kind::undefined, .may_be_undefined = true, .value = why});
    }

    term_id unknown_condition(std::uint8_t why = doubt::untracked) {
        return append({.kind = term_kind::unknown, .is_condition = true, .loop = current_loop, .value = why});
    }

    term_id carried(scalar type) {
        return append(
            {.kind = term_kind::carried, .type = type, .may_be_undefined = true, .loop = current_loop});
    }

    /// A conversion that keeps every value has no term.
    term_id convert(term_id operand, scalar to) {
        const term& from = terms_[operand];
        if (operand == undefined_term || from.is_condition || holds_all_of(to, from.type)) return operand;
        if (from.kind == term_kind::constant) return constant(from.value, to);
        return shared({.kind = term_kind::convert, .type = to, .operands = {operand, no_id, no_id, no_id}});
    }

    term_id within(term_id operand, std::int64_t lowest, std::int64_t highest) {
        if (operand == undefined_term) return operand;
        if (const auto known = constant_value(operand)) {
            return *known >= lowest && *known <= highest ? operand : undefined_term;
        }
        return shared({.kind = term_kind::within,
                       .may_be_undefined = true,
                       .operands = {operand, constant(lowest), constant(highest), no_id}});
    }

    term_id arithmetic(operation op, scalar type, term_id left, term_id right) {
        if (left == undefined_term || right == undefined_term) return undefined_term;
        if (const term_id folded = fold(op, type, left, right); folded != no_id) return folded;
        const bool divides = op == operation::divide || op == operation::remainder;
        const bool can_overflow = is_signed(type) && op <= operation::shift_left;
        return shared({.kind = term_kind::binary,
                       .op = op,
                       .type = type,
                       .may_be_undefined = divides || can_overflow,
                       .operands = {left, right, no_id, no_id}});
    }

    term_id sum(term_id left, term_id right) { return arithmetic(operation::add, whole_number, left, right); }
    term_id difference(term_id left, term_id right) {
        return arithmetic(operation::subtract, whole_number, left, right);
    }
    term_id product(term_id left, term_id right) {
        return arithmetic(operation::multiply, whole_number, left, right);
    }

    /// Compares the values themselves, so the operands must have been converted to a common type.
    term_id compare(operation op, term_id left, term_id right) {
        if (op == operation::greater) return compare(operation::less, right, left);
        if (op == operation::less_equal) return negation(compare(operation::less, right, left));
        if (op == operation::greater_equal) return negation(compare(operation::less, left, right));
        if (op == operation::not_equal) return negation(compare(operation::equal, left, right));
        if (left == undefined_term || right == undefined_term) return unknown_condition();
        const auto first = constant_value(left);
        const auto second = constant_value(right);
        if (first && second) return constant(op == operation::less ? *first < *second : *first == *second);
        if (op == operation::equal && terms_[left].is_condition && second && (*second == 0 || *second == 1)) {
            return second == 1 ? left : negation(left);
        }
        return shared({.kind = term_kind::binary,
                       .op = op,
                       .is_condition = true,
                       .operands = {left, right, no_id, no_id}});
    }

    /// The condition that an integer is not 0.
    term_id truth(term_id value) { return compare(operation::not_equal, value, constant(0)); }

    term_id negation(term_id condition) {
        if (const auto known = constant_value(condition)) return constant(*known == 0);
        if (terms_[condition].kind == term_kind::negation) return terms_[condition].operands[0];
        return shared({.kind = term_kind::negation,
                       .is_condition = true,
                       .operands = {condition, no_id, no_id, no_id}});
    }

    term_id both(term_id left, term_id right) {
        if (const auto known = constant_value(left)) return *known != 0 ? right : left;
        if (const auto known = constant_value(right)) return *known != 0 ? left : right;
        return shared(
            {.kind = term_kind::both, .is_condition = true, .operands = {left, right, no_id, no_id}});
    }

    term_id either(term_id left, term_id right) { return negation(both(negation(left), negation(right))); }

    bool are_opposite(term_id first, term_id second) const {
        const term& later = terms_[std::max(first, second)];
        return later.kind == term_kind::negation && later.operands[0] == std::min(first, second);
    }

    term_id choice(scalar type, term_id if_first, term_id first, term_id if_second, term_id second) {
        if (first == second || constant_value(if_second) == 0) return first;
        if (constant_value(if_first) == 0) return second;
        term made{.kind = term_kind::choice, .type = type, .operands = {if_first, first, if_second, second}};
        const bool is_exclusive = are_opposite(if_first, if_second);
        if (is_exclusive && terms_[first].is_condition && terms_[second].is_condition) {
            // As logic, the result can guard an access: `if (x < 0) return false; return x < n;`.
            if (constant_value(first) == 0) return both(if_second, second);
            if (constant_value(second) == 0) return both(if_first, first);
            if (constant_value(first) == 1) return either(if_first, second);
            if (constant_value(second) == 1) return either(if_second, first);
        }
        if (!is_exclusive) {
            // Both conditions may hold, so an equal term elsewhere may choose differently.
            made.loop = current_loop;
            made.value = terms_.size();
        }
        return shared(made);
    }

    term_id select(scalar type, term_id condition, term_id if_true, term_id if_false) {
        return choice(type, condition, if_true, negation(condition), if_false);
    }
    term_id minimum(scalar type, term_id left, term_id right) {
        return select(type, compare(operation::less, left, right), left, right);
    }
    term_id maximum(scalar type, term_id left, term_id right) {
        return select(type, compare(operation::less, left, right), right, left);
    }

private:
    static constexpr std::size_t most_terms = 1 << 20;
    static constexpr int most_depth = 96;

    /// A simpler term for an operation with a constant, or none.
    term_id fold(operation op, scalar type, term_id left, term_id right) {
        const auto first = constant_value(left);
        const auto second = constant_value(right);
        const bool commutes = op == operation::add || op == operation::multiply;
        if (!second) return first && commutes ? arithmetic(op, type, right, left) : no_id;
        // The remainder of `INT_MIN % -1` would fit its type, but the operation overflows all the same.
        if (op == operation::remainder && *second == -1) return no_id;
        if (first) return fold_constants(op, type, *first, *second);
        if (*second == (op == operation::multiply ? 1 : 0) && (commutes || op == operation::subtract))
            return left;

        // Merges `(x + 1) + 2`, so that unrolled code stays shallow. With equal signs the overflows are the
        // same.
        const term inner = terms_[left];
        if (op != operation::add || inner.op != op || inner.type != type) return no_id;
        const auto earlier = constant_value(inner.operands[1]);
        if (!earlier || (*earlier < 0) != (*second < 0)) return no_id;
        const term_id total = fold_constants(op, type, *earlier, *second);
        return total == no_id ? no_id : arithmetic(op, type, inner.operands[0], total);
    }

    /// None if the result is undefined, or may be.
    term_id fold_constants(operation op, scalar type, std::int64_t left, std::int64_t right) {
        const auto left_bits = static_cast<std::uint64_t>(left);
        const auto right_bits = static_cast<std::uint64_t>(right);
        if (is_unsigned(type)) {
            const auto result = compute(op, type, left_bits, right_bits);
            return result ? constant(*result, type) : no_id;
        }
        const bool are_small =
            wrapped(left_bits, scalar::i32) == left_bits && wrapped(right_bits, scalar::i32) == right_bits;
        if (!are_small || (op == operation::shift_left && right > 31)) return no_id;
        const auto result = compute(op, scalar::i64, left_bits, right_bits);
        if (!result || (type != whole_number && wrapped(*result, type) != *result)) return no_id;
        return constant(static_cast<std::int64_t>(*result));
    }

    CLSAFE_OUT_OF_LINE term_id append(const term& made) {
        terms_.push_back(made);
        return static_cast<term_id>(terms_.size() - 1);
    }

    /// The id of an equal term if there is one, and otherwise a new id.
    term_id shared(term made) {
        for (const term_id operand : made.operands) {
            if (operand == no_id) break;
            made.depth = std::max(made.depth, static_cast<std::uint8_t>(terms_[operand].depth + 1));
            made.may_be_undefined |= terms_[operand].may_be_undefined && !made.is_condition;
        }
        if (made.depth > most_depth) {
            if (made.is_condition) return unknown_condition();
            return made.may_be_undefined ? undefined_term : unknown(made.type, doubt::untracked);
        }
        if (2 * shared_count_ >= buckets_.size()) grow();
        term_id& found = bucket_of(made);
        if (found != no_id) return found;
        found = append(made);
        ++shared_count_;
        return found;
    }

    term_id& bucket_of(const term& wanted) {
        constexpr std::uint64_t odd_factor = 0x9e3779b97f4a7c15;
        std::uint64_t hash = wanted.value * odd_factor + static_cast<std::uint64_t>(wanted.op);
        for (const term_id operand : wanted.operands) hash = (hash ^ hash >> 32 ^ operand) * odd_factor;
        const std::size_t mask = buckets_.size() - 1;
        std::size_t place = (hash >> 32) & mask;
        while (buckets_[place] != no_id && terms_[buckets_[place]] != wanted) place = (place + 1) & mask;
        return buckets_[place];
    }

    void grow() {
        std::vector<term_id> old(4 * buckets_.size(), no_id);
        old.swap(buckets_);
        for (const term_id id : old) {
            if (id != no_id) bucket_of(terms_[id]) = id;
        }
    }

    std::vector<term> terms_;
    std::vector<term_id> buckets_;  ///< A hash table with open addressing. Its size is a power of two.
    std::size_t shared_count_ = 0;
};

}  // namespace clsafe::detail::symbolic
