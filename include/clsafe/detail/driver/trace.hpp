// A timeline in the Trace Event format. The file is complete JSON after every event.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "calls.hpp"
#include "files.hpp"

namespace clsafe::detail {

inline std::string json_string(std::string_view text) {
    std::string out = "\"";
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte = static_cast<unsigned char>(text[i]);
        const std::size_t follow = byte < 0xc2 || byte > 0xf4 ? 0 : byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
        bool utf8 = follow > 0 && i + follow < text.size();
        for (std::size_t j = 1; utf8 && j <= follow; ++j) utf8 = (text[i + j] & 0xc0) == 0x80;
        if (utf8)
            out += text.substr(i, follow + 1), i += follow;
        else if (byte < 0x20 || byte >= 0x7f || byte == '"' || byte == '\\')
            out.append("\\u00")
                .append(1, "0123456789abcdef"[byte >> 4])
                .append(1, "0123456789abcdef"[byte & 15]);
        else
            out += text[i];
    }
    return out + '"';
}

class trace_file {
public:
    /// A path is opened once in a process, and all queues that name it share it.
    static trace_file& at(const std::string& path, call_site where) {
        static std::mutex mutex;
        static auto* const files =
            new std::vector<std::unique_ptr<trace_file>>;  // used by queues that die at exit
        const std::lock_guard lock{mutex};
        for (const auto& file : *files)
            if (file->path_ == path) return *file;
        file_ptr opened = open_file(path_of(path), true);
        if (!opened) throw error{"a queue", where, {"cannot write the trace file '", path, "'"}};
        return *files->emplace_back(new trace_file{path, std::move(opened)});
    }

    /// Track 0 is the calling host thread; any other is a queue. Times are those of `now()`.
    void span(std::uint64_t track, std::string_view category, std::string_view name, double start,
              double length, call_site where, std::string_view detail) {
        const std::uint64_t thread = std::hash<std::thread::id>{}(std::this_thread::get_id()) % 100000;
        append(join({R"({"ph":"X","pid":)", track == 0 ? 1 : 2, R"(,"tid":)", track == 0 ? thread : track,
                     R"(,"cat":")", category, R"(","name":)", json_string(name), R"(,"ts":)",
                     one_decimal(std::max(start - origin_, 0.0) * 1e6), R"(,"dur":)",
                     one_decimal(length * 1e6), R"(,"args":{"site":)", json_string(where.text()),
                     R"(,"detail":)", json_string(detail), "}}"}));
    }

    void name_track(std::uint64_t track, std::string_view name) {
        append(join({R"({"ph":"M","pid":2,"tid":)", track, R"(,"name":"thread_name","args":{"name":)",
                     json_string(name), "}}"}));
    }

private:
    trace_file(std::string path, file_ptr file) : path_{std::move(path)}, file_{std::move(file)} {
        std::fputs(R"([{"ph":"M","pid":1,"name":"process_name","args":{"name":"host"}},)"
                   R"({"ph":"M","pid":2,"name":"process_name","args":{"name":"queues"}}])",
                   file_.get());
    }

    void append(const std::string& event) {
        const std::lock_guard lock{mutex_};
        std::fseek(file_.get(), -1, SEEK_CUR);
        std::fputs(join({",\n", event, "]"}).c_str(), file_.get());
        std::fflush(file_.get());
    }

    std::string path_;
    file_ptr file_;
    std::mutex mutex_;
    double origin_ = now();
};

}  // namespace clsafe::detail
