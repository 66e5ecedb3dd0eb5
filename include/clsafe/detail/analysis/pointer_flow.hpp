// Finds a kernel's memory objects, and which of them each pointer may point into.
//
// Pointers rest in holders: the tracked variables, the results of functions, and one holder that stands for
// all of memory. Each assignment, argument and return is an edge between holders, and objects spread along
// the edges until nothing changes. The order of statements plays no part, so after `p = a; p = b;` it may
// point into both.
//
// An object whose address is stored or made an integer has escaped. A pointer that is loaded or made from an
// integer has an unknown origin, and may point into any escaped object or argument.
#pragma once

#include <unordered_map>

#include "pointer_sources.hpp"
#include "pointer_types.hpp"

namespace clsafe::detail {

/// What is known of a pointer.
struct pointer_facts {
    id_set targets;
    bool has_unknown_origin = false;
    std::uint64_t alignment = UINT64_MAX;  ///< That it keeps, if the start of its object has it.
    bool may_be_in_member = false;

    /// Returns whether anything changed.
    bool merge(const pointer_facts& other, std::uint64_t passed_alignment) {
        const std::uint64_t least = std::min({alignment, other.alignment, passed_alignment});
        const bool changed = least != alignment || (other.has_unknown_origin && !has_unknown_origin) ||
                             (other.may_be_in_member && !may_be_in_member);
        alignment = least;
        has_unknown_origin |= other.has_unknown_origin;
        may_be_in_member |= other.may_be_in_member;
        return targets.add_all(other.targets) || changed;
    }
};

class pointer_flow {
public:
    /// Adds the objects to the summary. `lasting` are the variables that `reach::find` returned.
    pointer_flow(kernel_summary& summary, const std::vector<variable_id>& lasting)
        : summary_{summary}, source_{*summary.source}, tree_{summary.tree()} {
        holders_.emplace_back();
        add_arguments();
        for (const variable_id id : lasting) {
            if (with_pointers_.includes(tree_.variables[id].type))
                follow_initialiser(tree_.variables[id].initialiser);
        }
        for (const function_id owner : summary.functions) {
            for_each_evaluated(tree_, tree_.functions[owner].body, [&](node_id id) {
                for (const handover& handed : handovers_at(source_, owner, id)) add_edges(handed);
                if (holds_its_pointer(source_, id)) literal_objects_[id] = add_object(object_kind::part, id);
            });
        }
        spread();
        summary.escaped.add_all(holders_[memory].facts.targets);
    }

    /// Whether an initialiser points to data that a variant has no name for, such as a compound literal.
    bool has_nameless_escapes() const { return has_nameless_escapes_; }

    pointer_facts facts_of(node_id pointer) {
        pointer_facts facts;
        for (const pointer_source& from : source_search::of(source_, pointer)) {
            const std::uint32_t holder_id = holder_of(from);
            facts.merge(holder_id == no_id ? direct_facts(from) : holders_[holder_id].facts, from.alignment);
            facts.may_be_in_member |= from.enters_member;
        }
        return facts;
    }

    /// The object that a variable or a literal is.
    object_id object_of(node_id place) {
        const bool is_variable = tree_[place].kind == node_kind::variable;
        const auto [entry, is_new] = (is_variable ? variable_objects_ : literal_objects_)
                                         .emplace(is_variable ? tree_[place].symbol : place, no_id);
        if (!is_new) return entry->second;
        entry->second = add_object(is_variable ? object_kind::variable : object_kind::literal, place);
        if (is_variable) {
            memory_object& added = summary_.objects.back();
            added.variable = tree_[place].symbol;
            added.alignment = std::max(added.alignment, tree_.variables[added.variable].stated_alignment);
        }
        return entry->second;
    }

    /// An object that is as large as the expression `place`, and is named after it.
    object_id add_object(object_kind kind, node_id place) {
        const type_id whole = tree_[place].type;
        memory_object& added = summary_.objects.emplace_back();
        added.kind = kind;
        added.name = name_of(place);
        added.space = std::max(tree_.types[whole].space, address_space::private_memory);
        added.element_size = tree_.types.size_of(tree_.types.innermost(whole));
        added.bytes = tree_.types.size_of(whole);
        added.alignment = tree_.types.alignment_of(whole);
        return static_cast<object_id>(summary_.objects.size() - 1);
    }

    /// Call it once no more objects are added.
    void publish_objects() {
        summary_.variable_objects.assign(variable_objects_.begin(), variable_objects_.end());
        summary_.literal_objects.assign(literal_objects_.begin(), literal_objects_.end());
        std::sort(summary_.variable_objects.begin(), summary_.variable_objects.end());
        std::sort(summary_.literal_objects.begin(), summary_.literal_objects.end());
    }

private:
    struct edge {
        std::uint32_t to;
        std::uint64_t alignment;
    };
    struct holder {
        pointer_facts facts;
        std::vector<edge> edges;
    };
    static constexpr std::uint32_t memory = 0;

    std::string name_of(node_id place) const {
        const node& named = tree_[place];
        if (named.kind == node_kind::variable) return std::string{tree_.variables[named.symbol].name};
        if (named.kind == node_kind::member) return std::string{source_[named.name].text};
        if (named.kind == node_kind::string) return "(a string)";
        return tree_.types.is_vector(named.type) ? "(a vector)" : "(an array)";
    }

    /// Functions are numbered after the variables.
    std::uint32_t holder_with_key(std::size_t key) {
        const auto [entry, is_new] =
            holder_ids_.emplace(static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(holders_.size()));
        if (is_new) holders_.emplace_back();
        return entry->second;
    }

    /// None if the source is no holder.
    std::uint32_t holder_of(const pointer_source& from) {
        if (from.kind == source_kind::variable) return holder_with_key(from.symbol);
        if (from.kind == source_kind::result) return holder_with_key(tree_.variables.size() + from.symbol);
        return from.kind == source_kind::memory ? memory : no_id;
    }

    pointer_facts direct_facts(const pointer_source& from) {
        pointer_facts facts;
        if (from.kind == source_kind::object) facts.targets.add(object_of(from.node));
        if (from.kind == source_kind::integer) facts = {{}, true, 1};
        return facts;
    }

    void add_arguments() {
        holders_[memory].facts.has_unknown_origin = true;
        const std::vector<variable_id>& parameters = tree_.functions[summary_.entry].parameters;
        for (std::uint32_t place = 0; place < parameters.size(); ++place) {
            const variable& declared = tree_.variables[parameters[place]];
            const type& own = tree_.types[declared.type];
            if (own.kind != type_kind::pointer && own.kind != type_kind::image) continue;
            const auto id = static_cast<object_id>(summary_.objects.size());
            memory_object& added = summary_.objects.emplace_back();
            added.name = declared.name;
            added.space =
                own.kind == type_kind::image ? address_space::global : tree_.types[own.target].space;
            added.parameter = place;
            added.variable = parameters[place];
            added.element_size = tree_.types.size_of(tree_.types.innermost(own.target));
            summary_.parameters[place].object = id;
            holders_[holder_with_key(parameters[place])].facts.targets.add(id);
            // An earlier launch may have stored a pointer into it.
            if (own.kind == type_kind::pointer) summary_.escaped.add(id);
        }
    }

    void follow_initialiser(node_id initialiser) {
        if (initialiser == no_id) return;
        for_each_evaluated(tree_, initialiser, [&](node_id id) {
            const node_kind kind = tree_[id].kind;
            const bool is_object =
                kind == node_kind::variable || kind == node_kind::string || kind == node_kind::compound;
            if (is_object && tree_.use_of(tree_.innermost_part(id)) == place_use::address)
                escape_at_start(id);
        });
    }

    void escape_at_start(node_id place) {
        const bool is_quoted = source_[tree_[place].tokens.begin].text.ends_with('"');
        if (tree_[place].kind != node_kind::variable && !is_quoted) {
            has_nameless_escapes_ = true;
            return;
        }
        summary_.escaped_at_start.add(object_of(place));
        summary_.escaped.add(object_of(place));
    }

    void add_edges(const handover& handed) {
        const type_kind given = tree_.type_of(handed.value).kind;
        const bool to_pointer = tree_.types.is_pointer(handed.to_type);
        if (!to_pointer && given != type_kind::pointer && given != type_kind::array &&
            given != type_kind::image)
            return;
        if (tree_.types.is_array(handed.to_type) || with_pointers_.fills_array(tree_, handed.value)) return;
        // A string in braces may still fill an array, so no variant can put code around it.
        if (tree_[handed.value].kind == node_kind::string && handed.to_type == unknown_type)
            escape_at_start(handed.value);
        std::uint32_t to = memory;
        if (handed.to_variable != no_id) to = holder_with_key(handed.to_variable);
        if (handed.to_result != no_id && to_pointer)
            to = holder_with_key(tree_.variables.size() + handed.to_result);
        for (const pointer_source& from : source_search::of(source_, handed.value)) {
            const std::uint32_t holder_id = holder_of(from);
            holders_[to].facts.may_be_in_member |= from.enters_member;
            if (holder_id == no_id) {
                holders_[to].facts.merge(direct_facts(from), from.alignment);
            } else {
                holders_[holder_id].edges.push_back({to, from.alignment});
            }
        }
    }

    void spread() {
        std::vector<std::uint32_t> changed;
        for (std::uint32_t id = 0; id < holders_.size(); ++id) changed.push_back(id);
        while (!changed.empty()) {
            const holder& from = holders_[changed.back()];
            changed.pop_back();
            for (const edge& next : from.edges) {
                if (holders_[next.to].facts.merge(from.facts, next.alignment)) changed.push_back(next.to);
            }
        }
    }

    kernel_summary& summary_;
    const parsed_source& source_;
    const syntax_tree& tree_;
    const pointer_types with_pointers_{tree_.types};
    std::vector<holder> holders_;
    std::unordered_map<std::uint32_t, std::uint32_t> holder_ids_;
    std::unordered_map<std::uint32_t, std::uint32_t> variable_objects_;
    std::unordered_map<std::uint32_t, std::uint32_t> literal_objects_;
    bool has_nameless_escapes_ = false;
};

}  // namespace clsafe::detail
