// Follows pointers through expressions and lists the memory accesses made with them.
// It knows which values are pointers and where they point, and nothing else about types.
#pragma once

#include "variables.hpp"

namespace clsafe::detail {

struct access {
    enum class form : std::uint8_t {
        dropped,  ///< Only its address is taken.
        element,  ///< `text` is `p[i]` or `*p`.
        pointer,  ///< `text` is the pointer of `p->m`, of an atomic, or of an output of a built-in.
        vector,   ///< `text` is the pointer of vloadN or vstoreN, and `count` its offset.
        copy,     ///< `text` is one side of an asynchronous copy of `count` elements.
    } is = form::element;
    token_range text, count, stride;
    origin_set origins = 0;
    bool write = false;
    std::uint8_t lanes = 1,
                 step = 1;  ///< Of a vector access: the elements touched, and those an offset skips.
    bool half = false;
    std::string_view function;
};

class expression_walker {
public:
    std::vector<access> accesses;  ///< An access comes after those inside it.

protected:
    expression_walker(const unit& source, variable_table& variables) : u_{source}, variables_{variables} {}
    ~expression_walker() = default;
    virtual void block(std::size_t open) = 0;

    operand whole(token_range r) {
        if (r.begin >= r.end) return {};
        const std::size_t resume = at_, outer_end = end_;
        at_ = r.begin, end_ = r.end;
        const operand result = list();
        if (at_ != r.end) fail();
        at_ = resume, end_ = outer_end;
        return result;
    }

    void initialise(variable& v, token_range r) {
        if (!u_[r.begin].is('{')) return variables_.assign(&v, whole(r));
        for (token_range item : u_.split(u_.inside(r.begin), ',')) {
            if (u_[item.begin].is('.') || u_[item.begin].is('['))
                item.begin = u_.split(item, '=').front().end + 1;
            if (item.begin >= item.end) continue;
            if (u_[item.begin].is('{'))
                initialise(v, item);
            else if (item.end > item.begin + 1 || u_[item.begin].is_word())
                variables_.assign_in_braces(v, whole(item));
        }
    }

    bool starts_type(std::size_t i) {
        const token& t = u_[i];
        if (!t.is_word()) return false;
        if (const variable* v = variables_.find(t.text)) return v->is_type;
        if (unit::is_qualifier(t) || unit::is_typeof(t) || t.is_attribute() || builtin_named(t.text))
            return true;
        if (one_of(t.text, "void bool unsigned signed struct union enum")) return true;
        return t.text.ends_with("_t")
                   ? !u_[i + 1].is('(') && !u_[i + 1].is(',') && u_[i - 1].is('(') == u_[i + 1].is(')')
                   : t.text.starts_with("atomic_") && u_[i + 1].is('*');
    }

    variable& result_of(const function& f) { return variables_.described({f.whole.begin, f.name}); }

    [[noreturn]] void fail() const {
        throw source_failure{
            join({"the code at line ", u_[at_].line, " is of a form that is not understood"})};
    }

    const unit& u_;
    variable_table& variables_;
    std::string_view function_;
    std::size_t at_ = 0;
    int depth_ = 0;

private:
    const token& peek() const { return u_[at_ < end_ ? at_ : u_.size()]; }
    token_range brackets() {
        const token_range inside = u_.inside(at_);
        at_ = inside.end + 1;
        return inside;
    }

    operand list() {
        operand result = assignment();
        while (peek().is(',')) ++at_, result = assignment();
        return result;
    }

    operand assignment() {
        const nesting level{depth_};
        operand left = binary();
        if (peek().is('?')) return choice();
        if (!peek().is_assignment()) return left;
        const bool plain = u_[at_++].is('=');
        const operand right = assignment();
        mark_written(left);
        if (plain || left.levels == 0) variables_.assign(left.place, right);
        return {left.origins | (plain ? right.origins : 0), left.levels};
    }

    operand choice() {
        ++at_;
        const operand yes = list();
        if (!peek().is(':')) fail();
        ++at_;
        const operand no = assignment();
        operand result{yes.origins | no.origins, std::max(yes.levels, no.levels)};
        for (const operand& side : {yes, no}) {
            if (result.levels > 0 && side.levels == 0 && !side.null) result.origins |= elsewhere;
            if (side.levels > 1 && side.place != nullptr && side.place->holds_pointers)
                variables_.lose(side), result.origins |= elsewhere;
        }
        return result;
    }

    // Precedence does not matter: the result is a pointer if only arithmetic is done and one pointer is left.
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
            const operand next = unary();
            arithmetic &= one_of(op.text, "+ - * / %");
            if (next.levels == 0) numbers |= next.origins;
            if (next.levels == 0) continue;
            pointers += op.is('-') ? -1 : 1;
            pointer = {pointer.origins | next.origins, next.levels, next.place};
        }
        if (!any) return first;
        return arithmetic && pointers == 1 ? operand{pointer.origins, pointer.levels, pointer.place}
                                           : operand{numbers};
    }

    operand unary() {
        const nesting level{depth_};
        const std::size_t begin = at_;
        const token t = peek();
        if (t.is('(') && starts_type(at_ + 1)) return cast();
        if (t.is_word() && one_of(t.text, "sizeof vec_step __alignof__ __alignof _Alignof"))
            return unevaluated();
        if (!one_of(t.text, "* & + - ! ~ ++ -- __extension__")) return postfix(begin, primary());
        ++at_;
        const operand inner = unary();
        if (t.is('*')) return element(inner, {begin, at_});
        if (t.is('&')) return address_of(inner);
        if (t.is_increment()) mark_written(inner);
        return t.is('!') ? operand{} : operand{inner.origins, inner.levels, inner.place};
    }

    operand unevaluated() {
        const std::size_t recorded = accesses.size();
        if (++at_; peek().is('(') && starts_type(at_ + 1))
            brackets();
        else
            unary();
        accesses.resize(recorded);
        return {};
    }

    operand cast() {
        const std::size_t begin = at_;
        variable& type = variables_.described(brackets());
        if (peek().is('{')) {
            initialise(type, {at_, u_.partner(at_) + 1});
            brackets();
            return postfix(begin, {type.levels > 0 ? elsewhere : 0, type.levels});
        }
        const operand from = unary();
        if (type.levels == 0) return {from.origins, 0, nullptr, 0, 0, from.null};
        if (from.levels == 0 && from.origins != 0)
            variables_.add(type, from.origins);
        else
            variables_.assign(&type, from);
        if (type.holds_pointers) variables_.lose(from), variables_.add(type, elsewhere);
        return {type.origins, type.levels};
    }

    operand primary() {
        const token t = peek();
        if (t.is('(')) {
            const token_range inside = brackets();
            return u_[inside.begin].is('{') ? (block(inside.begin), operand{}) : whole(inside);
        }
        if (!t || t.kind == token_kind::symbol || t.kind == token_kind::pragma) fail();
        ++at_;
        if (t.kind == token_kind::literal) {
            while (peek().kind == token_kind::literal) ++at_;
            return t.text[0] == '"' ? operand{elsewhere, 1} : operand{};
        }
        variable* const v = t.is_word() ? variables_.find(t.text) : nullptr;
        if (v != nullptr) return {v->origins, v->levels, v};
        if (t.is_word() && peek().is('(')) return call(t.text, u_.split(brackets(), ','));
        return {0, 0, nullptr, 0, 0, t.is("0") || t.is("NULL")};
    }

    operand postfix(std::size_t begin, operand value) {
        for (;;) {
            if (peek().is('[')) {
                const operand index = whole(brackets());
                value = element(index.levels > 0 ? index : value, {begin, at_});
            } else if (peek().is('.') || peek().is("->")) {
                if (peek().is("->")) value = element(value, {begin, at_}, access::form::pointer);
                value = member(value, u_[at_ + 1].text);
                at_ += 2;
            } else if (peek().is_increment()) {
                ++at_;
                mark_written(value);
            } else {
                return value;
            }
        }
    }

    operand element(const operand& pointer, token_range text, access::form is = access::form::element) {
        // A lane of a vector, or an element of an array member, lies within what was already accessed.
        if (pointer.levels == 0) return {0, 0, nullptr, pointer.stored_in, pointer.access};
        if (pointer.levels > 1)
            return {pointer.origins, pointer.levels - 1,
                    pointer.place && pointer.place->holds_pointers ? pointer.place : nullptr};
        if ((pointer.origins & ~elsewhere) == 0) return {0, 0, nullptr, pointer.origins};
        accesses.push_back({is, text, {}, {}, pointer.origins, false, 1, 1, false, function_});
        return {0, 0, nullptr, pointer.origins, accesses.size()};
    }

    operand member(const operand& object, std::string_view name) {
        variable* const m = variables_.member(name);
        if (m == nullptr || m->levels == 0) return {0, 0, nullptr, object.stored_in, object.access};
        if (m->stars == 0) return {address_of(object).origins, m->levels};
        if (object.access != 0) return {elsewhere, m->levels, nullptr, object.stored_in};
        return {m->origins, m->levels, m};
    }

    operand address_of(const operand& object) {
        if (object.access != 0) accesses[object.access - 1].is = access::form::dropped;
        if (object.levels == 0)
            return {object.place != nullptr || object.stored_in == 0 ? elsewhere : object.stored_in, 1};
        if (object.place == nullptr) return {object.origins, object.levels + 1};
        variables_.lose(object);
        variables_.add(*object.place, elsewhere);
        return {elsewhere, object.levels + 1};
    }

    void mark_written(const operand& target) {
        if (target.access != 0) accesses[target.access - 1].write = true;
    }

    operand call(std::string_view name, const std::vector<token_range>& texts) {
        std::vector<operand> arguments;
        for (const token_range text : texts)
            arguments.push_back(text.empty() || starts_type(text.begin) ? operand{} : whole(text));
        operand result;
        int definitions = 0;
        for (const std::size_t index : u_.functions_named(name)) definitions += u_.functions[index].body != 0;
        if (definitions == 0) return builtin(name, texts, arguments), result;
        for (const std::size_t index : u_.functions_named(name)) {
            const function& f = u_.functions[index];
            const std::vector<token_range> parameters = u_.parameters_of(f);
            for (std::size_t i = 0; i < arguments.size() && arguments.size() == parameters.size(); ++i) {
                variable& p = variables_.described(parameters[i]);
                // An overload for private memory must not be taken for the one that is called.
                if (definitions > 1 && p.levels > 0 && p.allowed == ~origin_set{0})
                    variables_.add(p, elsewhere);
                variables_.assign(&p, arguments[i]);
            }
            if (f.body != 0) result = {result.origins | result_of(f).origins, result_of(f).levels};
        }
        for (const std::size_t index : u_.functions_named(name))
            if (u_.functions[index].body == 0) variables_.add(result_of(u_.functions[index]), result.origins);
        return result;
    }

    void builtin(std::string_view name, const std::vector<token_range>& texts,
                 const std::vector<operand>& arguments) {
        const bool stores = name.starts_with("vstore");
        const bool copies =
            name.starts_with("async_work_group_") && arguments.size() >= 4 && !contains(name, "D");
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            if (arguments[i].levels == 0 || one_of(name, "prefetch printf")) continue;
            access a{
                access::form::pointer, texts[i], {}, {}, arguments[i].origins, true, 1, 1, false, function_};
            if (copies && i < 2 && is_pure(texts[i]) && is_pure(texts[2])) {
                a.is = access::form::copy, a.count = texts[2], a.write = i == 0;
                if (contains(name, "strided") && (a.origins & variables_.in_space(binding::local)) == 0)
                    a.stride = texts[3];
            } else if ((stores || name.starts_with("vload")) && i > 0) {
                const std::string_view stem = name.substr(0, name.find("_rt"));
                a.is = access::form::vector, a.count = texts[i - 1], a.write = stores,
                a.half = contains(name, "_half");
                a.lanes = lanes_of_suffix(stem.substr(stem.find_last_not_of("0123456789") + 1));
                a.step = a.lanes == 3 && contains(name, "a_half") ? std::uint8_t{4} : a.lanes;
            } else if (name.starts_with("atom") && i == 0) {
                a.write = !name.starts_with("atomic_load");
            } else if (!one_of(name, "sincos fract frexp modf remquo lgamma_r")) {
                variables_.lose(arguments[i]);
                continue;
            }
            if ((a.origins & ~elsewhere) != 0) accesses.push_back(a);
        }
    }

    /// Whether the text can be evaluated a second time.
    bool is_pure(token_range r) const {
        for (std::size_t i = r.begin; i < r.end; ++i)
            if (u_[i].is_assignment() || u_[i].is_increment() || u_[i].text.starts_with("atom") ||
                !u_.functions_named(u_[i].text).empty())
                return false;
        return true;
    }

    std::size_t end_ = 0;
};

}  // namespace clsafe::detail
