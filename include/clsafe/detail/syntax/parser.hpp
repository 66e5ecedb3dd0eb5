// A recursive-descent parser for OpenCL C 1.2 to 3.0, with Clang's common extensions.
//
// This file declares it. Its functions are in five files, each under the rule of the grammar that it reads:
//
//     parse_types.hpp         specifiers, attributes, structs, enums and declarators
//     parse_declarations.hpp  variables, initialisers and functions
//     parse_expressions.hpp   operators
//     parse_operands.hpp      literals, names and calls
//     parse_statements.hpp    statements
//
// It resolves each name as it meets it, because in C `a * b;` is a declaration if `a` names a type. It
// accepts more than the language does, since the device's compiler has the last word. Where it cannot go on
// it throws `source_failure`.
#pragma once

#include "calls.hpp"
#include "cursor.hpp"
#include "predefined.hpp"
#include "scopes.hpp"

namespace clsafe::detail {

/// The attributes that change a layout, a type or the choice between overloads.
struct declared_attributes {
    bool is_packed = false;
    bool is_overloadable = false;
    bool hides_type = false;  ///< It changes the type in a way that clsafe does not follow.
    std::uint64_t alignment = 0;
    std::uint64_t vector_lanes = 0;
    std::uint64_t vector_bytes = 0;

    bool affects_layout() const { return is_packed || hides_type || alignment != 0; }
};

/// What stands before the first declarator of a declaration.
struct declaration_specifiers {
    type_id base = unknown_type;
    type qualifiers;
    declared_attributes attributes;
    bool has_type = false;
    bool is_typedef = false;
    bool is_static = false;
    bool is_extern = false;
    bool is_kernel = false;
    bool is_deduced = false;  ///< `__auto_type`
    // The words of an integer type.
    bool has_integer_word = false;
    bool is_unsigned = false;
    bool is_signed = false;
    int longs = 0;
    scalar short_integer = scalar::none;
};

/// One step from the specifiers' type towards that of the declared name: a `*`, a `[n]` or a `(...)`.
struct type_step {
    type shape;
    std::vector<variable_id> parameters;
    token_range parameter_tokens;
    std::vector<scopes::entry> names;  ///< What the parameter list declares. A function's body sees them.
};

struct parsed_declarator {
    type_id type = unknown_type;
    token_id name = no_id;
    declared_attributes attributes;
    std::vector<type_step> steps;
};

class parser {
public:
    /// With `has_single_constants`, `1.0` is a `float`.
    parser(const preprocessed& text, syntax_tree& tree, bool has_single_constants)
        : in_{text}, tree_{tree}, types_{tree.types}, has_single_constants_{has_single_constants} {}

    /// Adds the whole source to the tree.
    void read_program();

private:
    /// Where a node starts: its first token, and the id that its first descendant gets.
    struct node_start {
        token_id token;
        node_id node;
    };

    /// One link of a chain of `else if` or of `?:`.
    struct branch {
        node_start start;
        node_id condition;
        node_id then;
    };

    // parse_types.hpp
    bool starts_type(token_id ahead);
    bool looks_like_unknown_type(token_id ahead);
    declaration_specifiers read_specifiers();
    bool read_qualifier(type& qualifiers);
    bool read_storage_word(declaration_specifiers& specifiers);
    bool read_integer_word(declaration_specifiers& specifiers);
    std::optional<type_id> read_named_type();
    type_id read_type_or_expression();
    void read_attributes(declared_attributes& attributes);
    void read_attribute(declared_attributes& attributes);
    type_id read_record();
    void read_members(record_type& record);
    scalar read_enumerators();
    type_id read_enum();
    parsed_declarator read_declarator(const declaration_specifiers& specifiers);
    void read_steps(parsed_declarator& declarator);
    type_step read_array_step();
    type_step read_parameters();
    type_id apply_step(type_id base, const type_step& step);
    type_id apply_vector_attributes(type_id base, const declared_attributes& attributes);
    type_id read_type_name();

    // parse_declarations.hpp
    bool skip_static_assertion();
    node_id read_declaration();
    void declare_typedef(const parsed_declarator& declarator);
    node_id read_variable(const declaration_specifiers& specifiers, const parsed_declarator& declarator,
                          node_start start);
    variable_id declare_variable(const declaration_specifiers& specifiers,
                                 const parsed_declarator& declarator);
    variable_id add_variable(token_id name, type_id declared, storage stored);
    node_id read_initialiser();
    std::optional<std::uint64_t> read_designators();
    type_id completed_array(type_id array, node_id initialiser);
    function_id declare_function(const declaration_specifiers& specifiers,
                                 const parsed_declarator& declarator);
    void read_function_body(function_id id, const parsed_declarator& declarator, token_id first_token);
    void mark_unreadable(const char* reason);

    // parse_expressions.hpp
    node_start here() const { return {in_.position(), static_cast<node_id>(tree_.nodes.size())}; }
    node_id add_node(node_kind kind, node_start start, std::span<const node_id> children);
    node_id add_node(node_kind kind, node_start start, std::initializer_list<node_id> children = {});
    node_id add_operator(node_kind kind, operation op, token_id symbol, node_start start,
                         std::initializer_list<node_id> operands);
    node_id add_constant(node_start start, type_id of_type, std::optional<std::uint64_t> value);
    void mark_unevaluated(node_id first, node_id end);
    std::optional<std::uint64_t> read_constant();
    node_id read_expression();
    node_id read_assignment();
    node_id read_conditional();
    node_id read_binary(int least_precedence);
    node_id read_cast();
    node_id read_vector_literal(node_start start, type_id vector);
    node_id read_unary();
    node_id read_size_query();
    node_id read_postfix(node_id operand, node_start start);

    // parse_operands.hpp
    node_id read_primary();
    node_id read_string();
    node_id add_string(node_start start, std::uint64_t length);
    node_id read_name();
    node_id read_call(token_id brackets_around_name);
    std::vector<node_id> read_arguments();
    std::optional<node_id> read_special_form();
    node_id read_generic_selection(node_start start);
    node_id add_selection(node_start start, node_id chosen);

    // parse_statements.hpp
    using label_table = std::unordered_map<std::string_view, node_id>;
    bool starts_declaration();
    void enter_scope();
    void leave_scope();
    node_id read_block();
    node_id read_control_statement(node_start with_hints);
    node_id read_statement();
    std::optional<node_id> read_label();
    node_id read_unlabelled_statement();
    node_id read_condition();
    node_id read_if();
    node_id read_for(node_start start);
    node_id read_jump(node_start start);
    node_id read_assembly(node_start start);
    label_table read_local_labels();
    void resolve_labels(node_id block, const label_table* local);

    token_cursor in_;
    syntax_tree& tree_;
    type_table& types_;
    bool has_single_constants_;
    scopes names_;
    scopes tags_;
    /// Those outside functions, or `extern`.
    std::unordered_map<std::string_view, variable_id> program_variables_;
    std::unordered_map<std::string_view, std::vector<function_id>> overloads_;
    function_id function_ = no_id;  ///< The one whose body is being read.
    int depth_ = 0;
};

}  // namespace clsafe::detail
