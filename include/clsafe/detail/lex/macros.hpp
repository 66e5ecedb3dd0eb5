// Macro definition and expansion, by the rules of C99.
//
// Expansion reads tokens from a stream. When it meets a macro's name, it collects the arguments, substitutes
// them into the body, and pushes the result back onto the stream to be read again. An end marker lies under
// the result. Until that is reached the macro counts as expanding, and its own name is not replaced. With
// `#define TWICE(x) (2 * x)`, `TWICE(TWICE(a))` gives `(2 * (2 * a))`.
//
// All work is counted against a limit, so a source that doubles at each step is refused quickly.
#pragma once

#include <algorithm>
#include <forward_list>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "../lex/token.hpp"
#include "failure.hpp"

namespace clsafe::detail {

using token_list = std::vector<token>;
using token_span = std::span<const token>;

/// Owns the text that tokens point into.
class text_store {
public:
    std::string_view keep(std::string text) { return texts_.emplace_front(std::move(text)); }

private:
    std::forward_list<std::string> texts_;
};

inline std::string spell(token_span tokens) {
    std::string out;
    for (const token& current : tokens) out.append(current.text).append(1, ' ');
    if (!out.empty()) out.pop_back();
    return out;
}

/// Whether every OpenCL C compiler has a macro of this name. Only that compiler knows how it is spelled out.
inline bool is_driver_macro(std::string_view name) {
    return name.starts_with("__OPENCL_") ||
           one_of(name,
                  "__FILE__ CL_VERSION_1_0 CL_VERSION_1_1 CL_VERSION_1_2 CHAR_BIT CHAR_MAX CHAR_MIN "
                  "UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN "
                  "ULONG_MAX FLT_MAX FLT_MIN FLT_EPSILON FLT_DIG MAXFLOAT M_PI M_PI_2 M_PI_4 M_E M_LN2 "
                  "M_SQRT2 M_PI_F M_E_F");
}

/// `#` and `##` on such a macro are left to the compiler. They become one token that calls one of these
/// macros.
inline constexpr std::string_view deferred_prefix = "clsafe_deferred_";
inline constexpr std::string_view deferred_macros = R"(#define clsafe_quote(...) #__VA_ARGS__
#define clsafe_glue(left, right) left##right
#define clsafe_deferred_string(...) clsafe_quote(__VA_ARGS__)
#define clsafe_deferred_paste(left, right) clsafe_glue(left, right)
)";

/// The macros are variadic, which OpenCL C 1.2 forbids and older compilers refuse. So only a text that calls
/// them gets them.
inline void define_deferred_macros(std::string& text) {
    if (contains(text, deferred_prefix)) text.insert(0, deferred_macros);
}

/// Where expansion takes its tokens from.
class token_source {
public:
    virtual token next() = 0;

protected:
    ~token_source() = default;
};

class macro_table {
public:
    macro_table(text_store& store, std::size_t token_limit) : store_{&store}, limit_{token_limit} {}

    /// `line` is what follows `#define`.
    void define(token_span line) {
        if (line.empty() || !line[0].is_word()) throw source_failure{"a #define has no name"};
        macro& added = all_.emplace_front();
        std::size_t at = 1;
        added.function_like = line.size() > 1 && line[1].is('(') && !line[1].after_space;
        if (added.function_like) {
            for (++at; at < line.size() && !line[at].is(')'); ++at) {
                added.variadic |= line[at].is("...");
                if (line[at].is_word()) added.parameters.push_back(line[at].text);
                if (line[at].is("...") && !line[at - 1].is_word())
                    added.parameters.emplace_back("__VA_ARGS__");
            }
            if (at == line.size() || added.parameters.size() > 256)
                throw source_failure{"a #define is malformed"};
            ++at;
        }
        read_body(added, line.subspan(at));
        by_name_[line[0].text] = &added;
    }

    void undefine(std::string_view name) { by_name_[name] = nullptr; }
    /// For `#pragma push_macro` and `pop_macro`.
    void push(std::string_view name) {
        pushed_[name].push_back(mentioned(name) ? std::optional{find(name)} : std::nullopt);
    }
    void pop(std::string_view name) {
        std::vector<std::optional<macro*>>& stack = pushed_[name];
        if (stack.empty()) return;
        if (stack.back())
            by_name_[name] = *stack.back();
        else
            by_name_.erase(name);
        stack.pop_back();
    }

    /// Counts work against the limit.
    void spend(std::size_t tokens) {
        spent_ += tokens;
        if (spent_ > limit_)
            throw source_failure{join({"it expands to more than ", limit_, " tokens"}), true};
    }

    bool defined(std::string_view name) const { return find(name) != nullptr; }
    /// Whether the source has said anything of the name. If not, the device's compiler may define it.
    bool mentioned(std::string_view name) const { return by_name_.contains(name); }

    /// In a condition, the operand of `defined` is left as it is.
    token_list expand(token_span input, bool condition = false) {
        struct from_span final : token_source {
            token_span rest;
            token next() override {
                if (rest.empty()) return {};
                const token first = rest.front();
                rest = rest.subspan(1);
                return first;
            }
        } source;
        source.rest = input;
        return expand(source, condition);
    }

    token_list expand(token_source& source, bool condition = false) {
        const nesting level{depth_};
        stream in{&source, {}, {}};
        token_list out;
        for (token current = read(in); current; current = read(in)) {
            if (condition && current.is("defined")) {
                out.push_back(current);
                current = read(in);
                if (current.is('(')) {
                    out.push_back(current);
                    current = read(in);
                }
                current.no_expand = true;
            } else if (current.is_word() && !current.no_expand && replace(current, in)) {
                continue;
            }
            if (current) out.push_back(current);
        }
        return out;
    }

private:
    struct body_token : token {
        std::size_t parameter;  ///< The number of parameters if it is none.
        bool optional;          ///< Inside __VA_OPT__.
    };
    struct macro {
        std::vector<std::string_view> parameters;
        std::vector<body_token> body;
        bool function_like = false;
        bool variadic = false;
        bool expanding = false;
    };
    /// `pending` holds replacements in reverse; an end token in it closes the newest macro of `open`.
    struct stream {
        token_source* source;
        token_list pending;
        std::vector<macro*> open;
    };

    macro* find(std::string_view name) const {
        const auto found = by_name_.find(name);
        return found == by_name_.end() ? nullptr : found->second;
    }

    static void read_body(macro& target, token_span text) {
        std::size_t depth = 0;  // inside __VA_OPT__
        for (std::size_t i = 0; i < text.size(); ++i) {
            const token& current = text[i];
            const bool opens = target.variadic && depth == 0 && current.is("__VA_OPT__");
            if (opens &&
                (i + 1 == text.size() || !text[i + 1].is('(') || (i > 0 && text[i - 1].text[0] == '#')))
                throw source_failure{"it uses __VA_OPT__ with # or ##"};
            if (opens) {
                depth = 1;
                ++i;
            } else if (depth == 1 && current.is(')')) {
                if (i + 1 < text.size() && text[i + 1].is("##"))
                    throw source_failure{"it uses __VA_OPT__ with # or ##"};
                depth = 0;
            } else {
                if (depth != 0 && current.is('(')) ++depth;
                if (depth != 0 && current.is(')')) --depth;
                const auto found = current.is_word() ? std::find(target.parameters.begin(),
                                                                 target.parameters.end(), current.text)
                                                     : target.parameters.end();
                target.body.push_back(
                    {current, static_cast<std::size_t>(found - target.parameters.begin()), depth != 0});
            }
        }
    }

    token read(stream& in) {
        token current;
        while (!current && !in.pending.empty()) {
            current = in.pending.back();
            in.pending.pop_back();
            if (!current) {
                in.open.back()->expanding = false;
                in.open.pop_back();
            }
        }
        if (!current) {
            current = in.source->next();
            spend(1);
        }
        spend(current.text.size() / 32);
        if (const macro* called = current.is_word() ? find(current.text) : nullptr)
            current.no_expand |= called->expanding;
        return current;
    }

    /// Pushes the replacement of a macro onto the stream. Returns false if `name` is to stay.
    bool replace(token& name, stream& in) {
        macro* const called = find(name.text);
        if (called == nullptr) {
            if (name.is("__LINE__")) name = made(join({name.line}), name);
            if (name.is("__COUNTER__")) name = made(join({counter_++}), name);
            // The device's compiler would have replaced it here. No macro of the source's can, later.
            name.no_expand = depth_ > 1 && is_driver_macro(name.text) && !mentioned(name.text);
            return false;
        }
        std::vector<token_list> arguments;
        if (called->function_like) {
            const token after = read(in);
            if (!after.is('(')) {
                if (after) in.pending.push_back(after);
                return false;
            }
            arguments = collect(*called, name, in);
        }
        token_list body = substitute(*called, arguments, name);
        if (!body.empty()) body.front().after_space = name.after_space;
        called->expanding = true;
        in.open.push_back(called);
        in.pending.emplace_back();
        in.pending.insert(in.pending.end(), body.rbegin(), body.rend());
        return true;
    }

    /// Reads the arguments of a call whose opening parenthesis has been read.
    std::vector<token_list> collect(const macro& called, const token& name, stream& in) {
        std::vector<token_list> arguments(1);
        int depth = 0;
        for (token current = read(in); depth > 0 || !current.is(')'); current = read(in)) {
            if (!current) throw source_failure{join({"the arguments of ", name.text, " do not end"})};
            if (current.is('(')) ++depth;
            if (current.is(')')) --depth;
            if (depth == 0 && current.is(',') &&
                !(called.variadic && arguments.size() == called.parameters.size()))
                arguments.emplace_back();
            else
                arguments.back().push_back(current);
        }
        if (called.variadic && arguments.size() + 1 == called.parameters.size()) arguments.emplace_back();
        if (called.parameters.empty() && arguments[0].empty()) arguments.pop_back();
        if (arguments.size() != called.parameters.size())
            throw source_failure{join({name.text, " has the wrong number of arguments"})};
        return arguments;
    }

    /// The body with its parameters replaced, and with `#` and `##` applied.
    token_list substitute(const macro& called, const std::vector<token_list>& arguments, const token& name) {
        std::vector<std::optional<token_list>> expansions(arguments.size());
        const auto expanded = [&](std::size_t parameter) -> const token_list& {
            return expansions[parameter] ? *expansions[parameter]
                                         : expansions[parameter].emplace(expand(arguments[parameter]));
        };
        token_list out;
        bool paste = false;       // The last token was `##`.
        bool left_empty = false;  // What stands before it gave no tokens.
        for (std::size_t i = 0; i < called.body.size(); ++i) {
            token current = called.body[i];
            spend(1);
            if (called.body[i].optional && expanded(arguments.size() - 1).empty()) continue;
            if (current.is("##")) {
                paste = true;
                continue;
            }
            current.line = name.line;
            current.file = name.file;
            const bool last = i + 1 == called.body.size();
            token_span piece{&current, 1};
            const std::size_t parameter = called.body[i].parameter;
            if (current.is('#') && !last && called.body[i + 1].parameter < arguments.size()) {
                current = stringized(arguments[called.body[++i].parameter], current);
            } else if (parameter < arguments.size() && (paste || (!last && called.body[i + 1].is("##")))) {
                piece = arguments[parameter];
                // `, ## __VA_ARGS__` drops the comma before nothing, and pastes nothing.
                if (paste && called.variadic && parameter + 1 == arguments.size() && !out.empty() &&
                    out.back().is(',')) {
                    paste = false;
                    if (piece.empty()) out.pop_back();
                }
            } else if (parameter < arguments.size()) {
                piece = expanded(parameter);
            }
            spend(parameter < arguments.size() ? piece.size() : 0);
            const bool empty = piece.empty() && (!paste || left_empty);
            const std::size_t start = out.size();
            if (paste && !left_empty && !piece.empty() && !out.empty()) {
                out.back() = pasted(out.back(), piece.front());
                out.insert(out.end(), piece.begin() + 1, piece.end());
            } else if (!piece.empty()) {
                out.insert(out.end(), piece.begin(), piece.end());
                out[start].after_space = current.after_space;
            }
            paste = false;
            left_empty = empty;
        }
        return out;
    }

    /// Whether the device's compiler would by now have replaced the token by text that only it knows.
    bool hides_text(const token& current) const {
        return current.text.starts_with(deferred_prefix) || (current.no_expand && !mentioned(current.text));
    }

    token deferred(std::string call, token_kind kind, const token& at) {
        spend(call.size() / 4);
        return {store_->keep(std::move(call)), at.line, at.file, kind, 0, false, at.after_space, false};
    }

    token pasted(const token& left, const token& right) {
        if (!hides_text(left) && !hides_text(right)) return made(join({left.text, right.text}), left);
        return deferred(join({deferred_prefix, "paste(", left.text, ",", right.text, ")"}),
                        token_kind::number, left);
    }

    token stringized(const token_list& argument, const token& at) {
        std::string text;
        spend(argument.size());
        const bool defers = std::any_of(argument.begin(), argument.end(),
                                        [&](const token& current) { return hides_text(current); });
        for (const token& current : argument) {
            if (current.after_space && !text.empty()) text += ' ';
            for (const char c : current.text) {
                if (!defers && current.kind == token_kind::literal && (c == '"' || c == '\\')) text += '\\';
                text += c;
            }
        }
        if (defers) return deferred(join({deferred_prefix, "string(", text, ")"}), token_kind::literal, at);
        return made(join({"\"", text, "\""}), at);
    }

    /// A new token with this text, at the place of `at`.
    token made(std::string text, const token& at) {
        spend(text.size() / 4);
        lexer in{store_->keep(std::move(text))};
        token current = in.next();
        if (!current || in.next()) throw source_failure{"## does not give one token"};
        current.line = at.line;
        current.file = at.file;
        current.after_space = at.after_space;
        return current;
    }

    text_store* store_;
    std::forward_list<macro> all_;
    std::unordered_map<std::string_view, macro*> by_name_;  ///< Null for a name that was undefined.
    std::unordered_map<std::string_view, std::vector<std::optional<macro*>>> pushed_;
    std::size_t limit_;
    std::size_t spent_ = 0;
    int depth_ = 0;
    int counter_ = 0;
};

}  // namespace clsafe::detail
