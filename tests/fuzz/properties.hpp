// What must hold for any bytes. The fuzzers and the seeded tests share these; each throws if it does not
// hold.
#pragma once

#include <clsafe/detail/driver/build_cache.hpp>
#include <clsafe/detail/lex/outlined_kernel.hpp>
#include <clsafe/detail/source/layout_probe.hpp>

#include "generated_source.hpp"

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

inline unit read_unit(std::string_view text, const char* defines = "") {
    source_environment environment;
    environment.defines = defines;
    environment.token_limit = 50'000;
    environment.find_include = [text](std::string_view name, const std::string&) {
        return name == "self" ? std::optional<named_text>{{"self", std::string{text}}} : std::nullopt;
    };
    return unit{preprocessor::run({"main", std::string{text}}, environment)};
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
        const unit u = read_unit(text, defines);
        expect(!u.text.failure, "a generated source is read");
        for (const function& f : u.functions) {
            const outlined_kernel kernel = find_kernel(outlined, u[f.name].text);
            expect(kernel.verdict != lookup::missing, "a kernel is not missing");
            const std::vector<token_range> list = u.parameters_of(f);
            expect(kernel.verdict != lookup::found || kernel.parameters.size == list.size(),
                   "the counts agree");
            for (std::size_t i = 0; i < kernel.parameters.size; ++i) {
                const std::string declaration = u.spelling(list[i]);
                const parameter& early = kernel.parameters.items[i];
                parameter late;
                if (!declaration_reader{u}.read(declaration, late))
                    continue;  // a chain of typedefs past the limit
                expect(early.kind == binding::unknown || early.kind == late.kind, "the kinds agree");
                expect(!early.type || (early.type == late.type && early.rows == late.rows),
                       "the types agree");
                expect(!early.read_only || late.read_only || early.kind == binding::unknown, "const agrees");
                told += early.type ? 1U : 0U;
            }
        }
    }
    return told;
}

/// Preprocesses, analyses and rewrites. Returns how many variants it made.
inline std::size_t rewriting(std::string_view text) {
    const unit u = read_unit(text);
    const bool has_literals = contains(text, "\"") || contains(text, "'");
    std::size_t made = 0;
    for (const function& f : u.functions) {
        const auto kernel = made < 6 ? kernel_source::read(u, u[f.name].text) : nullptr;
        if (!kernel) continue;
        layout_probe probe{u};
        for (const parameter& p : kernel->parameters)
            if (!p.type && !p.type_name.empty()) probe.add(p);
        expect(contains(probe.source(), layout_probe::kernel_name), "a probe has its kernel");

        for (const bool checked : {false, true}) {
            variant wanted;
            wanted.checked = checked;
            const std::string rewritten = rewriter::run(*kernel, wanted);
            expect(contains(rewritten, variant_name(u[f.name].text)), "a variant has its kernel");
            expect(rewritten.size() < 100'000 + 4000 * (u.size() + text.size()),
                   "a variant grows with its source");
            lexer in{rewritten};
            std::ptrdiff_t depth = 0;
            while (const token t = in.next()) depth += t.opens() ? 1 : t.closes() ? -1 : 0;
            expect(depth == 0 || has_literals || contains(text, "pragma"), "a variant's brackets balance");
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
