// The variables of a kernel's code, and for each the kernel arguments that it may point into.
#pragma once

#include <bit>
#include <deque>
#include <map>

#include "reach.hpp"

namespace clsafe::detail {

/// Bit i stands for the kernel's i-th pointer parameter.
using origin_set = std::uint64_t;
inline constexpr std::size_t max_traced_pointers = 63;
/// Anywhere else: a private or program-scope array, or an address of unknown descent.
inline constexpr origin_set elsewhere = origin_set{1} << max_traced_pointers;

struct variable {
    origin_set origins = 0;
    origin_set allowed = ~origin_set{0};  ///< The origins that fit its address space.
    int levels = 0;                       ///< How many subscripts lead to an element.
    int stars = 0;
    bool holds_pointers = false;  ///< An array of pointers, or a pointer to one.
    bool is_type = false;
    bool ambiguous = false;  ///< A member name that structs use in different ways.
};

/// What an expression yields.
struct operand {
    origin_set origins = 0;  ///< Of a pointer, or of an integer that was made from one.
    int levels = 0;
    variable* place = nullptr;  ///< The variable that an assignment to it changes.
    origin_set stored_in = 0;   ///< For an element in memory: the origins of its address.
    std::size_t access = 0;     ///< For such an element: its entry in the list of accesses, from 1.
    bool null = false;
};

class variable_table {
public:
    origin_set untraced = 0;  ///< Arguments whose pointers go where their use cannot be followed.
    bool changed = false;
    /// Each `__constant` keyword, with the variables whose type it is part of.
    std::multimap<std::size_t, const variable*> constant_keywords;

    variable_table(const unit& source, std::span<const binding> pointers) : source_{&source} {
        for (std::size_t i = 0; i < pointers.size() && i < max_traced_pointers; ++i)
            in_space_[pointers[i]] |= origin_set{1} << i;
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
    }

    /// Members are told apart by name alone.
    void declare_members(token_range specifiers) {
        const unit& u = *source_;
        const std::size_t body = u.read_specifiers(specifiers).body;
        if (body == 0 || u[body - 1].is("enum") || u[body - 2].is("enum")) return;
        for (const token_range line : u.split(u.inside(body), ';')) {
            const token_range type{line.begin, u.read_specifiers(line).end};
            declare_members(type);
            for (const token_range declarator : u.split({type.end, line.end}, ',')) {
                variable& v = described(type, declarator);
                variable& first =
                    *members_.try_emplace(u[u.declared_name(declarator)].text, &v).first->second;
                first.ambiguous |=
                    first.levels != v.levels || first.stars != v.stars || first.allowed != v.allowed;
            }
        }
    }

    variable* member(std::string_view name) {
        const auto found = members_.find(name);
        if (found == members_.end() || found->second->ambiguous) return nullptr;
        variable& v = *found->second;
        const bool swizzle = name.size() <= 4 && name.find_first_not_of("xyzw") == name.npos;
        if (v.stars == 0) return swizzle || one_of(name, "lo hi even odd r g b a") ? nullptr : &v;
        add(v, in_braces_);
        return &v;
    }

    void add(variable& v, origin_set origins) {
        const origin_set before = v.origins;
        v.origins |= origins & v.allowed;
        changed |= v.origins != before;
    }

    /// Notes that nothing more is known of what happens to a value.
    void lose(const operand& from) {
        if (from.levels > 0) untraced |= from.origins;
        if (from.levels > 1 && from.place != nullptr && from.place->holds_pointers)
            add(*from.place, elsewhere);
    }

    void assign(variable* to, const operand& from) {
        if (to == nullptr || (from.levels > 0 && to->levels == 0) ||
            (from.levels > 1 && to->holds_pointers) ||
            (from.levels > 1 && from.place != nullptr && from.place->holds_pointers)) {
            lose(from);
            if (to != nullptr && to->levels > 0) add(*to, elsewhere);
        } else if (to->levels > 0 && from.levels == 0 && !from.null) {
            untraced |= from.stored_in;
            add(*to, elsewhere);
        } else {
            add(*to, from.origins);
        }
    }

    /// A value in an initialiser list may go to any member.
    void assign_in_braces(variable& to, const operand& from) {
        if (to.holds_pointers) return assign(&to, from);
        if (from.levels == 0) return;
        changed |= (from.origins & ~in_braces_) != 0;
        in_braces_ |= from.origins;
    }

private:
    void describe(variable& v, token_range specifiers, token_range declarator) {
        const unit& u = *source_;
        if (const variable* type = find(u.read_specifiers(specifiers).name); type != nullptr && type->is_type)
            v = *type;
        v.is_type = false;
        for (std::size_t i = specifiers.begin; i < specifiers.end; i = u.partner(i) + 1) {
            v.is_type |= u[i].is("typedef");
            if (u[i].is_keyword("global")) v.allowed = elsewhere | in_space(binding::global);
            if (u[i].is_keyword("local")) v.allowed = elsewhere | in_space(binding::local);
            if (!u[i].is_keyword("constant")) continue;
            v.allowed = elsewhere | in_space(binding::constant);
            constant_keywords.emplace(i, &v);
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
    std::vector<std::string_view> declared_;
    origin_set in_braces_ = 0;
};

}  // namespace clsafe::detail
