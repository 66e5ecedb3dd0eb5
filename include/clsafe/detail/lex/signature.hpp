// The reader of a kernel's parameter list. It serves compile time and run time.
#pragma once

#include <cstdint>
#include <string_view>

#include "../lex/token.hpp"
#include "builtin_type.hpp"

namespace clsafe::detail {

enum class binding : std::uint8_t {
    unknown,
    value,
    global,
    constant,
    local,
    image1d,
    image1d_array,
    image2d,
    image2d_array,
    image3d,
    sampler,
    foreign
};

constexpr bool is_buffer(binding b) { return b == binding::global || b == binding::constant; }
constexpr bool is_pointer(binding b) { return is_buffer(b) || b == binding::local; }
constexpr bool is_image(binding b) { return b >= binding::image1d && b <= binding::image3d; }

struct parameter {
    std::string_view name;
    std::string_view type_name;  ///< The word that names the element or value, if it is not built in.
    std::string_view tag;        ///< "struct", "union" or "enum" before `type_name`.
    binding kind = binding::unknown;
    builtin_type type;       ///< Of the element or value. Empty if it is not known to be built in.
    bool untyped = false;    ///< A pointer to void or to a pointer: any element will do.
    bool read_only = false;  ///< A pointer to const or `__constant`, or a read-only image.
    bool write_only = false;
    bool rows = false;  ///< A pointer to arrays of the type, as in `float (*m)[4]`.
};

/// What a name in a parameter list stands for. A `record` is a struct, a union or an enum.
struct definition {
    enum class form : std::uint8_t {
        none,
        uncertain,
        macro,
        macro_with_parameters,
        type,
        record
    } is = form::none;
    std::string_view text;  ///< A macro's replacement, or a typedef's declaration without the keyword.
};

class definitions {
public:
    /// What a name, whose `hash_text` is `hash`, means at the place `use` in the source.
    constexpr virtual definition meaning_of(std::string_view, std::uint64_t /*hash*/,
                                            const char* /*use*/) const {
        return {};
    }
};

/// Reads one declaration, following simple macros and typedefs.
class declaration_reader {
public:
    constexpr explicit declaration_reader(const definitions& known) : known_{&known} {}

    /// False if the text may hold any number of parameters.
    constexpr bool read(std::string_view text, parameter& out) {
        lexer in{text};
        return read(in, out) && !more_;
    }

    /// Reads up to and including the next comma of a list.
    constexpr bool read(lexer& in, parameter& out) {
        feed(in, in.position(), 0);
        if (!seen_type_ || (unknown_type_ && p_.name.empty()) || (p_.untyped && stars_ == 0)) return false;
        if (integer_words_) resolve_integer();
        resolve_binding();
        out = p_;
        return !lost_;
    }

    constexpr bool more() const { return more_; }
    /// The bytes of macros and typedefs that were followed.
    constexpr std::size_t followed() const { return followed_; }

private:
    constexpr void feed(lexer& in, const char* use, int depth) {
        for (bool pointer = false; !lost_;) {
            const lexer::plain_token plain = in.next_plain();
            if (plain.hash > 255) {
                word(text_between(plain.start, in.position()), plain.hash, in, use, depth);
                continue;
            }
            if (plain.hash == '*') {
                ++stars_, pointer = true;
                continue;
            }
            if (plain.hash == ',') return lost_ |= depth != 0, void(more_ = true);
            const token t = in.next();
            if (t.kind == token_kind::word) {
                word(t.text, hash_text(t.text), in, use, depth);
            } else if (t.single == '*') {
                ++stars_, pointer = true;
            } else if (t.kind == token_kind::end || (t.single == ',' && depth == 0)) {
                return void(more_ = t.single == ',');
            } else if (t.single == '[' || t.single == '{') {
                (pointer ? stars_ : arrays_) += t.single == '[';
                seen_type_ = true;
                skip_brackets(in);
            } else {
                // Parentheses belong only around a pointer to an array.
                lost_ |= !(t.is(')') || (t.is('(') && seen_type_ && p_.name.empty() && in.comes('*')));
                pointer = false;
            }
        }
    }

    constexpr void follow(std::string_view text, const char* use, int depth) {
        followed_ += text.size() + 1;
        lost_ |= depth > 32 || (std::is_constant_evaluated() ? followed_ > 2048 : ++expansions_ > 256);
        lexer in{text};
        feed(in, use, depth + 1);
    }

    constexpr void word(std::string_view text, std::uint64_t hash, lexer& in, const char* use, int depth) {
        const definition meaning = known_->meaning_of(text, hash, use);
        if (meaning.is == definition::form::macro) return follow(meaning.text, use, depth);
        const bool certain = meaning.is != definition::form::uncertain;
        lost_ |= meaning.is == definition::form::macro_with_parameters && in.comes('(');
        if (certain && keyword(text, hash, in)) return;
        if (seen_type_) {
            lost_ |= named_ || !certain;
            p_.name = text, named_ = true;
            return;
        }
        if (meaning.is == definition::form::type && !tagged_) return follow_typedef(text, meaning, depth);
        seen_type_ = true;
        p_.type_name = text;
        unknown_type_ = !tagged_ && meaning.is != definition::form::record;
    }

    constexpr void follow_typedef(std::string_view name, const definition& meaning, int depth) {
        const bool outer_const = p_.read_only;
        const binding outer_space = space_;
        p_.read_only = false;
        follow(meaning.text, meaning.text.data(), depth);
        if (stars_ == 0) p_.read_only |= outer_const;
        // The outermost typedef of the element itself has all its attributes.
        if (stars_ == 0 && arrays_ == 0 && (!p_.type || reshaped_) &&
            (space_ == outer_space || p_.type_name.empty()))
            p_.type_name = name, p_.tag = {};
        p_.name = {}, named_ = false;
    }

    constexpr bool keyword(std::string_view text, std::uint64_t hash, lexer& in) {
        // clang-format off
        switch (hash) {
            case hash_text("__global"): case hash_text("global"):
                return space_ = binding::global, true;
            case hash_text("const"): case hash_text("__const"): case hash_text("__const__"):
                return p_.read_only |= stars_ == 0, true;
            case hash_text("float"):
                return !seen_type_ && (p_.type.element = scalar::f32, one_type());
            case hash_text("int"): case hash_text("signed"): case hash_text("__signed__"):
                return integer_word();
            case hash_text("unsigned"):
                return unsigned_ = integer_word();
            case hash_text("char"): case hash_text("short"): case hash_text("long"):
                long_long_ |= p_.type.element == scalar::i64;
                return p_.type = builtin_named(text), integer_word();
            case hash_text("restrict"): case hash_text("__restrict"): case hash_text("__restrict__"):
            case hash_text("volatile"): case hash_text("__volatile"): case hash_text("__volatile__"):
            case hash_text("__private"): case hash_text("private"): case hash_text("register"):
                return true;
            case hash_text("__constant"): case hash_text("constant"):
                return space_ = binding::constant, true;
            case hash_text("__local"): case hash_text("local"):
                return space_ = binding::local, true;
            case hash_text("__read_only"): case hash_text("read_only"):
                return p_.read_only = true;
            case hash_text("__write_only"): case hash_text("write_only"):
                return p_.write_only = true;
            case hash_text("__read_write"): case hash_text("read_write"):
                return read_write_ = true;
            case hash_text("struct"): case hash_text("union"): case hash_text("enum"):
                return p_.tag = text, tagged_ = true;
            case hash_text("void"):
                return p_.untyped = true, one_type();
            case hash_text("image1d_t"):
                return object_ = binding::image1d, one_type();
            case hash_text("image1d_array_t"):
                return object_ = binding::image1d_array, one_type();
            case hash_text("image2d_array_t"):
                return object_ = binding::image2d_array, one_type();
            case hash_text("image2d_t"):
                return object_ = binding::image2d, one_type();
            case hash_text("image3d_t"):
                return object_ = binding::image3d, one_type();
            case hash_text("sampler_t"):
                return object_ = binding::sampler, one_type();
            case hash_text("image1d_buffer_t"): case hash_text("image2d_depth_t"):
            case hash_text("image2d_array_depth_t"):
                return object_ = binding::foreign, one_type();
            case hash_text("__attribute__"): case hash_text("__attribute"):
                return attribute(in), true;
            case hash_text("__typeof__"): case hash_text("__typeof"):
                in.next(), skip_brackets(in);
                p_.type_name = text_between(text.data(), in.position());
                return unknown_type_ = one_type();
            default:
                if (seen_type_) return false;
                p_.type = builtin_named(text);
                return p_.type.element != scalar::none && one_type();
        }
        // clang-format on
    }

    constexpr void attribute(lexer& in) {
        const char* const start = in.position();
        in.next();
        skip_brackets(in);
        const std::string_view inside = text_between(start, in.position());
        reshaped_ |= contains(inside, "vector") || contains(inside, "mode");
    }

    constexpr bool integer_word() {
        lost_ |= seen_type_ && !integer_words_;
        return integer_words_ = seen_type_ = true;
    }

    constexpr bool one_type() {
        lost_ |= seen_type_;
        return seen_type_ = true;
    }

    constexpr void resolve_integer() {
        const int element = static_cast<int>(p_.type ? p_.type.element : scalar::i32);
        p_.type.element = static_cast<scalar>(element + (unsigned_ ? 1 : 0));
        // It is reserved, and drivers give it 8 or 16 bytes.
        if (long_long_) p_.type = {}, p_.type_name = unsigned_ ? "unsigned long long" : "long long";
    }

    constexpr void resolve_binding() {
        if (reshaped_) p_.type = {};
        if (object_ != binding::unknown) {
            p_.kind = object_;
            p_.read_only = !p_.write_only && !read_write_;
        } else if (stars_ + arrays_ > 0) {
            p_.kind = space_;
            p_.read_only |= space_ == binding::constant;
            p_.rows = arrays_ > 0 && stars_ + arrays_ > 1;
            if (stars_ > 1) p_.untyped = true, p_.read_only = false, p_.type = {};
        } else if (!unknown_type_) {
            p_.kind = binding::value;
        }
    }

    const definitions* known_;
    parameter p_;
    binding space_ = binding::unknown;
    binding object_ = binding::unknown;
    int stars_ = 0, arrays_ = 0, expansions_ = 0;
    std::size_t followed_ = 0;
    bool seen_type_ = false, unknown_type_ = false, named_ = false, tagged_ = false;
    bool integer_words_ = false, unsigned_ = false, long_long_ = false;
    bool read_write_ = false, reshaped_ = false, more_ = false, lost_ = false;
};

}  // namespace clsafe::detail
