// A queue's `settings`, completed from the environment and the defaults.
//
// A value that is set in code comes first, then its `CLSAFE_` variable, and then the default. All are read
// once, when the queue is made, and a value that is not understood throws.
#pragma once

#include "trace.hpp"

namespace clsafe::detail {

struct queue_options {
    double slice;  ///< In seconds.
    bounds bounds_mode;
    stray_reads stray_reads_mode;
    inspect inspect_mode;
    specialise specialise_mode;
    std::optional<std::string> cache_dir;
    trace_file* trace = nullptr;
    bool profile = false;
    std::uint64_t max_allocation = 0;

    queue_options(const settings& wanted, call_site where)
        : slice{slice_from(wanted, where)},
          cache_dir{wanted.cache_dir ? wanted.cache_dir : environment("CLSAFE_CACHE_DIR")},
          profile{wanted.profile},
          max_allocation{wanted.max_allocation} {
        bounds_mode =
            mode_from(wanted.bounds, "CLSAFE_BOUNDS",
                      {{"new", bounds::when_new}, {"always", bounds::always}, {"off", bounds::off}}, where);
        stray_reads_mode = mode_from(wanted.stray_reads, "CLSAFE_STRAY_READS",
                                     {{"error", stray_reads::error}, {"zero", stray_reads::zero}}, where);
        inspect_mode =
            mode_from(wanted.inspect, "CLSAFE_INSPECT",
                      {{"0", inspect::off}, {"1", inspect::on}, {"strict", inspect::strict}}, where);
        specialise_mode = mode_from(wanted.specialise, "CLSAFE_SPECIALISE",
                                    {{"gradually", specialise::gradually},
                                     {"eagerly", specialise::eagerly},
                                     {"off", specialise::off}},
                                    where);
        const std::string path = wanted.trace ? *wanted.trace : environment("CLSAFE_TRACE").value_or("");
        if (!path.empty()) trace = &trace_file::at(path, where);
    }

private:
    static constexpr double default_slice_seconds = 0.05;

    /// The mode that was set in code, or else the one that the variable names. The first is the default.
    template <class Mode>
    static Mode mode_from(const std::optional<Mode>& wanted, const char* variable,
                          std::initializer_list<std::pair<const char*, Mode>> modes, call_site where) {
        if (wanted) return *wanted;
        const std::string given = lower_case(environment(variable).value_or(""));
        std::string names;
        for (const auto& named : modes) {
            if (given.empty() || given == named.first) return named.second;
            const bool is_last = &named + 1 == modes.end();
            if (!names.empty()) names += is_last ? " or " : ", ";
            names += named.first;
        }
        throw error{"a queue", where, {"found ", variable, "=", given, ", but it takes ", names}};
    }

    static double slice_from(const settings& wanted, call_site where) {
        const std::string milliseconds = environment("CLSAFE_SLICE_MS").value_or("");
        if (!wanted.slice && milliseconds.empty()) return default_slice_seconds;
        const double time = wanted.slice ? wanted.slice->count() : decimal(milliseconds) / 1000;
        if (time > 0) return time;
        throw error{"a queue",
                    where,
                    {"needs a positive slice time; CLSAFE_SLICE_MS takes milliseconds, such as 50 or 0.5"}};
    }

    /// 0 if it is not a decimal number. `strtod` follows the locale, and libc++ lacks this `from_chars`.
    static double decimal(std::string_view text) {
        double digits = 0;
        double divisor = 1;
        bool after_point = false;
        for (const char character : text) {
            if (character == '.' && !after_point) {
                after_point = true;
                continue;
            }
            if (character < '0' || character > '9') return 0;
            digits = 10 * digits + (character - '0');
            if (after_point) divisor *= 10;
        }
        return digits / divisor;
    }
};

}  // namespace clsafe::detail
