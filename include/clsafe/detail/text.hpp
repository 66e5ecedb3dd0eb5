// Text for messages and generated source. Nothing here depends on the locale.
//
// `join` concatenates text and integers: `join({"has ", 3, " elements"})`. The `constexpr` searches and the
// hash also run while a source is read at compile time, so they use plain pointers and few statements.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "inlining.hpp"

namespace clsafe::detail {

/// One operand of `join`: a piece of text or an integer. It is only two words long, because the code that
/// fills thousands of these is a large share of the user's compile time.
class text_piece {
public:
    text_piece(std::string_view text) : text_{text.data()}, length_{text.size()} {}
    text_piece(const std::string& text) : text_{text.data()}, length_{text.size()} {}
    text_piece(const char* text) : text_{text}, length_{up_to_null} {}
    template <class Integer>
    requires std::is_integral_v<Integer> text_piece(Integer number)
        : bits_{static_cast<std::uint64_t>(number)},
          length_{std::is_signed_v<Integer> ? signed_integer : unsigned_integer} {}

    void append_to(std::string& out) const {
        if (length_ == signed_integer)
            out += std::to_string(static_cast<std::int64_t>(bits_));
        else if (length_ == unsigned_integer)
            out += std::to_string(bits_);
        else if (length_ == up_to_null)
            out += text_;
        else
            out.append(text_, length_);
    }

private:
    // No text has these lengths, so they mark the other forms.
    static constexpr std::size_t up_to_null = SIZE_MAX;
    static constexpr std::size_t signed_integer = SIZE_MAX - 1;
    static constexpr std::size_t unsigned_integer = SIZE_MAX - 2;

    union {
        const char* text_;
        std::uint64_t bits_;
    };
    std::size_t length_;
};

CLSAFE_OUT_OF_LINE inline std::string join(std::initializer_list<text_piece> pieces) {
    std::string out;
    for (const text_piece& piece : pieces) piece.append_to(out);
    return out;
}

/// Adds an item to a comma-separated list.
CLSAFE_OUT_OF_LINE inline void list_item(std::string& list, std::string_view item) {
    if (!list.empty()) list += ", ";
    list += item;
}

/// "12.5" for 12.46.
CLSAFE_OUT_OF_LINE inline std::string one_decimal(double value) {
    const std::uint64_t tenths = (static_cast<std::uint64_t>(value * 20) + 1) / 2;
    return join({tenths / 10, ".", tenths % 10});
}

/// "36061184 bytes (34.4 MiB)".
inline std::string bytes_text(std::uint64_t bytes) {
    constexpr std::uint64_t mebibyte = 1U << 20;
    constexpr std::uint64_t gibibyte = 1U << 30;
    if (bytes < mebibyte) return join({bytes, " bytes"});
    const bool in_gibibytes = bytes >= gibibyte;
    const double scaled =
        static_cast<double>(bytes) / static_cast<double>(in_gibibytes ? gibibyte : mebibyte);
    return join({bytes, " bytes (", one_decimal(scaled), in_gibibytes ? " GiB)" : " MiB)"});
}

inline std::string duration_text(double seconds) {
    return seconds < 2 ? one_decimal(seconds * 1000) + " ms" : one_decimal(seconds) + " s";
}

inline std::string lower_case(std::string_view text) {
    std::string out{text};
    for (char& character : out)
        if (character >= 'A' && character <= 'Z') character = static_cast<char>(character - 'A' + 'a');
    return out;
}

constexpr bool contains(std::string_view text, std::string_view part) {
    if (!std::is_constant_evaluated()) return text.find(part) != std::string_view::npos;
    // Under UBSan, GCC cannot evaluate `find` on an inline variable.
    const char* const text_start = text.data();
    const char* const part_start = part.data();
    for (std::size_t i = 0, size = part.size(), end = text.size(); i + size <= end; ++i) {
        std::size_t same = 0;
        while (same < size && text_start[i + same] == part_start[same]) ++same;
        if (same == size) return true;
    }
    return false;
}

/// Whether `word` is in a list whose words are separated by single spaces.
constexpr bool one_of(std::string_view word, std::string_view list) {
    const char* const end = list.data() + list.size();
    const char* const first = word.data();
    const std::size_t size = word.size();
    for (const char* cursor = list.data(); cursor < end; ++cursor) {
        std::size_t same = 0;
        while (same < size && cursor + same < end && cursor[same] == first[same]) ++same;
        cursor += same;
        if (size != 0 && same == size && (cursor == end || *cursor == ' ')) return true;
        while (cursor < end && *cursor != ' ') ++cursor;
        if (cursor == end) break;
    }
    return false;
}

/// A C string literal that holds exactly `text`.
inline std::string c_literal(std::string_view text) {
    std::string out = "\"";
    for (const char character : text) {
        const auto byte = static_cast<unsigned char>(character);
        if (character == '"' || character == '\\' || character == '?')
            out.append(1, '\\').append(1, character);
        else if (byte < ' ' || byte > '~')  // What is not printable ASCII becomes three octal digits.
            out += join({"\\", byte >> 6, (byte >> 3) & 7, byte & 7});
        else
            out += character;
    }
    return out + '"';
}

inline constexpr std::uint64_t hash_start = 0xcbf29ce484222325;
inline constexpr std::uint64_t hash_factor = 0x100000001b3;

/// FNV-1a. It detects damage and change; it does not resist an adversary.
constexpr std::uint64_t hash_text(std::string_view text, std::uint64_t hash = hash_start) {
    for (const char *cursor = text.data(), *end = cursor + text.size(); cursor != end; ++cursor)
        hash = (hash ^ static_cast<unsigned char>(*cursor)) * hash_factor;
    return hash;
}

}  // namespace clsafe::detail
