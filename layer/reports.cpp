// Messages go to standard error. `clsafe-run` learns the outcome from the file that CLSAFE_RUN_STATUS names,
// which also works for a process that crashes, and for the children of a script.
#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>

#include "accesses.hpp"
#include "hooks.hpp"

namespace clsafe::layer {
namespace {

using detail::join;

struct tally {
    std::atomic<std::uint64_t> protected_launches{0}, untimed_launches{0};
    std::mutex mutex;  ///< For the members below.
    std::set<std::string> faults;
    std::set<std::string> gaps;  ///< Lines of the summary, on protections that were left out.
    std::uint64_t repeats = 0;
    std::map<std::string, std::uint64_t> unprotected;  ///< Launches, by kernel and reason.
};

// Never destroyed: the summary is printed after static objects have gone.
tally& totals = *new tally;

void tell_runner(std::string_view line) {
    const char* const path = std::getenv("CLSAFE_RUN_STATUS");
    const int file = path != nullptr ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0) return;
    [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
    close(file);
}

void print_message(const std::string& text) { std::fprintf(stderr, "%s\n", with_source_lines(text).c_str()); }

/// Equal for repeats of one fault, whose figures may differ.
std::string identity_of(const error& fault) {
    std::string text = fault.what();
    if (detail::contains(text, "the device was lost")) return "a lost device";
    if (const auto* const stray = dynamic_cast<const bounds_error*>(&fault))
        return join({stray->kernel, " ", stray->argument, " ", stray->line, " ", stray->write, " ",
                     fault.where().file});
    text.resize(std::min(text.size(), text.find('\n')));
    std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
    return text + fault.where().file;
}

cl_int status_for(const error& fault) {
    if (dynamic_cast<const signature_error*>(&fault) != nullptr) return CL_INVALID_KERNEL_ARGS;
    if (dynamic_cast<const size_error*>(&fault) != nullptr) return CL_INVALID_VALUE;
    return CL_OUT_OF_RESOURCES;
}

std::string counted(std::uint64_t count, const char* one, const char* several) {
    return join({count, " ", count == 1 ? one : several});
}

}  // namespace

bool is_strict() {
    static const char* const setting = std::getenv("CLSAFE_RUN_STRICT");
    static const bool strict = setting != nullptr && std::string_view{setting} == "1";
    return strict;
}

void announce_loaded() { tell_runner("loaded\n"); }

cl_int report(const error& fault) {
    // The commands behind such an event fail by the program's wish, and the core takes that for a lost
    // device.
    if (has_failed_user_event() && dynamic_cast<const device_error*>(&fault) != nullptr) return CL_SUCCESS;
    std::unique_lock lock{totals.mutex};
    const bool is_new = totals.faults.insert(identity_of(fault)).second;
    if (!is_new) ++totals.repeats;
    lock.unlock();
    if (is_new) {
        tell_runner("fault\n");
        print_message(fault.what());
    }
    return is_strict() ? status_for(fault) : CL_SUCCESS;
}

void count_protected_launch(bool was_timed) {
    totals.protected_launches.fetch_add(1, std::memory_order_relaxed);
    if (!was_timed) totals.untimed_launches.fetch_add(1, std::memory_order_relaxed);
}

void count_unprotected_launch(std::string_view kernel, std::string_view reason) {
    const std::lock_guard lock{totals.mutex};
    ++totals.unprotected[join({"'", kernel, "', because ", reason})];
}

void note_uninspected(std::string_view kernel, std::string_view part) {
    const std::lock_guard lock{totals.mutex};
    totals.gaps.insert(join({"\n  not inspected in '", kernel, "': ", part}));
}

void note_unpausable(std::string_view kernel, std::string_view reason) {
    const std::lock_guard lock{totals.mutex};
    totals.gaps.insert(join({"\n  the loops of '", kernel, "' cannot be paused, because ", reason}));
}

void print_summary(const std::string& objects) {
    constexpr std::size_t most_lines = 20;
    const std::lock_guard lock{totals.mutex};
    std::uint64_t unprotected = 0;
    std::string details;
    std::size_t lines = 0;
    for (const auto& [what, count] : totals.unprotected) {
        unprotected += count;
        if (++lines <= most_lines)
            details += join({"\n  not protected: ", counted(count, "launch", "launches"), " of ", what});
    }
    if (lines > most_lines) details += join({"\n  not protected: ", lines - most_lines, " more kernels"});
    if (totals.untimed_launches != 0)
        details += join({"\n  not timed, as the queue might have been waiting for the program: ",
                         counted(totals.untimed_launches, "launch", "launches")});
    for (const std::string& line : totals.gaps) details += line;
    details += accesses_text();
    const std::uint64_t launches = totals.protected_launches + unprotected;
    if (launches == 0 && totals.faults.empty() && objects.empty()) return;
    print_message(
        join({"clsafe-run: ", counted(totals.faults.size(), "fault", "faults"),
              totals.repeats != 0 ? join({" (and ", counted(totals.repeats, "repeat", "repeats"), ")"}) : "",
              "; ", totals.protected_launches.load(), " of ", counted(launches, "launch", "launches"),
              " protected", details, objects}));
}

}  // namespace clsafe::layer
