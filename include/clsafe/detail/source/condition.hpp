// The value of an #if condition whose macros are already expanded.
#pragma once

#include <cstdint>
#include <optional>

#include "macros.hpp"

namespace clsafe::detail {

class condition {
public:
    /// Empty if the tokens are anything but integers and operators.
    static std::optional<bool> evaluate(token_span tokens) {
        condition c{tokens};
        const number result = c.choice();
        if (c.failed_ || c.peek()) return std::nullopt;
        return result.bits != 0;
    }

private:
    struct number {
        std::uint64_t bits = 0;
        bool is_unsigned = false;
        std::int64_t value() const { return static_cast<std::int64_t>(bits); }
    };

    explicit condition(token_span tokens) : rest_{tokens} {}

    token peek() const { return rest_.empty() ? token{} : rest_.front(); }
    token take() {
        const token t = peek();
        rest_ = rest_.subspan(t ? 1 : 0);
        return t;
    }

    number choice() {
        const nesting level{depth_};
        const number test = binary(0);
        if (!peek().is('?')) return test;
        take();
        const number yes = choice();
        failed_ |= !take().is(':');
        const number no = choice();
        return {test.bits != 0 ? yes.bits : no.bits, yes.is_unsigned || no.is_unsigned};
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

    number apply(const token& op, number a, number b) {
        const bool u = a.is_unsigned || b.is_unsigned;
        const bool less = u ? a.bits < b.bits : a.value() < b.value();
        const bool equal = a.bits == b.bits;
        if (op.is("||")) return {a.bits != 0 || b.bits != 0};
        if (op.is("&&")) return {a.bits != 0 && b.bits != 0};
        if (op.is("==") || op.is("!=")) return {equal == op.is("==")};
        if (op.is('<') || op.is(">=")) return {less == op.is('<')};
        if (op.is('>') || op.is("<=")) return {(less || equal) == op.is("<=")};
        if (op.is('|')) return {a.bits | b.bits, u};
        if (op.is('^')) return {a.bits ^ b.bits, u};
        if (op.is('&')) return {a.bits & b.bits, u};
        if (op.is('+')) return {a.bits + b.bits, u};
        if (op.is('-')) return {a.bits - b.bits, u};
        if (op.is('*')) return {a.bits * b.bits, u};
        // What is left is plain only for operands in range; the device's compiler decides the rest.
        const bool shift = op.is("<<") || op.is(">>");
        failed_ |= a.value() < 0 || b.value() < 0 || (shift ? b.bits > 62 : b.bits == 0);
        if (failed_) return {};
        if (shift) return {op.is("<<") ? a.bits << b.bits : a.bits >> b.bits, a.is_unsigned};
        return {op.is('/') ? a.bits / b.bits : a.bits % b.bits, u};
    }

    number unary() {
        const nesting level{depth_};
        const token t = take();
        if (t.kind == token_kind::number) return literal(t.text);
        failed_ |= !one_of(t.text, "( ! ~ - +");
        if (failed_) return {};
        const number n = t.is('(') ? choice() : unary();
        if (t.is('(')) failed_ |= !take().is(')');
        if (t.is('!')) return {n.bits == 0};
        return {t.is('~') ? ~n.bits : t.is('-') ? 0 - n.bits : n.bits, n.is_unsigned};
    }

    number literal(std::string_view spelling) {
        const std::string text = lower_case(spelling);
        const std::size_t base = text.starts_with("0x") ? 16 : text[0] == '0' ? 8 : 10;
        const std::size_t end = text.find_last_not_of("ul") + 1;
        number n{0, contains(text, "u")};
        for (std::size_t i = base == 16 ? 2 : 0; i < end; ++i) {
            const std::size_t digit = std::string_view{"0123456789abcdef"}.find(text[i]);
            failed_ |= digit >= base;
            n.bits = n.bits * base + digit;
        }
        n.is_unsigned |= n.value() < 0;
        return n;
    }

    token_span rest_;
    int depth_ = 0;
    bool failed_ = false;
};

}  // namespace clsafe::detail
