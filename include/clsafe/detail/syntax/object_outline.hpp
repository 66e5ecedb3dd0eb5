// The declarations of a source that is compiled apart from others, and the names that they introduce.
//
// A linker joins only external names. Types, enumerators and what is `static` are the object's own, and
// another object may use the same name for something else:
//
//     typedef struct { int a; } pair;     // own: pair
//     static int bias(void) { ... }       // own: bias
//     int scaled(pair p);                 // external: scaled
//
// The tree keeps no declarations of types, so the names are read from the tokens. A name that this misses,
// such as one in parentheses, can only make emit/merge_objects.hpp write a source that does not compile.
#pragma once

#include "parsed_source.hpp"

namespace clsafe::detail {

/// A declaration, the definition of a function, or a pragma, outside any function.
struct outer_declaration {
    token_span tokens;
    std::vector<std::string> names;     ///< Those that it declares.
    const function* defined = nullptr;  ///< Null unless it is the definition of a function.
};

class object_outline {
public:
    std::vector<outer_declaration> declarations;
    std::set<std::string> own_names;
    std::set<std::string> external_names;  ///< Also those of the built-in functions that it calls.

    /// The outline points into `source`, which must have no failure.
    explicit object_outline(const parsed_source& source) {
        split(source);
        for (outer_declaration& each : declarations) {
            read_declarators(each);
            if (each.defined == nullptr) read_tags_and_enumerators(each);
        }
        for (const outer_declaration& each : declarations)
            for (const std::string& name : each.names) add_external(name);
        for (const node& each : source.tree.nodes)
            if (each.kind == node_kind::call) add_external(std::string{source[each.name].text});
    }

private:
    static int depth_change(const token& passed) {
        return (passed.opens() ? 1 : 0) - (passed.closes() ? 1 : 0);
    }

    void add_external(const std::string& name) {
        if (!own_names.contains(name)) external_names.insert(name);
    }

    void split(const parsed_source& source) {
        const token_span tokens{source.text.tokens};
        std::vector<const function*> ending_at(tokens.size());
        for (const function& each : source.tree.functions)
            if (each.body != no_id) ending_at[each.tokens.end - 1] = &each;
        std::size_t first = 0;
        int depth = 0;
        for (std::size_t at = 0; at < tokens.size(); ++at) {
            depth += depth_change(tokens[at]);
            const bool is_pragma = at == first && tokens[at].kind == token_kind::pragma;
            if (!is_pragma && ending_at[at] == nullptr && !(depth == 0 && tokens[at].is(';'))) continue;
            declarations.push_back({tokens.subspan(first, at + 1 - first), {}, ending_at[at]});
            first = at + 1;
        }
    }

    /// A declarator's name is its last word that is outside all brackets and before any initialiser.
    void read_declarators(outer_declaration& read) {
        bool is_own = false;
        bool is_in_initialiser = false;
        std::string_view name;
        int depth = 0;
        for (const token& next : read.tokens) {
            depth += depth_change(next);
            if (depth != 0) continue;
            is_own |= next.is("static") || next.is("typedef");
            is_in_initialiser |= next.is('=');
            if (next.is_word() && !next.is_attribute() && !is_in_initialiser) name = next.text;
            const bool ends_declarator = next.is(',') || &next == &read.tokens.back();
            if (!ends_declarator || name.empty()) continue;
            read.names.emplace_back(name);
            if (is_own) own_names.emplace(name);
            is_in_initialiser = false;
        }
        // In `struct pair;` and `struct pair { ... };` that word is a tag, which no linker sees.
        if (read.tokens.size() > 1 && declares_only_tag(read)) read.names.clear();
    }

    static bool declares_only_tag(const outer_declaration& read) {
        if (read.names.size() != 1 || !one_of(read.tokens.front().text, "struct union enum")) return false;
        return one_of(read.names[0], "struct union enum") || read.tokens[1].is(read.names[0]);
    }

    void read_tags_and_enumerators(outer_declaration& read) {
        const token_span tokens = read.tokens;
        for (std::size_t keyword = 0; keyword < tokens.size(); ++keyword) {
            if (!one_of(tokens[keyword].text, "struct union enum")) continue;
            const std::size_t tag = after_attributes(tokens, keyword + 1);
            const std::size_t brace = tokens[tag].is_word() ? tag + 1 : tag;
            if (!tokens[brace].is('{')) continue;
            if (brace != tag) add_own(read, tokens[tag]);
            if (tokens[keyword].is("enum")) read_enumerators(read, brace);
        }
    }

    void read_enumerators(outer_declaration& read, std::size_t brace) {
        int depth = 1;
        for (std::size_t at = brace + 1; depth != 0; ++at) {
            const bool starts_item = at == brace + 1 || read.tokens[at - 1].is(',');
            if (depth == 1 && starts_item && read.tokens[at].is_word()) add_own(read, read.tokens[at]);
            depth += depth_change(read.tokens[at]);
        }
    }

    static std::size_t after_attributes(token_span tokens, std::size_t at) {
        for (int depth = 0; depth != 0 || tokens[at].is_attribute() || tokens[at].is('('); ++at)
            depth += depth_change(tokens[at]);
        return at;
    }

    void add_own(outer_declaration& read, const token& name) {
        read.names.emplace_back(name.text);
        own_names.emplace(name.text);
    }
};

}  // namespace clsafe::detail
