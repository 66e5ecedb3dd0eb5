// The interpreter's calls, accesses and statements.
//
// Like a checked variant after a fault, it may leave a loop that is not counted at its condition: it does so
// after `most_trips`. A counted loop that runs too long ends the work-item.
#pragma once

#include <utility>

#include "interpreted_expressions.hpp"

namespace test {

inline std::optional<std::uint64_t> expression_interpreter::position(std::string_view name,
                                                                     std::size_t dimension) const {
    const std::uint64_t size = launch_->size[dimension];
    const std::uint64_t local = launch_->local[dimension];
    const std::uint64_t index = item_[dimension];
    if (name == "get_global_id") return launch_->offset[dimension] + index;
    if (name == "get_global_size") return size;
    if (name == "get_global_offset") return launch_->offset[dimension];
    if (name == "get_local_id") return index % local;
    if (name == "get_group_id") return index / local;
    if (name == "get_num_groups") return (size + local - 1) / local;
    if (name == "get_local_size") return std::min(local, size - index / local * local);
    return std::nullopt;
}

inline datum expression_interpreter::call(node_id id) {
    const node& called = tree_[id];
    const std::span<const node_id> children = tree_.children(id);
    std::vector<datum> arguments;
    for (const node_id child : children) arguments.push_back(operand(child));
    if (called.symbol != no_id) return call_own(id, arguments);

    const std::string_view name = (*summary_.source)[called.name].text;
    const scalar type = element_of(called.type);
    datum made = any_of(called.type);
    if (name == "get_work_dim") return {{integer{launch_->dimensions}}};
    if (type == scalar::none || children.empty()) return made;
    const integer first = arguments[0].lanes[0];
    if (name == "get_image_width" || name == "get_image_height") {
        if (arguments[0].object >= summary_.objects.size()) return made;
        const argument_value& image = launch_->arguments[summary_.objects[arguments[0].object].parameter];
        return {{integer{image.extent[name == "get_image_width" ? 0 : 1]}}};
    }
    if (name.starts_with("get_") && first.number >= 0 && first.number < 3) {
        const auto found = position(name, static_cast<std::size_t>(first.number));
        return found ? datum{{as_type({*found}, type)}} : made;
    }
    const scalar given_type = element_of(tree_[children[0]].type);
    const bool keeps_bits = name.starts_with("as_") && size_of(given_type) == size_of(type);
    if (keeps_bits || (name.starts_with("convert_") && !contains(name, "_sat")))
        return convert(arguments[0], tree_[children[0]].type, called.type);
    if (name == "select" && !types_.is_vector(called.type)) {
        const std::size_t chosen = is_true(arguments[2], tree_[children[2]].type) ? 1 : 0;
        return convert(arguments[chosen], tree_[children[chosen]].type, called.type);
    }
    for (std::size_t lane = 0; lane < types_[called.type].number.lanes; ++lane) {
        std::vector<integer> given;
        for (std::size_t i = 0; i < children.size(); ++i)
            given.push_back(convert(arguments[i], tree_[children[i]].type, called.type).lanes[lane]);
        const integer own = arguments[0].lanes[lane];
        if (name == "abs")
            made.lanes[lane] =
                as_type(own.number < 0 ? calculate(operation::subtract, given_type, {0}, own) : own, type);
        made.lanes[lane] = integer_builtin(name, type, given).value_or(made.lanes[lane]);
        has_overflowed |= made.lanes[lane].is_wild;
    }
    return made;
}

inline void expression_interpreter::record(access_id id) {
    const memory_access& access = summary_.accesses[id];
    access_record& kept = records[id];
    kept.has_run = true;
    const auto number_at = [&](node_id node) {
        const integer found = index_in(latest_[node].value, tree_[node].type);
        kept.is_stray |= found.is_wild;
        return as_type(found, types_.difference_type()).number;
    };
    for (const subscript_bound& bound : access.bounds) {
        wide index = 0;
        for (const node_id subscript : bound.subscripts) {
            index =
                index * tree_.type_of(tree_.base_of(subscript)).length + number_at(tree_.index_of(subscript));
        }
        kept.is_stray |= index < 0 || index >= bound.length;
    }
    if (access.pointer == no_id) return;
    datum address =
        access.kind == access_kind::place ? latest_[access.addressed].address : latest_[access.pointer].value;
    if (access.kind == access_kind::vector)
        address = moved(address, {number_at(access.count)}, access.stride);
    kept.is_stray |= address.lanes[0].is_wild || address.object >= summary_.objects.size();
    if (address.lanes[0].is_wild || address.object >= summary_.objects.size()) return;

    const memory_object& object = summary_.objects[address.object];
    if (access.kind == access_kind::image) {
        for (std::size_t lane = 0; lane < 2; ++lane) {
            const integer coordinate = latest_[access.count].value.lanes[lane];
            kept.is_stray |= coordinate.is_wild || coordinate.number < 0 ||
                             coordinate.number >= launch_->arguments[object.parameter].extent[lane];
        }
        return;
    }
    wide elements = access.kind == access_kind::copy ? number_at(access.count) : 1;
    if (access.spacing != no_id) elements = (elements - 1) * number_at(access.spacing) + 1;
    const touched_bytes bytes{address.lanes[0].number, address.lanes[0].number + elements * access.size};
    kept.offset_bits |= static_cast<std::uint64_t>(bytes.first);
    if (object.kind == object_kind::argument) {
        kept.by_parameter[object.parameter].add(bytes);
    } else {
        kept.is_stray |= bytes.first < 0 || bytes.end > object.bytes;
    }
}

class interpreter final : public expression_interpreter {
public:
    std::uint64_t most_trips = 40;  ///< Of one loop.
    std::uint64_t budget = 60;      ///< The trips of all loops, after which each makes only one.
    std::uint64_t trips = 0;        ///< Of all loops of the latest work-item.
    bool was_cut_short = false;

    explicit interpreter(const kernel_summary& summary) : expression_interpreter{summary} {}

    /// `item` counts from the range's offset. The local size must be known.
    void run(const launch_values& launch, std::array<std::uint64_t, 3> item) {
        launch_ = &launch;
        item_ = item;
        trips = 0;
        const function& kernel = tree_.functions[summary_.entry];
        for (std::uint32_t place = 0; place < kernel.parameters.size(); ++place) {
            const type_id type = tree_.variables[kernel.parameters[place]].type;
            datum& given = variables_[kernel.parameters[place]];
            given = {{}, summary_.parameters[place].object};
            if (given.object == no_id)
                given = load({{}, static_cast<std::uint32_t>(summary_.objects.size()) + place}, type);
            if (types_.is_scalar_integer(type))
                given = {{as_type({launch.arguments[place].bits}, element_of(type))}};
        }
        try {
            run_function(kernel);
        } catch (const ran_too_long&) {
            was_cut_short = true;
        }
    }

private:
    struct ran_too_long {};
    enum class ending : std::uint8_t { normal, broke, continued, returned, jumped };

    datum call_own(node_id call, const std::vector<datum>& arguments) override {
        const function& called = tree_.functions[tree_[call].symbol];
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const variable_id parameter = called.parameters.at(i);
            variables_[parameter] =
                convert(arguments[i], tree_[tree_.child(call, i)].type, tree_.variables[parameter].type);
        }
        return run_function(called);
    }

    datum run_block_value(node_id id) override {
        const node_id result = tree_.result_of_block(id);
        for (const node_id statement : tree_.children(tree_.child(id, 0))) {
            if (result != no_id && statement == tree_[result].parent) return evaluate(result);
            execute(statement);
        }
        return wild_datum();
    }

    datum run_function(const function& called) {
        const type_id outer_result = std::exchange(result_type_, called.result);
        ending ended = execute(called.body);
        while (ended == ending::jumped) ended = execute(called.body);
        result_type_ = outer_result;
        return ended == ending::returned ? result_ : wild_datum();
    }

    /// While `sought_` is set, statements are skipped until that label is reached.
    ending execute(node_id id) {
        const node& current = tree_[id];
        const std::span<const node_id> children = tree_.children(id);
        if (sought_ != no_id && !tree_.is_within(sought_, id)) return ending::normal;
        if (sought_ == id) sought_ = no_id;
        switch (current.kind) {
            case node_kind::declaration:
            case node_kind::block:
                for (const node_id child : children) {
                    if (const ending ended = execute(child); ended != ending::normal) return ended;
                }
                return ending::normal;
            case node_kind::declarator:
                if (tree_.variables[current.symbol].stored == storage::lasting) return ending::normal;
                variables_[current.symbol] =
                    children.empty() ? wild_datum()
                                     : evaluate_as(children[0], tree_.variables[current.symbol].type);
                return ending::normal;
            case node_kind::if_else:
                if (sought_ != no_id ? tree_.is_within(sought_, children[1]) : holds(children[0]))
                    return execute(children[1]);
                return children.size() == 3 ? execute(children[2]) : ending::normal;
            case node_kind::switch_on:
                return execute_switch(id);
            case node_kind::go_to:
                if (current.symbol < id && ++trips > budget) return ending::normal;
                sought_ = current.symbol;
                return ending::jumped;
            case node_kind::break_out:
                return ending::broke;
            case node_kind::continue_loop:
                return ending::continued;
            case node_kind::return_from:
                if (!children.empty()) result_ = evaluate_as(children[0], result_type_);
                return ending::returned;
            default:
                if (tree_.is_loop(id)) return execute_loop(id);
                for (const node_id child : children) evaluate(child);
                return ending::normal;
        }
    }

    node_id chosen_case(node_id id) {
        const scalar type = promoted(element_of(tree_[tree_.child(id, 0)].type));
        const wide tested = as_compared(evaluate(tree_.child(id, 0)).lanes[0]);
        node_id chosen = no_id;
        for (node_id label = tree_[id].first_descendant; label < id; ++label) {
            if (tree_[label].kind != node_kind::case_label) continue;
            node_id owner = label;
            while (tree_[owner].kind != node_kind::switch_on) owner = tree_[owner].parent;
            const std::optional<std::uint64_t> value = tree_[label].value;
            if (owner == id && value && as_type({*value}, type).number == tested) return label;
            if (owner == id && !value) chosen = label;
        }
        return chosen;
    }

    ending execute_switch(node_id id) {
        if (sought_ == no_id) sought_ = chosen_case(id);
        if (sought_ == no_id) return ending::normal;
        const ending ended = execute(tree_.child(id, 1));
        return ended == ending::broke ? ending::normal : ended;
    }

    ending execute_loop(node_id id) {
        const bool is_for = tree_[id].kind == node_kind::for_loop;
        if (is_for) execute(tree_.child(id, 0));
        const bool is_counted =
            std::any_of(summary_.loops.begin(), summary_.loops.end(),
                        [&](const kernel_loop& loop) { return loop.node == id && loop.is_counted; });
        bool skips_test = sought_ != no_id || tree_[id].kind == node_kind::do_loop;
        for (std::uint64_t own_trips = 0;; ++own_trips) {
            if (!std::exchange(skips_test, false)) {
                if (!holds(tree_.condition_of(id))) return ending::normal;
                if (is_counted && trips > 3 * budget) throw ran_too_long{};
                if (!is_counted && (own_trips >= most_trips || (trips > budget && own_trips > 0))) break;
            }
            // A `goto` inside the body comes back through here, in the same trip.
            trips += repeats_at_all(id) && sought_ == no_id ? 1U : 0U;
            const ending ended = execute(tree_.body_of(id));
            if (ended == ending::broke) return ending::normal;
            if (ended == ending::returned || ended == ending::jumped) return ended;
            if (is_for) holds(tree_.child(id, 2));
        }
        was_cut_short = true;
        return ending::normal;
    }

    bool repeats_at_all(node_id loop) const {
        return tree_[tree_.condition_of(loop)].value != std::uint64_t{0};
    }

    node_id sought_ = no_id;
    type_id result_type_ = void_type;
    datum result_;
};

}  // namespace test
