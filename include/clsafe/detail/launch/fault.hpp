// Turns a record of the fault log into the error that the user sees.
//
// The error may be thrown long after the launch has returned and its arguments have changed. So the queue
// keeps a `launch_description` of each checked launch, which launches with the same buffer lengths share.
#pragma once

#include "../emit/fault_log.hpp"
#include "bind.hpp"

namespace clsafe::detail {

/// "(3, 7)"
inline std::string item_text(const std::array<std::uint64_t, 3>& item, unsigned dimensions) {
    std::string text;
    for (unsigned d = 0; d < dimensions; ++d) list_item(text, join({item[d]}));
    return "(" + text + ")";
}

inline const std::string& file_of(const kernel_summary& summary, const memory_access& access) {
    return summary.source->text.files[summary.place_of(access).file];
}

/// "blur.cl:12"
inline std::string place_text(const kernel_summary& summary, const memory_access& access) {
    return join({file_of(summary, access), ":", summary.place_of(access).line});
}

/// "src[y * w + x]": its source after preprocessing, with a space wherever the user had one.
inline std::string access_text(const kernel_summary& summary, const memory_access& access) {
    constexpr std::size_t longest = 60;
    const token_range tokens = summary.tree()[access.node].tokens;
    std::string text;
    for (token_id id = tokens.begin; id < tokens.end && text.size() <= longest; ++id) {
        const token& next = (*summary.source)[id];
        if (next.after_space && !text.empty()) text += ' ';
        text += next.text;
    }
    return text.size() > longest ? text.substr(0, longest - 3) + "..." : text;
}

class launch_description final : public fault_describer {
public:
    launch_description(const bound_launch& launch, const extent& local)
        : name_{launch.kernel.name},
          program_{launch.kernel.program},
          summary_{*launch.kernel.code->summary},
          dimensions_{launch.arguments.items.dimensions()},
          streamed_{launch.arguments.streamed} {
        windows_.reserve(launch.arguments.slots.size());
        for (const bound_argument& slot : launch.arguments.slots) {
            const host_type* const type = slot.accepted.type;
            windows_.push_back({slot.accepted.kind, type != nullptr && !type->untyped ? type->size : 0,
                                slot.start, slot.bytes_in(local), slot.measure,
                                slot.memory != nullptr ? slot.memory->image_size : extent{}});
        }
    }

    [[noreturn]] void throw_fault(const checked_launch& launch, std::span<const std::uint32_t> log,
                                  call_site found_at) const override {
        const std::string subject = join({"kernel '", name_, "'"});
        const std::optional<kernel_fault> fault = read_fault(summary_, log);
        if (!fault)
            throw bounds_error{subject, launch.where, {"had a fault, and its record was overwritten"}};
        const memory_access& access = summary_.accesses[fault->access];
        std::string ending = join({"\n  at ", place_text(summary_, access), ", work-item ",
                                   item_text(fault->work_item, dimensions_)});
        if (!launch.waited_for)
            ending += join({"\n  in launch ", launch.number, " of the kernel, found by a later wait",
                            found_at.line != 0 ? " at " + found_at.text() : ""});
        if (fault->kind == failed_check::alignment)
            throw kernel_error{subject, launch.where, {misalignment_text(*fault, access), ending}};

        const stray_access stray = describe(*fault, access);
        if (!access.writes && !streamed_)
            ending +=
                "\n  If the value is never used, stray_reads::zero or CLSAFE_STRAY_READS=zero lets it run";
        bounds_error error{subject, launch.where, {access.writes ? "wrote " : "read ", stray.text, ending}};
        error.kernel = name_;
        error.argument = stray.object;
        error.launch = launch.number;
        error.file = file_of(summary_, access);
        error.line = summary_.place_of(access).line;
        error.write = access.writes;
        error.index = stray.index;
        error.length = stray.length;
        error.work_item = fault->work_item;
        throw bounds_error{error};
    }

private:
    /// What the launch could touch of one object.
    struct window {
        argument_kind kind = argument_kind::buffer;
        std::uint64_t element_size = 0;  ///< 0 if the host's type does not tell.
        std::int64_t start = 0;
        std::uint64_t bytes = 0;
        std::uint64_t length = 0;  ///< In elements, as the user passed it.
        extent image_size{};
    };

    struct stray_access {
        std::string object, text;
        std::int64_t index = 0;
        std::uint64_t length = 0;
    };

    window window_of(const kernel_fault& fault, const memory_access& access) const {
        const memory_object& object = summary_.objects[fault.object];
        window found{argument_kind::buffer, 0, 0, object.bytes};
        if (object.kind == object_kind::argument) found = windows_[object.parameter];
        // An index counts the kernel's elements, whatever the host's are.
        if (found.element_size == 0 || (fault.kind == failed_check::index && object.element_size != 0))
            found.element_size = std::max<std::uint64_t>(object.element_size, 1);
        for (const subscript_bound& bound : access.bounds)
            if (fault.kind == failed_check::bound && bound.object == fault.object)
                found.bytes = bound.length * found.element_size;
        return found;
    }

    stray_access describe(const kernel_fault& fault, const memory_access& access) const {
        if (fault.object == no_id)
            return {"",
                    access_text(summary_, access) + " through a pointer that is null or leads to no array"};
        const std::string& name = summary_.objects[fault.object].name;
        const window allowed = window_of(fault, access);
        if (access.kind == access_kind::image) return describe_pixel(fault, name, allowed.image_size);

        const std::int64_t index = faulty_index(fault, allowed.element_size, allowed.start, allowed.bytes);
        const std::uint64_t length = allowed.bytes / allowed.element_size;
        stray_access stray{name, join({name, "[", index, "], but ", name}), index, length};
        if (allowed.kind == argument_kind::chunked) {
            const std::uint64_t first = static_cast<std::uint64_t>(allowed.start) / allowed.element_size;
            stray.text +=
                join({" is chunked, and only its elements [", first, ", ", first + length,
                      ") were on the device; a kernel that reads its neighbours needs chunked{...}.halo(n)"});
            stray.length = allowed.length;
        } else if (allowed.kind == argument_kind::null) {
            stray.text += " is null";
        } else if (length == 0 && summary_.objects[fault.object].kind != object_kind::argument) {
            stray.text += " is shorter";  // Only the device's compiler knows its length.
        } else {
            stray.text += join({" has ", length, length == 1 ? " element" : " elements"});
        }
        return stray;
    }

    static stray_access describe_pixel(const kernel_fault& fault, const std::string& name,
                                       const extent& size) {
        const std::size_t axis =
            static_cast<std::size_t>(fault.kind) - static_cast<std::size_t>(failed_check::image_x);
        constexpr const char* axes[] = {"x", "y", "z"};
        const std::string text = join({"the image ", name, " at ", axes[axis % 3], " = ", fault.value,
                                       ", but ", name, " has ", extent_text(size, 2), " pixels"});
        return {name, text, fault.value, size[axis % 3]};
    }

    std::string misalignment_text(const kernel_fault& fault, const memory_access& access) const {
        std::string text = join({access.writes ? "wrote " : "read ", access_text(summary_, access)});
        if (fault.object != no_id)
            text += join({" at byte ", fault.value + window_of(fault, access).start, " of ",
                          summary_.objects[fault.object].name});
        return join({text, ", an address that is not aligned to the ", access.element_alignment,
                     " bytes of its elements"});
    }

    const char* name_;
    std::shared_ptr<const program_state> program_;  ///< It keeps the summary alive.
    const kernel_summary& summary_;
    unsigned dimensions_;
    bool streamed_;
    std::vector<window> windows_;  ///< One for each parameter.
};

}  // namespace clsafe::detail
