// Restates what the parser believes as static assertions, so that Clang can confirm it.
//
// The result is the source's own tokens. Each full expression is wrapped in a form that keeps its value and
// holds the assertions about its parts, where every name still has its meaning. So `x[i] = 0;` becomes, in
// short,
//
//     __builtin_choose_expr(sizeof(({ _Static_assert(CLSAFE_IS(float, (x[i])), "..."); 0; })), (x[i] = 0),
//     0);
//
// The assertions cover the type of each expression, the value of each constant, the address space of each
// pointer, and the size, alignment and member offsets of each struct and union that the kernels use.
#pragma once

#include <clsafe/detail/syntax/parsed_source.hpp>
#include <map>
#include <set>

namespace tools {

using namespace clsafe::detail;

class type_assertions {
public:
    static constexpr const char* belief_mark = "clsafe believes";  ///< Starts each assertion's message.

    std::size_t expressions = 0;
    std::size_t records = 0;
    std::vector<std::string> untyped;  ///< The expressions whose type the parser does not know.

    explicit type_assertions(const parsed_source& source)
        : source_{source}, tree_{source.tree}, types_{tree_.types} {}

    /// Does nothing for a function that it has seen.
    void add_function(function_id id) {
        const function& checked = tree_.functions[id];
        if (checked.body == no_id || !functions_.insert(id).second) return;
        stated_.clear();
        for (const variable_id parameter : checked.parameters) {
            const variable& declared = tree_.variables[parameter];
            if (declared.name.empty()) continue;
            const token_id brace = tree_[checked.body].tokens.begin;
            after_[brace] += about(std::string{declared.name}, declared.type, brace);
        }
        for (node_id node = tree_[checked.body].first_descendant; node < checked.body; ++node)
            if (is_full_expression(node)) add_full_expression(node);
    }

    std::string text() const {
        std::string out = prelude;
        const token_list& tokens = source_.text.tokens;
        for (token_id id = 0; id < tokens.size(); ++id) {
            if (const auto found = before_.find(id); found != before_.end()) out += found->second;
            const bool is_pragma = tokens[id].kind == token_kind::pragma;
            out += is_pragma ? join({"\n", tokens[id].text, "\n"}) : join({tokens[id].text, " "});
            if (const auto found = after_.find(id); found != after_.end()) out += found->second;
            if (tokens[id].is(';')) out += '\n';
        }
        return out;
    }

private:
    /// `sizeof(*clsafe_space(p))` is the `address_space` of a pointer, with 1 for both private and generic.
    static constexpr const char* prelude = R"(
#define CLSAFE_IS(type, value) __builtin_types_compatible_p(__typeof__ value, type)
__attribute__((overloadable)) char (*clsafe_space(const volatile void*))[1];
__attribute__((overloadable)) char (*clsafe_space(const volatile __global void*))[2];
__attribute__((overloadable)) char (*clsafe_space(const volatile __constant void*))[3];
__attribute__((overloadable)) char (*clsafe_space(const volatile __local void*))[4];
)";

    /// Each level of a long chain would repeat the text of all the levels below it.
    static constexpr token_id longest_operation = 64;

    bool is_expression(node_id id) const {
        return id != no_id && tree_[id].kind < node_kind::empty && tree_[id].kind != node_kind::list;
    }

    bool is_full_expression(node_id id) const {
        if (!is_expression(id) || !tree_[id].is_evaluated || is_expression(tree_[id].parent)) return false;
        // A string may initialise an array, and an operand of assembly has a syntax of its own.
        return tree_[id].kind != node_kind::string && tree_[id].parent != no_id &&
               tree_[tree_[id].parent].kind != node_kind::assembly;
    }

    void add_full_expression(node_id root) {
        std::string assertions;
        std::vector<node_id> pending{root};
        while (!pending.empty()) {
            const node_id id = pending.back();
            pending.pop_back();
            assertions += about_node(id);
            for (const node_id child : tree_.children(id))
                if (is_expression(child) && tree_[child].is_evaluated) pending.push_back(child);
        }
        if (assertions.empty()) return;
        before_[tree_[root].tokens.begin] += "__builtin_choose_expr(sizeof(({ " + assertions + "0; })), (";
        after_[tree_[root].tokens.end - 1].insert(0, "), 0) ");
    }

    std::string about_node(node_id id) {
        const node& checked = tree_[id];
        const bool is_place = checked.kind == node_kind::subscript ||
                              checked.kind == node_kind::dereference || checked.kind == node_kind::member;
        if (!is_place && checked.tokens.end - checked.tokens.begin > longest_operation) return {};
        const std::string code = "(" + source_.spelling(checked.tokens) + ")";
        if (!is_place && !stated_.insert(code).second) return {};
        const token_id at = checked.tokens.begin;
        if (checked.type == unknown_type) {
            untyped.push_back(place_of(at) + code);
            return {};
        }
        ++expressions;
        std::string out = about(code, checked.type, at);
        if (checked.value)
            out += assertion(
                join({"__builtin_constant_p(", code, ") ? (ulong)", code, " == ", *checked.value, "UL : 1"}),
                join({code, " is ", *checked.value}), at);
        return out;
    }

    /// The assertions that `code` has the type `id`.
    std::string about(const std::string& code, type_id id, token_id at) {
        const type& believed = types_[id];
        if (believed.kind == type_kind::number) return about_number(code, believed, at);
        if (believed.kind == type_kind::record) return about_record(code, id, at);
        if (!types_.is_pointer_or_array(id)) return {};

        std::string out = types_.size_of(id) == 0 ? "" : about_size(code, id, at);
        // Clang gives a temporary array no address space at all.
        if (types_.is_pointer(id)) {
            const int space = std::max(1, static_cast<int>(types_[believed.target].space));
            out += assertion(join({"sizeof(*clsafe_space(", code, ")) == ", space}),
                             join({code, " is in address space ", space}), at);
        }
        // The parser takes `atomic_int` for `int`. The exact type is compared wherever the element is used.
        const std::string element = "(*" + code + ")";
        if (types_.is_number(believed.target)) return out + about_size(element, believed.target, at);
        return out + about(element, believed.target, at);
    }

    std::string about_size(const std::string& code, type_id id, token_id at) const {
        const std::uint64_t size = types_.size_of(id);
        return assertion(join({"sizeof(__typeof__(", code, ")) == ", size}),
                         join({code, " has ", size, " bytes"}), at);
    }

    std::string about_number(const std::string& code, const type& believed, token_id at) const {
        const std::string name = believed.is_bool ? "bool" : believed.number.name();
        std::string condition = join({"CLSAFE_IS(", name, ", (", code, "))"});
        // The specification makes these two integers, and Clang makes them `bool`.
        if (code == "(true)" || code == "(false)") return {};
        if (name == "char") condition += " || CLSAFE_IS(signed char, (" + code + "))";
        return assertion(condition, code + " is " + name, at);
    }

    std::string about_record(const std::string& code, type_id id, token_id at) {
        if (types_.size_of(id) == 0) return {};
        std::string out = about_size(code, id, at);
        if (!records_.insert(types_[id].record).second) return out;
        ++records;
        const std::uint64_t alignment = types_.alignment_of(id);
        out += assertion(join({"__alignof__(__typeof__(", code, ")) == ", alignment}),
                         join({code, " is aligned to ", alignment}), at);
        return out + about_members(code, id, 0, at);
    }

    /// `id` is the type of `code`, or that of an anonymous member at `start`.
    std::string about_members(const std::string& code, type_id id, std::uint64_t start, token_id at) {
        std::string out;
        for (const record_member& member : types_.records[types_[id].record].members) {
            const std::uint64_t offset = start + member.offset;
            if (member.name.empty()) {
                if (types_[member.type].kind == type_kind::record)
                    out += about_members(code, member.type, offset, at);
                continue;
            }
            const std::string part = join({code, ".", member.name});
            out +=
                assertion(join({"__builtin_offsetof(__typeof__(", code, "), ", member.name, ") == ", offset}),
                          join({part, " is at byte ", offset}), at);
            out += about(part, member.type, at);
        }
        return out;
    }

    std::string place_of(token_id at) const {
        return join({source_.text.files[source_[at].file], ":", source_[at].line, ": "});
    }

    std::string assertion(const std::string& condition, const std::string& belief, token_id at) const {
        std::string message = join({belief_mark, " at ", place_of(at), belief});
        std::erase_if(message, [](char letter) { return letter == '"' || letter == '\\'; });
        return "_Static_assert(" + condition + ", \"" + message + "\");\n";
    }

    const parsed_source& source_;
    const syntax_tree& tree_;
    const type_table& types_;
    std::map<token_id, std::string> before_;
    std::map<token_id, std::string> after_;
    std::set<function_id> functions_;
    std::set<std::uint32_t> records_;
    std::set<std::string> stated_;  ///< The operations of the current function that have their assertions.
};

}  // namespace tools
