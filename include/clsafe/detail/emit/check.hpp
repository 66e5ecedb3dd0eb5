// The edit that checks open accesses, and lowers the alignment of those that may be misaligned.
//
// Each access becomes a guarded block (guarded_block.hpp). A subscript of an array, or of an argument that
// the kernel names directly, is compared with a length. Anything else is compared by address with the span of
// its pointer (spans.hpp). No check chooses between pointers, which Vulkan-based drivers cannot do.
#pragma once

#include <utility>

#include "extension.hpp"
#include "guarded_block.hpp"
#include "indexed_arguments.hpp"

namespace clsafe::detail {

class check_edit {
public:
    /// `extension` may be null.
    check_edit(variant_draft& draft, span_edit& spans, variant_extension* extension)
        : draft_{draft}, spans_{spans}, extension_{extension}, summary_{draft.summary}, tree_{draft.tree} {
        for (access_id id = 0; id < summary_.accesses.size(); ++id) {
            if (!is_checked(id) && !is_realigned(id) && !is_observed(id)) continue;
            const memory_access& access = summary_.accesses[id];
            const bool is_assigned = access.kind == access_kind::place && access.writes;
            accesses_at_[is_assigned ? tree_[access.node].parent : access.node].push_back(id);
            if (access.pointer == no_id || indexed_argument(id) != no_id) continue;
            spans.require(access.function, access.pointer);
            if (access.has_unknown_origin) spans.require_table();
        }
    }

    void visit(node_id id) {
        const auto found = accesses_at_.find(id);
        if (found == accesses_at_.end()) return;
        if (tree_[id].kind == node_kind::call) return guard_call(id, found->second);
        if (!draft_.checked_before_loop.contains(found->second.front()))
            guard_place(id, found->second.front());
    }

private:
    /// An access after its operands have been evaluated.
    struct evaluated_path {
        std::string addressed;  ///< The part that has an address.
        std::string rest;       ///< The swizzles and vector subscripts after it.
        std::vector<std::pair<node_id, std::string>> indices;  ///< For each subscript.
        std::vector<std::pair<node_id, std::string>> arrays;   ///< What each subscript is applied to.
    };

    bool is_checked(access_id id) const {
        return draft_.form.checked.contains(id) && summary_.accesses[id].uncheckable_because == nullptr;
    }

    bool is_realigned(access_id id) const { return detail::is_realigned(draft_, id); }
    bool is_observed(access_id id) const { return extension_ != nullptr && extension_->observes(id); }

    /// Lets the extension add to the expression that performs an access.
    std::string observed(std::string text, const guarded_block& block,
                         const std::vector<std::pair<node_id, std::string>>& arguments = {}) {
        if (touched_.empty()) return text;
        return extension_->observe({std::move(text), block.passed(), std::exchange(touched_, {}), arguments});
    }

    /// An extension needs the address of what it observes.
    std::uint32_t indexed_argument(access_id id) const {
        return is_observed(id) ? no_id : detail::indexed_argument(draft_, id);
    }

    /// 0 for a read that may stray.
    std::string site(access_id id, failed_check kind, value_width width = value_width::whole,
                     std::size_t bound = 0) const {
        const bool may_stray = draft_.form.stray_reads_give_zero && !summary_.accesses[id].writes &&
                               kind != failed_check::alignment;
        return join({may_stray ? 0 : site_code(id, kind, width, bound), "u"});
    }

    value_width width_of(node_id index) const {
        const scalar element = promoted(tree_.type_of(index).number.element);
        if (element == scalar::i32) return value_width::signed_32;
        return element == scalar::u32 ? value_width::unsigned_32 : value_width::whole;
    }

    static const std::string& text_at(const std::vector<std::pair<node_id, std::string>>& texts,
                                      node_id subscript) {
        return std::find_if(texts.begin(), texts.end(),
                            [&](const auto& entry) { return entry.first == subscript; })
            ->second;
    }

    void guard_place(node_id outer, access_id id) {
        const memory_access& access = summary_.accesses[id];
        const node& change = tree_[outer];
        guarded_block block{draft_, outer};
        std::string assigned;
        if (change.kind == node_kind::assignment) {
            const bool adds = (change.op == operation::add || change.op == operation::subtract) &&
                              !tree_.types.is_pointer(change.type);
            const node_id value = tree_.child(outer, 1);
            assigned = adds ? block.addend(value) : block.operand(value);
        }
        evaluated_path path = evaluate_path(block, access);
        if (is_checked(id)) check_bounds(block, id, path);
        if (indexed_argument(id) != no_id) {
            check_argument_index(block, id, path);
        } else if (access.pointer != no_id) {
            check_address(block, id, "&" + path.addressed, "sizeof " + path.addressed);
        } else if (is_observed(id)) {
            touched_.push_back({id, "", "&" + path.addressed, "sizeof " + path.addressed});
        }
        if (is_realigned(id)) {
            const std::string loose = join({"clsafe_loose", outer});
            block.add_statement(join({"typedef __typeof__(", path.addressed, ") __attribute__((aligned(",
                                      access.element_alignment, "))) ", loose, "; "}));
            path.addressed = join({"(*(", loose, "*)&", path.addressed, ")"});
        }
        const std::string place = path.addressed + path.rest;
        if (!access.writes) return block.finish(observed(place, block));
        const std::string_view symbol = draft_.source[change.name].text;
        if (change.kind == node_kind::increment && !change.is_postfix)
            return block.finish(observed(join({symbol, place}), block));
        block.finish(observed(join({place, " ", symbol, " ", assigned}), block));
    }

    /// Evaluates the pointer and the indices of `p[i].a[j].x` from left to right, and spells the path with
    /// them.
    evaluated_path evaluate_path(guarded_block& block, const memory_access& access) const {
        evaluated_path path;
        node_id part = tree_.outermost_whole(access.node);
        std::string text = evaluate_start(block, access, part, path);
        for (;;) {
            // In `p->xy` only `*p` has an address.
            if (part == access.addressed && access.is_vector_at_pointer)
                path.addressed = std::exchange(text, {});
            if (tree_[part].is_arrow) text += join({".", draft_.source[tree_[part].name].text});
            if (part == access.addressed && !access.is_vector_at_pointer)
                path.addressed = std::exchange(text, {});
            if (part == access.node) break;
            part = tree_[part].parent;
            if (tree_[part].kind != node_kind::subscript) {
                text += join({".", draft_.source[tree_[part].name].text});
                continue;
            }
            path.arrays.emplace_back(part, text);
            path.indices.emplace_back(part, block.operand(tree_.index_of(part)));
            text += join({"[", path.indices.back().second, "]"});
        }
        path.rest = text;
        return path;
    }

    std::string evaluate_start(guarded_block& block, const memory_access& access, node_id start,
                               evaluated_path& path) const {
        if (access.pointer == no_id) {
            const bool is_named =
                tree_[start].kind == node_kind::variable || tree_[start].kind == node_kind::string;
            return is_named ? "(" + draft_.text(start) + ")" : block.operand(start);
        }
        if (tree_[start].kind != node_kind::subscript)
            return join({"(*", block.operand(access.pointer), ")"});
        const std::string left = block.operand(tree_.child(start, 0));
        const std::string right = block.operand(tree_.child(start, 1));
        path.indices.emplace_back(start, tree_.index_of(start) == tree_.child(start, 0) ? left : right);
        return join({left, "[", right, "]"});
    }

    void check_bounds(guarded_block& block, access_id id, const evaluated_path& path) {
        const std::vector<subscript_bound>& bounds = summary_.accesses[id].bounds;
        for (std::size_t place = 0; place < bounds.size(); ++place) {
            const std::vector<node_id>& subscripts = bounds[place].subscripts;
            const std::string& array = text_at(path.arrays, subscripts.front());
            std::string index = text_at(path.indices, subscripts.front());
            std::string element = array + "[0]";
            for (std::size_t i = 1; i < subscripts.size(); ++i) {
                index = join({"(clsafe_size)(", index, ") * (sizeof ", element, " / sizeof ", element,
                              "[0]) + ", text_at(path.indices, subscripts[i])});
                element += "[0]";
            }
            const std::uint64_t known_length = bounds[place].length;
            const std::string length =
                known_length != 0 ? join({known_length}) : join({"sizeof ", array, " / sizeof ", element});
            const bool is_short = subscripts.size() == 1 && known_length <= INT32_MAX;
            const value_width width =
                is_short ? width_of(tree_.index_of(subscripts.front())) : value_width::whole;
            check_index(block, site(id, failed_check::bound, width, place), width, index, length);
        }
    }

    void check_argument_index(guarded_block& block, access_id id, const evaluated_path& path) {
        const node_id subscript = summary_.accesses[id].addressed;
        const value_width width = width_of(tree_.index_of(subscript));
        const std::string length =
            length_of_argument(draft_, indexed_argument(id), "sizeof " + path.addressed);
        check_index(block, site(id, failed_check::index, width), width, text_at(path.indices, subscript),
                    length);
    }

    /// The host can tell the object from the site, so none is noted.
    static void check_index(guarded_block& block, std::string_view site, value_width width,
                            std::string_view index, std::string_view length) {
        block.add_check(width == value_width::whole ? "clsafe_index" : "clsafe_index32",
                        join({site, ", clsafe_unknown_object, ", index, ", ", length}));
    }

    void check_address(guarded_block& block, access_id id, std::string_view pointer, std::string_view size) {
        const memory_access& access = summary_.accesses[id];
        const address_space space = tree_.types[tree_.type_of(access.pointer).target].space;
        const std::string address = address_text(space, pointer);
        std::string span = spans_.of(access.pointer);
        if (access.has_unknown_origin) span = spans_.located(span, space, pointer, size);
        if (is_observed(id)) touched_.push_back({id, span, std::string{pointer}, std::string{size}});
        if (is_checked(id)) {
            const std::string limit = access.may_be_in_member ? join({"clsafe_limit(", span, ")"}) : span;
            block.add_check("clsafe_within",
                            join({site(id, failed_check::address), ", ", limit, ", ", address, ", ", size}));
        }
        if (is_realigned(id) && access.element_alignment > 1) {
            block.add_check("clsafe_aligned", join({site(id, failed_check::alignment), ", ", span, ", ",
                                                    address, ", ", access.element_alignment}));
        }
    }

    void guard_call(node_id call, const std::vector<access_id>& accesses) {
        guarded_block block{draft_, call};
        std::vector<std::pair<node_id, std::string>> arguments;
        for (const node_id argument : tree_.children(call))
            arguments.emplace_back(argument, block.operand(argument));
        for (const access_id id : accesses) check_argument_of_call(block, id, arguments);

        // All work-items must reach a copy, so one that fails copies nothing.
        const memory_access& first = summary_.accesses[accesses.front()];
        const bool is_copy = first.kind == access_kind::copy;
        std::string list;
        for (const auto& [argument, text] : arguments) {
            list_item(list, is_copy && argument == first.count ? join({block.passed(), " ? ", text, " : 0"})
                                                               : text);
        }
        const std::string guarded =
            observed(join({draft_.source[tree_[call].name].text, "(", list, ")"}), block, arguments);
        if (is_copy) return block.finish_unguarded(guarded);
        block.finish(guarded);
    }

    void check_argument_of_call(guarded_block& block, access_id id,
                                const std::vector<std::pair<node_id, std::string>>& arguments) {
        const memory_access& access = summary_.accesses[id];
        const std::string& pointer = text_at(arguments, access.pointer);
        const std::string size = access.size != 0 ? join({access.size}) : "sizeof *" + pointer;
        if (access.kind == access_kind::single) return check_address(block, id, pointer, size);
        const std::string& count = text_at(arguments, access.count);
        if (access.kind == access_kind::image) return check_coordinates(block, id, pointer, count);
        if (access.kind == access_kind::vector) {
            const std::uint64_t element_size = tree_.types.size_of(tree_.type_of(access.pointer).target);
            return check_address(
                block, id, join({pointer, " + (clsafe_size)", count, " * ", access.stride / element_size}),
                size);
        }
        const std::string spacing = access.spacing == no_id ? "1" : text_at(arguments, access.spacing);
        check_address(block, id, pointer,
                      join({"clsafe_copied_bytes(", count, ", ", spacing, ", ", size, ")"}));
    }

    void check_coordinates(guarded_block& block, access_id id, std::string_view image,
                           std::string_view coordinates) {
        const memory_access& access = summary_.accesses[id];
        const std::string_view kind = tree_.type_of(access.pointer).name;
        std::vector<const char*> limits{"get_image_width"};
        if (!kind.starts_with("image1d")) limits.push_back("get_image_height");
        if (kind.starts_with("image3d")) limits.push_back("get_image_depth");
        if (contains(kind, "array")) limits.push_back("get_image_array_size");
        const bool is_vector = tree_.types.is_vector(tree_[access.count].type) ||
                               (limits.size() > 1 && !tree_.types.is_number(tree_[access.count].type));
        for (std::size_t axis = 0; axis < limits.size(); ++axis) {
            const auto check =
                static_cast<failed_check>(static_cast<std::size_t>(failed_check::image_x) + axis);
            block.add_check("clsafe_index32",
                            join({site(id, check, value_width::signed_32), ", ", spans_.of(access.pointer),
                                  ".object, ", coordinates, is_vector ? join({".s", axis}) : "", ", ",
                                  limits[axis], "(", image, ")"}));
        }
    }

    variant_draft& draft_;
    span_edit& spans_;
    variant_extension* extension_;
    std::vector<touched_memory> touched_;  ///< By the observed accesses of the expression in hand.
    const kernel_summary& summary_;
    const syntax_tree& tree_;
    std::unordered_map<node_id, std::vector<access_id>>
        accesses_at_;  ///< By the expression that is replaced.
};

}  // namespace clsafe::detail
