// A queue's `settings`, completed from the environment and the defaults.
#pragma once

#include "trace.hpp"

namespace clsafe::detail {

struct queue_options {
    double slice = 0.05;
    bounds bounds_mode = bounds::when_new;
    stray_reads stray_reads_mode = stray_reads::error;
    inspect inspect_mode = inspect::off;
    specialise specialise_mode = specialise::gradually;
    std::optional<std::string> cache_dir;
    trace_file* trace = nullptr;
    bool profile = false;
    std::uint64_t max_allocation = 0;

    queue_options(const settings& wanted, call_site where)
        : cache_dir{wanted.cache_dir ? wanted.cache_dir : environment("CLSAFE_CACHE_DIR")},
          profile{wanted.profile},
          max_allocation{wanted.max_allocation} {
        const std::string ms = environment("CLSAFE_SLICE_MS").value_or("");
        slice = wanted.slice ? wanted.slice->count() : ms.empty() ? slice : decimal(ms) / 1000;
        if (!(slice > 0))
            throw error{
                "a queue",
                where,
                {"needs a positive slice time; CLSAFE_SLICE_MS takes milliseconds, such as 50 or 0.5"}};
        const std::string mode = wanted.bounds ? "" : lower_case(environment("CLSAFE_BOUNDS").value_or(""));
        if (!mode.empty() && !one_of(mode, "new always off"))
            throw error{
                "a queue", where, {"found CLSAFE_BOUNDS=", mode, ", but it takes new, always or off"}};
        bounds_mode = wanted.bounds.value_or(mode == "always" ? bounds::always
                                             : mode == "off"  ? bounds::off
                                                              : bounds::when_new);
        stray_reads_mode = wanted.stray_reads ? *wanted.stray_reads : stray_reads_from_environment(where);
        inspect_mode = wanted.inspect ? *wanted.inspect : inspect_from_environment(where);
        specialise_mode = wanted.specialise ? *wanted.specialise : specialise_from_environment(where);
        const std::string path = wanted.trace ? *wanted.trace : environment("CLSAFE_TRACE").value_or("");
        if (!path.empty()) trace = &trace_file::at(path, where);
    }

private:
    static stray_reads stray_reads_from_environment(call_site where) {
        const std::string mode = lower_case(environment("CLSAFE_STRAY_READS").value_or(""));
        if (mode == "zero") return stray_reads::zero;
        if (mode.empty() || mode == "error") return stray_reads::error;
        throw error{"a queue", where, {"found CLSAFE_STRAY_READS=", mode, ", but it takes error or zero"}};
    }

    static inspect inspect_from_environment(call_site where) {
        const std::string mode = lower_case(environment("CLSAFE_INSPECT").value_or(""));
        if (mode.empty() || mode == "0") return inspect::off;
        if (mode == "1") return inspect::on;
        if (mode == "strict") return inspect::strict;
        throw error{"a queue", where, {"found CLSAFE_INSPECT=", mode, ", but it takes 0, 1 or strict"}};
    }

    static specialise specialise_from_environment(call_site where) {
        const std::string mode = lower_case(environment("CLSAFE_SPECIALISE").value_or(""));
        if (mode == "off") return specialise::off;
        if (mode == "eagerly") return specialise::eagerly;
        if (mode.empty() || mode == "gradually") return specialise::gradually;
        throw error{
            "a queue", where, {"found CLSAFE_SPECIALISE=", mode, ", but it takes gradually, eagerly or off"}};
    }

    /// 0 if it is not a decimal number. `strtod` follows the locale, and libc++ lacks this `from_chars`.
    static double decimal(std::string_view text) {
        double value = 0, scale = 0;
        for (const char c : text) {
            if (c == '.' && scale == 0)
                scale = 1;
            else if (c >= '0' && c <= '9')
                value = 10 * value + (c - '0'), scale *= 10;
            else
                return 0;
        }
        return scale == 0 ? value : value / scale;
    }
};

}  // namespace clsafe::detail
