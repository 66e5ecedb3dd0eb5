// Named dimensions, and the sums and products that size contracts are made of.
//
//     constexpr dim<"n"> n;
//     kernel<in<float, n * n>, in<float, n>, out<float, n>, over<n>> multiply{p, "multiply"};
//
// An expression such as `n * n` is an object whose type records its form. `contract_of` turns it into a list
// of terms in postfix order, which the solver reads both at compile time and at each launch.
#pragma once
#include "detail/hide_macros.hpp"

#include <type_traits>

#include "detail/plan/contract.hpp"

namespace clsafe {

/// A string as a template argument.
template <std::size_t Size>
struct fixed_string {
    char text[Size] = {};

    constexpr fixed_string() = default;
    constexpr fixed_string(const char (&literal)[Size]) {
        for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
    }
    constexpr std::string_view view() const { return {text, Size - 1}; }
};

/// A length that each launch determines: `constexpr clsafe::dim<"n"> n;`.
template <fixed_string Name>
struct dim {
    constexpr dim() = default;
};

/// The contract of a pointer that has none.
struct any_size {};

namespace detail {

template <class Left, class Right>
struct sum {
    Left left;
    Right right;
};
template <class Left, class Right>
struct product {
    Left left;
    Right right;
};
template <class Left>
struct difference {
    Left left;
    long long right;
};
template <class Size>
struct minimum {
    Size size;
};

template <class>
inline constexpr bool is_size_expression = false;
template <fixed_string Name>
inline constexpr bool is_size_expression<dim<Name>> = true;
template <class Left, class Right>
inline constexpr bool is_size_expression<sum<Left, Right>> = true;
template <class Left, class Right>
inline constexpr bool is_size_expression<product<Left, Right>> = true;
template <class Left>
inline constexpr bool is_size_expression<difference<Left>> = true;

template <class T>
concept size_operand = is_size_expression<T> || std::is_integral_v<T>;

/// A contract in the solver's form.
struct compiled_contract {
    term terms[contract_solver::max_terms] = {};
    std::size_t size = 0;
    bool at_least = false;
    bool valid = true;

    constexpr void push(const term& next) {
        valid &= size < contract_solver::max_terms;
        if (!valid) return;
        terms[size] = next;
        ++size;
    }
    constexpr void add(any_size) {}
    template <class Other>
    constexpr void add(Other) {
        valid = false;
    }
    template <class Integer>
    requires std::is_integral_v<Integer>
    constexpr void add(Integer value) {
        valid &= static_cast<long long>(value) >= 0;
        push({term::number, static_cast<std::uint64_t>(value), {}});
    }
    template <fixed_string Name>
    constexpr void add(dim<Name>) {
        push({term::dimension, 0, Name.view()});
    }
    template <class Left, class Right>
    constexpr void add(sum<Left, Right> expression) {
        add(expression.left);
        add(expression.right);
        push({term::add, 0, {}});
    }
    template <class Left, class Right>
    constexpr void add(product<Left, Right> expression) {
        add(expression.left);
        add(expression.right);
        push({term::multiply, 0, {}});
    }
    template <class Left>
    constexpr void add(difference<Left> expression) {
        add(expression.left);
        valid &= expression.right >= 0;
        push({term::subtract, static_cast<std::uint64_t>(expression.right), {}});
    }
    template <class Size>
    constexpr void add(minimum<Size> expression) {
        at_least = true;
        add(expression.size);
    }

    constexpr equation as_equation() const { return {{terms, valid ? size : 0}, at_least}; }
};

template <auto Size>
inline constexpr compiled_contract contract_of = [] {
    compiled_contract contract;
    contract.add(Size);
    return contract;
}();

}  // namespace detail

template <detail::size_operand Left, detail::size_operand Right>
constexpr detail::sum<Left, Right> operator+(Left left, Right right) {
    return {left, right};
}

template <detail::size_operand Left, detail::size_operand Right>
constexpr detail::product<Left, Right> operator*(Left left, Right right) {
    return {left, right};
}

/// The difference stops at zero, and is never negative.
template <class Left>
requires detail::is_size_expression<Left>
constexpr detail::difference<Left> operator-(Left left, long long right) { return {left, right}; }

/// Makes a contract that a longer buffer meets as well.
template <detail::size_operand Size>
constexpr detail::minimum<Size> at_least(Size size) {
    return {size};
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
