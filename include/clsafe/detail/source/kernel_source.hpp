// Everything that its source tells of one kernel.
#pragma once

#include <memory>

#include "flow.hpp"

namespace clsafe::detail {

class kernel_source {
public:
    const unit& source;
    const function& entry;
    reach reached;
    std::vector<parameter> parameters;
    std::vector<int> slots;         ///< For each parameter: its place among the pointers, or -1.
    std::vector<binding> pointers;  ///< The address space of each pointer parameter.
    pointer_flow flow;

    /// Null if the source has no such kernel, or its parameters cannot be read.
    static std::unique_ptr<const kernel_source> read(const unit& source, std::string_view name) {
        const function* const entry = source.text.failure ? nullptr : source.kernel_named(name);
        if (entry == nullptr) return nullptr;
        std::unique_ptr<kernel_source> k{new kernel_source{source, *entry}};
        for (const token_range r : source.parameters_of(*entry)) {
            parameter& p = k->parameters.emplace_back();
            const std::string_view text = k->store_.keep(source.spelling(r));
            if (!declaration_reader{source}.read(text, p)) return nullptr;
            if (p.kind == binding::unknown) p.kind = binding::value;  // a type of the driver's own
            k->slots.push_back(is_pointer(p.kind) ? static_cast<int>(k->pointers.size()) : -1);
            if (is_pointer(p.kind)) k->pointers.push_back(p.kind);
        }
        k->flow = flow_walker::run(source, k->reached, k->pointers, k->slots);
        k->least_lengths_.resize(k->pointers.size());
        for (const access& a : k->flow.accesses) {
            std::uint32_t& least = k->least_lengths_[first_slot(a.origins)];
            if (a.direct) least = std::max(least, fixed_index(source, a).value_or(0) + 1);
        }
        return k;
    }

    /// The parameter's bit in an `origin_set`; 0 if it has none.
    origin_set origin_of(std::size_t index) const {
        const auto slot = static_cast<std::size_t>(slots[index]);
        return slot < max_traced_pointers ? origin_set{1} << slot : 0;
    }

    /// The length from which the parameter's direct accesses can be checked by their index alone, and those
    /// with a fixed index need no check. 0 if it has no direct access.
    std::uint32_t least_length(std::size_t index) const {
        return slots[index] < 0 ? 0 : least_lengths_[static_cast<std::size_t>(slots[index])];
    }

    /// False only if no address and no branch can depend on what the parameter points to.
    bool may_steer(std::size_t index) const {
        return origin_of(index) == 0 || (flow.steering & origin_of(index)) != 0;
    }

    bool is_used(std::size_t index) const {
        for (std::size_t i = entry.body; i < entry.whole.end; ++i)
            if (source[i].is(parameters[index].name)) return true;
        return false;
    }

    /// 'f', 'i', 'u' or 'h' if the kernel always reads or writes that image with one such function, else 0.
    char image_function_of(std::size_t index) const {
        std::set<std::string_view> suffixes;
        std::set<std::pair<const function*, std::size_t>> met;
        for (std::vector open{std::pair{&entry, index}}; !open.empty();) {
            const auto [f, place] = open.back();
            open.pop_back();
            if (f->body == 0 || !met.emplace(f, place).second) continue;
            for (const auto& [callee, position] : calls_with(*f, place)) {
                for (const std::size_t helper : source.functions_named(callee))
                    open.emplace_back(&source.functions[helper], position);
                if (!reached.reaches(callee) &&
                    (callee.starts_with("read_image") || callee.starts_with("write_image")))
                    suffixes.insert(callee.substr(callee.find("image") + 5));
            }
        }
        return suffixes.size() == 1 && one_of(*suffixes.begin(), "f i ui h") ? suffixes.begin()->front()
                                                                             : '\0';
    }

    /// Grows a set of `__constant` arguments by those that share a variable with them. It has `elsewhere`
    /// if one of those variables also points to memory that cannot move.
    origin_set moving_with(origin_set moved) const {
        for (origin_set before = 0; before != moved;) {
            before = moved;
            for (const auto& [position, origins] : flow.constant_keywords)
                if ((origins & moved & ~elsewhere) != 0) moved |= origins;
        }
        return moved;
    }

private:
    kernel_source(const unit& u, const function& f) : source{u}, entry{f}, reached{u, f} {}

    /// The calls that are handed a function's parameter as it is: their names, and its place in each.
    std::vector<std::pair<std::string_view, std::size_t>> calls_with(const function& f,
                                                                     std::size_t place) const {
        std::vector<std::pair<std::string_view, std::size_t>> calls;
        const std::vector<token_range> list = source.parameters_of(f);
        if (place >= list.size()) return calls;
        const token& name =
            source[source.declared_name({source.read_specifiers(list[place]).end, list[place].end})];
        for (std::size_t i = f.body; i < f.whole.end; ++i) {
            if (!reached.is_call(i)) continue;
            std::size_t position = 0;
            for (token_range r : source.split(source.inside(i + 1), ',')) {
                while (source[r.begin].is('(') && source.partner(r.begin) + 1 == r.end)
                    r = source.inside(r.begin);
                if (r.end == r.begin + 1 && source[r.begin].is(name.text))
                    calls.emplace_back(source[i].text, position);
                ++position;
            }
        }
        return calls;
    }

    text_store store_;
    std::vector<std::uint32_t> least_lengths_;
};

}  // namespace clsafe::detail
