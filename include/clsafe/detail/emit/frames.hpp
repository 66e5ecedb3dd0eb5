// The code that writes what a paused work-item keeps to its frame, and reads it back.
//
// Each function in which a work-item may pause has a part of the frame, which starts with the number of the
// point. Private and `__local` memory and the program's constants may be elsewhere in the next launch. So
// where pointers into them are kept, the frame also holds the address of each object, and each pointer is
// moved as far as its object has moved.
#pragma once

#include "../analysis/resume_plan.hpp"
#include "resume_library.hpp"
#include "spans.hpp"

namespace clsafe::detail {

/// Two pieces of code that mirror each other.
struct frame_code {
    std::string save;
    std::string load;
    std::string load_by_all{};  ///< Work-items that have not paused run this too.
};

class frame_writer {
public:
    /// `spans` is null if the variant has no checks.
    frame_writer(variant_draft& draft, const resume_plan& plan, span_edit* spans)
        : draft_{draft}, tree_{draft.tree}, types_{tree_.types}, plan_{plan}, spans_{spans} {}

    std::uint64_t words() const { return end_; }
    std::size_t most_moves() const { return moves_; }

    /// Starts the part of the next function, and returns the place of the two words that open it.
    std::uint64_t open_function() {
        end_ += 2;
        function_start_ = end_;
        return function_start_ - 2;
    }

    /// The words that hold a value. Devices that report 32-bit addresses get room for 64-bit ones all the
    /// same.
    std::uint64_t words_for(type_id id) const {
        return (types_.size_of(id) * 8 / types_.address_bytes() + 3) / 4;
    }

    /// The points of a function share their words. But one inside a statement expression is kept together
    /// with the statement around it, so it gets words of its own, and must be asked for after the others.
    frame_code code_for(function_id owner, const pause_point& point) {
        next_ = point.within == no_id ? function_start_ : end_;
        frame_code code;
        std::string mending;
        for (const variable_id id : point.live) {
            const std::string name = draft_.name_of(id);
            keep(code, name, words_for(tree_.variables[id].type));
            if (tree_.variables[id].is_address_taken)
                keep_address(code, address_space::private_memory, "&" + name, "sizeof " + name);
            mending += mend_pointers(id);
            if (spans_ != nullptr) mending += spans_->listing_of(id);
        }
        for (const node_id id : point.remembered) {
            keep(code, join({"clsafe_done", id}), 1);
            if (words_for(tree_[id].type) != 0)
                keep(code, join({"clsafe_memo", id}), words_for(tree_[id].type));
        }
        for (const std::string& span :
             spans_ != nullptr ? spans_->changing_spans(owner) : std::vector<std::string>{}) {
            keep(code, span, span_words);
            if (plan_.keeps_moving_pointers) mending += mend_span(span);
        }
        code.load += mending;
        return code;
    }

    /// What the kernel keeps for all its functions. It runs at the kernel's end, where all `__local` arrays
    /// have names.
    frame_code code_for_kernel() {
        next_ = end_;
        frame_code code;
        if (spans_ != nullptr) {
            for (const std::string& entry : spans_->own_table_entries()) keep(code, entry, span_words);
        }
        if (plan_.keeps_moving_pointers && !draft_.summary.pointed_constants.empty()) keep_constants(code);
        // A fault that is forgotten could make a later loop spin, see loop_guards.hpp.
        if (draft_.result.has_fault_log) keep(code, "clsafe_state->has_failed", 1);
        // PoCL 7 miscompiles the list of moves if only some work-items fill it before a barrier.
        frame_code addresses;
        for (const local_object& object : local_objects())
            keep_address(addresses, address_space::local, object.start, object.bytes);
        code.save += addresses.save;
        code.load_by_all = addresses.load;
        for (const variable_id id : plan_.local_variables)
            code.load += spans_ != nullptr ? spans_->listing_of(id) : "";
        return code;
    }

    /// The whole group copies its `__local` memory. Empty if it has none.
    frame_code code_for_group() {
        std::string bytes = "0";
        frame_code code;
        for (const local_object& object : local_objects()) {
            bytes += " + " + object.bytes;
            const std::string copy =
                join({"clsafe_at = clsafe_copy_local(clsafe_at, (__local unsigned char*)", object.start, ", ",
                      object.bytes});
            code.save += copy + ", 1);\n";
            code.load += copy + ", 0);\n";
        }
        if (code.save.empty()) return code;
        for (const variable_id id : plan_.local_variables)
            draft_.result.own_local_bytes += 4 * words_for(tree_.variables[id].type);
        const std::string start =
            join({"__global unsigned char* clsafe_at = clsafe_group_frame(clsafe_state, ", bytes, ");\n"});
        return {start + code.save, start + code.load};
    }

private:
    static constexpr std::uint64_t span_words = 10;
    static constexpr std::uint64_t address_words = 2;

    struct local_object {
        std::string start;
        std::string bytes;
    };

    std::vector<local_object> local_objects() {
        std::vector<local_object> objects;
        for (const variable_id id : plan_.local_variables)
            objects.push_back({"&" + draft_.name_of(id), "sizeof " + draft_.name_of(id)});
        for (std::uint32_t place = 0; place < draft_.summary.parameters.size(); ++place) {
            const kernel_parameter& argument = draft_.summary.parameters[place];
            if (argument.declared.kind != binding::local || !argument.is_used) continue;
            objects.push_back(
                {join({"clsafe_argument", place}), draft_.word(word_meaning::window_bytes, place)});
        }
        return objects;
    }

    std::uint64_t take(std::uint64_t count) {
        next_ += count;
        end_ = std::max(end_, next_);
        return next_ - count;
    }

    void keep(frame_code& code, std::string_view name, std::uint64_t count) {
        const std::uint64_t place = take(count);
        code.save += join({"clsafe_save(", place, ", ", name, "); "});
        code.load += join({"clsafe_load(", place, ", ", name, "); "});
    }

    /// As resume_library.hpp numbers it.
    static int number_of(address_space space) {
        return space == address_space::local ? 1 : space == address_space::constant ? 2 : 0;
    }

    /// A pointer moves with the nearest object, so the `__constant` arguments, which stay, are listed too.
    void keep_constants(frame_code& code) {
        constexpr address_space space = address_space::constant;
        const kernel_summary& summary = draft_.summary;
        for (const object_id id : summary.pointed_constants.members()) {
            const variable_id named = summary.objects[id].variable;
            if (named == no_id) continue;
            const std::string name = draft_.name_of(named);
            if (tree_.variables[named].function == no_id) {
                keep_outer_constant(code, id, name);
            } else {
                keep_address(code, space, "&" + name, "sizeof " + name);
            }
        }
        for (const auto& [literal, id] : summary.literal_objects) {
            if (summary.pointed_constants.contains(id) && tree_[literal].kind == node_kind::string)
                keep_outer_constant(code, id, draft_.source.spelling(tree_[literal].tokens));
        }
        if (draft_.result.constant_copy_bytes != 0)
            keep_address(code, space, "clsafe_constants", join({draft_.result.constant_copy_bytes}));
        for (std::uint32_t place = 0; place < summary.parameters.size(); ++place) {
            if (summary.parameters[place].declared.kind != binding::constant ||
                !summary.parameters[place].is_used)
                continue;
            const std::string start = join({"(clsafe_size)clsafe_argument", place, " + ",
                                            draft_.word(word_meaning::window_start, place)});
            keep_address(code, space, start, draft_.word(word_meaning::window_bytes, place));
        }
        if (spans_ == nullptr) return;
        for (const object_id id : summary.pointed_constants.members()) {
            const std::string entry = spans_->table_entry(id);
            if (!entry.empty()) code.load += mend_span(entry);
        }
    }

    /// It may be declared after the kernel, or be hidden there, so a function at the end of the program names
    /// it.
    void keep_outer_constant(frame_code& code, object_id id, std::string_view name) {
        const std::string function = join({"clsafe_constant", id});
        const std::string head = join({"clsafe_inline size_t ", function, "(int clsafe_wants_size)"});
        draft_.library += head + ";\n";
        draft_.appendix +=
            join({head, " { return clsafe_wants_size ? sizeof ", name, " : (clsafe_size)&", name, "; }\n"});
        keep_address(code, address_space::constant, function + "(0)", function + "(1)");
    }

    void keep_address(frame_code& code, address_space space, std::string_view start, std::string_view bytes) {
        if (!plan_.keeps_moving_pointers) return;
        const std::string arguments =
            join({"(clsafe_state, ", take(address_words), ", ", address_text(space, start)});
        code.save += join({"clsafe_keep_start", arguments, "); "});
        code.load += join({"clsafe_note_move", arguments, ", ", bytes, ", ", number_of(space), "); "});
        ++moves_;
    }

    /// The pointer is made anew from an integer, so that the compiler does not take it for one into other
    /// memory.
    std::string mend_pointers(variable_id id) const {
        std::vector<moving_pointer> pointers;
        list_moving_pointers(draft_.summary, tree_.variables[id].type, draft_.name_of(id), pointers);
        std::string code;
        for (const moving_pointer& pointer : pointers) {
            const bool may_be_generic = pointer.space == address_space::unstated;
            const std::string kind =
                join({number_of(pointer.space), may_be_generic ? ", clsafe_has_generic" : ", 0"});
            code += join({"{ __auto_type clsafe_mended = (__typeof__(((void)0, ", pointer.path,
                          ")))((clsafe_size)", pointer.path, " + (", pointer.path,
                          " ? clsafe_moved(clsafe_state, ", address_text(pointer.space, pointer.path), ", ",
                          kind, ") : 0)); __builtin_memcpy((__private void*)&", pointer.path,
                          ", (__private void*)&clsafe_mended, sizeof clsafe_mended); } "});
        }
        return code;
    }

    /// A span knows its object, and so its address space.
    std::string mend_span(std::string_view span) {
        if (!has_space_function_) add_space_function();
        return join({"if (clsafe_space_of(", span, ".object) >= 0) ", span,
                     ".start += clsafe_moved(clsafe_state, ", span, ".start, clsafe_space_of(", span,
                     ".object), 0); "});
    }

    /// It gives the number of an object's space, or -1 if the object does not move.
    void add_space_function() {
        has_space_function_ = true;
        draft_.library += "clsafe_inline int clsafe_space_of(uint object) {\n";
        for (object_id id = 0; id < draft_.summary.objects.size(); ++id) {
            const memory_object& object = draft_.summary.objects[id];
            if (object.kind == object_kind::part || object.space == address_space::global) continue;
            if (object.space == address_space::constant && !draft_.summary.pointed_constants.contains(id))
                continue;
            draft_.library += join({"    if (object == ", id, ") return ", number_of(object.space), ";\n"});
        }
        draft_.library += "    return -1;\n}\n";
    }

    variant_draft& draft_;
    const syntax_tree& tree_;
    const type_table& types_;
    const resume_plan& plan_;
    span_edit* spans_;
    std::uint64_t end_ = 1;  ///< Word 0 holds a digest of the buffers' addresses.
    std::uint64_t function_start_ = 0;
    std::uint64_t next_ = 0;
    std::size_t moves_ = 0;
    bool has_space_function_ = false;
};

}  // namespace clsafe::detail
