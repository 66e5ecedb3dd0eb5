// Edits a source token by token. Far more of the results parse than after edits of single bytes, so they
// reach the analysis and the emitter.
#pragma once

#include <clsafe/detail/lex/token.hpp>
#include <random>
#include <vector>

namespace fuzz {

/// Makes one edit: it drops a piece, or puts a copy of one before another or in its place. A piece is a
/// token, with all up to its partner if it is an opening bracket.
inline std::string mutated(std::string_view text, std::mt19937& random) {
    using namespace clsafe::detail;
    struct piece {
        std::string_view text;
        int sort;  ///< Pieces of one sort can often stand for each other.
    };
    std::vector<piece> pieces;
    std::vector<std::size_t> open;
    lexer in{text};
    while (const token next = in.next()) {
        if (next.closes() && !open.empty()) {
            std::string_view& whole = pieces[open.back()].text;
            whole = text_between(whole.data(), in.position());
            open.pop_back();
            continue;
        }
        if (next.opens()) open.push_back(pieces.size());
        const bool is_operand = next.is('(') || next.is_word() || next.kind == token_kind::number;
        pieces.push_back({next.text, is_operand ? -1 : next.opens() || next.is(';') ? next.single : 0});
    }
    if (pieces.empty()) return std::string{text};

    const piece target = pieces[random() % pieces.size()];
    piece other = pieces[random() % pieces.size()];
    for (int tries = 0; tries < 8 && other.sort != target.sort; ++tries)
        other = pieces[random() % pieces.size()];
    const auto start = static_cast<std::size_t>(target.text.data() - text.data());
    const auto edit = random() % 6;
    const std::string inserted = edit == 0 ? "" : join({" ", other.text, " "});
    return std::string{text}.replace(start, edit == 1 ? 0 : target.text.size(), inserted);
}

}  // namespace fuzz
