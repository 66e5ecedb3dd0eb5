// What must hold for any bytes. The fuzzers and the seeded tests share these; each throws if it does not
// hold.
#pragma once

#include <clsafe/detail/analysis/summarise.hpp>
#include <clsafe/detail/driver/build_cache.hpp>
#include <clsafe/detail/emit/emit.hpp>
#include <clsafe/detail/lex/outlined_kernel.hpp>

#include "generated_source.hpp"
#include "support/variant_forms.hpp"

namespace fuzz {

using namespace clsafe::detail;

inline void expect(bool holds, const char* property) {
    if (!holds) throw std::logic_error{join({"broken: ", property})};
}

/// Returns how many tokens there were.
inline std::size_t tokenizer(std::string_view text) {
    lexer in{text};
    const char* reached = text.data();
    std::size_t count = 0;
    for (token t = in.next(); t; t = in.next(), ++count) {
        expect(t.text.data() >= reached && !t.text.empty(), "tokens advance");
        reached = t.text.data() + t.text.size();
        expect(reached <= text.data() + text.size(), "tokens lie in the text");
        expect(t.text.starts_with("\xEF\xBB\xBF") || lexer{t.text}.next().text == t.text,
               "a token alone is the same token");
    }

    const std::string clean = clean_text(text);
    lexer slow{clean}, quick{clean};
    for (bool more = !contains(clean, "%") && !contains(clean, "\xEF\xBB\xBF"); more;) {
        token by_tokens = slow.next();
        while (by_tokens && !one_of(by_tokens.text, "{ } # ##")) by_tokens = slow.next();
        quick.skip_code('{', '}');
        expect(quick.next().text.data() == by_tokens.text.data(),
               "skipping code finds the same braces as tokens do");
        more = static_cast<bool>(by_tokens);
    }
    return count;
}

inline parsed_source parse(std::string_view text, const char* defines = "") {
    source_environment environment;
    environment.defines = defines;
    environment.token_limit = 50'000;
    environment.find_include = [text](std::string_view name, const std::string&) {
        return name == "self" ? std::optional<named_text>{{"self", std::string{text}}} : std::nullopt;
    };
    return {preprocessor::run({"main", std::string{text}}, environment), 8};
}

/// Reads the bytes as a source, and as the choices of a generated one, on which the compile-time reader must
/// agree with the run-time reader under any options. Returns how many types it told.
inline std::size_t reader(std::string_view bytes) {
    const outline raw{bytes};
    for (const function_head& head : raw.heads) {
        const outlined_kernel kernel = find_kernel(raw, head.name.view());
        expect(kernel.verdict != lookup::missing, "a head is not missing");
        for (const parameter& p : kernel.parameters)
            expect(!assigns_through(raw, kernel.body, p.name) || contains(kernel.body, p.name),
                   "a write names its pointer");
    }

    const std::string text = source_generator{bytes.substr(0, 600)}.source();
    const outline outlined{text};
    std::size_t told = 0;
    for (const char* defines : {"", "#define OPTION 1\n"}) {
        const parsed_source source = parse(text, defines);
        expect(!source.text.failure, "a generated source is read");
        for (const function& each : source.tree.functions) {
            const outlined_kernel kernel = find_kernel(outlined, each.name);
            expect(kernel.verdict != lookup::missing, "a kernel is not missing");
            expect(kernel.verdict != lookup::found || kernel.parameters.size == each.parameters.size(),
                   "the counts agree");
            for (std::size_t i = 0; i < kernel.parameters.size; ++i) {
                const parameter& early = kernel.parameters.items[i];
                const parameter late =
                    describe_parameter(source.tree.types, source.tree.variables[each.parameters[i]]).declared;
                expect(early.kind == binding::unknown || early.kind == late.kind, "the kinds agree");
                expect(!early.type || (early.type == late.type && early.rows == late.rows),
                       "the types agree");
                const bool may_point = early.kind != binding::unknown && early.kind != binding::value;
                expect(!may_point || !early.read_only || late.read_only, "const agrees");
                told += early.type ? 1U : 0U;
            }
        }
    }
    return told;
}

inline std::ptrdiff_t open_brackets(std::string_view text) {
    lexer in{text};
    std::ptrdiff_t depth = 0;
    while (const token next = in.next()) depth += (next.opens() ? 1 : 0) - (next.closes() ? 1 : 0);
    return depth;
}

/// Each node follows its descendants, and lies within its parent's tokens. All passes rely on that.
inline void expect_well_formed(const syntax_tree& tree) {
    for (node_id id = 0; id < tree.nodes.size(); ++id) {
        for (const node_id child : tree.children(id)) {
            expect(child < id && tree.is_within(child, id) && tree[child].parent == id,
                   "a child is in its subtree");
            const token_range inner = tree[child].tokens;
            expect(inner.begin == inner.end || inner.end <= tree[id].tokens.end,
                   "a child ends within its parent");
        }
    }
}

/// Parses, summarises and writes variants. Returns how many variants it made.
inline std::size_t rewriting(std::string_view text) {
    const parsed_source source = parse(text);
    expect_well_formed(source.tree);
    const bool may_hide_brackets = contains(text, "\"") || contains(text, "'") || contains(text, "ragma");
    driver_quirks quirks;
    quirks.miscompiles_branches_near_barriers = text.size() % 2 == 0;
    std::size_t made = 0;
    for (const function& each : source.tree.functions) {
        const auto kernel = made < 9 ? summarise(source, each.name) : nullptr;
        if (!kernel || kernel->kind == clsafe::kernel_kind::sealed) continue;
        for (const variant_form& form : test::forms_with_every_edit(*kernel)) {
            const emitted_variant variant = emit_variant(*kernel, form, quirks);
            expect(contains(variant.text, variant.entry), "a variant has its kernel");
            expect(variant.text.size() < 100'000 + 4000 * (source.text.tokens.size() + text.size()),
                   "a variant grows with its source");
            expect(may_hide_brackets || open_brackets(variant.text) == 0 ||
                       open_brackets(spell(source.text.tokens)) != 0,
                   "a variant's brackets balance");
            ++made;
        }
    }
    return made;
}

/// Reads the bytes as an entry, and as a key and a binary to store and damage. Returns the damages tried.
inline std::size_t cache_reader(std::string_view bytes) {
    const std::string_view key = bytes.substr(0, bytes.size() / 3), binary = bytes.substr(key.size());
    for (const std::string_view asked : {key, std::string_view{"key"}, std::string_view{}})
        if (const std::string_view found = build_cache::decode(bytes, asked); !found.empty())
            expect(build_cache::encode(asked, found) == bytes, "only a whole entry is read");

    const std::string entry = build_cache::encode(key, binary);
    expect(build_cache::decode(entry, key) == binary, "an entry gives its binary back");
    expect(build_cache::decode(entry, bytes.substr(0, key.size() + 1)).empty(), "another key is a miss");
    std::size_t tried = 0;
    for (std::size_t at = 0; at < entry.size(); at += 1 + at / 4, ++tried) {
        std::string damaged = entry;
        damaged[at] = static_cast<char>(damaged[at] ^ 1 << hash_text(key) % 8);
        expect(build_cache::decode(damaged, key).empty(), "a changed bit is a miss");
        expect(build_cache::decode(std::string_view{entry}.substr(0, at), key).empty(),
               "a short entry is a miss");
    }
    return tried;
}

}  // namespace fuzz
