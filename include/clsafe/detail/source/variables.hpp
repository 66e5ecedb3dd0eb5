// The variables of a kernel's code: for each, the kernel arguments that it may point into or depend on.
#pragma once

#include <bit>
#include <deque>
#include <map>
#include <utility>

#include "reach.hpp"

namespace clsafe::detail {

/// Bit i stands for the kernel's i-th pointer parameter.
using origin_set = std::uint64_t;
inline constexpr std::size_t max_traced_pointers = 63;
/// Anywhere else: a private or program-scope array, or an address of unknown descent.
inline constexpr origin_set elsewhere = origin_set{1} << max_traced_pointers;

inline std::size_t first_slot(origin_set origins) {
    return static_cast<std::size_t>(std::countr_zero(origins));
}

/// How far a pointer may be from the argument that it came from.
enum class drift : std::uint8_t {
    none,
    recast,  ///< The same address, or null, but perhaps of another type.
    moved,
};

struct variable {
    origin_set origins = 0;
    origin_set allowed = ~origin_set{0};  ///< The origins that fit its address space.
    origin_set inputs = 0;                ///< The memory on whose contents its value may depend.
    drift drifted = drift::none;
    int levels = 0;  ///< How many subscripts lead to an element.
    int stars = 0;
    bool holds_pointers = false;  ///< An array of pointers, or a pointer to one.
    bool is_type = false;
    bool own_array = false;  ///< An array that no other work-item can write.
    bool escaped = false;    ///< Its address is taken.
    bool opaque = false;     ///< A member name that structs use in different ways, or a packed array.
    std::string element;     ///< Its type's words, without the qualifiers.
    std::size_t declared_at = 0, changed_at = 0;
    std::vector<std::size_t> constant_keywords;  ///< Each `__constant` that is part of its type.
};

/// What an expression yields.
struct operand {
    origin_set origins = 0;  ///< Of a pointer, or of an integer that was made from one.
    int levels = 0;
    drift drifted = drift::moved;
    token_range base{};  ///< Text that gives the unmoved pointer that it was made from, if there is any.
    variable* place = nullptr;  ///< The variable that an assignment to it replaces.
    variable* owner = nullptr;  ///< The variable that it is, or is a part of.
    bool own_array = false;     ///< It is an array inside `owner`, and not yet a pointer.
    bool stored = false;        ///< It is in memory, at an address with the origins `stored_in`.
    origin_set stored_in = 0;
    std::size_t access = 0;  ///< If stored: its entry in the list of accesses, from 1.
    bool is_part = false;    ///< It is less than what that access names.
    bool null = false;
};

class variable_table {
public:
    origin_set untraced = 0;  ///< Arguments whose pointers go where their use cannot be followed.
    bool changed = false;

    variable_table(const unit& source, std::span<const binding> pointers) : source_{&source} {
        for (std::size_t i = 0; i < pointers.size() && i < max_traced_pointers; ++i)
            in_space_[pointers[i]] |= origin_set{1} << i;
        for (const token& t : source.text.tokens)
            packs_ |= t.kind == token_kind::pragma ? contains(t.text, "pack")
                                                   : t.is("packed") || t.is("__packed__");
    }

    origin_set in_space(binding space) { return in_space_[space]; }

    std::size_t open_scope() const { return declared_.size(); }
    void close_scope(std::size_t mark) {
        for (; declared_.size() > mark; declared_.pop_back()) visible_[declared_.back()].pop_back();
    }
    variable* find(std::string_view name) {
        const auto found = visible_.find(name);
        return found == visible_.end() || found->second.empty() ? nullptr : found->second.back();
    }

    /// The variable of a declarator, or of an abstract type. It is the same one in every pass.
    variable& described(token_range specifiers, token_range declarator) {
        const auto [entry, fresh] = by_position_.try_emplace({specifiers.begin, declarator.begin});
        if (fresh) describe(entry->second, specifiers, declarator);
        return entry->second;
    }

    variable& described(token_range declaration) {
        const std::size_t split = source_->read_specifiers(declaration).end;
        return described({declaration.begin, split}, {split, declaration.end});
    }

    void make_visible(variable& v, token_range declarator) {
        const std::size_t name = source_->declared_name(declarator);
        if (name == declarator.end) return;
        visible_[(*source_)[name].text].push_back(&v);
        declared_.push_back((*source_)[name].text);
        last_declared_[declared_.back()] = name;
    }

    /// Where the latest declaration of that name was met, even if its scope has ended.
    std::size_t last_declared(std::string_view name) { return last_declared_[name]; }

    /// Declares an enum's constants, or a struct's members, which are told apart by name alone.
    void declare_members(token_range specifiers) {
        const unit& u = *source_;
        const std::size_t body = u.read_specifiers(specifiers).body;
        if (body == 0) return;
        if (u[body - 1].is("enum") || u[body - 2].is("enum")) {
            for (const token_range item : u.split(u.inside(body), ','))
                make_visible(described({body, body}, item), item);
            return;
        }
        for (const token_range line : u.split(u.inside(body), ';')) {
            const token_range type{line.begin, u.read_specifiers(line).end};
            declare_members(type);
            for (const token_range declarator : u.split({type.end, line.end}, ','))
                declare_member(u[u.declared_name(declarator)].text, described(type, declarator));
        }
    }

    /// Whether the name can only be a struct's member, and not a vector's lanes.
    bool is_field(std::string_view name) const {
        const auto only = [](std::string_view text, const char* set) {
            return text.find_first_not_of(set) == text.npos;
        };
        return members_.contains(name) && !only(name, "xyzw") && !only(name, "rgba") &&
               !one_of(name, "lo hi even odd") &&
               !((name[0] | 0x20) == 's' && only(name.substr(1), "0123456789abcdefABCDEF"));
    }

    /// Null unless the member is a pointer or an array that can be followed.
    variable* member(std::string_view name) {
        const auto found = members_.find(name);
        if (found == members_.end()) return nullptr;
        variable& v = *found->second;
        if (v.opaque && v.holds_pointers) untraced |= in_braces_.origins;
        if (v.opaque || v.levels == 0 || (v.stars == 0 && !is_field(name))) return nullptr;
        if (v.stars > 0) add(v, in_braces_.origins), move(v, in_braces_.drifted);
        return &v;
    }

    void add(variable& v, origin_set origins) { grow(v.origins, origins & v.allowed); }
    void grow(origin_set& set, origin_set more) {
        changed |= (more & ~set) != 0;
        set |= more;
    }
    void move(variable& v, drift by) {
        changed |= by > v.drifted;
        v.drifted = std::max(v.drifted, by);
    }
    void escape(variable& v) {
        changed |= !v.escaped;
        v.escaped = true;
        grow(v.inputs, elsewhere);
    }

    /// Notes that nothing more is known of what happens to a value.
    void lose(const operand& from) {
        if (from.levels > 0) untraced |= from.origins;
        if (holds_pointers(from)) add(*from.place, elsewhere);
    }

    void assign(variable* to, const operand& from) {
        if (to == nullptr) return lose(from);
        const bool same_type =
            from.place != nullptr && from.place->element == to->element && from.levels == to->levels;
        move(*to,
             from.null ? drift::recast : std::max(from.drifted, same_type ? drift::none : drift::recast));
        if ((from.levels > 0 && to->levels == 0) || (from.levels > 1 && to->holds_pointers) ||
            holds_pointers(from)) {
            lose(from);
            to->levels > 0 ? add(*to, elsewhere) : grow(to->inputs, elsewhere);
        } else if (to->levels > 0 && from.levels == 0 && !from.null) {
            untraced |= from.stored_in;
            add(*to, elsewhere);
        } else {
            add(*to, from.origins);
        }
    }

    /// What is assigned through `reference` is assigned to `target`.
    void link(variable& reference, variable& target) {
        add(reference, target.origins), add(target, reference.origins);
        move(reference, drift::moved), move(target, drift::moved);
        escape(target);
    }

    /// A value in an initialiser list may go to any member.
    void assign_in_braces(variable& to, const operand& from) {
        if (to.stars > 0) return assign(&to, from);
        if (holds_pointers(from)) lose(from);
        if (from.levels > 0) add(in_braces_, from.origins), move(in_braces_, from.drifted);
    }

    static bool holds_pointers(const operand& value) {
        return value.levels > 1 && value.place != nullptr && value.place->holds_pointers;
    }

    template <class Each>
    void for_each(Each each) {
        for (auto& entry : by_position_) each(entry.second);
    }

private:
    void declare_member(std::string_view name, variable& v) {
        variable& first = *members_.try_emplace(name, &v).first->second;
        move(first, drift::recast);
        // The address of a packed array's element would lose what the compiler knows of its alignment.
        if (first.levels != v.levels || first.stars != v.stars || first.allowed != v.allowed ||
            (packs_ && v.stars == 0))
            first.opaque = true, first.holds_pointers |= v.stars > 0 || first.stars > 0;
        if (&first == &v) return;
        for (const std::size_t keyword : std::exchange(v.constant_keywords, {}))
            first.constant_keywords.push_back(keyword);
    }

    void describe(variable& v, token_range specifiers, token_range declarator) {
        const unit& u = *source_;
        const unit::specifiers named = u.read_specifiers(specifiers);
        if (const variable* type = find(named.name); type != nullptr && type->is_type && !named.is_tag)
            v = *type;
        v.is_type = false;
        v.element.clear();
        v.declared_at = declarator.begin;
        for (std::size_t i = specifiers.begin; i < specifiers.end; i = u.partner(i) + 1) {
            if (!unit::is_qualifier(u[i])) v.element += u.spelling({i, u.partner(i) + 1}) + ' ';
            v.is_type |= u[i].is("typedef");
            if (u[i].is_keyword("global")) v.allowed = elsewhere | in_space(binding::global);
            if (u[i].is_keyword("local")) v.allowed = elsewhere | in_space(binding::local);
            if (!u[i].is_keyword("constant")) continue;
            v.allowed = elsewhere | in_space(binding::constant);
            v.constant_keywords.push_back(i);
        }
        bool bracketed = false;
        for (std::size_t i = declarator.begin; i < declarator.end && !u[i].is('='); ++i) {
            if (u[i].is_attribute()) i = u.partner(i + 1);
            bracketed |= u[i].is('(');
            if (u[i].is('[')) v.holds_pointers |= v.stars > 0 && !bracketed, ++v.levels, i = u.partner(i);
            if (u[i].is('*')) v.holds_pointers |= v.stars > 0, ++v.stars, ++v.levels;
        }
    }

    const unit* source_;
    std::map<binding, origin_set> in_space_;
    std::map<std::pair<std::size_t, std::size_t>, variable> by_position_;
    std::unordered_map<std::string_view, std::vector<variable*>> visible_;
    std::unordered_map<std::string_view, variable*> members_;
    std::unordered_map<std::string_view, std::size_t> last_declared_;
    std::vector<std::string_view> declared_;
    variable in_braces_;
    bool packs_ = false;
};

}  // namespace clsafe::detail
