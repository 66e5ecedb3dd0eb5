// Finds the files that a program includes.
//
// The preprocessor asks an `include_finder` for each `#include`. The finder keeps its answers, so it can
// later tell whether a file has changed and the program must be built again.
#pragma once

#include "../lex/options.hpp"
#include "../lex/preprocessor.hpp"
#include "files.hpp"

namespace clsafe::detail {

/// All that is needed to build a program again, on any device.
struct program_recipe {
    named_text main;
    std::vector<named_text> embedded;
    bool is_file = false;
    std::string options;
    std::string defines;
    bool operator==(const program_recipe&) const = default;
};

/// Looks beside the including file, then among the embedded files, beside the main file, in the -I folders
/// and in the working folder. It remembers every answer, also that there is no such file.
class include_finder {
public:
    explicit include_finder(const program_recipe& recipe)
        : recipe_{&recipe}, folders_{parse_options(recipe.options).include_folders} {
        if (recipe.is_file)
            folders_.insert(folders_.begin(), utf8_of(path_of(recipe.main.name).parent_path()));
        folders_.emplace_back();
    }

    const std::optional<named_text>& find(std::string_view written, const std::string& from) {
        std::string name{written};
        std::replace(name.begin(), name.end(), '\\', '/');
        const auto [answer, is_new] = answers_.try_emplace({name, from});
        if (is_new) answer->second = search(name, from);
        return answer->second;
    }

    /// Whether every answer would be the same now.
    bool is_fresh() const {
        return std::all_of(answers_.begin(), answers_.end(), [&](const auto& answer) {
            const auto& [name, from] = answer.first;
            return search(name, from) == answer.second;
        });
    }

private:
    const named_text* embedded(std::string_view name) const {
        for (const named_text& file : recipe_->embedded)
            if (file.name == name) return &file;
        return nullptr;
    }

    std::optional<named_text> search(const std::string& name, const std::string& from) const {
        const bool from_main = from == recipe_->main.name;
        const std::filesystem::path beside =
            (from_main && !recipe_->is_file ? "" : path_of(from).parent_path()) / path_of(name);
        const bool includer_is_on_disk = from_main ? recipe_->is_file : embedded(from) == nullptr;
        if (includer_is_on_disk) {
            if (std::optional<named_text> file = on_disk(beside)) return file;
        } else {
            for (const std::string& wanted : {utf8_of(beside.lexically_normal()), name})
                if (const named_text* file = embedded(wanted)) return *file;
        }
        for (const std::string& folder : folders_)
            if (std::optional<named_text> file = on_disk(path_of(folder) / path_of(name))) return file;
        return std::nullopt;
    }

    static std::optional<named_text> on_disk(const std::filesystem::path& path) {
        std::error_code failed;
        if (!std::filesystem::is_regular_file(path, failed)) return std::nullopt;
        std::optional<std::string> text = read_file(path, max_source_bytes);
        if (!text) return std::nullopt;
        // `#pragma once` needs one name for each file, so the path is normalised, unless a symbolic link
        // makes the normalised path lead to another file.
        const bool tidy = std::filesystem::equivalent(path, path.lexically_normal(), failed);
        return named_text{utf8_of(tidy ? path.lexically_normal() : path), std::move(*text)};
    }

    const program_recipe* recipe_;
    std::vector<std::string> folders_;
    std::map<std::pair<std::string, std::string>, std::optional<named_text>> answers_;
};

}  // namespace clsafe::detail
