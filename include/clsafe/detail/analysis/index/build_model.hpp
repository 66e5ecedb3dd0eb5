// Makes the index model of a kernel, by walking it with every call inlined.
//
// Once the budget for inlining is spent, further calls are put off. Each is then walked on its own, knowing
// only its constant arguments, and calls that have the same ones are walked once. At the end, all terms that
// no access and no loop depends on are dropped.
#pragma once

#include "pruning.hpp"
#include "statements.hpp"

namespace clsafe::detail::symbolic {

class model_builder final : kernel_walk {
public:
    static index_model build(const kernel_summary& summary) {
        model_builder builder{summary};
        draft& made = builder.made;
        if (made.model.is_complete) builder.walk_all();
        if (!made.model.is_complete || !made.has_steps_left()) {
            index_model empty;
            empty.summary = &summary;
            empty.is_complete = false;
            empty.weight = builder.functions_[summary.entry].weight;
            return empty;
        }
        builder.requirements.finish();
        term_pruner::keep_used(made.terms, made.model);
        return std::move(made.model);
    }

private:
    struct function_state {
        function_outline outline;
        node_results results;
        double weight = 0;     ///< With all that it calls, and each loop once.
        bool matters = false;  ///< It or a function that it calls has an access or a loop.
        bool is_outlined = false;
        std::vector<std::vector<value>> put_off;  ///< The arguments of calls that were not inlined.
    };

    explicit model_builder(const kernel_summary& summary)
        : kernel_walk{summary}, functions_(summary.tree().functions.size()) {
        for (const memory_access& access : summary.accesses) functions_[access.function].matters = true;
        for (const kernel_loop& loop : summary.loops) functions_[loop.function].matters = true;
        for (const function_id id : summary.functions) outline(id);
        for (const memory_access& access : summary.accesses) {
            const auto id = static_cast<access_id>(next_access.size());
            next_access.push_back(
                std::exchange(functions_[access.function].results[access.node].first_access, id));
        }
    }

    /// The functions that it calls have been outlined, unless it is recursive.
    void outline(function_id id) {
        const syntax_tree& tree = made.tree;
        const function& outlined = tree.functions[id];
        function_state& state = functions_[id];
        state.outline = {tree, made.values, outlined};
        state.results = {tree[outlined.body].first_descendant, outlined.body};
        made.model.is_complete &= outlined.unreadable_because == nullptr;
        for (node_id inner = tree[outlined.body].first_descendant; inner < outlined.body; ++inner) {
            state.weight += weight_of(tree[inner]);
            if (tree[inner].kind != node_kind::call || tree[inner].symbol == no_id ||
                !tree[inner].is_evaluated)
                continue;
            const function_state& called = functions_[tree[inner].symbol];
            made.model.is_complete &= called.is_outlined;
            state.matters |= called.matters;
            state.weight = std::min(state.weight + called.weight, 1e15);
        }
        state.is_outlined = true;
    }

    void walk_all() {
        const kernel_summary& summary = made.summary;
        std::vector<value> arguments;
        for (const variable_id parameter : made.tree.functions[summary.entry].parameters) {
            arguments.push_back(
                argument(static_cast<std::uint32_t>(arguments.size()), made.tree.variables[parameter].type));
        }
        walk(summary.entry, arguments, root_guard);

        // Callers come first here, so a function's turn comes after every call of it.
        const double weight = made.model.weight;
        for (auto id = summary.functions.rbegin(); id != summary.functions.rend(); ++id) {
            for (std::vector<value>& given : functions_[*id].put_off) walk_alone(*id, given);
        }
        made.model.weight = weight;
    }

    value argument(std::uint32_t parameter, type_id type) {
        const type_table& types = made.tree.types;
        const object_id object = made.summary.parameters[parameter].object;
        if (object != no_id) return made.values.start_of(object);
        if (types[type].kind == type_kind::record)
            return made.values.start_of(made.summary.objects.size() + parameter);
        if (!types.is_scalar_integer(type)) return made.member_inputs(type, parameter, 0);
        if (types[type].is_bool) return made.values.unknown(type, doubt::untracked);
        return integer_value(made.input_term({input_kind::integer, made.values.lane_type(type), parameter}));
    }

    value call(function_id called, std::span<const value> arguments, const path& caller) override {
        constexpr std::size_t inlining_steps = 1 << 19;
        constexpr std::size_t small_function = 400;
        constexpr int most_depth = 128;
        function_state& state = functions_[called];
        const type_id result = made.tree.functions[called].result;
        if (!caller.is_reachable) return made.values.undefined(result);
        const bool may_give_index =
            made.values.undefined(result) != no_value && state.outline.size <= small_function;
        const bool has_room = made.steps + state.outline.size < inlining_steps && depth < most_depth;
        if (has_room && (state.matters || may_give_index)) return walk(called, arguments, caller.guard);
        if (state.matters) put_off(called, arguments);
        made.add_weight(state.weight);
        return made.values.unknown(result, doubt::untracked);
    }

    /// Keeps only the constants among the arguments, such as the address of an array, so that calls repeat.
    void put_off(function_id called, std::span<const value> arguments) {
        constexpr std::size_t most_calls = 24;
        constexpr std::size_t most_steps = 1 << 21;
        function_state& state = functions_[called];
        const bool keeps_constants = state.put_off.size() < most_calls && put_off_steps_ < most_steps;
        std::vector<value> kept{arguments.begin(), arguments.end()};
        for (value& argument : kept) {
            for (term_id& lane : argument) {
                if (lane == no_id || (keeps_constants && made.terms.constant_value(lane))) continue;
                lane = keeps_constants && !made.terms[lane].may_be_undefined ? any_value : undefined_term;
            }
        }
        if (std::find(state.put_off.begin(), state.put_off.end(), kept) != state.put_off.end()) return;
        state.put_off.push_back(std::move(kept));
        put_off_steps_ += state.outline.size;
        made.model.has_every_call = false;
    }

    /// Walks a call that was put off, apart from all its callers.
    void walk_alone(function_id id, std::vector<value>& arguments) {
        for (std::size_t place = 0; place < arguments.size(); ++place) {
            const type_id type = made.tree.variables[made.tree.functions[id].parameters[place]].type;
            const value unknown = made.values.unknown(type, doubt::untracked);
            for (std::size_t lane = 0; lane < unknown.size(); ++lane) {
                if (arguments[place][lane] == any_value) arguments[place][lane] = unknown[lane];
            }
        }
        walk(id, arguments, made.guard_under(root_guard, made.terms.unknown_condition()));
    }

    value walk(function_id id, std::span<const value> arguments, guard_id guard) {
        const function& walked = made.tree.functions[id];
        function_state& state = functions_[id];
        path start{true, guard, {}};
        for (const variable_id tracked : state.outline.tracked) {
            const type_id type = made.tree.variables[tracked].type;
            start.variables.push_back({made.values.undefined(type), made.values.lane_type(type)});
        }
        for (std::size_t place = 0; place < arguments.size(); ++place) {
            const std::uint32_t slot = state.outline.slot_of(walked.parameters[place]);
            if (slot != no_id) start.variables[slot].lanes = arguments[place];
        }
        return function_walker::run(*this, walked, {state.outline, state.results, std::move(start)});
    }

    /// In the arguments of a call that is put off, any value of the lane's type.
    static constexpr term_id any_value = no_id - 1;

    std::vector<function_state> functions_;  ///< By function id.
    std::size_t put_off_steps_ = 0;
};

}  // namespace clsafe::detail::symbolic

namespace clsafe::detail {

/// The summary must outlive the model.
inline index_model model_of(const kernel_summary& summary) { return symbolic::model_builder::build(summary); }

}  // namespace clsafe::detail
