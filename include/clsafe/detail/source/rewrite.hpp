// Makes a variant of a kernel by small edits of its tokens.
//
// Every variant can run any part of a range with the built-ins of the whole, on buffers that start at
// any offset; that of an independent kernel also masks surplus work-items.
#pragma once

#include "checks.hpp"

namespace clsafe::detail {

inline std::string variant_name(std::string_view kernel) { return join({kernel, "_clsafe"}); }

class rewriter {
public:
    /// The source of a program whose entry is `variant_name`. Access i of the kernel reports as site i + 1.
    static std::string run(const kernel_source& kernel, const variant& wanted) {
        rewriter r{kernel, wanted};
        r.pass_state();
        r.move_constants();
        r.open_entry();
        if (r.checks_) r.checks_->apply();
        return r.prelude() + r.program();
    }

    /// The source's declarations without its functions.
    static std::string declarations(const unit& source) {
        std::string out;
        for (const token_range r : source.declarations) out += token_edits{source}.text(r);
        return out + '\n';
    }

private:
    rewriter(const kernel_source& kernel, const variant& wanted)
        : k_{kernel}, u_{kernel.source}, wanted_{wanted}, edits_{kernel.source} {
        if (wanted.checked) checks_.emplace(kernel, wanted, edits_);
    }

    std::string prelude() const {
        return join({wanted_.copy == 0 ? "" : join({"typedef int clsafe_copy_", wanted_.copy, ";\n"}),
                     launch_type(k_.pointers.size()),
                     checks_ ? checks_->state_type() : "typedef struct { clsafe_launch h; } clsafe_state;\n",
                     position_functions(wanted_.dimensions), checks_ ? checks_->functions() : ""});
    }

    std::string program() const {
        std::map<std::size_t, token_range> kept;
        for (const token_range r : u_.declarations) kept[r.begin] = r;
        for (const function& f : u_.functions)
            if (k_.reached.reaches(u_[f.name].text) || (f.body == 0 && !f.kernel))
                kept[f.whole.begin] = f.whole;
        std::string out;
        for (const auto& [begin, r] : kept) out += edits_.text(r);
        return out + '\n';
    }

    bool is_kernel(std::string_view name) const { return u_.kernel_named(name) != nullptr; }
    bool needs_state(std::string_view name) const {
        const auto found = stateful_.find(name);
        return found != stateful_.end() && found->second != 0;
    }

    // A helper gets a pointer to the state. A kernel that is called cannot take one, and gets it as a number.
    void pass_state() {
        const std::string_view entry = u_[k_.entry.name].text;
        for (const std::size_t index : k_.reached.functions) {
            const std::string_view name = u_[u_.functions[index].name].text;
            stateful_[name] = name == entry || (k_.reached.of(name) & uses::position) != 0;
        }
        if (checks_) checks_->mark_users(stateful_);
        k_.reached.spread(stateful_);
        for (const function& f : u_.functions) {
            const std::string_view name = u_[f.name].text;
            if (!needs_state(name)) continue;
            if (name == entry) {
                edits_[f.name].instead = variant_name(name);
                edits_.append_to_list(
                    f.open, join({"clsafe_launch clsafe_h", checks_ ? ", __global ulong* clsafe_log" : ""}));
            } else if (is_kernel(name)) {
                edits_.append_to_list(f.open, "ulong clsafe_address");
                if (f.body != 0)
                    edits_[f.body].after =
                        "clsafe_state* const clsafe_s = (__private clsafe_state*)clsafe_address;";
            } else {
                edits_.append_to_list(f.open, "clsafe_state* clsafe_s");
            }
            for (std::size_t i = f.body; f.body != 0 && i < f.whole.end; ++i)
                if (k_.reached.is_call(i)) pass_state_in_call(i);
        }
    }

    void pass_state_in_call(std::size_t i) {
        const std::string_view name = u_[i].text;
        if (needs_state(name)) {
            edits_.append_to_list(i + 1,
                                  is_kernel(name) ? "(ulong)(__private clsafe_state*)clsafe_s" : "clsafe_s");
        } else if (is_position_builtin(name) && !k_.reached.reaches(name)) {
            edits_[i].instead = join({"clsafe_", name});
            edits_[i + 1].after = u_.inside(i + 1).empty() ? "clsafe_s" : "clsafe_s, ";
        }
    }

    void move_constants() {
        for (const auto& [position, origins] : k_.flow.constant_keywords)
            if ((origins & wanted_.moved) != 0) edits_[position].instead = "__global const";
    }

    void open_entry() {
        std::string& code = edits_[k_.entry.body].after;
        code = join({"clsafe_state clsafe_own = {clsafe_h", checks_ ? ", clsafe_log" : "",
                     "};\nclsafe_state* const clsafe_s = &clsafe_own;\n"});
        // PoCL 7 aborts on some loops that it can prove a whole group runs. Checks may turn a loop into one
        // of those, but not behind a mask.
        if (k_.reached.kind() == kernel_kind::independent || (checks_ && !k_.reached.may_wait()))
            code += "if (clsafe_surplus(clsafe_s)) return;\n";
        const std::vector<token_range> declarations = u_.parameters_of(k_.entry);
        for (std::size_t i = 0; i < declarations.size(); ++i) {
            const std::size_t at =
                u_.declared_name({u_.read_specifiers(declarations[i]).end, declarations[i].end});
            if (k_.slots[i] < 0 || at == declarations[i].end) continue;
            const auto slot = static_cast<std::size_t>(k_.slots[i]);
            std::string passed{u_[at].text};
            if (wanted_.shifted && is_buffer(k_.pointers[slot])) {
                edits_[at].instead = passed = join({"clsafe_memory", slot});
                code += join({"__typeof__(", passed, ") ", u_[at].text, " = (__typeof__(", passed, "))((",
                              space_keyword(space_in(k_, wanted_, slot)), " char*)", passed,
                              " + (long)clsafe_h.w", word::shift(slot), ");\n"});
            }
            if (checks_) code += checks_->describe(slot, passed, u_[at].text);
        }
        if (const auto& size = wanted_.required; size[0] != 0)
            edits_[k_.entry.whole.begin].before +=
                join({"__attribute__((reqd_work_group_size(", size[0], ", ", size[1], ", ", size[2], ")))"});
    }

    const kernel_source& k_;
    const unit& u_;
    const variant& wanted_;
    token_edits edits_;
    std::optional<check_writer> checks_;
    std::map<std::string_view, std::uint32_t> stateful_;
};

}  // namespace clsafe::detail
