// Build options. Defines and include folders are taken out and applied by the preprocessor, because
// drivers differ in how they split and unquote them.
//
// `-D N=4 -I lib -w` gives the line `#define N 4`, the include folder "lib", and `-w` for the driver.
#pragma once

#include <string>
#include <vector>

#include "../lex/token.hpp"

namespace clsafe::detail {

struct parsed_options {
    std::string defines;  ///< As `#define` lines.
    std::vector<std::string> include_folders;
    std::string rest;  ///< For the driver.
};

/// Splits at spaces outside quotes. Quotes are dropped; `\"` is a quote that stays.
inline std::vector<std::string> option_words(std::string_view text) {
    std::vector<std::string> words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char character = text[i];
        const bool space = character == ' ' || character == '\t' || character == '\n' || character == '\r';
        if (space && quote == 0) {
            in_word = false;
            continue;
        }
        if (!in_word) words.emplace_back();
        in_word = true;
        const bool escapes_next =
            character == '\\' && i + 1 < text.size() && (text[i + 1] == '"' || text[i + 1] == ' ');
        if (escapes_next) {
            ++i;
            words.back() += text[i];
        } else if (character == '"' && quote == 0) {
            quote = character;
        } else if (character == quote) {
            quote = 0;
        } else {
            words.back() += space ? ' ' : character;
        }
    }
    return words;
}

/// The same options with warnings off. They are for code that is made from the user's, whose warnings the
/// user has already seen.
inline std::string without_warnings(std::string_view options) {
    std::string quiet = "-w ";
    for (const std::string& word : option_words(options))
        if (word != "-Werror" && word != "-w") quiet += word + ' ';
    return quiet;
}

inline parsed_options parse_options(std::string_view text) {
    parsed_options out;
    const std::vector<std::string> words = option_words(text);
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string_view flag = std::string_view{words[i]}.substr(0, 2);
        if (!one_of(flag, "-D -U -I") || (words[i].size() == 2 && i + 1 == words.size())) {
            out.rest += words[i] + ' ';
            continue;
        }
        // The operand is the rest of this word, as in `-DN`, or else the next word.
        const bool is_attached = words[i].size() > 2;
        if (!is_attached) ++i;
        const std::string operand = is_attached ? words[i].substr(2) : words[i];
        const std::size_t equals = operand.find('=');
        if (flag == "-I") {
            out.include_folders.push_back(operand);
        } else if (flag == "-U") {
            out.defines += join({"#undef ", operand, "\n"});
        } else {
            const std::string value = equals == std::string::npos ? "1" : operand.substr(equals + 1);
            // The comment keeps a final backslash from splicing the next line on.
            out.defines += join({"#define ", operand.substr(0, equals), " ", value, " /**/\n"});
        }
    }
    return out;
}

}  // namespace clsafe::detail
