// Finds the subscripts that a counted loop moves by a fixed stride. If the first and the last of them lie in
// the argument, so do all.
#pragma once

#include "accesses.hpp"

namespace clsafe::detail {

/// A subscript that is a sum of products, each with at most one factor that depends on the counter.
struct strided_index {
    token_range text;
    std::vector<token_range> leaves;  ///< In order: each use of the counter, and each part without one.
};

/// `for (setup; counter < bound; counter += step)`, or with `<=` or `++`.
struct counted_loop {
    std::size_t keyword = 0, counter = 0;
    token_range setup{}, bound{}, step{};  ///< The step is empty for `++`.
    bool inclusive = false;
    std::vector<strided_index> indices{};
};

class stride_finder {
public:
    /// Call after walking the body, in the scope of the head. `inside` are the accesses of the body.
    static counted_loop run(const unit& source, variable_table& variables, std::size_t keyword,
                            token_range body, std::span<const access> inside) {
        stride_finder finder{source, variables, body};
        counted_loop found{keyword};
        if (!finder.read_head(found)) return {};
        // Only what is sure to be evaluated may be evaluated beforehand.
        std::size_t certain = body.begin;
        while (certain < body.end && !one_of(source[certain].text, "if switch ? && || continue break"))
            ++certain;
        for (const access& a : inside) {
            if (a.is != access::form::element || !a.direct || a.count.empty() || a.count.end > certain)
                continue;
            if (strided_index index{a.count, {}}; finder.is_linear(a.count, index.leaves, 0))
                found.indices.push_back(std::move(index));
        }
        return found;
    }

private:
    stride_finder(const unit& source, variable_table& variables, token_range body)
        : u_{source}, variables_{variables}, body_{body} {}

    bool read_head(counted_loop& l) {
        const std::vector<token_range> parts = u_.split(u_.inside(l.keyword + 1), ';');
        const token_range condition = parts[1], step = parts[2];
        if (condition.end < condition.begin + 3 || step.end < step.begin + 2) return false;
        l.setup = parts[0], l.counter = condition.begin, l.bound = {condition.begin + 2, condition.end};
        l.inclusive = u_[l.counter + 1].is("<=");
        counter_ = u_[l.counter].text;
        const bool adds = u_[step.begin].is(counter_) && u_[step.begin + 1].is("+=");
        if (adds) l.step = {step.begin + 2, step.end};
        const std::string spelled = join({u_[step.begin].text, u_[step.begin + 1].text});
        const bool increments = step.end == step.begin + 2 &&
                                (spelled == join({"++", counter_}) || spelled == join({counter_, "++"}));
        return (l.inclusive || u_[l.counter + 1].is('<')) && is_steady(l.counter) && is_operand(l.bound) &&
               (increments || (adds && is_operand(l.step) && !divides(l.step)));
    }

    /// Whether the token names a plain variable that the body neither changes nor hides.
    bool is_steady(std::size_t i) const {
        const variable* const v = variables_.find(u_[i].text);
        return v != nullptr && !v->is_type && v->levels == 0 && !v->escaped &&
               !contains(v->element, "typeof") && !contains(v->element, "__auto_type") &&
               (v->changed_at < body_.begin || v->changed_at >= body_.end) &&
               variables_.last_declared(u_[i].text) < body_.begin;
    }

    bool is_type(std::size_t i) const {
        const variable* const v = variables_.find(u_[i].text);
        return v != nullptr
                   ? v->is_type && v->levels == 0 && variables_.last_declared(u_[i].text) < body_.begin
                   : builtin_named(u_[i].text) || one_of(u_[i].text, "unsigned signed size_t");
    }

    /// Whether it has one value throughout the loop, and no effect.
    bool is_invariant(token_range r) const {
        for (std::size_t i = r.begin; i < r.end; ++i) {
            const token& t = u_[i];
            const bool harmless = t.kind == token_kind::symbol
                                      ? !t.is_assignment() && !t.is_increment() &&
                                            !one_of(t.text, "-> [ {") && (!t.is('*') || follows_operand(i))
                                  : !t.is_word()      ? t.kind == token_kind::number
                                  : u_[i - 1].is('.') ? variables_.member(t.text) == nullptr
                                  : u_[i + 1].is('(') ? is_pure_builtin(t.text)
                                                      : !t.is(counter_) && (is_steady(i) || is_type(i));
            if (!harmless) return false;
        }
        return !r.empty();
    }

    /// Whether the operator at `i` is a binary one.
    bool follows_operand(std::size_t i) const {
        if (!u_[i - 1].is(')')) return u_[i - 1].kind != token_kind::symbol && !is_type(i - 1);
        return !is_type(i - 2);
    }

    bool is_pure_builtin(std::string_view name) const {
        return u_.functions_named(name).empty() &&
               (name.starts_with("get_") || one_of(name, "min max clamp abs mul24 mad24"));
    }

    /// Whether it is invariant, and binds more tightly than a comparison.
    bool is_operand(token_range r) const {
        for (std::size_t i = r.begin; i < r.end; i = u_.partner(i) + 1)
            if (u_[i].kind == token_kind::symbol && !one_of(u_[i].text, "( . + - * / % << >>")) return false;
        return is_invariant(r);
    }

    bool is_linear(token_range r, std::vector<token_range>& leaves, int depth) const {
        if (r.empty() || depth > 16) return false;
        if (is_invariant(r) || (r.end == r.begin + 1 && u_[r.begin].is(counter_)))
            return leaves.push_back(r), true;
        if (u_[r.begin].is('(') && u_.partner(r.begin) + 1 == r.end)
            return is_linear(u_.inside(r.begin), leaves, depth + 1);
        std::vector<token_range> terms{r};
        for (std::size_t i = r.begin; i < r.end; i = u_.partner(i) + 1) {
            if (u_[i].kind != token_kind::symbol || u_[i].is('(') || u_[i].is('.')) continue;
            if (!follows_operand(i) || !one_of(u_[i].text, "+ - * / %")) return false;
            if (u_[i].is('+') || u_[i].is('-')) terms.back().end = i, terms.push_back({i + 1, r.end});
        }
        const bool is_product = terms.size() == 1;
        if (is_product) terms = u_.split(r, '*');
        int moving = 0;
        for (const token_range part : terms) {
            // `k * a / b` is not `k * (a / b)`.
            moving += is_invariant(part) ? 0 : 1;
            if (terms.size() == 1 ||
                (is_product && (u_.split(part, '/').size() > 1 || u_.split(part, '%').size() > 1)) ||
                !is_linear(part, leaves, depth + 1))
                return false;
        }
        return !is_product || moving == 1;
    }

    /// A step must not: the loop itself may never evaluate it.
    bool divides(token_range r) const {
        for (std::size_t i = r.begin; i < r.end; ++i)
            if (u_[i].is('/') || u_[i].is('%')) return true;
        return false;
    }

    const unit& u_;
    variable_table& variables_;
    token_range body_;
    std::string_view counter_;
};

}  // namespace clsafe::detail
