// The edit that carries each pointer's object along with it, so that a check knows what to compare with.
//
// A span is an object's start, size and id. A pointer variable that a check depends on gets a span beside it,
// which is assigned wherever the pointer is, passed wherever it is passed, and returned through the state:
//
//     p = b + 4;   becomes   p = ({ __auto_type v = b + 4; clsafe_span_p = clsafe_span_b; v; });
//
// Where a pointer only ever has one object, the compiler folds all this away. A pointer that was stored in
// memory or made from an integer has lost its span. It is looked up by its address in a table of the objects
// that escaped.
#pragma once

#include "check_library.hpp"

namespace clsafe::detail {

/// A pointer as a number. `space` is that of its pointee.
inline std::string address_text(address_space space, std::string_view pointer) {
    return join(
        {space == address_space::constant ? "clsafe_constant_address(" : "clsafe_address(", pointer, ")"});
}

class span_edit {
public:
    explicit span_edit(variant_draft& draft) : draft_{draft}, summary_{draft.summary}, tree_{draft.tree} {
        for (const function_id owner : summary_.functions) {
            for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) {
                for (const handover& handed : handovers_at(draft.source, owner, id))
                    note_handover(owner, handed);
            });
        }
    }

    /// Arranges for the span of a pointer expression in the function `owner`. Call it before any node is
    /// visited.
    void require(function_id owner, node_id pointer) {
        for (std::vector<owned_node> open{{owner, pointer}}; !open.empty();) {
            const owned_node next = open.back();
            open.pop_back();
            if (!texts_.contains(next.node)) plan(next, open);
        }
    }

    /// Likewise for the table of escaped objects.
    void require_table() {
        if (has_table_) return;
        has_table_ = true;
        table_ = summary_.escaped.members();
        const auto by_space = [&](object_id left, object_id right) {
            return place_of(left) < place_of(right);
        };
        std::stable_sort(table_.begin(), table_.end(), by_space);
        draft_.library += locate_function;
    }

    /// The span of a required expression. It is right just after that expression has been evaluated.
    const std::string& of(node_id pointer) const { return texts_.at(pointer); }

    /// The last two arguments of `clsafe_locate`: the part of the table that a pointer into `space` may lead
    /// to.
    std::string table_part(address_space space) const {
        const auto start_of = [&](int place) {
            return std::count_if(table_.begin(), table_.end(),
                                 [&](object_id id) { return place_of(id) < place; });
        };
        const int place = place_of(space);
        if (space != address_space::unstated) return join({start_of(place), ", ", start_of(place + 1)});
        return join({"0, clsafe_has_generic ? ", start_of(place_of(address_space::constant)), " : ",
                     start_of(place + 1)});
    }

    /// The spans that a call passes after its arguments, each with a comma before it.
    std::string arguments_of(node_id call) const {
        std::string arguments;
        const std::vector<variable_id>& parameters = tree_.functions[tree_[call].symbol].parameters;
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            if (required_.contains(parameters[i])) arguments += ", " + of(tree_.child(call, i));
        }
        return arguments;
    }

    /// Declares the spans of parameters, and fills those of the kernel's arguments and the table.
    void declare_parameters() {
        std::string& prologue = draft_.additions[summary_.entry].prologue;
        if (has_table_) {
            prologue += join({"clsafe_span clsafe_escaped[", table_.size() + 1, "] = {{0}};\n",
                              "clsafe_state->escaped = clsafe_escaped;\n"});
            list_lasting_objects();
        }
        for (const function_id owner : summary_.functions) {
            const std::vector<variable_id>& parameters = tree_.functions[owner].parameters;
            for (std::uint32_t place = 0; place < parameters.size(); ++place) {
                if (owner == summary_.entry) {
                    prologue += argument_spans(place, parameters[place]);
                } else if (required_.contains(parameters[place])) {
                    draft_.additions[owner].uses_state = true;
                    draft_.additions[owner].parameters +=
                        ", clsafe_span " + span_of_variable(parameters[place]);
                }
            }
        }
    }

    /// The names of a function's spans that a resumed work-item cannot compute anew.
    std::vector<std::string> changing_spans(function_id owner) const {
        const auto found = declared_.find(owner);
        std::vector<std::string> names =
            found == declared_.end() ? std::vector<std::string>{} : found->second;
        for (const variable_id id : tree_.functions[owner].parameters) {
            const bool may_change = owner != summary_.entry || tree_.variables[id].is_assigned;
            if (may_change && required_.contains(id)) names.push_back(span_of_variable(id));
        }
        return names;
    }

    /// The entries of the table that are not for arguments.
    std::vector<std::string> own_table_entries() const {
        std::vector<std::string> entries;
        for (const object_id id : table_) {
            if (summary_.objects[id].kind != object_kind::argument) entries.push_back(table_entry(id));
        }
        return entries;
    }

    /// The statement that enters a variable in the table. Empty if it has no place there.
    std::string listing_of(variable_id id) const {
        const object_id object = summary_.object_of_variable(id);
        if (!has_table_ || !summary_.escaped.contains(object)) return {};
        return join({table_entry(object), " = ", span_of_own_variable(id), ";\n"});
    }

    /// Call it after the node's other edits.
    void visit(node_id id) {
        if (has_table_) list_if_escaped(id);
        const auto found = captures_.find(id);
        if (found != captures_.end()) capture(found->second.from, found->second.into);
        const auto handed = commits_.find(id);
        if (handed == commits_.end()) return;
        if (handed->second == returned) draft_.state();
        copy_span_after(id, handed->second, of(id));
    }

private:
    struct owned_node {
        function_id owner;
        node_id node;
    };
    /// A source that sets a span variable when it is evaluated.
    struct capture_plan {
        pointer_source from;
        std::string into;
    };

    static constexpr const char* returned = "clsafe_state->returned";
    static constexpr const char* no_span = "clsafe_span_of(0, 0, clsafe_no_object)";

    static std::string span_of_variable(variable_id id) { return join({"clsafe_span", id}); }
    std::uint32_t key_of_result(function_id id) const {
        return static_cast<std::uint32_t>(tree_.variables.size()) + id;
    }

    /// The table is sorted so that all that a generic pointer may lead to comes first.
    static int place_of(address_space space) {
        if (space == address_space::constant) return 3;
        if (space == address_space::local) return 2;
        return space == address_space::global ? 1 : 0;
    }
    int place_of(object_id id) const { return place_of(summary_.objects[id].space); }

    void note_handover(function_id owner, const handover& handed) {
        if (handed.to_variable != no_id) incoming_[handed.to_variable].push_back({owner, handed.value});
        if (handed.to_result != no_id)
            incoming_[key_of_result(handed.to_result)].push_back({owner, handed.value});
    }

    void declare_span(function_id owner, const std::string& name) {
        declared_[owner].push_back(name);
        draft_.additions[owner].prologue += join({"clsafe_span ", name, " = ", no_span, ";\n"});
    }

    /// A null source needs no span: whichever is at hand, the address 0 is outside it.
    void plan(owned_node pointer, std::vector<owned_node>& open) {
        std::vector<pointer_source> sources = source_search::of(draft_.source, pointer.node);
        std::erase_if(sources, [](const pointer_source& from) { return from.kind == source_kind::null; });
        for (const pointer_source& from : sources) {
            if (from.kind == source_kind::variable) require_holder(from.symbol, open);
            if (from.kind == source_kind::result) require_holder(key_of_result(from.symbol), open);
        }
        std::string& text = texts_[pointer.node];
        if (sources.empty()) {
            text = no_span;
        } else if (sources.size() == 1 && !is_fleeting(sources.front())) {
            text = span_of_source(sources.front());
        } else {
            text = join({"clsafe_choice", pointer.node});
            declare_span(pointer.owner, text);
            for (const pointer_source& from : sources) captures_[from.node] = {from, text};
        }
    }

    /// Whether the span can be had only while the source is evaluated.
    bool is_fleeting(const pointer_source& from) const {
        return from.kind == source_kind::result ||
               (from.kind == source_kind::object && tree_[from.node].kind != node_kind::variable);
    }

    void require_holder(std::uint32_t key, std::vector<owned_node>& open) {
        if (required_.contains(key)) return;
        required_.add(key);
        const bool is_variable = key < tree_.variables.size();
        if (is_variable && tree_.variables[key].stored != storage::parameter) {
            declare_span(tree_.variables[key].function, span_of_variable(key));
        }
        for (const owned_node value : incoming_[key]) {
            open.push_back(value);
            const node_id user = tree_[value.node].parent;
            if (!is_source_call(tree_[user]))
                commits_[value.node] = is_variable ? span_of_variable(key) : returned;
        }
    }

    std::string span_of_own_variable(variable_id id) const {
        const variable& own = tree_.variables[id];
        const std::string name = draft_.name_of(id);
        return join({"clsafe_span_of(", address_text(tree_.types[own.type].space, join({"&", name})),
                     ", sizeof ", name, ", ", summary_.object_of_variable(id), ")"});
    }

    std::string span_of_source(const pointer_source& from) const {
        if (from.kind == source_kind::variable) return span_of_variable(from.symbol);
        if (from.kind == source_kind::result) return returned;
        if (from.kind == source_kind::object) return span_of_own_variable(tree_[from.node].symbol);
        return "clsafe_span_of(0, 0, clsafe_unknown_object)";
    }

    void copy_span_after(node_id value, std::string_view into, std::string_view span) {
        if (span == into || span == no_span) return;
        const std::string copy = join({"clsafe_pointer", value});
        draft_.wrap(value, "({ " + variant_draft::start_of_copy(copy),
                    join({")); ", into, " = ", span, "; ", copy, "; })"}));
    }

    /// An object stays a place, because members and subscripts may follow it.
    void capture(const pointer_source& from, const std::string& into) {
        if (from.kind != source_kind::object) return copy_span_after(from.node, into, span_of_source(from));
        if (tree_[from.node].kind == node_kind::variable) {
            return draft_.wrap(from.node, join({"(*(", into, " = ", span_of_source(from), ", &"}), "))");
        }
        const bool is_string = tree_[from.node].kind == node_kind::string;
        const std::string literal = draft_.source.spelling(tree_[from.node].tokens);
        draft_.wrap(
            from.node,
            join({"(*(__typeof__(&", literal, "))", is_string ? "clsafe_keep_constant(&" : "clsafe_keep(&",
                  into, is_string ? ", (__constant char*)&" : ", (__private char*)&"}),
            join({", sizeof ", literal, ", ", summary_.object_of_literal(from.node), "))"}));
    }

    std::string table_entry(object_id id) const {
        return join(
            {"clsafe_state->escaped[", std::find(table_.begin(), table_.end(), id) - table_.begin(), "]"});
    }

    /// An object enters the table when its address is taken, which is before any pointer to it can be stored.
    void list_if_escaped(node_id id) {
        const bool is_variable = tree_[id].kind == node_kind::variable;
        const object_id object =
            is_variable ? summary_.object_of_variable(tree_[id].symbol) : summary_.object_of_literal(id);
        if (!summary_.escaped.contains(object) ||
            tree_.use_of(tree_.innermost_part(id)) != place_use::address)
            return;
        draft_.state();
        capture({source_kind::object, id}, table_entry(object));
    }

    /// What initialisers point to may be declared anywhere, so a function at the end of the program lists it.
    void list_lasting_objects() {
        if (summary_.escaped_at_start.empty()) return;
        const char* const head = "clsafe_inline void clsafe_list_lasting(clsafe_item* clsafe_state)";
        draft_.library += join({head, ";\n"});
        draft_.additions[summary_.entry].prologue += "clsafe_list_lasting(clsafe_state);\n";
        draft_.appendix += join({head, " {\n"});
        for (const object_id id : summary_.escaped_at_start.members()) {
            draft_.appendix += listing_of(summary_.objects[id].variable);
        }
        draft_.appendix += "}\n";
    }

    std::string argument_spans(std::uint32_t place, variable_id parameter) {
        const kernel_parameter& argument = summary_.parameters[place];
        const bool is_listed =
            has_table_ && summary_.escaped.contains(argument.object) && !argument.declared.name.empty();
        if (!required_.contains(parameter) && !is_listed) return {};
        std::string extent = "0, 0";
        if (is_pointer(argument.declared.kind)) {
            extent = address_text(summary_.objects[argument.object].space, argument.declared.name);
            if (!draft_.form.has_small_arguments)
                extent += " + " + draft_.word(word_meaning::window_start, place);
            extent += ", " + draft_.word(word_meaning::window_bytes, place);
        }
        const std::string name = span_of_variable(parameter);
        const std::string declaration =
            join({"clsafe_span ", name, " = clsafe_span_of(", extent, ", ", argument.object, ");\n"});
        return is_listed ? join({declaration, table_entry(argument.object), " = ", name, ";\n"})
                         : declaration;
    }

    variant_draft& draft_;
    const kernel_summary& summary_;
    const syntax_tree& tree_;
    /// The values that are handed to each variable and each function's result.
    std::unordered_map<std::uint32_t, std::vector<owned_node>> incoming_;
    id_set required_;  ///< The variables and results that have a span.
    std::unordered_map<node_id, std::string> texts_;
    std::unordered_map<node_id, std::string> commits_;  ///< The span variable that follows each handed value.
    std::unordered_map<node_id, capture_plan> captures_;
    std::unordered_map<function_id, std::vector<std::string>> declared_;
    bool has_table_ = false;
    std::vector<object_id> table_;
};

}  // namespace clsafe::detail
