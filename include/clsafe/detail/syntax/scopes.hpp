// What each name means at the parser's current place.
//
// One map holds the innermost meaning of every name. A declaration notes the meaning that it hides, and
// leaving a scope puts those back.
#pragma once

#include <unordered_map>

#include "tree.hpp"

namespace clsafe::detail {

struct name_meaning {
    enum class form : std::uint8_t { none, variable, type, enumerator, function };
    form is = form::none;
    std::uint32_t id = no_id;            ///< The variable, or the type of a typedef, a tag or an enumerator.
    std::optional<std::uint64_t> value;  ///< Of an enumerator.
    std::size_t depth = 0;
};

class scopes {
public:
    struct entry {
        std::string_view name;
        name_meaning meaning;
    };

    void enter() { starts_.push_back(hidden_.size()); }

    void leave() {
        for (; hidden_.size() > starts_.back(); hidden_.pop_back()) {
            meanings_[hidden_.back().name] = hidden_.back().meaning;
        }
        starts_.pop_back();
    }

    void declare(std::string_view name, name_meaning meaning) {
        name_meaning& current = meanings_[name];
        hidden_.push_back({name, current});
        current = meaning;
        current.depth = starts_.size();
    }

    name_meaning find(std::string_view name) const {
        const auto found = meanings_.find(name);
        return found == meanings_.end() ? name_meaning{} : found->second;
    }

    /// All that the innermost scope has declared.
    std::vector<entry> innermost() const {
        std::vector<entry> declared;
        for (std::size_t i = starts_.back(); i < hidden_.size(); ++i)
            declared.push_back({hidden_[i].name, find(hidden_[i].name)});
        return declared;
    }

    bool is_in_innermost(const name_meaning& meaning) const {
        return meaning.is != name_meaning::form::none && meaning.depth == starts_.size();
    }

private:
    std::unordered_map<std::string_view, name_meaning> meanings_;
    std::vector<entry> hidden_;
    std::vector<std::size_t> starts_;
};

}  // namespace clsafe::detail
