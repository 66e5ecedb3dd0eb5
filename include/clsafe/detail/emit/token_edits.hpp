// Changes to the tokens of a source, and the text that results.
//
// Edits are made from the inside out, in the order of the tree's nodes. An edit of an expression can
// therefore take the `text` of its operands, with their own edits done, and put it together in a new way.
#pragma once

#include "../syntax/parsed_source.hpp"

namespace clsafe::detail {

class token_edits {
public:
    explicit token_edits(const parsed_source& source) : source_{source} {}

    /// Goes around all that earlier calls put around the same tokens.
    CLSAFE_OUT_OF_LINE void wrap(token_range tokens, std::string_view before, std::string_view after) {
        edits_[tokens.begin].before.insert(0, before);
        edits_[tokens.end - 1].after += after;
    }

    CLSAFE_OUT_OF_LINE void insert_before(token_id token, std::string_view text) {
        edits_[token].before.insert(0, text);
    }
    CLSAFE_OUT_OF_LINE void insert_after(token_id token, std::string_view text) {
        edits_[token].after += text;
    }

    /// Replaces the tokens, and all that was put around and between them.
    CLSAFE_OUT_OF_LINE void replace(token_range tokens, std::string text) {
        edits_[tokens.end - 1].after.clear();
        edit& first = edits_[tokens.begin];
        first.before.clear();
        first.instead = std::move(text);
        first.replaced_end = tokens.end;
    }

    /// Replaces one token, and keeps what was put around it.
    CLSAFE_OUT_OF_LINE void respell(token_id token, std::string text) {
        edits_[token].instead = std::move(text);
        edits_[token].replaced_end = token + 1;
    }

    std::string text(token_range tokens) const {
        std::string out;
        for (token_id id = tokens.begin; id < tokens.end; ++id) {
            const token& original = source_[id];
            const edit& first = edit_of(id);
            const char space = original.kind == token_kind::pragma ? '\n' : ' ';
            out += first.before;
            out += space;
            out += first.replaced_end == 0 ? original.text : first.instead;
            out += original.is(';') ? '\n' : space;
            if (first.replaced_end != 0) id = first.replaced_end - 1;
            out += edit_of(id).after;
        }
        return out;
    }

private:
    struct edit {
        std::string before;
        std::string instead;
        std::string after;
        token_id replaced_end = 0;  ///< If not 0, `instead` stands for the tokens up to this one.
    };

    const edit& edit_of(token_id id) const {
        const auto found = edits_.find(id);
        return found == edits_.end() ? none_ : found->second;
    }

    const parsed_source& source_;
    std::unordered_map<token_id, edit> edits_;
    edit none_;
};

}  // namespace clsafe::detail
