// The parser's rules for declarations: variables, initialisers and functions.
#pragma once

#include "parse_types.hpp"

namespace clsafe::detail {

// program = (declaration | static-assertion | ";")*
inline void parser::read_program() {
    while (in_.peek()) {
        if (in_.accept(';') || skip_static_assertion()) continue;
        read_declaration();
    }
}

inline bool parser::skip_static_assertion() {
    if (!in_.accept("_Static_assert")) return false;
    in_.skip_brackets();
    return true;
}

// declaration = specifiers (declarator ("=" initialiser)? ","?)* ";"
//             | specifiers declarator block
inline node_id parser::read_declaration() {
    const node_start start = here();
    const declaration_specifiers specifiers = read_specifiers();
    std::vector<node_id> declarators;
    while (!in_.accept(';')) {
        const node_start declarator_start = here();
        const parsed_declarator declarator = read_declarator(specifiers);
        if (declarator.name == no_id) in_.fail("a name");
        const bool is_function =
            !declarator.steps.empty() && types_[declarator.type].kind == type_kind::function;
        if (specifiers.is_typedef) {
            declare_typedef(declarator);
        } else if (!is_function) {
            declarators.push_back(read_variable(specifiers, declarator, declarator_start));
        } else if (const function_id id = declare_function(specifiers, declarator); in_.peek().is('{')) {
            read_function_body(id, declarator, start.token);
            return no_id;
        }
        if (!in_.peek().is(';')) in_.expect(',');
    }
    return add_node(node_kind::declaration, start, declarators);
}

inline void parser::declare_typedef(const parsed_declarator& declarator) {
    type named = types_[declarator.type];
    const std::string_view name = in_[declarator.name].text;
    if (named.kind != type_kind::image && named.kind != type_kind::opaque) named.name = name;
    if (declarator.attributes.alignment != 0) named.alignment = declarator.attributes.alignment;
    names_.declare(name, {name_meaning::form::type, types_.add(named), {}});
}

inline variable_id parser::add_variable(token_id name, type_id declared, storage stored) {
    const auto id = static_cast<variable_id>(tree_.variables.size());
    variable& added = tree_.variables.emplace_back();
    added.type = declared;
    added.stored = stored;
    added.name_token = name;
    added.function = function_;
    if (name == no_id) return id;
    added.name = in_[name].text;
    names_.declare(added.name, {name_meaning::form::variable, id, {}});
    return id;
}

/// All declarations of one of the program's variables, as in `extern __constant int table[];`, give the same
/// id.
inline variable_id parser::declare_variable(const declaration_specifiers& specifiers,
                                            const parsed_declarator& declarator) {
    if (function_ != no_id && !specifiers.is_extern) {
        const bool lasts = specifiers.is_static || types_[declarator.type].space == address_space::constant;
        return add_variable(declarator.name, declarator.type, lasts ? storage::lasting : storage::automatic);
    }
    const auto [entry, is_new] = program_variables_.emplace(in_[declarator.name].text, no_id);
    if (is_new) entry->second = add_variable(declarator.name, declarator.type, storage::lasting);
    variable& declared = tree_.variables[entry->second];
    if (function_ == no_id) declared.function = no_id;
    if (types_[declared.type].is_flexible) declared.type = declarator.type;
    names_.declare(declared.name, {name_meaning::form::variable, entry->second, {}});
    return entry->second;
}

inline node_id parser::read_variable(const declaration_specifiers& specifiers,
                                     const parsed_declarator& declarator, node_start start) {
    const bool is_constant = types_[declarator.type].space == address_space::constant;
    const variable_id id = declare_variable(specifiers, declarator);
    tree_.variables[id].stated_alignment = declarator.attributes.alignment;
    const node_id initialiser = in_.accept('=') ? read_initialiser() : no_id;
    const node_id made = initialiser == no_id ? add_node(node_kind::declarator, start)
                                              : add_node(node_kind::declarator, start, {initialiser});
    tree_.nodes[made].symbol = id;
    if (initialiser == no_id) return made;

    variable& declared = tree_.variables[id];
    declared.initialiser = initialiser;
    if (specifiers.is_deduced) {
        type deduced = types_[types_.decayed(tree_[initialiser].type)];
        deduced.is_const = specifiers.qualifiers.is_const;
        deduced.is_volatile = specifiers.qualifiers.is_volatile;
        deduced.space = address_space::unstated;
        declared.type = types_.add(deduced);
    }
    if (types_[declared.type].is_flexible) declared.type = completed_array(declared.type, initialiser);
    const type& qualifiers = types_[declared.type];
    if ((qualifiers.is_const || is_constant) && !qualifiers.is_volatile) {
        declared.value = converted(types_, tree_[initialiser].value, declared.type);
    }
    return made;
}

// initialiser = assignment | "{" (designators initialiser ","?)* "}"
//
// The `offset` of a list is the number of places at its own level, or 0 if a designator hides that.
inline node_id parser::read_initialiser() {
    if (!in_.peek().is('{')) return read_assignment();
    const nesting level{depth_};
    const node_start start = here();
    in_.take();
    std::vector<node_id> values;
    std::uint64_t next_place = 0;
    std::uint64_t places = 0;
    bool is_countable = true;
    while (!in_.accept('}')) {
        if (in_.peek().is('[') || in_.peek().is('.')) {
            const std::optional<std::uint64_t> place = read_designators();
            is_countable &= place.has_value();
            next_place = place.value_or(0);
        } else if (in_.peek().is_word() && in_.peek(1).is(':')) {
            // GNU C also spells `.name =` as `name:`.
            in_.take();
            in_.take();
            is_countable = false;
        }
        values.push_back(read_initialiser());
        places = std::max(places, ++next_place);
        if (!in_.peek().is('}')) in_.expect(',');
    }
    const node_id list = add_node(node_kind::list, start, values);
    tree_.nodes[list].may_drop_operands = true;
    tree_.nodes[list].offset = is_countable ? places : 0;
    return list;
}

// designators = ("[" constant ("..." constant)? "]" | "." name)+ "="?
//
// Returns the index if they are a single subscript.
inline std::optional<std::uint64_t> parser::read_designators() {
    std::optional<std::uint64_t> index;
    int count = 0;
    for (; in_.peek().is('[') || in_.peek().is('.'); ++count) {
        if (in_.accept('.')) {
            in_.expect_word();
            continue;
        }
        in_.take();
        index = read_constant();
        if (in_.accept("...")) index = read_constant();
        in_.expect(']');
    }
    in_.accept('=');
    return count == 1 ? index : std::nullopt;
}

/// The type of `int a[] = {1, 2, 3}`. Where inner braces are left out, only the device's compiler knows the
/// length.
inline type_id parser::completed_array(type_id array, node_id initialiser) {
    const type_id element = types_[array].target;
    const bool holds_scalars =
        !types_.is_vector(element) && (types_.is_number(element) || types_.is_pointer(element));
    std::uint64_t length = tree_[initialiser].kind == node_kind::list ? tree_[initialiser].offset : 0;
    if (tree_[initialiser].kind == node_kind::string) length = tree_.type_of(initialiser).length;
    for (const node_id value : tree_.children(initialiser)) {
        const node& given = tree_[value];
        const bool fills_element = given.kind == node_kind::list || types_.same(given.type, element) ||
                                   (given.kind == node_kind::string && types_.is_array(element) &&
                                    types_.is_number(types_[element].target));
        if (given.kind == node_kind::string && types_.is_number(element))
            return types_.array_of(element, types_[given.type].length);
        if (!holds_scalars && !fills_element) length = 0;
    }
    return types_.array_of(element, length);
}

/// Finds the earlier declaration of the same overload, or adds a new function.
inline function_id parser::declare_function(const declaration_specifiers& specifiers,
                                            const parsed_declarator& declarator) {
    const std::string_view name = in_[declarator.name].text;
    const std::vector<variable_id>& parameters = declarator.steps.back().parameters;
    const auto has_same_type = [&](variable_id left, variable_id right) {
        return types_.same(tree_.variables[left].type, tree_.variables[right].type);
    };
    names_.declare(name, {name_meaning::form::function, no_id, {}});
    std::vector<function_id>& overloads = overloads_[name];
    for (const function_id id : overloads) {
        function& earlier = tree_.functions[id];
        const bool is_overloaded = earlier.is_overloadable || declarator.attributes.is_overloadable;
        if (is_overloaded && !std::equal(parameters.begin(), parameters.end(), earlier.parameters.begin(),
                                         earlier.parameters.end(), has_same_type)) {
            continue;
        }
        earlier.is_kernel |= specifiers.is_kernel;
        return id;
    }
    if (overloads.size() == max_overloads) {
        throw source_failure{join({name, " has more than ", max_overloads, " overloads"}), true};
    }
    overloads.push_back(static_cast<function_id>(tree_.functions.size()));
    function& added = tree_.functions.emplace_back();
    added.name = name;
    added.result = types_[declarator.type].target;
    added.parameters = parameters;
    added.is_kernel = specifiers.is_kernel;
    added.is_overloadable = declarator.attributes.is_overloadable;
    return overloads.back();
}

inline void parser::read_function_body(function_id id, const parsed_declarator& declarator,
                                       token_id first_token) {
    if (function_ != no_id || tree_.functions[id].body != no_id) in_.fail("';'");
    const type_step& head = declarator.steps.back();
    function_ = id;
    names_.enter();
    for (const variable_id parameter : head.parameters) tree_.variables[parameter].function = id;
    for (const scopes::entry& declared : head.names) names_.declare(declared.name, declared.meaning);
    const node_id body = read_block();
    resolve_labels(body, nullptr);
    names_.leave();
    function_ = no_id;

    function& defined = tree_.functions[id];
    defined.result = types_[declarator.type].target;
    defined.parameters = head.parameters;
    defined.body = body;
    defined.tokens = {first_token, in_.end_of_taken()};
    defined.name_token = declarator.name;
    defined.parameter_tokens = head.parameter_tokens;
}

inline void parser::mark_unreadable(const char* reason) {
    if (function_ != no_id) tree_.functions[function_].unreadable_because = reason;
}

}  // namespace clsafe::detail
