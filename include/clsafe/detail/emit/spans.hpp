// The edit that carries each pointer's object along with it, so that a check knows what to compare with.
//
// A span is an object's start, size and id. A pointer variable that a check depends on gets a span beside it,
// which is assigned wherever the pointer is, passed wherever it is passed, and returned through the state:
//
//     p = b + 4;   becomes   p = ({ __auto_type v = b + 4; clsafe_span_p = clsafe_span_b; v; });
//
// Where a pointer only ever has one object, the compiler folds all this away. A pointer that is made from a
// member array gets the span of what is around it, narrowed to the member. One that is stored in memory
// leaves its span in a table (escaped_table.hpp).
#pragma once

#include "escaped_table.hpp"

namespace clsafe::detail {

/// `clsafe_limit` gives what an access is compared with. A member that is itself outside that does not narrow
/// it, so `records[n].cells` is reported as a stray record.
inline constexpr const char* member_functions = R"(clsafe_static clsafe_span clsafe_limit(clsafe_span span) {
    int is_held = span.member.bytes != 0;
    return clsafe_span_of(span.start + (is_held ? span.member.offset : 0), is_held ? span.member.bytes : span.bytes,
                          is_held ? span.member.object : span.object);
}
clsafe_static clsafe_span clsafe_into_member(clsafe_span span, size_t address, uint bytes, uint object) {
    clsafe_span outer = clsafe_limit(span);
    int is_inside = clsafe_holds(outer, address - outer.start, bytes);
    span.member.offset = is_inside ? address - span.start : span.member.offset;
    span.member.bytes = is_inside ? bytes : span.member.bytes;
    span.member.object = is_inside ? object : span.member.object;
    return span;
}
clsafe_static clsafe_span clsafe_out_of_member(clsafe_span span) {
    span.member.bytes = 0;
    return span;
}
)";

class span_edit {
public:
    explicit span_edit(variant_draft& draft) : draft_{draft}, summary_{draft.summary}, tree_{draft.tree} {
        draft.library += member_functions;
        for (const function_id owner : summary_.functions) {
            for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) {
                for (const handover& handed : handovers_at(draft.source, owner, id))
                    note_handover(owner, handed);
                if (tree_[id].kind == node_kind::declarator) note_if_lasting(id);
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
        if (table_) return;
        table_.emplace(draft_);
        for (const owned_node value : stored_values_) {
            if (in_lasting_initialiser_.contains(value.node)) continue;
            require(value.owner, value.node);
            remembered_.add(value.node);
        }
    }

    /// The span of a required expression. It is right just after that expression has been evaluated.
    const std::string& of(node_id pointer) const { return texts_.at(pointer); }

    /// See `escaped_table::located`. The table must have been required.
    std::string located(std::string_view span, address_space space, std::string_view pointer,
                        std::string_view size) {
        draft_.state();
        return table_->located(span, space, pointer, size);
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
        if (table_) {
            prologue += table_->declarations();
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

    /// Likewise for the table.
    std::vector<std::string> own_table_entries() const {
        return table_ ? table_->changing_parts() : std::vector<std::string>{};
    }

    /// Empty if the object has no place in the table.
    std::string table_entry(object_id id) const {
        return table_ && summary_.escaped.contains(id) ? table_->entry(id) : "";
    }

    /// The statement that enters a variable in the table. Empty if it has no place there.
    std::string listing_of(variable_id id) const {
        const object_id object = summary_.object_of_variable(id);
        if (!table_ || !summary_.escaped.contains(object)) return {};
        return join({table_->entry(object), " = ", span_of_own_variable(id), ";\n"});
    }

    /// Call it after the node's other edits.
    void visit(node_id id) {
        if (in_lasting_initialiser_.contains(id)) return;
        if (table_) list_if_escaped(id);
        if (table_ && tree_[id].kind == node_kind::declaration) list_after_declaration(id);
        if (table_) follow_step_in_memory(id);
        const auto found = captures_.find(id);
        if (found != captures_.end()) capture(found->second.from, found->second.into);
        if (remembered_.contains(id) && of(id) != no_span) {
            draft_.state();
            run_after(id, table_->remember(of(id), space_of(id), copy_of(id)));
        }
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

    static std::string copy_of(node_id pointer) { return join({"clsafe_pointer", pointer}); }
    address_space space_of(node_id pointer) const { return tree_.types[tree_.type_of(pointer).target].space; }

    /// Such an initialiser does not run, and must stay a constant expression.
    void note_if_lasting(node_id declarator) {
        if (tree_.variables[tree_[declarator].symbol].stored != storage::lasting) return;
        for (node_id id = tree_[declarator].first_descendant; id < declarator; ++id)
            in_lasting_initialiser_.add(id);
    }

    void note_handover(function_id owner, const handover& handed) {
        const node_kind kind = tree_[handed.value].kind;
        if (stores_pointer(tree_, handed) && kind != node_kind::list && kind != node_kind::string &&
            tree_[tree_[handed.value].parent].kind != node_kind::assembly)
            stored_values_.push_back({owner, handed.value});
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
        std::vector<pointer_source> sources = source_search::nearest(draft_.source, pointer.node);
        std::erase_if(sources, [](const pointer_source& from) { return from.kind == source_kind::null; });
        for (const pointer_source& from : sources) {
            if (from.kind == source_kind::variable) require_holder(from.symbol, open);
            if (from.kind == source_kind::result) require_holder(key_of_result(from.symbol), open);
            if (from.kind == source_kind::member) open.push_back({pointer.owner, tree_.child(from.node, 0)});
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
        if (from.kind == source_kind::object) return tree_[from.node].kind != node_kind::variable;
        return from.kind != source_kind::variable && from.kind != source_kind::integer;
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
        const std::string name = draft_.place_of(id);
        return join({"clsafe_span_of(", address_text(tree_.types[own.type].space, join({"&", name})),
                     ", sizeof ", name, ", ", summary_.object_of_variable(id), ")"});
    }

    std::string span_of_source(const pointer_source& from) {
        if (from.kind == source_kind::object) return span_of_own_variable(tree_[from.node].symbol);
        if (from.kind == source_kind::member) return span_of_member(from.node);
        std::string span = "clsafe_span_of(0, 0, clsafe_unknown_object)";
        if (from.kind == source_kind::variable) span = span_of_variable(from.symbol);
        if (from.kind == source_kind::result) span = returned;
        if (from.kind == source_kind::memory && table_) {
            draft_.state();
            span = table_->recalled(space_of(from.node), copy_of(from.node));
        }
        return from.leaves_member ? join({"clsafe_out_of_member(", span, ")"}) : span;
    }

    std::string span_of_member(node_id member) {
        const std::string bytes = join({tree_.types.size_of(tree_[member].type)});
        std::string around = of(tree_.child(member, 0));
        if (table_) around = located(around, space_of(member), copy_of(member), bytes);
        return join({"clsafe_into_member(", around, ", ", address_text(space_of(member), copy_of(member)),
                     ", ", bytes, ", ", summary_.object_of_literal(member), ")"});
    }

    /// Runs a statement once a pointer has been evaluated. It finds the value in `copy_of(pointer)`.
    void run_after(node_id pointer, std::string_view statement, std::string_view declarations = {}) {
        const std::string copy = copy_of(pointer);
        draft_.wrap(pointer, join({"({ ", declarations, variant_draft::start_of_copy(copy)}),
                    join({")); ", statement, "; ", copy, "; })"}));
    }

    void copy_span_after(node_id value, std::string_view into, std::string_view span) {
        if (span != into && span != no_span) run_after(value, join({into, " = ", span}));
    }

    /// Whether a node is `++` or `+=` or the like, on a pointer that is in memory.
    bool is_step_in_memory(node_id id) const {
        const bool changes =
            tree_[id].kind == node_kind::increment || tree_[id].kind == node_kind::assignment;
        return changes && tree_[id].op != operation::none && tree_.types.is_pointer(tree_[id].type) &&
               tracked_variable(tree_, tree_.child(id, 0)) == no_id;
    }

    /// The new value of such a pointer has the span of the old one. The operand of `+=` is kept to find that.
    void follow_step_in_memory(node_id id) {
        const node_id user = tree_[id].parent;
        if (user != no_id && is_step_in_memory(user) && tree_.child(user, 0) != id)
            draft_.wrap(id, join({"(clsafe_step", user, " = ("}), "))");
        if (!is_step_in_memory(id)) return;
        const std::string step = join({"clsafe_step", id});
        const bool adds = tree_[id].op == operation::add;
        std::string before = copy_of(id);
        std::string after = copy_of(id);
        if (tree_[id].is_postfix) {
            after += (adds ? " + " : " - ") + step;
        } else {
            before += (adds ? " - " : " + ") + step;
        }
        draft_.state();
        run_after(id, table_->remember(table_->recalled(space_of(id), before), space_of(id), after),
                  join({"clsafe_offset ", step, " = 1; "}));
    }

    /// A temporary struct would end with the statement that the edit puts it in, before a pointer into it is
    /// used. So it is copied to memory that lasts as long as the function.
    void keep_temporary(node_id value) {
        const std::string room = join({"clsafe_room", value});
        const std::string copy = join({"clsafe_temporary", value});
        draft_.additions[draft_.current].prologue +=
            join({"char ", room, "[", tree_.types.size_of(tree_[value].type),
                  "] __attribute__((aligned(128)));\n"});
        draft_.wrap(value, join({"(*({ ", variant_draft::start_of_copy(copy)}),
                    join({")); __builtin_memcpy(", room, ", (const __private void*)&", copy, ", sizeof ",
                          copy, "); (__typeof__(&", copy, "))", room, "; }))"}));
    }

    /// An object stays a place, because members and subscripts may follow it.
    void capture(const pointer_source& from, const std::string& into) {
        if (from.kind != source_kind::object) return copy_span_after(from.node, into, span_of_source(from));
        if (tree_[from.node].kind == node_kind::variable) {
            return draft_.wrap(from.node, join({"(*(", into, " = ", span_of_source(from), ", &"}), "))");
        }
        const std::string copy = copy_of(from.node);
        const object_id object = summary_.object_of_literal(from.node);
        const std::string start =
            join({into, " = clsafe_span_of(", address_text(tree_.type_of(from.node).space, copy), ", "});
        // An array in a temporary struct cannot be the operand of `&`.
        if (tree_[from.node].kind == node_kind::member) {
            keep_temporary(tree_.child(from.node, 0));
            return run_after(from.node, join({start, summary_.objects[object].bytes, ", ", object, ")"}));
        }
        draft_.wrap(from.node, join({"(*({ ", variant_draft::start_of_copy(copy), "&"}),
                    join({")); ", start, "sizeof *", copy, ", ", object, "); ", copy, "; }))"}));
    }

    /// An object enters the table when its address is taken, which is before any pointer to it can be stored.
    void list_if_escaped(node_id id) {
        const bool is_variable = tree_[id].kind == node_kind::variable;
        const object_id object =
            is_variable ? summary_.object_of_variable(tree_[id].symbol) : summary_.object_of_literal(id);
        if (!summary_.escaped.contains(object) || summary_.escaped_at_start.contains(object) ||
            tree_.use_of(tree_.innermost_part(id)) != place_use::address)
            return;
        draft_.state();
        capture({source_kind::object, id}, table_->entry(object));
    }

    /// Lists the kernel's own `__constant` variables that an initialiser points to.
    void list_after_declaration(node_id declaration) {
        for (const node_id declarator : tree_.children(declaration)) {
            const variable_id id = tree_[declarator].symbol;
            if (!summary_.escaped_at_start.contains(summary_.object_of_variable(id))) continue;
            draft_.state();
            draft_.wrap(declaration, "", listing_of(id));
        }
    }

    /// The rest of what initialisers point to may be declared anywhere, so a function at the end of the
    /// program lists it. A string is spelled again, for the compiler keeps equal strings in one place.
    void list_lasting_objects() {
        if (summary_.escaped_at_start.empty()) return;
        const char* const head = "clsafe_inline void clsafe_list_lasting(clsafe_item* clsafe_state)";
        draft_.library += join({head, ";\n"});
        draft_.additions[summary_.entry].prologue += "clsafe_list_lasting(clsafe_state);\n";
        draft_.appendix += join({head, " {\n"});
        for (const object_id id : summary_.escaped_at_start.members()) {
            const variable_id variable = summary_.objects[id].variable;
            if (variable != no_id && tree_.variables[variable].function == no_id)
                draft_.appendix += listing_of(variable);
        }
        for (const auto& [literal, id] : summary_.literal_objects) {
            if (!summary_.escaped_at_start.contains(id)) continue;
            const std::string string = draft_.source.spelling(tree_[literal].tokens);
            draft_.appendix += join({table_->entry(id), " = clsafe_span_of(clsafe_constant_address(", string,
                                     "), sizeof ", string, ", ", id, ");\n"});
        }
        draft_.appendix += "}\n";
    }

    std::string argument_spans(std::uint32_t place, variable_id parameter) {
        const kernel_parameter& argument = summary_.parameters[place];
        const bool is_listed =
            table_ && summary_.escaped.contains(argument.object) && !argument.declared.name.empty();
        if (!required_.contains(parameter) && !is_listed) return {};
        std::string extent = "0, 0";
        if (is_pointer(argument.declared.kind)) {
            extent = address_text(summary_.objects[argument.object].space, argument.declared.name);
            if (!draft_.form.has_small_arguments)
                extent += " + " + draft_.word(word_meaning::window_start, place);
            extent += ", " + draft_.word(word_meaning::window_bytes, place);
        }
        const std::string name = span_of_variable(parameter);
        std::string code =
            join({"clsafe_span ", name, " = clsafe_span_of(", extent, ", ", argument.object, ");\n"});
        if (is_listed) code += join({table_->entry(argument.object), " = ", name, ";\n"});
        if (is_listed && !is_tracked(tree_, parameter))
            code += table_->remember(name, summary_.objects[argument.object].space, argument.declared.name) +
                    ";\n";
        return code;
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
    std::vector<owned_node> stored_values_;  ///< The pointers that go to memory or become integers.
    id_set remembered_;                      ///< The same, once there is a table.
    id_set in_lasting_initialiser_;
    std::optional<escaped_table> table_;
};

}  // namespace clsafe::detail
