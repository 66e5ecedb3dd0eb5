// Decides how several work-items of an independent kernel can run as one, statement by statement.
//
// Each of them is a copy. A variable that may differ between the copies is varying, and exists once for each.
// A loop or a branch whose condition is not varying runs once for all copies, and that is the gain: their
// loads and arithmetic then lie side by side, where the compiler can share and vectorise them.
//
//     int i = get_global_id(0);                       copied, and `i` is varying
//     if (i >= n) return;                             a guard: all copies are expected to pass it
//     float sum = 0;                                  copied, because of the line after next
//     for (int k = 0; k < n; ++k)                     fused
//         sum += a[k * n + i] * x[k];                 copied
//
// A loop whose condition is varying runs in lockstep for as long as all copies go on, and each copy then
// finishes it alone.
//
// If the copies disagree at a guard, they start again and run one after another. So a guard must come before
// any write to memory. Any order of the copies' statements is one that OpenCL allows, as long as no work-item
// waits for another.
#pragma once

#include "reach.hpp"

namespace clsafe::detail {

enum class fusion_role : std::uint8_t {
    shared,       ///< It runs once, as it is written.
    copied,       ///< It runs once for each copy.
    fused,        ///< It runs once, and each of its children has a role.
    lockstep,     ///< A loop that the copies leave at different times. All but its start is copied.
    guard_true,   ///< An `if` whose condition is expected to hold for all copies.
    guard_false,  ///< Or for none.
};

struct fusion_plan {
    std::vector<fusion_role> roles;  ///< By node id.
    id_set varying;                  ///< Variables.
    bool has_fused_loop = false;
};

/// The dimension that a call of `get_global_id` asks for. None for any other node.
inline std::uint32_t dimension_asked(const parsed_source& source, node_id id) {
    const node& call = source.tree[id];
    if (call.kind != node_kind::call || call.symbol != no_id || call.child_count != 1) return no_id;
    const std::optional<std::uint64_t> dimension = source.tree[source.tree.child(id, 0)].value;
    if (!source[call.name].is("get_global_id") || !dimension) return no_id;
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(*dimension, 3));
}

class fusion_planner {
public:
    /// The body's nodes times the copies are held to this, which bounds the time of a build.
    static constexpr std::size_t most_nodes = 16384;

    /// The copies differ in dimension 0 if `across`, and in dimension 1 if `down`. Empty if they cannot be
    /// fused.
    static std::optional<fusion_plan> plan(const kernel_summary& summary, bool across, bool down) {
        fusion_planner planner{summary, across, down};
        if (!planner.is_eligible()) return std::nullopt;
        planner.find_seeds();
        do {
            planner.grew_ = false;
            planner.returns_apart_ = false;
            planner.plan_.has_fused_loop = false;
            planner.assign_role(planner.body_, false);
        } while (planner.grew_);
        if (planner.returns_apart_) return std::nullopt;
        return std::move(planner.plan_);
    }

private:
    fusion_planner(const kernel_summary& summary, bool across, bool down)
        : summary_{summary},
          source_{*summary.source},
          tree_{summary.tree()},
          body_{tree_.functions[summary.entry].body},
          across_{across},
          down_{down} {
        plan_.roles.resize(body_ + 1);
    }

    template <class Test>
    bool has_node(node_id root, Test test) const {
        for (node_id id = tree_[root].first_descendant; id <= root; ++id)
            if (test(id)) return true;
        return false;
    }

    bool has_kind(node_id root, node_kind kind) const {
        return has_node(root, [&](node_id id) { return tree_[id].kind == kind; });
    }

    bool is_eligible() const {
        if (summary_.kind != kernel_kind::independent || summary_.has(uses::atomic | uses::volatile_global))
            return false;
        if (tree_.nodes_in(body_) > most_nodes / 8 || tree_[body_].child_count == 0) return false;
        for (const function_id owner : summary_.functions) {
            if (owner != summary_.entry && (summary_.features_of[owner] & uses::position) != 0) return false;
            if (has_awkward_word(tree_[tree_.functions[owner].body].tokens, owner == summary_.entry))
                return false;
        }
        return !has_node(body_, [&](node_id id) { return is_awkward(id); });
    }

    /// Lines that are printed should keep their order, and only a loop's pragma can be repeated anywhere.
    bool has_awkward_word(token_range tokens, bool is_copied) const {
        for (token_id id = tokens.begin; id < tokens.end; ++id) {
            const token& word = source_[id];
            if (word.is("printf")) return true;
            if (!is_copied) continue;
            if (one_of(word.text, "__func__ __FUNCTION__ _Pragma")) return true;
            if (word.kind == token_kind::pragma && !contains(word.text, "unroll")) return true;
        }
        return false;
    }

    bool is_awkward(node_id id) const {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::label) return true;
        if (examined.kind == node_kind::return_from) return examined.child_count != 0;
        if (examined.kind == node_kind::declarator)
            return tree_.variables[examined.symbol].stored == storage::lasting;
        if (examined.kind != node_kind::call || examined.symbol != no_id) return false;
        if ((source_.builtin_of(id).features & uses::position) == 0) return false;
        return examined.child_count != 1 || !tree_[tree_.child(id, 0)].value;
    }

    /// Finds what must be copied whatever its operands are.
    void find_seeds() {
        bool helpers_write = false;
        for (const memory_access& access : summary_.accesses)
            helpers_write |= access.writes && access.function != summary_.entry;
        for (node_id id = tree_[body_].first_descendant; id < body_; ++id) {
            const node& examined = tree_[id];
            if (examined.kind == node_kind::variable && tree_.variables[examined.symbol].is_address_taken &&
                tree_.variables[examined.symbol].stored != storage::lasting)
                plan_.varying.add(examined.symbol);
            const bool writes = is_source_call(examined) ? helpers_write : writes_memory(id);
            const std::uint32_t dimension = dimension_asked(source_, id);
            const bool is_own_id = (dimension == 0 && across_) || (dimension == 1 && down_);
            if (writes || is_own_id || examined.kind == node_kind::compound) seeds_.add(id);
            if (writes) first_write_ = std::min(first_write_, id);
            if (tree_.pointer_of(id) != no_id) first_access_ = std::min(first_access_, id);
        }
    }

    bool writes_memory(node_id id) const {
        const node& examined = tree_[id];
        if (examined.kind == node_kind::assignment || examined.kind == node_kind::increment)
            return tree_[tree_.outermost_whole(tree_.child(id, 0))].kind != node_kind::variable;
        if (examined.kind != node_kind::call) return false;
        const memory_role role = source_.builtin_of(id).role;
        return role != memory_role::none && role != memory_role::load && role != memory_role::reads_image;
    }

    bool varies(node_id root) const {
        return has_node(root, [&](node_id id) {
            const bool names =
                tree_[id].kind == node_kind::variable || tree_[id].kind == node_kind::declarator;
            return seeds_.contains(id) || (names && plan_.varying.contains(tree_[id].symbol));
        });
    }

    void assign_role(node_id id, bool in_loop) {
        const node_kind kind = tree_[id].kind;
        const bool is_list = kind == node_kind::block || kind == node_kind::declaration ||
                             kind == node_kind::expression || kind == node_kind::comma;
        if (is_list) return fuse(id, in_loop);
        if (tree_.is_loop(id) && !varies(tree_.condition_of(id)) && !left_apart_.contains(id)) {
            plan_.has_fused_loop |= repeats(tree_, id) && varies(id);
            return fuse(id, true);
        }
        if (can_run_in_lockstep(id)) return lockstep(id, in_loop);
        if (kind == node_kind::if_else && !varies(tree_.child(id, 0))) return fuse(id, in_loop);
        if (kind == node_kind::if_else && !in_loop && is_guard(id)) return guard(id);
        plan_.roles[id] = fusion_role::shared;
        if (varies(id)) copy(id);
    }

    void fuse(node_id id, bool in_loop) {
        plan_.roles[id] = fusion_role::fused;
        for (const node_id child : tree_.children(id)) assign_role(child, in_loop);
    }

    /// Only its condition may end a round or the loop, and that is tested twice.
    bool can_run_in_lockstep(node_id loop) const {
        const node_kind kind = tree_[loop].kind;
        if (kind != node_kind::for_loop && kind != node_kind::while_loop) return false;
        const auto leaves_round = [&](node_id id) {
            const bool is_jump =
                tree_[id].kind == node_kind::break_out || tree_[id].kind == node_kind::continue_loop;
            return is_jump && !tree_.is_within(target_of(id), tree_.body_of(loop));
        };
        return !tree_[tree_.condition_of(loop)].has_effects && !has_node(loop, leaves_round);
    }

    void lockstep(node_id loop, bool in_loop) {
        plan_.roles[loop] = fusion_role::lockstep;
        plan_.has_fused_loop = true;
        for (const node_id part : tree_.children(loop)) {
            if (part < tree_.condition_of(loop))
                assign_role(part, in_loop);
            else
                copy(part);
        }
    }

    /// Copies often disagree on a test of data, so that is a guard only where nothing else would fuse.
    bool is_guard(node_id branch) const {
        const node_id condition = tree_.child(branch, 0);
        if (first_write_ <= condition) return false;
        return first_access_ > condition || has_kind(branch, node_kind::return_from) ||
               has_node(branch, [&](node_id id) { return tree_.is_loop(id); });
    }

    /// The copies are expected to go the way that has more code.
    void guard(node_id branch) {
        const std::span<const node_id> parts = tree_.children(branch);
        const bool has_else = parts.size() == 3;
        const std::size_t skipped = has_kind(parts[1], node_kind::return_from) ? body_ - branch : 0;
        const bool holds = tree_.nodes_in(parts[1]) > skipped + (has_else ? tree_.nodes_in(parts[2]) : 0);
        plan_.roles[branch] = holds ? fusion_role::guard_true : fusion_role::guard_false;
        copy(parts[0]);
        if (holds || has_else) assign_role(parts[holds ? 1 : 2], false);
    }

    /// What is assigned once for each copy is varying, and a loop that the copies leave apart cannot be
    /// fused.
    void copy(node_id root) {
        plan_.roles[root] = fusion_role::copied;
        if (tree_[root].kind == node_kind::declarator) add_to(plan_.varying, tree_[root].symbol);
        for (node_id id = tree_[root].first_descendant; id <= root; ++id) {
            const node_kind kind = tree_[id].kind;
            returns_apart_ |= kind == node_kind::return_from;
            if (kind == node_kind::break_out || kind == node_kind::continue_loop) {
                const node_id left = target_of(id);
                if (!tree_.is_within(left, root)) add_to(left_apart_, left);
            }
            if (kind != node_kind::variable) continue;
            const place_use use = tree_.use_of(tree_.innermost_part(id));
            if (use == place_use::write || use == place_use::update) add_to(plan_.varying, tree_[id].symbol);
        }
    }

    node_id target_of(node_id jump) const {
        const bool leaves_switch = tree_[jump].kind == node_kind::break_out;
        node_id around = jump;
        while (around != body_ && around != no_id && !tree_.is_loop(around) &&
               !(leaves_switch && tree_[around].kind == node_kind::switch_on))
            around = tree_[around].parent;
        return around == no_id ? jump : around;
    }

    void add_to(id_set& set, std::uint32_t id) {
        grew_ |= !set.contains(id);
        set.add(id);
    }

    const kernel_summary& summary_;
    const parsed_source& source_;
    const syntax_tree& tree_;
    node_id body_;
    bool across_;
    bool down_;
    fusion_plan plan_;
    id_set seeds_;
    id_set left_apart_;  ///< Loops.
    node_id first_write_ = no_id;
    node_id first_access_ = no_id;
    bool grew_ = false;
    bool returns_apart_ = false;
};

}  // namespace clsafe::detail
