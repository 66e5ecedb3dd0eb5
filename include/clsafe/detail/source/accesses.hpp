// What operators and built-ins do to memory: the list of accesses, and which contents decide what.
#pragma once

#include "variables.hpp"

namespace clsafe::detail {

struct access {
    enum class form : std::uint8_t {
        dropped,  ///< Only its address is taken.
        element,  ///< `text` is `p[i]` or `*p`.
        pointer,  ///< `text` is the pointer of `p->m`, of an atomic, or of an output of a built-in.
        vector,   ///< `text` is the pointer of vloadN or vstoreN, and `count` its offset.
        copy,     ///< `text` is one side of an asynchronous copy of `count` elements.
    } is = form::element;
    token_range text{};
    origin_set origins = 0;
    token_range base{};   ///< As in `operand`.
    bool direct = false;  ///< `base` is one argument itself, and `count`, if not empty, is its subscript.
    bool write = false;
    bool feeds_itself = false;  ///< Its index may depend on the memory that it is in.
    token_range count{}, stride{};
    token_range member{};    ///< The `m.n` of `p[i].m.n`, if only that is touched.
    std::uint8_t lanes = 1;  ///< Of a vector access: the elements touched.
    std::uint8_t step = 1;   ///< Those that an offset of one skips.
    bool half = false;
    std::string_view function{};
};

/// The subscript of a direct access, if it is a plain number.
inline std::optional<std::uint32_t> fixed_index(const unit& source, const access& a) {
    const std::string_view digits = a.count.empty() ? "0" : source[a.count.begin].text;
    if (!a.direct || a.count.end > a.count.begin + 1 || digits.size() > 9 ||
        (digits[0] == '0' && digits.size() > 1) || digits.find_first_not_of("0123456789") != digits.npos)
        return std::nullopt;
    std::uint32_t index = 0;
    for (const char digit : digits) index = 10 * index + static_cast<std::uint32_t>(digit - '0');
    return index;
}

class access_recorder {
protected:
    access_recorder(const unit& source, variable_table& variables) : u_{source}, variables_{variables} {}

    /// `*pointer` or `pointer[index]`, or the struct of `pointer->m`.
    operand element(const operand& pointer, token_range text, token_range index, access::form is) {
        // A lane of a vector, or an element of an opaque member, lies within what was already accessed.
        if (pointer.levels == 0) return part_of(pointer);
        operand result{.owner = pointer.own_array ? pointer.owner : nullptr};
        if (pointer.levels > 1) {
            result.origins = pointer.origins, result.levels = pointer.levels - 1;
            result.own_array = pointer.own_array;
            if (variable_table::holds_pointers(pointer))
                result.place = pointer.place,
                result.drifted = std::max(pointer.place->drifted, drift::recast);
            else
                result.base = pointer.base;
            return result;
        }
        result.stored = true, result.stored_in = pointer.origins, result.base = pointer.base;
        if (pointer.own_array) return result;
        steering_ |= read_;
        loaded_ = pointer.origins;
        if ((pointer.origins & ~elsewhere) == 0) return result;
        access& a = record(is, text, pointer);
        a.direct = !pointer.base.empty() && pointer.drifted == drift::none && std::has_single_bit(a.origins);
        if (a.direct) a.count = index;
        a.feeds_itself = (read_ & a.origins) != 0;
        result.access = accesses_.size();
        return result;
    }

    /// The member whose name is the token at `name`.
    operand member(const operand& object, std::size_t name) {
        if (variable* const m = variables_.member(u_[name].text)) {
            if (m->stars > 0 && object.access != 0)
                return {.origins = elsewhere, .levels = m->levels, .stored_in = object.stored_in};
            if (m->stars > 0)
                return {.origins = m->origins,
                        .levels = m->levels,
                        .drifted = m->drifted,
                        .place = m,
                        .owner = object.owner};
            operand array = object.owner != nullptr
                                ? operand{.origins = elsewhere, .owner = object.owner, .own_array = true}
                                : address_of(object);
            array.levels = m->levels;
            return array;
        }
        operand result = part_of(object);
        if (object.access == 0 || object.is_part || !variables_.is_field(u_[name].text)) return result;
        token_range& path = accesses_[object.access - 1].member;
        path = {path.empty() ? name : path.begin, name + 1};
        result.is_part = !u_[name + 1].is('.');
        return result;
    }

    operand address_of(const operand& object) {
        if (object.access != 0) accesses_[object.access - 1].is = access::form::dropped;
        if (object.stored) loaded_ = 0;
        if (object.owner != nullptr) variables_.escape(*object.owner);
        if (object.levels == 0)
            return {
                .origins = object.stored ? object.stored_in : elsewhere, .levels = 1, .base = object.base};
        if (object.place == nullptr)
            return {.origins = object.origins, .levels = object.levels + 1, .base = object.base};
        variables_.lose(object);
        variables_.add(*object.place, elsewhere);
        return {.origins = elsewhere, .levels = object.levels + 1};
    }

    /// An assignment or increment, at the token `at`.
    void write_to(const operand& target, std::size_t at) {
        if (target.access != 0) accesses_[target.access - 1].write = true;
        stored_ |= target.owner == nullptr || target.owner->escaped ? seen_ : 0;
        if (target.owner == nullptr) return;
        target.owner->changed_at = at;
        variables_.grow(target.owner->inputs, seen_ | (target.owner->declared_at < control_ ? elsewhere : 0));
    }

    void builtin(std::string_view name, const std::vector<token_range>& texts,
                 const std::vector<operand>& arguments) {
        const bool stores = name.starts_with("vstore");
        const bool copies = one_of(name, "async_work_group_copy async_work_group_strided_copy") &&
                            arguments.size() >= 4 && is_pure({texts[0].begin, texts.back().begin});
        if (name.starts_with("write_image")) stored_ |= read_;
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (arguments[i].levels == 0 || one_of(name, "prefetch printf wait_group_events")) continue;
            const bool last = i > 0 && i + 1 == arguments.size();
            steering_ |= read_;
            loaded_ |= arguments[i].origins;
            if (!name.starts_with("vload")) stored_ |= read_ | loaded_;
            access& a = record(access::form::pointer, texts[i], arguments[i]);
            a.write = true;
            if (copies && i < 2) {
                a.is = access::form::copy, a.count = texts[2], a.write = i == 0;
                if (contains(name, "strided") && (a.origins & variables_.in_space(binding::local)) == 0)
                    a.stride = texts[3];
            } else if (last && (stores || name.starts_with("vload"))) {
                const std::string_view stem = name.substr(0, name.find("_rt"));
                a.is = access::form::vector, a.count = texts[i - 1], a.write = stores;
                a.half = contains(name, "_half");
                a.lanes = lanes_of_suffix(stem.substr(stem.find_last_not_of("0123456789") + 1));
                a.step = a.lanes == 3 && contains(name, "a_half") ? std::uint8_t{4} : a.lanes;
            } else if (name.starts_with("atom") && i == 0) {
                a.write = !name.starts_with("atomic_load");
            } else if (!last || !one_of(name, "sincos fract frexp modf remquo lgamma_r")) {
                variables_.lose(arguments[i]);
                a.is = access::form::dropped;
            }
            if ((a.origins & ~elsewhere) == 0) accesses_.pop_back();
        }
    }

    /// Whether the text can be evaluated a second time.
    bool is_pure(token_range r) const {
        for (std::size_t i = r.begin; i < r.end; ++i)
            if (u_[i].is_assignment() || u_[i].is_increment() || u_[i].text.starts_with("atom") ||
                !u_.functions_named(u_[i].text).empty())
                return false;
        return true;
    }

    void depend_on(origin_set memory) { read_ |= memory, seen_ |= memory; }

    const unit& u_;
    variable_table& variables_;
    std::vector<access> accesses_;  ///< An access comes after those inside it.
    std::string_view function_;

    // Sets of memory whose contents are used.
    origin_set loaded_ = 0;    ///< By the latest access, unless it turns out that only its address is taken.
    origin_set read_ = 0;      ///< By the operand in hand.
    origin_set seen_ = 0;      ///< By the full expression so far.
    origin_set steering_ = 0;  ///< In any address or condition.
    origin_set stored_ = 0;    ///< In any value that is written to memory.
    /// Where the innermost statement starts whose execution depends on memory; 0 if there is none.
    std::size_t control_ = 0;

private:
    access& record(access::form is, token_range text, const operand& pointer) {
        return accesses_.emplace_back(access{
            .is = is, .text = text, .origins = pointer.origins, .base = pointer.base, .function = function_});
    }

    static operand part_of(operand object) {
        object.origins = 0, object.levels = 0, object.place = nullptr, object.null = false;
        object.own_array = false, object.is_part = true;
        return object;
    }
};

}  // namespace clsafe::detail
