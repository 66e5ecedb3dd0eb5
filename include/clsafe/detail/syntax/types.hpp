// The types of OpenCL C, and their sizes and alignments on the device.
//
// All types of one source live in a `type_table` and are named by a `type_id`. A type never changes once it
// is added, so `const __global float` is a copy of `float` with two qualifiers set. A type that clsafe does
// not know, such as a vendor's, is `unknown_type`. It makes unknown only what is computed from it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "../lex/builtin_type.hpp"

namespace clsafe::detail {

using type_id = std::uint32_t;
using token_id = std::uint32_t;

/// Stands for "none" in every kind of id.
inline constexpr std::uint32_t no_id = 0xffffffff;

/// `unstated` is private memory, or in a pointer of OpenCL C 2.0 the generic address space.
enum class address_space : std::uint8_t { unstated, private_memory, global, constant, local };

enum class type_kind : std::uint8_t {
    unknown,
    void_type,
    number,  ///< A scalar or a vector. Enums, `bool`, `size_t` and the atomic types are numbers too.
    pointer,
    array,
    record,  ///< A struct or a union.
    function,
    image,
    opaque,  ///< A sampler, an event or the like.
};

struct type {
    type_kind kind = type_kind::unknown;
    builtin_type number;
    bool is_bool = false;         ///< A conversion to it gives 0 or 1.
    bool is_signed_char = false;  ///< It holds what `char` does, but overloads tell the two apart.
    bool is_portable = true;  ///< False for enums, `bool` and `size_t`, which no host type matches exactly.
    bool is_const = false;
    bool is_volatile = false;
    bool is_write_only = false;  ///< Of an image.
    bool is_read_write = false;
    bool is_flexible = false;                       ///< An array that is declared with `[]` or `[0]`.
    address_space space = address_space::unstated;  ///< The elements of an array have the array's.
    token_id space_token = no_id;                   ///< The keyword that stated the address space.
    type_id target = 0;            ///< What a pointer points to, an array holds or a function returns.
    std::uint32_t record = no_id;  ///< An index into `type_table::records`.
    std::uint64_t length = 0;      ///< Of an array. 0 if it is not known.
    std::uint64_t alignment = 0;   ///< Set by an attribute on a typedef. Otherwise 0.
    std::string_view name;         ///< The latest typedef of it, or the name of an image or opaque type.
};

struct record_member {
    std::string_view name;  ///< Empty for an anonymous struct or union.
    type_id type = 0;
    std::uint64_t offset = 0;
    std::uint64_t stated_alignment = 0;
    bool is_packed = false;  ///< It may be less aligned than its type.
};

struct record_type {
    std::string_view tag;
    bool is_union = false;
    std::vector<record_member> members;
    std::uint64_t size = 0;
    std::uint64_t alignment = 0;        ///< 0 if the record is incomplete, or its layout is not known.
    int depth = 0;                      ///< How deeply records nest in it.
    bool has_early_attributes = false;  ///< A declaration before its definition may have changed its layout.
};

inline constexpr type_id unknown_type = 0;
inline constexpr type_id void_type = 1;

class type_table {
public:
    std::deque<record_type> records;

    /// `address_bytes` is the size of a pointer on the device.
    explicit type_table(unsigned address_bytes) : address_bytes_{address_bytes} {
        add({});
        type nothing;
        nothing.kind = type_kind::void_type;
        add(nothing);
    }

    const type& operator[](type_id id) const { return at(id); }
    unsigned address_bytes() const { return address_bytes_; }

    CLSAFE_OUT_OF_LINE type_id add(const type& made) {
        types_.push_back(made);
        return static_cast<type_id>(types_.size() - 1);
    }

    type_id number(builtin_type wanted) {
        if (!wanted) return unknown_type;
        type_id& known = numbers_.at(static_cast<std::size_t>(wanted.element) * 17 + wanted.lanes);
        if (known == unknown_type) {
            type made;
            made.kind = type_kind::number;
            made.number = wanted;
            known = add(made);
        }
        return known;
    }
    type_id number(scalar element) { return number(builtin_type{element, 1}); }

    scalar size_type() const { return address_bytes_ == 4 ? scalar::u32 : scalar::u64; }
    scalar difference_type() const { return address_bytes_ == 4 ? scalar::i32 : scalar::i64; }

    CLSAFE_OUT_OF_LINE type_id pointer_to(type_id target) {
        type made;
        made.kind = type_kind::pointer;
        made.target = target;
        return add(made);
    }

    type_id array_of(type_id element, std::uint64_t length) {
        type made;
        made.kind = type_kind::array;
        made.target = element;
        made.length = length;
        made.is_const = at(element).is_const;
        made.space = at(element).space;
        made.space_token = at(element).space_token;
        return add(made);
    }

    /// `base` with the qualifiers and the address space of `outer` added to its own.
    type_id qualified(type_id base, const type& outer) {
        if (!outer.is_const && !outer.is_volatile && outer.space == address_space::unstated) return base;
        type made = at(base);
        made.is_const |= outer.is_const;
        made.is_volatile |= outer.is_volatile;
        if (outer.space != address_space::unstated) {
            made.space = outer.space;
            made.space_token = outer.space_token;
        }
        if (made.kind == type_kind::array) made.target = qualified(made.target, outer);
        return add(made);
    }

    /// The type of an expression's value: an array stands for a pointer to its first element.
    type_id decayed(type_id id) { return is_array(id) ? pointer_to(at(id).target) : id; }

    bool is_array(type_id id) const { return at(id).kind == type_kind::array; }
    bool is_pointer(type_id id) const { return at(id).kind == type_kind::pointer; }
    bool is_pointer_or_array(type_id id) const { return is_pointer(id) || is_array(id); }
    bool is_number(type_id id) const { return at(id).kind == type_kind::number; }
    bool is_vector(type_id id) const { return is_number(id) && at(id).number.lanes > 1; }
    bool is_scalar_integer(type_id id) const {
        return is_number(id) && !is_vector(id) && is_integer(at(id).number.element);
    }

    /// What an array of any number of dimensions holds. For any other type, that type.
    CLSAFE_OUT_OF_LINE type_id innermost(type_id id) const {
        while (is_array(id)) id = at(id).target;
        return id;
    }

    /// In bytes. 0 if it is not known.
    CLSAFE_OUT_OF_LINE std::uint64_t size_of(type_id id) const {
        const type& measured = at(id);
        switch (measured.kind) {
            case type_kind::number:
                return measured.number.size();
            case type_kind::pointer:
                return address_bytes_;
            case type_kind::record:
                return records[measured.record].size;
            case type_kind::array:
                return measured.length * size_of(measured.target);
            default:
                return 0;
        }
    }

    /// In bytes. 0 if it is not known.
    std::uint64_t alignment_of(type_id id) const {
        const type& measured = at(id);
        if (measured.alignment != 0) return measured.alignment;
        if (measured.kind == type_kind::record) return records[measured.record].alignment;
        if (measured.kind == type_kind::array) return alignment_of(measured.target);
        return size_of(id);
    }

    /// Whether two types are the same apart from their outermost qualifiers.
    CLSAFE_OUT_OF_LINE bool same(type_id first, type_id second) const {
        const type& left = at(first);
        const type& right = at(second);
        if (left.kind != right.kind || left.kind == type_kind::unknown) return false;
        if (left.kind == type_kind::image || left.kind == type_kind::opaque) {
            return left.name == right.name && left.is_write_only == right.is_write_only &&
                   left.is_read_write == right.is_read_write;
        }
        if (!is_pointer_or_array(first)) {
            return left.number == right.number && left.is_bool == right.is_bool &&
                   left.is_signed_char == right.is_signed_char && left.record == right.record;
        }
        const type& left_target = at(left.target);
        const type& right_target = at(right.target);
        return left.length == right.length && left_target.is_const == right_target.is_const &&
               left_target.is_volatile == right_target.is_volatile && same_space(left_target, right_target) &&
               same(left.target, right.target);
    }

    static bool same_space(const type& left, const type& right) {
        return std::max(left.space, address_space::private_memory) ==
               std::max(right.space, address_space::private_memory);
    }

private:
    CLSAFE_OUT_OF_LINE const type& at(type_id id) const { return types_[id]; }

    std::deque<type> types_;  ///< A deque, so that references stay valid while types are added.
    std::array<type_id, 12 * 17> numbers_{};
    unsigned address_bytes_;
};

}  // namespace clsafe::detail
