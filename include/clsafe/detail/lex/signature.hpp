// Reads one parameter of a kernel. `__global const float* x` gives a read-only global pointer to `float` that
// is named `x`.
//
// It serves both run time and compile time, so it is no full parser. It takes the words of a declaration one
// at a time, notes what each says, counts stars and brackets, and decides at the end. A macro or a typedef is
// followed by reading its text in place of its name. Whatever it does not understand makes it "lost", and it
// then gives no answer rather than a wrong one.
#pragma once

#include <cstdint>
#include <string_view>

#include "../lex/token.hpp"
#include "builtin_type.hpp"

namespace clsafe::detail {

/// How a kernel takes an argument. `foreign` is for the image types that have no class here.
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

constexpr bool is_buffer(binding kind) { return kind == binding::global || kind == binding::constant; }
constexpr bool is_pointer(binding kind) { return is_buffer(kind) || kind == binding::local; }
constexpr bool is_image(binding kind) { return kind >= binding::image1d && kind <= binding::image3d; }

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
    enum class form : std::uint8_t { none, uncertain, macro, macro_with_parameters, type, record };
    form is = form::none;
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

    /// Returns false unless the text certainly declares exactly one parameter.
    constexpr bool read(std::string_view text, parameter& out) {
        lexer tokens{text};
        return read(tokens, out) && !ended_at_comma_;
    }

    /// Reads up to and including the next comma of a list.
    constexpr bool read(lexer& tokens, parameter& out) {
        read_tokens(tokens, tokens.position(), 0);
        if (!seen_type_) return false;
        if (unknown_type_ && result_.name.empty()) return false;  // One unknown word may be any macro.
        if (result_.untyped && stars_ == 0) return false;         // `void` alone
        if (seen_integer_word_) resolve_integer();
        resolve_binding();
        out = result_;
        return !lost_;
    }

    /// Whether a comma ended the declaration.
    constexpr bool more() const { return ended_at_comma_; }
    /// The bytes of macros and typedefs that were followed.
    constexpr std::size_t followed() const { return followed_; }

private:
    /// `next_plain` gives a symbol its character as its hash, so anything larger is a word.
    static constexpr std::uint64_t largest_symbol_hash = 255;
    static constexpr int max_depth = 32;
    static constexpr int max_expansions = 256;               ///< At run time.
    static constexpr std::size_t max_followed_bytes = 2048;  ///< At compile time.

    /// Reads to the end of the declaration. `depth` counts the macros and typedefs that are being followed,
    /// and `use` is the place in the source at which names are looked up.
    constexpr void read_tokens(lexer& tokens, const char* use, int depth) {
        for (bool after_star = false; !lost_;) {
            const lexer::plain_token plain = tokens.next_plain();
            if (plain.hash > largest_symbol_hash) {
                read_word(text_between(plain.start, tokens.position()), plain.hash, tokens, use, depth);
            } else if (plain.hash == '*') {
                ++stars_;
                after_star = true;
            } else if (plain.hash == ',') {
                lost_ |= depth != 0;
                ended_at_comma_ = true;
                return;
            } else if (!read_other_token(tokens, use, depth, after_star)) {
                return;
            }
        }
    }

    /// Reads a token that is not plain. Returns whether the declaration goes on.
    constexpr bool read_other_token(lexer& tokens, const char* use, int depth, bool& after_star) {
        const token next = tokens.next();
        if (next.kind == token_kind::word) {
            read_word(next.text, hash_text(next.text), tokens, use, depth);
        } else if (next.single == '*') {
            ++stars_;
            after_star = true;
        } else if (next.kind == token_kind::end || (next.single == ',' && depth == 0)) {
            ended_at_comma_ = next.single == ',';
            return false;
        } else if (next.single == '[' || next.single == '{') {
            // `float* a[]` is a pointer to pointers.
            if (next.single == '[') ++(after_star ? stars_ : arrays_);
            seen_type_ = true;
            skip_brackets(tokens);
        } else {
            // Parentheses belong only around a pointer to an array.
            const bool opens_pointer =
                next.is('(') && seen_type_ && result_.name.empty() && tokens.comes('*');
            lost_ |= !opens_pointer && !next.is(')');
            after_star = false;
        }
        return true;
    }

    constexpr void follow(std::string_view text, const char* use, int depth) {
        followed_ += text.size() + 1;
        ++expansions_;
        lost_ |= depth > max_depth;
        lost_ |= std::is_constant_evaluated() ? followed_ > max_followed_bytes : expansions_ > max_expansions;
        lexer tokens{text};
        read_tokens(tokens, use, depth + 1);
    }

    /// A word is a macro, a keyword, the name of a type, or, after the type, the name of the parameter.
    constexpr void read_word(std::string_view text, std::uint64_t hash, lexer& tokens, const char* use,
                             int depth) {
        const definition meaning = known_->meaning_of(text, hash, use);
        if (meaning.is == definition::form::macro) return follow(meaning.text, use, depth);
        const bool certain = meaning.is != definition::form::uncertain;
        lost_ |= meaning.is == definition::form::macro_with_parameters && tokens.comes('(');
        if (certain && read_keyword(text, hash, tokens)) return;
        if (seen_type_) {
            lost_ |= seen_name_ || !certain;
            result_.name = text;
            seen_name_ = true;
            return;
        }
        if (meaning.is == definition::form::type && !seen_tag_) return follow_typedef(text, meaning, depth);
        seen_type_ = true;
        result_.type_name = text;
        unknown_type_ = !seen_tag_ && meaning.is != definition::form::record;
    }

    constexpr void follow_typedef(std::string_view name, const definition& meaning, int depth) {
        const bool outer_const = result_.read_only;
        const binding outer_space = space_;
        result_.read_only = false;
        follow(meaning.text, meaning.text.data(), depth);
        if (stars_ == 0) result_.read_only |= outer_const;
        // The outermost typedef of the element itself has all its attributes.
        const bool names_element = stars_ == 0 && arrays_ == 0 && (!result_.type || reshaped_);
        if (names_element && (space_ == outer_space || result_.type_name.empty())) {
            result_.type_name = name;
            result_.tag = {};
        }
        // The name that was read is the typedef's own.
        result_.name = {};
        seen_name_ = false;
    }

    /// Notes what a keyword or a built-in type says. Returns false if the word is neither.
    constexpr bool read_keyword(std::string_view text, std::uint64_t hash, lexer& tokens) {
        // clang-format off
        switch (hash) {
            case hash_text("__global"): case hash_text("global"):
                space_ = binding::global;
                return true;
            case hash_text("const"): case hash_text("__const"): case hash_text("__const__"):
                result_.read_only |= stars_ == 0;
                return true;
            case hash_text("float"):  // The default case handles it too, but in more steps.
                if (seen_type_) return false;
                result_.type.element = scalar::f32;
                seen_type_ = true;
                return true;
            case hash_text("int"): case hash_text("signed"): case hash_text("__signed__"):
                note_integer_word();
                return true;
            case hash_text("unsigned"):
                note_integer_word();
                seen_unsigned_ = true;
                return true;
            case hash_text("char"): case hash_text("short"): case hash_text("long"):
                note_integer_word();
                seen_long_long_ |= result_.type.element == scalar::i64;
                result_.type = builtin_named(text);
                return true;
            case hash_text("restrict"): case hash_text("__restrict"): case hash_text("__restrict__"):
            case hash_text("volatile"): case hash_text("__volatile"): case hash_text("__volatile__"):
            case hash_text("__private"): case hash_text("private"): case hash_text("register"):
                return true;
            case hash_text("__constant"): case hash_text("constant"):
                space_ = binding::constant;
                return true;
            case hash_text("__local"): case hash_text("local"):
                space_ = binding::local;
                return true;
            case hash_text("__read_only"): case hash_text("read_only"):
                result_.read_only = true;
                return true;
            case hash_text("__write_only"): case hash_text("write_only"):
                result_.write_only = true;
                return true;
            case hash_text("__read_write"): case hash_text("read_write"):
                seen_read_write_ = true;
                return true;
            case hash_text("struct"): case hash_text("union"): case hash_text("enum"):
                result_.tag = text;
                seen_tag_ = true;
                return true;
            case hash_text("void"):
                note_type();
                result_.untyped = true;
                return true;
            case hash_text("__attribute__"): case hash_text("__attribute"):
                read_attribute(tokens);
                return true;
            case hash_text("__typeof__"): case hash_text("__typeof"):
                note_type();
                skip_operand(tokens);
                result_.type_name = text_between(text.data(), tokens.position());
                unknown_type_ = true;
                return true;
            default:
                return read_type_word(text, hash);
        }
        // clang-format on
    }

    /// Notes an image, a sampler, a scalar or a vector type. Returns false if the word is none of them.
    constexpr bool read_type_word(std::string_view text, std::uint64_t hash) {
        if (const binding object = object_named(hash); object != binding::unknown) {
            note_type();
            object_ = object;
            return true;
        }
        if (seen_type_) return false;
        result_.type = builtin_named(text);
        seen_type_ = result_.type.element != scalar::none;
        return seen_type_;
    }

    static constexpr binding object_named(std::uint64_t hash) {
        // clang-format off
        switch (hash) {
            case hash_text("image1d_t"): return binding::image1d;
            case hash_text("image1d_array_t"): return binding::image1d_array;
            case hash_text("image2d_t"): return binding::image2d;
            case hash_text("image2d_array_t"): return binding::image2d_array;
            case hash_text("image3d_t"): return binding::image3d;
            case hash_text("sampler_t"): return binding::sampler;
            case hash_text("image1d_buffer_t"): case hash_text("image2d_depth_t"):
            case hash_text("image2d_array_depth_t"): return binding::foreign;
            default: return binding::unknown;
        }
        // clang-format on
    }

    /// Skips an opening parenthesis, and everything up to the one that closes it.
    static constexpr void skip_operand(lexer& tokens) {
        tokens.next();
        skip_brackets(tokens);
    }

    constexpr void read_attribute(lexer& tokens) {
        const char* const start = tokens.position();
        skip_operand(tokens);
        const std::string_view inside = text_between(start, tokens.position());
        reshaped_ |= contains(inside, "vector") || contains(inside, "mode");
    }

    /// The words of an integer type, as in `unsigned long int`, may follow one another.
    constexpr void note_integer_word() {
        lost_ |= seen_type_ && !seen_integer_word_;
        seen_integer_word_ = true;
        seen_type_ = true;
    }

    /// Any other type must be the only one.
    constexpr void note_type() {
        lost_ |= seen_type_;
        seen_type_ = true;
    }

    constexpr void resolve_integer() {
        // In `scalar`, each unsigned type follows its signed one.
        const int element = static_cast<int>(result_.type ? result_.type.element : scalar::i32);
        result_.type.element = static_cast<scalar>(element + (seen_unsigned_ ? 1 : 0));
        // `long long` is reserved, and drivers give it 8 or 16 bytes.
        if (seen_long_long_) {
            result_.type = {};
            result_.type_name = seen_unsigned_ ? "unsigned long long" : "long long";
        }
    }

    constexpr void resolve_binding() {
        if (reshaped_) result_.type = {};
        if (object_ != binding::unknown) {
            result_.kind = object_;
            result_.read_only = !result_.write_only && !seen_read_write_;
        } else if (stars_ + arrays_ > 0) {
            result_.kind = space_;
            result_.read_only |= space_ == binding::constant;
            result_.rows = arrays_ > 0 && stars_ + arrays_ > 1;
            if (stars_ > 1) {
                result_.untyped = true;
                result_.read_only = false;
                result_.type = {};
            }
        } else if (!unknown_type_) {
            result_.kind = binding::value;
        }
    }

    const definitions* known_;
    parameter result_;
    binding space_ = binding::unknown;
    binding object_ = binding::unknown;  ///< Set for an image or a sampler.
    int stars_ = 0;
    int arrays_ = 0;
    int expansions_ = 0;
    std::size_t followed_ = 0;
    bool seen_type_ = false;
    bool seen_name_ = false;
    bool seen_tag_ = false;
    bool seen_integer_word_ = false;
    bool seen_unsigned_ = false;
    bool seen_long_long_ = false;
    bool seen_read_write_ = false;
    bool unknown_type_ = false;  ///< The type's name is not defined here, so it may hide a pointer.
    bool reshaped_ = false;      ///< An attribute may have made the type a vector, or changed its size.
    bool ended_at_comma_ = false;
    bool lost_ = false;  ///< Something was not understood, so there is no answer.
};

}  // namespace clsafe::detail
