// The edit that makes one work-item do the work of several, by the plan of analysis/fusion.hpp.
//
// The kernel's body is written twice. In the first form the copies are fused. The second runs them one after
// another, for the edge of the range and for copies that disagree at a guard. With two copies:
//
//     if (the last copy is inside the range) {
//         int i = clsafe_x0, clsafe_copy1_i = clsafe_x1;
//         if (i >= n | clsafe_copy1_i >= n) goto clsafe_one_by_one;
//         y[i] += a * x[i], y[clsafe_copy1_i] += a * x[clsafe_copy1_i];
//         return;
//     }
//     clsafe_one_by_one:
//     for (each copy inside the range) { the body as it is written }
//
// Every expression is repeated token for token, so the arithmetic is the original's. The first copy keeps the
// user's names. A coarsened variant has no checks, since a fault is recorded once for each work-item.
#pragma once

#include "../analysis/fusion.hpp"
#include "../analysis/running_totals.hpp"
#include "draft.hpp"

namespace clsafe::detail {

class coarsen_edit {
public:
    /// Call it after all other edits of the kernel's body. `fusion_planner` must accept the kernel.
    static void apply(variant_draft& draft) {
        const coarsening& tile = draft.form.special.tile;
        coarsen_edit edit{draft, fusion_planner::plan(draft.summary, tile.across > 1, tile.down > 1).value()};
        std::string text = edit.opening();
        text += edit.fused_form();
        text += edit.one_by_one_form();
        const token_range body = draft.tree[edit.body_].tokens;
        draft.edits.replace({body.begin + 1, body.end - 1}, std::move(text));
    }

private:
    /// The copies along one dimension.
    struct axis {
        std::uint32_t dimension;
        const char* letter;
        unsigned copies;
        unsigned spacing;
    };

    coarsen_edit(variant_draft& draft, fusion_plan plan)
        : draft_{draft},
          tree_{draft.tree},
          tile_{draft.form.special.tile},
          plan_{std::move(plan)},
          body_{tree_.functions[draft.summary.entry].body} {
        if (tile_.down > 1) axes_.push_back({1, "y", tile_.down, 1});
        if (tile_.across > 1) axes_.push_back({0, "x", tile_.across, tile_.spacing});
        for (const variable_id id : tree_.functions[draft.summary.entry].parameters) {
            if (tree_.variables[id].is_assigned || tree_.variables[id].is_address_taken)
                changed_parameters_.push_back(id);
        }
    }

    /// Declares the first copy's place in the part, and its id. Masking the id shows that no sum wraps, and
    /// that an aligned range's tiles start at multiples of their sides.
    std::string opening() {
        std::string text;
        for (const axis& along : axes_) {
            const std::string own = join({"(clsafe_uint)clsafe_position(", along.dimension, ")"});
            text += join({"const clsafe_uint clsafe_place_", along.letter, " = ", own, " / ", along.spacing,
                          " * ", along.spacing * along.copies, " + ", own, " % ", along.spacing, ";\n"});
            const bool is_aligned = draft_.form.special.aligns && along.spacing == 1;
            text += join({"const int clsafe_first_", along.letter, " = (clsafe_place_", along.letter,
                          " + (clsafe_uint)", draft_.word(word_meaning::first_id, along.dimension), ") & ",
                          most_coarsened_ids - (is_aligned ? along.copies : 1), ";\n"});
        }
        draft_.library += "clsafe_inline size_t clsafe_position(uint d) { return get_global_id(d); }\n";
        for (const variable_id id : changed_parameters_) {
            const std::string_view name = tree_.variables[id].name;
            text += join({"__typeof__(", name, ") clsafe_given_", name, " = ", name, ";\n"});
        }
        return text;
    }

    std::string is_inside(const axis& along, std::string_view copy) {
        return join({"clsafe_place_", along.letter, " + ", copy, " * ", along.spacing, " < (clsafe_uint)",
                     draft_.word(word_meaning::item_count, along.dimension)});
    }

    static std::string id_declaration(const axis& along, unsigned name, std::string_view copy) {
        return join({"const clsafe_size clsafe_", along.letter, name, " = clsafe_first_", along.letter, " + ",
                     copy, " * ", along.spacing, ";\n"});
    }

    /// Each form starts from the arguments as they were given.
    std::string fresh_parameters(unsigned copies) const {
        std::string text;
        for (const variable_id id : changed_parameters_) {
            const std::string given = join({"clsafe_given_", tree_.variables[id].name});
            for (unsigned copy = 0; copy < (plan_.varying.contains(id) ? copies : 1); ++copy)
                text += join({"__typeof__(", given, ") ", name_in(copy, id), " = ", given, ";\n"});
        }
        return text;
    }

    std::string fused_form() {
        std::string condition = "1";
        std::string ids;
        for (const axis& along : axes_) {
            condition += " && " + is_inside(along, join({along.copies - 1}));
            for (unsigned copy = 0; copy < along.copies; ++copy)
                ids += id_declaration(along, copy, join({copy}));
        }
        spell_as_copy(body_, 0);
        return join({"if (", condition, ") {\n", ids, fresh_parameters(tile_.copies()), text_of(body_),
                     "return;\n}\n"});
    }

    std::string one_by_one_form() {
        std::string loops;
        std::string ids;
        for (const axis& along : axes_) {
            const std::string copy = join({"clsafe_copy_", along.letter});
            loops += join({"#pragma unroll 1\nfor (int ", copy, " = 0; ", copy, " < ", along.copies, " && ",
                           is_inside(along, copy), "; ++", copy, ")\n"});
            ids += id_declaration(along, 0, copy);
        }
        for (node_id id = tree_[body_].first_descendant; id < body_; ++id) {
            if (tree_[id].kind == node_kind::return_from) draft_.replace(id, "goto clsafe_next_copy;");
        }
        return join({"clsafe_one_by_one:;\n", loops, "{\n", ids, fresh_parameters(1), draft_.text(body_),
                     "clsafe_next_copy:;\n}\n"});
    }

    std::string name_in(unsigned copy, variable_id id) const {
        const std::string_view name = tree_.variables[id].name;
        return copy == 0 ? std::string{name} : join({"clsafe_copy", copy, "_", name});
    }

    /// Gives the varying variables and the ids inside a node the names that they have in one copy.
    void spell_as_copy(node_id root, unsigned copy) {
        for (node_id id = tree_[root].first_descendant; id <= root; ++id) {
            const node& named = tree_[id];
            if (const auto kept = kept_totals_.find(id); kept != kept_totals_.end())
                draft_.replace(id, name_of_total(kept->second, copy));
            const std::uint32_t dimension = dimension_asked(draft_.source, id);
            if (dimension == 0 && tile_.across > 1)
                draft_.replace(id, join({"clsafe_x", copy % tile_.across}));
            if (dimension == 1 && tile_.down > 1) draft_.replace(id, join({"clsafe_y", copy / tile_.across}));
            const bool is_use = named.kind == node_kind::variable;
            if ((!is_use && named.kind != node_kind::declarator) || !plan_.varying.contains(named.symbol))
                continue;
            const token_id name = is_use ? named.tokens.begin : tree_.variables[named.symbol].name_token;
            draft_.edits.respell(name, name_in(copy, named.symbol));
        }
    }

    std::string copies_of(node_id id, std::string_view separator) {
        std::string text = draft_.text(id);
        for (unsigned copy = 1; copy < tile_.copies(); ++copy) {
            spell_as_copy(id, copy);
            text += join({separator, draft_.text(id)});
        }
        spell_as_copy(id, 0);
        return text;
    }

    /// A node in the fused form.
    std::string text_of(node_id id) {
        const fusion_role role = plan_.roles[id];
        if (role == fusion_role::shared) return draft_.text(id);
        if (role == fusion_role::copied) {
            const bool is_statement = tree_[id].kind > node_kind::declarator;
            return is_statement ? "{" + copies_of(id, "") + "}" : copies_of(id, ",\n");
        }
        if (role == fusion_role::lockstep) return lockstep_text(id);
        if (role != fusion_role::fused) return guard_text(id, role == fusion_role::guard_true);
        if (tree_.is_loop(id) && draft_.form.special.restricts) {
            std::vector<running_total> totals = running_total_finder::find(draft_.summary, id);
            // A loop further out may keep it already.
            std::erase_if(totals,
                          [&](const running_total& total) { return kept_totals_.contains(total.front()); });
            if (!totals.empty()) return loop_with_totals(id, totals);
        }
        return fused_text(id, no_id);
    }

    /// The child `left_out` becomes an empty statement.
    std::string fused_text(node_id id, node_id left_out) {
        std::string text;
        token_id written = tree_[id].tokens.begin;
        for (const node_id child : tree_.children(id)) {
            text += draft_.edits.text({written, tree_[child].tokens.begin});
            text += child == left_out ? ";" : text_of(child);
            written = tree_[child].tokens.end;
        }
        return text + draft_.edits.text({written, tree_[id].tokens.end});
    }

    static std::string name_of_total(node_id element, unsigned copy) {
        return join({"clsafe_total", element, "_", copy});
    }

    /// A fused loop whose running totals are variables while it runs.
    std::string loop_with_totals(node_id loop, const std::vector<running_total>& totals) {
        std::string loads;
        std::string stores;
        for (const running_total& total : totals) {
            // It ends with copy 0, whose names the user's tokens have between the statements.
            for (unsigned copy = tile_.copies(); copy-- > 0;) {
                spell_as_copy(total.front(), copy);
                const std::string name = name_of_total(total.front(), copy);
                const std::string element = draft_.text(total.front());
                loads.insert(0, join({variant_draft::start_of_copy(name), element, "));\n"}));
                stores.insert(0, join({element, " = ", name, ";\n"}));
            }
            for (const node_id element : total) kept_totals_[element] = total.front();
        }
        spell_as_copy(loop, 0);
        const node_id start = tree_.child(loop, 0);
        std::string text =
            join({"{", text_of(start), "if (", draft_.text(tree_.condition_of(loop)), ") {\n", loads});
        text += join({fused_text(loop, start), stores, "}}\n"});
        for (const running_total& total : totals) {
            for (const node_id element : total) {
                const token_id pointer = tree_[element].tokens.begin;
                draft_.edits.respell(pointer, std::string{draft_.source[pointer].text});
                kept_totals_.erase(element);
            }
        }
        return text;
    }

    std::string lockstep_text(node_id loop) {
        const node_id condition = tree_.condition_of(loop);
        const bool is_for = tree_[loop].kind == node_kind::for_loop;
        const bool has_step = is_for && tree_[tree_.child(loop, 2)].kind != node_kind::empty;
        std::string text = is_for ? text_of(tree_.child(loop, 0)) : "";
        text += join({"for (; !!(", copies_of(condition, ") & !!("), "); "});
        if (has_step) text += text_of(tree_.child(loop, 2));
        text += join({") {{", copies_of(tree_.body_of(loop), "} {"), "}}\n"});
        for (unsigned copy = 0; copy < tile_.copies(); ++copy) {
            spell_as_copy(loop, copy);
            const std::string step = has_step ? draft_.text(tree_.child(loop, 2)) : "";
            text += join({"#pragma unroll 1\nfor (; ", draft_.text(condition), "; ", step, ") {",
                          draft_.text(tree_.body_of(loop)), "}\n"});
        }
        spell_as_copy(loop, 0);
        return join({"{", text, "}"});
    }

    std::string guard_text(node_id branch, bool holds) {
        const std::span<const node_id> parts = tree_.children(branch);
        const char* const differs = holds ? "!(" : "!!(";
        const std::string disagreement = differs + copies_of(parts[0], join({") | ", differs})) + ")";
        const std::string taken = holds || parts.size() == 3 ? text_of(parts[holds ? 1 : 2]) : "";
        return join({"{ if (", disagreement, ") goto clsafe_one_by_one;\n", taken, "}"});
    }

    variant_draft& draft_;
    const syntax_tree& tree_;
    const coarsening& tile_;
    fusion_plan plan_;
    node_id body_;
    std::vector<axis> axes_;  ///< The outer one first.
    std::vector<variable_id> changed_parameters_;
    /// The elements that are variables in the loop that is being written, each with the first of its total.
    std::unordered_map<node_id, node_id> kept_totals_;
};

}  // namespace clsafe::detail
