// The top-level declarations of a preprocessed source.
#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "../lex/preprocessor.hpp"
#include "../lex/signature.hpp"

namespace clsafe::detail {

/// Tokens `[begin, end)`.
struct token_range {
    std::size_t begin = 0, end = 0;
    bool empty() const { return begin == end; }
};

/// A function's definition or prototype. Positions are token indices.
struct function {
    token_range whole;
    std::size_t name = 0;
    std::size_t open = 0;  ///< The parameter list's opening parenthesis.
    std::size_t body = 0;  ///< The opening brace; 0 for a prototype.
    bool kernel = false;
};

class unit final : public definitions {
public:
    preprocessed text;
    std::vector<function> functions;
    std::vector<token_range> declarations;  ///< Everything at the top level that is not a function.
    bool has_mutable_globals = false;

    explicit unit(preprocessed source) : text{std::move(source)} {
        if (text.failure) return;
        try {
            pair_brackets();
            for (std::size_t at = 0; at < size();) at = declaration(at);
        } catch (source_failure& failure) {
            text.failure = std::move(failure);
        }
    }

    std::size_t size() const { return text.tokens.size(); }
    const token& operator[](std::size_t i) const { return i < size() ? text.tokens[i] : none_; }
    /// The bracket that closes the one at `i`; for any other token, `i` itself.
    std::size_t partner(std::size_t i) const { return i < size() ? partners_[i] : i; }
    std::string spelling(token_range r) const {
        return spell(token_span{text.tokens}.subspan(r.begin, r.end - r.begin));
    }

    /// The parts of a range between separators that are outside brackets.
    std::vector<token_range> split(token_range r, char separator) const {
        std::vector<token_range> parts;
        if (r.begin >= r.end) return parts;
        parts.push_back({r.begin, r.end});
        for (std::size_t i = r.begin; i < r.end; i = partner(i) + 1) {
            if (!(*this)[i].is(separator)) continue;
            parts.back().end = i;
            parts.push_back({i + 1, r.end});
        }
        return parts;
    }
    token_range inside(std::size_t open) const { return {open + 1, std::max(open + 1, partner(open))}; }

    std::vector<token_range> parameters_of(const function& f) const {
        const token_range list = inside(f.open);
        return list.end == list.begin + 1 && (*this)[list.begin].is("void") ? std::vector<token_range>{}
                                                                            : split(list, ',');
    }

    /// Indices into `functions` of every prototype, definition and overload of that name.
    const std::vector<std::size_t>& functions_named(std::string_view name) const {
        const auto found = by_name_.find(name);
        return found == by_name_.end() ? no_functions_ : found->second;
    }

    const function* kernel_named(std::string_view name) const {
        bool kernel = false;
        const function* defined = nullptr;
        for (const std::size_t i : functions_named(name)) {
            kernel |= functions[i].kernel;
            if (functions[i].body != 0) defined = &functions[i];
        }
        return kernel ? defined : nullptr;
    }

    definition meaning_of(std::string_view name, std::uint64_t, const char*) const override {
        return find(name);
    }

    definition find(std::string_view name) const {
        const auto found = typedefs_.find(name);
        return found == typedefs_.end() ? definition{} : definition{definition::form::type, found->second};
    }

    /// The opening brace of the struct with this tag or typedef name; 0 if it is anything else.
    std::size_t struct_body(std::string_view name, bool is_tag) const {
        for (int hops = 0; !is_tag && hops < 32; ++hops) {
            const auto found = typedef_types_.find(name);
            if (found == typedef_types_.end()) return 0;
            const specifiers& type = found->second;
            if (type.is_union) return 0;
            if (type.body != 0) return type.body;
            name = type.name, is_tag = type.is_tag;
        }
        const auto found = tags_.find(name);
        return found == tags_.end() ? 0 : found->second;
    }

    /// The type at the start of a declaration that names its variables.
    struct specifiers {
        std::size_t end = 0;  ///< Where the first declarator starts.
        std::string_view name;
        std::size_t body = 0;
        bool is_tag = false, is_union = false;
    };

    specifiers read_specifiers(token_range r) const {
        specifiers s;
        bool typed = false;
        for (s.end = r.begin; s.end < r.end; s.end = partner(s.end) + 1) {
            const token& t = (*this)[s.end];
            if (t.is_attribute() || is_typeof(t) || t.is("_Alignas")) {
                typed |= is_typeof(t);
                ++s.end;
            } else if (t.is('{')) {
                s.body = s.end, typed = true;
            } else if (one_of(t.text, "struct union enum")) {
                s.is_tag = true, s.is_union = !t.is("struct");
            } else if (one_of(t.text, "unsigned signed char short int long")) {
                typed = true;
            } else if (!is_qualifier(t)) {
                if (typed || !t.is_word()) break;
                s.name = t.text, typed = true;
            }
        }
        s.end = std::min(s.end, r.end);
        return s;
    }

    /// The name that a declarator declares, or its end if it has none.
    std::size_t declared_name(token_range r) const {
        for (std::size_t i = r.begin; i < r.end && !(*this)[i].is('[') && !(*this)[i].is('='); ++i) {
            if ((*this)[i].is_attribute())
                i = partner(i + 1);
            else if ((*this)[i].is_word() && !is_qualifier((*this)[i]))
                return i;
        }
        return r.end;
    }

    static bool is_typeof(const token& t) {
        return t.is_word() && one_of(t.text, "__typeof__ __typeof typeof");
    }
    static bool is_qualifier(const token& t) {
        if (!t.is_word()) return false;
        std::string_view word = t.text;
        if (word.starts_with("__")) word.remove_prefix(2);
        if (word.ends_with("__")) word.remove_suffix(2);
        return t.is("__generic") ||
               one_of(word,
                      "const global local constant private restrict volatile static inline "
                      "extern typedef register kernel read_only write_only read_write");
    }

private:
    void pair_brackets() {
        std::vector<std::size_t> open;
        partners_.resize(size());
        for (std::size_t i = 0; i < size(); ++i) {
            const token& t = text.tokens[i];
            partners_[i] = i;
            if (t.opens()) open.push_back(i);
            if (open.size() > max_nesting)
                throw source_failure{join({"its brackets nest more than ", max_nesting, " deep"}), true};
            if (!t.closes()) continue;
            if (open.empty() || !text.tokens[open.back()].is(t.is(')') ? '(' : t.is(']') ? '[' : '{'))
                throw source_failure{"its brackets do not pair up"};
            partners_[open.back()] = i;
            if (t.is('}') && !(*this)[open.front() - 1].is(')')) note_tag(open.back());
            open.pop_back();
        }
        if (!open.empty()) throw source_failure{"its brackets do not pair up"};
    }

    /// For structs outside functions.
    void note_tag(std::size_t brace) {
        if (brace < 2 || !(*this)[brace - 1].is_word()) return;
        const token& before = (*this)[brace - 2];  // `struct tag {` or `struct __attribute__((...)) tag {`
        if (before.is("struct") || before.is(')')) tags_.emplace((*this)[brace - 1].text, brace);
    }

    std::size_t declaration(std::size_t begin) {
        function f{{begin, begin}};
        bool is_typedef = false, initialised = false;
        std::size_t i = begin;
        for (; i < size() && !(*this)[i].is(';'); i = partner(i) + 1) {
            const token& t = (*this)[i];
            if (i == begin && (t.kind == token_kind::pragma || t.is("_Pragma"))) {
                if (t.is_word()) i = partner(i + 1);
                break;
            }
            is_typedef |= t.is("typedef");
            initialised |= t.is('=');
            f.kernel |= t.is_keyword("kernel") || t.is_keyword("kernel_exec");
            if (t.is_attribute() || is_typeof(t) || t.is_keyword("kernel_exec") || t.is("_Static_assert") ||
                t.is("_Alignas")) {
                ++i;
            } else if (t.is_word() && (*this)[i + 1].is('(') && !(*this)[i + 2].is('*') && !is_typedef &&
                       !initialised && f.open == 0) {
                f.name = i, f.open = i + 1;
            } else if (t.is('{') && f.open != 0) {
                f.body = i;
                i = partner(i);
                break;
            }
        }
        f.whole.end = std::min(i + 1, size());
        if (f.open != 0) {
            by_name_[(*this)[f.name].text].push_back(functions.size());
            functions.push_back(f);
        } else {
            declarations.push_back(f.whole);
            if ((*this)[i].is(';')) variables({begin, i}, is_typedef);
        }
        return f.whole.end;
    }

    void variables(token_range r, bool is_typedef) {
        const specifiers type = read_specifiers(r);
        std::string type_text;
        for (std::size_t i = r.begin; i < type.end; ++i) {
            if (!(*this)[i].is("typedef")) type_text.append((*this)[i].text).append(" ");
            if ((*this)[i].is('{')) i = partner(i) - 1;
        }
        for (const token_range declarator : split({type.end, r.end}, ',')) {
            const std::size_t name = declared_name(declarator);
            if (name == declarator.end || (*this)[r.begin].is("_Static_assert")) continue;
            if (is_typedef) {
                typedefs_.emplace((*this)[name].text, type_text + spelling(declarator));
                typedef_types_.emplace((*this)[name].text, type);
            } else {
                const std::string declared = type_text + spelling({declarator.begin, name});
                has_mutable_globals |= !is_constant(declared, 0);
            }
        }
    }

    /// Whether a variable of this type cannot change.
    bool is_constant(std::string_view type, int depth) const {
        lexer in{type};
        bool constant = false, followed = depth == 32;
        for (token t = in.next(); t; t = in.next()) {
            constant = !t.is('*') &&
                       (constant || t.is_keyword("const") || t.is_keyword("constant") || t.is("sampler_t"));
            if (const std::string_view named = find(t.text).text;
                !named.empty() && !std::exchange(followed, true))
                constant |= is_constant(named.substr(0, named.rfind(t.text)), depth + 1);
        }
        return constant;
    }

    token none_;
    std::vector<std::size_t> partners_, no_functions_;
    std::unordered_map<std::string_view, std::vector<std::size_t>> by_name_;
    std::unordered_map<std::string_view, std::string> typedefs_;
    std::unordered_map<std::string_view, specifiers> typedef_types_;
    std::unordered_map<std::string_view, std::size_t> tags_;
};

}  // namespace clsafe::detail
