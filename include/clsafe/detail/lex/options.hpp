// Build options. Defines and include folders are taken out and applied by the preprocessor, because
// drivers differ in how they split and unquote them.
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
        const char c = text[i];
        const bool space = c == ' ' || c == '\t' || c == '\n' || c == '\r';
        if (space && quote == 0) {
            in_word = false;
            continue;
        }
        if (!in_word) words.emplace_back();
        in_word = true;
        if (c == '\\' && i + 1 < text.size() && (text[i + 1] == '"' || text[i + 1] == ' '))
            words.back() += text[++i];
        else if (c == '"' && quote == 0)
            quote = c;
        else if (c == quote)
            quote = 0;
        else
            words.back() += space ? ' ' : c;
    }
    return words;
}

/// For code that is made from the user's, whose warnings the user has seen once.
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
        const std::string operand = words[i].size() > 2 ? words[i].substr(2) : words[++i];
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
