// Asks Clang about OpenCL C, by running it on a temporary file. It only checks the syntax and the types,
// which takes a small part of the time of a driver's build. Needs a POSIX shell.
#pragma once

#include <unistd.h>

#include <fstream>

#include "compiler.hpp"

namespace tools {

class clang final : public compiler {
public:
    explicit clang(std::string program) : program_{std::move(program)} {
        if (!run("-E", "", "").succeeded) throw std::runtime_error{"cannot run " + program_};
    }

    std::vector<std::string> errors_in(const std::string& text, const std::string& options) const override {
        const answer given = run("-fsyntax-only", text, options);
        return given.succeeded ? std::vector<std::string>{} : errors_of(given.output);
    }

    std::string kernel_names(const std::string& text, const std::string& options) const override {
        return run("-E -P", text, options).output;
    }

private:
    struct answer {
        bool succeeded = false;
        std::string output;
    };

    static std::string quoted(std::string_view word) {
        std::string out = "'";
        for (const char letter : word) out += letter == '\'' ? "'\\''" : std::string(1, letter);
        return out + "'";
    }

    answer run(const std::string& flags, const std::string& text, const std::string& options) const {
        std::string file = (std::filesystem::temp_directory_path() / "clsafe-XXXXXX").string();
        const int descriptor = mkstemp(file.data());
        if (descriptor < 0) throw std::runtime_error{"cannot create " + file};
        close(descriptor);
        std::ofstream{file} << text;

        std::string command = quoted(program_) + " -x cl -cl-std=CL1.2 -w -fno-caret-diagnostics " + flags;
        for (const std::string& word : option_words(options))
            if (word.starts_with("-cl-")) command += " " + quoted(word);
        std::FILE* const pipe = popen((command + " " + quoted(file) + " 2>&1").c_str(), "r");
        if (pipe == nullptr) throw std::runtime_error{"cannot run " + program_};
        answer given;
        char chunk[4096];
        while (const std::size_t length = std::fread(chunk, 1, sizeof chunk, pipe))
            given.output.append(chunk, length);
        given.succeeded = pclose(pipe) == 0;
        std::filesystem::remove(file);
        return given;
    }

    std::string program_;
};

}  // namespace tools
