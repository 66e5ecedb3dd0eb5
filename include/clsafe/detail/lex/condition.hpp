// The value of an #if condition whose macros are already expanded.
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
        condition c{tokens};
        const number result = c.choice();
        if (c.failed_ || c.peek()) return std::nullopt;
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
        const token t = peek();
        rest_ = rest_.subspan(t ? 1 : 0);
        return t;
    }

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

    static int precedence(const token& t) {
        int level = 0;
        for (const char* operators :
             {"||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"})
            if (++level; one_of(t.text, operators)) return level;
        return 0;
    }

    number binary(int above) {
        number left = unary();
        while (precedence(peek()) > above) {
            const token op = take();
            left = apply(op, left, binary(precedence(op)));
        }
        return left;
    }

    number apply(const token& op, number left, number right) {
        const bool u = left.is_unsigned || right.is_unsigned;
        const std::int64_t a = left.value, b = right.value;
        if (op.is("||")) return {a != 0 || b != 0};
        if (op.is("&&")) return {a != 0 && b != 0};
        failed_ |= u && (a < 0 || b < 0);
        if (op.is("==") || op.is("!=")) return {(a == b) == op.is("==")};
        if (op.is('<') || op.is(">=")) return {(a < b) == op.is('<')};
        if (op.is('>') || op.is("<=")) return {(a > b) == op.is('>')};
        if (op.is('|')) return checked(a | b, u);
        if (op.is('^')) return checked(a ^ b, u);
        if (op.is('&')) return checked(a & b, u);
        if (op.is('+')) return checked(a + b, u);
        if (op.is('-')) return checked(a - b, u);
        if (op.is('*')) {
            failed_ |= b != 0 && std::abs(a) > most / std::abs(b);
            return checked(failed_ ? 0 : a * b, u);
        }
        const bool shift = op.is("<<") || op.is(">>");
        failed_ |= shift ? a < 0 || b < 0 || b > 61 || (op.is("<<") && a > most >> b) : b == 0;
        if (failed_) return {};
        if (shift) return {op.is("<<") ? a << b : a >> b, left.is_unsigned};
        return {op.is('/') ? a / b : a % b, u};
    }

    number unary() {
        const nesting level{depth_};
        const token t = take();
        if (t.kind == token_kind::number) return literal(t.text);
        failed_ |= !one_of(t.text, "( ! ~ - +");
        if (failed_) return {};
        const number n = t.is('(') ? choice() : unary();
        if (t.is('(')) failed_ |= !take().is(')');
        if (t.is('!')) return {n.value == 0};
        return checked(t.is('~') ? ~n.value : t.is('-') ? -n.value : n.value, n.is_unsigned);
    }

    number literal(std::string_view spelling) {
        const std::string text = lower_case(spelling);
        const std::int64_t base = text.starts_with("0x") ? 16 : text[0] == '0' ? 8 : 10;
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
