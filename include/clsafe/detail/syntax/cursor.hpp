// The parser's place in the tokens.
//
// Pragmas may stand between any two tokens, so the cursor steps over them. It follows `#pragma pack` on the
// way, because that changes the layout of structs.
#pragma once

#include "../lex/preprocessor.hpp"
#include "literals.hpp"

namespace clsafe::detail {

class token_cursor {
public:
    explicit token_cursor(const preprocessed& text) : text_{text} { skip_pragmas(); }

    const token& operator[](token_id id) const { return id < text_.tokens.size() ? text_.tokens[id] : end_; }
    CLSAFE_OUT_OF_LINE const token& peek(token_id ahead = 0) const { return (*this)[position_ + ahead]; }
    token_id position() const { return position_; }
    /// The token after the last one that was taken. It is before `position` if pragmas stand between them.
    token_id end_of_taken() const { return end_of_taken_; }
    /// The limit that `#pragma pack` sets, or 0 for none. Empty if only the device's compiler can tell.
    std::optional<std::uint64_t> most_alignment() const {
        return is_packing_known_ ? std::optional{packings_.back()} : std::nullopt;
    }

    CLSAFE_OUT_OF_LINE token_id take() {
        if (!peek()) fail("more text");
        const token_id taken = position_++;
        end_of_taken_ = position_;
        skip_pragmas();
        return taken;
    }

    /// Takes the next token if it is this symbol or word.
    template <class Spelling>
    CLSAFE_OUT_OF_LINE bool accept(Spelling spelling) {
        if (!peek().is(spelling)) return false;
        take();
        return true;
    }

    token_id expect(char symbol) {
        if (!peek().is(symbol)) fail(join({"'", std::string_view{&symbol, 1}, "'"}));
        return take();
    }

    token_id expect_word() {
        if (!peek().is_word()) fail("a name");
        return take();
    }

    /// Takes an opening bracket and everything up to its partner.
    CLSAFE_OUT_OF_LINE void skip_brackets() {
        const token_id end = position_ + after_brackets(0);
        while (position_ < end) take();
    }

    /// How far ahead the token after the partner of the opening bracket `peek(ahead)` is.
    token_id after_brackets(token_id ahead) const {
        int depth = 0;
        do {
            if (peek(ahead).opens()) ++depth;
            if (peek(ahead).closes()) --depth;
        } while (peek(ahead++) && depth > 0);
        return ahead;
    }

    [[noreturn]] void fail(std::string_view wanted) const {
        if (!peek()) throw source_failure{join({"it ends where ", wanted, " should follow"})};
        throw source_failure{join({"at ", text_.files[peek().file], ":", peek().line, " it has '",
                                   peek().text.substr(0, 40), "' where ", wanted, " should be"})};
    }

private:
    void skip_pragmas() {
        for (;;) {
            if (peek().kind == token_kind::pragma) {
                if (peek().text.starts_with("#pragma")) follow_packing(peek().text.substr(7));
                position_ += 1;
            } else if (peek().is("_Pragma") && peek(3).is(')')) {
                follow_packing(peek(2).text.substr(1));
                position_ += 4;
            } else {
                return;
            }
        }
    }

    /// `pack(4)`, `pack()`, `pack(push, 1)` or `pack(pop)`. After any other form, such as one with a name or
    /// `options align=packed`, no layout is known.
    void follow_packing(std::string_view pragma) {
        lexer words{pragma};
        const token name = words.next();
        if (one_of(name.text, "options align")) is_packing_known_ = false;
        if (!name.is("pack")) return;
        if (!words.next().is('(')) is_packing_known_ = false;
        if (words.comes(')')) packings_.back() = 0;
        while (const token word = words.next()) {
            if (word.is(')')) return;
            if (!one_of(word.text, "push pop , 1 2 4 8 16")) is_packing_known_ = false;
            const std::uint64_t current = packings_.back();
            if (word.is("push")) packings_.push_back(current);
            if (word.is("pop") && packings_.size() > 1) packings_.pop_back();
            if (word.kind == token_kind::number) packings_.back() = read_number(word.text).value.value_or(0);
        }
    }

    const preprocessed& text_;
    token end_;
    token_id position_ = 0;
    token_id end_of_taken_ = 0;
    std::vector<std::uint64_t> packings_{0};
    bool is_packing_known_ = true;
};

}  // namespace clsafe::detail
