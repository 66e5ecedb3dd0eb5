// Writes one source that means what several linked objects mean, so that the analysis sees all their code.
//
// The objects' tokens follow each other, with their macros already expanded and with `#line` marks that cite
// the user's files. Two things keep them from colliding:
//
// - A declaration that an earlier object has word for word, as from a shared header, is left out.
// - Any other name of an object's own that would collide is changed throughout that object: the second
//   object's `static int bias(void)` becomes `bias_in_object_2`.
//
// Functions that no kernel reaches are left out too, since a library may have thousands of them.
//
// Where one source could compute other bits than the linked objects, the result gives the reason instead.
#pragma once

#include "../lex/options.hpp"
#include "../syntax/object_outline.hpp"

namespace clsafe::detail {

struct link_input {
    const parsed_source* source = nullptr;  ///< Null if there is only a binary of it.
    std::string_view options;               ///< Those that the driver's compiler was given.
};

struct merged_source {
    std::string text;
    std::string options;
    std::string obstacle;  ///< If it is not empty, why there is no such source.
};

class object_merger {
public:
    static merged_source merge(std::span<const link_input> inputs, std::string_view link_options) {
        object_merger merger{inputs};
        merger.check_inputs();
        merger.choose_options(link_options);
        if (!merger.result_.obstacle.empty()) return merger.result_;
        for (const link_input& input : inputs) merger.outlines_.emplace_back(*input.source);
        for (merger.current_ = 0; merger.current_ < inputs.size(); ++merger.current_) merger.add_object();
        merger.write_what_is_used();
        define_deferred_macros(merger.result_.text);
        return merger.result_;
    }

private:
    using name_set = std::set<std::string>;

    /// A declaration as it will be written.
    struct piece {
        std::string text;
        std::string
            helper;      ///< The function that it defines. Empty for a kernel and for any other declaration.
        name_set words;  ///< Only of a function's definition, since a prototype is no use of a function.
    };

    explicit object_merger(std::span<const link_input> inputs) : inputs_{inputs} {}

    void check_inputs() {
        for (const link_input& input : inputs_) {
            if (input.source == nullptr) {
                result_.obstacle = "it is linked from an object that has no source";
            } else if (const std::optional<source_failure>& failure = input.source->text.failure) {
                result_.obstacle = "it is linked from a source that cannot be read: " + failure->reason;
            }
        }
    }

    /// Those that can change what a kernel computes.
    static name_set effective_options(std::string_view options) {
        name_set effective;
        for (const std::string& word : option_words(options))
            if (!one_of(word, "-w -Werror -g -cl-kernel-arg-info -enable-link-options"))
                effective.insert(word);
        return effective;
    }

    void choose_options(std::string_view link_options) {
        if (!result_.obstacle.empty()) return;
        const name_set shared = effective_options(inputs_.front().options);
        for (const link_input& input : inputs_)
            if (effective_options(input.options) != shared)
                result_.obstacle = "it is linked from objects that have different compiler options";
        for (const std::string& word : effective_options(link_options))
            if (!shared.contains(word))
                result_.obstacle =
                    join({"it is linked with ", word, ", which its objects were not compiled with"});
        result_.options = without_warnings(inputs_.front().options);
    }

    void add_object() {
        choose_new_names();
        check_overloads();
        contraction_.clear();
        for (const outer_declaration& each : outlines_[current_].declarations) {
            if (each.tokens.front().kind == token_kind::pragma) {
                note_pragma(each.tokens.front().text);
            } else if (!written_.insert(identity_of(each)).second) {
                continue;
            }
            pieces_.push_back(piece_of(each));
        }
        if (!contraction_.empty()) pieces_.push_back({"\n#pragma OPENCL FP_CONTRACT DEFAULT\n", {}, {}});
        for (const auto& [name, meaning] : meanings_of_own_names())
            if (!renamed_.contains(name)) meanings_.emplace(name, meaning);
    }

    /// A new name changes the declarations that use it, whose own names may then have to change too.
    void choose_new_names() {
        renamed_.clear();
        for (const std::string& name : outlines_[current_].own_names)
            if (is_external_elsewhere(name)) renamed_.insert(name);
        for (bool has_grown = true; has_grown;) {
            has_grown = false;
            for (const auto& [name, meaning] : meanings_of_own_names()) {
                const auto earlier = meanings_.find(name);
                if (earlier != meanings_.end() && earlier->second != meaning)
                    has_grown |= renamed_.insert(name).second;
            }
        }
    }

    bool is_external_elsewhere(const std::string& name) const {
        for (std::size_t other = 0; other < outlines_.size(); ++other)
            if (other != current_ && outlines_[other].external_names.contains(name)) return true;
        return false;
    }

    /// For each of the current object's own names, the text of all that declares it.
    std::map<std::string, std::string> meanings_of_own_names() {
        std::map<std::string, std::string> meanings;
        contraction_.clear();
        for (const outer_declaration& each : outlines_[current_].declarations) {
            if (each.tokens.front().kind == token_kind::pragma) note_pragma(each.tokens.front().text);
            for (const std::string& name : each.names)
                if (outlines_[current_].own_names.contains(name)) meanings[name] += identity_of(each);
        }
        return meanings;
    }

    /// Equal for two declarations of which one can stand for both.
    std::string identity_of(const outer_declaration& declared) const {
        std::string text = declared.defined != nullptr ? contraction_ : std::string{};
        for (const token& next : declared.tokens) text += ' ' + spelling_of(next);
        // Each object has its own copy of a `static` variable that can change.
        if (contains(text, " static ") && holds_changing_variable(declared)) text += join({" ", current_});
        return text;
    }

    bool holds_changing_variable(const outer_declaration& declared) const {
        const parsed_source& source = *inputs_[current_].source;
        for (const variable& each : source.tree.variables) {
            if (each.stored != storage::lasting) continue;
            const type& held = source.tree.types[source.tree.types.innermost(each.type)];
            const token* const name = &source[each.name_token];
            const bool is_inside = name >= &declared.tokens.front() && name <= &declared.tokens.back();
            if (is_inside && !held.is_const && held.space != address_space::constant) return true;
        }
        return false;
    }

    /// A call chooses among the overloads that it sees, and in one source it would see others.
    void check_overloads() {
        for (const function& each : inputs_[current_].source->tree.functions) {
            const std::string name{each.name};
            if (each.is_overloadable && (renamed_.contains(name) || is_external_elsewhere(name)))
                result_.obstacle =
                    join({"it is linked from objects that share the overloaded name '", name, "'"});
        }
    }

    /// A pragma outside the functions lasts to the end of its object, and must not reach the next.
    void note_pragma(std::string_view line) {
        if (contains(line, "OPENCL FP_CONTRACT")) {
            contraction_ = line;
            return;
        }
        const bool is_harmless = contains(line, "OPENCL EXTENSION") || contains(line, " diagnostic ") ||
                                 line.starts_with("#undef");
        if (!is_harmless && current_ + 1 != inputs_.size())
            result_.obstacle = join({"it is linked from an object that has `", line, "`"});
    }

    std::string spelling_of(const token& spelled) const {
        std::string text{spelled.text};
        if (spelled.is_word() && renamed_.contains(text)) text += join({"_in_object_", current_ + 1});
        return text;
    }

    piece piece_of(const outer_declaration& declared) const {
        const parsed_source& source = *inputs_[current_].source;
        piece made;
        if (declared.defined != nullptr && !declared.defined->is_kernel)
            made.helper = spelling_of(source[declared.defined->name_token]);
        const std::vector<std::string>& files = source.text.files;
        const token* previous = nullptr;
        for (const token& next : declared.tokens) {
            const bool shares_line = previous != nullptr && previous->file == next.file &&
                                     previous->line == next.line && previous->kind != token_kind::pragma &&
                                     next.kind != token_kind::pragma;
            if (!shares_line)
                made.text += join({"\n#line ", next.line, " ", c_literal(files[next.file]), "\n"});
            if (shares_line && (next.after_space || may_share_token(made.text.back(), next.text.front())))
                made.text += ' ';
            made.text += spelling_of(next);
            if (next.is_word() && declared.defined != nullptr) made.words.insert(spelling_of(next));
            previous = &next;
        }
        return made;
    }

    void write_what_is_used() {
        name_set used;
        std::vector<bool> is_kept(pieces_.size());
        for (bool has_grown = true; has_grown;) {
            has_grown = false;
            // Callers tend to follow the functions that they call, so going backwards needs few passes.
            for (std::size_t place = pieces_.size(); place-- > 0;) {
                const piece& next = pieces_[place];
                if (is_kept[place] || (!next.helper.empty() && !used.contains(next.helper))) continue;
                is_kept[place] = true;
                has_grown = true;
                used.insert(next.words.begin(), next.words.end());
            }
        }
        for (std::size_t place = 0; place < pieces_.size(); ++place)
            if (is_kept[place]) result_.text += pieces_[place].text;
    }

    std::span<const link_input> inputs_;
    std::vector<object_outline> outlines_;
    std::vector<piece> pieces_;
    merged_source result_;
    name_set written_;                             ///< The identities of the declarations so far.
    std::map<std::string, std::string> meanings_;  ///< Of the earlier objects' own names.

    std::size_t current_ = 0;
    name_set renamed_;         ///< In the current object.
    std::string contraction_;  ///< The `FP_CONTRACT` pragma that is in force, if any.
};

}  // namespace clsafe::detail
