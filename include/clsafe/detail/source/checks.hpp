// The edits that make a variant check its accesses.
#pragma once

#include <algorithm>

#include "check_prelude.hpp"
#include "hoisting.hpp"
#include "kernel_source.hpp"

namespace clsafe::detail {

inline binding space_in(const kernel_source& kernel, const variant& form, std::size_t slot) {
    return slot < max_traced_pointers && (form.moved >> slot & 1) != 0 ? binding::global
                                                                       : kernel.pointers[slot];
}

class check_writer {
public:
    check_writer(const kernel_source& kernel, const variant& wanted, token_edits& edits)
        : k_{kernel}, u_{kernel.source}, accesses_{kernel.flow.accesses}, wanted_{wanted}, edits_{edits} {
        for (const loop& l : k_.flow.loops) guarded_ |= l.dependent;
        in_group_ = guarded_ && k_.reached.may_wait();
        for (std::size_t i = 0; i < accesses_.size(); ++i) {
            const access& a = accesses_[i];
            if (!by_index(a)) address_sets_.insert(a.origins), addressed_ |= a.origins;
            // A tally could end up with an index that came from a failed read.
            if (by_index(a) && !fixed_index(u_, a) && !a.feeds_itself) indexed_.emplace(a.count.begin, i);
        }
    }

    /// Sets the flags of the functions whose own code needs the state.
    void mark_users(std::map<std::string_view, std::uint32_t>& flags) const {
        for (const access& a : accesses_) flags[a.function] = 1;
        for (const loop& l : k_.flow.loops) flags[l.function] |= l.dependent ? 1U : 0U;
        for (auto& [name, flag] : flags) flag |= in_group_ ? k_.reached.of(name) & uses::barrier : 0U;
    }

    std::string state_type() const {
        std::string members;
        for (std::size_t slot = 0; slot < k_.pointers.size(); ++slot) {
            if (has(addressed_, slot))
                members += join({"    ulong zero", slot, ", start", slot, "; ", space_keyword(space(slot)),
                                 " char* memory", slot, ";\n"});
        }
        return check_state_type(members);
    }

    std::string functions() const {
        std::string out = check_functions() + report_functions(k_.reached.may_wait()) +
                          (guarded_ ? guard_functions : "") + hoisting_functions;
        for (const origin_set origins : address_sets_)
            out += address_functions(origins, space(first_slot(origins)));
        return out;
    }

    /// Statements that tell the state of an argument: `memory` as it was passed, and `name` as the code sees
    /// it.
    std::string describe(std::size_t slot, std::string_view memory, std::string_view name) const {
        if (!has(addressed_, slot)) return {};
        return join({"clsafe_s->zero", slot, " = (ulong)", name, "; clsafe_s->start", slot, " = (ulong)",
                     name, has(wanted_.by_index, slot) ? "" : join({" + clsafe_h.w", word::start(slot)}),
                     "; clsafe_s->memory", slot, " = (", space_keyword(space(slot)), " char*)", memory,
                     ";\n"});
    }

    /// Comes after all other edits.
    void apply() {
        if (in_group_) open_group();
        const std::vector<std::pair<const loop*, tallies>> regions = share_out_tallies();
        const token_edits plain = edits_;
        check_accesses(plain, {});
        hoist_checks(plain);
        for (const auto& [l, t] : regions) edits_.wrap(l->statement, "{" + t.reset, t.settle + "}");
        report_on_exit();
    }

private:
    struct tallies {
        std::string reset, settle, any_bad;
    };

    static bool has(origin_set set, std::size_t slot) {
        return slot < max_traced_pointers && (set >> slot & 1) != 0;
    }
    binding space(std::size_t slot) const { return space_in(k_, wanted_, slot); }
    bool has_sink(const access& a) const {
        return a.write && space(first_slot(a.origins)) == binding::global;
    }

    bool by_index(const access& a) const {
        return a.direct && (a.origins & wanted_.by_index) != 0 &&
               (a.member.empty() || !has_sink(a) || fixed_index(u_, a));
    }

    /// Types and sizes are taken from the text without checks, so that nesting does not multiply it.
    void check_accesses(const token_edits& plain, const std::set<std::size_t>& left_out) {
        for (std::size_t i = 0; i < accesses_.size(); ++i) {
            const access& a = accesses_[i];
            if (left_out.contains(i)) continue;
            by_index(a) ? check_index(i, plain.text(a.count)) : check_address(i, plain.text(a.text));
        }
        guard_loops();
    }

    void hoist_checks(const token_edits& plain) {
        std::set<std::size_t> hoisted;
        std::vector<std::pair<token_range, loop_hoister>> loops;
        for (const loop& l : k_.flow.loops) {
            loop_hoister hoister{u_, l, plain};
            const std::size_t before = hoisted.size();
            for (const strided_index& index : l.counted.indices) {
                const auto found = indexed_.find(index.text.begin);
                if (found == indexed_.end()) continue;
                hoister.require_within(index, last_index(first_slot(accesses_[found->second].origins)));
                hoisted.insert(found->second);
            }
            if (hoisted.size() > before) loops.emplace_back(l.statement, std::move(hoister));
        }
        if (loops.empty()) return;
        token_edits checked = std::exchange(edits_, plain);
        check_accesses(plain, hoisted);
        for (const auto& [statement, hoister] : loops)
            checked.replace(statement, hoister.text(edits_, checked));
        edits_ = std::move(checked);
    }

    static std::string last_index(std::size_t slot) {
        return join({"(uint)clsafe_s->h.w", word::last(slot)});
    }

    /// The arguments that the functions for one index share.
    std::string index_arguments(std::size_t i) const {
        const std::size_t slot = first_slot(accesses_[i].origins);
        const auto found = tally_of_.find(i);
        const auto [tally, mode] =
            found == tally_of_.end() ? std::pair{std::size_t{0}, tally_mode::none} : found->second;
        return join({"(clsafe_s, &clsafe_s->t", tally, ", ", static_cast<int>(mode), ", ",
                     (i + 1) | slot << site_bits::slot, ", ", last_index(slot)});
    }

    /// Tallies are looked at when the kernel ends, unless a loop needs to know sooner or there are too many.
    /// Then each outermost closed loop has its own.
    std::vector<std::pair<const loop*, tallies>> share_out_tallies() {
        std::vector<std::pair<const loop*, tallies>> regions;
        if (!guarded_) at_exit_ = tally({0, u_.size()}, false);
        for (auto l = k_.flow.loops.rbegin(); l != k_.flow.loops.rend(); ++l) {
            // A group must learn of a fault by its next barrier.
            if (!l->closed || (in_group_ && (l->reached & uses::barrier) != 0)) continue;
            if (tallies t = tally(l->repeated, true); !t.settle.empty())
                regions.emplace_back(&*l, std::move(t));
        }
        return regions;
    }

    tallies tally(token_range region, bool is_loop) {
        std::vector<std::size_t> sites;
        for (auto at = indexed_.lower_bound(region.begin); at != indexed_.end() && at->first < region.end;
             ++at) {
            if (sites.size() == max_tallies || tally_of_.contains(at->second)) return {};
            sites.push_back(at->second);
        }
        // What is read comes before what is written with it, and an index before its use.
        std::sort(sites.begin(), sites.end(), [&](std::size_t a, std::size_t b) {
            return std::pair{accesses_[a].write, a} < std::pair{accesses_[b].write, b};
        });
        tallies out;
        for (std::size_t n = 0; n < sites.size(); ++n) {
            const access& a = accesses_[sites[n]];
            const bool repeated =
                is_loop || a.function != u_[k_.entry.name].text ||
                std::any_of(k_.flow.loops.begin(), k_.flow.loops.end(), [&](const loop& l) {
                    return a.text.begin >= l.repeated.begin && a.text.begin < l.repeated.end;
                });
            tally_of_[sites[n]] = {n, repeated ? tally_mode::repeated : tally_mode::once};
            const std::string arguments = index_arguments(sites[n]) + ")";
            out.reset += join({"clsafe_reset", arguments, ";"});
            out.settle += join({"clsafe_settle", arguments, ";"});
            out.any_bad += join({" | clsafe_is_bad", arguments});
        }
        return out;
    }

    void check_index(std::size_t i, const std::string& index) {
        const access& a = accesses_[i];
        if (fixed_index(u_, a)) return;
        const std::string arguments = join({index_arguments(i), ", clsafe_form((", index, ")), "});
        const std::string_view name = u_[a.base.begin].text;
        edits_[a.count.begin - 1].instead = has_sink(a) ? "), (" : join({"[clsafe_index", arguments, "("});
        edits_[a.count.end].instead = has_sink(a) ? ")" : "))]";
        if (has_sink(a))
            edits_.wrap(a.text,
                        join({"(*(__typeof__(", name, " + 0))clsafe_target", arguments, "sizeof *", name,
                              ", (__global char*)("}),
                        "))");
    }

    void check_address(std::size_t i, const std::string& text) {
        const access& a = accesses_[i];
        const std::string pointer = join({a.is == access::form::element ? "(&(" : "((", text, ") + 0)"});
        const std::string arguments =
            join({"_", a.origins, "(clsafe_s, ", i + 1, ", (ulong)", "(",
                  a.base.empty() || std::has_single_bit(a.origins) ? "0" : edits_.text(a.base), "), "});
        if (a.is == access::form::copy) return check_copy(a, arguments, "sizeof *" + pointer);
        const std::string member = u_.spelling(a.member);
        const std::string extent = !member.empty() ? join({"__builtin_offsetof(__typeof__(*", pointer, "), ",
                                                           member, "), sizeof ", pointer, "->", member})
                                   : a.half        ? join({"0, ", 2 * a.lanes})
                                                   : join({"0, ", a.lanes, " * sizeof *", pointer});
        const std::string check = join({"((__typeof__", pointer, ")clsafe_at", arguments,
                                        a.write ? fault_log::sink : fault_log::zeros, ", ", extent, ", (",
                                        space_keyword(space(first_slot(a.origins))), " char*)"});
        if (a.is == access::form::element) edits_.wrap(a.text, "(*" + check + "&", ")))");
        if (a.is == access::form::pointer) edits_.wrap(a.text, check + "(", ")))");
        if (a.is != access::form::vector) return;
        edits_[a.count.end].instead = join({") * ", a.step, " + ("});
        edits_.wrap({a.count.begin, a.text.end}, "0, " + check + "((long)(", "))))");
    }

    /// A copy that does not fit copies nothing. Its operands are evaluated again, with their own checks.
    void check_copy(const access& a, const std::string& arguments, const std::string& size) {
        const std::string n = join({"(ulong)(", edits_.text(a.count), ")"});
        const std::string span =
            a.stride.empty() ? n : join({"((", n, " - 1) * (", edits_.text(a.stride), ") + 1)"});
        edits_.wrap(a.count, "(",
                    join({") * (", n, " != 0 && clsafe_fits", arguments, "(ulong)(", edits_.text(a.text),
                          "), ", span, " * ", size, "))"}));
    }

    void open_group() {
        // A whole vector, so that the __local arguments which follow it stay as aligned as they were.
        edits_[k_.entry.body].after +=
            "__local uint4 clsafe_stop; clsafe_open_group(clsafe_s, (__local uint*)&clsafe_stop); "
            "barrier(CLK_LOCAL_MEM_FENCE);\n";
        for (const std::size_t index : k_.reached.functions) {
            const function& f = u_.functions[index];
            for (std::size_t i = f.body; i < f.whole.end; ++i)
                if (k_.reached.is_call(i) && (u_[i].is("barrier") || u_[i].text.starts_with("work_group_")) &&
                    !k_.reached.reaches(u_[i].text))
                    edits_.wrap({i, u_.partner(i + 1) + 1}, "(clsafe_tell_group(clsafe_s), ", ")");
        }
    }

    void guard_loops() {
        std::set<std::string_view> guarded;
        for (const loop& l : k_.flow.loops) {
            if (!l.dependent) continue;
            guarded.insert(l.function);
            const bool waits = (l.reached & (uses::atomic | uses::volatile_global)) != 0;
            const std::string go = join({waits ? "(clsafe_poll(clsafe_s), " : "(", "clsafe_go",
                                         !in_group_                         ? ""
                                         : (l.reached & uses::barrier) != 0 ? "_together"
                                                                            : "_in_group",
                                         "(clsafe_s))"});
            if (l.is_goto)
                edits_.wrap(l.condition, "{ if " + go, "}");
            else if (l.condition.empty())
                edits_[l.condition.end].before += go;
            else
                edits_.wrap(l.condition, go + " && (", ")");
        }
        for (const std::size_t index : k_.reached.functions)
            if (const function& f = u_.functions[index]; guarded.contains(u_[f.name].text)) return_zero(f);
    }

    /// A function that was meant to return from inside a loop may now get to its end.
    void return_zero(const function& f) {
        std::string type;
        bool has_value = true;
        for (std::size_t i = f.whole.begin; i < f.name; ++i) {
            has_value = u_[i].is('*') || (has_value && !u_[i].is("void"));
            if (u_[i].is_attribute())
                i = u_.partner(i + 1);
            else if (!one_of(u_[i].text, "static extern inline __inline __inline__"))
                type += edits_.text({i, i + 1});
        }
        if (has_value) edits_[f.whole.end - 1].before += type + "clsafe_zero[1] = {}; return clsafe_zero[0];";
    }

    void report_on_exit() {
        const std::string report = join({"clsafe_if(clsafe_s->failed", at_exit_.any_bad, ") {",
                                         at_exit_.settle, "clsafe_report(clsafe_s); }"});
        const function& f = k_.entry;
        edits_[f.body].after += at_exit_.reset;
        for (std::size_t i = f.body; i < f.whole.end; ++i) {
            if (!u_[i].is("return")) continue;
            const std::size_t keyword = i;
            while (!u_[i].is(';') && !u_[i].closes()) i = u_.partner(i) + 1;
            if (u_[i].closes()) continue;
            edits_[keyword].instead = "{";
            edits_[i].after += report + "return; }";
        }
        edits_[f.whole.end - 1].before += report;
    }

    const kernel_source& k_;
    const unit& u_;
    const std::vector<access>& accesses_;
    const variant& wanted_;
    token_edits& edits_;
    bool guarded_ = false, in_group_ = false;
    origin_set addressed_ = 0;
    std::set<origin_set> address_sets_;
    std::map<std::size_t, std::size_t>
        indexed_;  ///< The accesses that may be tallied, by their index's position.
    std::map<std::size_t, std::pair<std::size_t, tally_mode>> tally_of_;
    tallies at_exit_;
};

}  // namespace clsafe::detail
