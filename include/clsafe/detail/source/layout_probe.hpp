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
    bool is_struct = false;
    bool is_integer = false;             ///< An enum, `size_t` or the like.
    std::vector<device_member> members;  ///< Nested structs and arrays are flattened. Empty if unknown.
};

class layout_probe {
public:
    static constexpr const char* kernel_name = "clsafe_layouts";
    static constexpr std::size_t words_per_type = 3 + 3 * max_compared_members;

    explicit layout_probe(const unit& source) : u_{source} {}

    /// Asks about the element or value type of a parameter.
    void add(const parameter& p) {
        device_layout& layout = layouts_.emplace_back();
        const std::size_t body = u_.struct_body(p.type_name, !p.tag.empty());
        layout.is_struct = body != 0;
        layout.is_integer = p.tag == "enum" || names_integer(p.type_name, 0);
        code_ +=
            join({"{ typedef ", p.tag, " ", p.type_name,
                  " clsafe_t;\n"
                  "__global ulong* clsafe_o = clsafe_out + ",
                  (layouts_.size() - 1) * words_per_type,
                  ";\n"
                  "__global clsafe_t* clsafe_p = (__global clsafe_t*)clsafe_out; ulong clsafe_n = 0;\n"});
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
            for (std::size_t m = 0; m < own[2] && own[2] <= max_compared_members; ++m) {
                device_member& member = out[t].members.emplace_back(leaves_.at(own[3 + 3 * m]));
                member.offset = own[4 + 3 * m], member.size = own[5 + 3 * m];
            }
        }
        return out;
    }

private:
    bool names_integer(std::string_view name, int depth) const {
        if (one_of(name, "enum size_t ptrdiff_t intptr_t uintptr_t bool")) return true;
        lexer in{depth < 8 ? u_.find(name).text : std::string_view{}};
        for (token t = in.next(); t && !t.is("struct") && !t.is("union"); t = in.next())
            if (t.is_word() && !t.is(name) && names_integer(t.text, depth + 1)) return true;
        return false;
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
        if (plain && body != 0 && depth < 32) return members(body, member, path + ".", depth);
        code_ += join({"if (clsafe_n < ", max_compared_members, ") { clsafe_o[3 + 3 * clsafe_n] = ",
                       leaves_.size(), "; clsafe_o[4 + 3 * clsafe_n] = (__global char*)&", member,
                       " - (__global char*)clsafe_p; "
                       "clsafe_o[5 + 3 * clsafe_n] = sizeof ",
                       member, "; }\n++clsafe_n;\n"});
        leaves_.push_back({path, 0, 0, plain ? p.type : builtin_type{}});
    }

    const unit& u_;
    std::string code_;
    std::vector<device_layout> layouts_;
    std::vector<device_member> leaves_;
};

}  // namespace clsafe::detail
