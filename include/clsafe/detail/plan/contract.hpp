// Size contracts as equations in named dimensions. One solver serves compile time and run time.
//
// Each buffer length or integer argument gives one equation, such as `n * m = 12`. The solver looks for an
// equation with just one unknown dimension and solves it, until there is none left. It then checks every
// equation whose dimensions are all known. From `n = 3` and `n * m = 12` it finds m = 4.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "../../range.hpp"

namespace clsafe::detail {

/// One step of an expression in postfix order.
struct term {
    static constexpr char number = '0';     ///< Pushes `value`.
    static constexpr char dimension = 'd';  ///< Pushes the dimension `name`.
    static constexpr char add = '+';
    static constexpr char multiply = '*';
    static constexpr char subtract = '-';  ///< Takes `value` off the latest result.

    char op = number;
    std::uint64_t value = 0;
    std::string_view name;
};

struct equation {
    std::span<const term> expression;
    bool at_least = false;
    bool known = true;  ///< Whether `actual` is known. At compile time it often is not.
    std::uint64_t actual = 0;
};

/// Arithmetic saturates, and no real length is the largest value, so an overflow is always a mismatch.
class contract_solver {
public:
    static constexpr std::size_t max_dimensions = 16;
    static constexpr std::size_t max_terms = 31;
    static constexpr std::size_t all_hold = SIZE_MAX;

    /// Returns the first equation that cannot hold. With `structure_only`, it only finds what is determined.
    constexpr std::size_t solve(std::span<const equation> equations, bool structure_only = false) {
        for (bool found = true; found;) {
            found = false;
            // A bare dimension, such as `n`, is its length, so those come first. Longer expressions need a
            // search.
            for (const bool bare : {true, false})
                for (std::size_t i = 0; i < equations.size() && (bare || !found); ++i) {
                    const equation& contract = equations[i];
                    const std::string_view name = only_unknown(contract.expression);
                    if (contract.at_least || !contract.known || name.empty()) continue;
                    const bool is_bare = contract.expression.size() == 1;
                    if (is_bare != bare || dimension_count_ == max_dimensions) continue;
                    dimensions_[dimension_count_] = {name, contract.actual, i};
                    ++dimension_count_;
                    const bool settled = bare || structure_only || invert(contract);
                    if (settled) {
                        found = true;
                        continue;
                    }
                    --dimension_count_;
                    if (no_value_fits_) return i;
                }
        }
        for (std::size_t i = 0; i < equations.size() && !structure_only; ++i) {
            const equation& contract = equations[i];
            if (!contract.known || contract.expression.empty() || !determined(contract.expression)) continue;
            const std::uint64_t wanted = evaluate(contract.expression);
            const bool holds = contract.at_least ? contract.actual >= wanted
                                                 : contract.actual == wanted && wanted != UINT64_MAX;
            if (!holds) return i;
        }
        return all_hold;
    }

    constexpr bool determined(std::span<const term> expression) const {
        for (const term& step : expression)
            if (step.op == term::dimension && find(step.name) == nullptr) return false;
        return true;
    }

    constexpr std::uint64_t evaluate(std::span<const term> expression) const {
        std::uint64_t stack[max_terms] = {};
        std::size_t top = 0;
        for (const term& step : expression) {
            if (step.op == term::number || step.op == term::dimension) {
                stack[top] = step.op == term::number ? step.value : find(step.name)->value;
                ++top;
            } else if (step.op == term::subtract) {
                std::uint64_t& left = stack[top - 1];
                if (left != UINT64_MAX) left = left < step.value ? 0 : left - step.value;
            } else {
                --top;
                std::uint64_t& left = stack[top - 1];
                const std::uint64_t right = stack[top];
                left = step.op == term::add ? saturating_sum(left, right) : saturating_product(left, right);
            }
        }
        return stack[0];
    }

    /// "m * k", or with `values` "3 * 4".
    std::string text(std::span<const term> expression, bool values) const {
        std::string stack[max_terms];
        std::size_t top = 0;
        const auto factor = [](const std::string& operand) {
            return contains(operand, "+") || contains(operand, "-") ? join({"(", operand, ")"}) : operand;
        };
        for (const term& step : expression) {
            if (step.op == term::number) {
                stack[top] = join({step.value});
                ++top;
            } else if (step.op == term::dimension) {
                const dimension* const known = values ? find(step.name) : nullptr;
                stack[top] = known != nullptr ? join({known->value}) : std::string{step.name};
                ++top;
            } else if (step.op == term::subtract) {
                stack[top - 1] += join({" - ", step.value});
            } else if (step.op == term::add) {
                --top;
                stack[top - 1] += " + " + stack[top];
            } else if (step.op == term::multiply) {
                --top;
                stack[top - 1] = factor(stack[top - 1]) + " * " + factor(stack[top]);
            }
        }
        return stack[0];
    }

    struct dimension {
        std::string_view name;
        std::uint64_t value = 0;
        std::size_t from = 0;  ///< The equation that determined it.
    };
    constexpr std::span<const dimension> dimensions() const { return {dimensions_, dimension_count_}; }

private:
    constexpr const dimension* find(std::string_view name) const {
        for (const dimension& known : dimensions())
            if (known.name == name) return &known;
        return nullptr;
    }

    constexpr std::string_view only_unknown(std::span<const term> expression) const {
        std::string_view unknown;
        for (const term& step : expression) {
            if (step.op != term::dimension || find(step.name) != nullptr) continue;
            if (!unknown.empty() && unknown != step.name) return {};
            unknown = step.name;
        }
        return unknown;
    }

    /// Finds the value of the newest dimension by bisection, which works because an expression never falls as
    /// a dimension grows. Returns false if no value fits, or if several do.
    constexpr bool invert(const equation& contract) {
        std::uint64_t& value = dimensions_[dimension_count_ - 1].value;
        std::uint64_t low = 0;
        std::uint64_t high = contract.actual;
        for (const term& step : contract.expression)
            high = saturating_sum(high, step.op == term::subtract ? step.value : 0);
        while (low < high) {
            value = low + (high - low) / 2;
            if (evaluate(contract.expression) < contract.actual)
                low = value + 1;
            else
                high = value;
        }
        value = saturating_sum(low, 1);
        const bool ambiguous = evaluate(contract.expression) == contract.actual;
        value = low;
        no_value_fits_ = evaluate(contract.expression) != contract.actual;
        return !no_value_fits_ && !ambiguous;
    }

    dimension dimensions_[max_dimensions] = {};
    std::size_t dimension_count_ = 0;
    bool no_value_fits_ = false;
};

}  // namespace clsafe::detail
