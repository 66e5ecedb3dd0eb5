// Walks the statements of everything a kernel reaches, until it is settled where each pointer may point and
// which loops depend on the contents of memory.
#pragma once

#include <set>

#include "expressions.hpp"
#include "strides.hpp"

namespace clsafe::detail {

struct loop {
    token_range statement{};  ///< With its pragmas.
    token_range repeated{};
    token_range condition{};  ///< For a backward `goto`: the whole statement.
    std::uint32_t reached = 0;
    bool is_goto = false;
    bool dependent =
        false;            ///< When it ends depends on memory, so that a suppressed access could make it spin.
    bool closed = false;  ///< Nothing that it reads can prolong it, and it is left only at its end.
    std::string_view function{};
    counted_loop counted{};  ///< Has no indices unless the loop is closed and has no other inside.
};

struct pointer_flow {
    std::vector<access> accesses;  ///< Only those that lead into arguments of one address space.
    std::vector<loop> loops;       ///< A loop comes after those inside it.
    /// For each `__constant` keyword: where the pointers that it qualifies point.
    std::map<std::size_t, origin_set> constant_keywords;
    origin_set written = 0;
    origin_set untraced = 0;
    /// Arguments that share a moved pointer: an overrun from one that lands in another is not seen.
    origin_set confusable = 0;
    origin_set steering = 0;  ///< Arguments whose contents may decide an address or a branch.
    bool may_spin = false;    ///< A loop may wait for another work-group.
    std::optional<source_failure> failure;
};

class flow_walker final : expression_walker {
public:
    /// `pointers` has the address space of each pointer parameter, and `slots` each parameter's place in it.
    static pointer_flow run(const unit& source, const reach& reached, std::span<const binding> pointers,
                            std::span<const int> slots) {
        pointer_flow out;
        try {
            variable_table variables{source, pointers};
            flow_walker walker{source, variables, reached, out};
            walker.start(slots);
            walker.settle();
            walker.conclude();
        } catch (source_failure& failure) {
            out = {};
            out.failure = std::move(failure);
            out.untraced = out.steering = ~origin_set{0};
            out.may_spin = (reached.all & uses::loop) != 0 &&
                           (reached.all & (uses::atomic | uses::volatile_global)) != 0;
        }
        return out;
    }

private:
    flow_walker(const unit& source, variable_table& variables, const reach& reached, pointer_flow& out)
        : expression_walker{source, variables}, reached_{reached}, out_{out} {}

    void start(std::span<const int> slots) {
        for (const token_range r : u_.declarations)
            if (u_[r.end - 1].is(';') && starts_type(r.begin)) declaration({r.begin, r.end - 1}, true);
        // Here, no caller's variable hides a type's name.
        for (const function& f : u_.functions) {
            if (!reached_.reaches(u_[f.name].text)) continue;
            result_of(f);
            for (const token_range p : u_.parameters_of(f)) variables_.described(p);
        }
        const std::vector<token_range> parameters = u_.parameters_of(u_.functions[reached_.functions[0]]);
        for (std::size_t i = 0; i < parameters.size() && i < slots.size(); ++i) {
            if (slots[i] < 0) continue;
            variable& p = variables_.described(parameters[i]);
            const origin_set own = origin_set{1} << std::min<std::size_t>(static_cast<std::size_t>(slots[i]),
                                                                          max_traced_pointers);
            variables_.add(p, p.holds_pointers ? elsewhere : own);
            if (p.holds_pointers || p.levels == 0) variables_.untraced |= own;
        }
    }

    void settle() {
        for (int pass = 0; variables_.changed || pass == 0; ++pass) {
            if (pass == 64) throw source_failure{"its pointers pass through too many variables"};
            // Values may pass through far longer chains than pointers do.
            if (pass == 24) variables_.for_each([](variable& v) { v.inputs = ~origin_set{0}; });
            variables_.changed = forges_pointers_ = false;
            accesses_.clear();
            out_.loops.clear();
            for (const std::size_t index : reached_.functions) walk(u_.functions[index]);
        }
    }

    void conclude() {
        out_.untraced = variables_.untraced | (forges_pointers_ ? as_numbers_ : 0);
        for (const access& a : accesses_) {
            if (a.is == access::form::dropped) continue;
            if (a.write && std::has_single_bit(a.origins)) out_.written |= a.origins;
            if (a.base.empty() && !std::has_single_bit(a.origins)) out_.confusable |= a.origins;
            bool one_space = false;
            for (const binding space : {binding::global, binding::constant, binding::local})
                one_space |= (a.origins & ~variables_.in_space(space)) == 0;
            if (one_space)
                out_.accesses.push_back(a);
            else
                out_.untraced |= a.origins;
        }
        // What is stored may be read again, through any pointer.
        out_.steering = steering_ | (steering_ != 0 ? stored_ : 0) | (out_.untraced & ~elsewhere);
        variables_.for_each([&](const variable& v) {
            for (const std::size_t position : v.constant_keywords)
                out_.constant_keywords[position] |= v.origins;
        });
    }

    void walk(const function& f) {
        current_ = &f;
        function_ = u_[f.name].text;
        labels_.clear();
        // With a goto, any statement may be skipped or repeated on any condition.
        control_ = 0;
        for (std::size_t i = f.body; i < f.whole.end; ++i)
            if (u_[i].is("goto")) control_ = SIZE_MAX;
        const std::size_t scope = variables_.open_scope();
        for (const token_range p : u_.parameters_of(f))
            variables_.make_visible(variables_.described(p), {u_.read_specifiers(p).end, p.end});
        block(f.body);
        variables_.close_scope(scope);
    }

    void block(std::size_t open) override {
        const std::size_t scope = variables_.open_scope();
        for (std::size_t i = open + 1; i < u_.partner(open);) i = statement(i);
        variables_.close_scope(scope);
    }

    std::size_t find(char symbol, std::size_t from) {
        for (; !u_[from].is(symbol); from = u_.partner(from) + 1)
            if (!u_[from] || u_[from].closes()) at_ = from, fail();
        return from;
    }

    /// Whether a pragma holds for the rest of its block, and not for one statement.
    static bool is_for_block(std::string_view pragma) {
        for (const char* mark : {"OPENCL", "STDC", "clang fp", "float_control", "diagnostic"})
            if (contains(pragma, mark)) return true;
        return false;
    }

    /// Skips labels, pragmas and attributes. `start` is left after those that are no part of the statement.
    std::size_t skip_preamble(std::size_t& start) {
        for (std::size_t i = start;;) {
            if (u_[i].kind == token_kind::pragma) {
                if (is_for_block(u_[i++].text)) start = i;
            } else if (u_[i].is_attribute() || u_[i].is("_Pragma")) {
                const bool for_block = is_for_block(u_[i + 2].text);
                i = u_.partner(i + 1) + 1;
                if (for_block) start = i;
            } else if (u_[i].is("case") || (u_[i].is_word() && u_[i + 1].is(':'))) {
                labels_.emplace(u_[i].text, i);
                ++openings_;
                start = i = find(':', i) + 1;
            } else {
                return i;
            }
        }
    }

    /// Whether the condition depends on memory.
    bool decides(token_range condition) {
        full(condition);
        steering_ |= seen_;
        return seen_ != 0;
    }

    /// Returns where the next statement starts.
    std::size_t statement(std::size_t start) {
        const nesting level{depth_};
        const std::size_t outer = control_;
        std::size_t i = skip_preamble(start);
        for (; u_[i].is("if"); i = skip_preamble(start)) {
            if (decides(u_.inside(i + 1))) control_ = std::max(control_, i);
            i = statement(u_.partner(i + 1) + 1);
            if (!u_[i].is("else")) return control_ = outer, i;
            start = i + 1;
        }
        const std::size_t end = unconditional(start, i);
        control_ = outer;
        return end;
    }

    std::size_t unconditional(std::size_t start, std::size_t i) {
        const token& t = u_[i];
        if (t.is('}')) return i;
        if (t.is('{')) return block(i), u_.partner(i) + 1;
        if (t.is("for") || t.is("while") || t.is("do")) return any_loop(start, i);
        if (t.is("switch")) return body(i, u_.partner(i + 1) + 1, decides(u_.inside(i + 1)), {});
        const std::size_t end = find(';', i);
        if (one_of(t.text, "return goto break continue")) {
            jump(i, end);
        } else if (one_of(t.text, "asm __asm __asm__")) {
            for (std::size_t j = i; j < end; ++j)
                if (variable* v = variables_.find(u_[j].text); v != nullptr && !v->is_type)
                    address_of({.origins = v->origins, .levels = v->levels, .place = v, .owner = v});
        } else if (!t.is("_Static_assert")) {
            simple({i, end});
        }
        return end + 1;
    }

    void jump(std::size_t i, std::size_t end) {
        for (std::size_t k = enclosing_.size(); k-- > 0 && enclosing_[k] < control_;) {
            variables_.changed |= cut_short_.insert(enclosing_[k]).second;
            if (u_[i].is("break")) break;
        }
        openings_ += u_[i].is("return") || u_[i].is("goto") ? 1U : 0U;
        if (u_[i].is("return")) {
            variable& result = result_of(*current_);
            variables_.assign(&result, full({i + 1, end}));
            variables_.grow(result.inputs, seen_ | (control_ != 0 ? elsewhere : 0));
        }
        if (const auto label = labels_.find(u_[i + 1].text); u_[i].is("goto") && label != labels_.end())
            note({.repeated = {label->second, end},
                  .condition = {i, end + 1},
                  .is_goto = true,
                  .dependent = true});
    }

    void simple(token_range r) {
        const token& first = u_[r.begin];
        // Two words in a row, or an unknown word and a star, start with one of the driver's types.
        const bool unknown_type = first.is_word() && variables_.find(first.text) == nullptr &&
                                  (u_[r.begin + 1].is_word() || u_[r.begin + 1].is('*'));
        if (!r.empty() && (starts_type(r.begin) || unknown_type))
            declaration(r, false);
        else
            full(r);
    }

    void declaration(token_range r, bool top_level) {
        const token_range type{r.begin, u_.read_specifiers(r).end};
        variables_.declare_members(type);
        for (const token_range item : u_.split({type.end, r.end}, ',')) {
            if (item.empty()) continue;
            const token_range declarator = u_.split(item, '=').front();
            if (u_[u_.declared_name(declarator) + 1].is('(')) at_ = item.begin, fail();  // a local prototype
            variable& v = variables_.described(type, declarator);
            variables_.make_visible(v, declarator);
            if (v.is_type) continue;
            if (v.levels > 0 && (v.stars == 0 || top_level)) variables_.add(v, elsewhere);
            v.own_array = v.levels > 0 && v.stars == 0 && (v.allowed == ~origin_set{0} || top_level);
            if (v.levels == 0 && v.allowed != ~origin_set{0} && !top_level) variables_.escape(v);  // __local
            if (top_level || declarator.end == item.end) continue;
            seen_ = read_ = 0;
            initialise(v, {declarator.end + 1, item.end});
            write_to({.owner = &v}, 0);
        }
    }

    /// Walks the body of the loop or switch that is known by the position `id`.
    std::size_t body(std::size_t id, std::size_t begin, bool dependent, token_range step) {
        if (dependent || cut_short_.contains(id)) control_ = std::max(control_, id);
        enclosing_.push_back(id);
        full(step);
        const std::size_t end = statement(begin);
        enclosing_.pop_back();
        return end;
    }

    std::size_t any_loop(std::size_t start, std::size_t i) {
        const std::size_t scope = variables_.open_scope(), openings = openings_;
        loop l;
        token_range step;
        const std::size_t loops_before = out_.loops.size();
        std::size_t accesses_before = 0;
        if (u_[i].is("do")) {
            const std::size_t keyword = body(i, i + 1, false, {});
            if (!u_[keyword].is("while")) at_ = i, fail();
            l.condition = u_.inside(keyword + 1);
            l.repeated = {i, find(';', l.condition.end + 1) + 1};
            if (decides(l.condition)) variables_.changed |= cut_short_.insert(i).second;
        } else {
            l.condition = u_.inside(i + 1);
            if (u_[i].is("for")) {
                const std::vector<token_range> parts = u_.split(l.condition, ';');
                if (parts.size() != 3) at_ = i, fail();
                simple(parts[0]);
                l.condition = parts[1], step = parts[2];
            }
            l.dependent = decides(l.condition);
            accesses_before = accesses_.size();
            l.repeated = {l.condition.begin,
                          body(l.condition.begin, u_.partner(i + 1) + 1, l.dependent, step)};
        }
        l.statement = {start, l.repeated.end};
        const bool cut_short = cut_short_.contains(l.repeated.begin);
        l.dependent |= cut_short;
        const bool counted = !l.dependent || (!cut_short && is_counted(l, step));
        l.closed = counted && openings == openings_;
        // Beside a barrier, PoCL miscompiles a branch between two versions of a loop.
        if (l.closed && u_[i].is("for") && out_.loops.size() == loops_before && !reached_.may_wait() &&
            statement_values_ == 0 && (reached_.called_in(l.repeated) & uses::loop) == 0)
            l.counted = stride_finder::run(u_, variables_, i, {step.end + 1, l.repeated.end},
                                           std::span{accesses_}.subspan(accesses_before));
        if (l.condition.end != l.condition.begin + 1 || !u_[l.condition.begin].is("0")) note(l, counted);
        variables_.close_scope(scope);
        return l.statement.end;
    }

    /// Whether its trip count is fixed before it starts: the condition and the step use only plain variables
    /// that the body leaves alone.
    bool is_counted(const loop& l, token_range step) {
        for (std::size_t i = l.condition.begin; i < step.end; ++i) {
            const variable* v = u_[i].is_word() ? variables_.find(u_[i].text) : nullptr;
            if (!u_.functions_named(u_[i].text).empty()) return false;
            if (v == nullptr) continue;
            if (v->levels > 0 || v->escaped || (v->changed_at > step.end && v->changed_at < l.repeated.end))
                return false;
        }
        return !step.empty();
    }

    void note(loop l, bool counted = false) {
        l.reached = reached_.called_in(l.repeated) | (reached_.all & uses::volatile_global);
        if (counted) l.reached &= ~(uses::atomic | uses::volatile_global);
        l.closed &= (l.reached & uses::loop) == 0;
        l.function = function_;
        openings_ += l.dependent ? 1U : 0U;
        out_.may_spin |= (l.reached & (uses::atomic | uses::volatile_global)) != 0;
        out_.loops.push_back(l);
    }

    const reach& reached_;
    pointer_flow& out_;
    const function* current_ = nullptr;
    std::map<std::string_view, std::size_t> labels_;
    std::vector<std::size_t> enclosing_;
    std::set<std::size_t> cut_short_;  ///< Loops and switches that memory can end other than by their head.
    std::size_t openings_ = 0;         ///< A count of the labels, returns, gotos and dependent loops so far.
};

}  // namespace clsafe::detail
