// OpenCL C that is known at compile time.
//
// A `source` holds only views of text, so it can be a `constexpr` variable. `kernel_from` takes such a
// variable as a template argument, and reads the kernel's signature from it while the C++ is compiled.
#pragma once
#include "detail/hide_macros.hpp"

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

namespace clsafe {

/// A file that an embedded source includes.
struct source_file {
    std::string_view name;
    std::string_view text;
};

/// The text of a program. It refers to that text, and does not copy it.
///
///     constexpr source clear_cl = "kernel void clear(global int* x) { x[get_global_id(0)] = 0; }";
struct source {
    std::string_view text;
    std::string_view name = "<source>";  ///< Cited in build logs and in `bounds_error`.
    std::span<const source_file> includes;

    template <std::size_t Size>
    constexpr source(const char (&literal)[Size])
        : text{literal, literal[Size - 1] == '\0' ? Size - 1 : Size} {}
    template <class Char>
    requires std::is_same_v<Char, char>
    constexpr source(const Char* const& code) : text{code} {}
    constexpr source(std::string_view code) : text{code} {}
    constexpr source(std::string_view code, std::string_view file_name,
                     std::span<const source_file> files = {})
        : text{code}, name{file_name}, includes{files} {}
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
