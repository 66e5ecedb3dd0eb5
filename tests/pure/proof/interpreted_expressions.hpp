// The interpreter's expressions. It runs one work-item straight from the syntax tree, and records what each
// access touches. Memory is not stored: a read gives any value, since no proof may depend on what memory
// holds.
#pragma once

#include <clsafe/detail/analysis/summary.hpp>
#include <clsafe/detail/plan/launch_values.hpp>
#include <functional>
#include <map>

#include "interpreted_values.hpp"

namespace test {

/// The bytes `[first, end)` cover all that was touched.
struct touched_bytes {
    wide first = wide{1} << 100;
    wide end = -(wide{1} << 100);

    void add(touched_bytes more) { *this = {std::min(first, more.first), std::max(end, more.end)}; }
};

struct access_record {
    bool has_run = false;
    bool is_stray =
        false;  ///< Whatever the buffers are: its address was wild, or outside an array or an image.
    std::uint64_t offset_bits = 0;  ///< All its offsets, combined with `|`.
    std::map<std::uint32_t, touched_bytes> by_parameter;
};

class expression_interpreter {
public:
    std::vector<access_record> records;  ///< By access.
    /// Gives what is read from memory, and every other choice that a kernel cannot control.
    std::function<std::uint64_t()> any_bits;
    bool has_overflowed = false;  ///< Some operation was undefined.

protected:
    explicit expression_interpreter(const kernel_summary& summary)
        : records(summary.accesses.size()),
          summary_{summary},
          tree_{summary.tree()},
          types_{tree_.types},
          variables_(tree_.variables.size()) {
        for (access_id id = 0; id < summary.accesses.size(); ++id)
            accesses_.emplace(summary.accesses[id].node, id);
    }
    ~expression_interpreter() = default;

    virtual datum call_own(node_id call, const std::vector<datum>& arguments) = 0;
    virtual datum run_block_value(node_id id) = 0;

    /// None unless values of the type are integers, or vectors of up to four.
    scalar element_of(type_id id) const {
        if (id >= elements_.size()) elements_.resize(id + 1);
        if (!elements_[id]) {
            const builtin_type number = types_.is_number(id) ? types_[id].number : builtin_type{};
            elements_[id] = is_integer(number.element) && number.lanes <= 4 ? number.element : scalar::none;
        }
        return *elements_[id];
    }

    static datum wild_datum() { return {{wild, wild, wild, wild}}; }

    datum any_of(type_id type) {
        if (element_of(type) == scalar::none) return wild_datum();
        datum made;
        for (std::size_t lane = 0; lane < types_[type].number.lanes; ++lane)
            made.lanes[lane] = as_type({any_bits()}, element_of(type));
        return made;
    }

    bool is_true(const datum& tested, type_id type) {
        return element_of(type) == scalar::none ? any_bits() % 2 != 0 : as_compared(tested.lanes[0]) != 0;
    }

    datum convert(datum given, type_id from, type_id to) {
        if (from == to) return given;
        if (element_of(to) == scalar::none) return element_of(from) == scalar::none ? given : wild_datum();
        if (types_[to].is_bool) return {{integer{is_true(given, from)}}};
        if (element_of(from) == scalar::none) return any_of(to);
        const bool is_spread = !types_.is_vector(from);
        if (!is_spread && types_[from].number.lanes != types_[to].number.lanes) return any_of(to);
        if (is_spread) {
            given.lanes.fill(as_type(given.lanes[0], element_of(to)));
            return given;
        }
        for (integer& lane : given.lanes) lane = as_type(lane, element_of(to));
        return given;
    }

    datum evaluate_as(node_id id, type_id type) { return convert(evaluate(id), tree_[id].type, type); }
    bool holds(node_id id) {
        return tree_[id].kind == node_kind::empty || is_true(evaluate(id), tree_[id].type);
    }

    datum evaluate(node_id id) {
        const node& current = tree_[id];
        if (current.value) return {{as_type({*current.value}, element_of(current.type))}};
        const bool is_place = current.kind == node_kind::variable || current.kind == node_kind::dereference ||
                              (current.kind >= node_kind::subscript && current.kind <= node_kind::swizzle);
        const datum made = is_place ? read(id) : compute(id);
        const auto [first, last] = accesses_.equal_range(id);
        if (!is_place || first != last) latest_[id].value = made;
        for (auto entry = first; entry != last; ++entry) record(entry->second);
        return made;
    }

    const kernel_summary& summary_;
    const syntax_tree& tree_;
    const type_table& types_;
    std::vector<datum> variables_;
    const launch_values* launch_ = nullptr;
    std::array<std::uint64_t, 3> item_{};  ///< Without the range's offset.

private:
    struct node_state {
        datum value;
        datum address;
    };

    /// A struct that is passed by value is an object after the summary's own.
    std::uint32_t parameter_of(const datum& address) const {
        const auto objects = static_cast<std::uint32_t>(summary_.objects.size());
        return address.object != no_id && address.object >= objects ? address.object - objects : no_id;
    }

    datum moved(datum pointer, integer count, std::uint64_t size) const {
        const integer offset{pointer.lanes[0].number + count.number * size,
                             pointer.lanes[0].is_wild || count.is_wild};
        pointer.lanes[0] = as_type(offset, types_.difference_type());
        return pointer;
    }

    integer index_in(const datum& given, type_id type) const {
        return element_of(type) == scalar::none ? wild : given.lanes[0];
    }

    datum stepped(const datum& pointer, type_id type, integer count, operation op) const {
        if (op == operation::subtract) count.number = -count.number;
        const type_id target = types_[type].target;
        return moved(pointer, count,
                     types_[target].kind == type_kind::void_type ? 1 : types_.size_of(target));
    }

    /// Evaluates a node and keeps its value, for the access that it is part of.
    datum operand(node_id id) { return latest_[id].value = evaluate(id); }

    /// The lane that each letter of a swizzle names. Empty for `lo`, `even` and the like.
    std::vector<std::size_t> lanes_named(node_id id) const {
        std::vector<std::size_t> lanes;
        for (const char letter : (*summary_.source)[tree_[id].name].text) {
            if (letter == 's' || letter == 'S') continue;
            lanes.push_back(std::string_view{"xyzw0123"}.find(letter) % 4);
            if (!contains("xyzw0123", {&letter, 1})) return {};
        }
        return element_of(tree_[tree_.child(id, 0)].type) == scalar::none ? std::vector<std::size_t>{}
                                                                          : lanes;
    }

    datum read(node_id id) {
        const node& place = tree_[id];
        datum address = wild_datum();
        if (place.kind == node_kind::variable) {
            const variable& named = tree_.variables[place.symbol];
            const bool is_in_memory =
                named.is_address_taken || named.stored == storage::lasting || types_.is_array(named.type);
            const bool is_record = types_[named.type].kind == type_kind::record;
            if (!is_in_memory && !is_record) return variables_[place.symbol];
            const bool is_argument =
                !is_in_memory && !named.is_assigned && parameter_of(variables_[place.symbol]) != no_id;
            address =
                is_argument ? variables_[place.symbol] : datum{{}, summary_.object_of_variable(place.symbol)};
        } else if (place.kind == node_kind::subscript) {
            const node_id base = tree_.base_of(id);
            const datum pointer = operand(base);
            const integer index = index_in(operand(tree_.index_of(id)), tree_[tree_.index_of(id)].type);
            address = stepped(pointer, tree_[base].type, index, operation::add);
        } else {
            const node_id whole = tree_.child(id, 0);
            address = operand(whole);
            if (place.kind == node_kind::member)
                address = moved(place.is_arrow ? address : latest_[whole].address, {1}, place.offset);
            if (place.kind == node_kind::swizzle && !place.is_arrow) return swizzled(id, address);
        }
        latest_[id].address = address;
        return load(address, place.type);
    }

    datum swizzled(node_id id, const datum& whole) {
        datum made = any_of(tree_[id].type);
        const std::vector<std::size_t> lanes = lanes_named(id);
        for (std::size_t lane = 0; lane < lanes.size() && lane < 4; ++lane)
            made.lanes[lane] = whole.lanes[lanes[lane]];
        return made;
    }

protected:
    datum load(const datum& address, type_id type) {
        const std::uint32_t parameter = parameter_of(address);
        if (types_.is_array(type) || (parameter != no_id && types_[type].kind == type_kind::record))
            return address;
        datum made = any_of(type);
        if (parameter == no_id || element_of(type) == scalar::none) return made;
        const std::span<const std::byte> bytes = launch_->arguments[parameter].contents;
        const std::size_t size = size_of(element_of(type));
        for (std::size_t lane = 0; lane < types_[type].number.lanes; ++lane) {
            const auto offset = static_cast<std::uint64_t>(address.lanes[0].number) + lane * size;
            if (offset >= bytes.size() || offset + size > bytes.size()) break;
            wide number = 0;
            for (std::size_t byte = size; byte-- > 0;)
                number = number << 8 | std::to_integer<int>(bytes[offset + byte]);
            made.lanes[lane] = as_type({number}, element_of(type));
        }
        return made;
    }

private:
    void write(node_id place, const datum& written) {
        const node_id whole = tree_.outermost_whole(place);
        if (tree_[whole].kind != node_kind::variable) return;
        datum& variable = variables_[tree_[whole].symbol];
        const bool is_swizzle = tree_[place].kind == node_kind::swizzle && tree_.child(place, 0) == whole;
        const std::vector<std::size_t> lanes = is_swizzle ? lanes_named(place) : std::vector<std::size_t>{};
        if (lanes.empty()) variable = whole == place ? written : any_of(tree_[whole].type);
        for (std::size_t lane = 0; lane < lanes.size(); ++lane)
            variable.lanes[lanes[lane]] = written.lanes[lane];
    }

    datum lanewise(operation op, type_id type, const datum& left, const datum& right) {
        datum made = wild_datum();
        for (std::size_t lane = 0; element_of(type) != scalar::none && lane < types_[type].number.lanes;
             ++lane) {
            made.lanes[lane] = calculate(op, element_of(type), left.lanes[lane], right.lanes[lane]);
            has_overflowed |= made.lanes[lane].is_wild;
        }
        return made;
    }

    datum compute(node_id id) {
        const node& current = tree_[id];
        const std::span<const node_id> children = tree_.children(id);
        switch (current.kind) {
            case node_kind::address_of:
                evaluate(children[0]);
                return latest_[children[0]].address;
            case node_kind::unary:
                return unary(current, children[0]);
            case node_kind::binary:
                return binary(current, children[0], children[1]);
            case node_kind::increment:
            case node_kind::assignment:
                return assign(current, children.front(), children.back());
            case node_kind::logical:
                if (types_.is_vector(current.type)) break;
                return {{integer{current.op == operation::logical_and
                                     ? holds(children[0]) && holds(children[1])
                                     : holds(children[0]) || holds(children[1])}}};
            case node_kind::conditional:
                if (types_.is_vector(tree_[children[0]].type) || children.size() == 2) break;
                return evaluate_as(children[holds(children[0]) ? 1 : 2], current.type);
            case node_kind::comma:
                evaluate(children[0]);
                [[fallthrough]];
            case node_kind::cast:
                return evaluate_as(children.back(), current.type);
            case node_kind::vector:
                return vector_literal(id);
            case node_kind::call:
                return call(id);
            case node_kind::block_value:
                return run_block_value(id);
            default:
                break;
        }
        for (const node_id child : children) evaluate(child);
        return any_of(current.type);
    }

    datum unary(const node& current, node_id child) {
        if (current.op == operation::logical_not) {
            const bool is_false = !holds(child);
            return types_.is_vector(current.type) ? any_of(current.type) : datum{{integer{is_false}}};
        }
        const datum given = evaluate_as(child, current.type);
        const datum start =
            convert({{integer{current.op == operation::bit_not ? -1 : 0}}}, int_type(), current.type);
        return lanewise(current.op == operation::bit_not ? operation::bit_xor : current.op, current.type,
                        start, given);
    }

    datum binary(const node& current, node_id left, node_id right) {
        datum first = evaluate(left);
        datum second = evaluate(right);
        const bool left_points = types_.is_pointer_or_array(tree_[left].type);
        if (types_.is_pointer(current.type)) {
            const integer count =
                left_points ? index_in(second, tree_[right].type) : index_in(first, tree_[left].type);
            return stepped(left_points ? first : second, current.type, count, current.op);
        }
        if (left_points && is_comparison(current.op) && first.object == second.object) {
            // The object is at address 0.
            const scalar address = types_.size_type();
            return {{integer{
                compare(current.op, as_type(first.lanes[0], address), as_type(second.lanes[0], address))}}};
        }
        first = convert(first, tree_[left].type, current.computation);
        second = convert(second, tree_[right].type, current.computation);
        if (element_of(current.computation) == scalar::none ||
            (is_comparison(current.op) && types_.is_vector(current.type))) {
            return is_comparison(current.op) && !types_.is_vector(current.type)
                       ? datum{{integer{any_bits() % 2}}}
                       : any_of(current.type);
        }
        if (is_comparison(current.op))
            return {{integer{compare(current.op, first.lanes[0], second.lanes[0])}}};
        return lanewise(current.op, current.type, first, second);
    }

    datum assign(const node& current, node_id place, node_id source) {
        const bool is_increment = current.kind == node_kind::increment;
        const type_id given_type = is_increment ? int_type() : tree_[source].type;
        const datum given = is_increment ? datum{{integer{1}}} : evaluate(source);
        const datum before = evaluate(place);
        datum after;
        if (current.op == operation::none) {
            after = convert(given, given_type, current.type);
        } else if (types_.is_pointer(current.type)) {
            after = stepped(before, current.type, index_in(given, given_type), current.op);
        } else {
            const type_id wider = current.computation;
            after = lanewise(current.op, wider, convert(before, current.type, wider),
                             convert(given, given_type, wider));
            after = convert(after, wider, current.type);
        }
        write(place, after);
        return current.is_postfix ? before : after;
    }

    datum vector_literal(node_id id) {
        const type_id type = tree_[id].type;
        if (tree_[id].child_count == 1) return evaluate_as(tree_.child(id, 0), type);
        datum made = any_of(type);
        std::size_t filled = 0;
        for (const node_id part : tree_.children(id)) {
            const datum given = evaluate(part);
            for (std::size_t lane = 0; lane < tree_.type_of(part).number.lanes; ++lane, ++filled) {
                const bool is_known =
                    element_of(type) != scalar::none && element_of(tree_[part].type) != scalar::none;
                if (is_known) made.lanes.at(filled) = as_type(given.lanes[lane], element_of(type));
            }
        }
        return made;
    }

    datum call(node_id id);
    void record(access_id id);
    std::optional<std::uint64_t> position(std::string_view name, std::size_t dimension) const;

    type_id int_type() {
        while (types_[int_type_].number != builtin_type{scalar::i32} || types_[int_type_].is_bool)
            ++int_type_;
        return int_type_;
    }

    std::multimap<node_id, access_id> accesses_;
    std::vector<node_state> latest_{tree_.nodes.size()};
    mutable std::vector<std::optional<scalar>> elements_;  ///< By type.
    type_id int_type_ = 0;
};

}  // namespace test
