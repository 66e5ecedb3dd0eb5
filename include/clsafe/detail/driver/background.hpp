// Runs work that no caller waits for, such as the build of a faster variant, each job on a thread of its own.
//
// A driver's compiler crashes if static objects are destroyed while it runs, and a build cannot be cancelled.
// So an exit waits for the jobs that are running. There is no queue of jobs: one that finds no room is turned
// away, and its owner asks again later.
#pragma once

#include <functional>
#include <thread>

#include "context_registry.hpp"

namespace clsafe::detail {

class background {
public:
    /// Returns false if the job was not started. The job must not throw.
    static bool start(std::function<void()> job) {
        state& shared = instance();
        if (context_registry::exit_has_begun()) return false;
        watch_this_thread();
        // Counting first means that an exit either sees this job, or is seen by it.
        const unsigned with_this_job = ++shared.running;
        if (with_this_job > shared.most_running || shared.closers != 0) {
            --shared.running;
            return false;
        }
        try {
            std::thread{[owned = std::move(job), &shared]() mutable {
                owned();
                owned = nullptr;
                --shared.running;
            }}.detach();
        } catch (const std::exception&) {
            --shared.running;
            return false;
        }
        return true;
    }

    static bool is_idle() { return instance().running == 0; }
    static bool has_room() { return instance().running < instance().most_running; }

private:
    struct state {
        std::atomic<unsigned> running{0};
        std::atomic<unsigned> closers{0};  ///< The threads that are waiting for the jobs to end.
        unsigned most_running = std::clamp(std::thread::hardware_concurrency() / 4, 1U, 4U);

        state() {
#ifndef _WIN32
            pthread_atfork(nullptr, nullptr, [] { instance().running = 0; });
#endif
            std::atexit([] { instance().close(); });
        }

        /// Waits for the running jobs. It gives up after a while, as on Windows their threads may be gone
        /// already.
        void close() {
            ++closers;
            constexpr double longest_wait_seconds = 30;
            const double deadline = now() + longest_wait_seconds;
            while (running != 0 && now() < deadline)
                std::this_thread::sleep_for(std::chrono::milliseconds{1});
        }
    };

    // Never destroyed: a job may end during exit.
    static state& instance() {
        static auto* const shared = new state;
        return *shared;
    }

    /// Makes this thread wait for the jobs when it ends. The `atexit` handler alone would be too late: a
    /// compiler creates some static objects late, and those are destroyed before an earlier handler runs. The
    /// thread-local objects of the exiting thread are destroyed before any of them.
    static void watch_this_thread() {
#ifndef _WIN32
        struct sentinel {
            ~sentinel() {
                instance().close();
                --instance().closers;
            }
        };
        static thread_local const sentinel last;
#endif
    }
};

}  // namespace clsafe::detail
