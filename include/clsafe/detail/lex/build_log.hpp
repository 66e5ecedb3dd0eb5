// Makes the log of a compiler that ignores #line cite the user's own files.
#pragma once

#include "../lex/preprocessor.hpp"

namespace clsafe::detail {

/// `log` is of a build of `guess_checks` and the flat text.
inline std::string with_users_places(std::string_view log, const preprocessed& text) {
    const auto lines_in = [](std::string_view part) {
        return static_cast<std::uint64_t>(std::count(part.begin(), part.end(), '\n'));
    };
    std::map<std::uint64_t, const text_origin*> by_line;
    std::uint64_t line = 1 + lines_in(guess_checks(text.guesses));
    std::size_t counted = 0;
    for (const text_origin& origin : text.origins) {
        line += lines_in(std::string_view{text.flat}.substr(counted, origin.offset - counted));
        counted = origin.offset;
        by_line[line] = &origin;
    }

    std::vector<std::string> drivers_names;  // of Oclgrind and NVIDIA for the whole text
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
            for (line = 0; end < row.size() && row[end] >= '0' && row[end] <= '9'; ++end)
                line = line * 10 + static_cast<std::uint64_t>(row[end] - '0');
            if (by_line.upper_bound(line) == by_line.begin()) break;
            const auto& [first, origin] = *std::prev(by_line.upper_bound(line));
            out += join({text.files[origin->file], ":", origin->line + line - first});
            row.remove_prefix(end);
        }
        out += row;
    }
    return out;
}

}  // namespace clsafe::detail
