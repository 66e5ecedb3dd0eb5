// Writes a timeline in the Trace Event format, with a track for each host thread and each queue.
//
// Each event is written with the closing bracket after it, and the next one overwrites that bracket. So the
// file is complete JSON after every event.
#pragma once

#include <algorithm>
#include <mutex>

#include "calls.hpp"

namespace clsafe::detail {

/// The length of the well-formed UTF-8 sequence of several bytes that starts `text`, or 0.
inline std::size_t utf8_length(std::string_view text) {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
    const unsigned lead = byte(0);
    if (lead < 0xc2 || lead > 0xf4) return 0;
    std::size_t length = 2;
    if (lead >= 0xe0) length = 3;
    if (lead >= 0xf0) length = 4;
    if (length > text.size()) return 0;
    // The range of the second byte depends on the first.
    unsigned least = 0x80;
    unsigned most = 0xbf;
    if (lead == 0xe0) least = 0xa0;  // Less is an overlong form.
    if (lead == 0xf0) least = 0x90;  // Less is an overlong form.
    if (lead == 0xed) most = 0x9f;   // More is a surrogate.
    if (lead == 0xf4) most = 0x8f;   // More is past U+10FFFF.
    for (std::size_t i = 2; i < length; ++i)
        if ((byte(i) & 0xc0) != 0x80) return 0;
    return byte(1) >= least && byte(1) <= most ? length : 0;
}

/// A byte that is not UTF-8 is taken as Latin-1.
inline std::string json_string(std::string_view text) {
    std::string quoted = "\"";
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte = static_cast<unsigned char>(text[i]);
        if (const std::size_t length = utf8_length(text.substr(i))) {
            quoted += text.substr(i, length);
            i += length - 1;
        } else if (byte < 0x20 || byte >= 0x7f || byte == '"' || byte == '\\') {
            constexpr std::string_view hex_digits = "0123456789abcdef";
            quoted += "\\u00";
            quoted += hex_digits[byte >> 4];
            quoted += hex_digits[byte & 15];
        } else {
            quoted += text[i];
        }
    }
    return quoted + '"';
}

class trace_file {
public:
    /// A file is opened once in a process, and all queues that name it, in any spelling, share it.
    static trace_file& at(const std::string& name, call_site where) {
        static std::mutex mutex;
        // Never destroyed, because queues may close at exit.
        static auto* const files = new std::vector<std::unique_ptr<trace_file>>;
        const std::lock_guard lock{mutex};
        std::error_code ignored;
        const std::filesystem::path path = std::filesystem::absolute(path_of(name), ignored);
        for (const auto& file : *files) {
            const bool is_same_file = file->path_ == path
                                          ? std::filesystem::exists(path, ignored)
                                          : std::filesystem::equivalent(file->path_, path, ignored);
            if (is_same_file) return *file;
        }
        file_ptr opened = name.find('\0') == std::string::npos ? open_file(path, true) : nullptr;
        if (!opened) throw error{"a queue", where, {"cannot write the trace file '", name, "'"}};
        files->emplace(files->begin(), new trace_file{path, std::move(opened)});
        return *files->front();
    }

    /// Track 0 is the calling host thread; any other is a queue. Times are those of `now()`.
    void span(std::uint64_t track, std::string_view category, std::string_view name, double start,
              double length, call_site where, std::string_view detail) {
        static thread_local const std::uint64_t thread = unique_number();
        const std::uint64_t first = nanoseconds(start);
        const std::uint64_t last = nanoseconds(start + length);
        append(
            join({R"({"ph":"X","pid":)", track == 0 ? 1 : 2, R"(,"tid":)", track == 0 ? thread : track,
                  R"(,"cat":")", category, R"(","name":)", json_string(name), R"(,"ts":)",
                  in_microseconds(first), R"(,"dur":)", in_microseconds(last - first), R"(,"args":{"site":)",
                  json_string(where.text()), R"(,"detail":)", json_string(detail), "}}"}));
    }

    void name_track(std::uint64_t track, std::string_view name) {
        append(join({R"({"ph":"M","pid":2,"tid":)", track, R"(,"name":"thread_name","args":{"name":)",
                     json_string(name), "}}"}));
    }

private:
    trace_file(std::filesystem::path path, file_ptr file) : path_{std::move(path)}, file_{std::move(file)} {
        std::fputs(R"([{"ph":"M","pid":1,"name":"process_name","args":{"name":"host"}})", file_.get());
        append(R"({"ph":"M","pid":2,"name":"process_name","args":{"name":"queues"}})");
    }

    std::uint64_t nanoseconds(double time) const {
        return static_cast<std::uint64_t>(std::max(time - origin_, 0.0) * 1e9);
    }
    static std::string in_microseconds(std::uint64_t total_nanoseconds) {
        return join({total_nanoseconds / 1000, ".", total_nanoseconds / 100 % 10, total_nanoseconds / 10 % 10,
                     total_nanoseconds % 10});
    }

    /// The format lets the closing bracket be left out, as it must be in a pipe.
    void append(const std::string& event) {
        const std::lock_guard lock{mutex_};
        std::fputs(join({",\n", event, seekable_ ? "]" : ""}).c_str(), file_.get());
        std::fflush(file_.get());
        if (seekable_) std::fseek(file_.get(), -1, SEEK_CUR);
    }

    std::filesystem::path path_;
    file_ptr file_;
    bool seekable_ = std::fseek(file_.get(), 0, SEEK_CUR) == 0;
    std::mutex mutex_;
    double origin_ = now();
};

}  // namespace clsafe::detail
