// doctest has no way to skip a case once it runs, and would count one that returns early as passed. So the
// summary is corrected here, and a run in which every case was skipped exits as ctest expects of a skip.
//
// A case is skipped by `test::skip`, or by clsafe's refusal of a kernel that uses `long` on a device without
// it.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "support/skips.hpp"

namespace {

constexpr int skip_return_code = 77;

/// Set by the reporter, and then used in place of doctest's own.
std::optional<int> exit_code;

class counting_reporter : public doctest::ConsoleReporter {
public:
    using ConsoleReporter::ConsoleReporter;

    void test_case_exception(const doctest::TestCaseException& thrown) override {
        const std::string_view text = thrown.error_string.c_str();
        lacks_long_ = !thrown.is_crash && text.find("has no 64-bit integers") != std::string_view::npos;
        if (!test::skip(lacks_long_, "the device has no 64-bit integers"))
            ConsoleReporter::test_case_exception(thrown);
    }

    void test_case_end(const doctest::CurrentTestCaseStats& result) override {
        const std::string reason = test::take_skip_reason();
        const bool is_excused = std::exchange(lacks_long_, false) &&
                                result.failure_flags == doctest::TestCaseFailureReason::Exception;
        if (reason.empty() || !(result.testCaseSuccess || is_excused))
            return ConsoleReporter::test_case_end(result);
        s << "SKIPPED: " << tc->m_name << " (" << reason << ")\n";
        ++skipped_;
        if (is_excused) ++excused_;
    }

    void test_run_end(const doctest::TestRunStats& stats) override {
        doctest::TestRunStats corrected = stats;
        corrected.numTestCases = stats.numTestCasesPassingFilters;
        corrected.numTestCasesPassingFilters -= skipped_;
        corrected.numTestCasesFailed -= excused_;
        exit_code = corrected.numTestCasesFailed != 0 ? 1 : 0;
        if (skipped_ != 0 && corrected.numTestCasesPassingFilters == 0) exit_code = skip_return_code;
        ConsoleReporter::test_run_end(corrected);
    }

private:
    bool lacks_long_ = false;
    unsigned skipped_ = 0;
    unsigned excused_ = 0;  ///< Of those, the ones that doctest counted as failed.
};

DOCTEST_REGISTER_REPORTER("counting", 1, counting_reporter);

}  // namespace

int main(int count, char** arguments) {
    doctest::Context context;
    context.applyCommandLine(count, arguments);
    const auto names_reporter = [](std::string_view argument) {
        return argument.starts_with("-r=") || argument.starts_with("--reporters=");
    };
    if (std::none_of(arguments, arguments + count, names_reporter))
        context.addFilter("reporters", "counting");
    const int status = context.run();
    return exit_code.value_or(status);
}
