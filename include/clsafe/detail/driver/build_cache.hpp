// Program binaries on disk. An entry holds its whole key and a checksum, and appears by renaming,
// so a stale, damaged or half-written one is only a miss. No failure here is ever an error.
// A key holds the program's source, so only the user may read the entries.
#pragma once

#include <algorithm>
#include <map>

#include "calls.hpp"

namespace clsafe::detail {

class build_cache {
public:
    static constexpr std::uint64_t most_bytes = std::uint64_t{256} << 20;

    /// Without a `chosen` folder it uses the user's cache folder. An empty name turns the cache off.
    explicit build_cache(const std::optional<std::string>& chosen) : is_chosen_{chosen.has_value()} {
        try {
            folder_ = chosen ? path_of(*chosen) : default_folder();
        } catch (const std::system_error&) {
            // On Windows, a name that is not valid Unicode throws. The cache then stays off.
        }
    }

    bool is_on() const { return !folder_.empty(); }

    static std::string encode(std::string_view key, std::string_view binary) {
        return join({"clsafe 1 ", key.size(), " ", hash_text(binary), "\n", key, binary});
    }

    /// The binary in an entry, or nothing.
    static std::string_view decode(std::string_view entry, std::string_view key) {
        const std::size_t header = entry.find('\n') + 1;
        if (header == 0 || entry.size() < header + key.size()) return {};
        const std::string_view binary = entry.substr(header + key.size());
        return entry == encode(key, binary) ? binary : std::string_view{};
    }

    std::string load(std::string_view key) const {
        if (!is_on()) return {};
        const std::string entry = read_file(path(key), most_entry_bytes).value_or("");
        std::string binary{decode(entry, key)};
        std::error_code ignored;
        if (!binary.empty())
            std::filesystem::last_write_time(path(key), std::filesystem::file_time_type::clock::now(),
                                             ignored);
        return binary;
    }

    /// Whether the binary should be stored now. Getting one can take as long as many builds. So unless the
    /// user chose the folder, a first build only leaves a mark, which is an empty entry, and the second
    /// stores it.
    bool wants(std::string_view key) const {
        std::error_code ignored;
        if (!is_on()) return false;
        const bool seen = std::filesystem::exists(path(key), ignored);
        const bool marked = write(key, "");
        return marked && (seen || is_chosen_);
    }

    void store(std::string_view key, std::string_view binary) const {
        if (binary.empty() || key.size() + binary.size() >= most_entry_bytes) return;
        const bool written = write(key, encode(key, binary));
        if (written) prune();
    }

private:
    static constexpr std::uint64_t most_entry_bytes = most_bytes / 4;
    static constexpr std::uint64_t least_counted_bytes = 64 << 10;
    /// Marks count towards the limit too, so about one in this many prunes the cache.
    static constexpr std::uint64_t marks_per_pruning = 32;

    /// Relative paths are ignored, as the XDG base directory specification requires.
    static std::filesystem::path default_folder() {
        for (const auto& [variable, below] :
             {std::pair{"XDG_CACHE_HOME", "clsafe"}, {"LOCALAPPDATA", "clsafe"}, {"HOME", ".cache/clsafe"}}) {
            const std::filesystem::path base = path_of(environment(variable).value_or(""));
            if (base.is_absolute()) return base / below;
        }
        return {};
    }

    std::filesystem::path path(std::string_view key) const {
        return folder_ / join({hash_text(key), ".clsafe"});
    }

    bool write(std::string_view key, std::string_view entry) const {
        std::error_code failed;
        create_private_folder(folder_);
        // The default folder may already exist and be readable by everyone, as release 0.1.0 creates it so.
        if (!is_chosen_) std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, failed);
        const auto unique =
            static_cast<std::uint64_t>(now() * 1e9) ^ reinterpret_cast<std::uintptr_t>(&failed);
        const std::filesystem::path draft = folder_ / join({"draft-", unique, ".clsafe"});
        file_ptr file = create_private_file(draft);
        if (!file) return false;
        const bool whole = std::fwrite(entry.data(), 1, entry.size(), file.get()) == entry.size() &&
                           std::fflush(file.get()) == 0;
        file.reset();
        if (whole) std::filesystem::rename(draft, path(key), failed);
        if (!whole || failed) {
            std::filesystem::remove(draft, failed);
            return false;
        }
        if (entry.empty() && unique % marks_per_pruning == 0) prune();
        return true;
    }

    /// Removes the entries used longest ago. Each counts as at least 64 KiB, which bounds their number too.
    void prune() const {
        std::multimap<std::filesystem::file_time_type, std::pair<std::filesystem::path, std::uint64_t>>
            by_age;
        std::uint64_t total = 0;
        std::error_code failed;
        std::error_code ignored;
        const std::filesystem::directory_iterator end;
        for (std::filesystem::directory_iterator file{folder_, failed}; !failed && file != end;
             file.increment(failed)) {
            if (file->path().extension() != ".clsafe") continue;
            const std::uint64_t bytes =
                std::max<std::uint64_t>(file->file_size(ignored), least_counted_bytes);
            if (ignored) continue;
            total += bytes;
            by_age.insert({file->last_write_time(ignored), {file->path(), bytes}});
        }
        for (const auto& [last_used, entry] : by_age) {
            if (total <= most_bytes) break;
            const auto& [file, bytes] = entry;
            std::filesystem::remove(file, ignored);
            total -= bytes;
        }
    }

    std::filesystem::path folder_;
    bool is_chosen_;
};

}  // namespace clsafe::detail
