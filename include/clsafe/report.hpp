// What the library tells of launches, memory and time.
//
// These are plain structs that the core fills in when it is asked. `text()` formats one for a person to read.
#pragma once
#include "detail/hide_macros.hpp"

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "detail/text.hpp"

namespace clsafe {

using seconds = std::chrono::duration<double>;

/// What a kernel's code lets the library do.
enum class kernel_kind : std::uint8_t {
    independent,  ///< Nothing depends on the work-group: any size, padding and slices are safe.
    cooperative,  ///< The work-group matters: its size is kept, and slices end at its borders.
    unclear,      ///< It uses assembly or a vendor's built-in, and is treated as cooperative.
    sealed,       ///< Its code cannot be read or copied, and it is launched as stated.
};

enum class bounds_check : std::uint8_t {
    none,     ///< Checks are off, the kernel is sealed, or it is not a pointer or an image.
    partial,  ///< Some access to it cannot be checked. Its `access_report` says why.
    exact,    ///< Every access to it is proved or checked.
};

enum class access_state : std::uint8_t {
    proved,     ///< The host has shown that it stays inside, for these arguments.
    checked,    ///< The device tests it each time.
    unchecked,  ///< Neither.
};

/// One place in the source that reads or writes memory.
struct access_report {
    std::string text;  ///< Its source, such as "out[i + 1]".
    std::string file;
    std::uint32_t line = 0;
    bool reads = false;
    bool writes = false;
    access_state state = access_state::unchecked;
    std::string reason;  ///< Why it is not proved.
};

/// The elements `[first, end)` of an array.
struct element_range {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    bool operator==(const element_range&) const = default;
};

struct argument_report {
    std::string name;
    bounds_check bounds = bounds_check::none;
    bool type_checked = true;  ///< False if neither the source nor the driver tells the parameter's type.
    bool moved_to_global = false;
    /// Of `chunked` data: the elements whose pieces have finished, also after an error or a cancellation.
    std::vector<element_range> done{};
};

/// How a launch was made faster. None of it changes a result.
struct tuning_report {
    bool restricted = false;             ///< The compiler was told that the buffers do not overlap.
    std::vector<std::string> constants;  ///< The integers that it was given as constants, such as "n = 1024".
    std::array<std::size_t, 2> coarsened{1, 1};  ///< The work-items that ran as one, in dimensions 0 and 1.
    /// How many times as fast these edits and groups are as the untuned launch, as trials measured it. It is
    /// 1 if they have not measured it.
    double gain = 1;
    bool settled = false;      ///< No more trials will be made for launches like this one.
    bool aligned = false;      ///< The compiler was told that the buffers start at multiples of 16 bytes.
    std::size_t unrolled = 0;  ///< The rounds of an innermost loop that ran as one. 0 if the compiler chose.

    /// Lists the edits. The text is empty if there are none.
    std::string edits_text() const {
        std::string out = restricted ? "restrict" : "";
        if (aligned) detail::list_item(out, "aligned");
        for (const std::string& constant : constants) detail::list_item(out, constant);
        if (coarsened[0] * coarsened[1] > 1)
            detail::list_item(out, detail::join({coarsened[0], "x", coarsened[1], " work-items in one"}));
        if (unrolled != 0) detail::list_item(out, detail::join({"unrolled ", unrolled, " times"}));
        return out;
    }

    std::string text() const {
        const std::string edits = edits_text();
        if (gain == 1) return edits.empty() ? "" : "on trial: " + edits;
        const auto hundredths = static_cast<std::uint64_t>(gain * 100);
        return detail::join({hundredths / 100, ".", hundredths / 10 % 10, hundredths % 10,
                             " times as fast with ", edits.empty() ? "these groups" : edits});
    }
};

/// A kernel's latest launch.
///
///     std::cout << blur.report().text() << '\n';
struct launch_report {
    std::string kernel;
    kernel_kind kind = kernel_kind::sealed;
    bool careful = false;  ///< It was timed and waited for.
    bool checked = false;  ///< Each of its accesses was proved or checked, in every slice.
    std::array<std::size_t, 3> global{};
    std::array<std::size_t, 3> local{};  ///< Zeros if the driver chose.
    std::uint64_t padding = 0;           ///< Work-items that were added and masked.
    std::size_t slices = 0;
    std::size_t checked_slices = 0;  ///< All of them if it was `checked`, and otherwise none.
    seconds longest_slice{};         ///< This and `device_time` are measured in careful launches only.
    seconds device_time{};
    std::vector<std::size_t> pieces;  ///< Of `chunked` data: how many each device finished.
    std::vector<argument_report> arguments;
    std::vector<std::string> adaptations;  ///< Each with its reason.
    std::vector<access_report> accesses;
    /// The reads that yielded zero under `stray_reads::zero`, in all launches of the kernel so far.
    std::uint64_t stray_reads = 0;
    bool inspected = false;                ///< It ran on a queue that inspects its launches.
    std::vector<std::string> uninspected;  ///< What inspection left out, each with its reason.
    tuning_report tuning;

    std::size_t count(access_state state) const {
        std::size_t found = 0;
        for (const access_report& access : accesses) found += access.state == state ? 1 : 0;
        return found;
    }

    /// Describes the launch, and lists the accesses that are not proved.
    std::string text() const {
        using detail::join;
        constexpr const char* kinds[] = {"independent", "cooperative", "unclear", "sealed"};
        std::string names;
        for (const argument_report& argument : arguments)
            detail::list_item(names, argument.name + (argument.type_checked ? "" : " (type unknown)"));
        std::string out = join({kernel, "(", names, "): ", kinds[static_cast<int>(kind)]});
        out += careful ? ", careful" : ", fast";
        out += join({"\n  range ", sizes_text(global), ", group ", sizes_text(local)});
        out += join({", padding ", padding, ", slices ", slices});
        if (careful) out += ", longest " + detail::duration_text(longest_slice.count());
        for (const std::string& adaptation : adaptations) out += "\n  " + adaptation;
        if (!tuning.text().empty()) out += "\n  " + tuning.text();
        if (!accesses.empty())
            out += join({"\n  ", count(access_state::proved), " of ", accesses.size(), " accesses proved"});
        for (const access_report& access : accesses) {
            if (access.state == access_state::proved) continue;
            out += join({"\n    ", access.file, ":", access.line, ": ", access.text});
            out += access.state == access_state::checked ? " is checked" : " is not checked";
            out += ", because " + access.reason;
        }
        for (const std::string& part : uninspected) out += "\n  not inspected: " + part;
        if (stray_reads != 0) out += join({"\n  ", stray_reads, " stray reads have yielded zero"});
        return out;
    }

private:
    static std::string sizes_text(const std::array<std::size_t, 3>& sizes) {
        return detail::join({sizes[0], "x", sizes[1], "x", sizes[2]});
    }
};

/// The buffers and images of a context.
struct memory_report {
    struct site {
        std::string where;  ///< "file:line"
        std::size_t count = 0;
        std::uint64_t bytes = 0;
    };
    std::uint64_t live_bytes = 0;
    std::uint64_t peak_bytes = 0;
    std::uint64_t pooled_bytes = 0;  ///< Released, and kept for reuse.
    std::uint64_t device_bytes = 0;
    std::vector<site> sites;  ///< Largest first.

    std::string text(std::size_t most_sites = 5) const {
        using detail::bytes_text;
        std::string out = detail::join({"in use: ", bytes_text(live_bytes), " of ", bytes_text(device_bytes),
                                        "; peak ", bytes_text(peak_bytes)});
        for (std::size_t i = 0; i < sites.size() && i < most_sites; ++i)
            out += detail::join(
                {"\n  ", bytes_text(sites[i].bytes), " in ", sites[i].count, " made at ", sites[i].where});
        return out;
    }
};

/// One kernel's share of a queue's time.
struct kernel_profile {
    std::string kernel;
    std::size_t launches = 0;
    std::size_t slices = 0;
    seconds device_time{};
    seconds longest_slice{};
};

}  // namespace clsafe

#include "detail/restore_macros.hpp"
