// The reader of a kernel's parameter list. It serves compile time and run time.
#pragma once

#include <cstdint>
#include <string_view>

#include "builtin_type.hpp"
#include "token.hpp"

namespace clsafe::detail {

enum class binding : std::uint8_t {
    unknown,
    value,
    global,
    constant,
    local,
    image2d,
    image3d,
    sampler,
    foreign
};

constexpr bool is_buffer(binding b) { return b == binding::global || b == binding::constant; }
constexpr bool is_pointer(binding b) { return is_buffer(b) || b == binding::local; }
constexpr bool is_image(binding b) { return b == binding::image2d || b == binding::image3d; }

struct parameter {
    std::string_view name;
    std::string_view type_name;  ///< The word that names the element or value, if it is not built in.
    std::string_view tag;        ///< "struct", "union" or "enum" before `type_name`.
    binding kind = binding::unknown;
    builtin_type type;       ///< Of the element or value. Empty if it is not known to be built in.
    bool untyped = false;    ///< A pointer to void or to a pointer: any element will do.
    bool read_only = false;  ///< A pointer to const or `__constant`, or a read-only image.
    bool write_only = false;
};

/// What a name in a parameter list stands for.
struct definition {
    enum class form : std::uint8_t { none, uncertain, macro, type } is = form::none;
    std::string_view text;  ///< A macro's replacement, or a typedef's declaration without the keyword.
};

class definitions {
public:
    constexpr virtual definition find(std::string_view) const { return {}; }
};

/// Reads one declaration, following simple macros and typedefs.
class declaration_reader {
public:
    constexpr explicit declaration_reader(const definitions& known) : known_{&known} {}

    /// False if the text may hold any number of parameters.
    constexpr bool read(std::string_view text, parameter& out) {
        feed(text, 0);
        if (!seen_type_ || (unknown_type_ && p_.name.empty())) return false;
        if (integer_words_) resolve_integer();
        resolve_binding();
        out = p_;
        return !lost_;
    }

private:
    constexpr void feed(std::string_view text, int depth) {
        lost_ |= depth > 32 || ++expansions_ > 256;
        lexer in{text};
        for (token t = in.next(); t && !lost_; t = in.next()) {
            if (t.is_attribute()) {
                const char* const start = in.next().text.data();
                skip_brackets(in);
                const std::string_view inside = text_between(start, in.position());
                reshaped_ |= contains(inside, "vector") || contains(inside, "mode");
            } else if (t.is('*')) {
                ++stars_;
            } else if (t.is('[') || t.is('{')) {
                array_ |= t.is('[');
                seen_type_ = true;
                skip_brackets(in);
            } else if (t.is_word()) {
                word(t, depth);
            } else {
                // Parentheses belong only around a pointer to an array.
                lost_ |= !(t.is(')') || (t.is('(') && seen_type_ && p_.name.empty() && in.peek().is('*')));
            }
        }
    }

    constexpr void word(const token& t, int depth) {
        const definition meaning = known_->find(t.text);
        if (meaning.is == definition::form::macro) return feed(meaning.text, depth + 1);
        const bool certain = meaning.is != definition::form::uncertain;
        if (certain && keyword(t)) return;
        if (seen_type_) {
            lost_ |= !p_.name.empty() || !certain;
            p_.name = t.text;
            return;
        }
        if (meaning.is == definition::form::type && p_.tag.empty()) return follow_typedef(t, meaning, depth);
        seen_type_ = true;
        p_.type_name = t.text;
        unknown_type_ = p_.tag.empty();
    }

    constexpr void follow_typedef(const token& t, const definition& meaning, int depth) {
        const bool outer_const = p_.read_only;
        p_.read_only = false;
        feed(meaning.text, depth + 1);
        if (stars_ == 0) p_.read_only |= outer_const;
        // The outermost typedef of the element itself is the name that is sure to be in scope.
        if (stars_ == 0 && !array_ && (!p_.type || reshaped_)) p_.type_name = t.text, p_.tag = {};
        p_.name = {};
    }

    constexpr bool keyword(const token& t) {
        if (t.is_keyword("global")) return space_ = binding::global, true;
        if (t.is("const") || t.is("__const")) return p_.read_only |= stars_ == 0, true;
        if (one_of(t.text, "unsigned signed char short int long")) {
            lost_ |= seen_type_ && !integer_words_;
            integer_words_ = seen_type_ = true;
            unsigned_ |= t.is("unsigned");
            if (const builtin_type named = builtin_named(t.text); named && !t.is("int")) {
                reshaped_ |= named == p_.type;  // `long long` is reserved
                p_.type = named;
            }
            return true;
        }
        if (const builtin_type named = builtin_named(t.text)) return p_.type = named, one_type();
        if (t.is_keyword("constant")) return space_ = binding::constant, true;
        if (t.is_keyword("local")) return space_ = binding::local, true;
        if (t.is_keyword("read_only")) return p_.read_only = true;
        if (t.is_keyword("write_only")) return p_.write_only = true;
        if (t.is_keyword("read_write")) return read_write_ = true;
        if (one_of(t.text, "struct union enum")) return p_.tag = t.text, true;
        if (t.is("void")) return p_.untyped = true, one_type();
        if (t.is("image2d_t")) return object_ = binding::image2d, one_type();
        if (t.is("image3d_t")) return object_ = binding::image3d, one_type();
        if (t.is("sampler_t")) return object_ = binding::sampler, one_type();
        if (one_of(t.text,
                   "image1d_t image1d_buffer_t image1d_array_t image2d_array_t image2d_depth_t queue_t"))
            return object_ = binding::foreign, one_type();
        return t.is_keyword("private") ||
               one_of(t.text, "restrict __restrict __restrict__ volatile __volatile __volatile__ register");
    }

    constexpr bool one_type() {
        lost_ |= seen_type_;
        return seen_type_ = true;
    }

    constexpr void resolve_integer() {
        const int element = static_cast<int>(p_.type ? p_.type.element : scalar::i32);
        p_.type.element = static_cast<scalar>(element + (unsigned_ ? 1 : 0));
    }

    constexpr void resolve_binding() {
        if (reshaped_) p_.type = {};
        if (object_ != binding::unknown) {
            p_.kind = object_;
            p_.read_only = !p_.write_only && !read_write_;
        } else if (stars_ > 0 || array_) {
            p_.kind = space_;
            p_.read_only |= space_ == binding::constant;
            if (stars_ > 1) p_.untyped = true, p_.read_only = false, p_.type = {};
        } else if (!unknown_type_) {
            p_.kind = binding::value;
        }
    }

    const definitions* known_;
    parameter p_;
    binding space_ = binding::unknown;
    binding object_ = binding::unknown;
    int stars_ = 0;
    int expansions_ = 0;
    bool array_ = false, seen_type_ = false, unknown_type_ = false, integer_words_ = false, unsigned_ = false;
    bool read_write_ = false, reshaped_ = false, lost_ = false;
};

/// Calls `each(text)` for each comma-separated part of a list, and stops when it returns false.
template <class Each>
constexpr bool for_each_declaration(std::string_view list, Each each) {
    lexer in{list};
    if (lexer ahead = in; !ahead.peek() || (ahead.next().is("void") && !ahead.next())) return true;
    for (const char* start = list.data();;) {
        const token t = in.next();
        if (t.opens()) skip_brackets(in);
        if (t && !t.is(',')) continue;
        if (!each(text_between(start, t.text.data()))) return false;
        if (!t) return true;
        start = in.position();
    }
}

}  // namespace clsafe::detail
