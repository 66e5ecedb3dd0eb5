// Writes a variant of a kernel: the user's tokens, with the edits that a `variant_form` asks for.
//
// Each edit is a file of its own. This one sets them up, shows them every node of every function that the
// kernel reaches, operands first, and joins the results. Helpers come before their callers, so that a call
// knows whether its function needs the state.
#pragma once

#include "align.hpp"
#include "arguments.hpp"
#include "check.hpp"
#include "coarsen.hpp"
#include "functions.hpp"
#include "join_marks.hpp"
#include "late_jumps.hpp"
#include "loop_guards.hpp"
#include "resume.hpp"
#include "slice.hpp"
#include "specialise.hpp"
#include "uneven_loops.hpp"
#include "unroll.hpp"

namespace clsafe::detail {

/// Addresses are compared as numbers. Where a pointer may be generic, all are made generic first, because the
/// two forms of one address can differ. The macros do not settle that: with -cl-std=CL2.0, PoCL 3.1 defines
/// them and still has no generic pointers.
///
/// A function that returns a struct is only `clsafe_static`: forced inline without optimisation, it leaves an
/// intrinsic that Oclgrind cannot run.
inline constexpr const char* common_definitions = R"(#if __OPENCL_C_VERSION__ >= 120
#define clsafe_static static inline
#else
#define clsafe_static clsafe_internal
#endif
#define clsafe_inline clsafe_static __attribute__((always_inline))
#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_generic_address_space)
enum { clsafe_has_generic = !__builtin_types_compatible_p(int*, __private int*) };
#define clsafe_address(pointer) __builtin_choose_expr(clsafe_has_generic, \
    (clsafe_size)(const volatile void*)__builtin_choose_expr(clsafe_has_generic, (pointer), 0), (clsafe_size)(pointer))
#else
#define clsafe_has_generic 0
#define clsafe_address(pointer) ((clsafe_size)(pointer))
#endif
#define clsafe_constant_address(pointer) ((clsafe_size)(pointer))
typedef uint clsafe_uint;
typedef size_t clsafe_size;
typedef ptrdiff_t clsafe_offset;
)";

class variant_writer {
public:
    variant_writer(const kernel_summary& summary, const variant_form& form, const driver_quirks& quirks,
                   variant_extension* extension)
        : draft_{summary, form, quirks}, extension_{extension} {}

    emitted_variant write() {
        move_constants(draft_);
        open_kernel();
        if (draft_.form.special.unrolled != 0) unroll_loops(draft_);
        // All later edits must see the variables under their new names.
        if (is_resumable()) resume_plan_.emplace(plan_resumption(draft_));
        if (!draft_.form.checked.empty() || !draft_.form.realigned.empty() || extension_ != nullptr)
            prepare_checks();
        if (draft_.form.is_gated || is_resumable()) add_control(draft_);
        if (is_resumable()) resumes_.emplace(draft_, *resume_plan_, spans_ ? &*spans_ : nullptr);
        for (const function_id id : draft_.summary.functions) edit_function(id);
        if (draft_.form.special.tile.copies() > 1) coarsen_edit::apply(draft_);
        close_kernel();
        const std::string program = functions_.program();
        draft_.result.entry = new_name(draft_, draft_.summary.entry);
        draft_.result.text = prelude() + program + draft_.appendix;
        define_deferred_macros(draft_.result.text);
        return std::move(draft_.result);
    }

private:
    function_additions& kernel() { return draft_.additions[draft_.summary.entry]; }

    bool is_resumable() const { return draft_.form.resumes != resumption::none; }
    bool adds_branches() const {
        return !draft_.form.checked.empty() || draft_.form.is_gated || is_resumable();
    }

    void open_kernel() {
        const kernel_summary& summary = draft_.summary;
        kernel().uses_state = true;
        // PoCL 7 aborts on some loops that it can prove a whole group runs, but not on one behind a mask.
        const bool wants_mask = adds_branches() || needs_mask_for_compiler(summary, draft_.quirks);
        const bool may_wait = summary.may_wait() || (is_resumable() && resumes_as_group(summary));
        if (summary.kind == kernel_kind::independent || (wants_mask && !may_wait))
            kernel().prologue += slices_.mask();
        if (draft_.form.is_shifted) kernel().prologue += shift_arguments(draft_);
        if (draft_.form.special.aligns) kernel().prologue += align_arguments(draft_);
    }

    void prepare_checks() {
        slices_.define("get_global_id");
        add_check_library(draft_);
        spans_.emplace(draft_);
        if (extension_ != nullptr) extension_->prepare(draft_, slices_);
        checks_.emplace(draft_, *spans_, extension_);
        loop_guards_.emplace(draft_);
        spans_->declare_parameters();
    }

    /// Such as the branch of `if (more) again: step();`, which must hold what is added around its label.
    bool is_block_without_braces(node_id id) const {
        const node& statement = draft_.tree[id];
        return statement.kind == node_kind::block && !draft_.source[statement.tokens.begin].is('{');
    }

    void edit_function(function_id owner) {
        const syntax_tree& tree = draft_.tree;
        draft_.current = owner;
        late_jumps_.open_function();
        for_each_evaluated(tree, tree.functions[owner].body, [&](node_id id) {
            if (is_block_without_braces(id)) draft_.wrap(id, "{ ", "}");
            point_to_copy(draft_, id);
            specialised_.visit(id);
            slices_.visit(id);
            if (is_source_call(tree[id])) pass_state(draft_, id, spans_ ? spans_->arguments_of(id) : "");
            if (checks_) {
                checks_->visit(id);
                spans_->visit(id);
                loop_guards_->visit(id);
            }
            functions_.visit(id);
            if (extension_ != nullptr) extension_->visit(id);
            uneven_loops_.visit(id);
            if (resumes_) resumes_->visit(id);
            late_jumps_.visit(id);
            join_marks_.visit(id);
        });
    }

    /// Only now is it known how many words there are, and so whether they fit among the parameters.
    void close_kernel() {
        emitted_variant& result = draft_.result;
        if (result.words.empty()) draft_.word(word_meaning::first_id);
        result.word_bytes = draft_.quirks.address_bits == 32 || !draft_.quirks.has_64_bit_integers ? 4 : 8;
        result.has_words_in_buffer = parameter_bytes() > draft_.quirks.parameter_bytes;
        if (result.constant_copy_bytes != 0) kernel().parameters += ", __global const char* clsafe_constants";
        const bool in_buffer = result.has_words_in_buffer;
        kernel().parameters.insert(
            0, in_buffer ? ", __global const clsafe_words* clsafe_given" : ", clsafe_words clsafe_given");
        kernel().prologue.insert(0,
                                 join({"clsafe_item clsafe_own = {", in_buffer ? "*" : "", "clsafe_given};\n",
                                       "clsafe_item* const clsafe_state = &clsafe_own;\n"}));
        const std::array<std::size_t, 3>& size = draft_.form.required;
        if (size[0] == 0) return;
        draft_.edits.insert_before(
            draft_.tree.functions[draft_.summary.entry].tokens.begin,
            join({"__attribute__((reqd_work_group_size(", size[0], ", ", size[1], ", ", size[2], ")))"}));
    }

    std::uint64_t parameter_bytes() const {
        constexpr std::uint64_t handle_bytes = 8;
        std::uint64_t bytes = 0;
        for (const kernel_parameter& counted : draft_.summary.parameters) {
            const bool is_value = counted.declared.kind == binding::value && counted.layout.size != 0;
            bytes = rounded_up(bytes, is_value ? counted.layout.alignment : handle_bytes);
            bytes += is_value ? counted.layout.size : handle_bytes;
        }
        const emitted_variant& result = draft_.result;
        std::uint64_t handles = 0;
        for (const bool is_passed : {result.has_fault_log, result.has_stray_count, result.has_control,
                                     result.frame_bytes != 0, result.constant_copy_bytes != 0}) {
            handles += is_passed ? 1 : 0;
        }
        return rounded_up(bytes, handle_bytes) +
               rounded_up(result.words.size() * result.word_bytes, handle_bytes) + handles * handle_bytes;
    }

    /// The words are signed, so that a negative shift keeps its value in a wider `size_t`.
    std::string prelude() const {
        std::string words;
        for (std::size_t i = 0; i < draft_.result.words.size(); ++i) list_item(words, join({"w", i}));
        const bool hides_functions = draft_.quirks.keeps_unoptimised_helpers && !draft_.source.is_optimised;
        return join({draft_.form.copy == 0 ? "" : join({"typedef int clsafe_copy", draft_.form.copy, ";\n"}),
                     "#define clsafe_internal ",
                     hides_functions ? "__attribute__((internal_linkage))\n" : "\n", common_definitions,
                     "typedef struct { ", draft_.result.word_bytes == 4 ? "int " : "long ", words,
                     "; } clsafe_words;\n", draft_.types, "typedef struct {\n    clsafe_words words;\n",
                     draft_.state_members, "} clsafe_item;\n", draft_.library});
    }

    variant_draft draft_;
    variant_extension* extension_;
    specialise_edit specialised_{draft_};
    slice_edit slices_{draft_};
    join_mark_edit join_marks_{draft_, adds_branches() || extension_ != nullptr};
    late_jump_edit late_jumps_{draft_, extension_ != nullptr};
    uneven_loop_edit uneven_loops_{draft_};
    function_writer functions_{draft_};
    std::optional<span_edit> spans_;
    std::optional<check_edit> checks_;
    std::optional<loop_guard_edit> loop_guards_;
    std::optional<resume_plan> resume_plan_;
    std::optional<resume_edit> resumes_;
};

/// The kernel must not be sealed.
inline emitted_variant emit_variant(const kernel_summary& summary, const variant_form& form,
                                    const driver_quirks& quirks, variant_extension* extension = nullptr) {
    return variant_writer{summary, form, quirks, extension}.write();
}

}  // namespace clsafe::detail
