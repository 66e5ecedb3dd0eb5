// Size contracts as equations in named dimensions. One solver serves compile time and run time.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "../../range.hpp"

namespace clsafe::detail {

/// One step of an expression in postfix order.
struct term {
    char op = '0';  ///< '0' a number, 'd' a dimension, '+', '*', or '-', which takes `value` off.
    std::uint64_t value = 0;
    std::string_view name;
};

struct equation {
    std::span<const term> expression;
    bool at_least = false;
    bool known = true;  ///< At compile time: whether `actual` is.
    std::uint64_t actual = 0;
};

/// Arithmetic saturates, and no real length is the largest value, so an overflow is always a mismatch.
class contract_solver {
public:
    static constexpr std::size_t max_dimensions = 16, max_terms = 31;
    static constexpr std::size_t all_hold = SIZE_MAX;

    /// Returns the first equation that cannot hold. With `structure_only`, it only finds what is determined.
    constexpr std::size_t solve(std::span<const equation> equations, bool structure_only = false) {
        for (bool found = true; found;) {
            found = false;
            for (const bool bare : {true, false})
                for (std::size_t i = 0; i < equations.size() && (bare || !found); ++i) {
                    const equation& e = equations[i];
                    const std::string_view name = only_unknown(e.expression);
                    if (e.at_least || !e.known || name.empty() || bare != (e.expression.size() == 1) ||
                        count_ == max_dimensions)
                        continue;
                    dimensions_[count_++] = {name, e.actual, i};
                    const bool settled = bare || structure_only || invert(e);
                    count_ -= settled ? 0 : 1;
                    found |= settled;
                    if (!settled && failed_) return i;
                }
        }
        for (std::size_t i = 0; i < equations.size() && !structure_only; ++i) {
            const equation& e = equations[i];
            if (!e.known || e.expression.empty() || !determined(e.expression)) continue;
            const std::uint64_t wanted = evaluate(e.expression);
            if (e.at_least ? e.actual < wanted : e.actual != wanted || wanted == UINT64_MAX) return i;
        }
        return all_hold;
    }

    constexpr bool determined(std::span<const term> expression) const {
        for (const term& t : expression)
            if (t.op == 'd' && find(t.name) == nullptr) return false;
        return true;
    }

    constexpr std::uint64_t evaluate(std::span<const term> expression) const {
        std::uint64_t stack[max_terms] = {};
        std::size_t top = 0;
        for (const term& t : expression) {
            if (t.op == '0' || t.op == 'd') {
                stack[top++] = t.op == '0' ? t.value : find(t.name)->value;
            } else if (t.op == '-') {
                if (stack[top - 1] != UINT64_MAX)
                    stack[top - 1] -= stack[top - 1] < t.value ? stack[top - 1] : t.value;
            } else {
                --top;
                stack[top - 1] =
                    (t.op == '+' ? saturating_sum : saturating_product)(stack[top - 1], stack[top]);
            }
        }
        return stack[0];
    }

    /// "m * k", or with `values` "3 * 4".
    std::string text(std::span<const term> expression, bool values) const {
        std::string stack[max_terms];
        std::size_t top = 0;
        const auto factor = [](const std::string& s) {
            return contains(s, "+") || contains(s, "-") ? join({"(", s, ")"}) : s;
        };
        for (const term& t : expression) {
            const dimension* const known = values ? find(t.name) : nullptr;
            if (t.op == '0' || t.op == 'd')
                stack[top++] = t.op == '0' ? join({t.value})
                               : known     ? join({known->value})
                                           : std::string{t.name};
            if (t.op == '-') stack[top - 1] += join({" - ", t.value});
            if (t.op == '+' || t.op == '*') --top;
            if (t.op == '+') stack[top - 1] += " + " + stack[top];
            if (t.op == '*') stack[top - 1] = factor(stack[top - 1]) + " * " + factor(stack[top]);
        }
        return stack[0];
    }

    struct dimension {
        std::string_view name;
        std::uint64_t value = 0;
        std::size_t from = 0;  ///< The equation that determined it.
    };
    constexpr std::span<const dimension> dimensions() const { return {dimensions_, count_}; }

private:
    constexpr const dimension* find(std::string_view name) const {
        for (const dimension& d : dimensions())
            if (d.name == name) return &d;
        return nullptr;
    }

    constexpr std::string_view only_unknown(std::span<const term> expression) const {
        std::string_view unknown;
        for (const term& t : expression) {
            if (t.op != 'd' || find(t.name) != nullptr) continue;
            if (!unknown.empty() && unknown != t.name) return {};
            unknown = t.name;
        }
        return unknown;
    }

    /// Finds the newest dimension by bisection, as expressions never fall. False if no value fits, or many
    /// do.
    constexpr bool invert(const equation& e) {
        std::uint64_t& value = dimensions_[count_ - 1].value;
        std::uint64_t low = 0, high = e.actual;
        for (const term& t : e.expression) high = saturating_sum(high, t.op == '-' ? t.value : 0);
        while (low < high) {
            value = low + (high - low) / 2;
            if (evaluate(e.expression) < e.actual)
                low = value + 1;
            else
                high = value;
        }
        value = saturating_sum(low, 1);
        const bool ambiguous = evaluate(e.expression) == e.actual;
        value = low;
        failed_ = evaluate(e.expression) != e.actual;
        return !failed_ && !ambiguous;
    }

    dimension dimensions_[max_dimensions] = {};
    std::size_t count_ = 0;
    bool failed_ = false;
};

}  // namespace clsafe::detail
