// Makes a variant of a kernel by small edits of its tokens.
//
// Every variant can run any part of a range with the built-ins of the whole, on buffers that start at
// any offset; that of an independent kernel also masks surplus work-items.
#pragma once

#include <array>

#include "kernel_source.hpp"
#include "prelude.hpp"

namespace clsafe::detail {

struct variant {
    bool checked = false;
    origin_set moved = 0;                   ///< `__constant` arguments that become `__global const`.
    std::array<std::size_t, 3> required{};  ///< A group size to compile for, if not 0.
    bool operator==(const variant&) const = default;
};

inline std::string variant_name(std::string_view kernel) { return join({kernel, "_clsafe"}); }

class rewriter {
public:
    /// The source of a program whose entry is `variant_name`. Access i of the kernel reports as site i + 1.
    static std::string run(const kernel_source& kernel, const variant& wanted) {
        rewriter r{kernel, wanted};
        r.prelude_ = position_prelude(kernel.pointers.size());
        r.pass_state();
        r.move_constants();
        r.open_kernels();
        if (wanted.checked) {
            r.prelude_ += check_prelude(kernel.pointers.size());
            r.check_accesses();
            r.guard_loops();
        }
        return r.prelude_ + r.program();
    }

    /// The source's declarations without its functions.
    static std::string declarations(const unit& source) {
        std::string out;
        for (const token_range r : source.declarations) write(source, {}, r, out);
        return out + '\n';
    }

private:
    struct edit {
        std::string before, after;
        std::optional<std::string> instead;
    };
    using edit_map = std::unordered_map<std::size_t, edit>;

    rewriter(const kernel_source& kernel, const variant& wanted)
        : k_{kernel}, u_{kernel.source}, wanted_{wanted} {}

    void wrap(token_range r, const std::string& before, const std::string& after) {
        edits_[r.begin].before.insert(0, before);
        edits_[r.end - 1].after += after;
    }

    static void write(const unit& u, const edit_map& edits, token_range r, std::string& out) {
        for (std::size_t i = r.begin; i < r.end; ++i) {
            const auto found = edits.find(i);
            const edit none, &e = found == edits.end() ? none : found->second;
            out += e.before;
            if (u[i].kind == token_kind::pragma)
                out.append("\n").append(u[i].text).append("\n");
            else
                out.append(" ").append(e.instead ? std::string_view{*e.instead} : u[i].text).append(" ");
            out += e.after;
            if (u[i].is(';')) out += '\n';
        }
    }

    std::string text_of(token_range r) const {
        std::string out;
        write(u_, edits_, r, out);
        return out;
    }

    std::string program() const {
        std::map<std::size_t, token_range> kept;
        for (const token_range r : u_.declarations) kept[r.begin] = r;
        for (const function& f : u_.functions)
            if (k_.reached.reaches(u_[f.name].text) || (f.body == 0 && !f.kernel))
                kept[f.whole.begin] = f.whole;
        std::string out;
        for (const auto& [begin, r] : kept) write(u_, edits_, r, out);
        return out + '\n';
    }

    bool is_kernel(std::string_view name) const { return u_.kernel_named(name) != nullptr; }
    bool needs_state(std::string_view name) const {
        const auto found = stateful_.find(name);
        return found != stateful_.end() && found->second != 0;
    }

    void append_to_list(std::size_t open, const std::string& items) {
        const token_range list = u_.inside(open);
        const bool is_void = list.end == list.begin + 1 && u_[list.begin].is("void");
        if (is_void) edits_[list.begin].instead = "";
        edits_[list.end].before += (list.empty() || is_void ? "" : ", ") + items;
    }

    // A helper gets a pointer to the state. A kernel cannot take one, so it gets the words and keeps its own.
    void pass_state() {
        for (const std::size_t index : k_.reached.functions) {
            const std::string_view name = u_[u_.functions[index].name].text;
            stateful_[name] = is_kernel(name) || (k_.reached.of(name) & uses::position) != 0;
        }
        if (wanted_.checked) {
            for (const access& a : k_.flow.accesses) stateful_[a.function] = 1;
            for (const loop& l : k_.flow.loops) stateful_[l.function] |= !l.counted;
        }
        k_.reached.spread(stateful_);
        for (const function& f : u_.functions) {
            const std::string_view name = u_[f.name].text;
            if (!needs_state(name)) continue;
            const char* const hidden = wanted_.checked ? "clsafe_launch clsafe_h, __global ulong* clsafe_log"
                                                       : "clsafe_launch clsafe_h";
            append_to_list(f.open, is_kernel(name) ? hidden : "clsafe_state* clsafe_s");
            if (name == u_[k_.entry.name].text) edits_[f.name].instead = variant_name(name);
            for (std::size_t i = f.body; f.body != 0 && i < f.whole.end; ++i)
                if (k_.reached.is_call(i)) pass_state_in_call(i);
        }
    }

    void pass_state_in_call(std::size_t i) {
        const std::string_view name = u_[i].text;
        if (needs_state(name)) {
            append_to_list(i + 1, !is_kernel(name)  ? "clsafe_s"
                                  : wanted_.checked ? "clsafe_s->h, clsafe_s->log"
                                                    : "clsafe_s->h");
        } else if (is_position_builtin(name) && !k_.reached.reaches(name)) {
            edits_[i].instead = join({"clsafe_", name});
            edits_[i + 1].after = u_.inside(i + 1).empty() ? "clsafe_s" : "clsafe_s, ";
        }
    }

    void move_constants() {
        for (const auto& [position, origins] : k_.flow.constant_keywords)
            if ((origins & wanted_.moved) != 0) edits_[position].instead = "__global const";
    }

    void open_kernels() {
        for (const std::size_t index : k_.reached.functions) {
            const function& f = u_.functions[index];
            if (!is_kernel(u_[f.name].text)) continue;
            std::string& opening = edits_[f.body].after;
            opening = join({"clsafe_state clsafe_own = {clsafe_h, ", wanted_.checked ? "clsafe_log" : "0",
                            ", 0, 0, 0, 0};\nclsafe_state* const clsafe_s = &clsafe_own;\n"});
            if (&f == &k_.entry) opening += entry_code();
            if (wanted_.checked) report_on_exit(f);
        }
        if (const auto& size = wanted_.required; size[0] != 0)
            edits_[k_.entry.whole.begin].before +=
                join({"__attribute__((reqd_work_group_size(", size[0], ", ", size[1], ", ", size[2], ")))"});
    }

    std::string entry_code() {
        std::string code;
        if (k_.reached.kind() == kernel_kind::independent)
            code =
                "if ((get_global_id(0) >= clsafe_item_count(clsafe_s, 0)) | (get_global_id(1) >= "
                "clsafe_item_count(clsafe_s, 1)) |\n"
                "    (get_global_id(2) >= clsafe_item_count(clsafe_s, 2))) return;\n";
        const std::vector<token_range> declarations = u_.parameters_of(k_.entry);
        for (std::size_t i = 0; i < declarations.size(); ++i) {
            const std::string_view name = k_.parameters[i].name;
            if (k_.slots[i] < 0 || name.empty()) continue;
            const auto slot = static_cast<std::size_t>(k_.slots[i]);
            if (is_buffer(k_.pointers[slot])) {
                make_assignable(declarations[i]);
                code += join({name, " = (__typeof__(", name, "))((", space_keyword(space_of(slot)), " char*)",
                              name, " + (long)clsafe_h.w", word::shift(slot), ");\n"});
            }
            if (wanted_.checked)
                code += join({"clsafe_own.h.w", word::start(slot), " += (ulong)", name, ";\n"});
        }
        return code;
    }

    /// Drops the `const` of `T* const p`, `T p[const]` and `const pointer_type p`.
    void make_assignable(token_range declaration) {
        for (std::size_t i = declaration.end; i-- > declaration.begin;) {
            if (u_[i].is('*') || (u_[i].is('[') && !u_[i - 1].is(')'))) return;
            if (u_[i].is("const")) edits_[i].instead = "";
        }
    }

    void report_on_exit(const function& f) {
        for (std::size_t i = f.body; i < f.whole.end; ++i) {
            if (!u_[i].is("return")) continue;
            edits_[i].instead = "{";
            while (i < f.whole.end && !u_[i].is(';')) i = u_.partner(i) + 1;
            edits_[i].after += "clsafe_report(clsafe_s); return; }";
        }
        edits_[f.whole.end - 1].before += "clsafe_report(clsafe_s);";
    }

    binding space_of(std::size_t slot) const {
        return slot < max_traced_pointers && (wanted_.moved >> slot & 1) != 0 ? binding::global
                                                                              : k_.pointers[slot];
    }

    void check_accesses() {
        // Types and sizes are taken from the text without checks, so that nesting does not multiply it.
        struct plain {
            std::string text, count, stride;
        };
        std::vector<plain> texts;
        for (const access& a : k_.flow.accesses)
            texts.push_back({text_of(a.text), text_of(a.count), text_of(a.stride)});
        std::set<origin_set> defined;
        for (std::size_t i = 0; i < texts.size(); ++i) {
            const access& a = k_.flow.accesses[i];
            const binding space = space_of(static_cast<std::size_t>(std::countr_zero(a.origins)));
            if (defined.insert(a.origins).second) prelude_ += check_functions(a.origins, space);
            const std::string pointer =
                join({a.is == access::form::element ? "(&(" : "((", texts[i].text, ") + 0)"});
            const std::string size = a.half ? join({2 * a.lanes}) : join({a.lanes, " * sizeof *", pointer});
            const std::string check = join({"((__typeof__", pointer, ")clsafe_at_", a.origins, "(clsafe_s, ",
                                            i + 1, ", ", a.write ? fault_log::sink : fault_log::zeros, ", ",
                                            size, ", (", space_keyword(space), " char*)"});
            if (a.is == access::form::element) wrap(a.text, "(*" + check + "&", ")))");
            if (a.is == access::form::pointer) wrap(a.text, check + "(", ")))");
            if (a.is == access::form::vector) {
                edits_[a.count.end].instead = join({") * ", a.step, " + ("});
                wrap({a.count.begin, a.text.end}, "0, " + check + "((long)(", "))))");
            }
            if (a.is != access::form::copy) continue;
            const std::string n = join({"(ulong)(", texts[i].count, ")"});
            const std::string span =
                a.stride.empty() ? n : join({"((", n, " - 1) * (", texts[i].stride, ") + 1)"});
            wrap(a.count, "(",
                 join({") * (", n, " != 0 && clsafe_fits_", a.origins, "(clsafe_s, ", i + 1, ", (ulong)",
                       pointer, ", ", span, " * ", size, "))"}));
        }
    }

    void guard_loops() {
        for (const loop& l : k_.flow.loops) {
            if (l.counted) continue;
            const bool waits = (l.reached & (uses::atomic | uses::volatile_global)) != 0;
            const char* const go = (l.reached & uses::barrier) != 0 ? "clsafe_go_together(clsafe_s)"
                                   : waits                          ? "clsafe_go_waiting(clsafe_s)"
                                                                    : "clsafe_go(clsafe_s)";
            if (l.is_goto)
                wrap(l.condition, join({"{ if (", go, ")"}), "}");
            else if (l.condition.empty())
                edits_[l.condition.end].before += go;
            else
                wrap(l.condition, join({go, " && ("}), ")");
        }
    }

    const kernel_source& k_;
    const unit& u_;
    const variant& wanted_;
    std::string prelude_;
    edit_map edits_;
    std::map<std::string_view, std::uint32_t> stateful_;
};

}  // namespace clsafe::detail
