// Changes to single tokens of a source, and the text that results.
#pragma once

#include "unit.hpp"

namespace clsafe::detail {

class token_edits {
public:
    struct edit {
        std::string before, after;
        std::optional<std::string> instead;
    };

    explicit token_edits(const unit& source) : u_{&source} {}

    edit& operator[](std::size_t position) { return edits_[position]; }

    /// Goes around all that earlier calls put around the same tokens.
    void wrap(token_range r, const std::string& before, const std::string& after) {
        edits_[r.begin].before.insert(0, before);
        edits_[r.end - 1].after += after;
    }

    /// Replaces the tokens, and all that was put around them.
    void replace(token_range r, std::string text) {
        for (std::size_t i = r.begin; i < r.end; ++i) edits_[i] = {{}, {}, ""};
        edits_[r.begin].instead = std::move(text);
    }

    /// Adds to the parameters or arguments whose opening parenthesis is given.
    void append_to_list(std::size_t open, const std::string& items) {
        const token_range list = u_->inside(open);
        const bool is_void = list.end == list.begin + 1 && (*u_)[list.begin].is("void");
        if (is_void) edits_[list.begin].instead = "";
        edits_[list.end].before += (list.empty() || is_void ? "" : ", ") + items;
    }

    std::string text(token_range r) const {
        std::string out;
        const edit none;
        for (std::size_t i = r.begin; i < r.end; ++i) {
            const auto found = edits_.find(i);
            const edit& e = found == edits_.end() ? none : found->second;
            const char space = (*u_)[i].kind == token_kind::pragma ? '\n' : ' ';
            out.append(e.before).append(1, space);
            out.append(e.instead ? std::string_view{*e.instead} : (*u_)[i].text)
                .append(1, space)
                .append(e.after);
            if ((*u_)[i].is(';')) out += '\n';
        }
        return out;
    }

private:
    const unit* u_;
    std::unordered_map<std::size_t, edit> edits_;
};

}  // namespace clsafe::detail
