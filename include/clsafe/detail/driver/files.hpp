// Reads and creates files, and reads environment variables.
//
// Names and values are UTF-8 on every system. On Windows that takes the wide-character functions, so the rest
// of the library goes through these helpers.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#ifndef _WIN32
#include <fcntl.h>
#include <unistd.h>
#endif

namespace clsafe::detail {

inline std::filesystem::path path_of(std::string_view utf8) {
    return std::u8string_view{reinterpret_cast<const char8_t*>(utf8.data()), utf8.size()};
}

inline std::string utf8_of(const std::filesystem::path& path) {
    const std::u8string text = path.generic_u8string();
    return {reinterpret_cast<const char*>(text.data()), text.size()};
}

/// Nothing if the variable is not set.
inline std::optional<std::string> environment(const char* name) {
#ifdef _WIN32
    // `getenv` answers in the system's code page, which is not UTF-8 and may lack the user's letters.
    const wchar_t* const value = _wgetenv(path_of(name).c_str());
    if (value == nullptr) return std::nullopt;
    const std::u8string text = std::filesystem::path{value}.u8string();
    return std::string{reinterpret_cast<const char*>(text.data()), text.size()};
#else
    const char* const value = std::getenv(name);
    if (value == nullptr) return std::nullopt;
    return value;
#endif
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

/// Makes a new file that only this user can read. Null on failure.
inline file_ptr create_private_file(const std::filesystem::path& path) {
#ifdef _WIN32
    return open_file(path, true);  // It inherits the folder's access list.
#else
    const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (descriptor < 0) return nullptr;
    file_ptr file{::fdopen(descriptor, "wb")};
    if (!file) ::close(descriptor);
    return file;
#endif
}

/// Makes a folder and its missing parents, for this user alone. Folders that exist keep their permissions.
inline void create_private_folder(const std::filesystem::path& folder) {
    std::error_code ignored;
    if (folder.empty() || std::filesystem::exists(folder, ignored)) return;
    if (folder.has_relative_path()) create_private_folder(folder.parent_path());
    if (std::filesystem::create_directory(folder, ignored))
        std::filesystem::permissions(folder, std::filesystem::perms::owner_all, ignored);
}

/// Stops reading once it has more than `limit` bytes. Empty if the file cannot be read.
inline std::optional<std::string> read_file(const std::filesystem::path& path, std::size_t limit) {
    const file_ptr file = open_file(path, false);
    if (!file) return std::nullopt;
    std::string text;
    char chunk[16384];
    while (text.size() <= limit) {
        const std::size_t got = std::fread(chunk, 1, sizeof chunk, file.get());
        if (got == 0) break;
        text.append(chunk, got);
    }
    if (std::ferror(file.get()) != 0) return std::nullopt;
    return text;
}

}  // namespace clsafe::detail
