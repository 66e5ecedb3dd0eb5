// A kernel that makes the device's compiler tell how it lays out a type.
#pragma once

#include "rewrite.hpp"

namespace clsafe::detail {

struct device_member {
    std::string name;
    std::uint64_t offset = 0, size = 0;
    builtin_type type;  ///< Empty for a union, an enum or a pointer: then only its place is known.
};

struct device_layout {
    std::uint64_t size = 0, alignment = 0;  ///< 0 if unknown.
    builtin_type builtin;                   ///< If it is only another name for one.
    bool is_integer = false;                ///< An enum, `size_t` or the like.
    std::vector<device_member> members;     ///< Nested structs and arrays are flattened. Empty if unknown.
};

class layout_probe {
public:
    static constexpr const char* kernel_name = "clsafe_layouts";
    static constexpr std::size_t words_per_type = 4 + 3 * max_compared_members;

    explicit layout_probe(const unit& source) : u_{source} {}

    /// The element or value type of a parameter, as the source names it.
    static std::string type_of(const parameter& p) { return join({p.tag, " ", p.type_name}); }

    void add(const parameter& p) {
        device_layout& layout = layouts_.emplace_back();
        const std::size_t body = u_.struct_body(p.type_name, !p.tag.empty());
        layout.is_integer =
            p.tag == "enum" || p.type_name.ends_with("long long") || names_integer(p.type_name);
        if (p.type_name.starts_with("atomic_") && p.tag.empty() && u_.find(p.type_name).text.empty())
            layout.builtin = builtin_named(p.type_name.substr(7));
        code_ +=
            join({"{ typedef ", type_of(p), " clsafe_t;\n", "__global ulong* clsafe_o = clsafe_out + ",
                  (layouts_.size() - 1) * words_per_type, ";\n",
                  "__global clsafe_t* clsafe_p = (__global clsafe_t*)clsafe_out; ulong clsafe_n = 0;\n"});
        if (body == 0 && !layout.is_integer && p.tag.empty()) identify();
        if (body != 0) members(body, "clsafe_p[0]", "", 0);
        code_ +=
            "clsafe_o[0] = sizeof(clsafe_t); clsafe_o[1] = __alignof__(clsafe_t); clsafe_o[2] = clsafe_n; "
            "}\n";
    }

    std::size_t words() const { return layouts_.size() * words_per_type; }

    std::string source() const {
        return join({u_.text.failure ? u_.text.flat : rewriter::declarations(u_), "\n__kernel void ",
                     kernel_name, "(__global ulong* clsafe_out) {\n", code_, "}\n"});
    }

    /// The layouts, in the order asked, from what the kernel wrote.
    std::vector<device_layout> decode(std::span<const std::uint64_t> words) const {
        std::vector<device_layout> out = layouts_;
        for (std::size_t t = 0; t < out.size(); ++t) {
            const std::span<const std::uint64_t> own = words.subspan(t * words_per_type, words_per_type);
            out[t].size = own[0], out[t].alignment = own[1];
            if (own.back() != 0)
                out[t].builtin = {static_cast<scalar>(own.back() >> 8),
                                  static_cast<std::uint8_t>(own.back())};
            for (std::size_t m = 0; m < own[2] && own[2] <= max_compared_members; ++m) {
                device_member& member =
                    out[t].members.emplace_back(leaves_.at(static_cast<std::size_t>(own[3 + 3 * m])));
                member.offset = own[4 + 3 * m], member.size = own[5 + 3 * m];
            }
        }
        return out;
    }

private:
    bool names_integer(std::string_view name) const {
        for (int hops = 0; hops < 32 && !name.empty(); ++hops) {
            if (one_of(name, "size_t ptrdiff_t intptr_t uintptr_t bool")) return true;
            lexer in{u_.find(name).text};
            const std::string_view own = std::exchange(name, {});
            for (token t = in.next(); t && !t.is("struct") && !t.is("union"); t = in.next()) {
                if (t.is_attribute()) in.next(), skip_brackets(in);
                if (t.is("enum") || (t.is("long") && in.peek().is("long"))) return true;
                if (name.empty() && t.is_word() && !t.is(own) && !t.is_attribute() && !unit::is_qualifier(t))
                    name = t.text;
            }
        }
        return false;
    }

    /// Writes the built-in type that `clsafe_t` is, if any, to its last word.
    void identify() {
        code_ += "#ifdef __clang__\n";
        for (int s = static_cast<int>(scalar::i8); s <= static_cast<int>(scalar::f64); ++s) {
            if (s == static_cast<int>(scalar::f16)) continue;
            if (s == static_cast<int>(scalar::f64)) code_ += "#ifdef cl_khr_fp64\n";
            for (const int lanes : {1, 2, 3, 4, 8, 16})
                code_ += join({"if (__builtin_types_compatible_p(clsafe_t, ",
                               builtin_type{static_cast<scalar>(s), static_cast<std::uint8_t>(lanes)}.name(),
                               ")) clsafe_o[", words_per_type - 1, "] = ", s << 8 | lanes, ";\n"});
        }
        code_ += "#endif\n#endif\n";
    }

    void members(std::size_t body, const std::string& object, const std::string& path, int depth) {
        for (const token_range line : u_.split(u_.inside(body), ';')) {
            const unit::specifiers type = u_.read_specifiers(line);
            for (const token_range declarator : u_.split({type.end, line.end}, ',')) {
                const std::size_t name = u_.declared_name(declarator);
                if (name == declarator.end || leaves_.size() > 4096) continue;
                std::string member = join({object, ".", u_[name].text});
                int inner = depth;
                for (std::size_t i = name + 1; u_[i].is('[') && !u_[i + 1].is(']'); i = u_.partner(i) + 1) {
                    const std::string index = join({"clsafe_i", inner++});
                    code_ += join({"for (ulong ", index, " = 0; clsafe_n <= ", max_compared_members, " && ",
                                   index, " < (", u_.spelling(u_.inside(i)), "); ++", index, ")\n"});
                    member += join({"[", index, "]"});
                }
                code_ += "{\n";
                if (!u_[name + 1].is('[') || inner > depth)
                    describe(type, {line.begin, type.end}, {declarator.begin, name + 1}, member,
                             join({path, u_[name].text}), inner + 1);
                code_ += "}\n";
            }
        }
    }

    void describe(const unit::specifiers& type, token_range specifiers, token_range declarator,
                  const std::string& member, const std::string& path, int depth) {
        const std::string declaration = join({u_.spelling(specifiers), " ", u_.spelling(declarator)});
        parameter p;
        const bool plain = declaration_reader{u_}.read(declaration, p) && p.kind == binding::value;
        const std::size_t body = type.is_union    ? 0
                                 : type.body != 0 ? type.body
                                                  : u_.struct_body(type.name, type.is_tag);
        if (plain && body != 0 && depth < 32 && ++structs_ < 4096)
            return members(body, member, path + ".", depth);
        code_ += join({"if (clsafe_n < ", max_compared_members, ") { clsafe_o[3 + 3 * clsafe_n] = ",
                       leaves_.size(), "; clsafe_o[4 + 3 * clsafe_n] = (__global char*)&", member,
                       " - (__global char*)clsafe_p; "
                       "clsafe_o[5 + 3 * clsafe_n] = sizeof ",
                       member, "; }\n++clsafe_n;\n"});
        leaves_.push_back({path, 0, 0, plain ? p.type : builtin_type{}});
    }

    const unit& u_;
    std::string code_;
    int structs_ = 0;
    std::vector<device_layout> layouts_;
    std::vector<device_member> leaves_;
};

}  // namespace clsafe::detail
