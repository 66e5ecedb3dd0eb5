// Walks the statements of everything a kernel reaches, until it is settled where each pointer may point.
#pragma once

#include <set>

#include "expressions.hpp"

namespace clsafe::detail {

struct loop {
    token_range condition;  ///< For a backward `goto`: the whole statement.
    std::uint32_t reached = 0;
    bool is_goto = false;
    bool counted = false;  ///< It ends whatever the memory holds.
    std::string_view function;
};

struct pointer_flow {
    std::vector<access> accesses;  ///< Only those that lead into arguments of one address space.
    std::vector<loop> loops;
    std::map<std::size_t, origin_set>
        constant_keywords;  ///< Where the pointers that each one qualifies point.
    origin_set written = 0;
    origin_set untraced = 0;
    bool may_spin = false;  ///< A loop may wait for another work-group.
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
            walker.settle(slots);
            walker.conclude();
        } catch (source_failure& failure) {
            out = {};
            out.failure = std::move(failure);
            out.untraced = ~origin_set{0};
            out.may_spin = (reached.all & uses::loop) != 0 &&
                           (reached.all & (uses::atomic | uses::volatile_global)) != 0;
        }
        return out;
    }

private:
    flow_walker(const unit& source, variable_table& variables, const reach& reached, pointer_flow& out)
        : expression_walker{source, variables}, reached_{reached}, out_{out} {}

    void settle(std::span<const int> slots) {
        for (const token_range r : u_.declarations)
            if (u_[r.end - 1].is(';') && starts_type(r.begin)) declaration({r.begin, r.end - 1}, true);
        const std::vector<token_range> parameters = u_.parameters_of(u_.functions[reached_.functions[0]]);
        for (std::size_t i = 0; i < parameters.size() && i < slots.size(); ++i) {
            if (slots[i] < 0) continue;
            variable& p = variables_.described(parameters[i]);
            const origin_set own = origin_set{1} << std::min<std::size_t>(static_cast<std::size_t>(slots[i]),
                                                                          max_traced_pointers);
            variables_.add(p, p.holds_pointers ? elsewhere : own);
            if (p.holds_pointers || p.levels == 0) variables_.untraced |= own;
        }
        for (int pass = 0; variables_.changed || pass == 0; ++pass) {
            if (pass == 64) throw source_failure{"its pointers pass through too many variables"};
            variables_.changed = false;
            accesses.clear();
            out_.loops.clear();
            for (const std::size_t index : reached_.functions) walk(u_.functions[index]);
        }
    }

    void conclude() {
        out_.untraced = variables_.untraced;
        for (const access& a : accesses) {
            if (a.is == access::form::dropped) continue;
            if (a.write && std::has_single_bit(a.origins)) out_.written |= a.origins;
            bool one_space = false;
            for (const binding space : {binding::global, binding::constant, binding::local})
                one_space |= (a.origins & ~variables_.in_space(space)) == 0;
            if (one_space)
                out_.accesses.push_back(a);
            else
                out_.untraced |= a.origins;
        }
        for (const auto& [position, v] : variables_.constant_keywords)
            out_.constant_keywords[position] |= v->origins;
    }

    void walk(const function& f) {
        current_ = &f;
        function_ = u_[f.name].text;
        labels_.clear();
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

    /// Skips labels, pragmas and attributes.
    std::size_t skip_preamble(std::size_t i) {
        for (;;) {
            if (u_[i].kind == token_kind::pragma) {
                ++i;
            } else if (u_[i].is_attribute() || u_[i].is("_Pragma")) {
                i = u_.partner(i + 1) + 1;
            } else if (u_[i].is("case") || (u_[i].is_word() && u_[i + 1].is(':'))) {
                labels_.emplace(u_[i].text, i);
                i = find(':', i) + 1;
            } else {
                return i;
            }
        }
    }

    /// Returns where the next statement starts.
    std::size_t statement(std::size_t i) {
        const nesting level{depth_};
        for (i = skip_preamble(i); u_[i].is("if") || u_[i].is("switch"); i = skip_preamble(i + 1)) {
            const bool is_if = u_[i].is("if");
            whole(u_.inside(i + 1));
            i = statement(u_.partner(i + 1) + 1);
            if (!is_if || !u_[i].is("else")) return i;
        }
        const token& t = u_[i];
        if (t.is('}')) return i;
        if (t.is('{')) return block(i), u_.partner(i) + 1;
        if (t.is("for")) return for_loop(i);
        if (t.is("while") || t.is("do")) return while_loop(i);
        const std::size_t end = find(';', i);
        if (t.is("return")) {
            variables_.assign(&result_of(*current_), whole({i + 1, end}));
        } else if (t.is("goto")) {
            if (const auto label = labels_.find(u_[i + 1].text); label != labels_.end())
                note_loop({i, end + 1}, {label->second, end}, false).is_goto = true;
        } else if (one_of(t.text, "asm __asm __asm__")) {
            for (std::size_t j = i; j < end; ++j)
                if (const variable* v = variables_.find(u_[j].text); v != nullptr && v->levels > 0)
                    variables_.untraced |= v->origins;
        } else if (!one_of(t.text, "break continue _Static_assert")) {
            simple({i, end});
        }
        return end + 1;
    }

    void simple(token_range r) {
        const token& first = u_[r.begin];
        // Two words in a row, or an unknown word and a star, start with one of the driver's types.
        const bool unknown_type = first.is_word() && variables_.find(first.text) == nullptr &&
                                  (u_[r.begin + 1].is_word() || u_[r.begin + 1].is('*'));
        if (!r.empty() && (starts_type(r.begin) || unknown_type))
            declaration(r, false);
        else
            whole(r);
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
            if (!v.is_type && v.levels > 0 && (v.stars == 0 || top_level)) variables_.add(v, elsewhere);
            if (!top_level && declarator.end < item.end) initialise(v, {declarator.end + 1, item.end});
        }
    }

    std::size_t for_loop(std::size_t i) {
        const std::vector<token_range> parts = u_.split(u_.inside(i + 1), ';');
        if (parts.size() != 3) at_ = i, fail();
        const std::size_t scope = variables_.open_scope();
        simple(parts[0]);
        whole(parts[1]);
        whole(parts[2]);
        const std::size_t end = statement(u_.partner(i + 1) + 1);
        variables_.close_scope(scope);
        note_loop(parts[1], {parts[1].begin, end}, is_counted(parts[1], parts[2]));
        return end;
    }

    std::size_t while_loop(std::size_t i) {
        const bool test_first = u_[i].is("while");
        const std::size_t keyword = test_first ? i : statement(i + 1);
        if (!u_[keyword].is("while")) at_ = i, fail();
        const token_range condition = u_.inside(keyword + 1);
        whole(condition);
        const std::size_t end = test_first ? statement(condition.end + 1) : find(';', condition.end + 1) + 1;
        if (condition.end != condition.begin + 1 || !u_[condition.begin].is("0"))
            note_loop(condition, {i, end}, false);
        return end;
    }

    /// A comparison of plain variables, one of which moves by a step that no memory access can spoil.
    bool is_counted(token_range condition, token_range step) {
        const std::vector<token_range> steps = u_.split(step, ',');
        if (steps.empty()) return false;
        const token_range first = steps.front();
        const token& counter = u_[first.begin + (u_[first.begin].is_increment() ? 1 : 0)];
        if (!u_[first.begin].is_increment() && !u_[first.begin + 1].is_increment() &&
            !one_of(u_[first.begin + 1].text, "+= -="))
            return false;
        for (std::size_t i = first.begin + 2; i < first.end; ++i)
            if (u_[i].is_word() && !u_[i].text.starts_with("get_")) return false;
        bool compared = false, mentioned = false;
        for (std::size_t i = condition.begin; i < condition.end; ++i) {
            const variable* v = u_[i].is_word() ? variables_.find(u_[i].text) : nullptr;
            if (u_[i].is("||") || (v != nullptr && v->levels > 0)) return false;
            compared |= one_of(u_[i].text, "< > <= >=");
            mentioned |= u_[i].is(counter.text);
        }
        return compared && mentioned;
    }

    loop& note_loop(token_range condition, token_range extent, bool counted) {
        std::uint32_t inside = reached_.called_in(extent);
        if (!counted) inside |= reached_.all & uses::volatile_global;
        out_.may_spin |= (inside & (uses::atomic | uses::volatile_global)) != 0;
        return out_.loops.emplace_back(loop{condition, inside, false, counted, function_});
    }

    const reach& reached_;
    pointer_flow& out_;
    const function* current_ = nullptr;
    std::map<std::string_view, std::size_t> labels_;
};

}  // namespace clsafe::detail
