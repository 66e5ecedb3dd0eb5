// The parser's rules for types: specifiers, attributes, structs, enums and declarators.
#pragma once

#include "parser.hpp"

namespace clsafe::detail {

/// A keyword without the underscores that may surround it: `const` for `__const__`. It is empty for an
/// ordinary name that would be a keyword only with them.
inline std::string_view bare_keyword(std::string_view word) {
    if (one_of(word, "extension auto_type attribute alignof")) return {};
    if (!take_prefix(word, "__")) return word;
    return word.ends_with("__") ? word.substr(0, word.size() - 2) : word;
}

inline bool is_specifier_keyword(std::string_view word) {
    return one_of(
               bare_keyword(word),
               "const global local constant private restrict volatile static inline extern typedef register "
               "kernel read_only write_only read_write unsigned signed struct union enum typeof auto_type "
               "attribute kernel_exec _Alignas _Noreturn _Atomic") ||
           word == "__generic";
}

inline bool parser::starts_type(token_id ahead) {
    const token& word = in_.peek(ahead);
    if (!word.is_word()) return false;
    const name_meaning meaning = names_.find(word.text);
    if (meaning.is != name_meaning::form::none) return meaning.is == name_meaning::form::type;
    if (is_specifier_keyword(word.text)) return true;
    const std::optional<type_id> predefined = predefined_type(types_, word.text);
    return predefined.has_value();
}

/// A name that nothing declares is taken for a type of the driver's if another name or a last `*` follows it.
inline bool parser::looks_like_unknown_type(token_id ahead) {
    const token& word = in_.peek(ahead);
    if (!word.is_word() || names_.find(word.text).is != name_meaning::form::none) return false;
    if (one_of(bare_keyword(word.text),
               "sizeof alignof _Alignof vec_step extension return goto case else do asm")) {
        return false;
    }
    return in_.peek(ahead + 1).is_word() || (in_.peek(ahead + 1).is('*') && in_.peek(ahead + 2).is(')'));
}

// specifiers = (attribute | qualifier | storage-word | integer-word | named-type)*
inline declaration_specifiers parser::read_specifiers() {
    const nesting level{depth_};
    declaration_specifiers specifiers;
    for (;;) {
        read_attributes(specifiers.attributes);
        if (!in_.peek().is_word()) break;
        if (read_qualifier(specifiers.qualifiers) || read_storage_word(specifiers)) continue;
        if (read_integer_word(specifiers)) continue;
        if (specifiers.has_type) break;
        const std::optional<type_id> named = read_named_type();
        if (!named) break;
        specifiers.base = *named;
        specifiers.has_type = true;
    }
    if (specifiers.has_integer_word || !specifiers.has_type) {
        scalar element = specifiers.longs == 1 ? scalar::i64 : scalar::i32;
        if (specifiers.short_integer != scalar::none) element = specifiers.short_integer;
        if (specifiers.is_unsigned) element = static_cast<scalar>(static_cast<int>(element) + 1);
        // `long long` is reserved, and drivers give it 8 or 16 bytes.
        specifiers.base = specifiers.longs > 1 ? unknown_type : types_.number(element);
        if (specifiers.is_signed && element == scalar::i8) {
            type signed_char = types_[specifiers.base];
            signed_char.is_signed_char = true;
            specifiers.base = types_.add(signed_char);
        }
    }
    if (types_[specifiers.base].kind == type_kind::image) {
        type image = types_[specifiers.base];
        image.is_write_only |= specifiers.qualifiers.is_write_only;
        image.is_read_write |= specifiers.qualifiers.is_read_write;
        specifiers.base = types_.add(image);
    }
    specifiers.base = types_.qualified(specifiers.base, specifiers.qualifiers);
    return specifiers;
}

inline bool parser::read_qualifier(type& qualifiers) {
    const std::string_view word = bare_keyword(in_.peek().text);
    constexpr std::string_view spaces[] = {"private", "global", "constant", "local"};
    const auto* const space = std::find(std::begin(spaces), std::end(spaces), word);
    if (space != std::end(spaces)) {
        qualifiers.space = static_cast<address_space>(space - std::begin(spaces) + 1);
        qualifiers.space_token = in_.take();
        return true;
    }
    // Before OpenCL C 2.0, `generic` is an ordinary name.
    const bool is_generic = in_.peek().is("__generic") || (word == "generic" && starts_type(1));
    if (!is_generic && !one_of(word, "const volatile restrict read_only write_only read_write")) return false;
    qualifiers.is_const |= word == "const";
    qualifiers.is_volatile |= word == "volatile";
    qualifiers.is_write_only |= word == "write_only";
    qualifiers.is_read_write |= word == "read_write";
    in_.take();
    return true;
}

inline bool parser::read_storage_word(declaration_specifiers& specifiers) {
    const std::string_view word = bare_keyword(in_.peek().text);
    if (!one_of(
            word,
            "typedef static extern kernel kernel_exec inline register auto auto_type extension _Noreturn")) {
        return false;
    }
    specifiers.is_typedef |= word == "typedef";
    specifiers.is_static |= word == "static";
    specifiers.is_extern |= word == "extern";
    specifiers.is_kernel |= word.starts_with("kernel");
    specifiers.is_deduced |= word == "auto_type";
    specifiers.has_type |= word == "auto_type";
    in_.take();
    if (word == "kernel_exec") in_.skip_brackets();
    return true;
}

inline bool parser::read_integer_word(declaration_specifiers& specifiers) {
    const std::string_view word = bare_keyword(in_.peek().text);
    if (!one_of(in_.peek().text, "int unsigned char short long") && word != "signed") return false;
    specifiers.has_type = true;
    specifiers.has_integer_word = true;
    specifiers.is_unsigned |= word == "unsigned";
    specifiers.is_signed |= word == "signed";
    if (word == "long") ++specifiers.longs;
    if (word == "char") specifiers.short_integer = scalar::i8;
    if (word == "short") specifiers.short_integer = scalar::i16;
    in_.take();
    return true;
}

// named-type = record | enum | ("typeof" | "_Atomic") "(" (type-name | expression) ")" | "pipe" named-type |
// name
inline std::optional<type_id> parser::read_named_type() {
    const std::string_view word = in_.peek().text;
    if (word == "struct" || word == "union") return read_record();
    if (word == "enum") return read_enum();
    const name_meaning meaning = names_.find(word);
    if (meaning.is == name_meaning::form::type) {
        in_.take();
        return meaning.id;
    }
    if (meaning.is != name_meaning::form::none) return std::nullopt;
    if (bare_keyword(word) == "typeof" || word == "_Atomic") {
        in_.take();
        return read_type_or_expression();
    }
    if (word == "pipe" && starts_type(1)) {
        in_.take();
        read_specifiers();
        return unknown_type;
    }
    if (const std::optional<type_id> predefined = predefined_type(types_, word)) {
        in_.take();
        return predefined;
    }
    // Otherwise the name is that of the variable, and the type is `int`, as in `const n = 4;`.
    if (!in_.peek(1).is_word() && !in_.peek(1).is('*')) return std::nullopt;
    type unknown;
    unknown.name = in_[in_.take()].text;
    return types_.add(unknown);
}

// "(" (type-name | expression) ")"
inline type_id parser::read_type_or_expression() {
    in_.expect('(');
    const node_id first = here().node;
    const type_id found = starts_type(0) ? read_type_name() : tree_[read_expression()].type;
    mark_unevaluated(first, here().node);
    in_.expect(')');
    return found;
}

// attributes = ("__attribute__" "((" (attribute ","?)* "))" | "_Alignas" "(" (type-name | constant) ")")*
inline void parser::read_attributes(declared_attributes& attributes) {
    for (;;) {
        if (in_.accept("_Alignas")) {
            in_.expect('(');
            const std::uint64_t stated =
                starts_type(0) ? types_.alignment_of(read_type_name()) : read_constant().value_or(0);
            attributes.hides_type |= stated == 0;
            attributes.alignment = std::max(attributes.alignment, stated);
            in_.expect(')');
            continue;
        }
        if (!in_.peek().is_attribute()) return;
        in_.take();
        in_.expect('(');
        in_.expect('(');
        while (!in_.accept(')')) {
            if (!in_.accept(',')) read_attribute(attributes);
        }
        in_.expect(')');
    }
}

// attribute = name ("(" ... ")")?
inline void parser::read_attribute(declared_attributes& attributes) {
    const std::string_view name = bare_keyword(in_[in_.expect_word()].text);
    attributes.is_packed |= name == "packed";
    attributes.is_overloadable |= name == "overloadable";
    attributes.hides_type |= name == "mode" || name == "address_space";
    if (name == "enable_if") throw source_failure{"it has a function with the attribute enable_if"};
    if (name == "cleanup") mark_unreadable("it has a variable with the attribute cleanup");
    if (!in_.peek().is('(')) {
        // Drivers do not agree on the largest alignment.
        attributes.hides_type |= name == "aligned";
        return;
    }
    if (!one_of(name, "aligned ext_vector_type vector_size")) return in_.skip_brackets();
    in_.expect('(');
    const std::uint64_t value = read_constant().value_or(0);
    in_.expect(')');
    attributes.hides_type |= value == 0;
    if (name == "aligned") attributes.alignment = std::max(attributes.alignment, value);
    if (name == "ext_vector_type") attributes.vector_lanes = value;
    if (name == "vector_size") attributes.vector_bytes = value;
}

// record = ("struct" | "union") attributes tag? ("{" members "}" attributes)?
inline type_id parser::read_record() {
    const bool is_union = in_[in_.take()].is("union");
    declared_attributes attributes;
    read_attributes(attributes);
    const std::string_view tag = in_.peek().is_word() ? in_[in_.take()].text : std::string_view{};
    const name_meaning earlier = tags_.find(tag);
    const bool declares = in_.peek().is('{') || in_.peek().is(';');
    type_id found = earlier.id;
    if (found == no_id || types_[found].kind != type_kind::record ||
        (declares && !tags_.is_in_innermost(earlier))) {
        type made;
        made.kind = type_kind::record;
        made.record = static_cast<std::uint32_t>(types_.records.size());
        types_.records.push_back({tag, is_union, {}});
        found = types_.add(made);
        if (!tag.empty()) tags_.declare(tag, {name_meaning::form::type, found, {}});
    }
    const std::optional<std::uint64_t> most_alignment = in_.most_alignment();
    record_type& record = types_.records[types_[found].record];
    if (!in_.accept('{')) {
        record.has_early_attributes |= attributes.affects_layout();
        return found;
    }
    if (record.depth != 0) in_.fail("the first definition of the struct");
    record_type defined{tag, is_union, {}};
    read_members(defined);
    read_attributes(attributes);
    if (most_alignment && !attributes.hides_type && !record.has_early_attributes)
        lay_out(types_, defined, {attributes.is_packed, attributes.alignment, *most_alignment});
    record = std::move(defined);
    return found;
}

// members = (specifiers (declarator ("," declarator)*)? ";")* "}"
inline void parser::read_members(record_type& record) {
    record.depth = 1;
    while (!in_.accept('}')) {
        if (in_.accept(';') || skip_static_assertion()) continue;
        const declaration_specifiers specifiers = read_specifiers();
        do {
            const parsed_declarator declarator = read_declarator(specifiers);
            record_member member{
                {}, declarator.type, 0, declarator.attributes.alignment, declarator.attributes.is_packed};
            if (declarator.name != no_id) member.name = in_[declarator.name].text;
            const type& held = types_[types_.innermost(member.type)];
            const record_type* const inner =
                held.kind == type_kind::record ? &types_.records[held.record] : nullptr;
            if (inner != nullptr && inner->depth == 0) in_.fail("a member of a complete type");
            if (inner != nullptr) record.depth = std::max(record.depth, inner->depth + 1);
            require_nesting(record.depth);
            const bool is_anonymous_record = inner != nullptr && inner->tag.empty() && held.name.empty();
            if (!member.name.empty() || is_anonymous_record) record.members.push_back(member);
        } while (in_.accept(','));
        if (!in_.peek().is('}')) in_.expect(';');
    }
}

// enumerators = (name attributes ("=" constant)? ","?)* "}"
//
// Returns the first of `uint` and `ulong`, or with a negative value of `int` and `long`, that holds them all.
// An enumerator is an `int` if it fits one. Otherwise it has the type of its value inside the list, and that
// of the enum after it.
inline scalar parser::read_enumerators() {
    std::optional<std::uint64_t> value = 0;
    scalar value_type = scalar::i32;
    std::vector<std::string_view> wide_names;
    bool is_known = true;
    bool has_negative = false;
    bool fits_uint = true;
    while (!in_.accept('}')) {
        const std::string_view name = in_[in_.expect_word()].text;
        declared_attributes ignored;
        read_attributes(ignored);
        if (in_.accept('=')) {
            value = read_constant();
            value_type = value ? types_[tree_.nodes.back().type].number.element : scalar::none;
        }
        const std::uint64_t bits = value.value_or(0);
        const bool is_negative = is_signed(value_type) && bits > INT64_MAX;
        const bool is_int = value && (is_negative ? wrapped(bits, scalar::i32) == bits : bits <= INT32_MAX);
        is_known &= value.has_value();
        has_negative |= is_negative;
        fits_uint &= bits <= UINT32_MAX;
        if (!is_int) wide_names.push_back(name);
        if (is_int) value_type = scalar::i32;
        if (value && wrapped(bits, value_type) != bits) value_type = scalar::i64;
        names_.declare(name, {name_meaning::form::enumerator, types_.number(value_type), value});
        if (value) ++*value;
        if (!in_.peek().is('}')) in_.expect(',');
    }
    scalar element = fits_uint ? scalar::u32 : scalar::u64;
    if (has_negative) element = wide_names.empty() ? scalar::i32 : scalar::i64;
    if (!is_known) element = scalar::none;
    for (const std::string_view name : wide_names)
        names_.declare(name,
                       {name_meaning::form::enumerator, types_.number(element), names_.find(name).value});
    return element;
}

// enum = "enum" attributes tag? ("{" enumerators attributes)?
inline type_id parser::read_enum() {
    in_.take();
    declared_attributes attributes;
    read_attributes(attributes);
    const std::string_view tag = in_.peek().is_word() ? in_[in_.take()].text : std::string_view{};
    if (!in_.accept('{')) return tags_.find(tag).id == no_id ? unknown_type : tags_.find(tag).id;
    const scalar element = read_enumerators();
    read_attributes(attributes);
    const bool is_ordinary = element != scalar::none && !attributes.affects_layout();
    const type_id made = is_ordinary ? add_special_integer(types_, element, tag) : unknown_type;
    if (!tag.empty()) tags_.declare(tag, {name_meaning::form::type, made, {}});
    return made;
}

// declarator = steps attributes
inline parsed_declarator parser::read_declarator(const declaration_specifiers& specifiers) {
    parsed_declarator declarator;
    declarator.attributes = specifiers.attributes;
    read_steps(declarator);
    if (bare_keyword(in_.peek().text) == "asm") {
        in_.take();
        in_.skip_brackets();
    }
    read_attributes(declarator.attributes);
    declarator.type = apply_vector_attributes(specifiers.base, declarator.attributes);
    for (const type_step& step : declarator.steps) declarator.type = apply_step(declarator.type, step);
    return declarator;
}

// steps = ("*" qualifier*)* (name | "(" steps ")")? ("[" constant? "]" | "(" parameters ")")*
//
// They apply from the outside in: for `*(*p)[4]` a pointer, an array of four, and a pointer again.
inline void parser::read_steps(parsed_declarator& declarator) {
    const nesting level{depth_};
    read_attributes(declarator.attributes);
    while (in_.accept('*') || in_.accept('^')) {
        type_step& step = declarator.steps.emplace_back();
        step.shape.kind = type_kind::pointer;
        do {
            read_attributes(declarator.attributes);
        } while (read_qualifier(step.shape));
    }
    const auto outer_steps = static_cast<std::ptrdiff_t>(declarator.steps.size());
    if (in_.peek().is('(') && !in_.peek(1).is(')') && !starts_type(1)) {
        in_.take();
        read_steps(declarator);
        in_.expect(')');
    } else if (in_.peek().is_word()) {
        declarator.name = in_.take();
    }
    while (in_.peek().is('[') || in_.peek().is('(')) {
        type_step step = in_.peek().is('[') ? read_array_step() : read_parameters();
        declarator.steps.insert(declarator.steps.begin() + outer_steps, std::move(step));
        require_nesting(static_cast<int>(declarator.steps.size()));
    }
}

inline type_step parser::read_array_step() {
    type_step step;
    step.shape.kind = type_kind::array;
    in_.expect('[');
    type ignored;
    while (read_qualifier(ignored) || in_.accept("static")) {
    }
    const std::optional<std::uint64_t> length = in_.peek().is(']') ? 0 : read_constant();
    step.shape.length = length.value_or(0);
    step.shape.is_flexible = length == 0U;
    in_.expect(']');
    return step;
}

// parameters = "(" ("void" | specifiers declarator ("," specifiers declarator)* ("," "...")?)? ")"
inline type_step parser::read_parameters() {
    type_step step;
    step.shape.kind = type_kind::function;
    step.parameter_tokens.begin = in_.expect('(') + 1;
    names_.enter();
    while (!in_.peek().is(')') && !in_.accept("...")) {
        const parsed_declarator declarator = read_declarator(read_specifiers());
        if (types_[declarator.type].kind != type_kind::void_type) {
            step.parameters.push_back(
                add_variable(declarator.name, types_.decayed(declarator.type), storage::parameter));
        }
        if (!in_.accept(',')) break;
    }
    step.names = names_.innermost();
    names_.leave();
    step.parameter_tokens.end = in_.expect(')');
    return step;
}

inline type_id parser::apply_step(type_id base, const type_step& step) {
    int depth = 0;
    for (type_id inner = base; inner != unknown_type; inner = types_[inner].target) require_nesting(++depth);
    type made = step.shape;
    made.target = base;
    if (made.kind != type_kind::array) return types_.add(made);
    const std::uint64_t element_size = std::max<std::uint64_t>(types_.size_of(base), 1);
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 48;
    made = types_[types_.array_of(base, made.length <= most_bytes / element_size ? made.length : 0)];
    made.is_flexible = step.shape.is_flexible;
    return types_.add(made);
}

inline type_id parser::apply_vector_attributes(type_id base, const declared_attributes& attributes) {
    std::uint64_t lanes = attributes.vector_lanes;
    if (attributes.vector_bytes != 0)
        lanes = attributes.vector_bytes / std::max<std::uint64_t>(types_.size_of(base), 1);
    if (lanes == 0 && !attributes.hides_type) return base;
    type_id made = unknown_type;
    if (!attributes.hides_type && lanes > 1 && lanes_of_suffix(join({lanes})) != 0) {
        made = types_.number({types_[base].number.element, static_cast<std::uint8_t>(lanes)});
    }
    return types_.qualified(made, types_[base]);
}

// type-name = specifiers declarator
inline type_id parser::read_type_name() { return read_declarator(read_specifiers()).type; }

}  // namespace clsafe::detail
