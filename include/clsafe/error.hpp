// The exceptions of clsafe. Each says where in the user's code the failing call is.
//
// A public function takes a `call_site` as a default argument and passes it down. Whatever throws then builds
// its message from a subject, that call site and the problem.
#pragma once
#include "detail/hide_macros.hpp"

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "detail/text.hpp"

namespace clsafe {

/// As a default argument, `call_site::here()` is the caller's file and line.
struct call_site {
    const char* file = "";
    int line = 0;

    static constexpr call_site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        return {file, line};
    }

    /// Whether it is in the standard library, which made an object for the caller, as `make_unique` does.
    bool is_in_standard_library() const {
        for (const char* folder : {"include/c++/", "include\\c++\\", "/c++/v1/", "/MSVC/", "\\MSVC\\"})
            if (detail::contains(file, folder)) return true;
        return false;
    }

    /// "main.cpp:41", or only the name if there is no line.
    std::string text() const {
        if (is_in_standard_library()) return "a call through make_unique or emplace";
        const std::string_view path = file;
        const std::string_view name = path.substr(path.find_last_of("/\\") + 1);
        return line == 0 ? std::string{name} : detail::join({name, ":", line});
    }
};

/// The base class of all of clsafe's exceptions.
///
///     try {
///         blur(size, input, output);
///     } catch (const clsafe::error& failure) {
///         std::cerr << failure.what() << '\n';
///     }
class error : public std::runtime_error {
public:
    /// The message is "clsafe: <subject> (<file:line>) <problem>".
    error(std::string_view subject, call_site where, std::initializer_list<detail::text_piece> problem)
        : std::runtime_error{detail::join(
              {"clsafe: ", subject, " (", where.text(), ") ", detail::join(problem)})},
          where_{where} {}

    call_site where() const noexcept { return where_; }

    /// Adds to the message.
    void append(const std::string& more) { std::runtime_error::operator=(std::runtime_error{what() + more}); }

private:
    call_site where_;
};

/// Lengths that disagree, a negative count, or a number that its parameter cannot hold.
class size_error : public error {
public:
    using error::error;
};

/// A kernel name, parameter or argument that does not match the source.
class signature_error : public error {
public:
    using error::error;
};

/// A request that the device cannot meet and the library cannot adapt.
class limit_error : public error {
public:
    using error::error;
};

/// Source that cannot be read or does not compile. The message ends with the compiler's log.
class build_error : public error {
public:
    using error::error;
};

/// No device, a lost device, or a driver call that failed.
class device_error : public error {
public:
    using error::error;
};

/// A stop request or a deadline ended the work. The queue is usable; buffers hold partial results.
class cancelled : public error {
public:
    using error::error;
};

enum class fault_kind : std::uint8_t {
    misalignment,
    race,
    divergent_barrier,
    asynchronous_copy,
    uninitialised_value
};

/// A line of a kernel's source, and the global id of a work-item that ran it.
struct kernel_place {
    std::string file;
    std::uint32_t line = 0;
    std::array<std::uint64_t, 3> work_item{};
};

/// A fault inside a kernel that is not a stray index, such as a misaligned access or a race. The queue is
/// usable.
class kernel_error : public error {
public:
    using error::error;

    fault_kind kind = fault_kind::misalignment;
    // Only inspection sets the members below.
    std::string kernel;
    std::string object;       ///< The argument or variable of a race or of an uninitialised value.
    std::uint64_t index = 0;  ///< Its element. An array of arrays counts its innermost elements.
    kernel_place place;  ///< The later access of a race, the barrier, the copy, or the read of the value.
    /// The earlier access, the decision that passes the barrier, or the value's use.
    kernel_place other_place;
};

/// A kernel reached outside an argument or one of its own arrays. The access was suppressed, and the queue is
/// usable. `where()` is the launch, also if the error comes from a later wait.
class bounds_error : public error {
public:
    using error::error;

    std::string kernel;
    std::string file;
    std::string argument;      ///< The name of the argument, or of the kernel's own array.
    std::uint64_t launch = 0;  ///< Which of the kernel's launches it was, from 1.
    bool write = false;
    std::int64_t index = 0;    ///< The first element touched that is outside.
    std::uint64_t length = 0;  ///< In elements.
    std::uint32_t line = 0;
    std::array<std::uint64_t, 3> work_item{};
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
