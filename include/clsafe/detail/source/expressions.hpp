// Follows pointers through expressions. It knows which values are pointers and where they point, which depend
// on the contents of memory, and nothing else about types.
#pragma once

#include "accesses.hpp"

namespace clsafe::detail {

class expression_walker : protected access_recorder {
protected:
    using access_recorder::access_recorder;
    ~expression_walker() = default;
    virtual void block(std::size_t open) = 0;

    /// An expression that is no part of another. Afterwards `seen_` is what its value depends on.
    operand full(token_range r) {
        seen_ = read_ = 0;
        return last_value_ = whole(r);
    }

    void initialise(variable& v, token_range r) {
        if (!u_[r.begin].is('{')) return variables_.assign(&v, whole(r));
        for (token_range item : u_.split(u_.inside(r.begin), ',')) {
            if (u_[item.begin].is('.') || u_[item.begin].is('['))
                item.begin = u_.split(item, '=').front().end + 1;
            if (item.begin >= item.end) continue;
            if (u_[item.begin].is('{'))
                initialise(v, item);
            else if (item.end > item.begin + 1 || u_[item.begin].kind != token_kind::number)
                variables_.assign_in_braces(v, whole(item));
        }
    }

    bool starts_type(std::size_t i) {
        const token& t = u_[i];
        if (!t.is_word()) return false;
        if (const variable* v = variables_.find(t.text)) return v->is_type;
        if (unit::is_qualifier(t) || unit::is_typeof(t) || t.is_attribute() || builtin_named(t.text))
            return true;
        if (one_of(t.text, "void bool unsigned signed struct union enum cl_mem_fence_flags")) return true;
        return (t.text.ends_with("_t") || t.text.starts_with("atomic_")) && !u_[i + 1].is('(');
    }

    variable& result_of(const function& f) { return variables_.described({f.whole.begin, f.name}); }

    [[noreturn]] void fail() const {
        throw source_failure{
            join({"the code at line ", u_[at_].line, " is of a form that is not understood"})};
    }

    std::size_t at_ = 0;
    int depth_ = 0;
    int statement_values_ = 0;   ///< Around this point. One may be the argument of a macro of the driver's.
    origin_set as_numbers_ = 0;  ///< Arguments whose address is cast to a number.
    bool forges_pointers_ = false;  ///< A number of unknown descent is cast to a pointer.

private:
    const token& peek() const { return u_[at_ < end_ ? at_ : u_.size()]; }
    token_range brackets() {
        const token_range inside = u_.inside(at_);
        at_ = inside.end + 1;
        return inside;
    }

    operand whole(token_range r) {
        if (r.begin >= r.end) return {};
        const std::size_t resume = at_, outer_end = end_;
        at_ = r.begin, end_ = r.end;
        const operand result = list();
        if (at_ != r.end) fail();
        at_ = resume, end_ = outer_end;
        return result;
    }

    operand list() {
        operand result = assignment();
        while (peek().is(',')) ++at_, result = assignment(), result.base = {};
        return result;
    }

    operand assignment() {
        const nesting level{depth_};
        const operand left = binary();
        if (peek().is('?')) return choice(left);
        if (!peek().is_assignment()) return left;
        const std::size_t sign = at_++;
        const origin_set outer = std::exchange(read_, 0);
        const operand right = assignment();
        read_ |= outer;
        write_to(left, sign);
        if (u_[sign].is('=') || left.levels == 0)
            variables_.assign(left.place, right);
        else if (left.place != nullptr)
            variables_.move(*left.place, drift::moved);
        return {.origins = left.origins | (u_[sign].is('=') ? right.origins : 0), .levels = left.levels};
    }

    operand choice(const operand& condition) {
        ++at_;
        steering_ |= read_;
        const operand yes = peek().is(':') ? condition : list();
        if (!peek().is(':')) fail();
        ++at_;
        const operand no = assignment();
        operand result{yes.origins | no.origins, std::max(yes.levels, no.levels), drift::recast};
        for (const operand& side : {yes, no}) {
            result.drifted = std::max(result.drifted, side.null ? drift::recast : side.drifted);
            if (result.levels > 0 && side.levels == 0 && !side.null) result.origins |= elsewhere;
            if (variable_table::holds_pointers(side)) variables_.lose(side), result.origins |= elsewhere;
        }
        return result;
    }

    // Precedence does not matter: the result is a pointer if only arithmetic is done and a pointer is left.
    operand binary() {
        const operand first = unary();
        operand pointer = first.levels > 0 ? first : operand{};
        origin_set numbers = first.levels > 0 ? 0 : first.origins;
        int pointers = first.levels > 0 ? 1 : 0;
        bool arithmetic = true, any = false;
        for (; peek().kind == token_kind::symbol &&
               one_of(peek().text, "+ - * / % << >> < > <= >= == != & | ^ && ||");
             any = true) {
            const token op = u_[at_++];
            if (op.is("&&") || op.is("||")) steering_ |= read_;
            const operand next = unary();
            arithmetic &= one_of(op.text, "+ - * / %");
            if (next.levels == 0) numbers |= next.origins;
            if (next.levels == 0) continue;
            pointers += op.is('-') ? -1 : 1;
            pointer = {.origins = pointer.origins | next.origins,
                       .levels = next.levels,
                       .base = pointer.levels == 0 ? next.base : token_range{},
                       .place = next.place};
        }
        if (!any) return first;
        if (!arithmetic || pointers < 1) return {numbers};
        return {pointer.origins, pointer.levels, drift::moved, pointer.base, pointer.place};
    }

    /// An operand whose value is used.
    operand unary() {
        const origin_set outer = std::exchange(read_, 0);
        const operand result = prefixed();
        if (result.own_array) variables_.escape(*result.owner);
        depend_on(std::exchange(loaded_, 0));
        read_ |= outer;
        return result;
    }

    operand prefixed() {
        const nesting level{depth_};
        const std::size_t begin = at_;
        const token t = peek();
        if (t.is('(') && starts_type(at_ + 1)) return cast();
        if (t.is_word() && one_of(t.text, "sizeof vec_step __alignof__ __alignof _Alignof"))
            return unevaluated();
        if (!one_of(t.text, "* & + - ! ~ ++ -- __extension__")) {
            const std::size_t recorded = accesses_.size();
            return postfix(begin, recorded, primary());
        }
        ++at_;
        if (t.is('&')) return address_of(prefixed());
        const operand inner = unary();
        if (t.is('*')) return element(inner, {begin, at_}, {}, access::form::element);
        if (t.is_increment()) return stepped(inner, begin);
        return t.is('!') ? operand{} : operand{.origins = inner.origins, .levels = inner.levels};
    }

    operand stepped(const operand& target, std::size_t sign) {
        write_to(target, sign);
        if (target.place != nullptr) variables_.move(*target.place, drift::moved);
        return {.origins = target.origins, .levels = target.levels, .place = target.place};
    }

    operand unevaluated() {
        const std::size_t recorded = accesses_.size();
        const origin_set seen = seen_;
        if (++at_; peek().is('(') && starts_type(at_ + 1))
            brackets();
        else
            prefixed();
        accesses_.resize(recorded);
        seen_ = seen, read_ = loaded_ = 0;
        return {};
    }

    operand cast() {
        const std::size_t begin = at_;
        variable& type = variables_.described(brackets());
        if (peek().is('{')) {
            initialise(type, {at_, u_.partner(at_) + 1});
            brackets();
            return postfix(begin, SIZE_MAX, {type.levels > 0 ? elsewhere | type.origins : 0, type.levels});
        }
        const operand from = unary();
        if (type.levels == 0) {
            if (!u_[begin + 1].is("void")) as_numbers_ |= from.origins;
            return {.origins = from.origins, .null = from.null};
        }
        if (from.levels == 0 && from.origins != 0)
            variables_.add(type, from.origins);
        else
            variables_.assign(&type, from);
        forges_pointers_ |= from.levels == 0 && from.origins == 0 && !from.null;
        if (type.holds_pointers) variables_.lose(from), variables_.add(type, elsewhere);
        return {type.origins, type.levels, from.null ? drift::recast : std::max(from.drifted, drift::recast),
                from.levels > 0 ? from.base : token_range{}};
    }

    operand primary() {
        const token t = peek();
        if (t.is('(')) {
            const token_range inside = brackets();
            return u_[inside.begin].is('{') ? statement_value(inside.begin) : whole(inside);
        }
        if (!t || t.kind == token_kind::symbol || t.kind == token_kind::pragma) fail();
        ++at_;
        if (t.kind == token_kind::literal) {
            while (peek().kind == token_kind::literal) ++at_;
            return t.text[0] == '"' ? operand{elsewhere, 1} : operand{};
        }
        if (variable* const v = t.is_word() ? variables_.find(t.text) : nullptr) {
            depend_on(v->inputs);
            const bool fixed = v->levels > 0 && v->drifted != drift::moved && !v->holds_pointers;
            return {v->origins, v->levels, v->drifted,  fixed ? token_range{at_ - 1, at_} : token_range{},
                    v,          v,         v->own_array};
        }
        if (t.is_word() && peek().is('(')) return call(t.text, u_.split(brackets(), ','));
        return {.null = t.is("0") || t.is("NULL")};
    }

    /// `({ ...; value; })`
    operand statement_value(std::size_t open) {
        const origin_set seen = seen_;
        ++statement_values_, block(open), --statement_values_;
        depend_on(seen | elsewhere);
        if (variable_table::holds_pointers(last_value_)) variables_.lose(last_value_);
        return {.origins = last_value_.origins, .levels = last_value_.levels};
    }

    /// `recorded` is the number of accesses before `begin`.
    operand postfix(std::size_t begin, std::size_t recorded, operand value) {
        for (;;) {
            if (value.levels == 1 && value.drifted == drift::recast && value.base.empty() &&
                recorded == accesses_.size() && is_pure({begin, at_}))
                value.base = {begin, at_};
            if (peek().is('[')) {
                const origin_set loaded = std::exchange(loaded_, 0);
                const token_range text = brackets();
                const operand index = whole(text);
                const bool swapped = value.levels == 0 && !value.is_part && index.levels > 0;
                if (swapped) depend_on(loaded);
                loaded_ = swapped ? 0 : loaded;
                value = element(swapped ? index : value, {begin, at_}, text, access::form::element);
                if (swapped && value.access != 0) accesses_.back().direct = false;
            } else if (peek().is('.') || peek().is("->")) {
                if (peek().is("->")) value = element(value, {begin, at_}, {}, access::form::pointer);
                value = member(value, at_ + 1);
                if (value.levels > 0) depend_on(std::exchange(loaded_, 0));
                at_ += 2;
            } else if (peek().is_increment()) {
                value = stepped(value, at_++);
            } else {
                return value;
            }
        }
    }

    /// Follows `f(&p)`, and `f(pp)` for a pointer to pointers. False if the argument is anything else.
    bool pass_reference(std::string_view callee, std::size_t number, token_range text) {
        const bool address = u_[text.begin].is('&');
        variable* const v =
            text.end == text.begin + (address ? 2 : 1) ? variables_.find(u_[text.end - 1].text) : nullptr;
        if (v == nullptr || v->stars == 0 || v->levels != (address ? 1 : 2) || v->holds_pointers == address)
            return false;
        std::vector<variable*> references;
        bool defined = false;
        for (const std::size_t index : u_.functions_named(callee)) {
            const std::vector<token_range> parameters = u_.parameters_of(u_.functions[index]);
            if (number >= parameters.size()) return false;
            references.push_back(&variables_.described(parameters[number]));
            if (!references.back()->holds_pointers || references.back()->levels != 2) return false;
            defined |= u_.functions[index].body != 0;
        }
        for (variable* reference : references)
            if (defined) variables_.link(*reference, *v);
        depend_on(v->inputs);
        return defined;
    }

    operand call(std::string_view name, const std::vector<token_range>& texts) {
        std::vector<operand> arguments;
        std::vector<origin_set> inputs;
        for (const token_range text : texts) {
            const origin_set outer = std::exchange(read_, 0);
            // A reference that has been followed is no further concern of the parameter's.
            arguments.push_back(text.empty() || starts_type(text.begin)        ? operand{}
                                : pass_reference(name, arguments.size(), text) ? operand{.null = true}
                                                                               : whole(text));
            inputs.push_back(read_);
            read_ |= outer;
        }
        operand result;
        int definitions = 0;
        for (const std::size_t index : u_.functions_named(name)) definitions += u_.functions[index].body != 0;
        if (definitions == 0) {
            builtin(name, texts, arguments);
            depend_on(std::exchange(loaded_, 0));
            return result;
        }
        for (const std::size_t index : u_.functions_named(name)) {
            const function& f = u_.functions[index];
            const std::vector<token_range> parameters = u_.parameters_of(f);
            for (std::size_t i = 0; i < arguments.size() && arguments.size() == parameters.size(); ++i) {
                variable& p = variables_.described(parameters[i]);
                // An overload for private memory must not be taken for the one that is called.
                if (definitions > 1 && p.levels > 0 && p.allowed == ~origin_set{0})
                    variables_.add(p, elsewhere);
                variables_.assign(&p, arguments[i]);
                variables_.grow(p.inputs, inputs[i]);
            }
            if (f.body == 0) continue;
            const variable& returned = result_of(f);
            result = {result.origins | returned.origins, returned.levels,
                      definitions == 1 ? std::max(returned.drifted, drift::recast) : drift::moved};
            depend_on(returned.inputs);
        }
        for (const std::size_t index : u_.functions_named(name))
            if (u_.functions[index].body == 0) variables_.add(result_of(u_.functions[index]), result.origins);
        return result;
    }

    std::size_t end_ = 0;
    operand last_value_;
};

}  // namespace clsafe::detail
