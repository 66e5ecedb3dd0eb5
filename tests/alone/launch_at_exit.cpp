// A launch from a static object's destructor. By then PoCL's compiler has lost its own static objects, so the
// launch must not need code that PoCL has yet to compile.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/scratch.hpp"
#include "support/test.hpp"

namespace {

constexpr int not_pocl = 77;

/// It is made before the driver is loaded, and so destroyed after the driver's static objects.
struct late_user {
    std::function<void()> last_words;
    ~late_user() {
        if (last_words) last_words();
    }
} late;

/// Runs in a child with empty caches. It launches once now and once at exit, over `items` each time.
[[noreturn]] void launch_now_and_at_exit(const char* source, std::size_t items) {
    const clsafe::queue q;
    if (!test::runs_on(q, "Portable")) _exit(not_pocl);
    const clsafe::any_kernel count{clsafe::program{q, source}, "count"};
    clsafe::buffer<int> owner{q, items};
    clsafe::buffer_view<int> counts = owner;
    count(items, counts);
    late.last_words = [=]() mutable {
        count(items, counts);
        if (counts.read() != std::vector<int>(items, 2)) _exit(1);
    };
    std::exit(0);
}

TEST_CASE("a launch can be repeated while the process exits") {
    const char* const direct = "__kernel void count(__global int* a) { ++a[get_global_id(0)]; }";
    const char* const indirect =
        "__kernel void count(__global int* a) { size_t i = get_global_id(0); ++a[i + a[i] / 9]; }";
    for (const char* source : {direct, indirect}) {
        for (const std::size_t items : {std::size_t{100}, std::size_t{1} << 22}) {
            const test::scratch_folder cache;
            const test::scoped_variable driver_cache{"POCL_CACHE_DIR", cache.path().c_str()};
            const test::scoped_variable own_cache{"CLSAFE_CACHE_DIR", ""};
            std::fflush(nullptr);
            const pid_t child = fork();
            REQUIRE(child >= 0);
            if (child == 0) {
                for (const int crash : {SIGSEGV, SIGABRT}) std::signal(crash, SIG_DFL);
                launch_now_and_at_exit(source, items);
            }
            int status = -1;
            waitpid(child, &status, 0);
            if (test::skip(WIFEXITED(status) && WEXITSTATUS(status) == not_pocl,
                           "only PoCL compiles at a launch"))
                return;
            INFO(std::string{source}, " over ", items);
            CHECK(status == 0);
        }
    }
}

}  // namespace
