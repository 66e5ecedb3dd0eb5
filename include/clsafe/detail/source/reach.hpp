// What a kernel reaches through its helpers, and so what the library may do with it.
#pragma once

#include <cstdint>
#include <map>

#include "../../report.hpp"
#include "unit.hpp"

namespace clsafe::detail {

namespace uses {
enum : std::uint32_t {
    group = 1 << 0,    ///< Anything that depends on the size or membership of the work-group.
    barrier = 1 << 1,  ///< Anything that a whole group must reach together.
    local_size = 1 << 2,
    local_array = 1 << 3,  ///< `__local` memory declared in a body.
    position = 1 << 4,     ///< A built-in that a slice or a padded range would falsify.
    loop = 1 << 5,
    atomic = 1 << 6,
    volatile_global = 1 << 7,
    unknown = 1 << 8,
    raw_position = 1 << 9,  ///< A position read past the built-ins, which no rewriting can mend.
    state = 1 << 10,        ///< A static variable.
    double_type = 1 << 11,
    whole_range = 1 << 12,  ///< A position that a global offset cannot keep right: any but `get_global_id`.
};
}

inline bool is_position_builtin(std::string_view name) {
    return name.starts_with("get_") && one_of(name,
                                              "get_global_id get_global_size get_global_offset get_group_id "
                                              "get_num_groups get_global_linear_id");
}

/// What calling a function that the source does not define implies. The program builds, so it is the
/// driver's.
inline std::uint32_t uses_of_builtin(std::string_view name) {
    if (name == "get_global_id") return uses::position;
    if (is_position_builtin(name))
        return uses::position | uses::whole_range | (contains(name, "group") ? uses::group : 0U);
    if (name == "get_local_size" || name == "get_enqueued_local_size") return uses::group | uses::local_size;
    if (name.starts_with("get_") && (contains(name, "local") || contains(name, "sub_group")))
        return uses::group;
    if (name.starts_with("__builtin_") || name.starts_with("__nvvm_") || name.starts_with("__spirv_")) {
        const std::string lower = lower_case(name);
        for (const char* part : {"ctaid", "group_id", "groupid", "grid", "global", "dispatch"})
            if (contains(lower, part)) return uses::raw_position;
        return name.starts_with("__builtin_") &&
                       one_of(name.substr(10),
                              "expect assume astype choose_expr types_compatible_p offsetof unreachable")
                   ? 0U
                   : uses::unknown;
    }
    if (contains(name, "barrier") || contains(name, "work_group") || contains(name, "sub_group") ||
        name == "wait_group_events")
        return uses::group | uses::barrier;
    if (name.starts_with("atom")) return uses::atomic;
    if (name == "enqueue_kernel") return uses::raw_position;  // Its block has a range of its own.
    const bool vendor =
        (name.starts_with("__") &&
         !one_of(name, "__attribute__ __attribute __typeof__ __typeof __alignof__ __alignof")) ||
        name.starts_with("intel_") || name.starts_with("arm_") || name.starts_with("qcom_");
    return vendor ? uses::unknown : 0U;
}

class reach {
public:
    /// Indices into `unit::functions`: the kernel first, then the definitions that it reaches.
    std::vector<std::size_t> functions;
    std::uint32_t all = 0;

    reach(const unit& source, const function& kernel) : source_{&source} {
        visit(static_cast<std::size_t>(&kernel - source.functions.data()));
        for (std::size_t next = 0; next < functions.size(); ++next) scan(source.functions[functions[next]]);
        spread(uses_);
        all = of(source[kernel.name].text);
        if (source.has_mutable_globals) all |= uses::state;
    }

    kernel_kind kind() const {
        if ((all & (uses::state | uses::raw_position)) != 0) return kernel_kind::sealed;
        if ((all & uses::unknown) != 0) return kernel_kind::unclear;
        return (all & uses::group) != 0 ? kernel_kind::cooperative : kernel_kind::independent;
    }

    /// Whether the kernel as written can run whole groups of its range, given a global offset.
    bool runs_at_offset() const {
        return (all & (uses::whole_range | uses::unknown | uses::raw_position)) == 0;
    }

    /// Whether it may have a barrier, so that no work-item can be made to leave early.
    bool may_wait() const { return (all & (uses::barrier | uses::unknown)) != 0; }

    bool reaches(std::string_view name) const { return uses_.contains(name); }

    /// Whether token `i` is the name in a call.
    bool is_call(std::size_t i) const {
        const unit& u = *source_;
        return u[i].is_word() && u[i + 1].is('(') && !u[i - 1].is('.') && !u[i - 1].is("->");
    }

    /// What the calls in a range reach.
    std::uint32_t called_in(token_range r) const {
        std::uint32_t found = 0;
        for (std::size_t i = r.begin; i < r.end; ++i)
            if (is_call(i)) found |= of((*source_)[i].text);
        return found;
    }

    /// Adds each function's flags to those of all its callers.
    void spread(std::map<std::string_view, std::uint32_t>& flags) const {
        std::vector<std::string_view> changed;
        changed.reserve(flags.size());
        for (const auto& entry : flags) changed.push_back(entry.first);
        while (!changed.empty()) {
            const std::string_view callee = changed.back();
            changed.pop_back();
            for (auto [call, end] = callers_.equal_range(callee); call != end; ++call) {
                const std::uint32_t before = flags[call->second];
                if ((flags[call->second] |= flags[callee]) != before) changed.push_back(call->second);
            }
        }
    }

    std::uint32_t of(std::string_view name) const {
        const auto found = uses_.find(name);
        return found == uses_.end() ? uses_of_builtin(name) : found->second;
    }

private:
    void visit(std::size_t index) {
        functions.push_back(index);
        uses_.emplace((*source_)[source_->functions[index].name].text, 0);
    }

    void scan(const function& f) {
        const unit& u = *source_;
        const std::string_view self = u[f.name].text;
        std::uint32_t found = 0;
        for (std::size_t i = f.open; i < f.whole.end; ++i) {
            if (!u[i].is_word()) continue;
            if (u[i].is_attribute()) {
                i = u.partner(i + 1);
            } else if (one_of(u[i].text, "asm __asm __asm__")) {
                found |= assembly(i);
            } else {
                found |= word(i, f);
                if (is_call(i) && !unit::is_qualifier(u[i])) found |= call(u[i].text, self);
                if (is_bracketed_call(i)) found |= uses::raw_position;
            }
        }
        uses_[self] |= found;
    }

    std::uint32_t word(std::size_t i, const function& f) const {
        const unit& u = *source_;
        if (one_of(u[i].text, "for while goto"))
            return u[i].is("while") && u[i + 2].is("0") && u[i + 3].is(')') ? 0U : uses::loop;
        if (u[i].is_keyword("local") || names_local_type(u[i].text, 0))
            return uses::group | (i > f.body && !declares_pointer(i) ? uses::local_array : 0U);
        if (u[i].is("static") && i > f.body) return is_constant(i) ? 0U : uses::state;
        if (builtin_named(u[i].text).element == scalar::f64) return uses::double_type;
        if (!u[i].is("volatile") && !contains(u.find(u[i].text).text, "volatile")) return 0;
        for (std::size_t j = i - std::min<std::size_t>(i, 3); j <= i + 3; ++j)
            if (u[j].is_keyword("local")) return 0;
        return uses::volatile_global;
    }

    /// `(f)(x)`, where it matters that `f` is called.
    bool is_bracketed_call(std::size_t i) const {
        const unit& u = *source_;
        std::size_t after = i + 1;
        while (u[after].is(')') && u.partner(2 * i - after) == after) ++after;
        return after > i + 1 && u[after].is('(') &&
               (!u.functions_named(u[i].text).empty() ||
                (uses_of_builtin(u[i].text) & (uses::position | uses::group)) != 0);
    }

    /// Whether the words of a declaration, of which this is one, say so.
    bool is_constant(std::size_t i) const {
        const unit& u = *source_;
        for (std::size_t j = i - 1; j < i + 8 && (j < i || u[j].is_word()); ++j)
            if (u[j].is_keyword("constant") || u[j].is("const")) return true;
        return false;
    }

    bool names_local_type(std::string_view name, int depth) const {
        lexer in{depth < 8 ? source_->find(name).text : std::string_view{}};
        for (token t = in.next(); t; t = in.next())
            if (t.is_keyword("local") || (t.is_word() && !t.is(name) && names_local_type(t.text, depth + 1)))
                return true;
        return false;
    }

    bool declares_pointer(std::size_t i) const {
        for (const std::size_t end = i + 8; i < end && (*source_)[i].is_word();) ++i;
        return (*source_)[i].is('*');
    }

    std::uint32_t assembly(std::size_t i) const {
        const unit& u = *source_;
        const std::size_t open = u[i + 1].is('(') ? i + 1 : i + 2;
        const std::string text = u.spelling({i, std::min(u.partner(open), u.size())});
        return uses::unknown |
               (contains(text, "ctaid") || contains(text, "envreg") ? uses::raw_position : 0U);
    }

    std::uint32_t call(std::string_view callee, std::string_view caller) {
        const std::vector<std::size_t>& candidates = source_->functions_named(callee);
        if (!reaches(callee))
            for (const std::size_t index : candidates)
                if (source_->functions[index].body != 0) visit(index);
        if (!reaches(callee)) return uses_of_builtin(callee) | (candidates.empty() ? 0U : uses::unknown);
        callers_.emplace(callee, caller);
        return 0;
    }

    const unit* source_;
    std::map<std::string_view, std::uint32_t> uses_;
    std::multimap<std::string_view, std::string_view> callers_;
};

}  // namespace clsafe::detail
