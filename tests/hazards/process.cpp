// Queues in a process that forks or exits.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/test.hpp"

namespace {

/// Runs `action` in a child, which then exits normally. Returns its wait status; a wait of 5 s kills it.
int in_child(const std::function<int()>& action) {
    std::fflush(nullptr);
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        std::signal(SIGALRM, SIG_DFL);
        alarm(5);
        std::exit(action());
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

TEST_CASE("the child of a fork exits without waiting for the driver, and is told that it cannot use it") {
    std::optional<clsafe::queue> q{std::in_place};
    clsafe::buffer<int> numbers{*q, 1 << 20};
    numbers.fill(5);
    CHECK(in_child([] { return 0; }) == 0);
    CHECK(in_child([&] {
              numbers = {};
              q.reset();
              return 0;
          }) == 0);
    CHECK(in_child([&] {
              const std::string said =
                  test::thrown<clsafe::device_error>([&] { (void)numbers.read(); }).what();
              return said.find("child of a fork") == std::string::npos ? 1 : 0;
          }) == 0);
    CHECK(numbers.read().back() == 5);
}

}  // namespace
