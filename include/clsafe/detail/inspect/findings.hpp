// Turns what an inspected launch found into the error that the user sees.
#pragma once

#include "../launch/fault.hpp"
#include "plan.hpp"

namespace clsafe::detail::inspection {

class finding_describer {
public:
    finding_describer(const bound_launch& launch, const variant_plan& plan)
        : launch_{launch}, plan_{plan}, summary_{plan.study.memory.summary}, tree_{summary_.tree()} {}

    [[noreturn]] void throw_error(finding_kind kind, const finding& found) {
        found_ = found;
        site_ = plan_.site_at(found.site);
        other_ = plan_.site_at(found.other_site);
        const bool is_copy = kind == finding_kind::divergent_copy || kind == finding_kind::unawaited_copy;
        if (is_copy) other_ = site_;
        if (site_ == nullptr || other_ == nullptr || !has_object(kind) ||
            side_of_group(0) * side_of_group(1) * side_of_group(2) == 0)
            throw kernel_error{launch_.kernel.subject(),
                               launch_.call.where,
                               {"had a fault, and its record was overwritten"}};

        std::string text = is_copy ? copy_text(kind) : "";
        if (kind == finding_kind::divergent_barrier) text = barrier_text();
        if (kind == finding_kind::race) text = race_text();
        if (kind == finding_kind::unset_value) text = unset_text();
        kernel_error error{launch_.kernel.subject(), launch_.call.where, {text}};
        constexpr fault_kind kinds[] = {fault_kind::divergent_barrier, fault_kind::asynchronous_copy,
                                        fault_kind::asynchronous_copy, fault_kind::race,
                                        fault_kind::uninitialised_value};
        error.kind = kinds[static_cast<std::size_t>(kind)];
        error.kernel = launch_.kernel.name;
        error.object = object_;
        error.index = index_;
        error.place = {file_at(*site_), token_at(*site_).line, item_of(found.item)};
        error.other_place = {file_at(*other_), token_at(*other_).line, item_of(found.other_item)};
        throw kernel_error{error};
    }

private:
    bool has_object(finding_kind kind) const {
        if (kind != finding_kind::race) return true;
        return found_.object < summary_.objects.size() && site_->access != no_id && other_->access != no_id;
    }

    const token& token_at(const site& place) const {
        return (*summary_.source)[tree_[place.node].tokens.begin];
    }
    const std::string& file_at(const site& place) const {
        return summary_.source->text.files[token_at(place).file];
    }
    std::string line_at(const site& place) const { return join({file_at(place), ":", token_at(place).line}); }

    std::uint64_t side_of_group(std::size_t dimension) const {
        return found_.group_size >> 16 * dimension & 0xffff;
    }
    std::uint64_t group_items() const { return side_of_group(0) * side_of_group(1) * side_of_group(2); }
    std::uint64_t stride() const { return summary_.kind == kernel_kind::independent ? 1 : group_items() + 1; }
    bool is_copy(std::uint64_t who) const { return who % stride() == group_items(); }

    /// The global id of a work-item that the device knows as `who`. A copy has that of its group's first.
    std::array<std::uint64_t, 3> item_of(std::uint64_t who) const {
        const range& items = launch_.arguments.items;
        std::uint64_t group = who / stride();
        std::uint64_t place = is_copy(who) ? 0 : who % stride();
        std::array<std::uint64_t, 3> item{};
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            const std::uint64_t side = side_of_group(dimension);
            const std::uint64_t groups = divide_up(items.size()[dimension], side);
            item[dimension] = items.first()[dimension] + group % groups * side + place % side;
            group /= groups;
            place /= side;
        }
        return item;
    }

    std::string who_text(std::uint64_t who) const {
        const std::string item = "work-item " + item_text(item_of(who), launch_.arguments.items.dimensions());
        return is_copy(who) ? "an asynchronous copy of the group of " + item : item;
    }

    std::string barrier_text() const {
        const std::string_view name = called_name(*summary_.source, site_->node);
        const bool is_barrier = one_of(name, "barrier work_group_barrier");
        return join({"has ", is_barrier ? "a barrier" : join({"a call of ", name}),
                     " that only some work-items of a group reach", "\n  ", who_text(found_.item),
                     " reaches it at ", line_at(*site_), "\n  ", who_text(found_.other_item),
                     " goes another way at ", line_at(*other_),
                     "\n  Make that decision the same for the whole group, and put the work-item's own "
                     "condition around the "
                     "work between the barriers"});
    }

    std::string copy_text(finding_kind kind) const {
        const std::string place = join({"\n  at ", line_at(*site_), ", ", who_text(found_.item)});
        if (kind == finding_kind::unawaited_copy)
            return join({"ends without waiting for an asynchronous copy", place,
                         "\n  Pass the event of every copy to wait_group_events"});
        return join(
            {"has an asynchronous copy whose arguments differ between the work-items of a group", place,
             "\n  A group makes one copy together: pass the same pointers and count from every work-item"});
    }

    /// Sets the object and the index, and returns "tile[3]", or the name of a variable that is no array.
    std::string element_text(object_id id, std::uint64_t offset) {
        const memory_object& object = summary_.objects[id];
        if (object.parameter != no_id)
            offset += static_cast<std::uint64_t>(launch_.arguments.slots[object.parameter].start);
        object_ = object.name;
        index_ = offset / std::max<std::uint64_t>(object.element_size, 1);
        return object.parameter != no_id ? join({object_, "[", index_, "]"})
                                         : subscripted(tree_.variables[object.variable].type);
    }

    std::string subscripted(type_id array) const {
        std::string text = object_;
        for (; tree_.types.is_array(array); array = tree_.types[array].target) {
            const std::uint64_t row =
                std::max<std::uint64_t>(plan_.values.elements_of(tree_.types[array].target), 1);
            text +=
                join({"[", index_ % std::max<std::uint64_t>(plan_.values.elements_of(array), 1) / row, "]"});
        }
        return text;
    }

    std::string access_line(const site& place, std::uint64_t who) const {
        const memory_access& access = summary_.accesses[place.access];
        const char* verb = !access.writes ? " reads it" : access.reads ? " updates it" : " writes it";
        return join({"\n  ", who_text(who), verb, is_atomic(summary_, access) ? " atomically" : "", " at ",
                     line_at(place)});
    }

    std::string race_text() {
        const auto object = static_cast<object_id>(found_.object);
        const bool is_local = plan_.study.memory.is_local(object);
        return join({"has a race on ", element_text(object, found_.offset), " in ",
                     is_local ? "__local" : "__global", " memory", access_line(*other_, found_.other_item),
                     access_line(*site_, found_.item), "\n  ", race_cure(is_local)});
    }

    std::string race_cure(bool is_local) const {
        const memory_access& access = summary_.accesses[site_->access];
        const memory_access& other = summary_.accesses[other_->access];
        const bool is_same_group = found_.item / stride() == found_.other_item / stride();
        const std::string barrier = join({"barrier(CLK_", is_local ? "LOCAL" : "GLOBAL", "_MEM_FENCE)"});
        if (is_same_group && (is_copy(found_.item) || is_copy(found_.other_item)))
            return join({"Put ", barrier, " before the copy, and wait_group_events after it"});
        if (access.writes && other.writes && (access.reads || other.reads))
            return "Update it only with atomic functions, or give each work-item an element of its own";
        if (site_ == other_) return "Let only one work-item write it, or give each an element of its own";
        if (is_same_group) return join({"Put ", barrier, " between the two"});
        return "No barrier orders work-items of different groups: write to a second buffer, or use two "
               "launches";
    }

    std::string unset_text() {
        const bool is_element_known = found_.object != no_id;
        std::string element;
        const char* cure = "Give it a value where it is declared";
        if (site_->access == no_id) {
            const variable& read = tree_.variables[tree_[tree_.outermost_whole(site_->node)].symbol];
            object_ = read.name;
            index_ = is_element_known ? found_.offset : 0;
            element = is_element_known ? subscripted(read.type) : object_;
        } else {
            const bool is_object_known = found_.object < summary_.objects.size();
            const object_id object = is_object_known
                                         ? static_cast<object_id>(found_.object)
                                         : plan_.study.memory.targets[site_->access].members().at(0);
            element = element_text(object, is_object_known ? found_.offset : 0);
            if (!is_object_known) element = object_;
            cure = plan_.study.memory.is_local(object)
                       ? "__local memory starts with any contents: write it first, and then pass a barrier"
                       : "Write the buffer first, or make it without no_init";
        }
        const char* use = "is stored in __global memory";
        if (other_->use == consumer_kind::branch) use = "decides a branch";
        if (other_->use == consumer_kind::address) use = "is part of an address";
        return join({"uses an uninitialised value: nothing wrote ", element, "\n  it is read at ",
                     line_at(*site_), "\n  and ", use, " at ", line_at(*other_), ", in ",
                     who_text(found_.item), "\n  ", cure});
    }

    const bound_launch& launch_;
    const variant_plan& plan_;
    const kernel_summary& summary_;
    const syntax_tree& tree_;
    finding found_{};
    const site* site_ = nullptr;
    const site* other_ = nullptr;
    std::string object_;
    std::uint64_t index_ = 0;
};

}  // namespace clsafe::detail::inspection
