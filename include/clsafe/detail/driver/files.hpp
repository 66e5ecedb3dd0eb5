// Whole files, named in UTF-8 on every system.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace clsafe::detail {

inline std::filesystem::path path_of(std::string_view utf8) {
    return std::u8string_view{reinterpret_cast<const char8_t*>(utf8.data()), utf8.size()};
}

inline std::string utf8_of(const std::filesystem::path& path) {
    const std::u8string text = path.generic_u8string();
    return {reinterpret_cast<const char*>(text.data()), text.size()};
}

struct file_closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using file_ptr = std::unique_ptr<std::FILE, file_closer>;

inline file_ptr open_file(const std::filesystem::path& path, bool write) {
#ifdef _WIN32
    return file_ptr{_wfopen(path.c_str(), write ? L"wb" : L"rb")};
#else
    return file_ptr{std::fopen(path.c_str(), write ? "wb" : "rb")};
#endif
}

/// Stops reading once it has more than `limit` bytes. Empty if the file cannot be read.
inline std::optional<std::string> read_file(const std::filesystem::path& path, std::size_t limit) {
    const file_ptr file = open_file(path, false);
    if (!file) return std::nullopt;
    std::string text;
    char chunk[16384];
    while (const std::size_t got = text.size() > limit ? 0 : std::fread(chunk, 1, sizeof chunk, file.get()))
        text.append(chunk, got);
    return std::ferror(file.get()) != 0 ? std::nullopt : std::optional{std::move(text)};
}

}  // namespace clsafe::detail
