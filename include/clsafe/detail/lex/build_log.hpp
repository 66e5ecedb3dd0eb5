// Makes the log of a compiler that ignores `#line` cite the user's own files.
//
// Such a compiler counts lines in the whole text that it was given, which has every include in place. The
// preprocessor noted where each part of that text came from, so "input.cl:212" can become "noise.h:7".
#pragma once

#include "../lex/preprocessor.hpp"

namespace clsafe::detail {

/// `log` comes from building the output of `guess_checks` followed by the flat text.
inline std::string with_users_places(std::string_view log, const preprocessed& text) {
    const auto lines_in = [](std::string_view part) {
        return static_cast<std::uint64_t>(std::count(part.begin(), part.end(), '\n'));
    };
    // The line on which each origin starts, as the compiler counts.
    std::vector<std::uint64_t> first_lines;
    std::uint64_t line = 1 + lines_in(guess_checks(text.guesses));
    std::size_t counted = 0;
    for (const text_origin& origin : text.origins) {
        line += lines_in(std::string_view{text.flat}.substr(counted, origin.offset - counted));
        counted = origin.offset;
        first_lines.push_back(line);
    }

    // What Oclgrind and NVIDIA call the whole text, unless a file of the user's has that name.
    std::vector<std::string> drivers_names;
    for (const std::string name : {"input.cl", "<kernel>"})
        if (std::find(text.files.begin(), text.files.end(), name) == text.files.end())
            drivers_names.push_back(name + ':');

    std::string out;
    while (!log.empty()) {
        std::string_view row = log.substr(0, std::min(log.find('\n'), log.size() - 1) + 1);
        log.remove_prefix(row.size());
        for (const std::string& name : drivers_names) {
            if (!row.starts_with(name)) continue;
            std::size_t end = name.size();
            std::uint64_t cited = 0;
            for (; end < row.size() && is_decimal_digit(row[end]); ++end)
                cited = cited * 10 + static_cast<std::uint64_t>(row[end] - '0');
            const auto following = std::upper_bound(first_lines.begin(), first_lines.end(), cited);
            if (following == first_lines.begin()) break;
            const auto part = static_cast<std::size_t>(following - first_lines.begin()) - 1;
            const text_origin& origin = text.origins[part];
            out += join({text.files[origin.file], ":", origin.line + cited - first_lines[part]});
            row.remove_prefix(end);
        }
        out += row;
    }
    return out;
}

}  // namespace clsafe::detail
