// Names a return address by its module, which is cheap. Source lines are looked up only for a message that is
// printed.
#include "caller.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <mutex>

namespace clsafe::layer {
namespace {

struct code_place {
    std::string module;   ///< Its path.
    std::string address;  ///< In the module's file, as "0x12f4".
    std::string label;
    bool is_plumbing = false;  ///< It is in the loader or in this layer.
};

std::mutex places_mutex;
// Never destroyed, as sites point into it.
auto& known_places = *new std::map<void*, code_place>;

std::string program_path() {
    char path[4096];
    const ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    return length > 0 ? std::string{path, static_cast<std::size_t>(length)} : "the program";
}

code_place locate(void* return_address) {
    Dl_info found{}, own{};
    void* extra = nullptr;
    const bool in_module = dladdr1(return_address, &found, &extra, RTLD_DL_LINKMAP) != 0;
    const auto* const module = static_cast<const link_map*>(extra);
    dladdr(&places_mutex, &own);

    code_place place;
    place.module = !in_module                  ? "generated code"
                   : module->l_name[0] == '\0' ? program_path()
                                               : module->l_name;
    // The byte before the return address belongs to the call.
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(return_address) - 1 - (in_module ? module->l_addr : 0);
    char digits[24];
    std::snprintf(digits, sizeof digits, "0x%jx", static_cast<std::uintmax_t>(offset));
    place.address = digits;
    place.label = place.module.substr(place.module.rfind('/') + 1) + "+" + place.address;
    place.is_plumbing = found.dli_fbase == own.dli_fbase || place.label.starts_with("libOpenCL");
    return place;
}

const code_place& place_of(void* return_address) {
    std::unique_lock lock{places_mutex};
    const auto found = known_places.find(return_address);
    if (found != known_places.end()) return found->second;
    lock.unlock();  // `dladdr` takes the dynamic linker's lock, under which a constructor may call OpenCL.
    code_place place = locate(return_address);
    lock.lock();
    return known_places.emplace(return_address, std::move(place)).first->second;
}

/// One "file:line" for each inlined call, the innermost first. Empty if `addr2line` cannot be run.
std::string run_addr2line(const code_place& place) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return {};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    const char* const words[] = {"addr2line",           "-i",   "-e", place.module.c_str(),
                                 place.address.c_str(), nullptr};
    char* const no_environment[] = {nullptr};  // DEBUGINFOD_URLS would send it to the network.
    pid_t child = 0;
    const bool started = posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char* const*>(words),
                                      no_environment) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    std::string output;
    char piece[512];
    for (ssize_t length = 0; (length = read(ends[0], piece, sizeof piece)) > 0;)
        output.append(piece, static_cast<std::size_t>(length));
    close(ends[0]);
    if (started) waitpid(child, nullptr, 0);
    return output;
}

/// The innermost line that is not in OpenCL's own headers, without its folder. Empty if none is known.
std::string source_line(const code_place& place) {
    const std::string output = run_addr2line(place);
    std::string chosen;
    for (std::size_t at = 0, end = 0; (end = output.find('\n', at)) != std::string::npos; at = end + 1) {
        std::string line = output.substr(at, end - at);
        line = line.substr(0, line.find(" (discriminator"));
        if (line.starts_with("??") || line.ends_with(":?") || line.ends_with(":0")) continue;
        chosen = line.substr(line.rfind('/') + 1);
        if (!detail::contains(line, "/CL/")) break;
    }
    return chosen;
}

}  // namespace

call_site caller::site() const {
    // A loop calls from one place again and again, and is spared the lock.
    static thread_local std::pair<void*, const code_place*> latest{};
    if (latest.second == nullptr || latest.first != address_) latest = {address_, &place_of(address_)};
    const code_place* place = latest.second;
    // A loader that does not end with a jump to the layer has a frame of its own in between.
    if (place->is_plumbing) {
        void* frames[16];
        const int depth = backtrace(frames, 16);
        for (int i = 0; i < depth && place->is_plumbing; ++i) place = &place_of(frames[i]);
    }
    return {place->label.c_str(), 0};
}

std::string with_source_lines(std::string message) {
    std::vector<const code_place*> cited;
    {
        const std::lock_guard lock{places_mutex};
        for (const auto& [address, place] : known_places)
            if (detail::contains(message, place.label)) cited.push_back(&place);
    }
    for (const code_place* place : cited) {
        const std::string line = source_line(*place);
        for (std::size_t at = 0;
             !line.empty() && (at = message.find(place->label, at)) != std::string::npos;) {
            at += place->label.size();
            if (std::isxdigit(static_cast<unsigned char>(message[at])) == 0) message.insert(at, ", " + line);
        }
    }
    return message;
}

}  // namespace clsafe::layer
