// An access is one place in a kernel's source. It counts as proved only if it was proved in every launch.
#include "accesses.hpp"

#include <cstdlib>
#include <map>
#include <mutex>

namespace clsafe::layer {
namespace {

/// The name of a kernel, the place of an access in its list, and the access's text and line. So kernels of
/// one name from different sources are counted apart.
using access_key = std::tuple<std::string, std::size_t, std::string, std::uint32_t>;

std::mutex accesses_mutex;
// Never destroyed: the summary is printed after static objects have gone.
auto& known_accesses = *new std::map<access_key, access_report>;

bool lists_each_access() {
    const char* const setting = std::getenv("CLSAFE_RUN_ACCESSES");
    return setting != nullptr && std::string_view{setting} == "1";
}

const char* word_for(access_state state) {
    return state == access_state::checked ? "checked" : "not checked";
}

}  // namespace

void note_accesses(std::string_view kernel, const std::vector<access_report>& accesses) {
    const std::lock_guard lock{accesses_mutex};
    for (std::size_t place = 0; place < accesses.size(); ++place) {
        const access_report& access = accesses[place];
        const access_key key{kernel, place, access.text, access.line};
        access_report& known = known_accesses.try_emplace(key, access).first->second;
        if (known.state == access_state::proved) known = access;
    }
}

std::string accesses_text() {
    using detail::join;
    const std::lock_guard lock{accesses_mutex};
    if (known_accesses.empty()) return {};
    std::map<access_state, std::uint64_t> by_state;
    std::map<std::string, std::uint64_t> by_reason;
    std::string details;
    for (const auto& [key, access] : known_accesses) {
        ++by_state[access.state];
        if (access.state == access_state::proved) continue;
        const std::string verdict = join({word_for(access.state), ", because ", access.reason});
        if (lists_each_access())
            details += join({"\n    ", access.text, " at ", access.file, ":", access.line, " in '",
                             std::get<0>(key), "': ", verdict});
        else
            ++by_reason[verdict];
    }
    for (const auto& [verdict, count] : by_reason) details += join({"\n    ", count, " ", verdict});
    const std::uint64_t unchecked = by_state[access_state::unchecked];
    return join({"\n  accesses: ", by_state[access_state::proved], " proved, ",
                 by_state[access_state::checked], " checked",
                 unchecked != 0 ? join({", ", unchecked, " not checked"}) : "", details});
}

}  // namespace clsafe::layer
