// The value of an `#if` condition whose macros are already expanded, such as `120 >= 110 && !0`.
//
// It is a recursive-descent parser that computes as it reads. It gives up on any value that would depend on
// the width of the compiler's integers, and the preprocessor then leaves the question to that compiler.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>

#include "../lex/macros.hpp"

namespace clsafe::detail {

class condition {
public:
    /// Empty if the tokens are anything but integers and operators, or if the width of the compiler's
    /// integers matters: OpenCL's have 64 or 128 bits here.
    static std::optional<bool> evaluate(token_span tokens) {
        condition reader{tokens};
        const number result = reader.choice();
        if (reader.failed_ || reader.peek()) return std::nullopt;
        return result.value != 0;
    }

private:
    struct number {
        std::int64_t value = 0;
        bool is_unsigned = false;
    };
    static constexpr std::int64_t most = (std::int64_t{1} << 62) - 1;

    number checked(std::int64_t value, bool is_unsigned) {
        failed_ |= value > most || value < (is_unsigned ? 0 : -most);
        return {failed_ ? 0 : value, is_unsigned};
    }

    explicit condition(token_span tokens) : rest_{tokens} {}

    token peek() const { return rest_.empty() ? token{} : rest_.front(); }
    token take() {
        const token next = peek();
        if (next) rest_ = rest_.subspan(1);
        return next;
    }

    // choice = binary ("?" choice ":" choice)?
    number choice() {
        const number test = binary(0);
        if (!peek().is('?')) return test;
        const nesting level{depth_};
        take();
        const number yes = choice();
        failed_ |= !take().is(':');
        const number no = choice();
        return checked(test.value != 0 ? yes.value : no.value, yes.is_unsigned || no.is_unsigned);
    }

    static int precedence(const token& next) {
        int level = 0;
        for (const char* operators :
             {"||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"}) {
            ++level;
            if (one_of(next.text, operators)) return level;
        }
        return 0;
    }

    // binary = unary (operator binary)*, with the operators whose precedence is higher than `above`
    number binary(int above) {
        number left = unary();
        while (precedence(peek()) > above) {
            const token operation = take();
            left = apply(operation, left, binary(precedence(operation)));
        }
        return left;
    }

    number apply(const token& operation, number left, number right) {
        const bool is_unsigned = left.is_unsigned || right.is_unsigned;
        const std::int64_t a = left.value, b = right.value;
        if (operation.is("||")) return {a != 0 || b != 0};
        if (operation.is("&&")) return {a != 0 && b != 0};
        failed_ |= is_unsigned && (a < 0 || b < 0);
        if (operation.is("==") || operation.is("!=")) return {(a == b) == operation.is("==")};
        if (operation.is('<') || operation.is(">=")) return {(a < b) == operation.is('<')};
        if (operation.is('>') || operation.is("<=")) return {(a > b) == operation.is('>')};
        if (operation.is('|')) return checked(a | b, is_unsigned);
        if (operation.is('^')) return checked(a ^ b, is_unsigned);
        if (operation.is('&')) return checked(a & b, is_unsigned);
        if (operation.is('+')) return checked(a + b, is_unsigned);
        if (operation.is('-')) return checked(a - b, is_unsigned);
        if (operation.is('*')) {
            failed_ |= b != 0 && std::abs(a) > most / std::abs(b);
            return checked(failed_ ? 0 : a * b, is_unsigned);
        }
        if (operation.is("<<") || operation.is(">>")) {
            failed_ |= a < 0 || b < 0 || b > 61 || (operation.is("<<") && a > most >> b);
            if (failed_) return {};
            return {operation.is("<<") ? a << b : a >> b, left.is_unsigned};
        }
        failed_ |= b == 0;
        if (failed_) return {};
        return {operation.is('/') ? a / b : a % b, is_unsigned};
    }

    // unary = number | "(" choice ")" | ("!" | "~" | "-" | "+") unary
    number unary() {
        const nesting level{depth_};
        const token first = take();
        if (first.kind == token_kind::number) return literal(first.text);
        failed_ |= !one_of(first.text, "( ! ~ - +");
        if (failed_) return {};
        if (first.is('(')) {
            const number inner = choice();
            failed_ |= !take().is(')');
            return checked(inner.value, inner.is_unsigned);
        }
        const number operand = unary();
        if (first.is('!')) return {operand.value == 0};
        if (first.is('~')) return checked(~operand.value, operand.is_unsigned);
        return checked(first.is('-') ? -operand.value : operand.value, operand.is_unsigned);
    }

    number literal(std::string_view spelling) {
        const std::string text = lower_case(spelling);
        std::int64_t base = text[0] == '0' ? 8 : 10;
        if (text.starts_with("0x")) base = 16;
        const std::size_t end = text.find_last_not_of("ul") + 1;
        std::int64_t value = 0;
        for (std::size_t i = base == 16 ? 2 : 0; i < end && !failed_; ++i) {
            const auto digit = static_cast<std::int64_t>(std::string_view{"0123456789abcdef"}.find(text[i]));
            failed_ |= digit < 0 || digit >= base || value > most / base;
            if (!failed_) value = value * base + digit;
        }
        return checked(value, contains(text, "u"));
    }

    token_span rest_;
    int depth_ = 0;
    bool failed_ = false;
};

}  // namespace clsafe::detail
