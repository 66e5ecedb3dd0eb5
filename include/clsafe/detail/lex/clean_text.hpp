// Undoes the ways in which editors and systems save one and the same text: line breaks, a byte-order mark,
// padding at the end, wide spaces and trigraphs. It also moves splices out of tokens, so that the lexer need
// not join halves. Every line keeps its number.
#pragma once

#include <algorithm>
#include <string>

#include "../lex/token.hpp"

namespace clsafe::detail {

/// Drivers differ on wide spaces between tokens. Those in literals stay.
inline void blank_wide_spaces(std::string& text) {
    if (std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; })) return;
    lexer in{text};
    token next;
    do {
        char* gap = text.data() + (in.position() - text.data());
        next = in.next();
        const char* const gap_end = next.text.data();
        for (; gap < gap_end; ++gap) std::fill_n(gap, wide_space_length(gap, gap_end), ' ');
    } while (next);
}

/// As in C99, two question marks and a third character can stand for another, even in a comment or a string.
inline std::string without_trigraphs(std::string_view text) {
    constexpr std::string_view thirds = "=/'()!<>-";
    constexpr std::string_view meanings = "#\\^[]|{}~";
    std::string out;
    std::size_t copied = 0;
    for (std::size_t at = text.find("??"); at != std::string_view::npos; at = text.find("??", at + 1)) {
        const std::size_t which = at + 2 < text.size() ? thirds.find(text[at + 2]) : std::string_view::npos;
        if (which == std::string_view::npos) continue;
        out += text.substr(copied, at - copied);
        out += meanings[which];
        copied = at + 3;
    }
    out += text.substr(copied);
    return out;
}

/// The text with plain line breaks and spaces, no byte-order mark, no trigraph, and no splice inside a token.
inline std::string clean_text(std::string_view saved) {
    const std::string translated = without_trigraphs(saved);
    std::string_view text = translated;
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    text = text.substr(0, text.find_last_not_of(std::string_view{"\0\x1a", 2}) + 1);
    std::string out;
    out.reserve(text.size() + 2);
    std::size_t deferred = 0;  // Splices move to the next space, which keeps later line numbers.
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at != end;) {
        if (const std::size_t length = splice_length(at, end)) {
            at += length;
            if (!out.empty() && at != end && may_share_token(out.back(), *at))
                ++deferred;
            else
                out += "\\\n";
            continue;
        }
        const char c = *at++;
        for (; deferred > 0 && (c == ' ' || c == '\n' || c == '\r'); --deferred) out += "\\\n";
        if (c == '\r' && at != end && *at == '\n') continue;
        out += c == '\r' ? '\n' : c;
    }
    out += "\n\n";
    blank_wide_spaces(out);
    return out;
}

}  // namespace clsafe::detail
