// The typed syntax tree of a source.
//
// All nodes live in one array, each after its children, so a subtree is a run of consecutive ids that ends
// with its root. A pass over a function is therefore a plain loop that meets operands before their operators,
// and needs no recursion. Chains of binary operators, of `?:` and of `else if` may be of any length; all
// other nesting is limited to `max_nesting`.
//
// Each node knows its tokens. Parentheses and implicit conversions have no nodes: for `x[(i + 1)]` there are
//
//     0 variable x    1 variable i    2 constant 1    3 binary + (1, 2)    4 subscript (0, 3)
#pragma once

#include <optional>
#include <span>

#include "types.hpp"

namespace clsafe::detail {

using node_id = std::uint32_t;
using variable_id = std::uint32_t;
using function_id = std::uint32_t;

/// The tokens `[begin, end)`.
struct token_range {
    token_id begin = 0;
    token_id end = 0;
};

/// The children of each kind are in brackets, in the order of the source.
enum class node_kind : std::uint8_t {
    constant,     ///< A literal number, an enumerator, a macro of the driver's, `sizeof`, or an unknown name.
    string,       ///< A string literal or `__func__`.
    variable,     ///< `symbol` is the variable.
    unary,        ///< [operand] of `+`, `-`, `~` or `!`.
    dereference,  ///< [pointer]
    address_of,   ///< [place]
    increment,    ///< [place] of `++` or `--`, see `is_postfix`.
    binary,       ///< [left, right] of arithmetic or a comparison. Both are converted to `computation`.
    logical,      ///< [left, right] of `&&` or `||`. On vectors both sides are always evaluated.
    assignment,   ///< [place, value]. `operation` is `none` for `=`, and `add` for `+=` in `computation`.
    conditional,  ///< [condition, if true, if false], or [condition, if false] for `a ?: b`.
    comma,        ///< [left, right]
    cast,         ///< [operand]
    subscript,    ///< [left, right]. One is the index, see `syntax_tree::base_of`.
    member,       ///< [record], or [pointer] if `is_arrow`. `offset` is the member's.
    swizzle,      ///< [vector], or [pointer] if `is_arrow`.
    call,         ///< [arguments...]. `symbol` is the source's function, or none for one of the driver's.
    vector,       ///< [parts...] of `(float4)(a, b)`.
    list,         ///< [values...] of an initialiser in braces.
    compound,     ///< [list] of `(type){...}`.
    block_value,  ///< [block] of `({ ... })`. Its value is that of the last statement.
    selection,    ///< [the chosen operand] of `_Generic` or `__builtin_choose_expr`.
    // Statements
    empty,          ///< Also stands for a missing part of a `for`.
    expression,     ///< [expression]
    declaration,    ///< [declarators...]
    declarator,     ///< [initialiser] or []. `symbol` is the variable.
    block,          ///< [statements...]
    if_else,        ///< [condition, then] or [condition, then, else]
    switch_on,      ///< [value, body]
    case_label,     ///< [] A statement of its own, before the one that it labels. Also `default`.
    label,          ///< [] The same. `name` is the label.
    go_to,          ///< [] `symbol` is the label's node.
    while_loop,     ///< [condition, body]
    do_loop,        ///< [body, condition]
    for_loop,       ///< [start, condition, step, body]. The start is a statement.
    break_out,      ///< []
    continue_loop,  ///< []
    return_from,    ///< [value] or []
    assembly,       ///< [operands...]. It may assign to any of them.
};

enum class operation : std::uint8_t {
    none,
    add,       ///< Also unary `+` and `++`.
    subtract,  ///< Also unary `-` and `--`.
    multiply,
    divide,
    remainder,
    shift_left,
    shift_right,
    bit_and,
    bit_or,
    bit_xor,
    bit_not,
    less,
    greater,
    less_equal,
    greater_equal,
    equal,
    not_equal,
    logical_and,
    logical_or,
    logical_not,
};

constexpr bool is_comparison(operation op) { return op >= operation::less && op <= operation::not_equal; }

struct node {
    node_kind kind = node_kind::empty;
    operation op = operation::none;
    bool is_postfix = false;
    bool is_arrow = false;
    bool is_packed = false;  ///< A member that may be less aligned than its type.
    /// The compiler may drop an operand with its effects, as it does an initialiser that a later one
    /// replaces.
    bool may_drop_operands = false;
    bool is_evaluated = true;  ///< False inside `sizeof`, `typeof`, an array's length and the like.
    bool has_effects =
        false;  ///< It contains an assignment, a call of the source's or of an atomic function.
    type_id type = void_type;  ///< Of an expression. An array keeps its array type.
    type_id computation = unknown_type;
    token_range tokens;
    token_id name = no_id;  ///< The token of a call's function, a member's name, a label or an operator.
    node_id parent = no_id;
    node_id first_descendant = 0;  ///< The subtree is `[first_descendant, this node]`.
    std::uint32_t first_child = 0;
    std::uint32_t child_count = 0;
    std::uint32_t symbol = no_id;
    std::uint64_t offset = 0;
    /// The value of an integer constant expression, sign-extended if its type is signed. Also that of a
    /// `case`.
    std::optional<std::uint64_t> value;
};

enum class storage : std::uint8_t {
    parameter,
    automatic,  ///< Declared in a function, in private or `__local` memory.
    lasting,    ///< Declared outside the functions, or `static`, or in `__constant` memory.
};

struct variable {
    std::string_view name;
    type_id type = unknown_type;
    storage stored = storage::automatic;
    token_id name_token = no_id;
    function_id function = no_id;  ///< None outside the functions.
    node_id initialiser = no_id;
    std::uint64_t stated_alignment = 0;  ///< From an attribute. Otherwise 0.
    bool is_assigned = false;            ///< Something but its initialiser assigns to it, or to a part of it.
    bool is_address_taken = false;       ///< With `&`, or as an array that is used as a pointer.
    std::optional<std::uint64_t> value;  ///< Of a `const` integer with a constant initialiser.
};

/// One overload of one name. The tokens and the parameters are those of the definition, if there is one.
struct function {
    std::string_view name;
    type_id result = unknown_type;
    std::vector<variable_id> parameters;
    node_id body = no_id;
    bool is_kernel = false;
    bool is_overloadable = false;
    token_range tokens;
    token_id name_token = no_id;
    token_range parameter_tokens;  ///< Between the parentheses.
    /// Why its code cannot be copied faithfully. Null if it can.
    const char* unreadable_because = nullptr;
};

/// What is done with an expression that names a place in memory.
enum class place_use : std::uint8_t { read, write, update, address };

struct syntax_tree {
    type_table types;
    std::vector<node> nodes;
    std::vector<node_id> child_ids;
    std::vector<variable> variables;
    std::vector<function> functions;

    explicit syntax_tree(unsigned address_bytes) : types{address_bytes} {}

    const node& operator[](node_id id) const { return nodes[id]; }
    const type& type_of(node_id id) const { return types[nodes[id].type]; }

    std::span<const node_id> children(node_id id) const {
        return std::span{child_ids}.subspan(nodes[id].first_child, nodes[id].child_count);
    }
    node_id child(node_id id, std::size_t place) const { return children(id)[place]; }

    /// Whether `inner` is `outer` or one of its descendants.
    bool is_within(node_id inner, node_id outer) const {
        return inner >= nodes[outer].first_descendant && inner <= outer;
    }

    /// How many nodes a subtree has, as a measure of its code.
    std::size_t nodes_in(node_id root) const { return root + 1 - nodes[root].first_descendant; }

    /// The pointer, array or vector of a subscript. C also allows `index[pointer]`.
    CLSAFE_OUT_OF_LINE node_id base_of(node_id subscript) const {
        const node_id right = child(subscript, 1);
        return types.is_pointer_or_array(nodes[right].type) ? right : child(subscript, 0);
    }
    node_id index_of(node_id subscript) const {
        return child(subscript, base_of(subscript) == child(subscript, 0) ? 1 : 0);
    }

    /// The record, array or vector of which an expression names a part: `s` for `s.x`, and `a` for `a[i]` if
    /// it is an array. None if the expression is anything else, or goes through a pointer.
    CLSAFE_OUT_OF_LINE node_id whole_of(node_id part) const {
        const node& named = nodes[part];
        if (named.kind == node_kind::member || named.kind == node_kind::swizzle) {
            return named.is_arrow ? no_id : child(part, 0);
        }
        if (named.kind != node_kind::subscript) return no_id;
        const node_id base = base_of(part);
        return types.is_array(nodes[base].type) || types.is_vector(nodes[base].type) ? base : no_id;
    }

    /// Follows `whole_of` as far as it goes: `s` for `s.a[i].x`, and `p[i]` for `p[i].x`.
    CLSAFE_OUT_OF_LINE node_id outermost_whole(node_id part) const {
        for (node_id whole = whole_of(part); whole != no_id; whole = whole_of(part)) part = whole;
        return part;
    }

    /// The opposite of `outermost_whole`: from `s` up to `s.a[i].x`.
    CLSAFE_OUT_OF_LINE node_id innermost_part(node_id whole) const {
        while (nodes[whole].parent != no_id && whole_of(nodes[whole].parent) == whole)
            whole = nodes[whole].parent;
        return whole;
    }

    CLSAFE_OUT_OF_LINE place_use use_of(node_id place) const {
        if (types.is_array(nodes[place].type)) return place_use::address;
        if (nodes[place].parent == no_id) return place_use::read;
        const node_id user = nodes[place].parent;
        switch (nodes[user].kind) {
            case node_kind::address_of:
                return place_use::address;
            case node_kind::increment:
            case node_kind::assembly:
                return place_use::update;
            case node_kind::selection:
                return use_of(innermost_part(user));
            case node_kind::assignment:
                if (child(user, 0) != place) return place_use::read;
                return nodes[user].op == operation::none ? place_use::write : place_use::update;
            default:
                return place_use::read;
        }
    }

    /// The expression whose value `({ ... })` has. None if it ends in any other statement.
    node_id result_of_block(node_id block_value) const {
        const std::span<const node_id> statements = children(child(block_value, 0));
        const bool has_result = !statements.empty() && nodes[statements.back()].kind == node_kind::expression;
        return has_result ? child(statements.back(), 0) : no_id;
    }

    /// The pointer that `*p`, `p[i]` or `p->x` goes through. None for any other expression.
    CLSAFE_OUT_OF_LINE node_id pointer_of(node_id place) const {
        const node& named = nodes[place];
        if (named.kind == node_kind::dereference || named.is_arrow) return child(place, 0);
        return named.kind == node_kind::subscript && whole_of(place) == no_id ? base_of(place) : no_id;
    }

    bool is_loop(node_id id) const {
        return nodes[id].kind >= node_kind::while_loop && nodes[id].kind <= node_kind::for_loop;
    }
    /// An `empty` node for `for (;;)`.
    node_id condition_of(node_id loop) const {
        return child(loop, nodes[loop].kind == node_kind::while_loop ? 0 : 1);
    }
    node_id body_of(node_id loop) const {
        return nodes[loop].kind == node_kind::do_loop ? child(loop, 0) : children(loop).back();
    }
};

}  // namespace clsafe::detail
