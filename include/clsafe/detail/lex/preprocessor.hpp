// The run-time preprocessor. Analysis and rewriting see its tokens, so no macro hides anything from them.
//
// It reads a stack of open files, carries out the directives, and hands every other token of an active branch
// to macro expansion. It gives two results: the expanded tokens, and the "flat" text, which is the source as
// written with each include in place.
//
// The device's compiler has macros of its own. A condition that depends on a name which the source never
// mentions, such as `#ifdef cl_khr_fp64`, is therefore a question for that compiler. The answer is guessed,
// and the caller has the guess checked by building `guess_checks` with the source.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "clean_text.hpp"
#include "condition.hpp"

namespace clsafe::detail {

struct named_text {
    std::string name;
    std::string text;
    bool operator==(const named_text&) const = default;
};

/// For the text of each condition, whether it holds.
using answers = std::map<std::string, bool>;

struct source_environment {
    std::string defines;  ///< `#define` lines that come before the source.
    /// Finds an included file from its name as written and the name of the file that includes it.
    std::function<std::optional<named_text>(std::string_view, const std::string&)> find_include;
    answers known;  ///< Conditions that the device's compiler has decided.
    /// The macros that it probably has, separated by spaces: each a name, or a name, `=` and a number.
    std::string likely_macros;
    std::size_t token_limit = max_tokens;
};

/// Where a part of the flat text came from.
struct text_origin {
    std::size_t offset;
    std::uint32_t file, line;
};

struct preprocessed {
    text_store store;
    token_list tokens;
    std::vector<std::string> files;  ///< Indexed by `token::file`.
    std::string flat;  ///< The text as written, with includes in place: what the driver is given.
    std::vector<text_origin> origins;
    answers guesses;
    std::optional<source_failure> failure;  ///< If set, the tokens are unusable.
};

class preprocessor final : token_source {
public:
    static preprocessed run(const named_text& main, const source_environment& environment) {
        preprocessed out;
        preprocessor reader{out, environment};
        try {
            reader.enter(main);
            reader.enter({"<options>", environment.defines});
            out.tokens = reader.macros_.expand(reader);
            if (!reader.branches_.empty()) throw source_failure{"an #if has no #endif"};
        } catch (source_failure& failure) {
            out.failure = std::move(failure);
            if (!out.failure->refuses()) reader.finish_text();
        }
        return out;
    }

private:
    struct open_file {
        std::string name;
        std::string_view uncopied;  ///< What `flat` does not have yet.
        lexer in;
        std::uint32_t shown_as;   ///< The entry of `files` that tokens cite.
        std::uint32_t resume_as;  ///< The entry and line at which `uncopied` starts.
        std::uint32_t resume_line;
    };
    struct branch {
        bool active;
        bool taken;  ///< No later branch of its `#if` can be active.
    };

    preprocessor(preprocessed& out, const source_environment& environment)
        : out_{&out}, environment_{&environment}, macros_{out.store, environment.token_limit} {
        lexer in{environment.likely_macros};
        while (const token name = in.next()) {
            const bool has_value = in.comes('=');
            if (has_value) in.next();
            likely_[name.text] = has_value ? in.next() : truth(true);
        }
    }

    static token truth(bool value) { return lexer{value ? "1" : "0"}.next(); }

    std::uint32_t file_number(std::string_view name) {
        out_->files.emplace_back(name);
        return static_cast<std::uint32_t>(out_->files.size() - 1);
    }

    void enter(const named_text& file) {
        bytes_ += file.text.size();
        if (bytes_ > max_source_bytes)
            throw source_failure{join({"with its includes it is larger than ", bytes_text(max_source_bytes)}),
                                 true};
        if (open_.size() > max_include_depth || ++includes_ > max_includes)
            throw source_failure{join({"it has more than ", max_include_depth, " nested or ", max_includes,
                                       " includes in all, at ", file.name, "; does a file include itself?"}),
                                 true};
        const std::string_view text = out_->store.keep(clean_text(file.text));
        if (contains(text, std::string_view{"\0", 1}))
            throw source_failure{join({file.name, " holds zero bytes; save it as UTF-8, not UTF-16"}), false,
                                 true};
        const std::uint32_t number = file_number(file.name);
        open_.push_back({file.name, text, lexer{text}, number, number, 1});
    }

    /// Copies the current file up to `end`, and drops what follows up to `resume`.
    void copy_text(const char* end, const char* resume) {
        open_file& file = open_.back();
        out_->flat += join({"\n#line ", file.resume_line, " ", c_literal(out_->files[file.resume_as]), "\n"});
        out_->origins.push_back({out_->flat.size(), file.resume_as, file.resume_line});
        out_->flat += text_between(file.uncopied.data(), end);
        file.uncopied = text_between(resume, file.uncopied.data() + file.uncopied.size());
        file.resume_as = file.shown_as;
        file.resume_line = file.in.line();
    }

    void leave() {
        const char* const end = open_.back().uncopied.data() + open_.back().uncopied.size();
        copy_text(end, end);
        open_.pop_back();
    }

    void finish_text() {
        while (!open_.empty()) leave();
    }

    bool active() const { return branches_.empty() || branches_.back().active; }

    token next() override {
        while (!open_.empty()) {
            token current = read();
            if (!current) {
                if (open_.back().in.met_endless_comment())
                    throw source_failure{join({"a comment in ", open_.back().name, " does not end"}), false,
                                         true};
                leave();
            } else if (current.is('#') && current.starts_line) {
                if (const token pragma = directive(current)) return pragma;
            } else if (active()) {
                return current;
            }
        }
        return {};
    }

    token read() {
        token current = open_.back().in.next();
        current.file = open_.back().shown_as;
        return current;
    }

    /// Carries out a directive. Returns a token if the directive has to stay in the output.
    token directive(const token& hash) {
        token_list line;
        for (token ahead = open_.back().in.peek(); ahead && !ahead.starts_line;
             ahead = open_.back().in.peek()) {
            macros_.spend(1);
            line.push_back(read());
        }
        if (line.empty()) return {};
        const token name = line.front();
        const token_span rest = token_span{line}.subspan(1);
        if (one_of(name.text, "if ifdef ifndef elif elifdef elifndef else endif")) {
            conditional(name, rest);
            return {};
        }
        if (!active()) return {};
        if (name.is("define")) macros_.define(rest);
        if (name.is("undef") && !rest.empty()) return undefine(hash, rest[0].text);
        if (name.is("include")) include(hash, rest);
        if (name.is("line")) renumber(macros_.expand(rest));
        if (name.kind == token_kind::number) renumber(line);
        return name.is("pragma") && !rest.empty() ? pragma(hash, rest) : token{};
    }

    token pragma(const token& hash, token_span rest) {
        if (rest[0].is("once")) {
            once_.insert(open_.back().name);
            copy_text(hash.text.data(), open_.back().in.position());
            return {};
        }
        if ((rest[0].is("push_macro") || rest[0].is("pop_macro")) && rest.size() > 2) {
            if (rest[0].is("push_macro"))
                macros_.push(unquoted(rest[2]));
            else
                macros_.pop(unquoted(rest[2]));
            return {};
        }
        const bool fixed_words = rest[0].is("OPENCL") || rest[0].is("STDC");
        const std::string operands =
            fixed_words ? spell(rest.subspan(1)) : spell(macros_.expand(rest.subspan(1)));
        return kept_directive(hash, join({"#pragma ", rest[0].text, " ", operands}));
    }

    /// If the name may be a macro of the device's compiler, a variant has to undefine it too.
    token undefine(const token& hash, std::string_view name) {
        const bool may_be_drivers = !macros_.mentioned(name);
        macros_.undefine(name);
        return may_be_drivers ? kept_directive(hash, join({"#undef ", name})) : token{};
    }

    token kept_directive(token hash, std::string line) {
        hash.text = out_->store.keep(std::move(line));
        hash.kind = token_kind::pragma;
        hash.single = 0;
        return hash;
    }

    static std::string_view unquoted(const token& current) {
        return current.text.substr(1, current.text.size() - 2);
    }

    void renumber(const token_list& operands) {
        if (operands.empty() || operands[0].kind != token_kind::number) return;
        std::uint32_t line = 0;
        for (const char digit : operands[0].text) line = line * 10 + static_cast<std::uint32_t>(digit - '0');
        open_.back().in.set_line(line - 1);
        if (operands.size() > 1 && operands[1].kind == token_kind::literal)
            open_.back().shown_as = file_number(unquoted(operands[1]));
    }

    /// `operand` starts with "name" or <name>, or with a macro for one.
    std::optional<named_text> find_file(token_span operand) {
        const bool is_macro = !operand.empty() && operand[0].is_word();
        const token_list tokens =
            is_macro ? macros_.expand(operand) : token_list(operand.begin(), operand.end());
        std::string written;
        for (const token& current : tokens) {
            if (current.after_space && !written.empty()) written += ' ';
            written += current.text;
        }
        const std::size_t close = written.find(written.starts_with('<') ? '>' : '"', 1);
        if (close == std::string::npos || !environment_->find_include) return std::nullopt;
        std::optional<named_text> file =
            environment_->find_include(std::string_view{written}.substr(1, close - 1), open_.back().name);
        macros_.spend(64 + (file ? file->text.size() / 256 : 0));
        return file;
    }

    void include(const token& hash, token_span rest) {
        const std::optional<named_text> file = find_file(rest);
        // The driver may have the file. Later includes are still put in place for it.
        if (!file) {
            out_->failure = source_failure{join({"its include ", spell(rest), " was not found"})};
            return;
        }
        copy_text(hash.text.data(), open_.back().in.position());
        if (!once_.contains(file->name)) enter(*file);
    }

    void conditional(const token& name, token_span rest) {
        if (name.text.starts_with("if")) branches_.push_back({false, !active()});
        if (branches_.empty()) throw source_failure{join({"an #", name.text, " has no #if"})};
        if (name.is("endif")) return branches_.pop_back();
        const bool holds = !branches_.back().taken && (name.is("else") || test(name, rest));
        branches_.back() = {holds, branches_.back().taken || holds};
    }

    bool test(const token& name, token_span rest) {
        if (!name.text.ends_with("def")) return decide(macros_.expand(with_files_found(rest), true));
        if (rest.empty()) throw source_failure{"an #ifdef has no name"};
        return decide({lexer{"defined"}.next(), rest[0]}) != name.text.ends_with("ndef");
    }

    /// Turns `__has_include` of a file that is found into 1, in the text too, as the driver has no such file.
    token_list with_files_found(token_span line) {
        token_list out;
        for (std::size_t i = 0; i < line.size(); ++i) {
            out.push_back(line[i]);
            if (!line[i].is("__has_include") || i + 3 >= line.size() || !line[i + 1].is('(')) continue;
            std::size_t close = i + 2;
            while (close + 1 < line.size() && !line[close].is(')')) ++close;
            macros_.spend(close - i);
            if (!find_file(line.subspan(i + 2, close - i - 2))) continue;
            // The characters belong to a string in the store.
            for (const token& current : line.subspan(i, close + 1 - i))
                std::fill_n(const_cast<char*>(current.text.data()), current.text.size(), ' ');
            *const_cast<char*>(line[i].text.data()) = '1';
            out.back() = truth(true);
            i = close;
        }
        return out;
    }

    /// The value of an expanded condition. If only the device's compiler can tell, it is that compiler's
    /// earlier answer, or else a guess.
    bool decide(const token_list& tokens) {
        token_list question;  // the condition, with values in place of the names that the source mentions
        token_list guess;     // with likely values in place of the other names too
        bool open = false;
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            const std::size_t first = i;
            token value = tokens[i];
            bool known = true;
            if (value.is("defined")) {
                const std::size_t bracketed = i + 1 < tokens.size() && tokens[i + 1].is('(') ? 1 : 0;
                i += 1 + 2 * bracketed;
                if (i >= tokens.size()) throw source_failure{"`defined` has no name"};
                const std::string_view macro = tokens[i - bracketed].text;
                known = macros_.mentioned(macro);
                value = truth(known ? macros_.defined(macro) : likely_.contains(macro));
            } else if (value.is_word()) {
                known = macros_.mentioned(value.text);
                value = known || !likely_.contains(value.text) ? truth(false) : likely_[value.text];
            }
            open |= !known;
            guess.push_back(value);
            for (std::size_t j = known ? i : first; j <= i; ++j)
                question.push_back(known ? value : tokens[j]);
        }
        const std::optional<bool> value = condition::evaluate(guess);
        if (value && !open) return *value;
        const std::string text = spell(question);
        if (const auto answer = environment_->known.find(text); answer != environment_->known.end())
            return answer->second;
        const bool guessed = value.value_or(false);
        out_->guesses[text] = guessed;
        return guessed;
    }

    preprocessed* out_;
    const source_environment* environment_;
    macro_table macros_;
    std::vector<open_file> open_;
    std::vector<branch> branches_;
    std::unordered_map<std::string_view, token> likely_;
    std::set<std::string> once_;
    std::size_t bytes_ = 0;
    std::size_t includes_ = 0;
};

inline constexpr std::string_view wrong_guess_prefix = "clsafe_wrong_guess_";

/// Source that defines the kernel `wrong_guess_prefix` + i exactly if guess i is wrong.
inline std::string guess_checks(const answers& guesses) {
    std::string out;
    std::size_t i = 0;
    for (const auto& [question, guess] : guesses)
        out += join({"#if ", guess ? "!(" : "(", question, ")\n__kernel void ", wrong_guess_prefix, i++,
                     "(__global int* p) { *p = 0; }\n#endif\n"});
    return out;
}

}  // namespace clsafe::detail
